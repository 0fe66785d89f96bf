//! What kind of machine this is, from `/proc`, `/sys` and `os-release`.

mod cpu;
mod disks;
mod gpus;

use std::fs;
use std::path::{Path, PathBuf};

use howdah_model::Platform;

use crate::facts::Mount;

/// `root` is `/`, except in tests. Whatever cannot be read stays empty.
pub(crate) fn read(root: &Path, data_mounts: &[&Mount]) -> Platform {
    let release = ["etc/os-release", "usr/lib/os-release"].map(|path| text_of(root.join(path)));
    let release = release.iter().find(|text| !text.is_empty());
    let of_release = |name: &str| {
        let mut fields = release?.lines().filter_map(|line| line.split_once('='));
        let (_, value) = fields.rfind(|(key, _)| *key == name)?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
    };
    Platform {
        os: of_release("ID").unwrap_or_default(),
        os_version: of_release("VERSION_ID").unwrap_or_default(),
        kernel: text_of(root.join("proc/sys/kernel/osrelease")),
        cpu: cpu::read(root),
        gpus: gpus::vendors(root),
        disk_kinds: disks::all_kinds(root),
        data_disk_kinds: disks::kinds_beneath(root, data_mounts),
    }
}

/// Trimmed.
fn text_of(path: PathBuf) -> String {
    let bytes = fs::read(path).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

fn entries_of(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// A made-up root.
#[cfg(test)]
fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match content.strip_prefix("-> ") {
            Some(target) => std::os::unix::fs::symlink(root.path().join(target), path).unwrap(),
            None => fs::write(path, format!("{content}\n")).unwrap(),
        }
    }
    root
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_system_is_named_as_in_its_release_file() {
        let root = tree(&[
            (
                "usr/lib/os-release",
                "ID_LIKE=rhel\nID=\"rocky\"\nVERSION_ID='9.10'",
            ),
            ("proc/sys/kernel/osrelease", "5.14.0-427"),
        ]);
        let found = read(root.path(), &[]);
        assert_eq!(
            [found.os, found.os_version, found.kernel],
            ["rocky", "9.10", "5.14.0-427"]
        );
    }

    #[test]
    fn an_empty_root_tells_only_the_architecture() {
        let mut found = read(tree(&[]).path(), &[]);
        assert_ne!(std::mem::take(&mut found.cpu.arch), "");
        assert_eq!(found, Platform::default());
    }

    #[test]
    fn this_machine_is_what_the_kernel_and_the_processor_say() {
        let found = crate::gather_facts().platform.unwrap();
        assert_eq!(
            found.kernel,
            rustix::system::uname().release().to_string_lossy()
        );
        assert_eq!(found.cpu.arch, std::env::consts::ARCH);
        assert!(!found.os.is_empty() && !found.cpu.vendor.is_empty());
        #[cfg(target_arch = "x86_64")]
        for (name, is_there) in [
            ("sse2", true),
            ("avx2", is_x86_feature_detected!("avx2")),
            ("sse4a", is_x86_feature_detected!("sse4a")),
        ] {
            assert_eq!(found.cpu.features.split(' ').any(|it| it == name), is_there);
        }
    }
}
