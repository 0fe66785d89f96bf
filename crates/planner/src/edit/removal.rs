//! The edit that takes a service out of the file.

use serde::{Deserialize, Serialize};

use super::{Change, Conflict, Edit, Edited, Kind, Outcomes};

/// The service's other edits stay, and wait for it to be restored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RemovalEdit {}

impl Edit {
    pub(super) fn removes(&self) -> bool {
        matches!(self.change, Change::Removal(_))
    }
}

impl Kind for RemovalEdit {
    fn target(&self) -> String {
        String::new()
    }

    fn make(&self, Edited { file, service }: Edited<'_>) -> bool {
        let listed = file.services.len();
        (file.services).retain(|entry| Some(&entry.sid.value) != service);
        file.services.len() < listed
    }

    fn conflict(&self, outcomes: &Outcomes<'_>) -> Option<Conflict> {
        let ([_, next], sid) = (outcomes.states, outcomes.service?);
        next.service(sid.as_str()).map(|_| Conflict {
            deed: "removed it".to_owned(),
            outcome: "brings it back".to_owned(),
            remedy: format!("do not list {sid} under `services`"),
            setting: None,
        })
    }
}
