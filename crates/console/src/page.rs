//! The frame around every page.

use askama::Template;
use axum::response::{self, IntoResponse, Response};

use crate::assets;
use crate::language::{Language, Translate as _};
use crate::reader::{Reader, Theme};
use crate::section::{self, Section};
use crate::ui::{self, Html};

pub(crate) struct Page {
    section: Section,
    title: String,
    crumbs: Vec<(String, String)>,
    beside: Html,
    actions: Html,
    body: Html,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    page: &'a Page,
    reader: &'a Reader,
}

impl Page {
    pub(crate) fn new(section: Section, title: impl ToString, body: &impl Template) -> Self {
        Self {
            section,
            title: title.to_string(),
            crumbs: Vec::new(),
            beside: Html::default(),
            actions: Html::default(),
            body: Html::of(body),
        }
    }

    /// Adds a page above this one, from the top down.
    pub(crate) fn crumb(mut self, label: impl ToString, href: impl ToString) -> Self {
        self.crumbs.push((label.to_string(), href.to_string()));
        self
    }

    /// What follows the title, such as a badge. It is live if anything else on the page is.
    pub(crate) fn beside(self, beside: Html) -> Self {
        Self { beside, ..self }
    }

    /// The buttons at the top, which are live in the same way.
    pub(crate) fn actions(self, actions: Html) -> Self {
        Self { actions, ..self }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let frame = Frame {
            page: &self,
            reader: &Reader::current(),
        };
        response::Html(String::from(Html::of(&frame))).into_response()
    }
}
