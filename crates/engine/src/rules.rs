//! The rules of a job, as synchronous changes to its tree. Each change is also noted for the store.

use std::collections::HashMap;
use std::mem;

use howdah_model::{Health, TaskId};
use howdah_protocol::job::RunState::{
    self, Cancelled, Failed, Paused, Pending, Running, Skipped, Successful, Unsupported, Warning,
};
use howdah_protocol::job::{Job, Stage, Task, TaskGroup};
use howdah_store::JobChange;

use crate::report::clip_message;
use crate::{EngineError, TaskOutcome, new_attempt};

pub(crate) fn tasks_mut(job: &mut Job) -> impl Iterator<Item = &mut Task> {
    job.stages
        .iter_mut()
        .flat_map(|stage| &mut stage.task_groups)
        .flat_map(|group| group.tasks.iter_mut().chain(&mut group.compensation))
}

/// What users have asked of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Course {
    GoOn,
    /// Begin no further group.
    Pause,
    /// Start no further task.
    Cancel,
}

/// Takes in the outcomes, then moves on until the job has ended, is paused or waits for running tasks.
pub(crate) fn advance(
    job: &mut Job,
    mut outcomes: HashMap<TaskId, TaskOutcome>,
    course: Course,
    changes: &mut Vec<JobChange>,
) {
    for stage in job.stages.iter_mut().filter(|it| it.state == Running) {
        take_in(stage, &mut outcomes, changes);
    }
    if tasks_mut(job).any(|task| task.state == Running) {
        return set_job(job, Running, changes);
    }
    let stages = job.stages.iter_mut();
    let state = in_sequence(stages.map(|stage| advance_stage(stage, course, changes)));
    set_job(job, state, changes);
}

fn take_in(
    stage: &mut Stage,
    outcomes: &mut HashMap<TaskId, TaskOutcome>,
    changes: &mut Vec<JobChange>,
) {
    for group in &mut stage.task_groups {
        let mut postponed = false;
        for task in group.tasks.iter_mut().chain(&mut group.compensation) {
            if let Some(outcome) = outcomes.remove(&task.id).filter(|_| task.state == Running) {
                postponed |= matches!(outcome, TaskOutcome::Postpones(_));
                finish(task, outcome, changes);
            }
        }
        if postponed && group.roll.is_some() {
            group.postponed = true;
            changes.push(JobChange::Postponed {
                stage: stage.number,
                group: group.number,
            });
            set_group(stage.number, group, Pending, changes);
        }
    }
    stage.put_in_running_order();
}

/// The state of a sequence. It draws no part beyond the first that holds the rest up.
fn in_sequence(parts: impl Iterator<Item = RunState>) -> RunState {
    let mut whole = Successful;
    for part in parts {
        match part {
            Successful => {}
            Warning | Skipped | Unsupported => whole = Warning,
            Pending | Running | Paused | Failed | Cancelled => return part,
        }
    }
    whole
}

fn advance_stage(stage: &mut Stage, course: Course, changes: &mut Vec<JobChange>) -> RunState {
    if stage.state.is_finished() {
        return stage.state;
    }
    let state = in_sequence(stage.task_groups.iter_mut().map(|group| {
        if group.state == Pending && course == Course::Pause {
            return Paused;
        }
        if !group.state.is_finished() {
            let state = advance_group(group, course, changes);
            set_group(stage.number, group, state, changes);
        }
        group.state
    }));
    let state = match state {
        Paused => return Paused,
        Failed => abandon_turns(stage, course, changes),
        state => state,
    };
    set_stage(stage, state, changes);
    state
}

fn advance_group(group: &mut TaskGroup, course: Course, changes: &mut Vec<JobChange>) -> RunState {
    let (verdict, cancelling) = (verdict(group), course == Course::Cancel);
    let was_cut_short = group.tasks.iter().any(|task| task.state == Cancelled);
    match verdict {
        Failed if cancelling => Cancelled,
        Warning if cancelling && was_cut_short => Cancelled,
        Failed => {
            let reached = step_reached(group);
            let undoing = group.compensation.iter_mut();
            let undoing = undoing.filter(|task| task.step <= reached);
            take_next_step(undoing, course, changes).unwrap_or(Failed)
        }
        _ => take_next_step(group.tasks.iter_mut(), course, changes).unwrap_or(verdict),
    }
}

/// Undoes what was prepared for the turns that will not come.
fn abandon_turns(stage: &mut Stage, course: Course, changes: &mut Vec<JobChange>) -> RunState {
    let groups = stage.task_groups.iter_mut();
    let turns = groups.filter(|group| group.roll.is_some() && group.state == Pending);
    let undoing = turns.flat_map(|turn| &mut turn.compensation);
    take_next_step(undoing.filter(|task| task.step == 0), course, changes).unwrap_or(Failed)
}

