//! `howdah kubernetes`: the server's account, and the agents of the nodes.

use std::fs;

use howdah_protocol::host::{HostInfo, HostState};
use serde_json::{Value, json};

use super::demo::Demo;
use super::lab::{Kubernetes, REGISTRY};
use crate::own_packs::support::assert_mentions;
use crate::site::{Ran, Site, wait_for};

const IDENTITY: &str = "sha256sum /etc/howdah-agent/identity.json";
const IDLE: &str = "dockerImage: busybox:lab
roles: [{name: IDLE, env: [{name: BOOT, value: 'trap exit TERM; sleep inf & wait'}]}]";
const OBJECTS: &str = "get daemonsets,secrets,roles,rolebindings,clusterroles,clusterrolebindings,serviceaccounts \
                       --all-namespaces --selector howdah/installation --output name";

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn agents_join_once_keep_their_identity_and_leave_again() {
    let lab = Kubernetes::with_nodes(&["node1", "node2", "node3"]);
    lab.kubectl("taint node node3 dedicated=other:NoSchedule");
    lab.install();
    assert_eq!(connected(&lab), ["node1 198.18.0.1", "node2 198.18.0.2"]);
    let tokens = "get secret howdah-join-tokens --namespace howdah --output jsonpath={.data}";
    assert_eq!(lab.kubectl(tokens), "");

    let account = "--as system:serviceaccount:howdah:howdah-server";
    for (action, answer) in [
        ("create deployments --namespace howdah", "yes\n"),
        ("patch nodes/node1", "yes\n"),
        ("patch nodes/node3", "no\n"),
        ("get secrets --namespace default", "no\n"),
        ("patch daemonsets --namespace howdah", "no\n"),
        ("create rolebindings --namespace howdah", "no\n"),
    ] {
        let asked = Ran::of(&mut lab.kubectl_command(&format!("auth can-i {action} {account}")));
        assert_eq!(asked.stdout, answer, "{action}");
    }

    let pods = || lab.kubectl("get pods --namespace howdah --output name");
    let (before, identity) = (pods(), lab.on("node1", IDENTITY));
    let again = format!("kubernetes install --registry {REGISTRY} --plain-http");
    assert_eq!(lab.json::<Value>(&again)["changed"], false);
    lab.succeed("kubernetes install node3");
    assert_eq!(connected(&lab).len(), 3);
    assert!(before.lines().all(|pod| pods().contains(pod)));

    // What was taken away comes back, and a revoked node joins anew.
    lab.kubectl("delete rolebinding howdah-server --namespace howdah");
    lab.succeed("host revoke node2");
    assert_eq!(lab.json::<Value>("kubernetes install")["changed"], true);
    lab.kubectl("get rolebinding howdah-server --namespace howdah");
    assert_eq!(connected(&lab).len(), 3);

    // Another image replaces every pod, and a binary that the server has sent outlasts a pod.
    lab.publish("--agent --tag next");
    let before = pods();
    lab.succeed(&format!(
        "kubernetes install --agent-image {REGISTRY}/howdah/agent:next"
    ));
    assert!(before.lines().all(|pod| !pods().contains(pod)));
    lab.succeed("host upgrade node1");
    lab.kubectl("delete pods --all --namespace howdah");
    wait_for("the agents", || (connected(&lab).len() == 3).then_some(()));
    assert!(!lab.json::<Vec<HostInfo>>("host list")[0].outdated);
    assert_eq!(lab.on("node1", IDENTITY), identity);

    let mut stranger = lab.command("kubernetes install");
    let refusal = Ran::of(stranger.env("HOWDAH_HOME", lab.path("other"))).expect_exit(1);
    assert_mentions(&refusal.stderr, ["another Howdah server"]);
    Ran::of(lab.command("down").env("HOWDAH_HOME", lab.path("other"))).expect_exit(0);
    let refusal = lab.run("kubernetes install node1 --namespace second --agent-image any");
    assert_mentions(
        &refusal.expect_exit(1).stderr,
        ["node1", "namespace howdah"],
    );

    lab.succeed("kubernetes uninstall node3 --yes");
    assert_eq!(lab.json::<Vec<HostInfo>>("host list").len(), 2);
    assert!(
        !lab.kubectl("get clusterrole howdah-server:howdah --output json")
            .contains("node3")
    );
    lab.succeed("down --purge --yes");
    lab.succeed("kubernetes uninstall --yes");
    assert_eq!(lab.kubectl(OBJECTS), "");
    assert!(!lab.kubectl("get nodes --show-labels").contains("howdah"));
    wait_for("the pods to go", || pods().is_empty().then_some(()));
    for node in ["node1", "node2", "node3"] {
        assert_eq!(
            lab.on(node, "find /etc/howdah-agent /opt/howdah -type f"),
            ""
        );
    }
    assert_mentions(&lab.succeed("kubernetes uninstall"), ["not installed"]);
}

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn a_failure_names_the_node_and_kubernetes_reason() {
    let lab = Kubernetes::with_nodes(&["node1"]);
    let refusal = |arguments: &str| {
        let ran = lab.run(&format!("kubernetes install {arguments}"));
        ran.expect_exit(1).stderr
    };
    assert_mentions(&refusal("--context prod"), ["no context `prod`", "lab"]);
    assert_mentions(&refusal("node9"), ["no node node9"]);
    assert_mentions(&refusal("node1"), ["needs a registry"]);
    let absent = refusal(&format!("--agent-image {REGISTRY}/absent:1"));
    assert_mentions(&absent, ["node node1", "absent:1", "not found"]);

    lab.on("node1", "ip route add prohibit 198.18.0.254/32 table 7");
    lab.on("node1", "ip rule add ipproto tcp dport 7440 table 7");
    lab.fetch_agent_base();
    let cut_off = refusal(&format!("--registry {REGISTRY} --plain-http"));
    assert_mentions(&cut_off, ["node node1", "cannot join", "HOWDAH_ADVERTISE"]);
    assert!(!cut_off.contains("howdah_join_"));
    lab.on("node1", "ip rule delete table 7");

    // What is kept in git is what `install` makes.
    let manifests = lab.json(&format!("kubernetes manifests node1 --registry {REGISTRY}"));
    lab.apply(&manifests);
    lab.install();
    assert_eq!(connected(&lab), ["node1 198.18.0.1"]);
}

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn a_vacated_cluster_needs_no_kubernetes() {
    let lab = Kubernetes::with_nodes(&["node1"]);
    let demo = Demo::as_pods(&lab, &["node1"]);
    demo.pack("IDLE", IDLE, "[]");
    let services = json!({"one": {"pack": "IDLE", "roles": {"IDLE": ["node1"]}}});
    demo.apply(&services).expect_exit(0);
    let file = fs::read_to_string(lab.path("demo.yaml")).unwrap();
    let (settings, _) = file.split_once("hosts:").unwrap();
    lab.write("demo.yaml", format!("{settings}hosts: []\nservices: {{}}"));
    lab.succeed("up demo.yaml --yes");
    lab.succeed("kubernetes uninstall --yes");
    lab.succeed("down");
}

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn an_agent_that_a_node_had_before_outlasts_the_installation() {
    let lab = Kubernetes::with_nodes(&["node1"]);
    lab.succeed("host add node1");
    let identity = lab.on("node1", IDENTITY);
    lab.install();
    lab.succeed("kubernetes uninstall --yes");
    assert_eq!(lab.kubectl(OBJECTS), "");
    assert_eq!(lab.on("node1", IDENTITY), identity);
    assert_eq!(connected(&lab), ["node1 198.18.0.1"]);
}

