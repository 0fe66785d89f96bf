//! Warnings of keys and values that are probably mistyped. They tell only of what the caller may read.

use std::collections::BTreeSet;

use howdah_access::Principal;
use howdah_model::query::{Comparison, Query, Test};
use howdah_model::suggestion;
use howdah_protocol::dictionary::brief;
use howdah_protocol::search::Hit;
use serde_json::Value;

use super::searching::{Indexes, concerns};
use super::{Directory, limits};
use crate::Result;
use crate::dictionary::Vocabulary;
use crate::index::Search;

impl Directory {
    pub(super) async fn doubts(
        &self,
        principal: &Principal,
        indexes: &Indexes,
        search: &Search,
        hits: &[Hit],
    ) -> Result<Vec<String>> {
        let mut unmet = Vec::new();
        for claim in claims_of(search) {
            // A hit usually spares the count.
            if hits
                .iter()
                .take(3)
                .any(|hit| claim.matches(&hit.document.terms()))
            {
                continue;
            }
            let count = Search {
                types: search.types.clone(),
                ..Search::counting(claim, search.audience.clone())
            };
            if indexes.search(&count).await?.total == 0 {
                unmet.push(count.query);
            }
        }
        if unmet.is_empty() {
            return Ok(Vec::new());
        }
        let vocabulary = self.vocabulary_of(principal, search);
        let defined = BTreeSet::from_iter(vocabulary.definitions().map(|(key, _)| key));
        let is_unknown =
            |claim: &Query| matches!(claim, Query::Has(key) if !defined.contains(&**key));
        let in_use = match unmet.iter().any(is_unknown) {
            true => indexes.keys(search).await?,
            false => Vec::new(),
        };
        let mut known = defined.clone();
        known.extend(in_use.iter().map(|it| it.key.as_str()));
        let doubt = |claim: &Query| match claim {
            Query::Has(key) if is_unknown(claim) => {
                let advice = suggestion(key, &known).map_or(String::new(), |it| format!("; {it}"));
                Some(format!("no resource has the key `{}`{advice}", brief(key)))
            }
            Query::Value { key, test } => objection(&vocabulary, key, test),
            _ => None,
        };
        Ok(unmet.iter().filter_map(doubt).collect())
    }

    /// All that the principal may read of what applies to the types that the search concerns.
    fn vocabulary_of(&self, principal: &Principal, search: &Search) -> Vocabulary {
        let (mut kinds, entries) = (self.kinds(), self.dictionary.namespaces(principal));
        kinds.retain(|kind| concerns(search, kind.name()));
        let types = kinds.iter().flat_map(|it| &it.definition.dictionary_types);
        let types = Vec::from_iter(types.map(String::as_str));
        Vocabulary::new(entries.iter().map(|entry| &entry.definition), &types)
    }
}

/// What the search takes for granted that some resource has: each of its keys and whole values.
fn claims_of(search: &Search) -> Vec<Query> {
    let conditions = search.query.conditions();
    let keys = (conditions.iter().filter_map(|it| it.key()))
        .chain(search.sort.iter().map(|it| it.key.as_str()))
        .chain(search.facets.iter().map(|it| it.key.as_str()));
    let keys = BTreeSet::from_iter(keys.filter(|key| !limits::is_reserved(key)));
    let mut claims = Vec::from_iter(keys.into_iter().map(|key| Query::Has(key.to_owned())));
    for condition in &conditions {
        if let Query::Value { key, test } = condition
            && whole_value(test).is_some()
            && !limits::is_reserved(key)
            && !claims.contains(condition)
        {
            claims.push(Query::clone(condition));
        }
    }
    claims
}

fn whole_value(test: &Test) -> Option<&str> {
    match test {
        Test::Text(Comparison::Equal, text) => Some(text),
        Test::Like(pattern) if !pattern.contains(['*', '?']) => Some(pattern),
        _ => None,
    }
}

fn objection(vocabulary: &Vocabulary, key: &str, test: &Test) -> Option<String> {
    let definitions = vocabulary.definitions().filter(|(name, _)| *name == key);
    let choices = definitions.filter_map(|(_, property)| {
        let property = property?;
        let of_items = || property.items.as_ref()?.choices.as_ref();
        property.choices.as_ref().or_else(of_items)
    });
    // The test may ignore case, which the dictionary does not.
    if (choices.flatten().filter_map(Value::as_str)).any(|choice| test.passes(choice)) {
        return None;
    }
    let checked = vocabulary.check_published(key, &whole_value(test)?.into());
    checked.err().map(|violation| violation.message)
}

/// The one of `known` that `key` is a slip of the finger away from. Any key is free, so this is
/// stricter than a [`suggestion`].
pub(super) fn near_miss<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let known = Vec::from_iter(known);
    let (folded, length) = (key.to_lowercase(), key.chars().count());
    let slips = match length {
        ..3 => 0,
        3..8 => 1,
        _ => 2,
    };
    let is_known = known.contains(&key);
    let distances = (known.iter().filter(|_| !is_known))
        .filter(|other| other.chars().count().abs_diff(length) <= slips)
        .map(|other| (strsim::osa_distance(&folded, &other.to_lowercase()), *other));
    let (distance, nearest) = distances.min()?;
    (distance <= slips).then_some(nearest)
}
