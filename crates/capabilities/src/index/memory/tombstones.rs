//! The versions at which documents were removed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::index::REMEMBERED_REMOVALS;

/// A type and an id.
type Identity = Arc<(String, String)>;

#[derive(Default)]
pub(super) struct Tombstones {
    versions: BTreeMap<Identity, u64>,
    by_age: BTreeSet<(u64, Identity)>,
    /// The highest version among those that are forgotten.
    forgotten: Option<u64>,
}

impl Tombstones {
    /// The highest at which a document that is not there can have been removed.
    pub(super) fn version(&self, resource_type: &str, id: &str) -> Option<u64> {
        let known = self.versions.get(&identity(resource_type, id));
        known.copied().or(self.forgotten)
    }

    pub(super) fn set(&mut self, resource_type: &str, id: &str, version: u64) {
        self.clear(resource_type, id);
        let identity = Arc::new(identity(resource_type, id));
        self.versions.insert(Arc::clone(&identity), version);
        self.by_age.insert((version, identity));
    }

    pub(super) fn clear(&mut self, resource_type: &str, id: &str) {
        if let Some((identity, version)) = self.versions.remove_entry(&identity(resource_type, id))
        {
            self.by_age.remove(&(version, identity));
        }
    }

    pub(super) fn forget_oldest(&mut self) {
        while self.by_age.len() > REMEMBERED_REMOVALS
            && let Some((version, identity)) = self.by_age.pop_first()
        {
            self.versions.remove(&identity);
            self.forgotten = self.forgotten.max(Some(version));
        }
    }
}

fn identity(resource_type: &str, id: &str) -> (String, String) {
    (resource_type.to_owned(), id.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_are_kept() {
        let mut tombstones = Tombstones::default();
        for version in 1..=REMEMBERED_REMOVALS as u64 + 5 {
            tombstones.set("host", &version.to_string(), version);
        }
        tombstones.forget_oldest();
        assert_eq!(tombstones.versions.len(), REMEMBERED_REMOVALS);
        let versions = ["1", "6", "unknown"].map(|id| tombstones.version("host", id));
        assert_eq!(versions, [5, 6, 5].map(Some));
    }
}
