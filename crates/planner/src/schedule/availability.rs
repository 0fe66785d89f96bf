//! What a plan does to availability: each step says so, and a loss needs the user's word.

use std::collections::BTreeSet;

use howdah_model::{Diagnostics, RoleId, RoleType, Severity, Sid};
use howdah_pack::Lifecycle;

use super::Scheduler;
use super::groups::{Group, with_detail};
use crate::places::Places;
use crate::{Absence, Availability, ClusterState, Instance, Service, Snapshot};

/// The detail in which a group says how its role fares meanwhile.
pub(super) const AVAILABILITY: &str = "availability";

/// The code of a diagnostic about a lost quorum or last replica.
pub const OUTAGE: &str = "outage";

/// A step that would lose a quorum or the last replica.
pub(crate) struct Risk {
    service: Sid,
    role_type: RoleType,
    message: String,
}

impl<'a> Scheduler<'a> {
    /// Refuses the plan, unless the user allows an outage of this role. The first risk of a role
    /// speaks for its others.
    pub(super) fn risk(&mut self, service: &Sid, role_type: &RoleType, message: String) {
        if !self.is_at_risk(service, role_type) {
            self.risks.push(Risk {
                service: service.clone(),
                role_type: role_type.clone(),
                message,
            });
        }
    }

    fn is_at_risk(&self, service: &Sid, role_type: &RoleType) -> bool {
        (self.risks.iter()).any(|risk| (&risk.service, &risk.role_type) == (service, role_type))
    }

    pub(super) fn is_outage_allowed(&self, service: &Service, role_type: &RoleType) -> bool {
        (self.snapshot.allowed_outages).contains(&outage_name(&service.sid, role_type))
    }

    /// The instances that should be serving when the job gets this far.
    pub(super) fn serving(&self, service: &Service) -> BTreeSet<RoleId> {
        let serves = |one: &&Instance| {
            self.settled.contains(&(one.id, Lifecycle::Start))
                || self.stranger(service, one).is_some()
                || self.running(one).is_some_and(|report| report.ready)
        };
        let instances = service.instances.iter();
        instances.filter(serves).map(|one| one.id).collect()
    }

    /// Of a role whose instances `going` go down together, where `serving` have served so far.
    pub(super) fn availability(
        &self,
        service: &'a Service,
        going: &[&Instance],
        serving: &BTreeSet<RoleId>,
    ) -> Option<Availability<'a>> {
        let serves = |one: &Instance| serving.contains(&one.id);
        Absence::of(service, going).availability(self.state, service, self.pack(service), serves)
    }

    /// Notes the risk of restarting `going` together, unless nothing better could be expected.
    pub(super) fn rehearse_restart(
        &mut self,
        service: &Service,
        going: &[&Instance],
        availability: &Availability<'_>,
    ) {
        let Some(first) = going.first().filter(|_| !availability.holds) else {
            return;
        };
        let (sid, role_type) = (&service.sid, &first.role_type);
        if self.is_at_risk(sid, role_type) || !self.is_meant_to_stay_up(service, first) {
            return;
        }
        let mut message = format!(
            "while {role_type} of {sid} restarts on {}, {}",
            hosts_of(going),
            availability.statement
        );
        if !availability.down.is_empty() {
            message += &format!("; it is down on {}", hosts_of(&availability.down));
        }
        self.risk(sid, role_type, message);
    }

    /// An instance that is or was alone has no stand-in, a pack that does not roll promises nothing,
    /// and a quorum that changes its size may have no way to avoid a pause.
    fn is_meant_to_stay_up(&self, service: &Service, instance: &Instance) -> bool {
        let size = service.peers_of(instance).count();
        let before = self.before(service);
        let old_size = before.map_or(size, |before| before.peers_of(instance).count());
        let role = self.declaration(service, instance);
        let is_resized_quorum = role.is_some_and(|role| role.quorum) && size != old_size;
        self.pack(service).rolling_restart && size.min(old_size) > 1 && !is_resized_quorum
    }

    /// The service as it was stored before this plan.
    pub(super) fn before(&self, service: &Service) -> Option<&'a Service> {
        let mut services = self.snapshot.state.iter().flat_map(|last| &last.services);
        services.find(|old| old.id == service.id)
    }
}

pub(super) fn with_availability(group: Group, availability: Option<&Availability<'_>>) -> Group {
    match availability {
        Some(availability) => with_detail(group, AVAILABILITY, &availability.statement),
        None => group,
    }
}

pub(super) fn hosts_of(instances: &[&Instance]) -> String {
    Vec::from_iter(instances.iter().map(|one| one.host.as_str())).join(", ")
}

fn outage_name(service: &Sid, role_type: &RoleType) -> String {
    format!("{service}/{role_type}")
}

/// A risk is an error, or a warning if the user has allowed it by name.
pub(crate) fn weigh_risks(
    risks: Vec<Risk>,
    state: &ClusterState,
    snapshot: &Snapshot,
    places: &Places<'_>,
    diagnostics: &mut Diagnostics,
) {
    for risk in risks {
        let name = outage_name(&risk.service, &risk.role_type);
        let service = state.service(risk.service.as_str());
        let place = service.map_or(places.fallback, |service| places.service(service));
        if snapshot.allowed_outages.contains(&name) {
            diagnostics.add(Severity::Warning, place, OUTAGE, risk.message);
        } else {
            let hint = format!("to go ahead all the same, pass --allow-outage {name}");
            diagnostics.error(place, OUTAGE, risk.message).hint(hint);
        }
    }
    let instances = state.instances().chain(state.former_instances());
    let names = BTreeSet::from_iter(
        instances.map(|(service, one)| outage_name(&service.sid, &one.role_type)),
    );
    for unknown in snapshot.allowed_outages.difference(&names) {
        let message =
            format!("cannot allow an outage of `{unknown}`, which is no role of this cluster");
        diagnostics
            .error(places.fallback, "unknown-role", message)
            .suggest(unknown, &names)
            .or_hint("write SERVICE/ROLE");
    }
}
