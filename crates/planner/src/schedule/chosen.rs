//! Starts, stops and restarts some of a service's instances, and leaves the others as they are.

use std::collections::BTreeSet;

use howdah_model::{Diagnostics, Place, RoleId};
use howdah_pack::{Duty, Lifecycle, TaskGroup};
use howdah_protocol::job::JobType;
use howdah_protocol::upgrade::UpgradeState;

use super::Scheduler;
use super::pass::{Pass, Scope};
use crate::{Instance, Service, Snapshot, Switch};

/// An instance may start alone only if none of its service's own steps can be due before it.
pub(crate) fn check_chosen(
    service: &Service,
    switch: Switch,
    ids: &BTreeSet<RoleId>,
    snapshot: &Snapshot,
    place: &Place,
    diagnostics: &mut Diagnostics,
) {
    let sid = &service.sid;
    let is_settled = snapshot.milestones.contains(&service.served_milestone())
        && (service.upgrade_status(&snapshot.milestones))
            .is_none_or(|open| open.state == UpgradeState::Unfinalized);
    for id in ids {
        let Some(instance) = service.instances.iter().find(|one| one.id == *id) else {
            diagnostics.error(
                place,
                "not-found",
                format!("{sid} has no role with id {id}"),
            );
            continue;
        };
        let (role_type, host) = (&instance.role_type, &instance.host);
        if switch != Switch::Stop && !(is_settled && snapshot.has_run(instance)) {
            let message = format!(
                "{role_type} on {host} cannot start alone before the last change to {sid} is finished"
            );
            diagnostics
                .error(place, "unfinished-service", message)
                .hint(format!("run `howdah service start {sid}`"));
        }
    }
}

impl<'a> Scheduler<'a> {
    pub(super) fn switch_chosen(
        &mut self,
        service: &'a Service,
        switch: Switch,
        ids: &BTreeSet<RoleId>,
    ) {
        let is_chosen = |one: &&Instance| ids.contains(&one.id) && !one.left_alone;
        let instances = Vec::from_iter(service.instances.iter().filter(is_chosen));
        if switch == Switch::Restart {
            self.forced.extend(ids);
        }
        match switch {
            Switch::Stop => self.stop_some(service, JobType::Stop.name(), &instances),
            Switch::Start | Switch::Restart => self.start_some(service, &instances),
        }
    }

    /// They hand their work over first, and may not take a quorum or a last replica with them.
    pub(super) fn stop_some(
        &mut self,
        service: &'a Service,
        job: &'static str,
        instances: &[&'a Instance],
    ) {
        let pass = Pass {
            service,
            stage: Lifecycle::Stop.name(),
            job,
            scope: Scope::Leavers {
                instances: instances.to_vec(),
                remainder: Some(service),
            },
        };
        self.rehearse_stop(&pass, instances);
        self.stand_down(&pass, instances, &[Duty::CanStop, Duty::HandOver]);
        self.stop_in(&pass, instances);
    }

    fn start_some(&mut self, service: &'a Service, instances: &[&'a Instance]) {
        let start = Lifecycle::Start.name();
        let mut groups = Vec::new();
        for role in &self.pack(service).roles {
            let mut of_role = instances.to_vec();
            of_role.retain(|one| one.role_type == role.name);
            let declared = TaskGroup::for_role(role, start);
            groups.extend(match service.scripts(role) {
                true => self.scripted_starts(service, &of_role, &declared, start),
                false => self.start_groups(service, &of_role, &declared),
            });
        }
        self.push_stage(start, Some((&service.sid, JobType::Start.name())), groups);
    }
}
