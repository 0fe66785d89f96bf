//! What only hosts can tell of data directories: where their symlinks lead, and whose data is there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use howdah_model::cluster_file::ClusterFile;
use howdah_model::{Diagnostic, Diagnostics, HostName, paths_overlap};
use howdah_protocol::data::{LABEL, Owner, Premises};

use super::Clashes;
use super::data::{Claim, Kind, overlaps};
use crate::places::Places;
use crate::render::Rendered;
use crate::{Plan, Snapshot};

/// What was found at each path of [`Plan::premises`].
type Survey = BTreeMap<HostName, BTreeMap<PathBuf, Premises>>;

impl Plan {
    /// The paths to look at before it is carried out: all on a file system where a role takes up a directory.
    pub fn premises(&self, snapshot: &Snapshot) -> BTreeMap<HostName, BTreeSet<PathBuf>> {
        self.with_clashes(None, snapshot, |clashes| {
            let claims = clashes.claims();
            let new = claims.iter().filter(|claim| clashes.is_new(claim));
            let concerned = BTreeSet::from_iter(new.map(|claim| claim.file_system));
            let mut paths: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
            for claim in (claims.iter()).filter(|claim| concerned.contains(&claim.file_system)) {
                let of_host = paths.entry(claim.instance.host.clone()).or_default();
                of_host.insert(claim.directory.clone());
            }
            paths
        })
    }

    pub fn check_premises(&self, survey: &Survey, snapshot: &Snapshot) -> Vec<Diagnostic> {
        let (request, mut diagnostics) = (self.state.declaration.request(), Diagnostics::default());
        let name = self.state.declaration.file_name();
        let file = ClusterFile::parse(name, &request.text, &mut Diagnostics::default());
        self.with_clashes(file.as_ref(), snapshot, |clashes| {
            clashes.check_symlinks(survey, &mut diagnostics);
            clashes.check_tenants(survey, &mut diagnostics);
        });
        diagnostics.into_sorted()
    }

    fn with_clashes<T>(
        &self,
        file: Option<&ClusterFile>,
        snapshot: &Snapshot,
        work: impl FnOnce(&Clashes<'_>) -> T,
    ) -> T {
        let fallback = &self.state.place();
        work(&Clashes {
            state: &self.state,
            packs: &self.packs,
            rendered: &Rendered::default(),
            snapshot,
            places: &Places { file, fallback },
        })
    }
}

fn found_at<'s>(claim: &Claim<'_>, survey: &'s Survey) -> Option<&'s Premises> {
    survey.get(&claim.instance.host)?.get(&claim.directory)
}

impl Clashes<'_> {
    /// What is in place already is not judged again, or no plan could mend it.
    fn is_new(&self, claim: &Claim<'_>) -> bool {
        let is_installed = self.snapshot.report(claim.instance).is_some();
        match claim.kind {
            Kind::Kept => false,
            Kind::OfService => !is_installed,
            Kind::OfRole => !is_installed || !self.was_claimed(claim.instance, &claim.directory),
        }
    }

    fn check_symlinks(&self, survey: &Survey, diagnostics: &mut Diagnostics) {
        let mut claims = self.claims();
        for claim in &mut claims {
            if let Some(found) = found_at(claim, survey) {
                claim.real = found.real.clone();
            }
        }
        claims.sort_by_cached_key(Claim::order);
        for (outer, inner) in overlaps(&claims) {
            if !paths_overlap(&outer.directory, &inner.directory)
                && (self.is_new(outer) || self.is_new(inner))
            {
                self.report_overlap(outer, inner, diagnostics);
            }
        }
    }

    fn check_tenants(&self, survey: &Survey, diagnostics: &mut Diagnostics) {
        let is_ours = |owner: &Owner| {
            let mut services = self.state.all_services();
            services.any(|service| self.state.owner(service, None).is_of_service_of(owner))
        };
        let mut reported = BTreeSet::new();
        for claim in self.claims().iter().filter(|claim| self.is_new(claim)) {
            let mut tenants = (found_at(claim, survey).into_iter()).flat_map(|it| &it.tenants);
            let Some((theirs, owner)) = tenants.find(|(_, owner)| !is_ours(owner)) else {
                continue;
            };
            if !reported.insert((claim.file_system, theirs)) {
                continue;
            }
            let whose = match owner.cluster == self.state.name {
                true => format!("an earlier {}/{}", owner.cluster, owner.service),
                false if self.snapshot.is_neighbour(&owner.cluster) => {
                    format!("{}/{}", owner.cluster, owner.service)
                }
                false => "another cluster".to_owned(),
            };
            let message = format!(
                "{claim} would keep data in {}, but {} holds data of {whose}",
                claim.directory.display(),
                theirs.display()
            );
            let place = self.places.directory(claim.service, &claim.directory);
            let place = place.unwrap_or(self.places.service(claim.service));
            diagnostics.error(place, "foreign-data", message).hint(format!(
                "choose another directory, or move that data away; to use it here, run `setfattr -x {LABEL}` on it"
            ));
        }
    }
}
