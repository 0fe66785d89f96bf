//! Jobs: the tree that a plan fixes, and the record of its run.
//!
//! A job runs its stages in sequence, a stage its groups in sequence, and a group its tasks
//! step by step, those of one step in parallel.

use std::collections::BTreeMap;
use std::fmt;

use howdah_model::{ClusterName, HostName, JobId, RoleType, Sid, SummaryPolicy, TaskId, UserName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The jobs whose stages a pack can declare.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum JobType {
    #[default]
    Init,
    Config,
    Start,
    Stop,
    Scaleout,
    MoveRole,
}

impl JobType {
    pub const ALL: [Self; 6] = [
        Self::Init,
        Self::Config,
        Self::Start,
        Self::Stop,
        Self::Scaleout,
        Self::MoveRole,
    ];
    /// Those that bring instances into a deployed service.
    pub const GROWTH: [Self; 2] = [Self::Scaleout, Self::MoveRole];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|job| job.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Init => "Init",
            Self::Config => "Config",
            Self::Start => "Start",
            Self::Stop => "Stop",
            Self::Scaleout => "Scaleout",
            Self::MoveRole => "MoveRole",
        }
    }
}

/// `W` is what a task does. The engine never looks inside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StageSpec<W> {
    pub name: String,
    pub service: Option<Sid>,
    /// The job of that service for which it runs.
    pub job: Option<String>,
    /// Present if the job must not go on without this stage: the answer to whoever would skip it.
    #[serde(default)]
    pub skip_refusal: Option<String>,
    pub groups: Vec<GroupSpec<W>>,
}

