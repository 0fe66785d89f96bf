//! Which instances are to hand their data over to the others: those that the file decommissions,
//! and those that it removes.

use std::collections::BTreeSet;

use howdah_model::{Diagnostics, RoleId};
use howdah_pack::{Duty, Role};
use serde::{Deserialize, Serialize};

use super::{Hosts, Wanted};
use crate::{Instance, Service, Snapshot};

/// This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commission {
    /// Whether it is to hold no data.
    pub withdrawn: bool,
    /// Counts the times that its service had to be told.
    pub round: u64,
}

impl Commission {
    pub(crate) fn is_untouched(&self) -> bool {
        *self == Self::default()
    }

    fn declare(&mut self, withdrawn: bool) {
        (self.withdrawn, self.round) = (withdrawn, self.round + 1);
    }
}

impl Service {
    /// Recorded once the service has done all that the instance's commission asks.
    pub(crate) fn commission_milestone(&self, instance: &Instance) -> String {
        let round = instance.commission.round;
        format!("{}/commission/{}/{round}", self.id, instance.id)
    }

    pub fn is_commission_due(&self, instance: &Instance, milestones: &BTreeSet<String>) -> bool {
        instance.commission.round > 0 && !milestones.contains(&self.commission_milestone(instance))
    }

    /// The instances of a role that take on data.
    pub(crate) fn in_service<'a>(&'a self, role: &'a Role) -> impl Iterator<Item = &'a Instance> {
        (self.instances_of(&role.name)).filter(|instance| !instance.commission.withdrawn)
    }
}

pub(super) fn resolve(
    wanted: &Wanted<'_>,
    hosts: &Hosts,
    service: &mut Service,
    snapshot: &Snapshot,
    diagnostics: &mut Diagnostics,
) {
    let named = named(wanted, hosts, service, diagnostics);
    let can_drain = |instance: &Instance| {
        let role = wanted.pack.role(instance.role_type.as_str());
        role.is_some_and(|role| role.has_duty(Duty::Decommission))
    };
    let was_present = |one: &Instance| wanted.last.and_then(|last| last.instance(one.id)).is_some();

    for leaver in &mut service.former_instances {
        let may_hold_data = snapshot.has_run(leaver) || snapshot.away.contains(&leaver.host);
        if was_present(leaver) && can_drain(leaver) && may_hold_data {
            leaver.commission.declare(true);
        }
    }
    let known_hosts = || snapshot.state.iter().flat_map(|last| last.all_hosts());
    for instance in &mut service.instances {
        let withdrawn = named.contains(&instance.id);
        // The service may still shun its address, which a decommissioned instance had.
        let address = hosts.get(instance.host.as_str()).map(|host| host.address);
        let is_shunned = !was_present(instance)
            && service.former_instances.iter().any(|former| {
                former.commission.withdrawn
                    && former.role_type == instance.role_type
                    && known_hosts().any(|it| it.name == former.host && Some(it.address) == address)
            });
        if !withdrawn && !can_drain(instance) {
            instance.commission = Commission::default();
        } else if withdrawn != instance.commission.withdrawn || is_shunned {
            instance.commission.declare(withdrawn);
        }
    }
}

/// The instances under `decommission`.
fn named(
    wanted: &Wanted<'_>,
    hosts: &Hosts,
    service: &Service,
    diagnostics: &mut Diagnostics,
) -> BTreeSet<RoleId> {
    let (pack, sid) = (&wanted.pack, &service.sid);
    let mut named = BTreeSet::new();
    for (role_type, targets) in &wanted.entry.decommission {
        let able = || {
            pack.roles
                .iter()
                .filter(|role| role.can_be_decommissioned())
        };
        let Some(role) = able().find(|role| role.name.as_str() == role_type.value) else {
            let message = format!(
                "pack {} cannot decommission a `{}`",
                pack.name, role_type.value
            );
            diagnostics
                .error(&role_type.place, "unknown-role", message)
                .suggest(role_type, able().map(|role| role.name.as_str()))
                .or_hint("move the role, or remove it");
            continue;
        };
        for target in targets {
            let Some(selected) = hosts.select(target, diagnostics) else {
                continue;
            };
            let is_selected = |one: &&Instance| selected.iter().any(|host| host.name == one.host);
            let mut found = service
                .instances_of(&role.name)
                .filter(is_selected)
                .peekable();
            if found.peek().is_none() {
                let message = format!("{sid} has no {} on `{}`", role.name, target.value);
                diagnostics.warning(&target.place, "unused-setting", message);
            }
            named.extend(found.map(|instance| instance.id));
        }
        let mut all = service.instances_of(&role.name).peekable();
        if all.peek().is_some() && all.all(|instance| named.contains(&instance.id)) {
            let message = format!("no {} of {sid} would be left to take the data", role.name);
            diagnostics
                .error(&role_type.place, "abandoned-data", message)
                .hint("add one on another host first");
        }
    }
    named
}
