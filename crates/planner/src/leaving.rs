//! Instances whose removal or move has not finished.
//!
//! The state counts an instance as former from the moment that its plan is applied. Until the job
//! has got that far it runs on, or holds the only copy of its data.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use howdah_model::{Diagnostics, Place, Sid};
use howdah_protocol::role::RoleReport;

use crate::{ClusterState, Instance, Service, Snapshot};

/// A former instance that its host still has, or whose data has yet to be copied.
#[derive(Clone, Copy)]
pub struct Leaver<'a> {
    state: &'a ClusterState,
    pub service: &'a Service,
    pub instance: &'a Instance,
    /// The instance that waits for a copy of its data.
    pub successor: Option<&'a Instance>,
}

impl ClusterState {
    /// Those of one service come together.
    pub fn leavers<'a, 'r>(
        &'a self,
        milestones: &BTreeSet<String>,
        report: impl Fn(&Instance) -> Option<&'r RoleReport>,
    ) -> Vec<Leaver<'a>> {
        let has_run = |one: &Instance| report(one).is_some_and(RoleReport::has_run);
        let services = self.services.iter();
        let moves = services.flat_map(|service| service.transfers_due(milestones, &has_run));
        let successors = BTreeMap::from_iter(moves.map(|(target, it, _)| (it.from, target)));
        let former = self.former_instances().map(|(service, instance)| Leaver {
            state: self,
            service,
            instance,
            successor: successors.get(&instance.id).copied(),
        });
        Vec::from_iter(former.filter(|it| it.successor.is_some() || report(it.instance).is_some()))
    }
}

impl Snapshot {
    pub(crate) fn leavers_of(&self, sid: &Sid) -> Vec<Leaver<'_>> {
        let leavers = (self.state.iter())
            .flat_map(|state| state.leavers(&self.milestones, |one| self.report(one)));
        Vec::from_iter(leavers.filter(|leaver| leaver.service.sid == *sid))
    }
}

impl Leaver<'_> {
    /// Whether it goes with its whole service.
    pub fn ends_service(&self) -> bool {
        self.state.service(self.service.sid.as_str()).is_none()
    }

    /// How to go on, and how to go back.
    pub fn ways_on(&self) -> String {
        let (sid, host) = (&self.service.sid, &self.instance.host);
        if self.ends_service() {
            return format!(
                "applying the cluster file finishes it, and `howdah restore {sid}` takes it back"
            );
        }
        let group = self.instance.group.iter();
        let group = String::from_iter(group.map(|name| format!(" --role-group {name}")));
        let role = &self.instance.role_type;
        let command = |verb, hosts: &dyn fmt::Display| {
            format!("`howdah role {verb} {sid} {role} {hosts}{group}`")
        };
        let (on, mut back) = match self.successor {
            Some(Instance { host: to, .. }) => (
                command("move", &format_args!("{host} {to}")),
                command("move", &format_args!("{to} {host}")),
            ),
            None => (command("remove", host), command("add", host)),
        };
        if !self.state.hosts.contains_key(host) {
            back = format!("a cluster file that has it on {host}");
        }
        format!("{on} finishes it, and {back} takes it back")
    }
}

/// Says what is unfinished.
impl fmt::Display for Leaver<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (role, host) = (&self.instance.role_type, &self.instance.host);
        match self.successor {
            Some(to) => write!(formatter, "the move of {role} from {host} to {}", to.host),
            None => write!(formatter, "the removal of {role} from {host}"),
        }?;
        formatter.write_str(" has not finished")
    }
}

/// A start would have to finish the move, and has no way to ask.
pub(crate) fn check_start(
    sid: &Sid,
    snapshot: &Snapshot,
    place: &Place,
    diagnostics: &mut Diagnostics,
) {
    let leavers = snapshot.leavers_of(sid);
    for leaver in leavers.iter().filter(|it| it.successor.is_some()) {
        let message = format!("{sid} cannot be started while {leaver}");
        diagnostics
            .error(place, "unfinished-move", message)
            .hint(format!("{}; either starts it", leaver.ways_on()));
    }
}