#[test]
fn manifests_need_no_server_and_no_kubeconfig() {
    let site = Site::new();
    let list: Value =
        site.json("kubernetes manifests N[1-2] -n data --registry r.example --pull-secret login");
    let mut items = list["items"].as_array().unwrap().iter();
    let rights = items.find(|item| item["kind"] == "ClusterRole").unwrap();
    assert_eq!(rights["rules"][0]["resourceNames"], json!(["n1", "n2"]));
    let pod = &items.next_back().unwrap()["spec"]["template"]["spec"];
    let image = concat!("r.example/howdah/agent:", env!("CARGO_PKG_VERSION"));
    assert_eq!(pod["containers"][0]["image"], image);
    assert_eq!(pod["nodeSelector"], json!({"howdah/agent": "data"}));
    assert_eq!(pod["imagePullSecrets"], json!([{"name": "login"}]));
    assert_eq!(pod["automountServiceAccountToken"], false);

    site.run("kubernetes manifests -n Data").expect_exit(2);
    assert!(!site.path("home").exists());
}

#[test]
fn a_faulty_kubeconfig_is_refused_without_being_quoted() {
    let site = Site::new();
    let refusal = || {
        let mut install = site.command("kubernetes install");
        Ran::of(install.env("KUBECONFIG", "config"))
            .expect_exit(1)
            .stderr
    };
    assert_mentions(&refusal(), ["config", "KUBECONFIG"]);
    site.write("config", "users: [{name: a, user: {token: hunter2}");
    assert_mentions(&refusal(), ["not valid"]);
    assert!(!refusal().contains("hunter2"));
    site.write(
        "config",
        "contexts: [{name: prod, context: {cluster: prod}}]",
    );
    assert_mentions(&refusal(), ["no current context", "prod"]);
    assert!(!site.path("home").exists());
}

fn connected(lab: &Kubernetes) -> Vec<String> {
    let hosts = lab.json::<Vec<HostInfo>>("host list").into_iter();
    let hosts = hosts.filter(|host| host.state == HostState::Connected);
    (hosts.map(|host| format!("{} {}", host.name, host.address))).collect()
}
