//! KAFKA, driven by Kafka's own clients.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};

use howdah_protocol::status::RoleStatus;

use crate::site::{Ran, Site, in_repository, kill, wait_for};

const RECORDS: u32 = 2000;

struct Kafka(Site);

impl Kafka {
    fn up(&self, cluster_file: &str) {
        self.up_with(cluster_file, "--yes");
    }

    fn up_with(&self, cluster_file: &str, options: &str) {
        self.0.write("cluster.yaml", cluster_file);
        self.0.succeed(&format!("up cluster.yaml {options}"));
    }

    /// `howdah`, with a ticket cache of the site's own.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.0.command(arguments);
        command.env("KRB5CCNAME", self.0.path("tickets"));
        command
    }

    #[track_caller]
    fn tool(&self, arguments: &str) -> String {
        let mut command = self.command(&format!("exec kafka1 -- {arguments}"));
        Ran::of(&mut command).expect_exit(0).stdout
    }

    fn roles(&self, role_type: &str) -> Vec<RoleStatus> {
        let mut roles = self.0.roles();
        roles.retain(|role| role.role_type.as_str() == role_type);
        roles
    }

    /// A field of the first partition of the topic `events`, such as its `Leader`.
    fn partition(&self, field: &str) -> String {
        let description = self.tool("kafka-topics.sh --describe --topic events");
        let (_, rest) = description.split_once(&format!("\t{field}: ")).unwrap();
        rest.split_whitespace().next().unwrap().to_owned()
    }

    /// All that the topic `events` holds.
    fn records(&self) -> BTreeSet<u32> {
        let end = self.tool("kafka-get-offsets.sh --topic events");
        let count = end.trim().rsplit(':').next().unwrap();
        let records = self.tool(&format!(
            "kafka-console-consumer.sh --topic events --from-beginning --max-messages {count} --timeout-ms 200000"
        ));
        records.lines().map(|line| line.parse().unwrap()).collect()
    }

    fn voters(&self) -> BTreeSet<String> {
        let table = self.tool("kafka-metadata-quorum.sh describe --replication");
        let votes = |line: &&str| line.contains("Leader") || line.contains("Follower");
        let id = |line: &str| line.split_whitespace().next().unwrap().to_owned();
        table.lines().filter(votes).map(id).collect()
    }

    fn controllers(&self) -> BTreeSet<String> {
        let controllers = self.roles("KAFKA_CONTROLLER");
        controllers.iter().map(|role| role.id.to_string()).collect()
    }
}

