//! `howdah apply`: carries out a file or a saved plan.

use std::path::{Path, PathBuf};

use howdah_client::Client;
use howdah_protocol::error::Problem;
use howdah_protocol::plan::Plan;
use serde_json::json;

use super::Note;
use crate::enrolment::{self, SshOptions};
use crate::follow::{self, Outcome};
use crate::nodes::{self, AgentImage};
use crate::terminal::Terminal;
use crate::terminal::text::Text;
use crate::{Exit, Result, connect, files, view};

const MAX_PLAN_MEBIBYTES: u64 = 256;

#[derive(clap::Args)]
pub(crate) struct Apply {
    /// A cluster file, or a plan saved by `howdah plan --out`
    #[arg(value_name = "FILE|PLAN")]
    file: PathBuf,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    supply: super::bundle::Supply,
    #[command(flatten)]
    planning: super::Planning,
    #[command(flatten)]
    note: Note,
    #[command(flatten)]
    ssh: SshOptions,
    #[command(flatten)]
    agent_image: AgentImage,
}

impl Apply {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let (client, plan) = match read_saved_plan(&self.file)? {
            Some(saved) => {
                let id = id_of(&saved)?;
                if self.planning.restarts.no_restart.is_some() {
                    let hint = "pass `--no-restart` to `howdah plan`".to_owned();
                    return Err(Problem::new(
                        "invalid-request",
                        "a saved plan is applied as it is",
                    )
                    .with_hint(hint));
                }
                let connect = || connect::starting_server(terminal, &[]);
                let client = self.supply.deliver(terminal, connect)?;
                // The server's copy is what runs, so that is what is shown.
                let plan = client.plan(id)?;
                if !plan.changed && plan.absorbed_edits == 0 {
                    // Only the server can tell whether that still holds.
                    client.apply_plan(id, None)?;
                }
                terminal.progress(&view::plan::summary(&plan));
                (client, plan)
            }
            None => {
                let mut request = self.planning.request(&self.file)?;
                let connect = || connect::server_for(&request, terminal);
                let client = self.supply.deliver(terminal, connect)?;
                enrolment::prepare(&client, terminal, &self.ssh, &request, self.yes)?;
                nodes::prepare(&client, terminal, &self.agent_image, &mut request, self.yes)?;
                let plan = client.create_plan(&request)?;
                terminal.diagnose(&plan.warnings);
                terminal.progress(&view::plan::whole(&plan, false));
                if plan.changed {
                    terminal.confirm(&format!("changes cluster {}", plan.cluster), self.yes)?;
                }
                (client, plan)
            }
        };
        let outcome = carry_out(&client, terminal, &plan, &self.note)?;
        let report = json!({"cluster": plan.cluster, "changed": plan.changed, "job": outcome.job});
        terminal.result(&report, &Text::default())?;
        Ok(outcome.exit)
    }
}

/// Applies a plan, unless it has nothing to store, and follows its job.
pub(super) fn carry_out(
    client: &Client,
    terminal: &Terminal,
    plan: &Plan,
    note: &Note,
) -> Result<Outcome> {
    if !plan.changed && plan.absorbed_edits == 0 {
        return Ok(Outcome::NO_JOB);
    }
    let submitted = client.apply_plan(id_of(plan)?, note.note.as_deref())?;
    terminal.say("");
    if submitted.job.is_none() {
        terminal.say("Stored. No host had anything to do.");
    }
    follow::submitted(client, terminal, submitted)
}

fn id_of(plan: &Plan) -> Result<&str> {
    plan.id.as_deref().ok_or_else(|| {
        Problem::new("invalid-request", "an offline plan cannot be applied")
            .with_hint("apply the cluster file, or plan it again without --offline".to_owned())
    })
}

/// A cluster file may be JSON too, but has no `stages`. A pipe can be read only once, and counts as a cluster file.
pub(super) fn read_saved_plan(path: &Path) -> Result<Option<Plan>> {
    if !path.is_file() {
        return Ok(None);
    }
    let text = files::read_text(path, MAX_PLAN_MEBIBYTES)?;
    let json = serde_json::from_str::<serde_json::Value>(&text).ok();
    let plan = json
        .filter(|json| json.get("stages").is_some())
        .map(serde_json::from_value);
    plan.transpose()
        .map_err(files::cannot("understand the plan", path))
}
