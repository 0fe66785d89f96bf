//! The services that a service sees: its dependencies and the global ones, in any cluster.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::{fmt, iter};

use howdah_model::{ClusterName, PackName, Sid};
use serde::{Deserialize, Serialize};

use crate::{ClusterState, Packs, Service};

/// How one service names another. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceRef {
    /// Absent within one cluster.
    pub cluster: Option<ClusterName>,
    pub sid: Sid,
}

impl ServiceRef {
    /// Its name, if it is in the same cluster.
    pub fn local(&self) -> Option<&Sid> {
        self.cluster.is_none().then_some(&self.sid)
    }
}

impl fmt::Display for ServiceRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cluster {
            Some(cluster) => write!(formatter, "{cluster}/{}", self.sid),
            None => self.sid.fmt(formatter),
        }
    }
}

/// The other services of `clusters` that can meet a dependency of `own` in `home`, as it would name them.
pub fn candidates_for<'a>(
    wanted: &PackName,
    home: &ClusterName,
    own: &Sid,
    clusters: impl Iterator<Item = &'a ClusterState>,
    packs: &Packs,
) -> Vec<String> {
    let mut found = Vec::new();
    for cluster in clusters {
        for other in &cluster.services {
            let name = ServiceRef {
                cluster: Some(cluster.name.clone()).filter(|name| name != home),
                sid: other.sid.clone(),
            };
            if name.local() != Some(own) && packs[&other.pack.digest].can_be(wanted) {
                found.push(name.to_string());
            }
        }
    }
    found
}

/// A service, with the cluster that has its hosts.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub cluster: &'a ClusterState,
    pub service: &'a Service,
}

impl ClusterState {
    /// Its own services, and then those that it borrows.
    pub(crate) fn located(&self) -> impl Iterator<Item = Located<'_>> {
        iter::once(self).chain(&self.borrowed).flat_map(|cluster| {
            let services = cluster.services.iter();
            services.map(move |service| Located { cluster, service })
        })
    }

    /// What a service of the cluster `from` means by `name`.
    pub(crate) fn locate(&self, name: &ServiceRef, from: &ClusterName) -> Option<Located<'_>> {
        let home = name.cluster.as_ref().unwrap_or(from);
        let mut clusters = iter::once(self).chain(&self.borrowed);
        let cluster = clusters.find(|cluster| cluster.name == *home)?;
        let service = cluster.service(name.sid.as_str())?;
        Some(Located { cluster, service })
    }

    /// What a service's templates see as `dependencies`: its choices and theirs, the nearer
    /// beating the farther, and then the global services.
    pub(crate) fn dependencies_of<'a>(
        &'a self,
        service: &'a Service,
        packs: &Packs,
    ) -> BTreeMap<&'a PackName, Located<'a>> {
        let own = Located {
            cluster: self,
            service,
        };
        let mut found = BTreeMap::new();
        let mut queue = VecDeque::from([own]);
        while let Some(dependant) = queue.pop_front() {
            for (name, chosen) in &dependant.service.dependencies {
                if !found.contains_key(name)
                    && let Some(dependency) = self.locate(chosen, &dependant.cluster.name)
                {
                    found.insert(name, dependency);
                    queue.push_back(dependency);
                }
            }
        }
        for other in iter::once(own).chain(self.located()) {
            if packs[&other.service.pack.digest].global {
                found.entry(&other.service.pack.name).or_insert(other);
            }
        }
        found
    }

    /// A copy for another cluster's templates to read.
    pub(crate) fn lent(&self) -> Self {
        let without_keys = |service: &Service| Service {
            certificates: None,
            transition: None,
            ..service.clone()
        };
        Self {
            hosts: self.hosts.clone(),
            services: self.services.iter().map(without_keys).collect(),
            kerberos: self.kerberos.clone(),
            ..Self::empty(self.id, self.name.clone())
        }
    }

    /// Drops what it has borrowed and none of its services sees.
    pub(crate) fn return_unseen(&mut self, packs: &Packs) {
        let seen = self.services.iter();
        let seen = seen.flat_map(|service| self.dependencies_of(service, packs).into_values());
        let seen: BTreeSet<_> = seen
            .map(|other| (other.cluster.name.clone(), other.service.id))
            .collect();
        self.borrowed.retain_mut(|Self { name, services, .. }| {
            services.retain(|service| seen.contains(&(name.clone(), service.id)));
            !services.is_empty()
        });
    }
}
