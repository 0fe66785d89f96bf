//! Services that are added without a cluster file, and single roles that stop and start.

use howdah_protocol::role::RoleState;
use serde_json::{Value, json};

use super::support::assert_mentions;
use crate::site::{Ran, Site};

const BASE: &str = r#"
    namePrefix: Ground
    roles:
    - name: BASE
      command: [sleep, '3600']
      settleSeconds: 0
      summaryPolicy: SOME
      autoAssign: [advice: !<EachNode> {}]
      linkExpression: "${service.scheme}://${localhostname}/""#;
const BASE_ITEMS: &str = "[{name: scheme, recommendExpression: http}]";

const APP: &str = "
    dependencies: [{name: BASE}]
    roles: [{name: APP, command: [sleep, '3600'], settleSeconds: 0}]";
const APP_ITEMS: &str =
    "[{name: size, recommendExpression: 1}, {name: token, recommendExpression: none}]";

fn with_library() -> Site {
    let site = Site::new();
    site.pack("BASE", BASE, BASE_ITEMS);
    site.pack("APP", APP, APP_ITEMS);
    site.succeed("pack add packs");
    site
}

#[test]
fn a_cluster_begins_with_no_file_and_gets_what_its_services_need() {
    let site = with_library();
    assert_mentions(&site.fail("service add APP"), ["no cluster", "--hosts"]);
    let add = "service add app=APP --cluster demo --hosts n[1-2] --role APP=n2 --set size=3";
    let mut command = site.command(&format!("{add} --set-from-env token=TOKEN"));
    Ran::of(command.env("TOKEN", "hunter2")).expect_exit(0);
    let placed = site.roles().into_iter();
    let placed = Vec::from_iter(placed.map(|role| format!("{} {}", role.role_type, role.host)));
    assert_eq!(placed, ["BASE n1", "BASE n2", "APP n2"]);
    assert_eq!(site.succeed("secret get app token").trim(), "hunter2");
    assert_mentions(&site.fail(add), ["there is a cluster `demo` already"]);
    assert_mentions(&site.fail("service add AP"), ["did you mean `APP`?"]);

    // The next one shares the dependency.
    site.succeed("service add APP");
    let details = site.api().send("GET /api/v1/services/ground1", "").1;
    assert_eq!(details["dependants"], json!(["app", "app1"]));

    let exported = site.succeed("export");
    assert_mentions(&exported, ["size: 3", "token: {secret: kept}"]);
    site.write("demo.yaml", exported);
    site.run("plan demo.yaml --check").expect_exit(0);
}

#[test]
fn one_role_stops_and_starts_while_the_others_run_on() {
    let site = with_library();
    site.succeed("service add BASE --cluster demo --hosts a,b");
    let [first, other] = ["a", "b"].map(|host| site.role("BASE", host).pid);
    site.succeed("role stop ground1 BASE a --dry-run");
    assert_eq!(site.role("BASE", "a").pid, first);
    site.succeed("role stop ground1 BASE a");
    assert_eq!(site.role("BASE", "a").state, RoleState::Stopped);
    site.succeed("role start ground1 BASE a");
    let second = site.role("BASE", "a").pid;
    site.succeed("role restart ground1 BASE a");
    let role = site.role("BASE", "a");
    assert_eq!(role.state, RoleState::Running);
    assert_ne!(role.pid, second);
    assert_eq!(site.role("BASE", "b").pid, other);
    assert_mentions(&site.fail("role stop ground1 BASE c"), ["no BASE on c"]);
}

#[test]
fn only_a_web_address_is_given_as_a_link() {
    let site = with_library();
    site.succeed("service add BASE --cluster demo --hosts a,b");
    site.succeed("config set ground1 scheme=javascript --host b");
    let links: Value = site.api().send("GET /api/v1/services/ground1/links", "").1;
    assert_eq!(links, json!([{"id": 1, "host": "a", "url": "http://a/"}]));
}
