//! The clusters that a user may see, and their status.

use std::collections::{BTreeMap, BTreeSet};

use howdah_access::{Action, Operation, Principal, Resource, authorize};
use howdah_model::{ClusterName, RoleId, suggestion};
use howdah_monitor::health;
use howdah_planner::{ClusterState, Host, outdated_by_neighbours};
use howdah_protocol::status::{ClusterSummary, HostStatus, ServiceStatus, Status};
use tokio::sync::watch;

use crate::agents::state_of;
use crate::records::Cluster;
use crate::{Control, Error, Result, blocking};

impl Cluster {
    pub(crate) fn resource(&self) -> Resource {
        Resource::Cluster {
            project: self.project.clone(),
            name: self.state.name.clone(),
        }
    }
}

impl Control {
    pub async fn clusters(&self, principal: &Principal) -> Result<Vec<ClusterSummary>> {
        let mut summaries = Vec::new();
        for Cluster { project, state, .. } in self.visible_clusters(principal, None).await? {
            summaries.push(ClusterSummary {
                unfinished_job: self.engine.unfinished_job(&state.name).await?,
                local: state.is_local(),
                name: state.name.clone(),
                project,
            });
        }
        Ok(summaries)
    }

    pub async fn status(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
    ) -> Result<Status> {
        let mut status = Status {
            services: Vec::new(),
            hosts: Vec::new(),
            server_pid: std::process::id(),
        };
        for Cluster { state, .. } in self.visible_clusters(principal, only).await? {
            let (services, hosts) = self.cluster_status(&state).await?;
            status.services.extend(services);
            status.hosts.extend(hosts);
        }
        Ok(status)
    }

    /// The part of [`Self::status`] that is not about hosts.
    pub async fn service_statuses(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
    ) -> Result<Vec<ServiceStatus>> {
        let mut services = Vec::new();
        for Cluster { state, .. } in self.visible_clusters(principal, only).await? {
            services.extend(self.statuses_of_services(&state).await?);
        }
        Ok(services)
    }

    /// Fires when an agent comes, goes or reports on its roles. Pods and roll calls give no sign.
    pub fn health_changes(&self) -> watch::Receiver<()> {
        self.agents.news.subscribe()
    }

    pub(crate) async fn cluster_status(
        &self,
        state: &ClusterState,
    ) -> Result<(Vec<ServiceStatus>, Vec<HostStatus>)> {
        let services = self.statuses_of_services(state).await?;
        Ok((services, self.host_statuses(state).await?))
    }

    pub(crate) async fn statuses_of_services(
        &self,
        state: &ClusterState,
    ) -> Result<Vec<ServiceStatus>> {
        let packs = self.records.packs(state).await?;
        let outdated = self.outdated_roles(state).await?;
        let milestones = self.records.store.milestones(&state.name).await?;
        let mut services = Vec::new();
        for service in &state.services {
            let heard = self.runtimes.hear(state, service).await;
            let mut found =
                health::service_status(state, service, &packs, &heard, howdah_store::now());
            health::mark_outdated(&mut found, &outdated);
            health::mark_drained(&mut found, service, &milestones);
            (found.warnings).extend(self.monitor.roll_warnings(&state.name, &service.sid));
            found.upgrade = service.upgrade_status(&milestones);
            services.push(found);
        }
        self.add_leavers(state, &packs, &milestones, &mut services)
            .await?;
        Ok(services)
    }

    async fn host_statuses(&self, state: &ClusterState) -> Result<Vec<HostStatus>> {
        let is_away = |host: &Host| !host.local && self.agents.presence(&host.name).link.is_none();
        let enrolments = match state.hosts.values().any(is_away) {
            true => self.records.store.enrolments().await?,
            false => Vec::new(),
        };
        let enrolments = BTreeMap::from_iter(enrolments.iter().map(|it| (it.name.folded(), it)));
        let statuses = state.hosts.values().map(|host| {
            let presence = self.agents.presence(&host.name);
            let enrolment = enrolments.get(&host.name.folded()).copied();
            HostStatus {
                cluster: state.name.clone(),
                name: host.name.clone(),
                address: host.address.to_string(),
                connected: presence.link.is_some(),
                state: (!host.local).then(|| state_of(&presence, enrolment)),
                root: host.root.display().to_string(),
                agent_pid: presence.link.as_ref().map(|link| link.pid),
                clock_skew_seconds: presence.link.and_then(|link| link.clock.skew_seconds()),
                maintenance: host.maintenance,
            }
        });
        Ok(statuses.collect())
    }

    /// Those that a change in another cluster has made stale.
    async fn outdated_roles(&self, state: &ClusterState) -> Result<BTreeSet<RoleId>> {
        if state.borrowed.is_empty() {
            return Ok(BTreeSet::new());
        }
        let (mut neighbours, mut packs) = (Vec::new(), self.records.packs(state).await?);
        for copy in &state.borrowed {
            if let Some(neighbour) = self.records.cluster(&copy.name).await? {
                packs.extend(self.records.packs(&neighbour.state).await?);
                neighbours.push(neighbour.into_state());
            }
        }
        let state = state.clone();
        blocking(move || outdated_by_neighbours(&state, &neighbours, &packs)).await
    }

    /// All that the user may read, or just the one named.
    pub(crate) async fn visible_clusters(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
    ) -> Result<Vec<Cluster>> {
        match only {
            Some(name) => Ok(vec![self.find_cluster(principal, name).await?]),
            None => self.readable_clusters(principal).await,
        }
    }

    pub(crate) async fn find_cluster(
        &self,
        principal: &Principal,
        name: &ClusterName,
    ) -> Result<Cluster> {
        if let Some(cluster) = self.records.cluster(name).await?
            && self.may_see(principal, cluster.resource()).await
        {
            return Ok(cluster);
        }
        let known = self.readable_clusters(principal).await?;
        let hint = suggestion(
            name.as_str(),
            known.iter().map(|cluster| &cluster.state.name),
        );
        Err(Error::refused(
            "not-found",
            format!("there is no cluster `{name}`"),
            hint,
        ))
    }

    /// A denial is audited, but callers answer as if there were no such thing.
    pub(crate) async fn may_see(&self, principal: &Principal, cluster: Resource) -> bool {
        let operation = Operation::new("cluster.read", Action::Read, cluster);
        self.access.check(principal, &operation).await.is_ok()
    }

    async fn readable_clusters(&self, principal: &Principal) -> Result<Vec<Cluster>> {
        let mut clusters = self.records.clusters().await?;
        clusters.retain(|cluster| authorize(principal, Action::Read, &cluster.resource()).is_ok());
        Ok(clusters)
    }
}
