//! `howdah client`: a service's settings for clients on other machines.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::PathBuf;

use flate2::read::GzDecoder;
use howdah_control::client_archive::{MARK, files_of, tarball};
use howdah_model::{HostName, Sid};
use howdah_protocol::client::ClientFile;
use howdah_protocol::error::Problem;
use serde_json::json;
use zip::write::SimpleFileOptions;

use super::Scope;
use crate::files::{self, Draft, cannot};
use crate::terminal::Terminal;
use crate::terminal::text::{Text, plain};
use crate::view::count;
use crate::{Exit, Result, connect};

const WRITTEN_LIST: &str = ".howdah-client.json";

#[derive(clap::Args)]
pub(crate) struct Client {
    service: Sid,
    /// A folder, or an archive that ends in .tar.gz, .tgz or .zip
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Give the values of this host [default: the service's first]
    #[arg(long)]
    host: Option<HostName>,
    #[command(flatten)]
    scope: Scope,
}

impl Client {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let (cluster, host) = (self.scope.cluster(), self.host.as_ref());
        let settings = connect::to_running_server()?.client_files(&self.service, cluster, host)?;
        let files = files_of(&settings)?;
        let name = self.out.to_string_lossy();
        if name.ends_with(".zip") {
            self.write_archive(&files, is_own_zip, zip)?;
        } else if name.ends_with(".tar.gz") || name.ends_with(".tgz") {
            self.write_archive(&files, is_own_tarball, |out, sid, files| {
                tarball(out, sid, files)
            })?;
        } else {
            self.write_folder(&files)?;
        }
        for withheld in &settings.withheld {
            terminal.say(format!("Left out {}: {}.", withheld.path, withheld.reason));
        }
        let paths = Vec::from_iter(files.iter().map(|file| &file.path));
        let report = json!({"host": settings.host, "files": paths, "withheld": settings.withheld});
        let summary = format!("Wrote {} to {name}.", count(files.len(), "file"));
        terminal.result(&report, &Text::of([plain(summary)]))?;
        Ok(Exit::Done)
    }

    /// Replaces only the files that this command has written there before.
    fn write_folder(&self, files: &[ClientFile]) -> Result<()> {
        let list = self.out.join(WRITTEN_LIST);
        let mut written: BTreeSet<String> = files::read_stored(&list)?.unwrap_or_default();
        for file in files.iter().filter(|file| !written.contains(&file.path)) {
            let target = self.out.join(&file.path);
            let is_same = fs::read(&target).is_ok_and(|content| content == *file.content);
            if target.symlink_metadata().is_ok() && !is_same {
                let message = format!("{} exists, and Howdah did not write it", target.display());
                let hint = "move it away, or choose another `--out`".to_owned();
                return Err(Problem::new("exists", message).with_hint(hint));
            }
        }
        written.extend(files.iter().map(|file| file.path.clone()));
        files::write_with_mode(&list, 0o644, json!(written).to_string().as_bytes())?;
        (files.iter()).try_for_each(|file| {
            files::write_with_mode(&self.out.join(&file.path), file.mode, &file.content)
        })
    }

    /// The files lie in a folder of the service's name.
    fn write_archive(
        &self,
        files: &[ClientFile],
        is_own: fn(File) -> bool,
        pack: fn(&File, &Sid, &[ClientFile]) -> io::Result<()>,
    ) -> Result<()> {
        let draft = Draft::beside(&self.out, "an archive of client settings", is_own)?;
        pack(draft.file(), &self.service, files).map_err(cannot("write", &self.out))?;
        draft.publish()
    }
}

fn is_own_tarball(file: File) -> bool {
    (GzDecoder::new(file).header()).is_some_and(|header| header.comment() == Some(MARK.as_bytes()))
}

fn zip(out: &File, folder: &Sid, files: &[ClientFile]) -> io::Result<()> {
    let mut archive = zip::ZipWriter::new(out);
    archive.set_comment(MARK)?;
    for file in files {
        let options = SimpleFileOptions::default().unix_permissions(file.mode);
        archive.start_file(format!("{folder}/{}", file.path), options)?;
        archive.write_all(&file.content)?;
    }
    archive.finish()?;
    Ok(())
}

fn is_own_zip(file: File) -> bool {
    zip::ZipArchive::new(file).is_ok_and(|archive| archive.comment() == MARK.as_bytes())
}
