//! Takes a folder out of a git repository, with the user's own `git` and credentials.
//!
//! Nothing is checked out, so no hook, filter or submodule of the repository ever runs.

use std::fs::{self, File};
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use howdah_model::UrlSecrets;
use howdah_protocol::error::Problem;
use howdah_source::MAX_SOURCE_BYTES;

use crate::Result;

const TIME_LIMIT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Files come out as they were committed, whatever the repository or the user has set.
const ATTRIBUTES: &str =
    "* -export-ignore -export-subst -text -ident -filter -working-tree-encoding\n";

/// Written as `URL`, `URL#REF`, `URL#REF:FOLDER` or `URL#:FOLDER`.
#[derive(Debug, PartialEq)]
pub(super) struct Repository {
    url: String,
    reference: Option<String>,
    folder: String,
}

impl Repository {
    /// Absent if `source` is a plain path. A local working tree is one unless it is given a `#`.
    pub(super) fn named(base: &Path, source: &Path) -> Option<Self> {
        let whole = base.join(source);
        if whole.exists() && !is_bare(&whole) {
            return None;
        }
        let source = source.to_str()?;
        let (url, fragment) = source.rsplit_once('#').unwrap_or((source, ""));
        let (reference, folder) = fragment.split_once(':').unwrap_or((fragment, ""));
        let local = base.join(url);
        let url = if is_bare(&local) || local.join(".git").exists() {
            local.to_str()?
        } else {
            Some(url).filter(|url| is_url(url))?
        };
        let folder = folder.split('/').filter(|part| !matches!(*part, "" | "."));
        Some(Self {
            url: url.to_owned(),
            reference: Some(reference.to_owned()).filter(|name| !name.is_empty()),
            folder: Vec::from_iter(folder).join("/"),
        })
    }

    /// For messages and records, so with no login and no query.
    pub(super) fn origin(&self) -> PathBuf {
        let mut origin = self.without_credentials(&self.url);
        origin.extend(self.reference.iter().map(|name| format!("#{name}")));
        Path::new(&origin).join(&self.folder)
    }

    pub(super) fn tar(&self) -> Result<Vec<u8>> {
        self.clone_and_archive().map_err(|cause| {
            let cause = self.without_credentials(&cause.to_string());
            let origin = self.origin();
            let origin = origin.to_string_lossy();
            let message = format!("cannot read {}: {cause}", origin.trim_end_matches('/'));
            let hint = "write URL, URL#REF or URL#REF:FOLDER; git must be able to log in unasked";
            Problem::new("git", message).with_hint(hint.to_owned())
        })
    }

    fn clone_and_archive(&self) -> io::Result<Vec<u8>> {
        let workshop = tempfile::tempdir()?;
        let [clone, tar] = ["clone", "tar"].map(|name| workshop.path().join(name));
        let clone_with = |options: &[&str]| {
            let mut command = git(["clone", "--bare", "--quiet", "--no-local", "--template="]);
            command.args(options).arg("--").arg(&self.url).arg(&clone);
            run(&mut command)
        };
        // A commit can be found only in the whole history, and some servers offer nothing less.
        let reference = self.reference.as_deref();
        let may_be_commit = reference.is_some_and(|name| !is_branch_or_tag(name));
        let branch = reference.map_or("--single-branch".into(), |name| format!("--branch={name}"));
        match (!may_be_commit).then(|| clone_with(&["--depth=1", &branch])) {
            Some(Ok(())) => {}
            Some(Err(error)) if !error.to_string().contains("shallow") => return Err(error),
            _ => clone_with(&[])?,
        }

        fs::create_dir_all(clone.join("info"))?;
        fs::write(clone.join("info/attributes"), ATTRIBUTES)?;
        let tree = format!("{}:{}", reference.unwrap_or("HEAD"), self.folder);
        let mut archive = git(["archive", "--format=tar", "--end-of-options", &tree]);
        run(archive.env("GIT_DIR", &clone).stdout(File::create(&tar)?))?;
        if tar.metadata()?.len() > MAX_SOURCE_BYTES {
            let limit = MAX_SOURCE_BYTES >> 20;
            return Err(io::Error::other(format!("it holds more than {limit} MiB")));
        }
        fs::read(tar)
    }

    fn without_credentials(&self, text: &str) -> String {
        UrlSecrets::of(&self.url).removed_from(text)
    }
}

/// Only these can be cloned by name, unlike `1f3a9c`, `HEAD`, `main~2` or `refs/tags/v1`.
fn is_branch_or_tag(name: &str) -> bool {
    let is_hash = name.chars().all(|c| c.is_ascii_hexdigit());
    !(is_hash || name == "HEAD" || name.starts_with("refs/") || name.contains(['~', '^']))
}

fn is_bare(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// `scheme://…`, or ssh's `user@host:path`.
fn is_url(text: &str) -> bool {
    text.split_once(':').is_some_and(|(start, rest)| {
        !start.contains('/') && (rest.starts_with("//") || start.contains('@'))
    })
}

fn git<const N: usize>(arguments: [&str; N]) -> Command {
    let mut command = Command::new("git");
    command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    command.envs([
        // Others, such as `ext`, run whatever the URL says.
        ("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_ASKPASS", ""),
        ("GCM_INTERACTIVE", "never"),
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
        ("LC_ALL", "C"),
    ]);
    // A git hook that runs Howdah has these set for its own repository.
    for name in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_QUARANTINE_PATH",
    ] {
        command.env_remove(name);
    }
    command
}

/// The error is what git said.
fn run(command: &mut Command) -> io::Result<()> {
    const MAX_COMPLAINT_BYTES: u64 = 4096;

    let complaints = tempfile::NamedTempFile::new()?;
    let child = command.stderr(complaints.reopen()?).spawn();
    let mut child = child.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    let deadline = Instant::now() + TIME_LIMIT;
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            child.kill()?;
            child.wait()?;
            let minutes = TIME_LIMIT.as_secs() / 60;
            return Err(io::Error::other(format!("git took over {minutes} minutes")));
        }
        sleep(POLL_INTERVAL);
    }
    if child.wait()?.success() {
        return Ok(());
    }
    let mut said = Vec::new();
    (complaints.take(MAX_COMPLAINT_BYTES)).read_to_end(&mut said)?;
    Err(io::Error::other(String::from_utf8_lossy(&said).trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(source: &str) -> Option<PathBuf> {
        Repository::named(Path::new(""), Path::new(source)).map(|named| named.origin())
    }

    #[test]
    fn a_url_is_told_from_a_path_and_loses_its_password() {
        for (source, expected) in [
            (
                "https://me:p@ss@git.example/a#v1:b/",
                "https://git.example/a#v1/b",
            ),
            (
                "https://git.example/a?token=t#v1:b",
                "https://git.example/a#v1/b",
            ),
            ("git@git.example:a.git#:./b", "git@git.example:a.git/b"),
        ] {
            assert_eq!(origin(source), Some(expected.into()));
        }
        for path in ["missing", "missing#v1", "./a@b:c", "ext::helper"] {
            assert_eq!(origin(path), None, "{path}");
        }
    }
}
