//! `howdah service`.

use howdah_client::Client;
use howdah_model::cluster_file::Auth;
use howdah_model::{ClusterName, PackName, Sid};
use howdah_protocol::config::EditRequest;
use howdah_protocol::topology::TopologyChange;
use serde_json::json;

use super::edit::Editing;
use super::install::Add;
use super::upgrade::VersionAction;
use super::{Outages, Scope};
use crate::terminal::Terminal;
use crate::terminal::text::Text;
use crate::{Exit, Result, connect, follow, view};

#[derive(clap::Args)]
pub(crate) struct Service {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List services with their health
    List,
    /// Add services from the library or the bundled packs, to a cluster or as a new one
    Add(Add),
    /// Stop a service and take it out of its cluster. Its data stays on the hosts
    Remove {
        name: Sid,
        #[command(flatten)]
        editing: Editing,
    },
    /// Start a service's roles
    Start {
        name: Sid,
        /// Do not ask before overwriting files that were edited by hand
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        outages: Outages,
    },
    /// Stop a service's roles
    Stop { name: Sid },
    /// Restart a service's roles, rolling where its pack allows
    Restart {
        name: Sid,
        /// Restart only the roles that run with settings that have since changed
        #[arg(long)]
        stale: bool,
        /// Show the plan, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Do not ask before overwriting files that were edited by hand
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        outages: Outages,
    },
    #[command(flatten)]
    Version(VersionAction),
    /// Turn Kerberos on or off, which stops the service and its dependants meanwhile
    Auth {
        name: Sid,
        #[arg(value_name = "kerberos|simple", value_parser = parse_auth)]
        auth: Auth,
        #[command(flatten)]
        editing: Editing,
    },
    /// Show a service's dependencies, or choose others and recompute what follows from them
    Dependencies {
        name: Sid,
        /// `none` declines an optional dependency
        #[arg(value_name = "TYPE=SERVICE", value_parser = parse_choice)]
        choices: Vec<Choice>,
        #[command(flatten)]
        editing: Editing,
    },
}

type Choice = (PackName, Option<String>);

fn parse_choice(text: &str) -> std::result::Result<Choice, String> {
    let (pack, service) = text
        .split_once('=')
        .ok_or("write TYPE=SERVICE or TYPE=none")?;
    let pack = pack
        .parse::<PackName>()
        .map_err(|error| error.to_string())?;
    Ok((pack, (service != "none").then(|| service.to_owned())))
}

fn parse_auth(text: &str) -> std::result::Result<Auth, &'static str> {
    let mut all = [Auth::Kerberos, Auth::Simple].into_iter();
    (all.find(|auth| auth.name() == text)).ok_or("write `kerberos` or `simple`")
}

impl Service {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let cluster = self.scope.cluster();
        let client = match &self.action {
            Action::Add(add) => connect::starting_server(terminal, &add.secret_variables())?,
            _ => connect::to_running_server()?,
        };
        if let Action::Start { name, yes, .. }
        | Action::Restart {
            name,
            yes,
            dry_run: false,
            ..
        } = &self.action
        {
            confirm_drift(&client, terminal, (name, cluster), *yes)?;
        }
        let submitted = match &self.action {
            Action::List => {
                let services = client.status(cluster)?.services;
                terminal.result(&services, &view::status::services(&services))?;
                return Ok(Exit::Done);
            }
            Action::Dependencies { name, choices, .. } if choices.is_empty() => {
                let current = client.dependencies(name, cluster)?;
                terminal.result(&current, &view::config::dependencies(&current))?;
                return Ok(Exit::Done);
            }
            Action::Dependencies {
                name,
                choices,
                editing,
            } => {
                let request = EditRequest {
                    dependencies: choices.iter().cloned().collect(),
                    ..EditRequest::default()
                };
                return editing.run(&client, terminal, (name, cluster), &request);
            }
            Action::Auth {
                name,
                auth,
                editing,
            } => {
                let request = EditRequest {
                    auth: Some(*auth),
                    ..EditRequest::default()
                };
                return editing.run(&client, terminal, (name, cluster), &request);
            }
            Action::Add(add) => return add.run(&client, terminal, cluster),
            Action::Remove { name, editing } => {
                let service = name.clone();
                let change = TopologyChange::RemoveService { service };
                return editing.change_topology(&client, terminal, cluster, change);
            }
            Action::Version(action) => return action.run(&client, terminal, cluster),
            Action::Start { name, outages, .. } => {
                client.start_service(name, cluster, &outages.names())?
            }
            Action::Stop { name } => client.stop_service(name, cluster)?,
            Action::Restart {
                name,
                stale,
                dry_run: true,
                outages,
                ..
            } => {
                let plan = client.rehearse_restart(name, cluster, &outages.names(), *stale)?;
                terminal.diagnose(&plan.warnings);
                terminal.result(&plan, &view::plan::whole(&plan, false))?;
                return Ok(Exit::Done);
            }
            Action::Restart {
                name,
                stale,
                outages,
                ..
            } => client.restart_service(name, cluster, &outages.names(), *stale)?,
        };
        if submitted.job.is_none() {
            terminal.say("Nothing to do.");
        }
        let outcome = follow::submitted(&client, terminal, submitted)?;
        terminal.result(&json!({"job": outcome.job}), &Text::default())?;
        Ok(outcome.exit)
    }
}

/// A start brings the service's files into line too. Like `up`, it asks only about real hosts.
fn confirm_drift(
    client: &Client,
    terminal: &Terminal,
    (service, cluster): (&Sid, Option<&ClusterName>),
    already_agreed: bool,
) -> Result<()> {
    let drift = match client.drift(cluster, Some(service)) {
        // The server is of an earlier release, or the next call says what is missing.
        Err(error) if error.code() == "not-found" => return Ok(()),
        report => report?.files,
    };
    let Some(first) = drift.first() else {
        return Ok(());
    };
    terminal.progress(&view::drift::overwritten(&drift));
    let mut hosts = client.status(cluster)?.hosts.into_iter();
    let is_local = hosts.any(|host| host.name == first.host && host.state.is_none());
    let consequence = format!("overwrites {}", view::count(drift.len(), "edited file"));
    terminal.confirm(&consequence, already_agreed || is_local)
}
