//! The data of removed roles, as people see it.

use std::collections::BTreeMap;

use howdah_model::HostName;
use howdah_protocol::data::{DataState, KeptData, Lot, Phase, Spared};

use super::Estate;
use crate::{ClusterState, Leaver, Packs};

/// `lots` has those hosts that could be asked. What has been erased is left out, but not what had
/// to stay. So is what `leavers` still need.
pub fn kept_data(
    state: &ClusterState,
    packs: &Packs,
    lots: &BTreeMap<HostName, Vec<Lot>>,
    leavers: &[Leaver<'_>],
) -> Vec<KeptData> {
    let mut kept = Vec::new();
    let estates = Estate::all(state, packs).into_values().flatten();
    let is_needed = |estate: &Estate<'_>| {
        leavers.iter().any(|leaver| match estate.instance {
            Some(own) => own.id == leaver.instance.id,
            None => {
                estate.service.id == leaver.service.id && estate.host.name == leaver.instance.host
            }
        })
    };
    for estate in estates.filter(|estate| !estate.in_use && !is_needed(estate)) {
        let lots = lots.get(&estate.host.name);
        let lot = lots.and_then(|lots| estate.lot(lots));
        let is_current = |lot: &&Lot| {
            lot.phase != Phase::Erased
                || (estate.disposal).is_some_and(|disposal| disposal.asked_at == lot.asked_at)
        };
        let lot = lot.filter(is_current);
        let standing = match (lot.map(|lot| lot.phase), estate.disposal) {
            (Some(Phase::Erased), _) if lot.is_some_and(|lot| lot.spared.is_empty()) => continue,
            (Some(Phase::Erased | Phase::Spared), _) => DataState::Kept,
            (Some(Phase::Held), _) => DataState::Quarantined,
            (Some(Phase::Erasing), _) => DataState::Erasing,
            (Some(Phase::Entering | Phase::Recalled | Phase::Leaving), _) => DataState::Pending,
            (None, None) => DataState::Kept,
            (None, Some(disposal)) if disposal.erased => continue,
            (None, Some(_)) if lots.is_some() => DataState::Pending,
            (None, Some(_)) => DataState::Unknown,
        };
        if !estate.dirs.is_empty() {
            kept.push(KeptData {
                cluster: state.name.clone(),
                remains: estate.remains(lot.filter(|_| standing != DataState::Kept)),
                state: standing,
                seconds_left: (lot.filter(|lot| lot.phase == Phase::Held))
                    .map(|lot| lot.seconds_left),
                spared: (lot.iter().flat_map(|lot| &lot.spared))
                    .map(Spared::to_string)
                    .collect(),
            });
        }
    }
    kept.sort_by(|left, right| left.remains.service.cmp(&right.remains.service));
    kept
}
