//! Listing, deleting, restoring and purging the data of removed roles.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::{join_all, try_join_all};
use howdah_access::{Action, Operation, Principal};
use howdah_model::{ClusterName, Diagnostic, HostName, suggestion};
use howdah_planner::{self as planner, ClusterState, Service, Snapshot};
use howdah_protocol::data::{DataAction, DataRequest, KeptData, Lot};
use howdah_protocol::link::{Answer, Question};
use howdah_protocol::plan::Plan;

use crate::planning::Draft;
use crate::records::Cluster;
use crate::snapshot::off_topic;
use crate::{Control, Error, Result, ServiceName, blocking};

impl Control {
    pub async fn kept_data(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
    ) -> Result<Vec<KeptData>> {
        let mut kept = Vec::new();
        for Cluster { state, .. } in self.visible_clusters(principal, only).await? {
            let hosts = BTreeSet::from_iter(state.former_instances().map(|(_, it)| &it.host));
            let lots = join_all(hosts.iter().map(|host| self.lots_on(&state, host))).await;
            let answers = hosts.into_iter().zip(lots);
            let lots = answers
                .filter_map(|(host, lots)| Some((host.clone(), lots?)))
                .collect();
            let packs = self.records.packs(&state).await?;
            let milestones = self.records.store.milestones(&state.name).await?;
            let reports = self.reports_on_leaving(&state).await?;
            let leavers = state.leavers(&milestones, |one| reports.get(&one.id));
            kept.extend(planner::kept_data(&state, &packs, &lots, &leavers));
        }
        Ok(kept)
    }

    /// Absent if the host cannot be asked. A local host that has been released has no agent.
    async fn lots_on(&self, state: &ClusterState, host: &HostName) -> Option<Vec<Lot>> {
        let member = self.records.store.host(host).await.ok()?;
        let is_member = member.is_some_and(|member| member.cluster == state.name);
        let has_agent = self.agents.presence(host).link.is_some()
            || (is_member && self.agents.is_local(host).await.ok()?);
        let answer = has_agent.then(|| self.agents.ask(&state.name, host, Question::Quarantine));
        match answer?.await.ok()? {
            Answer::Quarantine(lots) => Some(lots),
            _ => None,
        }
    }

    /// Plans the request and keeps the plan. None of it is carried out.
    pub async fn plan_data(
        &self,
        principal: &Principal,
        name: &ServiceName,
        request: DataRequest,
    ) -> Result<Plan> {
        let (cluster, service) = self.find_any_service(principal, name).await?;
        let (audited, verb) = match request.action {
            DataAction::Delete => ("data.delete", "Delete the data of"),
            DataAction::Restore => ("data.restore", "Restore"),
            DataAction::Purge => ("data.purge", "Purge the data of"),
        };
        let operation = Operation::new(audited, Action::Change, cluster.resource());
        let operation = operation.detail(&service.sid);
        self.access.check(principal, &operation).await?;

        let mut hosts = BTreeSet::from_iter(cluster.state.hosts.keys().cloned());
        if request.action == DataAction::Restore {
            hosts.extend(service.instances.iter().map(|one| one.host.clone()));
        }
        let draft = Draft::of(cluster, format!("{verb} {}", service.sid));
        let user = principal.user.clone();
        let plan = move |snapshot: &Snapshot| {
            let state = snapshot.state.as_ref().ok_or_else(Vec::new)?;
            planner::plan_data(state, &service.sid, &request, &user, snapshot)
        };
        self.make_plan_with(principal, draft, hosts, plan).await
    }

    /// A present or a removed one.
    async fn find_any_service(
        &self,
        principal: &Principal,
        name: &ServiceName,
    ) -> Result<(Cluster, Service)> {
        let (mut found, mut known) = (Vec::new(), Vec::new());
        for cluster in (self.visible_clusters(principal, name.cluster.as_ref())).await? {
            known.extend(cluster.state.all_services().map(|one| one.sid.clone()));
            let service = cluster.state.all_services().find(|one| one.sid == name.sid);
            found.extend(service.cloned().map(|service| (cluster, service)));
        }
        let sid = &name.sid;
        if found.len() > 1 {
            let message = format!("several clusters have or had a service `{sid}`");
            let hint = "choose one with `--cluster`".to_owned();
            return Err(Error::refused("ambiguous", message, hint));
        }
        found.pop().ok_or_else(|| {
            let message = format!("there is no service `{sid}`, and none was removed");
            Error::refused("not-found", message, suggestion(sid.as_str(), known))
        })
    }

    /// Looks at the directories that a plan's roles would take up.
    pub(crate) async fn check_premises(
        &self,
        plan: &planner::Plan,
        snapshot: &Snapshot,
    ) -> Result<Vec<Diagnostic>> {
        let visits = (plan.premises(snapshot).into_iter()).map(async |(host, paths)| {
            let (paths, mut known) = (Vec::from_iter(paths), plan.state.all_hosts());
            let asked = paths.clone();
            let found = if known.any(|known| known.local && known.name == host) {
                // A new local host has no agent yet, and its disks are the server's.
                blocking(move || howdah_agent::survey_premises(&asked)).await?
            } else if snapshot.machines.contains_key(&host)
                && self.agents.presence(&host).link.is_some()
            {
                match (self.agents.ask_now(&host, Question::Premises(asked))).await? {
                    Answer::Premises(found) => found,
                    _ => return Err(off_topic(&host)),
                }
            } else {
                Vec::new()
            };
            Ok((host, BTreeMap::from_iter(paths.into_iter().zip(found))))
        });
        let survey = BTreeMap::from_iter(try_join_all(visits).await?);
        Ok(match survey.is_empty() {
            true => Vec::new(),
            false => plan.check_premises(&survey, snapshot),
        })
    }
}
