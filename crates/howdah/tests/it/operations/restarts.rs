//! Rolling restarts under clients that write throughout.

use std::fs;

use howdah_protocol::job::{Job, RunState};

use super::writers::{Store, Writer};
use crate::bundled::cluster::ask;
use crate::own_packs::support::files_under;
use crate::site::{Site, in_repository, kill, wait_for};

const ENSEMBLE: &str = "name: ensemble
hosts: [a, b, c]
services: {zookeeper1: {pack: ZOOKEEPER}}";

pub(super) fn deployed(cluster_file: &str) -> Site {
    let site = Site::new();
    site.write("cluster.yaml", cluster_file);
    site.succeed("up cluster.yaml");
    site
}

fn example(name: &str) -> String {
    fs::read_to_string(in_repository(&format!("examples/{name}.yaml"))).unwrap()
}

/// Every process must be replaced, and none may have crashed besides.
#[track_caller]
fn restart(site: &Site, sid: &str) {
    let roles = || {
        let mut services = site.status().services.into_iter();
        services
            .find(|service| service.name.as_str() == sid)
            .unwrap()
            .roles
    };
    let before = roles();
    let restart = site.run(&format!("service restart {sid}"));
    println!("{}", site.succeed("job show"));
    restart.expect_exit(0);
    for (old, new) in before.iter().zip(roles()) {
        assert!(new.pid != old.pid && new.restarts == 0, "{new:?}");
    }
}

