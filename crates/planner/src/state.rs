//! What has been decided about a cluster. This is stored data: see docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::path::PathBuf;
use std::{fmt, iter};

use howdah_model::cluster_file::{Auth, Kubernetes, Maintenance, Realm};
use howdah_model::{
    ClusterName, Digest, HostFacts, HostName, MASK, PackName, RoleId, RoleType, Sid, Version,
};
use howdah_pack::{Nodes, Pack, Role, Run};
use howdah_protocol::data::Doomed;
use howdah_protocol::role::RoleKey;
use howdah_protocol::runtime::KubernetesAccess;
use serde::{Deserialize, Serialize};

use crate::{
    Administrator, Arrival, Certificates, Commission, Declaration, Disposal, Footprint, Key,
    LaunchedFiles, Origin, Postponed, ServiceRef, Transfer, Transition,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterState {
    pub id: i64,
    pub name: ClusterName,
    pub declaration: Declaration,
    #[serde(default, skip_serializing_if = "Postponed::is_empty")]
    pub postponed: Postponed,
    #[serde(default, skip_serializing_if = "LaunchedFiles::is_empty")]
    pub launched_files: LaunchedFiles,
    /// Absent where roles run as processes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<Kubernetes>,
    /// The last that a command has handed over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubernetes_access: Option<KubernetesAccess>,
    #[serde(default, skip_serializing_if = "Footprint::is_empty")]
    pub footprint: Footprint,
    /// Goes into the revisions that Kubernetes shows, so that no one can test a password on them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub salt: Option<Digest>,
    #[serde(with = "crate::stored_hosts")]
    pub hosts: BTreeMap<HostName, Host>,
    /// Each comes after those it depends on.
    pub services: Vec<Service>,
    pub variables: BTreeMap<String, Value>,
    pub kerberos: Option<Realm>,
    #[serde(default)]
    pub kerberos_admin: Option<Administrator>,
    /// Of every principal that a service has or had, by its full name.
    #[serde(default)]
    pub keys: BTreeMap<String, Key>,
    /// The services of other clusters that its templates see, as they were when it was planned.
    pub borrowed: Vec<ClusterState>,
    /// Only in lint's samples: dependencies with no pack at hand, and whether each is surely there.
    #[serde(skip)]
    pub unknown: BTreeMap<PackName, bool>,
    /// Removal keeps data. Whatever comes back finds it with its old ids and generated secrets.
    #[serde(with = "crate::stored_hosts")]
    pub former_hosts: BTreeMap<HostName, Host>,
    pub former_services: Vec<Service>,
    /// Ids up to this have been given out, even if a recovery has not found their instances.
    #[serde(default)]
    pub role_id_floor: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    pub id: i64,
    pub name: HostName,
    pub address: IpAddr,
    pub local: bool,
    /// The directory under which its paths lie.
    pub root: PathBuf,
    pub rack: String,
    pub rack_id: i64,
    pub groups: Vec<String>,
    pub tags: BTreeMap<String, String>,
    pub facts: HostFacts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<Maintenance>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    pub id: i64,
    pub sid: Sid,
    pub pack: PackRef,
    /// Absent if it has never changed its version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transition: Option<Transition>,
    /// The time that its templates see, so that a file renders alike every time.
    pub created_at: i64,
    pub dependencies: BTreeMap<PackName, ServiceRef>,
    pub auth: Auth,
    pub plugins: Vec<String>,
    /// The edition of each module.
    pub modules: BTreeMap<String, String>,
    /// By role type, in place of its pack's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<RoleType, String>,
    /// Its role groups' names, in id order.
    pub groups: Vec<String>,
    pub group_ids: BTreeMap<String, i64>,
    /// By role group, the values that its pack lists under `others`.
    pub group_values: BTreeMap<String, BTreeMap<String, Value>>,
    /// In the order of [`Instance::identity`].
    pub instances: Vec<Instance>,
    pub former_instances: Vec<Instance>,
    pub set: Layer,
    pub set_by_host: BTreeMap<HostName, Layer>,
    /// The settings of a role group, for its instances that can share a host with another's.
    pub set_by_instance: BTreeMap<RoleId, Layer>,
    pub recommended: BTreeMap<String, Value>,
    pub recommended_by_host: BTreeMap<HostName, BTreeMap<String, Value>>,
    pub recommended_by_instance: BTreeMap<RoleId, BTreeMap<String, Value>>,
    /// Items whose recommendation failed, so that what the user had set was stored in its place.
    pub unrecommended: BTreeSet<String>,
    /// By stage, how often its steps have fallen due.
    pub rounds: BTreeMap<String, u64>,
    /// The instances that went through Bootstrap under an earlier pack.
    pub veterans: BTreeSet<RoleId>,
    /// The instances that had been installed by hand, and so need no Bootstrap.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub adopted: BTreeSet<RoleId>,
    /// For as long as its pack asks for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificates: Option<Certificates>,
    /// Only for a former service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackRef {
    pub name: PackName,
    pub version: Version,
    pub digest: Digest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub id: RoleId,
    pub role_type: RoleType,
    /// From 1 within its role type.
    pub ordinal: i64,
    pub host: HostName,
    pub group: Option<String>,
    pub arrival: Arrival,
    /// See [`Self::identity`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_as: Option<RoleId>,
    /// Present if it begins with a copy of another's data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transfer: Option<Transfer>,
    #[serde(default, skip_serializing_if = "Commission::is_untouched")]
    pub commission: Commission,
    /// Whether its host was away or in maintenance for the last plan, which then had no task for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub left_alone: bool,
    /// Only for a former member of a quorum: it goes once those that stay have every write.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lingers: bool,
    /// Orders the times when its service's instances left with data. 0 if it never has.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub departure: u64,
    /// The revision that it should run; absent if it has no process.
    pub revision: Option<Digest>,
    /// Absent unless it runs on Kubernetes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod: Option<Pod>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub membership: Option<Membership>,
    pub endpoints: BTreeMap<String, u16>,
    pub data_dirs: Vec<PathBuf>,
    /// Its pack's `deleteOpCleanDirs`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clean_dirs: Vec<Doomed>,
    /// Only for a former instance whose data has been deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disposal: Option<Disposal>,
    /// Only for a former instance: all that was set for it when it left.
    pub last_settings: Layer,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// Where an instance's pod comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Pod {
    /// A Deployment that Howdah makes.
    Member,
    /// Its pack's own manifests. It is known by its labels and its node.
    Declared,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    pub deployment: String,
    /// Of its pod's template and Secret.
    pub shape: Digest,
    /// Of all that it reads.
    pub latest: Digest,
    /// `latest`, as it was when it last changed for another reason than a scale-out.
    pub revision: Digest,
}

/// What a user has set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub items: BTreeMap<String, Value>,
    /// Free keys, by file.
    pub files: BTreeMap<String, BTreeMap<String, Value>>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    pub text: String,
    pub secret: bool,
}

