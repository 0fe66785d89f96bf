//! One task for each receiver, which works off its stored queue.
//!
//! A notice leaves the queue only after the receiver has taken it. So whenever a courier is
//! cancelled or the server dies, nothing is lost, and at worst one batch is sent twice.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use howdah_model::ReceiverName;
use howdah_notify::Channel;
use howdah_protocol::error::Problem;
use howdah_protocol::receiver::{AlertEvent, Notice, ReceiverSettings};
use howdah_store::Store;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::DropGuard;

use super::receivers::channel_of;
use crate::{Control, Error, Result, lock};

const BATCH: u32 = 200;
/// Between two messages, so that a storm is told in few. It doubles with each failure.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Couriers {
    at_work: Mutex<BTreeMap<ReceiverName, (Arc<Courier>, DropGuard)>>,
    are_hired: AtomicBool,
}

struct Courier {
    store: Store,
    receiver: ReceiverName,
    settings: ReceiverSettings,
    channel: Channel,
    wake: Notify,
    failure: Mutex<Option<String>>,
}

impl Couriers {
    pub(super) fn wake(&self) {
        for (courier, _) in lock(&self.at_work).values() {
            courier.wake.notify_one();
        }
    }

    pub(super) fn failure(&self, receiver: &ReceiverName) -> Option<String> {
        let at_work = lock(&self.at_work);
        lock(&at_work.get(receiver)?.0.failure).clone()
    }

    pub(super) fn dismiss(&self, receiver: &ReceiverName) {
        lock(&self.at_work).remove(receiver);
    }
}

impl Control {
    /// For the receivers that the server starts with. Once that has worked, it does nothing.
    pub(super) async fn hire_couriers(&self) -> Result<()> {
        let are_hired = &self.alerting.couriers.are_hired;
        if !are_hired.load(Ordering::Relaxed) {
            for (record, settings) in self.stored_receivers().await? {
                self.replace_courier(&record.name, settings)?;
            }
            are_hired.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub(super) fn replace_courier(
        &self,
        receiver: &ReceiverName,
        settings: ReceiverSettings,
    ) -> Result<()> {
        let courier = Arc::new(Courier {
            store: self.records.store.clone(),
            receiver: receiver.clone(),
            channel: channel_of(&settings)?,
            settings,
            wake: Notify::new(),
            failure: Mutex::default(),
        });
        let dismissal = self.closed.child_token();
        let employment = (courier.clone(), dismissal.clone().drop_guard());
        lock(&self.alerting.couriers.at_work).insert(receiver.clone(), employment);
        tokio::spawn(dismissal.run_until_cancelled_owned(courier.work()));
        Ok(())
    }
}

impl Courier {
    async fn work(self: Arc<Self>) {
        let period = self.channel.reminder_period();
        let mut reminded_at: Option<Instant> = None;
        let mut pause = LEAST_PAUSE;
        loop {
            let is_due = |period| reminded_at.is_none_or(|at| at.elapsed() >= period);
            let reminds = period.is_some_and(is_due);
            let outcome = self.deliver(reminds).await;
            if let Err(error) = outcome {
                self.note_failure(Problem::from(error).message);
                sleep(pause).await;
                pause = (2 * pause).min(LONGEST_PAUSE);
                continue;
            }
            (*lock(&self.failure), pause) = (None, LEAST_PAUSE);
            reminded_at = reminds.then(Instant::now).or(reminded_at);
            let _ = timeout(period.unwrap_or(LONGEST_PAUSE), self.wake.notified()).await;
        }
    }

    /// Empties the queue. A reminder comes last, so that it never overtakes older news.
    async fn deliver(&self, reminds: bool) -> Result<()> {
        loop {
            let notices = self.store.notices(&self.receiver, BATCH).await?;
            let Some(last) = notices.last() else { break };
            self.send(&notices).await?;
            self.store.mark_delivered(&self.receiver, last.id).await?;
            *lock(&self.failure) = None;
            sleep(LEAST_PAUSE).await;
        }
        if reminds {
            let mut open = self.store.open_alerts().await?;
            open.retain(|it| it.announced && it.muted.is_none() && self.settings.wants(it));
            let reminders = Vec::from_iter(open.into_iter().map(|alert| Notice {
                id: 0,
                event: AlertEvent::Opened,
                alert,
            }));
            for batch in reminders.chunks(BATCH as usize) {
                self.send(batch).await?;
            }
        }
        Ok(())
    }

    async fn send(&self, notices: &[Notice]) -> Result<()> {
        let outcome = self.channel.send(notices).await;
        outcome.map_err(|error| Error::refused("unavailable", error.to_string(), None))
    }

    fn note_failure(&self, failure: String) {
        let mut last = lock(&self.failure);
        if last.as_ref() != Some(&failure) {
            tracing::warn!(receiver = %self.receiver, "alerts cannot be delivered: {failure}");
        }
        *last = Some(failure);
    }
}
