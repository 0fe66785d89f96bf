//! What a host can do, put together from all who say so. Placement and search both take it from here.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;

use howdah_model::cluster_file::FactOverrides;
use howdah_model::requirement::{Candidate, GROUP_SCOPE};
use howdah_model::{Capabilities, ClusterName, HostFacts, HostName, ProjectName};
use serde_json::{Value, json};

use crate::{ClusterState, Host};

/// What users have written in the directory, for one cluster or for hosts in none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tags {
    /// By [`HostName::folded`].
    pub of_hosts: BTreeMap<String, Capabilities>,
    pub of_groups: BTreeMap<String, Capabilities>,
}

/// The `facts` of a cluster file, by [`HostName::folded`].
#[derive(Debug)]
pub struct StatedFacts(BTreeMap<String, FactOverrides>);

#[derive(Clone, Copy)]
pub enum KnownHost<'a> {
    Member {
        host: &'a Host,
        cluster: &'a ClusterName,
        project: Option<&'a ProjectName>,
    },
    /// It has joined the server, and is in no cluster.
    Free {
        name: &'a HostName,
        address: Option<IpAddr>,
        facts: &'a HostFacts,
    },
}

/// Who says that a host has a capability, from the weakest to the strongest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Provenance {
    Fact,
    Groups(Vec<String>),
    /// In the directory.
    Tag,
    /// Under `tags` in the cluster file.
    File,
    Howdah,
}

#[derive(Debug, Clone, PartialEq)]
pub struct HostCapabilities {
    pub candidate: Candidate,
    /// For each of the candidate's `capabilities`.
    pub provenance: BTreeMap<String, Provenance>,
}

impl HostCapabilities {
    pub fn of(known: KnownHost<'_>, tags: &Tags) -> Self {
        let (name, facts, project, member) = match known {
            KnownHost::Member { host, project, .. } => {
                (&host.name, &host.facts, project, Some(host))
            }
            KnownHost::Free { name, facts, .. } => (name, facts, None, None),
        };
        let mut composed = Self {
            candidate: Candidate {
                name: name.clone(),
                project: project.cloned(),
                capabilities: Capabilities::new(),
                own: Capabilities::new(),
                of_groups: Capabilities::new(),
            },
            provenance: BTreeMap::new(),
        };
        let mut facts = facts.capabilities();
        if member.is_some_and(|host| host.local) {
            // Local hosts share one disk, so only tags can tell them apart.
            facts.remove("disk");
        }
        composed.lay(facts, &Provenance::Fact);
        for (key, (value, groups)) in added_up(member.map_or(&[], |host| &host.groups), tags) {
            composed.lay([(key, value)], &Provenance::Groups(groups));
        }
        let tagged = tags.of_hosts.get(&name.folded()).cloned();
        composed.lay(tagged.unwrap_or_default(), &Provenance::Tag);
        let in_file = member.map(tags_in_file).unwrap_or_default();
        let mut standing = known.standing();
        // A file's `where` may select by its own tag `rack` or `group`, which must stay findable.
        for (key, value) in &mut standing {
            in_file.get(key).into_iter().for_each(|tag| add(value, tag));
        }
        composed.lay(in_file, &Provenance::File);
        composed.lay(standing, &Provenance::Howdah);
        composed
    }

    fn lay(&mut self, layer: impl IntoIterator<Item = (String, Value)>, provenance: &Provenance) {
        for (key, value) in layer {
            let side = match provenance {
                Provenance::Groups(_) => &mut self.candidate.of_groups,
                _ => &mut self.candidate.own,
            };
            side.insert(key.clone(), value.clone());
            self.provenance.insert(key.clone(), provenance.clone());
            self.candidate.capabilities.insert(key, value);
        }
    }
}

impl KnownHost<'_> {
    /// What Howdah itself knows of it.
    fn standing(self) -> Capabilities {
        let known = match self {
            Self::Member { host, cluster, .. } => vec![
                ("cluster", json!(cluster)),
                ("rack", json!(host.rack)),
                (
                    "group",
                    json!((!host.groups.is_empty()).then_some(&host.groups)),
                ),
                ("address", json!(host.address)),
                ("local", json!(host.local)),
            ],
            Self::Free { address, .. } => {
                vec![("address", json!(address)), ("local", json!(false))]
            }
        };
        let known = known.into_iter().filter(|(_, value)| !value.is_null());
        known.map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

impl ClusterState {
    /// It reads the cluster file, so ask once for all hosts.
    pub fn stated_facts(&self) -> StatedFacts {
        let entries = self.declaration.edited_file().map(|file| file.hosts);
        let entries = entries.into_iter().flatten();
        let stated = entries.filter(|it| it.facts != FactOverrides::default());
        StatedFacts(stated.map(|it| (it.name.folded(), it.facts)).collect())
    }
}

impl StatedFacts {
    /// The host as a plan would now see it. Its stored facts are those of the last change.
    pub fn refresh(&self, host: &Host, reported: HostFacts) -> Host {
        let stated = self.0.get(&host.name.folded());
        Host {
            facts: stated.map(|it| it.over(&reported)).unwrap_or(reported),
            ..host.clone()
        }
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Fact => "fact",
            Self::Groups(names) => return write!(formatter, "group {}", names.join(", ")),
            Self::Tag => "tag",
            Self::File => "file",
            Self::Howdah => "Howdah",
        })
    }
}

/// Empty text makes a plain tag.
fn tags_in_file(host: &Host) -> Capabilities {
    let tags = host.tags.iter();
    tags.map(|(key, text)| (key.clone(), json!((!text.is_empty()).then_some(text))))
        .collect()
}

/// Each key of the groups, with its values and the groups that give it.
fn added_up(groups: &[String], tags: &Tags) -> BTreeMap<String, (Value, Vec<String>)> {
    let mut sums: BTreeMap<String, (Value, Vec<String>)> = BTreeMap::new();
    for group in groups {
        for (key, value) in tags.of_groups.get(group).into_iter().flatten() {
            // Glance's definitions put the scope before an aggregate's keys too.
            let key = key.strip_prefix(GROUP_SCOPE).unwrap_or(key).to_owned();
            let (sum, givers) = sums
                .entry(key)
                .or_insert_with(|| (value.clone(), Vec::new()));
            add(sum, value);
            givers.extend((!givers.contains(group)).then(|| group.clone()));
        }
    }
    sums
}

/// Different values add up to a list.
fn add(sum: &mut Value, more: &Value) {
    let items_of = |value: &Value| {
        value
            .as_array()
            .cloned()
            .unwrap_or_else(|| vec![value.clone()])
    };
    let (mut items, mut new) = (items_of(sum), items_of(more));
    new.retain(|item| !items.contains(item));
    if !new.is_empty() {
        items.append(&mut new);
        *sum = Value::Array(items);
    }
}
