//! `howdah alert receiver`. Secrets come from files, so that none is in an argument list.

use std::path::{Path, PathBuf};

use howdah_model::{ClusterName, ReceiverName};
use howdah_protocol::account::Credential;
use howdah_protocol::alert::AlertSeverity;
use howdah_protocol::receiver::{
    Destination, HttpDestination, MailDestination, MailEncryption, ReceiverSettings,
};

use crate::terminal::Terminal;
use crate::{Result, connect, files, view};

#[derive(clap::Subcommand)]
pub(super) enum Receiver {
    /// List receivers, with their queues and any failure
    List,
    /// Add or replace a receiver. With --cluster it hears only of that cluster
    #[command(subcommand)]
    Set(Kind),
    /// Send a receiver a test alert, and say whether it took it
    Test { name: ReceiverName },
    /// Remove a receiver, with whatever it has yet to be told
    Remove { name: ReceiverName },
}

#[derive(clap::Subcommand)]
pub(super) enum Kind {
    /// POST alerts as JSON
    Webhook(Http),
    /// Pass alerts on to a Prometheus Alertmanager
    Alertmanager(Http),
    /// Send alerts as e-mail
    Email(Mail),
}

#[derive(clap::Args, Clone)]
struct Common {
    name: ReceiverName,
    /// The least that it hears of: warning or critical
    #[arg(long, default_value_t)]
    severity: AlertSeverity,
}

#[derive(clap::Args)]
pub(super) struct Http {
    #[command(flatten)]
    common: Common,
    #[arg(required_unless_present = "url_file")]
    url: Option<String>,
    /// Read the URL from this file, since it holds a secret
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    url_file: Option<PathBuf>,
    /// Send the bearer token that is in this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Mail {
    #[command(flatten)]
    common: Common,
    /// The recipients
    #[arg(required = true, value_name = "ADDRESS")]
    to: Vec<String>,
    /// The sender
    #[arg(long, value_name = "ADDRESS")]
    from: String,
    /// The SMTP server
    #[arg(long, value_name = "HOST")]
    server: String,
    /// [default: 587, 465 or 25, by the encryption]
    #[arg(long)]
    port: Option<u16>,
    #[arg(long, value_enum, default_value = "starttls")]
    encryption: Encryption,
    /// Log in as this user
    #[arg(long, requires = "password_file")]
    user: Option<String>,
    /// The file that holds the user's password
    #[arg(long, value_name = "FILE", requires = "user")]
    password_file: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Encryption {
    Starttls,
    Tls,
    None,
}

impl Receiver {
    pub(super) fn run(self, cluster: Option<&ClusterName>, terminal: &Terminal) -> Result<()> {
        let client = connect::to_running_server()?;
        match self {
            Self::List => {
                let receivers = client.receivers()?;
                terminal.result(&receivers, &view::alert::receivers(&receivers))
            }
            Self::Set(kind) => {
                let Common { name, severity } = kind.common().clone();
                let settings = ReceiverSettings {
                    destination: kind.read()?,
                    cluster: cluster.cloned(),
                    severity,
                };
                client.set_receiver(&name, &settings)?;
                terminal.done(format!(
                    "Set receiver {name}. Try it with `howdah alert receiver test {name}`."
                ))
            }
            Self::Test { name } => {
                client.test_receiver(&name)?;
                terminal.done(format!("Receiver {name} took a test alert."))
            }
            Self::Remove { name } => {
                client.remove_receiver(&name)?;
                terminal.done(format!("Removed receiver {name}."))
            }
        }
    }
}

impl Kind {
    fn common(&self) -> &Common {
        match self {
            Self::Webhook(http) | Self::Alertmanager(http) => &http.common,
            Self::Email(mail) => &mail.common,
        }
    }

    fn read(self) -> Result<Destination> {
        Ok(match self {
            Self::Webhook(http) => Destination::Webhook(http.read()?),
            Self::Alertmanager(http) => Destination::Alertmanager(http.read()?),
            Self::Email(mail) => Destination::Email(MailDestination {
                server: mail.server,
                port: mail.port,
                encryption: match mail.encryption {
                    Encryption::Starttls => MailEncryption::StartTls,
                    Encryption::Tls => MailEncryption::Tls,
                    Encryption::None => MailEncryption::None,
                },
                user: mail.user,
                password: secret_in(mail.password_file.as_deref())?,
                from: mail.from,
                to: mail.to,
            }),
        })
    }
}

impl Http {
    fn read(self) -> Result<HttpDestination> {
        let given = || Credential::new(self.url.unwrap_or_default());
        Ok(HttpDestination {
            url: secret_in(self.url_file.as_deref())?.unwrap_or_else(given),
            token: secret_in(self.token_file.as_deref())?,
        })
    }
}

fn secret_in(file: Option<&Path>) -> Result<Option<Credential>> {
    Ok(file
        .map(files::read_secret)
        .transpose()?
        .map(Credential::new))
}
