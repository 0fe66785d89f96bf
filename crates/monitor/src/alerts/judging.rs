//! What each rule finds in a cluster at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use howdah_model::{ClusterName, Health, HostName, RoleId, Sid};
use howdah_protocol::alert::{AlertRule, Condition, MetricCondition, Threshold};
use howdah_protocol::host::HostState;
use howdah_protocol::job::{JobSummary, RunState};
use howdah_protocol::measure::BuiltIn;
use howdah_protocol::metrics::{Series, Subject};
use howdah_protocol::role::RoleState;
use howdah_protocol::status::{HostStatus, RoleStatus, ServiceStatus};

/// For a role that was started, or whose host has just returned, to become healthy.
pub(super) const TIME_TO_START: Duration = Duration::from_secs(300);
/// For an agent that has just started to probe the roles that it found running.
pub(super) const TIME_TO_ADOPT: Duration = Duration::from_secs(15);
const MOST_NAMED: usize = 5;

pub struct Observation<'a> {
    pub cluster: &'a ClusterName,
    pub services: &'a [ServiceStatus],
    pub hosts: &'a [HostStatus],
    pub last_job: Option<&'a JobSummary>,
    /// The series of a condition's metric, combined if it says so.
    pub measure: &'a dyn Fn(&MetricCondition) -> Vec<Series>,
}

/// What earlier observations add to the present one.
pub(super) struct Hindsight {
    /// Since the last, though they may be healthy again.
    pub crashed: BTreeSet<RoleId>,
    /// Those that are not connected.
    pub away: BTreeSet<HostName>,
    /// Those that have lately been down.
    pub returning: BTreeSet<HostName>,
    /// Those whose agents have just started.
    pub adopting: BTreeSet<HostName>,
}

impl Hindsight {
    /// A dead node's pods are reported as down, but that is its host's alert.
    fn is_unseen(&self, role: &RoleStatus) -> bool {
        role.health == Health::Unknown || self.away.contains(&role.host)
    }
}

pub(super) struct Breach {
    pub subject: Subject,
    pub summary: String,
    /// How long it must last, however short the rule's own wait.
    pub grace: Duration,
}

#[derive(Default)]
pub(super) struct Judgement {
    pub breaches: Vec<Breach>,
    /// Those of which nothing can be said, so that their alerts neither open nor close. They name
    /// no mount, and stand for all.
    pub unseen: BTreeSet<Subject>,
}

impl Judgement {
    fn breach(&mut self, subject: Subject, summary: String) {
        self.breaches.push(Breach {
            subject,
            summary,
            grace: Duration::ZERO,
        });
    }
}

