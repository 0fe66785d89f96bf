//! The host's processors, memory, disks and network.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use howdah_protocol::measure::{BuiltIn, Reading};

use crate::facts::Mount;

const MOST_DISKS: usize = 64;

#[derive(Default)]
pub(super) struct MachineMeter {
    /// The busy and all ticks. Zero at first, so the first share is that since the boot.
    ticks: (u64, u64),
}

impl MachineMeter {
    pub(super) fn read(&mut self, root: &Path) -> Vec<Reading> {
        let text = |name| fs::read_to_string(Path::new("/proc").join(name)).unwrap_or_default();
        let load = text("loadavg")
            .split(' ')
            .next()
            .and_then(|it| it.parse().ok());
        let has_device = |name: &str| Path::new(&format!("/sys/class/net/{name}/device")).exists();
        let mut readings = Vec::from_iter(self.processors(&text("stat")));
        readings.extend(load.map(|load| BuiltIn::HOST_LOAD.reading(load)));
        readings.extend(memory(&text("meminfo")).into_iter().flatten());
        readings.extend(network(&text("net/dev"), has_device));
        readings.extend(mount_points(root).into_iter().filter_map(disk).flatten());
        readings.retain(|reading| reading.value.is_finite());
        readings
    }

    fn processors(&mut self, stat: &str) -> Option<Reading> {
        // Later columns count guests' time, which the first two hold already.
        let ticks = Vec::from_iter(numbers(stat.lines().next()?).take(8));
        let all: u64 = ticks.iter().sum();
        let idle: u64 = ticks.get(3..5)?.iter().sum();
        let (was_busy, was_all) = std::mem::replace(&mut self.ticks, (all - idle, all));
        let share = (all - idle).saturating_sub(was_busy) as f64 / all.checked_sub(was_all)? as f64;
        Some(BuiltIn::HOST_CPU.reading(100.0 * share.clamp(0.0, 1.0)))
    }
}

fn numbers(line: &str) -> impl Iterator<Item = u64> {
    line.split_whitespace().filter_map(|word| word.parse().ok())
}

/// Caches that the kernel can give back count as free.
fn memory(meminfo: &str) -> Option<[Reading; 2]> {
    let bytes = |key| {
        let line = meminfo.lines().find_map(|line| line.strip_prefix(key))?;
        Some(numbers(line).next()? as f64 * 1024.0)
    };
    let all = bytes("MemTotal:")?;
    let used = all - bytes("MemAvailable:")?;
    Some([
        BuiltIn::HOST_MEMORY.reading(100.0 * used / all),
        BuiltIn::HOST_MEMORY_USED.reading(used),
    ])
}

/// Bonds and bridges would count a device's bytes again. A container has only such interfaces.
fn network(table: &str, has_device: impl Fn(&str) -> bool) -> [Reading; 2] {
    let rows = table.lines().filter_map(|row| row.split_once(':'));
    let mut rows = Vec::from_iter(rows.filter(|(name, _)| name.trim() != "lo"));
    if rows.iter().any(|(name, _)| has_device(name.trim())) {
        rows.retain(|(name, _)| has_device(name.trim()));
    }
    let total = |column| {
        let counts = rows.iter().filter_map(|(_, row)| numbers(row).nth(column));
        counts.sum::<u64>() as f64
    };
    [
        BuiltIn::HOST_RECEIVED.reading(total(0)),
        BuiltIn::HOST_SENT.reading(total(8)),
    ]
}

/// The one that holds `root`, and on a whole machine one for each other disk.
fn mount_points(root: &Path) -> Vec<String> {
    let (mounts, root) = (Mount::all(), root.canonicalize().unwrap_or_default());
    let above = mounts.iter().filter(|mount| root.starts_with(&mount.point));
    let own = above.max_by_key(|mount| mount.point.len());
    let others = (mounts.iter()).filter(|mount| root == Path::new("/") && mount.is_local_disk());
    let (mut sources, mut points) = (BTreeSet::new(), BTreeSet::new());
    (own.into_iter().chain(others))
        .filter(|mount| sources.insert(&mount.source) && points.insert(&mount.point))
        .take(MOST_DISKS)
        .map(|mount| mount.point.clone())
        .collect()
}

/// As `df` has it: the blocks kept for root are neither used nor free.
fn disk(point: String) -> Option<[Reading; 2]> {
    let usage = rustix::fs::statvfs(&point).ok()?;
    let used = usage.f_blocks.saturating_sub(usage.f_bfree) as f64;
    let free = usage.f_bavail as f64;
    let readings = [
        BuiltIn::HOST_DISK.reading(100.0 * used / (used + free)),
        BuiltIn::HOST_DISK_FREE.reading(free * usage.f_frsize as f64),
    ];
    Some(readings.map(|reading| Reading {
        mount: Some(point.clone()),
        ..reading
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_a_disk_is_not_work() {
        let mut meter = MachineMeter::default();
        meter.processors("cpu  100 0 100 800 0 0 0 0 0 0");
        let second = meter.processors("cpu  120 0 105 850 25 0 0 0 20 0");
        assert_eq!(second.unwrap().value, 25.0);
    }

    #[test]
    fn a_bond_does_not_count_twice() {
        let table = "Inter-| Receive\n lo: 9 0 0 0 0 0 0 0 9\n eth0:5 0 0 0 0 0 0 0 7\nbond0: 5 0 0 0 0 0 0 0 7";
        let values = |has_device: fn(&str) -> bool| network(table, has_device).map(|it| it.value);
        assert_eq!(values(|name| name == "eth0"), [5.0, 7.0]);
        assert_eq!(values(|_| false), [10.0, 14.0]);
    }
}