/// Starts the pending tasks of the lowest step. Absent if none is pending.
fn take_next_step<'a>(
    tasks: impl Iterator<Item = &'a mut Task>,
    course: Course,
    changes: &mut Vec<JobChange>,
) -> Option<RunState> {
    let pending = Vec::from_iter(tasks.filter(|task| task.state == Pending));
    let step = pending.iter().map(|task| task.step).min()?;
    if course == Course::Cancel {
        return Some(Cancelled);
    }
    for task in pending.into_iter().filter(|task| task.step == step) {
        start(task, changes);
    }
    Some(Running)
}

fn step_reached(group: &TaskGroup) -> u32 {
    let begun = group.tasks.iter().filter(|task| task.state != Pending);
    begun.map(|task| task.step).max().unwrap_or(0)
}

fn is_good(task: &Task) -> bool {
    matches!(task.state, Successful | Skipped)
}

/// The state that a group ends in if all of its pending tasks succeed.
fn verdict(group: &TaskGroup) -> RunState {
    let total = group.tasks.len();
    let mut not_good = (group.tasks.iter()).filter(|task| task.state != Pending && !is_good(task));
    let good = total - not_good.clone().count();
    match group.summary_policy.summarize(good, total) {
        Health::Healthy => Successful,
        Health::Warning => Warning,
        _ if not_good.all(|task| task.state == Unsupported) => Warning,
        Health::Down | Health::Unknown => Failed,
    }
}

fn start(task: &mut Task, changes: &mut Vec<JobChange>) {
    task.state = Running;
    task.attempts += 1;
    changes.push(JobChange::TaskStarted {
        task: task.id,
        attempt: new_attempt(),
        attempts: task.attempts,
    });
}

fn finish(task: &mut Task, outcome: TaskOutcome, changes: &mut Vec<JobChange>) {
    let (state, message) = match outcome {
        TaskOutcome::Succeeded => (Successful, None),
        TaskOutcome::Postpones(reason) => (Successful, Some(reason)),
        TaskOutcome::Skipped(notice) => (Skipped, Some(notice)),
        TaskOutcome::Failed(message) | TaskOutcome::Hopeless(message) => (Failed, Some(message)),
        TaskOutcome::Unsupported(message) => (Unsupported, Some(message)),
        TaskOutcome::Cancelled => (Cancelled, None),
    };
    task.state = state;
    changes.push(JobChange::TaskFinished {
        task: task.id,
        state,
        message: message.as_deref().map(clip_message),
    });
}

/// The stage that a user wants to retry or skip, if that is allowed.
pub(crate) fn stage_to_mend(job: &mut Job, stage: u32) -> Result<&mut Stage, EngineError> {
    let id = job.summary.id;
    let Some(index) = job.stages.iter().position(|each| each.number == stage) else {
        return Err(EngineError::NoSuchStage {
            job: id,
            stage,
            stages: job.stages.len(),
        });
    };
    if !job.summary.state.is_finished() {
        return Err(EngineError::StillRunning(id));
    }
    let state = job.stages[index].state;
    if !matches!(state, Failed | Warning | Cancelled) {
        return Err(EngineError::WrongStageState {
            job: id,
            stage,
            state,
        });
    }
    let mut earlier = job.stages[..index].iter();
    if let Some(obstacle) = earlier.find(|each| matches!(each.state, Failed | Cancelled)) {
        return Err(EngineError::EarlierStage {
            job: id,
            stage: obstacle.number,
            state: obstacle.state,
        });
    }
    Ok(&mut job.stages[index])
}

/// Makes pending all that did not succeed, and all that compensation may have undone. A turn
/// begins anew, since what its gates saw may no longer hold, but keeps its place in its roll.
pub(crate) fn retry(stage: &mut Stage, changes: &mut Vec<JobChange>) {
    for group in &mut stage.task_groups {
        if group.state == Successful {
            continue;
        }
        let undone = group.compensation.iter().any(|task| task.state != Pending);
        let anew = undone || group.roll.is_some();
        for task in group.tasks.iter_mut().chain(&mut group.compensation) {
            if task.state != Pending && (anew || !is_good(task)) {
                task.state = Pending;
                changes.push(JobChange::TaskReset(task.id));
            }
        }
        set_group(stage.number, group, Pending, changes);
    }
    set_stage(stage, Pending, changes);
}

pub(crate) fn skip(stage: &mut Stage, changes: &mut Vec<JobChange>) -> Result<(), EngineError> {
    if let Some(refusal) = &stage.skip_refusal {
        return Err(EngineError::Unskippable(refusal.clone()));
    }
    set_stage(stage, Skipped, changes);
    Ok(())
}

fn set_job(job: &mut Job, state: RunState, changes: &mut Vec<JobChange>) {
    if mem::replace(&mut job.summary.state, state) != state {
        changes.push(JobChange::Job(state));
    }
}

fn set_stage(stage: &mut Stage, state: RunState, changes: &mut Vec<JobChange>) {
    if mem::replace(&mut stage.state, state) != state {
        let stage = stage.number;
        changes.push(JobChange::Stage { stage, state });
    }
}

fn set_group(stage: u32, group: &mut TaskGroup, state: RunState, changes: &mut Vec<JobChange>) {
    if mem::replace(&mut group.state, state) != state {
        changes.push(JobChange::Group {
            stage,
            group: group.number,
            state,
        });
    }
}
