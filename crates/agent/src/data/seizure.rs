//! Moves a directory's content into its quarantine and out again, by renaming alone.
//!
//! Each function can be cut short anywhere and then repeated.

use std::fs;
use std::path::{Path, PathBuf};

use howdah_protocol::data::{Doomed, Owner, Seizure, Spared};
use serde::{Deserialize, Serialize};

use super::labels::{Label, OwnGround};
use super::tree::{self, QUARANTINE};
use crate::copy::discard_incoming;
use crate::disk::{self, PRIVATE_DIR, if_present, real_path};
use crate::error::{During as _, FileError, StepError};
use crate::pinned::Pinned;

/// A directory that has been proved to be the owner's. This is stored data: see docs/architecture.md.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seized {
    /// As the pack names it.
    pub path: PathBuf,
    pub dir: PathBuf,
    quarantine: PathBuf,
    /// Present if the pack names this one file in `dir`.
    only: Option<PathBuf>,
}

pub(super) fn prove(seizure: &Seizure, ground: &OwnGround) -> (Vec<Seized>, Vec<Spared>) {
    let (mut seized, mut spared) = (Vec::new(), Vec::new());
    for doomed in &seizure.dirs {
        match judge(doomed, seizure, ground) {
            Ok(proved) => seized.extend(proved),
            Err(why) => spared.push(Spared {
                path: doomed.path.clone(),
                why,
            }),
        }
    }
    (seized, spared)
}

/// Absent if there is nothing to delete.
fn judge(doomed: &Doomed, seizure: &Seizure, ground: &OwnGround) -> Result<Option<Seized>, String> {
    let owner = &seizure.owner;
    let Some(found) = if_present(Pinned::target(&doomed.path)).map_err(|it| it.to_string())? else {
        return Ok(None);
    };
    let real = real_path(&doomed.path);
    let (dir, only) = match real.parent().filter(|_| !found.is_dir()) {
        Some(parent) => (parent.to_owned(), Some(real.clone())),
        None => (real.clone(), None),
    };
    let name = owner.role.map_or("shared".to_owned(), |id| id.to_string());
    let seized = Seized {
        path: doomed.path.clone(),
        quarantine: dir.join(format!("{QUARANTINE}{name}")),
        dir,
        only,
    };

    let label = Label::nearest(&real);
    let is_own = |label: &Label| match label.owner.role {
        Some(_) => label.owner == *owner,
        // A role may delete a part of what it shares with others, but not the whole.
        None if owner.role.is_some() && Label::of(&real).is_some() => false,
        None => label.owner.is_of_service_of(owner),
    };
    let mut others = seizure.except.iter();
    let objection = if let Some(theirs) = others.find(|it| real.starts_with(real_path(it))) {
        format!("another role keeps data in {}", theirs.display())
    } else if let Some(label) = label.as_ref().filter(|label| !is_own(label)) {
        format!("it belongs to {}", label.owner)
    } else {
        match (&doomed.marker, label) {
            (Some(marker), _) if has_marker(&seized, marker) => return Ok(Some(seized)),
            (Some(marker), _) => format!("it lacks the marker {}", marker.display()),
            (None, Some(Label { whole: true, .. })) => return Ok(Some(seized)),
            (None, Some(_)) => "it held files before it got its label".to_owned(),
            (None, None) if ground.has(&real) => return Ok(Some(seized)),
            (None, None) => "it has no label to prove that it is this role's".to_owned(),
        }
    };
    let content = seized.content(seizure);
    let is_data = |path: &PathBuf| !path.is_dir() || tree::holds_files(path);
    match content.is_ok_and(|content| !content.iter().any(is_data)) {
        true => Ok(None),
        false => Err(objection),
    }
}

fn has_marker(seized: &Seized, marker: &Path) -> bool {
    match &seized.only {
        Some(file) => file.ends_with(marker),
        None => seized.dir.join(marker).symlink_metadata().is_ok(),
    }
}

