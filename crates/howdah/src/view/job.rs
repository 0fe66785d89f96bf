//! Jobs, their logs, and how they ended.

use std::collections::BTreeMap;

use howdah_model::TaskId;
use howdah_protocol::error::Problem;
use howdah_protocol::job::{Job, JobSummary, LogLine, RunState, Stage, Task, stage_title};

use super::{duration, or_dash, time};
use crate::terminal::text::{Span, Text, bold, cyan, dim, green, plain, red, yellow};

const MOST_UNDONE_NAMED: usize = 10;

/// Compensations included.
pub(crate) fn tasks_of(stage: &Stage) -> impl Iterator<Item = &Task> {
    stage
        .task_groups
        .iter()
        .flat_map(|group| group.tasks.iter().chain(&group.compensation))
}

pub(super) fn task_title(task: &Task) -> String {
    match &task.host {
        Some(host) if !task.title.split_whitespace().any(|word| host.matches(word)) => {
            format!("{} on {host}", task.title)
        }
        _ => task.title.clone(),
    }
}

pub(super) fn coloured(state: RunState, text: impl ToString) -> Span {
    match state {
        RunState::Successful => green(text),
        RunState::Running => cyan(text),
        RunState::Warning | RunState::Unsupported | RunState::Cancelled | RunState::Paused => {
            yellow(text)
        }
        RunState::Failed => red(text),
        RunState::Pending | RunState::Skipped => dim(text),
    }
}

pub(super) fn took(start: Option<i64>, end: Option<i64>) -> Option<String> {
    Some(duration(end?.saturating_sub(start?)))
}

pub(crate) fn list(jobs: &[JobSummary]) -> Text {
    let rows = jobs.iter().map(|job| {
        [
            plain(job.id),
            plain(&job.cluster),
            coloured(job.state, job.state),
            plain(&job.user),
            plain(time(job.created_at)),
            plain(or_dash(took(Some(job.created_at), job.finished_at))),
            plain(&job.title),
        ]
    });
    Text::table(
        [
            "JOB", "CLUSTER", "STATE", "USER", "CREATED", "TOOK", "TITLE",
        ],
        rows,
    )
}

pub(crate) fn tree(job: &Job) -> Text {
    let mut text = list(std::slice::from_ref(&job.summary));
    for stage in &job.stages {
        let title = stage_title(&stage.name, &stage.service);
        text.paragraph(Text::of([
            bold(format!("Stage {}: {title}  ", stage.number)),
            coloured(stage.state, stage.state),
        ]));
        for group in &stage.task_groups {
            text.append(Text::of([plain(&group.title)]).indented());
            let undone = group
                .compensation
                .iter()
                .filter(|task| task.started_at.is_some());
            for task in group.tasks.iter().chain(undone) {
                text.append(task_in_tree(task).indented().indented());
            }
        }
    }
    text
}

fn task_in_tree(task: &Task) -> Text {
    let details = [
        Some(format!("task {}", task.id)),
        took(task.started_at, task.finished_at),
        (task.attempts > 1).then(|| format!("{} attempts", task.attempts)),
    ];
    let details: Vec<String> = details.into_iter().flatten().collect();
    let mut text = Text::of([
        coloured(task.state, format!("{:13}", task.state)),
        plain(task_title(task)),
        dim(format!(" ({})", details.join(", "))),
    ]);
    let message = task.message.iter().flat_map(|message| message.lines());
    text.append(
        message
            .map(|line| [plain(" ".repeat(13)), plain(line)])
            .collect(),
    );
    text
}

/// Labels each line of a job's log with its task.
pub(crate) struct LogLabels(BTreeMap<TaskId, String>);

impl LogLabels {
    pub(crate) fn new(job: &Job) -> Self {
        Self(
            job.stages
                .iter()
                .flat_map(tasks_of)
                .map(|task| (task.id, task_title(task)))
                .collect(),
        )
    }

    pub(crate) fn label(&self, line: &LogLine) -> Text {
        let title = self.0.get(&line.task).map_or("", String::as_str);
        let label = || dim(format!("{} {title} | ", time(line.at)));
        line.text
            .split('\n')
            .map(|part| [label(), plain(part)])
            .collect()
    }
}

/// The last word on a job that did not fail.
pub(crate) fn conclusion(job: &Job) -> Text {
    let JobSummary {
        id,
        state,
        created_at,
        finished_at,
        ..
    } = job.summary;
    let time = took(Some(created_at), finished_at)
        .map(|time| format!(" in {time}"))
        .unwrap_or_default();
    if state != RunState::Warning {
        return Text::of([green(format!("Job {id} done{time}."))]);
    }
    let mut text = Text::of([yellow(format!("Job {id} done{time}, with warnings."))]);
    let setbacks = setbacks(job.stages.iter());
    text.append(
        setbacks
            .iter()
            .map(|line| [plain(line)])
            .collect::<Text>()
            .indented(),
    );
    text
}

/// What went wrong in a job that failed or was cancelled, and how to go on.
pub(crate) fn failure(job: &Job) -> Problem {
    let JobSummary {
        id, state, title, ..
    } = &job.summary;
    let (code, verb) = match state {
        RunState::Cancelled => ("job-cancelled", "was cancelled"),
        _ => ("job-failed", "failed"),
    };
    let mut lines = vec![format!("job {id} ({title}) {verb}")];
    lines.extend(setbacks(
        job.stages
            .iter()
            .filter(|stage| stage.state != RunState::Skipped),
    ));
    let groups = job.stages.iter().flat_map(|stage| &stage.task_groups);
    let undone = groups
        .flat_map(|group| &group.compensation)
        .filter(|task| task.state == RunState::Successful);
    let undone_count = undone.clone().count();
    let named = undone.take(MOST_UNDONE_NAMED);
    lines.extend(named.map(|task| format!("{} (task {}): done", task_title(task), task.id)));
    if let more @ 1.. = undone_count.saturating_sub(MOST_UNDONE_NAMED) {
        lines.push(format!("and {more} more"));
    }
    let way_on = match undone_count > 0 {
        true => {
            "the new settings are still stored, and any start will use them: correct them, or try them again with"
        }
        false => "run the command again, or go on with",
    };
    let hint =
        format!("read its log with `howdah job logs {id}`\n{way_on} `howdah job retry {id}`");
    Problem {
        job: Some(*id),
        ..Problem::new(code, lines.join("\n")).with_hint(hint)
    }
}

fn setbacks<'a>(stages: impl Iterator<Item = &'a Stage>) -> Vec<String> {
    let mut lines = Vec::new();
    for task in stages.flat_map(tasks_of) {
        if matches!(
            task.state,
            RunState::Failed | RunState::Unsupported | RunState::Warning
        ) {
            lines.push(format!(
                "{} (task {}): {}",
                task_title(task),
                task.id,
                task.state
            ));
            let message = task.message.iter().flat_map(|message| message.lines());
            lines.extend(message.map(|line| format!("  {line}")));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::{problem, samples};

    #[test]
    fn the_tree_of_a_failed_job() {
        insta::assert_snapshot!(tree(&samples::failed_job()).render(false));
    }

    #[test]
    fn a_failure_names_the_task_and_the_way_on() {
        insta::assert_snapshot!(problem::error(&failure(&samples::failed_job())).render(false));
    }
}
