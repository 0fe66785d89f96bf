//! Drains instances of their data, removes those that leave, and takes others back into service.
//!
//! A role's operations for this run on a *deputy*: an instance that stays in service. It has the
//! new files, and is there even if the subjects' hosts are not.

use howdah_model::RoleId;
use howdah_pack::{Duty, Role};
use howdah_protocol::job::TaskSpec;
use howdah_protocol::plan::FlowKind;
use howdah_protocol::task::Directive;

use super::Scheduler;
use super::groups::{Group, own_group, task, unsupported, with_milestone};
use crate::{Instance, Service, Task, Work};

const DECOMMISSION: &str = "Decommission";
const RECOMMISSION: &str = "Recommission";

/// The instances of one role that its deputy is asked about.
#[derive(Clone, Copy)]
struct Subjects<'s, 'a> {
    service: &'a Service,
    role: &'a Role,
    instances: &'s [&'a Instance],
}

impl<'a> Scheduler<'a> {
    /// Comes after the service's starts, so that newcomers can take on data.
    pub(super) fn change_commissions(&mut self, service: &'a Service) {
        for role in &self.pack(service).roles {
            let is_due =
                |one: &&Instance| service.is_commission_due(one, &self.snapshot.milestones);
            let due = service.instances_of(&role.name).filter(is_due);
            let (mut resting, returning): (Vec<_>, Vec<_>) =
                due.partition(|one| one.commission.withdrawn);
            // Nothing could tell that it holds no data.
            resting.retain(|one| self.will_serve(service, one));
            let leaving = self.leavers_to_drain(service, role);
            let subjects = |instances| Subjects {
                service,
                role,
                instances,
            };

            let mut groups =
                Vec::from_iter(self.ask_deputy(subjects(&returning), Duty::Recommission));
            groups.extend(record(subjects(&returning), "in service"));
            self.push_stage(RECOMMISSION, Some((&service.sid, RECOMMISSION)), groups);

            let job = Some((&service.sid, DECOMMISSION));
            let draining = [&resting[..], &leaving].concat();
            for (kind, instances) in [
                (FlowKind::Recommission, &returning),
                (FlowKind::Drain, &draining),
            ] {
                (instances.iter()).for_each(|one| self.note_flow(kind, service, one, None));
            }
            let mut groups = self.drain(subjects(&draining));
            if role.has_duty(Duty::Decommission) {
                groups.extend(record(subjects(&resting), "decommissioned"));
            }
            self.push_stage(DECOMMISSION, job, groups);

            self.remove_only(&Vec::from_iter(leaving.iter().map(|one| one.id)));
            let mut groups = Vec::from_iter(self.ask_deputy(subjects(&leaving), Duty::Unregister));
            groups.extend(record(subjects(&leaving), "gone"));
            self.push_stage(Duty::Unregister.name(), job, groups);
        }
    }

    pub(super) fn leaves_once_drained(&self, id: RoleId) -> bool {
        self.state.services.iter().any(|service| {
            let roles = self.pack(service).roles.iter();
            (roles.flat_map(|role| self.leavers_to_drain(service, role))).any(|one| one.id == id)
        })
    }

