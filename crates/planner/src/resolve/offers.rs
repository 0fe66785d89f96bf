//! Offers a host that joins a cluster the roles that any host can take.

use std::collections::HashSet;

use howdah_model::{Diagnostics, HostName};

use super::Request;
use crate::{ClusterState, Packs};

pub(super) fn report_idle_newcomers(
    request: &Request<'_>,
    state: &ClusterState,
    packs: &Packs,
    diagnostics: &mut Diagnostics,
) {
    let mut offers = Vec::new();
    for service in
        (state.services.iter()).filter(|it| request.last.service(it.sid.as_str()).is_some())
    {
        let roles = packs[&service.pack.digest].roles.iter();
        let workers = roles
            .filter(|role| role.is_worker && service.instances_of(&role.name).next().is_some());
        offers.extend(workers.map(|role| format!("{} of {}", role.name, service.sid)));
    }
    if offers.is_empty() {
        return;
    }
    let carriers = state.instances().map(|(_, one)| &one.host);
    let known_or_busy = request.last.hosts.keys().chain(carriers);
    let known_or_busy: HashSet<_> = known_or_busy.map(HostName::folded).collect();
    for entry in &request.file.hosts {
        let name = &entry.name;
        if !known_or_busy.contains(&name.folded()) {
            let message = format!("the new host {} gets no role", name.value);
            diagnostics
                .warning(&name.place, "idle-host", message)
                .hint(format!("it could take {}", offers.join(", ")));
        }
    }
}