impl Observation<'_> {
    pub(super) fn judge(&self, rule: &AlertRule, hindsight: &Hindsight) -> Judgement {
        let mut judgement = Judgement::default();
        match &rule.condition {
            Condition::HostDown => self.find_dead_hosts(&mut judgement),
            Condition::ClockSkew => self.find_wrong_clocks(&mut judgement),
            Condition::RoleDown => self.find_failing_roles(hindsight, &mut judgement),
            Condition::ServiceDown => self.find_outages(hindsight, &mut judgement),
            Condition::ServiceUnknown => self.find_silent_runtimes(hindsight, &mut judgement),
            Condition::ServiceWarning => {
                for service in self.services.iter().filter(|it| !it.warnings.is_empty()) {
                    let summary = format!("{}: {}", service.name, service.warnings.join("; "));
                    judgement.breach(self.of_service(service), summary);
                }
            }
            Condition::JobFailed => {
                if let Some(job) = self.last_job.filter(|job| job.state == RunState::Failed) {
                    let summary = format!("job {} has failed: {}", job.id, job.title);
                    judgement.breach(self.whole(), summary);
                }
            }
            Condition::Metric(condition) => {
                self.find_excesses(rule, condition, hindsight, &mut judgement)
            }
        }
        judgement
    }

    pub(super) fn roles(&self) -> impl Iterator<Item = (&ServiceStatus, &RoleStatus)> {
        let services = self.services.iter();
        services.flat_map(|service| service.roles.iter().map(move |role| (service, role)))
    }

    /// Its roles are unknown rather than down, so this is the only alert that a dead host raises.
    fn find_dead_hosts(&self, judgement: &mut Judgement) {
        let dead = self.hosts.iter().filter(|host| !host.connected);
        let mut dead = BTreeMap::from_iter(dead.map(|host| (&host.name, (host, Vec::new()))));
        for (service, role) in self.roles() {
            if let Some((_, roles)) = dead.get_mut(&role.host) {
                roles.push(format!("{} of {}", role.role_type, service.name));
            }
        }
        for (host, roles) in dead.into_values() {
            let cause = match host.state {
                Some(HostState::Revoked) => "has been revoked",
                Some(HostState::Expired) => "is not connected, since its certificate has expired",
                _ => "is not connected",
            };
            let effect = match roles.is_empty() {
                true => String::new(),
                false => format!("; nothing is known of {}", first_few(roles)),
            };
            let summary = format!("host {} {cause}{effect}", host.name);
            judgement.breach(self.of_host(&host.name), summary);
        }
    }

    fn find_wrong_clocks(&self, judgement: &mut Judgement) {
        for host in self.hosts {
            if !host.connected {
                judgement.unseen.insert(self.of_host(&host.name));
            } else if let Some(skew) = host.clock_skew_seconds {
                let (name, seconds) = (&host.name, skew.unsigned_abs());
                let side = if skew > 0 { "ahead of" } else { "behind" };
                let summary = format!("the clock of {name} is {seconds} s {side} the server's");
                judgement.breach(self.of_host(name), summary);
            }
        }
    }

    fn find_failing_roles(&self, hindsight: &Hindsight, judgement: &mut Judgement) {
        for (service, role) in self.roles() {
            if hindsight.is_unseen(role) {
                judgement.unseen.insert(self.of_role(service, role));
            } else if let Some((complaint, grace)) = failure_of(role, hindsight) {
                let (role_type, host) = (&role.role_type, &role.host);
                judgement.breaches.push(Breach {
                    subject: self.of_role(service, role),
                    summary: format!("{role_type} of {} on {host} {complaint}", service.name),
                    grace,
                });
            }
        }
    }

    /// A service that is down only because its roles were stopped has no outage.
    fn find_outages(&self, hindsight: &Hindsight, judgement: &mut Judgement) {
        for service in self.services {
            let is_hidden = service.health == Health::Down
                && (service.roles.iter()).any(|role| hindsight.away.contains(&role.host));
            if service.health == Health::Unknown || is_hidden {
                judgement.unseen.insert(self.of_service(service));
            }
            if service.health != Health::Down {
                continue;
            }
            let failures = service.roles.iter().filter_map(|role| {
                let (complaint, grace) = failure_of(role, hindsight)?;
                Some((
                    format!("{} on {} {complaint}", role.role_type, role.host),
                    grace,
                ))
            });
            let (complaints, graces): (Vec<_>, Vec<_>) = failures.unzip();
            if let Some(grace) = graces.into_iter().min() {
                judgement.breaches.push(Breach {
                    subject: self.of_service(service),
                    summary: format!("{} is down: {}", service.name, first_few(complaints)),
                    grace,
                });
            }
        }
    }

    fn find_silent_runtimes(&self, hindsight: &Hindsight, judgement: &mut Judgement) {
        let is_unexplained = |role: &&RoleStatus| {
            role.watched && role.health == Health::Unknown && !hindsight.away.contains(&role.host)
        };
        for service in self.services {
            if let Some(role) = service.roles.iter().find(is_unexplained) {
                let reason = role.reason.as_deref().unwrap_or("nothing is heard of it");
                let summary = format!("the health of {} is unknown: {reason}", service.name);
                judgement.breach(self.of_service(service), summary);
            }
        }
    }

    fn find_excesses(
        &self,
        rule: &AlertRule,
        wanted: &MetricCondition,
        hindsight: &Hindsight,
        judgement: &mut Judgement,
    ) {
        judgement.unseen = self.expected_to_measure(rule, wanted);
        let understated = self.understated(wanted, &hindsight.away);
        for series in (self.measure)(wanted) {
            let mut subject = series.subject;
            let is_in_scope = rule.service.is_none() || rule.service == subject.service;
            let Some(value) = series.value.filter(|_| is_in_scope) else {
                continue;
            };
            subject.role = subject.role.filter(|_| !wanted.combined);
            let is_crossed = wanted.threshold.is_crossed_by(value);
            if is_crossed && understated.contains(&subject.service) {
                continue;
            }
            judgement.unseen.remove(&without_mount(&subject));
            if is_crossed {
                let (side, limit) = wanted.threshold.parts();
                let [value, limit] = [value, limit].map(|number| series.unit.format(number));
                let (metric, place) = (&wanted.metric, place_of(&subject));
                let summary = format!("{metric}{place} is {value}, {side} {limit}");
                judgement.breach(subject, summary);
            }
        }
    }

    /// Whatever should have a value. A stopped role should not.
    fn expected_to_measure(&self, rule: &AlertRule, wanted: &MetricCondition) -> BTreeSet<Subject> {
        if BuiltIn::named(&wanted.metric).is_some_and(|metric| !metric.is_of_processes()) {
            let hosts = self.hosts.iter().map(|host| self.of_host(&host.name));
            return hosts.chain([self.whole()]).collect();
        }
        let running = self.roles().filter(|(service, role)| {
            (rule.service.as_ref()).is_none_or(|sid| *sid == service.name)
                && (role.health == Health::Unknown || role.state != RoleState::Stopped)
        });
        let subjects = running.map(|(service, role)| match wanted.combined {
            true => self.of_service(service),
            false => self.of_role(service, role),
        });
        subjects.collect()
    }

    /// The services, or `None` for the hosts, whose combined value may be too low only because a
    /// silent host's share is missing.
    fn understated(
        &self,
        wanted: &MetricCondition,
        away: &BTreeSet<HostName>,
    ) -> BTreeSet<Option<Sid>> {
        if away.is_empty() || !wanted.combined || matches!(wanted.threshold, Threshold::Above(_)) {
            return BTreeSet::new();
        }
        let shares = (self.measure)(&MetricCondition {
            combined: false,
            ..wanted.clone()
        });
        (shares.into_iter().map(|series| series.subject))
            .filter(|subject| subject.host.as_ref().is_some_and(|it| away.contains(it)))
            .map(|subject| subject.service)
            .collect()
    }

    fn whole(&self) -> Subject {
        Subject::of(self.cluster.clone())
    }

    fn of_host(&self, host: &HostName) -> Subject {
        Subject {
            host: Some(host.clone()),
            ..self.whole()
        }
    }

    fn of_service(&self, service: &ServiceStatus) -> Subject {
        Subject {
            service: Some(service.name.clone()),
            ..self.whole()
        }
    }

    fn of_role(&self, service: &ServiceStatus, role: &RoleStatus) -> Subject {
        Subject {
            role: Some(role.role_type.clone()),
            host: Some(role.host.clone()),
            id: Some(role.id),
            ..self.of_service(service)
        }
    }
}

