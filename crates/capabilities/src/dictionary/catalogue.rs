//! All namespaces at one moment.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use howdah_model::ProjectName;
use howdah_protocol::dictionary::NamespaceEntry;

use super::{Vocabulary, lock};

const MOST_VOCABULARIES_KEPT: usize = 64;

/// Dictionary types, and a project.
type Audience = (Vec<String>, Option<ProjectName>);

#[derive(Default)]
pub(super) struct Catalogue {
    entries: BTreeMap<String, Arc<NamespaceEntry>>,
    vocabularies: Mutex<HashMap<Audience, Vocabulary>>,
}

impl Catalogue {
    /// Unless its name is taken.
    pub(super) fn offer(&mut self, entry: &Arc<NamespaceEntry>) {
        let place = self.entries.entry(entry.name().to_owned());
        place.or_insert_with(|| entry.clone());
    }

    pub(super) fn get(&self, name: &str) -> Option<&Arc<NamespaceEntry>> {
        self.entries.get(name)
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Arc<NamespaceEntry>> {
        self.entries.values()
    }

    pub(super) fn vocabulary(&self, types: &[&str], project: Option<&ProjectName>) -> Vocabulary {
        let names = Vec::from_iter(types.iter().map(|&name| name.to_owned()));
        let audience = (names, project.cloned());
        if let Some(known) = lock(&self.vocabularies).get(&audience) {
            return known.clone();
        }
        let definitions = self.entries().map(|entry| &entry.definition);
        let applying = definitions.filter(|it| {
            it.is_public() || project.is_some() && it.private_to().as_ref() == project
        });
        let vocabulary = Vocabulary::new(applying, types);
        let mut kept = lock(&self.vocabularies);
        if kept.len() >= MOST_VOCABULARIES_KEPT {
            kept.clear();
        }
        kept.insert(audience, vocabulary.clone());
        vocabulary
    }
}
