//! Records by which job each instance joins its service, so that a later plan goes on with it.

use howdah_pack::{Pack, Role};
use howdah_protocol::job::JobType;
use serde::{Deserialize, Serialize};

use crate::{ClusterState, Instance, Packs, Service, Snapshot};

/// This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    pub job: JobType,
    /// Counts the plans that added instances to the service. What returns arrives anew.
    pub round: u64,
}

pub(crate) fn record(state: &mut ClusterState, packs: &Packs, snapshot: &Snapshot) {
    for service in &mut state.services {
        let known = snapshot.state.iter().flat_map(|last| last.all_services());
        let ever = known.filter(|last| last.id == service.id);
        let rounds = ever.flat_map(Service::all_instances);
        let round = 1 + rounds.map(|old| old.arrival.round).max().unwrap_or(0);

        let before = service_before(service, snapshot);
        let mut leavers = Vec::from_iter(instances_before(service, snapshot));
        leavers.retain(|old| service.instance(old.id).is_none());
        let deployed = is_deployed(service, &packs[&service.pack.digest], snapshot);
        for instance in &mut service.instances {
            if let Some(old) = before.and_then(|before| before.instance(instance.id)) {
                instance.arrival = old.arrival;
                continue;
            }
            let replaced = leavers
                .iter()
                .position(|old| old.role_type == instance.role_type && old.group == instance.group);
            let job = match replaced.map(|position| leavers.remove(position)) {
                _ if !deployed => JobType::Init,
                Some(_) => JobType::MoveRole,
                None => JobType::Scaleout,
            };
            instance.arrival = Arrival { job, round };
        }
    }
}

/// Whether later changes are no longer part of its Init job.
pub(crate) fn is_deployed(service: &Service, pack: &Pack, snapshot: &Snapshot) -> bool {
    let before = instances_before(service, snapshot);
    if unwatched_role(service, pack).is_some() {
        // It is never seen to be healthy.
        before.iter().any(|old| snapshot.report(old).is_some())
    } else {
        !before.is_empty() && snapshot.milestones.contains(&service.served_milestone())
    }
}

/// A placed role that runs, but neither as a process of Howdah's nor as a pod.
pub(crate) fn unwatched_role<'a>(service: &Service, pack: &'a Pack) -> Option<&'a Role> {
    unwatched_roles(service, pack).next()
}

pub(crate) fn unwatched_roles<'a>(
    service: &Service,
    pack: &'a Pack,
) -> impl Iterator<Item = &'a Role> {
    let is_placed = |role: &&Role| service.instances_of(&role.name).next().is_some();
    (pack.roles.iter())
        .filter(is_placed)
        .filter(|role| !role.is_watched() && !service.has_pods_of(role))
}

/// As the last stored state has it.
pub(crate) fn service_before<'a>(service: &Service, snapshot: &'a Snapshot) -> Option<&'a Service> {
    snapshot.state.as_ref()?.service(service.sid.as_str())
}

pub(crate) fn instances_before<'a>(service: &Service, snapshot: &'a Snapshot) -> &'a [Instance] {
    service_before(service, snapshot).map_or(&[], |last| &last.instances)
}

/// The instances that the stages of a Scaleout or MoveRole job act on. A process whose pack says
/// nothing of that job needs none of its stages: it is started like any other.
pub(crate) fn newcomers<'a>(
    service: &'a Service,
    pack: &'a Pack,
    job: JobType,
) -> impl Iterator<Item = &'a Instance> {
    let needs_job = move |role: &Role| {
        pack.jobs.declares(job.name())
            || role.declares(job.name())
            || role.only_container().is_some()
    };
    service.instances.iter().filter(move |instance| {
        instance.arrival.job == job
            && pack
                .role(instance.role_type.as_str())
                .is_some_and(needs_job)
    })
}
