//! What keeps a plan from going on with a change of version.

use std::collections::BTreeSet;

use howdah_model::Diagnostics;
use howdah_pack::PRE_UPGRADE;

use super::{Course, Mark, Progress, before_rollback};
use crate::places::Places;
use crate::render::{Extent, Rendered, Renderer};
use crate::{ClusterState, Packs, Service, Snapshot};

pub(crate) fn check(
    service: &Service,
    state: &ClusterState,
    packs: &Packs,
    snapshot: &Snapshot,
    places: &Places<'_>,
    diagnostics: &mut Diagnostics,
) {
    let progress = service.progress(&snapshot.milestones);
    let Some(progress) = progress.filter(|it| !it.has(Mark::Done) || it.transition.finalize) else {
        return;
    };
    // A role that is left out would return with a version that its peers have left behind.
    let left_alone = service.instances.iter().filter(|one| one.left_alone);
    for host in BTreeSet::from_iter(left_alone.map(|one| &one.host)) {
        let message = format!(
            "host {host} is in maintenance or not connected, and {} needs all its hosts to change its version",
            service.sid
        );
        diagnostics
            .error(places.host(host), "host-away", message)
            .hint(format!(
                "bring it back; if it is gone for good, run `howdah host remove {host}`"
            ));
    }
    if progress.has(Mark::Begun) {
        return;
    }
    let (sid, place) = (&service.sid, places.service(service));
    if progress.transition.course == Course::Upgrade
        && progress.transition.terms.rolling
        && packs[&service.pack.digest].jobs.declares(PRE_UPGRADE)
        && let Some(remedy) = remedy_if_stopped(progress, snapshot)
    {
        let message = format!("{sid} is stopped, and its upgrade is prepared while it runs");
        diagnostics.error(place, "stopped", message).hint(remedy);
    }
    if progress.transition.course == Course::Rollback && !may_roll_back(service, state, snapshot) {
        let message = format!("the rollback of {sid} has discarded nothing yet, and this would");
        (diagnostics.error(place, "upgrade-open", message)).hint(progress.ways_on());
    }
    if let Some(state) = before_rollback(state, service, packs)
        && let Some(service) = state.service(service.sid.as_str())
    {
        let renderer = Renderer::new(&state, packs, service);
        let faults = renderer.render(Extent::Jobs, &mut Rendered::default());
        if let Some((_, fault)) = faults.into_iter().next() {
            diagnostics.error(&fault.place, fault.code, fault.message);
        }
    }
}

fn remedy_if_stopped(progress: Progress<'_>, snapshot: &Snapshot) -> Option<String> {
    let sid = &progress.service.sid;
    let last = snapshot.state.as_ref()?.service(sid.as_str())?;
    let processes = || (last.instances.iter()).filter(|one| one.revision.is_some());
    let mut reports = processes().filter_map(|one| snapshot.report(one));
    let is_stopped = processes().next().is_some() && reports.all(|it| it.launched.is_none());
    // A start would go on with an upgrade that is stored already.
    is_stopped.then(
        || match last.pack.version == progress.service.pack.version {
            true => {
                format!("run `howdah service downgrade {sid}`, which starts it, and upgrade then")
            }
            false => format!("run `howdah service start {sid}` first"),
        },
    )
}

/// A rollback that has failed or was cancelled must not come with some other change. The
/// exception is the removal of a host, without which no way on may be open.
fn may_roll_back(service: &Service, state: &ClusterState, snapshot: &Snapshot) -> bool {
    let mut hosts = snapshot.state.iter().flat_map(|last| last.hosts.keys());
    snapshot.order_for(&service.sid).is_some()
        || hosts.any(|host| snapshot.away.contains(host) && !state.hosts.contains_key(host))
}
