//! The definition files in a folder on the server's machine.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read as _};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use howdah_model::{ProviderName, text};
use howdah_protocol::dictionary::{MAX_FILE_BYTES, ProviderKind, Times, is_definition_file};
use howdah_protocol::error::Problem;
use howdah_protocol::runtime::Pending;
use howdah_store::now;
use tokio::sync::Mutex;

use super::{Found, Provider, Reading, definitions_in, entries_of};
use crate::dictionary::admission::Usage;
use crate::dictionary::blocking;

const PERIOD: Duration = Duration::from_secs(2);

pub(in crate::dictionary) struct Folder {
    name: ProviderName,
    path: PathBuf,
    /// Locked for the whole of a scan, so that a disk that hangs holds only one thread.
    known: Arc<Mutex<Known>>,
}

/// What each file held when it last had that stamp.
type Known = BTreeMap<PathBuf, (Stamp, Found)>;

/// A file's inode, size and time of last change.
type Stamp = (u64, u64, i64, i64);

impl Folder {
    pub(in crate::dictionary) fn new(name: ProviderName, path: PathBuf) -> Result<Self, Problem> {
        if !path.is_absolute() {
            let message = "a folder is named by its absolute path on the server's machine";
            return Err(Problem::new("invalid-request", message));
        }
        let known = Arc::default();
        Ok(Self { name, path, known })
    }
}

impl Provider for Folder {
    fn name(&self) -> ProviderName {
        self.name.clone()
    }

    fn kind(&self) -> ProviderKind {
        ProviderKind::Folder
    }

    fn location(&self) -> Option<String> {
        Some(self.path.display().to_string())
    }

    fn period(&self) -> Option<Duration> {
        Some(PERIOD)
    }

    fn read(&self) -> Pending<'_, Result<Reading, String>> {
        Box::pin(async {
            let mut known = self.known.clone().lock_owned().await;
            let (name, path) = (self.name(), self.path.clone());
            let scanning = blocking(move || scan(&name, &path, &mut known));
            scanning.await.map_err(|problem| problem.message)
        })
    }
}

fn scan(provider: &ProviderName, folder: &Path, known: &mut Known) -> Result<Reading, Problem> {
    let paths = files_in(folder).map_err(unreadable(folder))?;
    let mut earlier = std::mem::take(known);
    let mut reading = Reading::default();
    for path in paths {
        let origin = path.display().to_string();
        let metadata = match fs::metadata(&path) {
            Ok(metadata) if metadata.is_file() => metadata,
            Ok(_) => continue,
            Err(error) => {
                reading.add(&origin, &Err(unreadable(&path)(error)));
                continue;
            }
        };
        let changed = (metadata.ctime(), metadata.ctime_nsec());
        let stamp = (metadata.ino(), metadata.size(), changed.0, changed.1);
        let found = match earlier.remove(&path) {
            Some((same, found)) if same == stamp => found,
            _ => load(provider, &path, &metadata),
        };
        reading.add(&origin, &found);
        // A file that is written again within a tick of the clock may keep its stamp.
        if (now() / 1000).abs_diff(metadata.ctime()) > 1 {
            known.insert(path, (stamp, found));
        }
    }
    Ok(reading)
}

/// In order of name.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let limit = Usage::OF_A_PROVIDER.namespaces;
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.extend(Some(entry?.path()).filter(|path| is_definition_file(path)));
        if paths.len() > limit {
            return Err(io::Error::other(format!("it has over {limit} JSON files")));
        }
    }
    paths.sort();
    Ok(paths)
}

fn load(provider: &ProviderName, path: &Path, metadata: &Metadata) -> Found {
    let (file, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(unreadable(path))?;
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("{file}: it is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Problem::new("too-large", message));
    }
    let text = text::decode(&bytes)
        .map_err(|error| Problem::new("invalid-file", format!("{file}:{}: {error}", error.line)))?;
    let times = Times::at(metadata.mtime().saturating_mul(1000));
    Ok(entries_of(definitions_in(&file, &text)?, provider, times))
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> Problem {
    move |error| Problem::new("unavailable", format!("{}: {error}", path.display()))
}
