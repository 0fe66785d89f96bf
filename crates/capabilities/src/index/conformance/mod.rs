//! The contract of [`Index`], as cases that any implementation can be put through.

mod reading;
mod writing;

use std::fmt::Debug;

use howdah_protocol::error::Problem;
use howdah_protocol::runtime::Pending;
use howdah_protocol::search::{Document, SearchRequest, SearchResults};
use serde_json::Value;

use super::{Audience, Index, Search};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{case}: {message}")]
pub struct Breach {
    pub case: &'static str,
    pub message: String,
}

type Outcome = Result<(), Problem>;
type Case = for<'a> fn(&'a dyn Index) -> Pending<'a, Outcome>;

macro_rules! cases {
    ($($module:ident::$case:ident,)*) => {
        &[$((stringify!($case), |index| Box::pin($module::$case(index))),)*]
    };
}

const CASES: &[(&str, Case)] = cases![
    writing::a_document_comes_back_as_it_was_put,
    writing::a_write_leaves_nothing_of_what_was_before,
    writing::a_late_change_does_nothing,
    writing::an_old_removal_still_holds,
    writing::a_batch_is_seen_whole,
    reading::queries_match,
    reading::hits_are_sorted_and_paged,
    reading::words_are_scored,
    reading::facets_count_documents,
    reading::keys_are_listed,
    reading::nothing_shows_outside_the_audience,
];

/// Runs each case on an empty index from `new`, and returns the first breach of each.
pub async fn check<I: Index>(mut new: impl AsyncFnMut() -> I) -> Vec<Breach> {
    let mut breaches = Vec::new();
    for (case, run) in CASES {
        if let Err(Problem { message, .. }) = run(&new().await).await {
            breaches.push(Breach { case, message });
        }
    }
    breaches
}

fn expect<T: PartialEq<U> + Debug, U: Debug>(what: &str, found: T, expected: U) -> Outcome {
    if found == expected {
        return Ok(());
    }
    let message = format!("`{what}` gives {found:?}, and should give {expected:?}");
    Err(Problem::new("internal", message))
}

fn document(json: Value) -> Document {
    serde_json::from_value(json).expect("the cases' documents are valid")
}

fn search(query: &str, sort: &str) -> Search {
    let request = SearchRequest {
        query: query.to_owned(),
        sort: sort.to_owned(),
        ..SearchRequest::default()
    };
    Search::new(&request, Audience::Everything).expect("the cases' searches are valid")
}

/// As in `a1 b2`.
fn ids(results: &SearchResults) -> String {
    Vec::from_iter(results.hits.iter().map(|hit| hit.document.id.as_str())).join(" ")
}

async fn expect_hits(index: &dyn Index, query: &str, expected: &str) -> Outcome {
    let results = index.search(&search(query, "")).await?;
    let total = expected.split_whitespace().count() as u64;
    expect(query, (&*ids(&results), results.total), (expected, total))
}
