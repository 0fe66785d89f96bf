//! Puts role instances on hosts. An instance that exists stays where it is, with its ids.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use howdah_model::cluster_file::{ClusterFile, ServiceEntry};
use howdah_model::{Diagnostics, HostName, RoleId, RoleType, Sid};
use howdah_pack::Role;

use super::choice::Choice;
use super::fit::{Candidates, Requirements};
use super::groups::{check_assignments, check_required_values, groups_of, name_groups};
use super::slot::{Slot, competes};
use super::{Hosts, Occasion, Request, Wanted};
use crate::adoption::Identities;
use crate::{Instance, Service};

pub(super) struct Placer<'a> {
    pub request: &'a Request<'a>,
    pub hosts: &'a Hosts,
    last_role_id: i64,
    /// The role types placed so far, of every service.
    carried: HashMap<HostName, Vec<RoleType>>,
    /// A plan with no requirements needs neither of these.
    candidates: OnceCell<Candidates>,
    earlier_file: OnceCell<Option<ClusterFile>>,
}

impl Service {
    /// Whether it has a role that stands in for this one, unless the file places both.
    pub(crate) fn does_without(&self, role: &Role) -> bool {
        (self.instances.iter()).any(|one| role.placement.unless.contains(&one.role_type))
    }
}

impl<'a> Placer<'a> {
    pub(super) fn new(request: &'a Request<'a>, hosts: &'a Hosts) -> Self {
        Self {
            request,
            hosts,
            last_role_id: request.last.last_role_id(),
            carried: HashMap::new(),
            candidates: OnceCell::new(),
            earlier_file: OnceCell::new(),
        }
    }

    pub(super) fn place(
        &mut self,
        wanted: &Wanted<'_>,
        service: &mut Service,
        diagnostics: &mut Diagnostics,
    ) {
        name_groups(wanted, service);
        check_assignments(wanted, service, diagnostics);
        check_required_values(wanted, service, diagnostics);
        let groups = service.groups.clone();
        let mut roles: Vec<&Role> = wanted.pack.roles.iter().collect();
        roles.retain(|role| service.excluder_of(&wanted.pack, &role.name).is_none());
        // Some go by where others are.
        roles.sort_by_key(|Role { placement, .. }| {
            (
                placement.companion_of().is_some(),
                !placement.unless.is_empty(),
            )
        });
        // Every known instance counts as former until it is placed again.
        service.former_instances = wanted
            .last
            .into_iter()
            .flat_map(Service::all_instances)
            .cloned()
            .collect();
        for role in roles {
            for group in groups_of(&wanted.pack, role, &groups) {
                let slot = Slot::new(role, group, wanted.last, service);
                let hosts = Choice::new(self, wanted, &slot, service).make(service, diagnostics);
                self.fill(&slot, &hosts, service);
            }
        }
        service.instances.sort_by_key(|instance| instance.id);
        service.former_instances.sort_by_key(|instance| instance.id);
    }

    fn fill(&mut self, slot: &Slot<'_>, hosts: &[HostName], service: &mut Service) {
        let role_type = &slot.role.name;
        let of_type = service
            .all_instances()
            .filter(|instance| instance.role_type == *role_type);
        let mut last_ordinal = of_type.map(|instance| instance.ordinal).max().unwrap_or(0);
        let mut identities = Identities::after(service.all_instances().map(Instance::identity));
        let known = service
            .former_instances
            .extract_if(.., |old| competes(slot.role, slot.group, old));
        let mut known: BTreeMap<_, _> = known.map(|old| (old.host.clone(), old)).collect();
        for host in hosts {
            let old = known.remove(host);
            let (id, ordinal, known_as) = match &old {
                Some(old) => (old.id, old.ordinal, old.known_as),
                None => {
                    self.last_role_id += 1;
                    last_ordinal += 1;
                    let id = RoleId(self.last_role_id);
                    (id, last_ordinal, identities.alias_for(id))
                }
            };
            self.carried
                .entry(host.clone())
                .or_default()
                .push(role_type.clone());
            service.instances.push(Instance {
                arrival: Default::default(),
                known_as,
                transfer: old.as_ref().and_then(|old| old.transfer),
                commission: old.as_ref().map(|old| old.commission).unwrap_or_default(),
                left_alone: false,
                lingers: false,
                departure: old.as_ref().map_or(0, |old| old.departure),
                id,
                role_type: role_type.clone(),
                ordinal,
                host: host.clone(),
                group: slot.group.map(String::from),
                revision: None,
                pod: None,
                membership: None,
                endpoints: BTreeMap::new(),
                data_dirs: Vec::new(),
                clean_dirs: Vec::new(),
                disposal: None,
                last_settings: Default::default(),
            });
        }
        service.former_instances.extend(known.into_values());
    }

    pub(super) fn roles_on(&self, host: &HostName) -> &[RoleType] {
        self.carried.get(host).map_or(&[], Vec::as_slice)
    }

    pub(super) fn candidates(&self) -> &Candidates {
        (self.candidates).get_or_init(|| Candidates::new(self.request, self.hosts))
    }

    pub(super) fn requirements<'w>(
        &self,
        wanted: &'w Wanted<'w>,
        role: &'w Role,
        group: Option<&str>,
        service: &Service,
    ) -> Requirements<'w> {
        let all = Requirements::of((&wanted.pack, role, group), wanted.entry, service);
        match self.request.snapshot.is_sample {
            true => Requirements {
                stated: all.stated,
                ..Requirements::default()
            },
            false => all,
        }
    }

    pub(super) fn can_take(&self, host: &HostName, requirements: &Requirements<'_>) -> bool {
        requirements.is_empty() || self.candidates().objection(host, requirements).is_none()
    }

    /// In the file that was last applied.
    pub(super) fn earlier_entry(&self, sid: &Sid) -> Option<&ServiceEntry> {
        let read = || self.request.last.declaration.edited_file();
        let file = self.earlier_file.get_or_init(read).as_ref()?;
        file.services.iter().find(|it| it.sid.value == *sid)
    }

    /// Whether this is an edit, and the role had been placed before it.
    pub(super) fn leaves_as_it_is(&self, wanted: &Wanted<'_>, role: &Role) -> bool {
        let had_it = |last: &Service| {
            let pack = self.request.snapshot.packs.get(&last.pack.digest);
            pack.is_some_and(|it| it.role(role.name.as_str()).is_some()) && !last.does_without(role)
        };
        self.request.occasion == Occasion::Edit && wanted.last.is_some_and(had_it)
    }
}
