//! The data model that templates see.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use howdah_ftl::{Hash, Value};
use howdah_model::{PackName, RoleType, Sid};
use howdah_pack::{Item, NodeMount, Pack, Role};

use super::host_files;
use super::secrets::guards_secrets;
use super::tls;
use super::user::separate_user;
use super::view::{View, texts};
use crate::reach::Located;
use crate::{At, ClusterState, Host, Instance, Packs, Service};

/// Of an instance's folders below their host's root. A plan makes them many times over.
const USUAL_PATH_BYTES: usize = 48;

/// Which values a model shows.
#[derive(Clone, Copy)]
pub(crate) enum Lens<'a> {
    Real,
    /// With a mask for each secret. What renders differently through it depends on a secret.
    Masked,
    /// With items outside this role's scope held at their recommendations, and every instance in
    /// service. What renders alike through it is no reason to restart the role.
    Role(&'a RoleType),
}

impl Lens<'_> {
    pub(super) fn text(self, value: &crate::Value) -> &str {
        match self {
            Self::Masked => value.shown(),
            Self::Real | Self::Role(_) => &value.text,
        }
    }

    pub(super) fn value<'s>(
        self,
        service: &'s Service,
        item: &Item,
        at: At<'_>,
    ) -> Option<&'s crate::Value> {
        match self {
            Self::Role(role_type) if !item.affects(role_type) => {
                service.recommendation(item, at).or(service.value(item, at))
            }
            _ => service.value(item, at),
        }
    }

    /// A scope says nothing of another service's items.
    fn outward(self) -> Self {
        match self {
            Self::Masked => Self::Masked,
            Self::Real | Self::Role(_) => Self::Real,
        }
    }
}

/// Where an instance's files lie on its host.
pub(crate) struct Paths {
    pub conf: PathBuf,
    pub data: PathBuf,
    pub log: PathBuf,
    pub run: PathBuf,
    pub software: PathBuf,
}

impl Host {
    /// Has a folder for each version of the service.
    pub(crate) fn software_of(&self, service: &Sid) -> PathBuf {
        self.root.join("opt/howdah").join(service.as_str())
    }
}

impl Paths {
    pub(crate) fn new(host: &Host, service: &Service, pack: &Pack, instance: &Instance) -> Self {
        // Processes that share a host must not share these. A container's pack names its own.
        let has_own = |role: &Role| role.multi_instance && role.command.is_some();
        let role = pack.role(instance.role_type.as_str());
        let group = instance
            .group
            .as_ref()
            .filter(|_| role.is_some_and(has_own));
        let user = role.and_then(|role| separate_user(host, pack, role));
        let own = |parent: &str, leaf: Option<&str>| {
            let mut dir = PathBuf::with_capacity(host.root.as_os_str().len() + USUAL_PATH_BYTES);
            dir.extend([
                &host.root,
                Path::new(parent),
                Path::new(service.sid.as_str()),
            ]);
            dir.set_extension(user.unwrap_or_default());
            dir.extend(group.map(String::as_str).into_iter().chain(leaf));
            dir
        };
        Self {
            conf: own("etc", Some("conf")),
            data: own("var/lib", None),
            log: own("var/log", None),
            run: own("run", None),
            software: host
                .software_of(&service.sid)
                .join(service.pack.version.as_str()),
        }
    }

    fn hash(&self) -> Hash {
        let paths = [
            ("conf", &self.conf),
            ("data", &self.data),
            ("log", &self.log),
            ("run", &self.run),
            ("software", &self.software),
        ];
        Hash::from_iter(paths.map(|(name, path)| (name, path.to_string_lossy().into_owned())))
    }
}

/// A container finds a host's data directories under other paths, so there are two of each model.
#[derive(Clone)]
pub(crate) struct Sides<T = Hash> {
    /// For what is stored, and what is done on the host.
    pub host: T,
    /// For what the role reads: files and its environment. Absent where it would be the same.
    container: Option<T>,
}

impl<T> Sides<T> {
    pub(crate) fn role(&self) -> &T {
        self.container.as_ref().unwrap_or(&self.host)
    }

