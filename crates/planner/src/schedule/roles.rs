//! The `Role` groups whose effect an agent reports, and what their tasks have in common.

use howdah_pack::{Action, BOOTSTRAP, Lifecycle, Role, TaskGroup};
use howdah_protocol::job::{JobType, TaskSpec};
use howdah_protocol::kubernetes::PodStep;
use howdah_protocol::plan::{RoleAction, RoleChange};
use howdah_protocol::role::RoleReport;
use howdah_protocol::task::{self, Directive, HostTask};

use super::Scheduler;
use super::availability::with_availability;
use super::groups::{Group, group, omissions, task};
use super::members::joined;
use super::pass::{Pass, Scope};
use super::steps::Step;
use crate::render::RenderedRole;
use crate::{Instance, Pod, Service, Task, Work};

impl Step<'_, '_> {
    /// Whether the state of its instances says if it is due.
    pub(super) fn is_reported(&self) -> bool {
        self.lifecycle().is_some()
    }

    /// For a newcomer, Scaleout and MoveRole are ways to start.
    fn lifecycle(&self) -> Option<Lifecycle> {
        let (_, operation) = self.group.role_operation()?;
        let joins = JobType::GROWTH.map(JobType::name).contains(&operation);
        let start = (joins && self.pass.is_for_newcomers()).then_some(Lifecycle::Start);
        Lifecycle::named(operation).or(start)
    }
}

impl<'a> Scheduler<'a> {
    pub(super) fn role_groups(&mut self, step: &Step<'_, 'a>) -> Vec<Group> {
        let Step { pass, group, .. } = *step;
        let service = pass.service;
        if let (Action::WaitHealthy, Scope::Newcomers(newcomers)) = (&group.action, &pass.scope)
            && newcomers.iter().any(|one| !self.has_run(service, one))
        {
            // The Start stage comes too late for this wait.
            return self.start_the_rest(service);
        }
        let (Some((role_type, name)), Some(operation)) = (group.role_operation(), step.lifecycle())
        else {
            return self.pod_groups(step);
        };
        let Some(role) = self.pack(service).role(role_type.as_str()) else {
            return Vec::new();
        };
        let instances = self.concerned(pass, group, operation);
        let name = if role.declares(name) {
            name
        } else {
            operation.name()
        };
        match operation {
            Lifecycle::Start if service.scripts(role) => {
                self.scripted_starts(service, &instances, group, name)
            }
            Lifecycle::Stop if service.scripts(role) => {
                self.scripted_stops(service, &instances, group)
            }
            _ if name != operation.name() => {
                let mut groups = self.operation_groups(step, name);
                groups.extend(self.reported_groups(step, role, instances, operation));
                groups
            }
            _ => self.reported_groups(step, role, instances, operation),
        }
    }

