//! From what has been observed to what is wrong and what to do.

use std::collections::BTreeMap;
use std::iter::successors;

use howdah_model::{Health, RoleId};
use howdah_planner::ClusterState;
use howdah_protocol::alert::Alert;
use howdah_protocol::alert::AlertSeverity::{self, Critical, Warning};
use howdah_protocol::doctor::Ailment;
use howdah_protocol::drift::Drift;
use howdah_protocol::host::{HostInfo, HostState};
use howdah_protocol::job::{Job, RunState};
use howdah_protocol::preflight::{HostCheck, HostReport, Verdict};
use howdah_protocol::receiver::Receiver;
use howdah_protocol::role::RoleState;
use howdah_protocol::status::{HostStatus, RoleStatus, ServiceStatus};

const MOST_EVIDENCE: usize = 12;
/// An agent renews its certificate long before this.
const LATE_RENEWAL_MILLIS: i64 = 24 * 3600 * 1000;

pub(super) struct Symptoms<'a> {
    pub state: &'a ClusterState,
    pub services: &'a [ServiceStatus],
    pub hosts: &'a [HostStatus],
    /// The last lines of failing roles.
    pub logs: BTreeMap<RoleId, Vec<String>>,
    /// The latest, if it has failed, been cancelled or is paused.
    pub job: Option<Job>,
    pub drift: Vec<Drift>,
    /// The open alerts of rules on metrics.
    pub excesses: Vec<Alert>,
}

