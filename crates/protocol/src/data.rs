//! Whose a data directory is, and the quarantine that its data passes through before it is erased.

use std::fmt;
use std::path::PathBuf;

use howdah_model::{ClusterName, HostName, RoleId, RoleType, Sid};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The code of the warning that a host's data was left as it is.
pub const OUT_OF_REACH: &str = "data-out-of-reach";

/// The extended attribute in which a data directory names its [`Owner`].
pub const LABEL: &str = "user.howdah.owner";

/// This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    pub cluster: ClusterName,
    pub service: Sid,
    /// When the service was made, which tells it from any other of these names.
    pub since: i64,
    /// Absent for `paths.data`, which a service's roles share.
    pub role: Option<RoleId>,
}

impl Owner {
    pub fn is_of_service_of(&self, other: &Self) -> bool {
        (&self.cluster, &self.service, self.since) == (&other.cluster, &other.service, other.since)
    }

    /// Only a cluster's own services may inherit from each other, and a plan asks before they do.
    pub fn is_stranger_to(&self, other: &Self) -> bool {
        self.cluster != other.cluster
            || (self.service == other.service && self.since != other.since)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(role) = self.role {
            write!(formatter, "role {role} of ")?;
        }
        write!(formatter, "{}/{}", self.cluster, self.service)
    }
}

/// What a host finds at a path that is to hold data.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Premises {
    /// The path without symlinks.
    pub real: PathBuf,
    /// The labelled directories at, above and below it that hold files.
    pub tenants: Vec<(PathBuf, Owner)>,
}

/// A directory whose content is to be deleted. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Doomed {
    pub path: PathBuf,
    /// What must be in it, to prove that it is the right one. With none, its label must.
    pub marker: Option<PathBuf>,
}

/// An order to put one owner's data on one host into quarantine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seizure {
    pub owner: Owner,
    /// When the user asked for it, which tells it from an earlier deletion.
    pub asked_at: i64,
    pub seconds: u64,
    pub dirs: Vec<Doomed>,
    /// Other roles' directories, whether or not they have a label.
    pub except: Vec<PathBuf>,
    /// The keys of the run-once steps that may run again once the data is erased.
    pub once_keys: Vec<String>,
    /// What a role shares with its service's others. It has data there too, which goes with the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<PathBuf>,
    /// The user's word that directories which are out of sight are gone for good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forget_missing: bool,
}

/// What a host has of one [`Seizure`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lot {
    pub owner: Owner,
    pub asked_at: i64,
    pub phase: Phase,
    pub seconds_left: u64,
    pub spared: Vec<Spared>,
}

/// A directory whose content has to stay. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spared {
    pub path: PathBuf,
    pub why: String,
}

impl fmt::Display for Spared {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} stays: {}", self.path.display(), self.why)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    Entering,
    /// All of it has had to stay, so no time runs and its role can return.
    Spared,
    /// Only now does its time run.
    Held,
    /// A restore has been asked for, and has moved nothing yet.
    Recalled,
    Leaving,
    Erasing,
    Erased,
}

impl Phase {
    pub fn is_past_recall(self) -> bool {
        matches!(self, Self::Erasing | Self::Erased)
    }
}

/// What to do with the data of a service's removed roles.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DataRequest {
    pub action: DataAction,
    /// Only on this host. A restore takes none.
    #[serde(default)]
    pub host: Option<HostName>,
    /// How long deleted data stays in quarantine from now, also if it is there already. The default is a week.
    #[serde(default)]
    pub seconds: Option<u64>,
    /// Lets a deletion go on without the directories that are missing, as when their disk is lost.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forget_missing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DataAction {
    /// Moves it into quarantine.
    Delete,
    /// Brings its service back.
    Restore,
    /// Erases what is in quarantine, for good.
    Purge,
}

/// The data of one removed role, or what the roles of a service shared on a host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Remains {
    pub service: Sid,
    /// Absent for what the roles shared.
    #[serde(rename = "type")]
    pub role_type: Option<RoleType>,
    pub host: HostName,
    pub directories: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DataChange {
    pub action: DataAction,
    #[serde(flatten)]
    pub remains: Remains,
    /// How long it will stay in quarantine.
    pub seconds: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeptData {
    pub cluster: ClusterName,
    #[serde(flatten)]
    pub remains: Remains,
    pub state: DataState,
    /// Until it is erased.
    pub seconds_left: Option<u64>,
    /// What a deletion has left in place, and why.
    pub spared: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DataState {
    /// In place, for as long as nobody deletes it.
    Kept,
    /// It is to go into quarantine, and no job has finished that yet.
    Pending,
    Quarantined,
    Erasing,
    /// It was deleted, and its host cannot be asked how far that has got.
    Unknown,
}
