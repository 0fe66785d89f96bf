//! Offers a host that joins a cluster the workers' roles that it can take.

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
    for entry in &request.file.hosts {
        let name = &entry.name;
        let is_it = |other: &HostName| other.matches(name.as_str());
        if request.last.hosts.keys().any(is_it)
            || state.instances().any(|(_, one)| is_it(&one.host))
        {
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