/// The record in a line of the verifiable producer, if a broker has acknowledged it.
fn acknowledged(line: &str) -> Option<u32> {
    let event: serde_json::Value = serde_json::from_str(line).unwrap();
    (event["name"] == "producer_send_success")
        .then(|| event["value"].as_str().unwrap().parse().unwrap())
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn no_acknowledged_record_is_lost_when_a_broker_is_killed() {
    let kafka = Kafka(Site::new());
    kafka.up(&fs::read_to_string(in_repository("examples/kafka.yaml")).unwrap());
    assert_eq!(kafka.voters(), kafka.controllers());
    kafka.tool("kafka-topics.sh --create --topic events");
    let leader = kafka.partition("Leader");
    let mut brokers = kafka.roles("KAFKA_BROKER").into_iter();
    let victim = brokers.find(|role| role.id.to_string() == leader).unwrap();
    let disk = (kafka.0.root_of(victim.host.as_str())).join("var/lib/kafka1/topics");
    let shelf = disk.with_extension("away");

    let mut producer = kafka.0.command(&format!(
        "exec kafka1 -- kafka-verifiable-producer.sh --topic events --acks -1 --throughput 100 --max-messages {RECORDS}"
    ));
    let producer = producer.stdout(Stdio::piped()).stderr(Stdio::null());
    let mut producer = producer.spawn().unwrap();
    let lines = BufReader::new(producer.stdout.take().unwrap()).lines();
    let mut receipts = lines.filter_map(|line| acknowledged(&line.unwrap()));
    let mut promised: BTreeSet<u32> = receipts.by_ref().take(200).collect();
    assert_eq!(promised.len(), 200);
    kill(victim.pid.unwrap());
    // Without its disk it cannot return, so only the other brokers' copies count.
    fs::rename(&disk, &shelf).unwrap();
    promised.extend(receipts);
    assert!(producer.wait().unwrap().success());

    assert!(promised.contains(&(RECORDS - 1)), "writing did not go on");
    assert_ne!(kafka.partition("Leader"), leader);
    let lost = &promised - &kafka.records();
    assert!(lost.is_empty(), "{lost:?}");

    fs::rename(&shelf, &disk).unwrap();
    wait_for("the broker to catch up", || {
        (kafka.partition("Isr").split(',').count() == 3).then_some(())
    });
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn brokers_and_controllers_come_and_go() {
    let kafka = Kafka(Site::new());
    let up = |controllers: &str, brokers: &str, config: &str| {
        let file = format!(
            "name: c\nhosts: [a, b, c]\nservices:\n  kafka1:\n    pack: KAFKA
    roles: {{KAFKA_CONTROLLER: [{controllers}], KAFKA_BROKER: [{brokers}]}}
    config: {{{config}}}"
        );
        // It began with one broker, so its topics have one replica.
        kafka.up_with(&file, "--yes --allow-outage kafka1/KAFKA_BROKER");
    };
    let pids = || BTreeSet::from_iter(kafka.0.roles().into_iter().map(|role| role.pid));
    up("a, b", "a", "");
    kafka.tool("kafka-verifiable-producer.sh --topic events --max-messages 10");

    let before = pids();
    up("a, b", "a, b", "");
    assert!(pids().is_superset(&before));
    kafka.tool("kafka-topics.sh --create --topic wide --replication-factor 2");
    kafka.tool("kafka-topics.sh --delete --topic wide");

    up("a, b, c", "a, b", "min.insync.replicas: 2");
    assert_eq!(kafka.voters(), kafka.controllers());
    let stored = kafka.tool("kafka-configs.sh --describe --entity-type brokers --entity-default");
    assert!(stored.contains(" min.insync.replicas=2 "), "{stored}");

    // The founder of the quorum leaves.
    up("b, c", "a", "min.insync.replicas: 1");
    assert_eq!(kafka.voters(), kafka.controllers());
    assert_eq!(kafka.records(), (0..10).collect());

    let file = fs::read_to_string(kafka.0.path("cluster.yaml")).unwrap();
    kafka.0.write("cluster.yaml", file.replace("[b, c]", "[b]"));
    let Ran { stderr, .. } = kafka.0.run("plan cluster.yaml").expect_exit(1);
    assert!(stderr.contains("KAFKA_CONTROLLER"), "{stderr}");
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn a_combined_node_leaves_with_neither_a_record_nor_a_vote() {
    let kafka = Kafka(Site::new());
    kafka.up(
        "name: c\nhosts: [a, b, c]\nservices:
  kafka1: {pack: KAFKA, roles: {KAFKA_COMBINED: [a, b, c]}, config: {default.replication.factor: 2, min.insync.replicas: 1}}",
    );
    kafka.tool("kafka-topics.sh --create --topic events --replica-assignment 1");
    kafka.tool("kafka-verifiable-producer.sh --topic events --max-messages 10");

    (kafka.0).succeed("role remove kafka1 KAFKA_COMBINED a --yes");
    assert_eq!(kafka.voters(), ["2", "3"].map(String::from).into());
    assert_eq!(kafka.records(), (0..10).collect());
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn with_kerberos_the_records_stay_and_only_a_ticket_reads_them() {
    let kafka = Kafka(Site::new());
    let cluster_file = |auth: &str| {
        format!(
            "name: c\nhosts: [a, b]\nservices:\n  kerberos1: {{pack: KERBEROS}}
  kafka1: {{pack: KAFKA, auth: {auth}, roles: {{KAFKA_CONTROLLER: [a, b], KAFKA_BROKER: [a, b]}}}}"
        )
    };
    kafka.up(&cluster_file("simple"));
    kafka.tool("kafka-verifiable-producer.sh --topic events --max-messages 10");
    kafka.up(&cluster_file("kerberos"));

    let list = "exec kafka1 -- kafka-topics.sh --list";
    let refused = Ran::of(&mut kafka.command(list)).expect_exit(1);
    assert!(refused.stderr.contains("LoginException"), "{refused:?}");
    // The broker hangs up on a client that does not even try to log in.
    kafka.0.write(
        "plain",
        "default.api.timeout.ms=5000\nrequest.timeout.ms=5000",
    );
    let plain = format!("{list} --command-config plain");
    let refused = Ran::of(&mut kafka.command(&plain)).expect_exit(1);
    assert!(!refused.stdout.contains("events"), "{refused:?}");

    kafka
        .0
        .succeed("exec kerberos1 -- kadmin addprinc -randkey alice");
    kafka
        .0
        .succeed("exec kerberos1 -- kadmin ktadd -k alice.keytab alice");
    let log_in = "exec kerberos1 -- kinit -kt alice.keytab alice";
    Ran::of(&mut kafka.command(log_in)).expect_exit(0);
    assert_eq!(kafka.records(), (0..10).collect());
    wait_for("the brokers to copy from each other", || {
        (kafka.partition("Isr").split(',').count() == 2).then_some(())
    });
}
