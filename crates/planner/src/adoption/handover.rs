//! Checks that roles will find the data and the ports of the processes that they replace, and
//! lists what else changes.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::cluster_file::ClusterFile;
use howdah_model::{Diagnostics, MASK};
use howdah_pack::{Pack, ValueType};
use howdah_protocol::adoption::{Difference, Handover};

use super::formats::{self, sounds_secret};
use super::reading::{CANNOT_ADOPT, recipe_for};
use super::{Finding, Reader, Reading};
use crate::places::Places;
use crate::render::Rendered;
use crate::{At, ClusterState, Instance, Packs, Service, Snapshot};

const MISMATCH: &str = "adoption-mismatch";
const HINT: &str = "`howdah adopt` writes what runs into the cluster file";

/// A new service that says `adopt` must not quietly start afresh.
pub(crate) fn check_declared(
    file: &ClusterFile,
    state: &ClusterState,
    packs: &Packs,
    snapshot: &Snapshot,
    diagnostics: &mut Diagnostics,
) {
    let known = || snapshot.state.iter().flat_map(ClusterState::all_services);
    for entry in file.services.iter().filter(|entry| entry.adopt) {
        let is_new = snapshot.site.is_some() && known().all(|old| old.sid != entry.sid.value);
        let Some(service) = state.service(entry.sid.as_str()).filter(|_| is_new) else {
            continue;
        };
        let (sid, pack) = (&service.sid, &packs[&service.pack.digest]);
        let (why, hint) = if state.kubernetes.is_some() {
            (
                "a process cannot be handed over to a pod".to_owned(),
                "use `runtime: process`",
            )
        } else if pack.adoption.is_empty() {
            (
                format!("pack {} does not say how", pack.name),
                "give the pack an `adoption`",
            )
        } else if snapshot.findings.iter().all(|it| it.service != *sid) {
            let hint = "it must be running, and the hosts' agents must be able to look into it";
            (format!("no host runs a process of {}", pack.name), hint)
        } else {
            continue;
        };
        let message = format!("{sid} cannot be adopted, because {why}");
        (diagnostics.error(&entry.sid.place, CANNOT_ADOPT, message)).hint(hint);
    }
}

pub(crate) fn handovers(
    state: &ClusterState,
    packs: &Packs,
    rendered: &Rendered,
    snapshot: &Snapshot,
    places: &Places<'_>,
    diagnostics: &mut Diagnostics,
) -> Vec<Handover> {
    let (mut handovers, mut readers) = (Vec::new(), BTreeMap::new());
    let (mut ordinals, mut identities) = (BTreeMap::new(), BTreeMap::new());
    for finding in &snapshot.findings {
        let Some(service) = state.service(finding.service.as_str()) else {
            continue;
        };
        let (role_type, host) = (&finding.role_type, &finding.host);
        let (pack, place) = (&packs[&service.pack.digest], places.service(service));
        let Some(instance) = service
            .instances
            .iter()
            .find(|one| finding.is_of(service, one))
        else {
            let message = format!(
                "{role_type} runs on {host}, but {} has none there",
                service.sid
            );
            diagnostics.error(place, MISMATCH, message).hint(HINT);
            continue;
        };
        let reader = (readers.entry(&service.sid))
            .or_insert_with(|| Reader::new(&service.sid, pack, state, snapshot));
        let Some(reading) = reader.read(finding, diagnostics) else {
            continue;
        };
        let twin = (ordinals.insert((&service.sid, role_type, instance.ordinal), finding))
            .or(identities.insert((&service.sid, instance.identity()), finding));
        if let Some(twin) = twin {
            let message = format!(
                "{} on {} and {role_type} on {host} have the same id",
                twin.role_type, twin.host
            );
            diagnostics.error(place, CANNOT_ADOPT, message);
        }
        for (what, setting) in mismatches(&reading, service, instance, pack) {
            let place = setting
                .and_then(|name| places.setting(service, name))
                .unwrap_or(place);
            let message = format!("{role_type} on {host} runs {what}");
            diagnostics.error(place, MISMATCH, message).hint(HINT);
        }
        for note in &reading.notes {
            diagnostics.warning(place, "not-adopted", format!("{role_type}: {note}"));
        }
        handovers.push(Handover {
            service: service.sid.clone(),
            role_type: role_type.clone(),
            host: host.clone(),
            id: instance.id,
            pid: finding.process.id.pid,
            unit: finding.process.unit.clone(),
            differences: differences(finding, pack, instance, rendered),
        });
    }
    handovers
}

/// Each with the item that it concerns. Other settings may differ, and are only shown.
fn mismatches<'a>(
    reading: &'a Reading,
    service: &Service,
    instance: &Instance,
    pack: &Pack,
) -> Vec<(String, Option<&'a str>)> {
    let mut found = Vec::new();
    if let Some(group) = reading
        .group
        .as_ref()
        .filter(|it| instance.group.as_ref() != Some(it))
    {
        found.push((
            format!("in role group {group}, and the file has it in another"),
            None,
        ));
    }
    for ((file, name), running) in &reading.settings {
        let item = pack.item(name).filter(|_| file.is_none());
        let item = item.filter(|it| matches!(it.value_type, ValueType::Paths | ValueType::Port));
        let planned = item.and_then(|item| service.value(item, At::Instance(instance)));
        if let Some(planned) = planned.filter(|planned| planned.text != *running) {
            let what = format!(
                "with `{name}` at {running}, and the file makes it {}",
                planned.shown()
            );
            found.push((what, Some(name.as_str())));
        }
    }
    found
}

/// Between each of its files and the one of that name that Howdah writes for it.
fn differences(
    finding: &Finding,
    pack: &Pack,
    instance: &Instance,
    rendered: &Rendered,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    for file in recipe_for(finding, pack).iter().flat_map(|it| &it.files) {
        let mut own = rendered.roles[&instance.id].files();
        let own = own.find(|own| own.path.ends_with(&file.name));
        let (Some(own), Some(Some((_, theirs)))) = (own, finding.files.get(&file.name)) else {
            continue;
        };
        let content = &rendered.contents[&own.content];
        let [old, new, public] = [
            theirs,
            &content.bytes[..],
            content.public_bytes().unwrap_or_default(),
        ]
        .map(|bytes| {
            formats::pairs(file.format, bytes)
                .and_then(Result::ok)
                .unwrap_or_default()
        });
        for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
            let is_secret = sounds_secret(key) || public.get(key) != new.get(key);
            let shown = |value: &String| if is_secret { MASK } else { value }.to_owned();
            if old.get(key) != new.get(key) {
                differences.push(Difference {
                    file: file.name.clone(),
                    key: key.clone(),
                    old: old.get(key).map(shown),
                    new: new.get(key).map(shown),
                });
            }
        }
    }
    differences
}
