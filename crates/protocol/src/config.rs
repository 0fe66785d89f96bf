//! A service's configuration and dependencies, and edits to them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use howdah_model::cluster_file::Auth;
use howdah_model::{ClusterName, HostName, JobId, PackName, RoleType, Sid, UserName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::pack::DependencyDetails;
use crate::plan::NoRestart;

/// The first line of an exported cluster file.
pub const EXPORT_HEADING: &str =
    "# Exported by Howdah. `{secret: kept}` stands for a secret that only its server has.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Visibility {
    ReadWrite,
    Password,
    /// Like `READ_WRITE`, but a page should not offer it.
    Indirect,
    WriteOnly,
    Hidden,
}

impl Visibility {
    pub fn is_secret(self) -> bool {
        matches!(self, Self::Password | Self::WriteOnly | Self::Hidden)
    }

    /// Whether a user may set the item.
    pub fn is_writable(self) -> bool {
        self != Self::Hidden
    }

    /// Whether an administrator may read the item back.
    pub fn is_readable(self) -> bool {
        !matches!(self, Self::WriteOnly | Self::Hidden)
    }
}

/// An item as its pack declares it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ItemDetails {
    pub name: String,
    /// Its `valueType`, such as `PORT`.
    #[serde(rename = "type")]
    pub value_type: String,
    pub visibility: Visibility,
    /// The role types that it affects; absent for the whole service.
    pub scope: Option<Vec<RoleType>>,
    pub node_specific: bool,
    /// The dependencies that its recommendation follows.
    pub on_deps: Vec<PackName>,
    /// The template of its recommended value. Absent for a secret.
    pub recommend_expression: Option<String>,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceConfig {
    /// Those that the caller may know of, in the pack's order.
    pub items: Vec<ConfiguredItem>,
    pub free_keys: Vec<FreeKey>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ConfiguredItem {
    #[serde(flatten)]
    pub item: ItemDetails,
    /// The whole service's value, then those of the hosts that have their own. Empty if it is `WRITE_ONLY`.
    pub values: Vec<ShownValue>,
}

/// A key that the user has added to one of the pack's files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FreeKey {
    pub file: String,
    pub name: String,
    pub values: Vec<ShownValue>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownValue {
    /// Absent for the whole service.
    pub host: Option<HostName>,
    /// Tells apart the instances of a role that share a host.
    pub role_group: Option<String>,
    pub value: String,
    pub recommended: Option<String>,
    /// If so, `value` and `recommended` are masked.
    pub secret: bool,
    pub source: ValueSource,
    /// Who set it, if that was after the cluster file was last applied.
    pub edited_by: Option<UserName>,
}

/// Each beats those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ValueSource {
    Recommendation,
    Service,
    RoleGroup,
    HostGroup,
    Host,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DependencyChoice {
    #[serde(flatten)]
    pub dependency: DependencyDetails,
    /// A service, as `SID` or `CLUSTER/SID`.
    pub chosen: Option<String>,
    /// The project's other services of that pack.
    pub candidates: Vec<String>,
}

/// A change to one service, on top of its cluster file as last applied.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct EditRequest {
    pub set: Vec<NewValue>,
    /// Each goes back to the layer below it.
    pub unset: Vec<SettingKey>,
    /// A service for each pack named; null declines an optional one.
    pub dependencies: BTreeMap<PackName, Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    #[serde(skip_serializing_if = "NoRestart::is_unused")]
    pub no_restart: NoRestart,
    /// The roles, as `SERVICE/ROLE`, that may lose their quorum or their last replica meanwhile.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub allow_outage: BTreeSet<String>,
}

/// A setting in one layer: the whole service's, unless it names a host or a group.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SettingKey {
    /// An item, or with `file` a free key.
    pub name: String,
    pub file: Option<String>,
    pub host: Option<HostName>,
    /// A group of hosts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role_group: Option<String>,
}

/// For whom a setting is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach<'a> {
    Service,
    RoleGroup(&'a str),
    HostGroup(&'a str),
    Host(&'a HostName),
}

impl SettingKey {
    pub fn reach(&self) -> Reach<'_> {
        (self.host.as_ref().map(Reach::Host))
            .or(self.group.as_deref().map(Reach::HostGroup))
            .or(self.role_group.as_deref().map(Reach::RoleGroup))
            .unwrap_or(Reach::Service)
    }

    /// Whether both are of one item or free key, in whichever layers.
    pub fn has_name_of(&self, other: &Self) -> bool {
        (&self.name, &self.file) == (&other.name, &other.file)
    }
}

impl Reach<'_> {
    pub fn source(self) -> ValueSource {
        match self {
            Self::Service => ValueSource::Service,
            Self::RoleGroup(_) => ValueSource::RoleGroup,
            Self::HostGroup(_) => ValueSource::HostGroup,
            Self::Host(_) => ValueSource::Host,
        }
    }

    /// To follow a setting's name: empty, or such as " on node1".
    pub fn phrase(self) -> String {
        match self {
            Self::Service => String::new(),
            Self::RoleGroup(name) => format!(" in role group {name}"),
            Self::HostGroup(name) => format!(" on group {name}"),
            Self::Host(host) => format!(" on {host}"),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewValue {
    pub key: SettingKey,
    pub value: String,
    /// Makes it a secret, whatever the item's visibility.
    #[serde(default)]
    pub secret: bool,
}

impl fmt::Debug for NewValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key.fmt(formatter)
    }
}

/// What users had set for a service at one time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigVersion {
    /// From 1 within its service.
    pub number: u32,
    /// Who applied it.
    pub user: UserName,
    pub created_at: i64,
    pub note: Option<String>,
    /// Absent if no host had anything to do.
    pub job: Option<JobId>,
    /// From the version before it.
    pub changes: Vec<LayerChange>,
}

/// A value in one layer that comes, goes or changes. Secrets are masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LayerChange {
    pub key: SettingKey,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigDiff {
    pub from: u32,
    pub to: u32,
    pub changes: Vec<LayerChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RevertRequest {
    pub version: u32,
    /// As for an edit.
    #[serde(default)]
    pub allow_outage: BTreeSet<String>,
    #[serde(default)]
    pub no_restart: NoRestart,
}

/// Where a setting's value comes from, and what uses it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub service: Sid,
    pub name: String,
    /// Only for a free key.
    pub file: Option<String>,
    /// Absent for a free key.
    pub item: Option<ItemDetails>,
    /// Those in effect.
    pub values: Vec<ShownValue>,
    /// What users have set, the strongest first.
    pub layers: Vec<LayerValue>,
    pub uses: Vec<SettingUse>,
    /// The newest version that changed it, with only its own changes.
    pub last_change: Option<ConfigVersion>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LayerValue {
    pub key: SettingKey,
    /// Masked for a secret.
    pub value: String,
    /// `FILE:LINE`, unless it is an edit.
    pub place: Option<String>,
    pub edited_by: Option<UserName>,
}

/// Instances of a role, in the service or a dependant, that use a setting alike.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SettingUse {
    pub service: Sid,
    #[serde(rename = "type")]
    pub role_type: RoleType,
    pub hosts: Vec<HostName>,
    /// Below each host's root.
    pub files: Vec<String>,
    /// Whether its command, environment, ports or probe do.
    pub launch: bool,
    /// Whether a step of its jobs does.
    pub steps: bool,
    /// Whether a change restarts them.
    pub restarts: bool,
    /// The hosts on which the role is stale, and so may still run with an earlier value.
    pub stale: Vec<HostName>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExportedFile {
    pub cluster: ClusterName,
    pub text: String,
}
