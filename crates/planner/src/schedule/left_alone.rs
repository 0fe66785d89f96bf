//! What a job does about the hosts that it leaves alone.

use howdah_model::HostName;
use howdah_model::cluster_file::Maintenance;
use howdah_protocol::plan::RoleAction;

use super::Scheduler;
use super::groups::{own_group, unsupported};
use crate::{Instance, Service};

const MAINTENANCE: &str = "Maintenance";

impl Scheduler<'_> {
    /// Dependants first.
    pub(super) fn stop_for_maintenance(&mut self) {
        for service in self.state.services.iter().rev() {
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
                && !self.rendered.roles.contains_key(&instance.id)
                && self.objects.deployment_of(instance.id).is_none()
            {
                self.note(RoleAction::Remove, service, instance);
            }
        }
    }

    /// A job that could not reach a role's host must not pass for a full success.
    pub(super) fn report_away_hosts(&mut self, concerns: impl Fn(&Service) -> bool) {
        const TITLE: &str = "Leave the host as it is";
        let is_missed = |host: &&HostName| {
            (self.state.hosts.get(*host)).is_some_and(|known| known.maintenance.is_none())
                && self
                    .state
                    .instances()
                    .any(|(service, one)| one.host == **host && concerns(service))
        };
        let missed = self.snapshot.away.iter().filter(is_missed);
        let tasks = missed.map(|host| unsupported(TITLE, Some(host), "it is not connected"));
        let group = own_group("Away-Hosts", None, TITLE, tasks.collect());
        self.push_stage("AwayHosts", None, group);
    }
}
