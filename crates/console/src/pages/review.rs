//! Reading a stored plan, and applying it. Every form that changes a cluster leads here.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use howdah_protocol::plan::Plan;

use crate::prelude::*;

const MAX_COMMANDS: usize = 64;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/plans/{plan}", get(show).post(apply))
}

/// The commands that do what the latest plans do, by their ids. They are not in the URL, where
/// whoever sends a link could put any command.
#[derive(Default)]
pub(crate) struct Commands(Mutex<VecDeque<(String, Command)>>);

impl Commands {
    pub(crate) fn remember(&self, plan: &str, command: Command) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.push_front((plan.to_owned(), command));
        known.truncate(MAX_COMMANDS);
    }

    fn of(&self, plan: &str) -> Option<Command> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        (known.iter()).find_map(|(id, command)| (id == plan).then(|| command.clone()))
    }
}

#[derive(Template)]
#[template(path = "review.html")]
struct Review<'a> {
    plan: &'a Plan,
    command: Option<Command>,
}

async fn show(visit: Visit, Path(id): Path<String>) -> Reply<Page> {
    let plan = &visit.control.stored_plan(&visit.user, &id).await?;
    let command = visit.commands.of(&id);
    let title = t("Review the plan", "审阅变更计划");
    let page = Page::new(Section::None, title, &Review { plan, command });
    Ok(page.crumb(&plan.cluster, format!("/console?cluster={}", plan.cluster)))
}

async fn apply(visit: Visit, Path(id): Path<String>, form: Fields) -> Reply<Redirect> {
    let plan = visit.control.stored_plan(&visit.user, &id).await?;
    if plan.takes_something_away() && form.get("consent").is_none() {
        return Err(Failure::invalid(t(
            "this plan takes something away: confirm that you have read it",
            "此计划包含移除操作：请先确认已阅读",
        )));
    }
    let note = form.get("note").map(str::to_owned);
    let submitted = visit.control.apply(&visit.user, &id, note).await?;
    Ok(ui::after(&plan.cluster, submitted))
}
