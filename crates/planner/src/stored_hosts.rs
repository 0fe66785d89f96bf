//! Stores a state's hosts with each platform only once, since its CPU flags outweigh all the rest.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use howdah_model::{HostName, Platform};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Host;

/// This is stored data: see docs/architecture.md.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    #[serde(flatten)]
    host: Host,
    /// An earlier host, whose platform this one has too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    platform_of: Option<HostName>,
}

pub(crate) fn serialize<S: Serializer>(
    hosts: &BTreeMap<HostName, Host>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut firsts: HashMap<Arc<Platform>, &HostName> = HashMap::new();
    serializer.collect_map(hosts.iter().map(|(name, host)| {
        let mut host = host.clone();
        let first = (host.facts.platform.clone()).map(|it| *firsts.entry(it).or_insert(name));
        let platform_of = first.filter(|first| *first != name).cloned();
        if platform_of.is_some() {
            host.facts.platform = None;
        }
        (name, Stored { host, platform_of })
    }))
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<HostName, Host>, D::Error> {
    let mut hosts: BTreeMap<HostName, Host> = BTreeMap::new();
    for (name, stored) in BTreeMap::<HostName, Stored>::deserialize(deserializer)? {
        let mut host = stored.host;
        if let Some(first) = stored.platform_of.and_then(|first| hosts.get(&first)) {
            host.facts.platform = first.facts.platform.clone();
        }
        hosts.insert(name, host);
    }
    Ok(hosts)
}
