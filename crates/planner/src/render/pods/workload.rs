//! Makes Deployments and one-off pods from a blueprint.

use howdah_model::{RoleType, Sid};
use howdah_protocol::Bytes;
use howdah_protocol::kubernetes::{
    DEPLOYMENT_LABEL, NOTHING_TO_RUN, PodStep, Workload, label_value, object_name,
};
use serde_json::{Value, json};

use super::blueprint::without_blanks;
use super::{Blueprint, labels};
use crate::manifest::Manifest;
use crate::{ClusterState, Instance};

pub(crate) struct RenderedWorkload {
    pub role_type: RoleType,
    pub deployment: Manifest,
    pub secret: Option<Manifest>,
}

impl RenderedWorkload {
    pub(crate) fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.secret.iter().chain([&self.deployment])
    }

    pub(crate) fn workload(&self) -> Workload {
        Workload {
            deployment: self.deployment.object(),
            secrets: self.secret.iter().map(Manifest::object).collect(),
        }
    }
}

impl Blueprint {
    pub(super) fn workload(
        &self,
        state: &ClusterState,
        service: &Sid,
        role_type: &RoleType,
        name: &str,
    ) -> RenderedWorkload {
        let metadata = metadata(state, service, Some(role_type), name);
        let selector = json!({"matchLabels": {DEPLOYMENT_LABEL: name}});
        let mut pod_labels = metadata["labels"].clone();
        pod_labels[DEPLOYMENT_LABEL] = json!(name);
        let (mut spec, secret) = self.spec_and_secret(service, &metadata);
        // The role's label alone would be that of a namesake in another cluster too.
        spec["nodeSelector"] = json!({format!("howdah/{name}"): label_value(state.name.as_str())});
        if let Some((key, value)) = &self.label {
            spec["nodeSelector"][key] = json!(value);
        }
        let one_for_each_node =
            json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": selector});
        spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
            json!([one_for_each_node]);
        let strategy = match self.rolling {
            true => {
                json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}})
            }
            false => json!({"type": "Recreate"}),
        };
        let deployment = json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata,
            "spec": {
                "selector": selector,
                "strategy": strategy,
                "minReadySeconds": self.settle_seconds,
                "revisionHistoryLimit": 0,
                "template": {"metadata": {"labels": pod_labels}, "spec": spec},
            },
        });
        RenderedWorkload {
            role_type: role_type.clone(),
            deployment: Manifest::own(service, deployment),
            secret,
        }
    }

    /// Runs `/bin/<step>.sh ROLE` in the role's first container, if the image has that script.
    pub(crate) fn one_off(
        &self,
        state: &ClusterState,
        service: &Sid,
        instance: &Instance,
        step: &str,
    ) -> PodStep {
        let name = object_name(&format!("{}-{step}-{}", self.name, instance.id));
        let metadata = metadata(state, service, None, &name);
        let (mut spec, secret) = self.spec_and_secret(service, &metadata);
        let mut container = spec["containers"][0].take();
        if let Some(fields) = container.as_object_mut() {
            fields.retain(|key, _| !["ports", "readinessProbe"].contains(&key.as_str()));
        }
        let script = format!("[ -x \"$0\" ] || exit {NOTHING_TO_RUN}; exec \"$0\" \"$1\"");
        let program = format!("/bin/{step}.sh");
        container["command"] = json!(["/bin/sh", "-c", script, program, instance.role_type]);
        spec["containers"] = json!([container]);
        spec["nodeName"] = json!(instance.host);
        spec["restartPolicy"] = json!("Never");
        PodStep::Run {
            pod: json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
            secrets: secret.iter().map(Manifest::object).collect(),
        }
    }

    pub(crate) fn image_name(&self) -> &str {
        let image = &self.spec["containers"][0]["image"];
        image.as_str().unwrap_or_default()
    }

    /// A pod that does nothing, so that the instance's node pulls the image.
    pub(crate) fn pull(&self, state: &ClusterState, service: &Sid, instance: &Instance) -> PodStep {
        let name = object_name(&format!("{}-pull-{}", self.name, instance.id));
        let spec = without_blanks(json!({
            "nodeName": instance.host,
            "restartPolicy": "Never",
            "imagePullSecrets": self.spec["imagePullSecrets"],
            "hostNetwork": true,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "containers": [{
                "name": "pull",
                "image": self.image_name(),
                "command": ["/bin/sh", "-c", "exit 0"],
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            }],
        }));
        let metadata = metadata(state, service, None, &name);
        PodStep::Run {
            pod: json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}),
            secrets: Vec::new(),
        }
    }

    /// The Secret has the name of what reads it.
    fn spec_and_secret(&self, service: &Sid, metadata: &Value) -> (Value, Option<Manifest>) {
        let mut spec = self.spec.clone();
        if self.secret_env.is_empty() {
            return (spec, None);
        }
        for container in spec["containers"].as_array_mut().into_iter().flatten() {
            container["envFrom"] = json!([{"secretRef": {"name": metadata["name"]}}]);
        }
        let data = (self.secret_env.iter()).map(|(name, text)| (name, json!(Bytes::new(text))));
        let data = Value::from_iter(data);
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        (spec, Some(Manifest::own(service, secret)))
    }
}

fn metadata(
    state: &ClusterState,
    service: &Sid,
    role_type: Option<&RoleType>,
    name: &str,
) -> Value {
    json!({
        "name": name,
        "namespace": state.kubernetes.as_ref().map(|it| &it.namespace),
        "labels": labels(state, service, role_type),
    })
}
