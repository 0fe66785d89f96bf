//! Types of resource, and what became of a publication.

use howdah_protocol::registry::{KnownType, Published};

use super::some_of;
use crate::terminal::text::{Text, cyan, plain, yellow};

pub(crate) fn types(types: &[KnownType]) -> Text {
    let rows = types.iter().map(|KnownType { definition, keeper }| {
        let source = definition.source.iter().map(|source| {
            format!(
                "{} ({}, token: {})",
                source.url, source.format, source.token
            )
        });
        let sets = definition.metadata_sets.iter();
        let about = ([definition.description.clone()].into_iter().chain(source))
            .chain(sets.map(|set| format!("set {set}")))
            .chain((definition.only_plain_tags).then(|| "only plain tags".to_owned()));
        [
            cyan(&definition.name),
            plain(keeper),
            plain(definition.dictionary_types.join(", ")),
            plain(Vec::from_iter(about.filter(|it| !it.is_empty())).join("; ")),
        ]
    });
    Text::table(["TYPE", "KEPT BY", "IN THE DICTIONARY", "ABOUT"], rows)
}

pub(crate) fn published(published: &Published) -> Text {
    let counts = [
        (published.created, "created"),
        (published.updated, "updated"),
        (published.unchanged, "unchanged"),
        (published.withdrawn, "withdrawn"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts = Vec::from_iter(counts.map(|(count, what)| format!("{count} {what}")));
    let mut text = Text::of([plain(match counts.is_empty() {
        true => "Nothing changed.".to_owned(),
        false => format!("{}.", counts.join(", ")),
    })]);
    for (label, ids) in [
        (
            "Passed over, as no newer than what is stored: ",
            &published.late,
        ),
        ("Not there to withdraw: ", &published.unknown),
    ] {
        if !ids.is_empty() {
            text.line([yellow(label), plain(some_of(ids))]);
        }
    }
    text
}
