//! Finds the instances that move to another host with a copy of their data.
//!
//! An instance that leaves is paired with one of its role that arrives. The two trade the id and
//! the ordinal that templates see, since data often holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use howdah_model::RoleId;
use howdah_pack::{Duty, Pack, Role};
use howdah_protocol::copy::Delivery;
use howdah_protocol::digest_of;
use howdah_protocol::job::JobType;
use serde::{Deserialize, Serialize};

use super::groups::groups_of;
use super::{Hosts, Wanted};
use crate::{Instance, Service, Snapshot};

/// The copy with which an instance begins. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    /// One of the service's former instances.
    pub from: RoleId,
    pub delivery: Delivery,
}

impl Transfer {
    pub(crate) fn milestone(&self, service: &Service) -> String {
        format!("{}/copied/{}", service.id, self.delivery.key.short())
    }
}

impl Service {
    /// Each instance whose data has yet to be copied, with its transfer and the source.
    pub(crate) fn pending_transfers<'a>(
        &'a self,
        snapshot: &'a Snapshot,
    ) -> impl Iterator<Item = (&'a Instance, Transfer, &'a Instance)> {
        self.transfers_due(&snapshot.milestones, |target| snapshot.has_run(target))
    }

    pub(crate) fn transfers_due<'a>(
        &'a self,
        milestones: &BTreeSet<String>,
        has_run: impl Fn(&Instance) -> bool,
    ) -> impl Iterator<Item = (&'a Instance, Transfer, &'a Instance)> {
        self.instances.iter().filter_map(move |target| {
            let transfer = target.transfer?;
            let mut former = self.former_instances.iter();
            let source = former.find(|source| source.id == transfer.from)?;
            // It runs with no copy only if the user has skipped that.
            let is_over = milestones.contains(&transfer.milestone(self)) || has_run(target);
            (!is_over).then_some((target, transfer, source))
        })
    }

    /// Gives each of two instances the other's id and ordinal, as templates see them.
    pub(crate) fn trade_identities(&mut self, ids: [RoleId; 2]) {
        let all = self.instances.iter_mut().chain(&mut self.former_instances);
        let mut pair = all.filter(|instance| ids.contains(&instance.id));
        if let (Some(one), Some(other)) = (pair.next(), pair.next()) {
            let identities = (one.identity(), other.identity());
            one.known_as = Some(identities.1).filter(|id| *id != one.id);
            other.known_as = Some(identities.0).filter(|id| *id != other.id);
            mem::swap(&mut one.ordinal, &mut other.ordinal);
        }
    }
}

pub(super) fn pair(wanted: &Wanted<'_>, hosts: &Hosts, service: &mut Service, snapshot: &Snapshot) {
    let Some(last) = wanted.last else { return };
    // An unfinished move counts as not begun, so that it can be taken back or sent elsewhere.
    let unfinished = last.pending_transfers(snapshot);
    let unfinished = BTreeMap::from_iter(unfinished.map(|(target, it, _)| (target.id, it)));
    for (&target, transfer) in &unfinished {
        service.trade_identities([target, transfer.from]);
    }
    for former in &mut service.former_instances {
        former.transfer = None;
    }
    for instance in &mut service.instances {
        instance.transfer = (instance.transfer).filter(|_| !unfinished.contains_key(&instance.id));
    }

    let mover = Mover {
        last,
        hosts,
        unfinished,
        snapshot,
    };
    let mut moves = Vec::new();
    for role in &wanted.pack.roles {
        for group in groups_of(&wanted.pack, role, &service.groups) {
            moves.extend(mover.moves(&wanted.pack, role, group, service));
        }
    }
    for (target, transfer) in moves {
        service.trade_identities([target, transfer.from]);
        if service.veterans.contains(&transfer.from) {
            service.veterans.insert(target);
        }
        for instance in service.instances.iter_mut().filter(|one| one.id == target) {
            instance.transfer = Some(transfer);
        }
    }
    service.instances.sort_by_key(Instance::identity);
}

