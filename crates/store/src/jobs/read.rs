//! Reading jobs and their logs.

use std::time::Duration;

use howdah_model::{ClusterName, HostName, JobId, TaskId};
use howdah_protocol::job::{AttemptId, Job, JobSummary, LogLine, RunState, Stage, Task, TaskGroup};
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Row, SqliteConnection, query, query_scalar};

use crate::column::{Columns, damaged, read_all};
use crate::{LogMark, Store, StoreError};

/// The point from which a job goes on.
#[derive(Debug)]
pub struct JobCheckpoint {
    pub job: Job,
    pub cancel_requested: bool,
    /// 0 if nothing is logged.
    pub last_log_position: i64,
}

/// All that is needed to carry out a task that has been recorded as started.
#[derive(Debug)]
pub struct RunningTask {
    pub id: TaskId,
    pub host: Option<HostName>,
    pub gate: bool,
    pub timeout: Duration,
    pub attempt: AttemptId,
    pub payload: Vec<u8>,
    pub log_mark: LogMark,
}

impl Store {
    pub async fn job(&self, id: JobId) -> Result<Option<Job>, StoreError> {
        self.during("read a job", async {
            // One transaction, so that the whole tree is from one moment.
            let mut snapshot = self.readers.begin().await?;
            Ok(read_job(&mut snapshot, id).await?)
        })
        .await
    }

    /// Waits for writes under way, so that none of a former run of the job lands afterwards.
    pub async fn job_checkpoint(&self, id: JobId) -> Result<JobCheckpoint, StoreError> {
        self.during("load a job", async {
            let mut transaction = self.begin_write().await?;
            let job = read_job(&mut transaction, id)
                .await?
                .ok_or_else(|| StoreError::not_found("job", id))?;
            let row = query(
                "SELECT cancel_requested,
                 coalesce((SELECT max(position) FROM logs WHERE job = $1), 0) AS position
                 FROM jobs WHERE id = $1",
            )
            .bind(id.0)
            .fetch_one(&mut *transaction)
            .await?;
            Ok(JobCheckpoint {
                job,
                cancel_requested: row.flag("cancel_requested")?,
                last_log_position: row.try_get("position")?,
            })
        })
        .await
    }

    pub async fn job_summary(&self, id: JobId) -> Result<Option<JobSummary>, StoreError> {
        self.during("read a job", async {
            Ok(summary(&mut *self.readers.acquire().await?, id).await?)
        })
        .await
    }

    /// The jobs of these clusters, newest first, from below the id `before`.
    pub async fn jobs(
        &self,
        clusters: &[ClusterName],
        before: Option<JobId>,
        limit: u32,
    ) -> Result<Vec<JobSummary>, StoreError> {
        if clusters.is_empty() {
            return Ok(Vec::new());
        }
        self.during("list jobs", async {
            let places: Vec<String> = (0..clusters.len())
                .map(|index| format!("${}", index + 3))
                .collect();
            let mut statement = query(AssertSqlSafe(format!(
                "SELECT * FROM jobs WHERE id < $1 AND cluster IN ({}) ORDER BY id DESC LIMIT $2",
                places.join(", ")
            )))
            .bind(before.map_or(i64::MAX, |job| job.0))
            .bind(i64::from(limit));
            for cluster in clusters {
                statement = statement.bind(cluster.as_str());
            }
            let rows = statement.fetch_all(&self.readers).await?;
            Ok(read_all(&rows, read_summary)?)
        })
        .await
    }

    pub async fn unfinished_job(&self, cluster: &ClusterName) -> Result<Option<JobId>, StoreError> {
        self.during("look for an unfinished job", async {
            Ok(super::unfinished(&mut *self.readers.acquire().await?, cluster).await?)
        })
        .await
    }

    pub async fn unfinished_jobs(&self) -> Result<Vec<JobId>, StoreError> {
        self.during("list the unfinished jobs", async {
            let ids = query_scalar("SELECT id FROM jobs WHERE finished_at IS NULL")
                .fetch_all(&self.readers)
                .await?;
            Ok(ids.into_iter().map(JobId).collect())
        })
        .await
    }

    pub async fn is_pause_requested(&self, job: JobId) -> Result<bool, StoreError> {
        self.during("read a job", async {
            let row = query("SELECT pause_requested FROM jobs WHERE id = $1").bind(job.0);
            Ok(row
                .fetch_one(&self.readers)
                .await?
                .flag("pause_requested")?)
        })
        .await
    }

    pub async fn running_tasks(&self, job: JobId) -> Result<Vec<RunningTask>, StoreError> {
        self.during("load the running tasks", async {
            let rows = query(
                "SELECT tasks.*, payload,
                 coalesce(own_timeout_seconds, timeout_seconds) AS timeout_seconds FROM tasks
                 JOIN payloads ON task = id
                 JOIN task_groups ON task_groups.job = tasks.job
                     AND task_groups.stage = tasks.stage AND number = task_group
                 WHERE tasks.job = $1 AND attempt IS NOT NULL ORDER BY id",
            )
            .bind(job.0)
            .fetch_all(&self.readers)
            .await?;
            Ok(read_all(&rows, read_running_task)?)
        })
        .await
    }

    pub async fn is_attempt_running(&self, attempt: &AttemptId) -> Result<bool, StoreError> {
        self.during("look up an attempt", async {
            let row = query("SELECT id FROM tasks WHERE attempt = $1")
                .bind(attempt.as_str())
                .fetch_optional(&self.readers)
                .await?;
            Ok(row.is_some())
        })
        .await
    }

