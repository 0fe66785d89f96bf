//! Requests that change where roles run, and which hosts a cluster has.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use howdah_model::cluster_file::Maintenance;
use howdah_model::{HostName, RoleType, Sid};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::plan::NoRestart;

/// It becomes edits of the cluster file, as it was last applied.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TopologyRequest {
    pub change: TopologyChange,
    #[serde(default)]
    pub no_restart: NoRestart,
    /// As `SERVICE/ROLE`, the roles that may lose their quorum or their last replica.
    #[serde(default)]
    pub allow_outage: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "camelCase", deny_unknown_fields)]
pub enum TopologyChange {
    AddRole {
        role: RoleRef,
        hosts: Vec<HostName>,
    },
    /// A role that can be decommissioned is drained first. Its data stays on the host.
    RemoveRole {
        role: RoleRef,
        hosts: Vec<HostName>,
    },
    MoveRole {
        role: RoleRef,
        from: HostName,
        to: HostName,
    },
    Decommission {
        /// The default is every role of the hosts that can be decommissioned.
        role: Option<RoleRef>,
        hosts: Vec<HostName>,
    },
    Recommission {
        role: Option<RoleRef>,
        hosts: Vec<HostName>,
    },
    AttachHost {
        host: HostName,
        #[serde(default)]
        profile: HostProfile,
        /// The default is every `SLAVE` role, and any that the file places on such a host.
        roles: Option<Vec<RoleRef>>,
    },
    RemoveHost {
        host: HostName,
    },
    /// Moves every role to a host that is new to the cluster, and removes the old one.
    ReplaceHost {
        host: HostName,
        by: HostName,
    },
    SetMaintenance {
        hosts: Vec<HostName>,
        /// Absent to end it.
        maintenance: Option<Maintenance>,
    },
    /// Refused while another service depends on it. Its data stays on the hosts.
    RemoveService {
        service: Sid,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RoleRef {
    pub service: Sid,
    #[serde(rename = "type")]
    pub role: RoleType,
    /// Needed where the service has several.
    pub role_group: Option<String>,
}

/// As under `hosts` in the cluster file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HostProfile {
    pub rack: Option<String>,
    pub groups: Vec<String>,
    pub tags: BTreeMap<String, String>,
}

impl TopologyChange {
    /// The host that it brings into the cluster.
    pub fn arriving(&self) -> Option<&HostName> {
        match self {
            Self::AttachHost { host, .. } | Self::ReplaceHost { by: host, .. } => Some(host),
            _ => None,
        }
    }

    /// The host that it takes out of the cluster.
    pub fn departing(&self) -> Option<&HostName> {
        match self {
            Self::RemoveHost { host } | Self::ReplaceHost { host, .. } => Some(host),
            _ => None,
        }
    }

    /// A host that the cluster must have, and by which it can be found.
    pub fn member(&self) -> Option<&HostName> {
        match self {
            Self::AttachHost { .. } | Self::RemoveService { .. } => None,
            Self::MoveRole { from: host, .. }
            | Self::RemoveHost { host }
            | Self::ReplaceHost { host, .. } => Some(host),
            Self::AddRole { hosts, .. }
            | Self::RemoveRole { hosts, .. }
            | Self::Decommission { hosts, .. }
            | Self::Recommission { hosts, .. }
            | Self::SetMaintenance { hosts, .. } => hosts.first(),
        }
    }
}

/// The title of its job.
impl fmt::Display for TopologyChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |hosts: &[HostName]| match hosts {
            [_, _, _, _, ..] => format!("{} hosts", hosts.len()),
            few => Vec::from_iter(few.iter().map(HostName::as_str)).join(", "),
        };
        let subject = |role: &Option<RoleRef>, hosts| match role {
            Some(role) => format!("{role} on {}", list(hosts)),
            None => list(hosts),
        };
        formatter.write_str(&match self {
            Self::AddRole { role, hosts } => format!("Add {role} on {}", list(hosts)),
            Self::RemoveRole { role, hosts } => format!("Remove {role} from {}", list(hosts)),
            Self::MoveRole { role, from, to } => format!("Move {role} from {from} to {to}"),
            Self::Decommission { role, hosts } => format!("Decommission {}", subject(role, hosts)),
            Self::Recommission { role, hosts } => format!("Recommission {}", subject(role, hosts)),
            Self::AttachHost { host, .. } => format!("Attach host {host}"),
            Self::RemoveService { service } => format!("Remove {service}"),
            Self::RemoveHost { host } => format!("Remove host {host}"),
            Self::ReplaceHost { host, by } => format!("Replace host {host} by {by}"),
            Self::SetMaintenance { hosts, maintenance } => {
                let verb = maintenance.map_or("End", |_| "Begin");
                format!("{verb} the maintenance of {}", list(hosts))
            }
        })
    }
}

impl fmt::Display for RoleRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.role, self.service)
    }
}

impl TopologyChange {
    /// Absent for a change of hosts.
    pub fn service(&self) -> Option<&Sid> {
        match self {
            Self::AddRole { role, .. }
            | Self::RemoveRole { role, .. }
            | Self::MoveRole { role, .. } => Some(&role.service),
            Self::Decommission { role, .. } | Self::Recommission { role, .. } => {
                role.as_ref().map(|role| &role.service)
            }
            Self::RemoveService { service } => Some(service),
            Self::AttachHost { .. }
            | Self::RemoveHost { .. }
            | Self::ReplaceHost { .. }
            | Self::SetMaintenance { .. } => None,
        }
    }
}
