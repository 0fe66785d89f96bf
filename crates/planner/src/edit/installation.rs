//! Services that are added without a cluster file.
//!
//! Each is an edit that gives the file an entry, and then ordinary edits of that entry. A cluster
//! that begins this way has a file which lists only its hosts.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use howdah_model::cluster_file::ClusterFile;
use howdah_model::{ClusterName, Diagnostic, Diagnostics, HostName, Sid, UserName};
use howdah_pack::{Catalog, Item, Pack, Role, Visibility};
use howdah_protocol::config::{ConfiguredItem, DependencyChoice, NewValue, SettingKey};
use howdah_protocol::install::{NewService, Proposal, ProposedRole, ProposedService};

use super::auth::AuthEdit;
use super::placement::{HostList, PlacementEdit};
use super::{Change, Declaration, Reader, place_of_edits};
use crate::plan::plan_declared;
use crate::resolve::fit::{Candidates, Requirements};
use crate::resolve::{Occasion, groups_of, resolve};
use crate::{ClusterState, Plan, Service, Snapshot, candidates_for};

pub struct Installation {
    pub cluster: ClusterName,
    /// Of a new cluster.
    pub hosts: Vec<HostName>,
    pub services: Vec<AddedService>,
}

pub struct AddedService {
    pub name: Sid,
    pub pack: Arc<Pack>,
    pub wishes: NewService,
    pub needed_by: Option<Sid>,
}

impl Installation {
    /// Every service that the cluster has keeps its pack.
    pub fn plan(&self, user: &UserName, snapshot: &Snapshot) -> Result<Plan, Vec<Diagnostic>> {
        let (snapshot, mut diagnostics) = (self.with_packs(snapshot), Diagnostics::default());
        match self.declare(user, &snapshot, &mut diagnostics) {
            Some((declaration, file)) => {
                plan_declared(None, declaration, &file, &snapshot, diagnostics)
            }
            None => Err(diagnostics.into_sorted()),
        }
    }

    /// The first step of [`Self::plan`], which goes on past mistakes.
    pub fn propose(&self, user: &UserName, snapshot: &Snapshot, language: &str) -> Proposal {
        let (snapshot, mut diagnostics) = (self.with_packs(snapshot), Diagnostics::default());
        let declared = self.declare(user, &snapshot, &mut diagnostics);
        let candidates = (declared.as_ref()).map(|(_, file)| Candidates::in_file(file, &snapshot));
        let resolved = declared.map(|(declaration, file)| {
            let (request, catalog) = (declaration.request(), Catalog::default());
            let (state, _) = resolve(
                &file,
                Occasion::Edit,
                &request,
                &catalog,
                &snapshot,
                &mut diagnostics,
            );
            ClusterState {
                declaration,
                ..state
            }
        });
        let hosts = match &snapshot.state {
            Some(state) => state.hosts.keys().cloned().collect(),
            None => self.hosts.clone(),
        };
        let describe = |added: &AddedService| {
            let mut service = self.describe(added, resolved.as_ref(), &snapshot, language);
            for proposed in &mut service.roles {
                let role = added.pack.role(proposed.role.role_type.as_str());
                if let Some((role, candidates)) = role.zip(candidates.as_ref()) {
                    proposed.refused = added.refusals(role, &hosts, candidates);
                }
            }
            service
        };
        Proposal {
            cluster: self.cluster.clone(),
            services: self.services.iter().map(describe).collect(),
            hosts,
            diagnostics: diagnostics.into_sorted(),
        }
    }

    fn with_packs(&self, snapshot: &Snapshot) -> Snapshot {
        let services = self.services.iter();
        Snapshot {
            added_packs: (services.map(|it| (it.name.clone(), it.pack.clone()))).collect(),
            ..snapshot.clone()
        }
    }

    fn declare(
        &self,
        user: &UserName,
        snapshot: &Snapshot,
        diagnostics: &mut Diagnostics,
    ) -> Option<(Declaration, ClusterFile)> {
        if !diagnostics.passes(|found| self.check_names(snapshot.state.as_ref(), found)) {
            return None;
        }
        let mut declaration = match &snapshot.state {
            Some(last) => last.declaration.clone(),
            None => Declaration::of_hosts(&self.cluster, &self.hosts),
        };
        let mut file = None;
        // Each entry goes before the last, and so they get their ids in the order given.
        for added in self.services.iter().rev() {
            file = Some(declaration.edit(Some(&added.name), added.changes(), user, diagnostics)?);
        }
        Some((declaration, file?))
    }

    fn check_names(&self, last: Option<&ClusterState>, diagnostics: &mut Diagnostics) {
        let place = place_of_edits();
        for (position, AddedService { name, .. }) in self.services.iter().enumerate() {
            let mut former = last.iter().flat_map(|last| &last.former_services);
            if last.is_some_and(|last| last.service(name.as_str()).is_some())
                || self.services[..position].iter().any(|it| it.name == *name)
            {
                let message = format!("cluster {} has a service {name} already", self.cluster);
                (diagnostics.error(&place, "repeated-service", message))
                    .hint("choose another name");
            } else if former.any(|old| old.sid == *name && !old.is_erased()) {
                let message = format!("the data of a removed service {name} is still there");
                diagnostics
                    .error(&place, "repeated-service", message)
                    .hint(format!(
                        "choose another name, or bring it back with `howdah restore {name}`"
                    ));
            }
        }
    }

