//! Searching the index, together with the outside sources that a search concerns.

use std::cmp::Reverse;
use std::sync::Arc;

use futures_util::future::join_all;
use howdah_model::query::{Comparison, Query, Test};
use howdah_protocol::search::{KeyInUse, SearchRequest, SearchResults};

use super::{Directory, Holder, Seeker, rights};
use crate::Result;
use crate::index::{Audience, Index, MemoryIndex, Search, keys_together, search_together};

const TYPE: &str = "type";
const MOST_KEYS: usize = 1000;

/// All that one search looks at.
pub(super) struct Indexes {
    main: Arc<dyn Index>,
    of_sources: Vec<Arc<MemoryIndex>>,
    warnings: Vec<String>,
}

impl Directory {
    /// Finds what the seeker may read, as of every write that has returned. It warns of keys and
    /// values that look mistaken.
    pub async fn search(&self, seeker: &Seeker, request: &SearchRequest) -> Result<SearchResults> {
        let (mut search, lags) = self.begin(seeker, request).await?;
        search.query = (self.with_known_types(search.query, &search.audience)).await?;
        let indexes = self.indexes_for(seeker, &search, lags).await;
        let mut results = indexes.search(&search).await?;
        let doubts = (self.doubts(&seeker.principal, &indexes, &search, &results.hits)).await?;
        results.warnings.extend(indexes.warnings);
        results.warnings.extend(doubts);
        Ok(results)
    }

    /// Like [`Self::search`], for a query that was not written in Howdah's language. It is taken as
    /// it is, and must hold beside the request's own.
    pub async fn search_for(
        &self,
        seeker: &Seeker,
        query: Query,
        request: &SearchRequest,
    ) -> Result<SearchResults> {
        let (mut search, lags) = self.begin(seeker, request).await?;
        search.query = Query::all([search.query, query]);
        let indexes = self.indexes_for(seeker, &search, lags).await;
        let mut results = indexes.search(&search).await?;
        results.warnings.extend(indexes.warnings);
        Ok(results)
    }

    /// The 1,000 commonest keys of the resources that the seeker may read, in order of key.
    /// No types means all.
    pub async fn keys(&self, seeker: &Seeker, types: Vec<String>) -> Result<Vec<KeyInUse>> {
        let request = SearchRequest {
            types,
            ..SearchRequest::default()
        };
        let (search, lags) = self.begin(seeker, &request).await?;
        let indexes = self.indexes_for(seeker, &search, lags).await;
        indexes.keys(&search).await
    }

    /// With a warning for each type whose index is behind.
    async fn begin(
        &self,
        seeker: &Seeker,
        request: &SearchRequest,
    ) -> Result<(Search, Vec<String>)> {
        let mut search = Search::new(request, rights::audience_of(&seeker.principal))?;
        for name in &mut search.types {
            let kind = self.kind(name);
            let kind = kind.ok_or_else(|| self.no_such_type("invalid-request", name))?;
            kind.name().clone_into(name);
        }
        let lags = self.caught_up().await?.warnings();
        Ok((search, lags))
    }

    /// Refuses a type that there is not, and puts the name in place of a dictionary type.
    pub(super) async fn with_known_types(
        &self,
        mut query: Query,
        audience: &Audience,
    ) -> Result<Query> {
        let kinds = self.kinds();
        for condition in Vec::from_iter(query.conditions().into_iter().cloned()) {
            let Some(test @ (Test::Like(text) | Test::Text(Comparison::Equal, text))) =
                test_of_type(&condition)
            else {
                continue;
            };
            if kinds.iter().any(|kind| test.passes(kind.name())) {
                continue;
            }
            if let Some(kind) = self.kind(text) {
                replace(&mut query, &condition, &Query::equals(TYPE, kind.name()));
                continue;
            }
            // A cluster file may give its hosts a tag of this name.
            let tagged = Search::counting(condition.clone(), audience.clone());
            if self.index.search(&tagged).await?.total == 0 {
                return Err(self.no_such_type("invalid-request", text).into());
            }
        }
        Ok(query)
    }

