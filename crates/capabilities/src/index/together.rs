//! Asking several indexes as if they were one. No document may be in two of them.

use std::collections::BTreeMap;

use howdah_model::query::{Query, Word};
use howdah_protocol::error::Problem;
use howdah_protocol::search::{Facet, KeyInUse, SearchResults};

use super::order::{rarity, scored_words, sorted};
use super::{Audience, FacetRequest, Index, Search};

/// Gives exactly what one index with the documents of all would.
///
/// The `small` ones hand over all their facets' values, and their hits up to the end of the page.
/// So `main` need give only what can reach the page, and the counts of those values.
pub async fn search_together(
    main: &dyn Index,
    small: &[&dyn Index],
    search: &Search,
) -> Result<SearchResults, Problem> {
    if small.is_empty() {
        return main.search(search).await;
    }
    let mut search = search.clone();
    if search.limit == 0 {
        search.offset = 0;
    } else {
        search.rarities = rarities(&[&[main], small].concat(), &search).await?;
    }
    let (of_small, mut parts) = (share_of_small(&search), Vec::new());
    for index in small {
        parts.push(index.search(&of_small).await?);
    }
    let of_main = share_of_main(&search, &parts);
    parts.push(main.search(&of_main).await?);
    Ok(merge(&search, parts, of_main.offset))
}

pub async fn keys_together(
    indexes: &[&dyn Index],
    audience: &Audience,
    types: &[String],
) -> Result<Vec<KeyInUse>, Problem> {
    let mut keys = BTreeMap::<String, KeyInUse>::new();
    for index in indexes {
        for found in index.keys(audience, types).await? {
            let add = |known: &mut KeyInUse| {
                known.kind = known.kind.join(found.kind);
                known.count += found.count;
            };
            keys.entry(found.key.clone())
                .and_modify(add)
                .or_insert(found);
        }
    }
    Ok(keys.into_values().collect())
}

async fn rarities(indexes: &[&dyn Index], search: &Search) -> Result<Vec<(Word, f64)>, Problem> {
    let words = scored_words(&search.query);
    let mut rarities = search.rarities.clone();
    if words.is_empty() {
        return Ok(rarities);
    }
    let documents = count(indexes, Query::default(), &search.audience).await?;
    for word in words {
        if rarities.iter().all(|(known, _)| known != word) {
            let fitted = count(indexes, Query::Word(word.clone()), &search.audience).await?;
            // Writes between the two counts must not make it negative.
            rarities.push((word.clone(), rarity(fitted, documents.max(fitted))));
        }
    }
    Ok(rarities)
}

async fn count(indexes: &[&dyn Index], query: Query, audience: &Audience) -> Result<u64, Problem> {
    let (search, mut total) = (Search::counting(query, audience.clone()), 0);
    for index in indexes {
        total += index.search(&search).await?.total;
    }
    Ok(total)
}

fn share_of_small(search: &Search) -> Search {
    let whole = |facet: &FacetRequest| FacetRequest::new(&facet.key, usize::MAX);
    Search {
        offset: 0,
        limit: search.offset.saturating_add(search.limit),
        facets: search.facets.iter().map(whole).collect(),
        ..search.clone()
    }
}

fn share_of_main(search: &Search, small: &[SearchResults]) -> Search {
    // Each hit of another index may push one more of its own onto the page.
    let others: usize = small.iter().map(|part| part.hits.len()).sum();
    let pushed = others.min(search.offset);
    let mut share = Search {
        offset: search.offset - pushed,
        limit: search.limit.saturating_add(pushed),
        ..search.clone()
    };
    for part in small {
        for (request, facet) in share.facets.iter_mut().zip(&part.facets) {
            (request.also).extend(facet.values.iter().map(|it| it.value.clone()));
        }
    }
    share
}

/// The main index has left out its first `skipped` hits.
fn merge(search: &Search, parts: Vec<SearchResults>, skipped: usize) -> SearchResults {
    let facets = search.facets.iter().enumerate().map(|(place, request)| {
        merge_facets(request, parts.iter().filter_map(|it| it.facets.get(place)))
    });
    let mut merged = SearchResults {
        facets: facets.collect(),
        ..SearchResults::default()
    };
    for part in parts {
        merged.total += part.total;
        merged.hits.extend(part.hits);
        merged.warnings.extend(part.warnings);
    }
    let hits = sorted(merged.hits, &search.sort).into_iter();
    let page = hits.skip(search.offset - skipped).take(search.limit);
    SearchResults {
        hits: page.collect(),
        ..merged
    }
}

fn merge_facets<'a>(request: &FacetRequest, parts: impl Iterator<Item = &'a Facet>) -> Facet {
    let (mut counts, mut omitted) = (BTreeMap::new(), 0);
    for part in parts {
        omitted += part.omitted;
        for counted in &part.values {
            *counts.entry(counted.value.clone()).or_default() += counted.count;
        }
    }
    let distinct = counts.len() as u64 + omitted;
    request.answer(counts, distinct)
}
