//! Messages: notices, problems, and what stands in for an empty list.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use howdah_model::Diagnostic;
use howdah_protocol::error::Problem;

use super::{Html, Tone};
use crate::language::Translate as _;

/// A sentence whose `quoted` parts are code, as in all of Howdah's messages.
pub fn prose(text: impl Display) -> Html {
    #[derive(Template)]
    #[template(path = "ui/prose.html")]
    struct Prose<'a> {
        parts: Vec<&'a str>,
    }

    let text = text.to_string();
    let parts = Vec::from_iter(text.split('`'));
    match parts.len() % 2 {
        1 => Html::of(&Prose { parts }),
        _ => Html::text(&text),
    }
}

pub fn notice(tone: Tone, text: impl Display) -> Html {
    #[derive(Template)]
    #[template(
        ext = "html",
        source = r#"<p class="notice {{ self.0 }}">{{ self.1 }}</p>"#
    )]
    struct Notice(Tone, Html);

    Html::of(&Notice(tone, prose(text)))
}

pub fn problem(problem: &Problem) -> Html {
    #[derive(Template)]
    #[template(path = "ui/problem.html")]
    struct Refusal<'a> {
        problem: &'a Problem,
    }

    Html::of(&Refusal { problem })
}

/// The lines of a refusal that belong at one field: those whose first `quoted` word is its name.
pub fn mistakes_about(problem: &Problem, name: &str) -> String {
    let about = problem.message.lines().filter_map(|line| {
        let (before, quoted) = line.split_once('`')?;
        quoted.strip_prefix(name)?.strip_prefix('`')?;
        // The page shows which resource it is.
        Some(
            line.strip_prefix(before)
                .filter(|_| before.ends_with(": "))
                .unwrap_or(line),
        )
    });
    Vec::from_iter(about).join("\n")
}

/// Errors come first.
pub fn diagnostics(list: &[Diagnostic]) -> Html {
    #[derive(Template)]
    #[template(path = "ui/diagnostics.html")]
    struct Diagnostics<'a> {
        list: Vec<&'a Diagnostic>,
    }

    let mut list = Vec::from_iter(list);
    list.sort_by_key(|found| !found.is_error());
    Html::of(&Diagnostics { list })
}

/// Says why there is nothing to show, and what to do next.
#[derive(Template)]
#[template(path = "ui/empty.html")]
pub struct Empty {
    title: String,
    advice: Html,
    links: Vec<(String, String)>,
}

impl Empty {
    pub fn new(title: impl Display, advice: impl Display) -> Self {
        Self {
            title: title.to_string(),
            advice: prose(advice),
            links: Vec::new(),
        }
    }

    pub fn link(mut self, label: impl Display, href: impl Display) -> Self {
        self.links.push((label.to_string(), href.to_string()));
        self
    }
}

impl HtmlSafe for Empty {}
