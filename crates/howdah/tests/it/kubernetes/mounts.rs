//! Each node's own data directories, which pods see under `/vdir`.

use serde_json::{Value, json};

use super::lab::{Kubernetes, REGISTRY};
use crate::site::{Ran, wait_for};

/// It notes in each directory that it has run, and ends at once if it cannot.
const DISKS: &str = r#"
    dockerImage: busybox:lab
    roles:
    - name: STORE
      labelPrefix: store
      nodeSpecificMounts: [configKey: dirs]
      env:
      - {name: DIRS, value: "${service.dirs}"}
      - name: BOOT
        value: 'for dir in $(echo $DIRS | tr , " "); do echo run >> $dir/runs || exit; done; trap exit TERM; sleep inf & wait'"#;
const ITEMS: &str =
    "[{name: dirs, isNodeSpecific: true, scope: !<RoleTypes> {roleTypes: [STORE]}}]";
const POINTS: &str = "findmnt --list --noheadings --output TARGET | grep ^/transwarp | sort";

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn no_pod_writes_beneath_a_missing_mount_and_no_unmounting_touches_data() {
    let lab = Kubernetes::with_nodes(&["node1"]);
    lab.install();
    lab.pack("DISKS", DISKS, ITEMS);
    let apply = |services: Value| {
        let file = json!({
            "name": "disks",
            "packs": ["packs"],
            "runtime": "kubernetes",
            "kubernetes": {"registry": REGISTRY},
            "hosts": [{"name": "node1"}],
            "services": services,
        });
        lab.write("cluster.yaml", file.to_string());
        lab.run("up cluster.yaml --yes")
    };
    let with_dirs = |dirs: &str| {
        let roles = json!({"STORE": ["node1"]});
        apply(json!({"disks1": {"pack": "DISKS", "roles": roles, "config": {"dirs": dirs}}}))
    };
    let runs = |dir: &str| lab.on("node1", &format!("cat {dir}/runs")).lines().count();
    let points = || {
        lab.on("node1", POINTS)
            .replace("/transwarp/mounts/disks1", "")
    };

    with_dirs("/mnt/a,/mnt/b").expect_exit(0);
    assert_eq!(points(), "/mnt/a\n/mnt/b\n");
    assert_eq!([runs("/mnt/a"), runs("/mnt/b")], [1, 1]);

    // The pod comes back from a reboot, and the agent does not yet.
    lab.kubectl("label node node1 howdah/agent-");
    wait_for("the agent to end", || {
        (lab.list("pods --namespace howdah").len() == 1).then_some(())
    });
    lab.cut_power("node1");
    lab.boot("node1");
    wait_for("the pod to be refused", || {
        let mut logs = lab.kubectl_command("logs --namespace howdah --selector howdah/role");
        Ran::of(&mut logs)
            .stdout
            .contains("Operation not permitted")
            .then_some(())
    });
    assert_eq!(lab.on("node1", "find /transwarp/mounts -type f"), "");
    lab.kubectl("label node node1 howdah/agent=howdah");
    wait_for("the pod to write", || (runs("/mnt/b") == 2).then_some(()));
    wait_for("the pod to settle", || {
        (lab.run("status --check").exit == Some(0)).then_some(())
    });

    // A change that fails goes back to the old directories, which are still mounted.
    lab.on("node1", "mkdir -p /mnt/faulty/runs");
    with_dirs("/mnt/faulty").expect_exit(1);
    assert_eq!(points(), "/mnt/a\n/mnt/b\n/mnt/faulty\n");
    assert_eq!([runs("/mnt/a"), runs("/mnt/b")], [3, 3]);

    // One directory goes, and another comes that is a disk within the first.
    lab.on(
        "node1",
        "mkdir /mnt/a/inner && mount -t tmpfs disk /mnt/a/inner",
    );
    with_dirs("/mnt/a,/mnt/a/inner").expect_exit(0);
    assert_eq!(points(), "/mnt/a\n/mnt/a/inner\n");

    apply(json!({})).expect_exit(0);
    assert_eq!(points(), "");
    assert_eq!(lab.on("node1", "find /transwarp/mounts -mindepth 2"), "");
    assert_eq!(
        [runs("/mnt/a"), runs("/mnt/b"), runs("/mnt/a/inner")],
        [4, 3, 1]
    );
}
