//! The `kerberos` mapping, and a service's `auth`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Setting;
use crate::HostName;
use crate::yaml::Yaml;

const DEFAULT_KDC_PORT: u16 = 88;
const DEFAULT_ADMIN_PORT: u16 = 749;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Auth {
    #[default]
    Simple,
    Kerberos,
}

impl Auth {
    pub fn name(self) -> &'static str {
        match self {
            Self::Simple => "simple",
            Self::Kerberos => "kerberos",
        }
    }

    pub(super) fn read(auth: Yaml<'_>) -> Option<Self> {
        auth.choice(&[Self::Simple, Self::Kerberos].map(|auth| (auth.name(), auth)))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Realm {
    pub name: String,
    /// Its suffix in a directory, such as `dc=example,dc=com`.
    pub domain: String,
    pub kdc_host: String,
    pub kdc_port: u16,
}

impl Realm {
    pub fn new(name: String, domain: Option<String>, kdc_host: String, kdc_port: u16) -> Self {
        let domain = domain.unwrap_or_else(|| {
            let parts = name.split('.');
            Vec::from_iter(parts.map(|part| format!("dc={}", part.to_lowercase()))).join(",")
        });
        Self {
            name,
            domain,
            kdc_host,
            kdc_port,
        }
    }

    pub(super) fn read(kerberos: Yaml<'_>) -> Option<(Self, Option<AdminEntry>)> {
        let fields = kerberos.fields(&["realm", "domain", "kdc", "admin"])?;
        let name = fields.required("realm").and_then(read_name);
        let (host, port) = read_server(fields.required("kdc")?, DEFAULT_KDC_PORT)?;
        let domain = fields.optional("domain", Yaml::text);
        let admin = fields.optional("admin", |admin| AdminEntry::read(admin, &host));
        Some((Self::new(name?, domain, host, port), admin))
    }
}

/// Who may create principals in the file's realm.
#[derive(Debug, Clone, PartialEq)]
pub struct AdminEntry {
    pub principal: String,
    pub password: Setting,
    /// Of `kadmind`.
    pub host: String,
    pub port: u16,
}

impl AdminEntry {
    fn read(admin: Yaml<'_>, kdc_host: &str) -> Option<Self> {
        let fields = admin.fields(&["principal", "password", "server"])?;
        let principal = fields.required("principal").and_then(Yaml::text);
        let password = fields
            .required("password")
            .and_then(|password| Setting::read(&password.placed("password".to_owned()), password));
        let (host, port) = match fields.get("server") {
            Some(server) => read_server(server, DEFAULT_ADMIN_PORT)?,
            None => (kdc_host.to_owned(), DEFAULT_ADMIN_PORT),
        };
        Some(Self {
            principal: principal?,
            password: password?,
            host,
            port,
        })
    }
}

/// Packs put it in principals, scripts and regular expressions without escaping it.
fn read_name(realm: Yaml<'_>) -> Option<String> {
    let name = realm.text()?;
    match name.parse::<HostName>() {
        Ok(_) => Some(name),
        Err(_) => realm.expected("a name such as `EXAMPLE.COM`"),
    }
}

fn read_server(server: Yaml<'_>, default_port: u16) -> Option<(String, u16)> {
    let text = server.text()?;
    let (host, port) = match text.split_once(':') {
        Some((host, port)) => (host, port.parse().ok().filter(|&port| port > 0)),
        None => (text.as_str(), Some(default_port)),
    };
    let host = host.parse::<HostName>().ok();
    let parsed = host.map(|host| host.to_string()).zip(port);
    parsed.or_else(|| server.expected("`HOST` or `HOST:PORT`"))
}
