//! What holds for any cluster and any sequence of edits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use howdah_planner::{ClusterState, Plan};
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{Config, RngSeed};
use proptest::{collection, option};

use crate::lab::{Lab, tasks};

const HOSTS: &[&str] = &["a", "b", "c", "d", "e"];
const SECRET_MARK: &str = "s3cr3t";

/// A cluster file, with its hosts and services apart so that they can be reordered.
#[derive(Debug, Clone)]
struct Cluster {
    hosts: Vec<&'static str>,
    services: Vec<String>,
}

impl Cluster {
    fn text(&self) -> String {
        let (hosts, services) = (self.hosts.join(", "), self.services.join(",\n  "));
        format!("name: c\nhosts: [{hosts}]\nservices: {{\n  {services}\n  }}\n")
    }
}

/// An entry of `roles`, or none.
fn placement(role: &'static str, hosts: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    prop_oneof![
        Just(String::new()),
        (1..=3_usize).prop_map(move |count| format!("{role}: {{count: {count}}},")),
        subsequence(hosts.to_vec(), 1..=3)
            .prop_shuffle()
            .prop_map(move |hosts| format!("{role}: [{}],", hosts.join(", "))),
    ]
}

fn vote(hosts: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    (
        placement("VOTER", hosts),
        1..3,
        1..3,
        select(hosts.to_vec()),
    )
        .prop_map(|(voters, tick, port, host)| {
            format!(
                "vote: {{pack: VOTE, roles: {{{voters}}}, config: {{tick: {tick}, port: {port}}}, \
             hostConfig: {{{host}: {{files: {{vote.cfg: {{token: {{env: TOKEN}}}}}}}}}}}}"
            )
        })
}

