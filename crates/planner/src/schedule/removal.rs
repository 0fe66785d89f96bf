//! Tasks for what hosts hold and the state does not. Data and logs always stay.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use howdah_model::{HostName, Redactor, RoleId};
use howdah_pack::{Action, Lifecycle, Role};
use howdah_protocol::job::TaskSpec;
use howdah_protocol::plan::{RoleAction, RoleChange};
use howdah_protocol::role::RoleKey;
use howdah_protocol::task::{Directive, HostTask};

use super::groups::{own_group, task};
use super::{REMOVE, Scheduler};
use crate::focus::Focus;
use crate::render::Operation;
use crate::{Instance, Service, Task, Work};

const REMOVE_FILES: &str = "Remove unused files";

impl<'a> Scheduler<'a> {
    /// All but those that must first hand their data over.
    pub(super) fn remove_roles(&mut self) {
        self.note_lost_roles();
        let mut unwanted = self.unwanted();
        unwanted.retain(|(_, key)| self.focus.covers(&key.service) && !self.leaves_late(key.id));
        self.remove(unwanted);
        for service in self.services().into_iter().rev() {
            self.finish_shrinking(service);
        }
    }

    /// Whether the job, as far as it goes, has not got all of that role's data off its host.
    pub(super) fn still_hands_over(&self, id: RoleId) -> bool {
        let is_its_removal = |it: &RoleChange| it.id == id && it.action == RoleAction::Remove;
        let mut former = self.state.former_instances();
        let is_held = former.any(|(_, one)| one.id == id && self.snapshot.report(one).is_some());
        (is_held || self.leaves_late(id)) && !self.roles.iter().any(is_its_removal)
    }

    /// Comes after the service's restarts, until which its other roles may need these.
    pub(super) fn remove_last_leavers(&mut self, service: &Service) {
        self.remove_only(&self.last_leavers(service));
    }

    fn last_leavers(&self, service: &Service) -> Vec<RoleId> {
        let is_one = |one: &&Instance| {
            self.declaration(service, one)
                .is_some_and(|role| role.leaves_last)
                && self.snapshot.report(one).is_some()
                && !self.is_source_of_move(one.id)
                && !self.leaves_once_drained(one.id)
                && !one.lingers
        };
        let former = service.former_instances.iter();
        former.filter(is_one).map(|one| one.id).collect()
    }

    /// A leaver that is down cannot stay for the roles that still count on it. So the members that
    /// serve must, and they restart only once those roles know of the new ones.
    pub(super) fn restarts_last(&self, service: &Service, role: &Role) -> bool {
        let is_missed = |one: &Instance| {
            let is_around =
                self.snapshot.report(one).is_some() || self.snapshot.away.contains(&one.host);
            one.role_type == role.name && is_around && !self.snapshot.is_ready(one)
        };
        if !role.leaves_last || !service.former_instances.iter().any(is_missed) {
            return false;
        }
        let members = || service.instances_of(&role.name);
        let serving = members().filter(|one| self.snapshot.is_ready(one));
        // Otherwise the roles that restart before them could not work with them.
        2 * serving.count() > members().count()
            && !members().any(|one| self.moves_out_of_reach(service, one))
            && (self.before(service)).is_some_and(|old| old.pack.version == service.pack.version)
    }

    fn leaves_late(&self, id: RoleId) -> bool {
        let mut services = self.state.services.iter();
        services.any(|service| self.last_leavers(service).contains(&id))
            || self.is_source_of_move(id)
            || self.leaves_once_drained(id)
            || self.leaves_after_sync(id)
    }

    /// Those of `roles` that are still there.
    pub(super) fn remove_only(&mut self, roles: &[RoleId]) {
        if !roles.is_empty() {
            let mut unwanted = self.unwanted();
            unwanted.retain(|(_, key)| roles.contains(&key.id));
            self.remove(unwanted);
        }
    }

    fn unwanted(&self) -> Vec<(&'a HostName, &'a RoleKey)> {
        let mut unwanted = Vec::new();
        for (host, inventory) in &self.snapshot.inventories {
            let keys = inventory.roles.iter().map(|report| &report.key);
            let keys = keys.filter(|key| !self.rendered.roles.contains_key(&key.id));
            unwanted.extend(keys.map(|key| (host, key)));
        }
        // The node of a host that was given up may still run its pods.
        for (_, member) in self.objects.members() {
            let id = member.role.id;
            if !self.rendered.roles.contains_key(&id)
                && unwanted.iter().all(|(_, key)| key.id != id)
            {
                unwanted.push((&member.host, &member.role));
            }
        }
        unwanted
    }

