//! Receives a copy out of the role's sight, and puts it in place once it is whole.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{
    DirBuilderExt as _, FileExt as _, MetadataExt as _, OpenOptionsExt as _, PermissionsExt as _,
    lchown, symlink,
};
use std::path::{Path, PathBuf};

use howdah_model::Digest;
use howdah_protocol::copy::{CHUNK_BYTES, CopyAnswer, Delivery, Entry, EntryKind};
use serde::{Deserialize, Serialize};

use super::tree::{Tree, is_content, open};
use crate::aside;
use crate::data::{holds_files, is_mounted_on};
use crate::disk::{self, LOST_AND_FOUND, PRIVATE_DIR, PRIVATE_FILE, if_present};
use crate::error::{During, FileError};
use crate::pinned::Pinned;

pub(super) struct Incoming {
    dir: PathBuf,
    /// On the directory's own file system, and where nothing takes it for data.
    pub(super) tree: Tree,
    record_path: PathBuf,
}

/// Written once a copy is whole and the directory is clear, so that only renaming is left.
#[derive(Serialize, Deserialize)]
struct Record {
    key: Digest,
}

impl Incoming {
    pub(super) fn new(dir: &Path, records: &Path) -> Self {
        let name = Digest::of(dir.as_os_str().as_encoded_bytes());
        Self {
            dir: dir.to_owned(),
            tree: Tree::new(waiting_room(dir)),
            record_path: records.join(format!("{name}.json")),
        }
    }

    pub(super) fn begin(&self, delivery: Delivery) -> Result<CopyAnswer, FileError> {
        if self.is_whole(delivery)? {
            return self.place(delivery).map(|()| CopyAnswer::Placed);
        }
        self.content_to_replace(delivery)?;
        // From now on the incoming files are no longer those of an earlier copy.
        disk::remove_file(&self.record_path)?;
        disk::make_dir(&self.dir.join(LOST_AND_FOUND), PRIVATE_DIR)?;
        disk::make_dir(&self.tree.root, PRIVATE_DIR)?;
        Ok(CopyAnswer::Done)
    }

    pub(super) fn create(&self, entry: &Entry) -> Result<(), FileError> {
        self.tree.with("create", &entry.path, |place| {
            let place = place?;
            let made = match &entry.kind {
                EntryKind::Directory => DirBuilder::new().mode(PRIVATE_DIR).create(&place),
                EntryKind::Link { target } => symlink(target, &place),
                EntryKind::File { size } => {
                    // An earlier pass may have sealed it as read-only.
                    if let Some(file) = if_present(open(&place, File::options().read(true)))? {
                        file.set_permissions(Permissions::from_mode(PRIVATE_FILE))?;
                    }
                    let mut options = File::options();
                    open(&place, options.write(true).create(true).mode(PRIVATE_FILE))?
                        .set_len(*size)
                }
            };
            match made {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                other => other,
            }
        })
    }

    pub(super) fn write(&self, path: &Path, chunk: u64, bytes: &[u8]) -> Result<(), FileError> {
        self.tree.with("write", path, |place| {
            let file = open(&place?, File::options().write(true))?;
            file.write_all_at(bytes, chunk.saturating_mul(CHUNK_BYTES))
        })
    }

    /// Users have other ids on other hosts, so everything goes to the directory's owner.
    pub(super) fn seal(&self, entry: &Entry) -> Result<(), FileError> {
        self.tree.with("finish", &entry.path, |place| {
            let place = place?;
            if rustix::process::geteuid().is_root() {
                let owner = Pinned::target(&self.dir)?.metadata()?;
                lchown(&place, Some(owner.uid()), Some(owner.gid()))?;
            }
            if matches!(entry.kind, EntryKind::Link { .. }) {
                return Ok(());
            }
            let file = open(&place, File::options().read(true))?;
            file.set_modified(entry.modified)?;
            file.set_permissions(Permissions::from_mode(entry.mode & 0o777))?;
            file.sync_all()
        })
    }

    pub(super) fn discard(&self, path: &Path) -> Result<(), FileError> {
        self.tree.with("remove", path, |place| {
            let removed = place.and_then(|place| match place.symlink_metadata()?.is_dir() {
                true => fs::remove_dir_all(place),
                false => fs::remove_file(place),
            });
            if_present(removed).map(drop)
        })
    }

    /// If it is interrupted, the next `begin` or `place` of the same delivery ends it.
    pub(super) fn place(&self, delivery: Delivery) -> Result<(), FileError> {
        if !self.is_whole(delivery)? {
            disk::sync_parent(&self.tree.root.join("any"))?;
            let label = aside::label("replaced");
            for old in self.content_to_replace(delivery)? {
                aside::put(&old, [&self.dir; 2].map(PathBuf::as_path), &label)?;
            }
            disk::save(&self.record_path, &Record { key: delivery.key })?;
        }
        for path in content_of(&self.tree.root)? {
            let placed = self.dir.join(path.file_name().unwrap_or_default());
            Pinned::entry(&path)
                .and_then(|from| fs::rename(from, Pinned::entry(&placed)?))
                .during("put in place", &placed)?;
        }
        discard_incoming(&self.dir)?;
        disk::sync_parent(&self.dir.join(LOST_AND_FOUND))
    }

    fn is_whole(&self, delivery: Delivery) -> Result<bool, FileError> {
        let record: Option<Record> = disk::load(&self.record_path)?;
        Ok(record.is_some_and(|record| record.key == delivery.key))
    }

    /// Fails for anything that the role has not left there itself.
    fn content_to_replace(&self, delivery: Delivery) -> Result<Vec<PathBuf>, FileError> {
        let content = content_of(&self.dir)?;
        // A pack's Install may have made empty directories.
        let is_data = |path: &&PathBuf| path.is_symlink() || holds_files(path);
        if let Some(path) = content.iter().find(is_data).filter(|_| !delivery.replaces) {
            let why = format!("it holds {}; move that away first", path.display());
            return Err(io::Error::other(why)).during("copy data into", &self.dir);
        }
        Ok(content)
    }
}

fn waiting_room(dir: &Path) -> PathBuf {
    dir.join(LOST_AND_FOUND).join("howdah-incoming")
}

/// Removes what a copy has brought to a data directory and has not put in place.
pub(crate) fn discard_incoming(dir: &Path) -> Result<(), FileError> {
    let room = waiting_room(dir);
    let removed = if_present(Pinned::entry(&room).and_then(fs::remove_dir_all));
    match removed {
        // A file system's own is closed to all but root, so no copy of ours can be there.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !room.exists() => {}
        other => drop(other.during("remove", &room)?),
    }
    if !is_mounted_on(&disk::real_path(dir)) {
        // Some programs take every directory for their own. Only an empty one goes.
        let _ = Pinned::entry(&dir.join(LOST_AND_FOUND)).and_then(fs::remove_dir);
    }
    Ok(())
}

fn content_of(dir: &Path) -> Result<Vec<PathBuf>, FileError> {
    let list = || -> io::Result<Vec<_>> {
        let items = fs::read_dir(Pinned::target(dir)?)?;
        items.map(|item| Ok(item?.file_name())).collect()
    };
    let names = if_present(list()).during("list", dir)?.unwrap_or_default();
    let content = names.iter().filter(|name| is_content(name));
    Ok(content.map(|name| dir.join(name)).collect())
}
