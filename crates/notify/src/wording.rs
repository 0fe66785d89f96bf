//! Notices as text for people.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use howdah_protocol::receiver::{AlertEvent, Notice};

const MAX_SUBJECT_BYTES: usize = 160;

/// One for each notice.
pub(crate) fn lines(notices: &[Notice]) -> String {
    Vec::from_iter(notices.iter().map(line)).join("\n")
}

/// The gravest news, and how much more there is.
pub(crate) fn subject(notices: &[Notice]) -> String {
    let gravity = |notice: &&Notice| (notice.event == AlertEvent::Opened, notice.alert.severity);
    let gravest = notices.iter().rev().max_by_key(gravity);
    let mut subject = gravest.map(line).unwrap_or_default();
    subject.truncate(subject.floor_char_boundary(MAX_SUBJECT_BYTES));
    match notices.len() {
        0 | 1 => subject,
        count => format!("{subject} (and {} more)", count - 1),
    }
}

pub(crate) fn letter(notices: &[Notice]) -> String {
    let paragraphs = notices.iter().map(|notice| {
        let alert = &notice.alert;
        let written = |at| humantime::format_rfc3339_seconds(time_of(at));
        let closed = alert.closed_at.map(written);
        format!(
            "{}\n  Alert {} of rule {}, opened {}{}\n\n",
            line(notice),
            alert.id,
            alert.rule,
            written(alert.opened_at),
            closed.map_or_else(String::new, |at| format!(", closed {at}")),
        )
    });
    String::from_iter(paragraphs) + "`howdah doctor` says what is wrong now, and what to do.\n"
}

fn line(Notice { event, alert, .. }: &Notice) -> String {
    let news = match event {
        AlertEvent::Opened => alert.severity.to_string().to_uppercase(),
        AlertEvent::Closed => "RESOLVED".to_owned(),
    };
    format!("[{news}] {}: {}", alert.subject.cluster, alert.summary)
}

pub(crate) fn time_of(millis: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(millis.try_into().unwrap_or(0))
}
