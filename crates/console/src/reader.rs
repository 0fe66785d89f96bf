//! Whom a page is rendered for.
//!
//! Every component and every error page needs the language, and many the URL or the session. So
//! these are local to the request's task, rather than an argument of each function. They only
//! shape the markup: rights are checked with the [`Visit`](crate::visit::Visit)'s user.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::Uri;
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Response};

use crate::failure::Failure;
use crate::glance::Glance;
use crate::language::{Language, t};
use crate::session::Session;
use crate::{cookies, guard, page};

pub(crate) const LANGUAGE_COOKIE: &str = "howdah-language";
pub(crate) const THEME_COOKIE: &str = "howdah-theme";

tokio::task_local! {
    static READER: Arc<Reader>;
}

#[derive(Clone, Default)]
pub(crate) struct Reader {
    pub language: Language,
    pub theme: Theme,
    pub uri: Uri,
    /// Whether the URL gives this page again. That of a form's target does not.
    pub can_return: bool,
    pub session: Option<Session>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

impl Theme {
    pub(crate) const ALL: [Self; 3] = [Self::System, Self::Light, Self::Dark];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|theme| theme.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Light => "light",
            Self::Dark => "dark",
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::System => t("Auto", "自动"),
            Self::Light => t("Light", "浅色"),
            Self::Dark => t("Dark", "深色"),
        }
    }
}

impl Reader {
    pub(crate) fn current() -> Arc<Self> {
        READER.try_with(Arc::clone).unwrap_or_default()
    }

    pub(crate) fn during<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        READER.scope(Arc::new(self), work)
    }

    /// Where to come back to after a login or a change of language.
    pub(crate) fn way_back(&self) -> &str {
        let here = self.uri.path_and_query().filter(|_| self.can_return);
        here.map_or(crate::HOME, |here| here.as_str())
    }
}

/// Answers in a task of its own, so that a browser that leaves cannot cut a change off from its
/// audit record.
pub(crate) async fn attend(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let wishes = [
        cookies::read(headers, LANGUAGE_COOKIE),
        guard::text(headers, "accept-language"),
    ];
    let language = wishes.into_iter().flatten().find_map(Language::first_of);
    let theme = cookies::read(headers, THEME_COOKIE).and_then(Theme::named);
    let reader = Reader {
        language: language.unwrap_or_default(),
        theme: theme.unwrap_or_default(),
        uri: request.uri().clone(),
        can_return: request.method().is_safe(),
        session: None,
    };
    let answer = tokio::spawn(reader.clone().during(next.run(request))).await;
    let finish = async {
        let answer = answer.unwrap_or_else(|_| {
            Failure::new("internal", "the server failed while answering").into_response()
        });
        page::framed(answer, async { Glance::default() }).await
    };
    reader.during(finish).await
}
