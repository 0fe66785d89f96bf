//! Tagging and finding Howdah's own resources, and placing roles by their tags.

use howdah_protocol::search::SearchResults;
use serde_json::{Value, json};

use super::access::User;
use super::joined::Leaving;
use super::support::{IDLE, assert_mentions};
use crate::site::{Ran, Site};

impl Site {
    /// What `howdah search` finds, with spaces between them. It may warn.
    #[track_caller]
    pub(super) fn found(&self, query: &str) -> String {
        let ran = self.run(&format!("search {query} --sort type,id -o json"));
        assert!(matches!(ran.exit, Some(0 | 3)), "{ran:?}");
        let results: SearchResults = serde_json::from_str(&ran.stdout).unwrap();
        let documents = results.hits.into_iter().map(|hit| hit.document);
        Vec::from_iter(documents.map(|it| format!("{}/{}", it.resource_type, it.id))).join(" ")
    }

    fn hosts_of(&self, role_type: &str) -> String {
        let roles = self.roles().into_iter();
        let roles = roles.filter(|role| role.role_type.as_str() == role_type);
        Vec::from_iter(roles.map(|role| role.host.to_string())).join(" ")
    }

    /// A command with all that it prints.
    fn transcript(&self, arguments: &str) -> String {
        let Ran {
            exit,
            stdout,
            stderr,
        } = self.run(arguments);
        format!(
            "$ howdah {arguments}\n{stdout}{stderr}[{}]\n\n",
            exit.unwrap()
        )
    }
}

const DEMO: &str = "name: demo
hosts:
  - {name: Big1, rack: /r1, groups: [big], facts: {numCores: 32}}
  - {name: big2, rack: /r2, groups: [big], facts: {numCores: 16}}
  - {name: small, facts: {numCores: 2}, tags: {disk: hdd}}
services:
  idle1: {pack: IDLE, roles: {IDLE: [small]}, config: {password: sesame}}
";

#[test]
fn every_own_type_is_tagged_and_found_at_once_by_those_who_may_read_it() {
    let site = Site::new();
    site.pack("IDLE", IDLE, "[{name: password, visibility: PASSWORD}]");
    site.succeed("pack add packs");
    assert_eq!(site.found("type:pack role=IDLE"), "pack/IDLE/1");
    assert_mentions(&site.found("分布式锁"), ["pack/ZOOKEEPER/"]);
    site.write("demo.yaml", DEMO);
    site.up();

    let all = "cluster/demo host/big1 host-group/demo/big pack/IDLE/1 service/demo/idle1";
    site.succeed(&format!("tag set {} mine", all.replace("big1", "BIG1")));
    let inheriting = all.replace("big1", "big1 host/big2");
    assert_eq!(site.found("has:mine"), inheriting);
    site.succeed("tag set host-group/demo/big disk=ssd");
    let example = "type:host disk=ssd cores>=16 -rack:/r2";
    assert_eq!(site.found(example), "host/big1");
    let quoted = Ran::of(site.command("search").arg("-rack:/r2 type:host disk=ssd"));
    assert_mentions(&quoted.expect_exit(0).stdout, ["host/big1", "1 resource"]);
    let arch = format!("cpu_info:arch={} -os:none", std::env::consts::ARCH);
    assert_eq!(site.found(&arch), "host/big1 host/big2 host/small");
    assert_eq!(site.found("sesame"), "");

    let commands = [
        "search type:host disk=ssd,hdd --sort -cores --limit 2 --facet disk,has",
        "search project=default -type:host",
        "search type:host dsik=ssd disk=sdd",
        "search 存储 cores>=many",
        "search type:hosts",
        "tag set --where group=big zone=east enviroment=test",
        "tag show service/demo/idle1",
        "tag show host-group/demo/big",
        "tag set host/small disk=ssd",
        "tag set host/big[1-2] rack=/r3",
        "tag set host/big2 cores=64",
        "tag set host/big2 disk=tape",
        "tag unset host/big3 zone",
        "match disk=ssd cores>=32",
        "match disk=sdd or not rak:/r2",
        "match --for service/demo/idle1",
        "tag set host/small disk=hdd gpus＝2 gpu_vendor=amd environment:test",
        "search type：host gpus>=2 gpu_vendor=amd --offset 1",
        "tag set small zone=east",
        "tag set host/small zone = east",
        "tag set pack/IDLE/2 mine",
        "dictionary list --resource-type host",
        "dictionary list --resource-type Howdah::Hots",
    ];
    insta::assert_snapshot!(String::from_iter(commands.map(|it| site.transcript(it))));

    site.succeed("project create other");
    let outsider = User::with_role(&site, "olga", "other", "viewer");
    let seen = outsider.succeed("search has:mine --facet type,project -o json");
    let seen: Value = serde_json::from_str(&seen).unwrap();
    let counts = json!([
        seen["total"],
        seen["facets"][0]["values"],
        seen["facets"][1]["values"]
    ]);
    assert_eq!(counts, json!([1, [{"value": "pack", "count": 1}], []]));
    let outcomes = [
        "tag show host/big1",
        "tag set cluster/demo x",
        "tag set pack/IDLE/1 x",
    ];
    assert_eq!(
        outcomes.map(|it| outsider.outcome(it)),
        ["not-found", "not-found", "denied"]
    );
    assert_mentions(&outsider.succeed("match has:mine"), ["0 of 0 hosts"]);

    site.succeed("service remove idle1 --yes");
    assert_eq!(site.found("type:service"), "");
    site.succeed("restore idle1");
    site.succeed("down");
    site.run("plan demo.yaml");
    assert_eq!(site.found("has:mine"), inheriting);

    site.write(
        "demo.yaml",
        DEMO.replace(" groups: [big],", "").replace("hdd", "tape"),
    );
    let applied = site.run("up demo.yaml --yes --overwrite");
    assert_mentions(
        &applied.stderr,
        ["doubtful-tag", "demo.yaml:5:", "`disk` cannot be `tape`"],
    );
    site.succeed("pack remove IDLE");
    assert_eq!(
        site.found("has:mine"),
        "cluster/demo host/big1 service/demo/idle1"
    );
}

