//! The documents, and keeping the lexicon in step with them.

use howdah_model::Term;
use howdah_model::query::tokens;
use howdah_protocol::search::Document;
use roaring::RoaringBitmap;
use slab::Slab;

use super::lexicon::{Lexicon, Section};
use super::names::Names;
use super::packed::{pack, unpack};
use super::postings::{self, Postings, Slot};
use super::tombstones::Tombstones;
use crate::index::{Audience, Change};

#[derive(Default)]
pub(super) struct Contents {
    pub(super) lexicon: Lexicon,
    pub(super) names: Names,
    documents: Slab<Stored>,
    tombstones: Tombstones,
}

struct Stored {
    version: u64,
    packed: Box<[u8]>,
}

impl Contents {
    /// Every slot is below it.
    pub(super) fn slots(&self) -> usize {
        self.documents.capacity()
    }

    pub(super) fn slot_of(&self, resource_type: &str, id: &str) -> Option<Slot> {
        let section = Section::Id(self.names.find(resource_type)?);
        match self.lexicon.get(section, id)? {
            Postings::One(slot) => Some(*slot),
            _ => unreachable!("a type and an id name one document"),
        }
    }

    pub(super) fn document(&self, slot: Slot) -> Document {
        unpack(&self.documents[slot as usize].packed, &self.names)
    }

    pub(super) fn union<'a>(&self, all: impl IntoIterator<Item = &'a Postings>) -> RoaringBitmap {
        postings::union(all, self.slots())
    }

    pub(super) fn read_by(&self, audience: &Audience) -> RoaringBitmap {
        let Audience::Projects(projects) = audience else {
            return self.of_types(&[]);
        };
        let own =
            (projects.iter()).filter_map(|it| self.lexicon.get(Section::Project, it.as_str()));
        self.union(own.chain(self.lexicon.get(Section::Open, "")))
    }

    /// No types means all.
    pub(super) fn of_types(&self, types: &[String]) -> RoaringBitmap {
        match types {
            [] => self.union(self.lexicon.section(Section::Type).postings()),
            _ => self.union((types.iter()).filter_map(|it| self.lexicon.get(Section::Type, it))),
        }
    }

    /// Returns how many were late.
    pub(super) fn apply(&mut self, changes: Vec<Change>) -> usize {
        let made = changes.into_iter().map(|change| self.make(change));
        let late = made.filter(|is_made| !is_made).count();
        // Not before the end, since the changes of a batch may share one version.
        self.tombstones.forget_oldest();
        self.names.shrink_if_sparse();
        if self.documents.len() * 4 < self.documents.capacity() {
            self.documents.shrink_to_fit();
        }
        late
    }

    /// Unless it is late.
    fn make(&mut self, change: Change) -> bool {
        let (resource_type, id, version, new) = match &change {
            Change::Put { document, version } => {
                let Document {
                    resource_type, id, ..
                } = document;
                (resource_type, id, *version, Some(document))
            }
            Change::Remove {
                resource_type,
                id,
                version,
            } => (resource_type, id, *version, None),
        };
        let slot = self.slot_of(resource_type, id);
        let last = match slot {
            Some(slot) => Some(self.documents[slot as usize].version),
            None => self.tombstones.version(resource_type, id),
        };
        if Some(version) <= last {
            return false;
        }
        if let Some(slot) = slot {
            let old = self.document(slot);
            if new == Some(&old) {
                self.documents[slot as usize].version = version;
                return true;
            }
            self.remove(slot, &old);
        }
        match new {
            Some(document) => self.insert(document, version),
            None => self.tombstones.set(resource_type, id, version),
        }
        true
    }

    fn insert(&mut self, document: &Document, version: u64) {
        self.tombstones.clear(&document.resource_type, &document.id);
        let terms = document.terms();
        names_in(document, &terms).for_each(|name| self.names.hold(name));
        let packed = pack(document, &self.names);
        let slot = self.documents.insert(Stored { version, packed }) as Slot;
        visit_entries(document, &terms, &self.names, |section, text| {
            self.lexicon.insert(section, text, slot);
        });
    }

    fn remove(&mut self, slot: Slot, document: &Document) {
        let terms = document.terms();
        visit_entries(document, &terms, &self.names, |section, text| {
            self.lexicon.remove(section, text, slot);
        });
        self.documents.remove(slot as usize);
        names_in(document, &terms).for_each(|name| self.names.release(name));
    }
}

/// The keys of capabilities and of terms differ where a value is an object or an empty list.
fn names_in<'a>(document: &'a Document, terms: &'a [Term<'_>]) -> impl Iterator<Item = &'a str> {
    let own = (document.capabilities.keys()).chain([&document.resource_type]);
    (own.map(String::as_str)).chain(terms.iter().map(|term| &*term.key))
}

/// All that a document is found by. Some entries come more than once.
fn visit_entries(
    document: &Document,
    terms: &[Term<'_>],
    names: &Names,
    mut visit: impl FnMut(Section, &str),
) {
    match &document.project {
        Some(project) if !document.public => visit(Section::Project, project.as_str()),
        _ => visit(Section::Open, ""),
    }
    visit(Section::Type, &document.resource_type);
    visit(
        Section::Id(names.name(&document.resource_type)),
        &document.id,
    );
    visit(Section::WholeName, &document.name.to_lowercase());
    for term in terms {
        visit(Section::Key, &term.key);
        match &term.text {
            Some(text) => visit(Section::of_value(names.name(&term.key), text), text),
            None => visit(Section::Tag, &term.key),
        }
        let section = match &*term.key {
            "name" => Section::TokenOfName,
            _ => Section::Token,
        };
        tokens(term).iter().for_each(|token| visit(section, token));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Its id, a value and a key are its own.
    fn put(number: u64) -> Change {
        let document = Document {
            resource_type: "host".to_owned(),
            id: format!("h{number:05}"),
            capabilities: [(format!("k{number:05}"), json!({"at": [10_000 + number]}))].into(),
            ..Document::default()
        };
        Change::put(document, 1)
    }

    fn remove(number: u64) -> Change {
        Change::remove("host", format!("h{number:05}"), 2)
    }

    #[test]
    fn what_is_removed_is_freed() {
        let mut contents = Contents::default();
        let size = |it: &Contents| (it.lexicon.bytes(), it.names.len(), it.slots());
        contents.apply((0..200).map(put).collect());
        let (bytes, names, slots) = size(&contents);

        contents.apply(
            (0..800)
                .flat_map(|it| [remove(it), put(it + 200)])
                .collect(),
        );
        let after_churn = size(&contents);
        assert!(after_churn.0 < bytes * 5 / 4, "{after_churn:?}, {bytes}");
        assert_eq!((after_churn.1, after_churn.2), (names, slots));

        contents.apply((800..1000).filter(|it| it % 20 > 0).map(remove).collect());
        assert!(size(&contents).0 < bytes / 10);

        contents.apply((800..1000).map(remove).collect());
        assert_eq!(size(&contents), (0, 0, 0));
    }
}
