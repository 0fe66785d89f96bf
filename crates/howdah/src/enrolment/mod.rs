//! From machines with only SSH to enrolled agents.
//!
//! Each machine has a thread of its own. The terminal stays with the caller's thread, which shows
//! their progress and asks their questions one at a time.

mod advice;
mod install;
mod targets;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{env, fs, thread};

use howdah_client::Client;
use howdah_model::HostName;
use howdah_protocol::error::Problem;
use howdah_protocol::plan::PlanRequest;
use howdah_remote::{Connection, Ssh};

use self::install::Installer;
pub(crate) use self::targets::{
    Need, Target, known_hosts, of_cluster_file, refuse_repeats, triage,
};
use crate::files::{self, cannot};
use crate::terminal::Terminal;
use crate::terminal::text::Text;
use crate::view::{count, enrolment as view};
use crate::{Result, cluster_file};

pub(crate) const SUDO_PASSWORD_VARIABLE: &str = "HOWDAH_SUDO_PASSWORD";
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(next_help_heading = "Adding hosts over SSH")]
pub(crate) struct SshOptions {
    /// Trust and record the key of a host that is not known yet
    #[arg(long)]
    accept_new_host_keys: bool,
    /// Read the password for sudo from this file, rather than from HOWDAH_SUDO_PASSWORD or the terminal
    #[arg(long, value_name = "FILE")]
    sudo_password_file: Option<PathBuf>,
    /// Use this file in place of ~/.ssh/config
    #[arg(long, value_name = "FILE")]
    ssh_config: Option<PathBuf>,
    /// How many hosts to work on at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u8).range(1..=128))]
    parallel: u8,
    /// The hosts' server is lost, and this one takes its place. Their roles run on
    #[arg(long)]
    pub recover: bool,
}

impl SshOptions {
    fn sudo_password(&self) -> Result<Option<String>> {
        let password = match &self.sudo_password_file {
            Some(file) => Some(files::read_secret(file)?),
            None => env::var(SUDO_PASSWORD_VARIABLE).ok(),
        };
        match password {
            Some(password) if password.contains(['\n', '\r']) => Err(Problem::new(
                "invalid-request",
                "the password for sudo has more than one line",
            )),
            password => Ok(password),
        }
    }
}

/// What became of one target. Its agent is connected, unless it failed.
pub(crate) struct Enrolled<'a> {
    pub target: &'a Target,
    pub outcome: Result<HostName>,
}

impl Enrolled<'_> {
    /// Whether it has had an agent, and now answers neither through that nor through SSH.
    fn is_lost(&self) -> bool {
        let failure = self.outcome.as_ref().err();
        self.target.need == Need::Repair && failure.is_some_and(|it| it.code == advice::UNREACHABLE)
    }
}

/// What a machine's thread tells the caller's, or wants of it.
enum Event<'a> {
    Progress(usize, &'static str),
    Finished(usize, Result<HostName>),
    LogIn(
        &'a Target,
        mpsc::Sender<howdah_remote::Result<Connection<'a>>>,
    ),
    SudoPassword(mpsc::Sender<Option<String>>),
}

/// The hosts of a cluster file that say `ssh` and are not connected. It asks only the server.
pub(crate) fn pending(client: &Client, request: &PlanRequest) -> Result<Vec<Target>> {
    let file = cluster_file::parse_if_sound(request);
    let mut targets = file.as_ref().map(of_cluster_file).unwrap_or_default();
    refuse_repeats(&targets)?;
    triage(client, &mut targets)?;
    targets.retain(|target| target.need != Need::Nothing);
    Ok(targets)
}