/// The hosts on which the latest job has tried to restart a role, in order.
fn restarted(site: &Site, role_type: &str) -> Vec<String> {
    let stages = site.json::<Job>("job show").stages.into_iter();
    let mut tasks = Vec::from_iter(
        stages
            .flat_map(|stage| stage.task_groups)
            .flat_map(|group| group.tasks),
    );
    tasks.retain(|task| {
        task.title == format!("Restart {role_type}") && task.state != RunState::Pending
    });
    tasks.sort_by_key(|task| task.started_at);
    let hosts = tasks.into_iter().filter_map(|task| task.host);
    hosts.map(|host| host.to_string()).collect()
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn zookeeper_restarts_its_leader_last_and_loses_no_write() {
    let site = deployed(ENSEMBLE);
    let writer = Writer::start(&site, Store::ZooKeeper, "zookeeper1");
    // The second round has another leader.
    for _ in 0..2 {
        let leads = |host: &&str| {
            let member = &site.role("ZOOKEEPER", host).endpoints["client"];
            String::from_utf8_lossy(&ask(member, "srvr")).contains("Mode: leader")
        };
        let leader = ["a", "b", "c"].into_iter().find(leads).unwrap();
        restart(&site, "zookeeper1");
        assert_eq!(restarted(&site, "ZOOKEEPER")[2], leader);
    }
    writer.finish();
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn o1_a_setting_that_crashes_zookeeper_takes_down_only_the_first_member() {
    let site = deployed(ENSEMBLE);
    let writer = Writer::start(&site, Store::ZooKeeper, "zookeeper1");
    let before = site.roles();
    let settings =
        |host: &str| fs::read(site.root_of(host).join("etc/zookeeper1/conf/zoo.cfg")).unwrap();
    let old_settings = ["a", "b", "c"].map(settings);
    let crashing = "pack: ZOOKEEPER, files: {zoo.cfg: {electionAlg: '9'}}";
    site.write(
        "cluster.yaml",
        ENSEMBLE.replace("pack: ZOOKEEPER", crashing),
    );

    let mut canaries = Vec::new();
    for attempt in ["up cluster.yaml", "job retry", "up cluster.yaml"] {
        let failure = site.fail(attempt);
        assert!(failure.contains("Start ZOOKEEPER as it was"), "{failure}");
        canaries.extend(restarted(&site, "ZOOKEEPER"));
        assert_eq!(["a", "b", "c"].map(settings), old_settings);
        site.succeed("status --check");
    }
    assert_eq!(canaries, [canaries[0].as_str(); 3]);
    for (old, new) in before.iter().zip(site.roles()) {
        assert_eq!(old.pid == new.pid, !new.host.matches(&canaries[0]));
    }
    writer.finish();
}

/// Each JournalNode can serve every edit, so that any two of them will do for a NameNode.
pub(super) fn assert_journals_are_whole(site: &Site, hosts: &[&str]) {
    for host in hosts {
        let files = files_under(&site.root_of(host));
        let mut segments: Vec<(u64, Option<u64>)> = (files.iter())
            .filter(|path| path.iter().any(|part| part == "journalnode"))
            .filter_map(|path| path.file_name()?.to_str()?.strip_prefix("edits_"))
            .filter_map(|name| match name.split_once(['-', '_'])? {
                ("inprogress", first) => Some((first.parse().ok()?, None)),
                (first, last) => Some((first.parse().ok()?, last.parse().ok())),
            })
            .collect();
        segments.sort_unstable();
        let next = (segments.iter()).try_fold(Some(1), |next, (first, last)| {
            (next == Some(*first)).then_some(last.map(|last| last + 1))
        });
        assert_eq!(next, Some(None), "{host} has {segments:?}");
    }
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn hdfs_restarts_its_standby_first_and_loses_no_write() {
    let site = deployed(&example("hadoop"));
    let writer = Writer::start(&site, Store::Hdfs, "hdfs1");
    let state = site.succeed("exec hdfs1 -- hdfs haadmin -getServiceState nn1");
    let standby_first = match state.trim() {
        "active" => ["node2", "node1"],
        _ => ["node1", "node2"],
    };
    restart(&site, "hdfs1");
    assert_eq!(restarted(&site, "HDFS_NAMENODE"), standby_first);
    assert_journals_are_whole(&site, &["node1", "node2", "node3"]);
    restart(&site, "zookeeper1");
    writer.finish();
    let report = site.succeed("exec hdfs1 -- hdfs fsck /");
    assert!(report.contains("is HEALTHY"), "{report}");
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn kafka_restarts_its_leading_controller_last_and_loses_no_write() {
    let site = deployed(&example("kafka"));
    let writer = Writer::start(&site, Store::Kafka, "kafka1");
    let quorum = site.succeed("exec kafka1 -- kafka-metadata-quorum.sh describe --status");
    let leader = quorum
        .lines()
        .find_map(|line| line.strip_prefix("LeaderId:"));
    let mut roles = site.roles().into_iter();
    let leader = roles
        .find(|role| role.id.to_string() == leader.unwrap().trim())
        .unwrap();
    restart(&site, "kafka1");
    assert!(
        leader
            .host
            .matches(&restarted(&site, "KAFKA_CONTROLLER")[2])
    );
    let lagging =
        site.succeed("exec kafka1 -- kafka-topics.sh --describe --under-replicated-partitions");
    assert_eq!(lagging, "");
    writer.finish();
    the_rules_of_brokers_notice_a_missing_replica(&site);
}

/// On so little data a broker catches up at once, so the restart has not shown that.
fn the_rules_of_brokers_notice_a_missing_replica(site: &Site) {
    let [victim, other] = ["node1", "node2"].map(|host| site.role("KAFKA_BROKER", host));
    let all_in_sync = || {
        let broker = &other.endpoints["client"];
        site.run(&format!("exec kafka1 -- all-in-sync.sh {broker}"))
    };
    all_in_sync().expect_exit(0);
    let disk = site.root_of("node1").join("var/lib/kafka1/topics");
    kill(victim.pid.unwrap());
    // Without its disk it cannot return.
    fs::rename(&disk, disk.with_extension("away")).unwrap();
    let rule = |name: &str, id| {
        let broker = &other.endpoints["client"];
        site.run(&format!(
            "exec kafka1 -- restart-rules.sh {name} {id} {broker}"
        ))
    };
    wait_for("the broker to drop out", || {
        let answer = rule("broker-in-sync", victim.id);
        answer
            .stdout
            .contains("has not caught up")
            .then(|| answer.expect_exit(1))
    });
    all_in_sync().expect_exit(1);
    let refusal = rule("broker-can-stop", other.id).expect_exit(1).stdout;
    assert!(refusal.contains("cannot spare it"), "{refusal}");
    rule("broker-can-stop", victim.id).expect_exit(0);
}
