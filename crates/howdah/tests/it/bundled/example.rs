//! `examples/hadoop.yaml`, from its first `up` to its last `down`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use howdah_model::Health;
use howdah_protocol::job::JobSummary;
use howdah_protocol::status::RoleStatus;
use serde_json::Value;

use super::cluster::{Cluster, HOSTS, example, files_below};
use super::{hdfs, processes};
use crate::site::{is_alive, kill, wait_for};

const MEBIBYTE: usize = 1 << 20;

#[test]
fn the_example_keeps_a_file_through_a_failover_and_a_shutdown() {
    let cluster = Cluster::new(&example());
    cluster.up();
    assert_eq!(cluster.roles().len(), 13);
    let log = cluster.succeed("job logs");
    assert!(log.contains("has been successfully formatted"), "{log}");
    a_second_up_does_nothing(&cluster);

    let mut content = vec![0; 3 * MEBIBYTE + 12_345];
    getrandom::fill(&mut content).unwrap();
    hdfs::write(&cluster, "/random", &content);
    let (active, standby) = active_and_standby(&cluster);
    webhdfs_serves(&active, &content);
    metrics_tell_the_truth(&cluster);

    kill(active.pid.unwrap());
    hdfs::assert_holds(&cluster, "/random", &content);
    let returned = wait_for("the killed NameNode to come back", || {
        let role = cluster.role("HDFS_NAMENODE", active.host.as_str());
        (role.pid != active.pid && role.health == Health::Healthy).then_some(role)
    });
    assert_eq!(returned.restarts, 1);
    assert_eq!(active_and_standby(&cluster).0.pid, standby.pid);

    down_leaves_no_process(&cluster);
    cluster.up();
    hdfs::assert_holds(&cluster, "/random", &content);
    hdfs::assert_formatted_once(&cluster);
    a_dependant_gets_its_directories(&cluster);
}

fn metrics_tell_the_truth(cluster: &Cluster) {
    cluster.await_all_metrics("zookeeper1");
    cluster.await_all_metrics("hdfs1");
    for (name, value) in [
        ("zookeeper_leaders", 1.0),
        ("hdfs_active_namenodes", 1.0),
        ("hdfs_live_datanodes", 3.0),
    ] {
        cluster.await_value(&format!("--name {name}"), Some(value));
    }
}

fn a_dependant_gets_its_directories(cluster: &Cluster) {
    let request = |dirs: &str| {
        let group =
            format!("!<Create-Dir-in-HDFS> {{dirs: {dirs}, user: ann, group: staff, mod: 1750}}");
        let stages = format!("stages: [{{type: Bootstrap, taskGroups: [{group}]}}]");
        let identity = "name: APP\nversion: 1\ndependencies: [name: HDFS]\nroles: [name: APP]";
        cluster.write("packs/APP/1/metainfo.yaml", format!("{identity}\n{stages}"));
        cluster.run("up cluster.yaml")
    };
    cluster.write("packs/APP/1/configuration.yaml", "[]");
    cluster.describe(&format!(
        "{}  app1: {{pack: APP}}\npacks: [packs]\n",
        example()
    ));
    let refused = request("['/*']").expect_exit(1).stderr;
    assert!(
        refused.contains("'/*' is not a plain absolute path"),
        "{refused}"
    );
    request("['/${service.sid}/in', '/a b']").expect_exit(0);

    let (active, _) = active_and_standby(cluster);
    let status = |path: &str| {
        let url = format!("/webhdfs/v1{path}?op=GETFILESTATUS");
        let status = &hdfs::get_json(&active, &url)["FileStatus"];
        ["owner", "group", "permission"].map(|key| status[key].clone())
    };
    for directory in ["/app1/in", "/a%20b"] {
        assert_eq!(status(directory), ["ann", "staff", "1750"]);
    }
    assert_ne!(status("/random")[0], "ann");
}

fn a_second_up_does_nothing(cluster: &Cluster) {
    let observe = || {
        let jobs: Vec<JobSummary> = cluster.json("job list");
        (jobs, cluster.status(), modification_times(cluster))
    };
    let before = observe();
    let report: Value = cluster.json("up cluster.yaml");
    assert_eq!(report["changed"], false);
    assert_eq!(report["job"], Value::Null);
    assert_eq!(observe(), before);
}

/// Of all configuration and software.
fn modification_times(cluster: &Cluster) -> BTreeMap<PathBuf, SystemTime> {
    let folders = HOSTS.map(|host| ["etc", "opt"].map(|folder| cluster.on_host(host, folder)));
    let times: BTreeMap<_, _> = (folders.iter().flatten())
        .flat_map(|folder| files_below(folder))
        .map(|file| {
            let modified = file.symlink_metadata().unwrap().modified().unwrap();
            (file, modified)
        })
        .collect();
    assert!(times.contains_key(&cluster.on_host("node3", "etc/hdfs1/conf/hdfs-site.xml")));
    times
}

fn active_and_standby(cluster: &Cluster) -> (RoleStatus, RoleStatus) {
    wait_for("one active and one standby NameNode", || {
        let namenodes = ["node1", "node2"].map(|host| cluster.role("HDFS_NAMENODE", host));
        let find = |state| namenodes.iter().find(|role| hdfs::ha_state(role) == state);
        Some((find("active")?.clone(), find("standby")?.clone()))
    })
}

fn webhdfs_serves(active: &RoleStatus, content: &[u8]) {
    let file = &hdfs::get_json(active, "/webhdfs/v1/random?op=GETFILESTATUS")["FileStatus"];
    assert_eq!(file["length"], content.len());
    assert_eq!(file["blockSize"], MEBIBYTE);
    assert_eq!(file["replication"], 3);
    let read = hdfs::get(&active.endpoints["http"], "/webhdfs/v1/random?op=OPEN");
    assert!(read == content, "WebHDFS gave {} other bytes", read.len());
}

fn down_leaves_no_process(cluster: &Cluster) {
    let status = cluster.status();
    let agents = status.hosts.iter().map(|host| host.agent_pid.unwrap());
    let running = processes::of(cluster);
    for pid in (cluster.pids().into_values().chain(agents)).chain([status.server_pid]) {
        assert!(running.contains(&pid), "the search misses process {pid}");
    }
    cluster.succeed("down");
    // The server gives up its lock, which `down` waits for, an instant before it is gone.
    wait_for("the server to end", || {
        (!is_alive(status.server_pid)).then_some(())
    });
    assert_eq!(processes::of(cluster), [0; 0]);
}
