//! Roles move and drain, and quorums change their size, with no loss of data.

use std::collections::BTreeSet;
use std::fs;

use howdah_protocol::plan::Plan;
use howdah_protocol::status::Decommission;

use super::restarts::{assert_journals_are_whole, deployed};
use super::writers::{Store, Writer};
use crate::bundled::cluster::ask;
use crate::own_packs::support::{assert_mentions, files_under};
use crate::site::Site;

/// The smallest HDFS, on hosts `a` and `b`.
const LONE_HDFS: &str = "hdfs1:
    pack: HDFS
    roles: {HDFS_JOURNALNODE: a, HDFS_NAMENODE: a, HDFS_DATANODE: b}";

fn ensemble(members: &str, other_service: &str) -> String {
    format!(
        "name: demo
hosts: [a, b, c, d, e]
services:
  zookeeper1: {{pack: ZOOKEEPER, roles: {{ZOOKEEPER: [{members}]}}}}
  {other_service}"
    )
}

#[track_caller]
fn change(site: &Site, command: &str) {
    let ran = site.run(&format!("{command} --yes"));
    println!("{}", site.succeed("job show"));
    ran.expect_exit(0);
    site.succeed("status --check");
}

fn upload(site: &Site, path: &str, mebibytes: usize) -> String {
    let text = "precious".repeat(mebibytes << 17);
    site.write("upload", &text);
    site.succeed(&format!(
        "exec hdfs1 -- hdfs dfs -Ddfs.blocksize=1m -put upload {path}"
    ));
    text
}

