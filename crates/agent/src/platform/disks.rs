//! The kinds of the machine's disks, and of those beneath a mount.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{entries_of, text_of};
use crate::facts::Mount;

/// Of partitions, volumes and arrays on one another.
const DEEPEST_STACK: usize = 16;

pub(super) fn all_kinds(root: &Path) -> BTreeSet<String> {
    let is_fixed = |disk: &PathBuf| text_of(disk.join("removable")) != "1";
    let disks = entries_of(root.join("sys/block")).filter(is_fixed);
    disks.flat_map(|disk| kinds_of(&disk)).collect()
}

pub(super) fn kinds_beneath(root: &Path, mounts: &[&Mount]) -> BTreeSet<String> {
    let mut kinds = BTreeSet::new();
    let mut layer = BTreeSet::from_iter(mounts.iter().filter_map(|mount| device_of(root, mount)));
    for _ in 0..DEEPEST_STACK {
        kinds.extend(layer.iter().flat_map(|device| kinds_of(device)));
        layer = layer.iter().flat_map(|device| beneath(device)).collect();
    }
    kinds
}

/// Its folder in `/sys`. Btrfs has device numbers of its own, so there the source must tell.
fn device_of(root: &Path, mount: &Mount) -> Option<PathBuf> {
    let by_source = || {
        let node = root
            .join(mount.source.strip_prefix('/')?)
            .canonicalize()
            .ok()?;
        (root.join("sys/class/block").join(node.file_name()?))
            .canonicalize()
            .ok()
    };
    let by_number = root.join("sys/dev/block").join(&mount.device);
    by_number.canonicalize().ok().or_else(by_source)
}

/// A partition's disk, or the members of a volume or an array.
fn beneath(device: &Path) -> Vec<PathBuf> {
    if device.join("partition").exists() {
        return Vec::from_iter(device.parent().map(Path::to_owned));
    }
    let members = entries_of(device.join("slaves"));
    members
        .filter_map(|link| link.canonicalize().ok())
        .collect()
}

/// None for what has no hardware behind it, such as a loop device, or is empty.
fn kinds_of(device: &Path) -> Vec<String> {
    if !device.join("device").exists() || text_of(device.join("size")) == "0" {
        return Vec::new();
    }
    let name = device.file_name().unwrap_or_default().to_string_lossy();
    let kinds: &[&str] = match text_of(device.join("queue/rotational")).as_str() {
        "1" => &["hdd"],
        "0" if name.starts_with("nvme") => &["nvme", "ssd"],
        "0" => &["ssd"],
        _ => &[],
    };
    kinds.iter().map(ToString::to_string).collect()
}

#[cfg(test)]
mod tests {
    use super::super::tree;
    use super::*;

    #[test]
    fn kinds_are_found_through_partitions_volumes_and_arrays() {
        let root = tree(&[
            ("hw/sda/device", ""),
            ("hw/sda/queue/rotational", "1"),
            ("hw/sda/sda1/partition", "1"),
            ("hw/sdb/device", ""),
            ("hw/sdb/queue/rotational", "0"),
            ("hw/nvme0n1/device", ""),
            ("hw/nvme0n1/queue/rotational", "0"),
            ("hw/nvme0n1/nvme0n1p2/partition", "2"),
            // Volumes and arrays often claim to rotate, whatever they are made of.
            ("virtual/md0/queue/rotational", "1"),
            ("virtual/md0/slaves/sdb", "-> hw/sdb"),
            ("virtual/md0/slaves/nvme0n1p2", "-> hw/nvme0n1/nvme0n1p2"),
            ("virtual/dm-0/queue/rotational", "1"),
            ("virtual/dm-0/slaves/md0", "-> virtual/md0"),
            ("virtual/dm-1/slaves/dm-1", "-> virtual/dm-1"),
            ("sys/dev/block/8:1", "-> hw/sda/sda1"),
            ("sys/dev/block/8:16", "-> hw/sdb"),
            ("sys/dev/block/253:0", "-> virtual/dm-0"),
            ("sys/dev/block/253:1", "-> virtual/dm-1"),
            ("sys/class/block/dm-0", "-> virtual/dm-0"),
            ("dev/dm-0", ""),
            ("dev/mapper/data", "-> dev/dm-0"),
        ]);
        for (device, source, expected) in [
            ("8:1", "ext4 /dev/root", &["hdd"][..]),
            ("8:16", "xfs /dev/sdb", &["ssd"]),
            ("253:0", "xfs /dev/mapper/data", &["nvme", "ssd"]),
            ("0:45", "btrfs /dev/mapper/data", &["nvme", "ssd"]),
            ("0:46", "zfs tank", &[]),
            ("253:1", "xfs /dev/dm-1", &[]),
        ] {
            let mount = Mount::parse(&format!("40 1 {device} / /data rw - {source} rw")).unwrap();
            let kinds = Vec::from_iter(kinds_beneath(root.path(), &[&mount]));
            assert_eq!(kinds, expected, "{source}");
        }
    }

    #[test]
    fn only_fixed_hardware_counts_as_a_disk() {
        let root = tree(&[
            ("sys/block/sda/device", ""),
            ("sys/block/sda/queue/rotational", "0"),
            ("sys/block/sr0/device", ""),
            ("sys/block/sr0/removable", "1"),
            ("sys/block/sr0/queue/rotational", "1"),
            ("sys/block/sdz/device", ""),
            ("sys/block/sdz/size", "0"),
            ("sys/block/sdz/queue/rotational", "1"),
            ("sys/block/loop0/queue/rotational", "1"),
        ]);
        assert_eq!(Vec::from_iter(all_kinds(root.path())), ["ssd"]);
    }
}
