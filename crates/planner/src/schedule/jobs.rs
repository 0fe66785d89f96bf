//! Which of a pack's jobs a service needs, and the one order in which their stages run.

use howdah_pack::{Action, Lifecycle, Pack, SMOKE_TEST};
use howdah_protocol::job::JobType;

use super::Scheduler;
use super::pass::{Pass, Scope};
use crate::{Instance, Service, arrival};

/// The jobs that change a deployed service.
const LATER_JOBS: [JobType; 4] = [
    JobType::Scaleout,
    JobType::MoveRole,
    JobType::Config,
    JobType::Start,
];

/// A pass, and what calls for it.
pub(super) struct Call<'a> {
    pub pass: Pass<'a>,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    /// A job that has the stage begins, so its steps fall due.
    JobBegins,
    /// Whatever it finds to do.
    Standing,
    /// Only the steps that an earlier job left undone.
    Leftovers,
}

impl<'a> Scheduler<'a> {
    /// The stages of Init always stand, since they make hosts match the state. A deployed service
    /// also gets those that only its later jobs have.
    pub(super) fn calls(&self, service: &'a Service) -> Vec<Call<'a>> {
        let pack = self.pack(service);
        let deployed = arrival::is_deployed(service, pack, self.snapshot);
        let later = if deployed { &LATER_JOBS[..] } else { &[] };
        let begun = Vec::from_iter(later.iter().filter(|job| self.begins(service, **job)));
        let call = |stage: &'a str| {
            let has_it = |job: &&JobType| pack.jobs.has_stage_in(**job, stage);
            let first_begun = begun.iter().copied().find(has_it);
            let (job, scope, reason) = if has_it(&&JobType::Init) {
                (JobType::Init, Scope::Service, Reason::Standing)
            } else if let Some(job) = [JobType::Config, JobType::Start].iter().find(has_it) {
                (*job, Scope::Service, Reason::Leftovers)
            } else {
                let jobs = JobType::GROWTH.iter().filter(has_it);
                let newcomers = jobs.flat_map(|job| arrival::newcomers(service, pack, *job));
                let newcomers = Vec::from_iter(newcomers);
                let job = newcomers.first()?.arrival.job;
                (job, Scope::Newcomers(newcomers), Reason::Standing)
            };
            let pass = Pass {
                service,
                stage,
                job: first_begun.unwrap_or(&job).name(),
                scope,
            };
            let reason = first_begun.map_or(reason, |_| Reason::JobBegins);
            Some(Call { pass, reason })
        };
        stage_order(pack, later)
            .into_iter()
            .filter_map(call)
            .collect()
    }

    fn begins(&self, service: &'a Service, job: JobType) -> bool {
        let before = arrival::service_before(service, self.snapshot);
        let is_new =
            |instance: &Instance| before.and_then(|old| old.instance(instance.id)).is_none();
        match job {
            JobType::Config => (self.subjects(service, job, Lifecycle::Config))
                .any(|instance| self.needs_new_config(instance)),
            JobType::Start => (self.subjects(service, job, Lifecycle::Start))
                .any(|instance| self.needs_start(service, instance)),
            _ => (service.instances.iter())
                .any(|instance| instance.arrival.job == job && is_new(instance)),
        }
    }

    /// The instances on which a job runs an operation.
    fn subjects(
        &self,
        service: &'a Service,
        job: JobType,
        operation: Lifecycle,
    ) -> impl Iterator<Item = &'a Instance> {
        let jobs = &self.pack(service).jobs;
        let groups = jobs.job(job).filter_map(|name| jobs.stage(name)).flatten();
        groups
            .filter(move |group| match &group.action {
                Action::Kubectl(kubectl) => kubectl.action.lifecycle() == operation,
                _ => (group.role_operation()).is_some_and(|(_, name)| name == operation.name()),
            })
            .filter_map(|group| group.targets())
            .flat_map(|(role_type, nodes)| service.chosen(role_type, nodes))
    }
}

/// Init's stages, with those of other jobs fitted in between the ones that they share.
fn stage_order<'a>(pack: &'a Pack, others: &[JobType]) -> Vec<&'a str> {
    let stages_of = |job| pack.jobs.job(job).filter(|stage| *stage != SMOKE_TEST);
    let mut order = Vec::from_iter(stages_of(JobType::Init));
    for &job in others {
        // Newcomers start after Bootstrap has prepared them, and before the Start stage would.
        let start = JobType::GROWTH
            .contains(&job)
            .then_some(Lifecycle::Start.name());
        let mut unplaced = Vec::new();
        let mut end = order.len();
        for stage in stages_of(job) {
            match order.iter().position(|placed| *placed == stage) {
                Some(position) => {
                    end = position + unplaced.len() + 1;
                    order.splice(position..position, unplaced.drain(..));
                }
                None => unplaced.push(stage),
            }
        }
        let start = order.iter().position(|stage| Some(*stage) == start);
        let end = start.map_or(end, |start| start.max(end));
        order.splice(end..end, unplaced);
    }
    order
}
