//! The pack library, and packs as people see them.

use std::collections::BTreeMap;

use howdah_model::{Diagnostic, Digest, PackName, RoleType, UserName, Version};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::ItemDetails;
use crate::plan::PackId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PackSummary {
    #[serde(flatten)]
    pub id: PackId,
    /// Of its files.
    #[schema(value_type = String)]
    pub digest: Digest,
    /// Where it was read from.
    pub origin: String,
    /// Absent unless it is in the library.
    pub added: Option<Addition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Addition {
    pub user: UserName,
    pub at: i64,
}

/// The answer to adding a pack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AddedPack {
    #[serde(flatten)]
    pub id: PackId,
    pub outcome: AddOutcome,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AddOutcome {
    Added,
    /// The library had other files under that name and version.
    Replaced,
    Unchanged,
}

/// Its texts are in the language that was asked for, or else the next best.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PackDetails {
    #[serde(flatten)]
    pub id: PackId,
    #[schema(value_type = String)]
    pub digest: Digest,
    pub origin: String,
    pub friendly_name: Option<String>,
    pub product: Option<String>,
    pub description: Option<String>,
    pub global: bool,
    pub dependencies: Vec<DependencyDetails>,
    pub roles: Vec<RoleType>,
    /// One for each of `roles`.
    #[serde(default)]
    pub role_details: Vec<RoleDetails>,
    /// Whether its services can have `auth: kerberos`.
    #[serde(default)]
    pub supports_kerberos: bool,
    /// Each module's editions, the default first.
    pub modules: BTreeMap<String, Vec<EditionDetails>>,
    /// All but the `HIDDEN` ones.
    pub items: Vec<ItemDetails>,
    /// The files that take free keys.
    pub custom_config_files: Vec<String>,
    /// The versions that can be upgraded to this one, oldest first.
    pub upgrades: Vec<Upgrade>,
    pub release_notes: Option<String>,
    /// The content of `resources/summary.json`.
    #[schema(value_type = Option<Object>)]
    pub summary: Option<serde_json::Value>,
    pub languages: Vec<String>,
    pub icons: Vec<String>,
    /// Paths below `resources/`.
    pub resources: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DependencyDetails {
    pub name: PackName,
    /// What the pack calls the choice.
    pub title: Option<String>,
    pub min_version: Option<Version>,
    pub max_version: Option<Version>,
    pub optional: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EditionDetails {
    pub name: String,
    pub description: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Upgrade {
    pub from: Version,
    /// Whether the service stays available meanwhile.
    pub rolling: bool,
    /// Whether it can be undone at all.
    pub rollbackable: bool,
    /// Whether the earlier version can take the data back as it is, until the upgrade is finalized.
    #[serde(default)]
    pub downgradable: bool,
    /// What a rollback discards.
    pub rollback_loses: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoleDetails {
    #[serde(rename = "type")]
    pub role_type: RoleType,
    pub friendly_name: Option<String>,
    /// Whether a new host gets it by default.
    pub worker: bool,
    /// What a host must have to take it, such as `disk=ssd`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requires: Option<String>,
    /// Those that a page should offer.
    pub operations: Vec<RoleOperation>,
}

/// As in a role's `frontendOperations`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum RoleOperation {
    Start,
    Stop,
    Delete,
    Scaleout,
    Move,
    Commission,
    Decommission,
}

/// All packs of one name, described by the version that a new service would get.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CatalogueEntry {
    #[serde(flatten)]
    pub id: PackId,
    /// Newest first.
    pub versions: Vec<Version>,
    pub friendly_name: Option<String>,
    pub product: Option<String>,
    pub description: Option<String>,
    pub icons: Vec<String>,
    /// The packs that it cannot do without.
    pub needs: Vec<PackName>,
}
