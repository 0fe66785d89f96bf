//! What a search has found, and which hosts fit.

use console::measure_text_width;
use howdah_model::query::{FIELDS, Query};
use howdah_model::requirement::in_brief;
use howdah_protocol::directory::Matches;
use howdah_protocol::search::{Document, Facet, SearchRequest, SearchResults, TAGS_FACET};

use super::{count, or_dash, some_of};
use crate::terminal::text::{Span, Text, bold, cyan, dim, green, plain, red};

const MOST_KEYS: usize = 6;
const ABOUT_WIDTH: usize = 60;
/// How much of a long query is shown on either side of its mistake.
const CONTEXT: usize = 60;

pub(crate) fn results(results: &SearchResults, request: &SearchRequest, query: &Query) -> Text {
    let mut text = Text::default();
    if !results.hits.is_empty() {
        let documents = Vec::from_iter(results.hits.iter().map(|hit| &hit.document));
        text.append(table(&documents, &keys_of(request, query)));
    }
    let (total, end) = (results.total as usize, request.offset + results.hits.len());
    let found = count(total, "resource");
    text.line([dim(match results.hits.len() {
        _ if total == 0 => "Nothing matches.".to_owned(),
        0 if request.offset >= total => format!(
            "{found} in all; --offset {} is past the end.",
            request.offset
        ),
        shown if shown == 0 || shown == total => format!("{found} in all."),
        _ if end == total => format!("{} to {end} of {found}.", request.offset + 1),
        _ => format!(
            "{} to {end} of {found}; read on with --offset {end}.",
            request.offset + 1
        ),
    })]);
    for facet in results.facets.iter().filter(|_| total > 0) {
        let heading = if facet.key == TAGS_FACET {
            "tags"
        } else {
            &facet.key
        };
        text.section(heading, values_of(facet));
    }
    text
}

/// Those that the user asked about, and so wants to see.
fn keys_of<'a>(request: &'a SearchRequest, query: &'a Query) -> Vec<&'a str> {
    let sorted = request
        .sort
        .split(',')
        .map(|key| key.trim().trim_start_matches('-'));
    let mut keys = Vec::new();
    for key in query
        .conditions()
        .into_iter()
        .filter_map(Query::key)
        .chain(sorted)
    {
        if !key.is_empty() && !FIELDS.contains(&key) && !keys.contains(&key) {
            keys.push(key);
        }
    }
    keys.truncate(MOST_KEYS);
    keys
}

fn table(documents: &[&Document], keys: &[&str]) -> Text {
    let has_about = documents.iter().any(|it| !about(it).is_empty());
    let headings = ["RESOURCE", "PROJECT"]
        .into_iter()
        .chain(keys.iter().copied());
    let headings = headings.chain(has_about.then_some("ABOUT"));
    let mut rows = vec![Vec::from_iter(headings.map(|it| dim(it.to_uppercase())))];
    for document in documents {
        let name = format!("{}/{}", document.resource_type, document.id);
        let mut row = vec![cyan(name), plain(or_dash(document.project.as_ref()))];
        row.extend(keys.iter().map(|key| cell(document, key)));
        row.push(plain(about(document)));
        rows.push(row);
    }
    Text::columns(rows)
}

fn cell(document: &Document, key: &str) -> Span {
    let terms = document.terms().into_iter().filter(|term| term.key == key);
    match Vec::from_iter(terms.map(|term| term.text.unwrap_or("yes".into())))[..] {
        [] => dim("-"),
        ref values => plain(shortened(&some_of(values))),
    }
}

/// Its name, unless its id tells that, and its description.
fn about(document: &Document) -> String {
    let name = &document.name;
    let is_told = (document.id.split('/')).any(|part| part.eq_ignore_ascii_case(name));
    let parts = [if is_told { "" } else { name }, &document.description];
    shortened(&Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join(": "))
}

fn shortened(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    match line.char_indices().nth(ABOUT_WIDTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

fn values_of(facet: &Facet) -> Text {
    let rows = facet
        .values
        .iter()
        .map(|it| [plain(&it.value), plain(it.count)]);
    let mut text = Text::columns(rows);
    match facet.omitted {
        0 if text.is_empty() => text.line([dim("none")]),
        0 => {}
        omitted => text.line([dim(format!("and {omitted} more"))]),
    }
    text
}

/// The query, with a mark under one of its columns.
pub(crate) fn caret(query: &str, column: usize) -> Text {
    let letters = query
        .chars()
        .map(|it| if it.is_control() { ' ' } else { it });
    let mut letters = letters.skip(column.saturating_sub(CONTEXT + 1));
    let before = String::from_iter(letters.by_ref().take((column - 1).min(CONTEXT)));
    let margin = " ".repeat(measure_text_width(&before));
    let mut text = Text::of([
        plain(before),
        plain(String::from_iter(letters.take(CONTEXT))),
    ]);
    text.line([plain(margin), red("^")]);
    text.indented()
}

pub(crate) fn matches(matches: &Matches) -> Text {
    let fitting = matches.hosts.iter().filter(|host| host.fits);
    let fitting = Vec::from_iter(fitting.map(|it| it.host.clone()));
    let (hosts, verb) = (
        count(matches.hosts.len(), "host"),
        match fitting.len() {
            1 => "meets",
            _ => "meet",
        },
    );
    let mut text = Text::of([
        plain(format!("{} of {hosts} {verb} ", fitting.len())),
        bold(match matches.requirement.as_str() {
            "" => "the empty requirement",
            requirement => requirement,
        }),
    ]);
    let names = (!fitting.is_empty()).then(|| [green(in_brief(&fitting))]);
    text.section("Fit", names.into_iter().collect());
    let refusals = matches.refusals.iter();
    let rows = refusals.map(|it| [plain(in_brief(&it.hosts)), plain(&it.reason)]);
    text.section("Do not fit", Text::columns(rows));
    text
}