impl Symptoms<'_> {
    /// Causes come before their effects: hosts first, and a service after those that it needs.
    pub(super) fn explain(&self) -> Vec<Ailment> {
        let mut ailments = Vec::from_iter(self.hosts.iter().filter_map(|host| self.host(host)));
        ailments.extend(self.excesses.iter().map(excess));
        let mut services = Vec::from_iter(self.services);
        services.sort_by_cached_key(|service| {
            let causes = successors(Some(*service), |effect| self.sick_dependency(effect));
            causes.take(self.services.len()).count()
        });
        for service in services {
            let failing = service.roles.iter().filter(|role| is_failing(role));
            ailments.extend(failing.map(|role| self.failure(service, role)));
            ailments.extend(self.conditions(service));
        }
        ailments.extend(self.job.as_ref().map(job));
        ailments.extend(self.hand_edits());
        for ailment in &mut ailments {
            ailment.cluster = Some(self.state.name.clone());
        }
        ailments
    }

    fn host(&self, host: &HostStatus) -> Option<Ailment> {
        let name = &host.name;
        if let Some(skew) = host.clock_skew_seconds {
            let problem = format!("the clock of {name} is off by {skew} s");
            let fix = "keep time by NTP there and on the server; Kerberos and TLS depend on it";
            return Some(ailment("clock-skew", Warning, problem, fix));
        }
        if host.connected || host.maintenance.is_some() {
            return None;
        }
        let fix = match host.state {
            None => "`howdah up FILE` starts its agent again".to_owned(),
            Some(HostState::Revoked | HostState::Expired) => {
                format!("let it join again with a token from `howdah host token {name}`")
            }
            Some(_) => format!(
                "see that it is on, reaches the server and runs howdah-agent; if it is gone for good, run `howdah host remove {name}`"
            ),
        };
        let roles = self
            .state
            .instances()
            .filter(|(_, role)| role.host == *name);
        let roles = roles.map(|(service, role)| {
            format!("nothing is known of {} of {}", role.role_type, service.sid)
        });
        let problem = format!("host {name} is not connected");
        Some(shown_by(
            ailment("host-down", Critical, problem, fix),
            roles,
        ))
    }

    fn failure(&self, service: &ServiceStatus, role: &RoleStatus) -> Ailment {
        let (sid, role_type, host) = (&service.name, &role.role_type, &role.host);
        let reason = role.reason.as_deref().unwrap_or("it fails its checks");
        let crash = (role.last_crash.as_ref()).filter(|_| role.state == RoleState::Starting);
        let problem = match crash {
            Some(how) => {
                format!(
                    "{role_type} of {sid} on {host} is not up again since its process {how}: {reason}"
                )
            }
            None => format!("{role_type} of {sid} on {host} is down: {reason}"),
        };
        let fix = match self.sick_dependency(service) {
            Some(other) => format!("first repair {}, which {sid} depends on", other.name),
            None => {
                let revival = match role.state {
                    RoleState::Running | RoleState::Starting => format!(
                        "if it does not recover run `howdah role restart {sid} {role_type} {host}`"
                    ),
                    _ => format!("run `howdah service start {sid}`"),
                };
                format!(
                    "read on with `howdah logs {sid} --role {role_type} --host {host}`, remove the cause, and {revival}"
                )
            }
        };
        let severity = match service.health {
            Health::Down => Critical,
            _ => Warning,
        };
        let log = self.logs.get(&role.id).into_iter().flatten().cloned();
        shown_by(ailment("role-down", severity, problem, fix), log)
    }

    fn sick_dependency(&self, service: &ServiceStatus) -> Option<&ServiceStatus> {
        let needed = &self.state.service(service.name.as_str())?.dependencies;
        self.services.iter().find(|other| {
            matches!(other.health, Health::Down | Health::Unknown)
                && other.roles.iter().any(|role| role.watched)
                && (needed.values()).any(|it| it.cluster.is_none() && it.sid == other.name)
        })
    }

    /// What is amiss with a service besides failures, each once for all the roles that have it.
    fn conditions(&self, service: &ServiceStatus) -> Vec<Ailment> {
        let sid = &service.name;
        let is_connected = |role: &RoleStatus| {
            (self.hosts.iter()).any(|host| host.connected && host.name == role.host)
        };
        let mut found = Vec::new();
        let mut check =
            |code, problem: &str, fix: String, test: &dyn Fn(&RoleStatus) -> Option<String>| {
                let roles = service.roles.iter().filter(|role| !role.maintenance);
                let lines = roles.filter_map(|role| {
                    Some(format!(
                        "{} on {}{}",
                        role.role_type,
                        role.host,
                        test(role)?
                    ))
                });
                let problem = format!("{sid} has roles that {problem}");
                let ailment = shown_by(ailment(code, Warning, problem, fix), lines);
                found.extend((!ailment.evidence.is_empty()).then_some(ailment));
            };
        let start = format!("run `howdah service start {sid}`");
        check("role-stopped", "are stopped", start, &|role| {
            let is_idle = matches!(role.state, RoleState::Stopped | RoleState::Installed);
            let should_run = role.watched && role.decommission.is_none();
            (is_idle && should_run && role.health == Health::Down).then(String::new)
        });
        let wait = "wait for them, or follow their job with `howdah job watch`".to_owned();
        check("role-starting", "are still starting", wait, &|role| {
            let is_starting = role.state == RoleState::Starting && role.health == Health::Down;
            (role.reason.as_ref())
                .filter(|_| is_starting && !is_failing(role))
                .map(|why| format!(": {why}"))
        });
        let reach = "see that the server can reach their runtime".to_owned();
        check("role-unknown", "cannot be seen", reach, &|role| {
            let is_unseen = role.watched && role.health == Health::Unknown && is_connected(role);
            (role.reason.as_ref())
                .filter(|_| is_unseen)
                .map(|why| format!(": {why}"))
        });
        let search = format!(
            "look for the cause with `howdah logs {sid} --level error`; a restart clears this"
        );
        check(
            "role-crashed",
            "have crashed, and run again",
            search,
            &|role| {
                let how = (role.last_crash.as_ref()).filter(|_| role.health == Health::Healthy)?;
                let times = match role.restarts {
                    1 => "once".to_owned(),
                    count => format!("{count} times"),
                };
                Some(format!(", {times}: its last process {how}"))
            },
        );
        let restart = format!("run `howdah service restart {sid} --stale`");
        check(
            "role-stale",
            "run with outdated settings",
            restart,
            &|role| role.stale.then(String::new),
        );

        found.extend(service.warnings.iter().map(|warning| {
            let (what, fix) =
                (warning.split_once("; ")).unwrap_or((warning, "see `howdah status`"));
            ailment("service-warning", Warning, format!("{sid}: {what}"), fix)
        }));
        found.extend(service.upgrade.iter().map(|upgrade| {
            let (from, to) = (&upgrade.from, &upgrade.to);
            let problem = format!("the change of {sid} from version {from} to {to} is not over");
            let commands = upgrade
                .actions
                .iter()
                .map(|action| format!("`howdah service {} {sid}`", action.name().to_lowercase()));
            let fix = format!("run {}", Vec::from_iter(commands).join(" or "));
            ailment("upgrade-open", Warning, problem, fix)
        }));
        found
    }

    fn hand_edits(&self) -> Option<Ailment> {
        let problem = "some files are not as Howdah left them";
        let fix = "see how with `howdah drift`; applying the cluster file puts them back";
        let files = (self.drift.iter()).map(|file| format!("{} on {}", file.path, file.host));
        (!self.drift.is_empty()).then(|| shown_by(ailment("drift", Warning, problem, fix), files))
    }
}

