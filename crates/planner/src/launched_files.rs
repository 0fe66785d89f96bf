//! The files that stale roles were launched with.
//!
//! A host tells only what it holds now. A job may replace a role's files and never restart it,
//! because that was put off, or the job failed or was cancelled. The restart that comes later
//! needs this for its way back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use howdah_model::{Digest, RoleId};
use howdah_pack::Lifecycle;
use howdah_protocol::link::ManagedFile;
use serde::{Deserialize, Serialize};

use crate::render::Rendered;
use crate::{ClusterState, Instance, Snapshot};

/// This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LaunchedFiles(BTreeMap<RoleId, Launched>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Launched {
    /// The revision that the role runs. Once it runs another, this record is void.
    revision: Digest,
    /// Only those that a plan has replaced since, or meant to.
    files: BTreeMap<PathBuf, ManagedFile>,
}

impl LaunchedFiles {
    /// Those of the last state that still stand, and those that this one replaces.
    pub(crate) fn of(state: &ClusterState, rendered: &Rendered, snapshot: &Snapshot) -> Self {
        let record = |instance: &Instance| {
            let last = snapshot.state.as_ref();
            let earlier = last.and_then(|last| last.launched_files.0.get(&instance.id));
            let Some(report) = snapshot.report(instance) else {
                return earlier.cloned();
            };
            let revision = (report.launched).filter(|it| Some(*it) != instance.revision)?;
            let held = &snapshot.inventories.get(&instance.host)?.files;
            let config = &rendered.roles.get(&instance.id)?.operations[Lifecycle::Config.name()];
            let mut files = BTreeMap::from_iter(config.files().filter_map(|file| {
                let old = held.get(&file.path);
                let old = old.filter(|old| old.written != file.content)?;
                Some((file.path.clone(), old.clone()))
            }));
            let earlier = earlier.filter(|earlier| earlier.revision == revision);
            files.extend(earlier.iter().flat_map(|earlier| earlier.files.clone()));
            (!files.is_empty()).then_some(Launched { revision, files })
        };
        let instances = state.instances();
        let records = instances.filter_map(|(_, one)| Some((one.id, record(one)?)));
        Self(records.collect())
    }

    pub(crate) fn get(&self, role: RoleId, path: &Path) -> Option<&ManagedFile> {
        self.0.get(&role)?.files.get(path)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
