//! The status of instances whose removal or move has not finished.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{Health, RoleId};
use howdah_monitor::health;
use howdah_planner::{ClusterState, Instance, Leaver, Packs, Service};
use howdah_protocol::role::RoleReport;
use howdah_protocol::status::ServiceStatus;

use crate::runtimes::place_of;
use crate::{Control, Result};

impl Control {
    /// What [`ClusterState::leavers`] asks about: former instances, and the targets of moves.
    pub(crate) async fn reports_on_leaving(
        &self,
        state: &ClusterState,
    ) -> Result<BTreeMap<RoleId, RoleReport>> {
        let mut reports = BTreeMap::new();
        for (service, instance) in state.former_instances() {
            let (place, host) = (place_of(service, instance), &instance.host);
            let presence = self.agents.presence(host);
            let Some(report) = presence.roles.iter().find(|it| it.key == place.key) else {
                continue;
            };
            // A host that has left may have been given up, or be another cluster's by now.
            let member = self.records.store.host(host).await?;
            if member.is_some_and(|member| member.cluster == state.name) {
                reports.insert(instance.id, report.clone());
            }
        }
        let has_moved = |it: &&Service| it.instances.iter().any(|one| one.transfer.is_some());
        for service in state.services.iter().filter(has_moved) {
            let heard = self.runtimes.hear(state, service).await.into_iter();
            reports.extend(heard.filter_map(|(id, heard)| Some((id, heard.report?))));
        }
        Ok(reports)
    }

    /// Adds a cluster's leavers to the status of their services, and the services that are leaving.
    pub(crate) async fn add_leavers(
        &self,
        state: &ClusterState,
        packs: &Packs,
        milestones: &BTreeSet<String>,
        services: &mut Vec<ServiceStatus>,
    ) -> Result<()> {
        let reports = self.reports_on_leaving(state).await?;
        let leavers = state.leavers(milestones, |one| reports.get(&one.id));
        if leavers.is_empty() {
            return Ok(());
        }
        let is_busy = self.engine.unfinished_job(&state.name).await?.is_some();
        let mut with_hosts = state.clone();
        with_hosts.hosts.append(&mut with_hosts.former_hosts);

        for leavers in leavers.chunk_by(|one, next| one.service.id == next.service.id) {
            let service = leavers[0].service;
            let mut held = leavers.to_vec();
            held.retain(|leaver| reports.contains_key(&leaver.instance.id));
            let instances = Vec::from_iter(held.iter().map(|leaver| leaver.instance.clone()));
            let mut own = self.status_as(&with_hosts, service, instances, packs).await;
            own.roles.iter_mut().for_each(|role| role.leaving = true);
            let warnings = leavers.iter().map(|leaver| match is_busy {
                true => leaver.to_string(),
                false => format!("{leaver}: {}", leaver.ways_on()),
            });
            own.warnings = warnings.collect();
            own.health = own.health.max(Health::Warning);

            let is_it = |it: &&mut ServiceStatus| it.cluster == own.cluster && it.name == own.name;
            let Some(status) = services.iter_mut().find(is_it) else {
                services.push(own);
                continue;
            };
            if service.instances.is_empty() {
                status.health = own.health;
            } else if held.iter().any(|leaver| leaver.successor.is_some()) {
                let serving = self.status_as(&with_hosts, service, unmoved(service, &held), packs);
                status.health = serving.await.health.max(Health::Warning);
            }
            status.roles.append(&mut own.roles);
            status.warnings.append(&mut own.warnings);
        }
        Ok(())
    }

    /// As if the service had just these instances.
    async fn status_as(
        &self,
        state: &ClusterState,
        service: &Service,
        instances: Vec<Instance>,
        packs: &Packs,
    ) -> ServiceStatus {
        let service = Service {
            instances,
            ..service.clone()
        };
        let heard = self.runtimes.hear(state, &service).await;
        health::service_status(state, &service, packs, &heard, howdah_store::now())
    }
}

/// Its instances, with the source of each move in the place of its target.
fn unmoved(service: &Service, leavers: &[Leaver<'_>]) -> Vec<Instance> {
    let or_source = |one: &Instance| {
        let mut leavers = leavers.iter();
        let source = leavers.find(|it| it.successor.is_some_and(|target| target.id == one.id));
        source.map_or(one, |source| source.instance).clone()
    };
    service.instances.iter().map(or_source).collect()
}
