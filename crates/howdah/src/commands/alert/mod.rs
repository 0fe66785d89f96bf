//! `howdah alert`.

mod receiver;
mod rule;
mod silence;

use howdah_model::{HostName, Sid};
use howdah_protocol::alert::AlertFilter;

use super::Scope;
use crate::terminal::Terminal;
use crate::{Exit, Result, connect, view};

#[derive(clap::Args)]
pub(crate) struct Alert {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the open alerts, most urgent first. This is the default
    List(List),
    /// List, add, change or turn off the rules that open alerts
    #[command(subcommand)]
    Rule(rule::Rule),
    /// Keep some alerts from receivers for a while
    #[command(subcommand)]
    Silence(silence::Silence),
    /// Say where alerts are sent
    #[command(subcommand)]
    Receiver(receiver::Receiver),
}

#[derive(clap::Args, Default)]
struct List {
    /// Only those of this service
    #[arg(long)]
    service: Option<Sid>,
    /// Only those of this host and its roles
    #[arg(long)]
    host: Option<HostName>,
    /// List closed alerts instead, newest first
    #[arg(long)]
    closed: bool,
    /// How many of those [default: 100]
    #[arg(long, value_name = "COUNT", requires = "closed")]
    limit: Option<u32>,
    /// Exit with 4 if an alert is open and not muted
    #[arg(long, conflicts_with = "closed")]
    check: bool,
}

impl Alert {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let cluster = self.scope.cluster();
        match self.action.unwrap_or_else(|| Action::List(List::default())) {
            Action::List(list) => return list.run(&self.scope, terminal),
            Action::Rule(rule) => rule.run(cluster, terminal),
            Action::Silence(silence) => silence.run(cluster, terminal),
            Action::Receiver(receiver) => receiver.run(cluster, terminal),
        }?;
        Ok(Exit::Done)
    }
}

impl List {
    fn run(self, scope: &Scope, terminal: &Terminal) -> Result<Exit> {
        let alerts = connect::to_running_server()?.alerts(&AlertFilter {
            cluster: scope.cluster().cloned(),
            service: self.service,
            host: self.host,
            closed: self.closed,
            before: None,
            limit: self.limit,
        })?;
        terminal.result(&alerts, &view::alert::alerts(&alerts, self.closed))?;
        Ok(
            match self.check && alerts.iter().any(|alert| alert.muted.is_none()) {
                true => Exit::CheckFailed,
                false => Exit::Done,
            },
        )
    }
}

/// From a time such as `90s` or `2h`. The server refuses one that is too long.
fn seconds(text: &str) -> std::result::Result<u32, humantime::DurationError> {
    let seconds = humantime::parse_duration(text)?.as_secs();
    Ok(seconds.try_into().unwrap_or(u32::MAX))
}
