//! Tasks whose effect no agent reports. A milestone remembers each one that has succeeded.

use howdah_pack::{Action, BOOTSTRAP, Nodes, Run, TaskGroup};
use howdah_protocol::job::TaskSpec;
use howdah_protocol::plan::RoleAction;

use super::Scheduler;
use super::groups::{Group, gate, group, omissions, task, unsupported, with_milestone};
use super::pass::{Pass, Scope, for_instance};
use crate::render::{Answer, RenderedRequest};
use crate::{Host, Instance, Service, Task, Work, arrival};

/// A declared group, and where it stands.
pub(super) struct Step<'p, 'a> {
    pub pass: &'p Pass<'a>,
    pub group: &'a TaskGroup,
    /// The groups before it in its stage.
    pub earlier: &'a [TaskGroup],
}

impl<'a> Scheduler<'a> {
    /// The groups of a stage; none if the pack does not define it.
    pub(super) fn steps<'p>(&self, pass: &'p Pass<'a>) -> Vec<Step<'p, 'a>> {
        let groups = (self.pack(pass.service).jobs.stage(pass.stage)).unwrap_or_default();
        let step = |(position, group)| Step {
            pass,
            group,
            earlier: &groups[..position],
        };
        groups.iter().enumerate().map(step).collect()
    }

    /// What is still to be done of a group in its stage's present round.
    pub(super) fn due(&mut self, step: &Step<'_, 'a>) -> Vec<Group> {
        let Step { pass, group, .. } = *step;
        if group.targets().is_none() && !pass.covers_service() {
            return Vec::new();
        }
        let cannot = |reason: &str| {
            let task = unsupported(group.tag, None, reason);
            self::group(group.tag, group, vec![task])
        };
        Vec::from_iter(match &group.action {
            Action::Role { .. } if step.is_reported() => None,
            Action::Role { operation, .. } => return self.operation_groups(step, operation),
            Action::Run(run) => self.run_group(step, run),
            Action::WaitHealthy => self.wait_group(step),
            Action::Request(_) => self.request_group(step),
            Action::Label(_) | Action::Kubectl(_) => self.unsupported_pod_group(step),
            Action::DockerRun { script, .. } => self.docker_group(step, script),
            Action::ManagerFile(file) => self.manager_file_group(step, file),
            Action::ManagerScript(_) => cannot("Howdah runs no pack's script on its server"),
            Action::Vendor => cannot("only the vendor's manager defines it"),
        })
    }

    pub(super) fn operation_groups(&mut self, step: &Step<'_, 'a>, name: &str) -> Vec<Group> {
        let Some(role_type) = step.group.role_type() else {
            return Vec::new();
        };
        let title = format!("{name} {role_type}");
        let key = format!("{name}-{role_type}{}", step.repeat_suffix());
        let (mut tasks, mut omitted) = (Vec::new(), None);
        for (instance, milestone) in self.pending(step, |one| self.milestone(step, &key, one)) {
            if let Some(blocked) = self.blocked(&title, instance, name) {
                tasks.push(blocked);
                continue;
            }
            let operation = &self.role(instance).operations[name];
            omitted = omissions(&title, step.group, operation, true);
            for file in operation.files() {
                self.files.show(&instance.host, file);
            }
            let task = self.host_task(&title, instance, operation.steps.clone());
            tasks.push(with_milestone(task, milestone));
        }
        let group = group(&title, step.group, tasks);
        omitted.into_iter().chain(group).collect()
    }

    /// Stands for an operation that lacks a necessary step. None of the others run, since they
    /// may rely on it, and a milestone would say that all of it was done.
    pub(super) fn blocked(
        &mut self,
        title: &str,
        instance: &'a Instance,
        operation: &str,
    ) -> Option<TaskSpec<Task>> {
        let operation = &self.role(instance).operations[operation];
        let reason = operation.obstacle()?;
        for file in operation.files() {
            self.files.withhold(&instance.host, file);
        }
        Some(unsupported(title, Some(&instance.host), &reason))
    }

    fn run_group(&self, step: &Step<'_, 'a>, run: &Run) -> Option<Group> {
        let Step { pass, earlier, .. } = step;
        let name = (run.name.clone()).unwrap_or_else(|| format!("step {}", earlier.len() + 1));
        let directive =
            |one: &Instance| &self.role(one).runs[&(pass.stage.to_owned(), earlier.len())];
        let key = match run.if_changed {
            true => {
                let commands = Vec::from_iter(pass.chosen(step.group).into_iter().map(directive));
                format!("{name} {}", howdah_protocol::digest_of(&commands))
            }
            false => name.clone(),
        };
        let milestone = |instance: Option<&Instance>| match run.once {
            Some(_) => Some(for_instance(pass.service.once_milestone(&key), instance)),
            None => self.milestone(step, &key, instance),
        };
        let title = format!("Run {name}");
        let is_needless = run.if_changed && self.still_holds(step, &key);
        let task = |(instance, milestone): (&Instance, _)| {
            let task = match is_needless {
                true => task(
                    &title,
                    None,
                    Work::Skip("nothing has changed for it".to_owned()),
                ),
                false => self.host_task(&title, instance, vec![directive(instance).clone().into()]),
            };
            with_milestone(task, milestone)
        };
        let mut pending = self.pending(step, milestone);
        if pass.stage == BOOTSTRAP {
            let mut past = pass.service.adopted.clone();
            if run.name.is_none() {
                // Its position cannot tell whether an earlier pack had this step.
                past.extend(&pass.service.veterans);
            }
            pending.retain(|(instance, _)| match run.nodes {
                Nodes::First => past.is_empty(),
                Nodes::Each | Nodes::Rest => !past.contains(&instance.id),
            });
        }
        group(&title, step.group, pending.into_iter().map(task).collect())
    }

    /// Whether a step was done in the round before, and this one only restarts roles.
    fn still_holds(&self, step: &Step<'_, 'a>, key: &str) -> bool {
        let pass = step.pass;
        let mut changes = (self.roles.iter()).filter(|it| it.service == pass.service.sid);
        let before = self.round(pass.service, pass.stage).checked_sub(1);
        let undone = |round| self.pending(step, |one| pass.milestone(round, key, one));
        changes.all(|it| it.action == RoleAction::Restart)
            && before.is_some_and(|round| undone(round).is_empty())
    }

    fn wait_group(&self, step: &Step<'_, 'a>) -> Option<Group> {
        let service = step.pass.service;
        let milestone = self.milestone(step, &format!("wait {}", step.earlier.len() + 1), None);
        // The state no longer has a service that leaves.
        if self.is_reached(milestone.as_ref()) || matches!(step.pass.scope, Scope::Leavers { .. }) {
            return None;
        }
        let mut task = health_gate(service, milestone);
        let has_units = self.state.hosts.values().all(Host::is_whole_machine);
        let mut unwatched = arrival::unwatched_roles(service, self.pack(service));
        if let Some(role) = unwatched.find(|role| !(has_units && role.runs_as_unit())) {
            let reason = format!(
                "Howdah does not run {}, so it cannot tell its health",
                role.name
            );
            task = unsupported(&task.title, None, &reason);
        }
        group(&task.title.clone(), step.group, vec![task])
    }

    fn request_group(&self, step: &Step<'_, 'a>) -> Option<Group> {
        let Step { pass, earlier, .. } = step;
        let title = step.group.tag;
        let key = (
            pass.service.sid.clone(),
            pass.stage.to_owned(),
            earlier.len(),
        );
        // A service with no instance asks for nothing.
        let RenderedRequest { details, answer } = self.rendered.requests.get(&key)?;
        let name = format!("{title} {}", howdah_protocol::digest_of(details));
        let milestone = self.milestone(step, &name, None);
        if self.is_reached(milestone.as_ref()) {
            return None;
        }
        let task = match answer {
            Answer::Hook { host, task: work } => {
                task(title, Some(host), Work::OnHost(work.clone()))
            }
            Answer::Skip(reason) => task(title, None, Work::Skip(reason.clone())),
            Answer::Unsupported(reason) => unsupported(title, None, reason),
        };
        let mut group = group(title, step.group, vec![with_milestone(task, milestone)])?;
        group.purpose.details = details.clone();
        Some(group)
    }

    /// The chosen instances that have not done a step, each with its milestone for it.
    pub(super) fn pending(
        &self,
        step: &Step<'_, 'a>,
        milestone: impl Fn(Option<&Instance>) -> Option<String>,
    ) -> Vec<(&'a Instance, Option<String>)> {
        // Work for the first instance is for the service, whichever instance is first later on.
        let for_each = !matches!(step.group.targets(), Some((_, Nodes::First)));
        let chosen = step.pass.chosen(step.group).into_iter();
        chosen
            .map(|instance| (instance, milestone(for_each.then_some(instance))))
            .filter(|(_, milestone)| !self.is_reached(milestone.as_ref()))
            .collect()
    }

    pub(super) fn milestone(
        &self,
        step: &Step<'_, 'a>,
        name: &str,
        one: Option<&Instance>,
    ) -> Option<String> {
        let pass = step.pass;
        pass.milestone(self.round(pass.service, pass.stage), name, one)
    }

    pub(super) fn is_reached(&self, milestone: Option<&String>) -> bool {
        milestone.is_some_and(|milestone| self.snapshot.milestones.contains(milestone))
    }
}

impl Step<'_, '_> {
    /// A stage may name one operation twice, and the first must not pass for the second.
    fn repeat_suffix(&self) -> String {
        let own = self.group.role_operation();
        let same = (self.earlier.iter()).filter(|group| group.role_operation() == own);
        match same.count() {
            0 => String::new(),
            repeats => format!("#{}", repeats + 1),
        }
    }
}

pub(super) fn health_gate(service: &Service, milestone: Option<String>) -> TaskSpec<Task> {
    let title = format!("Wait until {} is healthy", service.sid);
    let wait = task(&title, None, Work::WaitHealthy(service.sid.clone()));
    gate(with_milestone(wait, milestone))
}
