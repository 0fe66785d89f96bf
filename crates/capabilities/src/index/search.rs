//! What an index is asked, and reading it from a user's request.

use std::collections::BTreeSet;

use howdah_model::query::{Query, Word};
use howdah_protocol::error::Problem;
use howdah_protocol::search::{
    Facet, FacetValue, MAX_FACET_LIMIT, MAX_FACETS, MAX_LIMIT, MAX_OFFSET, MAX_SORT_KEYS,
    MAX_TYPES, SearchRequest,
};

use super::Audience;
use super::order::compare_values;

#[derive(Debug, Clone, PartialEq)]
pub struct Search {
    pub query: Query,
    pub audience: Audience,
    /// With none, all are searched.
    pub types: Vec<String>,
    pub sort: Vec<SortKey>,
    pub offset: usize,
    pub limit: usize,
    pub facets: Vec<FacetRequest>,
    /// Each stands in for the [`rarity`](super::order::rarity) that the index would find itself,
    /// so that the scores of several indexes compare.
    pub rarities: Vec<(Word, f64)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SortKey {
    pub key: String,
    pub is_descending: bool,
}

/// Counts, for each value of a key, the matching documents that have it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FacetRequest {
    /// [`TAGS_FACET`](howdah_protocol::search::TAGS_FACET) takes plain tags for its values.
    pub key: String,
    /// How many of the most frequent to give. Those with equal counts are in the order of values.
    pub limit: usize,
    /// Values to give beyond the limit, if a matching document has them.
    pub also: BTreeSet<String>,
}

impl Search {
    /// Refuses a request that is wrong, or past a limit of [`howdah_protocol::search`].
    pub fn new(request: &SearchRequest, audience: Audience) -> Result<Self, Problem> {
        let sort = SortKey::all_in(&request.sort)?;
        for (what, given, most) in [
            ("the limit", request.limit, MAX_LIMIT),
            ("the offset", request.offset, MAX_OFFSET),
            ("the number of types", request.types.len(), MAX_TYPES),
            ("the number of sort keys", sort.len(), MAX_SORT_KEYS),
            ("the number of facets", request.facets.len(), MAX_FACETS),
            ("the facet limit", request.facet_limit, MAX_FACET_LIMIT),
        ] {
            if given > most {
                let message = format!("{what} is {given}, and a search allows at most {most}");
                return Err(invalid(message));
            }
        }
        let facets = request.facets.iter();
        Ok(Self {
            types: request.types.clone(),
            sort,
            offset: request.offset,
            limit: request.limit,
            facets: Vec::from_iter(facets.map(|key| FacetRequest::new(key, request.facet_limit))),
            ..Self::counting(request.query.parse().map_err(invalid)?, audience)
        })
    }

    /// One that gives only the total.
    pub fn counting(query: Query, audience: Audience) -> Self {
        Self {
            query,
            audience,
            types: Vec::new(),
            sort: Vec::new(),
            offset: 0,
            limit: 0,
            facets: Vec::new(),
            rarities: Vec::new(),
        }
    }
}

impl SortKey {
    /// Reads a list such as `-cores,name`.
    fn all_in(text: &str) -> Result<Vec<Self>, Problem> {
        if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        let read = |(number, item): (usize, &str)| {
            let reversed = item.strip_prefix('-');
            match reversed.unwrap_or(item).trim_start() {
                "" => Err(invalid(format!(
                    "sort key {number} is empty; write keys with commas between them, as in `-cores,name`"
                ))),
                key => Ok(Self {
                    key: key.to_owned(),
                    is_descending: reversed.is_some(),
                }),
            }
        };
        (1..)
            .zip(text.split(',').map(str::trim))
            .map(read)
            .collect()
    }
}

impl FacetRequest {
    pub fn new(key: impl Into<String>, limit: usize) -> Self {
        Self {
            key: key.into(),
            limit,
            also: BTreeSet::new(),
        }
    }

    /// Picks what was asked for from the counts of some of `distinct` values.
    pub fn answer(&self, counts: impl IntoIterator<Item = (String, u64)>, distinct: u64) -> Facet {
        let mut counts = Vec::from_iter(counts);
        counts.sort_by(|one, other| {
            (other.1.cmp(&one.1)).then_with(|| compare_values(&one.0, &other.0))
        });
        let values: Vec<_> = (counts.into_iter().enumerate())
            .filter(|(place, (value, _))| *place < self.limit || self.also.contains(value))
            .map(|(_, (value, count))| FacetValue { value, count })
            .collect();
        Facet {
            key: self.key.clone(),
            omitted: distinct - values.len() as u64,
            values,
        }
    }
}

fn invalid(why: impl ToString) -> Problem {
    Problem::new("invalid-request", why.to_string())
}
