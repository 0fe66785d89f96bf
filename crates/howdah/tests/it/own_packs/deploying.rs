//! `up`, and the shapes that scripts rely on.

use std::os::unix::fs::PermissionsExt as _;

use howdah_model::Health;
use serde_json::{Value, json};

use super::support::{IDLE, assert_mentions, http};
use crate::site::{Ran, Site, in_repository, is_alive};

fn up_the_example(site: &Site) -> Ran {
    Ran::of(site.command("up").arg(in_repository("examples/web.yaml"))).expect_exit(0)
}

fn web_page(site: &Site) -> String {
    let endpoint = &site.role("WEB", "webhost").endpoints["http"];
    let response = http().get(format!("http://{endpoint}/")).send().unwrap();
    response.error_for_status().unwrap().text().unwrap()
}

#[test]
fn the_example_serves_and_a_second_up_changes_nothing() {
    let site = Site::new();
    let first = up_the_example(&site);
    let (status, env): (Value, Value) = (site.json("status"), site.json("env"));
    let (role, host) = (&status["services"][0]["roles"][0], &status["hosts"][0]);
    let endpoint = format!("{}:8080", host["address"].as_str().unwrap());
    let root = site.path("home/hosts/web/webhost");
    let expected = json!({
        "services": [{
            "cluster": "web", "name": "web1", "pack": "WEB", "version": "1.0", "health": "HEALTHY",
            "reason": null,
            "roles": [{
                "type": "WEB", "host": "webhost", "id": 1, "state": "running", "health": "HEALTHY",
                "reason": null, "pid": role["pid"], "restarts": 0, "stale": false, "watched": true,
                "lastCrash": null, "limitsGap": null, "maintenance": false, "failedCheck": null,
                "endpoints": {"http": endpoint},
            }],
        }],
        "hosts": [{
            "cluster": "web", "name": "webhost", "address": host["address"], "connected": true,
            "root": root, "agentPid": host["agentPid"],
        }],
        "serverPid": status["serverPid"],
    });
    assert_eq!(status, expected);
    let command_of = |pid: &Value| site.read(format!("/proc/{pid}/cmdline"));
    assert_mentions(&command_of(&role["pid"]), ["http.server"]);
    assert_mentions(&command_of(&host["agentPid"]), ["howdah\0agent"]);
    assert_mentions(&command_of(&status["serverPid"]), ["howdah\0server"]);
    let token = site.read("home/admin.token");
    assert_eq!(env, json!({"url": env["url"], "token": token.trim()}));
    assert_mentions(&first.stdout, [&endpoint, env["url"].as_str().unwrap()]);
    let mode = site.path("home").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);

    std::fs::write(root.join("var/lib/web1/index.html"), "hello").unwrap();
    assert_eq!(web_page(&site), "hello");

    up_the_example(&site);
    assert_eq!(site.json::<Value>("status --check"), status);
    assert_eq!(site.job_count(), 1);
}

#[test]
fn two_homes_run_side_by_side() {
    let (left, right) = (Site::new(), Site::new());
    up_the_example(&left);
    up_the_example(&right);
    assert_ne!(left.api().url, right.api().url);

    let mut astray = left.command("down");
    Ran::of(astray.env("HOWDAH_URL", right.api().url)).expect_exit(1);
    assert_mentions(&web_page(&left), ["Directory listing"]);
    left.succeed("down");
    assert_mentions(&web_page(&right), ["Directory listing"]);
}

#[test]
fn two_clusters_share_a_home() {
    let site = Site::idling();
    let before = site.pids();
    site.cluster_named("other", "b, c", "idle1: {pack: IDLE}");
    assert_mentions(&site.fail("up other.yaml"), ["other.yaml:4", "`b`", "demo"]);
    site.cluster_named("other", "c", "idle1: {pack: IDLE}");
    site.succeed("up other.yaml");
    let hosts = site.status().hosts;
    assert!(
        hosts[..2]
            .iter()
            .all(|host| host.address != hosts[2].address)
    );

    for ambiguous in ["service stop idle1", "logs idle1"] {
        assert_mentions(&site.fail(ambiguous), ["demo", "other", "--cluster"]);
    }
    assert_eq!(site.problem("job show 1 --cluster other").code, "not-found");
    site.succeed("service stop idle1 --cluster other");
    assert_eq!(site.pids(), before);
    site.succeed("status --check --cluster demo");
    site.run("status --check").expect_exit(4);
    assert_mentions(
        &site.fail("status --cluster othr"),
        ["did you mean `other`"],
    );
}

#[test]
fn racing_ups_make_one_server_and_one_job() {
    let site = Site::new();
    site.pack("IDLE", IDLE, "[]");
    site.cluster("a", "idle1: {pack: IDLE}");
    for up in [(); 4].map(|()| site.background("up demo.yaml")) {
        up.end().expect_exit(0);
    }
    assert_eq!(site.job_count(), 1);
    let processes = site.processes();
    let count = |word| processes.iter().filter(|line| line.contains(word)).count();
    let counts = ["howdah server", "howdah agent", "sleep 3600"].map(count);
    assert_eq!(counts, [1, 1, 1], "{processes:#?}");
}

#[test]
fn racing_clusters_get_their_own_addresses() {
    let site = Site::new();
    site.pack("IDLE", IDLE, "[]");
    let ups = ["a", "b", "c"].map(|name| {
        site.cluster_named(name, name, "idle1: {pack: IDLE}");
        site.background(&format!("up {name}.yaml"))
    });
    for up in ups {
        up.end().expect_exit(0);
    }
    let hosts = site.status().hosts.into_iter();
    let addresses = std::collections::BTreeSet::from_iter(hosts.map(|host| host.address));
    assert_eq!(addresses.len(), 3);
}

#[test]
fn a_setting_restarts_only_the_roles_that_it_reaches() {
    let site = Site::new();
    let roles = r#"
        roles:
        - {name: READER, command: [sleep, "${service.seconds}"], settleSeconds: 0}
        - {name: OTHER, command: [sleep, "3600"], settleSeconds: 0}"#;
    site.pack("APP", roles, "[{name: seconds, recommendExpression: 3600}]");
    site.cluster("a", "app1: {pack: APP}");
    site.up();
    let before = site.pids();

    site.cluster("a", "app1: {pack: APP, config: {seconds: 3601}}");
    site.up();
    assert!(!is_alive(before[0]));
    assert_eq!(site.pids()[1], before[1]);
    assert_eq!(site.status().services[0].health, Health::Healthy);
}

#[test]
fn a_host_with_no_role_is_connected_too() {
    let site = Site::new();
    site.pack("IDLE", IDLE, "[]");
    site.cluster("a, spare", "idle1: {pack: IDLE, roles: {IDLE: [a]}}");
    site.up();
    site.succeed("status --check");
}
