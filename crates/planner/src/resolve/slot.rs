//! One role type of a service, and what each host has had to do with it.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{HostName, RoleId};
use howdah_pack::Role;

use crate::{Instance, Service};

/// One role type, in one role group if it is grouped.
pub(super) struct Slot<'a> {
    pub role: &'a Role,
    pub group: Option<&'a str>,
    history: BTreeMap<&'a HostName, History>,
    /// Hosts on which an earlier group has this role type, unless they can carry several.
    pub occupied: BTreeSet<HostName>,
}

/// What a host has had to do with a slot, from the best claim to it to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum History {
    Carries(RoleId),
    /// Its data is still there.
    Carried(RoleId),
    Nothing,
    /// It has, or had, this role type in another group.
    OtherGroup,
}

/// Whether a host that has this instance has no room for another of the role in that group.
pub(super) fn competes(role: &Role, group: Option<&str>, instance: &Instance) -> bool {
    !instance.is_erased()
        && instance.role_type == role.name
        && (!role.multi_instance || instance.group.as_deref() == group)
}

impl<'a> Slot<'a> {
    pub(super) fn new(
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

    pub(super) fn history_of(&self, host: &HostName) -> History {
        self.history.get(host).copied().unwrap_or(History::Nothing)
    }

    pub(super) fn is_on(&self, host: &HostName) -> bool {
        matches!(self.history_of(host), History::Carries(_))
    }

    pub(super) fn present_count(&self) -> usize {
        self.history.keys().filter(|host| self.is_on(host)).count()
    }
}