    /// Oldest first, from above the position `after`.
    pub async fn logs(
        &self,
        job: JobId,
        task: Option<TaskId>,
        after: i64,
        limit: u32,
    ) -> Result<Vec<LogLine>, StoreError> {
        self.during("read a job's log", async {
            let mut statement = query(match task {
                None => {
                    "SELECT * FROM logs WHERE job = $1 AND position > $2
                     ORDER BY position LIMIT $3"
                }
                Some(_) => {
                    "SELECT * FROM logs WHERE job = $1 AND position > $2 AND task = $4
                     ORDER BY position LIMIT $3"
                }
            })
            .bind(job.0)
            .bind(after)
            .bind(i64::from(limit));
            if let Some(task) = task {
                statement = statement.bind(task.0);
            }
            let rows = statement.fetch_all(&self.readers).await?;
            Ok(read_all(&rows, read_log_line)?)
        })
        .await
    }
}

async fn summary(connection: &mut SqliteConnection, id: JobId) -> sqlx::Result<Option<JobSummary>> {
    let row = query("SELECT * FROM jobs WHERE id = $1")
        .bind(id.0)
        .fetch_optional(connection)
        .await?;
    row.as_ref().map(read_summary).transpose()
}

async fn read_job(connection: &mut SqliteConnection, id: JobId) -> sqlx::Result<Option<Job>> {
    let Some(summary) = summary(connection, id).await? else {
        return Ok(None);
    };
    let rows = query("SELECT * FROM stages WHERE job = $1 ORDER BY number").bind(id.0);
    let mut stages = read_all(&rows.fetch_all(&mut *connection).await?, read_stage)?;
    let rows = query("SELECT * FROM task_groups WHERE job = $1 ORDER BY stage, number").bind(id.0);
    for row in rows.fetch_all(&mut *connection).await? {
        let stage = numbered(&mut stages, &row, "stage")?;
        stage.task_groups.push(read_group(&row)?);
    }
    let rows = query(
        "SELECT id, stage, task_group, compensates, title, host, state, step, attempts, message,
             started_at, finished_at
         FROM tasks WHERE job = $1 ORDER BY id",
    )
    .bind(id.0);
    for row in rows.fetch_all(connection).await? {
        let stage = numbered(&mut stages, &row, "stage")?;
        let group = numbered(&mut stage.task_groups, &row, "task_group")?;
        if row.flag("compensates")? {
            group.compensation.push(read_task(&row)?);
        } else {
            group.tasks.push(read_task(&row)?);
        }
    }
    stages.iter_mut().for_each(Stage::put_in_running_order);
    Ok(Some(Job { summary, stages }))
}

/// The item whose number, counted from 1, is in `column`.
fn numbered<'a, T>(items: &'a mut [T], row: &SqliteRow, column: &str) -> sqlx::Result<&'a mut T> {
    let number: usize = row.count(column)?;
    let item = number.checked_sub(1).and_then(|index| items.get_mut(index));
    item.ok_or_else(|| damaged(column, format!("there is no number {number}")))
}

fn read_summary(row: &SqliteRow) -> sqlx::Result<JobSummary> {
    // So that whoever resumes or cancels a job never finds it still paused.
    let is_released = !row.flag("pause_requested")? || row.flag("cancel_requested")?;
    let state = match row.parsed("state")? {
        RunState::Paused if is_released => RunState::Running,
        state => state,
    };
    Ok(JobSummary {
        id: JobId(row.try_get("id")?),
        cluster: row.parsed("cluster")?,
        title: row.try_get("title")?,
        user: row.parsed("user_name")?,
        state,
        created_at: row.try_get("created_at")?,
        finished_at: row.try_get("finished_at")?,
    })
}

fn read_stage(row: &SqliteRow) -> sqlx::Result<Stage> {
    Ok(Stage {
        number: row.count("number")?,
        name: row.try_get("name")?,
        service: row.parsed_optional("service")?,
        state: row.parsed("state")?,
        skip_refusal: row.try_get("skip_refusal")?,
        task_groups: Vec::new(),
    })
}

fn read_group(row: &SqliteRow) -> sqlx::Result<TaskGroup> {
    Ok(TaskGroup {
        number: row.count("number")?,
        title: row.try_get("title")?,
        summary_policy: row.parsed("policy")?,
        state: row.parsed("state")?,
        tasks: Vec::new(),
        compensation: Vec::new(),
        roll: row.try_get("roll")?,
        postponed: row.flag("postponed")?,
    })
}

fn read_task(row: &SqliteRow) -> sqlx::Result<Task> {
    Ok(Task {
        id: TaskId(row.try_get("id")?),
        title: row.try_get("title")?,
        host: row.parsed_optional("host")?,
        state: row.parsed("state")?,
        step: row.count("step")?,
        attempts: row.count("attempts")?,
        message: row.try_get("message")?,
        progress: None,
        started_at: row.try_get("started_at")?,
        finished_at: row.try_get("finished_at")?,
    })
}

fn read_running_task(row: &SqliteRow) -> sqlx::Result<RunningTask> {
    Ok(RunningTask {
        id: TaskId(row.try_get("id")?),
        host: row.parsed_optional("host")?,
        gate: row.flag("gate")?,
        timeout: Duration::from_secs(row.count("timeout_seconds")?),
        attempt: row.parsed("attempt")?,
        payload: row.try_get("payload")?,
        log_mark: LogMark {
            lines: row.count("log_lines")?,
            bytes: row.count("log_bytes")?,
            next_number: row.count("log_next_number")?,
        },
    })
}

fn read_log_line(row: &SqliteRow) -> sqlx::Result<LogLine> {
    Ok(LogLine {
        position: row.try_get("position")?,
        task: TaskId(row.try_get("task")?),
        at: row.try_get("at")?,
        text: row.try_get("line")?,
    })
}
