//! Alerts, and their rules, silences and receivers.

use std::time::Duration;

use howdah_protocol::alert::{Alert, AlertRule, AlertSeverity, Muted, RuleOrigin, Silence};
use howdah_protocol::receiver::Receiver;

use super::{duration, or_dash, time};
use crate::terminal::text::{Span, Text, dim, plain, red, yellow};

pub(super) fn severity(severity: AlertSeverity) -> Span {
    match severity {
        AlertSeverity::Critical => red(severity),
        AlertSeverity::Warning => yellow(severity),
    }
}

pub(crate) fn alerts(alerts: &[Alert], are_closed: bool) -> Text {
    if alerts.is_empty() {
        return Text::of([plain(match are_closed {
            true => "No alert has closed.",
            false => "No alert is open.",
        })]);
    }
    let rows = alerts.iter().map(|alert| {
        let state = match (alert.closed_at, alert.muted) {
            (Some(end), _) => plain(duration(end - alert.opened_at)),
            (None, Some(Muted::Silence)) => dim("silenced"),
            (None, Some(Muted::Maintenance)) => dim("maintenance"),
            (None, None) => plain(if alert.flapping { "flapping" } else { "open" }),
        };
        [
            plain(alert.id),
            severity(alert.severity),
            plain(&alert.rule),
            plain(&alert.subject.cluster),
            plain(time(alert.opened_at)),
            state,
            plain(&alert.summary),
        ]
    });
    let state = if are_closed { "LASTED" } else { "STATE" };
    Text::table(
        [
            "ID", "SEVERITY", "RULE", "CLUSTER", "OPENED", state, "SUMMARY",
        ],
        rows,
    )
}

pub(crate) fn rules(rules: &[AlertRule]) -> Text {
    let rows = rules.iter().map(|rule| {
        let origin = match rule.origin {
            RuleOrigin::BuiltIn => "Howdah",
            RuleOrigin::Pack => "pack",
            RuleOrigin::User => "user",
        };
        let wait = Duration::from_secs(rule.for_seconds.into());
        [
            plain(&rule.name),
            if rule.enabled {
                severity(rule.severity)
            } else {
                dim("off")
            },
            plain(format!(
                "{origin}{}",
                if rule.changed { ", changed" } else { "" }
            )),
            plain(or_dash(rule.service.as_ref())),
            plain(humantime::format_duration(wait)),
            plain(&rule.condition),
        ]
    });
    Text::table(["RULE", "SEVERITY", "FROM", "SERVICE", "FOR", "WHEN"], rows)
}

pub(crate) fn silences(silences: &[Silence]) -> Text {
    if silences.is_empty() {
        return Text::of([plain("Nothing is silenced.")]);
    }
    let rows = silences.iter().map(|silence| {
        [
            plain(silence.id),
            plain(&silence.cluster),
            plain(&silence.matches),
            plain(time(silence.ends_at)),
            plain(&silence.user),
            plain(&silence.note),
        ]
    });
    Text::table(["ID", "CLUSTER", "SILENCES", "UNTIL", "USER", "NOTE"], rows)
}

pub(crate) fn receivers(receivers: &[Receiver]) -> Text {
    if receivers.is_empty() {
        let advice = "Alerts are sent nowhere. Add a receiver with `howdah alert receiver set`.";
        return Text::of([plain(advice)]);
    }
    let rows = receivers.iter().map(|receiver| {
        [
            plain(&receiver.name),
            plain(&receiver.destination),
            plain(
                receiver
                    .cluster
                    .as_ref()
                    .map_or("all", |name| name.as_str()),
            ),
            plain(receiver.severity),
            plain(receiver.waiting),
            plain(or_dash(receiver.delivered_at.map(time))),
            red(receiver.failure.as_deref().unwrap_or_default()),
        ]
    });
    let headings = [
        "RECEIVER",
        "DESTINATION",
        "CLUSTER",
        "SEVERITY",
        "WAITING",
        "DELIVERED",
        "FAILURE",
    ];
    Text::table(headings, rows)
}
