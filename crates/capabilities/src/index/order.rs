//! The order of hits. It is total, and the same in every index, so that pages never overlap and the
//! hits of several indexes can be merged.
//!
//! 1. By each sort key in turn, with [`compare_values`] or its reverse. A document stands where the
//!    first of its values does, and one with no value comes last.
//! 2. With no sort key, the highest score first. Each word that is not negated and fits the document
//!    adds its [`rarity`] times the weight of its best [`Fit`].
//! 3. By type, then by id, both by code point.
//!
//! A score is BM25's, with the fit in place of a word's frequency. A document's length does not
//! count, since tagging a resource should not make it harder to find.

use std::cmp::Ordering;

use howdah_model::query::{Query, Word, number};
use howdah_protocol::search::{Document, Hit};

use super::SortKey;

/// Numbers come first, by size. Text, and the spellings of one number, go by code point.
pub fn compare_values(one: &str, other: &str) -> Ordering {
    let by_size = match (number(one), number(other)) {
        (Some(one), Some(other)) => one.partial_cmp(&other).unwrap_or(Ordering::Equal),
        (one, other) => one.is_none().cmp(&other.is_none()),
    };
    by_size.then_with(|| one.cmp(other))
}

/// How a word fits a document, from the best down. A whole token is the word's text or its stem,
/// so a pattern fits only in part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// The word's text is the document's name, in lower case.
    Name = 16,
    WholeTokenOfName = 8,
    PartOfName = 4,
    WholeToken = 2,
    Part = 1,
}

impl Fit {
    pub fn weight(self) -> f64 {
        f64::from(self as u8)
    }
}

/// BM25's inverse document frequency. Both counts are of the audience's documents, of every type.
pub fn rarity(fitted: u64, documents: u64) -> f64 {
    let (fitted, documents) = (fitted as f64, documents as f64);
    ((documents + 1.0) / (fitted + 0.5)).ln()
}

/// Those that add to a score, in order.
pub fn scored_words(query: &Query) -> Vec<&Word> {
    match query {
        Query::All(parts) | Query::Any(parts) => parts.iter().flat_map(scored_words).collect(),
        Query::Word(word) => vec![word],
        Query::Not(_) | Query::Has(_) | Query::Value { .. } => Vec::new(),
    }
}

pub(super) fn sorted(hits: Vec<Hit>, sort: &[SortKey]) -> Vec<Hit> {
    let values_of = |hit: &Hit| Vec::from_iter(sort.iter().map(|it| it.value_of(&hit.document)));
    let mut rows = Vec::from_iter(hits.into_iter().map(|hit| (values_of(&hit), hit)));
    rows.sort_by(|(values, one), (other_values, other)| {
        let pairs = sort.iter().zip(values.iter().zip(other_values));
        let mut orders = pairs.map(|(key, values)| match values {
            (Some(one), Some(other)) => key.compare(one, other),
            (one, other) => one.is_none().cmp(&other.is_none()),
        });
        let first = match sort {
            [] => other.score.total_cmp(&one.score),
            _ => (orders.find(|order| order.is_ne())).unwrap_or(Ordering::Equal),
        };
        let (one, other) = (&one.document, &other.document);
        first.then_with(|| (&one.resource_type, &one.id).cmp(&(&other.resource_type, &other.id)))
    });
    rows.into_iter().map(|(_, hit)| hit).collect()
}

impl SortKey {
    fn compare(&self, one: &str, other: &str) -> Ordering {
        match self.is_descending {
            true => compare_values(other, one),
            false => compare_values(one, other),
        }
    }

    fn value_of(&self, document: &Document) -> Option<String> {
        let terms = (document.terms().into_iter()).filter(|term| term.key == self.key);
        let first = (terms.filter_map(|term| term.text)).min_by(|a, b| self.compare(a, b));
        first.map(String::from)
    }
}
