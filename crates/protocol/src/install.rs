//! Adding services without a cluster file, and what the packs propose for them.

use std::collections::BTreeMap;
use std::fmt;

use howdah_model::cluster_file::Auth;
use howdah_model::{
    ClusterName, Diagnostic, HostName, PackName, ProjectName, RoleType, Sid, Version,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::{ConfiguredItem, DependencyChoice};
use crate::pack::{PackDetails, RoleDetails};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct InstallRequest {
    /// Needed for a new cluster, and where there are several.
    pub cluster: Option<ClusterName>,
    /// Of a new cluster. The default is `default`.
    pub project: Option<ProjectName>,
    /// They make a new cluster. A name under which no machine has joined becomes a local host.
    pub hosts: Vec<HostName>,
    /// Any service that these need and the cluster lacks is added too.
    pub services: Vec<NewService>,
}

/// What it leaves out is up to the pack, as in a cluster file.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewService {
    pub pack: PackName,
    /// The default is the pack's `namePrefix` in lower case, and the first free number.
    #[serde(default)]
    pub name: Option<Sid>,
    /// The default is the newest.
    #[serde(default)]
    pub version: Option<Version>,
    #[serde(default)]
    pub auth: Option<Auth>,
    /// A service for each pack named; null declines an optional one.
    #[serde(default)]
    pub dependencies: BTreeMap<PackName, Option<String>>,
    /// The edition of each module.
    #[serde(default)]
    pub modules: BTreeMap<String, String>,
    #[serde(default)]
    pub roles: BTreeMap<RoleType, Vec<HostName>>,
    #[serde(default)]
    pub config: BTreeMap<String, String>,
    /// Like `config`, but each is a secret, whatever its item's visibility.
    #[serde(default)]
    pub secrets: BTreeMap<String, String>,
}

impl NewService {
    pub fn of(pack: PackName) -> Self {
        Self {
            pack,
            name: None,
            version: None,
            auth: None,
            dependencies: BTreeMap::new(),
            modules: BTreeMap::new(),
            roles: BTreeMap::new(),
            config: BTreeMap::new(),
            secrets: BTreeMap::new(),
        }
    }
}

/// Even its `config` may hold secrets.
impl fmt::Debug for NewService {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a new {} service", self.pack)
    }
}

/// A request with all that it leaves open decided, as its plan would decide it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub cluster: ClusterName,
    pub hosts: Vec<HostName>,
    /// Those of the request, then those that they need.
    pub services: Vec<ProposedService>,
    /// An error would refuse the plan. The plan may find more, as it also renders the files.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProposedService {
    pub name: Sid,
    pub pack: PackDetails,
    /// Given if the request did not ask for it.
    pub needed_by: Option<Sid>,
    pub dependencies: Vec<DependencyChoice>,
    pub roles: Vec<ProposedRole>,
    /// Its `firstWizardConfigs`, and any item that has no recommendation.
    pub items: Vec<ConfiguredItem>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProposedRole {
    #[serde(flatten)]
    pub role: RoleDetails,
    pub hosts: Vec<HostName>,
    /// Whether it is best left to the pack: it goes wherever another role does, or is in several
    /// role groups.
    pub automatic: bool,
    /// Each host that cannot take it, with why.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub refused: BTreeMap<HostName, String>,
}
