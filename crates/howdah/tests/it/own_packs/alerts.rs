//! Alerts, from a failure on a host to a webhook.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use howdah_protocol::alert::{Alert, AlertRule, Muted, Silence};
use howdah_protocol::receiver::{Notice, Receiver};
use serde_json::Value;

use super::access::{User, audit};
use super::support::{IDLE, assert_mentions, files_under};
use crate::site::{Ran, Site, kill, wait_for};

/// Answers 503 until it is opened.
struct Webhook {
    url: String,
    is_open: Arc<AtomicBool>,
    /// The head and body of each request that it took.
    taken: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Webhook {
    fn closed() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hook = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            is_open: Arc::default(),
            taken: Arc::default(),
        };
        let (is_open, taken) = (hook.is_open.clone(), hook.taken.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(&stream) else {
                    continue;
                };
                let takes = is_open.load(Ordering::SeqCst);
                taken.lock().unwrap().extend(takes.then_some(request));
                let status = if takes { "204 No Content" } else { "503 Busy" };
                let _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n");
            }
        });
        hook
    }

    fn open(&self) {
        self.is_open.store(true, Ordering::SeqCst);
    }

    /// Each notice as `Opened role-down`.
    fn told(&self) -> Vec<String> {
        let taken = self.taken.lock().unwrap();
        let notices = taken.iter().flat_map(|(_, body)| {
            serde_json::from_value::<Vec<Notice>>(body["notices"].clone()).unwrap()
        });
        Vec::from_iter(notices.map(|it| format!("{:?} {}", it.event, it.alert.rule)))
    }

    #[track_caller]
    fn expect(&self, notices: &[&str]) {
        wait_for("notices", || {
            (self.told().len() >= notices.len()).then_some(())
        });
        assert_eq!(self.told(), notices);
    }
}

fn read_request(stream: &std::net::TcpStream) -> Option<(String, Value)> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|read| *read > 0)?;
    }
    let length = head.split_once("content-length: ")?.1.lines().next()?;
    let body = serde_json::from_reader(reader.take(length.parse().ok()?)).ok()?;
    Some((head, body))
}

impl Site {
    /// Those of the machine's own disks and memory are left out.
    #[track_caller]
    pub(crate) fn alerts(&self, list: &str) -> Vec<Alert> {
        let mut alerts: Vec<Alert> = self.json(list);
        alerts.retain(|alert| !MACHINE_RULES.contains(&alert.rule.as_str()));
        alerts
    }

    #[track_caller]
    pub(crate) fn wait_for_alert(&self, rule: &str) -> Alert {
        wait_for(rule, || {
            let mut alerts = self.alerts("alert list").into_iter();
            alerts.find(|alert| alert.rule.as_str() == rule)
        })
    }

    /// A test must pass on a machine whose disk is nearly full.
    pub(crate) fn ignore_the_machine(&self) {
        for rule in MACHINE_RULES {
            self.succeed(&format!("alert rule set {rule} --off"));
        }
    }
}

const MACHINE_RULES: [&str; 3] = ["disk-filling", "disk-full", "memory-full"];

