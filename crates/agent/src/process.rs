//! Processes as `/proc` shows them.

use std::collections::BTreeSet;
use std::fs;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use howdah_protocol::adoption::StrangerId;
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub(crate) static BOOT_ID: LazyLock<String> = LazyLock::new(|| {
    let text = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    text.trim().to_owned()
});

/// Names one process for good. A bare pid may come to name another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ProcessId {
    pub(crate) pid: u32,
    /// In clock ticks since the boot.
    pub(crate) started: u64,
    boot: String,
}

impl ProcessId {
    pub(crate) fn of(pid: u32) -> Option<Self> {
        Process::read(pid).map(|process| process.id)
    }

    pub(crate) fn is_alive(&self) -> bool {
        Process::read(self.pid).is_some_and(|process| process.alive && process.id == *self)
    }

    pub(crate) fn is_of_this_boot(&self) -> bool {
        self.boot == *BOOT_ID
    }

    pub(crate) fn age(&self) -> Duration {
        let ticks_per_second = rustix::param::clock_ticks_per_second();
        // The start is rounded up, so that the age is never overstated.
        let started = Duration::from_millis((self.started + 1) * 1000 / ticks_per_second);
        uptime().saturating_sub(started)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        if let Some(pid) = system_pid(self.pid).filter(|_| self.is_alive()) {
            let _ = kill_process(pid, signal);
        }
    }

    pub(crate) async fn ended(&self) {
        let handle = system_pid(self.pid)
            .and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok())
            .and_then(register);
        if let Some(handle) = handle.filter(|_| self.is_alive()) {
            let _ = handle.readable().await;
        }
        // Kernels before 5.3 have no pidfd.
        while self.is_alive() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}

impl From<ProcessId> for StrangerId {
    fn from(ProcessId { pid, started, boot }: ProcessId) -> Self {
        Self { pid, started, boot }
    }
}

impl From<StrangerId> for ProcessId {
    fn from(StrangerId { pid, started, boot }: StrangerId) -> Self {
        Self { pid, started, boot }
    }
}

#[allow(unsafe_code)]
fn register(pidfd: OwnedFd) -> Option<AsyncFd<OwnedFd>> {
    // SAFETY: An `OwnedFd` stays open and unchanged until the `AsyncFd` that owns it is dropped.
    unsafe { AsyncFd::register_with_interest(pidfd, Interest::READABLE) }.ok()
}

#[derive(Debug, Clone)]
pub(crate) struct Process {
    pub(crate) id: ProcessId,
    pub(crate) name: String,
    parent: u32,
    pub(crate) group: u32,
    pub(crate) session: u32,
    pub(crate) usage: Usage,
    alive: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Usage {
    /// Processor time, with that of the children that it has reaped.
    pub(crate) ticks: u64,
    /// Resident.
    pub(crate) pages: u64,
    pub(crate) threads: u64,
}

impl Process {
    fn read(pid: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        Self::parse(pid, &String::from_utf8_lossy(&stat))
    }

    fn parse(pid: u32, stat: &str) -> Option<Self> {
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_whitespace().collect();
        // proc_pid_stat(5) numbers the fields from 1, and the name is the second.
        let field = |number: usize| fields.get(number - 3).copied();
        let count = |number| field(number).and_then(|it| it.parse().ok()).unwrap_or(0);
        Some(Self {
            usage: Usage {
                ticks: (14..=17).map(count).sum(),
                pages: count(24),
                threads: count(20),
            },
            id: ProcessId {
                pid,
                started: field(22)?.parse().ok()?,
                boot: BOOT_ID.clone(),
            },
            name: name.to_owned(),
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            session: field(6)?.parse().ok()?,
            // A process reads as a zombie once its first thread is gone, while others may run on.
            alive: !matches!(field(3)?, "Z" | "X") || field(20)?.parse::<u32>().ok()? > 1,
        })
    }

    pub(crate) fn open_file_count(&self) -> u64 {
        entries(Path::new(&format!("/proc/{}/fd", self.id.pid))).count() as u64
    }

    /// Each link in `/proc/PID/fd`, with what it points to, such as `socket:[1234]`.
    pub(crate) fn open_files(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> + use<> {
        entries(Path::new(&format!("/proc/{}/fd", self.id.pid))).filter_map(|entry| {
            let link = entry.path();
            fs::read_link(&link).ok().map(|target| (link, target))
        })
    }
}

fn all() -> impl Iterator<Item = Process> {
    entries(Path::new("/proc"))
        .filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?))
}

/// Those that have ended and wait to be reaped, too.
pub(crate) fn children_of(parent: u32) -> Vec<u32> {
    let children = all().filter(|process| process.parent == parent);
    children.map(|child| child.id.pid).collect()
}

pub(crate) fn living() -> Vec<Process> {
    all().filter(|process| process.alive).collect()
}

/// The processes that `is_founder` picks, with all their descendants.
pub(crate) fn family(all: Vec<Process>, is_founder: impl Fn(&Process) -> bool) -> Vec<Process> {
    let (mut members, mut others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_founder);
    loop {
        let pids: BTreeSet<u32> = members.iter().map(|member| member.id.pid).collect();
        members.extend(others.extract_if(.., |other| pids.contains(&other.parent)));
        if members.len() == pids.len() {
            return members;
        }
    }
}

pub(crate) fn descendants(ancestor: u32) -> Vec<Process> {
    family(living(), |process| process.parent == ancestor)
}

pub(crate) fn system_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

pub(crate) fn uptime() -> Duration {
    clock_gettime(ClockId::Boottime)
        .try_into()
        .unwrap_or_default()
}

/// Processes come and go, and some are closed to us, so errors mean nothing here.
fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_look_like_fields() {
        let stat = "7 (a) Z (b) S 1 2 3 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 0 0";
        let process = Process::parse(7, stat).unwrap();
        assert_eq!(process.name, "a) Z (b");
        assert_eq!((process.parent, process.group, process.session), (1, 2, 3));
        assert_eq!((process.id.started, process.alive), (4242, true));
    }

    #[test]
    fn the_same_pid_from_another_time_or_boot_is_another_process() {
        let own = ProcessId::of(std::process::id()).unwrap();
        assert!(own.is_alive());
        let (mut earlier, mut other_boot) = (own.clone(), own);
        earlier.started -= 1;
        other_boot.boot.push('x');
        assert!(!earlier.is_alive() && !other_boot.is_alive());
    }
}
