//! Finding a service, and reading its client settings and secrets.

use std::collections::{BTreeMap, BTreeSet};

use howdah_access::{Action, Operation, Principal};
use howdah_model::{ClusterName, RoleId, Sid, suggestion};
use howdah_planner::{Instance, Service};
use howdah_protocol::service::{RoleLink, ServiceDetails};
use howdah_protocol::status::{ClientSettings, Secret};

use crate::records::Cluster;
use crate::{Control, Error, Result, blocking};

/// The cluster is needed only where the sid is ambiguous.
#[derive(Debug, Clone)]
pub struct ServiceName {
    pub cluster: Option<ClusterName>,
    pub sid: Sid,
}

impl Control {
    pub async fn service_details(
        &self,
        principal: &Principal,
        name: &ServiceName,
    ) -> Result<ServiceDetails> {
        let (Cluster { project, state, .. }, service) = self.find_service(principal, name).await?;
        let depends_on_it = |other: &&Service| {
            (other.dependencies.values()).any(|chosen| chosen.local() == Some(&service.sid))
        };
        let dependants = state.services.iter().filter(depends_on_it);
        let mut role_groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut host_groups = BTreeSet::new();
        for instance in &service.instances {
            if let Some(group) = instance.group.clone() {
                role_groups.entry(group).or_default().push(instance.id);
            }
            host_groups.extend(&state.hosts[&instance.host].groups);
        }
        Ok(ServiceDetails {
            cluster: state.name.clone(),
            project,
            name: service.sid.clone(),
            auth: service.auth,
            certificates: service.certificates.is_some(),
            dependants: dependants.map(|other| other.sid.clone()).collect(),
            role_groups,
            host_groups: host_groups.into_iter().cloned().collect(),
        })
    }

    /// Of the instances named, or else of all.
    pub async fn role_links(
        &self,
        principal: &Principal,
        name: &ServiceName,
        only: Option<BTreeSet<RoleId>>,
    ) -> Result<Vec<RoleLink>> {
        let (Cluster { state, .. }, service) = self.find_service(principal, name).await?;
        let packs = self.records.packs(&state).await?;
        blocking(move || {
            let is_named = |one: &&Instance| only.as_ref().is_none_or(|ids| ids.contains(&one.id));
            let instances = service.instances.iter().filter(is_named);
            howdah_planner::role_links(&state, &packs, &service, instances)
        })
        .await
    }

    /// A client acts as the service does and may be handed its secrets, so this takes the right to read them.
    pub async fn client_settings(
        &self,
        principal: &Principal,
        name: &ServiceName,
        host: Option<&str>,
    ) -> Result<ClientSettings> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let operation = Operation::new("service.client", Action::ReadSecrets, cluster.resource())
            .detail(&service.sid);
        let render = self.render_client(&cluster, &service, host);
        self.access.perform(principal, operation, render).await
    }

    pub(crate) async fn render_client(
        &self,
        cluster: &Cluster,
        service: &Service,
        host: Option<&str>,
    ) -> Result<ClientSettings> {
        let packs = self.records.packs(&cluster.state).await?;
        let mut hosts = service.instances.iter().map(|instance| &instance.host);
        let connected = hosts.find(|host| self.agents.presence(host).link.is_some());
        let instance = instance_on(service, host.or(connected.map(|host| host.as_str())))?;
        let milestones = self.records.store.milestones(&cluster.state.name).await?;
        howdah_planner::client_settings(&cluster.state, &packs, service, instance, &milestones)
            .map_err(Error::Internal)
    }

    pub async fn secret(
        &self,
        principal: &Principal,
        name: &ServiceName,
        item: &str,
        host: Option<&str>,
    ) -> Result<Secret> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let operation = Operation::new("secret.get", Action::ReadSecrets, cluster.resource())
            .detail(format!("{item} of {}", service.sid));
        let read = async {
            let pack = &self.records.packs(&cluster.state).await?[&service.pack.digest];
            let Some(item) = pack.item(item).filter(|item| item.visibility.is_readable()) else {
                let readable = pack
                    .items
                    .iter()
                    .filter(|item| item.visibility.is_readable())
                    .map(|item| &item.name);
                return Err(Error::refused(
                    "not-found",
                    format!("{} has no item `{item}` that may be read", service.sid),
                    suggestion(item, readable),
                ));
            };
            let host = host
                .map(|host| instance_on(&service, Some(host)))
                .transpose()?
                .map(|instance| &instance.host);
            let no_value = || {
                Error::refused(
                    "invalid-request",
                    format!("`{}` has a value for each host in its scope", item.name),
                    "choose one with `--host`".to_owned(),
                )
            };
            Ok(Secret {
                value: service
                    .value(item, host.into())
                    .ok_or_else(no_value)?
                    .text
                    .clone(),
            })
        };
        self.access.perform(principal, operation, read).await
    }

    pub(crate) async fn find_service(
        &self,
        principal: &Principal,
        name: &ServiceName,
    ) -> Result<(Cluster, Service)> {
        let clusters = self
            .visible_clusters(principal, name.cluster.as_ref())
            .await?;
        let hint = suggestion(
            name.sid.as_str(),
            clusters
                .iter()
                .flat_map(|cluster| &cluster.state.services)
                .map(|service| &service.sid),
        );
        let with_service = |cluster: Cluster| {
            let service = cluster.state.service(name.sid.as_str())?.clone();
            Some((cluster, service))
        };
        let mut found: Vec<_> = clusters.into_iter().filter_map(with_service).collect();
        if found.len() > 1 {
            let names: Vec<&str> = found
                .iter()
                .map(|(cluster, _)| cluster.state.name.as_str())
                .collect();
            let message = format!(
                "clusters {} each have a service `{}`",
                names.join(" and "),
                name.sid
            );
            return Err(Error::refused(
                "ambiguous",
                message,
                "choose one with `--cluster`".to_owned(),
            ));
        }
        found.pop().ok_or_else(|| {
            Error::refused(
                "not-found",
                format!("there is no service `{}`", name.sid),
                hint,
            )
        })
    }
}

/// The service's first instance on that host, or on any that is neither away nor in maintenance.
pub(crate) fn instance_on<'a>(service: &'a Service, host: Option<&str>) -> Result<&'a Instance> {
    let found = service
        .instances
        .iter()
        .filter(|instance| host.is_none_or(|host| instance.host.matches(host)))
        .min_by_key(|instance| instance.left_alone);
    found.ok_or_else(|| {
        let hosts = BTreeSet::from_iter(service.instances.iter().map(|instance| &instance.host));
        let message = format!(
            "{} has no role on {}",
            service.sid,
            host.map_or("any host".to_owned(), |host| format!("`{host}`"))
        );
        Error::refused(
            "not-found",
            message,
            suggestion(host.unwrap_or_default(), hosts),
        )
    })
}
