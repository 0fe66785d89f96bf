//! What a role requires of a host, and whether the hosts of a file meet it.

use std::collections::{HashMap, HashSet};

use howdah_model::cluster_file::{ClusterFile, ServiceEntry};
use howdah_model::requirement::{Candidate, Requirement, Verdict};
use howdah_model::{Diagnostics, FACT_KEYS, HostFacts, HostName, RoleType};
use howdah_pack::{Catalog, Pack, Role};

use super::{Hosts, Occasion, Request, name_of};
use crate::{ClusterState, Host, HostCapabilities, KnownHost, Service, Snapshot};

/// Those on one role type, in one role group if it is grouped.
#[derive(Clone, Default)]
pub(crate) struct Requirements<'a> {
    /// The file's `where`.
    pub stated: Option<&'a Requirement>,
    pub of_pack: Option<&'a Requirement>,
    /// Of the roles that go wherever it does.
    pub of_companions: Vec<(&'a RoleType, &'a Requirement)>,
}

impl<'a> Requirements<'a> {
    pub(crate) fn of(
        (pack, role, group): (&'a Pack, &'a Role, Option<&str>),
        entry: &'a ServiceEntry,
        service: &Service,
    ) -> Self {
        let follows = |other: &Role| {
            entry.assignment(&other.name, group).is_none()
                && service.excluder_of(pack, &other.name).is_none()
                && !service.does_without(other)
        };
        Self {
            stated: (entry.assignment(&role.name, group)).and_then(|it| it.requirement.as_ref()),
            ..Self::in_pack(pack, role, follows)
        }
    }

    /// `follows` says whether a companion is there, and left to the pack.
    pub(crate) fn in_pack(pack: &'a Pack, role: &'a Role, follows: impl Fn(&Role) -> bool) -> Self {
        let companions = (pack.roles.iter())
            .filter(|other| other.placement.companion_of() == Some(&role.name) && follows(other));
        Self {
            stated: None,
            of_pack: role.requires.as_ref(),
            of_companions: (companions.filter_map(|it| Some((&it.name, it.requires.as_ref()?))))
                .collect(),
        }
    }

    pub(super) fn only(requirement: &'a Requirement) -> Self {
        Self {
            of_pack: Some(requirement),
            ..Self::default()
        }
    }

    pub(super) fn without_companions(&self) -> Self {
        Self {
            of_companions: Vec::new(),
            ..*self
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stated.or(self.of_pack).is_none() && self.of_companions.is_empty()
    }
}

/// The hosts of a file, as requirements see them.
pub(crate) struct Candidates {
    /// By [`HostName::folded`].
    all: HashMap<String, Candidate>,
    /// Those that are yet to be given the agent which will tell their facts.
    awaited: HashSet<HostName>,
}

impl Candidates {
    pub(super) fn new(request: &Request<'_>, hosts: &Hosts) -> Self {
        let Request { file, snapshot, .. } = request;
        let (mut all, mut awaited) = (HashMap::new(), HashSet::new());
        for (entry, host) in file.hosts.iter().zip(&hosts.listed) {
            let mut host = host.clone();
            let Host { local, name, .. } = &host;
            if !local && !snapshot.can_reach(name) && !snapshot.away.contains(name) {
                awaited.extend(snapshot.site.is_some().then(|| name.clone()));
                // This machine's sizes stand in for its own, which will do only for recommendations.
                host.facts = entry.facts.over(&HostFacts::default());
            }
            let known = KnownHost::Member {
                host: &host,
                cluster: &request.last.name,
                project: snapshot.project.as_ref(),
            };
            let candidate = HostCapabilities::of(known, &snapshot.tags).candidate;
            all.insert(host.name.folded(), candidate);
        }
        Self { all, awaited }
    }

    /// For an edited file that has yet to be resolved.
    pub(crate) fn in_file(file: &ClusterFile, snapshot: &Snapshot) -> Self {
        let new_cluster = ClusterState::empty(0, name_of(file));
        let request = Request {
            file,
            occasion: Occasion::Edit,
            secrets: &Default::default(),
            catalog: &Catalog::default(),
            snapshot,
            last: snapshot.state.as_ref().unwrap_or(&new_cluster),
        };
        Self::new(
            &request,
            &Hosts::resolve(&request, &mut Diagnostics::default()),
        )
    }

    pub(super) fn verdict(&self, host: &HostName, requirements: &Requirements<'_>) -> Verdict {
        let mut shortfalls = Vec::new();
        if let Some(candidate) = self.all.get(&host.folded()) {
            let own = requirements.stated.into_iter().chain(requirements.of_pack);
            for shortfall in own.flat_map(|it| it.shortfalls(candidate)) {
                if !shortfalls.contains(&shortfall) {
                    shortfalls.push(shortfall);
                }
            }
            for (companion, requirement) in &requirements.of_companions {
                for mut shortfall in requirement.shortfalls(candidate) {
                    shortfall.needs += &format!(" for {companion}");
                    shortfalls.push(shortfall);
                }
            }
        }
        Verdict {
            host: host.clone(),
            shortfalls,
        }
    }

    pub(super) fn misspellings_in(&self, requirement: &Requirement) -> Vec<String> {
        requirement.misspellings(self.all.values())
    }

    /// Whether the host fits, or may prove to once it has an agent. Adding machines over SSH
    /// begins with a plan, which must not fail for want of their facts.
    pub(super) fn admits(&self, verdict: &Verdict) -> bool {
        let is_fact = |key: &String| FACT_KEYS.contains(&key.as_str());
        verdict.fits()
            || self.awaited.contains(&verdict.host)
                && (verdict.shortfalls.iter()).all(|it| it.lacks.iter().any(is_fact))
    }

    /// Absent if the host can take the role.
    pub(crate) fn objection(
        &self,
        host: &HostName,
        requirements: &Requirements<'_>,
    ) -> Option<Verdict> {
        Some(self.verdict(host, requirements)).filter(|verdict| !self.admits(verdict))
    }
}
