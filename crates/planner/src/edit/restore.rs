//! The edit that gives the file an entry: a removed service's as the file last had it, or a new one.

use std::collections::BTreeMap;
use std::fmt;

use howdah_model::cluster_file::{ClusterFile, SettingValue};
use howdah_model::{Diagnostics, HostName, Sid};
use howdah_pack::Pack;
use howdah_protocol::plan::SecretValue;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Change, Conflict, Declaration, Edit, Edited, Kept, Kind, Outcomes};
use crate::ClusterState;

/// The last file that listed a removed service. Its edits wait in the [`Declaration`].
/// This is stored data: see docs/architecture.md.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    text: String,
    secrets: BTreeMap<String, SecretValue>,
    kept: Kept,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RestoreEdit {
    origin: Origin,
    /// Those of its roles. Any that the file has lost since return too.
    hosts: Vec<HostName>,
    /// Whether no file has ever listed the service.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_new: bool,
}

impl Change {
    pub(crate) fn restoring(state: &ClusterState, sid: &Sid) -> Option<Self> {
        let service = state.former_services.iter().find(|it| it.sid == *sid)?;
        Some(Self::Restore(RestoreEdit {
            origin: service.origin.clone()?,
            hosts: (service.instances.iter().map(|one| one.host.clone())).collect(),
            is_new: false,
        }))
    }

    pub(super) fn adding(sid: &Sid, pack: &Pack, modules: &BTreeMap<String, String>) -> Self {
        let entry = json!({"pack": pack.name, "version": pack.version, "modules": modules});
        Self::Restore(RestoreEdit {
            origin: Origin {
                text: json!({"services": {sid.as_str(): entry}}).to_string(),
                secrets: BTreeMap::new(),
                kept: Kept::default(),
            },
            hosts: Vec::new(),
            is_new: true,
        })
    }
}

impl Edit {
    pub(super) fn restores(&self) -> bool {
        matches!(self.change, Change::Restore(_))
    }
}

impl Declaration {
    /// For a service that is about to be removed.
    pub(crate) fn origin_of(&self, sid: &Sid) -> Origin {
        let restored = self.edits.iter().find_map(|edit| match &edit.change {
            Change::Restore(restore) if edit.service.as_ref() == Some(sid) => Some(restore),
            _ => None,
        });
        let request = self.request();
        let own = || Origin {
            text: request.text,
            secrets: request.secrets,
            kept: self.kept.clone(),
        };
        restored.map_or_else(own, |restore| restore.origin.clone())
    }

    /// Drops the edits of a service whose data has been erased, which can never return. Its removal
    /// stays, or the file would make it anew.
    pub(crate) fn forget(&mut self, sid: &Sid) {
        self.edits
            .retain(|edit| edit.service.as_ref() != Some(sid) || edit.removes());
    }
}

impl Kind for RestoreEdit {
    fn target(&self) -> String {
        String::new()
    }

    fn make(&self, Edited { file, service }: Edited<'_>) -> bool {
        let Origin {
            text,
            secrets,
            kept,
        } = &self.origin;
        let name = match self.is_new {
            true => "(edit)",
            false => "(the file that last had the service)",
        };
        let Some(mut old) = ClusterFile::parse(name, text, &mut Diagnostics::default()) else {
            return false;
        };
        kept.fill(&mut old);
        let mut entries = old.services.into_iter();
        let Some(mut entry) = entries.find(|entry| Some(&entry.sid.value) == service) else {
            return false;
        };
        // The present file may have no such secrets, or others under their names.
        for setting in entry.settings_mut() {
            if let SettingValue::Secret(source) = &setting.value.value
                && let Some(SecretValue::Text(text)) = secrets.get(&source.to_string())
            {
                setting.value.value = SettingValue::SecretText(text.clone());
            }
        }
        // The file still has an entry of a service that an edit has removed.
        match (file.services.iter_mut()).find(|listed| listed.sid.value == entry.sid.value) {
            Some(listed) => *listed = entry,
            None => file.services.push(entry),
        }
        for host in old.hosts {
            let is_it = |name: &HostName| name.matches(host.name.as_str());
            if self.hosts.iter().any(is_it) && !file.hosts.iter().any(|it| is_it(&it.name)) {
                file.hosts.push(host);
            }
        }
        true
    }

    fn conflict(&self, outcomes: &Outcomes<'_>) -> Option<Conflict> {
        let [last, _] = outcomes.states;
        // A later edit may have removed it again.
        let sid = &last.service(outcomes.service?.as_str())?.sid;
        let (deed, remedy) = match self.is_new {
            true => ("added it", format!("copy {sid} from `howdah export`")),
            false => ("restored it", format!("put {sid} back under `services`")),
        };
        outcomes.services().is_none().then(|| Conflict {
            deed: deed.to_owned(),
            outcome: "removes it".to_owned(),
            remedy,
            setting: None,
        })
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a file of {} bytes", self.text.len())
    }
}
