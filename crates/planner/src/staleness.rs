//! Roles that go on running with settings that have since changed.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{Diagnostics, Digest, RoleId};
use howdah_protocol::plan::{RoleAction, RoleChange};
use serde::{Deserialize, Serialize};

use crate::places::Places;
use crate::render::effects;
use crate::{ClusterState, Instance, Packs, Service, Snapshot};

/// The restarts that users have put off. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Postponed(BTreeMap<RoleId, Postponement>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Postponement {
    /// The revision that it runs. Once it runs another, this record is void.
    launched: Digest,
    /// The revision that may wait. A further change restarts it, unless that is put off too.
    revision: Digest,
}

impl Postponed {
    /// Those of the last state that still stand, and those that the snapshot asks for.
    pub(crate) fn of(state: &ClusterState, snapshot: &Snapshot) -> Self {
        let postponement = |(service, instance): (&Service, &Instance)| {
            let earlier =
                (snapshot.state.as_ref()).and_then(|last| last.postponed.0.get(&instance.id));
            let Some(report) = snapshot.report(instance) else {
                return Some((instance.id, earlier?.clone()));
            };
            let (launched, revision) = (report.launched?, instance.revision?);
            let earlier = earlier.filter(|earlier| earlier.launched == launched);
            if launched == revision {
                return None;
            } else if !report.ready || !snapshot.no_restart.covers(&service.sid) {
                return Some((instance.id, earlier?.clone()));
            }
            Some((instance.id, Postponement { launched, revision }))
        };
        Self(state.instances().filter_map(postponement).collect())
    }

    /// Whether the restart that it needs is put off.
    pub(crate) fn holds(&self, instance: &Instance) -> bool {
        (self.0.get(&instance.id))
            .is_some_and(|put_off| Some(put_off.revision) == instance.revision)
    }

    pub(crate) fn adds_to(&self, last: &Self) -> bool {
        (self.0.iter()).any(|(id, put_off)| last.0.get(id) != Some(put_off))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Refuses to put off a restart that the change cannot do without. `actions` are the plan's.
pub(crate) fn check_postponement(
    state: &ClusterState,
    snapshot: &Snapshot,
    actions: &[RoleChange],
    places: &Places<'_>,
    diagnostics: &mut Diagnostics,
) {
    for sid in snapshot.no_restart.named() {
        if state.service(sid.as_str()).is_none() {
            let message = format!("`--no-restart` names `{sid}`, which the cluster does not have");
            diagnostics
                .error(places.fallback, "not-found", message)
                .suggest(sid.as_str(), state.services.iter().map(|known| &known.sid));
        }
    }
    for service in &state.services {
        let old = (snapshot.state.as_ref()).and_then(|last| last.service(service.sid.as_str()));
        let Some(old) = old.filter(|_| snapshot.no_restart.covers(&service.sid)) else {
            continue;
        };
        let is_interrupted = |instance: &Instance| {
            let is_failing =
                (snapshot.report(instance)).is_some_and(|it| it.launched.is_some() && !it.ready);
            let mut own = actions.iter().filter(|role| role.id == instance.id);
            !is_failing
                && own.any(|role| matches!(role.action, RoleAction::Restart | RoleAction::Stop))
        };
        let waits = service
            .instances
            .iter()
            .any(|one| state.postponed.holds(one));
        let obstacle = urgency(old, service, snapshot)
            .filter(|_| waits)
            .or_else(|| {
                let role_type = &service
                    .instances
                    .iter()
                    .find(|one| is_interrupted(one))?
                    .role_type;
                Some(format!("its pack stops {role_type} to change it"))
            });
        if let Some(why) = obstacle {
            let message = format!("the restart of {} cannot wait, because {why}", service.sid);
            diagnostics
                .error(places.service(service), "restart-needed", message)
                .hint("name the services that can wait, as in `--no-restart=SERVICE,SERVICE`");
        }
    }
}

/// Why old processes could not serve the new state.
fn urgency(old: &Service, new: &Service, snapshot: &Snapshot) -> Option<String> {
    let pack = &snapshot.packs[&old.pack.digest];
    if old.pack.version != new.pack.version || new.under_way(&snapshot.milestones).is_some() {
        return Some("its version changes".to_owned());
    } else if old.auth != new.auth {
        return Some("its `auth` changes".to_owned());
    }
    for role in &pack.roles {
        let [before, after] = [old, new].map(|service| {
            BTreeMap::from_iter(
                (service.instances_of(&role.name)).map(|one| (one.id, &one.endpoints)),
            )
        });
        if role.quorum && !before.keys().eq(after.keys()) {
            return Some(format!("the members of the quorum of {} change", role.name));
        } else if (before.iter()).any(|(id, ports)| after.get(id).is_some_and(|new| new != ports)) {
            return Some(format!("the ports of {} change", role.name));
        }
    }
    None
}

/// The roles that the cluster's next plan would restart because other clusters have changed.
/// `packs` has those of `neighbours` too.
pub fn outdated_by_neighbours(
    state: &ClusterState,
    neighbours: &[ClusterState],
    packs: &Packs,
) -> BTreeSet<RoleId> {
    let mut next = state.clone();
    next.borrowed = neighbours.iter().map(ClusterState::lent).collect();
    next.return_unseen(packs);
    if next.borrowed == state.borrowed {
        return BTreeSet::new();
    }
    let effects = effects(state, next, packs).into_iter();
    (effects.filter_map(|(id, effect)| effect.restarts.then_some(id))).collect()
}
