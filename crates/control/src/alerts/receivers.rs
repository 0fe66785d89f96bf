//! Managing receivers. One makes the server call any address, so they are for its administrators.

use howdah_access::{Action, Operation, Principal, Resource};
use howdah_model::{AlertId, ReceiverName};
use howdah_notify::Channel;
use howdah_protocol::alert::Alert;
use howdah_protocol::metrics::Subject;
use howdah_protocol::receiver::{AlertEvent, Notice, Receiver, ReceiverSettings};
use howdah_store::{ReceiverRecord, StoreError, now};

use super::invalid;
use crate::records::Label;
use crate::{Control, Error, Result};

const MAX_RECEIVERS: usize = 50;

fn managing(name: &'static str) -> Operation {
    Operation::new(name, Action::ManageServer, Resource::Server)
}

impl Control {
    pub async fn receivers(&self, principal: &Principal) -> Result<Vec<Receiver>> {
        self.access
            .check(principal, &managing("receiver.list"))
            .await?;
        let stored = self.stored_receivers().await?.into_iter();
        let described = stored.map(|(record, settings)| {
            Ok(Receiver {
                destination: channel_of(&settings)?.to_string(),
                cluster: settings.cluster,
                severity: settings.severity,
                waiting: record.waiting,
                delivered_at: record.delivered_at,
                failure: self.alerting.couriers.failure(&record.name),
                name: record.name,
            })
        });
        described.collect()
    }

    /// Adds one, or replaces one and keeps its queue. It hears of the open alerts that are new to it.
    pub async fn set_receiver(
        &self,
        principal: &Principal,
        name: &ReceiverName,
        settings: ReceiverSettings,
    ) -> Result<()> {
        let change = async {
            channel_of(&settings)?;
            if let Some(cluster) = &settings.cluster {
                self.find_cluster(principal, cluster).await?;
            }
            let _no_review = self.alerting.trackers.lock().await;
            let stored = self.stored_receivers().await?;
            let earlier = stored.iter().find(|(record, _)| record.name == *name);
            if earlier.is_none() && stored.len() >= MAX_RECEIVERS {
                return Err(invalid(format!(
                    "a server has at most {MAX_RECEIVERS} receivers"
                )));
            }
            let store = &self.records.store;
            let mut news = store.open_alerts().await?;
            news.retain(|alert| {
                let has_heard = earlier.is_some_and(|(_, earlier)| earlier.wants(alert));
                alert.announced && alert.muted.is_none() && settings.wants(alert) && !has_heard
            });
            let news = Vec::from_iter(news.iter().map(|alert| alert.id));
            let sealed = self.records.seal(Label::Receiver(name), &settings)?;
            store.put_receiver(name, &sealed, &news).await?;
            self.replace_courier(name, settings)
        };
        let operation = managing("receiver.set").detail(name);
        self.access.perform(principal, operation, change).await
    }

    /// What it has yet to be told is dropped.
    pub async fn remove_receiver(&self, principal: &Principal, name: &ReceiverName) -> Result<()> {
        let change = async {
            let _no_review = self.alerting.trackers.lock().await;
            self.records.store.delete_receiver(name).await?;
            self.alerting.couriers.dismiss(name);
            Ok(())
        };
        let operation = managing("receiver.remove").detail(name);
        self.access.perform(principal, operation, change).await
    }

    /// Sends it an alert of the rule `test` now, past its queue, and tries only once.
    pub async fn test_receiver(&self, principal: &Principal, name: &ReceiverName) -> Result<()> {
        let test = async {
            let mut stored = self.stored_receivers().await?.into_iter();
            let found = stored.find(|(record, _)| record.name == *name);
            let (_, settings) = found.ok_or_else(|| StoreError::not_found("receiver", name))?;
            let channel = channel_of(&settings)?;
            let notices = [test_notice(principal, settings)];
            channel.send(&notices).await.map_err(|error| {
                Error::refused(
                    "unavailable",
                    format!("cannot send to {channel}: {error}"),
                    None,
                )
            })
        };
        let operation = managing("receiver.test").detail(name);
        self.access.perform(principal, operation, test).await
    }

    pub(super) async fn stored_receivers(&self) -> Result<Vec<(ReceiverRecord, ReceiverSettings)>> {
        let records = self.records.store.receivers().await?;
        let opened = records.into_iter().map(|record| {
            let settings = (self.records).open(Label::Receiver(&record.name), &record.sealed)?;
            Ok((record, settings))
        });
        opened.collect()
    }
}

pub(super) fn channel_of(settings: &ReceiverSettings) -> Result<Channel> {
    Channel::new(&settings.destination).map_err(invalid)
}

fn test_notice(principal: &Principal, settings: ReceiverSettings) -> Notice {
    const NAME: &str = "test";
    let cluster = (settings.cluster).unwrap_or_else(|| NAME.parse().expect("it is a valid name"));
    let alert = Alert {
        id: AlertId(0),
        rule: NAME.parse().expect("it is a valid name"),
        severity: settings.severity,
        subject: Subject::of(cluster),
        summary: format!(
            "{} is testing this receiver; nothing is wrong",
            principal.user
        ),
        opened_at: now(),
        closed_at: None,
        flapping: false,
        muted: None,
        announced: true,
    };
    Notice {
        id: 0,
        event: AlertEvent::Opened,
        alert,
    }
}
