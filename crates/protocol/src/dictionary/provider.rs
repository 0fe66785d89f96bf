//! Where the dictionary's namespaces come from.

use std::fmt;

use howdah_model::{ProjectName, ProviderName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::account::Credential;

pub const BUNDLED_PROVIDER: &str = "bundled";
pub const DATABASE_PROVIDER: &str = "database";
/// Asks a Howdah to list only the namespaces of its database and its folders. So two that proxy
/// each other do not keep a deleted namespace alive between them.
pub const PROXY_HEADER: &str = "x-howdah-proxy";

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewProvider {
    pub name: ProviderName,
    pub settings: ProviderSettings,
    /// Whether it may take the place of one of that name.
    #[serde(default)]
    pub replace: bool,
}

/// This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderSettings {
    /// An absolute path on the server's machine.
    Folder(String),
    Proxy(ProxySettings),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProxySettings {
    /// The one that `/v2/metadefs` follows. A Howdah's ends in `/glance`.
    pub url: String,
    /// Sent as `X-Auth-Token`.
    pub token: Option<Credential>,
    /// In PEM. They are trusted in place of the system's.
    pub authorities: Option<String>,
    /// Also take the private namespaces that the token may read, as this project's.
    pub private_to: Option<ProjectName>,
    /// How long an answer is used. The default is 60.
    pub cache_seconds: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    Bundled,
    Database,
    Folder,
    Proxy,
}

/// A provider without its secrets, and how reading it goes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderStatus {
    pub name: ProviderName,
    pub kind: ProviderKind,
    /// A folder's path, or a proxy's URL.
    pub location: Option<String>,
    /// How many of the dictionary's are its.
    pub namespaces: usize,
    /// When it last answered, in milliseconds since the Unix epoch.
    pub read_at: Option<i64>,
    /// Why it has not answered since. Its last answer is still in use.
    pub failure: Option<String>,
    /// What of that answer is left out: bad definitions, and names that an earlier provider has.
    pub problems: Vec<String>,
}

impl fmt::Display for ProviderKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