fn store(hosts: &[&'static str]) -> impl Strategy<Value = String> + use<> {
    let config = select(
        &[
            "",
            "cache: 5",
            "password: {env: TOKEN}",
            "password: s3cr3t-inline",
            "cache: {env: TOKEN}",
        ][..],
    );
    (placement("HEAD", hosts), placement("DISK", hosts), config).prop_map(
        |(heads, disks, config)| {
            format!("store: {{pack: STORE, roles: {{{heads} {disks}}}, config: {{{config}}}}}")
        },
    )
}

fn cluster() -> impl Strategy<Value = Cluster> {
    subsequence(HOSTS, 3..=5)
        .prop_shuffle()
        .prop_flat_map(|hosts| {
            let services = (
                option::weighted(0.9, vote(&hosts)),
                option::weighted(0.7, store(&hosts)),
            );
            services.prop_map(move |(vote, store)| Cluster {
                hosts: hosts.clone(),
                services: vote.into_iter().chain(store).collect(),
            })
        })
}

fn edits() -> impl Strategy<Value = Vec<Cluster>> {
    collection::vec(cluster(), 3..8)
}

/// Applies each edit that is not refused, and shows `check` the lab before it.
fn walk(edits: &[Cluster], mut check: impl FnMut(&Lab, &Cluster, &Plan)) {
    let mut lab = Lab::default();
    for (number, cluster) in edits.iter().enumerate() {
        lab.set_secret("TOKEN", &format!("{SECRET_MARK}-{}", number / 2));
        match lab.plan(&cluster.text()) {
            Ok(plan) => {
                check(&lab, cluster, &plan);
                lab.apply(&plan);
            }
            Err(mistakes) => {
                let expected = [
                    "quorum",
                    "outage",
                    "abandoned-data",
                    "missing-dependency",
                    "wrong-type",
                ];
                for mistake in mistakes {
                    assert!(
                        !mistake.is_error() || expected.contains(&&*mistake.code),
                        "{mistake}"
                    );
                    assert!(!mistake.to_string().contains(SECRET_MARK), "{mistake}");
                }
            }
        }
    }
}

fn applied(lab: &Lab, plan: &Plan) -> Lab {
    let mut lab = lab.clone();
    lab.apply(plan);
    lab
}

fn assert_settled(lab: &Lab, text: &str) {
    let again = lab.plan(text).unwrap();
    assert!(!again.changed, "{text}\n{:#?}", lab.outline(&again));
}

/// However far the job got, the next plan ends where the whole job would have.
fn assert_converges(lab: &Lab, text: &str, plan: &Plan) {
    let whole = applied(lab, plan).hosts;
    for count in 0..tasks(plan).count() {
        let mut lab = lab.clone();
        lab.apply_first(plan, count);
        // A quorum that has shrunk to two is by now stored as one that can spare no member.
        lab.allowed_outages
            .extend(plan.state.service("vote").map(|_| "vote/VOTER".to_owned()));
        lab.apply(&lab.plan(text).unwrap());
        assert_eq!(
            lab.hosts.inventories, whole.inventories,
            "after {count} tasks"
        );
        assert_eq!(lab.hosts.once_runs, whole.once_runs, "after {count} tasks");
        assert_settled(&lab, text);
    }
}

/// Every numbered thing: its name, and the number within its kind.
fn ids(state: &ClusterState) -> Vec<(String, String)> {
    let mut ids = Vec::new();
    for host in state.hosts.values() {
        ids.push((format!("id of {}", host.name), format!("host {}", host.id)));
        ids.push((
            format!("address of {}", host.name),
            host.address.to_string(),
        ));
    }
    for service in &state.services {
        ids.push((
            format!("id of {}", service.sid),
            format!("service {}", service.id),
        ));
        for instance in &service.instances {
            let (role, host) = (&instance.role_type, &instance.host);
            ids.push((
                format!("id of {role} on {host}"),
                format!("role {}", instance.id),
            ));
            ids.push((
                // A move trades both at once.
                format!("ordinal of role {}", instance.identity()),
                format!("{role} {}", instance.ordinal),
            ));
        }
    }
    ids
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn planning_again_changes_nothing(edits in edits()) {
        walk(&edits, |lab, cluster, plan| assert_settled(&applied(lab, plan), &cluster.text()));
    }

    #[test]
    fn reordering_the_file_changes_nothing(edits in edits(), turn in 0..3_usize) {
        walk(&edits, |lab, cluster, plan| {
            let mut reordered = cluster.clone();
            reordered.hosts.reverse();
            reordered.hosts.rotate_left(turn);
            reordered.services.reverse();
            assert_settled(&applied(lab, plan), &reordered.text());
        });
    }

    #[test]
    fn ids_never_change_or_repeat(edits in edits()) {
        let (mut numbers, mut owners) = (BTreeMap::new(), BTreeMap::new());
        walk(&edits, |_, _, plan| {
            for (name, number) in ids(&plan.state) {
                assert_eq!(*numbers.entry(name.clone()).or_insert(number.clone()), number);
                assert_eq!(*owners.entry(number).or_insert(name.clone()), name);
            }
        });
    }

    #[test]
    fn a_service_is_formatted_once_and_an_instance_filled_once(edits in edits()) {
        walk(&edits, |lab, _, plan| {
            let runs = applied(lab, plan).hosts.once_runs;
            let formats = runs.iter().filter(|(_, key)| key == "store/format").count();
            let hosts = BTreeSet::from_iter(runs.iter().map(|(host, _)| host));
            assert_eq!((formats, hosts.len()), (runs.len().min(1), runs.len()), "{runs:?}");
        });
    }

    #[test]
    fn a_role_restarts_exactly_when_its_files_change(edits in edits()) {
        walk(&edits, |before, _, plan| {
            let after = applied(before, plan).hosts;
            let Some(vote) = plan.state.service("vote") else { return };
            for voter in &vote.instances {
                let files = after.files_of(&voter.host, &vote.sid);
                assert_eq!(after.files_at_launch[&voter.id], files);
                let unchanged = before.hosts.files_at_launch.get(&voter.id) == Some(&files);
                let last = before.state.as_ref().and_then(|state| state.service("vote"));
                let same_ports = last.iter().flat_map(|last| &last.instances)
                    .any(|old| (old.id, &old.endpoints) == (voter.id, &voter.endpoints));
                let touched = plan.roles.iter().any(|change| change.id == voter.id);
                assert_eq!(touched, !(unchanged && same_ports));
            }
        });
    }

    #[test]
    fn no_secret_is_shown(edits in edits()) {
        walk(&edits, |lab, _, plan| {
            let shown = serde_json::to_string(&lab.outline(plan)).unwrap();
            assert!(!shown.contains(SECRET_MARK), "{shown}");
            if let Some(store) = plan.state.service("store") {
                assert!(!shown.contains(&store.recommended["password"].text), "{shown}");
            }
        });
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn an_interrupted_plan_converges(edits in edits()) {
        walk(&edits, |lab, cluster, plan| assert_converges(lab, &cluster.text(), plan));
    }
}

/// Replaces up to `length` characters at each place with a piece of YAML syntax.
fn damage(text: &str, cuts: &[(Index, usize, &str)]) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    for (place, length, piece) in cuts {
        let start = place.index(characters.len() + 1);
        characters.splice(start..(start + length).min(characters.len()), piece.chars());
    }
    characters.into_iter().collect()
}

fn cuts() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    const PIECES: &[&str] = &[
        "",
        "",
        "",
        "\n",
        "\n  ",
        "\t",
        "\r",
        ":",
        ": ",
        "- ",
        "[",
        "]",
        "{",
        "}",
        ",",
        "\"",
        "'",
        " #",
        "&x ",
        "*x",
        "!",
        "<<: ",
        "? ",
        "|",
        "\n---\n",
        "~",
        "象",
        "\0",
        "0",
        "-1",
        "99999999999999999999",
        "[1-99999]",
        "${",
        "<#",
    ];
    collection::vec((any::<Index>(), 0..6_usize, select(PIECES)), 1..4)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_cluster_file_is_planned_or_refused_with_a_reason(cluster in cluster(), cuts in cuts()) {
        if let Err(mistakes) = Lab::default().plan(&damage(&cluster.text(), &cuts)) {
            assert!(mistakes.iter().any(|mistake| mistake.is_error() && mistake.line > 0));
        }
    }

    #[test]
    fn a_damaged_pack_is_planned_or_refused_with_a_reason(file in any::<Index>(), cuts in cuts()) {
        let mut files = crate::script::parse(include_str!("../packs.txt")).1;
        let damaged = &mut file.get_mut(&mut files).body;
        *damaged = damage(damaged, &cuts);
        let mut lab = Lab::default();
        for file in &files {
            lab.add_pack_file(file.argument(0), &file.body);
        }
        let text = "{name: c, packs: [own], hosts: [a, b], services: {v: {pack: VOTE}, s: {pack: STORE}}}";
        if let Err(mistakes) = lab.plan(text) {
            assert!(mistakes.iter().any(|mistake| mistake.is_error() && mistake.line > 0));
        }
    }
}

