//! Alerts: keeping them current, and what users ask and say about them.
//!
//! Nothing here changes a host, so none of it is a job.

mod couriers;
mod receivers;
mod rules;
mod silences;
mod watching;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use howdah_access::Principal;
use howdah_model::{ClusterName, HostName, Sid, suggestion};
use howdah_planner::ClusterState;
use howdah_protocol::alert::{Alert, AlertFilter};

use self::couriers::Couriers;
use self::watching::Trackers;
use crate::records::Cluster;
use crate::{Control, Error, Result, ServiceName};

const USUAL_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

#[derive(Default)]
pub(crate) struct Alerting {
    /// Held for a whole review, and while a rule, a silence or a receiver changes.
    trackers: tokio::sync::Mutex<Trackers>,
    couriers: Couriers,
}

impl Control {
    /// Open ones come with the most urgent first.
    pub async fn alerts(&self, principal: &Principal, filter: &AlertFilter) -> Result<Vec<Alert>> {
        let clusters = self
            .visible_names(principal, filter.cluster.as_ref())
            .await?;
        let store = &self.records.store;
        if filter.closed {
            let limit = filter.limit.unwrap_or(USUAL_PAGE).min(MAX_PAGE);
            let mut alerts = Vec::new();
            for cluster in &clusters {
                alerts.extend(store.closed_alerts(cluster, filter, limit).await?);
            }
            alerts.sort_by_key(|alert| Reverse(alert.id));
            alerts.truncate(limit as usize);
            return Ok(alerts);
        }
        let mut alerts = store.open_alerts().await?;
        alerts.retain(|Alert { id, subject, .. }| {
            let is_on = |host: &HostName| subject.host.iter().any(|it| host.matches(it.as_str()));
            clusters.contains(&subject.cluster)
                && (filter.service.is_none() || filter.service == subject.service)
                && filter.host.as_ref().is_none_or(is_on)
                && filter.before.is_none_or(|before| *id < before)
        });
        alerts.sort_by_key(|it| (it.muted.is_some(), Reverse((it.severity, it.id))));
        Ok(alerts)
    }

    async fn visible_names(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
    ) -> Result<Vec<ClusterName>> {
        let clusters = self.visible_clusters(principal, only).await?;
        Ok(Vec::from_iter(
            clusters.iter().map(|it| it.state.name.clone()),
        ))
    }

    /// The one that is named, or else the only one that has the service or the host.
    async fn cluster_meant(
        &self,
        principal: &Principal,
        named: Option<&ClusterName>,
        service: Option<&Sid>,
        host: Option<&HostName>,
    ) -> Result<Cluster> {
        if let Some(sid) = service.cloned() {
            let cluster = named.cloned();
            return Ok(self
                .find_service(principal, &ServiceName { cluster, sid })
                .await?
                .0);
        }
        let mut clusters = self.visible_clusters(principal, named).await?;
        let has_host = |it: &Cluster| host.is_some_and(|host| host_in(&it.state, host).is_ok());
        if clusters.iter().any(has_host) {
            clusters.retain(has_host);
        }
        if clusters.len() > 1 {
            let hint = "choose one with `--cluster`".to_owned();
            return Err(Error::refused(
                "ambiguous",
                "there are several clusters",
                hint,
            ));
        }
        let none = || Error::refused("not-found", "there is no cluster", None);
        clusters.pop().ok_or_else(none)
    }
}

/// In the cluster's own spelling.
fn host_in(state: &ClusterState, host: &HostName) -> Result<HostName> {
    let found = state.hosts.keys().find(|it| it.matches(host.as_str()));
    found.cloned().ok_or_else(|| {
        let message = format!("cluster {} has no host `{host}`", state.name);
        let hint = suggestion(host.as_str(), state.hosts.keys());
        Error::refused("not-found", message, hint)
    })
}

/// A misspelt name would make a rule or a silence that never applies.
fn check_known<'a>(
    kind: &str,
    name: Option<&impl AsRef<str>>,
    known: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let known = BTreeSet::from_iter(known);
    match name.map(AsRef::as_ref) {
        Some(name) if !known.contains(name) => Err(Error::refused(
            "not-found",
            format!("there is no {kind} `{name}` here"),
            suggestion(name, known),
        )),
        _ => Ok(()),
    }
}

/// Those of one service, or of all.
fn role_types<'a>(state: &'a ClusterState, sid: Option<&'a Sid>) -> impl Iterator<Item = &'a str> {
    let instances = state.instances();
    let instances = instances.filter(move |(service, _)| sid.is_none_or(|sid| *sid == service.sid));
    instances.map(|(_, instance)| instance.role_type.as_str())
}

fn invalid(message: impl ToString) -> Error {
    Error::refused("invalid-request", message.to_string(), None)
}
