//! A plan's manifests as a folder that `kubectl apply --recursive` takes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use howdah_model::MASK;
use howdah_model::shell;
use howdah_protocol::kubernetes::{PodStep, object_name};
use serde_json::{Value, json};

use super::{ManifestEdit, yaml};
use crate::{Plan, Work};

/// Not a manifest, since a tool that prunes what it once applied would delete the nodes.
const NODE_LABELS: &str = "label-nodes.sh";

impl Plan {
    /// The text of each file by its path, with secrets masked.
    pub fn shown_manifests(&self) -> BTreeMap<PathBuf, String> {
        let mut files = BTreeMap::<PathBuf, String>::new();
        for edit in self.manifests.iter().filter(|edit| edit.new.is_some()) {
            let name = [&edit.id.kind.to_lowercase(), &edit.id.name].map(|it| object_name(it));
            let document = self.document(edit);
            // Applied, a mask would replace the live password. kubectl passes over this suffix.
            let suffix = match document.contains(MASK) {
                true => ".yaml.example",
                false => ".yaml",
            };
            let path = PathBuf::from(edit.service.as_str()).join(name.join("-") + suffix);
            // Objects of one name in several namespaces share a file.
            *files.entry(path).or_default() += &format!("---\n{document}");
        }
        let commands = String::from_iter(self.label_commands());
        if !commands.is_empty() {
            files.insert(NODE_LABELS.into(), format!("#!/bin/sh\nset -e\n{commands}"));
        }
        files
    }

    fn document(&self, edit: &ManifestEdit) -> String {
        let Some(mut object) = edit.shown.clone() else {
            return format!("# {}: {MASK}\n", edit.id);
        };
        let members = self.pod_steps().map(|step| match step {
            PodStep::Start {
                workload, members, ..
            } if is(&workload.deployment, edit) => members.len(),
            _ => 0,
        });
        if let replicas @ 1.. = members.sum::<usize>() {
            object["spec"]["replicas"] = json!(replicas);
        }
        yaml::write(&object)
    }

    fn label_commands(&self) -> BTreeSet<String> {
        let mut labels = Vec::new();
        for step in self.pod_steps() {
            match step {
                PodStep::Label {
                    host,
                    key,
                    value: Some(value),
                } => {
                    labels.push((host, key, value.as_str()));
                }
                PodStep::Start {
                    workload, members, ..
                } => {
                    let selector = &workload.deployment["spec"]["template"]["spec"]["nodeSelector"];
                    for (key, value) in selector.as_object().into_iter().flatten() {
                        let value = value.as_str().unwrap_or_default();
                        labels.extend(members.iter().map(|member| (&member.host, key, value)));
                    }
                }
                _ => {}
            }
        }
        let commands = labels.into_iter().map(|(host, key, value)| {
            let label = shell::quoted(&format!("{key}={value}"));
            format!("kubectl label --overwrite node {host} {label}\n")
        });
        commands.collect()
    }

    fn pod_steps(&self) -> impl Iterator<Item = &PodStep> {
        let groups = self.stages.iter().flat_map(|stage| &stage.groups);
        let tasks = groups.flat_map(|group| &group.tasks);
        tasks.flat_map(|task| match &task.work.work {
            Work::OnPods(work) => work.steps.as_slice(),
            _ => &[],
        })
    }
}

fn is(object: &Value, edit: &ManifestEdit) -> bool {
    howdah_protocol::kubernetes::ObjectId::of(object).as_ref() == Some(&edit.id)
}
