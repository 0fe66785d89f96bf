//! Health with its reasons, metrics, and what a real Prometheus makes of them.

use std::net::TcpListener;

use howdah_model::Health;
use howdah_protocol::metrics::{Metrics, ServiceSummary};
use howdah_protocol::status::FailedCheck;
use serde_json::{Value, json};

use super::support::{Background, assert_mentions, http};
use crate::site::{Ran, Site, in_repository, kill, wait_for};

/// Serves the test's files from a folder for each host.
const WEB: &str = r#"
    roles:
    - name: WEB
      command: [python3, -m, http.server, "${service.port}", --bind, "${localip}", --directory, "${site}/${localhostname}"]
      ports: {http: port}
      readinessProbe:
        probe: !<httpGet> {port: "${service.port}", path: /ready}
        periodSeconds: 1
        failureThreshold: 1
      settleSeconds: 0
      summaryPolicy: SOME
      metrics:
      - from: !<httpGet> {port: "${service.port}", path: "/metrics.txt?detail=a%20b"}
        values:
          web_sessions: {read: sessions}
          web_errors: {read: requests_total, where: {code: "5*"}, unit: perSecond}
      - from: !<httpGet> {port: "${service.port}", path: /jmx}
        format: jmx
        values:
          web_heap_percent: {read: Heap/used, percentOf: Heap/max}
      - from: !<exec> {command: [sh, "${site}/${localhostname}/queue"]}
        values:
          web_queue: {read: queue}
    env: {PASSWORD: "${service.password}"}"#;

const ITEMS: &str = "
    - {name: port, recommendExpression: 18090, valueType: PORT}
    - {name: password, recommendExpression: tiger-lily-7, valueType: STRING, visibility: PASSWORD}";

fn measured_site(more: &str) -> Site {
    let site = Site::new();
    site.pack("WEB", &format!("{WEB}\n{more}"), ITEMS);
    for (host, number) in [("a", 1), ("b", 3)] {
        let counts = "requests_total{code=\"200\"} 90\nrequests_total{code=\"503\"} 7";
        let beans = json!({"beans": [{"name": "x", "Heap": {"used": number, "max": 4}}]});
        site.write(
            &format!("{host}/metrics.txt"),
            format!("sessions {number}\n{counts}\n"),
        );
        site.write(&format!("{host}/jmx"), beans.to_string());
        site.write(&format!("{host}/queue"), "echo queue 5");
        site.write(&format!("{host}/ready"), "");
    }
    site.cluster("a, b", "web1: {pack: WEB, roles: {WEB: [a, b]}}");
    Ran::of(
        site.command("up demo.yaml")
            .env("HOWDAH_METRICS_SECONDS", "1"),
    )
    .expect_exit(0);
    site.await_value("web1 --name web_sessions", Some(4.0));
    site
}

impl Site {
    /// Of the first series that `howdah metrics` gives.
    #[track_caller]
    pub(crate) fn value(&self, arguments: &str) -> Option<f64> {
        let metrics: Metrics = self.json(&format!("metrics {arguments}"));
        metrics.series.first()?.value
    }

    /// Waits until the service has a value for each metric that its bundled pack has a title for.
    #[track_caller]
    pub(crate) fn await_all_metrics(&self, service: &str) {
        let mut services = self.status().services.into_iter();
        let found = services.find(|it| it.name.as_str() == service).unwrap();
        let texts = format!(
            "packs/{}/{}/i18n/service_en_US.properties",
            found.pack, found.version
        );
        let texts = std::fs::read_to_string(in_repository(&texts)).unwrap();
        let keys = texts
            .lines()
            .filter_map(|line| Some(line.split_once('=')?.0));
        let names = Vec::from_iter(keys.filter_map(|key| key.strip_prefix("metric.title.")));
        assert!(!names.is_empty());
        let mut last = String::new();
        wait_for("every metric", || {
            let Metrics { series, gaps } = self.json(&format!("metrics {service}"));
            let lacks = |name: &&&str| {
                !series
                    .iter()
                    .any(|it| it.name == **name && it.value.is_some())
            };
            let lacking = Vec::from_iter(names.iter().filter(lacks));
            let news = format!("{service} lacks {lacking:?}, with {gaps:?}");
            if std::mem::replace(&mut last, news) != last {
                eprintln!("{last}");
            }
            (lacking.is_empty() && gaps.is_empty()).then_some(())
        });
    }

    #[track_caller]
    pub(crate) fn await_value(&self, arguments: &str, wanted: Option<f64>) {
        wait_for(arguments, || {
            (self.value(arguments) == wanted).then_some(())
        });
    }

