//! Pausing, resuming and cancelling a job, and retrying or skipping a stage. Each says first what
//! it will do.

use howdah_model::JobId;
use howdah_protocol::job::{Job, RunState, Stage};
use serde::Deserialize;

use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/jobs/{job}/{steering}", get(explain).post(steer))
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Steering {
    Pause,
    Resume,
    Cancel,
    Retry,
    Skip,
}

impl Steering {
    fn verb(self) -> &'static str {
        match self {
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Cancel => "cancel",
            Self::Retry => "retry",
            Self::Skip => "skip",
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Pause => t("Pause the job", "暂停作业"),
            Self::Resume => t("Resume the job", "继续作业"),
            Self::Cancel => t("Cancel the job", "取消作业"),
            Self::Retry => t("Retry the stage", "重试此阶段"),
            Self::Skip => t("Skip the stage", "跳过此阶段"),
        }
    }

    fn effect(self) -> &'static str {
        match self {
            Self::Pause => t(
                "The running task group ends. No other begins until the job is resumed.",
                "当前任务组会执行完毕，其余任务组在作业继续之前不会开始。",
            ),
            Self::Resume => t(
                "The job goes on from where it stands.",
                "作业将从暂停处继续。",
            ),
            Self::Cancel => t(
                "Running tasks are stopped, and no more begin. What is finished stays, and planning again gives just the rest.",
                "正在运行的任务将被停止，且不再开始新任务。已完成的部分会保留，重新生成计划即可得到剩余部分。",
            ),
            Self::Retry => t(
                "What did not succeed in this stage, or was undone, runs again. Then the job goes on.",
                "此阶段中未成功或已撤销的任务将重新执行，随后作业继续。",
            ),
            Self::Skip => t(
                "The rest of this stage is left undone, and the job goes on. It ends with a warning at best.",
                "此阶段的剩余任务不再执行，作业继续，其结果最好也只是“警告”。",
            ),
        }
    }

    fn refusal(self, stage: Option<&Stage>) -> Option<&str> {
        (stage?.skip_refusal.as_deref()).filter(|_| self == Self::Skip)
    }

    /// Empty where the plan rules it out.
    pub(super) fn button(self, job: &Job, stage: Option<&Stage>) -> Html {
        if self.refusal(stage).is_some() {
            return Html::default();
        }
        let path = format!("/console/jobs/{}/{}", job.summary.id, self.verb());
        let stage = stage.map_or(String::new(), |stage| stage.number.to_string());
        ui::link_button(self.label(), ui::url(&path, [("stage", stage.as_str())]))
    }
}

#[derive(Template)]
#[template(path = "job/steering.html")]
struct Explanation<'a> {
    job: &'a Job,
    steering: Steering,
    stage: Option<&'a Stage>,
    command: Command,
}

async fn explain(
    visit: Visit,
    Path((id, steering)): Path<(JobId, Steering)>,
    fields: Fields,
) -> Reply<Page> {
    let job = &visit.control.job(&visit.user, id).await?;
    let (mut command, mut stage) = (Command::new("job").arg(steering.verb()).arg(id), None);
    if matches!(steering, Steering::Retry | Steering::Skip) {
        let number: u32 = fields.require("stage")?;
        let missing = || {
            Failure::not_found(say!(
                "job {id} has no stage {number}",
                "作业 {id} 没有阶段 {number}"
            ))
        };
        stage = Some((job.stages.iter().find(|stage| stage.number == number)).ok_or_else(missing)?);
        command = command.option("--stage", number);
    }
    if let Some(refusal) = steering.refusal(stage) {
        return Err(Failure::new("conflict", refusal));
    }
    let explanation = Explanation {
        job,
        steering,
        stage,
        command,
    };
    Ok(Page::new(Section::Jobs, steering.label(), &explanation)
        .crumb(t("Jobs", "作业"), "/console/jobs")
        .crumb(&job.summary.title, format!("/console/jobs/{id}")))
}

async fn steer(
    visit: Visit,
    Path((id, steering)): Path<(JobId, Steering)>,
    form: Fields,
) -> Reply<Redirect> {
    let Visit { control, user, .. } = &visit;
    match steering {
        Steering::Pause => control.pause_job(user, id).await,
        Steering::Resume => control.resume_job(user, id).await,
        Steering::Cancel => control.cancel_job(user, id).await,
        Steering::Retry => control.retry_stage(user, id, form.require("stage")?).await,
        Steering::Skip => control.skip_stage(user, id, form.require("stage")?).await,
    }?;
    Ok(Redirect::to(&format!("/console/jobs/{id}")))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_stage_that_cannot_be_skipped_offers_only_a_retry() {
        let job: Job = from_value(json!({
            "id": 1, "cluster": "c", "title": "Move", "user": "ada", "state": "FAILED", "createdAt": 0,
            "stages": [
                {"number": 1, "name": "Copy", "state": "FAILED", "taskGroups": [], "skipRefusal": "no"},
                {"number": 2, "name": "Start", "state": "FAILED", "taskGroups": []},
            ],
        }))
        .unwrap();
        let offers = |stage| {
            [Steering::Retry, Steering::Skip].map(|it| !it.button(&job, Some(stage)).is_empty())
        };
        assert_eq!(offers(&job.stages[0]), [true, false]);
        assert_eq!(offers(&job.stages[1]), [true, true]);
    }
}
