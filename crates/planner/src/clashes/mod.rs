//! Checks that roles fit together on their hosts, and that none walks away from its data.

mod clusters;
mod data;
mod forgotten;
mod links;
mod moves;
mod objects;
mod premises;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;

use howdah_model::{Diagnostics, HostName, RoleType, Sid};

pub(crate) use self::moves::matching_dirs;
use crate::places::Places;
use crate::render::Rendered;
use crate::{ClusterState, Host, Instance, Packs, Service, Snapshot};

pub(crate) struct Clashes<'a> {
    pub state: &'a ClusterState,
    pub packs: &'a Packs,
    pub rendered: &'a Rendered,
    pub snapshot: &'a Snapshot,
    pub places: &'a Places<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FileSystem<'a> {
    /// All of a server's local hosts share one.
    Local,
    Of(&'a HostName),
}

impl<'a> FileSystem<'a> {
    fn of(host: &'a Host) -> Self {
        if !host.local || host.root == Path::new("/") {
            Self::Of(&host.name)
        } else {
            Self::Local
        }
    }
}

/// An item that gives a role one of its ports.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PortItem<'a> {
    sid: &'a Sid,
    role_type: &'a RoleType,
    /// Of a role that a host can carry several of.
    group: Option<&'a str>,
    name: &'a str,
}

impl fmt::Display for PortItem<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "`{}` of {} {}",
            self.name, self.sid, self.role_type
        )?;
        self.group
            .map_or(Ok(()), |group| write!(formatter, " in {group}"))
    }
}

impl<'a> Clashes<'a> {
    pub(crate) fn check(&self, diagnostics: &mut Diagnostics) {
        self.check_ports(diagnostics);
        self.check_files(diagnostics);
        self.check_links(diagnostics);
        self.check_objects(diagnostics);
        self.check_shared_data(diagnostics);
        self.check_other_projects_data(diagnostics);
        self.check_abandoned_data(diagnostics);
        self.check_forgotten_data(diagnostics);
        self.check_moves(diagnostics);
    }

    fn check_ports(&self, diagnostics: &mut Diagnostics) {
        let mut owners = HashMap::new();
        // One report for each pair of items, however many hosts have both.
        let mut clashes: BTreeMap<_, Vec<&HostName>> = BTreeMap::new();
        for (service, instance) in self.state.instances() {
            for (item, port) in self.ports_of(service, instance) {
                let owner = *owners.entry((&instance.host, port)).or_insert(item);
                if owner != item {
                    clashes
                        .entry((owner, item, port))
                        .or_default()
                        .push(&instance.host);
                }
            }
        }
        for ((first, second, port), hosts) in clashes {
            let service = |item: PortItem<'_>| self.state.service(item.sid.as_str());
            let set_at = |item| self.places.setting(service(item)?, item.name);
            let place = set_at(second)
                .or(set_at(first))
                .or(service(second).map(|service| self.places.service(service)));
            let hosts = match hosts.len() - 1 {
                0 => hosts[0].to_string(),
                more => format!("{} and {more} more", hosts[0]),
            };
            let message = format!("{first} and {second} are both port {port} on {hosts}");
            diagnostics
                .error(place.unwrap_or(self.places.fallback), "port-clash", message)
                .hint("give one of them another port");
        }
    }

    fn ports_of(
        &self,
        service: &'a Service,
        instance: &'a Instance,
    ) -> impl Iterator<Item = (PortItem<'a>, u16)> {
        let role = self.packs[&service.pack.digest].role(instance.role_type.as_str());
        let declared = role.into_iter().flat_map(|role| &role.ports);
        let is_multiple = role.is_some_and(|role| role.multi_instance);
        declared.filter_map(move |(endpoint, name)| {
            let item = PortItem {
                sid: &service.sid,
                role_type: &instance.role_type,
                group: instance.group.as_deref().filter(|_| is_multiple),
                name,
            };
            Some((item, *instance.endpoints.get(endpoint)?))
        })
    }

    fn check_files(&self, diagnostics: &mut Diagnostics) {
        let mut writers = BTreeMap::new();
        for (service, instance) in self.state.instances() {
            let host = &self.state.hosts[&instance.host];
            for file in self.rendered.roles[&instance.id].files() {
                let (first_host, first) = *writers
                    .entry((FileSystem::of(host), &file.path))
                    .or_insert((&host.name, file));
                if (first.content, first.mode) == (file.content, file.mode) {
                    continue;
                }
                let message = format!(
                    "{} on {first_host} and {} on {} write different files to {}",
                    first.service,
                    service.sid,
                    host.name,
                    file.path.display()
                );
                let place = self.places.directory(service, &file.path);
                diagnostics
                    .error(
                        place.unwrap_or(self.places.service(service)),
                        "file-clash",
                        message,
                    )
                    .hint("give each its own path");
            }
        }
    }
}
