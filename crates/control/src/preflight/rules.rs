//! Judges what an agent has seen.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use howdah_model::Version;
use howdah_protocol::preflight::{
    FileSystem, Finding, HostCheck, HostsFileFault, Resolution, Survey, Verdict,
};

use crate::clock::MOST_SKEW_SECONDS;

const MOST_KERBEROS_SKEW_SECONDS: u64 = 300;
const MEBIBYTE: u64 = 1 << 20;
const LEAST_FREE_BYTES: u64 = 100 * MEBIBYTE;
const AMPLE_FREE_BYTES: u64 = 2048 * MEBIBYTE;
const LEAST_OPEN_FILES: u64 = 10_000;
const LEAST_PROCESSES: u64 = 4096;
/// The oldest for which conda-forge builds.
const LEAST_GLIBC: &str = "2.17";

/// What the roles in question need of their host.
#[derive(Clone)]
pub(super) struct Needs {
    pub address: IpAddr,
    /// With what each is for.
    pub ports: BTreeMap<SocketAddr, String>,
    pub directories: Vec<PathBuf>,
    pub uses_kerberos: bool,
}

/// `skew_millis` is how far the host's clock is ahead of the server's, at the least.
pub(super) fn judge(needs: &Needs, survey: &Survey, skew_millis: i64) -> Vec<Finding> {
    let mut findings = Vec::from_iter(survey.names.iter().map(|it| name(it, needs, survey)));
    findings.push(clock(skew_millis, needs));
    findings.extend(ports(needs, survey));
    findings.extend(survey.file_systems.iter().map(disk));
    findings.extend([
        limit(
            "open files",
            survey.open_files,
            LEAST_OPEN_FILES,
            "LimitNOFILE",
            'n',
        ),
        limit(
            "processes",
            survey.processes,
            LEAST_PROCESSES,
            "LimitNPROC",
            'u',
        ),
        java(survey),
    ]);
    findings
}

fn passed(check: HostCheck, verdict: Verdict, message: String) -> Finding {
    Finding {
        check,
        verdict,
        message,
        fix: None,
    }
}

fn failed(check: HostCheck, verdict: Verdict, message: String, fix: impl Into<String>) -> Finding {
    Finding {
        fix: Some(fix.into()),
        ..passed(check, verdict, message)
    }
}

fn name(Resolution { name, addresses }: &Resolution, needs: &Needs, survey: &Survey) -> Finding {
    let own = needs.address;
    let mut of_its_family = addresses.iter().filter(|it| it.is_ipv4() == own.is_ipv4());
    let found = match of_its_family.next() {
        Some(&first) if first == own => {
            let message = format!("`{name}` resolves to {own}");
            return passed(HostCheck::Name, Verdict::Ok, message);
        }
        Some(first) => format!("`{name}` resolves to {first}, not to {own}"),
        None => format!("`{name}` does not resolve to {own}"),
    };
    let (cause, fix) = match survey.hosts_file_fault {
        None => {
            let message = format!("{found}; Howdah sets that right in /etc/hosts when it deploys");
            return passed(HostCheck::Name, Verdict::Note, message);
        }
        Some(HostsFileFault::Unwritable) => (
            "/etc/hosts cannot be written",
            "make /etc/hosts writable (`chattr -i`)",
        ),
        Some(HostsFileFault::Outranked) => (
            "the resolver does not read /etc/hosts first",
            "put `files` first on the `hosts:` line of /etc/nsswitch.conf",
        ),
    };
    let fix = format!("{fix}, or make `{name}` resolve to {own} yourself");
    failed(
        HostCheck::Name,
        Verdict::Warning,
        format!("{found}, and {cause}"),
        fix,
    )
}

fn clock(skew_millis: i64, needs: &Needs) -> Finding {
    let seconds = (skew_millis.unsigned_abs() + 500) / 1000;
    if seconds <= MOST_SKEW_SECONDS {
        let message = format!("its clock is within {MOST_SKEW_SECONDS} s of the server's");
        return passed(HostCheck::Clock, Verdict::Ok, message);
    }
    let way = if skew_millis > 0 {
        "ahead of"
    } else {
        "behind"
    };
    let mut message = format!("its clock is {seconds} s {way} the server's");
    let mut verdict = Verdict::Warning;
    if needs.uses_kerberos && seconds > MOST_KERBEROS_SKEW_SECONDS {
        message += &format!(", and Kerberos allows {MOST_KERBEROS_SKEW_SECONDS} s");
        verdict = Verdict::Failure;
    }
    let fix = "run NTP on both machines, as with chrony or `timedatectl set-ntp true`";
    failed(HostCheck::Clock, verdict, message, fix)
}

fn ports(needs: &Needs, survey: &Survey) -> Vec<Finding> {
    let taken = needs.ports.iter().filter_map(|(address, purpose)| {
        let (port, holder) = (address.port(), survey.strangers.get(address)?);
        let message = format!("port {port}, {purpose}, is held by {holder}");
        let fix = "stop that program, or give the role another port under `config` or `hostConfig`";
        Some(failed(HostCheck::Ports, Verdict::Failure, message, fix))
    });
    let mut findings = Vec::from_iter(taken);
    if findings.is_empty() {
        let message = match needs.ports.is_empty() {
            true => "no role that runs as a process needs a port here",
            false => "no other program holds a port of its roles",
        };
        findings.push(passed(HostCheck::Ports, Verdict::Ok, message.to_owned()));
    }
    findings
}

