//! YARN, SPARK, HIVE and TRINO.

use std::fs::{self, File};
use std::io::Write as _;
use std::process::{Command, Stdio};

use howdah_protocol::status::RoleStatus;
use serde_json::Value;

use crate::bundled::hdfs::get_json;
use crate::bundled::lakehouse::{example, with_kerberos};
use crate::bundled::processes::{Paused, supervisor_of};
use crate::site::{Ran, Site, kill, wait_for};

/// To which a test adds its services.
const HDFS: &str = "name: lake
hosts: [node1, node2]
services:
  zookeeper1: {pack: ZOOKEEPER, roles: {ZOOKEEPER: [node1]}}
  hdfs1:
    pack: HDFS
    roles: {HDFS_JOURNALNODE: [node1], HDFS_NAMENODE: [node1], HDFS_DATANODE: [node2]}
";

pub(crate) const WRITE_SQUARES: &str =
    "CREATE TABLE squares STORED AS PARQUET AS SELECT id, id * id AS square FROM range(1000)";
pub(crate) const SUM_OF_SQUARES: &str = "332833500";

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn spark_on_yarn_writes_a_table_that_trino_and_hiveserver2_read() {
    let site = Site::without_space();
    up(&site, &example());
    site.await_all_metrics("yarn1");
    site.await_all_metrics("trino1");

    exec(
        &site,
        "spark1",
        &["spark-sql", "--name", "squares", "-e", WRITE_SQUARES],
    );
    let application = application(&active_manager(&site), "squares").unwrap();
    assert_eq!(
        [&application["user"], &application["finalStatus"]],
        ["ann", "SUCCEEDED"]
    );
    let table = status_in_hdfs(&site, "/hive1/warehouse/squares");
    assert_eq!(table["owner"], "ann");
    assert_history_lists(&site, "squares");

    let trino = |sql| {
        client(
            &site,
            "trino1",
            &[
                "trino",
                "--user=bob",
                "--output-format=TSV",
                "--execute",
                sql,
            ],
        )
    };
    let sum = Ran::of(&mut trino("SELECT sum(square) FROM hive.default.squares"));
    assert_eq!(sum.expect_exit(0).stdout.trim(), SUM_OF_SQUARES);
    // The table is Ann's, so HDFS keeps Bob from changing it.
    let insert = Ran::of(&mut trino("INSERT INTO hive.default.squares VALUES (1, 1)"));
    insert.expect_exit(1);

    let server = &site.role("HIVE_SERVER", "node1").endpoints["thrift"];
    let url = format!("jdbc:hive2://{server}");
    let query = "SELECT sum(square) AS total FROM squares";
    let answer = exec(
        &site,
        "spark1",
        &["beeline", "-u", &url, "--outputformat=csv2", "-e", query],
    );
    assert!(
        answer.lines().any(|line| line == SUM_OF_SQUARES),
        "{answer}"
    );

    let id = application["id"].as_str().unwrap();
    let logs = exec(&site, "yarn1", &["yarn", "logs", "-applicationId", id]);
    assert!(logs.contains("Finished task"), "{logs}");

    let again: Value = site.json("up cluster.yaml");
    assert_eq!(again["changed"], false);
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn an_application_goes_on_when_the_active_resourcemanager_is_killed() {
    let site = Site::without_space();
    let services = "  yarn1: {pack: YARN, roles: {YARN_NODEMANAGER: [node2]}}
  spark1: {pack: SPARK, roles: {SPARK_MASTER: [], SPARK_WORKER: []}}";
    up(&site, &format!("{HDFS}{services}"));

    let mut shell = client(&site, "spark1", &["spark-sql", "--name", "survivor"]);
    let output = File::create(site.path("shell.log")).unwrap();
    let mut shell = shell.stdin(Stdio::piped()).stdout(output).spawn().unwrap();
    let mut input = shell.stdin.take().unwrap();
    let mut add_up = |count: u32| {
        writeln!(input, "SELECT concat('sum=', sum(id)) FROM range({count});").unwrap();
        let answer = format!("sum={}", (0..count).sum::<u32>());
        wait_for(&answer, || {
            let output = fs::read_to_string(site.path("shell.log")).unwrap();
            output.contains(&answer).then_some(())
        });
    };
    add_up(100);

    let killed = active_manager(&site);
    // Restarted at once, it could win the election itself.
    let supervisor = Paused::new(supervisor_of(killed.pid.unwrap())).unwrap();
    kill(killed.pid.unwrap());
    let successor = wait_for("the standby to take over", || {
        managers(&site).find(|manager| manager.host != killed.host && is_active(manager))
    });
    let state = |field: &str| Some(application(&successor, "survivor")?[field].take());
    wait_for("the application to be recovered", || {
        state("state").filter(|state| state == "RUNNING")
    });

    add_up(1000);
    drop(input);
    assert!(shell.wait().unwrap().success());
    wait_for("the application to succeed", || {
        state("finalStatus").filter(|status| status == "SUCCEEDED")
    });
    drop(supervisor);
    wait_for("the killed one to return", || {
        let returned = site.role("YARN_RESOURCEMANAGER", killed.host.as_str());
        let is_healthy = site.run("status --check").exit == Some(0);
        (returned.pid != killed.pid && is_healthy).then_some(())
    });
    assert_eq!(active_manager(&site).host, successor.host);
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn a_job_runs_on_the_standalone_master_and_the_history_server_lists_it() {
    let site = Site::new();
    let roles = "{SPARK_MASTER: [node1], SPARK_WORKER: [node2], SPARK_HISTORYSERVER: [node1]}";
    up(
        &site,
        &format!("{HDFS}  spark1: {{pack: SPARK, roles: {roles}}}"),
    );

    let sql =
        format!("{WRITE_SQUARES}; SELECT sum(square) FROM squares").replace("STORED AS", "USING");
    let answer = exec(
        &site,
        "spark1",
        &["spark-sql", "--name", "standalone", "-e", &sql],
    );
    assert_eq!(answer.trim(), SUM_OF_SQUARES);

    let master = site.role("SPARK_MASTER", "node1");
    let finished = wait_for("the master to see the end", || {
        named(
            get_json(&master, "/json/")["completedapps"].take(),
            "standalone",
        )
    });
    assert_eq!(finished["state"], "FINISHED");
    assert_history_lists(&site, "standalone");
    site.await_all_metrics("spark1");
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn hive_on_mariadb_creates_databases_for_a_dependant_and_keeps_its_schema() {
    let site = Site::without_space();
    let pack = |names: &str| {
        let metainfo = format!(
            "name: APP
version: 1
dependencies: [name: HDFS, name: INCEPTOR]
roles: [name: APP]
stages:
- type: Bootstrap
  taskGroups:
  - !<Create-Dir-in-HDFS> {{dirs: ['/${{service.sid}}'], user: ann, mod: 750}}
  - !<Create-Database-in-Inceptor> {{dbNames: {names}}}"
        );
        site.write("packs/APP/1/metainfo.yaml", metainfo);
        site.write("packs/APP/1/configuration.yaml", "[]");
    };
    let without_hive = format!("packs: [packs]\n{HDFS}  mariadb1: {{pack: MARIADB}}\n");
    let with_hive = format!("{without_hive}  hive1: {{pack: HIVE}}\n  app1: {{pack: APP}}");
    let sql = |sql| {
        exec(
            &site,
            "hive1",
            &[
                "sqlline",
                "--outputFormat=csv",
                "--showHeader=false",
                "-e",
                sql,
            ],
        )
    };

    pack("['${service.sid}_in', Select]");
    up(&site, &with_hive);
    assert_eq!(sql("SHOW DATABASES"), "'app1_in'\n'default'\n'select'\n");
    assert_eq!(status_in_hdfs(&site, "/app1")["owner"], "ann");
    let database = status_in_hdfs(&site, "/hive1/warehouse/app1_in.db");
    assert_eq!(database["permission"], "1777");
    sql("CREATE TABLE app1_in.kept AS SELECT 7 AS seven");
    let failing = [
        "sqlline",
        "-e",
        "SELECT absent",
        "-e",
        "DROP TABLE app1_in.kept",
    ];
    Ran::of(&mut client(&site, "hive1", &failing)).expect_exit(2);

    pack("['a`; DROP DATABASE `select']");
    let refused = site.run("up cluster.yaml").expect_exit(1).stderr;
    assert!(
        refused.contains("is no name for a Hive database"),
        "{refused}"
    );

    // A service that returns takes up its database, but not one with another version's schema.
    let set_version = |version| {
        let update = format!("UPDATE metastore_hive1.VERSION SET SCHEMA_VERSION = '{version}'");
        exec(&site, "mariadb1", &["mariadb", "-e", &update]);
    };
    pack("[app1_in]");
    up(&site, &without_hive);
    set_version("3.1.0");
    site.write("cluster.yaml", &with_hive);
    let refused = site.run("up cluster.yaml").expect_exit(1).stderr;
    assert!(refused.contains("ObjectStore.verifySchema"), "{refused}");
    set_version("4.0.0");
    up(&site, &with_hive);
    assert_eq!(sql("SELECT seven FROM app1_in.kept"), "'7'\n");
}

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn with_kerberos_the_lakehouse_serves_only_those_with_a_ticket() {
    let site = Site::without_space();
    up(&site, &with_kerberos(&example()));
    let clients: [(_, &[&str]); 4] = [
        ("spark1", &["spark-sql", "-e", WRITE_SQUARES]),
        (
            "yarn1",
            &["yarn", "application", "-list", "-appStates", "ALL"],
        ),
        (
            "hive1",
            &["sqlline", "-e", "SELECT sum(square) FROM squares"],
        ),
        (
            "trino1",
            &[
                "trino",
                "--user=ann",
                "--execute=SELECT sum(square) FROM hive.default.squares",
            ],
        ),
    ];
    for (service, arguments) in clients {
        let refused = Ran::of(&mut client(&site, service, arguments));
        let output = refused.stdout + &refused.stderr;
        let names_cause = ["KERBEROS", "Kerberos", "GSS"]
            .iter()
            .any(|word| output.contains(word));
        assert!(
            refused.exit != Some(0) && names_cause,
            "{service}: {output}"
        );
    }

    let keytab = site.path("ann.keytab");
    let keytab = keytab.to_str().unwrap();
    exec(
        &site,
        "kerberos1",
        &["kadmin", "addprinc", "-randkey", "ann"],
    );
    exec(
        &site,
        "kerberos1",
        &["kadmin", "ktadd", "-k", keytab, "ann"],
    );
    exec(&site, "kerberos1", &["kinit", "-kt", keytab, "ann"]);
    let [_, applications, hive, trino] =
        clients.map(|(service, arguments)| exec(&site, service, arguments));
    let is_anns = |line: &str| line.split_whitespace().any(|word| word == "ann");
    assert!(applications.lines().any(is_anns), "{applications}");
    assert!(hive.contains(SUM_OF_SQUARES), "{hive}");
    assert!(trino.contains(SUM_OF_SQUARES), "{trino}");

    // Trino may act for others in HDFS, so it must not take a user's word for who they are.
    let as_bob = ["trino", "--user=bob", "--execute=SELECT 1"];
    let refused = Ran::of(&mut client(&site, "trino1", &as_bob))
        .expect_exit(1)
        .stderr;
    assert!(
        refused.contains("ann cannot impersonate user bob"),
        "{refused}"
    );
    let coordinator = site.role("TRINO_COORDINATOR", "node1");
    let plain = format!("--server=http://{}", coordinator.endpoints["http"]);
    let jar = "opt/howdah/trino1/434/cli/lib/trino-cli-476-executable.jar";
    let root = site.root_of("node1");
    let mut over_http = site.program(root.join("opt/howdah/trino1/434/java/bin/java"));
    over_http
        .arg("-jar")
        .arg(root.join(jar))
        .args([&plain, "--execute=SELECT 1"]);
    let refused = Ran::of(&mut over_http).expect_exit(1).stderr;
    assert!(refused.contains("403"), "{refused}");
}

#[track_caller]
fn up(site: &Site, cluster_file: &str) {
    site.write("cluster.yaml", cluster_file);
    site.succeed("up cluster.yaml --yes");
}

/// A command of a service's client, for Ann, who has no special rights in HDFS.
fn client(site: &Site, service: &str, arguments: &[&str]) -> Command {
    let mut command = site.command(&format!("exec {service} --"));
    command.args(arguments).env("HADOOP_USER_NAME", "ann");
    command.env("KRB5CCNAME", site.path("tickets"));
    command
}

#[track_caller]
fn exec(site: &Site, service: &str, arguments: &[&str]) -> String {
    Ran::of(&mut client(site, service, arguments))
        .expect_exit(0)
        .stdout
}

fn status_in_hdfs(site: &Site, path: &str) -> Value {
    let namenode = site.role("HDFS_NAMENODE", "node1");
    get_json(&namenode, &format!("/webhdfs/v1{path}?op=GETFILESTATUS"))["FileStatus"].take()
}

fn roles_of(site: &Site, role_type: &str) -> impl Iterator<Item = RoleStatus> {
    let roles = site.roles().into_iter();
    roles.filter(move |role| role.role_type.as_str() == role_type)
}

fn managers(site: &Site) -> impl Iterator<Item = RoleStatus> {
    roles_of(site, "YARN_RESOURCEMANAGER")
}

fn is_active(manager: &RoleStatus) -> bool {
    get_json(manager, "/ws/v1/cluster/info")["clusterInfo"]["haState"] == "ACTIVE"
}

#[track_caller]
fn active_manager(site: &Site) -> RoleStatus {
    managers(site).find(is_active).unwrap()
}

fn application(manager: &RoleStatus, name: &str) -> Option<Value> {
    named(
        get_json(manager, "/ws/v1/cluster/apps")["apps"]["app"].take(),
        name,
    )
}

fn named(list: Value, name: &str) -> Option<Value> {
    list.as_array()?
        .iter()
        .find(|entry| entry["name"] == name)
        .cloned()
}

#[track_caller]
fn assert_history_lists(site: &Site, name: &str) {
    let server = roles_of(site, "SPARK_HISTORYSERVER").next().unwrap();
    let listed = wait_for("the history server to list the job", || {
        named(
            get_json(&server, "/api/v1/applications?status=completed"),
            name,
        )
    });
    let jobs = format!(
        "/api/v1/applications/{}/jobs",
        listed["id"].as_str().unwrap()
    );
    assert_eq!(get_json(&server, &jobs)[0]["status"], "SUCCEEDED");
}