    pub(super) fn main_index(&self) -> Indexes {
        Indexes {
            main: self.index.clone(),
            of_sources: Vec::new(),
            warnings: Vec::new(),
        }
    }

    async fn indexes_for(&self, seeker: &Seeker, search: &Search, lags: Vec<String>) -> Indexes {
        let (kinds, mut fetches) = (self.kinds(), Vec::new());
        for kind in &kinds {
            if let Holder::Source(source) = &kind.holder
                && concerns(search, kind.name())
            {
                let is_named = names(search, kind.name());
                fetches.push(self.listings.of(source, seeker, is_named));
            }
        }
        let mut indexes = Indexes {
            warnings: lags,
            ..self.main_index()
        };
        for outcome in join_all(fetches).await.into_iter().flatten() {
            match outcome {
                Ok(listing) => {
                    indexes.of_sources.push(listing.index);
                    indexes.warnings.extend(listing.warning);
                }
                Err(why) => indexes.warnings.push(why),
            }
        }
        indexes
    }
}

impl Indexes {
    pub(super) async fn search(&self, search: &Search) -> Result<SearchResults> {
        let small = self.small();
        Ok(search_together(self.main.as_ref(), &small, search).await?)
    }

    /// Of the search's audience and types.
    pub(super) async fn keys(&self, search: &Search) -> Result<Vec<KeyInUse>> {
        let mut all = self.small();
        all.push(self.main.as_ref());
        let mut keys = keys_together(&all, &search.audience, &search.types).await?;
        keys.sort_by_key(|key| Reverse(key.count));
        keys.truncate(MOST_KEYS);
        keys.sort_by(|one, other| one.key.cmp(&other.key));
        Ok(keys)
    }

    fn small(&self) -> Vec<&dyn Index> {
        let small = self.of_sources.iter();
        small.map(|index| index.as_ref() as &dyn Index).collect()
    }
}

/// Whether a resource of the type could be among its hits.
pub(super) fn concerns(search: &Search, resource_type: &str) -> bool {
    let is_searched = search.types.is_empty() || search.types.iter().any(|it| it == resource_type);
    is_searched && decided_by_type(&search.query, resource_type) != Some(false)
}

fn names(search: &Search, resource_type: &str) -> bool {
    let conditions = search.query.conditions().into_iter();
    !search.types.is_empty()
        || (conditions.filter_map(test_of_type)).any(|test| test.passes(resource_type))
}

/// Absent if it depends on more than the type.
fn decided_by_type(query: &Query, resource_type: &str) -> Option<bool> {
    let by_parts = |parts: &[Query], deciding: bool| {
        let outcomes = Vec::from_iter(parts.iter().map(|it| decided_by_type(it, resource_type)));
        match outcomes.contains(&Some(deciding)) {
            true => Some(deciding),
            false => (!outcomes.contains(&None)).then_some(!deciding),
        }
    };
    match query {
        Query::All(parts) => by_parts(parts, false),
        Query::Any(parts) => by_parts(parts, true),
        Query::Not(inner) => decided_by_type(inner, resource_type).map(|holds| !holds),
        condition => test_of_type(condition).map(|test| test.passes(resource_type)),
    }
}

fn test_of_type(condition: &Query) -> Option<&Test> {
    match condition {
        Query::Value { key, test } if key == TYPE => Some(test),
        _ => None,
    }
}

fn replace(query: &mut Query, old: &Query, new: &Query) {
    match query {
        Query::All(parts) | Query::Any(parts) => {
            parts.iter_mut().for_each(|part| replace(part, old, new));
        }
        Query::Not(inner) => replace(inner, old, new),
        condition if *condition == *old => *condition = new.clone(),
        _ => {}
    }
}
