//! `service`, `logs` and `exec`.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;

use howdah_protocol::role::RoleState;
use serde_json::{Value, json};

use super::support::{IDLE, assert_mentions};
use crate::site::{Ran, Site, is_alive, kill, wait_for};

#[test]
fn a_service_stops_and_starts_and_needs_its_dependency() {
    let site = Site::new();
    site.pack("BASE", IDLE, "[]");
    site.pack(
        "TOP",
        &format!("dependencies: [{{name: BASE}}]\n{IDLE}"),
        "[]",
    );
    site.cluster("a", "{base1: {pack: BASE}, top1: {pack: TOP}}");
    site.up();
    let before = site.pids();

    site.succeed("service stop top1");
    site.succeed("service stop base1");
    assert!(!before.into_iter().any(is_alive));
    assert!(
        site.roles()
            .iter()
            .all(|role| role.state == RoleState::Stopped)
    );
    assert_mentions(&site.run("status --check").expect_exit(4).stdout, ["DOWN"]);
    assert_eq!(
        site.json::<Value>("service stop top1"),
        json!({"job": null})
    );

    assert_mentions(&site.fail("service start top1"), ["service start base1"]);
    assert_mentions(&site.fail("service start bas1"), ["did you mean `base1`"]);
    site.succeed("service start base1");
    site.succeed("service start top1");
    site.succeed("status --check");
    assert_eq!(
        site.json::<Value>("service start top1"),
        json!({"job": null})
    );
    site.run("service start").expect_exit(2);
}

/// The order in which two instances stop and start in a restart.
fn restart_events(rolling: bool) -> Vec<String> {
    let site = Site::new();
    let role = r#"
        roles:
        - name: APP
          command: [sh, "${site}/app", "${site}/events"]
          readinessProbe: {probe: !<exec> {command: [test, -e, "${paths.data}/ready"]}}
          settleSeconds: 0"#;
    site.pack(
        "APP",
        &format!("{role}\n        rollingRestart: {rolling}"),
        "[]",
    );
    site.write(
        "app",
        r#"trap 'rm ready; echo stop >> "$1"; exit' TERM
           echo start >> "$1"; touch ready; sleep 3600 & wait"#,
    );
    site.cluster("a, b", "app1: {pack: APP, roles: {APP: [a, b]}}");
    site.up();
    site.write("events", "");
    site.succeed("service restart app1");
    site.read("events").lines().map(String::from).collect()
}

#[test]
fn a_restart_rolls_where_the_pack_allows() {
    assert_eq!(restart_events(true), ["stop", "start", "stop", "start"]);
    assert_eq!(restart_events(false), ["stop", "stop", "start", "start"]);
}

#[test]
fn logs_are_read_followed_and_outlast_a_lost_host() {
    let site = Site::new();
    let role = r#"
        roles:
        - name: TALKER
          command: [sh, -c, 'echo "hello from $HERE"; touch words; exec tail -f words']
          env: {HERE: "${localhostname}"}
          settleSeconds: 0"#;
    site.pack("TALK", role, "[]");
    site.cluster("a, b", "talk1: {pack: TALK, roles: {TALKER: [a, b]}}");
    site.up();

    let following = site.background("logs talk1 --follow");
    following.wait_for_text("hello from a");
    following.wait_for_text("hello from b");
    let words = site.root_of("b").join("var/lib/talk1/words");
    fs::write(words, "later words\n").unwrap();
    following.wait_for_text("later words");
    let last: Vec<Value> = site.json("logs talk1 --host B --role TALKER --tail 1");
    let line = json!({"cluster": "demo", "service": "talk1", "host": "b", "type": "TALKER", "id": 2, "text": "later words"});
    assert_eq!(last, [line]);

    kill(site.agent_pids()[1]);
    wait_for("the loss to show", || {
        (site.agent_pids().len() == 1).then_some(())
    });
    let partial = site.run("logs talk1").expect_exit(3);
    assert_mentions(&partial.stdout, ["a TALKER | hello from a"]);
    assert_mentions(
        &partial.stderr,
        ["TALKER on b", "not connected", "howdah up"],
    );
    site.fail("logs talk1 --host b");
}

#[test]
fn exec_becomes_the_clients_command() {
    let site = Site::new();
    let client = r#"client: {path: ["${site}/tools"], env: {GREETING: "hello ${localhostname}"}}"#;
    site.pack("IDLE", &format!("{client}\n{IDLE}"), "[]");
    site.write("tools/greet", "#!/bin/sh\necho \"$GREETING, $1\"; exit 9");
    fs::set_permissions(site.path("tools/greet"), fs::Permissions::from_mode(0o755)).unwrap();
    site.cluster("a, b", "idle1: {pack: IDLE, roles: {IDLE: [a, b]}}");
    site.up();

    let greeted = Ran::of(site.command("exec idle1 --host b -- greet").arg("$you two"));
    assert_eq!(greeted.expect_exit(9).stdout, "hello b, $you two\n");
    assert_mentions(
        &site.fail("exec idle1 -- gret"),
        ["the client of idle1 has greet"],
    );
    assert_mentions(
        &site.fail("exec idle1 --host c -- greet"),
        ["no role on `c`"],
    );
}
