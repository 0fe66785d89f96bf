//! The contract of an index, done the plain way. It shares no code with any index.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet};

use howdah_capabilities::index::{Audience, Change, FacetRequest, Search};
use howdah_model::Term;
use howdah_model::query::{Query, Word, number, tokens};
use howdah_protocol::search::{Document, Facet, FacetValue, Hit, KeyInUse, KeyKind, SearchResults};

/// The last version of each type and id, with its document unless that is removed.
#[derive(Default)]
pub(super) struct Scan(pub(super) BTreeMap<(String, String), (u64, Option<Document>)>);

impl Scan {
    /// Returns how many were late.
    pub(super) fn apply(&mut self, changes: &[Change]) -> usize {
        let mut late = 0;
        for change in changes {
            let new = match change {
                Change::Put { document, version } => (*version, Some(document.clone())),
                Change::Remove { version, .. } => (*version, None),
            };
            match self.0.get(&identity(change)) {
                Some((version, _)) if *version >= new.0 => late += 1,
                _ => _ = self.0.insert(identity(change), new),
            }
        }
        late
    }

    /// By type and id.
    fn read_by(&self, audience: &Audience) -> Vec<&Document> {
        let may_read = |document: &&Document| match (audience, &document.project) {
            (Audience::Projects(own), Some(project)) => document.public || own.contains(project),
            _ => true,
        };
        let documents = self.0.values().filter_map(|it| it.1.as_ref());
        documents.filter(may_read).collect()
    }

    pub(super) fn search(&self, search: &Search) -> SearchResults {
        let readable = self.read_by(&search.audience);
        let mut hits = Vec::new();
        for document in &readable {
            if is_of(document, &search.types) && search.query.matches(&document.terms()) {
                let document = Document::clone(document);
                hits.push(Hit {
                    score: 0.0,
                    document,
                });
            }
        }
        add_scores(&search.query, &readable, &mut hits);
        // Sorting is stable, so the least telling order goes first.
        if search.sort.is_empty() {
            hits.sort_by(|one, other| other.score.total_cmp(&one.score));
        }
        for sort in search.sort.iter().rev() {
            hits.sort_by_cached_key(|hit| {
                let values = values(&hit.document, &sort.key).into_iter();
                let is_missing = values.len() == 0;
                match sort.is_descending {
                    true => (is_missing, None, Reverse(values.max())),
                    false => (is_missing, values.min(), Reverse(None)),
                }
            });
        }
        SearchResults {
            total: hits.len() as u64,
            facets: search.facets.iter().map(|it| facet(it, &hits)).collect(),
            hits: (hits.into_iter().skip(search.offset).take(search.limit)).collect(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn keys(&self, audience: &Audience, types: &[String]) -> Vec<KeyInUse> {
        let mut keys = BTreeMap::<String, (BTreeSet<usize>, Vec<String>)>::new();
        let documents = self.read_by(audience).into_iter();
        for (place, document) in documents.filter(|it| is_of(it, types)).enumerate() {
            for term in document.terms() {
                let (holders, texts) = keys.entry(term.key.into()).or_default();
                holders.insert(place);
                texts.extend(term.text.map(String::from));
            }
        }
        let keys = keys.into_iter().map(|(key, (holders, texts))| KeyInUse {
            key,
            count: holders.len() as u64,
            kind: match &texts[..] {
                [] => KeyKind::Tag,
                all if all.iter().all(|it| number(it).is_some()) => KeyKind::Number,
                all if all.iter().all(|it| it.parse::<bool>().is_ok()) => KeyKind::Boolean,
                _ => KeyKind::Text,
            },
        });
        keys.collect()
    }
}

pub(super) fn identity(change: &Change) -> (String, String) {
    match change.clone() {
        Change::Put { document, .. } => (document.resource_type, document.id),
        Change::Remove {
            resource_type, id, ..
        } => (resource_type, id),
    }
}

fn is_of(document: &Document, types: &[String]) -> bool {
    types.is_empty() || types.contains(&document.resource_type)
}

#[derive(PartialEq, Eq)]
struct Value(String);

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = |it: &Self| number(&it.0).unwrap_or(f64::INFINITY);
        let order = (size(self), &self.0).partial_cmp(&(size(other), &other.0));
        order.unwrap()
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn values(document: &Document, key: &str) -> BTreeSet<Value> {
    let terms = document.terms().into_iter().filter(|term| term.key == key);
    (terms.filter_map(|term| Some(Value(term.text?.into())))).collect()
}

fn facet(request: &FacetRequest, hits: &[Hit]) -> Facet {
    let mut counts = BTreeMap::<Value, u64>::new();
    for Hit { document, .. } in hits {
        let tags = (document.terms().into_iter()).filter(|term| term.text.is_none());
        let own = match &*request.key {
            "has" => tags.map(|term| Value(term.key.into())).collect(),
            key => values(document, key),
        };
        (own.into_iter()).for_each(|value| *counts.entry(value).or_default() += 1);
    }
    let all = (counts.into_iter()).map(|(Value(value), count)| FacetValue { value, count });
    let mut values = Vec::from_iter(all);
    values.sort_by_key(|it| Reverse(it.count));
    let rest = values.split_off(request.limit.min(values.len()));
    let (also, omitted): (Vec<_>, _) =
        (rest.into_iter()).partition(|it| request.also.contains(&it.value));
    Facet {
        key: request.key.clone(),
        values: [values, also].concat(),
        omitted: omitted.len() as u64,
    }
}

fn add_scores(query: &Query, readable: &[&Document], hits: &mut [Hit]) {
    match query {
        Query::All(parts) | Query::Any(parts) => {
            (parts.iter()).for_each(|part| add_scores(part, readable, hits));
        }
        Query::Word(word) if !hits.is_empty() => {
            let fitted = readable.iter().filter(|it| query.matches(&it.terms()));
            let rarity = ((readable.len() as f64 + 1.0) / (fitted.count() as f64 + 0.5)).ln();
            (hits.iter_mut()).for_each(|hit| hit.score += rarity * weight(word, &hit.document));
        }
        _ => {}
    }
}

fn weight(word: &Word, document: &Document) -> f64 {
    let of_token = |term: &Term<'_>, token: &String| match word {
        _ if !word.fits(token) => 0,
        Word::Start { text, .. } if *text == document.name.to_lowercase() => 16,
        Word::Start { text, stem } if token == text || token == stem => 2 * of_key(term),
        _ => of_key(term),
    };
    let of_term = |term: &Term<'_>| tokens(term).iter().map(|it| of_token(term, it)).max();
    (document.terms().iter().filter_map(of_term).max()).map_or(0.0, f64::from)
}

fn of_key(term: &Term<'_>) -> u8 {
    if term.key == "name" { 4 } else { 1 }
}
