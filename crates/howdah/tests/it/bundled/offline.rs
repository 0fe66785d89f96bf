//! What can be told of the packs with no JVM.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use howdah_model::Diagnostics;
use howdah_pack::Pack;
use howdah_protocol::plan::{PackFiles, Plan};
use howdah_source::read_packs;

use super::cluster::{files_below, property};
use crate::site::{Site, in_repository};

/// Nothing connects to these addresses, which are reserved for documentation.
const ADDRESSED_HOSTS: &str = "name: prod
hosts:
  - {name: node1, address: 192.0.2.1, facts: &facts {numCores: 8, memBytes: 34359738368}}
  - {name: node2, address: 192.0.2.2, facts: *facts}
  - name: node3
    address: 192.0.2.3
    facts: {numCores: 8, memBytes: 34359738368, rcmdMounts: [/mnt/a&b, /mnt/c]}
services:
  zookeeper1: {pack: ZOOKEEPER}
  hdfs1:
    pack: HDFS
    roles: {HDFS_NAMENODE: [node1, node2]}
";

/// But for those that extend another version, and have its icons and texts.
fn bundled_packs() -> Vec<Pack> {
    let sources = read_packs(&in_repository("packs")).unwrap().packs;
    assert!(sources.len() >= 2);
    let is_whole = |source: &PackFiles| source.files.contains_key("configuration.yaml");
    let load = |source| Pack::load(source, &mut Diagnostics::default()).unwrap();
    sources.into_iter().filter(is_whole).map(load).collect()
}

fn file_of(pack: &Pack, relative: &str) -> PathBuf {
    in_repository(&format!("packs/{}/{}/{relative}", pack.name, pack.version))
}

#[test]
fn every_pack_has_its_four_icons() {
    const SIGNATURE_AND_HEADER: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    const EIGHT_BITS_WITH_ALPHA: &[u8] = &[8, 6];
    let sides = [
        ("app", 48_u32),
        ("default", 16),
        ("danger", 16),
        ("danger-medium", 42),
    ];
    for pack in bundled_packs() {
        for (name, side) in sides {
            let icon = file_of(&pack, &format!("resources/images/icon-{name}.png"));
            if let Ok(drawing) = fs::read_to_string(icon.with_extension("svg")) {
                let drawing = roxmltree::Document::parse(&drawing).unwrap();
                let name = ("http://www.w3.org/2000/svg", "svg");
                assert!(drawing.root_element().has_tag_name(name), "{icon:?}");
                continue;
            }
            let side = side.to_be_bytes();
            let start = [SIGNATURE_AND_HEADER, &side, &side, EIGHT_BITS_WITH_ALPHA].concat();
            assert!(fs::read(&icon).unwrap().starts_with(&start), "{icon:?}");
        }
    }
}

#[test]
fn every_pack_describes_itself_and_each_item_in_english_and_chinese() {
    for pack in bundled_packs() {
        let english = fs::read_to_string(file_of(&pack, "i18n/service_en_US.properties")).unwrap();
        let given = (english.lines()).filter_map(|line| Some(line.split_once('=')?.0.to_owned()));
        let optional = given
            .filter(|key| key.starts_with("summary.tab.") || key.starts_with("dependency.title."));
        let metrics = (pack.metrics()).map(|metric| format!("metric.title.{}", metric.name.value));
        let keys: BTreeSet<String> = (pack.items.iter())
            .map(|item| format!("service.config.description.{}", item.name))
            .chain(["service.description".to_owned()])
            .chain(metrics)
            .chain(optional)
            .collect();
        for (locale, is_chinese) in [("en_US", false), ("zh_CN", true)] {
            let file = file_of(&pack, &format!("i18n/service_{locale}.properties"));
            let texts = fs::read_to_string(&file).unwrap();
            assert!(texts.is_ascii(), "{file:?}");
            assert_eq!(texts.lines().count(), keys.len(), "{file:?}");
            for key in &keys {
                let text = property(&texts, key);
                assert!(text.contains(char::is_alphabetic), "{key} in {file:?}");
                assert_eq!(has_chinese(text), is_chinese, "{key} in {file:?}");
            }
        }
    }
}

