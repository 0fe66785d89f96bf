//! Namespaces, imports and providers.

use std::collections::BTreeMap;

use howdah_protocol::dictionary::{
    ImportOutcome, ImportedNamespace, NamespaceEntry, NamespaceSummary, Property, ProviderStatus,
    Visibility,
};

use super::{count, or_dash, time};
use crate::terminal::text::{Text, bold, cyan, dim, green, plain, red, yellow};

pub(crate) fn namespaces(namespaces: &[NamespaceSummary]) -> Text {
    if namespaces.is_empty() {
        return Text::of([plain("No namespace matches.")]);
    }
    let rows = namespaces.iter().map(|it| {
        [
            plain(&it.namespace),
            plain(&it.provider),
            plain(access(it.visibility, it.owner.as_deref(), it.protected)),
            plain(it.properties),
            plain(it.objects),
            plain(it.tags),
            plain(it.resource_types.join(", ")),
        ]
    });
    let headings = [
        "NAMESPACE",
        "PROVIDER",
        "ACCESS",
        "PROPERTIES",
        "OBJECTS",
        "TAGS",
        "APPLIES TO",
    ];
    Text::table(headings, rows)
}

pub(crate) fn namespace(entry: &NamespaceEntry) -> Text {
    let it = &entry.definition;
    let title = it
        .display_name
        .iter()
        .map(|name| plain(format!("  {name}")));
    let mut text = Text::of([bold(&it.name)].into_iter().chain(title));
    let access = access(it.visibility, it.owner.as_deref(), it.protected);
    text.line([dim(format!("{access}; provider {}", entry.provider))]);
    text.paragraph(prose(it.description.as_deref()));

    let associations = it.associations.iter().map(|association| {
        let labelled = |label, value: &Option<String>| {
            plain(
                value
                    .as_ref()
                    .map_or(String::new(), |it| format!("{label} {it}")),
            )
        };
        [
            plain(&association.name),
            labelled("prefix", &association.prefix),
            labelled("target", &association.properties_target),
        ]
    });
    text.section("Applies to", Text::columns(associations));
    text.section("Properties", properties(&it.properties, &[]));
    for object in &it.objects {
        let mut body = prose(object.description.as_deref());
        let required = Vec::from_iter(object.required_keys());
        body.paragraph(properties(&object.properties, &required));
        if body.is_empty() {
            body.line([dim("no properties")]);
        }
        text.section(&format!("Object {}", object.name), body);
    }
    let tags = it.tags.iter().map(|tag| [cyan(&tag.name)]);
    text.section("Tags", tags.collect());
    text
}

pub(crate) fn imported(imported: &[ImportedNamespace]) -> Text {
    let rows = imported.iter().map(|it| {
        let outcome = match it.outcome {
            ImportOutcome::Created => green("created"),
            ImportOutcome::Replaced => yellow("replaced"),
            ImportOutcome::Unchanged => dim("unchanged"),
        };
        let access = access(it.visibility, it.owner.as_deref(), false);
        [outcome, plain(&it.namespace), dim(access)]
    });
    let mut text = Text::columns(rows);
    let stored = (imported.iter()).filter(|it| it.outcome != ImportOutcome::Unchanged);
    text.line([plain(match stored.count() {
        0 => "Nothing changed.".to_owned(),
        stored => format!("Imported {}.", count(stored, "namespace")),
    })]);
    text
}

pub(crate) fn notes(imported: &[ImportedNamespace]) -> Text {
    let notes = (imported.iter()).flat_map(|it| it.notes.iter().map(move |note| (&it.file, note)));
    (notes.map(|(file, note)| [cyan("note: "), plain(format!("{file}: {note}"))])).collect()
}

pub(crate) fn providers(providers: &[ProviderStatus]) -> Text {
    let rows = providers.iter().map(|it| {
        let state = match (&it.failure, it.problems.len()) {
            (Some(_), _) => red("failing"),
            (None, 0) => green("ok"),
            (None, problems) => yellow(count(problems, "problem")),
        };
        [
            plain(&it.name),
            plain(it.kind),
            state,
            plain(it.namespaces),
            plain(or_dash(it.read_at.map(time))),
            plain(it.location.as_deref().unwrap_or_default()),
        ]
    });
    let headings = [
        "PROVIDER",
        "KIND",
        "STATE",
        "NAMESPACES",
        "READ",
        "LOCATION",
    ];
    let mut text = Text::table(headings, rows);
    for provider in providers {
        let failure = provider.failure.iter().map(|failure| [red(failure)]);
        let problems = provider.problems.iter().flat_map(|it| it.lines());
        let lines = failure.chain(problems.map(|line| [plain(line)]));
        text.section(provider.name.as_str(), lines.collect());
    }
    text
}

fn access(visibility: Visibility, owner: Option<&str>, is_protected: bool) -> String {
    let protection = if is_protected { ", protected" } else { "" };
    match visibility {
        Visibility::Public => format!("public{protection}"),
        Visibility::Private => format!("private to {}{protection}", or_dash(owner)),
    }
}

fn properties(properties: &BTreeMap<String, Property>, required: &[&String]) -> Text {
    let mut text = Text::default();
    for (key, property) in properties {
        let mut rules = vec![property.allowed()];
        rules.extend(property.default.iter().map(|it| format!("default {it}")));
        rules.extend(required.contains(&key).then(|| "required".to_owned()));
        rules.extend(property.is_readonly().then(|| "read-only".to_owned()));
        text.line([cyan(key), plain(format!("  {}", rules.join("; ")))]);
        let meaning = property.description.as_deref().filter(|it| !it.is_empty());
        let title = property.title.trim().trim_end_matches('.');
        let about = meaning.map_or(title.to_owned(), |it| format!("{title}: {it}"));
        text.append(prose(Some(&about)).indented());
    }
    text
}

/// Broken into lines between words.
fn prose(text: Option<&str>) -> Text {
    const WIDTH: usize = 90;

    let mut lines: Vec<String> = Vec::new();
    for word in text.unwrap_or_default().split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < WIDTH => {
                line.extend([" ", word]);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.into_iter().map(|line| [plain(line)]).collect()
}
