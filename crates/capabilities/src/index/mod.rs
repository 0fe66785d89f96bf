//! Finding resources by what they are and have.

pub mod conformance;
mod memory;
pub mod order;
mod search;
mod together;

use std::collections::BTreeSet;

use howdah_model::ProjectName;
use howdah_protocol::error::Problem;
use howdah_protocol::runtime::Pending;
use howdah_protocol::search::{Document, KeyInUse, SearchResults};

pub use memory::MemoryIndex;
pub use search::{FacetRequest, Search, SortKey};
pub use together::{keys_together, search_together};

/// How many removals an index must be able to remember one by one.
pub const REMEMBERED_REMOVALS: usize = 10_000;

/// Holds documents, each under its type and id. [`conformance`] checks an implementation.
///
/// **Versions** come from one rising counter for the whole index. A change is *late*, and does
/// nothing, unless its version is above that of the last change of its document. Beyond
/// [`REMEMBERED_REMOVALS`], an index may forget the oldest removals. It then takes every document
/// that it does not know for removed at the highest version that it has forgotten. So nothing comes
/// back, and only a put that so many removals have overtaken can be lost.
///
/// **Audiences.** `search` and `keys` answer exactly as if the index held only the audience's
/// documents: in hits, totals, facets and scores alike. Audiences and types go by a document's own
/// fields, never by a capability that is named like one.
pub trait Index: Send + Sync {
    /// Makes the changes in order, and returns how many were late. Readers see all of them or none,
    /// also if the call fails or is dropped. Once it has succeeded, every reader sees them.
    fn apply(&self, changes: Vec<Change>) -> Pending<'_, Result<usize, Problem>>;

    /// Exactly as it was put. The caller decides who may see it.
    fn get<'a>(
        &'a self,
        resource_type: &'a str,
        id: &'a str,
    ) -> Pending<'a, Result<Option<Document>, Problem>>;

    /// Finds the documents whose [terms](Document::terms) the query
    /// [matches](howdah_model::query::Query::matches), in the one [`order`].
    fn search<'a>(&'a self, search: &'a Search) -> Pending<'a, Result<SearchResults, Problem>>;

    /// The keys of the terms of the audience's documents, by code point. No types means all.
    fn keys<'a>(
        &'a self,
        audience: &'a Audience,
        types: &'a [String],
    ) -> Pending<'a, Result<Vec<KeyInUse>, Problem>>;
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// Adds a document, or replaces it whole.
    Put { document: Document, version: u64 },
    /// It counts for an unknown document too, whose put may yet arrive.
    Remove {
        resource_type: String,
        id: String,
        version: u64,
    },
}

impl Change {
    pub fn put(document: Document, version: u64) -> Self {
        Self::Put { document, version }
    }

    pub fn remove(resource_type: impl Into<String>, id: impl Into<String>, version: u64) -> Self {
        Self::Remove {
            resource_type: resource_type.into(),
            id: id.into(),
            version,
        }
    }
}

/// The documents that someone may read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Audience {
    Everything,
    /// Those of these projects, those of no project, and public ones.
    Projects(BTreeSet<ProjectName>),
}