/// A properties file holds it as `\uXXXX` escapes.
fn has_chinese(text: &str) -> bool {
    let mut escapes = text.split("\\u").skip(1);
    escapes
        .any(|escape| (0x4e00..=0x9fff).contains(&u16::from_str_radix(&escape[..4], 16).unwrap()))
}

#[test]
fn hadoop_on_addressed_hosts_is_planned_and_rendered_with_no_server() {
    let site = Site::new();
    site.write("cluster.yaml", ADDRESSED_HOSTS);
    let plan: Plan = site.json("plan cluster.yaml --offline");
    assert!(!plan.local && plan.warnings.is_empty(), "{plan:#?}");
    assert_eq!(plan.roles.len(), 13);
    site.succeed("render cluster.yaml --out out");
    assert!(!site.path("home").exists());

    let rendered = BTreeSet::from_iter(files_below(&site.path("out")));
    let planned =
        (plan.files.iter()).map(|file| site.path(&format!("out/{}{}", file.host, file.path)));
    assert_eq!(rendered, planned.collect());
    for file in &rendered {
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("xml") => drop(hadoop_properties(file)),
            Some("sh") => {
                let parse = std::process::Command::new("bash")
                    .arg("-n")
                    .arg(file)
                    .status();
                assert!(parse.unwrap().success(), "{file:?}");
            }
            _ => {}
        }
    }

    let core = hadoop_properties(&site.path("out/node3/etc/hdfs1/conf/core-site.xml"));
    assert_eq!(core["fs.defaultFS"], "hdfs://nameservice1");
    assert_eq!(
        core["ha.zookeeper.quorum"],
        "192.0.2.1:2181,192.0.2.2:2181,192.0.2.3:2181"
    );
    let hdfs = hadoop_properties(&site.path("out/node3/etc/hdfs1/conf/hdfs-site.xml"));
    assert_eq!(
        hdfs["dfs.namenode.rpc-address.nameservice1.nn2"],
        "192.0.2.2:8020"
    );
    assert_eq!(hdfs["dfs.datanode.address"], "192.0.2.3:9866");
    assert_eq!(
        hdfs["dfs.datanode.data.dir"],
        "/mnt/a&b/hdfs1/datanode,/mnt/c/hdfs1/datanode"
    );
    assert!(!hdfs.contains_key("dfs.client.use.datanode.hostname"));

    let read = |path| fs::read_to_string(site.path(path)).unwrap();
    assert_eq!(read("out/node3/var/lib/zookeeper1/snapshots/myid"), "3\n");
    let zookeeper = read("out/node3/etc/zookeeper1/conf/zoo.cfg").replace("\\:", ":");
    assert_eq!(property(&zookeeper, "server.3"), "192.0.2.3:2888:3888");
}

/// Fails unless the file is well formed and names each property once.
fn hadoop_properties(file: &Path) -> BTreeMap<String, String> {
    let text = fs::read_to_string(file).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    assert!(document.root_element().has_tag_name("configuration"));
    let mut properties = BTreeMap::new();
    for node in document
        .descendants()
        .filter(|node| node.has_tag_name("property"))
    {
        let [name, value] = ["name", "value"].map(|tag| {
            let child = node.children().find(|child| child.has_tag_name(tag));
            child.unwrap().text().unwrap().to_owned()
        });
        assert_eq!(properties.insert(name, value), None, "{file:?}");
    }
    properties
}

/// A changed file would restart the NameNode and the JournalNode beside it.
#[test]
fn a_datanode_leaves_no_mark_on_the_files_of_its_host() {
    let site = Site::new();
    let settings_of_a = |datanodes: &str| {
        let roles = format!("{{HDFS_NAMENODE: [a, b], HDFS_DATANODE: [{datanodes}]}}");
        let hdfs = format!("{{pack: HDFS, roles: {roles}, config: {{dfs.replication: 2}}}}");
        let services = format!("{{zookeeper1: {{pack: ZOOKEEPER}}, hdfs1: {hdfs}}}");
        site.write(
            "cluster.yaml",
            format!("name: c\nhosts: [a, b, c]\nservices: {services}"),
        );
        site.succeed("render cluster.yaml --out out");
        std::fs::read_to_string(site.path("out/a/etc/hdfs1/conf/hdfs-site.xml")).unwrap()
    };
    assert_eq!(settings_of_a("a, b, c"), settings_of_a("b, c"));
}
