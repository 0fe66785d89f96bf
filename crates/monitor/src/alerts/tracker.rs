//! When an alert opens, when it closes, and when receivers are told.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use howdah_model::{AlertId, Health, HostName, RoleId, RuleName};
use howdah_protocol::alert::{Alert, AlertRule, Condition, Muted, Silence};
use howdah_protocol::metrics::Subject;
use howdah_protocol::receiver::AlertEvent;
use howdah_protocol::status::HostStatus;

use super::judging::{Breach, Hindsight, Observation, TIME_TO_ADOPT, TIME_TO_START, without_mount};

/// How long its cause must be gone before an alert closes, by how often that has lately come back.
const CALM_SECONDS: [u64; 5] = [5, 20, 80, 300, 600];
const LATELY: Duration = Duration::from_secs(30 * 60);
const FLAPPING_ONSETS: usize = 3;
/// A summary with a measured value would otherwise be stored anew with each measurement.
const REWORDING_PAUSE: Duration = Duration::from_secs(30);
const MAX_SUMMARY_BYTES: usize = 800;

#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// For waits, which a jump of the clock must not disturb.
    pub instant: Instant,
    /// For the record: milliseconds since the Unix epoch.
    pub millis: i64,
}

/// An alert as it now is, and what receivers are to be told of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub alert: Alert,
    pub event: Option<AlertEvent>,
}

/// Follows one cluster. It holds only timers: the open alerts are passed in each time, so a change
/// that could not be stored is made again, and a new tracker takes up where an old one ended.
#[derive(Default)]
pub struct Tracker {
    courses: BTreeMap<Key, Course>,
    restarts: BTreeMap<RoleId, u32>,
    last_down: BTreeMap<HostName, Instant>,
    /// The process of each connected host's agent, and when it was first seen.
    agents: BTreeMap<HostName, (u32, Instant)>,
}

type Key = (RuleName, Subject);

/// How one rule has gone for one subject.
#[derive(Default)]
struct Course {
    breached_since: Option<Instant>,
    calm_since: Option<Instant>,
    /// When its alert lately opened, or its cause came back. Oldest first.
    onsets: VecDeque<Instant>,
    worded_at: Option<Instant>,
}

impl Tracker {
    /// `open` and `silences` are the cluster's. A new alert takes the id after `last_id`.
    pub fn step(
        &mut self,
        observation: &Observation<'_>,
        (rules, silences): (&[AlertRule], &[Silence]),
        open: &[Alert],
        last_id: &mut AlertId,
        now: Moment,
    ) -> Vec<Change> {
        let hindsight = self.look_back(observation, rules, open, now.instant);
        let (mut breaches, mut unseen) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for rule in rules.iter().filter(|rule| rule.enabled) {
            let mut judgement = observation.judge(rule, &hindsight);
            (unseen.entry(&rule.name).or_default()).append(&mut judgement.unseen);
            for breach in judgement.breaches {
                breaches.insert((rule.name.clone(), breach.subject.clone()), (rule, breach));
            }
        }
        for (key, course) in &mut self.courses {
            course.breached_since = course.breached_since.filter(|_| breaches.contains_key(key));
            course.onsets.retain(|onset| now.instant - *onset < LATELY);
        }

        let mut alerts = Vec::new();
        for before in open {
            let key = (before.rule.clone(), before.subject.clone());
            let breach = breaches.remove(&key);
            let course = self.courses.entry(key).or_default();
            let mut alert = before.clone();
            match (breach, unseen.get(&alert.rule)) {
                (Some((rule, breach)), _) => course.go_on(&mut alert, rule, &breach, now.instant),
                (None, Some(unseen)) if unseen.contains(&without_mount(&alert.subject)) => {
                    course.calm_since = None;
                }
                (None, Some(_)) if !course.has_calmed(now.instant) => {}
                // It has calmed, or its rule is off or gone.
                (None, _) => (alert.closed_at, course.calm_since) = (Some(now.millis), None),
            }
            alerts.push((Some(before), alert));
        }
        for (key, (rule, breach)) in breaches {
            let course = self.courses.entry(key).or_default();
            let opened = course.begin(rule, breach, last_id, now);
            alerts.extend(opened.map(|alert| (None, alert)));
        }
        self.courses.retain(|_, course| !course.is_over());

        let changes = alerts.into_iter().filter_map(|(before, mut alert)| {
            let event = announce(&mut alert, observation, silences);
            (before != Some(&alert)).then_some(Change { alert, event })
        });
        changes.collect()
    }

