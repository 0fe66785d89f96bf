//! Files that are not as Howdah left them.

use howdah_model::{HostName, Sid};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub host: HostName,
    pub service: Sid,
    pub path: String,
    /// From what Howdah wrote to what the host has, with secrets masked. Empty when there is no
    /// text to show.
    pub diff: String,
    /// What the diff cannot say, such as that the file is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// Who may do what with a file. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileAccess {
    pub mode: u32,
    pub user: u32,
    pub group: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DriftReport {
    pub files: Vec<Drift>,
    /// The hosts whose files could not be looked at.
    pub unchecked: Vec<UncheckedHost>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UncheckedHost {
    pub host: HostName,
    pub reason: String,
}
