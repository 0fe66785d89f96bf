//! Takes over services that someone has installed by hand.
//!
//! A service that says `adopt: true` is sought on its hosts until it has been healthy once. Each
//! `search` that succeeds adds a [`Finding`] to the snapshot, of which the pack makes a `reading`.
//! `completion` writes readings into the cluster file, and `handover` checks a plan against them.

mod completion;
mod formats;
mod handover;
mod reading;
mod search;

use std::collections::BTreeSet;

use howdah_model::{Diagnostics, RoleId};
use howdah_pack::Pack;

pub use self::completion::Adoption;
pub(crate) use self::handover::{check_declared, handovers};
use self::reading::{Reader, Reading};
pub use self::search::{Finding, Search};
use crate::{ClusterState, Instance, Service, Snapshot};

impl Snapshot {
    /// The process that runs in the place of an adopted instance.
    pub(crate) fn finding(&self, service: &Service, instance: &Instance) -> Option<&Finding> {
        let mut findings = self.findings.iter();
        findings.find(|it| it.is_of(service, instance) && service.adopted.contains(&instance.id))
    }
}

/// Marks the instances of a new service that run already, and gives them the ids that they have.
pub(crate) fn take(state: &ClusterState, service: &mut Service, pack: &Pack, snapshot: &Snapshot) {
    let runs = |one: &&Instance| snapshot.findings.iter().any(|it| it.is_of(service, one));
    service.adopted = service
        .instances
        .iter()
        .filter(runs)
        .map(|one| one.id)
        .collect();
    let reader = Reader::new(&service.sid, pack, state, snapshot);
    // The plan's check reports what cannot be read.
    let read = |one| reader.read(snapshot.finding(service, one)?, &mut Diagnostics::default());
    let readings = service.instances.iter().map(read);
    let ids = readings.map(|reading| reading.map_or((None, None), |it| (it.id, it.role_id)));
    let (ordinals, identities): (Vec<_>, Vec<_>) = ids.unzip();
    give_ordinals(&mut service.instances, &ordinals);
    give_identities(&mut service.instances, &identities);
}

fn give_ordinals(instances: &mut [Instance], found: &[Option<i64>]) {
    let known = instances.iter().zip(found);
    let mut taken =
        BTreeSet::from_iter(known.filter_map(|(one, id)| Some((one.role_type.clone(), (*id)?))));
    for (instance, id) in instances.iter_mut().zip(found) {
        let is_free = |ordinal: &i64| taken.insert((instance.role_type.clone(), *ordinal));
        instance.ordinal = id
            .or_else(|| (1..i64::MAX).find(is_free))
            .unwrap_or(instance.ordinal);
    }
}

fn give_identities(instances: &mut [Instance], found: &[Option<RoleId>]) {
    let mut identities = Identities::after(found.iter().flatten().copied());
    for (instance, found) in instances.iter_mut().zip(found) {
        instance.known_as = match *found {
            Some(identity) => Some(identity).filter(|it| *it != instance.id),
            None => identities.alias_for(instance.id),
        };
    }
    instances.sort_by_key(Instance::identity);
}

/// Keeps newcomers apart from adopted instances, and after them, whatever ids those have brought.
pub(crate) struct Identities(Option<RoleId>);

impl Identities {
    pub(crate) fn after(taken: impl Iterator<Item = RoleId>) -> Self {
        Self(taken.max())
    }

    /// Absent if its own id will do.
    pub(crate) fn alias_for(&mut self, id: RoleId) -> Option<RoleId> {
        let highest = self.0.filter(|highest| *highest >= id);
        let alias = highest.map(|highest| RoleId(highest.0.saturating_add(1)));
        self.0 = alias.or(Some(id));
        alias
    }
}
