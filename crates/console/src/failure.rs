//! Problems as pages.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use howdah_protocol::error::Problem;

use crate::language::{Translate as _, t};
use crate::page::Page;
use crate::section::Section;
use crate::ui;

pub(crate) type Reply<T> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure(Box<Problem>);

#[derive(Template)]
#[template(path = "failure.html")]
struct Explanation<'a> {
    problem: &'a Problem,
    advice: &'a str,
}

impl Failure {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self(Box::new(Problem::new(code, message)))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new("invalid-request", message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new("not-found", message)
    }

    /// For a page that shows it beside the form that caused it.
    pub(crate) fn into_problem(self) -> Problem {
        *self.0
    }
}

impl<E: Into<howdah_control::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(Box::new(error.into().into()))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let problem = &self.into_problem();
        let status = StatusCode::from_u16(problem.http_status()).expect("each is a valid status");
        let (title, advice) = match status {
            StatusCode::NOT_FOUND => (
                t("Not found", "未找到"),
                t(
                    "It may have been removed, or belong to a project in which you have no role.",
                    "它可能已被删除，或属于您无权访问的项目。",
                ),
            ),
            StatusCode::FORBIDDEN => (
                t("Not allowed", "没有权限"),
                t("Nothing was changed.", "未做任何更改。"),
            ),
            _ if status.is_client_error() => (
                t("Refused", "请求被拒绝"),
                t(
                    "Nothing was changed. Go back, put it right and try again.",
                    "未做任何更改。请返回修正后重试。",
                ),
            ),
            _ => (
                t("Something went wrong", "出错了"),
                t(
                    "Try again. If it goes on, read the server's log.",
                    "请重试。若问题持续，请查看服务器日志。",
                ),
            ),
        };
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!("{problem}");
        }
        let page = Page::new(Section::None, title, &Explanation { problem, advice });
        (status, page).into_response()
    }
}
