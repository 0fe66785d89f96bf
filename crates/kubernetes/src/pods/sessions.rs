//! Commands that a user runs in a role's first container through `howdah exec`.
//!
//! Kubernetes passes no environment, puts the arguments in a URL that its audit log keeps, and
//! lets a command run on when its caller has gone. So the command and its environment go first, as
//! input, into a private file, which then holds the process id by which the command is ended.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::SinkExt as _;
use howdah_model::{Digest, HostName};
use howdah_protocol::Bytes;
use howdah_protocol::runtime::RoleAt;
use howdah_protocol::session::{
    IDLE_SECONDS, Intake, PseudoTerminal, SessionAnswer, SessionCall, SessionInput, SessionOutput,
    WindowSize,
};
use howdah_protocol::task::{Command, Invocation};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::api::{AttachParams, AttachedProcess, TerminalSize};
use tokio::io::{AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::timeout;

use super::Pods;
use crate::{Api, Error, Result, lock};

const MOST_SESSIONS: usize = 64;
/// How long one call waits for the command.
const PATIENCE: Duration = Duration::from_secs(10);
const CHUNK_BYTES: usize = 64 << 10;
const QUEUED_CHUNKS: usize = 16;
/// In memory, and open to every user of every pod.
const SCRATCH: &str = "/dev/shm";
const NO_PROGRAM: u8 = 127;

#[derive(Clone, Default)]
pub(super) struct Sessions(Arc<Mutex<BTreeMap<Digest, Arc<Session>>>>);

struct Session {
    /// Absent once the input has ended.
    input: Mutex<Option<mpsc::Sender<Bytes>>>,
    output: tokio::sync::Mutex<mpsc::Receiver<Event>>,
    size: watch::Sender<Option<WindowSize>>,
    called: Notify,
    closed: Notify,
}

enum Event {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    End(Result<u8>),
}

/// One container, in which `sh` can be run.
struct Shell {
    api: Api,
    namespace: String,
    node: HostName,
    pod: String,
    container: String,
}

impl Pods {
    pub(super) async fn answer(
        &self,
        role: &RoleAt,
        key: Digest,
        call: SessionCall,
    ) -> Result<SessionAnswer> {
        let sessions = &self.shared.sessions;
        Ok(match call {
            SessionCall::Open {
                command,
                path,
                terminal,
            } => {
                let shell = self.shell_of(role).await?;
                sessions.open(key, shell, *command, &path, terminal).await?;
                SessionAnswer::Done
            }
            SessionCall::Write(input) => {
                SessionAnswer::Intake(sessions.find(key)?.write(input).await)
            }
            SessionCall::Read => SessionAnswer::Output(sessions.find(key)?.read().await?),
            SessionCall::Close => {
                sessions.find(key)?.closed.notify_one();
                SessionAnswer::Done
            }
        })
    }

    async fn shell_of(&self, role: &RoleAt) -> Result<Shell> {
        let pod = self.pod_of(role).await?;
        let shell = pod.and_then(|pod| {
            let container = pod.containers().next().filter(|first| first.is_running())?;
            Some(Shell {
                api: self.shared.api.clone(),
                namespace: pod.metadata.namespace.clone(),
                node: role.host.clone(),
                pod: pod.metadata.name.clone(),
                container: container.name.clone(),
            })
        });
        shell.ok_or_else(|| {
            let RoleAt { key, host } = role;
            Error::Failed(format!(
                "the command runs in the pod of {}, and none is running on {host}",
                key.role_type
            ))
        })
    }
}

impl Sessions {
    fn find(&self, key: Digest) -> Result<Arc<Session>> {
        let session = lock(&self.0).get(&key).cloned().ok_or_else(|| {
            let why =
                "the command has been ended, since its caller fell silent or the server restarted";
            Error::Failed(why.to_owned())
        })?;
        session.called.notify_one();
        Ok(session)
    }

    async fn open(
        &self,
        key: Digest,
        shell: Shell,
        mut command: Command,
        path: &[String],
        terminal: Option<PseudoTerminal>,
    ) -> Result<()> {
        if lock(&self.0).len() >= MOST_SESSIONS {
            let why = format!("the cluster's pods run {MOST_SESSIONS} commands for users already");
            return Err(Error::Failed(why));
        }
        let kind = terminal.as_ref().map(|terminal| terminal.kind.clone());
        command.env.extend(kind.map(|kind| ("TERM".into(), kind)));
        let file = format!("{SCRATCH}/howdah-{}", key.short());
        shell.prepare(&command, path, &file).await?;
        let arguments = ["-c", r#". "$0""#, &file];
        let process = match shell.attach(&arguments, terminal.is_some()).await {
            Ok(process) => process,
            Err(error) => {
                shell.clear_away(&file, false).await;
                return Err(error);
            }
        };

        let (input, inputs) = mpsc::channel(2);
        let (events, output) = mpsc::channel(QUEUED_CHUNKS);
        let session = Arc::new(Session {
            input: Mutex::new(Some(input)),
            output: tokio::sync::Mutex::new(output),
            size: watch::Sender::new(terminal.map(|terminal| terminal.size)),
            called: Notify::new(),
            closed: Notify::new(),
        });
        lock(&self.0).insert(key, session.clone());
        let sessions = self.clone();
        tokio::spawn(async move {
            let (mut process, mut has_exited) = (process, false);
            let run = async {
                let end = relay(&mut process, inputs, session.size.subscribe(), &events).await;
                has_exited = end.is_ok();
                let _ = events.send(Event::End(end)).await;
                std::future::pending().await
            };
            tokio::select! {
                () = run => {}
                () = session.abandoned() => {}
            }
            lock(&sessions.0).remove(&key);
            shell.clear_away(&file, !has_exited).await;
            // Only now, or the command would take the session's end for that of its input.
            drop(process);
        });
        Ok(())
    }
}

impl Session {
    async fn write(&self, input: SessionInput) -> Intake {
        match input {
            SessionInput::Bytes(bytes) => {
                let Some(queue) = lock(&self.input).clone() else {
                    return Intake::Closed;
                };
                match timeout(PATIENCE, queue.send(bytes)).await {
                    Ok(Ok(())) => {}
                    Ok(Err(_)) => return Intake::Closed,
                    Err(_) => return Intake::Full,
                }
            }
            SessionInput::End => drop(lock(&self.input).take()),
            SessionInput::Resize(size) => drop(self.size.send_replace(Some(size))),
            SessionInput::Heartbeat => {}
        }
        Intake::Taken
    }

    async fn read(&self) -> Result<SessionOutput> {
        let mut events = Vec::new();
        let receive = async {
            let mut output = self.output.lock().await;
            output.recv_many(&mut events, QUEUED_CHUNKS).await
        };
        let _ = timeout(PATIENCE, receive).await;
        let (mut stdout, mut stderr, mut exit) = (Vec::new(), Vec::new(), None);
        for event in events {
            match event {
                Event::Stdout(bytes) => stdout.extend(bytes),
                Event::Stderr(bytes) => stderr.extend(bytes),
                Event::End(end) => exit = Some(end?),
            }
        }
        Ok(SessionOutput {
            stdout: Bytes::new(stdout),
            stderr: Bytes::new(stderr),
            exit,
        })
    }

    async fn abandoned(&self) {
        let idle = Duration::from_secs(IDLE_SECONDS);
        let silence = async { while timeout(idle, self.called.notified()).await.is_ok() {} };
        tokio::select! {
            () = silence => {}
            () = self.closed.notified() => {}
        }
    }
}

impl Shell {
    async fn attach(&self, arguments: &[&str], tty: bool) -> Result<AttachedProcess> {
        let params = AttachParams {
            container: Some(self.container.clone()),
            stdin: true,
            stdout: true,
            stderr: !tty,
            tty,
            max_stdin_buf_size: Some(CHUNK_BYTES),
            max_stdout_buf_size: Some(CHUNK_BYTES),
            max_stderr_buf_size: Some(CHUNK_BYTES),
        };
        let client = self.api.client().clone();
        let pods =
            kube::Api::<k8s_openapi::api::core::v1::Pod>::namespaced(client, &self.namespace);
        let words = [&["sh"], arguments].concat();
        let process = timeout(PATIENCE, pods.exec(&self.pod, words, &params)).await;
        (process.map_err(|_| self.silent())?)
            .map_err(|error| self.api.explain(&self.action(), error))
    }

    fn action(&self) -> String {
        format!("run a command in Pod {}", self.pod)
    }

    /// The API server only passes requests on, so the node is to blame.
    fn silent(&self) -> Error {
        let (action, node) = (self.action(), &self.node);
        Error::Failed(format!("cannot {action}: node {node} does not answer"))
    }

    /// Returns the exit status of a script that ends by itself, and the little that it prints.
    async fn run(&self, script: &str) -> Result<(u8, String)> {
        let mut process = self.attach(&["-s"], false).await?;
        let ((input, inputs), (events, mut output)) = (mpsc::channel(1), mpsc::channel(1));
        let _ = input.try_send(Bytes::new(format!("{script}\nexit\n")));
        let run = async move { relay(&mut process, inputs, watch::channel(None).1, &events).await };
        let collect = async {
            let mut printed = Vec::new();
            while let Some(Event::Stdout(bytes) | Event::Stderr(bytes)) = output.recv().await {
                printed.extend(
                    bytes
                        .into_iter()
                        .take(CHUNK_BYTES.saturating_sub(printed.len())),
                );
            }
            String::from_utf8_lossy(&printed).into_owned()
        };
        let both = timeout(PATIENCE, async { tokio::join!(run, collect) }).await;
        let (status, printed) = both.map_err(|_| self.silent())?;
        Ok((status?, printed))
    }

    async fn prepare(&self, command: &Command, path: &[String], file: &str) -> Result<()> {
        let arguments = match &command.invocation {
            Invocation::Argv(arguments) => arguments.clone(),
            Invocation::Script(script) => vec!["sh".into(), "-c".into(), script.clone()],
        };
        let program = arguments.first().map_or("", String::as_str);
        match self
            .run(&preparation(command, &arguments, path, file))
            .await?
        {
            (0, _) => Ok(()),
            (NO_PROGRAM, offered) => {
                let offered = Vec::from_iter(offered.lines()).join(", ");
                let offered = if offered.is_empty() { "none" } else { &offered };
                Err(Error::Failed(format!(
                    "there is no command `{program}` in pod {}; the service's client has {offered}",
                    self.pod
                )))
            }
            (_, printed) => Err(Error::Failed(format!(
                "cannot prepare the command in pod {}: {}",
                self.pod,
                printed.trim()
            ))),
        }
    }

    /// A failure leaves at most what the pod's end takes away.
    async fn clear_away(&self, file: &str, may_run: bool) {
        let stop = r#"read -r pid <"$file" && [ "$pid" -gt 1 ] && kill -s TERM -- "-$pid" &&
            for _ in 1 2 3 4 5; do sleep 1; kill -s 0 -- "-$pid" || break; done &&
            kill -s KILL -- "-$pid""#;
        let stop = if may_run { stop } else { ":" };
        let _ = (self.run(&format!("file={file}\n{stop}\nrm -f \"$file\""))).await;
    }
}

/// A script that looks for the program, and writes to `file` what runs it.
fn preparation(command: &Command, arguments: &[String], path: &[String], file: &str) -> String {
    let words = |words: &[String]| Vec::from_iter(words.iter().map(|it| quoted(it))).join(" ");
    let variables = command
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let mut setting = String::from_iter(variables.map(|it| format!("export {}\n", quoted(&it))));
    for directory in path.iter().rev() {
        setting += &format!("PATH={}:$PATH\n", quoted(directory));
    }
    let directory = quoted(&command.dir.to_string_lossy());
    setting += &format!("export PATH\ncd {directory} 2>/dev/null\n");
    // The braces have it read whole before it overwrites itself.
    let launch = format!(
        "{{\necho $$ >{file}\n{setting}exec {}\n}}\n",
        words(arguments)
    );
    format!(
        r#"{setting}if ! command -v {program} >/dev/null; then
            for directory in {path}; do for it in "$directory"/*; do
                [ -f "$it" ] && [ -x "$it" ] && echo "${{it##*/}}"
            done; done
            exit {NO_PROGRAM}
        fi
        umask 077; set -C; printf %s {launch} >{file}"#,
        program = words(&arguments[..arguments.len().min(1)]),
        path = words(path),
        launch = quoted(&launch),
    )
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Returns the exit status once all output has been passed on.
async fn relay(
    process: &mut AttachedProcess,
    inputs: mpsc::Receiver<Bytes>,
    mut sizes: watch::Receiver<Option<WindowSize>>,
    events: &mpsc::Sender<Event>,
) -> Result<u8> {
    let (stdin, terminal) = (process.stdin(), process.terminal_size());
    let resize = async {
        let mut terminal = terminal?;
        loop {
            let WindowSize { rows, columns } = (*sizes.borrow_and_update())?;
            let (width, height) = (columns, rows);
            terminal.send(TerminalSize { width, height }).await.ok()?;
            sizes.changed().await.ok()?;
        }
    };
    let attend = async {
        let _: (_, Option<()>) = tokio::join!(feed(inputs, stdin), resize);
        std::future::pending().await
    };
    let (stdout, stderr, status) = (process.stdout(), process.stderr(), process.take_status());
    let finish = async {
        tokio::join!(
            drain(stdout, Event::Stdout, events),
            drain(stderr, Event::Stderr, events),
        );
        status?.await
    };
    let status = tokio::select! {
        status = finish => status,
        () = attend => None,
    };
    exit_status(status.ok_or_else(|| Error::Failed("the connection to the pod was lost".into()))?)
}

async fn feed(mut inputs: mpsc::Receiver<Bytes>, stdin: Option<impl AsyncWrite + Unpin>) {
    let Some(mut stdin) = stdin else {
        return;
    };
    while let Some(bytes) = inputs.recv().await {
        if stdin.write_all(&bytes).await.is_err() {
            return;
        }
    }
    let _ = stdin.shutdown().await;
}

async fn drain(
    stream: Option<impl AsyncRead + Unpin>,
    event: fn(Vec<u8>) -> Event,
    events: &mpsc::Sender<Event>,
) {
    let Some(mut stream) = stream else {
        return;
    };
    let mut buffer = vec![0; CHUNK_BYTES];
    while let Ok(length @ 1..) = stream.read(&mut buffer).await {
        let _ = events.send(event(buffer[..length].to_vec())).await;
    }
}

fn exit_status(status: Status) -> Result<u8> {
    if status.status.as_deref() == Some("Success") {
        return Ok(0);
    }
    let causes = status.details.and_then(|details| details.causes);
    let mut causes = causes.into_iter().flatten();
    let code = causes.find(|cause| cause.reason.as_deref() == Some("ExitCode"));
    let code = code.and_then(|cause| cause.message?.parse().ok());
    code.ok_or_else(|| Error::Failed(status.message.unwrap_or_default()))
}
