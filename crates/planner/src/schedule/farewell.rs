//! The stages that a pack runs for instances that leave, before Howdah removes them.

use std::collections::BTreeSet;

use howdah_model::{RoleId, Sid};
use howdah_pack::{Duty, Lifecycle, PRE_DELETE, Pack, Role};
use howdah_protocol::job::JobType;

use super::groups::{own_group, unsupported};
use super::pass::{Pass, Scope};
use super::{REMOVE, Scheduler};
use crate::render::{Extent, Rendered, Renderer};
use crate::{ClusterState, Instance, Packs, Snapshot};

impl Scheduler<'_> {
    /// `leavers` are those of all services. They are rendered as they last were.
    pub(super) fn see_off(&mut self, sid: &Sid, leavers: &BTreeSet<RoleId>) {
        let Some(last) = &self.snapshot.state else {
            return;
        };
        let mut state = with_leavers(last, self.packs, self.snapshot, leavers);
        for instance in state.services.iter_mut().flat_map(|it| &mut it.instances) {
            instance.left_alone = !self.snapshot.can_reach(&instance.host);
        }
        let Some(service) = state.service(sid.as_str()) else {
            return;
        };
        let pack = self.pack(service);
        let role_of = |instance: &Instance| pack.role(instance.role_type.as_str());
        let instances: Vec<&Instance> = (service.instances.iter())
            .filter(|instance| leavers.contains(&instance.id) && role_of(instance).is_some())
            .collect();
        let mut roles = instances.iter().filter_map(|instance| role_of(instance));
        if !roles.any(|role| has_farewell(pack, role)) {
            return;
        }

        let mut rendered = Rendered::default();
        let renderer = Renderer::new(&state, self.packs, service);
        if let Some((_, fault)) = renderer.render(Extent::Removal, &mut rendered).first() {
            // To refuse the plan would make the service impossible to remove.
            let reason = format!("{}: {}", fault.place, fault.message);
            let title = "Run the pack's steps before the removal";
            let group = own_group(
                PRE_DELETE,
                None,
                title,
                vec![unsupported(title, None, &reason)],
            );
            return self.push_stage(PRE_DELETE, Some((sid, REMOVE)), group);
        }
        let remainder = self.state.service(sid.as_str());
        let pass = |stage| Pass {
            service,
            stage,
            job: REMOVE,
            scope: Scope::Leavers {
                instances: instances.clone(),
                remainder,
            },
        };
        let mut earlier = Scheduler::new(&state, self.packs, &rendered, self.snapshot);
        earlier.objects.changes = self.objects.changes.clone();
        if remainder.is_some() {
            // One that has been drained has no work left.
            let mut busy = instances.clone();
            busy.retain(|one| role_of(one).is_some_and(|role| !role.has_duty(Duty::Decommission)));
            earlier.stand_down(&pass(Lifecycle::Stop.name()), &busy, &[Duty::HandOver]);
        }
        earlier.stop_in(&pass(Lifecycle::Stop.name()), &instances);
        // An instance that moves with its data is not deleted.
        if !leavers.iter().all(|id| self.is_source_of_move(*id)) {
            earlier.stage(&pass(PRE_DELETE), false);
        }

        self.objects.changes = earlier.objects.changes.clone();
        self.absorb(earlier.finish(), &rendered);
    }
}

/// Removal stops a process anyway, and in the order of the Stop stage.
fn has_farewell(pack: &Pack, role: &Role) -> bool {
    let stop = Lifecycle::Stop.name();
    let only_stops = |stage| {
        pack.jobs.stage(stage).is_some_and(|groups| {
            let mut operations = groups.iter().map(|group| group.role_operation());
            operations.all(|operation| operation.is_some_and(|(_, name)| name == stop))
        })
    };
    role.only_container().is_some()
        || role.declares(stop)
        || role.has_duty(Duty::HandOver)
        || pack.jobs.declares(PRE_DELETE)
        || (pack.jobs.declares(stop) && !pack.jobs.job(JobType::Stop).all(only_stops))
}

/// A removal that was interrupted has taken its leavers out of the state already.
pub(super) fn with_leavers(
    last: &ClusterState,
    packs: &Packs,
    snapshot: &Snapshot,
    leavers: &BTreeSet<RoleId>,
) -> ClusterState {
    let leaves = |instance: &Instance| leavers.contains(&instance.id);
    let mut state = last.clone();
    state.hosts.append(&mut state.former_hosts);
    let former = state.former_services.drain(..);
    let former = former.filter(|service| service.all_instances().any(leaves));
    state.services.extend(former);
    for service in &mut state.services {
        let pack = &packs[&service.pack.digest];
        // Until it has gone, the source of a move is what its data says.
        let moves = service
            .pending_transfers(snapshot)
            .filter(|(.., source)| leaves(source));
        for ids in Vec::from_iter(moves.map(|(target, _, source)| [target.id, source.id])) {
            service.trade_identities(ids);
        }
        for leaver in service.former_instances.drain(..).filter(leaves) {
            let role = pack.role(leaver.role_type.as_str());
            let layer = match role.is_some_and(|role| role.multi_instance) {
                true => service.set_by_instance.entry(leaver.id).or_default(),
                false => service.set_by_host.entry(leaver.host.clone()).or_default(),
            };
            layer.merge(&leaver.last_settings);
            service.instances.push(leaver);
        }
        service.instances.sort_by_key(|instance| instance.id);
    }
    state
}
