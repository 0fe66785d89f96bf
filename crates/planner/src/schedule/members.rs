//! Tasks for the members of Deployments, and for what Kubernetes holds and the state does not.

use std::collections::BTreeSet;

use howdah_model::{Redactor, RoleId};
use howdah_pack::{Action, Kubectl, Lifecycle, TaskGroup};
use howdah_protocol::job::TaskSpec;
use howdah_protocol::kubernetes::{Member, PodStep, PodTask};
use howdah_protocol::task::{Directive, HostTask, Step};

use super::Scheduler;
use super::groups::{Group, Tasks, own_group, task};
use crate::manifest::Manifest;
use crate::render::RenderedWorkload;
use crate::{Footprint, Instance, Service, Task, Work};

const PRUNE: &str = "Remove unused objects and labels";
const UNBIND: &str = "Unmount former data directories";

impl<'a> Scheduler<'a> {
    pub(super) fn workload(&self, instance: &Instance) -> Option<&'a RenderedWorkload> {
        self.rendered
            .workloads
            .get(&instance.membership.as_ref()?.deployment)
    }

    /// Whether its Deployment or its Secret is gone, or is not as it should be.
    pub(super) fn lacks_objects(&self, instance: &Instance) -> bool {
        let mut manifests = self
            .workload(instance)
            .into_iter()
            .flat_map(|it| it.manifests());
        manifests.any(|manifest| !self.objects.is_held(manifest))
    }

    /// Whether it is a member of another Deployment than it should be.
    pub(super) fn changes_deployment(&self, instance: &Instance) -> bool {
        let both = self
            .objects
            .deployment_of(instance.id)
            .zip(self.workload(instance));
        both.is_some_and(|(held, wanted)| *held != wanted.deployment.id)
    }

    /// Empty for an instance that is no member.
    pub(super) fn pod_start(
        &mut self,
        service: &Service,
        instance: &Instance,
        force: bool,
    ) -> Vec<PodStep> {
        let Some((workload, revision)) = self.workload(instance).zip(instance.revision) else {
            return Vec::new();
        };
        for manifest in workload.manifests() {
            self.objects.write(manifest);
        }
        let roles = vec![instance.id];
        let leave = self
            .changes_deployment(instance)
            .then_some(PodStep::Remove { roles });
        let start = PodStep::Start {
            workload: workload.workload(),
            members: vec![Member {
                role: service.key_of(instance),
                host: instance.host.clone(),
                revision,
            }],
            force,
        };
        leave.into_iter().chain([start]).collect()
    }

    /// `on_host` comes first.
    pub(super) fn member_task(
        &self,
        title: &str,
        instance: &Instance,
        on_host: Vec<Step>,
        steps: Vec<PodStep>,
    ) -> TaskSpec<Task> {
        let secrets = self.role(instance).secrets.clone();
        let before = (!on_host.is_empty()).then(|| HostTask {
            steps: on_host,
            secrets: secrets.clone(),
        });
        task(
            title,
            Some(&instance.host),
            Work::OnPods(PodTask {
                before,
                steps,
                secrets,
            }),
        )
    }

    /// Those in the files that a `Kubectl` group names.
    pub(super) fn objects_of(
        &self,
        service: &'a Service,
        kubectl: &'a Kubectl,
    ) -> impl Iterator<Item = &'a Manifest> + use<'a> {
        let files = self.rendered.declared.iter();
        let named =
            files.filter(move |((sid, name), _)| *sid == service.sid && kubectl.names(name));
        named.flat_map(|(_, manifests)| manifests)
    }

    /// Absent if none of `roles` is a member.
    pub(super) fn remove_pods(
        &self,
        title: &str,
        mut roles: Vec<RoleId>,
    ) -> Option<TaskSpec<Task>> {
        roles.retain(|role| self.objects.deployment_of(*role).is_some());
        (!roles.is_empty())
            .then(|| pod_task(title, vec![PodStep::Remove { roles }], Redactor::default()))
    }

    /// A former directory stays mounted for as long as a pod may run on the old settings.
    pub(super) fn unbind_unused(&self) -> Option<Group> {
        let unbind = |(_, instance): (_, &Instance)| {
            let mut mounts = self.snapshot.report(instance)?.mounts.clone();
            for step in self.role(instance).steps(Lifecycle::Config) {
                if let Directive::BindMounts { mounts: used, .. } = &step.directive {
                    mounts.retain(|mount| !used.contains(mount));
                }
            }
            let role = instance.id;
            let runs_on =
                self.is_stale(instance) && !self.settled.contains(&(role, Lifecycle::Start));
            (!mounts.is_empty() && !runs_on).then(|| {
                let steps = vec![Directive::UnbindMounts { role, mounts }.into()];
                self.host_task(UNBIND, instance, steps)
            })
        };
        let tasks = self.state.instances().filter_map(unbind);
        own_group("Remove-Mounts", None, UNBIND, tasks.collect())
    }

    pub(super) fn prune(&mut self) -> Option<Group> {
        let held = self.state.footprint.held(&self.snapshot.holdings);
        let wanted = Footprint::wanted(self.state, self.packs, self.rendered);
        let wanted_ids = BTreeSet::from_iter(wanted.objects.iter().map(|(id, _)| id));
        let unused = held
            .objects
            .iter()
            .filter(|(id, sid)| self.focus.covers(sid) && !wanted_ids.contains(id));
        // A Deployment goes with its last member, and its Secret with it.
        let emptied = self.objects.members().map(|(id, _)| id);
        let emptied = BTreeSet::from_iter(
            emptied
                .filter(|id| !wanted_ids.contains(id))
                .map(|id| (&id.namespace, &id.name)),
        );
        let (gone, left): (Vec<_>, Vec<_>) = unused.partition(|(id, _)| {
            ["Deployment", "Secret"].contains(&id.kind.as_str())
                && emptied.contains(&(&id.namespace, &id.name))
        });
        for (id, service) in gone {
            self.objects.erase(id, service);
        }
        // Another pack may run a role in another way.
        let former = self
            .state
            .instances()
            .filter(|(service, one)| self.focus.covers(&service.sid) && one.membership.is_none());
        let mut roles = Vec::from_iter(former.map(|(_, one)| one.id));
        roles.retain(|role| self.objects.deployment_of(*role).is_some());
        let mut steps = Vec::from_iter((!roles.is_empty()).then_some(PodStep::Remove { roles }));
        steps.extend(
            self.objects
                .delete(left.into_iter().map(|(id, sid)| (id, sid))),
        );
        let wanted_labels =
            BTreeSet::from_iter(wanted.labels.iter().map(|(host, key, _)| (host, key)));
        for (host, key, sid) in &held.labels {
            if self.focus.covers(sid)
                && !wanted_labels.contains(&(host, key))
                && self.objects.label_of(host, key).is_some()
            {
                steps.push(self.objects.label(host, key, None));
            }
        }
        let task = (!steps.is_empty()).then(|| pod_task(PRUNE, steps, Redactor::default()));
        own_group("Remove-Objects", None, PRUNE, Vec::from_iter(task))
    }
}

