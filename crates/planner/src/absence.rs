//! What a role can still do while some of its instances are down.
//!
//! The one rule is applied twice: to the instances that a plan expects to serve, and to those
//! that do serve when the job gets that far.

use std::collections::BTreeSet;

use howdah_model::{Placed, RoleId, Sid};
use howdah_pack::Pack;
use howdah_protocol::adoption::StrangerId;
use serde::{Deserialize, Serialize};

use crate::{At, ClusterState, Instance, Service};

/// Instances of one role type and role group that go down together. This is stored data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Absence {
    pub service: Sid,
    pub instances: Vec<RoleId>,
    /// The processes, started by hand, that do the work of instances until those start.
    #[serde(default)]
    pub strangers: Vec<(RoleId, StrangerId)>,
}

#[derive(Debug)]
pub struct Availability<'a> {
    /// Whether the role does all that it is there for.
    pub holds: bool,
    /// Such as "2 of 3 serve, which is a quorum".
    pub statement: String,
    /// The peers that are down besides.
    pub down: Vec<&'a Instance>,
}

/// The instances of one role type and role group, counted once for all the turns of a restart.
pub(crate) struct Peers<'a> {
    state: &'a ClusterState,
    is_quorum: bool,
    replicas: Option<usize>,
    /// Those that serve, and count.
    serving: BTreeSet<RoleId>,
    racks_serving: BTreeSet<Option<&'a String>>,
    down: Vec<&'a Instance>,
}

impl Absence {
    pub(crate) fn of(service: &Service, instances: &[&Instance]) -> Self {
        Self {
            service: service.sid.clone(),
            instances: instances.iter().map(|instance| instance.id).collect(),
            strangers: Vec::new(),
        }
    }

    /// Absent if none of its instances serves, so that nothing changes.
    pub fn availability<'a>(
        &self,
        state: &'a ClusterState,
        service: &'a Service,
        pack: &Pack,
        serves: impl Fn(&Instance) -> bool,
    ) -> Option<Availability<'a>> {
        let goes = |instance: &&Instance| self.instances.contains(&instance.id);
        let first = (service.instances.iter().filter(goes)).find(|one| serves(one))?;
        let going = Vec::from_iter(service.peers_of(first).filter(goes));
        Some(Peers::of(first, state, service, pack, serves)?.without(&going))
    }
}

impl<'a> Peers<'a> {
    pub(crate) fn of(
        member: &Instance,
        state: &'a ClusterState,
        service: &'a Service,
        pack: &Pack,
        serves: impl Fn(&Instance) -> bool,
    ) -> Option<Self> {
        let role = pack.role(member.role_type.as_str())?;
        let (mut serving, down): (Vec<_>, Vec<_>) =
            service.peers_of(member).partition(|one| serves(one));
        // A decommissioned instance may hold nothing, but it still votes.
        serving.retain(|one| role.quorum || !one.commission.withdrawn);
        Some(Self {
            state,
            is_quorum: role.quorum,
            replicas: service.count(pack, role.redundancy.replicas.as_ref()),
            serving: serving.iter().map(|one| one.id).collect(),
            racks_serving: serving.iter().map(|one| rack_of(one, state)).collect(),
            down,
        })
    }

    /// While `going`, which are some of them, are down too.
    pub(crate) fn without(&self, going: &[&Instance]) -> Availability<'a> {
        let ids = BTreeSet::from_iter(going.iter().map(|one| one.id));
        let down = Vec::from_iter(
            self.down
                .iter()
                .copied()
                .filter(|one| !ids.contains(&one.id)),
        );
        let serving = self.serving.len() - ids.intersection(&self.serving).count();
        let absent = going.len() + down.len();

        // Copies are spread over racks, so one rack never has them all.
        let is_one_rack = || {
            let racks = going
                .iter()
                .chain(&down)
                .map(|one| rack_of(one, self.state));
            let racks = BTreeSet::from_iter(racks);
            racks.len() == 1 && !self.racks_serving.is_subset(&racks)
        };
        let (holds, effect) = match self.replicas {
            _ if serving == 0 => (false, ""),
            _ if self.is_quorum && serving <= absent => (false, ", which is no quorum"),
            None if self.is_quorum => (true, ", which is a quorum"),
            Some(copies) if absent < copies => (true, ", with a replica of all data"),
            Some(2..) if is_one_rack() => (true, ", with a replica of all data in another rack"),
            Some(_) => (false, ", so some data may have no replica"),
            None => (true, ""),
        };
        let statement = match (serving, serving + absent) {
            (_, 1) => "the only instance is down".to_owned(),
            (0, total) => format!("none of {total} serves"),
            (1, total) => format!("1 of {total} serves{effect}"),
            (count, total) => format!("{count} of {total} serve{effect}"),
        };
        Availability {
            holds,
            statement,
            down,
        }
    }
}

fn rack_of<'a>(instance: &Instance, state: &'a ClusterState) -> Option<&'a String> {
    state.hosts.get(&instance.host).map(|host| &host.rack)
}

impl Service {
    /// The instances that can stand in for one, and that one too.
    pub(crate) fn peers_of(&self, instance: &Instance) -> impl Iterator<Item = &Instance> {
        let of_role = self.instances_of(&instance.role_type);
        of_role.filter(|other| other.group == instance.group)
    }

    /// The number that an item holds for the whole service.
    pub(crate) fn count(&self, pack: &Pack, item: Option<&Placed<String>>) -> Option<usize> {
        let value = self.value(pack.item(item?)?, At::Service)?;
        value.text.trim().parse().ok()
    }
}
