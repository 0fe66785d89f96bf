//! Tells a change of mode or owner that was made by hand from one that a pack's command made.
//!
//! A command may change any file. So whatever changes while a task runs is taken to be meant.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt as _;
use std::path::PathBuf;

use howdah_protocol::drift::FileAccess;

use super::files::Record;
use crate::disk;
use crate::error::FileError;
use crate::host::Host;

pub(super) fn access_of(metadata: &Metadata) -> FileAccess {
    FileAccess {
        mode: metadata.mode() & 0o7777,
        user: metadata.uid(),
        group: metadata.gid(),
    }
}

/// The files whose mode or owner is not as it was left, with what each has now.
#[derive(Default)]
pub(crate) struct AlteredFiles(BTreeMap<PathBuf, FileAccess>);

impl AlteredFiles {
    pub(crate) async fn on(host: &Host) -> Self {
        let altered = unlike_their_records(host).await.into_iter();
        let known = altered.filter(|(record, _)| record.left_access.is_some());
        Self(known.map(|(record, found)| (record.path, found)).collect())
    }

    /// Takes what has been altered since as Howdah's own doing.
    pub(crate) async fn accept_later_ones(self, host: &Host) -> Result<(), FileError> {
        for (Record { path, .. }, found) in unlike_their_records(host).await {
            if self.0.get(&path) != Some(&found) {
                let _turn = host.turn_at(&path).await;
                let files = host.files.clone();
                disk::blocking(move || files.accept_access(&path)).await?;
            }
        }
        Ok(())
    }
}

async fn unlike_their_records(host: &Host) -> Vec<(Record, FileAccess)> {
    let files = host.files.clone();
    let unlike = |record: Record| {
        let found = record.found_access()?;
        (record.left_access != Some(found)).then_some((record, found))
    };
    disk::blocking(move || {
        files
            .all()
            .into_iter()
            .flatten()
            .filter_map(unlike)
            .collect()
    })
    .await
}
