//! `howdah adopt` of services that a plain script has started, under clients that write throughout.

use std::collections::BTreeSet;
use std::fs;

use howdah_protocol::plan::Plan;

use super::writers::{Store, Writer};
use crate::own_packs::support::assert_mentions;
use crate::site::{Ran, Site, in_repository, is_alive, kill};

const SCRIPT: &str = "crates/howdah/tests/it/operations/by-hand.sh";
const KAFKA: (&str, &str) = ("KAFKA/4.4.0", "kafka");

/// Three local hosts. Their services, such as `oldzookeeper`, run nothing: they only hold
/// the jars for the script, and point clients at what it has started.
struct Legacy {
    site: Site,
    services: String,
}

impl Legacy {
    fn new() -> Self {
        Self::with(&[("ZOOKEEPER/3.9.6", "zookeeper"), ("HDFS/3.5.0", "hadoop")])
    }

    fn with(jars: &[(&str, &str)]) -> Self {
        let mut legacy = Self {
            site: Site::without_space(),
            services: String::new(),
        };
        for (pack, software) in jars {
            legacy.lend_jars(pack, software);
        }
        legacy.describe("");
        legacy.site.succeed("up cluster.yaml");
        legacy
    }

    fn lend_jars(&mut self, pack: &str, software: &str) {
        let read = |name: &str| fs::read_to_string(in_repository(&format!("packs/{pack}/{name}")));
        let metainfo = read("metainfo.yaml").unwrap();
        let section = &metainfo[metainfo.find("\nsoftware:").unwrap()..];
        let section = &section[..section.rfind(".lock\n").unwrap()];
        let (name, old) = (
            format!("OLD{}", software.to_uppercase()),
            self.site.path(software),
        );
        let (old, lock) = (old.display(), format!("{software}.lock"));
        let metainfo = format!(
            r#"{section}.lock
roles: [{{name: JARS, autoAssign: [advice: !<EachNode> {{}}]}}]
env:
  JAVA: ${{paths.software}}/java/bin/java
  JARS: ${{paths.software}}/{software}/lib
  OLD: {old}
  ZOOCFGDIR: {old}/0
  HADOOP_CONF_DIR: {old}/0
  KAFKA_CONF: {old}/0
  KAFKA_CLIENT_CONFIG: {old}/client.properties
  KAFKA_BROKERS: <#list service.roles.JARS as it>${{it.ip}}:9192<#sep>,</#list>
  ZOOKEEPER_SERVERS: <#list service.roles.JARS as it>${{it.ip}}:2182<#sep>,</#list>"#
        );
        self.site.pack(&name, &metainfo, "[]");
        (self.site).write(&format!("packs/{name}/1/{lock}"), read(&lock).unwrap());
        self.services += &format!("  old{software}: {{pack: {name}}}\n");
    }

    fn describe(&self, more: &str) {
        let services = &self.services;
        let file =
            format!("name: c\npacks: [packs]\nhosts: [a, b, c]\nservices:\n{services}{more}");
        self.site.write("cluster.yaml", file);
    }

    #[track_caller]
    fn start(&self, software: &str, kind: &str, hosts: usize) {
        let hosts = self.site.status().hosts.into_iter().take(hosts);
        let mut script = self
            .site
            .command(&format!("exec old{software} -- timeout 900 bash"));
        script.arg(in_repository(SCRIPT)).arg(kind);
        Ran::of(script.args(hosts.map(|host| host.address))).expect_exit(0);
    }

    /// The script's processes that still run.
    fn survivors(&self) -> Vec<u32> {
        let lists = ["zookeeper/pids", "hadoop/pids", "kafka/pids"]
            .map(|it| fs::read_to_string(self.site.path(it)));
        let lists = String::from_iter(lists.into_iter().flatten());
        let is_own = |pid: &u32| {
            let folder = fs::read_link(format!("/proc/{pid}/cwd"));
            is_alive(*pid) && folder.is_ok_and(|it| it.starts_with(self.site.path("")))
        };
        (lists.lines().map(|pid| pid.parse().unwrap()).filter(is_own)).collect()
    }

    /// Gives the completed file.
    #[track_caller]
    fn adopt(&self) -> String {
        let adoption = self.site.run("adopt cluster.yaml --yes");
        println!("{}", adoption.stderr);
        adoption.expect_exit(0);
        assert_eq!(self.survivors(), [0; 0]);
        self.site.succeed("status --check");
        assert!(!self.site.json::<Plan>("plan adopted.yaml").changed);
        fs::read_to_string(self.site.path("adopted.yaml")).unwrap()
    }
}

