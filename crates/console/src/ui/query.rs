//! Queries, and the values of capabilities.

use std::fmt::Display;

use askama::Template;
use howdah_model::query::InvalidQuery;
use serde_json::Value;

use super::{Html, prose, url};

pub fn search_url(query: impl Display) -> String {
    url("/console/search", [("q", query.to_string().as_str())])
}

/// As it is typed. A plain tag's is empty.
pub fn spelled(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The query with a mark where it goes wrong, and why.
pub fn query_mistake(query: &str, mistake: &InvalidQuery) -> Html {
    #[derive(Template)]
    #[template(path = "ui/query_mistake.html")]
    struct Marked {
        before: String,
        at: char,
        after: String,
        why: Html,
    }

    let mut letters = query.chars();
    let before = letters.by_ref().take(mistake.column.saturating_sub(1));
    Html::of(&Marked {
        before: before.collect(),
        at: letters.next().unwrap_or(' '),
        after: letters.collect(),
        why: prose(mistake),
    })
}
