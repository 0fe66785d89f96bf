//! What a job does about the hosts that it leaves alone.

use howdah_model::HostName;
use howdah_model::cluster_file::Maintenance;
use howdah_protocol::plan::RoleAction;

use super::Scheduler;
use super::groups::{own_group, unsupported};
use crate::{Instance, Operation, Service};

const MAINTENANCE: &str = "Maintenance";
const LEAVE: &str = "Leave the host as it is";

impl Scheduler<'_> {
    /// Dependants first.
    pub(super) fn stop_for_maintenance(&mut self) {
        for service in self.services().into_iter().rev() {
            let is_to_stop = |one: &&Instance| {
                self.state.hosts[&one.host].maintenance == Some(Maintenance::Stopped)
                    && self.snapshot.can_reach(&one.host)
            };
            let instances = Vec::from_iter(service.instances.iter().filter(is_to_stop));
            self.stop_some(service, MAINTENANCE, &instances);
        }
    }

    /// No agent reports the roles of a host that is given up.
    pub(super) fn note_lost_roles(&mut self) {
        let snapshot = self.snapshot;
        for (service, instance) in snapshot.state.iter().flat_map(|last| last.instances()) {
            if snapshot.away.contains(&instance.host)
                && self.focus.covers(&service.sid)
                && !self.rendered.roles.contains_key(&instance.id)
                && self.objects.deployment_of(instance.id).is_none()
            {
                self.note(RoleAction::Remove, service, instance);
            }
        }
    }

    /// A job that could not reach a role's host must not pass for a full success.
    pub(super) fn report_away_hosts(&mut self, services: &[&Service]) {
        let is_missed = |host: &&HostName| {
            let mut instances = services.iter().flat_map(|service| &service.instances);
            (self.state.hosts.get(*host)).is_some_and(|known| known.maintenance.is_none())
                && instances.any(|one| one.host == **host)
        };
        let missed = self.snapshot.away.iter().filter(is_missed);
        let tasks = missed.map(|host| unsupported(LEAVE, Some(host), "it is not connected"));
        let group = own_group("Away-Hosts", None, LEAVE, tasks.collect());
        self.push_stage("AwayHosts", None, group);
    }

    /// Nor must one that leaves a role running that it was asked to stop or restart.
    pub(super) fn report_maintenance(&mut self, services: &[&Service], operation: &Operation) {
        let is_missed = |one: &&Instance| {
            let is_asked = match operation {
                Operation::Stop(_) | Operation::Restart(_) => true,
                Operation::RestartStale(_) => self.is_stale(one),
                _ => false,
            };
            is_asked
                && self.state.hosts[&one.host].maintenance.is_some()
                && self.running(one).is_some()
        };
        let instances = services.iter().flat_map(|service| &service.instances);
        let tasks = instances.filter(is_missed).map(|one| {
            let reason = format!("it is in maintenance, so its {} runs on", one.role_type);
            unsupported(LEAVE, Some(&one.host), &reason)
        });
        let group = own_group(MAINTENANCE, None, LEAVE, tasks.collect());
        self.push_stage(MAINTENANCE, None, group);
    }
}
