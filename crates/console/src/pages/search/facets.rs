//! The values by which a search can be narrowed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use howdah_model::query::Query;
use howdah_protocol::search::{Facet, Hit, MAX_FACETS, SearchRequest, TAGS_FACET};

use crate::prelude::*;

const FIRST: [&str; 3] = ["type", TAGS_FACET, "project"];
/// They describe one resource, rather than a kind.
const UNCOUNTED: [&str; 3] = ["address", "title", "description_zh"];
const MOST_VALUES: usize = 8;

/// Of the keys that these hits have, those that tell the query's hits apart. The best come first.
pub(in crate::pages) async fn telling(
    visit: &Visit,
    query: &str,
    hits: &[Hit],
) -> Reply<Vec<Facet>> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (key, value) in hits.iter().flat_map(|hit| &hit.document.capabilities) {
        if !value.is_null() && !UNCOUNTED.contains(&key.as_str()) && !FIRST.contains(&key.as_str())
        {
            *counts.entry(key).or_default() += 1;
        }
    }
    let mut keys = Vec::from_iter(counts.keys().copied());
    keys.sort_by_key(|key| Reverse(counts[key]));
    let keys = FIRST.into_iter().chain(keys).take(MAX_FACETS);
    let request = SearchRequest {
        query: query.to_owned(),
        limit: 0,
        facets: keys.map(String::from).collect(),
        facet_limit: MOST_VALUES,
        ..SearchRequest::default()
    };
    let directory = visit.control.directory();
    let results = directory.search(&visit.seeker(), &request).await?;
    let mut facets = results.facets;
    for facet in &mut facets {
        facet.values.retain(|value| value.count < results.total);
    }
    facets.retain(|facet| !facet.values.is_empty());
    // Values with equal counts, such as a processor's flags, tend to go together.
    facets.sort_by_key(|facet| {
        let is_even = facet
            .values
            .iter()
            .all(|it| it.count == facet.values[0].count);
        let is_dull = is_even && (facet.values.len() == 1 || facet.omitted > 0);
        is_dull && !FIRST.contains(&facet.key.as_str())
    });
    Ok(facets)
}

pub(in crate::pages) fn condition(facet: &Facet, value: &str) -> Query {
    match facet.key.as_str() {
        TAGS_FACET => Query::Has(value.to_owned()),
        key => Query::equals(key, value),
    }
}

/// Both must hold. Each stays as it was typed.
pub(in crate::pages) fn both(one: &str, other: &str) -> String {
    let grouped = |text: &str| match text.parse::<Query>() {
        Ok(Query::Any(_)) => format!("({text})"),
        _ => text.to_owned(),
    };
    match (one.trim(), other.trim()) {
        (only, "") | ("", only) => only.to_owned(),
        (one, other) => format!("{} {}", grouped(one), grouped(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_narrows_every_alternative() {
        assert_eq!(both("a=1 OR b=2", "c=3"), "(a=1 OR b=2) c=3");
        assert_eq!(both(" ", "c=3"), "c=3");
    }
}
