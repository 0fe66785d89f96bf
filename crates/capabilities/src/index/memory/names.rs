//! Keys and types, each kept once for as long as a document uses it.

use std::collections::HashMap;
use std::sync::Arc;

use slab::Slab;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name(pub(super) u32);

#[derive(Default)]
pub(super) struct Names {
    by_text: HashMap<Arc<str>, Name>,
    entries: Slab<Entry>,
}

struct Entry {
    text: Arc<str>,
    uses: usize,
}

impl Names {
    pub(super) fn find(&self, text: &str) -> Option<Name> {
        self.by_text.get(text).copied()
    }

    /// Of a text that is held.
    pub(super) fn name(&self, text: &str) -> Name {
        self.by_text[text]
    }

    pub(super) fn text(&self, name: Name) -> &str {
        &self.entries[name.0 as usize].text
    }

    pub(super) fn hold(&mut self, text: &str) {
        match self.find(text) {
            Some(name) => self.entries[name.0 as usize].uses += 1,
            None => {
                let text = Arc::<str>::from(text);
                let name = Name(self.entries.vacant_key() as u32);
                self.by_text.insert(Arc::clone(&text), name);
                self.entries.insert(Entry { text, uses: 1 });
            }
        }
    }

    pub(super) fn release(&mut self, text: &str) {
        let place = self.name(text).0 as usize;
        self.entries[place].uses -= 1;
        if self.entries[place].uses == 0 {
            self.entries.remove(place);
            self.by_text.remove(text);
        }
    }

    pub(super) fn shrink_if_sparse(&mut self) {
        if self.by_text.len() * 4 < self.by_text.capacity() {
            self.by_text.shrink_to_fit();
            self.entries.shrink_to_fit();
        }
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }
}
