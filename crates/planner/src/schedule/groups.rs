//! Builds tasks and task groups, and says what each is for.

use howdah_model::{HostName, RoleType, SummaryPolicy};
use howdah_pack::{Action, TaskGroup};
use howdah_protocol::job::{GroupSpec, Purpose, StageSpec, TaskSpec};
use howdah_protocol::plan::{PlannedGroup, PlannedStage, PlannedTask};

use crate::render::Operation;
use crate::{Task, Work};

pub(super) type Group = GroupSpec<Task>;
pub(super) type Tasks = Vec<TaskSpec<Task>>;

pub(super) fn task(title: &str, host: Option<&HostName>, work: impl Into<Task>) -> TaskSpec<Task> {
    TaskSpec {
        title: title.to_owned(),
        host: host.cloned(),
        gate: false,
        step: 0,
        timeout_seconds: None,
        work: work.into(),
    }
}

pub(super) fn gate(task: TaskSpec<Task>) -> TaskSpec<Task> {
    TaskSpec { gate: true, ..task }
}

pub(super) fn unsupported(title: &str, host: Option<&HostName>, reason: &str) -> TaskSpec<Task> {
    task(title, host, Work::Unsupported(reason.to_owned()))
}

pub(super) fn with_milestone(
    mut task: TaskSpec<Task>,
    milestone: Option<String>,
) -> TaskSpec<Task> {
    task.work.milestone = milestone;
    task
}

/// For a group of a pack. Absent if there are no tasks.
pub(super) fn group(title: &str, declared: &TaskGroup, tasks: Tasks) -> Option<Group> {
    let mut group = own_group(declared.tag, declared.role_type(), title, tasks)?;
    group.policy = declared.policy;
    group.timeout_seconds = declared.timeout_seconds;
    for task in &mut group.tasks {
        task.gate |= declared.waits;
    }
    match &declared.action {
        Action::Role { operation, .. } => group.purpose.operation = Some(operation.clone()),
        Action::Label(label) => group.purpose.action = Some(label.action.name().to_owned()),
        Action::Kubectl(kubectl) => group.purpose.action = Some(kubectl.action.name().to_owned()),
        _ => {}
    }
    Some(group)
}

/// For a group that Howdah adds. Absent if there are no tasks.
pub(super) fn own_group(
    tag: &str,
    role_type: Option<&RoleType>,
    title: &str,
    tasks: Tasks,
) -> Option<Group> {
    (!tasks.is_empty()).then(|| Group {
        title: title.to_owned(),
        purpose: Purpose {
            tag: tag.to_owned(),
            role_type: role_type.cloned(),
            ..Purpose::default()
        },
        policy: SummaryPolicy::All,
        timeout_seconds: TaskGroup::DEFAULT_TIMEOUT_SECONDS,
        tasks,
        compensation: Vec::new(),
        roll: None,
    })
}

pub(super) fn with_detail(mut group: Group, name: &str, value: impl ToString) -> Group {
    let details = &mut group.purpose.details;
    details.insert(name.to_owned(), value.to_string());
    group
}

/// Reports the directives that an operation's tasks leave out, apart from those tasks so as not
/// to count towards their policy. One that is not necessary is reported only while they run.
pub(super) fn omissions(
    title: &str,
    declared: &TaskGroup,
    operation: &Operation,
    runs: bool,
) -> Option<Group> {
    let reported = (operation.omissions.iter()).filter(|omission| omission.necessary || runs);
    let tasks = reported.map(|omission| unsupported(title, None, &omission.reason));
    group(title, declared, tasks.collect())
}

pub(crate) fn planned_stage(stage: &StageSpec<Task>) -> PlannedStage {
    let planned_group = |group: &Group| PlannedGroup {
        title: group.title.clone(),
        purpose: group.purpose.clone(),
        summary_policy: group.policy,
        timeout_seconds: group.timeout_seconds,
        tasks: group.tasks.iter().map(planned_task).collect(),
    };
    PlannedStage {
        name: stage.name.clone(),
        service: stage.service.clone(),
        job: stage.job.clone(),
        skip_refusal: stage.skip_refusal.clone(),
        task_groups: stage.groups.iter().map(planned_group).collect(),
    }
}

fn planned_task(task: &TaskSpec<Task>) -> PlannedTask {
    let work = &task.work.work;
    PlannedTask {
        title: task.title.clone(),
        host: task.host.clone(),
        unsupported: matches!(work, Work::Unsupported(_)),
        skipped: matches!(work, Work::Skip(_)),
        reason: match work {
            Work::Unsupported(reason) | Work::Skip(reason) => Some(reason.clone()),
            _ => None,
        },
    }
}
