//! A resource's capabilities, and what a change of tags came to.

use howdah_protocol::directory::{Origin, ResourceView, TagRequest, Tagged};
use serde_json::Value;

use super::{count, some_of};
use crate::terminal::text::{Text, bold, cyan, dim, plain, yellow};

pub(crate) fn resource(shown: &ResourceView) -> Text {
    let belonging = match (&shown.project, shown.public) {
        (Some(project), true) => format!("  project {project}, public"),
        (Some(project), false) => format!("  project {project}"),
        (None, _) => String::new(),
    };
    let mut text = Text::of([bold(&shown.resource), dim(belonging)]);
    text.append(
        shown
            .description
            .lines()
            .map(|line| [plain(line)])
            .collect(),
    );
    let mut rows = Vec::new();
    for it in &shown.capabilities {
        let origin = match it.origin {
            Origin::Group => plain(format!("group {}", it.groups.join(", "))),
            Origin::Tag => plain(it.origin),
            _ => dim(it.origin),
        };
        rows.push([cyan(&it.key), origin, plain(value(&it.value))]);
        if let Some(hidden) = shown.tags.get(&it.key).filter(|_| it.origin != Origin::Tag) {
            rows.push([dim(&it.key), yellow("tag, hidden"), dim(value(hidden))]);
        }
    }
    text.paragraph(match rows.is_empty() {
        true => Text::of([plain("It has no capabilities.")]),
        false => Text::table(["KEY", "ORIGIN", "VALUE"], rows),
    });
    text
}

pub(crate) fn tagged(tagged: &Tagged, request: &TagRequest) -> Text {
    let same = match tagged.unchanged.len() {
        0 => String::new(),
        same => format!(" {} needed no change.", count(same, "other")),
    };
    let mut text = Text::of([plain(match tagged.changed.is_empty() {
        true => "Nothing changed.".to_owned(),
        false => format!("Changed the tags of {}.{same}", some_of(&tagged.changed)),
    })]);
    let set = request.set.iter().map(|(key, given)| match given {
        Value::Null => [cyan(key), dim("a plain tag")],
        given => [cyan(key), plain(value(given))],
    });
    if !tagged.changed.is_empty() {
        text.append(Text::columns(set).indented());
    }
    text
}

fn value(given: &Value) -> String {
    match given {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => some_of(items.iter().map(value)),
        other => other.to_string(),
    }
}
