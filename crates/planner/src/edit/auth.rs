//! The edit that turns Kerberos on or off.

use howdah_model::cluster_file::Auth;
use serde::{Deserialize, Serialize};

use super::{Conflict, Edited, Kind, Outcomes, placed};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct AuthEdit(pub(super) Auth);

impl Kind for AuthEdit {
    fn target(&self) -> String {
        String::new()
    }

    fn make(&self, edited: Edited<'_>) -> bool {
        edited.entry(|entry| {
            let old = entry.auth.replace(placed(self.0));
            old.map(|auth| auth.value).unwrap_or_default() != self.0
        })
    }

    fn conflict(&self, outcomes: &Outcomes<'_>) -> Option<Conflict> {
        let [old, new] = outcomes.services()?.map(|service| service.auth.name());
        (old != new).then(|| Conflict {
            deed: format!("set its `auth` to `{old}`"),
            outcome: format!("makes it `{new}`"),
            remedy: format!("write `auth: {old}`"),
            setting: None,
        })
    }
}
