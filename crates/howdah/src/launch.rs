//! Starts the local server in the background.

use std::env;
use std::fs::{File, OpenOptions};
use std::io::{self, Read as _, Seek as _, SeekFrom};
use std::os::unix::fs::OpenOptionsExt as _;
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use howdah_client::{Client, Error};
use howdah_protocol::error::Problem;

use crate::connect::{Credentials, SOURCE_TOKEN_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE};
use crate::enrolment::SUDO_PASSWORD_VARIABLE;
use crate::files::cannot;
use crate::home::Home;
use crate::listener::LISTEN_VARIABLE;
use crate::terminal::Terminal;
use crate::{Result, fetch_settings};

const PATIENCE: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(15);

/// Returns once the local server answers, starting it if none lives.
///
/// When commands race, each may start one. The lock lets one server live, and all wait for that.
/// A new server, and so its agents, get this command's environment less `secret_variables`.
pub(crate) fn ensure_server(
    home: &Home,
    terminal: &Terminal,
    secret_variables: &[&str],
) -> Result<Client> {
    let deadline = Instant::now() + PATIENCE;
    let log = home.server_log();
    let log_start = log.metadata().map_or(0, |log| log.len());
    let failure = |what: &str| {
        let tail = last_lines(&log, log_start).unwrap_or_default();
        Problem::new(
            "server-failed",
            format!("the local server {what}\n{tail}").trim_end(),
        )
        .with_hint(format!("its log is {}", log.display()))
    };

    let mut child: Option<Child> = None;
    while Instant::now() < deadline {
        // Looked at before the lock: a child that lost the race has ended, but a server lives.
        let ended = child
            .as_mut()
            .and_then(|child| child.try_wait().ok().flatten());
        if let Some(credentials) = Credentials::local(home)? {
            let client = credentials.client()?;
            match client.clusters() {
                Ok(_) | Err(Error::Refused(_)) => {
                    fetch_settings::save(home)?;
                    mention_replaced_binary(home, terminal);
                    mention_unheard_listen(home, terminal);
                    return Ok(client);
                }
                // It is on its way out.
                Err(Error::Unreachable { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        } else if !home.is_locked()? {
            if let Some(status) = ended {
                return Err(failure(&format!("ended while starting ({status})")));
            }
            if child.is_none() {
                child = Some(spawn(home, secret_variables)?);
                terminal.say(format!(
                    "Starting the local server in {}",
                    home.root().display()
                ));
            }
        }
        sleep(POLL_INTERVAL);
    }
    Err(failure(&format!(
        "did not answer within {} s",
        PATIENCE.as_secs()
    )))
}

/// After a rebuild or an upgrade, the server still has its old code and bundled packs.
fn mention_replaced_binary(home: &Home, terminal: &Terminal) {
    let Some(server) = home.last_server() else {
        return;
    };
    let program = std::fs::read_link(format!("/proc/{}/exe", server.pid)).unwrap_or_default();
    if program.to_string_lossy().ends_with(" (deleted)") {
        terminal.say(format!(
            "The server runs a binary that has been replaced. To use the new one, run `kill {}` and repeat this command; services keep running.",
            server.pid
        ));
    }
}

/// Its first join token would then open the listener on every address.
fn mention_unheard_listen(home: &Home, terminal: &Terminal) {
    if env::var_os(LISTEN_VARIABLE).is_some()
        && !home.listener_settings().exists()
        && let Some(server) = home.last_server()
    {
        terminal.say(format!(
            "The server was started without {LISTEN_VARIABLE}. For that to count, run `kill {}` and repeat this command; services keep running.",
            server.pid
        ));
    }
}

fn spawn(home: &Home, secret_variables: &[&str]) -> Result<Child> {
    home.create()?;
    let log_path = home.server_log();
    let open_log = || {
        let mut options = OpenOptions::new();
        options.append(true).create(true).mode(0o600);
        options.open(&log_path).map_err(cannot("open", &log_path))
    };
    let program = env::current_exe().map_err(cannot("find", Path::new("howdah")))?;

    let mut command = Command::new(&program);
    for name in secret_variables {
        command.env_remove(name);
    }
    command
        .args(["server", "--background"])
        .current_dir(home.root())
        .env("HOWDAH_HOME", home.root())
        .env_remove(URL_VARIABLE)
        .env_remove(TOKEN_VARIABLE)
        .env_remove(SOURCE_TOKEN_VARIABLE)
        .env_remove(SUDO_PASSWORD_VARIABLE)
        .stdin(Stdio::null())
        .stdout(open_log()?)
        .stderr(open_log()?);
    if let Some(Ok(cache)) = env::var_os("HOWDAH_CACHE").map(std::path::absolute) {
        command.env("HOWDAH_CACHE", cache);
    }
    // SAFETY: the closure makes one system call, which is async-signal-safe, and allocates nothing.
    #[expect(unsafe_code)]
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    command.spawn().map_err(cannot("run", &program))
}

/// The last lines of what was written after the offset `start`.
fn last_lines(path: &Path, start: u64) -> io::Result<String> {
    const MOST_BYTES: u64 = 8 << 10;
    const MOST_LINES: usize = 15;

    let mut file = File::open(path)?;
    let near_end = file.metadata()?.len().saturating_sub(MOST_BYTES);
    file.seek(SeekFrom::Start(start.max(near_end)))?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().collect();
    Ok(lines[lines.len().saturating_sub(MOST_LINES)..].join("\n"))
}