    #[track_caller]
    fn await_status(&self, text: &str) {
        wait_for(text, || self.succeed("status").contains(text).then_some(()));
    }
}

#[test]
fn metrics_are_read_combined_and_withdrawn_when_their_source_fails() {
    let site = measured_site("");
    assert_eq!(site.value("web1 --name web_heap_percent"), Some(75.0));
    assert_eq!(site.value("--name web_heap* --host A"), Some(25.0));
    assert_eq!(site.value("--name web_queue"), Some(10.0));
    site.await_value("--name web_errors", Some(0.0));
    assert!(site.value("--name process_memory_bytes --host a").unwrap() > 1e6);
    for name in [
        "host_cpu_percent",
        "host_memory_percent",
        "host_disk_percent",
    ] {
        let value = site.value(&format!("--name {name}")).unwrap();
        assert!((0.0..=100.0).contains(&value), "{name} is {value}");
    }

    site.write("b/queue", "echo \"bad login $PASSWORD\" >&2; exit 3");
    site.write("a/jmx", "<html>");
    site.await_value("--name web_queue", Some(5.0));
    site.await_value("--name web_heap_percent --host a", None);
    assert_mentions(
        &site.succeed("metrics web1"),
        [
            "WEB on b: its command exited with status 3: bad login ********",
            "WEB on a: its answer is not JSON",
        ],
    );
    assert_eq!(site.status().services[0].health, Health::Healthy);

    site.succeed("service stop web1");
    site.await_value("--name web_sessions", None);
    let stopped: Metrics = site.json("metrics --name web_sessions --host b --span 24h");
    assert_eq!(stopped.series[0].points[0].value, 3.0);

    for (mistake, advice) in [
        ("web2", "web1"),
        ("--name web_session", "web_sessions"),
        ("--host c", "host `c`"),
        ("--role WEBB", "WEB"),
    ] {
        assert_mentions(&site.fail(&format!("metrics {mistake}")), [advice]);
    }
}

#[test]
fn a_summary_follows_its_layout_in_the_readers_language() {
    let site = measured_site("");
    let summary = |query: &str| -> ServiceSummary {
        let (_, answer) =
            (site.api()).send(&format!("GET /api/v1/services/web1/summary{query}"), "");
        serde_json::from_value(answer).unwrap()
    };
    assert_eq!(summary("").tabs[0].charts.len(), 4);

    let layout = json!({
        "statistics": [{"metricName": "web_sessions", "title": "Visits"}, {"metricName": "Vendors"}],
        "summary": [{"tabTitle": "Theirs", "tabType": "SIMPLE", "metrics": [{"name": "Vendors"}]}],
        "heatMap": {"metricName": "web_heap_percent", "roleType": "WEB"},
    });
    site.write("packs/WEB/1/resources/summary.json", layout.to_string());
    site.write(
        "packs/WEB/1/i18n/service_zh_CN.properties",
        "metric.title.web_sessions=会话",
    );
    let pids = site.pids();
    site.up();
    assert_eq!(site.pids(), pids);

    let chinese = summary("?lang=zh_CN&span=3h");
    let figure = &chinese.statistics[0];
    assert_eq!((figure.title.as_str(), figure.value), ("会话", Some(4.0)));
    assert_eq!(figure.points.last().unwrap().value, 4.0);
    assert_eq!(chinese.undefined, ["Vendors"]);
    assert_eq!(
        Vec::from_iter(chinese.tabs.iter().map(|tab| &tab.title)),
        ["进程"]
    );
    let cells = chinese.heat_map.unwrap().cells;
    assert_eq!(
        Vec::from_iter(cells.iter().filter_map(|it| it.value)),
        [25.0, 75.0]
    );
}

#[test]
fn each_check_gives_its_reason() {
    let site = measured_site(
        r#"
    healthChecks:
    - category: VITAL_SIGN_CHECK
      intervalSeconds: 1
      method: !<Probe>
        roles:
        - roleType: WEB
          from: !<master> {roleType: WEB, command: "cat '${site}/roll'"}"#,
    );
    let failed_check = |host| site.role("WEB", host).failed_check;
    site.await_status("the vital-sign check of WEB cannot be made: on a, its command exited");
    assert_eq!(site.status().services[0].health, Health::Healthy);

    site.write("roll", "A.example.com SUCCESSFUL\nb FAILED");
    site.await_status("WEB on b: WEB reports that it has failed");
    site.await_status("WARNING: 1 of 2 WEB healthy, 1 needed");
    assert_eq!(
        ["a", "b"].map(failed_check),
        [None, Some(FailedCheck::VitalSign)]
    );
    site.write("roll", "b DECOMMISSIONING");
    site.await_status("WEB on a: WEB does not know of it");
    site.write("roll", "a SUCCESSFUL\nb SUCCESSFUL");
    site.await_status("WEB 1  HEALTHY");

    std::fs::remove_file(site.path("a/ready")).unwrap();
    site.await_status("404");
    assert_eq!(failed_check("a"), Some(FailedCheck::VitalSign));

    kill(site.agent_pids()[1]);
    site.await_status("UNKNOWN: 0 of 2 WEB healthy, 1 unknown, 1 needed");
    site.await_value("--host b --name host_load", None);
    assert_mentions(&site.succeed("metrics"), ["b: its agent is not connected"]);

    site.write("a/ready", "");
    site.succeed("service stop web1");
    site.await_status("DOWN: 0 of 2 WEB healthy, 1 needed");
    assert_eq!(failed_check("a"), Some(FailedCheck::Daemon));
}

