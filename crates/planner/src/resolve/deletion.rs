//! Holds the removal of instances to their role's `deleteOpCondition`.

use std::collections::BTreeSet;

use howdah_model::{Diagnostics, Health, RoleId};
use howdah_pack::{Duty, Role, Verdict};

use super::Wanted;
use super::groups::groups_of;
use crate::{Instance, Service, Snapshot};

/// What goes with its whole role group, or with a module's edition, is not held back.
pub(super) fn check(
    wanted: &Wanted<'_>,
    role: &Role,
    last: &Service,
    next: &Service,
    snapshot: &Snapshot,
    diagnostics: &mut Diagnostics,
) {
    if next.excluder_of(&wanted.pack, &role.name).is_some() {
        return;
    }
    let (mut leavers, mut is_move) = (BTreeSet::new(), true);
    for group in groups_of(&wanted.pack, role, &next.groups) {
        let members = |service: &Service| -> BTreeSet<RoleId> {
            let instances = service.instances_of(&role.name);
            let instances = instances.filter(|instance| instance.group.as_deref() == group);
            instances.map(|instance| instance.id).collect()
        };
        let (before, after) = (members(last), members(next));
        if before.is_subset(&after) {
            continue;
        }
        leavers.extend(&before - &after);
        is_move &= after.len() >= before.len();
        let place = wanted.place_of(&role.name);
        let (pack, role_type) = (&wanted.pack.name, &role.name);
        match obstacle(role, before.len(), after.len()) {
            Some((count, hint)) => {
                let message =
                    format!("pack {pack} does not let one of {count} {role_type} be removed");
                diagnostics
                    .error(place, "not-deletable", message)
                    .hint(hint);
            }
            None if role.deletion.needs_decommission() && !role.has_duty(Duty::Decommission) => {
                let message = format!(
                    "pack {pack} wants a {role_type} decommissioned before it is removed, and does not say how"
                );
                diagnostics
                    .warning(place, "abandoned-data", message)
                    .hint("do that with the service's own tools first");
            }
            None => {}
        }
    }
    if !leavers.is_empty() && role.deletion.tests_state(is_move) {
        let (leaving, staying) =
            (last.instances_of(&role.name)).partition(|one| leavers.contains(&one.id));
        let departure = Departure {
            role,
            leaving,
            staying,
            is_move,
        };
        departure.check(wanted, snapshot, diagnostics);
    }
}

/// The instances of a role in all of its groups, since those form one service.
struct Departure<'a> {
    role: &'a Role,
    leaving: Vec<&'a Instance>,
    staying: Vec<&'a Instance>,
    is_move: bool,
}

impl Departure<'_> {
    fn check(&self, wanted: &Wanted<'_>, snapshot: &Snapshot, diagnostics: &mut Diagnostics) {
        let (pack, role_type) = (&wanted.pack.name, &self.role.name);
        let place = wanted.place_of(role_type);
        if !self.role.is_watched() && self.leaving.iter().all(|one| one.pod.is_none()) {
            let message = format!(
                "pack {pack} wants {role_type} checked before one is removed, and Howdah cannot watch it"
            );
            diagnostics
                .warning(place, "abandoned-data", message)
                .hint("do that with the service's own tools first");
        } else if let Some((why, hint)) = self.obstacle(snapshot) {
            let message = format!("pack {pack} does not let a {role_type} be removed {why}");
            diagnostics
                .error(place, "not-deletable", message)
                .hint(hint);
        }
    }

    fn obstacle(&self, snapshot: &Snapshot) -> Option<(String, &'static str)> {
        let ready = |all: &[&Instance]| all.iter().filter(|one| snapshot.is_ready(one)).count();
        let (serving, total) = (
            ready(&self.staying),
            self.staying.len() + self.leaving.len(),
        );
        // A leaver that is down makes no outage, or a dead one could never be removed.
        let health = match (self.role.summary_policy).summarize(serving, self.staying.len()) {
            Health::Healthy if ready(&self.leaving) < self.leaving.len() => Health::Warning,
            health => health,
        };
        let rules = &self.role.deletion;
        if !rules.allows_at(health, self.is_move) {
            let why = format!("while the role's health is {health}");
            Some((why, "see `howdah status`, and bring back what is down"))
        } else if rules.needs_majority(self.is_move) && 2 * serving <= total {
            let why =
                format!("when {serving} of {total} would go on serving, which is no majority");
            Some((why, "remove fewer at once, or bring back what is down"))
        } else {
            None
        }
    }
}

/// The count at which a removal is refused, and what to do instead.
fn obstacle(role: &Role, before: usize, after: usize) -> Option<(usize, &'static str)> {
    let verdict = |count| role.deletion.verdict(count);
    if after >= before {
        // A move is an addition and then a removal, unless the pack allows it as such.
        let allowed = verdict(after + 1) == Verdict::Delete || verdict(before) != Verdict::Refuse;
        return (!allowed).then_some((before, "keep it where it is"));
    }
    let mut counts = (after + 1..=before).rev();
    counts.find_map(|count| match verdict(count) {
        Verdict::Delete => None,
        Verdict::Move => Some((count, "move it: name another host in its place")),
        Verdict::Refuse => Some((count, "keep it, or remove the whole service")),
    })
}
