//! Each data directory has one owner, and that owner keeps it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use howdah_model::{Diagnostics, paths_overlap};

use super::{Clashes, FileSystem};
use crate::render::model::Paths;
use crate::{Instance, Service};

/// A directory in which an instance keeps data.
pub(super) struct Claim<'a> {
    pub file_system: FileSystem<'a>,
    pub directory: PathBuf,
    /// Where `directory` leads, if its host has told.
    pub real: PathBuf,
    pub service: &'a Service,
    pub instance: &'a Instance,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// `paths.data`, which the roles of a service share.
    OfService,
    /// Left by an instance that was removed.
    Kept,
    /// One of a role's `dataDirs`.
    OfRole,
}

impl<'a> Claim<'a> {
    /// A directory comes just before those inside it.
    pub(super) fn order(&self) -> (FileSystem<'a>, PathBuf, Kind) {
        (self.file_system, self.real.clone(), self.kind)
    }

    fn holds(&self, inner: &Self) -> bool {
        self.file_system == inner.file_system && inner.real.starts_with(&self.real)
    }

    fn may_overlap(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (Kind::OfRole | Kind::OfService, Kind::OfService) | (Kind::OfService, Kind::OfRole) => {
                self.service.id == other.service.id
            }
            (Kind::OfRole, _) | (_, Kind::OfRole) => self.instance.id == other.instance.id,
            _ => true,
        }
    }
}

impl fmt::Display for Claim<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Instance {
            role_type, host, ..
        } = self.instance;
        write!(formatter, "{} {role_type} on {host}", self.service.sid)
    }
}

