//! Looks at everything that can go wrong, and says what has. It changes nothing, and starts nothing.

mod explaining;
mod support;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use futures_util::future::join_all;
use howdah_access::{Action, Principal, Resource, authorize};
use howdah_model::{ClusterName, RoleId};
use howdah_protocol::alert::Condition;
use howdah_protocol::doctor::Diagnosis;
use howdah_protocol::drift::Drift;
use howdah_protocol::error::Problem;
use howdah_protocol::job::{Job, RunState};
use howdah_protocol::log::LineFilter;
use howdah_protocol::status::{HostStatus, ServiceStatus};

use self::explaining::{Symptoms, is_failing};
use crate::records::Cluster;
use crate::{Control, Result};

const LOG_LINES: usize = 10;
const MOST_LOGS: usize = 32;

impl Control {
    /// Of one cluster, or of all that the user may read.
    pub async fn diagnose(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
    ) -> Result<Diagnosis> {
        let mut diagnosis = Diagnosis::default();
        for cluster in self.visible_clusters(principal, only).await? {
            self.examine_cluster(principal, &cluster, &mut diagnosis)
                .await?;
        }
        if authorize(principal, Action::ManageServer, &Resource::Server).is_ok() {
            self.examine_server(principal, only, &mut diagnosis).await?;
        } else {
            let note = "machines and receivers, which takes an administrator of the server";
            diagnosis.unchecked.push(note.to_owned());
        }
        diagnosis.ailments.sort_by_key(|it| Reverse(it.severity));
        Ok(diagnosis)
    }

    async fn examine_cluster(
        &self,
        principal: &Principal,
        cluster: &Cluster,
        diagnosis: &mut Diagnosis,
    ) -> Result<()> {
        let state = &cluster.state;
        let (services, hosts) = self.cluster_status(state).await?;
        let rules = self.rules_in(state).await?;
        let mut excesses = self.records.store.open_alerts().await?;
        excesses.retain(|alert| {
            let mut own = rules.iter().filter(|rule| rule.name == alert.rule);
            alert.subject.cluster == state.name
                && own.any(|rule| matches!(rule.condition, Condition::Metric(_)))
        });
        let symptoms = Symptoms {
            state,
            services: &services,
            hosts: &hosts,
            logs: self.logs_of_failures(cluster, &services).await?,
            job: self.troubled_job(&state.name).await?,
            drift: self
                .drift_in_reach(principal, cluster, &hosts, diagnosis)
                .await?,
            excesses,
        };
        diagnosis.ailments.extend(symptoms.explain());
        Ok(())
    }

    async fn examine_server(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
        diagnosis: &mut Diagnosis,
    ) -> Result<()> {
        let mut machines = self.hosts(principal).await?;
        machines.retain(|host| {
            let is_chosen = only.is_none() || only == host.cluster.as_ref();
            !host.local && is_chosen && self.agents.presence(&host.name).link.is_some()
        });
        let names = Vec::from_iter(machines.iter().map(|host| host.name.clone()));
        let reports = self.check_hosts(principal, &names).await?;
        for (machine, report) in machines.iter().zip(reports) {
            (diagnosis.ailments).extend(explaining::machine(machine, report, howdah_store::now()));
        }
        let receivers = self.receivers(principal).await?;
        (diagnosis.ailments).extend(receivers.into_iter().filter_map(explaining::receiver));
        Ok(())
    }

    async fn logs_of_failures(
        &self,
        cluster: &Cluster,
        services: &[ServiceStatus],
    ) -> Result<BTreeMap<RoleId, Vec<String>>> {
        let sources = self.sources_in(&cluster.state).await?;
        let roles = services.iter().flat_map(|service| &service.roles);
        let failing = roles.filter(|role| is_failing(role)).take(MOST_LOGS);
        let failing = Vec::from_iter(failing.map(|role| role.id));
        let sources = sources
            .into_iter()
            .filter(|it| failing.contains(&it.instance.id));
        let readings = Vec::from_iter(sources.map(|source| async move {
            let log = self
                .read_log(source, LOG_LINES, None, &LineFilter::default())
                .await;
            (
                source.instance.id,
                log.map(|log| log.lines).unwrap_or_default(),
            )
        }));
        Ok(join_all(readings).await.into_iter().collect())
    }

    /// The latest, if it needs someone.
    async fn troubled_job(&self, cluster: &ClusterName) -> Result<Option<Job>> {
        let latest = self
            .engine
            .jobs(std::slice::from_ref(cluster), None, 1)
            .await?
            .pop();
        let needs_someone = [RunState::Failed, RunState::Cancelled, RunState::Paused];
        Ok(
            match latest.filter(|job| needs_someone.contains(&job.state)) {
                Some(job) => Some(self.engine.job(job.id).await?),
                None => None,
            },
        )
    }

    /// Only on connected hosts, since asking a local one would start its agent.
    async fn drift_in_reach(
        &self,
        principal: &Principal,
        cluster: &Cluster,
        hosts: &[HostStatus],
        diagnosis: &mut Diagnosis,
    ) -> Result<Vec<Drift>> {
        let packs = self.records.packs(&cluster.state).await?;
        let names = Vec::from_iter(hosts.iter().filter(|it| it.connected).map(|it| &it.name));
        let visits = Vec::from_iter(
            names
                .iter()
                .map(|host| self.drift_on(principal, cluster, &packs, host, None)),
        );
        let mut drift = Vec::new();
        for (host, found) in names.iter().zip(join_all(visits).await) {
            match found {
                Ok(files) => drift.extend(files),
                Err(error) => (diagnosis.unchecked)
                    .push(format!("the files of {host}: {}", Problem::from(error))),
            }
        }
        Ok(drift)
    }
}
