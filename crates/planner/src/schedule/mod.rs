//! Compares what the hosts should hold with what they do hold, and orders the difference as a job.

mod adoption;
mod availability;
mod chosen;
mod commission;
mod data;
mod duties;
mod farewell;
mod fetches;
mod files;
mod groups;
mod host_files;
mod jobs;
mod kerberos;
mod leavers;
mod left_alone;
mod members;
mod moves;
mod objects;
mod pass;
mod pods;
mod removal;
mod resize;
mod roles;
mod rolling;
mod scripted;
mod setup;
mod software;
mod stand_down;
mod start;
mod steps;
mod succession;
mod upgrade;
mod way_back;

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{RoleId, Sid};
use howdah_pack::{BOOTSTRAP, Lifecycle, Pack, SMOKE_TEST, TaskGroup};
use howdah_protocol::data::DataChange;
use howdah_protocol::job::{JobType, StageSpec};
use howdah_protocol::plan::{Flow, RoleChange};

use crate::focus::Focus;
use crate::render::{Contents, Rendered};
use crate::{
    ClusterState, FileEdit, Instance, ManifestEdit, Operation, Packs, Pod, Service, Snapshot, Task,
    Work, arrival,
};
pub use availability::OUTAGE;
pub(crate) use availability::{Risk, weigh_risks};
pub(crate) use chosen::check_chosen;
use fetches::Fetches;
use files::Files;
pub(crate) use groups::planned_stage;
use groups::{Group, own_group, unsupported};
use jobs::{Call, Reason};
pub use moves::skip_refusal;
use objects::Objects;
use pass::{Pass, Scope};
pub(crate) use succession::record_past;

/// The job and the stage that take instances away.
const REMOVE: &str = "Remove";

/// By service, the new [`Service::rounds`] that a job begins.
type Rounds = BTreeMap<Sid, BTreeMap<String, u64>>;

pub(crate) struct Schedule {
    pub stages: Vec<StageSpec<Task>>,
    pub roles: Vec<RoleChange>,
    pub flows: Vec<Flow>,
    pub files: Vec<FileEdit>,
    pub manifests: Vec<ManifestEdit>,
    pub data: Vec<DataChange>,
    pub rounds: Rounds,
    pub risks: Vec<Risk>,
    /// Of the files that leavers write, which the state no longer has.
    pub contents: Contents,
}

