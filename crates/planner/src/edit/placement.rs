//! The edits that say on which hosts a role runs, and on which it is decommissioned.

use std::collections::BTreeSet;

use howdah_model::cluster_file::{Assignment, Placement};
use howdah_model::{HostName, Placed, RoleType};
use serde::{Deserialize, Serialize};

use super::{Conflict, Edited, Kind, Outcomes, placed};
use crate::{Instance, Service};

/// A list of hosts in place of those that the file gives. Its `where` stays.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostList {
    pub(super) role: RoleType,
    pub(super) role_group: Option<String>,
    pub(super) hosts: Vec<HostName>,
    /// Those that users have put in or taken out. A later file need agree only on these.
    pub(super) touched: BTreeSet<HostName>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlacementEdit(pub(super) HostList);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DecommissionEdit(pub(super) HostList);

impl HostList {
    fn target(&self) -> String {
        format!("{} {:?}", self.role, self.role_group)
    }

    fn names(&self) -> Vec<Placed<String>> {
        Vec::from_iter(self.hosts.iter().map(|host| placed(host.to_string())))
    }

    fn differs_from(&self, names: &[Placed<String>]) -> bool {
        let written = names.iter().map(|name| name.to_ascii_lowercase());
        BTreeSet::from_iter(written) != self.hosts.iter().map(HostName::folded).collect()
    }

    fn instance_on<'a>(&self, service: &'a Service, host: &HostName) -> Option<&'a Instance> {
        service.instances_of(&self.role).find(|one| {
            one.host == *host && (self.role_group.is_none() || one.group == self.role_group)
        })
    }
}

impl Kind for PlacementEdit {
    fn target(&self) -> String {
        self.0.target()
    }

    fn make(&self, edited: Edited<'_>) -> bool {
        let list = &self.0;
        edited.entry(|entry| {
            let is_it = |old: &mut Assignment| old.role_type.value == list.role.as_str();
            let mut old = entry.roles.extract_if(.., is_it).last();
            let mut groups = entry.role_groups.iter_mut();
            let group = groups.find(|group| Some(&group.name.value) == list.role_group.as_ref());
            let roles = group.map_or(&mut entry.roles, |group| &mut group.roles);
            old = roles.extract_if(.., is_it).last().or(old);
            roles.push(Assignment {
                role_type: placed(list.role.to_string()),
                placement: Placement::Hosts(list.names()),
                requirement: old.as_ref().and_then(|old| old.requirement.clone()),
            });
            old.is_none_or(|old| match old.placement {
                Placement::Hosts(names) => list.differs_from(&names),
                Placement::Matching { .. } => true,
            })
        })
    }

    fn conflict(&self, outcomes: &Outcomes<'_>) -> Option<Conflict> {
        let (list @ HostList { role, .. }, services) = (&self.0, outcomes.services()?);
        let has_it = |host| services.map(|service| list.instance_on(service, host).is_some());
        let host = list.touched.iter().find(|host| {
            let [old, new] = has_it(*host);
            old != new
        })?;
        let [was_added, _] = has_it(host);
        let (deed, outcome) = match was_added {
            true => (format!("put {role} on {host}"), "removes it"),
            false => (format!("took {role} off {host}"), "puts it there"),
        };
        let present = services[0]
            .instances_of(role)
            .filter(|one| one.group == list.role_group);
        let hosts = Vec::from_iter(present.map(|one| one.host.as_str())).join(", ");
        Some(Conflict {
            deed,
            outcome: outcome.to_owned(),
            remedy: format!("write `{role}: [{hosts}]` under `roles`"),
            setting: None,
        })
    }
}

impl Kind for DecommissionEdit {
    fn target(&self) -> String {
        self.0.target()
    }

    fn make(&self, edited: Edited<'_>) -> bool {
        let list = &self.0;
        edited.entry(|entry| {
            let is_it = |(role, _): &mut (Placed<String>, _)| role.value == list.role.as_str();
            let old = entry.decommission.extract_if(.., is_it).last();
            if !list.hosts.is_empty() {
                (entry.decommission).push((placed(list.role.to_string()), list.names()));
            }
            list.differs_from(&old.map(|(_, names)| names).unwrap_or_default())
        })
    }

    /// It goes with an instance that the file removes.
    fn conflict(&self, outcomes: &Outcomes<'_>) -> Option<Conflict> {
        let (list @ HostList { role, .. }, services) = (&self.0, outcomes.services()?);
        list.touched.iter().find_map(|host| {
            let [old, new] = services.map(|service| list.instance_on(service, host));
            let (deed, outcome, remedy) = match [old?, new?].map(|one| one.commission.withdrawn) {
                [true, false] => ("decommissioned", "takes it back into service", "list"),
                [false, true] => ("recommissioned", "decommissions it", "do not list"),
                _ => return None,
            };
            Some(Conflict {
                deed: format!("{deed} {role} on {host}"),
                outcome: outcome.to_owned(),
                remedy: format!("{remedy} {host} for `{role}` under `decommission`"),
                setting: None,
            })
        })
    }
}