struct Mover<'a> {
    last: &'a Service,
    hosts: &'a Hosts,
    /// By target.
    unfinished: BTreeMap<RoleId, Transfer>,
    snapshot: &'a Snapshot,
}

impl Mover<'_> {
    /// Those of one role in one role group, by target.
    fn moves(
        &self,
        pack: &Pack,
        role: &Role,
        group: Option<&str>,
        next: &Service,
    ) -> Vec<(RoleId, Transfer)> {
        let belongs = |one: &&Instance| one.role_type == role.name && one.group.as_deref() == group;
        let (staying, mut targets): (Vec<_>, Vec<_>) =
            (next.instances.iter().filter(belongs)).partition(|one| self.had_place(one));
        let leavers = next.former_instances.iter().filter(belongs);
        let mut sources = Vec::from_iter(leavers.filter(|one| self.had_place(one)));

        let mut moves = Vec::new();
        for (&target, &transfer) in &self.unfinished {
            let has = |all: &[&Instance], id| all.iter().any(|one| one.id == id);
            if has(&targets, target) && has(&sources, transfer.from) {
                targets.retain(|one| one.id != target);
                sources.retain(|one| one.id != transfer.from);
                moves.push((target, transfer));
            }
        }
        let peers = staying.iter().filter(|one| self.has_data(one)).count();
        if needs_copy(pack, role, peers, sources.len() + moves.len()) {
            sources.retain(|one| self.may_have_data(one) && !self.is_given_up(one));
            let pairs = targets.into_iter().zip(sources);
            moves.extend(pairs.map(|(target, source)| (target.id, self.transfer(source, target))));
        }
        moves
    }

    fn is_unfinished_source(&self, instance: &Instance) -> bool {
        self.unfinished.values().any(|it| it.from == instance.id)
    }

    /// Whether it was a part of the service before any unfinished move.
    fn had_place(&self, instance: &Instance) -> bool {
        let was_present = self.last.instance(instance.id).is_some();
        self.is_unfinished_source(instance)
            || was_present && !self.unfinished.contains_key(&instance.id)
    }

    fn has_data(&self, instance: &Instance) -> bool {
        self.is_unfinished_source(instance)
            || self.snapshot.has_run(instance)
            || self.snapshot.away.contains(&instance.host)
    }

    /// A role whose last start has failed does not tell that it once ran.
    fn may_have_data(&self, instance: &Instance) -> bool {
        let has_served = (self.snapshot.milestones).contains(&self.last.served_milestone());
        self.has_data(instance) || has_served && self.snapshot.report(instance).is_some()
    }

    /// A host that stays in the cluster will be back, so the move has to wait for it.
    fn is_given_up(&self, Instance { host, .. }: &Instance) -> bool {
        !self.snapshot.can_reach(host) && self.hosts.get(host.as_str()).is_none()
    }

    fn transfer(&self, source: &Instance, target: &Instance) -> Transfer {
        let delivery = Delivery {
            key: digest_of(&("copy", self.snapshot.entropy, target.id)),
            replaces: self.last.all_instances().any(|old| old.id == target.id),
        };
        Transfer {
            from: source.id,
            delivery,
        }
    }
}

/// Whether the pack has no way of its own to bring a newcomer the data of those that leave.
fn needs_copy(pack: &Pack, role: &Role, peers: usize, leavers: usize) -> bool {
    let has_own_way = role.declares(JobType::MoveRole.name()) || role.has_duty(Duty::Decommission);
    let are_replicas = role.quorum || pack.initializers(&role.name).next().is_some();
    // Of several replicas, only their service knows which is the most recent.
    let is_only_holder = !are_replicas || peers == 0 && leavers == 1;
    !role.data_dirs.is_empty() && !has_own_way && is_only_holder
}
