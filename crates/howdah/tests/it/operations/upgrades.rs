//! Upgrades and downgrades of the bundled packs, under clients that write throughout.

use std::fs;
use std::path::PathBuf;

use howdah_protocol::upgrade::UpgradeState;

use super::writers::{Store, Writer};
use crate::own_packs::support::files_under;
use crate::site::{Ran, Site, in_repository, wait_for};

/// The only service of its pack, deployed at the older of two versions.
struct Subject {
    site: Site,
    sid: &'static str,
    /// How the name of its main jar starts.
    jar: &'static str,
    versions: [&'static str; 2],
}

impl Subject {
    fn deploy(
        file: &str,
        sid: &'static str,
        jar: &'static str,
        versions: [&'static str; 2],
    ) -> Self {
        let site = Site::new();
        let pinned = format!("  {sid}:\n    version: {}\n", versions[0]);
        site.write(
            "cluster.yaml",
            file.replace(&format!("  {sid}:\n"), &pinned),
        );
        site.succeed("up cluster.yaml");
        let subject = Self {
            site,
            sid,
            jar,
            versions,
        };
        subject.expect(versions[0], None);
        subject
    }

    #[track_caller]
    fn order(&self, action: &str) {
        let ran = self
            .site
            .run(&format!("service {action} {} --yes", self.sid));
        println!("{}", self.site.succeed("job show"));
        ran.expect_exit(0);
        let [older, newer] = self.versions;
        match action {
            "upgrade" => self.expect(newer, Some(UpgradeState::Unfinalized)),
            "finalize" => self.expect(newer, None),
            _ => self.expect(older, None),
        }
    }

    /// Every role must have that version's jar open, and none may have crashed.
    #[track_caller]
    fn expect(&self, version: &str, state: Option<UpgradeState>) {
        let mut services = self.site.status().services.into_iter();
        let service = services.find(|it| it.name.as_str() == self.sid).unwrap();
        assert_eq!(service.upgrade.map(|upgrade| upgrade.state), state);
        let jar = format!("{}-{version}.jar", self.jar);
        for role in service.roles {
            let open = fs::read_dir(format!("/proc/{}/fd", role.pid.unwrap())).unwrap();
            let mut open = open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
            assert!(
                open.any(|path| path.ends_with(&jar)),
                "{role:?} lacks {jar}"
            );
            assert_eq!(role.restarts, 0, "{role:?}");
        }
    }

    #[track_caller]
    fn exec(&self, command: &str) -> String {
        self.site
            .succeed(&format!("exec {} -- {command}", self.sid))
    }
}

fn example(name: &str) -> String {
    fs::read_to_string(in_repository(&format!("examples/{name}.yaml"))).unwrap()
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn zookeeper_is_upgraded_and_downgraded_and_loses_no_write() {
    let file = "name: ensemble\nhosts: [a, b, c]\nservices:\n  zookeeper1:\n    pack: ZOOKEEPER\n";
    let zookeeper = Subject::deploy(file, "zookeeper1", "zookeeper", ["3.8.6", "3.9.6"]);
    let writer = Writer::start(&zookeeper.site, Store::ZooKeeper, zookeeper.sid);
    zookeeper.order("upgrade");
    zookeeper.order("downgrade");
    writer.finish();
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn hdfs_is_upgraded_and_downgraded_and_loses_no_write() {
    let hdfs = Subject::deploy(
        &example("hadoop"),
        "hdfs1",
        "hadoop-hdfs",
        ["3.4.3", "3.5.0"],
    );
    let query = || hdfs.exec("hdfs dfsadmin -rollingUpgrade query");
    let writer = Writer::start(&hdfs.site, Store::Hdfs, hdfs.sid);
    hdfs.order("upgrade");
    assert!(query().contains("Proceed with rolling upgrade"));
    hdfs.order("downgrade");
    assert!(query().contains("no rolling upgrade in progress"));
    writer.finish();
    assert!(hdfs.exec("hdfs fsck /").contains("is HEALTHY"));
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn hdfs_is_rolled_back_to_its_earlier_files_and_then_upgraded_for_good() {
    let file = "name: small\nhosts: [a, b, c]\nservices:
  zookeeper1: {pack: ZOOKEEPER, roles: {ZOOKEEPER: c}}
  hdfs1:
    pack: HDFS
    config: {dfs.replication: 2}
    roles: {HDFS_NAMENODE: [a, b], HDFS_DATANODE: [a, b]}\n";
    let hdfs = Subject::deploy(file, "hdfs1", "hadoop-hdfs", ["3.4.3", "3.5.0"]);
    let put = |name: &str| {
        let mut shell = hdfs.site.command("exec hdfs1 -- sh -c");
        Ran::of(shell.arg(format!("echo {name} | hdfs dfs -put - /{name}"))).expect_exit(0);
    };
    put("early");
    hdfs.order("upgrade");
    put("late");
    hdfs.exec("hdfs dfs -rm -skipTrash /early");
    let in_trash = |path: &PathBuf| {
        path.iter().any(|part| part == "trash") && fs::read(path).is_ok_and(|it| it == b"early\n")
    };
    wait_for("a DataNode to drop the file's block", || {
        let files = files_under(&hdfs.site.root_of("a").join("var/lib"));
        files.into_iter().find(in_trash)
    });

    hdfs.order("rollback");
    assert_eq!(hdfs.exec("hdfs dfs -ls -C /"), "/early\n");
    assert_eq!(hdfs.exec("hdfs dfs -cat /early"), "early\n");
    put("again");
    assert!(hdfs.exec("hdfs fsck /").contains("is HEALTHY"));

    hdfs.order("upgrade");
    hdfs.site.succeed("service stop hdfs1");
    hdfs.order("downgrade");
    hdfs.order("upgrade");
    hdfs.order("finalize");
    let query = hdfs.exec("hdfs dfsadmin -rollingUpgrade query");
    assert!(query.contains("no rolling upgrade in progress"), "{query}");
    assert_eq!(hdfs.exec("hdfs dfs -cat /early /again"), "early\nagain\n");
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn kafka_is_upgraded_downgraded_and_upgraded_for_good_and_loses_no_write() {
    let kafka = Subject::deploy(
        &example("kafka"),
        "kafka1",
        "kafka_2.13",
        ["4.3.2", "4.4.0"],
    );
    let metadata_version = || {
        let features = kafka.exec("kafka-features.sh describe");
        let line = features.lines().find(|it| it.contains("metadata.version"));
        let (_, level) = line.unwrap().split_once("FinalizedVersionLevel: ").unwrap();
        level[..3].to_owned()
    };
    let writer = Writer::start(&kafka.site, Store::Kafka, kafka.sid);
    kafka.order("upgrade");
    assert_eq!(metadata_version(), "4.3");
    kafka.order("downgrade");
    kafka.order("upgrade");
    kafka.order("finalize");
    assert_eq!(metadata_version(), "4.4");
    writer.finish();
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn hdfs_with_kerberos_is_upgraded_for_good_and_then_reshaped() {
    let file = example("secure").replace(
        "    pack: HDFS\n",
        "    pack: HDFS\n    config: {dfs.replication: 2}\n",
    );
    let hdfs = Subject::deploy(&file, "hdfs1", "hadoop-hdfs", ["3.4.3", "3.5.0"]);
    hdfs.site.write("upload", "precious");
    hdfs.exec("hdfs-superuser dfs -put upload /kept");
    hdfs.order("upgrade");
    hdfs.order("finalize");
    hdfs.site
        .succeed("role move hdfs1 HDFS_NAMENODE node1 node3 --yes");
    hdfs.site
        .succeed("role remove hdfs1 HDFS_DATANODE node1 --yes");
    assert!(hdfs.exec("hdfs-superuser fsck /").contains("is HEALTHY"));
    assert_eq!(hdfs.exec("hdfs-superuser dfs -cat /kept"), "precious");
}