    /// The instances that a group chooses, less those that its pass leaves alone.
    pub(super) fn concerned(
        &self,
        pass: &Pass<'a>,
        group: &TaskGroup,
        operation: Lifecycle,
    ) -> Vec<&'a Instance> {
        let service = pass.service;
        let mut instances = pass.chosen(group);
        match pass.scope {
            Scope::Service if operation == Lifecycle::Stop && self.always_stands(pass) => {
                instances.retain(|one| self.will_change(service, one));
            }
            Scope::Service => {}
            Scope::Newcomers(_) => instances.retain(|one| !self.has_run(service, one)),
            Scope::Leavers { .. } => instances.retain(|_| operation == Lifecycle::Stop),
        }
        instances
    }

    pub(super) fn will_change(&self, service: &Service, instance: &Instance) -> bool {
        self.needs_start(service, instance) || self.needs_new_config(instance)
    }

    /// Whether every plan has this pass, so that it may stop only what has to change.
    pub(super) fn always_stands(&self, pass: &Pass<'a>) -> bool {
        let jobs = &self.pack(pass.service).jobs;
        pass.job != JobType::Stop.name()
            && pass.stage != BOOTSTRAP
            && jobs.has_stage_in(JobType::Init, pass.stage)
    }

    pub(super) fn reported_groups(
        &mut self,
        step: &Step<'_, 'a>,
        role: &Role,
        mut instances: Vec<&'a Instance>,
        operation: Lifecycle,
    ) -> Vec<Group> {
        let (service, declared) = (step.pass.service, step.group);
        let Some(first) = instances.first() else {
            return Vec::new();
        };
        let rendered = &self.role(first).operations[operation.name()];
        let title = format!("{} {}", operation.name(), role.name);
        let groups = match operation {
            Lifecycle::Install | Lifecycle::Config => {
                let tasks = self.setup_tasks(service, &instances, operation);
                Vec::from_iter(group(&title, declared, tasks))
            }
            Lifecycle::Start => {
                if role.quorum && step.pass.is_for_newcomers() {
                    // The others may have to restart with them.
                    instances = service.instances_of(&role.name).collect();
                }
                if declared.if_stopped || self.restarts_last(service, role) {
                    let serving = self.serving(service);
                    instances.retain(|one| !serving.contains(&one.id));
                }
                self.start_in_waves(service, &instances, declared)
            }
            Lifecycle::Stop => {
                Vec::from_iter(self.stop_group(service, &instances, &title, declared))
            }
        };
        let omitted = omissions(&title, declared, rendered, !groups.is_empty());
        omitted.into_iter().chain(groups).collect()
    }

    /// Declared stages may leave out a role, but a started service runs every process.
    pub(super) fn start_the_rest(&mut self, service: &'a Service) -> Vec<Group> {
        let (pack, start) = (self.pack(service), Lifecycle::Start.name());
        let declared = pack.jobs.stage(start).unwrap_or_default();
        let mut roles = Vec::from_iter(&pack.roles);
        roles.sort_by_key(|role| {
            let starts_it = |group: &TaskGroup| group.role_operation() == Some((&role.name, start));
            declared.iter().position(starts_it).unwrap_or(usize::MAX)
        });
        let mut groups = Vec::new();
        for role in roles {
            let instances = Vec::from_iter(service.instances_of(&role.name));
            groups.extend(self.start_in_waves(
                service,
                &instances,
                &TaskGroup::for_role(role, start),
            ));
        }
        groups
    }

    /// Declared stages may leave out a role, but a stopped service runs no process.
    pub(super) fn stop_the_rest(
        &mut self,
        service: &'a Service,
        instances: &[&'a Instance],
    ) -> Vec<Group> {
        let stop = Lifecycle::Stop.name();
        let mut groups = Vec::new();
        for role in self.pack(service).roles.iter().rev() {
            let of_role = instances.iter().filter(|one| one.role_type == role.name);
            let of_role = Vec::from_iter(of_role.copied());
            let title = format!("{stop} {}", role.name);
            let declared = TaskGroup::for_role(role, stop);
            groups.extend(self.stop_group(service, &of_role, &title, &declared));
        }
        groups
    }

    fn stop_group(
        &mut self,
        service: &'a Service,
        instances: &[&'a Instance],
        title: &str,
        declared: &TaskGroup,
    ) -> Option<Group> {
        let availability = self.availability(service, instances, &self.serving(service));
        let tasks = joined(
            declared,
            self.stop_tasks(service, instances.iter().copied()),
        );
        Some(with_availability(
            group(title, declared, tasks)?,
            availability.as_ref(),
        ))
    }

    fn stop_tasks(
        &mut self,
        service: &Service,
        instances: impl IntoIterator<Item = &'a Instance>,
    ) -> Vec<TaskSpec<Task>> {
        let mut tasks = Vec::new();
        for instance in instances {
            if self.running(instance).is_some() && instance.pod != Some(Pod::Declared) {
                self.settled.insert((instance.id, Lifecycle::Stop));
                self.note(RoleAction::Stop, service, instance);
                let mut steps = self.needed_steps(instance, Lifecycle::Stop.name());
                let (title, role) = (format!("Stop {}", instance.role_type), instance.id);
                tasks.push(if instance.pod.is_some() {
                    let stop = PodStep::Stop { roles: vec![role] };
                    self.member_task(&title, instance, steps, vec![stop])
                } else {
                    steps.push(Directive::StopRole { role }.into());
                    self.host_task(&title, instance, steps)
                });
            }
        }
        tasks
    }

    /// Whether it has been started since it joined its service.
    pub(super) fn has_run(&self, service: &Service, instance: &Instance) -> bool {
        // A scripted role's unit may be running although a later step of its start has failed.
        let is_scripted =
            (self.declaration(service, instance)).is_some_and(|it| service.scripts(it));
        self.has_had_a_turn(service, instance) || !is_scripted && self.snapshot.has_run(instance)
    }

    pub(super) fn declaration(&self, service: &Service, instance: &Instance) -> Option<&'a Role> {
        self.pack(service).role(instance.role_type.as_str())
    }

    /// An operation's steps, less the files that are already right.
    pub(super) fn needed_steps(
        &mut self,
        instance: &'a Instance,
        operation: &str,
    ) -> Vec<task::Step> {
        let steps = self.role(instance).operations[operation].steps.iter();
        let needed = steps.filter(|step| match &step.directive {
            Directive::WriteFile(file) => self.files.write(&instance.host, file),
            _ => true,
        });
        needed.cloned().collect()
    }

    /// Its report, if a supervisor will be in charge of it when the job gets this far.
    pub(super) fn running(&self, instance: &Instance) -> Option<&'a RoleReport> {
        let stopped = self.settled.contains(&(instance.id, Lifecycle::Stop));
        self.snapshot
            .report(instance)
            .filter(|report| report.launched.is_some() && !stopped)
    }

    pub(super) fn role(&self, instance: &Instance) -> &'a RenderedRole {
        &self.rendered.roles[&instance.id]
    }

    pub(super) fn host_task(
        &self,
        title: &str,
        instance: &Instance,
        steps: Vec<task::Step>,
    ) -> TaskSpec<Task> {
        let secrets = self.role(instance).secrets.clone();
        task(
            title,
            Some(&instance.host),
            Work::OnHost(HostTask { steps, secrets }),
        )
    }

    pub(super) fn note(&mut self, action: RoleAction, service: &Service, instance: &Instance) {
        self.roles.push(RoleChange {
            action,
            service: service.sid.clone(),
            role_type: instance.role_type.clone(),
            host: instance.host.clone(),
            id: instance.id,
        });
    }
}
