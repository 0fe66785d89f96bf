//! `howdah agent node`: what a privileged pod runs to act on its node as on a whole machine.

use std::net::IpAddr;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use howdah_model::HostName;
use howdah_protocol::error::Problem;
use howdah_protocol::host::JoinToken;
use howdah_protocol::kubernetes::NOTHING_TO_RUN;

use crate::Result;
use crate::agent_service::{self, PROGRAM};
use crate::commands::daemons::{failed, start_logging};
use crate::files::{self, cannot};

/// The checksum of the binary that an image last brought. While the image stays the same, a
/// binary that `howdah host upgrade` has put in its place stays too.
const BROUGHT: &str = "/opt/howdah/bin/.brought";
/// Absent on a node that joined a server by itself, and whose agent is so not a pod's to remove.
const JOINED: &str = "/opt/howdah/bin/.joined";
const OTHER_AGENT_PAUSE: Duration = Duration::from_secs(2);

#[derive(clap::Subcommand)]
pub(super) enum Node {
    /// Join if there is a token, and become the node's agent
    Serve {
        #[arg(long)]
        name: HostName,
        #[arg(long)]
        address: IpAddr,
        /// It need not exist
        #[arg(long)]
        token_file: PathBuf,
    },
    /// Undo that. Data stays
    Leave,
}

impl Node {
    pub(super) fn run(self) -> Result<()> {
        start_logging();
        match self {
            Self::Serve {
                name,
                address,
                token_file,
            } => serve(name, address, &token_file),
            Self::Leave => leave(),
        }
    }
}

fn leave() -> Result<()> {
    let root = Path::new("/");
    howdah_agent::enter_node().map_err(failed)?;
    if !Path::new(JOINED).exists() && howdah_agent::membership(root).map_err(failed)?.is_some() {
        std::process::exit(NOTHING_TO_RUN);
    }
    super::leave(root, true)?;
    files::remove(BROUGHT.as_ref())?;
    files::remove(JOINED.as_ref())
}

fn serve(name: HostName, address: IpAddr, token_file: &Path) -> Result<()> {
    let root = Path::new("/");
    let token = token_file
        .exists()
        .then(|| read_token(token_file))
        .transpose()?;
    howdah_agent::enter_node().map_err(failed)?;
    if let Some(pid) = howdah_agent::running_pid(root) {
        tracing::info!("the node has an agent of its own, process {pid}; waiting for it to end");
        while howdah_agent::running_pid(root).is_some() {
            std::thread::sleep(OTHER_AGENT_PAUSE);
        }
    }
    let had_joined = howdah_agent::membership(root).map_err(failed)?.is_some();
    if token.is_some() && !had_joined {
        agent_service::put(JOINED, io::empty(), 0o644)?;
    }
    let joined = token.map(|token| {
        howdah_agent::join(howdah_agent::Join {
            root: root.to_owned(),
            token,
            name: Some(name),
            servers: Vec::new(),
            address: Some(address),
            recover: false,
        })
    });
    match joined {
        Some(Ok(_)) => {}
        // The token may be the one with which it joined before.
        Some(Err(problem)) if had_joined && problem.code != "conflict" => {
            tracing::warn!("{problem}")
        }
        Some(Err(problem)) if problem.code == "unreachable" => {
            return Err(problem.with_hint(
                "open the server's port to the node, or start the server with HOWDAH_ADVERTISE set to an address that nodes can reach".to_owned(),
            ));
        }
        Some(Err(problem)) => return Err(problem),
        None if had_joined => {}
        None => {
            return Err(
                Problem::new("not-joined", "this node has not joined a server")
                    .with_hint("run `howdah kubernetes install`".to_owned()),
            );
        }
    }
    bring_program()?;
    let error = Command::new(PROGRAM).arg("agent").exec();
    Err(cannot("run", PROGRAM.as_ref())(error)
        .with_hint("a node needs the C library that this Howdah was built for".to_owned()))
}

fn read_token(file: &Path) -> Result<JoinToken> {
    (files::read_secret(file)?.parse()).map_err(cannot("use", file))
}

fn bring_program() -> Result<()> {
    let own = howdah_agent::own_build()
        .map_err(failed)?
        .sha256
        .to_string();
    if fs::read_to_string(BROUGHT).is_ok_and(|last| last == own) && Path::new(PROGRAM).exists() {
        return Ok(());
    }
    agent_service::install_program()?;
    agent_service::put(BROUGHT, own.as_bytes(), 0o644)
}