    fn remove(&mut self, mut unwanted: Vec<(&'a HostName, &'a RoleKey)>) {
        unwanted.sort_by_cached_key(|(_, key)| self.stop_order(key));
        let leavers = unwanted.iter().map(|(_, key)| key.id).collect();
        for of_service in unwanted.chunk_by(|(_, left), (_, right)| left.service == right.service) {
            let sid = &of_service[0].1.service;
            self.see_off(sid, &leavers);
            let mut groups = Vec::new();
            for of_type in
                of_service.chunk_by(|(_, left), (_, right)| left.role_type == right.role_type)
            {
                let role_type = &of_type[0].1.role_type;
                let title = format!("Remove the pods of {role_type}");
                let pods =
                    self.remove_pods(&title, of_type.iter().map(|(_, key)| key.id).collect());
                groups.extend(own_group(
                    REMOVE,
                    Some(role_type),
                    &title,
                    Vec::from_iter(pods),
                ));
                let title = format!("Remove {role_type}");
                let tasks = of_type
                    .iter()
                    .filter_map(|(host, key)| self.remove_role(&title, host, key));
                groups.extend(own_group(REMOVE, Some(role_type), &title, tasks.collect()));
            }
            self.push_stage(REMOVE, Some((sid, REMOVE)), groups);
        }
    }

    /// Absent if the host has no agent.
    fn remove_role(
        &mut self,
        title: &str,
        host: &HostName,
        key: &RoleKey,
    ) -> Option<TaskSpec<Task>> {
        self.roles.push(RoleChange {
            action: RoleAction::Remove,
            service: key.service.clone(),
            role_type: key.role_type.clone(),
            host: host.clone(),
            id: key.id,
        });
        let removal = vec![Directive::RemoveRole { role: key.id }];
        self.snapshot
            .can_reach(host)
            .then(|| plain_task(title, host, removal))
    }

    /// Dependants first, and within a service as its Stop stage goes.
    fn stop_order(&self, key: &RoleKey) -> impl Ord + use<> {
        let services = self
            .snapshot
            .state
            .iter()
            .flat_map(|last| last.all_services());
        let found = services
            .enumerate()
            .find(|(_, service)| service.sid == key.service);
        let (service_order, service) = found.unzip();
        let stop = Lifecycle::Stop.name();
        let stage = service.and_then(|service| self.pack(service).jobs.stage(stop));
        let mut groups = stage.unwrap_or_default().iter();
        let role_order = groups.position(|group| {
            let stops = group.role_operation().is_some_and(|(_, name)| name == stop)
                || matches!(group.action, Action::Kubectl(_));
            stops && group.role_type() == Some(&key.role_type)
        });
        (
            Reverse(service_order),
            key.service.clone(),
            role_order,
            key.role_type.clone(),
        )
    }

    /// Removes the objects and files that no role wants any more, and lets go of hosts that have left.
    pub(super) fn clean_up(&mut self) {
        let objects = self.prune();
        let removals = self.remove_files();
        let reached = self.snapshot.inventories.keys();
        let departed = (reached.filter(|host| !self.guards_quarantine(host)))
            .chain(&self.snapshot.away)
            .filter(|host| !self.state.hosts.contains_key(*host))
            // It may still have roles of any service.
            .filter(|_| matches!(self.focus, Focus::Cluster));
        let releases = departed.map(|host| task("Release host", Some(host), Work::ReleaseHost));
        let groups = [
            objects,
            self.unbind_unused(),
            own_group("Remove-Files", None, REMOVE_FILES, removals),
            self.remove_old_software(),
            own_group("Release-Hosts", None, "Release hosts", releases.collect()),
        ];
        self.push_stage("CleanUp", None, groups.into_iter().flatten());
    }

    fn remove_files(&mut self) -> Vec<TaskSpec<Task>> {
        // A file among a removed role's data, such as a member's id, is part of that data.
        let mut kept: BTreeMap<&HostName, BTreeSet<&Path>> = BTreeMap::new();
        for (_, instance) in self.state.former_instances() {
            let directories = instance.data_dirs.iter().map(AsRef::<Path>::as_ref);
            kept.entry(&instance.host).or_default().extend(directories);
        }
        for (_, instance) in self.state.instances() {
            let operations = self.role(instance).operations.values();
            let files = operations
                .flat_map(Operation::files)
                .map(|file| file.path.as_path());
            kept.entry(&instance.host).or_default().extend(files);
        }
        for (host, files) in &self.rendered.host_files {
            let paths = files.iter().map(|file| file.path.as_path());
            kept.entry(host).or_default().extend(paths);
        }
        let mut tasks = Vec::new();
        for (host, inventory) in &self.snapshot.inventories {
            let mut kept = kept.remove(host).unwrap_or_default();
            let others = self.snapshot.left_on(host).iter();
            kept.extend(others.map(|(directory, _)| directory.as_path()));
            let mut directives = Vec::new();
            for (path, old) in &inventory.files {
                if self.focus.covers(&old.service)
                    && !path.ancestors().any(|path| kept.contains(path))
                {
                    self.files.remove(host, path, old);
                    directives.push(Directive::RemoveFile { path: path.clone() });
                }
            }
            if !directives.is_empty() {
                tasks.push(plain_task(REMOVE_FILES, host, directives));
            }
        }
        tasks
    }
}

pub(super) fn plain_task(
    title: &str,
    host: &HostName,
    directives: Vec<Directive>,
) -> TaskSpec<Task> {
    let steps = directives.into_iter().map(Into::into).collect();
    task(
        title,
        Some(host),
        Work::OnHost(HostTask {
            steps,
            secrets: Redactor::default(),
        }),
    )
}
