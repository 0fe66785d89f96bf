//! Changes to running pods: turns, versions, moves and deletion.

use std::fs;

use serde_json::json;

use super::demo::{Demo, app};
use super::lab::{Kubernetes, REGISTRY};
use super::zookeeper::{assert_kept, assert_quorum};
use crate::own_packs::support::assert_mentions;
use crate::site::in_repository;

const NODES: [&str; 3] = ["node1", "node2", "node3"];

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn an_ensemble_of_pods_is_upgraded_downgraded_and_restarted_with_its_leader_last() {
    let lab = Kubernetes::with_nodes(&NODES);
    let example = fs::read_to_string(in_repository("examples/kubernetes.yaml")).unwrap();
    let example = (example.replace("registry.example.com", REGISTRY))
        .replace("  zookeeper1:\n", "  zookeeper1:\n    version: 3.8.6\n");
    lab.write("cluster.yaml", example);
    lab.fetch_agent_base();
    lab.publish("ZOOKEEPER/3.8.6");
    lab.publish("ZOOKEEPER");
    lab.succeed("up cluster.yaml --yes --plain-http");
    lab.succeed("exec zookeeper1 -- zkCli.sh create /kept precious");
    let status_of = |node| lab.on(node, "echo srvr | busybox nc -w 5 \"$(hostname)\" 2181");

    for (action, version) in [("upgrade", "3.9.6"), ("downgrade", "3.8.6")] {
        lab.succeed(&format!("service {action} zookeeper1 --yes"));
        assert_quorum(&lab, &NODES);
        for node in NODES {
            assert_mentions(&status_of(node), [format!("version: {version}").as_str()]);
        }
        assert_kept(&lab, "node1");
    }

    let mut nodes = NODES.into_iter();
    let leader = nodes.find(|node| status_of(node).contains("Mode: leader"));
    lab.succeed("config set zookeeper1 maxClientCnxns=77 --yes");
    let job = lab.succeed("job show");
    let last = job.lines().rfind(|line| line.contains("Restart ZOOKEEPER"));
    assert_mentions(last.unwrap(), [leader.unwrap()]);
    assert_quorum(&lab, &NODES);
}

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn a_pod_moves_with_its_data_which_is_then_deleted_and_restored() {
    let lab = Kubernetes::with_nodes(&NODES[..2]);
    let demo = Demo::as_pods(&lab, &NODES[..2]);
    demo.deploy("app1", &["node1"]);
    (demo.shell("app1", "node1", "echo precious > kept")).expect_exit(0);
    let kept = || {
        demo.shell("app1", "node2", "cat kept")
            .expect_exit(0)
            .stdout
    };

    demo.apply(&app("app1", &["node2"])).expect_exit(0);
    assert_eq!(kept(), "precious\n");

    demo.apply(&json!({})).expect_exit(0);
    demo.succeed("data delete app1 --yes");
    for node in &NODES[..2] {
        lab.on(node, "test ! -e /var/lib/app1/kept");
    }
    demo.succeed("restore app1 --yes");
    assert_eq!(kept(), "precious\n");
}
