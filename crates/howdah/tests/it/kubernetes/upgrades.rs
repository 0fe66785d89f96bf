//! Changes of version of a service whose roles are pods.

use howdah_protocol::upgrade::UpgradeState;
use serde_json::json;

use super::demo::Demo;
use super::lab::Kubernetes;
use crate::own_packs::support::assert_mentions;

const NODES: [&str; 2] = ["node1", "node2"];

const BOX: &str = r#"
    dockerImage: busybox:lab
    roles:
    - name: BOX
      env: [{name: BOOT, value: 'trap exit TERM; while :; do sleep 0.2; done'}, {name: EDITION, value: "${paths.software}"}]
      settleSeconds: 0"#;

#[test]
#[ignore = "needs root: run by cargo xtask kubernetes"]
fn o2_an_image_that_cannot_be_pulled_fails_an_upgrade_before_any_pod_stops() {
    let lab = Kubernetes::with_nodes(&NODES);
    let demo = Demo::as_pods(&lab, &NODES);
    demo.pack("BOX", BOX, "[]");
    demo.write(
        "packs/BOX/2/upgrade/from_1.yaml",
        "{fromVersion: 1, rolling: false}",
    );
    let give_version_2 = |image: &str| {
        let metainfo = format!("{{name: BOX, version: 2, extends: 1, dockerImage: '{image}'}}");
        demo.write("packs/BOX/2/metainfo.yaml", metainfo);
    };
    let at = |version: &str| json!({"box1": {"pack": "BOX", "version": version, "roles": {"BOX": NODES}}});
    let pods = || {
        let pods = lab
            .list("pods -n howdah -l howdah/service=box1")
            .into_iter();
        Vec::from_iter(pods.map(|pod| pod["metadata"]["uid"].clone()))
    };
    give_version_2("busybox:missing");
    demo.apply(&at("1")).expect_exit(0);
    let before = pods();

    demo.apply(&at("2")).expect_exit(1);
    assert_mentions(&demo.failure(), ["-pull-", "ImagePull", "busybox:missing"]);
    assert_eq!(pods(), before);

    give_version_2("busybox:lab");
    demo.apply(&at("2")).expect_exit(0);
    let after = pods();
    assert_eq!(after.len(), NODES.len());
    assert!(after.iter().all(|pod| !before.contains(pod)), "{after:?}");
    let upgrade = demo.status().services[0].upgrade.clone();
    assert_eq!(upgrade.unwrap().state, UpgradeState::Unfinalized);
}