/// Follows what each scheduled task will leave on its host, so that nothing is scheduled twice.
pub(crate) struct Scheduler<'a> {
    state: &'a ClusterState,
    packs: &'a Packs,
    rendered: &'a Rendered,
    snapshot: &'a Snapshot,
    focus: Focus,
    files: Files<'a>,
    objects: Objects<'a>,
    /// Each role's operations that an earlier task of this job sees to.
    settled: BTreeSet<(RoleId, Lifecycle)>,
    /// Roles that are to be restarted even if they are up to date.
    forced: BTreeSet<RoleId>,
    /// The stage that takes data out of quarantine.
    restoration: Vec<StageSpec<Task>>,
    fetches: Fetches,
    /// The stages that put another version on every host.
    distribution: Vec<StageSpec<Task>>,
    stages: Vec<StageSpec<Task>>,
    roles: Vec<RoleChange>,
    flows: Vec<Flow>,
    data: Vec<DataChange>,
    rounds: Rounds,
    risks: Vec<Risk>,
    /// What leavers write as they go.
    parting_edits: Vec<FileEdit>,
    contents: Contents,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(
        state: &'a ClusterState,
        packs: &'a Packs,
        rendered: &'a Rendered,
        snapshot: &'a Snapshot,
    ) -> Self {
        Self {
            state,
            packs,
            rendered,
            snapshot,
            focus: Focus::Cluster,
            files: Files::new(snapshot, &state.launched_files),
            objects: Objects::new(&snapshot.holdings),
            settled: BTreeSet::new(),
            forced: BTreeSet::new(),
            restoration: Vec::new(),
            fetches: Fetches::default(),
            distribution: Vec::new(),
            stages: Vec::new(),
            roles: Vec::new(),
            flows: Vec::new(),
            data: Vec::new(),
            rounds: BTreeMap::new(),
            risks: Vec::new(),
            parting_edits: Vec::new(),
            contents: Contents::new(),
        }
    }

    /// Makes the hosts match the state.
    pub(crate) fn converge(&mut self, focus: Focus) {
        self.focus = focus;
        self.restore_data(|_| true);
        self.write_host_files();
        // Before any start, so that ports are free and a quorum does not wait for members that are leaving.
        self.remove_roles();
        let services = self.services().into_iter();
        let (kdcs, others): (Vec<_>, Vec<_>) = services.partition(|one| self.serves_kdc(one));
        self.start_in_order(&kdcs);
        self.start_in_order(&others);
        for service in self.services().into_iter().rev() {
            self.remove_last_leavers(service);
            self.change_commissions(service);
        }
        self.stop_for_maintenance();
        self.quarantine_data(|_| false);
        self.clean_up();
        if !self.stages.is_empty() {
            self.report_away_hosts(&self.services());
        }
    }

    pub(crate) fn operate(&mut self, operation: &Operation) {
        match operation {
            Operation::DeleteData => return self.quarantine_data(|_| false),
            Operation::ForgetMissingData(sid, host) => {
                return self.quarantine_data(|estate| estate.is_of(sid, host.as_ref()));
            }
            Operation::PurgeData(sid, host) => return self.purge_data(sid, host.as_ref()),
            _ => self.restore_data(|sid| operation.starts(sid)),
        }
        for service in self.state.services.iter().rev() {
            match operation {
                Operation::Start(sid) if *sid == service.sid => {
                    let leavers = self.undrained_leavers(service);
                    self.forced.extend(leavers.iter().map(|one| one.id));
                    self.start_in_order(&[service]);
                }
                Operation::Restart(sid) if *sid == service.sid => self.restart(service),
                Operation::RestartStale(sid) if *sid == service.sid => self.restart_stale(service),
                Operation::Chosen(sid, switch, ids) if *sid == service.sid => {
                    self.switch_chosen(service, *switch, ids)
                }
                Operation::Stop(sid) if *sid == service.sid => self.stop_with_leavers(service),
                Operation::StopAll if self.has_started_any(service) => {
                    self.stop_with_leavers(service)
                }
                _ => {}
            }
        }
        let services = self.state.services.iter();
        let services = Vec::from_iter(services.filter(|it| operation.is_for(&it.sid)));
        self.report_away_hosts(&services);
        self.report_maintenance(&services, operation);
    }

    /// Those in focus, dependencies first.
    fn services(&self) -> Vec<&'a Service> {
        let all = self.state.services.iter();
        all.filter(|it| self.focus.covers(&it.sid)).collect()
    }

    pub(crate) fn finish(self) -> Schedule {
        // Before any role is touched, so that a failed download leaves them all as they were.
        let fetch = self.fetches.into_stage();
        Schedule {
            stages: (self.restoration.into_iter())
                .chain(fetch)
                .chain(self.distribution)
                .chain(self.stages)
                .collect(),
            roles: self.roles,
            flows: self.flows,
            data: self.data,
            files: [self.parting_edits, self.files.into_edits()].concat(),
            manifests: self.objects.into_edits(),
            contents: self.contents,
            rounds: self.rounds,
            risks: self.risks,
        }
    }

    fn start_in_order(&mut self, services: &[&'a Service]) {
        self.prepare_kerberos(services);
        for service in services {
            self.start(service);
        }
    }

    fn start(&mut self, service: &'a Service) {
        let (changes_before, first_stage) = (self.roles.len(), self.stages.len());
        self.before_other_files(service);
        self.copy_data(service);
        let calls = self.calls(service);
        let is_config = |call: &Call<'_>| call.pass.stage == Lifecycle::Config.name();
        let (setup, later) =
            calls.split_at(calls.iter().position(is_config).map_or(0, |at| at + 1));
        let job = self.answer(setup, JobType::Init.name());
        self.before_other_processes(service);
        let job = self.answer(later, job);
        let rest = self.start_the_rest(service);
        self.push_stage(Lifecycle::Start.name(), Some((&service.sid, job)), rest);
        self.start_leavers(service, job);
        self.prove_newcomers(service, job);

        // A container that has no pod never starts, so there is nothing to wait for or test.
        let podless = service.instances.iter().filter(|one| one.pod.is_none());
        let mut roles = podless.filter_map(|one| self.declaration(service, one));
        if !roles.any(|role| role.only_container().is_some()) {
            if self.roles.len() > changes_before {
                self.begin_round(service, SMOKE_TEST);
            }
            self.verify(service, job);
        }
        self.conclude_transition(service, first_stage);
    }

    /// Gives the job of the last call that found something to do, or else `job`.
    fn answer(&mut self, calls: &[Call<'a>], mut job: &'static str) -> &'static str {
        for Call { pass, reason } in calls {
            let stages_before = self.stages.len();
            match reason {
                Reason::Leftovers => self.leftovers(pass),
                _ => self.stage(pass, *reason == Reason::JobBegins),
            }
            if self.stages.len() > stages_before {
                job = pass.job;
            }
        }
        job
    }

    /// Takes over what was scheduled for another state than the plan's.
    fn absorb(&mut self, schedule: Schedule, rendered: &Rendered) {
        self.stages.extend(schedule.stages);
        for file in schedule.files.iter().filter_map(|edit| edit.new.as_ref()) {
            let content = rendered.contents[&file.content].clone();
            self.contents.insert(file.content, content);
        }
        self.parting_edits.extend(schedule.files);
    }

    fn stop(&mut self, service: &'a Service) {
        let pass = Pass {
            service,
            stage: Lifecycle::Stop.name(),
            job: JobType::Stop.name(),
            scope: Scope::Service,
        };
        let instances = service.instances.iter().filter(|one| !one.left_alone);
        self.stop_in(&pass, &Vec::from_iter(instances));
    }

    /// Runs the Stop job, unless `instances` are known to be down. For a part of a service it
    /// runs only the stage of `pass`.
    fn stop_in(&mut self, pass: &Pass<'a>, instances: &[&'a Instance]) {
        let service = pass.service;
        let may_run = |instance: &&Instance| match self.declaration(service, instance) {
            // Its objects may be there even if no pod is.
            _ if instance.pod == Some(Pod::Declared) => true,
            Some(role) if !role.is_watched() && instance.pod.is_none() => {
                self.may_be_up(service, instance)
            }
            _ => self.running(instance).is_some(),
        };
        if !instances.iter().any(may_run) {
            return;
        }
        let stages = match pass.covers_service() {
            true => self.pack(service).jobs.job(JobType::Stop).collect(),
            false => vec![pass.stage],
        };
        for stage in stages {
            self.stage(
                &Pass {
                    stage,
                    ..pass.clone()
                },
                true,
            );
        }
        let rest = self.stop_the_rest(service, instances);
        self.push_stage(pass.stage, Some((&service.sid, pass.job)), rest);
    }

    fn has_started_any(&self, service: &Service) -> bool {
        let mut instances = service.instances.iter().chain(self.held_leavers(service));
        instances.any(|one| self.running(one).is_some() || self.was_started(service, one))
    }

    fn restart(&mut self, service: &'a Service) {
        self.prepare_kerberos(&[service]);
        // Only Kubernetes can roll the pods of a pack's own manifests.
        let is_declared = |one: &Instance| one.pod == Some(Pod::Declared);
        if self.pack(service).rolling_restart && !service.instances.iter().any(is_declared) {
            self.forced
                .extend(service.instances.iter().map(|instance| instance.id));
        } else {
            self.stop(service);
        }
        self.start(service);
    }

    fn restart_stale(&mut self, service: &'a Service) {
        let stale = service.instances.iter().filter(|one| self.is_stale(one));
        self.forced = stale.map(|instance| instance.id).collect();
        self.start_in_order(&[service]);
    }

    /// A stage's groups are of two kinds. Those that install, configure, start or stop roles are
    /// scheduled where a host differs. The others are steps, which fall due with those or with
    /// their job, and stay due until they have succeeded. Bootstrap has one round, and is over
    /// when its steps are.
    fn stage(&mut self, pass: &Pass<'a>, job_begins: bool) {
        let steps = self.steps(pass);
        let is_bootstrap = pass.stage == BOOTSTRAP;
        if is_bootstrap
            && (steps.iter())
                .all(|step| self.due(step).is_empty() && !self.has_something_to_add(step))
        {
            return self.push_pass(pass, []);
        }
        let role_groups = Vec::from_iter(steps.iter().map(|step| self.role_groups(step)));
        let mut tasks = role_groups.iter().flatten().flat_map(|group| &group.tasks);
        let has_rounds = !is_bootstrap && matches!(pass.scope, Scope::Service);
        if has_rounds
            && (job_begins
                || tasks.any(|task| matches!(task.work.work, Work::OnHost(_) | Work::OnPods(_))))
        {
            self.begin_round(pass.service, pass.stage);
        }
        let mut groups = Vec::new();
        for (step, role_groups) in steps.iter().zip(role_groups) {
            groups.extend(role_groups);
            groups.extend(self.due(step));
        }
        self.push_pass(pass, groups);
    }

    fn leftovers(&mut self, pass: &Pass<'a>) {
        if self.round(pass.service, pass.stage) > 0 {
            let groups = self.due_steps(pass);
            self.push_pass(pass, groups);
        }
    }

    fn due_steps(&mut self, pass: &Pass<'a>) -> Vec<Group> {
        let steps = self.steps(pass);
        steps.iter().flat_map(|step| self.due(step)).collect()
    }

    /// Waits for health, then runs the pack's smoke test.
    fn verify(&mut self, service: &'a Service, job: &'static str) {
        let smoke_test = self.due_steps(&Pass {
            service,
            stage: SMOKE_TEST,
            job,
            scope: Scope::Service,
        });
        let served = service.served_milestone();
        let roles_changed = self.begun_round(service, SMOKE_TEST).is_some();
        let stage = if !smoke_test.is_empty() {
            SMOKE_TEST
        } else if roles_changed || !self.snapshot.milestones.contains(&served) {
            "Verify"
        } else {
            return;
        };
        let wait = vec![steps::health_gate(service, Some(served))];
        let gate = own_group(TaskGroup::WAIT_HEALTHY, None, "Wait until healthy", wait)
            .filter(|_| arrival::unwatched_role(service, self.pack(service)).is_none());
        let groups = gate.into_iter().chain(smoke_test);
        self.push_stage(stage, Some((&service.sid, job)), groups);
    }

    fn round(&self, service: &Service, stage: &str) -> u64 {
        let stored = service.rounds.get(stage).copied();
        self.begun_round(service, stage).or(stored).unwrap_or(0)
    }

    fn begun_round(&self, service: &Service, stage: &str) -> Option<u64> {
        self.rounds.get(&service.sid)?.get(stage).copied()
    }

    fn begin_round(&mut self, service: &Service, stage: &str) {
        let next = self.round(service, stage) + 1;
        let rounds = self.rounds.entry(service.sid.clone()).or_default();
        rounds.insert(stage.to_owned(), next);
    }

    /// A stage that a job names and nothing defines can only be reported.
    fn push_pass(&mut self, pass: &Pass<'a>, groups: impl IntoIterator<Item = Group>) {
        let Pass { service, stage, .. } = *pass;
        let mut groups = Vec::from_iter(groups);
        if self.pack(service).jobs.stage(stage).is_none() {
            let reason = format!("pack {} does not define stage {stage}", service.pack.name);
            let tasks = vec![unsupported(stage, None, &reason)];
            groups.extend(own_group(stage, None, stage, tasks));
        }
        self.push_stage(stage, Some((&service.sid, pass.job)), groups);
    }

    fn push_stage(
        &mut self,
        name: &str,
        service_and_job: Option<(&Sid, &str)>,
        groups: impl IntoIterator<Item = Group>,
    ) {
        let groups = Vec::from_iter(groups);
        let (service, job) = service_and_job.unzip();
        if !groups.is_empty() {
            self.stages.push(StageSpec {
                name: name.to_owned(),
                service: service.cloned(),
                job: job.map(String::from),
                skip_refusal: skip_refusal(&groups),
                groups,
            });
        }
    }

    fn pack(&self, service: &Service) -> &'a Pack {
        &self.packs[&service.pack.digest]
    }
}
