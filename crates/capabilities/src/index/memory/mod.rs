//! The index in the server's own memory.
//!
//! Each document has a *slot*, a small number that is used again after its removal. One sorted
//! [`lexicon`] says which slots have each key, value and token. Matching, sorting and counting all
//! walk it, so a search unpacks only the documents of its page.

mod block;
mod contents;
mod counting;
mod lexicon;
mod matching;
mod names;
mod packed;
mod paging;
mod postings;
mod tombstones;
mod wildcards;

use std::sync::Arc;

use howdah_protocol::error::Problem;
use howdah_protocol::runtime::Pending;
use howdah_protocol::search::{Document, Hit, KeyInUse, SearchResults};
use tokio::sync::RwLock;

use self::contents::Contents;
use self::postings::Selection;
use super::{Audience, Change, Index, Search};
use crate::blocking;

/// Further ones wait without a thread, so a flood of searches leaves the server some processor time.
const READERS_AT_ONCE: u32 = 4;

/// Its work runs on blocking threads, and so never holds up other tasks.
pub struct MemoryIndex {
    contents: Arc<RwLock<Contents>>,
}

impl Default for MemoryIndex {
    fn default() -> Self {
        let contents = RwLock::with_max_readers(Contents::default(), READERS_AT_ONCE);
        Self {
            contents: Arc::new(contents),
        }
    }
}

impl MemoryIndex {
    fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Contents) -> T + Send + 'static,
    ) -> Pending<'_, Result<T, Problem>> {
        Box::pin(async {
            let contents = Arc::clone(&self.contents).read_owned().await;
            blocking(move || Ok(work(&contents))).await
        })
    }
}

impl Index for MemoryIndex {
    fn apply(&self, changes: Vec<Change>) -> Pending<'_, Result<usize, Problem>> {
        Box::pin(async {
            let mut contents = Arc::clone(&self.contents).write_owned().await;
            blocking(move || Ok(contents.apply(changes))).await
        })
    }

    fn get<'a>(
        &'a self,
        resource_type: &'a str,
        id: &'a str,
    ) -> Pending<'a, Result<Option<Document>, Problem>> {
        Box::pin(async move {
            let contents = self.contents.read().await;
            let slot = contents.slot_of(resource_type, id);
            Ok(slot.map(|slot| contents.document(slot)))
        })
    }

    fn search<'a>(&'a self, search: &'a Search) -> Pending<'a, Result<SearchResults, Problem>> {
        let search = search.clone();
        self.read(move |contents| answer(contents, &search))
    }

    fn keys<'a>(
        &'a self,
        audience: &'a Audience,
        types: &'a [String],
    ) -> Pending<'a, Result<Vec<KeyInUse>, Problem>> {
        let (audience, types) = (audience.clone(), types.to_vec());
        self.read(move |contents| {
            let slots = contents.read_by(&audience) & contents.of_types(&types);
            counting::keys(contents, &Selection::new(slots, contents.slots()))
        })
    }
}

fn answer(contents: &Contents, search: &Search) -> SearchResults {
    let (matched, scores) = matching::find(contents, search);
    let total = matched.len();
    let page = paging::page(contents, &matched, scores.as_deref(), search);
    let hits = page.into_iter().map(|slot| Hit {
        score: scores.as_ref().map_or(0.0, |it| it[slot as usize]),
        document: contents.document(slot),
    });
    let mut facets = Vec::new();
    if !search.facets.is_empty() {
        let matched = Selection::new(matched, contents.slots());
        facets.extend((search.facets.iter()).map(|it| counting::facet(contents, &matched, it)));
    }
    SearchResults {
        total,
        hits: hits.collect(),
        facets,
        warnings: Vec::new(),
    }
}