impl ClusterState {
    pub(crate) fn empty(id: i64, name: ClusterName) -> Self {
        Self {
            id,
            kubernetes: None,
            kubernetes_access: None,
            footprint: Footprint::default(),
            salt: None,
            kerberos: None,
            kerberos_admin: None,
            keys: BTreeMap::new(),
            borrowed: Vec::new(),
            unknown: BTreeMap::new(),
            name,
            declaration: Declaration::default(),
            postponed: Postponed::default(),
            launched_files: LaunchedFiles::default(),
            hosts: BTreeMap::new(),
            services: Vec::new(),
            variables: BTreeMap::new(),
            former_hosts: BTreeMap::new(),
            former_services: Vec::new(),
            role_id_floor: 0,
        }
    }

    pub fn service(&self, sid: &str) -> Option<&Service> {
        self.services
            .iter()
            .find(|service| service.sid.as_str() == sid)
    }

    pub(crate) fn last_role_id(&self) -> i64 {
        let instances = self.all_services().flat_map(Service::all_instances);
        (instances.map(|instance| instance.id.0)).fold(self.role_id_floor, i64::max)
    }

    /// Of its present, former and borrowed services.
    pub fn pack_digests(&self) -> impl Iterator<Item = Digest> {
        let borrowed = self.borrowed.iter().flat_map(|other| &other.services);
        let services = self.all_services().chain(borrowed);
        services.flat_map(Service::packs).map(|pack| pack.digest)
    }

