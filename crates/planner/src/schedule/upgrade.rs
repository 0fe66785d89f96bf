//! What a change of version adds to the stages that make hosts match the state.
//!
//! Those stages do most of it: they install the other version, write its files and restart each
//! role that has become stale, by the pack's rules for rolling work.

use howdah_model::SummaryPolicy;
use howdah_pack::{
    Action, DOWNGRADE, FINALIZE, Lifecycle, PRE_ROLLBACK, PRE_UPGRADE, Pack, ROLLBACK, TaskGroup,
};
use howdah_protocol::job::Purpose;

use super::Scheduler;
use super::groups::{own_group, task, with_milestone};
use super::pass::{Pass, Scope};
use super::steps::health_gate;
use crate::render::{Extent, Rendered, Renderer};
use crate::upgrade::{Course, Mark, Progress, before_rollback};
use crate::{Instance, Service, Started, Work, arrival};

impl<'a> Scheduler<'a> {
    /// Before the service's Install stage.
    pub(super) fn before_other_files(&mut self, service: &'a Service) {
        let Some(progress) = self.under_way(service).filter(|it| !it.has(Mark::Begun)) else {
            return;
        };
        self.distribute(progress);
        if progress.transition.course == Course::Rollback {
            let newer = &self.packs[&progress.transition.from.digest];
            if converts_data(newer, PRE_ROLLBACK) {
                self.stop_every_instance(service);
                self.prepare_rollback(service);
            } else {
                self.prepare_rollback(service);
                self.stop_every_instance(service);
            }
        }
    }

    /// After its Config stage, and before any role starts.
    pub(super) fn before_other_processes(&mut self, service: &'a Service) {
        let Some(progress) = self.under_way(service) else {
            return;
        };
        self.record(progress, Mark::Begun);
        match progress.transition.course {
            Course::Upgrade if converts_data(self.pack(service), PRE_UPGRADE) => {
                self.stop_unless_rolling(progress);
                self.stage_of_transition(service, PRE_UPGRADE);
            }
            Course::Upgrade => {
                self.stage_of_transition(service, PRE_UPGRADE);
                self.stop_unless_rolling(progress);
            }
            Course::Downgrade => {
                self.stop_unless_rolling(progress);
                self.stage_of_transition(service, DOWNGRADE);
            }
            Course::Rollback => self.stage_of_transition(service, ROLLBACK),
        }
    }

    /// After all else. The service's stages are those from `first_stage` on.
    pub(super) fn conclude_transition(&mut self, service: &'a Service, first_stage: usize) {
        let Some(progress) = service.progress(&self.snapshot.milestones) else {
            return;
        };
        if !progress.has(Mark::Done) {
            self.record(progress, Mark::Done);
            self.assign_to_job(first_stage, progress.transition.course.action().name());
        }
        if progress.transition.finalize {
            let first_stage = self.stages.len();
            if arrival::unwatched_role(service, self.pack(service)).is_none() {
                let wait = vec![health_gate(service, None)];
                let gate = own_group(TaskGroup::WAIT_HEALTHY, None, "Wait until healthy", wait);
                self.push_stage("Verify", Some((&service.sid, FINALIZE)), gate);
            }
            self.record(progress, Mark::Finalizing);
            self.stage_of_transition(service, FINALIZE);
            self.record(progress, Mark::Finalized);
            self.assign_to_job(first_stage, FINALIZE);
        }
    }

    /// Whether what a role ran before may no longer be able to read its data.
    pub(super) fn has_no_way_back(&self, service: &'a Service) -> bool {
        (self.under_way(service)).is_some_and(|progress| !progress.transition.terms.downgradable)
    }

