//! Tabs, and the steps of a wizard. Each is a page with its own URL.

use std::borrow::Borrow;
use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;

use crate::language::Translate as _;

#[derive(Default, Template)]
#[template(path = "ui/tabs.html")]
pub struct Tabs {
    tabs: Vec<Tab>,
}

struct Tab {
    label: String,
    href: String,
    current: bool,
}

impl Tabs {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn tab(
        mut self,
        label: impl Display,
        href: impl Display,
        current: impl Borrow<bool>,
    ) -> Self {
        self.tabs.push(Tab {
            label: label.to_string(),
            href: href.to_string(),
            current: *current.borrow(),
        });
        self
    }
}

impl HtmlSafe for Tabs {}

#[derive(Template)]
#[template(path = "ui/steps.html")]
pub struct Steps {
    labels: Vec<String>,
    current: usize,
}

impl Steps {
    /// `current` counts from 0.
    pub fn new(labels: impl IntoIterator<Item: Display>, current: usize) -> Self {
        let labels = labels.into_iter().map(|label| label.to_string()).collect();
        Self { labels, current }
    }
}

impl HtmlSafe for Steps {}