    fn map<U>(&self, convert: impl Fn(&T) -> U) -> Sides<U> {
        Sides {
            host: convert(&self.host),
            container: self.container.as_ref().map(convert),
        }
    }
}

/// A view, with its hash for the service as a whole.
#[derive(Clone)]
struct Seen<'a> {
    view: View<'a>,
    whole: Hash,
}

impl<'a> Seen<'a> {
    fn new(view: View<'a>) -> Self {
        let whole = view.hash();
        Self { view, whole }
    }

    fn and_unknown(&self, dependencies: impl Iterator<Item = (&'a str, Hash)>) -> Hash {
        let unknown = self.view.cluster.unknown.iter();
        let unknown = unknown.map(|(name, &exists)| (name.as_str(), Value::Unknown { exists }));
        let known = dependencies.map(|(name, hash)| (name, hash.into()));
        unknown.chain(known).collect()
    }

    fn with_mounts(&self, mounted: BTreeSet<&'a str>) -> Self {
        match mounted.is_empty() {
            true => self.clone(),
            false => Self::new(View {
                mounted,
                ..self.view.clone()
            }),
        }
    }
}

struct Services<'a> {
    own: Seen<'a>,
    dependencies: Vec<(&'a PackName, Seen<'a>)>,
}

impl<'a> Services<'a> {
    fn in_container(&self) -> Option<Self> {
        let pack = self.own.view.pack;
        pack.roles.iter().find_map(Role::only_container)?;
        let dependencies = self.dependencies.iter().map(|(name, other)| {
            let mounted =
                mounted_items(other.view.pack, None).chain(mounted_items(pack, Some(name)));
            (*name, other.with_mounts(mounted.collect()))
        });
        Some(Self {
            own: self.own.with_mounts(mounted_items(pack, None).collect()),
            dependencies: dependencies.collect(),
        })
    }
}

/// The items of a pack, or of one of its dependencies, that the pack's containers mount.
fn mounted_items<'a>(pack: &'a Pack, owner: Option<&'a PackName>) -> impl Iterator<Item = &'a str> {
    let containers = pack.roles.iter().filter_map(Role::only_container);
    containers
        .flat_map(|container| &container.node_mounts)
        .filter(move |NodeMount { dependency, .. }| dependency.as_ref() == owner)
        .map(|mount| mount.item.as_str())
}

/// What all of one service's contexts share. Each context lays a few keys over it.
pub(crate) struct Model<'a> {
    root: Hash,
    services: Sides<Services<'a>>,
}

impl<'a> Model<'a> {
    pub(crate) fn new(
        state: &'a ClusterState,
        packs: &'a Packs,
        service: &'a Service,
        lens: Lens<'a>,
    ) -> Self {
        let mut model = Self::of_host(state, packs, service, lens);
        model.services.container = model.services.host.in_container();
        model
    }

    /// With no container's side, which recommendations do not need.
    pub(crate) fn of_host(
        state: &'a ClusterState,
        packs: &'a Packs,
        service: &'a Service,
        lens: Lens<'a>,
    ) -> Self {
        let realm = state.kdc_of(service, packs).map(|kdc| kdc.realm);
        let viewer = service;
        let see = |Located { cluster, service }, name: &PackName, lens| {
            let pack = &packs[&service.pack.digest];
            Seen::new(View {
                cluster,
                pack,
                service,
                lens,
                realm: cluster.kerberos.clone().or(realm.clone()),
                hides_secrets: guards_secrets(service, viewer, packs),
                mounted: BTreeSet::new(),
                stand_in: pack.stand_in_for(name),
            })
        };
        let dependencies = state.dependencies_of(service, packs).into_iter();
        let dependencies =
            dependencies.map(|(name, other)| (name, see(other, name, lens.outward())));
        let cluster = state;
        let mut root = root_keys(state, lens);
        root.insert("currentRoleGroupsCount", service.groups.len() as u64);
        Self {
            root,
            services: Sides {
                host: Services {
                    own: see(Located { cluster, service }, &service.pack.name, lens),
                    dependencies: dependencies.collect(),
                },
                container: None,
            },
        }
    }

