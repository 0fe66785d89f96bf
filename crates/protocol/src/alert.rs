//! Alerts, the rules that open them, and the silences that keep them quiet.
//!
//! Times are milliseconds since the Unix epoch.

use std::fmt;

use howdah_model::{AlertId, ClusterName, HostName, RoleType, RuleName, Sid, SilenceId, UserName};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::metrics::Subject;

/// The longest that a rule may wait.
pub const MAX_WAIT_SECONDS: u32 = 24 * 3600;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum AlertSeverity {
    #[default]
    Warning,
    Critical,
}

impl AlertSeverity {
    pub const WORDS: [(&str, Self); 2] = [("warning", Self::Warning), ("critical", Self::Critical)];
}

impl fmt::Display for AlertSeverity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(Self::WORDS[*self as usize].0)
    }
}

impl std::str::FromStr for AlertSeverity {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::WORDS.into_iter().find(|(word, _)| *word == text);
        Ok(found.ok_or("write warning or critical")?.1)
    }
}

/// One rule that is, or was, broken by one subject.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub id: AlertId,
    pub rule: RuleName,
    pub severity: AlertSeverity,
    pub subject: Subject,
    /// One line that stands alone.
    pub summary: String,
    pub opened_at: i64,
    pub closed_at: Option<i64>,
    /// Its cause keeps coming and going, so it is slow to close.
    pub flapping: bool,
    /// Why receivers are not being told of it.
    pub muted: Option<Muted>,
    /// Whether it has been passed to receivers, which then hear of its end too.
    pub announced: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Muted {
    Silence,
    /// That of its host.
    Maintenance,
}

/// Each field that is given narrows the choice.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AlertFilter {
    pub cluster: Option<ClusterName>,
    pub service: Option<Sid>,
    pub host: Option<HostName>,
    /// Gives closed alerts, newest first, in place of the open ones.
    #[serde(default)]
    pub closed: bool,
    /// Only those below this id.
    pub before: Option<AlertId>,
    /// How many closed alerts to give: 100 by default, and at most 1000.
    pub limit: Option<u32>,
}

/// A rule as it applies in a cluster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlertRule {
    pub name: RuleName,
    pub origin: RuleOrigin,
    /// The only service that it looks at.
    pub service: Option<Sid>,
    pub condition: Condition,
    /// How long the condition must last before an alert opens.
    pub for_seconds: u32,
    pub severity: AlertSeverity,
    /// What it means, or what to do. It ends the summary of each alert.
    pub advice: Option<String>,
    pub enabled: bool,
    /// Whether a user has changed what Howdah or the pack says.
    pub changed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum RuleOrigin {
    BuiltIn,
    Pack,
    User,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Condition {
    HostDown,
    ClockSkew,
    RoleDown,
    ServiceDown,
    /// Its hosts are connected, and yet its runtime says nothing of its roles.
    ServiceUnknown,
    /// It has one of the `warnings` of its status.
    ServiceWarning,
    JobFailed,
    Metric(MetricCondition),
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::HostDown => "a host is not connected",
            Self::ClockSkew => "a host's clock is off by more than 5 s",
            Self::RoleDown => "a role crashes or fails its checks",
            Self::ServiceDown => "a service is DOWN because roles fail",
            Self::ServiceUnknown => "a service's runtime does not answer",
            Self::ServiceWarning => "a service has a warning, such as of a certificate",
            Self::JobFailed => "the latest job has failed",
            Self::Metric(condition) => return condition.fmt(formatter),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MetricCondition {
    pub metric: String,
    pub threshold: Threshold,
    /// The only role type that it looks at.
    pub role: Option<RoleType>,
    /// Judges a service's one combined value, in place of each instance's.
    pub combined: bool,
}

impl fmt::Display for MetricCondition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let combined = if self.combined { "the combined " } else { "" };
        write!(formatter, "{combined}{}", self.metric)?;
        if let Some(role) = &self.role {
            write!(formatter, " of {role}")?;
        }
        let (side, limit) = self.threshold.parts();
        write!(formatter, " is {side} {limit}")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Threshold {
    Above(f64),
    Below(f64),
}

impl Threshold {
    pub fn is_crossed_by(self, value: f64) -> bool {
        match self {
            Self::Above(limit) => value > limit,
            Self::Below(limit) => value < limit,
        }
    }

    /// Such as `("above", 90.0)`.
    pub fn parts(self) -> (&'static str, f64) {
        match self {
            Self::Above(limit) => ("above", limit),
            Self::Below(limit) => ("below", limit),
        }
    }
}

/// What a user says about a rule. A field that is left out stays as it is. This is stored data:
/// see docs/architecture.md.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RuleSetting {
    /// Only for a user's own rule, like `service`, `role` and `combined`.
    pub metric: Option<String>,
    pub service: Option<Sid>,
    pub role: Option<RoleType>,
    pub combined: Option<bool>,
    pub threshold: Option<Threshold>,
    pub for_seconds: Option<u32>,
    pub severity: Option<AlertSeverity>,
    pub advice: Option<String>,
    pub enabled: Option<bool>,
}

impl RuleSetting {
    /// Whether it says what its rule looks at.
    pub fn is_aimed(&self) -> bool {
        let has_scope = self.service.is_some() || self.role.is_some();
        self.metric.is_some() || has_scope || self.combined.is_some()
    }

    #[must_use]
    pub fn over(self, earlier: Self) -> Self {
        Self {
            metric: self.metric.or(earlier.metric),
            service: self.service.or(earlier.service),
            role: self.role.or(earlier.role),
            combined: self.combined.or(earlier.combined),
            threshold: self.threshold.or(earlier.threshold),
            for_seconds: self.for_seconds.or(earlier.for_seconds),
            severity: self.severity.or(earlier.severity),
            advice: self.advice.or(earlier.advice),
            enabled: self.enabled.or(earlier.enabled),
        }
    }
}

/// Some of a cluster's alerts: those that agree with every field that is given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AlertMatch {
    pub service: Option<Sid>,
    pub role: Option<RoleType>,
    pub host: Option<HostName>,
    pub rule: Option<RuleName>,
}

impl AlertMatch {
    pub fn covers(&self, alert: &Alert) -> bool {
        fn agrees<T: PartialEq>(wanted: &Option<T>, found: &Option<T>) -> bool {
            wanted.is_none() || wanted == found
        }
        let subject = &alert.subject;
        agrees(&self.service, &subject.service)
            && agrees(&self.role, &subject.role)
            && agrees(&self.host, &subject.host)
            && self.rule.as_ref().is_none_or(|rule| *rule == alert.rule)
    }
}

impl fmt::Display for AlertMatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.service.as_ref().map(|it| format!("service {it}")),
            self.role.as_ref().map(|it| format!("role {it}")),
            self.host.as_ref().map(|it| format!("host {it}")),
            self.rule.as_ref().map(|it| format!("rule {it}")),
        ];
        match Vec::from_iter(parts.into_iter().flatten()).join(", ") {
            none if none.is_empty() => formatter.pad("the whole cluster"),
            some => formatter.pad(&some),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSilence {
    /// Needed only if the rest does not tell.
    pub cluster: Option<ClusterName>,
    pub matches: AlertMatch,
    /// How long it lasts: at most a year.
    pub seconds: u32,
    #[serde(default)]
    pub note: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Silence {
    pub id: SilenceId,
    pub cluster: ClusterName,
    pub matches: AlertMatch,
    pub user: UserName,
    pub note: String,
    pub ends_at: i64,
}
