//! Changing where roles run, and which hosts a cluster has.

use howdah_access::{Action, Operation, Principal};
use howdah_model::{ClusterName, HostName, Place, Placed};
use howdah_planner as planner;
use howdah_protocol::plan::Plan;
use howdah_protocol::topology::{TopologyChange, TopologyRequest};

use crate::planning::Draft;
use crate::records::Cluster;
use crate::{Control, Error, Result};

impl Control {
    /// Plans the change and keeps the plan. None of it is carried out.
    pub async fn plan_topology(
        &self,
        principal: &Principal,
        cluster: Option<&ClusterName>,
        request: TopologyRequest,
    ) -> Result<Plan> {
        let change = request.change;
        let cluster = self.cluster_for(principal, cluster, &change).await?;
        let operation = Operation::new("cluster.edit", Action::Change, cluster.resource());
        self.access
            .check(principal, &operation.detail(&change))
            .await?;

        let departs = |host: &HostName| {
            change
                .departing()
                .is_some_and(|it| host.matches(it.as_str()))
        };
        let staying = cluster.state.hosts.keys().filter(|host| !departs(host));
        let hosts = Vec::from_iter(staying.chain(change.arriving()).map(|name| Placed {
            value: name.clone(),
            place: Place::stand_in("edit"),
        }));
        let draft = Draft {
            no_restart: request.no_restart,
            allowed_outages: request.allow_outage,
            ..Draft::of(cluster, change.to_string())
        };
        let user = principal.user.clone();
        let plan = move |snapshot: &_| planner::plan_topology(&change, &user, snapshot);
        self.make_plan_for(principal, draft, &hosts, None, plan)
            .await
    }

    /// A host belongs to one cluster, so a name is needed only for a new one.
    async fn cluster_for(
        &self,
        principal: &Principal,
        named: Option<&ClusterName>,
        change: &TopologyChange,
    ) -> Result<Cluster> {
        let mut clusters = self.visible_clusters(principal, named).await?;
        if let Some(member) = change.member().filter(|_| clusters.len() > 1) {
            clusters.retain(|it| {
                it.state
                    .hosts
                    .keys()
                    .any(|host| host.matches(member.as_str()))
            });
        }
        if let TopologyChange::RemoveService { service } = change
            && clusters.len() > 1
        {
            clusters.retain(|it| it.state.all_services().any(|one| one.sid == *service));
        }
        let last = clusters.pop();
        if !clusters.is_empty() {
            let hint = "choose one with `--cluster`".to_owned();
            return Err(Error::refused(
                "ambiguous",
                "there are several clusters",
                hint,
            ));
        }
        last.ok_or_else(|| {
            let message = match (change.member(), change.service()) {
                (Some(host), _) => format!("no cluster has a host `{host}`"),
                (None, Some(sid)) => format!("no cluster has a service `{sid}`"),
                (None, None) => "there is no cluster".to_owned(),
            };
            Error::refused("not-found", message, None)
        })
    }
}