#[test]
fn the_hadoop_example_converges_from_any_interruption() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut lab = Lab::default();
    lab.add_bundled_packs();
    let example = std::fs::read_to_string(repository.join("examples/hadoop.yaml")).unwrap();
    let text = format!("{example}packs: [own]\n");
    let plan = lab.plan(&text).unwrap();
    assert_converges(&lab, &text, &plan);
    let runs = applied(&lab, &plan).hosts.once_runs;
    assert_eq!(
        runs.iter().filter(|(_, key)| key == "hdfs1/format").count(),
        1
    );
}

#[test]
fn an_upgrade_and_a_downgrade_converge_from_any_interruption() {
    const METAINFO: &str = "
roles: [{name: NODE, command: ['${paths.software}/run']}]
rollingRestart: true
stages: [{type: PreUpgrade, taskGroups: [!<Run> {roleType: NODE, command: [prepare]}]}]
";
    for rolling in [true, false] {
        let mut lab = Lab::default();
        for version in [1, 2] {
            lab.add_pack_file(&format!("P/{version}/metainfo.yaml"), METAINFO);
            lab.add_pack_file(
                &format!("P/{version}/templates/home.ftl"),
                "${paths.software}",
            );
        }
        let upgrade = format!("{{fromVersion: 1, rolling: {rolling}}}");
        lab.add_pack_file("P/2/upgrade/from_1.yaml", &upgrade);
        for version in ["1", "2", "1", "2, finalize: 2"] {
            let service = format!("{{pack: P, version: {version}, roles: {{NODE: [a, b, c]}}}}");
            let text =
                format!("{{name: c, packs: [own], hosts: [a, b, c], services: {{p: {service}}}}}");
            let plan = lab.plan(&text).unwrap();
            assert_converges(&lab, &text, &plan);
            lab.apply(&plan);
        }
        assert_eq!(lab.upgrade_status(&"p".parse().unwrap()), "At 2");
    }
}

#[test]
fn declared_jobs_and_scripted_roles_converge_from_any_interruption() {
    const METAINFO: &str = "
roles:
- {name: NODE, command: [run], operations: [{type: Scaleout, directives: []}]}
- name: UNIT
  operations:
  - {type: Start, directives: [directive: !<shell> {script: up}]}
  - {type: Stop, directives: [directive: !<shell> {script: down}]}
jobs:
- {type: Config, stages: [Backup, Config]}
- {type: Scaleout, stages: [Install, Config, Scaleout, Rebalance]}
stages:
- {type: Backup, taskGroups: [!<Run> {roleType: NODE, command: [backup]}]}
- {type: Rebalance, taskGroups: [!<Run-Once> {name: fill, roleType: NODE, node: Each, command: [fill]}]}
- {type: PreDeleteAfterStop, taskGroups: [!<Run> {roleType: NODE, node: Each, command: [leave]}]}
";
    let mut lab = Lab::default();
    lab.add_pack_file("P/1/metainfo.yaml", METAINFO);
    lab.add_pack_file("P/1/templates/peers.ftl", "${service.roles.NODE?size}");
    for hosts in ["a", "a, b", "a, c", "a, b, c", "b"] {
        let service = format!("{{pack: P, roles: {{NODE: [{hosts}], UNIT: [{hosts}]}}}}");
        let text =
            format!("{{name: c, packs: [own], hosts: [a, b, c], services: {{p: {service}}}}}");
        let plan = lab.plan(&text).unwrap();
        assert_converges(&lab, &text, &plan);
        lab.apply(&plan);
    }
    let filled = Vec::from_iter(lab.hosts.once_runs.iter().map(|(host, _)| host.as_str()));
    assert_eq!(filled, ["b"]);
}
