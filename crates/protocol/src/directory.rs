//! Resources as users see and tag them, and which hosts meet a requirement.

use std::fmt;
use std::str::FromStr;

use howdah_model::requirement::{Refusal, Shortfall};
use howdah_model::{Capabilities, ClusterName, HostName, ProjectName};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::dictionary::{AppliedNamespace, brief};

/// Written as `TYPE/ID`, such as `host/node01` or `service/prod/hdfs1`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct ResourceName(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` names no resource: write TYPE/ID, as in `host/node01` or `service/prod/hdfs1`")]
pub struct InvalidResourceName(String);

impl ResourceName {
    pub fn new(resource_type: &str, id: impl fmt::Display) -> Self {
        Self(format!("{resource_type}/{id}"))
    }

    pub fn resource_type(&self) -> &str {
        self.parts().0
    }

    /// It may hold further slashes.
    pub fn id(&self) -> &str {
        self.parts().1
    }

    fn parts(&self) -> (&str, &str) {
        self.0.split_once('/').expect("it was made with a slash")
    }
}

impl FromStr for ResourceName {
    type Err = InvalidResourceName;

    fn from_str(text: &str) -> Result<Self, InvalidResourceName> {
        match text.split_once('/') {
            Some((resource_type, id)) if !resource_type.is_empty() && !id.is_empty() => {
                Ok(Self::new(resource_type, id))
            }
            _ => Err(InvalidResourceName(brief(text))),
        }
    }
}

impl TryFrom<String> for ResourceName {
    type Error = InvalidResourceName;

    fn try_from(text: String) -> Result<Self, InvalidResourceName> {
        text.parse()
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// All that a form needs to show a resource's capabilities and to edit its tags.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceView {
    pub resource: ResourceName,
    pub name: String,
    pub description: String,
    pub project: Option<ProjectName>,
    pub public: bool,
    /// The values that count, in order of key.
    pub capabilities: Vec<Capability>,
    /// All that users have written, even where a value of the cluster file hides it.
    #[schema(value_type = Object)]
    pub tags: Capabilities,
    /// Whether the caller may write its tags.
    pub may_tag: bool,
    pub only_plain_tags: bool,
    /// What the dictionary defines for it, with every prefix applied.
    pub vocabulary: Vec<AppliedNamespace>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Capability {
    pub key: String,
    /// `null` for a plain tag.
    pub value: Value,
    pub origin: Origin,
    /// The host groups that it comes from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// Whether the caller may set a tag of this key.
    pub editable: bool,
    /// Why nobody may, with where to change it instead.
    pub fixed: Option<String>,
}

/// Who says that a resource has a capability.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = CapabilityOrigin)]
pub enum Origin {
    /// A host's agent.
    Fact,
    /// The outside service that has the resource.
    Publisher,
    /// The tags of a host's groups.
    Group,
    Tag,
    /// A host's `tags` in the cluster file.
    File,
    Howdah,
}

impl Origin {
    /// Whether it counts although the resource has a tag of that key.
    pub fn hides_tags(self) -> bool {
        matches!(self, Self::File | Self::Howdah)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// One change to the tags of several resources. It is made to all of them, or to none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TagRequest {
    pub resources: Vec<ResourceName>,
    /// Also the resources that this finds, apart from those of outside sources.
    pub query: Option<String>,
    /// `null` makes a plain tag. Text takes the type that the dictionary gives its key.
    #[schema(value_type = Object)]
    pub set: Capabilities,
    pub unset: Vec<String>,
    /// Removes every tag that is not in `set`.
    pub replace: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tagged {
    pub changed: Vec<ResourceName>,
    pub unchanged: Vec<ResourceName>,
    /// What may not be as it was meant, such as a key that is nearly a defined one.
    pub warnings: Vec<String>,
}

/// What is asked of a host. If both `requirement` and `for` are given, both must hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MatchRequest {
    /// A query, or a mapping from keys to Nova's requirement strings. Text that starts with `{`
    /// is such a mapping in YAML.
    pub requirement: Option<Value>,
    /// A resource, such as a flavor, whose capabilities are Nova's extra specs.
    #[serde(rename = "for")]
    pub resource: Option<ResourceName>,
    /// Only the hosts of this cluster are judged.
    pub cluster: Option<ClusterName>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Matches {
    /// As it was understood. Empty if it asks nothing.
    pub requirement: String,
    /// All that the caller may read, in order of name.
    pub hosts: Vec<HostFit>,
    /// Those that do not fit, by reason.
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct HostFit {
    pub host: HostName,
    pub cluster: Option<ClusterName>,
    pub fits: bool,
    pub shortfalls: Vec<Shortfall>,
}
