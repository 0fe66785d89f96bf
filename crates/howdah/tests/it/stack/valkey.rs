//! VALKEY, with a replica.

use crate::site::{Ran, Site, kill, wait_for};

const CLUSTER: &str = "name: c
hosts: [a, b]
services:
  kv:
    pack: VALKEY
    roles: {VALKEY_SERVER: a, VALKEY_REPLICA: b}
    config: {password: {env: PASSWORD}}
";

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn keys_need_the_password_reach_the_replica_and_survive_a_kill() {
    let site = Site::new();
    site.write("cluster.yaml", CLUSTER);
    let mut up = site.command("up cluster.yaml");
    Ran::of(up.env("PASSWORD", "p$HOME'x \"y\n#é\\")).expect_exit(0);

    let refused = site.succeed("exec kv -- env -u VALKEYCLI_AUTH valkey-cli SET key wrong");
    assert!(refused.starts_with("NOAUTH"), "{refused}");
    site.succeed("exec kv -- valkey-cli -e SET key kept");
    let replica = &site.role("VALKEY_REPLICA", "b").endpoints["client"];
    let (address, _) = replica.split_once(':').unwrap();
    let on_replica =
        |command| site.succeed(&format!("exec kv -- valkey-cli -h {address} {command}"));
    wait_for("the replica's copy", || {
        (on_replica("GET key") == "kept\n").then_some(())
    });
    assert!(on_replica("SET key other").starts_with("READONLY"));

    site.await_all_metrics("kv");

    // Written after the replica's first copy, so it is in no snapshot.
    site.succeed("exec kv -- valkey-cli -e SET late logged");
    let pid = || site.role("VALKEY_SERVER", "a").pid;
    let killed = pid().unwrap();
    kill(killed);
    wait_for("the primary to return", || {
        let is_new = pid().is_some_and(|pid| pid != killed);
        (is_new && site.run("status --check").exit == Some(0)).then_some(())
    });
    assert_eq!(
        site.succeed("exec kv -- valkey-cli MGET key late"),
        "kept\nlogged\n"
    );
}
