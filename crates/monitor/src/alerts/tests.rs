//! A cluster of two hosts, each with a role of `web1` and one of `db1`, second by second.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use howdah_model::cluster_file::Maintenance;
use howdah_model::{AlertId, Health, RuleName};
use howdah_protocol::alert::{Alert, MetricCondition, Muted, RuleSetting, Silence};
use howdah_protocol::metrics::Series;
use howdah_protocol::role::RoleState;
use howdah_protocol::status::{HostStatus, RoleStatus, ServiceStatus};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;

struct World {
    services: Vec<ServiceStatus>,
    hosts: Vec<HostStatus>,
    series: Vec<Series>,
    settings: BTreeMap<RuleName, RuleSetting>,
    silences: Vec<Silence>,
    tracker: Tracker,
    open: Vec<Alert>,
    last_id: AlertId,
    now: Instant,
}

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

impl World {
    fn new() -> Self {
        let role = |id: i64, host: &str| {
            json!({"type": "R", "host": host, "id": id, "state": "running", "health": "HEALTHY",
                "watched": true, "restarts": 0, "stale": false, "endpoints": {}})
        };
        let service = |name: &str, id: i64| {
            parse(
                json!({"cluster": "c", "name": name, "pack": "P", "version": "1",
                "health": "HEALTHY", "roles": [role(id, "a"), role(id + 1, "b")]}),
            )
        };
        let host = |name: &str| {
            parse(
                json!({"cluster": "c", "name": name, "address": "", "connected": true, "root": ""}),
            )
        };
        Self {
            services: vec![service("web1", 1), service("db1", 3)],
            hosts: vec![host("a"), host("b")],
            series: Vec::new(),
            settings: BTreeMap::new(),
            silences: Vec::new(),
            tracker: Tracker::default(),
            open: Vec::new(),
            last_id: AlertId(0),
            now: Instant::now(),
        }
    }

    /// What receivers are told meanwhile, as `Opened role-down`.
    fn pass(&mut self, seconds: u32) -> Vec<String> {
        let mut told = Vec::new();
        for _ in 0..seconds {
            self.now += Duration::from_secs(1);
            let measure = |wanted: &MetricCondition| {
                let series = self.series.iter().filter(|it| it.name == wanted.metric);
                let fits = |it: &&Series| it.subject.host.is_none() == wanted.combined;
                series.filter(fits).cloned().collect()
            };
            let observation = Observation {
                cluster: &self.hosts[0].cluster,
                services: &self.services,
                hosts: &self.hosts,
                last_job: None,
                measure: &measure,
            };
            let rules = rules_of([], &self.settings);
            let now = Moment {
                instant: self.now,
                millis: 0,
            };
            let policy = (&rules[..], &self.silences[..]);
            let changes =
                (self.tracker).step(&observation, policy, &self.open, &mut self.last_id, now);
            for Change { alert, event } in changes {
                told.extend(event.map(|event| format!("{event:?} {}", alert.rule)));
                self.open.retain(|open| open.id != alert.id);
                self.open.extend(alert.closed_at.is_none().then_some(alert));
            }
        }
        told
    }

    /// That of `web1` on `a`.
    fn role(&mut self) -> &mut RoleStatus {
        &mut self.services[0].roles[0]
    }

    fn set_role(&mut self, state: RoleState, health: Health) {
        (self.role().state, self.role().health) = (state, health);
    }

    fn set_host(&mut self, connected: bool, state: RoleState, health: Health) {
        self.hosts[0].connected = connected;
        for service in &mut self.services {
            (service.roles[0].state, service.roles[0].health) = (state, health);
            service.health = health;
        }
    }

    fn set_disks(&mut self, disks: &[(&str, Option<f64>)]) {
        self.series = Vec::from_iter(disks.iter().map(|(mount, value)| {
            parse(
                json!({"name": "host_disk_percent", "cluster": "c", "host": "a",
                "mount": mount, "unit": "percent", "value": value}),
            )
        }));
    }

