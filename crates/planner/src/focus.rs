//! The services that a job may touch.

use std::collections::BTreeSet;

use howdah_model::Sid;

use crate::{ClusterState, Service, Snapshot};

/// An edit of one service must not start another that was stopped, or take up its failed change.
pub(crate) enum Focus {
    Cluster,
    Services(BTreeSet<Sid>),
}

impl Focus {
    /// The edited service, any that differ for it, and those of their dependants that are in use.
    /// `state` has been rendered.
    pub(crate) fn of_edit(edited: &Sid, state: &ClusterState, snapshot: &Snapshot) -> Self {
        let mut sids = BTreeSet::from([edited.clone()]);
        // Dependencies come first.
        for service in &state.services {
            let mut dependencies = service.dependencies.values().filter_map(|it| it.local());
            let follows = dependencies.any(|sid| sids.contains(sid));
            if has_changed(service, snapshot) || follows && !is_stopped(service, snapshot) {
                sids.insert(service.sid.clone());
            }
        }
        Self::Services(sids)
    }

    pub(crate) fn covers(&self, sid: &Sid) -> bool {
        match self {
            Self::Cluster => true,
            Self::Services(sids) => sids.contains(sid),
        }
    }
}

fn has_changed(service: &Service, snapshot: &Snapshot) -> bool {
    let essence = |service: &Service| {
        let mut service = service.clone();
        let instances = service.instances.iter_mut();
        instances.for_each(|instance| instance.left_alone = false);
        service
    };
    let last = (snapshot.state.as_ref()).and_then(|last| last.service(service.sid.as_str()));
    last.is_none_or(|last| essence(last) != essence(service))
}

fn is_stopped(service: &Service, snapshot: &Snapshot) -> bool {
    let with_process = || (service.instances.iter()).filter(|one| one.revision.is_some());
    with_process().next().is_some() && !with_process().any(|one| snapshot.is_ready(one))
}
