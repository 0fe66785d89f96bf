//! Keeps each host's ledger current.
//!
//! This is no job: it follows every milestone of one, and changes nothing that a role can see.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use howdah_model::{ClusterName, Digest};
use howdah_planner::Ledger;
use howdah_protocol::Bytes;
use howdah_protocol::link::Question;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use crate::link::Link;
use crate::records::Cluster;
use crate::{Control, Result, blocking, lock};

const LEAST_PAUSE: Duration = Duration::from_millis(100);
const WRITE_PATIENCE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(30);

/// The clusters whose hosts' ledgers may be out of date.
#[derive(Default)]
pub(crate) struct StaleLedgers {
    clusters: Mutex<BTreeSet<ClusterName>>,
    grown: Notify,
}

impl StaleLedgers {
    pub(crate) fn add(&self, cluster: &ClusterName) {
        lock(&self.clusters).insert(cluster.clone());
        self.grown.notify_one();
    }
}

impl Control {
    pub(crate) async fn keep_ledgers_current(self) {
        let stale = &self.records.stale_ledgers;
        let mut failed = BTreeSet::new();
        loop {
            if timeout(RETRY_PAUSE, stale.grown.notified()).await.is_err() {
                lock(&stale.clusters).append(&mut failed);
            }
            let began = Instant::now();
            let clusters = std::mem::take(&mut *lock(&stale.clusters));
            for cluster in clusters {
                if !self.write_ledgers(&cluster).await.unwrap_or(false) {
                    failed.insert(cluster);
                }
            }
            // So that a large cluster's ledgers never take most of the server's time.
            sleep(began.elapsed().clamp(LEAST_PAUSE, WRITE_PATIENCE)).await;
        }
    }

    /// Says whether every connected host now has its own. The others get it when they connect.
    async fn write_ledgers(&self, name: &ClusterName) -> Result<bool> {
        let store = &self.records.store;
        let Some(Cluster {
            state, revision, ..
        }) = self.records.cluster(name).await?
        else {
            return Ok(true);
        };
        let packs = self.records.packs(&state).await?;
        let milestones = store.milestones(name).await?;
        let members = store.hosts().await?.into_iter();
        let members = members.filter(|host| host.cluster == *name);
        let links = Vec::from_iter(members.filter_map(|host| {
            let link = self.agents.presence(&host.name).link?;
            Some((host.name, link))
        }));
        let due = blocking(move || {
            Vec::from_iter(links.into_iter().filter_map(|(host, link)| {
                let held = (*lock(&link.ledger))?;
                let ledger = Ledger::of(&host, (&state, revision), &packs, &milestones)?;
                let bytes = Bytes::new(serde_json::to_vec(&ledger).ok()?);
                (held != Digest::of(&bytes)).then_some((host, link, bytes))
            }))
        });
        let writes = due
            .await?
            .into_iter()
            .map(|(host, link, bytes)| async move {
                let outcome = write(&link, bytes).await;
                (outcome
                    .inspect_err(|why| tracing::warn!(%host, "its ledger is out of date: {why}")))
                .is_ok()
            });
        Ok(join_all(writes).await.into_iter().all(|written| written))
    }
}

async fn write(link: &Arc<Link>, ledger: Bytes) -> std::result::Result<(), String> {
    let digest = Digest::of(&ledger);
    let answer = timeout(WRITE_PATIENCE, link.ask(Question::KeepLedger(ledger))).await;
    (answer.ok().flatten()).unwrap_or_else(|| Err("its agent did not answer".to_owned()))?;
    *lock(&link.ledger) = Some(digest);
    Ok(())
}
