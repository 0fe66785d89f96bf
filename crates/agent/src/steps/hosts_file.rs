//! Howdah's block in `/etc/hosts`, a file that is otherwise someone else's.
//!
//! The block stands first. That is not enough against a line that gives one of its names a loopback
//! address, since resolvers collect every match and prefer the nearest. Such a line is commented
//! out for as long as the block is there, and its other names get a line of their own.

use std::fs::{self, File};
use std::net::IpAddr;
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use howdah_model::Digest;

use crate::disk::{self, Draft, if_present};
use crate::error::{During, FileError};
use crate::facts::Mount;

const BEGIN: &[u8] = b"# BEGIN Howdah: the hosts of this cluster. Edits in this block are undone.";
const END: &[u8] = b"# END Howdah";
const DISABLED: &[u8] = b"# Disabled by Howdah: ";
const KEPT: &[u8] = b" # Kept by Howdah";

pub(super) struct HostsFile {
    path: PathBuf,
    text: Vec<u8>,
    /// The file as it would be without Howdah.
    rest: Vec<u8>,
    pub(super) block: Option<Vec<u8>>,
}

impl HostsFile {
    pub(super) fn read(path: &Path) -> Result<Self, FileError> {
        let text = if_present(fs::read(path)).during("read", path)?;
        let text = text.unwrap_or_default();
        let (block, rest) = take_apart(&text);
        Ok(Self {
            path: disk::real_path(path),
            text,
            rest,
            block,
        })
    }

    /// That of the block, unless the file has been edited so that the block may not win.
    pub(super) fn digest(&self) -> Option<Digest> {
        let block = self.block.as_ref()?;
        Some(match put_together(block, &self.rest) == self.text {
            true => Digest::of(block),
            false => Digest::of(&self.text),
        })
    }

    /// With no block, the file becomes what it was before Howdah.
    pub(super) fn set_block(&self, block: Option<&[u8]>) -> Result<(), FileError> {
        let text = block.map_or(self.rest.clone(), |block| put_together(block, &self.rest));
        let path = &self.path;
        if text == self.text {
            return Ok(());
        }
        if is_mounted(path) {
            let file = File::options().write(true).open(path);
            let file = file.during("write", path)?;
            return (file.write_all_at(&text, 0))
                .and_then(|()| file.set_len(text.len() as u64))
                .and_then(|()| file.sync_all())
                .during("write", path);
        }
        let old = if_present(fs::metadata(path)).during("examine", path)?;
        disk::make_parents(path)?;
        let mut draft = Draft::create(path, old.as_ref().map_or(0o644, |old| old.mode() & 0o777))?;
        if let Some(old) = old {
            fchown(&draft.file, Some(old.uid()), Some(old.gid())).during("write", path)?;
        }
        draft.write(&text)?;
        draft.commit()
    }
}

/// Nothing can be renamed over a mount point, as in a container. And a pod that mounts its node's
/// file would go on seeing the one that was replaced.
fn is_mounted(path: &Path) -> bool {
    let is_point = |mount: Mount| Path::new(&mount.point) == path;
    let has_it_mounted = |process: PathBuf| {
        let seen = process
            .join("root")
            .join(path.strip_prefix("/").unwrap_or(path));
        disk::is_same_file(&seen, path) && Mount::seen_by(&process).into_iter().any(is_point)
    };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.map(|entry| entry.path()).any(has_it_mounted)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Lines after a BEGIN that has lost its END may be anyone's, so they stay.
fn take_apart(text: &[u8]) -> (Option<Vec<u8>>, Vec<u8>) {
    let (mut block, mut rest) = (None, Vec::new());
    let mut begun = None;
    for line in lines(text) {
        match line.trim_ascii_end() {
            BEGIN => begun = Some(rest.len()),
            END => block = begun.take().map(|start| rest.split_off(start)).or(block),
            own if own.ends_with(KEPT) => {}
            _ => rest.extend(line.strip_prefix(DISABLED).unwrap_or(line)),
        }
    }
    (block, rest)
}

fn put_together(block: &[u8], rest: &[u8]) -> Vec<u8> {
    let own = Vec::from_iter(lines(block).filter_map(Entry::parse));
    let mut text = [BEGIN, b"\n", block, END, b"\n"].concat();
    for line in lines(rest) {
        if let Some(mut entry) = Entry::parse(line).filter(|entry| entry.address.is_loopback()) {
            let count = entry.names.len();
            let rivals = Vec::from_iter(own.iter().filter(|own| own.address != entry.address));
            (entry.names).retain(|name| !rivals.iter().any(|rival| rival.has(name)));
            if entry.names.len() < count {
                if !entry.names.is_empty() {
                    let kept = format!("{} {}", entry.address, entry.names.join(" "));
                    text.extend([kept.as_bytes(), KEPT, b"\n"].concat());
                }
                text.extend(DISABLED);
            }
        }
        text.extend(line);
    }
    text
}

struct Entry {
    address: IpAddr,
    names: Vec<String>,
}

impl Entry {
    fn parse(line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let mut words = line.split('#').next()?.split_whitespace();
        Some(Self {
            address: words.next()?.parse().ok()?,
            names: words.map(String::from).collect(),
        })
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &[u8] = b"192.0.2.1 node1\n192.0.2.2 node2\n";

    #[test]
    fn only_loopback_lines_for_its_names_give_way_and_all_comes_back() {
        let before =
            b"# caf\xe9\r\n127.0.0.1 localhost NODE1\n192.0.2.9 node2\n::1 other\n127.0.1.1\tnode1";
        let text = put_together(BLOCK, before);
        let active = lines(&text).filter_map(Entry::parse);
        let active = active.map(|entry| format!("{} {}", entry.address, entry.names.join(" ")));
        assert_eq!(
            Vec::from_iter(active).join(", "),
            "192.0.2.1 node1, 192.0.2.2 node2, 127.0.0.1 localhost, 192.0.2.9 node2, ::1 other"
        );
        assert_eq!(take_apart(&text), (Some(BLOCK.to_vec()), before.to_vec()));
    }

    #[test]
    fn a_block_without_its_end_takes_no_line_with_it() {
        let text = [BEGIN, b"\n", BLOCK, b"192.0.2.7 mine\n"].concat();
        let rest = [BLOCK, b"192.0.2.7 mine\n"].concat();
        assert_eq!(take_apart(&text), (None, rest));
    }
}
