//! What keeps roles running: an agent's supervisors, or Kubernetes.

use std::pin::Pin;

use howdah_model::{Digest, HostName, JobId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::account::Credential;
use crate::error::Problem;
use crate::job::AttemptId;
use crate::link::RoleLog;
use crate::role::{RoleKey, RoleReport};
use crate::session::{SessionAnswer, SessionCall};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Roles run on, and return after a crash, while the server is away. All that is needed to take
/// charge of them again is kept where they run.
pub trait Runtime: Send + Sync {
    /// Steps that start, stop and remove roles.
    type Task
    where
        Self: Sized;

    /// A start succeeds only once the role is ready and has settled. A task outlasts a restart of
    /// whatever carries it out, and an attempt that is run again does not redo what it has done.
    fn run(
        &self,
        task: Self::Task,
        attempt: &dyn Attempt,
    ) -> impl Future<Output = Result<Ending, Problem>> + Send
    where
        Self: Sized;

    /// The last that was heard of a role.
    fn report(&self, role: RoleAt) -> Pending<'_, Heard>;

    fn log(&self, role: RoleAt, request: LogRequest) -> Pending<'_, Result<RoleLog, Problem>>;

    /// Acts on a user's command that runs beside a role.
    /// Never repeated, since input or output would then be doubled or lost.
    fn session(
        &self,
        role: RoleAt,
        key: Digest,
        call: SessionCall,
    ) -> Pending<'_, Result<SessionAnswer, Problem>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoleAt {
    pub key: RoleKey,
    pub host: HostName,
}

/// What a role has logged after `cursor`, or with no cursor its last `tail` lines.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LogRequest {
    pub tail: usize,
    pub cursor: Option<String>,
    /// Those of a [`LineFilter`](crate::log::LineFilter). A runtime that can search gives, and
    /// counts, only the lines that pass it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<String>,
}

/// How a task that did not fail has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    /// Says why there was nothing to do.
    Skipped(String),
    Cancelled,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Heard {
    /// Absent if the role is not known there.
    pub report: Option<RoleReport>,
    /// Why the report may be out of date.
    pub silence: Option<String>,
}

/// Where work tells how it is getting on. Secrets must be taken out first.
pub trait Progress: Send + Sync {
    fn say(&self, text: &str);

    /// Shown until the next call, and if time runs out. An empty text says that the wait is over.
    fn waiting_for(&self, text: &str);
}

/// One attempt at a task.
pub trait Attempt: Progress {
    /// The same after a crash of the server.
    fn id(&self) -> &AttemptId;

    fn job(&self) -> JobId;

    /// Says lines numbered from `first`, less those that this attempt has said before.
    fn say_numbered(&self, first: u64, lines: Vec<String>);

    fn cancelled(&self) -> Pending<'_, ()>;
}

/// How the server reaches the Kubernetes API: as a ServiceAccount, and never as the user.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KubernetesAccess {
    /// An `https` URL.
    pub server: String,
    /// The certificates that vouch for it, each as DER in base64. With none, the system's do.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub authorities: Vec<crate::Bytes>,
    /// The name in its certificate, if that is not the URL's.
    #[serde(default)]
    pub server_name: Option<String>,
    /// The kubeconfig's `insecure-skip-tls-verify`.
    #[serde(default)]
    pub unverified: bool,
    #[serde(default)]
    pub proxy: Option<Credential>,
    pub token: Credential,
    pub namespace: String,
}
