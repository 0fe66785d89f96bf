//! Files that were edited by hand.

use howdah_protocol::drift::{Drift, DriftReport};
use howdah_protocol::plan::hunks;

use super::count;
use super::plan::body;
use crate::terminal::text::{Text, dim, plain, yellow};

pub(crate) fn report(report: &DriftReport) -> Text {
    let mut text = files(&report.files);
    text.paragraph(Text::of([plain(match report.files.len() {
        0 if report.unchecked.is_empty() => "No drift: every file is as Howdah wrote it.".into(),
        0 => "No drift on the hosts that answered.".into(),
        drifted => format!(
            "Drift in {}. The next change overwrites it, and keeps a copy on the host.",
            count(drifted, "file")
        ),
    })]));
    text
}

pub(crate) fn overwritten(drift: &[Drift]) -> Text {
    let mut text = Text::default();
    text.section(
        "Drift that is overwritten, with a copy kept on the host",
        files(drift),
    );
    text
}

fn files(files: &[Drift]) -> Text {
    let mut text = Text::default();
    for file in files {
        let whose = format!("  of {} on {}", file.service, file.host);
        text.line([yellow(format!("! {}", file.path)), dim(whose)]);
        text.append(body(file.note.as_deref(), hunks(&file.diff)));
    }
    text
}
