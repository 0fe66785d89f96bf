//! How often roles have been launched on each data directory. Nothing is ever forgotten.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use howdah_model::paths_overlap;

use crate::disk;
use crate::error::FileError;

pub(crate) struct Launches {
    path: PathBuf,
}

impl Launches {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { path }
    }

    pub(super) fn record(&self, data_dirs: &[PathBuf]) -> Result<(), FileError> {
        if data_dirs.is_empty() {
            return Ok(());
        }
        let mut counts = self.counts()?;
        for dir in data_dirs {
            *counts.entry(dir.clone()).or_default() += 1;
        }
        disk::save(&self.path, &counts)
    }

    /// A number that grows whenever a role is launched on, above or below one of `dirs`.
    pub(crate) fn on(&self, dirs: &[PathBuf]) -> Result<u64, FileError> {
        let counts = self.counts()?.into_iter();
        Ok(counts
            .filter(|(data_dir, _)| overlaps(data_dir, dirs))
            .map(|(_, count)| count)
            .sum())
    }

    fn counts(&self) -> Result<BTreeMap<PathBuf, u64>, FileError> {
        Ok(disk::load(&self.path)?.unwrap_or_default())
    }
}

pub(super) fn overlaps(data_dir: &Path, dirs: &[PathBuf]) -> bool {
    let resolved = disk::real_path(data_dir);
    dirs.iter()
        .any(|dir| paths_overlap(data_dir, dir) || paths_overlap(&resolved, &disk::real_path(dir)))
}