/// What has befallen a role that nobody meant to stop, and how long that may be overlooked.
fn failure_of(role: &RoleStatus, hindsight: &Hindsight) -> Option<(String, Duration)> {
    let reason = role.reason.as_deref().unwrap_or("it fails its checks");
    let crash = || match &role.last_crash {
        Some(how) => format!("was restarted after its process {how}"),
        None => "was restarted after a crash".to_owned(),
    };
    let complaint = match role.state {
        RoleState::Installed | RoleState::Stopping | RoleState::Stopped => return None,
        _ if hindsight.is_unseen(role) => return None,
        RoleState::Starting if role.restarts == 0 => {
            return Some((format!("does not come up: {reason}"), TIME_TO_START));
        }
        RoleState::Starting => crash(),
        RoleState::Running if role.health == Health::Healthy => {
            hindsight.crashed.contains(&role.id).then(crash)?
        }
        RoleState::Running | RoleState::Failed => format!("is down: {reason}"),
    };
    let has_ended = role.state == RoleState::Failed || hindsight.crashed.contains(&role.id);
    let grace = if hindsight.returning.contains(&role.host) {
        TIME_TO_START
    } else if hindsight.adopting.contains(&role.host) && !has_ended {
        TIME_TO_ADOPT
    } else {
        Duration::ZERO
    };
    Some((complaint, grace))
}

pub(super) fn without_mount(subject: &Subject) -> Subject {
    Subject {
        mount: None,
        ..subject.clone()
    }
}

/// Such as ` of WEB of web1 on node1`.
fn place_of(subject: &Subject) -> String {
    let parts = [
        subject.mount.as_ref().map(|it| format!(" of {it}")),
        subject.role.as_ref().map(|it| format!(" of {it}")),
        subject.service.as_ref().map(|it| format!(" of {it}")),
        subject.host.as_ref().map(|it| format!(" on {it}")),
    ];
    parts.into_iter().flatten().collect()
}

fn first_few(mut items: Vec<String>) -> String {
    if items.len() > MOST_NAMED {
        let rest = items.split_off(MOST_NAMED).len();
        return format!("{} and {rest} more", items.join(", "));
    }
    items.join(", ")
}