impl Drop for Legacy {
    fn drop(&mut self) {
        self.survivors().into_iter().for_each(kill);
    }
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn an_ensemble_is_adopted_with_its_ids_and_loses_no_write() {
    let legacy = Legacy::new();
    legacy.start("zookeeper", "zookeeper", 3);
    let writer = Writer::start(&legacy.site, Store::ZooKeeper, "oldzookeeper");

    legacy.describe("  zk: {pack: ZOOKEEPER, roles: {ZOOKEEPER: [a, b]}}");
    let refusal = legacy.site.fail("adopt cluster.yaml --yes");
    assert_mentions(&refusal, ["has 3 members, and 2 run"]);
    legacy.describe("  zk: {pack: ZOOKEEPER}");
    assert_mentions(
        &legacy.adopt(),
        ["clientPort: 2182", "maxSessionTimeout: 50000"],
    );
    writer.finish();
    let id = |n| fs::read_to_string(legacy.site.path(&format!("zookeeper/{n}/data/myid")));
    assert_eq!([0, 1, 2].map(|n| id(n).unwrap()), ["5\n", "2\n", "9\n"]);
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn an_hdfs_pair_and_its_standalone_zookeeper_are_adopted_and_lose_no_write() {
    let legacy = Legacy::new();
    let site = &legacy.site;
    legacy.start("zookeeper", "zookeeper", 1);
    legacy.start("hadoop", "hdfs", 3);
    let writer = Writer::start(site, Store::Hdfs, "oldhadoop");

    legacy.describe("  zk: {pack: ZOOKEEPER}\n  dfs: {pack: HDFS}");
    assert_mentions(&legacy.adopt(), ["legacy:", "dfs.blocksize: 67108864"]);
    writer.finish();
    assert_mentions(&site.succeed("exec dfs -- hdfs fsck /"), ["is HEALTHY"]);

    // Hadoop's own client finds the service from the exported settings alone.
    site.succeed("client dfs --out exported");
    let classes = r#""$JAVA" -cp "exported:$JARS/*" -Djdk.net.hosts.file="$OLD/hosts" "$@""#;
    let mut list = site.command("exec oldhadoop -- sh -c");
    list.args([classes, "java", "org.apache.hadoop.fs.FsShell", "-df", "/"]);
    assert_mentions(&Ran::of(&mut list).expect_exit(0).stdout, ["hdfs://legacy"]);
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn a_lone_namenode_is_adopted_with_its_data_and_gets_journals() {
    let legacy = Legacy::new();
    let site = &legacy.site;
    legacy.start("hadoop", "lone-hdfs", 2);
    let shell =
        r#"echo precious | "$JAVA" "@$OLD/0/jvm.options" org.apache.hadoop.fs.FsShell -put - /old"#;
    Ran::of(site.command("exec oldhadoop -- sh -c").arg(shell)).expect_exit(0);

    legacy.describe(
        "  zk: {pack: ZOOKEEPER, roles: {ZOOKEEPER: [c]}}
  dfs: {pack: HDFS, adopt: true, roles: {HDFS_JOURNALNODE: [c]}}",
    );
    legacy.adopt();
    assert_eq!(site.succeed("exec dfs -- hdfs dfs -cat /old"), "precious\n");
    assert_mentions(&site.succeed("exec dfs -- hdfs fsck /"), ["is HEALTHY"]);
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn combined_kafka_nodes_are_adopted_with_their_ids_and_lose_no_write() {
    let legacy = Legacy::with(&[KAFKA]);
    let site = &legacy.site;
    legacy.start("kafka", "combined-kafka", 3);
    let writer = Writer::start(site, Store::Kafka, "oldkafka");

    legacy.describe("  events: {pack: KAFKA, roles: {KAFKA_COMBINED: [a, b]}}");
    let refusal = site.fail("adopt cluster.yaml --yes");
    assert_mentions(&refusal, ["has 3 controllers, and 2 run"]);
    legacy.describe("  events: {pack: KAFKA}");
    let settings = fs::read_to_string(site.path("kafka/0/server.properties")).unwrap();
    for (line, refusal) in [
        ("process.roles=", "it uses ZooKeeper"),
        (
            "listener.security.protocol.map=QUORUM:SASL_SSL",
            "QUORUM has SASL or TLS",
        ),
        ("metric.reporters=com.example.Reporter", "no part of Kafka"),
        ("log.dirs=/nowhere", "/nowhere/meta.properties"),
    ] {
        site.write("kafka/0/server.properties", format!("{settings}{line}"));
        assert_mentions(&site.fail("adopt cluster.yaml --yes"), [refusal]);
    }
    site.write("kafka/0/server.properties", settings);
    assert_mentions(
        &legacy.adopt(),
        [
            "cluster.id: ByHandByHandByHandByHA",
            "log.retention.hours: 72",
        ],
    );
    writer.finish();

    site.succeed("host attach d --role events/KAFKA_BROKER --yes");
    assert_eq!(broker_ids(site), [0, 8, 1001, 1002]);
    let refusal = site.fail("role remove events KAFKA_COMBINED c --yes");
    assert_mentions(&refusal, ["static quorum"]);
}

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn kafka_brokers_and_their_controller_are_adopted_and_lose_no_write() {
    let legacy = Legacy::with(&[KAFKA]);
    let site = &legacy.site;
    legacy.start("kafka", "kafka", 3);
    let writer = Writer::start(site, Store::Kafka, "oldkafka");

    legacy.describe("  events: {pack: KAFKA}");
    assert_mentions(
        &legacy.adopt(),
        [
            "KAFKA_CONTROLLER: [a]",
            "OUTSIDE://",
            "num.io.threads: 2",
            "num.io.threads: 3",
        ],
    );
    writer.finish();
    assert_eq!(broker_ids(site), [0, 8, 1001]);
    // No file has this value.
    let stored =
        "exec events -- kafka-configs.sh --describe --entity-type brokers --entity-default";
    assert_mentions(&site.succeed(stored), [" min.insync.replicas=2 "]);
}

fn broker_ids(site: &Site) -> Vec<u32> {
    let table =
        site.succeed("exec events -- kafka-cluster.sh list-endpoints --include-fenced-brokers");
    let ids = table
        .lines()
        .filter_map(|row| row.split_whitespace().next()?.parse().ok());
    Vec::from_iter(BTreeSet::from_iter(ids))
}