    fn leavers_to_drain(&self, service: &'a Service, role: &'a Role) -> Vec<&'a Instance> {
        if !role.has_duty(Duty::Decommission) || deputy(service, role).is_none() {
            return Vec::new();
        }
        let is_pending = |one: &&Instance| {
            self.snapshot.report(one).is_some()
                || service.is_commission_due(one, &self.snapshot.milestones)
        };
        let former = service.former_instances.iter();
        let withdrawn = former.filter(|one| one.role_type == role.name && one.commission.withdrawn);
        withdrawn.filter(is_pending).collect()
    }

    /// The job starts every instance, except leavers and those that it leaves alone.
    fn will_serve(&self, service: &Service, instance: &Instance) -> bool {
        let mut present = service.instances.iter();
        present.any(|one| one.id == instance.id && !one.left_alone)
            || self.snapshot.is_ready(instance)
    }

    fn drain(&mut self, subjects: Subjects<'_, 'a>) -> Vec<Group> {
        let Subjects { service, role, .. } = subjects;
        if !subjects.instances.is_empty() && !role.has_duty(Duty::Decommission) {
            let title = format!("{DECOMMISSION} {}", subjects.name());
            let reason = format!(
                "pack {} has the files for it, but only the vendor's manager tells the service",
                service.pack.name
            );
            let tasks = vec![unsupported(&title, None, &reason)];
            return Vec::from_iter(own_group(DECOMMISSION, Some(&role.name), &title, tasks));
        }
        if (subjects.instances.iter()).any(|one| self.will_serve(service, one)) {
            self.check_room_for_copies(subjects);
        }
        let duties = [Duty::Decommission, Duty::Drained].into_iter();
        Vec::from_iter(duties.filter_map(|duty| self.ask_deputy(subjects, duty)))
    }

    fn check_room_for_copies(&mut self, subjects: Subjects<'_, 'a>) {
        let Subjects { service, role, .. } = subjects;
        let left = service.in_service(role).count();
        let copies = service.count(self.pack(service), role.redundancy.replicas.as_ref());
        if let Some(copies) = copies.filter(|copies| left < *copies) {
            let name = subjects.name();
            let risk = format!(
                "without {name}, the {left} left in service cannot hold {copies} copies, so the drain may never end"
            );
            self.risk(&service.sid, &role.name, risk);
        }
    }

    /// Absent if there are no subjects, or the role has no such operation.
    fn ask_deputy(&self, subjects: Subjects<'_, 'a>, duty: Duty) -> Option<Group> {
        let Subjects { service, role, .. } = subjects;
        let deputy = deputy(service, role).filter(|_| !subjects.instances.is_empty())?;
        let (title, mut task);
        if duty == Duty::Drained {
            title = format!("Wait for the data to leave {}", subjects.name());
            task = self.duty_gate(&title, deputy, duty)?;
        } else {
            title = format!("{} {}", duty.name(), subjects.name());
            task = self.duty_task(&title, deputy, duty)?;
        }
        let all = subjects.instances.iter();
        set_ids(&mut task, "HOWDAH_SUBJECTS", all.clone());
        let down = all.filter(|one| !self.will_serve(service, one));
        set_ids(&mut task, "HOWDAH_SUBJECTS_DOWN", down);
        own_group(duty.name(), Some(&role.name), &title, vec![task])
    }
}

impl Subjects<'_, '_> {
    fn name(&self) -> String {
        let hosts = Vec::from_iter(self.instances.iter().map(|one| one.host.as_str()));
        format!("{} of {}", self.role.name, hosts.join(", "))
    }
}

fn deputy<'a>(service: &'a Service, role: &'a Role) -> Option<&'a Instance> {
    service.in_service(role).min_by_key(|one| one.left_alone)
}

fn record(subjects: Subjects<'_, '_>, outcome: &str) -> Option<Group> {
    let Subjects { service, role, .. } = subjects;
    let title = format!("Mark {} as {outcome}", role.name);
    let task = |instance: &&Instance| {
        let task = task(&title, Some(&instance.host), Work::Record);
        with_milestone(task, Some(service.commission_milestone(instance)))
    };
    let tasks = subjects.instances.iter().map(task).collect();
    own_group("Record", Some(&role.name), &title, tasks)
}

fn set_ids<'i>(
    task: &mut TaskSpec<Task>,
    variable: &str,
    instances: impl Iterator<Item = &'i &'i Instance>,
) {
    let ids = Vec::from_iter(instances.map(|one| one.identity().to_string())).join(" ");
    if let Work::OnHost(work) = &mut task.work.work {
        for step in &mut work.steps {
            if let Directive::Run(command) = &mut step.directive {
                command.env.insert(variable.to_owned(), ids.clone());
            }
        }
    }
}
