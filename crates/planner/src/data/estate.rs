//! The data on each host, by owner.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use howdah_model::{HostName, Sid};
use howdah_pack::{Action, Pack};
use howdah_protocol::data::{Doomed, Lot, Owner, Remains, Seizure};

use super::Disposal;
use crate::render::model::Paths;
use crate::{ClusterState, Host, Instance, Packs, Service};

/// What one instance has on its host, or what all of a service's instances there share.
pub(crate) struct Estate<'a> {
    pub owner: Owner,
    pub host: &'a Host,
    pub service: &'a Service,
    /// Absent for what is shared.
    pub instance: Option<&'a Instance>,
    /// Whether a role of the cluster works on it.
    pub in_use: bool,
    /// What is shared goes only with the last that shares it.
    pub disposal: Option<Disposal>,
    pub dirs: Vec<Doomed>,
}

impl<'a> Estate<'a> {
    /// By host. What is shared comes after those that share it.
    pub(crate) fn all(state: &'a ClusterState, packs: &Packs) -> BTreeMap<&'a HostName, Vec<Self>> {
        let hosts = BTreeMap::from_iter(state.all_hosts().map(|host| (&host.name, host)));
        let present = BTreeSet::from_iter(state.instances().map(|(_, instance)| instance.id));
        let mut all: BTreeMap<_, Vec<Self>> = BTreeMap::new();
        for service in state.all_services() {
            let mut by_host: BTreeMap<_, Vec<&Instance>> = BTreeMap::new();
            for instance in service.all_instances() {
                by_host.entry(&instance.host).or_default().push(instance);
            }
            for (name, instances) in by_host {
                let (host, pack) = (hosts[name], &packs[&service.pack.digest]);
                let shared_by = |one: &&Instance| Paths::new(host, service, pack, one).data;
                let shared = BTreeSet::from_iter(instances.iter().map(shared_by));
                let estates = all.entry(name).or_default();
                estates.extend(instances.iter().map(|&instance| Self {
                    owner: state.owner(service, Some(instance)),
                    host,
                    service,
                    instance: Some(instance),
                    in_use: present.contains(&instance.id),
                    disposal: instance.disposal,
                    dirs: own_dirs(instance, &shared),
                }));
                estates.push(Self {
                    owner: state.owner(service, None),
                    host,
                    service,
                    instance: None,
                    in_use: instances.iter().any(|one| present.contains(&one.id)),
                    disposal: last_disposal(&instances),
                    dirs: Vec::from_iter(shared.into_iter().map(|dir| doomed(dir, &instances))),
                });
            }
        }
        all
    }

    /// With no host named, any will do.
    pub(crate) fn is_of(&self, sid: &Sid, host: Option<&HostName>) -> bool {
        self.service.sid == *sid && host.is_none_or(|host| host.matches(self.host.name.as_str()))
    }

    pub(crate) fn lot<'l>(&self, lots: &'l [Lot]) -> Option<&'l Lot> {
        lots.iter().find(|lot| lot.owner == self.owner)
    }

    /// The instances that have worked on it. `neighbours` are all the estates of its host.
    pub(crate) fn users(&self, neighbours: &[Self]) -> impl Iterator<Item = &'a Instance> {
        let is_its = |other: &&Self| match self.instance {
            Some(_) => other.owner == self.owner,
            None => other.owner.is_of_service_of(&self.owner),
        };
        neighbours
            .iter()
            .filter(is_its)
            .filter_map(|it| it.instance)
    }

    /// Less the directories that `lot` has had to spare.
    pub(crate) fn remains(&self, lot: Option<&Lot>) -> Remains {
        let spared = || lot.iter().flat_map(|lot| &lot.spared);
        let dirs = (self.dirs.iter()).filter(|dir| spared().all(|it| it.path != dir.path));
        Remains {
            service: self.service.sid.clone(),
            role_type: self.instance.map(|instance| instance.role_type.clone()),
            host: self.host.name.clone(),
            directories: Vec::from_iter(dirs.map(|it| it.path.display().to_string())),
        }
    }

    /// `neighbours` are all the estates of its host.
    pub(crate) fn seizure(&self, disposal: Disposal, pack: &Pack, neighbours: &[Self]) -> Seizure {
        // A role's directories lie inside what it shares, and roles that go together may share one.
        let is_safe_from_it = |other: &&Self| match (self.instance, other.instance) {
            // A later service may have taken a directory over, and there may be no label to say so.
            _ if !other.owner.is_of_service_of(&self.owner) => {
                other.in_use || other.disposal.is_none() && other.service.id > self.service.id
            }
            (None, theirs) => theirs.is_some(),
            (Some(_), theirs) => theirs.is_some() && other.disposal.is_none(),
        };
        let others = neighbours.iter().filter(is_safe_from_it);
        let except = others.flat_map(|other| &other.dirs);
        let is_shared_by_it = |other: &&Self| {
            self.instance.is_some()
                && other.instance.is_none()
                && other.owner.is_of_service_of(&self.owner)
        };
        let shared = (neighbours.iter().filter(is_shared_by_it)).flat_map(|other| &other.dirs);
        Seizure {
            owner: self.owner.clone(),
            asked_at: disposal.asked_at,
            seconds: disposal.seconds,
            dirs: self.dirs.clone(),
            except: except.map(|doomed| doomed.path.clone()).collect(),
            once_keys: self.once_keys(pack),
            shared: shared.map(|doomed| doomed.path.clone()).collect(),
            forget_missing: false,
        }
    }

    fn once_keys(&self, pack: &Pack) -> Vec<String> {
        let role_type = self.instance.map(|instance| &instance.role_type);
        let groups = pack.jobs.stages().flat_map(|(_, groups)| groups);
        let runs = groups.filter_map(|group| match &group.action {
            Action::Run(run) if run.once.is_some() && Some(&run.role_type) == role_type => {
                Some(self.service.once_key(run))
            }
            _ => None,
        });
        runs.collect()
    }
}

fn own_dirs(instance: &Instance, shared: &BTreeSet<PathBuf>) -> Vec<Doomed> {
    let marked = instance.clean_dirs.iter().map(|doomed| &doomed.path);
    let paths = BTreeSet::from_iter(instance.data_dirs.iter().chain(marked));
    let own = paths.into_iter().filter(|path| !shared.contains(*path));
    own.map(|path| doomed(path.clone(), &[instance])).collect()
}

/// With the marker that the pack of one of these instances demands in it.
fn doomed(path: PathBuf, instances: &[&Instance]) -> Doomed {
    let listed = instances.iter().flat_map(|one| &one.clean_dirs);
    let mut listed = listed.filter(|doomed| doomed.path == path);
    let marker = listed.find_map(|doomed| doomed.marker.clone());
    Doomed { path, marker }
}

fn last_disposal(instances: &[&Instance]) -> Option<Disposal> {
    let all: Option<Vec<Disposal>> = instances.iter().map(|one| one.disposal).collect();
    all?.into_iter().reduce(|left, right| Disposal {
        asked_at: left.asked_at.max(right.asked_at),
        seconds: left.seconds.max(right.seconds),
        erased: left.erased && right.erased,
    })
}