/// With its service, since each service of a job has stages of the same names.
pub fn stage_title(name: &str, service: &Option<Sid>) -> String {
    (service.as_ref()).map_or(name.to_owned(), |service| format!("{service}: {name}"))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GroupSpec<W> {
    pub title: String,
    pub purpose: Purpose,
    pub policy: SummaryPolicy,
    /// A limit on each task.
    pub timeout_seconds: u64,
    pub tasks: Vec<TaskSpec<W>>,
    /// Run if the group fails, each to undo its step if that has begun. The group stays failed.
    pub compensation: Vec<TaskSpec<W>>,
    /// Neighbouring groups that name the same roll are its turns, and one may be postponed until
    /// the others are over. A turn's step 0 stands for what was prepared for it, which is undone
    /// too if the stage fails before the turn comes.
    #[serde(default)]
    pub roll: Option<String>,
}

/// What a task group is for, in the words of the pack format. Nothing in it is secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Purpose {
    /// The group's tag, such as `Role` or `Kubectl-Label`.
    #[serde(rename = "type")]
    pub tag: String,
    pub role_type: Option<RoleType>,
    /// Of a `Role` group.
    pub operation: Option<String>,
    /// Of a `Kubectl` or `Kubectl-Label` group.
    pub action: Option<String>,
    /// Rendered values, such as `dirs`, `database` or `label`. Lists are separated by commas.
    #[serde(default)]
    pub details: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskSpec<W> {
    pub title: String,
    pub host: Option<HostName>,
    /// A gate waits for a condition: it is tried again until it succeeds or times out.
    pub gate: bool,
    /// It starts once its group's tasks of every lower step have ended, and none has failed it.
    #[serde(default)]
    pub step: u32,
    /// In place of its group's.
    #[serde(default)]
    pub timeout_seconds: Option<u64>,
    pub work: W,
}

impl<W> StageSpec<W> {
    /// The same stage, with each task's work converted.
    pub fn try_map<V, E>(self, convert: impl Fn(W) -> Result<V, E>) -> Result<StageSpec<V>, E> {
        let task = |task: TaskSpec<W>| {
            Ok(TaskSpec {
                title: task.title,
                host: task.host,
                gate: task.gate,
                step: task.step,
                timeout_seconds: task.timeout_seconds,
                work: convert(task.work)?,
            })
        };
        let tasks = |tasks: Vec<TaskSpec<W>>| tasks.into_iter().map(task).collect::<Result<_, E>>();
        let group = |group: GroupSpec<W>| {
            Ok(GroupSpec {
                title: group.title,
                purpose: group.purpose,
                policy: group.policy,
                timeout_seconds: group.timeout_seconds,
                tasks: tasks(group.tasks)?,
                compensation: tasks(group.compensation)?,
                roll: group.roll,
            })
        };
        Ok(StageSpec {
            name: self.name,
            service: self.service,
            job: self.job,
            skip_refusal: self.skip_refusal,
            groups: self
                .groups
                .into_iter()
                .map(group)
                .collect::<Result<_, E>>()?,
        })
    }
}

/// One try at one task: 32 random hexadecimal digits, stored before the try begins.
/// It outlives a crash of the server, so whoever does the work can tell a repeat from a retry.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AttemptId(String);

impl AttemptId {
    pub fn from_random(bits: u128) -> Self {
        Self(format!("{bits:032x}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for AttemptId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        u128::from_str_radix(&text, 16)
            .map(Self::from_random)
            .map_err(|_| format!("`{text}` is not an attempt id"))
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// The state of a job, a stage, a group or a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum RunState {
    Pending,
    Running,
    /// A job that stands between two groups until it is resumed.
    Paused,
    Successful,
    /// Done, though not all of it succeeded.
    Warning,
    Failed,
    Cancelled,
    Skipped,
    /// A task that Howdah cannot carry out. It counts as not having succeeded.
    Unsupported,
}

impl RunState {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Running | Self::Paused)
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_uppercase())
    }
}

/// Times are milliseconds since the Unix epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobSummary {
    pub id: JobId,
    pub cluster: ClusterName,
    pub title: String,
    pub user: UserName,
    pub state: RunState,
    pub created_at: i64,
    pub finished_at: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Job {
    #[serde(flatten)]
    pub summary: JobSummary,
    pub stages: Vec<Stage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    /// From 1.
    pub number: u32,
    pub name: String,
    pub service: Option<Sid>,
    pub state: RunState,
    /// Why it cannot be skipped. Absent if it can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_refusal: Option<String>,
    /// In the order in which they run.
    pub task_groups: Vec<TaskGroup>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskGroup {
    /// Its place in the stage as planned, from 1.
    #[serde(default)]
    pub number: u32,
    pub title: String,
    pub summary_policy: SummaryPolicy,
    pub state: RunState,
    pub tasks: Vec<Task>,
    pub compensation: Vec<Task>,
    /// Neighbouring groups that name the same roll are its turns.
    pub roll: Option<String>,
    /// Whether this turn was put after the others of its roll while the job ran.
    #[serde(default)]
    pub postponed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub host: Option<HostName>,
    pub state: RunState,
    /// Its group runs the tasks of one step together, and the steps in order.
    #[serde(default)]
    pub step: u32,
    /// How often it has been started. Going on after a crash does not count.
    pub attempts: u32,
    /// Why it failed. While it runs: what it is waiting for, or else what it last logged.
    pub message: Option<String>,
    /// Only while it runs.
    pub progress: Option<Progress>,
    pub started_at: Option<i64>,
    pub finished_at: Option<i64>,
}

impl Stage {
    /// Puts the postponed turns of each roll after its others.
    pub fn put_in_running_order(&mut self) {
        let one_roll = |one: &TaskGroup, next: &TaskGroup| one.roll == next.roll;
        for roll in self.task_groups.chunk_by_mut(one_roll) {
            roll.sort_by_key(|turn| (turn.postponed, turn.number));
        }
    }
}

/// How far a download has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// What is happening, such as the name of the file being fetched.
    pub label: String,
    pub done: u64,
    pub total: Option<u64>,
    pub unit: ProgressUnit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProgressUnit {
    Bytes,
    Files,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    /// Grows within a job. Pass the last one seen as `after` to read on.
    pub position: i64,
    pub task: TaskId,
    pub at: i64,
    pub text: String,
}
