//! Puts role instances on hosts. An instance that exists stays where it is, with its ids.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use howdah_model::cluster_file::{Assignment, Placement};
use howdah_model::{Diagnostics, HostName, Place, Placed, RoleId, RoleType};
use howdah_pack::{Advice, Role};

use super::groups::{check_assignments, check_required_values, groups_of, name_groups};
use super::{Hosts, Wanted};
use crate::adoption::Identities;
use crate::{ClusterState, Host, Instance, Service};

pub(super) struct Placer<'a> {
    hosts: &'a Hosts,
    last_role_id: i64,
    /// The role types placed so far, of every service.
    carried: HashMap<HostName, Vec<RoleType>>,
}

/// One role type, in one role group if it is grouped.
struct Slot<'a> {
    role: &'a Role,
    group: Option<&'a str>,
    history: BTreeMap<&'a HostName, History>,
    /// Hosts on which an earlier group has this role type, unless they can carry several.
    occupied: BTreeSet<HostName>,
}

/// What a host has had to do with a slot, from the best claim to it to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum History {
    Carries(RoleId),
    /// Its data is still there.
    Carried(RoleId),
    Nothing,
    /// It has, or had, this role type in another group.
    OtherGroup,
}

/// Whether a host that has this instance has no room for another of the role in that group.
fn competes(role: &Role, group: Option<&str>, instance: &Instance) -> bool {
    !instance.is_erased()
        && instance.role_type == role.name
        && (!role.multi_instance || instance.group.as_deref() == group)
}

impl Service {
    /// Whether it has a role that stands in for this one, unless the file places both.
    pub(crate) fn does_without(&self, role: &Role) -> bool {
        (self.instances.iter()).any(|one| role.placement.unless.contains(&one.role_type))
    }
}

impl<'a> Slot<'a> {
    fn new(
        role: &'a Role,
        group: Option<&'a str>,
        last: Option<&'a Service>,
        service: &Service,
    ) -> Self {
        let present = last
            .iter()
            .flat_map(|last| &last.instances)
            .map(|old| (old, History::Carries(old.id)));
        let former = last
            .iter()
            .flat_map(|last| &last.former_instances)
            .map(|old| (old, History::Carried(old.id)));
        let mut history = BTreeMap::new();
        for (old, claim) in present
            .chain(former)
            .filter(|(old, _)| competes(role, group, old))
        {
            let in_other_group = old.group.is_some() && old.group.as_deref() != group;
            history.insert(
                &old.host,
                if in_other_group {
                    History::OtherGroup
                } else {
                    claim
                },
            );
        }
        let placed = service.instances.iter();
        let placed = placed.filter(|instance| competes(role, group, instance));
        let occupied = placed.map(|instance| instance.host.clone()).collect();
        Self {
            role,
            group,
            history,
            occupied,
        }
    }

    fn present_count(&self) -> usize {
        self.history
            .values()
            .filter(|history| matches!(history, History::Carries(_)))
            .count()
    }

    fn assignment<'w>(&self, wanted: &Wanted<'w>) -> Option<&'w Assignment> {
        let applicable = wanted
            .entry
            .assignments()
            .filter(|(group, _)| group.is_none() || *group == self.group);
        let mut assignments = applicable.map(|(_, assignment)| assignment);
        assignments.find(|assignment| assignment.role_type.value == self.role.name.as_str())
    }
}

impl<'a> Placer<'a> {
    pub(super) fn new(hosts: &'a Hosts, last: &ClusterState) -> Self {
        Self {
            hosts,
            last_role_id: last.last_role_id(),
            carried: HashMap::new(),
        }
    }

    pub(super) fn place(
        &mut self,
        wanted: &Wanted<'_>,
        service: &mut Service,
        diagnostics: &mut Diagnostics,
    ) {
        name_groups(wanted, service);
        check_assignments(wanted, service, diagnostics);
        check_required_values(wanted, service, diagnostics);
        let groups = service.groups.clone();
        let mut roles: Vec<&Role> = wanted.pack.roles.iter().collect();
        roles.retain(|role| service.excluder_of(&wanted.pack, &role.name).is_none());
        // Some go by where others are.
        roles.sort_by_key(|Role { placement, .. }| {
            (
                placement.companion_of().is_some(),
                !placement.unless.is_empty(),
            )
        });
        // Every known instance counts as former until it is placed again.
        service.former_instances = wanted
            .last
            .into_iter()
            .flat_map(Service::all_instances)
            .cloned()
            .collect();
        for role in roles {
            for group in groups_of(&wanted.pack, role, &groups) {
                let slot = Slot::new(role, group, wanted.last, service);
                let hosts = match slot.assignment(wanted) {
                    Some(assignment) => self.assigned(assignment, &slot, diagnostics),
                    None if service.does_without(role) => Vec::new(),
                    None => self.advised(&slot, service),
                };
                self.fill(&slot, &hosts, service);
            }
        }
        service.instances.sort_by_key(|instance| instance.id);
        service.former_instances.sort_by_key(|instance| instance.id);
    }

