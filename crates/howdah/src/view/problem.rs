//! Errors, warnings and diagnostics.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use howdah_model::{Diagnostic, Severity};
use howdah_protocol::error::Problem;

use super::count;
use crate::terminal::text::{Span, Text, bold, cyan, plain, red, yellow};

/// The diagnostics are shown apart, so here they are only counted.
pub(crate) fn error(problem: &Problem) -> Text {
    let errors = problem
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.severity == Severity::Error);
    match errors.count() {
        0 => labelled(red("error: "), problem),
        _ if problem.code == howdah_planner::OUTAGE => Text::of([
            red("error: "),
            plain("this would cause an outage; nothing was changed"),
        ]),
        errors => Text::of([
            red("error: "),
            plain(format!(
                "found {}; nothing was changed",
                count(errors, "mistake")
            )),
        ]),
    }
}

/// With its diagnostics, for a problem that is part of a result.
pub(crate) fn in_full(problem: &Problem) -> Text {
    match problem.diagnostics.is_empty() {
        true => error(problem),
        false => diagnostics(&problem.diagnostics, super::source::line_of),
    }
}

pub(crate) fn warning(problem: &Problem) -> Text {
    labelled(yellow("warning: "), problem)
}

fn labelled(label: Span, problem: &Problem) -> Text {
    let mut lines = problem.message.lines();
    let mut text = Text::of([label, plain(lines.next().unwrap_or_default())]);
    text.append(lines.map(|line| [plain(line)]).collect::<Text>().indented());
    for hint in problem.hint.iter().flat_map(|hint| hint.lines()) {
        text.line([cyan("hint: "), plain(hint)]);
    }
    text
}

/// `source_line` gives the line that a diagnostic points at, if that may be shown.
pub(crate) fn diagnostics(
    diagnostics: &[Diagnostic],
    source_line: impl Fn(&Diagnostic) -> Option<String>,
) -> Text {
    let mut text = Text::default();
    for diagnostic in diagnostics {
        let report = report(diagnostic, source_line(diagnostic).as_deref());
        let mut lines = report.lines();
        let title = lines.next().unwrap_or_default();
        let (label, message) = title.split_at(title.find(':').unwrap_or_default());
        let colour = match diagnostic.severity {
            Severity::Error => red(label),
            Severity::Warning => yellow(label),
        };
        text.line([colour, bold(message)]);
        text.append(lines.map(|line| [plain(line)]).collect());
        text.line([]);
    }
    text
}

fn report(diagnostic: &Diagnostic, source_line: Option<&str>) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let (line, column) = (diagnostic.line as usize, diagnostic.column as usize);
    let group = Group::with_title(
        level
            .primary_title(&diagnostic.message)
            .id(&diagnostic.code),
    );
    let marked = source_line.and_then(|source| Some((source, word_at(source, column)?)));
    let group = match marked {
        Some((source, word)) => group.element(
            Snippet::source(source)
                .path(&diagnostic.file)
                .line_start(line)
                .annotation(AnnotationKind::Primary.span(word)),
        ),
        None if is_made_up(&diagnostic.file) => group,
        None => group.element(
            Origin::path(&diagnostic.file)
                .line(line)
                .char_column(column),
        ),
    };
    let help = diagnostic.hint.iter().map(|hint| Level::HELP.message(hint));
    Renderer::plain().render(&[group.elements(help)])
}

/// Such as `(edit)`, in which nobody can look up a line.
fn is_made_up(file: &str) -> bool {
    file.starts_with('(') && file.ends_with(')')
}

/// The bytes of the word that starts at a column. Columns count characters.
fn word_at(line: &str, column: usize) -> Option<std::ops::Range<usize>> {
    let (start, _) = line.char_indices().nth(column.checked_sub(1)?)?;
    let ends_word = |character: char| character.is_whitespace() || ":,]}".contains(character);
    Some(
        start
            ..line[start..]
                .find(ends_word)
                .map_or(line.len(), |length| start + length),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn diagnostics_with_and_without_their_line() {
        let at =
            |line, column, severity, code: &str, message: &str, hint: Option<&str>| Diagnostic {
                file: "cluster.yaml".to_owned(),
                line,
                column,
                severity,
                code: code.to_owned(),
                message: message.to_owned(),
                hint: hint.map(str::to_owned),
                excerpt: None,
                refusals: Vec::new(),
            };
        let problem = Problem::invalid_file(vec![
            at(
                4,
                16,
                Severity::Error,
                "unknown-host",
                "there is no host `nod2`",
                Some("did you mean `node2`?"),
            ),
            at(
                4,
                900,
                Severity::Warning,
                "even-quorum",
                "2 members survive no failure",
                None,
            ),
            at(
                9,
                7,
                Severity::Error,
                "unknown-item",
                "there is no item `pasword`",
                Some("did you mean `password`?"),
            ),
        ]);
        let mut text = diagnostics(&problem.diagnostics, |diagnostic| {
            (diagnostic.line == 4).then(|| "      WEB: [é, nod2]".to_owned())
        });
        text.append(error(&problem));
        insta::assert_snapshot!(text.render(false));
    }
}
