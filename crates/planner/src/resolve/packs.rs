//! Finds each service's pack.

use std::collections::BTreeMap;
use std::sync::Arc;

use howdah_model::cluster_file::{ClusterFile, ServiceEntry};
use howdah_model::{Diagnostics, Placed};
use howdah_pack::{Catalog, Pack};
use howdah_protocol::plan::{FoundPacks, PackFolder};

use super::{Request, Wanted};
use crate::Service;

/// Its folder under `/var/lib` is the agent's.
const RESERVED_SID: &str = "howdah-agent";

/// The packs in the folders that the file names. No entry is quoted, as a URL may hold a password.
pub(crate) fn own_packs(
    file: &ClusterFile,
    folders: &BTreeMap<String, PackFolder>,
    diagnostics: &mut Diagnostics,
) -> Catalog {
    let mut found = FoundPacks::default();
    for Placed {
        value: folder,
        place,
    } in &file.packs
    {
        match folders.get(folder) {
            Some(PackFolder::Packs(packs)) if packs.is_empty() => {
                diagnostics
                    .warning(place, "no-packs", "this entry of `packs` holds no pack")
                    .hint("a pack is a folder with a metainfo.yaml");
            }
            Some(PackFolder::Packs(packs)) => found.append(packs.clone()),
            Some(PackFolder::Unreadable(why)) => {
                diagnostics
                    .error(place, "missing-file", why)
                    .hint("the path is relative to the cluster file");
            }
            None => {
                let message = "the request has no packs for this entry of `packs`";
                diagnostics.error(place, "missing-file", message);
            }
        }
    }
    found.into()
}

pub(super) fn find_all<'a>(
    request: &Request<'a>,
    diagnostics: &mut Diagnostics,
) -> Vec<Wanted<'a>> {
    let known = || request.last.all_services();
    let mut last_id = known().map(|service| service.id).max().unwrap_or(0);
    let mut wanted: Vec<Wanted<'a>> = Vec::new();
    for entry in &request.file.services {
        if entry.sid.as_str() == RESERVED_SID {
            let message = format!("`{RESERVED_SID}` is reserved");
            diagnostics
                .error(&entry.sid.place, "invalid-value", message)
                .hint("choose another name");
        }
        let last = known().find(|service| service.sid == entry.sid.value && !service.is_erased());
        let pack = match last {
            Some(last) => find_again(request, entry, last, diagnostics),
            None => (request.snapshot.added_packs.get(&entry.sid.value).cloned()).or_else(|| {
                (request.catalog).find(&entry.pack, entry.version.as_ref(), diagnostics)
            }),
        };
        let Some(pack) = pack else { continue };
        if pack.global
            && let Some(first) = wanted.iter().find(|other| other.pack.name == pack.name)
        {
            let message = format!(
                "{} is global, and {} is already a service of it",
                pack.name, first.entry.sid.value
            );
            diagnostics
                .error(&entry.pack.place, "repeated-global", message)
                .hint("keep one of them");
        }
        last_id += i64::from(last.is_none());
        let id = last.map_or(last_id, |service| service.id);
        wanted.push(Wanted {
            entry,
            pack,
            last,
            id,
        });
    }
    wanted
}

/// A service that has been deployed keeps its pack, and its version unless the file names one.
fn find_again(
    request: &Request<'_>,
    entry: &ServiceEntry,
    last: &Service,
    diagnostics: &mut Diagnostics,
) -> Option<Arc<Pack>> {
    let (sid, deployed) = (&last.sid, &last.pack);
    if deployed.name.as_str() != entry.pack.value {
        let name = &deployed.name;
        let message = format!("{sid} was deployed from pack {name}, and its data is still there");
        let hint = format!("write `pack: {name}`, or give the new service another name");
        diagnostics
            .error(&entry.pack.place, "pack-changed", message)
            .hint(hint);
        return None;
    }
    let pinned = Placed {
        value: deployed.version.to_string(),
        place: entry.pack.place.clone(),
    };
    let version = entry.version.as_ref().unwrap_or(&pinned);
    let order = request.snapshot.order_for(sid);
    if let Some(pack) = order.and_then(|order| order.pack.clone()) {
        return Some(pack);
    }
    match (last.packs()).find(|pack| pack.version.as_str() == version.value) {
        Some(pack) if !request.catalog.mentions(&entry.pack, version) => {
            request.snapshot.packs.get(&pack.digest).cloned()
        }
        _ => (request.catalog).find(&entry.pack, Some(version), diagnostics),
    }
}