    fn under_way(&self, service: &'a Service) -> Option<Progress<'a>> {
        service.under_way(&self.snapshot.milestones)
    }

    /// Roles of two versions must not meet, so one that is behind stops them all.
    fn stop_unless_rolling(&mut self, progress: Progress<'a>) {
        let service = progress.service;
        let is_behind = |one: &Instance| {
            (self.running(one).is_some() || self.was_started(service, one))
                && self.needs_start(service, one)
        };
        if !progress.transition.is_rolling() && service.instances.iter().any(is_behind) {
            self.stop_every_instance(service);
        }
    }

    /// A pack may be content if some instances stop, but here the data changes next.
    fn stop_every_instance(&mut self, service: &'a Service) {
        let first_stage = self.stages.len();
        self.stop(service);
        let stages = self.stages[first_stage..].iter_mut();
        for group in stages.flat_map(|stage| &mut stage.groups) {
            let Purpose {
                operation, action, ..
            } = &group.purpose;
            if operation.as_deref() == Some(Lifecycle::Stop.name()) || action.is_some() {
                group.policy = SummaryPolicy::All;
            }
        }
    }

    /// Its steps are due once in each transition, whatever else a later plan finds to do.
    fn stage_of_transition(&mut self, service: &'a Service, stage: &'static str) {
        let pass = Pass {
            service,
            stage,
            job: stage,
            scope: Scope::Service,
        };
        let mut groups = Vec::new();
        for step in self.steps(&pass) {
            groups.extend(self.role_groups(&step));
            groups.extend(self.due(&step));
        }
        self.push_stage(stage, Some((&service.sid, pass.job)), groups);
    }

    /// Runs the steps of the newer pack, whose files the hosts still have.
    fn prepare_rollback(&mut self, service: &'a Service) {
        let Some(state) = before_rollback(self.state, service, self.packs) else {
            return;
        };
        let Some(service) = state.service(service.sid.as_str()) else {
            return;
        };
        let mut rendered = Rendered::default();
        Renderer::new(&state, self.packs, service).render(Extent::Jobs, &mut rendered);
        let mut newer = Scheduler::new(&state, self.packs, &rendered, self.snapshot);
        let pass = Pass {
            service,
            stage: PRE_ROLLBACK,
            job: ROLLBACK,
            scope: Scope::Service,
        };
        let groups = newer.due_steps(&pass);
        newer.push_pass(&pass, groups);
        self.absorb(newer.finish(), &rendered);
    }

    fn record(&mut self, progress: Progress<'a>, mark: Mark) {
        if progress.has(mark) {
            return;
        }
        let job = progress.transition.course.action().name();
        let deed = job.to_lowercase();
        let title = format!("Record the {deed} as {}", mark.name());
        let milestone = Some(progress.milestone(mark));
        let work = match mark {
            Mark::Done | Mark::Finalizing => Work::Confirm(self.started(progress.service)),
            Mark::Begun | Mark::Finalized => Work::Record,
        };
        let note = with_milestone(task(&title, None, work), milestone);
        let group = own_group("Record", None, &title, vec![note]);
        let stage = match mark {
            Mark::Begun => format!("Begin the {deed}"),
            Mark::Done => format!("Conclude the {deed}"),
            Mark::Finalizing => "Begin finalizing".to_owned(),
            Mark::Finalized => "Conclude finalizing".to_owned(),
        };
        self.push_stage(&stage, Some((&progress.service.sid, job)), group);
    }

    fn started(&self, service: &Service) -> Started {
        let ids = service.instances.iter().map(|one| one.id);
        let started = ids.filter(|id| self.settled.contains(&(*id, Lifecycle::Start)));
        Started {
            service: service.sid.clone(),
            instances: started.collect(),
        }
    }

    fn assign_to_job(&mut self, first_stage: usize, job: &str) {
        for stage in &mut self.stages[first_stage..] {
            stage.job = Some(job.to_owned());
        }
    }
}

/// An image's own scripts may change the data, and are not written to run beside the service.
fn converts_data(pack: &Pack, stage: &str) -> bool {
    let mut groups = pack.jobs.stage(stage).unwrap_or_default().iter();
    groups.any(|group| matches!(group.action, Action::DockerRun { .. }))
}