    pub(crate) fn for_service(&self) -> Sides {
        self.services.map(|Services { own, dependencies }| {
            let dependencies = dependencies.iter();
            let dependencies =
                dependencies.map(|(name, other)| (name.as_str(), other.whole.clone()));
            let mut root = Hash::over(&self.root);
            root.insert("service", own.whole.clone());
            root.insert("dependencies", own.and_unknown(dependencies));
            root
        })
    }

    pub(crate) fn for_instance(&self, instance: &Instance) -> Sides {
        let base = self.instance_keys(instance);
        self.services.map(|Services { own, dependencies }| {
            let on_host = At::Host(&instance.host);
            let dependencies = dependencies
                .iter()
                .map(|(name, Seen { view, whole })| (name.as_str(), view.hash_at(whole, on_host)));
            let mut root = Hash::over(&base);
            let mut service = own.view.hash_at(&own.whole, At::Instance(instance));
            service.extend(own.view.kerberos_paths(instance));
            root.insert("service", service);
            root.insert("dependencies", own.and_unknown(dependencies));
            root
        })
    }

    fn instance_keys(&self, instance: &Instance) -> Hash {
        let View {
            cluster,
            pack,
            service,
            lens,
            ..
        } = self.services.host.own.view;
        let host = &cluster.hosts[&instance.host];
        let mut keys = Hash::over(&self.root);
        keys.insert("role.id", instance.identity().0);
        keys.insert("role.ordinal", instance.ordinal);
        if let Some(group) = &instance.group {
            let id = service.group_ids[group];
            keys.insert("roleGroupName", group.as_str());
            keys.insert("role.groupId", id);
            // Packs add this to ports. Removed groups count too, or two groups could get one port.
            keys.insert("currentRoleGroupsCount", id);
        }
        let paths = Paths::new(host, service, pack, instance);
        keys.insert("paths", paths.hash());
        if let Some(certificates) = &service.certificates {
            keys.insert("tls", tls::hash(certificates, &paths, lens));
        }
        keys.extend(host_keys(host));
        keys
    }
}

/// The cluster file's `variables`, over stand-ins for what TDH packs ask of the vendor's manager.
fn root_keys(state: &ClusterState, lens: Lens<'_>) -> Hash {
    let variables = state.variables.iter();
    let variables = variables.map(|(name, value)| (name.as_str(), lens.text(value)));
    let mut root = Hash::from_iter([
        ("current.user", "howdah"),
        (
            "transwarpRepo",
            "http://set-transwarpRepo-under-variables.invalid",
        ),
    ]);
    root.insert("clusterHosts", host_files::for_templates(state));
    let runtime = match state.kubernetes {
        Some(_) => "kubernetes",
        None => "process",
    };
    root.insert("runtime", runtime);
    root.extend(variables.clone());

    let end_points = root.get("managerEndPoints").and_then(Value::as_str);
    let end_points = end_points.unwrap_or_default().split(',').map(str::trim);
    let end_points = Value::from_iter(end_points.filter(|url| !url.is_empty()));
    root.insert("managerEndPoints", end_points);

    let mut manager_info = Hash::from_iter([("AQUILA_PASS", "")]);
    manager_info.extend(
        variables.filter_map(|(name, text)| Some((name.strip_prefix("managerInfo.")?, text))),
    );
    root.insert("managerInfo", manager_info);
    root
}

fn host_keys(host: &Host) -> [(&'static str, Value); 10] {
    let disk = |disk: &howdah_model::Disk| {
        Hash::from_iter([
            ("fs", Value::from(disk.fs.as_str())),
            ("mountPoint", disk.mount_point.as_str().into()),
            ("size", disk.size.into()),
        ])
    };
    let machine_name = match host.local {
        true => host.facts.machine_name.as_str(),
        false => host.name.as_str(),
    };
    [
        ("localhostname", host.name.as_str().into()),
        ("localip", host.address.to_string().into()),
        ("local", host.local.into()),
        ("machineName", machine_name.into()),
        ("node.id", host.id.into()),
        ("node.rackId", host.rack_id.into()),
        ("numCores", host.facts.num_cores.into()),
        ("memBytes", host.facts.mem_bytes.into()),
        ("rcmdMounts", texts(&host.facts.rcmd_mounts)),
        ("disks", host.facts.disks.iter().map(disk).collect()),
    ]
}
