//! Offers a host that joins a cluster the workers' roles that it can take.

use std::collections::HashSet;

use howdah_model::{Diagnostics, HostName};

use super::Wanted;
use super::placement::Placer;
use crate::ClusterState;

pub(super) fn report_idle_newcomers(
    placer: &Placer<'_>,
    wanted: &[Wanted<'_>],
    state: &ClusterState,
    diagnostics: &mut Diagnostics,
) {
    let request = placer.request;
    let mut offers = Vec::new();
    for service in
        (state.services.iter()).filter(|it| request.last.service(it.sid.as_str()).is_some())
    {
        for wanted in wanted.iter().filter(|it| it.id == service.id) {
            for role in wanted.pack.roles.iter().filter(|role| role.is_worker) {
                offers.extend(service.instances_of(&role.name).next().map(|first| {
                    let requirements =
                        placer.requirements(wanted, role, first.group.as_deref(), service);
                    (format!("{} of {}", role.name, service.sid), requirements)
                }));
            }
        }
    }
    if offers.is_empty() {
        return;
    }
    let carriers = state.instances().map(|(_, one)| &one.host);
    let known_or_busy = request.last.hosts.keys().chain(carriers);
    let known_or_busy: HashSet<_> = known_or_busy.map(HostName::folded).collect();
    for entry in &request.file.hosts {
        let name = &entry.name;
        if known_or_busy.contains(&name.folded()) {
            continue;
        }
        let fitting = offers.iter().filter(|(_, it)| placer.can_take(name, it));
        let fitting = Vec::from_iter(fitting.map(|(offer, _)| offer.as_str())).join(", ");
        let message = format!("the new host {} gets no role", name.value);
        (diagnostics.warning(&name.place, "idle-host", message)).hint(match fitting.is_empty() {
            true => "it lacks what the workers' roles require".to_owned(),
            false => format!("it could take {fitting}"),
        });
    }
}
