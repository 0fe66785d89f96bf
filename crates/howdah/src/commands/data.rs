//! `howdah data` and `howdah restore`: what becomes of the data of removed roles.

use std::collections::BTreeSet;
use std::time::Duration;

use howdah_client::Client;
use howdah_model::{ClusterName, HostName, Sid};
use howdah_protocol::data::{DataAction, DataRequest, DataState, OUT_OF_REACH};
use serde_json::json;

use super::Scope;
use super::edit::Applying;
use crate::terminal::Terminal;
use crate::terminal::text::{Text, plain};
use crate::view::{self, some_of};
use crate::{Exit, Result, connect};

#[derive(clap::Args)]
pub(crate) struct Data {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the data of removed roles, whether it is kept or in quarantine
    List,
    /// Move the data of a service's removed roles into quarantine, where it is erased in time
    Delete {
        service: Sid,
        /// Only on this host
        #[arg(long)]
        host: Option<HostName>,
        /// How long it can still be restored, also if it is in quarantine already [default: 7d]
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        after: Option<Duration>,
        /// Go on without the directories that are missing, because their disk is gone for good
        #[arg(long)]
        forget_missing: bool,
        #[command(flatten)]
        applying: Applying,
    },
    /// Erase data that is in quarantine now, for good
    Purge {
        #[arg(required_unless_present = "all")]
        service: Option<Sid>,
        /// Of every service
        #[arg(long, conflicts_with_all = ["service", "host"])]
        all: bool,
        /// Only on this host
        #[arg(long)]
        host: Option<HostName>,
        #[command(flatten)]
        applying: Applying,
    },
}

#[derive(clap::Args)]
pub(crate) struct Restore {
    service: Sid,
    #[command(flatten)]
    applying: Applying,
    #[command(flatten)]
    scope: Scope,
}

impl Data {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let client = connect::to_running_server()?;
        let cluster = self.scope.cluster();
        let (service, request, applying) = match self.action {
            Action::List => {
                let kept = client.kept_data(cluster)?;
                terminal.result(&kept, &view::data::list(&kept))?;
                return Ok(Exit::Done);
            }
            Action::Delete {
                service,
                host,
                after,
                forget_missing,
                applying,
            } => {
                let request = DataRequest {
                    seconds: after.map(|after| after.as_secs()),
                    forget_missing,
                    ..request(DataAction::Delete, host)
                };
                (service, request, applying)
            }
            Action::Purge {
                service: Some(service),
                host,
                applying,
                ..
            } => (service, request(DataAction::Purge, host), applying),
            Action::Purge { applying, .. } => {
                return purge_all(&client, terminal, cluster, applying);
            }
        };
        let plan = client.plan_data(&service, cluster, &request)?;
        let misses_some =
            !applying.dry_run && plan.warnings.iter().any(|it| it.code == OUT_OF_REACH);
        match applying.carry_out(&client, terminal, &format!("the data of {service}"), plan)? {
            Exit::Done if misses_some => Ok(Exit::DoneWithWarnings),
            exit => Ok(exit),
        }
    }
}

impl Restore {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let (client, service) = (connect::to_running_server()?, &self.service);
        let request = request(DataAction::Restore, None);
        let plan = client.plan_data(service, self.scope.cluster(), &request)?;
        let exit = self.applying.carry_out(&client, terminal, service, plan)?;
        if !self.applying.dry_run {
            terminal.say(format!(
                "{service} is back. Put it in the cluster file again too, as `howdah export` shows it."
            ));
        }
        Ok(exit)
    }
}

fn request(action: DataAction, host: Option<HostName>) -> DataRequest {
    DataRequest {
        action,
        host,
        seconds: None,
        forget_missing: false,
    }
}

const EMPTY: &str = "The quarantine is empty.";

/// Asks once, and runs a job for each service.
fn purge_all(
    client: &Client,
    terminal: &Terminal,
    cluster: Option<&ClusterName>,
    applying: Applying,
) -> Result<Exit> {
    let mut held = client.kept_data(cluster)?;
    held.retain(|kept| matches!(kept.state, DataState::Quarantined | DataState::Erasing));
    let services = BTreeSet::from_iter(held.iter().map(|it| (&it.remains.service, &it.cluster)));
    if applying.dry_run {
        let text = match held.is_empty() {
            true => Text::of([plain(EMPTY)]),
            false => view::data::list(&held),
        };
        terminal.result(&held, &text)?;
        return Ok(Exit::Done);
    } else if services.is_empty() {
        terminal.say(EMPTY);
    } else {
        terminal.progress(&view::data::list(&held));
        let names = some_of(services.iter().map(|(service, _)| service));
        terminal.confirm(
            &format!("erases the data of {names} for good"),
            applying.yes,
        )?;
    }
    let (request, mut jobs) = (request(DataAction::Purge, None), Vec::new());
    for (service, cluster) in services {
        let plan = client.plan_data(service, Some(cluster), &request)?;
        jobs.extend(super::apply::carry_out(client, terminal, &plan, &applying.note)?.job);
    }
    terminal.result(&json!({"jobs": jobs}), &Text::default())?;
    Ok(Exit::Done)
}