/// It is neither healthy, nor stopped or started on purpose.
pub(super) fn is_failing(role: &RoleStatus) -> bool {
    let is_meant_to_serve = match role.state {
        RoleState::Running | RoleState::Failed => true,
        RoleState::Starting => role.restarts > 0,
        RoleState::Installed | RoleState::Stopping | RoleState::Stopped => false,
    };
    is_meant_to_serve && matches!(role.health, Health::Down | Health::Warning)
}

fn excess(alert: &Alert) -> Ailment {
    let rule = &alert.rule;
    let fix =
        format!("remove the cause, or move the threshold with `howdah alert rule set {rule}`");
    ailment("threshold", alert.severity, &alert.summary, fix)
}

fn job(Job { summary, stages }: &Job) -> Ailment {
    let (id, title) = (summary.id, &summary.title);
    if summary.state == RunState::Paused {
        let problem = format!("job {id} is paused, and no other can run: {title}");
        return ailment(
            "job-paused",
            Warning,
            problem,
            format!("run `howdah job resume {id}`"),
        );
    }
    let groups = stages.iter().flat_map(|stage| &stage.task_groups);
    let failed = groups.flat_map(|group| &group.tasks);
    let lines = failed
        .filter(|task| task.state == RunState::Failed)
        .flat_map(|task| {
            let host = task
                .host
                .as_ref()
                .map_or(String::new(), |host| format!(" on {host}"));
            let message = task.message.iter().flat_map(|message| message.lines());
            let heading = format!("{}{host}:", task.title);
            [heading]
                .into_iter()
                .chain(message.map(|line| format!("  {line}")))
        });
    let problem = format!("job {id} did not finish its work: {title}");
    let fix =
        format!("remove the cause, and run `howdah job retry {id}` or the same command again");
    shown_by(ailment("job-failed", Warning, problem, fix), lines)
}

/// A real host that is connected.
pub(super) fn machine(host: &HostInfo, report: HostReport, now: i64) -> Vec<Ailment> {
    let name = &host.name;
    // A member's clock has been looked at with its cluster.
    let findings = report.findings.into_iter().filter(|finding| {
        finding.verdict >= Verdict::Warning
            && (finding.check != HostCheck::Clock || host.cluster.is_none())
    });
    let mut ailments = Vec::from_iter(findings.map(|finding| {
        let code = format!("host-{}", finding.check);
        let problem = format!("host {name}: {}", finding.message);
        ailment(&code, Warning, problem, finding.fix.unwrap_or_default())
    }));
    if host.outdated {
        let problem = format!("the agent of {name} is not the server's build");
        let fix = format!("run `howdah host upgrade {name}`");
        ailments.push(ailment("agent-outdated", Warning, problem, fix));
    }
    if (host.certificate_expires_at).is_some_and(|end| end - now < LATE_RENEWAL_MILLIS) {
        let problem = format!("the certificate of {name} expires within a day");
        let fix = "its agent's log says why it has not been renewed";
        ailments.push(ailment("certificate-expiring", Warning, problem, fix));
    }
    for ailment in &mut ailments {
        ailment.cluster.clone_from(&host.cluster);
    }
    ailments
}

pub(super) fn receiver(receiver: Receiver) -> Option<Ailment> {
    let (name, failure) = (receiver.name, receiver.failure?);
    let problem = format!("receiver {name} gets no alerts: {failure}");
    let fix = format!("repair it or its settings, and try `howdah alert receiver test {name}`");
    let queue = format!(
        "notices that wait for {}: {}",
        receiver.destination, receiver.waiting
    );
    Some(shown_by(
        ailment("receiver-failing", Warning, problem, fix),
        [queue],
    ))
}

fn ailment(
    code: &str,
    severity: AlertSeverity,
    problem: impl Into<String>,
    fix: impl Into<String>,
) -> Ailment {
    Ailment {
        code: code.to_owned(),
        severity,
        cluster: None,
        problem: problem.into(),
        evidence: Vec::new(),
        fix: fix.into(),
    }
}

fn shown_by(ailment: Ailment, lines: impl IntoIterator<Item = String>) -> Ailment {
    let mut lines = lines.into_iter();
    let mut evidence = Vec::from_iter(lines.by_ref().take(MOST_EVIDENCE));
    match lines.count() {
        0 => {}
        rest => evidence.push(format!("and {rest} more")),
    }
    Ailment {
        evidence,
        ..ailment
    }
}
