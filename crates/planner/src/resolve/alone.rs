//! Places one service with no regard for its dependencies or its pack's rules, as lint does.

use std::collections::BTreeMap;
use std::sync::Arc;

use howdah_model::Diagnostics;
use howdah_model::cluster_file::ClusterFile;
use howdah_pack::{Catalog, Pack};

use super::{
    Hosts, Occasion, Placer, Request, Wanted, blank_service, features, name_of,
    state_without_services,
};
use crate::{ClusterState, Service, Snapshot};

/// Gives the file's cluster with no service in it, and the file's first service with no values.
pub(crate) fn place_alone(
    file: &ClusterFile,
    pack: &Arc<Pack>,
    id: i64,
    snapshot: &Snapshot,
) -> Option<(ClusterState, Service)> {
    let ignored = &mut Diagnostics::default();
    let request = Request {
        file,
        occasion: Occasion::File,
        secrets: &BTreeMap::new(),
        catalog: &Catalog::default(),
        snapshot,
        last: &ClusterState::empty(1, name_of(file)),
    };
    let wanted = Wanted {
        entry: file.services.first()?,
        pack: pack.clone(),
        last: None,
        id,
    };
    let hosts = Hosts::resolve(&request, ignored);
    let mut service = blank_service(&wanted, snapshot.now_millis);
    features::choose_modules(&wanted, &mut service, ignored);
    Placer::new(&request, &hosts).place(&wanted, &mut service, ignored);
    Some((state_without_services(&request, &hosts, ignored), service))
}