fn disk(file_system: &FileSystem) -> Finding {
    let paths = file_system.directories.iter();
    let paths = Vec::from_iter(paths.map(|path| path.display().to_string())).join(", ");
    let free = match file_system.free_bytes / MEBIBYTE {
        mebibytes @ ..10_240 => format!("{mebibytes} MiB are free for {paths}"),
        mebibytes => format!("{} GiB are free for {paths}", mebibytes >> 10),
    };
    let make_room = "free some space, or mount a larger disk there";
    let (verdict, message, fix) = match file_system.free_bytes {
        _ if file_system.read_only => (
            Verdict::Failure,
            format!("the file system of {paths} is read-only"),
            "see `dmesg` for disk errors, then mount it `rw`",
        ),
        _ if file_system.forbids_software => (
            Verdict::Failure,
            format!("the file system of {paths} lets no program run"),
            "mount it without `noexec`",
        ),
        ..LEAST_FREE_BYTES => (Verdict::Failure, format!("only {free}"), make_room),
        LEAST_FREE_BYTES..AMPLE_FREE_BYTES => (Verdict::Warning, format!("only {free}"), make_room),
        _ => return passed(HostCheck::Disk, Verdict::Ok, free),
    };
    failed(HostCheck::Disk, verdict, message, fix)
}

fn limit(what: &str, found: Option<u64>, least: u64, setting: &str, flag: char) -> Finding {
    let message = match found {
        Some(found) if found < least => {
            let message = format!("roles may have only {found} {what}");
            let fix = format!(
                "raise the agent's limit to at least {least} (`{setting}` in its unit, or `ulimit -{flag}` where it is started), and restart it"
            );
            return failed(HostCheck::Limits, Verdict::Warning, message, fix);
        }
        Some(found) => format!("roles may have {found} {what}"),
        None => format!("roles may have any number of {what}"),
    };
    passed(HostCheck::Limits, Verdict::Ok, message)
}

fn java(survey: &Survey) -> Finding {
    let obstacle = match &survey.glibc {
        Some(glibc) if Version::new(glibc) >= Version::new(LEAST_GLIBC) => None,
        Some(glibc) => Some(format!("it has glibc {glibc}")),
        None => Some("`getconf` knows of no glibc".to_owned()),
    };
    let found = match &survey.java {
        Some(version) => format!("Java {version} is installed"),
        None => "no Java is installed".to_owned(),
    };
    match obstacle {
        None if survey.java.is_some() => {
            let message = format!("{found}; Howdah brings another if a pack needs it");
            passed(HostCheck::Java, Verdict::Ok, message)
        }
        None => passed(
            HostCheck::Java,
            Verdict::Note,
            format!("{found}; Howdah brings one"),
        ),
        Some(obstacle) => failed(
            HostCheck::Java,
            Verdict::Warning,
            format!(
                "{found}, and the Java and other programs that Howdah brings need glibc {LEAST_GLIBC}: {obstacle}"
            ),
            "use a newer system, or install the Java that your packs need from its own packages",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The checks that do not pass, after a change to a machine as an installer leaves it.
    fn faults(skew_millis: i64, change: fn(&mut Needs, &mut Survey)) -> Vec<(HostCheck, Verdict)> {
        let mut needs = Needs {
            address: [192, 0, 2, 1].into(),
            ports: BTreeMap::new(),
            directories: Vec::new(),
            uses_kerberos: false,
        };
        let mut survey = Survey {
            names: vec![Resolution {
                name: "node1".to_owned(),
                addresses: vec![[127, 0, 1, 1].into()],
            }],
            hosts_file_fault: None,
            strangers: BTreeMap::new(),
            file_systems: vec![FileSystem {
                directories: vec!["/var/lib".into()],
                free_bytes: AMPLE_FREE_BYTES,
                read_only: false,
                forbids_software: false,
            }],
            open_files: Some(LEAST_OPEN_FILES),
            processes: None,
            glibc: Some("2.36".to_owned()),
            java: None,
        };
        change(&mut needs, &mut survey);
        let findings = judge(&needs, &survey, skew_millis).into_iter();
        let faults = findings.filter(|finding| finding.verdict >= Verdict::Warning);
        faults
            .inspect(|finding| assert!(finding.fix.is_some(), "{finding:?}"))
            .map(|finding| (finding.check, finding.verdict))
            .collect()
    }

    #[test]
    fn a_bare_machine_passes_and_each_fault_is_graded() {
        use HostCheck::*;
        use Verdict::{Failure, Warning};

        assert_eq!(faults(5000, |_, _| {}), []);
        assert_eq!(faults(-6000, |_, _| {}), [(Clock, Warning)]);
        assert_eq!(faults(301_000, |_, _| {}), [(Clock, Warning)]);
        let secured = faults(301_000, |needs, _| needs.uses_kerberos = true);
        assert_eq!(secured, [(Clock, Failure)]);

        let after = |change| faults(0, change);
        let locked = after(|_, it| it.hosts_file_fault = Some(HostsFileFault::Unwritable));
        assert_eq!(locked, [(Name, Warning)]);
        let tight = after(|_, it| it.file_systems[0].free_bytes -= 1);
        assert_eq!(tight, [(Disk, Warning)]);
        let full = after(|_, it| it.file_systems[0].free_bytes = 0);
        assert_eq!(full, [(Disk, Failure)]);
        let few = after(|_, it| it.processes = Some(1024));
        assert_eq!(few, [(Limits, Warning)]);
        let old = after(|_, it| it.glibc = Some("2.9".to_owned()));
        assert_eq!(old, [(Java, Warning)]);
    }
}
