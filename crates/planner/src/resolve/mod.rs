//! Decides the next state of a cluster from its file and its last state.

pub(crate) mod alone;
mod choice;
mod commission;
mod deletion;
mod departures;
mod dependencies;
mod features;
pub(crate) mod fit;
mod groups;
mod hosts;
mod kerberos;
mod membership;
mod moves;
pub(crate) mod needs;
mod neighbours;
mod offers;
mod packs;
mod placement;
pub(crate) mod recommend;
mod refusals;
mod resize;
mod rules;
mod runtime;
mod settings;
mod slot;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use howdah_model::cluster_file::{ClusterFile, ServiceEntry};
use howdah_model::{ClusterName, Diagnostics, Place, RoleType, Sid};
use howdah_pack::{Catalog, Pack};
use howdah_protocol::plan::{PlanRequest, SecretValue};

use crate::upgrade::Steering;
use crate::{ClusterState, Host, PackRef, Packs, Service, Snapshot, data};
pub use commission::Commission;
pub(crate) use groups::groups_of;
use hosts::Hosts;
pub use moves::Transfer;
pub(crate) use packs::own_packs;
use placement::Placer;
use recommend::Recommender;
pub(crate) use resize::is_resizable;

/// Why a file is resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// A user has handed it in.
    File,
    /// It is the last one, with edits made in it.
    Edit,
}

struct Request<'a> {
    file: &'a ClusterFile,
    occasion: Occasion,
    secrets: &'a BTreeMap<String, SecretValue>,
    catalog: &'a Catalog,
    snapshot: &'a Snapshot,
    last: &'a ClusterState,
}

/// A service of the file whose pack was found.
struct Wanted<'a> {
    entry: &'a ServiceEntry,
    pack: Arc<Pack>,
    /// What it was when it was last applied, even if it has been removed since.
    last: Option<&'a Service>,
    id: i64,
}

impl Wanted<'_> {
    /// Where the file places a role, or else names the service.
    fn place_of(&self, role_type: &RoleType) -> &Place {
        let mut placed = self
            .entry
            .assignments()
            .map(|(_, assignment)| &assignment.role_type);
        let found = placed.find(|name| name.value == role_type.as_str());
        found.map_or(&self.entry.sid.place, |name| &name.place)
    }
}

/// The state leaves out services that have mistakes, so that the rest can still be checked.
pub(crate) fn resolve(
    file: &ClusterFile,
    occasion: Occasion,
    request: &PlanRequest,
    bundled: &Catalog,
    snapshot: &Snapshot,
    diagnostics: &mut Diagnostics,
) -> (ClusterState, Packs) {
    let last_id = snapshot.neighbours.iter().map(|other| other.id).max();
    let new_cluster = ClusterState::empty(last_id.unwrap_or(0) + 1, name_of(file));
    let access = (request.kubernetes.clone()).filter(|_| file.kubernetes.is_some());
    let request = Request {
        file,
        occasion,
        secrets: &request.secrets,
        catalog: &own_packs(file, &request.packs, diagnostics).before(bundled),
        snapshot,
        last: snapshot.state.as_ref().unwrap_or(&new_cluster),
    };
    check_omissions(&request, diagnostics);
    let hosts = Hosts::resolve(&request, diagnostics);
    let mut state = state_without_services(&request, &hosts, diagnostics);
    state.kubernetes_access = access.or(state.kubernetes_access);
    let wanted = packs::find_all(&request, diagnostics);
    neighbours::check(&request, &wanted, diagnostics);
    runtime::check_unchanged(&request, diagnostics);
    let mut packs = snapshot.packs.clone();
    packs.extend(
        wanted
            .iter()
            .map(|wanted| (wanted.pack.digest, wanted.pack.clone())),
    );

    let mut placer = Placer::new(&request, &hosts);
    for (wanted, dependencies) in dependencies::resolve(&request, &wanted, diagnostics) {
        let is_resolved = |chosen| state.locate(chosen, &state.name).is_some();
        let linked = dependencies
            .as_ref()
            .is_some_and(|chosen| chosen.values().all(is_resolved));
        let mut service = blank_service(wanted, snapshot.now_millis);
        service.dependencies = dependencies.unwrap_or_default();
        if let Some(last) = wanted.last {
            let steering = Steering {
                entry: wanted.entry,
                pack: &wanted.pack,
                last,
                snapshot,
            };
            steering.steer(&mut service, diagnostics);
        }
        let placed = diagnostics
            .passes(|found| features::choose_modules(wanted, &mut service, found))
            && diagnostics.passes(|found| placer.place(wanted, &mut service, found))
            && diagnostics.passes(|found| rules::check(&placer, wanted, &service, &state, found));
        if placed {
            moves::pair(wanted, &hosts, &mut service, snapshot);
            departures::record(wanted, &mut service, snapshot);
            commission::resolve(wanted, &hosts, &mut service, snapshot, diagnostics);
            resize::choose_lingerers(wanted, &mut service, snapshot);
            membership::check(wanted, &service, snapshot, diagnostics);
        }
        if wanted.entry.adopt && wanted.last.is_none() {
            crate::adoption::take(&state, &mut service, &wanted.pack, snapshot);
        }
        runtime::assign_pods(&state, wanted, &mut service, diagnostics);
        settings::resolve(&request, wanted, &hosts, &mut service, diagnostics);
        let recommender = Recommender {
            state: &state,
            packs: &packs,
            snapshot,
        };
        if linked && placed {
            let service = recommender.recommend_all(service, wanted.last, diagnostics);
            state.services.extend(service);
        }
    }
    kerberos::resolve(&request, &mut state, &packs, diagnostics);
    data::dispose_as_declared(file, &mut state, snapshot, diagnostics);
    offers::report_idle_newcomers(&placer, &wanted, &state, diagnostics);
    state.return_unseen(&packs);
    (state, packs)
}