#[test]
fn a_crash_is_told_in_order_though_the_webhook_fails_and_the_server_dies() {
    let (site, hook) = (Site::idling(), Webhook::closed());
    site.ignore_the_machine();
    site.succeed("alert rule set service-down --off");
    site.write("url", format!("{}/hooks/walrus\n", hook.url));
    site.write("token", "narwhal\n");
    site.succeed("alert receiver set webhook chat --url-file url --token-file token");
    let mut seen = vec![site.fail("alert receiver test chat")];
    assert_mentions(&seen[0], [&hook.url, "503"]);

    kill(site.role("IDLE", "b").pid.unwrap());
    let opened = site.wait_for_alert("role-down");
    assert_mentions(&opened.summary, ["IDLE of idle1 on b", "process"]);
    let failing = wait_for("a failed delivery", || {
        let receiver = site.json::<Vec<Receiver>>("alert receiver list").remove(0);
        receiver.failure.filter(|_| receiver.waiting > 0)
    });
    assert_mentions(&failing, ["503"]);
    seen.extend(["doctor", "alert receiver list", "audit"].map(|it| site.succeed(it)));
    assert_mentions(&seen[1], ["receiver chat gets no alerts"]);

    kill(site.status().server_pid);
    hook.open();
    site.succeed("plan demo.yaml");
    hook.expect(&["Opened role-down", "Closed role-down"]);
    assert_eq!(site.alerts("alert"), []);
    let closed = site.alerts("alert list --closed --host B");
    assert_eq!(Vec::from_iter(closed.iter().map(|it| it.id)), [opened.id]);
    let (head, body) = hook.taken.lock().unwrap()[0].clone();
    assert_mentions(&head, ["POST /hooks/walrus ", "Bearer narwhal"]);
    assert_mentions(body["text"].as_str().unwrap(), ["[WARNING] demo: IDLE"]);

    let stored = files_under(&site.path("home")).into_iter();
    let stored = stored.filter_map(|file| std::fs::read(file).ok());
    seen.extend(stored.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    assert!(
        !seen
            .iter()
            .any(|it| it.contains("walrus") || it.contains("narwhal"))
    );
}

#[test]
fn a_dead_host_is_one_alert_which_waits_out_a_silence_and_a_stop_is_none() {
    let (site, hook) = (Site::new(), Webhook::closed());
    site.pack("IDLE", IDLE, "[]");
    let service = "{pack: IDLE, roles: {IDLE: [a, b]}}";
    site.cluster(
        "a, b",
        &format!("one: {service}\ntwo: {service}\nidle: {service}"),
    );
    site.up();
    site.ignore_the_machine();
    hook.open();
    site.succeed(&format!("alert receiver set webhook chat {}", hook.url));
    site.succeed("alert rule set host-down --for 1s");
    site.succeed("service stop idle");
    site.succeed("service restart one");
    let silence: Silence = site.json("alert silence add --host B --note cabling");

    kill(site.agent_pids()[1]);
    let alert = site.wait_for_alert("host-down");
    assert_eq!(
        (alert.muted, alert.announced),
        (Some(Muted::Silence), false)
    );
    assert_mentions(&alert.summary, ["host b", "IDLE of one", "IDLE of two"]);
    site.succeed("alert list --check");
    site.succeed(&format!("alert silence end {}", silence.id));
    site.run("alert list --check").expect_exit(4);
    hook.expect(&["Opened host-down"]);

    site.succeed("plan demo.yaml");
    hook.expect(&["Opened host-down", "Closed host-down"]);
    assert_eq!(site.alerts("alert list --closed").len(), 1);
}

#[test]
fn rules_of_packs_and_users_judge_metrics() {
    let site = Site::new();
    let rule = "alerts: [{name: heavy, metric: process_memory_bytes, above: 1, advice: Buy more.}]";
    site.pack("IDLE", &format!("{IDLE}\n{rule}"), "[]");
    site.pack("PLAIN", IDLE, "[]");
    site.cluster("a", "idle1: {pack: IDLE}\nplain1: {pack: PLAIN}");
    Ran::of(
        site.command("up demo.yaml")
            .env("HOWDAH_METRICS_SECONDS", "1"),
    )
    .expect_exit(0);
    let heavy = site.wait_for_alert("heavy");
    assert_mentions(
        &heavy.summary,
        ["of IDLE of idle1 on a is", "above 1 B. Buy more."],
    );

    site.succeed("alert rule set lonely --metric process_threads --below 2 --service plain1 --severity critical");
    site.wait_for_alert("lonely");
    let open = site.alerts("alert list");
    let open = Vec::from_iter(open.iter().map(|it| {
        (
            it.rule.as_str(),
            it.subject.service.as_ref().unwrap().as_str(),
        )
    }));
    assert_eq!(open, [("lonely", "plain1"), ("heavy", "idle1")]);

    let changed: Vec<AlertRule> = site.json("alert rule set heavy --off");
    assert!(changed[0].changed && !changed[0].enabled);
    site.succeed("alert rule unset lonely");
    assert_eq!(site.alerts("alert list"), []);

    for (command, mention) in [
        (
            "rule set new --metric proces_threads --above 1",
            "`process_threads`",
        ),
        ("rule set new --above 1", "needs a metric"),
        ("rule unset role-down", "no setting"),
        ("silence add --rule role-dwn", "`role-down`"),
        ("silence add --host z", "no host `z`"),
        ("silence add --for 9y", "to a year"),
        ("silence end 7", "no silence"),
        ("receiver set webhook chat chat.example", "URL is not valid"),
        ("receiver test chat", "no receiver"),
    ] {
        assert_mentions(&site.fail(&format!("alert {command}")), [mention]);
    }
}

#[test]
fn each_role_has_its_rights_over_alerts() {
    let site = Site::idling();
    site.succeed("project create other");
    let users = [
        User::with_role(&site, "olga", "other", "admin"),
        User::with_role(&site, "vera", "default", "viewer"),
        User::with_role(&site, "otto", "default", "operator"),
        User::with_role(&site, "ada", "default", "admin"),
    ];
    let (ok, no, unseen) = ("ok", "denied", "not-found");
    for (command, expected) in [
        ("alert list --cluster demo", [unseen, ok, ok, ok]),
        ("alert rule list", [unseen, ok, ok, ok]),
        ("alert rule set role-down --for 1m", [unseen, no, no, ok]),
        ("alert rule unset role-down", [unseen, no, no, ok]),
        ("alert silence add", [unseen, no, ok, ok]),
        ("alert silence end 1", [unseen, no, ok, unseen]),
        ("alert receiver list", [no; 4]),
        (
            "alert receiver set webhook chat http://127.0.0.1:1",
            [no; 4],
        ),
        ("alert receiver test chat", [no; 4]),
        ("alert receiver remove chat", [no; 4]),
        ("logs --grep launch", [unseen, ok, ok, ok]),
        ("doctor --cluster demo", [unseen, ok, ok, ok]),
        (
            "doctor --cluster demo --out support.tgz",
            [unseen, no, no, ok],
        ),
    ] {
        let outcomes = users.each_ref().map(|user| user.outcome(command));
        assert_eq!(outcomes, expected, "{command}");
    }
    kill(site.pids()[0]);
    site.wait_for_alert("role-down");
    for list in ["alert list", "alert list --closed", "alert silence list"] {
        assert_eq!(users[0].succeed(&format!("-o json {list}")), "[]\n");
    }
    assert_mentions(
        &audit(&site),
        [
            "otto silence.add cluster default/demo done",
            "ada alert-rule.set cluster default/demo done",
            "ada receiver.set the server denied",
            "ada cluster.support cluster default/demo done",
        ],
    );
}
