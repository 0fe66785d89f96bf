//! Chooses the hosts of one role: it filters by requirements, and then ranks.
//!
//! What hosts can do decides only where new instances go. One that exists leaves its host when the
//! file says so, and never because the host has changed.

use std::cmp::Reverse;
use std::collections::HashMap;

use howdah_model::cluster_file::Placement;
use howdah_model::requirement::Verdict;
use howdah_model::{Diagnostics, HostName, Placed};
use howdah_pack::Advice;

use super::fit::Requirements;
use super::placement::Placer;
use super::slot::Slot;
use super::{Occasion, Wanted};
use crate::Service;

pub(super) struct Choice<'a> {
    pub placer: &'a Placer<'a>,
    pub wanted: &'a Wanted<'a>,
    pub slot: &'a Slot<'a>,
    pub requirements: Requirements<'a>,
    /// Of the hosts that are not known to fit.
    pub unfit: HashMap<&'a HostName, Verdict>,
}

impl<'a> Choice<'a> {
    pub(super) fn new(
        placer: &'a Placer<'a>,
        wanted: &'a Wanted<'a>,
        slot: &'a Slot<'a>,
        service: &Service,
    ) -> Self {
        let requirements = placer.requirements(wanted, slot.role, slot.group, service);
        let mut unfit = HashMap::new();
        if !requirements.is_empty() {
            let judge = |host| (host, placer.candidates().verdict(host, &requirements));
            let verdicts = placer.hosts.listed.iter().map(|host| judge(&host.name));
            unfit.extend(verdicts.filter(|(_, verdict)| !verdict.fits()));
        }
        Self {
            placer,
            wanted,
            slot,
            requirements,
            unfit,
        }
    }

    pub(super) fn make(&self, service: &Service, diagnostics: &mut Diagnostics) -> Vec<HostName> {
        let Slot { role, group, .. } = *self.slot;
        let assignment = self.wanted.entry.assignment(&role.name, group);
        let hosts = match assignment.map(|it| &it.placement) {
            Some(Placement::Hosts(names)) => self.named(names, diagnostics),
            Some(&Placement::Matching { count }) => {
                let hosts = match count {
                    Some(count) => self.best(count),
                    None => self.everywhere(diagnostics),
                };
                let needed = count.unwrap_or(1);
                if hosts.len() < needed {
                    self.report_too_few(needed, &hosts, count.is_some(), diagnostics);
                }
                hosts
            }
            None if service.does_without(role) => Vec::new(),
            None => self.advised(service, diagnostics),
        };
        self.report_misspellings(diagnostics);
        self.report_unfit(&hosts, diagnostics);
        hosts.into_iter().cloned().collect()
    }

