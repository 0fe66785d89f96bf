//! Copies a role's data between two hosts, which cannot reach each other: see [`howdah_protocol::copy`].

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures_util::stream::{self, TryStreamExt as _};
use howdah_engine::TaskContext;
use howdah_model::{Digest, HostName};
use howdah_planner::DataCopy;
use howdah_protocol::copy::{
    CHUNK_BYTES, CopyAnswer, CopyCall, CopyRequest, Entry, EntryKind, Side, WINDOW_CHUNKS,
};
use howdah_protocol::job::{Progress, ProgressUnit};
use howdah_protocol::link::{Answer, Question};

use crate::agents::Agents;
use crate::link::Link;
use crate::snapshot::off_topic;
use crate::{Error, Result};

/// Both listings of a directory are held in memory.
const MAX_ENTRIES: usize = 2_000_000;
const FILES_AT_ONCE: usize = 8;
const CHUNKS_AT_ONCE: usize = 2;

/// It may be dropped at any point. The source is only read.
pub(crate) async fn run(
    agents: &Agents,
    context: &TaskContext,
    target: &HostName,
    copy: &DataCopy,
) -> Result<()> {
    for (from, to) in &copy.dirs {
        let end = |host, dir, side| End {
            agents,
            context,
            host,
            dir,
            side,
        };
        let pass = Pass {
            source: end(&copy.source, from, Side::Source),
            target: end(target, to, Side::Incoming),
            copy,
            done: AtomicU64::new(0),
            sent: AtomicU64::new(0),
        };
        pass.run().await?;
    }
    Ok(())
}

/// Over one directory.
struct Pass<'a> {
    source: End<'a>,
    target: End<'a>,
    copy: &'a DataCopy,
    /// In bytes.
    done: AtomicU64,
    sent: AtomicU64,
}

