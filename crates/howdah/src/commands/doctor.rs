//! `howdah doctor`.

use std::fs::File;
use std::io::{self, Read as _, Seek as _, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use howdah_protocol::alert::AlertSeverity;
use howdah_protocol::doctor::{Ailment, Diagnosis, SupportBundle};
use howdah_protocol::error::Problem;

use super::Scope;
use crate::files::{Draft, cannot};
use crate::home::Home;
use crate::terminal::Terminal;
use crate::{Exit, Result, connect, view};

const FOLDER: &str = "howdah-support";
const SERVER_LOG_BYTES: u64 = 1 << 20;
const SERVER_LOG_LINES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Also write a support bundle: a .tar.gz of status, jobs, alerts and logs, with no secrets
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Exit with 4 if anything is wrong
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    scope: Scope,
}

impl Doctor {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let is_bundle = |file| first_path(file).is_some_and(|path| path.starts_with(FOLDER));
        let draft =
            (self.out.as_deref()).map(|out| Draft::beside(out, "a support bundle", is_bundle));
        let draft = draft.transpose()?;
        let server_log = local_server_log();
        let SupportBundle {
            diagnosis,
            mut files,
        } = match self.consult() {
            Err(problem) if matches!(&*problem.code, "no-server" | "unreachable") => {
                without_server(problem, server_log.as_deref())
            }
            answer => answer?,
        };
        let report = view::doctor::report(&diagnosis);
        terminal.result(&diagnosis, &report)?;

        if let Some((draft, out)) = draft.zip(self.out) {
            files.insert("diagnosis.txt".to_owned(), report.render(false));
            files.extend(server_log.map(|log| ("server.log".to_owned(), log)));
            write_archive(draft.file(), &files).map_err(cannot("write", &out))?;
            draft.publish()?;
            terminal.say(format!(
                "Wrote {}. It names hosts and users and quotes logs, so look through it before you share it.",
                out.display()
            ));
        }
        Ok(match self.check && !diagnosis.ailments.is_empty() {
            true => Exit::CheckFailed,
            false => Exit::Done,
        })
    }

    fn consult(&self) -> Result<SupportBundle> {
        let (client, cluster) = (connect::to_running_server()?, self.scope.cluster());
        Ok(match self.out {
            Some(_) => client.support_bundle(cluster)?,
            None => SupportBundle {
                diagnosis: client.diagnose(cluster)?,
                ..SupportBundle::default()
            },
        })
    }
}

/// A server that is not there is a finding, and no failure of the doctor.
fn without_server(problem: Problem, log: Option<&str>) -> SupportBundle {
    let problem = connect::advise(problem);
    let lines = Vec::from_iter(log.unwrap_or_default().lines().map(String::from));
    let ailment = Ailment {
        code: problem.code,
        severity: AlertSeverity::Critical,
        cluster: None,
        problem: problem.message,
        evidence: lines[lines.len().saturating_sub(SERVER_LOG_LINES_SHOWN)..].to_vec(),
        fix: (problem.hint).unwrap_or_else(|| "start it, and see that it can be reached".into()),
    };
    SupportBundle {
        diagnosis: Diagnosis {
            ailments: vec![ailment],
            unchecked: vec!["everything else, which takes the server".to_owned()],
        },
        ..SupportBundle::default()
    }
}

/// Its end, if the server in use is this home's.
fn local_server_log() -> Option<String> {
    let home = Home::locate()
        .ok()
        .filter(|_| connect::selected_url().is_none())?;
    let mut file = File::open(home.server_log()).ok()?;
    let start = file.metadata().ok()?.len().saturating_sub(SERVER_LOG_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::new();
    file.take(SERVER_LOG_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn write_archive<'a>(
    out: &File,
    files: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> io::Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(out, Compression::default()));
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(now.as_secs());
        archive.append_data(&mut header, Path::new(FOLDER).join(path), text.as_bytes())?;
    }
    archive.into_inner()?.finish().map(drop)
}

fn first_path(archive: File) -> Option<PathBuf> {
    let mut archive = tar::Archive::new(GzDecoder::new(archive));
    let entry = archive.entries().ok()?.next()?.ok()?;
    Some(entry.path().ok()?.into_owned())
}
