//! Asking for the user's word where a change would cost a role its quorum or its last replica.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Response};
use howdah_protocol::error::Problem;
use howdah_protocol::plan::Plan;

use crate::prelude::*;

/// The start of the name of each field that holds a secret.
pub(super) const SECRET: &str = "secret.";
/// A refusal names it, with the role, in its hint.
const OPTION: &str = "--allow-outage";
const ALLOWED: &str = "allowOutage";

/// Sends the refused form again, with the outages that the user ticks.
#[derive(Template)]
#[template(path = "outage.html")]
pub(super) struct Question<'a> {
    pub problem: &'a Problem,
    pub form: &'a Fields,
    pub method: &'a str,
}

impl Question<'_> {
    fn roles(&self) -> BTreeSet<&str> {
        let hints = self
            .problem
            .diagnostics
            .iter()
            .flat_map(|found| &found.hint);
        (hints.filter_map(|hint| Some(hint.split_once(OPTION)?.1.trim()))).collect()
    }

    /// No page holds a secret, so those are typed again.
    fn fields(&self, secret: bool) -> Vec<(&str, &str)> {
        let is_wanted = |(name, value): &(&str, &str)| match secret {
            true => name.starts_with(SECRET) && !value.is_empty(),
            false => !name.starts_with(SECRET),
        };
        self.form.pairs().filter(is_wanted).collect()
    }
}

pub(super) fn allowed(form: &Fields) -> BTreeSet<String> {
    form.all(ALLOWED).map(String::from).collect()
}

pub(super) fn allowing(command: Command, form: &Fields) -> Command {
    (form.all(ALLOWED)).fold(command, |it, role| it.option(OPTION, role))
}

/// Leads to the plan, or asks about the outage for which it was refused.
pub(super) fn review_or_ask(
    visit: &Visit,
    form: &Fields,
    planned: howdah_control::Result<Plan>,
    command: Command,
) -> Result<Response, Box<Problem>> {
    match planned.map_err(Problem::from) {
        Ok(plan) => Ok(visit.review(&plan, command).into_response()),
        Err(ref problem) if problem.code == "outage" => {
            let question = Question {
                problem,
                form,
                method: "post",
            };
            let title = t("This would cause an outage", "此变更会导致服务中断");
            let page = Page::new(Section::None, title, &question);
            Ok((StatusCode::CONFLICT, page).into_response())
        }
        Err(problem) => Err(Box::new(problem)),
    }
}

/// For a form that has nothing to put right, so that any other refusal is a page of its own.
pub(super) fn review(
    visit: &Visit,
    form: &Fields,
    planned: howdah_control::Result<Plan>,
    command: Command,
) -> Reply<Response> {
    let answer = review_or_ask(visit, form, planned, allowing(command, form));
    answer.map_err(|problem| Failure::from(*problem))
}

/// A form's own page again, which shows why it was refused.
pub(super) fn refused(problem: &Problem, page: Page) -> Response {
    let status = StatusCode::from_u16(problem.http_status());
    (status.unwrap_or(StatusCode::BAD_REQUEST), page).into_response()
}
