//! What has been measured, as users see it.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use howdah_model::{ClusterName, HostName, RoleId, RoleType, Sid};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// What a value was measured on: a host, or one instance of a role on it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub cluster: ClusterName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<Sid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<RoleType>,
    /// Absent where the values of several hosts are combined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<HostName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<RoleId>,
    /// Only for a disk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mount: Option<String>,
}

impl Subject {
    pub fn of(cluster: ClusterName) -> Self {
        Self {
            cluster,
            service: None,
            role: None,
            host: None,
            id: None,
            mount: None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    #[default]
    Number,
    Bytes,
    Percent,
    Milliseconds,
    PerSecond,
    BytesPerSecond,
}

impl Unit {
    /// For people, as in `1.5 GiB` or `12%`.
    pub fn format(self, value: f64) -> String {
        match self {
            Self::Number => rounded(value),
            Self::Bytes => binary(value),
            Self::Percent => format!("{}%", rounded(value)),
            Self::Milliseconds => format!("{} ms", rounded(value)),
            Self::PerSecond => format!("{}/s", rounded(value)),
            Self::BytesPerSecond => format!("{}/s", binary(value)),
        }
    }
}

fn rounded(value: f64) -> String {
    let decimals = match value.abs() {
        ..1.0 => 2,
        1.0..100.0 => 1,
        _ => return format!("{value:.0}"),
    };
    let text = format!("{value:.decimals$}");
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn binary(mut bytes: f64) -> String {
    for unit in ["B", "KiB", "MiB", "GiB", "TiB"] {
        if bytes.abs() < 1024.0 {
            return format!("{} {unit}", rounded(bytes));
        }
        bytes /= 1024.0;
    }
    format!("{} PiB", rounded(bytes))
}

/// How far back a history goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum Span {
    #[default]
    #[serde(rename = "15m")]
    Minutes,
    #[serde(rename = "3h")]
    Hours,
    #[serde(rename = "24h")]
    Day,
}

impl Span {
    pub const ALL: [Self; 3] = [Self::Minutes, Self::Hours, Self::Day];
    /// How many points each has at most.
    pub const STEPS: i64 = 90;

    pub fn name(self) -> &'static str {
        match self {
            Self::Minutes => "15m",
            Self::Hours => "3h",
            Self::Day => "24h",
        }
    }

    pub fn millis(self) -> i64 {
        match self {
            Self::Minutes => 15 * 60_000,
            Self::Hours => 3 * 3_600_000,
            Self::Day => 24 * 3_600_000,
        }
    }

    /// The time that one point stands for.
    pub fn step_millis(self) -> i64 {
        self.millis() / Self::STEPS
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Span {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|span| span.name() == text);
        found.ok_or("write 15m, 3h or 24h")
    }
}

/// Each field that is given narrows the choice.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MetricQuery {
    pub cluster: Option<ClusterName>,
    pub service: Option<Sid>,
    pub role: Option<RoleType>,
    pub host: Option<HostName>,
    /// A metric's name, in which `*` stands for any text.
    pub name: Option<String>,
    /// Adds the history, this far back.
    #[param(inline)]
    pub span: Option<Span>,
    /// Gives one series for each metric of a service, or of a cluster's hosts.
    #[serde(default)]
    pub combined: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Series {
    pub name: String,
    #[serde(flatten)]
    pub subject: Subject,
    pub unit: Unit,
    /// The latest, or for a counter its rate. Absent if the last attempt gave none.
    pub value: Option<f64>,
    /// Oldest first. A step in which nothing was measured has no point.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    /// The start of its step, in milliseconds since the Unix epoch.
    pub at: i64,
    /// The mean over that step.
    pub value: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metrics {
    pub series: Vec<Series>,
    pub gaps: Vec<Gap>,
}

/// Why something is not being measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    #[serde(flatten)]
    pub subject: Subject,
    pub reason: String,
}

/// A service's summary page: its pack's `summary.json`, filled in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceSummary {
    /// The headline figures.
    pub statistics: Vec<Figure>,
    pub tabs: Vec<SummaryTab>,
    pub heat_map: Option<HeatMap>,
    /// The metrics that `summary.json` names and the pack does not define. They are left out.
    pub undefined: Vec<String>,
    pub gaps: Vec<Gap>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SummaryTab {
    pub title: String,
    pub figures: Vec<Figure>,
    pub charts: Vec<Chart>,
    /// One value for each instance, such as whether it leads.
    pub tables: Vec<HeatMap>,
}

/// One metric, combined over a service's instances.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Figure {
    pub title: String,
    pub name: String,
    pub unit: Unit,
    pub value: Option<f64>,
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Chart {
    pub title: String,
    pub unit: Unit,
    /// Never empty.
    pub lines: Vec<Figure>,
}

/// One metric, for each instance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HeatMap {
    pub title: String,
    pub unit: Unit,
    pub cells: Vec<Series>,
}

/// An entry of Prometheus' HTTP service discovery.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TargetGroup {
    pub targets: Vec<String>,
    pub labels: BTreeMap<String, String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_short() {
        for (unit, value, text) in [
            (Unit::Number, 0.0, "0"),
            (Unit::Number, 10.0, "10"),
            (Unit::Number, 1200.4, "1200"),
            (Unit::Percent, 0.256, "0.26%"),
            (Unit::Bytes, 1536.0, "1.5 KiB"),
            (Unit::BytesPerSecond, 100.0 * 1024.0 * 1024.0, "100 MiB/s"),
        ] {
            assert_eq!(unit.format(value), text);
        }
    }
}
