//! Starts and restarts, in an order that keeps a service up.

use howdah_model::SummaryPolicy;
use howdah_model::cluster_file::Auth;
use howdah_pack::{Action, Lifecycle, TaskGroup};
use howdah_protocol::job::TaskSpec;
use howdah_protocol::plan::RoleAction;
use howdah_protocol::task::Directive;

use super::Scheduler;
use super::availability::with_availability;
use super::groups::{Group, group};
use super::members::joined;
use crate::{Instance, Service, Task};

/// One instance's start or restart.
pub(super) struct Start<'a> {
    pub instance: &'a Instance,
    action: RoleAction,
    /// Whether it serves now, so that its start is an outage.
    serving: bool,
    pub task: TaskSpec<Task>,
}

impl<'a> Scheduler<'a> {
    /// Instances that are not serving go first and together, so that the others have
    /// company when their turn comes. All of `instances` are of one role type.
    pub(super) fn start_groups(
        &mut self,
        service: &'a Service,
        instances: &[&'a Instance],
        declared: &TaskGroup,
    ) -> Vec<Group> {
        let served = self.serving(service);
        let (mut serving, mut idle): (Vec<_>, Vec<_>) = instances
            .iter()
            .filter_map(|instance| self.start_if_needed(service, instance))
            .partition(|start| start.serving);
        let mut availability = None;
        if self.must_start_together(service, &idle, &serving) {
            let going = instances_of(&serving);
            availability = self.availability(service, &going, &served);
            if let Some(availability) = &availability
                && going
                    .first()
                    .is_some_and(|one| self.has_quorum(service, one))
            {
                self.rehearse_restart(service, &going, availability);
            }
            idle.append(&mut serving);
        }
        self.order_by_rack(&mut serving);
        for start in idle.iter().chain(&serving) {
            // A new instance has been noted as added.
            if self.snapshot.report(start.instance).is_some() {
                self.note(start.action, service, start.instance);
            }
        }
        let mut groups = Vec::new();
        if let Some(first) = idle.first() {
            let title = format!("Start {}", first.instance.role_type);
            let together = group(&title, declared, tasks_of(&idle, declared));
            groups.extend(together.map(|group| with_availability(group, availability.as_ref())));
        }
        // They are the first to try the new files, and speak for those still waiting.
        if let Some(canaries) = groups.first_mut().filter(|_| !serving.is_empty()) {
            canaries.policy = SummaryPolicy::All;
        }
        groups.extend(self.turns(service, &serving, declared));
        groups
    }

    /// Whether a majority of the members that it has had so far serves.
    fn has_quorum(&self, service: &Service, member: &Instance) -> bool {
        let members = Vec::from_iter(
            self.before(service)
                .into_iter()
                .flat_map(|old| old.peers_of(member)),
        );
        let serves = |one: &&&Instance| self.running(one).is_some_and(|report| report.ready);
        2 * members.iter().filter(serves).count() > members.len()
    }

    /// A member can join a quorum only if a majority serves where it expects them: on the new
    /// list, at the new ports. Otherwise no one is ready until all have started anew.
    fn must_start_together(
        &self,
        service: &Service,
        idle: &[Start<'_>],
        serving: &[Start<'_>],
    ) -> bool {
        let Some(Start { instance, .. }) = idle.first().or(serving.first()) else {
            return false;
        };
        let role = self.pack(service).role(instance.role_type.as_str());
        let members = service.instances_of(&instance.role_type).count();
        let absent = idle.len()
            + serving
                .iter()
                .filter(|start| self.moves_out_of_reach(service, start.instance))
                .count();
        let shuts_out_newcomer = service.auth == Auth::Kerberos
            && role.is_some_and(|role| role.known_members_only)
            && (idle.iter()).any(|start| !self.has_run(service, start.instance));
        // A lone member waits for no one.
        shuts_out_newcomer
            || !idle.is_empty() && self.first_wave(service, &instance.role_type).is_some()
            || role.is_some_and(|role| role.quorum) && members > 1 && 2 * absent >= members
    }

    /// Whether peers that have not restarted yet will no longer reach it.
    pub(super) fn moves_out_of_reach(&self, service: &Service, instance: &Instance) -> bool {
        let (Some(before), Some(role)) =
            (self.before(service), self.declaration(service, instance))
        else {
            return false;
        };
        let Some(old) = before.instance(instance.id) else {
            return false;
        };
        let is_moved = |(name, port): (&String, &u16)| {
            role.redundancy.is_peer_port(name) && instance.endpoints.get(name) != Some(port)
        };
        old.endpoints.iter().any(is_moved)
            || before.certificates.is_some() != service.certificates.is_some()
    }

    /// Whether Howdah can start or restart it, and should.
    pub(super) fn needs_start(&self, service: &Service, instance: &Instance) -> bool {
        let role = self.role(instance);
        if instance.left_alone {
            return false;
        }
        if self
            .declaration(service, instance)
            .is_some_and(|role| service.scripts(role))
        {
            let start = &role.operations[Lifecycle::Start.name()];
            return start.obstacle().is_none() && self.is_scripted_start_due(service, instance);
        }
        let serving = self.running(instance).is_some_and(|report| report.ready);
        if serving && self.state.postponed.holds(instance) {
            return self.forced.contains(&instance.id);
        }
        self.is_launchable(instance)
            && (!serving
                || self.is_stale(instance)
                || self.forced.contains(&instance.id)
                || self.lacks_objects(instance))
    }

    fn is_launchable(&self, instance: &Instance) -> bool {
        self.role(instance).launch.is_some() || instance.membership.is_some()
    }

    fn start_if_needed(
        &mut self,
        service: &'a Service,
        instance: &'a Instance,
    ) -> Option<Start<'a>> {
        let report = self.running(instance);
        let is_handed_over = self.stranger(service, instance).is_some();
        let serving = is_handed_over || report.is_some_and(|report| report.ready);
        let stale = self.is_stale(instance);
        let forced = report.is_some() && self.forced.contains(&instance.id);
        if !self.is_launchable(instance)
            || !self.needs_start(service, instance)
            || !self.settled.insert((instance.id, Lifecycle::Start))
        {
            return None;
        }
        // A declared stage may have left these out.
        let mut steps = self.install(service, instance);
        steps.extend(self.configure(instance));
        // A retry comes after the compensation, which has put the old files back.
        steps.extend(self.file_swap(instance).unwrap_or_default().forward);
        if forced && instance.pod.is_none() {
            steps.push(Directive::StopRole { role: instance.id }.into());
        }
        steps.extend(self.needed_steps(instance, Lifecycle::Start.name()));
        steps.extend(self.handover_steps(service, instance));
        let (action, verb) = if is_handed_over {
            (RoleAction::Restart, "Take over")
        } else if stale || forced {
            (RoleAction::Restart, "Restart")
        } else {
            (RoleAction::Start, "Start")
        };
        let title = format!("{verb} {}", instance.role_type);
        let task = if instance.pod.is_some() {
            // Only run-once steps ask whether data has served.
            let mut groups = self
                .pack(service)
                .jobs
                .stages()
                .flat_map(|(_, groups)| groups);
            if groups.any(|it| matches!(&it.action, Action::Run(run) if run.once.is_some())) {
                steps.push(Directive::MarkLaunched { role: instance.id }.into());
            }
            let start = self.pod_start(service, instance, forced);
            self.member_task(&title, instance, steps, start)
        } else {
            let (role, launch) = (instance.id, Box::new(self.role(instance).launch.clone()?));
            steps.push(Directive::StartRole { role, launch }.into());
            self.host_task(&title, instance, steps)
        };
        Some(Start {
            instance,
            action,
            serving,
            task,
        })
    }

    pub(super) fn is_stale(&self, instance: &Instance) -> bool {
        self.running(instance)
            .is_some_and(|report| report.launched != instance.revision)
    }
}

pub(super) fn instances_of<'a>(starts: &[Start<'a>]) -> Vec<&'a Instance> {
    starts.iter().map(|start| start.instance).collect()
}

pub(super) fn tasks_of(starts: &[Start<'_>], declared: &TaskGroup) -> Vec<TaskSpec<Task>> {
    joined(
        declared,
        starts.iter().map(|start| start.task.clone()).collect(),
    )
}
