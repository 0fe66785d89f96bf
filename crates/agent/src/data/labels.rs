//! The label by which a data directory names its owner.
//!
//! It is an extended attribute, not a file: many programs initialize only a directory that is
//! empty. Like a file it stays with the disk, so an agent of any server can read it.

use std::path::{Path, PathBuf};

use howdah_model::paths_overlap;
use howdah_protocol::data::{LABEL, Owner, Premises};
use rustix::fs::{XattrFlags, getxattr, removexattr, setxattr};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::tree::{self, holds_files};
use crate::disk::{self, if_present, real_path};
use crate::error::{During as _, FileError, StepError};
use crate::host::Host;
use crate::pinned::Pinned;
use crate::roles::Disks;
use crate::server::Server;
use crate::steps::Context;

/// A survey must be quick even on a full data disk. A deletion looks all the way down.
const SURVEY_DEPTH: usize = 4;
const MAX_LABEL_BYTES: usize = 1024;

/// This is stored data: see docs/architecture.md.
#[derive(Serialize, Deserialize)]
pub(super) struct Label {
    #[serde(flatten)]
    pub owner: Owner,
    /// Whether the directory held no file when its owner took it, so that all in it is the owner's.
    pub whole: bool,
}

impl Label {
    pub(super) fn of(dir: &Path) -> Option<Self> {
        let mut bytes = [0; MAX_LABEL_BYTES];
        let length = getxattr(dir, LABEL, &mut bytes[..]).ok()?;
        serde_json::from_slice(&bytes[..length]).ok()
    }

    /// That of `dir`, or else of the closest directory above it that has one.
    pub(super) fn nearest(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::of)
    }

    pub(super) fn remove(dir: &Path) {
        let _ = Pinned::target(dir).map(|dir| removexattr(&*dir, LABEL));
    }

    /// False if the directory cannot have one.
    fn put_on(&self, dir: &Path) -> Result<bool, FileError> {
        let bytes = serde_json::to_vec(self).during("label", dir)?;
        let pinned = Pinned::target(dir).during("label", dir)?;
        match setxattr(&*pinned, LABEL, &bytes, XattrFlags::empty()) {
            Err(Errno::NOTSUP | Errno::NOSYS | Errno::PERM | Errno::ACCESS | Errno::ROFS) => {
                Ok(false)
            }
            other => other.map(|()| true).during("label", dir),
        }
    }
}

/// A local host's root, which Howdah has made. There a directory needs no label to be Howdah's, as
/// when an earlier release made it, or its file system takes none.
#[derive(Clone)]
pub(super) struct OwnGround(Option<PathBuf>);

impl OwnGround {
    pub(super) fn of(host: &Host) -> Self {
        Self(matches!(host.server, Server::Local(_)).then(|| real_path(&host.root)))
    }

    /// A disk that someone has mounted there is no part of it.
    pub(super) fn has(&self, real: &Path) -> bool {
        self.0.as_ref().is_some_and(|root| {
            let mut way = real.ancestors().take_while(|dir| dir != root);
            real.starts_with(root) && !way.any(tree::is_mounted_on)
        })
    }
}

/// So looks the mount point of a disk that is away.
pub(crate) fn is_bare(dir: &Path) -> bool {
    Label::of(dir).is_none() && !holds_files(dir)
}

/// What lies at each of `paths` on this machine. It changes nothing.
pub fn survey_premises(paths: &[PathBuf]) -> Vec<Premises> {
    paths.iter().map(|path| premises(path)).collect()
}

fn premises(path: &Path) -> Premises {
    let real = real_path(path);
    // Whatever lies below a label was looked at when that was put on.
    let below = match Label::of(&real) {
        Some(_) => Vec::new(),
        None => {
            tree::find_dirs(&real, SURVEY_DEPTH, |dir| Label::of(dir).is_some()).unwrap_or_default()
        }
    };
    let dirs = real.ancestors().map(Path::to_owned).chain(below);
    let tenants = dirs.filter_map(|dir| Label::of(&dir).map(|label| (dir, label.owner)));
    Premises {
        tenants: tenants.filter(|(dir, _)| holds_files(dir)).collect(),
        real,
    }
}

/// A plan has checked all this, but a symlink or a disk may have changed since.
pub(crate) async fn claim(
    context: &Context<'_>,
    owner: &Owner,
    dirs: &[PathBuf],
) -> Result<(), StepError> {
    let mut rivals = context.host.roles.data_dirs();
    rivals.retain(|(role, _)| match owner.role {
        Some(own) => role.id != own,
        None => role.service != owner.service,
    });
    for dir in dirs {
        let real = real_path(dir);
        let mut rivals = rivals.iter();
        // A role may name `paths.data` itself as its directory, which the others' then lie in.
        let is_shared = |theirs: &Path| Label::of(theirs).is_some_and(|it| shares(&it, owner));
        if let Some((role, theirs)) = rivals.find(|(_, theirs)| {
            let theirs = real_path(theirs);
            paths_overlap(&real, &theirs) && !is_shared(&theirs)
        }) {
            return Err(StepError::NotOurs {
                dir: dir.clone(),
                found: theirs.clone(),
                owner: format!("{} of {}", role.role_type, role.service),
            });
        }
        let (path, owner, ground) = (dir.clone(), owner.clone(), OwnGround::of(context.host));
        if !disk::blocking(move || take(&path, owner, &ground)).await? {
            context.say(&format!(
                "{} cannot have a label, so Howdah may be unable to prove whose data it holds",
                dir.display()
            ));
        }
    }
    Ok(context.host.whereabouts.note(Disks::under(dirs))?)
}

fn shares(label: &Label, with: &Owner) -> bool {
    label.owner.role.is_none() && label.owner.is_of_service_of(with)
}

fn take(dir: &Path, owner: Owner, ground: &OwnGround) -> Result<bool, StepError> {
    let Premises { real, tenants } = premises(dir);
    if let Some((found, stranger)) = tenants.iter().find(|(_, it)| it.is_stranger_to(&owner)) {
        return Err(StepError::NotOurs {
            dir: dir.to_owned(),
            found: found.clone(),
            owner: stranger.to_string(),
        });
    }
    let mut entries = tree::entries(&real)?.into_iter().map(|entry| entry.path());
    if let Some(quarantine) = entries.find(|path| tree::is_quarantine(path)) {
        return Err(StepError::Quarantined(quarantine));
    }
    // Those that hold no file are left from data that has been cleared away.
    for above in real.ancestors().skip(1) {
        if Label::of(above).is_some_and(|label| label.owner.is_stranger_to(&owner)) {
            Label::remove(above);
        }
    }
    let is_there = if_present(Pinned::target(dir)).during("examine", dir)?;
    if is_there.is_none() || Label::of(&real).is_some_and(|label| label.owner == owner) {
        return Ok(true);
    }
    let whole = !holds_files(&real) || Label::of(&real).is_none() && ground.has(&real);
    Ok(Label { owner, whole }.put_on(dir)?)
}
