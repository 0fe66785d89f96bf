//! Plans, clusters and their services.

use std::collections::BTreeSet;

use howdah_model::{ClusterName, HostName, RoleId, Sid};
use howdah_protocol::adoption::CompletedFile;
use howdah_protocol::plan::{Plan, PlanRequest, Recovery, Submitted};
use howdah_protocol::status::{ClientSettings, ClusterSummary, Secret, Status};
use serde::de::DeserializeOwned;

use crate::transport::Call;
use crate::{Client, Result};

impl Client {
    pub fn status(&self, cluster: Option<&ClusterName>) -> Result<Status> {
        self.get(&["status"]).query("cluster", cluster).send()
    }

    pub fn clusters(&self) -> Result<Vec<ClusterSummary>> {
        self.get(&["clusters"]).send()
    }

    /// Refused with `invalid-file`, or with `busy` while the cluster has an unfinished job.
    pub fn create_plan(&self, request: &PlanRequest) -> Result<Plan> {
        self.post(&["plans"]).body(request).patiently().send()
    }

    pub fn recover(&self, request: &PlanRequest, partial: bool) -> Result<Recovery> {
        (self.post(&["recoveries"]).query("partial", Some(partial)))
            .body(request)
            .patiently()
            .send()
    }

    pub fn adopt(&self, request: &PlanRequest) -> Result<CompletedFile> {
        self.post(&["adoptions"]).body(request).patiently().send()
    }

    pub fn plan(&self, id: &str) -> Result<Plan> {
        self.get(&["plans", id]).send()
    }

    /// Refused with `outdated-plan` or `busy`.
    pub fn apply_plan(&self, id: &str, note: Option<&str>) -> Result<Submitted> {
        self.post(&["plans", id, "apply"])
            .query("note", note)
            .patiently()
            .send()
    }

    pub fn start_service(
        &self,
        service: &Sid,
        cluster: Option<&ClusterName>,
        allow_outage: &BTreeSet<String>,
    ) -> Result<Submitted> {
        self.operation(service, &["start"], cluster, allow_outage)
            .send()
    }

    pub fn stop_service(&self, service: &Sid, cluster: Option<&ClusterName>) -> Result<Submitted> {
        self.operation(service, &["stop"], cluster, &BTreeSet::new())
            .send()
    }

    pub fn restart_service(
        &self,
        service: &Sid,
        cluster: Option<&ClusterName>,
        allow_outage: &BTreeSet<String>,
        only_stale: bool,
    ) -> Result<Submitted> {
        self.operation(service, &["restart"], cluster, allow_outage)
            .query("stale", Some(only_stale))
            .send()
    }

    pub fn rehearse_restart(
        &self,
        service: &Sid,
        cluster: Option<&ClusterName>,
        allow_outage: &BTreeSet<String>,
        only_stale: bool,
    ) -> Result<Plan> {
        self.operation(service, &["restart", "rehearsal"], cluster, allow_outage)
            .query("stale", Some(only_stale))
            .send()
    }

    /// Starts, stops or restarts these instances, or with none all. `action` ends the route, and so decides
    /// whether the answer is a job or a rehearsal's plan.
    pub fn switch_roles<T: DeserializeOwned>(
        &self,
        service: &Sid,
        cluster: Option<&ClusterName>,
        action: &[&str],
        roles: &[RoleId],
        allow_outage: &BTreeSet<String>,
    ) -> Result<T> {
        let ids = Vec::from_iter(roles.iter().map(RoleId::to_string));
        self.operation(service, action, cluster, allow_outage)
            .query("roles", (!ids.is_empty()).then(|| ids.join(",")))
            .send()
    }

    fn operation(
        &self,
        service: &Sid,
        action: &[&str],
        cluster: Option<&ClusterName>,
        allow_outage: &BTreeSet<String>,
    ) -> Call<'_> {
        let names = Vec::from_iter(allow_outage.iter().map(String::as_str));
        self.post(&[&["services", service.as_str()], action].concat())
            .query("cluster", cluster)
            .query("allowOutage", (!names.is_empty()).then(|| names.join(",")))
            .patiently()
    }

    /// Stops all its services, each before those it depends on.
    pub fn stop_cluster(&self, cluster: &ClusterName) -> Result<Submitted> {
        self.post(&["clusters", cluster.as_str(), "stop"])
            .patiently()
            .send()
    }

    pub fn client_settings(
        &self,
        service: &Sid,
        cluster: Option<&ClusterName>,
        host: Option<&HostName>,
    ) -> Result<ClientSettings> {
        self.get(&["services", service.as_str(), "client"])
            .query("cluster", cluster)
            .query("host", host)
            .send()
    }

    pub fn secret(
        &self,
        service: &Sid,
        item: &str,
        cluster: Option<&ClusterName>,
        host: Option<&HostName>,
    ) -> Result<Secret> {
        self.get(&["services", service.as_str(), "secrets", item])
            .query("cluster", cluster)
            .query("host", host)
            .send()
    }

    /// Returns once local agents and their roles have stopped. The server then exits.
    pub fn shut_down(&self) -> Result<()> {
        self.post(&["server", "shutdown"]).patiently().send()
    }
}