#[test]
fn prometheus_scrapes_the_server_and_the_roles_that_it_lists() {
    let site = measured_site("");
    let api = site.api();
    let login = json!({"type": "Bearer", "credentials": api.token});
    let discovery =
        json!({"url": format!("{}/api/v1/metrics/targets", api.url), "authorization": login});
    let settings = json!({
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [
            {"job_name": "howdah", "authorization": login, "static_configs": [{"targets": [api.url.strip_prefix("http://")]}]},
            {"job_name": "roles", "http_sd_configs": [discovery]},
        ],
    });
    site.write("prometheus.yml", settings.to_string());
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut prometheus = site.program("prometheus");
    let _prometheus = Background::of(prometheus.arg(format!("--web.listen-address={address}")));

    let client = http();
    let ask = |query: &str| {
        let request = client.get(format!("http://{address}/api/v1/query"));
        let answer: Value = request
            .query(&[("query", query)])
            .send()
            .ok()?
            .json()
            .ok()?;
        Some(answer["data"]["result"][0]["value"][1].as_str()?.to_owned())
    };
    let expect = |query, value: &str| wait_for(query, || ask(query).filter(|it| it == value));
    expect("sum(up)", "3");
    expect(r#"sessions{job="roles",service="web1",host="b"}"#, "3");
    expect(
        r#"howdah_web_sessions{cluster="demo",role="WEB",host="b"}"#,
        "3",
    );
    expect("sum(howdah_web_errors_total)", "14");
    expect("count(howdah_host_disk_free_bytes > 0)", "2");
    expect(r#"howdah_service_health{health="HEALTHY"}"#, "1");

    std::fs::remove_file(site.path("a/ready")).unwrap();
    expect(r#"howdah_role_up{host="a"}"#, "0");
    expect(r#"howdah_service_health{health="WARNING"}"#, "1");

    let (_, targets) = api.send("GET /api/v1/metrics/targets", "");
    assert_eq!(targets[0]["labels"]["__param_detail"], "a b");
}

#[test]
fn another_projects_metrics_stay_out_of_sight() {
    let site = measured_site("");
    site.succeed("user create outsider --no-password");
    let issued: Value = site.json("token create --user outsider");
    let outsider = site.api().with_token(issued["token"].as_str());
    for (path, answer) in [
        ("/metrics", json!("")),
        ("/api/v1/metrics", json!({"series": [], "gaps": []})),
        ("/api/v1/metrics/targets", json!([])),
    ] {
        assert_eq!(outsider.send(&format!("GET {path}"), ""), (200, answer));
    }
    for path in [
        "metrics?cluster=demo",
        "metrics?service=web1",
        "services/web1/summary",
    ] {
        assert_eq!(outsider.send(&format!("GET /api/v1/{path}"), "").0, 404);
    }
}

#[test]
fn lint_names_each_mistake_in_a_declaration() {
    let site = Site::new();
    let role = r#"
        roles:
        - name: A
          command: [sleep, "9"]
          metrics:
          - from: !<httpGet> {port: 80, path: "/?key=${service.password}"}
            values: {a: {read: a}}"#;
    site.pack("LEAK", role, ITEMS);
    let flaws =
        "{host_x: {read: a}, a-b: {read: a}, c_total: {read: a}, d: {read: a, scale: NaN}, e: {}}";
    site.pack("FLAWS", &role.replace("{a: {read: a}}", flaws), ITEMS);
    assert_mentions(
        &site.run("pack lint packs").expect_exit(1).stdout,
        [
            "exposed-secret",
            "`host_x` cannot name a metric",
            "`a-b` cannot name a metric",
            "`c_total` cannot name a metric",
            "`scale` must be a number",
            "`read` is missing",
        ],
    );
}