    fn fill(&mut self, slot: &Slot<'_>, hosts: &[&Host], service: &mut Service) {
        let role_type = &slot.role.name;
        let of_type = service
            .all_instances()
            .filter(|instance| instance.role_type == *role_type);
        let mut last_ordinal = of_type.map(|instance| instance.ordinal).max().unwrap_or(0);
        let mut identities = Identities::after(service.all_instances().map(Instance::identity));
        let known = service
            .former_instances
            .extract_if(.., |old| competes(slot.role, slot.group, old));
        let mut known: BTreeMap<_, _> = known.map(|old| (old.host.clone(), old)).collect();
        for host in hosts {
            let old = known.remove(&host.name);
            let (id, ordinal, known_as) = match &old {
                Some(old) => (old.id, old.ordinal, old.known_as),
                None => {
                    self.last_role_id += 1;
                    last_ordinal += 1;
                    let id = RoleId(self.last_role_id);
                    (id, last_ordinal, identities.alias_for(id))
                }
            };
            self.carried
                .entry(host.name.clone())
                .or_default()
                .push(role_type.clone());
            service.instances.push(Instance {
                arrival: Default::default(),
                known_as,
                transfer: old.as_ref().and_then(|old| old.transfer),
                commission: old.as_ref().map(|old| old.commission).unwrap_or_default(),
                left_alone: false,
                lingers: false,
                departure: old.as_ref().map_or(0, |old| old.departure),
                id,
                role_type: role_type.clone(),
                ordinal,
                host: host.name.clone(),
                group: slot.group.map(String::from),
                revision: None,
                pod: None,
                membership: None,
                endpoints: BTreeMap::new(),
                data_dirs: Vec::new(),
                clean_dirs: Vec::new(),
                disposal: None,
                last_settings: Default::default(),
            });
        }
        service.former_instances.extend(known.into_values());
    }

    fn assigned(
        &self,
        assignment: &Assignment,
        slot: &Slot<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Vec<&'a Host> {
        match &assignment.placement {
            Placement::Hosts(names) => self.named(names, slot, diagnostics),
            Placement::Matching { count, tags } => {
                self.matching(*count, tags, slot, &assignment.role_type.place, diagnostics)
            }
        }
    }

    fn named(
        &self,
        names: &[Placed<String>],
        slot: &Slot<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Vec<&'a Host> {
        let mut seen = slot.occupied.clone();
        let mut hosts = Vec::new();
        for name in names {
            if diagnostics.is_full() {
                break;
            }
            for host in self.hosts.select(name, diagnostics).unwrap_or_default() {
                if seen.insert(host.name.clone()) {
                    hosts.push(host);
                } else {
                    let message = format!("{} is placed on `{}` twice", slot.role.name, host.name);
                    diagnostics
                        .error(&name.place, "repeated-host", message)
                        .hint("a host carries one instance of a role");
                }
            }
        }
        hosts
    }

    fn matching(
        &self,
        count: Option<usize>,
        tags: &[(String, String)],
        slot: &Slot<'_>,
        place: &Place,
        diagnostics: &mut Diagnostics,
    ) -> Vec<&'a Host> {
        let has_tags = |host: &Host| {
            tags.iter()
                .all(|(tag, value)| host.tags.get(tag) == Some(value))
        };
        let hosts = self.best(slot, count.unwrap_or(usize::MAX), has_tags);
        let (needed, all) = (count.unwrap_or(1), &self.hosts.listed);
        if hosts.len() < needed {
            let message = format!(
                "{} needs {needed} of the {} hosts, but only {} can take it",
                slot.role.name,
                all.len(),
                hosts.len()
            );
            let hint = match all.iter().filter(|host| !has_tags(host)).count() {
                0 => "add hosts, or lower `count`".to_owned(),
                untagged => format!("{untagged} lack the tags in `where`"),
            };
            diagnostics
                .error(place, "too-few-hosts", message)
                .hint(hint);
        }
        hosts
    }

    fn advised(&self, slot: &Slot<'_>, service: &Service) -> Vec<&'a Host> {
        if let Some(leader) = slot.role.placement.companion_of() {
            return service
                .instances_of(leader)
                .filter(|leader| slot.group.is_none() || leader.group.as_deref() == slot.group)
                .filter_map(|leader| self.hosts.get(leader.host.as_str()))
                .collect();
        }
        let available = self.hosts.listed.len() - slot.occupied.len();
        let count = match (&slot.role.placement.advice, slot.present_count()) {
            (Some(Advice::EachNode), _) => available,
            (_, present @ 1..) => present,
            (Some(Advice::Counts { counts, .. }), 0) => {
                let possible = counts.iter().copied().find(|&count| count <= available);
                possible.unwrap_or(available)
            }
            (None, 0) => 1,
        };
        self.best(slot, count, |_| true)
    }

    /// Hosts that have or had the role, the oldest first, then those of its mates, then the
    /// emptiest. They are given in the file's order.
    fn best(
        &self,
        slot: &Slot<'_>,
        count: usize,
        eligible: impl Fn(&Host) -> bool,
    ) -> Vec<&'a Host> {
        let mates = match &slot.role.placement.advice {
            Some(Advice::Counts { mates, .. }) => &mates[..],
            _ => &[],
        };
        let candidates = self.hosts.listed.iter().enumerate();
        let mut candidates: Vec<_> = candidates
            .filter(|(_, host)| eligible(host) && !slot.occupied.contains(&host.name))
            .collect();
        candidates.sort_by_cached_key(|(_, host)| {
            let history = slot
                .history
                .get(&host.name)
                .copied()
                .unwrap_or(History::Nothing);
            let carried = self.carried.get(&host.name).map_or(&[][..], Vec::as_slice);
            let has_mate = carried.iter().any(|role| mates.contains(role));
            (
                history,
                host.maintenance.is_some(),
                Reverse(has_mate),
                carried.len(),
            )
        });
        candidates.truncate(count);
        candidates.sort_by_key(|(position, _)| *position);
        candidates.into_iter().map(|(_, host)| host).collect()
    }
}