/// A file with no valid name is still checked for its other mistakes.
fn name_of(file: &ClusterFile) -> ClusterName {
    match &file.name {
        Some(name) => name.value.clone(),
        None => "unnamed".parse().expect("the name is valid"),
    }
}

/// A file that was cut short or badly indented must not pass for a wish to remove everything.
fn check_omissions(request: &Request<'_>, diagnostics: &mut Diagnostics) {
    let Request { file, last, .. } = request;
    if !file.states_services && !last.services.is_empty() {
        let message = "`services` is missing or empty, which would remove every service";
        diagnostics
            .error(&file.place, "missing-key", message)
            .hint("if you mean that, write `services: {}`");
    }
    if file.hosts.is_empty() && !file.services.is_empty() {
        diagnostics
            .error(
                &file.place,
                "missing-key",
                "the file has services, but no `hosts`",
            )
            .hint("list them, as in `hosts: [{name: node1}]`");
    }
}

fn state_without_services(
    request: &Request<'_>,
    hosts: &Hosts,
    diagnostics: &mut Diagnostics,
) -> ClusterState {
    let Request { file, last, .. } = request;
    let by_name = |host: &Host| (host.name.clone(), host.clone());
    let hosts: BTreeMap<_, _> = hosts.listed.iter().map(by_name).collect();
    let former_hosts = last
        .all_hosts()
        .filter(|host| !hosts.contains_key(&host.name));
    let listed: BTreeSet<&Sid> = file.services.iter().map(|entry| &entry.sid.value).collect();
    let former_services = last
        .all_services()
        .filter(|service| !listed.contains(&service.sid));
    let new_salt = |_| howdah_protocol::digest_of(&(request.snapshot.entropy, "salt"));
    let with_origin = |service: &Service| {
        let leaves = last.service(service.sid.as_str());
        let origin = leaves.map(|service| last.declaration.origin_of(&service.sid));
        Service {
            origin: origin.or_else(|| service.origin.clone()),
            ..service.clone()
        }
    };
    ClusterState {
        id: last.id,
        name: last.name.clone(),
        declaration: Default::default(),
        postponed: Default::default(),
        launched_files: Default::default(),
        kubernetes: file.kubernetes.as_ref().map(|it| it.value.clone()),
        kubernetes_access: last.kubernetes_access.clone(),
        footprint: last.footprint.clone(),
        salt: last.salt.or_else(|| file.kubernetes.as_ref().map(new_salt)),
        kerberos: file.kerberos.clone(),
        kerberos_admin: None,
        keys: last.keys.clone(),
        borrowed: (request.snapshot.neighbours.iter().map(ClusterState::lent)).collect(),
        unknown: BTreeMap::new(),
        former_hosts: former_hosts.map(by_name).collect(),
        hosts,
        services: Vec::new(),
        former_services: former_services.map(with_origin).collect(),
        role_id_floor: last.role_id_floor,
        variables: settings::variables(request, diagnostics),
    }
}

/// Keeps what must never change, and leaves blank what the file decides.
fn blank_service(wanted: &Wanted<'_>, now_millis: i64) -> Service {
    let Wanted {
        entry,
        pack,
        last,
        id,
    } = wanted;
    Service {
        id: *id,
        sid: entry.sid.value.clone(),
        pack: PackRef {
            name: pack.name.clone(),
            version: pack.version.clone(),
            digest: pack.digest,
        },
        transition: None,
        created_at: last.map_or(now_millis, |last| last.created_at),
        group_ids: last.map(|last| last.group_ids.clone()).unwrap_or_default(),
        recommended: last
            .map(|last| last.recommended.clone())
            .unwrap_or_default(),
        recommended_by_host: last
            .map(|last| last.recommended_by_host.clone())
            .unwrap_or_default(),
        recommended_by_instance: last
            .map(|last| last.recommended_by_instance.clone())
            .unwrap_or_default(),
        auth: entry
            .auth
            .as_ref()
            .map(|auth| auth.value)
            .unwrap_or_default(),
        plugins: entry.plugins.clone(),
        modules: BTreeMap::new(),
        images: BTreeMap::new(),
        group_values: BTreeMap::new(),
        set_by_instance: BTreeMap::new(),
        unrecommended: BTreeSet::new(),
        rounds: last.map(|last| last.rounds.clone()).unwrap_or_default(),
        adopted: last.map(|last| last.adopted.clone()).unwrap_or_default(),
        veterans: last.map(|last| last.veterans.clone()).unwrap_or_default(),
        certificates: last.and_then(|last| last.certificates.clone()),
        origin: None,
        dependencies: BTreeMap::new(),
        groups: Vec::new(),
        instances: Vec::new(),
        former_instances: Vec::new(),
        set: Default::default(),
        set_by_host: BTreeMap::new(),
    }
}