    fn named(&self, names: &[Placed<String>], diagnostics: &mut Diagnostics) -> Vec<&'a HostName> {
        let mut seen = self.slot.occupied.clone();
        let mut hosts = Vec::new();
        for name in names {
            if diagnostics.is_full() {
                break;
            }
            let selected = self.placer.hosts.select(name, diagnostics);
            for host in selected.unwrap_or_default() {
                if seen.insert(host.name.clone()) {
                    hosts.push(&host.name);
                } else {
                    let role = &self.slot.role.name;
                    let message = format!("{role} is placed on `{}` twice", host.name);
                    diagnostics
                        .error(&name.place, "repeated-host", message)
                        .hint("a host carries one instance of a role");
                }
            }
        }
        hosts
    }

    /// Every host that fits, unless that would be a surprise.
    fn everywhere(&self, diagnostics: &mut Diagnostics) -> Vec<&'a HostName> {
        let mut hosts = self.best(usize::MAX);
        let is_sure = |host: &&HostName| !self.unfit.contains_key(*host) || self.slot.is_on(host);
        if self.requirements.stated.is_some() && hosts.iter().any(is_sure) {
            hosts.retain(is_sure);
        }
        let is_due = |host: &&HostName| {
            self.slot.is_on(host) || !self.placer.request.last.hosts.contains_key(*host)
        };
        if self.holds_back() && hosts.iter().any(is_due) {
            let waiting = hosts.extract_if(.., |host| !is_due(host)).cloned();
            self.report_waiting(&Vec::from_iter(waiting), diagnostics);
        }
        hosts
    }

    fn advised(&self, service: &Service, diagnostics: &mut Diagnostics) -> Vec<&'a HostName> {
        let Slot { role, group, .. } = *self.slot;
        let all = self.placer.hosts;
        if let Some(leader) = role.placement.companion_of() {
            return service
                .instances_of(leader)
                .filter(|leader| group.is_none() || leader.group.as_deref() == group)
                .filter_map(|leader| Some(&all.get(leader.host.as_str())?.name))
                .collect();
        }
        let free = all.listed.len() - self.slot.occupied.len();
        let (advised, hosts, may_be_none) =
            match (&role.placement.advice, self.slot.present_count()) {
                (Some(Advice::EachNode), _) => (1, self.everywhere(diagnostics), false),
                (_, present @ 1..) => (present, self.best(present), false),
                (Some(Advice::Counts { .. }), 0) if self.holds_back() => return Vec::new(),
                (Some(Advice::Counts { counts, .. }), 0) => {
                    let count_for = |room| {
                        counts
                            .iter()
                            .copied()
                            .find(|&it| it <= room)
                            .unwrap_or(room)
                    };
                    let fitting = all.listed.iter().filter(|it| self.is_eligible(&it.name));
                    let hosts = self.best(count_for(fitting.count()));
                    (count_for(free), hosts, counts.contains(&0))
                }
                (None, 0) => (1, self.best(1), false),
            };
        // A mere lack of hosts is for the pack's own rules to judge.
        let advised = advised.min(free);
        if hosts.len() < advised && !self.unfit.is_empty() {
            let is_fatal = hosts.is_empty() && !may_be_none;
            self.report_unadvised(advised, is_fatal, diagnostics);
        }
        hosts
    }

    /// Hosts that have the role, those that still fit and the oldest first; then those that had it,
    /// those of its mates, and the emptiest. They are given in the file's order.
    fn best(&self, count: usize) -> Vec<&'a HostName> {
        let mates = match &self.slot.role.placement.advice {
            Some(Advice::Counts { mates, .. }) => &mates[..],
            _ => &[],
        };
        let candidates = self.placer.hosts.listed.iter().enumerate();
        let mut candidates =
            Vec::from_iter(candidates.filter(|(_, it)| self.is_eligible(&it.name)));
        candidates.sort_by_cached_key(|(_, host)| {
            let carried = self.placer.roles_on(&host.name);
            let has_mate = carried.iter().any(|role| mates.contains(role));
            (
                !self.slot.is_on(&host.name),
                self.unfit.contains_key(&host.name),
                self.slot.history_of(&host.name),
                host.maintenance.is_some(),
                Reverse(has_mate),
                carried.len(),
            )
        });
        candidates.truncate(count);
        candidates.sort_by_key(|(position, _)| *position);
        candidates.into_iter().map(|(_, host)| &host.name).collect()
    }

    pub(super) fn is_eligible(&self, host: &HostName) -> bool {
        let is_let_on = |verdict| {
            self.placer.candidates().admits(verdict)
                || self.slot.is_on(host) && !self.is_evicted(host)
        };
        !self.slot.occupied.contains(host) && self.unfit.get(host).is_none_or(is_let_on)
    }

    /// Whether the file's `where` has gained a demand that the host fails, on a key on which it
    /// did not fail already.
    fn is_evicted(&self, host: &HostName) -> bool {
        let Some(stated) = self.requirements.stated else {
            return false;
        };
        // A service that comes back belongs where its data is.
        let earlier = (self.placer.earlier_entry(&self.wanted.entry.sid))
            .filter(|_| self.placer.request.occasion != Occasion::Edit);
        let Some(earlier) = earlier else {
            return false;
        };
        let failed = |requirement| {
            let only = Requirements::only(requirement);
            self.placer.candidates().verdict(host, &only).shortfalls
        };
        let assignment = earlier.assignment(&self.slot.role.name, self.slot.group);
        let earlier = assignment.and_then(|it| it.requirement.as_ref());
        let failed_before = earlier.map(&failed).unwrap_or_default();
        (failed(stated).iter()).any(|now| !failed_before.iter().any(|it| it.overlaps(now)))
    }

    /// Whether the role is to stay off hosts that have come to fit, since an edit is not about those.
    fn holds_back(&self) -> bool {
        !self.requirements.is_empty() && self.placer.leaves_as_it_is(self.wanted, self.slot.role)
    }
}
