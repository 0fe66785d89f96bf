//! A host's `maintenance`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::yaml::Yaml;

/// Plans leave such a host alone, and its roles do not count against their services' health.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Maintenance {
    /// Its roles stay as they are.
    Untouched,
    /// Its roles are stopped first.
    Stopped,
}

const WORDS: [(&str, Option<Maintenance>); 3] = [
    ("false", None),
    ("true", Some(Maintenance::Untouched)),
    ("stopped", Some(Maintenance::Stopped)),
];

impl Maintenance {
    /// As a cluster file has it.
    pub fn written(maintenance: Option<Self>) -> &'static str {
        let word = WORDS.iter().find(|(_, meaning)| *meaning == maintenance);
        word.map_or("", |(word, _)| word)
    }

    pub(super) fn read(maintenance: Yaml<'_>) -> Option<Self> {
        match maintenance.as_flag() {
            Some(is_on) => is_on.then_some(Self::Untouched),
            None => maintenance.choice(&WORDS).flatten(),
        }
    }
}
