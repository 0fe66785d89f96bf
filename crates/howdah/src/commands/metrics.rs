//! `howdah metrics`.

use howdah_model::{HostName, RoleType, Sid};
use howdah_protocol::metrics::{MetricQuery, Span};

use super::Scope;
use crate::terminal::Terminal;
use crate::{Exit, Result, connect, view};

#[derive(clap::Args)]
pub(crate) struct Metrics {
    /// Show only this service's
    service: Option<Sid>,
    /// Show only this metric. `*` stands for any text
    #[arg(long, value_name = "PATTERN")]
    name: Option<String>,
    /// Show only this role type's
    #[arg(long, value_name = "TYPE")]
    role: Option<RoleType>,
    /// Show only this host's, and its roles'
    #[arg(long, value_name = "NAME")]
    host: Option<HostName>,
    /// Show each host and instance, and not their combined values
    #[arg(long)]
    each: bool,
    /// How far back the history goes: 15m, 3h or 24h
    #[arg(long, value_name = "TIME", default_value_t)]
    span: Span,
    #[command(flatten)]
    scope: Scope,
}

impl Metrics {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let metrics = connect::to_running_server()?.metrics(&MetricQuery {
            cluster: self.scope.cluster,
            combined: !self.each && self.host.is_none(),
            service: self.service,
            role: self.role,
            host: self.host,
            name: self.name,
            span: Some(self.span),
        })?;
        terminal.result(&metrics, &view::metrics::whole(&metrics, self.span))?;
        Ok(Exit::Done)
    }
}
