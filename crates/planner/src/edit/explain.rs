//! Where a setting's value comes from, and what reads it.

use std::collections::BTreeMap;
use std::path::Path;

use howdah_pack::Pack;
use howdah_protocol::config::{Explanation, LayerValue, SettingKey, SettingUse};

use super::Reader;
use super::reading::Settings;
use super::setting::{reaches, value_at};
use crate::render::effects;
use crate::{At, ClusterState, Layer, Packs, Service, Value};

impl Reader<'_> {
    /// Absent if there is no such item or free key that the reader may know of.
    pub fn explain(
        self,
        state: &ClusterState,
        packs: &Packs,
        service: &Service,
        key: &SettingKey,
    ) -> Option<Explanation> {
        let pack = &packs[&service.pack.digest];
        let settings = Settings::new(state, service, pack);
        let item = pack.item(&key.name).filter(|_| key.file.is_none());
        let mut declared =
            Vec::from_iter((settings.declared.iter().rev()).filter(|it| it.key.has_name_of(key)));
        if !item.map_or(key.file.is_some() && !declared.is_empty(), |item| {
            self.may_know_of(item)
        }) {
            return None;
        }
        if let Some(host) = self.host {
            let here = || service.instances.iter().filter(|one| one.host == *host);
            declared.retain(|set| here().any(|one| reaches(set.key.reach(), state, one)));
        }
        let layers = declared.into_iter().map(|set| LayerValue {
            key: set.key.clone(),
            value: set.value.shown().to_owned(),
            place: set.editor.is_none().then(|| set.place.to_string()),
            edited_by: set.editor.clone(),
        });
        Some(Explanation {
            service: service.sid.clone(),
            name: key.name.clone(),
            file: key.file.clone(),
            item: item.map(|item| item.details(&pack.texts(self.language))),
            values: match item.is_none_or(|item| item.visibility.is_readable()) {
                true => self.values(&settings, &key.name, key.file.as_deref()),
                false => Vec::new(),
            },
            layers: layers.collect(),
            uses: self.uses(state, packs, service, key),
            last_change: None,
        })
    }

    /// Found by trial: whatever renders differently with another value reads this one.
    fn uses(
        self,
        state: &ClusterState,
        packs: &Packs,
        service: &Service,
        key: &SettingKey,
    ) -> Vec<SettingUse> {
        let other = another_value(state, service, &packs[&service.pack.digest], key);
        let mut trial = state.clone();
        for own in trial.services.iter_mut().filter(|own| own.id == service.id) {
            let narrower = (own.set_by_host.values_mut()).chain(own.set_by_instance.values_mut());
            for layer in narrower.chain([&mut own.set]) {
                values_in(layer, key).insert(key.name.clone(), other.clone());
            }
        }
        let effects = effects(state, trial, packs);
        // The hosts are kept apart, so that uses can be compared without them.
        let mut uses: Vec<(SettingUse, Vec<_>)> = Vec::new();
        for (service, instance) in state.instances() {
            let is_asked = self.host.is_none_or(|host| *host == instance.host);
            let Some(effect) = effects.get(&instance.id).filter(|_| is_asked) else {
                continue;
            };
            let root = &state.hosts[&instance.host].root;
            let below_root =
                |path: &Path| Path::new("/").join(path.strip_prefix(root).unwrap_or(path));
            let files = effect.files.iter().map(|path| below_root(path));
            let found = SettingUse {
                service: service.sid.clone(),
                role_type: instance.role_type.clone(),
                hosts: Vec::new(),
                files: files.map(|path| path.display().to_string()).collect(),
                launch: effect.launch,
                steps: effect.steps,
                restarts: effect.restarts,
                stale: Vec::new(),
            };
            match uses.iter_mut().find(|(known, _)| *known == found) {
                Some((_, hosts)) => hosts.push(instance.host.clone()),
                None => uses.push((found, vec![instance.host.clone()])),
            }
        }
        Vec::from_iter((uses.into_iter()).map(|(found, hosts)| SettingUse { hosts, ..found }))
    }
}

fn values_in<'a>(layer: &'a mut Layer, key: &SettingKey) -> &'a mut BTreeMap<String, Value> {
    match &key.file {
        Some(file) => layer.files.entry(file.clone()).or_default(),
        None => &mut layer.items,
    }
}

/// An unknown value fails every template that so much as compares it. But a pod is made only of
/// what renders, so on Kubernetes it is a value of the same kind.
fn another_value(state: &ClusterState, service: &Service, pack: &Pack, key: &SettingKey) -> Value {
    let mut places = service.instances.iter().map(At::Instance);
    let present = places.find_map(|at| value_at(service, pack, key, at));
    let Some(present) = present.filter(|_| state.kubernetes.is_some()) else {
        return Value::unknown();
    };
    let text = match (present.text.parse::<i32>(), present.text.parse::<bool>()) {
        (Ok(number), _) => (i64::from(number) + 1).to_string(),
        (_, Ok(flag)) => (!flag).to_string(),
        _ => format!("{}1", present.text),
    };
    Value {
        text,
        secret: present.secret,
    }
}
