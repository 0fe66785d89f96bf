//! A change of version that is asked for without a cluster file.

use std::sync::Arc;

use howdah_model::{Diagnostic, Diagnostics, Sid, UserName};
use howdah_pack::Pack;
use howdah_protocol::upgrade::UpgradeAction;

use super::Progress;
use crate::edit::{self, Change, VersionEdit};
use crate::plan::plan_changes;
use crate::{Plan, Snapshot};

#[derive(Debug, Clone)]
pub struct Order {
    pub service: Sid,
    pub action: UpgradeAction,
    /// What an upgrade leads to. Default: the newer of the two packs of an unfinished one.
    pub pack: Option<Arc<Pack>>,
}

/// Plans it as an edit of the service's `version`. Every other service keeps its pack.
pub fn plan_upgrade(
    order: Order,
    user: &UserName,
    snapshot: &Snapshot,
) -> Result<Plan, Vec<Diagnostic>> {
    let mut diagnostics = Diagnostics::default();
    let Some((_, service)) = edit::find_service(&order.service, snapshot, &mut diagnostics) else {
        return Err(diagnostics.into_sorted());
    };
    let progress = service.progress(&snapshot.milestones);
    let [older, newer] = progress.as_ref().map_or([&service.pack; 2], Progress::ends);
    let version = match (order.action, &order.pack) {
        (UpgradeAction::Upgrade, Some(pack)) => Some(&pack.version),
        (UpgradeAction::Upgrade, None) => Some(&newer.version),
        (UpgradeAction::Downgrade | UpgradeAction::Rollback, _) => Some(&older.version),
        (UpgradeAction::Finalize, _) => None,
    };
    let version = version.filter(|version| **version != service.pack.version);
    let changes = Vec::from_iter(version.cloned().map(VersionEdit::from).map(Change::Version));
    let snapshot = Snapshot {
        order: Some(order),
        ..snapshot.clone()
    };
    plan_changes(Some(&service.sid), changes, user, &snapshot, diagnostics)
}

impl Snapshot {
    pub(crate) fn order_for(&self, service: &Sid) -> Option<&Order> {
        (self.order.as_ref()).filter(|order| order.service == *service)
    }
}
