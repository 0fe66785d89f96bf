//! Stops and starts the instances whose removal has not finished, with the rest of their service.

use std::collections::BTreeSet;

use howdah_model::RoleId;
use howdah_pack::{Lifecycle, TaskGroup};

use super::Scheduler;
use super::farewell::with_leavers;
use super::groups::{own_group, unsupported};
use crate::render::{Extent, Rendered, Renderer};
use crate::{Instance, Service};

impl<'a> Scheduler<'a> {
    /// Its former instances that their hosts still have.
    pub(super) fn held_leavers(&self, service: &Service) -> Vec<&'a Instance> {
        let leavers = self.snapshot.leavers_of(&service.sid).into_iter();
        let leavers = leavers.map(|leaver| leaver.instance);
        Vec::from_iter(leavers.filter(|one| self.snapshot.report(one).is_some()))
    }

    /// They take their places in the Stop job, since the order of its roles may matter.
    pub(super) fn stop_with_leavers(&mut self, service: &'a Service) {
        let leavers = self.held_leavers(service);
        let stop = |with: &mut Scheduler<'_>, _: &BTreeSet<RoleId>| {
            let state = with.state;
            if let Some(whole) = state.service(service.sid.as_str()) {
                with.stop(whole);
            }
        };
        if leavers.is_empty() || !self.among_leavers(service, &leavers, Lifecycle::Stop, stop) {
            self.stop(service);
        }
    }

    /// Those that may hold data which no other has.
    pub(super) fn undrained_leavers(&self, service: &Service) -> Vec<&'a Instance> {
        let mut leavers = self.held_leavers(service);
        leavers.retain(|one| self.leaves_once_drained(one.id) && one.pod.is_none());
        leavers
    }

    /// Starts those that an operation has asked for, unless they run.
    pub(super) fn start_leavers(&mut self, service: &'a Service, job: &'static str) {
        let mut idle = self.undrained_leavers(service);
        idle.retain(|one| self.forced.contains(&one.id) && self.running(one).is_none());
        let start = |with: &mut Scheduler<'_>, ids: &BTreeSet<RoleId>| {
            let (state, name) = (with.state, Lifecycle::Start.name());
            let Some(whole) = state.service(service.sid.as_str()) else {
                return;
            };
            for role in &with.pack(whole).roles {
                let of_role = whole.instances_of(&role.name);
                let of_role = Vec::from_iter(of_role.filter(|one| ids.contains(&one.id)));
                let groups = with.start_groups(whole, &of_role, &TaskGroup::for_role(role, name));
                with.push_stage(name, Some((&whole.sid, job)), groups);
            }
        };
        if !idle.is_empty() {
            self.among_leavers(service, &idle, Lifecycle::Start, start);
        }
    }

    /// Schedules for the service as it was with `leavers`. False if that cannot be rendered.
    fn among_leavers(
        &mut self,
        service: &Service,
        leavers: &[&Instance],
        operation: Lifecycle,
        schedule: impl FnOnce(&mut Scheduler<'_>, &BTreeSet<RoleId>),
    ) -> bool {
        let (sid, snapshot) = (&service.sid, self.snapshot);
        let ids = BTreeSet::from_iter(leavers.iter().map(|one| one.id));
        let mut state = with_leavers(self.state, self.packs, snapshot, &ids);
        for whole in state.services.iter_mut().filter(|it| it.sid == *sid) {
            // The target of a move has yet to run, and may not even be installed.
            let stands_in = |one: &Instance| {
                snapshot.report(one).is_none()
                    && one.transfer.is_some_and(|it| ids.contains(&it.from))
            };
            whole.instances.retain(|one| !stands_in(one));
            for one in &mut whole.instances {
                one.left_alone =
                    state.hosts[&one.host].maintenance.is_some() || !snapshot.can_reach(&one.host);
            }
        }
        let Some(whole) = state.service(sid.as_str()) else {
            return false;
        };
        let mut rendered = Rendered::default();
        let faults = Renderer::new(&state, self.packs, whole).render(Extent::Jobs, &mut rendered);
        if let Some((_, fault)) = faults.first() {
            let (name, reason) = (
                operation.name(),
                format!("{}: {}", fault.place, fault.message),
            );
            let title = format!("{name} the roles that are leaving");
            let group = own_group(name, None, &title, vec![unsupported(&title, None, &reason)]);
            self.push_stage(name, Some((sid, name)), group);
            return false;
        }
        let mut with = Scheduler::new(&state, self.packs, &rendered, snapshot);
        with.objects.changes = self.objects.changes.clone();
        schedule(&mut with, &ids);
        self.objects.changes = with.objects.changes.clone();
        self.roles.append(&mut with.roles);
        self.rounds.append(&mut with.rounds);
        self.absorb(with.finish(), &rendered);
        true
    }
}
