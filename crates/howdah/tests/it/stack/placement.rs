//! HDFS, with its DataNodes placed by tags.

use std::collections::BTreeSet;

use crate::site::Site;

const HOSTS: &str = "name: c\nhosts: ['node[1-4]']\n";
const SERVICES: &str = "services:
  zookeeper1: {pack: ZOOKEEPER, roles: {ZOOKEEPER: [node1]}}
  hdfs1:
    pack: HDFS
    roles:
      HDFS_JOURNALNODE: [node1]
      HDFS_NAMENODE: [node1]
      HDFS_DATANODE: {where: disk=ssd}
";

#[test]
#[ignore = "slow: run by cargo xtask stack"]
fn datanodes_that_require_an_ssd_land_only_on_such_hosts_and_store_a_file() {
    let site = Site::new();
    site.write("cluster.yaml", HOSTS);
    site.succeed("up cluster.yaml");
    site.succeed("tag set host/node2 host/node4 disk=ssd");
    site.succeed("tag set host/node3 disk=hdd");
    site.write("cluster.yaml", [HOSTS, SERVICES].concat());
    site.succeed("up cluster.yaml");

    let mut datanodes = site.roles();
    datanodes.retain(|role| role.role_type.as_str() == "HDFS_DATANODE");
    let hosts = BTreeSet::from_iter(datanodes.iter().map(|role| role.host.as_str()));
    assert_eq!(hosts, BTreeSet::from(["node2", "node4"]));
    site.write("upload", "on fast disks");
    site.succeed("exec hdfs1 -- hdfs dfs -put upload /kept");
    assert_eq!(
        site.succeed("exec hdfs1 -- hdfs dfs -cat /kept"),
        "on fast disks"
    );
    let blocks = site.succeed("exec hdfs1 -- hdfs fsck /kept -files -blocks -locations");
    assert_eq!(
        blocks.matches("DatanodeInfoWithStorage").count(),
        2,
        "{blocks}"
    );
    for datanode in &datanodes {
        let (_, port) = datanode.endpoints["data"].rsplit_once(':').unwrap();
        assert!(blocks.contains(&format!(":{port},")), "{blocks}");
    }
}