#[test]
fn a_machine_keeps_its_tags_until_it_is_removed() {
    let site = Site::listening();
    let _leaving = Leaving(&site);
    let agent = site.machine("a", "127.0.0.2");
    let machine = "type:host has:kernel local=false";
    assert_eq!(site.found(&format!("{machine} -has:cluster")), "host/a");
    site.succeed("tag set host/A zone=east");

    let role =
        "roles: [{name: IDLE, command: [sleep, '3600'], settleSeconds: 0, requires: zone=east}]";
    site.pack("IDLE", role, "[]");
    site.cluster("a", "idle1: {pack: IDLE}");
    site.up();
    assert_eq!(
        site.found("zone=east cluster=demo project=default"),
        "host/a"
    );
    site.write("demo.yaml", "name: demo\nhosts: []\nservices: {}");
    site.succeed("up demo.yaml --yes");
    drop(agent);
    site.succeed("down");
    site.succeed("host token");
    assert_eq!(
        site.found(&format!("{machine} zone=east -has:project")),
        "host/a"
    );

    site.succeed("host remove a");
    assert_eq!(site.found("type:host"), "");
}

#[test]
fn roles_land_by_tags_and_stay_when_those_change() {
    let site = Site::new();
    let role = "command: [sleep, '3600'], settleSeconds: 0";
    let roles =
        format!("roles: [{{name: DISK, {role}}}, {{name: HEAD, {role}, requires: 'has:fenced'}}]");
    site.pack("P", &roles, "[]");
    let services =
        |disks: &str| format!("p: {{pack: P, roles: {{DISK: {disks}, HEAD: {{count: 1}}}}}}");
    site.cluster("n1, n2, n3, n4", "{}");
    site.up();
    site.succeed("tag set host/n[2-3] disk=ssd");
    site.succeed("tag set host/n1 disk=hdd");
    site.succeed("tag set host/n4 fenced");

    site.cluster("n1, n2, n3, n4", &services("{count: 3, where: disk=ssd}"));
    let refusal = site.fail("plan demo.yaml");
    let (_, help) = refusal.split_once("  = help").unwrap();
    insta::assert_snapshot!(help);
    site.cluster("n1, n2, n3, n4", &services("{where: disk=sdd}"));
    assert_mentions(
        &site.fail("plan demo.yaml"),
        ["doubtful-requirement", "`disk` cannot be `sdd`"],
    );
    site.cluster("n1, n2, n3, n4", &services("{where: disk=ssd}"));
    site.up();
    assert_eq!(
        [site.hosts_of("DISK"), site.hosts_of("HEAD")],
        ["n2 n3", "n4"]
    );

    let (pids, jobs) = (site.pids(), site.job_count());
    site.succeed("tag set host/n2 disk=hdd");
    site.succeed("tag unset host/n4 fenced");
    assert_mentions(
        &site.run("up demo.yaml").stderr,
        ["no-longer-fits", "n2", "n4"],
    );
    assert_eq!((site.pids(), site.job_count()), (pids, jobs));

    let publishing = "registry publish flavor flavors.json";
    for (text, why) in [
        ("", "flavors.json:1:1: this is not JSON"),
        ("[\n{\"id\": 1}]", "flavors.json:2:8: invalid type"),
        ("[]", "`howdah registry add`"),
    ] {
        site.write("flavors.json", text);
        assert_mentions(&site.fail(publishing), [why]);
    }
    site.succeed("registry add flavor");
    let specs = json!({"disk": "<or> ssd <or> nvme", "hw:cpu_policy": "dedicated"});
    let flavor = json!([{"id": "fast", "capabilities": {"vcpus": 4, "extra_specs": specs}}]);
    site.write(
        "flavors.json",
        format!("\u{FEFF}{flavor:#}").replace('\n', "\r\n"),
    );
    site.succeed(publishing);
    site.succeed("tag set flavor/fast extra_specs=none tier=gold");
    for asked in ["--for flavor/fast", "{disk: ssd}", "disk=ssd"] {
        let matches: Value = site.json(&format!("match {asked}"));
        let fits = matches["hosts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["fits"] == true);
        assert_eq!(Vec::from_iter(fits), [false, false, true, false], "{asked}");
    }
    site.succeed("tag set flavor/fast capabilities:zone=west");
    site.run("match --for flavor/fast --check").expect_exit(4);
    site.run("match gpus>99 --check").expect_exit(4);
}
