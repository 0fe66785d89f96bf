//! The lab's commands for tags and facts, and what holds however those change.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::HostName;
use howdah_planner::{ClusterState, HostCapabilities, KnownHost, Machine, Tags};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;

use crate::lab::Lab;
use crate::properties::seeded;

const HOSTS: &[&str] = &["a", "b", "c", "d", "e"];

impl Lab {
    pub(crate) fn tag(&mut self, host: &str, json: &str) {
        (self.tags.of_hosts).insert(host.to_owned(), serde_json::from_str(json).unwrap());
    }

    pub(crate) fn tag_group(&mut self, group: &str, json: &str) {
        (self.tags.of_groups).insert(group.to_owned(), serde_json::from_str(json).unwrap());
    }

    pub(crate) fn report(&mut self, host: &str, platform: &str) {
        let name: HostName = host.parse().unwrap();
        let [.., high, low] = (self.machines.len() + 1).to_be_bytes();
        self.machines.entry(name.clone()).or_insert(Machine {
            address: [10, 0, high, low].into(),
            root: "/".into(),
            left_behind: Vec::new(),
        });
        self.hosts.enrol(&name);
        let facts = &mut self.hosts.inventories.get_mut(host).unwrap().facts;
        facts.machine_name = host.to_owned();
        facts.platform = serde_json::from_str(platform).unwrap();
    }

    pub(crate) fn capabilities(&self, host: &str) -> Vec<String> {
        let state = self.state.as_ref().unwrap();
        let stored = state.hosts.values().find(|it| it.name.matches(host));
        let stored = stored.unwrap();
        let reported = self.hosts.inventories.get(&stored.name);
        let fresh = reported.map(|it| state.stated_facts().refresh(stored, it.facts.clone()));
        let known = KnownHost::Member {
            host: fresh.as_ref().unwrap_or(stored),
            cluster: &state.name,
            project: None,
        };
        let found = HostCapabilities::of(known, &self.tags);
        let all = found.candidate.capabilities.iter();
        all.map(|(key, value)| format!("{key} = {value} ({})", found.provenance[key]))
            .collect()
    }

    fn hosts_of(&self, role: &str) -> BTreeSet<String> {
        let instances = self.state.iter().flat_map(ClusterState::instances);
        let of_role = instances.filter(|(_, one)| one.role_type.as_str() == role);
        of_role.map(|(_, one)| one.host.to_string()).collect()
    }
}

#[test]
fn a_host_in_no_cluster_has_its_facts_and_its_tags() {
    let tags = Tags {
        of_hosts: BTreeMap::from([("spare".to_owned(), [("os".to_owned(), json!("own"))].into())]),
        ..Tags::default()
    };
    let facts = crate::hosts::facts();
    let known = KnownHost::Free {
        name: &"Spare".parse().unwrap(),
        address: None,
        facts: &facts,
    };
    assert_eq!(
        json!(HostCapabilities::of(known, &tags).candidate.capabilities),
        json!({"cores": 2, "memory_gib": 8, "os": "own", "gpus": 0, "disk": ["ssd"], "local": false})
    );
}

#[test]
fn a_state_stores_each_platform_once() {
    let mut lab = Lab::default();
    for number in 0..40 {
        let platform = json!({"cpu": {"features": format!("flags{}", number % 2)}});
        lab.report(&format!("n{number}"), &platform.to_string());
    }
    let plan = lab.plan("{name: c, hosts: ['n[0-39]'], services: {}}");
    let state = plan.unwrap().state;
    let stored = serde_json::to_string(&state).unwrap();
    assert_eq!(stored.matches("flags").count(), 2);
    assert_eq!(
        serde_json::from_str::<ClusterState>(&stored).unwrap(),
        state
    );
}

/// An unrelated edit, or the file with that `count`.
fn steps() -> impl Strategy<Value = Vec<(Vec<&'static str>, Option<usize>)>> {
    let count = select(&[None, None, Some(1), Some(2), Some(3)][..]);
    vec((subsequence(HOSTS, 0..=4), count), 3..8)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn tags_decide_only_where_a_file_adds_instances(steps in steps()) {
        const METAINFO: &str = "roles: [name: COUNTED, name: STATED, \
            {name: EACH, requires: {disk: ssd}, autoAssign: [advice: !<EachNode> {}]}]\n";
        const ROLES: [&str; 3] = ["COUNTED", "STATED", "EACH"];
        let mut lab = Lab::default();
        lab.add_pack_file("P/1/metainfo.yaml", METAINFO);
        lab.add_pack_file("P/1/configuration.yaml", "[{name: size, recommendExpression: 0}]");
        for (number, (fitting, count)) in steps.into_iter().enumerate() {
            for host in HOSTS {
                let disk = if fitting.contains(host) { "ssd" } else { "hdd" };
                lab.tag(host, &json!({"disk": disk}).to_string());
            }
            let fitting = BTreeSet::from_iter(fitting.into_iter().map(String::from));
            let before = ROLES.map(|role| lab.hosts_of(role));
            let Some(count) = count else {
                if lab.state.is_some() {
                    let edit = json!({"set": [{"key": {"name": "size"}, "value": number.to_string()}]});
                    lab.apply(&lab.edit(&"p".parse().unwrap(), &edit.to_string()).unwrap());
                    prop_assert_eq!(ROLES.map(|role| lab.hosts_of(role)), before);
                }
                continue;
            };
            let roles = json!({"COUNTED": {"count": count, "where": "disk=ssd"}, "STATED": {"where": "disk=ssd"}});
            let services = json!({"p": {"pack": "P", "roles": roles}});
            lab.overwrite = true;
            let file = json!({"name": "c", "packs": ["own"], "hosts": HOSTS, "services": services});
            let planned = lab.plan(&file.to_string());
            let possible = &before[0] | &fitting;
            prop_assert_eq!(planned.is_ok(), possible.len() >= count);
            let plan = match planned {
                Ok(plan) => plan,
                Err(mistakes) => {
                    let first = mistakes.iter().find(|it| it.message.starts_with("COUNTED needs"));
                    let told = first.unwrap().refusals.iter().flat_map(|it| &it.hosts);
                    prop_assert_eq!(told.count(), HOSTS.len());
                    continue;
                }
            };
            lab.apply(&plan);
            let [counted, stated, each] = ROLES.map(|role| lab.hosts_of(role));
            prop_assert_eq!([stated, each], [&before[1] | &fitting, &before[2] | &fitting]);
            prop_assert!(counted.len() == count && counted.is_subset(&possible));
            let (kept, dropped) = (&counted & &before[0], &before[0] - &counted);
            prop_assert_eq!(kept.len(), count.min(before[0].len()));
            prop_assert!(dropped.is_disjoint(&fitting) || kept.is_subset(&fitting));
        }
    }
}
