//! What the engine refuses.

use howdah_model::JobId;
use howdah_protocol::job::RunState;
use howdah_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("there is no job {0}")]
    NoSuchJob(JobId),
    #[error("job {job} has no stage {stage}: it has {stages}, numbered from 1")]
    NoSuchStage {
        job: JobId,
        stage: u32,
        stages: usize,
    },
    #[error("job {job} has already ended as {state}")]
    AlreadyFinished { job: JobId, state: RunState },
    #[error("job {0} is still running: wait for it or cancel it")]
    StillRunning(JobId),
    #[error(
        "stage {stage} of job {job} is {state}: only a FAILED, WARNING or CANCELLED stage can be retried or skipped"
    )]
    WrongStageState {
        job: JobId,
        stage: u32,
        state: RunState,
    },
    #[error("job {job} stops at stage {stage}, which is {state}: retry or skip that one first")]
    EarlierStage {
        job: JobId,
        stage: u32,
        state: RunState,
    },
    #[error("{0}")]
    Unskippable(String),
    #[error("the server is shutting down")]
    ShuttingDown,
}
