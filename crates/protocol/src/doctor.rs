//! What is wrong, why, and what to do about it.

use std::collections::BTreeMap;

use howdah_model::ClusterName;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::alert::AlertSeverity;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// The gravest first, and causes before their effects.
    pub ailments: Vec<Ailment>,
    /// The checks that were not made, and why.
    pub unchecked: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ailment {
    /// Stable, for programs.
    pub code: String,
    pub severity: AlertSeverity,
    /// Absent if it is the server's.
    pub cluster: Option<ClusterName>,
    pub problem: String,
    /// What shows it, such as the last lines of a log.
    pub evidence: Vec<String>,
    pub fix: String,
}

/// What someone needs in order to help from afar, without any secret.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SupportBundle {
    pub diagnosis: Diagnosis,
    /// Texts, by relative path.
    pub files: BTreeMap<String, String>,
}