    /// A service that has a mistake is not in `state`, and is described by what was asked for.
    fn describe(
        &self,
        added: &AddedService,
        state: Option<&ClusterState>,
        snapshot: &Snapshot,
        language: &str,
    ) -> ProposedService {
        let AddedService {
            name, pack, wishes, ..
        } = added;
        let service = state.and_then(|state| state.service(name.as_str()));
        let texts = pack.texts(language);
        let dependencies = pack.dependencies.iter().map(|dependency| {
            let wanted = &dependency.name;
            let clusters = snapshot.state.iter().chain(&snapshot.neighbours);
            let mut candidates =
                candidates_for(wanted, &self.cluster, name, clusters, &snapshot.packs);
            let fellows = self.services.iter();
            let fellows = fellows.filter(|other| other.name != *name && other.pack.can_be(wanted));
            candidates.extend(fellows.map(|other| other.name.to_string()));
            let only =
                || (!dependency.optional && candidates.len() == 1).then(|| candidates[0].clone());
            DependencyChoice {
                dependency: dependency.details(&texts),
                chosen: match service {
                    Some(service) => service.dependencies.get(wanted).map(ToString::to_string),
                    None => wishes
                        .dependencies
                        .get(wanted)
                        .cloned()
                        .unwrap_or_else(only),
                },
                candidates,
            }
        });
        let roles = pack.roles.iter().filter(|role| !added.excludes(role));
        let reader = Reader {
            is_admin: true,
            host: None,
            language,
        };
        let mut configured = (state.zip(service))
            .map(|(state, service)| reader.config(state, service, pack).items)
            .unwrap_or_default();
        let items = added.items_to_ask().map(|item| {
            let known = configured
                .extract_if(.., |it| it.item.name == item.name)
                .next();
            known.unwrap_or_else(|| ConfiguredItem {
                item: item.details(&texts),
                values: Vec::new(),
            })
        });
        ProposedService {
            name: name.clone(),
            pack: pack.details(language),
            needed_by: added.needed_by.clone(),
            dependencies: dependencies.collect(),
            roles: roles.map(|role| added.placement(role, service)).collect(),
            items: items.collect(),
        }
    }
}

impl AddedService {
    fn changes(&self) -> Vec<Change> {
        let wishes = self.wishes.clone();
        let mut changes = vec![Change::adding(&self.name, &self.pack, &wishes.modules)];
        changes.extend(wishes.auth.map(|auth| Change::Auth(AuthEdit(auth))));
        let dependencies = wishes.dependencies.into_iter();
        changes.extend(dependencies.map(|choice| Change::Dependency(choice.into())));
        changes.extend(wishes.roles.into_iter().map(|(role, hosts)| {
            Change::Placement(PlacementEdit(HostList {
                role,
                role_group: None,
                touched: hosts.iter().cloned().collect(),
                hosts,
            }))
        }));
        let plain = wishes.config.into_iter().zip(iter::repeat(false));
        let secrets = wishes.secrets.into_iter().zip(iter::repeat(true));
        changes.extend(plain.chain(secrets).map(|((name, value), secret)| {
            let key = SettingKey {
                name,
                ..SettingKey::default()
            };
            Change::Setting(NewValue { key, value, secret }.into())
        }));
        changes
    }

    fn excludes(&self, role: &Role) -> bool {
        self.pack.modules.iter().any(|module| {
            let chosen = self.wishes.modules.get(&module.name);
            let edition = chosen.and_then(|name| module.edition(name));
            let excluded = &edition.unwrap_or(&module.editions[0]).excluded_roles;
            excluded.iter().any(|name| name.value == role.name)
        })
    }

    fn placement(&self, role: &Role, service: Option<&Service>) -> ProposedRole {
        let hosts = match service {
            Some(service) => (service.instances_of(&role.name).map(|it| it.host.clone())).collect(),
            None => (self.wishes.roles.get(&role.name).cloned()).unwrap_or_default(),
        };
        let groups = service.map_or(1, |it| groups_of(&self.pack, role, &it.groups).len());
        ProposedRole {
            role: role.details(),
            hosts,
            automatic: groups != 1 || role.placement.companion_of().is_some(),
            refused: BTreeMap::new(),
        }
    }

    fn refusals(
        &self,
        role: &Role,
        hosts: &[HostName],
        candidates: &Candidates,
    ) -> BTreeMap<HostName, String> {
        let follows =
            |other: &Role| !self.excludes(other) && !self.wishes.roles.contains_key(&other.name);
        let requirements = Requirements::in_pack(&self.pack, role, follows);
        let verdicts = (hosts.iter()).filter_map(|host| candidates.objection(host, &requirements));
        verdicts.map(|it| (it.host.clone(), it.reason())).collect()
    }

    fn items_to_ask(&self) -> impl Iterator<Item = &Item> {
        let first = &self.pack.about.first_wizard_configs;
        self.pack.items.iter().filter(move |item| {
            !matches!(item.visibility, Visibility::Hidden | Visibility::Indirect)
                && (item.recommendation.is_none() || first.iter().any(|it| it.value == item.name))
        })
    }
}