/// Gives an agent to each host of a cluster file that needs one, once the user has agreed.
pub(crate) fn prepare(
    client: &Client,
    terminal: &Terminal,
    options: &SshOptions,
    request: &PlanRequest,
    already_agreed: bool,
) -> Result<()> {
    let targets = pending(client, request)?;
    if targets.is_empty() {
        return Ok(());
    }
    // A file with mistakes touches no machine. But nothing can be planned before a repair.
    if targets.iter().all(|target| target.need == Need::Add) {
        client.create_plan(request)?;
    }
    if !already_agreed {
        terminal.progress(&view::pending(&targets));
        let consequence = format!("installs the agent on {}", count(targets.len(), "host"));
        terminal.confirm(&consequence, false)?;
    }
    let mut enrolled = enrol(client, terminal, options, &targets)?;
    terminal.say("");
    // The plan passes over such a host, as over any that is away, and warns of it.
    enrolled.retain(|host| !host.is_lost());
    failure(&enrolled).map_or(Ok(()), Err)
}

/// Installs and enrols the agents, and waits until they are connected. One failure stops no other.
pub(crate) fn enrol<'a>(
    client: &Client,
    terminal: &Terminal,
    options: &SshOptions,
    targets: &'a [Target],
) -> Result<Vec<Enrolled<'a>>> {
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let password = options.sudo_password()?;
    let program = Path::new(howdah_agent::OWN_PROGRAM);
    let installer = Installer {
        client,
        ssh: Ssh {
            config: options.ssh_config.clone(),
            accept_new_keys: options.accept_new_host_keys,
        },
        program: fs::read(program).map_err(cannot("read", program))?,
        can_ask: terminal.can_ask(),
        recover: options.recover,
    };
    terminal.progress(&view::beginning(targets));

    let queue = Mutex::new(targets.iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let (sender, events) = mpsc::channel();
    let mut outcomes = thread::scope(|scope| {
        for _ in 0..targets.len().min(options.parallel.into()) {
            let (sender, installer) = (sender.clone(), &installer);
            scope.spawn(move || {
                while let Some((index, target)) = next() {
                    let outcome = installer.install(index, target, &sender);
                    let _ = sender.send(Event::Finished(index, outcome));
                }
            });
        }
        drop(sender);
        attend(events, terminal, &installer.ssh, targets, password)
    });
    let enrolled = targets.iter().enumerate().map(|(index, target)| Enrolled {
        target,
        outcome: outcomes.remove(&index).expect("every thread has finished"),
    });
    Ok(enrolled.collect())
}

/// Serves the threads until all have ended.
fn attend<'a>(
    events: mpsc::Receiver<Event<'a>>,
    terminal: &Terminal,
    ssh: &'a Ssh,
    targets: &[Target],
    mut password: Option<String>,
) -> BTreeMap<usize, Result<HostName>> {
    let mut board = terminal.board();
    let (mut running, mut outcomes) = (BTreeMap::new(), BTreeMap::new());
    let mut may_ask = password.is_none() && terminal.can_ask();
    loop {
        let mut news = Text::default();
        match events.recv_timeout(REDRAW_INTERVAL) {
            Ok(Event::Progress(index, step)) => drop(running.insert(index, step)),
            Ok(Event::Finished(index, outcome)) => {
                running.remove(&index);
                news = view::ending(&targets[index], &outcome);
                outcomes.insert(index, outcome);
            }
            Ok(Event::LogIn(target, reply)) => {
                board.show(&news, &Text::default());
                let _ = reply.send(ssh.connect_on_terminal(&target.destination));
            }
            Ok(Event::SudoPassword(reply)) => {
                if std::mem::take(&mut may_ask) {
                    board.show(&news, &Text::default());
                    password = terminal.password("Password for sudo on the hosts").ok();
                }
                let _ = reply.send(password.clone());
            }
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => return outcomes,
        }
        let steps = running
            .iter()
            .map(|(&index, &step)| (&targets[index], step));
        board.show(&news, &view::running(steps));
    }
}

/// One problem that names every host that failed, each with its cause.
pub(crate) fn failure(enrolled: &[Enrolled<'_>]) -> Option<Problem> {
    let failed = enrolled
        .iter()
        .filter_map(|host| Some((host.target, host.outcome.as_ref().err()?)));
    view::failure(&Vec::from_iter(failed), enrolled.len())
}
