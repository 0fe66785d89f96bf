//! The frame around every page.

use askama::Template;
use axum::Extension;
use axum::http::header::CONTENT_LENGTH;
use axum::response::{self, IntoResponse, Response};
use howdah_protocol::status::ServiceStatus;

use crate::assets;
use crate::glance::{self, Glance};
use crate::language::{Language, Translate as _};
use crate::reader::{Reader, Theme};
use crate::section::{self, Section};
use crate::ui::{self, Badged as _, Html};

#[derive(Clone)]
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
    glance: &'a Glance,
}

impl Frame<'_> {
    fn is_about(&self, service: &ServiceStatus) -> bool {
        self.page.section == Section::Service(service.cluster.clone(), service.name.clone())
    }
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

/// The frame needs data of its own, so the page travels unrendered until it meets [`framed`].
impl IntoResponse for Page {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

/// Leaves any other answer than a page as it is, and then does not wait for the glance.
pub(crate) async fn framed(response: Response, glance: impl Future<Output = Glance>) -> Response {
    let (mut parts, body) = response.into_parts();
    let Some(page) = parts.extensions.remove::<Page>() else {
        return Response::from_parts(parts, body);
    };
    parts.headers.remove(CONTENT_LENGTH);
    let glance = glance.await;
    let markup = Html::of(&Frame {
        page: &page,
        reader: &Reader::current(),
        glance: &glance,
    });
    (parts, response::Html(String::from(markup))).into_response()
}
