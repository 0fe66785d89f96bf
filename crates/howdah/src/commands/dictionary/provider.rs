//! `howdah dictionary provider`. A token comes from a file, so that it is in no argument list.

use std::path::{self, Path, PathBuf};

use howdah_model::{ProjectName, ProviderName};
use howdah_protocol::account::Credential;
use howdah_protocol::dictionary::{NewProvider, ProviderSettings, ProviderStatus, ProxySettings};
use howdah_protocol::error::Problem;

use crate::files::{self, cannot};
use crate::terminal::Terminal;
use crate::{Exit, Result, connect, view};

#[derive(clap::Subcommand)]
pub(crate) enum Provider {
    /// List providers in their order of precedence, with whatever is wrong with each
    List,
    /// Add a folder of definition files, or a proxy to a Glance or a Howdah
    Add(Add),
    /// Read a provider now
    Refresh { name: ProviderName },
    /// Remove a provider, and with it its namespaces
    Remove { name: ProviderName },
}

#[derive(clap::Args)]
pub(crate) struct Add {
    name: ProviderName,
    /// A folder on the server's machine, or the URL of a Glance. A Howdah's ends in /glance
    #[arg(value_name = "DIR|URL")]
    location: String,
    /// Take the place of a provider of that name, as when its token has expired
    #[arg(long)]
    replace: bool,
    #[command(flatten, next_help_heading = "For a URL")]
    proxy: Proxy,
}

#[derive(clap::Args, Default, PartialEq)]
struct Proxy {
    /// Log in with the token that is in this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust this authority, as `howdah host authority` prints it there
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Also take the private namespaces that the token may read, and give them to this project
    #[arg(long, value_name = "PROJECT")]
    private_to: Option<ProjectName>,
    /// How long an answer is used [default: 60]
    #[arg(long, value_name = "SECONDS")]
    cache_seconds: Option<u32>,
}

impl Provider {
    pub(super) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let report = |status: ProviderStatus| {
            let text = view::dictionary::providers(std::slice::from_ref(&status));
            terminal.result(&status, &text)?;
            Ok(match status {
                ProviderStatus {
                    failure: Some(_), ..
                } => Exit::Failed,
                _ if status.problems.is_empty() => Exit::Done,
                _ => Exit::DoneWithWarnings,
            })
        };
        match self {
            Self::List => {
                let providers = connect::to_running_server()?.providers()?;
                terminal.result(&providers, &view::dictionary::providers(&providers))?;
                Ok(Exit::Done)
            }
            Self::Add(add) => {
                let new = add.read()?;
                report(connect::starting_server(terminal, &[])?.add_provider(&new)?)
            }
            Self::Refresh { name } => {
                report(connect::to_running_server()?.refresh_provider(&name)?)
            }
            Self::Remove { name } => {
                connect::to_running_server()?.remove_provider(&name)?;
                terminal.done(format!("Removed provider {name}."))?;
                Ok(Exit::Done)
            }
        }
    }
}

impl Add {
    fn read(self) -> Result<NewProvider> {
        let settings = if self.location.contains("://") {
            ProviderSettings::Proxy(self.proxy.read(self.location)?)
        } else if self.proxy == Proxy::default() {
            let folder = Path::new(&self.location);
            let absolute = path::absolute(folder).map_err(cannot("find", folder))?;
            ProviderSettings::Folder(absolute.display().to_string())
        } else {
            let message = "those options are for a URL, which starts with https:// or http://";
            return Err(Problem::new("invalid-request", message));
        };
        Ok(NewProvider {
            name: self.name,
            settings,
            replace: self.replace,
        })
    }
}

impl Proxy {
    fn read(self, url: String) -> Result<ProxySettings> {
        let token = self.token_file.as_deref().map(files::read_secret);
        let authorities = self.ca_file.map(|file| files::read_text(&file, 1));
        Ok(ProxySettings {
            url,
            token: token.transpose()?.map(|it| Credential::new(it.trim())),
            authorities: authorities.transpose()?,
            private_to: self.private_to,
            cache_seconds: self.cache_seconds,
        })
    }
}
