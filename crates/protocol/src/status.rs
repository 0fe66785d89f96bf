//! What is running, and how to reach it.

use std::collections::BTreeMap;

use howdah_model::cluster_file::Maintenance;
use howdah_model::{
    ClusterName, Health, HostName, JobId, PackName, ProjectName, RoleId, RoleType, Sid, Version,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::host::HostState;
use crate::role::RoleState;
use crate::upgrade::UpgradeStatus;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub services: Vec<ServiceStatus>,
    pub hosts: Vec<HostStatus>,
    pub server_pid: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ServiceStatus {
    pub cluster: ClusterName,
    pub name: Sid,
    pub pack: PackName,
    pub version: Version,
    /// The services that it needs, each as `sid` or `cluster/sid`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
    /// A change of version that is under way, or not finalized.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<UpgradeStatus>,
    pub health: Health,
    /// Why it is not healthy.
    #[serde(default)]
    pub reason: Option<String>,
    /// What needs attention, besides its roles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub roles: Vec<RoleStatus>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoleStatus {
    #[serde(rename = "type")]
    pub role_type: RoleType,
    pub host: HostName,
    pub id: RoleId,
    pub state: RoleState,
    pub health: Health,
    /// False if it runs in a container, or by its own operations and in no systemd unit, so that
    /// it never reads as healthy.
    pub watched: bool,
    /// Why it is not healthy.
    pub reason: Option<String>,
    /// Only while it is down.
    #[serde(default)]
    pub failed_check: Option<FailedCheck>,
    /// The role's own process.
    pub pid: Option<u32>,
    /// Restarts after a crash since it was last started.
    pub restarts: u32,
    /// How its process ended before the latest of those.
    pub last_crash: Option<String>,
    /// Which of its memory and CPU limits do not apply, and why.
    pub limits_gap: Option<String>,
    /// It runs with settings that have since changed.
    pub stale: bool,
    /// Its host is in maintenance, so it makes its service no worse than the others do.
    #[serde(default)]
    pub maintenance: bool,
    /// Absent while it is in service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decommission: Option<Decommission>,
    /// It has been removed or moved, and the job for that has not finished.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaving: bool,
    /// `address:port` by name.
    pub endpoints: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum FailedCheck {
    /// Its process, pod or unit does not run.
    Daemon,
    /// It runs, but fails its probe, or its master does not count it as well.
    VitalSign,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decommission {
    /// It may still hold data that no other has.
    Draining,
    Drained,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostStatus {
    pub cluster: ClusterName,
    pub name: HostName,
    pub address: String,
    pub connected: bool,
    /// Only for a real host. It tells why one is not connected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<HostState>,
    /// The directory under which its paths lie: `/`, unless its agent is confined to a folder.
    pub root: String,
    pub agent_pid: Option<u32>,
    /// How far its clock is ahead of the server's. Only if it is off by more than 5 seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_skew_seconds: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<Maintenance>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSummary {
    pub name: ClusterName,
    pub project: ProjectName,
    pub local: bool,
    pub unfinished_job: Option<JobId>,
}

/// How to run a service's own client on one of its hosts.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClientSettings {
    pub host: HostName,
    /// To go first on `PATH`.
    pub path: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Whether the host is another machine than the server's, on which only a session can run it.
    #[serde(default)]
    pub remote: bool,
    /// Whom a session runs as. Default: the agent's own user.
    pub user: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Secret {
    pub value: String,
}
