//! What `howdah doctor` has found.

use std::collections::BTreeSet;

use howdah_protocol::doctor::Diagnosis;

use super::alert::severity;
use crate::terminal::text::{Text, bold, cyan, dim, green, plain};

pub(crate) fn report(
    Diagnosis {
        ailments,
        unchecked,
    }: &Diagnosis,
) -> Text {
    let mut text = Text::default();
    if ailments.is_empty() {
        text.line([green("Found nothing wrong.")]);
    }
    let clusters = BTreeSet::from_iter(ailments.iter().flat_map(|ailment| &ailment.cluster));
    for ailment in ailments {
        let cluster = ailment.cluster.as_ref().filter(|_| clusters.len() > 1);
        let place = cluster.map_or_else(|| ": ".to_owned(), |name| format!(" in {name}: "));
        let mut entry = Text::of([
            severity(ailment.severity),
            plain(place),
            bold(&ailment.problem),
        ]);
        for line in &ailment.evidence {
            entry.line([dim("  | "), plain(line)]);
        }
        entry.line([cyan("  fix: "), plain(&ailment.fix)]);
        text.paragraph(entry);
    }
    text.section(
        "Not checked",
        unchecked.iter().map(|what| [plain(what)]).collect(),
    );
    text
}
