//! Hosts that a plan leaves alone: those in maintenance, and those that are not connected.

use howdah_model::{Diagnostics, HostName};
use howdah_protocol::job::StageSpec;

use crate::places::Places;
use crate::{ClusterState, Packs, Snapshot, Task, Work, arrival};

/// Sets [`crate::Instance::left_alone`], and reports what cannot do without its host.
pub(crate) fn record(
    state: &mut ClusterState,
    packs: &Packs,
    snapshot: &Snapshot,
    places: &Places<'_>,
    diagnostics: &mut Diagnostics,
) {
    report_away_hosts(state, snapshot, places, diagnostics);
    for service in &mut state.services {
        let is_deployed = arrival::is_deployed(service, &packs[&service.pack.digest], snapshot);
        let before = arrival::service_before(service, snapshot);
        for instance in &mut service.instances {
            let host = &instance.host;
            let in_maintenance = state.hosts[host].maintenance.is_some();
            instance.left_alone = in_maintenance || snapshot.away.contains(host);
            let is_new = !is_deployed || before.and_then(|old| old.instance(instance.id)).is_none();
            if instance.left_alone && is_new {
                let (code, condition, remedy) = match in_maintenance {
                    true => ("maintenance", "in maintenance", "end the maintenance"),
                    false => ("host-away", "not connected", "start the host or its agent"),
                };
                let (role_type, sid) = (&instance.role_type, &service.sid);
                let message =
                    format!("host {host} is {condition}, so it cannot get a {role_type} of {sid}");
                diagnostics
                    .error(places.host(host), code, message)
                    .hint(format!("{remedy}, or place the role elsewhere"));
            }
        }
    }
}

fn report_away_hosts(
    state: &ClusterState,
    snapshot: &Snapshot,
    places: &Places<'_>,
    diagnostics: &mut Diagnostics,
) {
    let before = || snapshot.state.iter().flat_map(|last| last.instances());
    for name in &snapshot.away {
        let place = places.host(name);
        match state.hosts.get(name) {
            Some(host) if host.maintenance.is_some() => {}
            Some(_) => {
                let message = format!("host {name} is not connected, so it is left as it is");
                diagnostics.warning(place, "host-away", message).hint(format!(
                    "apply the cluster file once it is back; if it is gone for good, run `howdah host remove {name}`"
                ));
            }
            None if before().any(|(_, instance)| instance.host == *name) => {
                let message = format!(
                    "host {name} is removed with no contact, so its roles are not stopped and its data is not moved"
                );
                diagnostics
                    .warning(place, "lost-host", message)
                    .hint("be sure that the machine stays off, or run `howdah agent leave` on it");
            }
            None => {}
        }
    }
}

/// Some work has only one host that can do it, and what follows may rely on it.
pub(crate) fn check_tasks(
    stages: &[StageSpec<Task>],
    snapshot: &Snapshot,
    places: &Places<'_>,
    diagnostics: &mut Diagnostics,
) {
    let groups = stages.iter().flat_map(|stage| &stage.groups);
    for task in groups.flat_map(|group| &group.tasks) {
        let needed: [Option<&HostName>; 2] = match &task.work.work {
            Work::OnHost(_) => [task.host.as_ref(), None],
            Work::Copy(copy) => [task.host.as_ref(), Some(&copy.source)],
            _ => continue,
        };
        let needed = needed.into_iter().flatten();
        for host in needed.filter(|host| snapshot.away.contains(*host)) {
            let message = format!(
                "host {host} is not connected, and `{}` needs it",
                task.title
            );
            diagnostics
                .error(places.host(host), "host-away", message)
                .hint("start the host or its agent");
        }
    }
}
