//! Starting, stopping and restarting what is deployed.

use std::collections::BTreeSet;

use howdah_access::{Action, Operation, Principal};
use howdah_model::{ClusterName, RoleId, Sid};
use howdah_planner::{self as planner, ClusterState, Snapshot, Switch};
use howdah_protocol::plan::{Plan, RoleAction, Submitted};

use crate::changes::Change;
use crate::planning::refusal;
use crate::records::Cluster;
use crate::{Control, Error, Result, ServiceName, blocking};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ServiceAction {
    Start,
    Stop,
    Restart,
    RestartStale,
    /// Only these instances.
    Chosen(Switch, BTreeSet<RoleId>),
}

impl ServiceAction {
    /// With its name in the audit record, and the start of its job's title.
    fn on(self, sid: Sid) -> (&'static str, &'static str, planner::Operation) {
        use planner::Operation::{Chosen, Restart, RestartStale, Start, Stop};
        match self {
            Self::Start => ("service.start", "Start", Start(sid)),
            Self::Stop => ("service.stop", "Stop", Stop(sid)),
            Self::Restart => ("service.restart", "Restart", Restart(sid)),
            Self::RestartStale => (
                "service.restart",
                "Restart what is stale of",
                RestartStale(sid),
            ),
            Self::Chosen(switch, ids) => {
                let (name, verb) = match switch {
                    Switch::Start => ("role.start", "Start roles of"),
                    Switch::Stop => ("role.stop", "Stop roles of"),
                    Switch::Restart => ("role.restart", "Restart roles of"),
                };
                (name, verb, Chosen(sid, switch, ids))
            }
        }
    }
}

impl Control {
    pub async fn operate(
        &self,
        principal: &Principal,
        service: &ServiceName,
        action: ServiceAction,
        allowed_outages: BTreeSet<String>,
    ) -> Result<Submitted> {
        let (cluster, service) = self.find_service(principal, service).await?;
        let (name, verb, operation) = action.on(service.sid.clone());
        let audited =
            Operation::new(name, Action::Operate, cluster.resource()).detail(&service.sid);
        let work = self.run_operation(
            principal,
            cluster,
            format!("{verb} {}", service.sid),
            operation,
            allowed_outages,
        );
        self.access.perform(principal, audited, work).await
    }

    /// What an operation would do now. Nothing is kept or carried out.
    pub async fn rehearse(
        &self,
        principal: &Principal,
        service: &ServiceName,
        action: ServiceAction,
        allowed_outages: BTreeSet<String>,
    ) -> Result<Plan> {
        let (cluster, service) = self.find_service(principal, service).await?;
        let checked = Operation::new("service.rehearse", Action::Operate, cluster.resource());
        self.access.check(principal, &checked).await?;
        let (.., operation) = action.on(service.sid);
        let plan = self
            .plan_operation(&cluster, operation, allowed_outages)
            .await?;
        let replaced = self.records.contents(plan.replaced_contents()).await?;
        Ok(plan.outline(Some(&cluster.state), &replaced))
    }

    /// Stops every service, dependants first.
    pub async fn stop_cluster(
        &self,
        principal: &Principal,
        name: &ClusterName,
    ) -> Result<Submitted> {
        let cluster = self.find_cluster(principal, name).await?;
        let audited = Operation::new("cluster.stop", Action::Operate, cluster.resource());
        let work = self.run_operation(
            principal,
            cluster,
            format!("Stop {name}"),
            planner::Operation::StopAll,
            BTreeSet::new(),
        );
        self.access.perform(principal, audited, work).await
    }

    async fn run_operation(
        &self,
        principal: &Principal,
        cluster: Cluster,
        title: String,
        operation: planner::Operation,
        allowed_outages: BTreeSet<String>,
    ) -> Result<Submitted> {
        let plan = self
            .plan_operation(&cluster, operation, allowed_outages)
            .await?;
        if plan.stages.is_empty() {
            return Ok(Submitted { job: None });
        }
        self.submit(
            principal,
            cluster.project,
            cluster.revision,
            Change::new(title, plan),
        )
        .await
    }

    async fn plan_operation(
        &self,
        cluster: &Cluster,
        operation: planner::Operation,
        allowed_outages: BTreeSet<String>,
    ) -> Result<planner::Plan> {
        let state = cluster.state.clone();
        let mut snapshot = self
            .snapshot(
                &cluster.project,
                &state.name,
                Some(cluster.clone().into_state()),
            )
            .await?;
        snapshot.allowed_outages = allowed_outages;
        if let Some(sid) = operation.started() {
            refuse_stopped_dependency(&state, sid.as_str(), &snapshot)?;
        }
        let plan = blocking(move || planner::plan_operation(&state, &operation, &snapshot))
            .await?
            .map_err(refusal)?;
        refuse_empty_start(&plan)?;
        Ok(plan)
    }
}

/// An operation has no way to ask for consent, as applying a file has.
fn refuse_empty_start(plan: &planner::Plan) -> Result<()> {
    let installs = (plan.roles.iter()).any(|role| role.action == RoleAction::Add);
    let mut warnings = plan.warnings.iter();
    match warnings.find(|warning| installs && warning.code == "forgotten-data") {
        Some(warning) => Err(Error::refused(
            "conflict",
            warning.message.clone(),
            "apply the cluster file, which asks before it does so".to_owned(),
        )),
        None => Ok(()),
    }
}

fn refuse_stopped_dependency(state: &ClusterState, sid: &str, snapshot: &Snapshot) -> Result<()> {
    let chosen = state
        .service(sid)
        .into_iter()
        .flat_map(|service| service.dependencies.values());
    for dependency in chosen.filter_map(|chosen| state.service(chosen.local()?.as_str())) {
        let processes: Vec<_> = dependency
            .instances
            .iter()
            .filter(|instance| instance.revision.is_some())
            .collect();
        if !processes.is_empty()
            && processes.iter().all(|instance| {
                snapshot
                    .report(instance)
                    .is_none_or(|report| report.launched.is_none())
            })
        {
            let name = &dependency.sid;
            return Err(Error::refused(
                "conflict",
                format!("{sid} depends on {name}, which is stopped"),
                format!("run `howdah service start {name}` first"),
            ));
        }
    }
    Ok(())
}
