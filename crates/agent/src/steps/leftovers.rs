//! What lies in the directories of a run-once step, and how it is moved out of the way.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use howdah_model::Digest;
use serde::{Deserialize, Serialize};

use crate::aside;
use crate::disk::{self, LOST_AND_FOUND, if_present};
use crate::error::{During, FileError};

/// A listing ends here, and then holds an entry that no run can claim.
const MAX_ENTRIES: usize = 20_000;
/// File times come from a coarse clock, and some file systems keep only seconds.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

pub(super) struct Entry {
    path: PathBuf,
    /// Changes when a file is written or replaced.
    pub(super) fingerprint: Digest,
    /// Absent for the entry that stands for all beyond the limit.
    changed: Option<SystemTime>,
    is_dir: bool,
}

impl Entry {
    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        let content = metadata
            .is_file()
            .then(|| (metadata.len(), metadata.mtime(), metadata.mtime_nsec()));
        Self {
            fingerprint: howdah_protocol::digest_of(&(path.as_os_str(), content)),
            path,
            changed: Some(SystemTime::UNIX_EPOCH + changed),
            is_dir: metadata.is_dir(),
        }
    }

    pub(super) fn could_date_from(&self, began: SystemTime, ended: SystemTime) -> bool {
        // A directory's time also moves when something is taken out of it.
        self.changed.is_some_and(|changed| {
            began <= changed + CLOCK_SLACK && (self.is_dir || changed <= ended)
        })
    }
}

/// The first few paths, for a message.
pub(super) fn summarize(entries: &[&Entry]) -> String {
    let shown: Vec<_> = entries
        .iter()
        .take(3)
        .map(|entry| entry.path.to_string_lossy())
        .collect();
    match entries.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The directories that a step initializes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Scope {
    pub(super) dirs: Vec<PathBuf>,
    working_dir: PathBuf,
}

impl Scope {
    pub(super) fn new(dirs: &[PathBuf], working_dir: &Path) -> Self {
        Self {
            dirs: dirs.iter().map(|dir| disk::real_path(dir)).collect(),
            working_dir: disk::real_path(working_dir),
        }
    }

    /// The directories themselves, and the way to them, are not content of one another.
    fn is_scaffolding(&self, dir: &Path) -> bool {
        let mut dirs = self.dirs.iter().chain([&self.working_dir]);
        dirs.any(|own| own.starts_with(dir))
    }

    fn outermost(&self) -> BTreeSet<&PathBuf> {
        let is_nested = |dir: &PathBuf| {
            self.dirs
                .iter()
                .any(|other| dir != other && dir.starts_with(other))
        };
        self.dirs.iter().filter(|dir| !is_nested(dir)).collect()
    }

    /// Everything in the directories, parents first.
    pub(super) async fn list(&self) -> Result<Vec<Entry>, FileError> {
        let scope = self.clone();
        disk::blocking(move || scope.walk()).await
    }

    fn walk(&self) -> Result<Vec<Entry>, FileError> {
        let mut entries = Vec::new();
        let mut unread: Vec<PathBuf> = self.outermost().into_iter().cloned().collect();
        while let Some(dir) = unread.pop() {
            for item in if_present(fs::read_dir(&dir))
                .during("list", &dir)?
                .into_iter()
                .flatten()
            {
                let item = item.during("list", &dir)?;
                let path = item.path();
                if item.file_name() == LOST_AND_FOUND && self.dirs.contains(&dir) {
                    continue;
                }
                let metadata = item.metadata().during("examine", &path)?;
                if metadata.is_dir() {
                    unread.push(path.clone());
                    if self.is_scaffolding(&path) {
                        continue;
                    }
                }
                let mut entry = Entry::new(path, &metadata);
                if entries.len() == MAX_ENTRIES {
                    (entry.changed, entry.fingerprint) = (None, Digest::of("more"));
                    entries.push(entry);
                    return Ok(entries);
                }
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    /// Moves `entries` away by renaming alone, and returns where to. The directories stay.
    pub(super) fn move_aside(&self, entries: &[Entry]) -> Result<BTreeSet<PathBuf>, FileError> {
        let label = aside::label("unfinished");
        let mut places = BTreeSet::new();
        let is_topmost = |entry: &&Entry| {
            entry
                .path
                .parent()
                .is_some_and(|dir| self.is_scaffolding(dir))
        };
        for Entry { path, .. } in entries.iter().filter(is_topmost) {
            let holders = self.dirs.iter().filter(|dir| path.starts_with(dir));
            let (Some(outer), Some(inner)) = (holders.clone().min(), holders.max()) else {
                continue;
            };
            places.insert(aside::put(path, [outer, inner], &label)?);
        }
        Ok(places)
    }

    pub(super) async fn sync(&self) -> Result<(), FileError> {
        let mut paths = self.dirs.clone();
        paths.extend(self.list().await?.into_iter().map(|entry| entry.path));
        disk::blocking(move || {
            for path in paths.iter().filter(|path| path.is_file() || path.is_dir()) {
                // What the agent may not read, it cannot sync.
                if let Ok(file) = File::open(path) {
                    file.sync_all().during("sync", path)?;
                }
            }
            Ok(())
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leftovers_go_to_lost_and_found_where_no_sibling_can_be_made() {
        let root = tempfile::tempdir().unwrap();
        // The sibling's name would be too long.
        let dir = root.path().join("d".repeat(250));
        fs::create_dir_all(dir.join("current")).unwrap();
        fs::write(dir.join("current/VERSION"), "half").unwrap();
        let scope = Scope::new(&[dir], root.path());
        let place = scope
            .move_aside(&scope.walk().unwrap())
            .unwrap()
            .pop_first()
            .unwrap();
        assert!(place.starts_with(scope.dirs[0].join(LOST_AND_FOUND)));
        assert_eq!(fs::read(place.join("current/VERSION")).unwrap(), b"half");
        assert!(scope.walk().unwrap().is_empty());
    }

    #[test]
    fn a_directory_of_the_step_is_not_content_of_another() {
        let root = tempfile::tempdir().unwrap();
        let (outer, inner) = (
            root.path().join("name"),
            root.path().join("name/more/edits"),
        );
        fs::create_dir_all(&inner).unwrap();
        let scope = Scope::new(&[outer, inner.clone()], root.path());
        assert!(scope.walk().unwrap().is_empty());
        fs::write(inner.join("edit"), "").unwrap();
        let place = scope
            .move_aside(&scope.walk().unwrap())
            .unwrap()
            .pop_first()
            .unwrap();
        assert!(place.join("more/edits/edit").exists() && inner.exists());
        assert!(scope.walk().unwrap().is_empty());
    }
}
