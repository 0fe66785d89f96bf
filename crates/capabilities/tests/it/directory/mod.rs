//! The directory, on a real database.

mod properties;
mod registry;
mod searching;
mod sources;
mod tagging;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use howdah_access::{Access, Principal, Vault};
use howdah_capabilities::Result;
use howdah_capabilities::dictionary::Dictionary;
use howdah_capabilities::directory::{Directory, Given, Owner, Reading, Resource, Seeker};
use howdah_capabilities::index::MemoryIndex;
use howdah_protocol::account::ProjectRole;
use howdah_protocol::dictionary::{DefinitionFile, ImportRequest};
use howdah_protocol::directory::{Origin, ResourceName, ResourceView, Tagged};
use howdah_protocol::error::Problem;
use howdah_protocol::registry::Published;
use howdah_protocol::runtime::Pending;
use howdah_protocol::search::{SearchRequest, SearchResults};
use howdah_store::Store;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::dictionary::{admin, member};

/// A server with the projects `ours` and `theirs`, the outside type `flavor`, and a type of its own
/// that joins as apps will.
struct Server {
    directory: Directory,
    dictionary: Dictionary,
    access: Access,
    apps: Arc<Apps>,
    /// How far its clock has been put on.
    elapsed: Arc<Mutex<Duration>>,
    home: TempDir,
}

#[derive(Default)]
struct Apps {
    present: Mutex<BTreeMap<String, Resource>>,
    absent: Mutex<Vec<(String, String)>>,
    is_broken: Mutex<bool>,
}

impl Owner for Apps {
    fn ids(&self) -> Pending<'_, Result<Vec<String>>> {
        Box::pin(async { Ok(self.present.lock().unwrap().keys().cloned().collect()) })
    }

    fn read<'a>(&'a self, ids: &'a [String]) -> Pending<'a, Result<Reading>> {
        Box::pin(async move {
            if *self.is_broken.lock().unwrap() {
                return Err(Problem::new("internal", "the disk is away").into());
            }
            let present = self.present.lock().unwrap();
            Ok(Reading {
                present: (ids.iter().filter_map(|id| present.get(id)).cloned()).collect(),
                absent: self.absent.lock().unwrap().clone(),
            })
        })
    }

    fn own_keys(&self) -> &'static [(&'static str, &'static str)] {
        &[("gears", "run `howdah app scale`")]
    }
}

impl Server {
    async fn new() -> Self {
        let server = Self::open(tempfile::tempdir().unwrap(), Arc::default()).await;
        for project in ["ours", "theirs"] {
            let project = project.parse().unwrap();
            (server.access.create_project(&admin(), &project).await).unwrap();
        }
        server
            .register(json!({"name": "flavor", "dictionaryTypes": ["OS::Nova::Flavor"]}))
            .await
            .unwrap();
        server
    }

    async fn open(home: TempDir, apps: Arc<Apps>) -> Self {
        let database = home.path().join("db");
        let vault = Vault::for_database(&home.path().join("key"), &database).unwrap();
        let store = Store::open(database).await.unwrap();
        let access = Access::new(store.clone());
        access.bootstrap().await.unwrap();
        let dictionary = Dictionary::open(store.clone(), vault, access.clone());
        let dictionary = dictionary.await.unwrap();
        let (start, elapsed) = (Instant::now(), Arc::new(Mutex::new(Duration::ZERO)));
        let shared = elapsed.clone();
        let clock = Box::new(move || start + *shared.lock().unwrap());
        let index = Arc::new(MemoryIndex::default());
        let directory = Directory::open(store, access.clone(), dictionary.clone(), index, clock);
        let directory = directory.await.unwrap();
        let definition = json!({"name": "app", "dictionaryTypes": ["Howdah::App"]});
        directory.register(read(definition), apps.clone());
        Self {
            directory,
            dictionary,
            access,
            apps,
            elapsed,
            home,
        }
    }

    async fn restart(self) -> Self {
        Self::open(self.home, self.apps).await
    }

    /// Its lineage is its project. With none it is taken away.
    async fn put_app(&self, id: &str, project: Option<&str>) {
        let given = |key: &str, origin, value| (key.to_owned(), Given::by(origin, value));
        let app = project.map(|project| Resource {
            id: id.to_owned(),
            lineage: project.to_owned(),
            name: id.to_owned(),
            project: Some(project.parse().unwrap()),
            capabilities: BTreeMap::from([
                given("language", Origin::Fact, json!("rust")),
                given("tier", Origin::File, json!("web")),
                given("gears", Origin::Howdah, json!(2)),
            ]),
            ..Resource::default()
        });
        match app {
            Some(app) => self.apps.present.lock().unwrap().insert(id.to_owned(), app),
            None => self.apps.present.lock().unwrap().remove(id),
        };
        let name = ResourceName::new("app", id);
        self.directory.announce(&name).await.unwrap();
    }

    async fn define(&self, namespace: Value) {
        let request = ImportRequest {
            files: vec![DefinitionFile {
                file: "test.json".to_owned(),
                text: namespace.to_string(),
            }],
            ..ImportRequest::default()
        };
        self.dictionary.import(&admin(), request).await.unwrap();
    }

    async fn register(&self, definition: Value) -> Result<()> {
        let registered = self
            .directory
            .register_outside(&admin(), read(definition))
            .await;
        registered.map(drop)
    }

    async fn publish(&self, principal: &Principal, publication: Value) -> Result<Published> {
        (self
            .directory
            .publish(principal, "flavor", read(publication)))
        .await
    }

    async fn tag(&self, principal: &Principal, request: Value) -> Result<Tagged> {
        self.directory.tag(principal, read(request)).await
    }

    async fn set(&self, resource: &str, tags: Value) -> Result<Tagged> {
        (self.tag(&admin(), json!({"resources": [resource], "set": tags}))).await
    }

    async fn view(&self, principal: &Principal, name: &str) -> Result<ResourceView> {
        let seeker = Seeker::from(principal.clone());
        self.directory
            .resource(&seeker, &name.parse().unwrap())
            .await
    }

    async fn tags(&self, name: &str) -> Value {
        json!(self.view(&admin(), name).await.unwrap().tags)
    }

    async fn search(&self, seeker: impl Into<Seeker>, query: &str) -> Result<SearchResults> {
        let request: SearchRequest = read(json!({"query": query, "sort": "id"}));
        self.directory.search(&seeker.into(), &request).await
    }

    /// The ids that a query finds, with spaces between them.
    async fn found(&self, seeker: impl Into<Seeker>, query: &str) -> String {
        let hits = self.search(seeker, query).await.unwrap().hits;
        Vec::from_iter(hits.into_iter().map(|hit| hit.document.id)).join(" ")
    }
}

fn viewer(project: &str) -> Principal {
    member(ProjectRole::Viewer, &[project])
}

fn read<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// One that applies to flavors.
fn namespace(name: &str, owner: Option<&str>, properties: Value) -> Value {
    json!({
        "namespace": name, "owner": owner, "properties": properties,
        "visibility": if owner.is_some() { "private" } else { "public" },
        "resource_type_associations": [{"name": "OS::Nova::Flavor", "prefix": "hw:"}],
    })
}
