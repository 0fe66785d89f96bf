//! Which files a job changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use howdah_model::HostName;
use howdah_protocol::link::ManagedFile;
use howdah_protocol::task::FileWrite;

use crate::{FileEdit, Instance, LaunchedFiles, Snapshot};

pub(super) struct Files<'a> {
    snapshot: &'a Snapshot,
    launched: &'a LaunchedFiles,
    edits: BTreeMap<(&'a HostName, &'a Path), FileEdit>,
    /// The edits that an earlier task is sure to have made.
    written: BTreeSet<(&'a HostName, &'a Path)>,
}

impl<'a> Files<'a> {
    pub(super) fn new(snapshot: &'a Snapshot, launched: &'a LaunchedFiles) -> Self {
        Self {
            snapshot,
            launched,
            edits: BTreeMap::new(),
            written: BTreeSet::new(),
        }
    }

    /// Notes that the job writes a file, and says whether that is still needed.
    pub(super) fn write(&mut self, host: &'a HostName, file: &'a FileWrite) -> bool {
        self.show(host, file) && self.written.insert((host, &file.path))
    }

    /// Makes a file part of the plan if the host does not have it yet, and says whether that is so.
    pub(super) fn show(&mut self, host: &'a HostName, file: &'a FileWrite) -> bool {
        let needed = !self.is_held(host, file);
        if needed {
            self.edits.insert((host, &file.path), self.edit(host, file));
        }
        needed
    }

    /// Like [`Self::show`], for the file of an unsupported task.
    pub(super) fn withhold(&mut self, host: &'a HostName, file: &'a FileWrite) {
        if !self.is_held(host, file) {
            let edit = FileEdit {
                withheld: true,
                ..self.edit(host, file)
            };
            self.edits.entry((host, &file.path)).or_insert(edit);
        }
    }

    pub(super) fn is_held(&self, host: &HostName, file: &FileWrite) -> bool {
        // A container may give itself the files that it mounts, and needs them so while it runs.
        let has_pods = (self.snapshot.state.iter()).any(|last| last.kubernetes.is_some());
        self.old(host, file).is_some_and(|old| {
            (old.written, old.found, old.mode) == (file.content, Some(file.content), file.mode)
                && (old.owner.as_ref()).is_none_or(|owner| owner == file.owner_name())
                && (has_pods || old.altered_access().is_none())
        })
    }

    fn old(&self, host: &HostName, file: &FileWrite) -> Option<&'a ManagedFile> {
        self.snapshot.inventories.get(host)?.files.get(&file.path)
    }

    fn edit(&self, host: &HostName, file: &FileWrite) -> FileEdit {
        FileEdit {
            host: host.clone(),
            service: file.service.clone(),
            path: file.path.clone(),
            old: self.old(host, file).cloned(),
            new: Some(file.clone()),
            withheld: false,
        }
    }

    pub(super) fn remove(&mut self, host: &'a HostName, path: &'a Path, old: &ManagedFile) {
        let edit = FileEdit {
            host: host.clone(),
            service: old.service.clone(),
            path: path.to_owned(),
            old: Some(old.clone()),
            new: None,
            withheld: false,
        };
        self.edits.insert((host, path), edit);
    }

    /// The write that puts back what a role was launched with, if this job or an earlier one
    /// replaces this file.
    pub(super) fn undo(&self, instance: &Instance, file: &FileWrite) -> Option<FileWrite> {
        let replaced = || self.edits.get(&(&instance.host, &file.path))?.old.as_ref();
        let old = (self.launched.get(instance.id, &file.path)).or_else(replaced)?;
        Some(FileWrite {
            content: old.written,
            mode: old.mode,
            owner: old.owner.clone().or(file.owner.clone()),
            ..file.clone()
        })
    }

    pub(super) fn into_edits(self) -> Vec<FileEdit> {
        self.edits.into_values().collect()
    }
}
