//! The edit that gives a service another version.

use howdah_model::Version;
use serde::{Deserialize, Serialize};

use super::{Conflict, Edited, Kind, Outcomes, placed};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct VersionEdit {
    version: Version,
}

impl From<Version> for VersionEdit {
    fn from(version: Version) -> Self {
        Self { version }
    }
}

impl Kind for VersionEdit {
    fn target(&self) -> String {
        String::new()
    }

    /// It counts even if it leads back to the file's version, since another file may name the other.
    fn make(&self, edited: Edited<'_>) -> bool {
        edited.entry(|entry| {
            entry.version = Some(placed(self.version.to_string()));
            true
        })
    }

    fn conflict(&self, outcomes: &Outcomes<'_>) -> Option<Conflict> {
        let [old, new] = outcomes.services()?.map(|service| &service.pack.version);
        (old != new).then(|| Conflict {
            deed: format!("took it to version {old}"),
            outcome: format!("takes it to {new}"),
            remedy: format!("write `version: \"{old}\"`"),
            setting: None,
        })
    }
}
