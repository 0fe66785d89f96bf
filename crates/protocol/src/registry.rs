//! Types of resource, and what outside services publish of theirs.

use std::fmt;

use howdah_model::{Capabilities, ProjectName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Holds the token that a caller has for outside sources.
pub const SOURCE_TOKEN_HEADER: &str = "x-source-token";
/// For a publication, and for all the pages of a source together.
pub const MAX_LISTING_BYTES: usize = 16 << 20;
pub const MAX_LISTED_RESOURCES: usize = 10_000;

/// This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceType {
    /// Such as `flavor` or `OS::Nova::Flavor`.
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// The types whose namespaces apply to it. The default is its own name.
    #[serde(default)]
    pub dictionary_types: Vec<String>,
    /// Whether its resources can hold no values.
    #[serde(default)]
    pub only_plain_tags: bool,
    /// The names that a namespace's `properties_target` may pick. The keys of the set `image`
    /// start with `image:`.
    #[serde(default)]
    pub metadata_sets: Vec<String>,
    /// Where each caller's resources are fetched from. Without it they are published.
    #[serde(default)]
    pub source: Option<SourceSettings>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SourceSettings {
    /// Every user can read it.
    pub url: String,
    #[serde(default)]
    pub format: SourceFormat,
    #[serde(default)]
    pub token: SourceToken,
    /// In PEM. They are trusted in place of the system's.
    pub authorities: Option<String>,
    /// How long a caller's answer is used. The default is 60.
    pub cache_seconds: Option<u32>,
    /// How long a search waits for all the pages. The default is 3.
    pub timeout_seconds: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceFormat {
    /// `{"resources": [{"id", "name", "description", "capabilities"}], "next"}`.
    #[default]
    Howdah,
    /// The list of images of Glance's API, version 2.
    Glance,
}

/// Which token a source is sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceToken {
    None,
    /// The one that the caller gives for outside sources.
    #[default]
    Given,
    /// That one, or else the caller's Howdah token, with which the source has all the caller's rights.
    Howdah,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KnownType {
    pub definition: ResourceType,
    pub keeper: Keeper,
}

/// Where the resources of a type are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = TypeKeeper)]
pub enum Keeper {
    Howdah,
    Registry,
    Source,
}

/// Changes to the resources of one type. All are made, or none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Publication {
    /// That of each resource which names none.
    pub project: Option<ProjectName>,
    pub resources: Vec<PublishedResource>,
    pub withdraw: Vec<Withdrawal>,
}

/// It takes the place of any with its id.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PublishedResource {
    pub id: String,
    /// The default is its id.
    pub name: Option<String>,
    #[serde(default)]
    pub description: String,
    /// With none, it stays in the project that it has. Every user reads one that has no project.
    pub project: Option<ProjectName>,
    /// Every user reads it, although a project owns it.
    #[serde(default)]
    pub public: bool,
    /// A key whose value is `null` is a plain tag.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub capabilities: Capabilities,
    /// The change is passed over unless this is above the last that was given for the id.
    pub version: Option<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Withdrawal {
    pub id: String,
    /// As for a resource. It also holds back older versions that arrive afterwards.
    pub version: Option<i64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = PublicationOutcome)]
pub struct Published {
    pub created: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub withdrawn: usize,
    /// The ids whose changes were passed over for their versions.
    pub late: Vec<String>,
    /// The ids that were to be withdrawn, and are not there.
    pub unknown: Vec<String>,
}

impl fmt::Display for SourceFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for SourceToken {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Keeper {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
