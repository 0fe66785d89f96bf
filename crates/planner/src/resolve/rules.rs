//! Checks a placement against its pack's validation and suggestions.

use std::collections::BTreeSet;

use howdah_model::cluster_file::Auth;
use howdah_model::{Diagnostics, HostName, Place, RoleType, Severity};
use howdah_pack::{Criterion, PlacementRules, Precondition, Role, RoleGroup};

use super::Wanted;
use super::fit::Requirements;
use super::groups::groups_of;
use super::placement::Placer;
use crate::{ClusterState, Service};

pub(super) fn check(
    placer: &Placer<'_>,
    wanted: &Wanted<'_>,
    service: &Service,
    state: &ClusterState,
    diagnostics: &mut Diagnostics,
) {
    let checker = Checker {
        placer,
        wanted,
        service,
        state,
    };
    for (position, kind) in wanted.pack.role_groups.iter().enumerate() {
        checker.check_group_count(position, kind, diagnostics);
    }
    let is_placed = |role: &&Role| service.excluder_of(&wanted.pack, &role.name).is_none();
    for role in wanted.pack.roles.iter().filter(is_placed) {
        for group in groups_of(&wanted.pack, role, &service.groups) {
            checker.check_role(role, group, diagnostics);
        }
    }
}

/// What a service has, and what its pack asks for instead.
struct Breach {
    found: String,
    asked: String,
}

struct Checker<'a> {
    placer: &'a Placer<'a>,
    wanted: &'a Wanted<'a>,
    service: &'a Service,
    state: &'a ClusterState,
}

impl Checker<'_> {
    fn apply(
        &self,
        rules: &PlacementRules,
        place: &Place,
        diagnostics: &mut Diagnostics,
        breach: impl Fn(&Criterion) -> Option<Breach>,
    ) {
        for (rules, severity, verb) in [
            (&rules.validation, Severity::Error, "needs"),
            (&rules.suggestion, Severity::Warning, "suggests"),
        ] {
            let applicable = rules
                .iter()
                .filter(|rule| rule.when.as_ref().is_none_or(|when| self.holds(when)));
            let breaches: Vec<_> = applicable
                .filter_map(|rule| Some((breach(&rule.criterion)?, &rule.when)))
                .collect();
            for (Breach { found, asked }, when) in &breaches {
                let reason = match when {
                    Some(Precondition::Kerberos) => " with `auth: kerberos`",
                    _ => "",
                };
                let message = format!(
                    "{} has {found}, but pack {} {verb} {asked}{reason}",
                    self.service.sid, self.wanted.pack.name
                );
                diagnostics
                    .add(severity, place, "placement", message)
                    .hint("change `roles`, or the list of hosts");
            }
            // A refusal says enough.
            if !breaches.is_empty() {
                return;
            }
        }
    }

    fn check_role(&self, role: &Role, group: Option<&str>, diagnostics: &mut Diagnostics) {
        let hosts_of = |role_type: &RoleType| -> BTreeSet<HostName> {
            let instances = self
                .service
                .instances_of(role_type)
                .filter(|instance| group.is_none() || instance.group.as_deref() == group);
            instances.map(|instance| instance.host.clone()).collect()
        };
        let hosts = hosts_of(&role.name);
        let breach = |criterion: &Criterion| {
            let asked = match criterion {
                Criterion::Count(range) if !range.contains(hosts.len()) => range.to_string(),
                Criterion::EachNode if self.passes_over_a_host(role, group, &hosts) => {
                    let which = role.requires.as_ref().map_or("", |_| " that fits");
                    format!("one on every host{which}")
                }
                Criterion::SameNodesAs(leader) if hosts_of(leader) != hosts => {
                    format!("one beside each {leader}, and no other")
                }
                _ => return None,
            };
            let found = format!("{} {}", hosts.len(), role.name);
            Some(Breach { found, asked })
        };
        self.apply(
            &role.placement,
            self.wanted.place_of(&role.name),
            diagnostics,
            breach,
        );
    }

    /// A host that does not fit needs no instance, and in an edit nor does one that has come to.
    fn passes_over_a_host(
        &self,
        role: &Role,
        group: Option<&str>,
        hosts: &BTreeSet<HostName>,
    ) -> bool {
        let Self { placer, wanted, .. } = *self;
        let requirements = Requirements {
            stated: None,
            ..placer.requirements(wanted, role, group, self.service)
        };
        let may_wait = !requirements.is_empty() && placer.leaves_as_it_is(wanted, role);
        let had_one = |host: &HostName| {
            let mut earlier = wanted
                .last
                .iter()
                .flat_map(|it| it.instances_of(&role.name));
            earlier.any(|one| one.host == *host)
        };
        let mut others = (self.state.hosts.keys()).filter(|host| !hosts.contains(*host));
        others.any(|host| placer.can_take(host, &requirements) && (!may_wait || had_one(host)))
    }

    fn check_group_count(&self, position: usize, kind: &RoleGroup, diagnostics: &mut Diagnostics) {
        let Wanted { entry, pack, .. } = self.wanted;
        let groups = self.service.groups.iter();
        let count = groups
            .filter(|name| pack.kind_of_group(name) == position)
            .count();
        let breach = |criterion: &Criterion| match criterion {
            Criterion::Count(range) if !range.contains(count) => Some(Breach {
                found: format!("{count} {}", kind.field_name),
                asked: range.to_string(),
            }),
            _ => None,
        };
        let place = entry
            .role_groups
            .last()
            .map_or(&entry.sid.place, |group| &group.name.place);
        self.apply(&kind.placement, place, diagnostics, breach);
    }

    fn holds(&self, precondition: &Precondition) -> bool {
        match precondition {
            Precondition::Kerberos => self.service.auth == Auth::Kerberos,
            Precondition::RoleCount { role_type, range } => range.contains(
                self.service
                    .instances_of(role_type)
                    .filter(|instance| instance.group.is_none())
                    .count(),
            ),
            Precondition::Dependency { name, present } => {
                let mut direct = self
                    .service
                    .dependencies
                    .values()
                    .filter_map(|chosen| self.state.locate(chosen, &self.state.name))
                    .map(|found| found.service);
                let has_role = |service: &Service| {
                    service
                        .instances
                        .iter()
                        .any(|instance| instance.role_type.as_str() == name)
                };
                *present
                    == direct.any(|service| service.pack.name.as_str() == name || has_role(service))
            }
        }
    }
}
