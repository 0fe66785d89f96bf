//! Finding resources: what an index holds of each, what users ask, and what they get.

use howdah_model::query::FIELDS;
use howdah_model::{Capabilities, ProjectName, Term};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const MAX_LIMIT: usize = 1000;
pub const MAX_OFFSET: usize = 100_000;
pub const MAX_TYPES: usize = 100;
pub const MAX_SORT_KEYS: usize = 4;
pub const MAX_FACETS: usize = 32;
pub const MAX_FACET_LIMIT: usize = 1000;

/// The facet whose values are plain tags. `has:TAG` finds each.
pub const TAGS_FACET: &str = "has";

/// A resource, as a search sees it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    #[serde(rename = "type")]
    pub resource_type: String,
    /// Unique in its type.
    pub id: String,
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// Every user reads a resource that has none.
    #[serde(default)]
    pub project: Option<ProjectName>,
    /// Every user reads it, although a project owns it.
    #[serde(default)]
    pub public: bool,
    /// A key whose value is `null` is a plain tag.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub capabilities: Capabilities,
}

impl Document {
    /// What a query scans: the fields that are not empty, then the capabilities.
    /// A capability that is named like a field adds values to that key.
    pub fn terms(&self) -> Vec<Term<'_>> {
        let project = self.project.as_ref().map_or("", ProjectName::as_str);
        let texts: [&str; FIELDS.len()] = [
            &self.resource_type,
            &self.id,
            &self.name,
            project,
            &self.description,
        ];
        let fields = (FIELDS.into_iter().zip(texts))
            .filter(|(_, text)| !text.is_empty())
            .map(|(key, text)| Term::new(key, text));
        let capabilities = self.capabilities.iter();
        fields
            .chain(capabilities.flat_map(|(key, value)| Term::all_of(key, value)))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct SearchRequest {
    /// As in `type:host disk=ssd cores>=16 -rack:/r2`. Blank text matches everything.
    pub query: String,
    /// Up to 100 resource types. With none, all are searched.
    pub types: Vec<String>,
    /// Up to 4 keys, as in `-cores,name`, where `-` puts the greatest first.
    /// With none, the most relevant come first.
    pub sort: String,
    /// How many hits to skip, up to 100,000.
    pub offset: usize,
    /// How many hits to give, up to 1,000. With 0 they are only counted.
    pub limit: usize,
    /// Up to 32 keys whose values are to be counted. `has` stands for plain tags.
    pub facets: Vec<String>,
    /// How many values to give of each facet, up to 1,000.
    pub facet_limit: usize,
}

impl Default for SearchRequest {
    fn default() -> Self {
        Self {
            query: String::new(),
            types: Vec::new(),
            sort: String::new(),
            offset: 0,
            limit: 25,
            facets: Vec::new(),
            facet_limit: 10,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchResults {
    /// Of all pages.
    pub total: u64,
    pub hits: Vec<Hit>,
    /// In the order of the request.
    pub facets: Vec<Facet>,
    /// Why the results may not be what was meant, such as a source that did not answer.
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    /// How well the query's words fit. With no words it is 0.
    pub score: f64,
    pub document: Document,
}

/// The values that a key has among the hits of all pages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facet {
    pub key: String,
    /// The most frequent first.
    pub values: Vec<FacetValue>,
    /// How many further values there are.
    pub omitted: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FacetValue {
    pub value: String,
    /// How many resources have it.
    pub count: u64,
}

/// A key that some resources have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyInUse {
    pub key: String,
    pub kind: KeyKind,
    /// How many resources have it.
    pub count: u64,
}

/// What all the values of a key look like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum KeyKind {
    /// It has no values.
    Tag,
    Boolean,
    Number,
    Text,
}

impl KeyKind {
    /// That of a key with values of both kinds.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Tag, kind) | (kind, Self::Tag) => kind,
            _ if self == other => self,
            _ => Self::Text,
        }
    }
}
