//! Alerts as version 2 of Alertmanager's API takes them.

use std::time::{Duration, SystemTime};

use howdah_protocol::alert::Alert;
use howdah_protocol::receiver::Notice;
use serde_json::{Map, Value, json};

use crate::wording::time_of;

pub(crate) const ROUTE: &[&str] = &["api", "v2", "alerts"];
pub(crate) const REMINDER_PERIOD: Duration = Duration::from_secs(60);
/// Alertmanager takes an alert for resolved after this long without a reminder.
const LEASE: Duration = Duration::from_secs(5 * 60);

pub(crate) fn body(notices: &[Notice]) -> Value {
    Value::from_iter(notices.iter().map(|notice| entry(&notice.alert)))
}

/// Labels are an alert's identity there, so they hold nothing that changes while it is open.
fn entry(alert: &Alert) -> Value {
    let subject = &alert.subject;
    let labels = [
        ("alertname", Some(alert.rule.to_string())),
        ("severity", Some(alert.severity.to_string())),
        ("cluster", Some(subject.cluster.to_string())),
        ("service", subject.service.as_ref().map(ToString::to_string)),
        ("role", subject.role.as_ref().map(ToString::to_string)),
        ("role_id", subject.id.as_ref().map(ToString::to_string)),
        ("host", subject.host.as_ref().map(ToString::to_string)),
        ("mount", subject.mount.clone()),
    ];
    let labels = labels.into_iter();
    let labels = labels.filter_map(|(name, value)| Some((name.to_owned(), value?.into())));
    let start = time_of(alert.opened_at);
    let end = alert.closed_at.map_or(SystemTime::now() + LEASE, time_of);
    let written = |time| humantime::format_rfc3339_millis(time).to_string();
    json!({
        "labels": Map::from_iter(labels),
        "annotations": {"summary": alert.summary},
        "startsAt": written(start),
        // After a jump of the clock, an end before the start would be refused for ever.
        "endsAt": written(end.max(start)),
    })
}