impl Seized {
    /// All in it, but for other disks and whatever has a say of its own.
    fn content(&self, seizure: &Seizure) -> Result<Vec<PathBuf>, FileError> {
        if let Some(file) = &self.only {
            return Ok(Vec::from_iter(file.exists().then(|| file.clone())));
        }
        let named = (seizure.dirs.iter().map(|doomed| &doomed.path)).chain(&seizure.except);
        // A symlink that leads to one of them must stay, too.
        let link_of = |path: &Path| Some(real_path(path.parent()?).join(path.file_name()?));
        let links = named.clone().flat_map(|path| path.ancestors());
        let links = links.filter(|path| path.is_symlink()).filter_map(link_of);
        let mut staying = Vec::from_iter(named.map(|path| real_path(path)).chain(links));
        let stays = |dir: &Path| {
            tree::is_quarantine(dir)
                || staying.iter().any(|named| named == dir)
                || Label::of(dir).is_some()
                || tree::is_mounted_on(dir)
        };
        let found = tree::find_dirs(&self.dir, usize::MAX, stays)?;
        staying.extend(found);

        let (mut content, mut unread) = (Vec::new(), vec![self.dir.clone()]);
        while let Some(dir) = unread.pop() {
            for entry in tree::entries(&dir)? {
                let path = entry.path();
                if staying.contains(&path) {
                    continue;
                }
                match tree::is_dir(&entry) && staying.iter().any(|it| it.starts_with(&path)) {
                    true => unread.push(path),
                    false => content.push(path),
                }
            }
        }
        Ok(content)
    }

    /// Returns what it has moved. It overwrites nothing that an unfinished restore has left.
    pub(super) fn enter(&self, seizure: &Seizure) -> Result<Vec<PathBuf>, StepError> {
        disk::make_dir(&self.quarantine, PRIVATE_DIR)?;
        let mut moved = Vec::new();
        for path in self.content(seizure)? {
            let Ok(relative) = path.strip_prefix(&self.dir) else {
                continue;
            };
            let destination = self.quarantine.join(relative);
            disk::make_parents(&destination)?;
            merge(&path, &destination)?;
            moved.push(self.path.join(relative));
        }
        self.sync()?;
        Ok(moved)
    }

    pub(super) fn check_whole(&self) -> Result<(), StepError> {
        match self.quarantine.is_dir() {
            true => Ok(()),
            false => Err(StepError::QuarantineMissing(self.quarantine.clone())),
        }
    }

    /// Overwrites nothing.
    pub(super) fn leave(&self) -> Result<(), StepError> {
        merge_content(&self.quarantine, &self.dir)?;
        Ok(self.sync()?)
    }

    pub(super) fn erase(&self) -> Result<(), StepError> {
        let quarantine = &self.quarantine;
        let mounts = tree::find_dirs(quarantine, usize::MAX, tree::is_mounted_on)?;
        if let Some(mount) = mounts.into_iter().next() {
            return Err(StepError::MountInQuarantine(mount));
        }
        if_present(Pinned::entry(quarantine).and_then(fs::remove_dir_all))
            .during("erase", quarantine)?;
        if self.only.is_none() {
            discard_incoming(&self.dir)?;
        }
        Ok(self.sync()?)
    }

    /// A mount point, a symlink's target and a directory that still holds something stay.
    pub(super) fn give_up(&self, owner: &Owner) {
        if Label::of(&self.dir).is_some_and(|label| label.owner == *owner) {
            Label::remove(&self.dir);
            let _ = Pinned::entry(&self.path).and_then(fs::remove_dir);
        }
    }

    fn sync(&self) -> Result<(), FileError> {
        let dirs = [&self.quarantine, &self.dir].into_iter();
        (dirs.filter(|dir| dir.is_dir())).try_for_each(|dir| disk::sync_parent(&dir.join("any")))
    }
}

fn rename(from: &Path, to: &Path) -> Result<(), FileError> {
    Pinned::entry(from)
        .and_then(|from| fs::rename(from, Pinned::entry(to)?))
        .during("move", from)
}

/// Moves `from` into a quarantine or out of one, and overwrites nothing.
fn merge(from: &Path, to: &Path) -> Result<(), StepError> {
    let is_dir = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    match if_present(to.symlink_metadata()).during("examine", to)? {
        None => Ok(rename(from, to)?),
        Some(found) if found.is_dir() && is_dir(from) => merge_content(from, to),
        Some(_) if to.ancestors().any(tree::is_quarantine) => Err(StepError::InTheWay(from.into())),
        Some(_) => Err(StepError::InTheWay(to.into())),
    }
}

/// Empties `from` into `to`, and removes it.
fn merge_content(from: &Path, to: &Path) -> Result<(), StepError> {
    for entry in tree::all_entries(from)? {
        merge(&entry.path(), &to.join(entry.file_name()))?;
    }
    if_present(Pinned::entry(from).and_then(fs::remove_dir)).during("remove", from)?;
    Ok(())
}