    fn set_rule(&mut self, name: &str, setting: Value) {
        self.settings.insert(name.parse().unwrap(), parse(setting));
    }
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_failure_opens_at_once_and_closes_after_a_calm() {
    let mut world = World::new();
    world.set_role(RoleState::Failed, Health::Down);
    world.role().reason = Some("its process\nexited".to_owned());
    assert_eq!(world.pass(1), ["Opened role-down"]);
    assert_eq!(
        world.open[0].summary,
        "R of web1 on a is down: its process exited"
    );
    assert_eq!(world.pass(100), NOTHING);
    world.set_role(RoleState::Running, Health::Healthy);
    assert_eq!(world.pass(5), NOTHING);
    assert_eq!(world.pass(1), ["Closed role-down"]);
}

#[test]
fn a_crash_between_two_looks_is_not_missed() {
    let mut world = World::new();
    world.role().restarts = 4;
    assert_eq!(world.pass(1), NOTHING, "those came before the tracker");
    world.role().restarts = 5;
    assert_eq!(world.pass(10), ["Opened role-down", "Closed role-down"]);
}

#[test]
fn stopping_and_starting_are_no_failures_unless_the_start_never_ends() {
    let mut world = World::new();
    world.services[0].health = Health::Down;
    for state in [RoleState::Stopping, RoleState::Stopped, RoleState::Starting] {
        world.set_role(state, Health::Down);
        assert_eq!(world.pass(299), NOTHING, "{state}");
    }
    assert_eq!(world.pass(2), ["Opened role-down", "Opened service-down"]);
}

#[test]
fn a_dead_host_raises_one_alert_and_its_return_no_more() {
    let mut world = World::new();
    world.set_host(false, RoleState::Running, Health::Unknown);
    assert_eq!(world.pass(600), ["Opened host-down"]);
    assert_eq!(
        world.open[0].summary,
        "host a is not connected; nothing is known of R of web1, R of db1"
    );
    world.set_host(true, RoleState::Failed, Health::Down);
    assert_eq!(world.pass(60), ["Closed host-down"]);
    world.set_host(true, RoleState::Running, Health::Healthy);
    assert_eq!(world.pass(600), NOTHING);
}

#[test]
fn a_dead_node_raises_one_alert_though_its_pods_are_reported_as_down() {
    let mut world = World::new();
    world.set_host(false, RoleState::Running, Health::Down);
    assert_eq!(world.pass(900), ["Opened host-down"]);
}

#[test]
fn a_new_agent_has_time_to_probe_but_hides_no_crash() {
    let mut world = World::new();
    for (pid, state, seconds) in [(1, RoleState::Running, 16), (2, RoleState::Failed, 1)] {
        world.hosts[0].agent_pid = Some(pid);
        world.set_role(state, Health::Down);
        assert_eq!(world.pass(seconds - 1), NOTHING);
        assert_eq!(world.pass(1), ["Opened role-down"]);
        world.set_role(RoleState::Running, Health::Healthy);
        assert_eq!(world.pass(30), ["Closed role-down"]);
    }
}

#[test]
fn a_sum_that_lacks_a_silent_hosts_share_is_not_too_low() {
    let mut world = World::new();
    let rule = json!({"metric": "leaders", "threshold": {"below": 1}, "combined": true});
    world.set_rule("leaderless", rule);
    let series = [(Some("a"), None), (Some("b"), Some(0)), (None, Some(0))].map(|(host, value)| {
        parse(json!({"name": "leaders", "cluster": "c", "service": "web1",
            "host": host, "unit": "number", "value": value}))
    });
    world.series = series.into();
    world.set_host(false, RoleState::Running, Health::Unknown);
    assert_eq!(world.pass(60), ["Opened host-down"]);
    world.set_host(true, RoleState::Stopped, Health::Down);
    assert_eq!(world.pass(9), ["Opened leaderless", "Closed host-down"]);
}

#[test]
fn silence_closes_nothing_not_even_after_a_restart_of_the_server() {
    let mut world = World::new();
    world.set_role(RoleState::Failed, Health::Down);
    world.hosts[0].clock_skew_seconds = Some(-90);
    world.set_disks(&[("/", Some(90.0))]);
    assert_eq!(world.pass(70).len(), 3);
    assert!(
        world
            .open
            .iter()
            .any(|it| it.summary.contains("90 s behind"))
    );

    world.tracker = Tracker::default();
    world.set_host(false, RoleState::Installed, Health::Unknown);
    world.hosts[0].clock_skew_seconds = None;
    world.set_disks(&[]);
    assert_eq!(world.pass(600), ["Opened host-down"]);
}

#[test]
fn a_flapping_role_is_told_of_a_few_times_and_then_stays_open() {
    let mut world = World::new();
    let mut told = Vec::new();
    for _ in 0..60 {
        world.set_role(RoleState::Running, Health::Down);
        told.extend(world.pass(5));
        world.set_role(RoleState::Running, Health::Healthy);
        told.extend(world.pass(55));
    }
    assert_eq!(told.len(), 5, "{told:?}");
    assert!(world.open[0].flapping);
    assert_eq!(world.pass(600), ["Closed role-down"]);
    world.pass(1800);
    world.set_role(RoleState::Failed, Health::Down);
    world.pass(1);
    assert!(!world.open[0].flapping);
}

#[test]
fn a_muted_alert_is_told_only_if_it_outlasts_the_silence_or_the_maintenance() {
    let mut world = World::new();
    world.silences = vec![parse(
        json!({"id": 1, "cluster": "c", "user": "u", "note": "",
        "matches": {"service": "web1"}, "endsAt": 0}),
    )];
    world.set_role(RoleState::Failed, Health::Down);
    assert_eq!(world.pass(9), NOTHING);
    assert_eq!(world.open[0].muted, Some(Muted::Silence));
    world.set_role(RoleState::Running, Health::Healthy);
    assert_eq!(world.pass(9), NOTHING);
    assert!(world.open.is_empty());

    world.silences.clear();
    world.hosts[0].maintenance = Some(Maintenance::Untouched);
    world.set_host(true, RoleState::Failed, Health::Down);
    assert_eq!(
        world.pass(9),
        ["Opened service-down"; 2],
        "an outage is never hidden"
    );
    world.hosts[0].maintenance = None;
    assert_eq!(world.pass(1), ["Opened role-down"; 2]);
}

#[test]
fn a_threshold_must_be_crossed_for_long_enough_and_users_can_move_it() {
    let mut world = World::new();
    for value in [90.0, 50.0, 90.0] {
        world.set_disks(&[("/", Some(10.0)), ("/data", Some(value))]);
        assert_eq!(world.pass(50), NOTHING);
    }
    assert_eq!(world.pass(11), ["Opened disk-filling"]);
    assert_eq!(
        world.open[0].summary,
        "host_disk_percent of /data on a is 90%, above 85%"
    );
    world.set_rule("disk-filling", json!({"enabled": false}));
    world.set_rule(
        "disk-full",
        json!({"threshold": {"above": 80}, "forSeconds": 0}),
    );
    assert_eq!(world.pass(1), ["Closed disk-filling", "Opened disk-full"]);
    world.set_disks(&[("/", Some(10.0)), ("/data", None)]);
    assert_eq!(world.pass(9), ["Closed disk-full"], "it was unmounted");
}

#[test]
fn a_setting_must_fit_its_rule() {
    let rules = rules_of([], &BTreeMap::new());
    let above = json!({"above": 1});
    for (name, setting, expected) in [
        ("new", json!({"metric": "m", "threshold": above}), ""),
        (
            "new",
            json!({"metric": "m"}),
            "needs a metric and a threshold",
        ),
        ("disk-full", json!({"threshold": above}), ""),
        ("role-down", json!({"threshold": above}), "has no threshold"),
        ("role-down", json!({"service": "web1"}), "is fixed"),
        ("role-down", json!({"forSeconds": 86401}), "at most a day"),
    ] {
        let outcome = check_setting(&name.parse().unwrap(), &parse(setting), &rules);
        let refusal = outcome.err().unwrap_or_default();
        assert!(
            refusal.contains(expected) && refusal.is_empty() == expected.is_empty(),
            "{refusal}"
        );
    }
}
