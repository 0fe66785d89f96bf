//! `examples/kubernetes.yaml`: the bundled ZOOKEEPER, from a kubeconfig to its removal.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use super::lab::{Kubernetes, REGISTRY};
use crate::own_packs::support::assert_mentions;
use crate::site::{in_repository, wait_for};

const NODES: [&str; 4] = ["node1", "node2", "node3", "node4"];
const UP: &str = "up cluster.yaml --yes";

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn an_ensemble_keeps_its_data_through_a_lost_pod_a_reboot_growth_and_removal() {
    let lab = Kubernetes::with_nodes(&NODES);
    let example = fs::read_to_string(in_repository("examples/kubernetes.yaml")).unwrap();
    let example = example.replace("registry.example.com", REGISTRY);
    lab.write("cluster.yaml", &example);
    lab.fetch_agent_base();
    lab.publish("ZOOKEEPER");

    let preview = lab.succeed("plan cluster.yaml");
    assert_mentions(&preview, ["Agents to install first", "+ node3"]);
    assert!(!lab.kubectl("get namespaces").contains("howdah"));

    lab.succeed(&format!("{UP} --plain-http"));
    assert_quorum(&lab, &NODES[..3]);
    lab.succeed("exec zookeeper1 -- zkCli.sh create /kept precious");
    lab.succeed("plan cluster.yaml --check");
    let owner = lab.on("node1", "ps -C java -o user:20=");
    assert_eq!(owner.trim(), "zookeeper");

    // With all three gone at once, only the disks can have kept it.
    let first = pods(&lab);
    lab.kubectl("delete pods --namespace howdah --selector howdah/role");
    await_pods_other_than(&lab, &first);
    assert_quorum(&lab, &NODES[..3]);
    assert_kept(&lab, "node2");
    lab.succeed("plan cluster.yaml --check");

    lab.cut_power("node3");
    lab.boot("node3");
    assert_quorum(&lab, &NODES[..3]);
    assert_kept(&lab, "node3");

    let grown = example.replace("[1-3]", "[1-4]");
    let grown = grown.replace("node3]", "node3, node4]");
    lab.write("cluster.yaml", &grown);
    lab.succeed(UP);
    assert_quorum(&lab, &NODES);
    assert_kept(&lab, "node4");

    let (without_services, _) = grown.split_once("services:").unwrap();
    lab.write("cluster.yaml", format!("{without_services}services: {{}}"));
    lab.succeed(UP);
    let kinds = "deployments,replicasets,pods,secrets,configmaps";
    let left = format!("get {kinds} --all-namespaces --selector howdah/cluster --output name");
    assert_eq!(lab.kubectl(&left), "");
    assert!(!lab.kubectl("get nodes --show-labels").contains("zookeeper"));
    for node in NODES {
        let files = "find /etc/zookeeper1 /opt/howdah/zookeeper1 -type f 2> /dev/null || :";
        assert_eq!(lab.on(node, files), "", "{node}");
        lab.on(node, "! pgrep java");
        lab.on(node, "grep -rq precious /var/lib/zookeeper1");
    }
}

/// The ids of the role's pods that are ready, by their nodes.
fn pods(lab: &Kubernetes) -> BTreeMap<String, Value> {
    let pods = lab.list("pods --namespace howdah --selector howdah/role");
    let ready = (pods.iter()).filter(|pod| pod["status"]["containerStatuses"][0]["ready"] == true);
    let node = |pod: &Value| pod["spec"]["nodeName"].as_str().unwrap().to_owned();
    (ready.map(|pod| (node(pod), pod["metadata"]["uid"].clone()))).collect()
}

#[track_caller]
fn await_pods_other_than(lab: &Kubernetes, former: &BTreeMap<String, Value>) {
    wait_for("new pods", || {
        let now = pods(lab);
        let is_replaced = |(node, id)| now.get(node).is_some_and(|new| new != id);
        former.iter().all(is_replaced).then_some(())
    });
}

/// Asks each member itself.
#[track_caller]
pub(super) fn assert_quorum(lab: &Kubernetes, nodes: &[&str]) {
    let ask = "echo srvr | busybox nc -w 5 \"$(hostname)\" 2181 | sed -n 's/^Mode: //p'";
    let mut expected = vec!["follower\n"; nodes.len() - 1];
    expected.push("leader\n");
    wait_for("one leader that the others follow", || {
        let mut modes = Vec::from_iter(nodes.iter().map(|node| lab.on(node, ask)));
        modes.sort();
        (modes == expected && lab.run("status --check").exit == Some(0)).then_some(())
    });
    assert_eq!(Vec::from_iter(pods(lab).keys()), nodes);
}

#[track_caller]
pub(super) fn assert_kept(lab: &Kubernetes, node: &str) {
    let get = format!("exec zookeeper1 --host {node} -- zkCli.sh -server {node}:2181 get /kept");
    let answer = lab.succeed(&get);
    assert!(answer.lines().any(|line| line == "precious"), "{answer}");
}
