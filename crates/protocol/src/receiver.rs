//! Where alerts are sent, and what is sent there.

use howdah_model::{ClusterName, ReceiverName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::account::Credential;
use crate::alert::{Alert, AlertSeverity};

/// This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReceiverSettings {
    pub destination: Destination,
    /// The only cluster that it hears of.
    pub cluster: Option<ClusterName>,
    /// The least that it hears of.
    #[serde(default)]
    pub severity: AlertSeverity,
}

impl ReceiverSettings {
    pub fn wants(&self, alert: &Alert) -> bool {
        let cluster = self.cluster.as_ref();
        alert.severity >= self.severity && cluster.is_none_or(|it| *it == alert.subject.cluster)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Destination {
    Webhook(HttpDestination),
    /// Its URL is the one that `/api/v2` follows.
    Alertmanager(HttpDestination),
    Email(MailDestination),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpDestination {
    /// Often a secret itself, so only its scheme, host and port are ever shown.
    pub url: Credential,
    /// Sent as a bearer token.
    pub token: Option<Credential>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MailDestination {
    /// The name or address of an SMTP server.
    pub server: String,
    /// The default is 587 for `starttls`, 465 for `tls` and 25 for `none`.
    pub port: Option<u16>,
    #[serde(default)]
    pub encryption: MailEncryption,
    pub user: Option<String>,
    pub password: Option<Credential>,
    pub from: String,
    pub to: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum MailEncryption {
    /// A server that does not offer it gets nothing.
    #[default]
    StartTls,
    Tls,
    None,
}

/// A receiver without its secrets, and how sending to it goes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receiver {
    pub name: ReceiverName,
    /// Such as `webhook https://chat.example`.
    pub destination: String,
    pub cluster: Option<ClusterName>,
    pub severity: AlertSeverity,
    /// How many notices it has yet to get.
    pub waiting: u64,
    /// When it last got one, in milliseconds since the Unix epoch.
    pub delivered_at: Option<i64>,
    /// Why the last attempt failed, if it did.
    pub failure: Option<String>,
}

/// News of an alert for one receiver, which gets it at least once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// The same each time that it is sent.
    pub id: i64,
    pub event: AlertEvent,
    /// As it is at the time of sending.
    pub alert: Alert,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AlertEvent {
    Opened,
    Closed,
}
