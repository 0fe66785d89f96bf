//! The made-up hosts of samples and tests, and cluster files for them.

use howdah_model::{Disk, HostFacts, PackName};
use howdah_pack::{Advice, Pack, PlacementRules};

use super::library::{Library, Loaded};
use super::neighbours::{Neighbour, Subject};
use super::samples::Placement;
use crate::Snapshot;

const HEAD: &str = "\
name: sample
hosts:
- {name: node1, address: 192.0.2.1}
- {name: node2, address: 192.0.2.2}
- {name: node3, address: 192.0.2.3}
kerberos: {realm: EXAMPLE.COM, kdc: kdc.example.com}
services:
";
/// Leaves room for a number.
const LONGEST_SID_STEM: usize = 60;

/// A snapshot from which a first deployment comes out the same on any machine and at any time.
pub fn fixed_snapshot() -> Snapshot {
    let disk = |device: &str, mount_point: &str| Disk {
        fs: device.to_owned(),
        mount_point: mount_point.to_owned(),
        size: 1 << 40,
    };
    Snapshot {
        facts: HostFacts {
            machine_name: "machine".to_owned(),
            num_cores: 16,
            mem_bytes: 64 << 30,
            rcmd_mounts: vec!["/mnt/disk1".to_owned(), "/mnt/disk2".to_owned()],
            disks: vec![
                disk("/dev/sda1", "/"),
                disk("/dev/sdb1", "/mnt/disk1"),
                disk("/dev/sdc1", "/mnt/disk2"),
            ],
            platform: None,
        },
        is_sample: true,
        // The start of 2025.
        now_millis: 1_735_689_600_000,
        ..Snapshot::default()
    }
}

impl Library {
    /// A cluster file that deploys one of its packs, with those that it cannot do without.
    pub fn sample_file(&self, loaded: &Loaded) -> Option<String> {
        let subject = Subject::new(self, loaded)?;
        let mut file = HEAD.to_owned() + &entry(subject.pack, 1, "");
        for neighbour in subject.nearest_needed().into_values() {
            if let Neighbour::Known(found) = neighbour {
                let number = 1 + usize::from(found.pack.name == subject.pack.name);
                file += &entry(found.pack, number, "");
            }
        }
        Some(file)
    }
}

/// A cluster file with that one service, whose name ends in `number`.
pub(super) fn file_for(pack: &Pack, number: usize, placement: Placement<'_>) -> String {
    let mut keys = String::new();
    if let Placement::EveryRole { edition } = placement {
        let left_out = |group| {
            let roles = pack.roles.iter();
            let roles = roles.filter(|role| role.group == group && advises_none(&role.placement));
            Vec::from_iter(roles.map(|role| format!("{:?}: {{count: 1}}", role.name.as_str())))
                .join(", ")
        };
        let groups = pack.role_groups.iter().enumerate().map(|(position, kind)| {
            let name = format!("{}1", kind.name_prefix);
            format!("{name:?}: {{roles: {{{}}}}}", left_out(Some(position)))
        });
        let groups = Vec::from_iter(groups).join(", ");
        keys = format!(", roles: {{{}}}, roleGroups: {{{groups}}}", left_out(None));
        keys.extend(
            edition.map(|(module, edition)| format!(", modules: {{{module:?}: {edition:?}}}")),
        );
    }
    HEAD.to_owned() + &entry(pack, number, &keys)
}

/// Whether some role has no instance unless the cluster file asks for one.
pub(super) fn leaves_roles_out(pack: &Pack) -> bool {
    let of_roles = pack.roles.iter().map(|role| &role.placement);
    let of_groups = pack.role_groups.iter().map(|kind| &kind.placement);
    of_roles.chain(of_groups).any(advises_none)
}

fn advises_none(rules: &PlacementRules) -> bool {
    const HOSTS: usize = 3;
    match &rules.advice {
        Some(Advice::Counts { counts, .. }) => {
            counts.iter().find(|&&count| count <= HOSTS) == Some(&0)
        }
        _ => false,
    }
}

fn entry(pack: &Pack, number: usize, more_keys: &str) -> String {
    let (name, version) = (pack.name.as_str(), pack.version.as_str());
    let sid = sid_stem(&pack.name);
    format!("  \"{sid}{number}\": {{pack: {name:?}, version: {version:?}{more_keys}}}\n")
}

fn sid_stem(name: &PackName) -> String {
    let mut stem = name.as_str().to_lowercase();
    stem.truncate(LONGEST_SID_STEM);
    stem
}
