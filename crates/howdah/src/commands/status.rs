//! `howdah status`.

use howdah_model::Health;
use howdah_protocol::job::RunState;

use super::Scope;
use crate::terminal::Terminal;
use crate::{Exit, Result, connect, follow, view};

const RECENT_JOBS: u32 = 100;

#[derive(clap::Args)]
pub(crate) struct Status {
    /// Exit with 4 unless every service is healthy and every host connected
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    scope: Scope,
}

impl Status {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let client = connect::to_running_server()?;
        let status = client.status(self.scope.cluster())?;
        terminal.result(&status, &view::status::whole(&status))?;
        // A paused job is the latest of its cluster, and nothing else would remind anyone of it.
        let jobs = client.jobs(self.scope.cluster(), RECENT_JOBS, None);
        for job in jobs
            .iter()
            .flatten()
            .filter(|job| job.state == RunState::Paused)
        {
            terminal.warn(&follow::paused(job.id));
        }
        let is_well = status
            .services
            .iter()
            .all(|service| service.health == Health::Healthy)
            && status
                .hosts
                .iter()
                .all(|host| host.connected || host.maintenance.is_some());
        Ok(if self.check && !is_well {
            Exit::CheckFailed
        } else {
            Exit::Done
        })
    }
}