    pub fn is_local(&self) -> bool {
        self.hosts.values().all(|host| host.local)
    }

    /// Its local hosts' roots, and every directory that a present or former role keeps data in there.
    pub fn local_directories(&self) -> impl Iterator<Item = &PathBuf> {
        let instances = self.instances().chain(self.former_instances());
        let instances = instances.filter(|(_, instance)| self.is_on_local_host(instance));
        let roots = (self.all_hosts().filter(|host| host.local)).map(|host| &host.root);
        roots.chain(instances.flat_map(|(_, instance)| &instance.data_dirs))
    }

    pub(crate) fn is_on_local_host(&self, instance: &Instance) -> bool {
        let host = (self.hosts.get(&instance.host)).or(self.former_hosts.get(&instance.host));
        host.is_some_and(|host| host.local)
    }

    /// Where its present and former roles keep data on a real host.
    pub fn directories_on(&self, host: &HostName) -> Vec<PathBuf> {
        self.directories_of(self.instances().chain(self.former_instances()), host)
    }

    /// Where its present roles keep data on a real host.
    pub fn directories_in_use_on(&self, host: &HostName) -> Vec<PathBuf> {
        self.directories_of(self.instances(), host)
    }

    fn directories_of<'a>(
        &self,
        instances: impl Iterator<Item = (&'a Service, &'a Instance)>,
        host: &HostName,
    ) -> Vec<PathBuf> {
        let mut known = self.all_hosts();
        let Some(host) = known.find(|known| !known.local && known.name.matches(host.as_str()))
        else {
            return Vec::new();
        };
        let mut directories = BTreeSet::new();
        for (service, instance) in instances.filter(|(_, instance)| instance.host == host.name) {
            directories.insert(host.root.join("var/lib").join(service.sid.as_str()));
            directories.extend(instance.data_dirs.iter().cloned());
        }
        Vec::from_iter(directories)
    }

    /// Present and former hosts.
    pub fn all_hosts(&self) -> impl Iterator<Item = &Host> {
        self.hosts.values().chain(self.former_hosts.values())
    }

    pub fn all_services(&self) -> impl Iterator<Item = &Service> {
        self.services.iter().chain(&self.former_services)
    }

    pub fn instances(&self) -> impl Iterator<Item = (&Service, &Instance)> {
        let services = self.services.iter();
        services.flat_map(|service| iter::repeat(service).zip(&service.instances))
    }

    /// Those removed alone, and those removed with their service.
    pub fn former_instances(&self) -> impl Iterator<Item = (&Service, &Instance)> {
        let alone = self
            .services
            .iter()
            .flat_map(|service| iter::repeat(service).zip(&service.former_instances));
        let with_service = self
            .former_services
            .iter()
            .flat_map(|service| iter::repeat(service).zip(service.all_instances()));
        alone.chain(with_service)
    }
}

impl Service {
    /// Its own, and that of the version that it last left.
    pub(crate) fn packs(&self) -> impl Iterator<Item = &PackRef> {
        iter::once(&self.pack).chain(self.transition.iter().map(|it| &it.from))
    }

