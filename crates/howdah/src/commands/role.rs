//! `howdah role`: where a service's roles run, and whether.

use howdah_model::{ClusterName, HostName, RoleId, RoleType, Sid, suggestion};
use howdah_protocol::error::Problem;
use howdah_protocol::plan::{Plan, Submitted};
use howdah_protocol::status::Status;
use howdah_protocol::topology::{RoleRef, TopologyChange};
use serde_json::json;

use super::edit::Editing;
use super::{Outages, Scope};
use crate::terminal::Terminal;
use crate::terminal::text::Text;
use crate::{Exit, Result, connect, follow, view};

#[derive(clap::Args)]
pub(crate) struct Role {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start a role on some hosts, and leave the rest of its service as it is
    Start(Instances),
    /// Stop a role on some hosts, until it or its service is started or the cluster is next applied
    Stop(Instances),
    /// Restart a role on some hosts
    Restart(Instances),
    /// Put a role on more hosts of its cluster
    Add(OnHosts),
    /// Take a role off hosts, draining it first where its pack can. Its data stays there
    Remove(OnHosts),
    /// Move a role to another host, with its data
    Move {
        #[command(flatten)]
        subject: Subject,
        from: HostName,
        to: HostName,
    },
    /// Have a role hand its data to the others and take no more, and wait until it has
    Decommission(OnHosts),
    /// Take a decommissioned role back into service
    Recommission(OnHosts),
}

#[derive(clap::Args)]
struct Subject {
    service: Sid,
    /// The role type, such as HDFS_DATANODE
    role: RoleType,
    /// Needed where the service has several
    #[arg(long, value_name = "NAME")]
    role_group: Option<String>,
    #[command(flatten)]
    editing: Editing,
}

#[derive(clap::Args)]
struct OnHosts {
    #[command(flatten)]
    subject: Subject,
    #[arg(value_name = "HOST", required = true)]
    hosts: Vec<HostName>,
}

#[derive(clap::Args)]
struct Instances {
    service: Sid,
    /// The role type, such as HDFS_DATANODE
    role: RoleType,
    #[arg(value_name = "HOST", required = true)]
    hosts: Vec<HostName>,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    outages: Outages,
}

impl Role {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        use TopologyChange::*;
        let cluster = self.scope.cluster();
        let (subject, change) = match self.action {
            Action::Start(instances) => return instances.switch("start", terminal, cluster),
            Action::Stop(instances) => return instances.switch("stop", terminal, cluster),
            Action::Restart(instances) => return instances.switch("restart", terminal, cluster),
            Action::Add(on) => on.change(|role, hosts| AddRole { role, hosts }),
            Action::Remove(on) => on.change(|role, hosts| RemoveRole { role, hosts }),
            Action::Move { subject, from, to } => {
                let role = subject.role();
                (subject, MoveRole { role, from, to })
            }
            Action::Decommission(on) => on.change(|role, hosts| Decommission {
                role: Some(role),
                hosts,
            }),
            Action::Recommission(on) => on.change(|role, hosts| Recommission {
                role: Some(role),
                hosts,
            }),
        };
        let client = connect::to_running_server()?;
        (subject.editing).change_topology(&client, terminal, cluster, change)
    }
}

impl Instances {
    fn switch(
        self,
        verb: &str,
        terminal: &Terminal,
        cluster: Option<&ClusterName>,
    ) -> Result<Exit> {
        let client = connect::to_running_server()?;
        let ids = self.ids(&client.status(cluster)?)?;
        let (service, outages) = (&self.service, self.outages.names());
        if self.dry_run {
            let route = [verb, "rehearsal"];
            let plan: Plan = client.switch_roles(service, cluster, &route, &ids, &outages)?;
            terminal.diagnose(&plan.warnings);
            terminal.result(&plan, &view::plan::whole(&plan, false))?;
            return Ok(Exit::Done);
        }
        let submitted: Submitted =
            client.switch_roles(service, cluster, &[verb], &ids, &outages)?;
        if submitted.job.is_none() {
            terminal.say("Nothing to do.");
        }
        let outcome = follow::submitted(&client, terminal, submitted)?;
        terminal.result(&json!({"job": outcome.job}), &Text::default())?;
        Ok(outcome.exit)
    }

    fn ids(&self, status: &Status) -> Result<Vec<RoleId>> {
        let Self { service, role, .. } = self;
        let services = status.services.iter().filter(|it| it.name == *service);
        let all = services.flat_map(|it| &it.roles);
        let instances = Vec::from_iter(all.filter(|it| it.role_type == *role));
        let mut ids = Vec::new();
        for host in &self.hosts {
            let here = instances.iter().filter(|it| it.host.matches(host.as_str()));
            let before = ids.len();
            ids.extend(here.map(|it| it.id));
            if ids.len() == before {
                let hint = suggestion(host.as_str(), instances.iter().map(|it| &it.host));
                let message = format!("{service} has no {role} on {host}");
                return Err(Problem::new("not-found", message).with_hint(hint));
            }
        }
        Ok(ids)
    }
}

impl Subject {
    fn role(&self) -> RoleRef {
        RoleRef {
            service: self.service.clone(),
            role: self.role.clone(),
            role_group: self.role_group.clone(),
        }
    }
}

impl OnHosts {
    fn change(
        self,
        change: impl FnOnce(RoleRef, Vec<HostName>) -> TopologyChange,
    ) -> (Subject, TopologyChange) {
        let change = change(self.subject.role(), self.hosts);
        (self.subject, change)
    }
}
