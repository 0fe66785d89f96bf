//! What has been decided about one service, besides its settings.

use std::collections::BTreeMap;

use howdah_model::cluster_file::Auth;
use howdah_model::{ClusterName, HostName, ProjectName, RoleId, Sid};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceDetails {
    pub cluster: ClusterName,
    pub project: ProjectName,
    pub name: Sid,
    pub auth: Auth,
    /// Whether its hosts have TLS certificates for it.
    pub certificates: bool,
    /// The services of its cluster that depend on it.
    pub dependants: Vec<Sid>,
    /// The instances of each role group.
    pub role_groups: BTreeMap<String, Vec<RoleId>>,
    /// The groups that its hosts are in.
    pub host_groups: Vec<String>,
}

/// The web page of one instance of a role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RoleLink {
    pub id: RoleId,
    pub host: HostName,
    /// It starts with `http://` or `https://`.
    pub url: String,
}
