//! A cluster of hosts with `ssh` that loses its server (O14), and then a host (O6).

use std::fs;

use super::small_packs::Demo;
use crate::own_packs::support::assert_mentions;
use crate::site::{Ran, wait_for};

const HOSTS: [&str; 2] = ["node1", "node2"];

const PACK: &str = "roles:
- {name: APP, command: [sleep, '3600'], settleSeconds: 0, summaryPolicy: SOME, autoAssign: [advice: !<EachNode> {}]}";

const ITEMS: &str = "
- {name: colour, recommendExpression: grey}
- {name: password, recommendExpression: '<@randomstring len=20/>', visibility: PASSWORD}";

#[test]
#[ignore = "needs root: run by cargo xtask lab"]
fn a_cluster_is_recovered_over_ssh_and_goes_on_without_a_dead_host() {
    let lab = Demo::on_hosts(&HOSTS);
    lab.pack("APP", PACK, ITEMS);
    lab.write_template(
        "APP",
        "app.conf.ftl",
        "${service.colour} ${service.password}",
    );
    lab.apply_to(&HOSTS, "app1: {pack: APP}").expect_exit(0);
    let identity = || {
        let roles = Vec::from_iter(lab.roles().into_iter().map(|role| (role.id, role.pid)));
        (roles, lab.succeed("secret get app1 password"))
    };
    let before = identity();
    for host in HOSTS {
        let ledger = || lab.on(host, "cat /var/lib/howdah-agent/ledger.json");
        wait_for("a host's ledger", || ledger().find("1/served"));
    }

    // The office has process ids of its own.
    let server = lab.status().server_pid;
    let end =
        format!("kill -KILL {server}; while grep -q . /proc/{server}/cmdline; do sleep 0.1; done");
    Ran::of(lab.program("sh").args(["-c", &end])).expect_exit(0);
    fs::remove_dir_all(lab.path("home")).unwrap();
    assert_mentions(&lab.fail("up demo.yaml --yes"), ["recover"]);
    lab.succeed("recover demo.yaml");
    lab.succeed("plan demo.yaml --check");
    assert_eq!(identity(), before);

    lab.cut_power("node2");
    wait_for("the host to be missed", || {
        (!lab.status().hosts[1].connected).then_some(())
    });
    let red = "app1: {pack: APP, config: {colour: red}}";
    let passed_over = lab.apply_to(&HOSTS, red).expect_exit(3);
    assert_mentions(&passed_over.stderr, ["node2 is not connected"]);
    assert!(lab.there("cat /etc/app1/conf/app.conf").starts_with("red "));
    lab.succeed("host remove node2 --yes");
    lab.succeed("status --check");
}