impl Pass<'_> {
    async fn run(&self) -> Result<()> {
        let Self { source, target, .. } = self;
        let (delivery, dir) = (self.copy.delivery, source.dir.display());
        if target.ask(CopyRequest::Begin(delivery)).await? == CopyAnswer::Placed {
            target.context.log(format!("{dir} has been copied already"));
            return Ok(());
        }
        let total = loop {
            let link = target.link().await?;
            let total = self.bring_all().await?;
            // A host that lost its power may have lost what it had read back and not yet synced.
            if Arc::ptr_eq(&link, &target.link().await?) {
                break total;
            }
            let host = target.host;
            (target.context).log(format!("{host} was away, so its copy is compared again"));
        };
        let mut report = format!("{dir}: sent {} of {total} bytes", self.sent.load(Relaxed));
        if self.copy.is_final {
            source.ask(CopyRequest::CheckSourceIsIdle).await?;
            target.ask(CopyRequest::Place(delivery)).await?;
            report += ", all verified";
        }
        target.context.log(report);
        Ok(())
    }

    /// Makes the incoming files like the source's, and returns their size.
    async fn bring_all(&self) -> Result<u64> {
        let Self { source, target, .. } = self;
        self.done.store(0, Relaxed);
        if self.copy.is_final {
            source.ask(CopyRequest::CheckSourceIsIdle).await?;
        }
        let (wanted, held) = tokio::try_join!(source.list(), target.list())?;
        self.discard_surplus(&wanted, &held).await?;

        let total = wanted.iter().map(Entry::size).sum();
        let (directories, others): (Vec<_>, Vec<_>) =
            (wanted.iter()).partition(|entry| entry.kind == EntryKind::Directory);
        for &entry in &directories {
            target.ask(CopyRequest::Create(entry.clone())).await?;
        }
        stream::iter((0..others.len()).map(Ok))
            .try_for_each_concurrent(FILES_AT_ONCE, |index| self.bring(others[index], total))
            .await?;
        if self.copy.is_final {
            // Its children come before a directory, which they would touch.
            for &entry in directories.iter().rev() {
                target.ask(CopyRequest::Seal(entry.clone())).await?;
            }
        }
        Ok(total)
    }

    /// What an earlier pass brought, and the source no longer has in that form.
    async fn discard_surplus(&self, wanted: &[Entry], held: &[Entry]) -> Result<()> {
        let kinds = BTreeMap::from_iter(wanted.iter().map(|entry| (&entry.path, &entry.kind)));
        for old in held.iter().rev() {
            let is_of_use = kinds.get(&old.path).is_some_and(|&kind| match kind {
                EntryKind::Link { .. } => *kind == old.kind,
                _ => discriminant(kind) == discriminant(&old.kind),
            });
            if !is_of_use {
                (self.target.ask(CopyRequest::Discard(old.path.clone()))).await?;
            }
        }
        Ok(())
    }

    async fn bring(&self, entry: &Entry, total: u64) -> Result<()> {
        const WINDOW_BYTES: u64 = WINDOW_CHUNKS * CHUNK_BYTES;
        self.target.ask(CopyRequest::Create(entry.clone())).await?;
        for window in 0..entry.size().div_ceil(WINDOW_BYTES) {
            self.bring_window(&entry.path, window * WINDOW_CHUNKS)
                .await?;
            let bytes = WINDOW_BYTES.min(entry.size() - window * WINDOW_BYTES);
            self.target.context.progress(Progress {
                label: entry.path.display().to_string(),
                done: self.done.fetch_add(bytes, Relaxed) + bytes,
                total: Some(total),
                unit: ProgressUnit::Bytes,
            });
        }
        if self.copy.is_final {
            self.target.ask(CopyRequest::Seal(entry.clone())).await?;
        }
        Ok(())
    }

    async fn bring_window(&self, path: &Path, first: u64) -> Result<()> {
        let Self { source, target, .. } = self;
        let (wanted, held) =
            tokio::try_join!(source.digests(path, first), target.digests(path, first))?;
        if wanted == held {
            return Ok(());
        }
        let differing = (0..wanted.len()).filter(|&index| wanted.get(index) != held.get(index));
        let chunks = Vec::from_iter(differing.map(|index| Ok(first + index as u64)));
        stream::iter(chunks)
            .try_for_each_concurrent(CHUNKS_AT_ONCE, |chunk| self.bring_chunk(path, chunk))
            .await?;
        if self.copy.is_final && target.digests(path, first).await? != wanted {
            let path = source.dir.join(path);
            let message = format!("the copy of {} differs from it", path.display());
            let hint = format!("see that nothing on {} writes to it", source.host);
            return Err(Error::refused("failed", message, hint));
        }
        Ok(())
    }

    async fn bring_chunk(&self, path: &Path, chunk: u64) -> Result<()> {
        let read = CopyRequest::ReadSource {
            path: path.to_owned(),
            chunk,
        };
        let CopyAnswer::Bytes(bytes) = self.source.ask(read).await? else {
            return Err(off_topic(self.source.host));
        };
        self.sent.fetch_add(bytes.len() as u64, Relaxed);
        let path = path.to_owned();
        let write = CopyRequest::Write { path, chunk, bytes };
        self.target.ask(write).await.map(drop)
    }
}

struct End<'a> {
    agents: &'a Agents,
    context: &'a TaskContext,
    host: &'a HostName,
    dir: &'a Path,
    side: Side,
}

impl End<'_> {
    async fn link(&self) -> Result<Arc<Link>> {
        self.agents.reach(&self.context.cluster, self.host).await
    }

    async fn ask(&self, request: CopyRequest) -> Result<CopyAnswer> {
        let dir = self.dir.to_owned();
        let question = Question::Copy(CopyCall { dir, request });
        match (self.agents.ask(&self.context.cluster, self.host, question)).await? {
            Answer::Copy(answer) => Ok(answer),
            _ => Err(off_topic(self.host)),
        }
    }

    async fn list(&self) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        while entries.len() <= MAX_ENTRIES {
            let (side, after) = (self.side, entries.last().map(|last| last.path.clone()));
            match self.ask(CopyRequest::List { side, after }).await? {
                CopyAnswer::Entries(page) if page.is_empty() => return Ok(entries),
                CopyAnswer::Entries(page) => entries.extend(page),
                _ => return Err(off_topic(self.host)),
            }
        }
        let (dir, host) = (self.dir.display(), self.host);
        let message = format!("{dir} on {host} holds over {MAX_ENTRIES} files, too many to copy");
        Err(Error::refused("too-large", message, None))
    }

    async fn digests(&self, path: &Path, first: u64) -> Result<Vec<Digest>> {
        let (side, path) = (self.side, path.to_owned());
        match self.ask(CopyRequest::Digests { side, path, first }).await? {
            CopyAnswer::Digests(digests) => Ok(digests),
            _ => Err(off_topic(self.host)),
        }
    }
}