    /// The module whose chosen edition leaves that role out.
    pub(crate) fn excluder_of<'a>(&self, pack: &'a Pack, role_type: &RoleType) -> Option<&'a str> {
        let excluding = pack.modules.iter().find(|module| {
            let edition = self.modules.get(&module.name);
            let edition = edition.and_then(|name| module.edition(name));
            let mut excluded = edition
                .into_iter()
                .flat_map(|edition| &edition.excluded_roles);
            excluded.any(|excluded| excluded.value == *role_type)
        });
        Some(&excluding?.name)
    }

    /// One of its present instances.
    pub(crate) fn instance(&self, id: RoleId) -> Option<&Instance> {
        // Only one that has moved or was adopted has another identity than its id.
        let position = self.instances.binary_search_by_key(&id, Instance::identity);
        let usual = position.ok().map(|position| &self.instances[position]);
        (usual.into_iter().chain(&self.instances)).find(|one| one.id == id)
    }

    pub(crate) fn instances_of(&self, role_type: &RoleType) -> impl Iterator<Item = &Instance> {
        self.instances
            .iter()
            .filter(move |instance| instance.role_type == *role_type)
    }

    pub(crate) fn key_of(&self, instance: &Instance) -> RoleKey {
        RoleKey {
            id: instance.id,
            service: self.sid.clone(),
            role_type: instance.role_type.clone(),
        }
    }

    pub(crate) fn has_pods_of(&self, role: &Role) -> bool {
        self.instances_of(&role.name).any(|one| one.pod.is_some())
    }

    /// Whether a role's own operations, and nothing else, start and stop it.
    pub(crate) fn scripts(&self, role: &Role) -> bool {
        role.is_scripted() && !self.has_pods_of(role)
    }

    /// The instances on which a task group acts.
    pub(crate) fn chosen(
        &self,
        role_type: &RoleType,
        nodes: Nodes,
    ) -> impl Iterator<Item = &Instance> {
        let mut all = self.instances_of(role_type);
        let (skip, take) = match nodes {
            Nodes::Each => (0, usize::MAX),
            Nodes::First => (all.position(|one| !one.left_alone).unwrap_or(0), 1),
            Nodes::Rest => (1, usize::MAX),
        };
        self.instances_of(role_type).skip(skip).take(take)
    }

    /// Whether it is among the [`Self::chosen`] of its role.
    pub(crate) fn is_chosen(&self, instance: &Instance, nodes: Nodes) -> bool {
        let is_it = |one: &Instance| one.id == instance.id;
        match nodes {
            Nodes::Each => true,
            Nodes::First => self.chosen(&instance.role_type, nodes).any(is_it),
            Nodes::Rest => !self.instances_of(&instance.role_type).take(1).any(is_it),
        }
    }

    /// Present and former instances.
    pub(crate) fn all_instances(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().chain(&self.former_instances)
    }

    /// Recorded once it has been healthy, and so may hold data.
    pub(crate) fn served_milestone(&self) -> String {
        format!("{}/served", self.id)
    }

    /// What a host knows its run-once step by.
    pub(crate) fn once_key(&self, run: &Run) -> String {
        format!("{}/{}", self.sid, run.name.as_deref().unwrap_or_default())
    }

    /// Recorded when its run-once step of that name is done.
    pub(crate) fn once_milestone(&self, step: &str) -> String {
        format!("{}/once/{step}", self.id)
    }
}

impl Instance {
    /// The id that templates see. It goes with the data when an instance moves or is adopted.
    pub fn identity(&self) -> RoleId {
        self.known_as.unwrap_or(self.id)
    }
}

impl Layer {
    pub(crate) fn merge(&mut self, stronger: &Self) {
        self.items.extend(stronger.items.clone());
        for (file, keys) in &stronger.files {
            let own = self.files.entry(file.clone()).or_default();
            own.extend(keys.clone());
        }
    }
}

impl Value {
    /// Unicode sets this character aside for a program's internal use.
    pub(crate) const UNKNOWN_TEXT: &str = "\u{FDD0}";

    /// Only in lint's samples: a value that could not be computed.
    pub(crate) fn unknown() -> Self {
        Self {
            text: Self::UNKNOWN_TEXT.to_owned(),
            secret: false,
        }
    }

    pub fn shown(&self) -> &str {
        if self.secret { MASK } else { &self.text }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(formatter)
    }
}
