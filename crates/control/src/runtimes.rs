//! Which runtime is in charge of a role, and what each has heard of it.
//!
//! A role that runs as a pod has two: its node's agent installs and configures it, and Kubernetes
//! runs it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use howdah_kubernetes::Pods;
use howdah_model::{ClusterName, HostName, RoleId};
use howdah_monitor::Monitor;
use howdah_planner::{ClusterState, Instance, Pod, Service};
use howdah_protocol::error::Problem;
use howdah_protocol::kubernetes::Holdings;
use howdah_protocol::link::Inventory;
use howdah_protocol::role::{RoleKey, RoleReport};
use howdah_protocol::runtime::{Heard, KubernetesAccess, RoleAt, Runtime};

use crate::processes::Processes;
use crate::{Error, Result, lock};

/// The kinds in a pack's own manifests that lead to pods.
const POD_MAKERS: [&str; 5] = [
    "DaemonSet",
    "Deployment",
    "Pod",
    "ReplicaSet",
    "StatefulSet",
];

pub(crate) struct Runtimes {
    pub processes: Processes,
    monitor: Arc<Monitor>,
    /// Each is watched from its first use.
    pods: Mutex<HashMap<ClusterName, (KubernetesAccess, Pods)>>,
}

impl Runtimes {
    pub(crate) fn new(processes: Processes, monitor: Arc<Monitor>) -> Self {
        Self {
            processes,
            monitor,
            pods: Mutex::default(),
        }
    }

    /// The one that runs an instance.
    pub(crate) fn of(
        &self,
        state: &ClusterState,
        service: &Service,
        instance: &Instance,
    ) -> Result<Box<dyn Runtime>> {
        Ok(match instance.pod {
            None => Box::new(self.processes.clone()),
            Some(_) => Box::new(narrowed(self.pods(state)?, state, service, instance)),
        })
    }

    pub(crate) fn pods(&self, state: &ClusterState) -> Result<Pods> {
        self.pods_through(&state.name, state.kubernetes_access.as_ref())
    }

    fn pods_through(
        &self,
        cluster: &ClusterName,
        access: Option<&KubernetesAccess>,
    ) -> Result<Pods> {
        let access = access.ok_or_else(|| {
            Error::refused(
                "unavailable",
                format!("the server has no access to the Kubernetes of cluster {cluster}"),
                "run `howdah up` with the cluster file, where you have a kubeconfig".to_owned(),
            )
        })?;
        let mut known = lock(&self.pods);
        if let Some((_, pods)) = known.get(cluster).filter(|(used, _)| used == access) {
            return Ok(pods.clone());
        }
        let pods = Pods::watch(access, cluster).map_err(Problem::from)?;
        known.insert(cluster.clone(), (access.clone(), pods.clone()));
        Ok(pods)
    }

    /// Of each of the service's instances.
    pub(crate) async fn hear(
        &self,
        state: &ClusterState,
        service: &Service,
    ) -> BTreeMap<RoleId, Heard> {
        let mut heard = self.hear_probes(state, service).await;
        self.monitor.apply_rolls(&state.name, &mut heard);
        heard
    }

    /// Without what roll calls have found.
    pub(crate) async fn hear_probes(
        &self,
        state: &ClusterState,
        service: &Service,
    ) -> BTreeMap<RoleId, Heard> {
        let mut all = BTreeMap::new();
        for instance in &service.instances {
            let place = || place_of(service, instance);
            let mut heard = self.processes.report(place()).await;
            if instance.pod.is_some() {
                let of_pod = match self.of(state, service, instance) {
                    Ok(pods) => pods.report(place()).await,
                    Err(error) => Heard {
                        report: None,
                        silence: Some(error.to_string()),
                    },
                };
                heard.silence = of_pod.silence.or(heard.silence);
                match (&mut heard.report, of_pod.report) {
                    (Some(report), Some(of_pod)) => lay_over(report, of_pod),
                    (report, of_pod) => *report = report.take().or(of_pod),
                }
            }
            all.insert(instance.id, heard);
        }
        all
    }

    /// Asks Kubernetes what it holds now, and adds to `inventories` how their roles' pods are.
    pub(crate) async fn survey(
        &self,
        state: &ClusterState,
        new_access: Option<&KubernetesAccess>,
        inventories: &mut BTreeMap<HostName, Inventory>,
    ) -> Result<Holdings> {
        let footprint = &state.footprint;
        // Hosts are released last. From then on Howdah may be uninstalled.
        let is_vacated = state.hosts.is_empty() && inventories.is_empty();
        if is_vacated || footprint.objects.is_empty() && footprint.labels.is_empty() {
            return Ok(Holdings::default());
        }
        let access = new_access.or(state.kubernetes_access.as_ref());
        let pods = self.pods_through(&state.name, access)?;
        let objects = footprint.objects.iter().map(|(id, _)| id).collect();
        let hosts = footprint.labels.iter().map(|(host, _, _)| host).collect();
        let both = tokio::try_join!(pods.refresh(), pods.holdings(objects, hosts));
        let ((), holdings) = both.map_err(Problem::from)?;

        // A role whose removal has failed is among the former ones.
        let instances = state.instances().chain(state.former_instances());
        let instances = BTreeMap::from_iter(instances.map(|found| (found.1.id, found)));
        for (host, inventory) in inventories {
            for report in &mut inventory.roles {
                let runtime = match instances.get(&report.key.id) {
                    Some((service, instance)) => narrowed(pods.clone(), state, service, instance),
                    None => pods.clone(),
                };
                let (key, host) = (report.key.clone(), host.clone());
                // What cannot be seen counts as not running, so its start says what is wrong.
                if let Some(of_pod) = runtime.report(RoleAt { key, host }).await.report {
                    lay_over(report, of_pod);
                }
            }
        }
        Ok(holdings)
    }
}

pub(crate) fn place_of(service: &Service, instance: &Instance) -> RoleAt {
    RoleAt {
        key: RoleKey {
            id: instance.id,
            service: service.sid.clone(),
            role_type: instance.role_type.clone(),
        },
        host: instance.host.clone(),
    }
}

fn narrowed(pods: Pods, state: &ClusterState, service: &Service, instance: &Instance) -> Pods {
    if instance.pod != Some(Pod::Declared) {
        return pods;
    }
    let objects = state.footprint.objects.iter();
    let makers = objects.filter(|(id, sid)| *sid == service.sid && POD_MAKERS.contains(&&*id.kind));
    let namespaces = makers.map(|(id, _)| id.namespace.clone()).collect();
    pods.declared(namespaces, instance.revision)
}

fn lay_over(of_agent: &mut RoleReport, of_pod: RoleReport) {
    *of_agent = RoleReport {
        installed: of_agent.installed,
        configured: of_agent.configured,
        mounts: std::mem::take(&mut of_agent.mounts),
        ..of_pod
    };
}