/// Each claim that may not lie where it does, after the one around it. `claims` are in order.
pub(super) fn overlaps<'c, 'a>(claims: &'c [Claim<'a>]) -> Vec<(&'c Claim<'a>, &'c Claim<'a>)> {
    let (mut found, mut enclosing) = (Vec::new(), Vec::<&Claim<'_>>::new());
    for claim in claims {
        enclosing.retain(|outer| outer.holds(claim));
        let rivals = enclosing.iter().filter(|outer| !outer.may_overlap(claim));
        let rival = rivals.max_by_key(|outer| outer.kind != Kind::Kept);
        found.extend(rival.map(|&rival| (rival, claim)));
        enclosing.push(claim);
    }
    found
}

impl<'a> Clashes<'a> {
    pub(super) fn check_shared_data(&self, diagnostics: &mut Diagnostics) {
        let claims = self.claims();
        for (outer, inner) in overlaps(&claims) {
            self.report_overlap(outer, inner, diagnostics);
        }
        for claim in &claims {
            match (claim.file_system, claim.kind) {
                (FileSystem::Local, Kind::OfRole) => self.check_other_clusters(claim, diagnostics),
                (FileSystem::Of(_), Kind::OfRole | Kind::OfService) => {
                    self.check_earlier_clusters(claim, diagnostics)
                }
                _ => {}
            }
        }
    }

    /// Whoever may deploy to a host can read all that is on it.
    pub(super) fn check_other_projects_data(&self, diagnostics: &mut Diagnostics) {
        let Self { snapshot, .. } = self;
        let had = |host| (snapshot.state.iter()).any(|last| last.hosts.contains_key(host));
        for host in self.state.hosts.keys().filter(|host| !had(*host)) {
            let mut left = snapshot.left_on(host).iter();
            if let Some((_, cluster)) = left.find(|(_, owner)| !snapshot.is_neighbour(owner)) {
                let message = format!("{host} still holds data of {}", snapshot.name_for(cluster));
                diagnostics
                    .error(self.places.fallback, "foreign-data", message)
                    .hint("have that project's admin move or delete the data first");
            }
        }
    }

    fn check_other_clusters(&self, claim: &Claim<'_>, diagnostics: &mut Diagnostics) {
        let own = &claim.directory;
        let mut foreign = self
            .snapshot
            .site
            .iter()
            .flat_map(|site| &site.foreign_directories);
        if let Some((theirs, cluster)) = foreign.find(|(theirs, _)| paths_overlap(own, theirs)) {
            let owned = match self.snapshot.is_neighbour(cluster) {
                true => theirs.display().to_string(),
                false => "some of that".to_owned(),
            };
            let message = format!(
                "{claim} would keep data in {}, but {owned} belongs to {}",
                own.display(),
                self.snapshot.name_for(cluster)
            );
            let place = self
                .places
                .directory(claim.service, own)
                .unwrap_or(self.places.service(claim.service));
            diagnostics
                .error(place, "data-clash", message)
                .hint("give it a directory of its own");
        }
    }

    /// A real host keeps the data of the clusters that it has left.
    fn check_earlier_clusters(&self, claim: &Claim<'_>, diagnostics: &mut Diagnostics) {
        let (own, host) = (&claim.directory, &claim.instance.host);
        let mut left = self.snapshot.left_on(host).iter();
        let Some((_, cluster)) = left.find(|(theirs, _)| paths_overlap(own, theirs)) else {
            return;
        };
        let message = format!(
            "{claim} would keep data in {}, where {} left its own",
            own.display(),
            self.snapshot.name_for(cluster)
        );
        let place = self.places.directory(claim.service, own);
        let place = place.unwrap_or(self.places.service(claim.service));
        let before = self
            .snapshot
            .state
            .as_ref()
            .map(|last| last.directories_on(host));
        // If both have used it, only the user knows whose data lies there now.
        match before.is_some_and(|before| before.iter().any(|old| paths_overlap(own, old))) {
            true => diagnostics.warning(place, "data-clash", message),
            false => diagnostics.error(place, "data-clash", message),
        }
        .hint("move that data away first, or choose another directory or service name");
    }

    pub(super) fn claims(&self) -> Vec<Claim<'a>> {
        let hosts: BTreeMap<_, _> = self
            .state
            .all_hosts()
            .map(|host| (&host.name, host))
            .collect();
        let mut claims = Vec::new();
        let mut claim = |service, instance: &'a Instance, kind, directories: &[PathBuf]| {
            claims.extend(directories.iter().map(|directory| Claim {
                file_system: FileSystem::of(hosts[&instance.host]),
                directory: directory.clone(),
                real: directory.clone(),
                service,
                instance,
                kind,
            }));
        };
        for (service, instance) in self.state.instances() {
            let shared = Paths::new(
                hosts[&instance.host],
                service,
                &self.packs[&service.pack.digest],
                instance,
            )
            .data;
            claim(service, instance, Kind::OfService, &[shared]);
            claim(service, instance, Kind::OfRole, &instance.data_dirs);
        }
        for (service, instance) in self.state.former_instances() {
            claim(service, instance, Kind::Kept, &instance.data_dirs);
        }
        claims.sort_by_cached_key(Claim::order);
        claims
    }

    pub(super) fn report_overlap(
        &self,
        outer: &Claim<'_>,
        inner: &Claim<'_>,
        diagnostics: &mut Diagnostics,
    ) {
        let (intruder, owner) = if inner.kind == Kind::OfRole {
            (inner, outer)
        } else {
            (outer, inner)
        };
        let set_at = |claim: &Claim<'_>| self.places.directory(claim.service, &claim.directory);
        let place = set_at(intruder)
            .or(set_at(owner))
            .unwrap_or(self.places.service(intruder.service));
        let mut directory = inner.real.display().to_string();
        let mut linked = [intruder, owner].into_iter();
        if let Some(claim) = linked.find(|claim| claim.real != claim.directory) {
            directory += &format!(
                " (a symlink leads there from {})",
                claim.directory.display()
            );
        }
        if owner.kind != Kind::Kept {
            let message = format!("{intruder} and {owner} would both keep data in {directory}");
            diagnostics
                .error(place, "data-clash", message)
                .hint("give each its own directory; local hosts share one file system, so use `hostConfig`");
        } else if owner.instance.disposal.is_some_and(|it| !it.erased)
            && !self.snapshot.has_spared(owner.instance)
        {
            let message = format!(
                "{intruder} would keep data in {directory}, where that of {owner} is in quarantine"
            );
            let sid = &owner.service.sid;
            diagnostics
                .error(place, "data-clash", message)
                .hint(format!(
                    "choose another directory, or run `howdah data purge {sid}`"
                ));
        } else if !self.was_claimed(intruder.instance, &intruder.directory) {
            // Only a warning, since the user may have cleared the directory.
            let message =
                format!("{intruder} would keep data in {directory}, where {owner} left its own");
            diagnostics
                .warning(place, "data-clash", message)
                .hint("move that data away first, or choose another directory");
        }
    }

    pub(super) fn was_claimed(&self, instance: &Instance, directory: &Path) -> bool {
        let mut before = self.snapshot.state.iter().flat_map(|last| last.instances());
        before.any(|(_, old)| {
            old.id == instance.id && old.data_dirs.iter().any(|old| old == directory)
        })
    }

    pub(super) fn check_abandoned_data(&self, diagnostics: &mut Diagnostics) {
        let Some(last) = &self.snapshot.state else {
            return;
        };
        let installed = last
            .instances()
            .filter(|(_, old)| self.snapshot.report(old).is_some());
        let old_directories: BTreeMap<_, _> = installed
            .chain(last.former_instances())
            .map(|(_, old)| (old.id, &old.data_dirs))
            .collect();
        for (service, instance) in self.state.instances() {
            let mut old = old_directories
                .get(&instance.id)
                .copied()
                .into_iter()
                .flatten();
            if let Some(abandoned) = old.find(|old| !instance.data_dirs.contains(old)) {
                self.report_abandoned(service, instance, abandoned, diagnostics);
            }
        }
    }

    fn report_abandoned(
        &self,
        service: &Service,
        instance: &Instance,
        abandoned: &Path,
        diagnostics: &mut Diagnostics,
    ) {
        let place = instance
            .data_dirs
            .iter()
            .find_map(|directory| self.places.directory(service, directory))
            .unwrap_or(self.places.service(service));
        let message = format!(
            "{} on {} would leave its data behind in {}",
            instance.role_type,
            instance.host,
            abandoned.display()
        );
        let report = self.snapshot.report(instance);
        if report.is_some_and(|report| report.launched.is_some()) {
            let hint = format!(
                "run `howdah service stop {}`, move the data, and apply again",
                service.sid
            );
            diagnostics
                .error(place, "abandoned-data", message)
                .hint(hint);
        } else {
            diagnostics
                .warning(place, "abandoned-data", message)
                .hint("move the data before you apply this");
        }
    }
}