/// A `Kubectl` group has one task for a Deployment, unless hosts have work in it.
pub(super) fn joined(declared: &TaskGroup, tasks: Tasks) -> Tasks {
    if !matches!(declared.action, Action::Kubectl(_)) {
        return tasks;
    }
    let mut joined = Tasks::new();
    for mut task in tasks {
        if !joined.iter_mut().any(|earlier| absorb(earlier, &mut task)) {
            joined.push(task);
        }
    }
    joined
}

fn absorb(task: &mut TaskSpec<Task>, other: &mut TaskSpec<Task>) -> bool {
    match (only_step(&mut task.work), only_step(&mut other.work)) {
        (Some(PodStep::Stop { roles }), Some(PodStep::Stop { roles: more })) => roles.append(more),
        (
            Some(PodStep::Start {
                workload,
                members,
                force,
            }),
            Some(PodStep::Start {
                workload: same,
                members: more,
                force: alike,
            }),
        ) if workload == same && force == alike && task.title == other.title => {
            members.append(more)
        }
        _ => return false,
    }
    task.host = None;
    true
}

fn only_step(task: &mut Task) -> Option<&mut PodStep> {
    match &mut task.work {
        Work::OnPods(PodTask {
            before: None,
            steps,
            ..
        }) if steps.len() == 1 => steps.first_mut(),
        _ => None,
    }
}

pub(super) fn pod_task(title: &str, steps: Vec<PodStep>, secrets: Redactor) -> TaskSpec<Task> {
    let before = None;
    task(
        title,
        None,
        Work::OnPods(PodTask {
            before,
            steps,
            secrets,
        }),
    )
}
