//! Finds each `where` that a new file changes.
//!
//! Such a file must be stored even if it moves nothing. Otherwise the same `where` would count as
//! new once more after a host had changed, and would then take the role off that host.

use std::collections::BTreeSet;

use howdah_model::cluster_file::ClusterFile;
use howdah_protocol::plan::SettingChange;

use crate::ClusterState;

pub(crate) fn where_changes(last: &ClusterState, next: &ClusterState) -> Vec<SettingChange> {
    if last.services.is_empty() || last.declaration.has_text_of(&next.declaration) {
        return Vec::new();
    }
    let files = [last, next].map(|state| state.declaration.edited_file());
    let mut changes = Vec::new();
    for service in (next.services.iter()).filter(|it| last.service(it.sid.as_str()).is_some()) {
        let slots = service
            .instances
            .iter()
            .map(|it| (&it.role_type, &it.group));
        for (role, group) in BTreeSet::from_iter(slots) {
            let stated_in = |file: &Option<ClusterFile>| {
                let mut entries = file.as_ref()?.services.iter();
                let entry = entries.find(|entry| entry.sid.value == service.sid)?;
                let assignment = entry.assignment(role, group.as_deref())?;
                assignment.requirement.as_ref().map(ToString::to_string)
            };
            let [old, new] = files.each_ref().map(stated_in);
            changes.extend((old != new).then(|| SettingChange {
                service: service.sid.clone(),
                item: format!("where of {role}"),
                host: None,
                role_group: group.clone(),
                old,
                new,
            }));
        }
    }
    changes
}
