//! Versions of what users have set for a service: how two differ, and the edits that lead back.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::cluster_file::ServiceEntry;
use howdah_model::{Diagnostics, HostName, MASK, Sid};
use howdah_pack::Pack;
use howdah_protocol::config::{LayerChange, SettingKey};
use serde::{Deserialize, Serialize};

use super::setting::{SettingEdit, check_reach};
use super::{Change, Reader, declared, find_service, place_of_edits};
use crate::{ClusterState, Packs, Service, Snapshot, Value};

/// All that users have set for one service, in order of key. This is stored data: see
/// docs/architecture.md.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UserSettings(Vec<(SettingKey, Value)>);

impl UserSettings {
    pub fn of_each_service(state: &ClusterState, packs: &Packs) -> BTreeMap<Sid, Self> {
        let file = state.declaration.edited_file();
        let of_service = |service: &Service| {
            let pack = &packs[&service.pack.digest];
            let declared = declared::settings_of(file.as_ref(), state, service, pack);
            let values = BTreeMap::from_iter(declared.into_iter().map(|it| (it.key, it.value)));
            (service.sid.clone(), Self(Vec::from_iter(values)))
        };
        state.services.iter().map(of_service).collect()
    }

    /// The edits that give one host what is set for another.
    pub(super) fn copied(&self, from: &HostName, to: &HostName) -> Vec<Change> {
        let is_meant = |host: &HostName| host.matches(from.as_str());
        let own = (self.0.iter()).filter(|(key, _)| key.host.as_ref().is_some_and(is_meant));
        let copy = |(key, value): &(SettingKey, Value)| {
            let (mut key, value) = (key.clone(), Some(value.clone()));
            key.host = Some(to.clone());
            Change::Setting(SettingEdit { key, value })
        };
        own.map(copy).collect()
    }

    /// Each key that differs, with its value here and there.
    fn differences<'a>(&'a self, other: &'a Self) -> Vec<(&'a SettingKey, [Option<&'a Value>; 2])> {
        let mut pairs: BTreeMap<_, [_; 2]> = BTreeMap::new();
        for (side, settings) in [self, other].into_iter().enumerate() {
            for (key, value) in &settings.0 {
                pairs.entry(key).or_default()[side] = Some(value);
            }
        }
        (pairs.into_iter().filter(|(_, [old, new])| old != new)).collect()
    }
}

impl Reader<'_> {
    /// With secrets masked, those too that were plain text at the time.
    pub fn changes(
        self,
        service: &Service,
        pack: &Pack,
        old: &UserSettings,
        new: &UserSettings,
    ) -> Vec<LayerChange> {
        let values = service.all_values().filter(|(_, value)| value.secret);
        let secrets = BTreeSet::from_iter(values.map(|(name, value)| (name, &value.text)));
        let change = |(key, values): (&SettingKey, [Option<&Value>; 2])| {
            let item = pack.item(&key.name).filter(|_| key.file.is_none());
            let is_secret = |value: &Value| {
                value.secret
                    || secrets.contains(&(&key.name, &value.text))
                    || item.is_some_and(|item| item.visibility.is_secret())
            };
            let shown =
                |value: &Value| if is_secret(value) { MASK } else { &value.text }.to_owned();
            let [old, new] = match values {
                [Some(old), Some(new)] if old.text == new.text => {
                    [MASK; 2].map(|it| Some(it.into()))
                }
                _ => values.map(|value| value.map(shown)),
            };
            let key = key.clone();
            (item.is_none_or(|item| self.may_know_of(item))).then_some(LayerChange {
                key,
                old,
                new,
            })
        };
        let differences = old.differences(new).into_iter();
        differences.filter_map(change).collect()
    }
}

impl Change {
    /// The edits that give a service earlier settings, as far as its pack and hosts still take them.
    pub(crate) fn back_to(
        earlier: &UserSettings,
        sid: &Sid,
        snapshot: &Snapshot,
        diagnostics: &mut Diagnostics,
    ) -> Vec<Self> {
        let Some((state, service)) = find_service(sid, snapshot, diagnostics) else {
            return Vec::new();
        };
        let file = state.declaration.edited_file();
        let mut entries = file.iter().flat_map(|file| &file.services);
        let (Some(entry), Some(present)) = (
            entries.find(|entry| entry.sid.value == *sid),
            UserSettings::of_each_service(state, &snapshot.packs).remove(sid),
        ) else {
            return Vec::new();
        };
        let pack = &snapshot.packs[&service.pack.digest];
        let mut changes = Vec::new();
        for (key, [now, then]) in present.differences(earlier) {
            match obstacle(key, state, entry, pack).filter(|_| now.is_none()) {
                Some(why) => {
                    let setting = format!("`{}`{}", key.name, key.reach().phrase());
                    let message = format!("{setting} is not set again, because {why}");
                    diagnostics.warning(&place_of_edits(), "lost-setting", message);
                }
                None => changes.push(Self::Setting(SettingEdit {
                    key: key.clone(),
                    value: then.cloned(),
                })),
            }
        }
        changes
    }
}

fn obstacle(
    key: &SettingKey,
    state: &ClusterState,
    entry: &ServiceEntry,
    pack: &Pack,
) -> Option<String> {
    let mut group_values = pack.role_groups.iter().flat_map(|kind| &kind.others);
    let is_taken = match &key.file {
        Some(file) => pack.custom_config_files.contains(file) && pack.item(&key.name).is_none(),
        None => {
            (pack.item(&key.name)).is_some_and(|item| item.visibility.is_writable())
                || key.role_group.is_some() && group_values.any(|other| other.key == key.name)
        }
    };
    if !is_taken {
        return Some(format!("pack {} no longer takes it", pack.name));
    }
    let mut found = Diagnostics::default();
    check_reach(key.reach(), state, entry, &mut found);
    Some(found.into_sorted().pop()?.message)
}
