//! Howdah's own resources, as the directory of capabilities sees them.

mod clusters;
mod file_tags;
mod hosts;
mod matching;
mod packs;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use howdah_capabilities::directory::{Directory, Given, Owner};
use howdah_model::ClusterName;
use howdah_pack::Catalog;
use howdah_planner::StatedFacts;
use howdah_protocol::directory::Origin;
use howdah_protocol::error::Problem;
use howdah_protocol::registry::ResourceType;
use howdah_protocol::runtime::Pending;
use serde_json::Value;

use self::clusters::{Clusters, Groups, Services};
pub(crate) use self::file_tags::doubtful_tags;
use self::hosts::Hosts;
use self::packs::Packs;
use crate::Result;
use crate::records::{Cluster, Records};

// The store's triggers name these too.
const HOST: &str = "host";
const PACK: &str = "pack";
const CLUSTER: &str = "cluster";

const HOST_GROUP: &str = "host-group";
const SERVICE: &str = "service";

/// The dictionary's type for hosts.
const HOST_DEFINITIONS: &str = "Howdah::Host";

/// Reads clusters and hosts for the owners of their types.
pub(crate) struct Estate {
    records: Arc<Records>,
    /// Each cluster as it was when its parts were last listed.
    followed: Mutex<BTreeMap<ClusterName, Cluster>>,
    /// With the revision that they are of. Finding them takes reading the cluster file.
    stated_facts: Mutex<BTreeMap<ClusterName, (i64, Arc<StatedFacts>)>>,
}

impl Estate {
    /// Reads nothing yet.
    pub(crate) fn register(
        directory: &Directory,
        records: &Arc<Records>,
        bundled: &Catalog,
    ) -> Arc<Self> {
        let estate = Arc::new(Self {
            records: records.clone(),
            followed: Mutex::default(),
            stated_facts: Mutex::default(),
        });
        let register = |name: &str, description: &str, types: &[&str], owner: Arc<dyn Owner>| {
            let definition = ResourceType {
                name: name.to_owned(),
                description: description.to_owned(),
                dictionary_types: types.iter().map(|&name| name.to_owned()).collect(),
                ..ResourceType::default()
            };
            directory.register(definition, owner);
        };
        register(
            HOST,
            "A machine or a local host",
            &[HOST_DEFINITIONS],
            Arc::new(Hosts(estate.clone())),
        );
        register(
            HOST_GROUP,
            "Hosts of one cluster, which inherit its tags",
            &["Howdah::HostGroup", HOST_DEFINITIONS, "OS::Nova::Aggregate"],
            Arc::new(Groups(estate.clone())),
        );
        register(
            CLUSTER,
            "Hosts, with the services that run on them",
            &["Howdah::Cluster"],
            Arc::new(Clusters(estate.clone())),
        );
        register(
            SERVICE,
            "A pack, deployed in a cluster",
            &["Howdah::Service"],
            Arc::new(Services(estate.clone())),
        );
        let (records, bundled) = (records.clone(), bundled.clone());
        register(
            PACK,
            "One version of a kind of service",
            &["Howdah::Pack"],
            Arc::new(Packs { records, bundled }),
        );
        estate
    }
}

/// What an [`Owner`]'s methods return.
type Answer<'a, T> = Pending<'a, howdah_capabilities::Result<T>>;

fn answer<'a, T: 'a>(work: impl Future<Output = Result<T>> + Send + 'a) -> Answer<'a, T> {
    Box::pin(async { work.await.map_err(|error| Problem::from(error).into()) })
}

/// Those that have a value.
fn known_to_howdah<const N: usize>(keys: [(&str, Value); N]) -> BTreeMap<String, Given> {
    let is_known = |value: &Value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty);
    let known = keys.into_iter().filter(|(_, value)| is_known(value));
    (known.map(|(key, value)| (key.to_owned(), Given::by(Origin::Howdah, value)))).collect()
}
