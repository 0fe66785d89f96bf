//! `howdah alert silence`.

use howdah_model::{ClusterName, HostName, RoleType, RuleName, Sid, SilenceId};
use howdah_protocol::alert::{AlertMatch, NewSilence};

use crate::terminal::Terminal;
use crate::{Result, connect, view};

#[derive(clap::Subcommand)]
pub(super) enum Silence {
    /// List the silences that have not ended
    List,
    /// Silence the alerts that agree with every option given, or with none the whole cluster
    Add {
        /// Those of this service and its roles
        #[arg(long)]
        service: Option<Sid>,
        /// Those of roles of this type
        #[arg(long, value_name = "TYPE")]
        role: Option<RoleType>,
        /// Those of this host and its roles
        #[arg(long)]
        host: Option<HostName>,
        /// Those of this rule
        #[arg(long)]
        rule: Option<RuleName>,
        /// How long it lasts
        #[arg(long = "for", value_name = "TIME", default_value = "2h", value_parser = super::seconds)]
        seconds: u32,
        /// Say why
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// End a silence now
    End { id: SilenceId },
}

impl Silence {
    pub(super) fn run(self, cluster: Option<&ClusterName>, terminal: &Terminal) -> Result<()> {
        let client = connect::to_running_server()?;
        match self {
            Self::List => {
                let silences = client.silences(cluster)?;
                terminal.result(&silences, &view::alert::silences(&silences))
            }
            Self::Add {
                service,
                role,
                host,
                rule,
                seconds,
                note,
            } => {
                let silence = client.add_silence(&NewSilence {
                    cluster: cluster.cloned(),
                    matches: AlertMatch {
                        service,
                        role,
                        host,
                        rule,
                    },
                    seconds,
                    note: note.unwrap_or_default(),
                })?;
                terminal.result(
                    &silence,
                    &view::alert::silences(std::slice::from_ref(&silence)),
                )
            }
            Self::End { id } => {
                client.end_silence(id)?;
                terminal.done(format!("Ended silence {id}."))
            }
        }
    }
}
