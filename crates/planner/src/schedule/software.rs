//! Brings another version's software to every host, and takes away what no way leads back to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use howdah_model::{HostName, Version};
use howdah_pack::Lifecycle;
use howdah_protocol::job::{StageSpec, TaskSpec};
use howdah_protocol::link::Inventory;
use howdah_protocol::plan::RoleAction;
use howdah_protocol::role::RoleReport;
use howdah_protocol::task::{Directive, Step};

use super::Scheduler;
use super::groups::{Group, Tasks, own_group};
use super::removal::plain_task;
use crate::upgrade::{Course, Progress};
use crate::{Instance, Pod, Service, Task};

const DISTRIBUTE: &str = "Distribute";
const REMOVE_SOFTWARE: &str = "Remove the software of other versions";
const TRANSFER_TIMEOUT_SECONDS: u64 = 3600;

impl<'a> Scheduler<'a> {
    /// Puts the software on every host, beside that of the other version.
    pub(super) fn distribute(&mut self, progress: Progress<'a>) {
        let service = progress.service;
        let title = format!("Install {} {}", service.pack.name, service.pack.version);
        let mut tasks = self.unpack_everywhere(service, &title);
        tasks.extend(self.pull_everywhere(service));
        let Some(mut group) = own_group(DISTRIBUTE, None, &title, tasks) else {
            return;
        };
        group.timeout_seconds = TRANSFER_TIMEOUT_SECONDS;
        self.distribution.push(StageSpec {
            name: DISTRIBUTE.to_owned(),
            service: Some(service.sid.clone()),
            job: Some(progress.transition.course.action().name().to_owned()),
            skip_refusal: None,
            groups: vec![group],
        });
    }

    fn unpack_everywhere(&mut self, service: &'a Service, title: &str) -> Tasks {
        let mut by_host: BTreeMap<&HostName, (&Instance, Vec<Step>)> = BTreeMap::new();
        let mut keys = BTreeSet::new();
        for instance in &service.instances {
            for step in self.role(instance).steps(Lifecycle::Install) {
                if let Directive::InstallSoftware { key, .. } = &step.directive {
                    let (_, steps) = by_host.entry(&instance.host).or_insert((instance, vec![]));
                    if !steps.contains(step) {
                        steps.push(step.clone());
                    }
                    keys.insert((*key, &instance.host));
                }
            }
        }
        for software in &self.pack(service).software {
            let key = software.source.key();
            for (_, host) in keys.iter().filter(|(own, _)| *own == key) {
                self.fetches.add(software, host);
            }
        }
        let tasks = by_host.into_values();
        let tasks = tasks.map(|(instance, steps)| self.host_task(title, instance, steps));
        tasks.collect()
    }

    /// One task for each node and image. A pack's own manifests may name any image, so not those.
    fn pull_everywhere(&self, service: &Service) -> Tasks {
        let mut pulls = BTreeMap::new();
        for instance in (service.instances.iter()).filter(|one| one.pod == Some(Pod::Member)) {
            if let Some(blueprint) = &self.role(instance).blueprint {
                let image = blueprint.image_name();
                pulls.entry((&instance.host, image)).or_insert_with(|| {
                    let pull = blueprint.pull(self.state, &service.sid, instance);
                    self.member_task(&format!("Pull {image}"), instance, Vec::new(), vec![pull])
                });
            }
        }
        pulls.into_values().collect()
    }

    /// Comes last in a job.
    pub(super) fn remove_old_software(&self) -> Option<Group> {
        let hosts = self.snapshot.inventories.iter();
        let tasks = hosts.filter_map(|(host, inventory)| self.remove_from(host, inventory));
        own_group("Remove-Software", None, REMOVE_SOFTWARE, tasks.collect())
    }

    fn remove_from(&self, name: &HostName, inventory: &Inventory) -> Option<TaskSpec<Task>> {
        let host = self.state.hosts.get(name)?;
        let mut removals = Vec::new();
        for service in self.services() {
            let home = host.software_of(&service.sid);
            let is_kept = |folder: &PathBuf| {
                (self.kept_versions(service)).any(|it| *folder == home.join(it.as_str()))
            };
            let folders = inventory.software.iter();
            let old = folders.filter(|it| it.parent() == Some(&home) && !is_kept(it));
            removals.extend(old.map(|it| Directive::RemoveSoftware { folder: it.clone() }));
        }
        // A role of any service may have been launched with such a path.
        (!removals.is_empty() && !inventory.roles.iter().any(|it| self.stays_stale(it)))
            .then(|| plain_task(REMOVE_SOFTWARE, name, removals))
    }

    /// Its own, and the one that it can still go back to after this job.
    fn kept_versions(&self, service: &'a Service) -> impl Iterator<Item = &'a Version> {
        let open = service.progress(&self.snapshot.milestones);
        let open = open.map(|progress| progress.transition);
        let unfinalized = open.filter(|it| it.course == Course::Upgrade && !it.finalize);
        let older = unfinalized.map(|transition| &transition.from.version);
        older.into_iter().chain([&service.pack.version])
    }

    fn stays_stale(&self, report: &RoleReport) -> bool {
        let id = report.key.id;
        match self.state.instances().find(|(_, one)| one.id == id) {
            Some((_, one)) => self.is_stale(one) && !self.settled.contains(&(id, Lifecycle::Start)),
            None => !(self.roles.iter()).any(|it| it.id == id && it.action == RoleAction::Remove),
        }
    }
}
