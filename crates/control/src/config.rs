//! Reading and editing a service's configuration and dependencies.

use std::collections::{BTreeMap, BTreeSet};

use howdah_access::{Action, Operation, Principal, authorize};
use howdah_engine::MAX_PAGE;
use howdah_model::{PackName, suggestion};
use howdah_pack::Dependency;
use howdah_planner::{self as planner, Reader};
use howdah_protocol::config::{
    DependencyChoice, EditRequest, Explanation, ServiceConfig, SettingKey,
};
use howdah_protocol::plan::Plan;

use crate::planning::Draft;
use crate::records::Cluster;
use crate::services::instance_on;
use crate::{Control, Error, Result, ServiceName, blocking};

/// One for every host, in the default language.
pub(crate) fn reader(principal: &Principal, cluster: &Cluster) -> Reader<'static> {
    Reader {
        is_admin: authorize(principal, Action::ReadSecrets, &cluster.resource()).is_ok(),
        host: None,
        language: "",
    }
}

impl Control {
    /// Secrets are masked for everyone. [`Self::secret`] gives one, and records that it did.
    pub async fn config(
        &self,
        principal: &Principal,
        name: &ServiceName,
        host: Option<&str>,
        language: &str,
    ) -> Result<ServiceConfig> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let pack = self.records.pack(service.pack.digest).await?;
        let instance = host.map(|host| instance_on(&service, Some(host)));
        let reader = Reader {
            host: instance.transpose()?.map(|instance| &instance.host),
            language,
            ..reader(principal, &cluster)
        };
        Ok(reader.config(&cluster.state, &service, &pack))
    }

    /// With a host in the key, only what bears on that host.
    pub async fn explain(
        &self,
        principal: &Principal,
        name: &ServiceName,
        key: SettingKey,
        language: String,
    ) -> Result<Explanation> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let packs = self.records.packs(&cluster.state).await?;
        let history = (self.history(principal, &cluster, &service, None, MAX_PAGE)).await?;
        let last_change = history.into_iter().find_map(|mut version| {
            (version.changes).retain(|change| change.key.has_name_of(&key));
            (!version.changes.is_empty()).then_some(version)
        });
        let statuses = self.statuses_of_services(&cluster.state).await?;
        let (reader, state) = (reader(principal, &cluster), cluster.state);
        let explain = move || {
            let instance =
                (key.host.as_ref()).map(|host| instance_on(&service, Some(host.as_str())));
            let reader = Reader {
                host: instance.transpose()?.map(|instance| &instance.host),
                language: &language,
                ..reader
            };
            reader
                .explain(&state, &packs, &service, &key)
                .ok_or_else(|| {
                    let known = reader.config(&state, &service, &packs[&service.pack.digest]);
                    let free = known.free_keys.iter().find(|free| free.name == key.name);
                    let hint = (free
                        .map(|free| format!("it is a free key: pass `--file {}`", free.file)))
                    .or(suggestion(
                        &key.name,
                        known.items.iter().map(|it| &it.item.name),
                    ));
                    let message = format!("{} has no setting `{}`", service.sid, key.name);
                    Error::refused("not-found", message, hint)
                })
        };
        let mut found = blocking(explain).await??;
        for each in found.uses.iter_mut().filter(|each| each.restarts) {
            let users = statuses
                .iter()
                .filter(|service| service.name == each.service);
            let roles = users.flat_map(|service| &service.roles);
            let hosts = BTreeSet::from_iter(&each.hosts);
            let stale = roles.filter(|role| {
                role.stale && role.role_type == each.role_type && hosts.contains(&role.host)
            });
            each.stale = stale.map(|role| role.host.clone()).collect();
        }
        Ok(Explanation {
            last_change,
            ..found
        })
    }

    pub async fn dependencies(
        &self,
        principal: &Principal,
        name: &ServiceName,
        language: &str,
    ) -> Result<Vec<DependencyChoice>> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let pack = self.records.pack(service.pack.digest).await?;
        let texts = pack.texts(language);
        let mut neighbours = self.records.clusters().await?;
        neighbours.retain(|other| other.project == cluster.project);
        let mut packs = BTreeMap::new();
        for other in neighbours.iter().flat_map(|other| &other.state.services) {
            let digest = other.pack.digest;
            packs.insert(digest, self.records.pack(digest).await?);
        }
        let candidates = |wanted: &PackName| {
            let clusters = neighbours.iter().map(|other| &*other.state);
            planner::candidates_for(wanted, &cluster.state.name, &service.sid, clusters, &packs)
        };
        let choice = |dependency: &Dependency| DependencyChoice {
            dependency: dependency.details(&texts),
            chosen: (service.dependencies.get(&dependency.name)).map(ToString::to_string),
            candidates: candidates(&dependency.name),
        };
        Ok(pack.dependencies.iter().map(choice).collect())
    }

    /// Plans an edit and keeps the plan. None of it is carried out.
    pub async fn plan_edit(
        &self,
        principal: &Principal,
        name: &ServiceName,
        mut request: EditRequest,
    ) -> Result<Plan> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let operation =
            Operation::new("service.edit", Action::Change, cluster.resource()).detail(&service.sid);
        self.access.check(principal, &operation).await?;
        let keys = (request.set.iter_mut().map(|new| &mut new.key)).chain(&mut request.unset);
        for host in keys.filter_map(|key| key.host.as_mut()) {
            *host = instance_on(&service, Some(host.as_str()))?.host.clone();
        }
        let draft = Draft {
            no_restart: request.no_restart.clone(),
            allowed_outages: request.allow_outage.clone(),
            ..Draft::of(cluster, format!("Edit {}", service.sid))
        };
        let user = principal.user.clone();
        let plan = move |snapshot: &_| planner::plan_edit(&service.sid, request, &user, snapshot);
        self.make_plan(principal, draft, plan).await
    }
}
