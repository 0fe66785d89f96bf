//! How a role is run, and what its host reports about it.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use howdah_model::{Digest, RoleId, RoleType, Sid};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::task::{BindMount, Command};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleKey {
    pub id: RoleId,
    pub service: Sid,
    pub role_type: RoleType,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    /// Covers this launch and the settings that the role reads. A role that runs another is stale.
    pub revision: Digest,
    pub command: Command,
    /// Where its stdout and stderr go.
    pub log: PathBuf,
    /// The address on which it listens and is probed.
    pub address: IpAddr,
    /// No other program may hold one of these.
    pub ports: Vec<Port>,
    pub probe: Option<Probe>,
    /// How long after its launch the process must still be up.
    pub settle_seconds: u64,
    /// How long it has between SIGTERM and SIGKILL.
    pub stop_seconds: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
}

/// For all of a role's processes together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub memory_bytes: Option<u64>,
    pub millicores: Option<u64>,
}

pub const NO_LOCAL_LIMITS: &str =
    "its limits do not apply: Howdah makes no cgroups on a local host";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Port {
    pub name: String,
    pub number: u16,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub check: Check,
    pub initial_delay_seconds: u64,
    /// The pace once the role is ready. Until then it is probed faster.
    pub period_seconds: u64,
    pub timeout_seconds: u64,
    pub success_threshold: u32,
    pub failure_threshold: u32,
}

/// An answer from a port counts only if the role's own processes hold that port.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Check {
    /// Connects, writes `send`, and looks for the text `expect` in the answer.
    Tcp {
        port: u16,
        send: Option<String>,
        expect: Option<String>,
    },
    /// Passes on a status from 200 to 399 with the text `expect` in the body.
    Http {
        port: u16,
        path: String,
        https: bool,
        expect: Option<String>,
    },
    /// Passes on exit status 0.
    Exec(Command),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RoleState {
    /// Never started.
    Installed,
    /// Launched, and not yet ready and settled.
    Starting,
    Running,
    Stopping,
    Stopped,
    /// Its start failed, or it crashed and waits to be restarted.
    Failed,
}

impl fmt::Display for RoleState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Installed => "installed",
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Stopping => "stopping",
            Self::Stopped => "stopped",
            Self::Failed => "failed",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleReport {
    pub key: RoleKey,
    pub state: RoleState,
    /// Running, and passing its probe.
    pub ready: bool,
    /// The role's own process, not its supervisor.
    pub pid: Option<u32>,
    /// Restarts after a crash since it was last started.
    pub restarts: u32,
    /// Why it is not ready.
    pub reason: Option<String>,
    /// How its process ended before the latest restart, such as "exited with status 3".
    pub last_crash: Option<String>,
    /// Which of its limits do not apply, and why.
    pub limits_gap: Option<String>,
    pub installed: Digest,
    pub configured: Option<Digest>,
    /// The revision of its launch, for as long as a supervisor is in charge of it.
    pub launched: Option<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<BindMount>,
}

impl RoleReport {
    /// Whether its host has seen it ready.
    pub fn has_run(&self) -> bool {
        match self.state {
            RoleState::Installed | RoleState::Starting => false,
            RoleState::Running | RoleState::Stopping | RoleState::Stopped => true,
            // Only a role that has been ready is restarted.
            RoleState::Failed => self.launched.is_some(),
        }
    }
}