#[track_caller]
fn assert_clean_and_holds(site: &Site, path: &str, text: &str) {
    let report = site.succeed("exec hdfs1 -- hdfs fsck /");
    let report = Vec::from_iter(report.split_whitespace()).join(" ");
    assert_mentions(
        &report,
        [
            "is HEALTHY",
            "Under-replicated blocks: 0 ",
            "Missing replicas: 0 ",
        ],
    );
    assert!(site.succeed(&format!("exec hdfs1 -- hdfs dfs -cat {path}")) == text);
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn a_namenode_moves_and_a_datanode_is_drained_and_removed_under_a_writer() {
    let hdfs = "hdfs1:
    pack: HDFS
    roles: {HDFS_JOURNALNODE: [a, b, c], HDFS_NAMENODE: [a, b], HDFS_DATANODE: [b, c, d]}
    config: {dfs.replication: 2}";
    let site = deployed(&ensemble("a", hdfs));
    let text = upload(&site, "/kept", 12);
    let writer = Writer::start(&site, Store::Hdfs, "hdfs1");

    let state = site.succeed("exec hdfs1 -- hdfs haadmin -getServiceState nn1");
    let active = if state.trim() == "active" { "a" } else { "b" };
    site.succeed("host attach fresh --no-roles");
    change(
        &site,
        &format!("role move hdfs1 HDFS_NAMENODE {active} fresh"),
    );

    let mut blocks = files_under(&site.root_of("d").join("var/lib/hdfs1")).into_iter();
    assert!(blocks.any(|block| block.metadata().is_ok_and(|it| it.len() == 1 << 20)));
    let pids = Vec::from_iter(site.roles().iter().map(|role| role.pid));
    change(&site, "role decommission hdfs1 HDFS_DATANODE d");
    assert_eq!(
        site.role("HDFS_DATANODE", "d").decommission,
        Some(Decommission::Drained)
    );
    assert_eq!(
        Vec::from_iter(site.roles().iter().map(|role| role.pid)),
        pids
    );
    change(&site, "host remove d");
    writer.finish();

    // The newcomer alone knows all that was written.
    let oldest = if active == "a" { "nn2" } else { "nn1" };
    site.succeed(&format!(
        "exec hdfs1 -- hdfs haadmin -failover {oldest} nn3"
    ));
    assert_clean_and_holds(&site, "/kept", &text);
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn a_journalnode_moves_and_no_namenode_loses_its_quorum() {
    let hdfs = "hdfs1:
    pack: HDFS
    roles: {HDFS_JOURNALNODE: [a, b, c], HDFS_NAMENODE: [a, b], HDFS_DATANODE: e}";
    let site = deployed(&ensemble("a", hdfs));
    let text = upload(&site, "/kept", 1);
    let mut logs = ["a", "b"]
        .map(|host| site.root_of(host).join("var/log/hdfs1/hdfs_namenode.log"))
        .into_iter();
    change(&site, "role move hdfs1 HDFS_JOURNALNODE c d");
    assert_journals_are_whole(&site, &["a", "b", "d"]);
    assert_clean_and_holds(&site, "/kept", &text);
    assert!(!logs.any(|log| {
        fs::read_to_string(log)
            .unwrap()
            .contains("failed for required journal")
    }));
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn a_lone_namenode_is_copied_and_a_lone_datanode_drained_to_other_hosts() {
    let site = deployed(&ensemble("a", LONE_HDFS));
    let text = upload(&site, "/kept", 3);
    change(&site, "role move hdfs1 HDFS_NAMENODE a c");
    change(&site, "role move hdfs1 HDFS_DATANODE b d");
    assert_clean_and_holds(&site, "/kept", &text);

    // It was excluded, and must be let in again to take the blocks back.
    change(&site, "role move hdfs1 HDFS_DATANODE d b");
    assert_clean_and_holds(&site, "/kept", &text);
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn o4_hdfs_follows_a_zookeeper_that_shrinks_from_five_to_three() {
    let site = deployed(&ensemble("a, b, c, d, e", LONE_HDFS));
    let member = |host| site.role("ZOOKEEPER", host).endpoints["client"].clone();
    let connect_string = ["a", "b", "c"].map(member).join(",");
    site.write("cluster.yaml", ensemble("a, b, c", LONE_HDFS));
    let plan: Plan = site.json("plan cluster.yaml");
    let files = plan
        .files
        .iter()
        .filter(|file| file.path.ends_with("core-site.xml"));
    let files = files.filter(|file| {
        file.diff
            .contains(&format!("+    <value>{connect_string}<"))
    });
    assert_eq!(
        Vec::from_iter(files.map(|file| file.host.as_str())),
        ["a", "b"]
    );

    let stale = || {
        BTreeSet::from_iter(
            site.roles()
                .into_iter()
                .filter(|role| role.stale)
                .map(|role| role.role_type.to_string()),
        )
    };
    change(&site, "up cluster.yaml --no-restart=hdfs1");
    assert!(stale().contains("HDFS_ZKFC") && !stale().contains("ZOOKEEPER"));
    site.succeed("service restart hdfs1");
    assert_eq!(stale(), BTreeSet::new());
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn o5_zookeeper_keeps_its_data_from_one_member_to_three_and_back_twice() {
    let site = deployed(&ensemble("a", ""));
    // The member that stays is another each time, and the others return with old data.
    for (step, members) in ["a, b, c", "b", "a, b, c", "c"].into_iter().enumerate() {
        site.succeed(&format!("exec zookeeper1 -- zkCli.sh create /step{step}"));
        site.write("cluster.yaml", ensemble(members, ""));
        change(&site, "up cluster.yaml");
        let mut leaders = 0;
        for host in members.split(", ") {
            let member = &site.role("ZOOKEEPER", host).endpoints["client"];
            leaders +=
                usize::from(String::from_utf8_lossy(&ask(member, "srvr")).contains("Mode: leader"));
            let held = site.succeed(&format!(
                "exec zookeeper1 -- zkCli.sh -server {member} ls /"
            ));
            assert!(
                (0..=step).all(|step| held.contains(&format!("step{step}"))),
                "{held}"
            );
        }
        assert_eq!(leaders, 1);
    }
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn a_kafka_broker_is_drained_taken_back_and_removed_under_a_writer() {
    let site = deployed(
        "name: demo
hosts: [a, b, c]
services:
  kafka1:
    pack: KAFKA
    roles: {KAFKA_CONTROLLER: a}
    config: {default.replication.factor: 2, min.insync.replicas: 1, num.partitions: 3}",
    );
    let writer = Writer::start(&site, Store::Kafka, "kafka1");
    let id = site.role("KAFKA_BROKER", "c").id.to_string();
    let holds_any = || {
        let topics = site.succeed("exec kafka1 -- kafka-topics.sh --describe");
        let lists = topics
            .split(['\t', '\n'])
            .filter_map(|field| field.strip_prefix("Replicas: "));
        lists
            .flat_map(|list| list.split(','))
            .any(|broker| broker == id)
    };
    assert!(holds_any());

    change(&site, "host decommission c");
    site.succeed("exec kafka1 -- kafka-topics.sh --create --topic meanwhile");
    assert!(!holds_any());
    change(&site, "host recommission c");
    site.succeed("exec kafka1 -- kafka-topics.sh --create --topic later");
    assert!(holds_any());

    change(&site, "host remove c");
    assert!(!holds_any());
    let brokers =
        site.succeed("exec kafka1 -- kafka-cluster.sh list-endpoints --include-fenced-brokers");
    assert!(
        !brokers
            .lines()
            .any(|line| line.starts_with(&format!("{id} "))),
        "{brokers}"
    );
    writer.finish();
}