    fn look_back(
        &mut self,
        observation: &Observation<'_>,
        rules: &[AlertRule],
        open: &[Alert],
        now: Instant,
    ) -> Hindsight {
        let earlier = std::mem::take(&mut self.restarts);
        let mut crashed = BTreeSet::new();
        for (_, role) in observation.roles() {
            if role.health != Health::Unknown {
                self.restarts.insert(role.id, role.restarts);
                let has_crashed = earlier.get(&role.id).is_some_and(|it| *it < role.restarts);
                crashed.extend(has_crashed.then_some(role.id));
            }
        }
        for rule in rules
            .iter()
            .filter(|it| it.condition == Condition::HostDown)
        {
            let down = open.iter().filter(|alert| alert.rule == rule.name);
            let down = down.filter_map(|alert| Some((alert.subject.host.clone()?, now)));
            self.last_down.extend(down);
        }
        self.last_down.retain(|_, at| now - *at < TIME_TO_START);
        let away = observation.hosts.iter().filter(|host| !host.connected);
        Hindsight {
            crashed,
            away: away.map(|host| host.name.clone()).collect(),
            returning: self.last_down.keys().cloned().collect(),
            adopting: self.note_agents(observation.hosts, now),
        }
    }

    /// Gives the hosts whose agents are new.
    fn note_agents(&mut self, hosts: &[HostStatus], now: Instant) -> BTreeSet<HostName> {
        let earlier = std::mem::take(&mut self.agents);
        self.agents.extend(hosts.iter().filter_map(|host| {
            let pid = host.agent_pid?;
            let known = earlier.get(&host.name).filter(|(known, _)| *known == pid);
            Some((host.name.clone(), known.copied().unwrap_or((pid, now))))
        }));
        let new = (self.agents.iter()).filter(|(_, (_, since))| now - *since < TIME_TO_ADOPT);
        new.map(|(host, _)| host.clone()).collect()
    }
}

impl Course {
    /// A new alert, once the breach has lasted long enough.
    fn begin(
        &mut self,
        rule: &AlertRule,
        breach: Breach,
        last_id: &mut AlertId,
        now: Moment,
    ) -> Option<Alert> {
        let since = *self.breached_since.get_or_insert(now.instant);
        let wait = Duration::from_secs(rule.for_seconds.into()).max(breach.grace);
        if now.instant - since < wait {
            return None;
        }
        self.note_onset(now.instant);
        self.worded_at = Some(now.instant);
        last_id.0 += 1;
        Some(Alert {
            id: *last_id,
            rule: rule.name.clone(),
            severity: rule.severity,
            summary: summary_of(rule, &breach),
            subject: breach.subject,
            opened_at: now.millis,
            closed_at: None,
            flapping: self.is_flapping(),
            muted: None,
            announced: false,
        })
    }

    fn go_on(&mut self, alert: &mut Alert, rule: &AlertRule, breach: &Breach, now: Instant) {
        if self.calm_since.take().is_some() {
            self.note_onset(now);
        }
        self.breached_since.get_or_insert(now);
        alert.flapping = self.is_flapping();
        if self.worded_at.is_none_or(|at| now - at >= REWORDING_PAUSE) {
            (alert.summary, self.worded_at) = (summary_of(rule, breach), Some(now));
        }
    }

    fn has_calmed(&mut self, now: Instant) -> bool {
        let needed = CALM_SECONDS[self.onsets.len().saturating_sub(1)];
        now - *self.calm_since.get_or_insert(now) >= Duration::from_secs(needed)
    }

    fn note_onset(&mut self, now: Instant) {
        if self.onsets.len() == CALM_SECONDS.len() {
            self.onsets.pop_front();
        }
        self.onsets.push_back(now);
    }

    fn is_flapping(&self) -> bool {
        self.onsets.len() >= FLAPPING_ONSETS
    }

    fn is_over(&self) -> bool {
        self.breached_since.is_none() && self.calm_since.is_none() && self.onsets.is_empty()
    }
}

/// Receivers hear of an alert when it is first not muted, and if so, of its end.
fn announce(
    alert: &mut Alert,
    observation: &Observation<'_>,
    silences: &[Silence],
) -> Option<AlertEvent> {
    if alert.closed_at.is_some() {
        return alert.announced.then_some(AlertEvent::Closed);
    }
    let host = alert.subject.host.as_ref();
    let mut hosts = observation.hosts.iter();
    alert.muted = if hosts.any(|it| it.maintenance.is_some() && Some(&it.name) == host) {
        Some(Muted::Maintenance)
    } else {
        let is_silenced = silences.iter().any(|it| it.matches.covers(alert));
        is_silenced.then_some(Muted::Silence)
    };
    let is_news = alert.muted.is_none() && !alert.announced;
    alert.announced |= is_news;
    is_news.then_some(AlertEvent::Opened)
}

/// One line of bounded length, whatever a role or a user has put into it.
fn summary_of(rule: &AlertRule, breach: &Breach) -> String {
    let mut summary = breach.summary.clone();
    summary.truncate(summary.floor_char_boundary(MAX_SUMMARY_BYTES));
    if let Some(advice) = rule.advice.as_ref().filter(|advice| !advice.is_empty()) {
        summary = format!("{summary}. {advice}");
    }
    summary.replace(char::is_control, " ")
}
