//! Markup that is safe to put in a page.

use std::fmt;

use askama::Template;
use askama::filters::HtmlSafe;

/// It can be made only from a template, so no text gets into one unescaped.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Html(String);

impl Html {
    pub fn of(template: &impl Template) -> Self {
        Self(template.render().expect("no value's `Display` fails"))
    }

    pub fn text(text: impl fmt::Display) -> Self {
        #[derive(Template)]
        #[template(ext = "html", source = "{{ self.0 }}")]
        struct Text(String);

        Self::of(&Text(text.to_string()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(String::from).collect())
    }
}

impl From<Html> for String {
    fn from(html: Html) -> Self {
        html.0
    }
}

impl fmt::Display for Html {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl HtmlSafe for Html {}
