//! Keeps a role from beginning anew where its data is merely out of sight, as on a disk that did
//! not come back after a reboot.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::StepError;

/// Each data directory that a role has run on, with the mount point that it lay under.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Disks(BTreeMap<PathBuf, PathBuf>);

impl Disks {
    pub(crate) fn under(data_dirs: &[PathBuf]) -> Self {
        let located = |dir: &PathBuf| {
            let resolved = dir.canonicalize().ok()?;
            let mount_point = resolved.ancestors().find(|path| is_mount_point(path))?;
            Some((dir.clone(), mount_point.to_owned()))
        };
        Self(data_dirs.iter().filter_map(located).collect())
    }

    /// While a directory's disk is away, what stands in its place says nothing of where it lies.
    pub(crate) fn absorb(&mut self, seen: Self) {
        for (dir, disk) in seen.0 {
            if !matches!(self.check(&dir), Err(StepError::DiskMissing { .. })) {
                self.0.insert(dir, disk);
            }
        }
    }

    pub(crate) fn forget(&mut self, dir: &Path) {
        self.0.remove(dir);
    }

    /// A directory that holds something passes on any disk: its data has been moved there.
    pub(crate) fn check(&self, dir: &Path) -> Result<(), StepError> {
        match self.0.get(dir) {
            Some(disk) if !is_mount_point(disk) && !disk::is_occupied(dir) => {
                Err(StepError::DiskMissing {
                    dir: dir.to_owned(),
                    disk: disk.clone(),
                })
            }
            Some(_) if !dir.exists() => Err(StepError::DataMissing(dir.to_owned())),
            _ => Ok(()),
        }
    }
}

fn is_mount_point(path: &Path) -> bool {
    let device = |path: &Path| path.metadata().ok().map(|found| found.dev());
    path.parent()
        .is_none_or(|parent| device(path).is_some() && device(path) != device(parent))
}
