//! Chooses each service's dependencies, and orders services so that those come first.

use std::collections::BTreeMap;

use howdah_model::cluster_file::ClusterFile;
use howdah_model::{Diagnostics, PackName, Place, Placed};
use howdah_pack::{Dependency, Pack};

use super::{Request, Wanted};
use crate::ServiceRef;

type Chosen = BTreeMap<PackName, ServiceRef>;

/// A service that another could depend on.
struct Offer<'a> {
    name: ServiceRef,
    pack: &'a Pack,
    /// Whether it is chosen without being named: one of the file's, or a global one.
    at_hand: bool,
}

impl Offer<'_> {
    fn stands_in_for(&self, dependency: &Dependency) -> bool {
        self.pack.stand_in_for(&dependency.name).is_some()
    }

    fn can_be(&self, dependency: &Dependency) -> bool {
        self.pack.can_be(&dependency.name)
    }
}

fn offers<'a>(request: &Request<'a>, services: &'a [Wanted<'a>]) -> Vec<Offer<'a>> {
    let snapshot = request.snapshot;
    let own = services.iter().map(|Wanted { entry, pack, .. }| Offer {
        name: ServiceRef {
            cluster: None,
            sid: entry.sid.value.clone(),
        },
        pack,
        at_hand: true,
    });
    let foreign = snapshot.neighbours.iter().flat_map(|cluster| {
        cluster.services.iter().map(|service| Offer {
            name: ServiceRef {
                cluster: Some(cluster.name.clone()),
                sid: service.sid.clone(),
            },
            pack: &snapshot.packs[&service.pack.digest],
            at_hand: snapshot.packs[&service.pack.digest].global,
        })
    });
    own.chain(foreign).collect()
}

/// A service with its choices, unless those have a mistake.
type Choices<'a> = (&'a Wanted<'a>, Option<Chosen>);

/// A mistake that has been reported.
struct Reported;

/// Every service, after those it depends on.
pub(super) fn resolve<'a>(
    request: &Request<'a>,
    services: &'a [Wanted<'a>],
    diagnostics: &mut Diagnostics,
) -> Vec<Choices<'a>> {
    let offers = offers(request, services);
    let mut pending = Vec::new();
    for service in services {
        let chooser = Chooser {
            file: request.file,
            offers: &offers,
            service,
        };
        pending.push((service, chooser.choose_all(diagnostics)));
    }
    // By id, so that moving a service within the file changes nothing.
    pending.sort_by_key(|(service, _)| (!service.pack.global, service.id));
    let mut ordered = Vec::new();
    while !pending.is_empty() {
        if let Some(free) =
            (0..pending.len()).find(|&position| waits_for(&pending, position).is_none())
        {
            ordered.push(pending.remove(free));
        } else {
            let cycle = find_cycle(&pending);
            report_cycle(&pending, &cycle, diagnostics);
            pending[cycle[0]].1 = None;
        }
    }
    ordered
}

/// The position of a pending service that the one at `position` depends on.
fn waits_for(pending: &[Choices<'_>], position: usize) -> Option<usize> {
    let mut needed = pending[position]
        .1
        .iter()
        .flat_map(Chosen::values)
        .filter_map(ServiceRef::local);
    needed.find_map(|sid| {
        pending
            .iter()
            .position(|(other, _)| other.entry.sid.value == *sid)
    })
}

/// Every pending service waits for another, so a walk from any of them runs into a cycle.
fn find_cycle(pending: &[Choices<'_>]) -> Vec<usize> {
    let mut walk = vec![0];
    while let Some(next) = waits_for(pending, walk[walk.len() - 1]) {
        match walk.iter().position(|&seen| seen == next) {
            Some(start) => return walk.split_off(start),
            None => walk.push(next),
        }
    }
    walk
}

fn report_cycle(pending: &[Choices<'_>], cycle: &[usize], diagnostics: &mut Diagnostics) {
    let round_trip = cycle.iter().chain(&cycle[..1]);
    let names: Vec<&str> = round_trip
        .map(|&position| pending[position].0.entry.sid.as_str())
        .collect();
    let entry = pending[cycle[0]].0.entry;
    let place = entry
        .dependencies
        .first()
        .map_or(&entry.sid.place, |(name, _)| &name.place);
    let message = format!(
        "these services depend on each other in a cycle: {}",
        names.join(" -> ")
    );
    diagnostics.error(place, "cyclic-dependency", message).hint(
        "choose another service under `dependencies`, or decline an optional one with `null`",
    );
}

struct Chooser<'a> {
    file: &'a ClusterFile,
    offers: &'a [Offer<'a>],
    service: &'a Wanted<'a>,
}

impl<'a> Chooser<'a> {
    fn choose_all(&self, diagnostics: &mut Diagnostics) -> Option<Chosen> {
        let Wanted { entry, pack, .. } = self.service;
        let declared = || pack.dependencies.iter().map(|dependency| &dependency.name);
        for (name, _) in entry
            .dependencies
            .iter()
            .filter(|(name, _)| !declared().any(|declared| declared.as_str() == name.value))
        {
            let message = format!("pack {} has no dependency `{}`", pack.name, name.value);
            diagnostics
                .error(&name.place, "unknown-dependency", message)
                .suggest(name, declared())
                .or_hint("remove it");
        }
        let mut chosen = Chosen::new();
        let mut complete = true;
        for dependency in &pack.dependencies {
            match self.choose(dependency, diagnostics) {
                Ok(Some(other)) => {
                    chosen.insert(dependency.name.clone(), other.name.clone());
                }
                Ok(None) => {}
                Err(Reported) => complete = false,
            }
        }
        complete.then_some(chosen)
    }

    fn choose(
        &self,
        dependency: &Dependency,
        diagnostics: &mut Diagnostics,
    ) -> Result<Option<&'a Offer<'a>>, Reported> {
        let Wanted { entry, pack, .. } = self.service;
        let (chosen, place) = match entry
            .dependencies
            .iter()
            .find(|(name, _)| name.value == dependency.name.as_str())
        {
            Some((_, Some(sid))) => (Some(self.named(dependency, sid, diagnostics)?), &sid.place),
            Some((name, None)) if !dependency.optional => {
                let message = format!("pack {} cannot do without {}", pack.name, dependency.name);
                diagnostics
                    .error(&name.place, "missing-dependency", message)
                    .hint("name a service here, or leave the line out");
                return Err(Reported);
            }
            Some((_, None)) => return Ok(None),
            None => (self.default(dependency, diagnostics)?, &entry.pack.place),
        };
        if let Some(chosen) = chosen {
            self.check_version(dependency, chosen, place, diagnostics)?;
        }
        Ok(chosen)
    }

    fn candidates(&self, dependency: &Dependency) -> Vec<&'a Offer<'a>> {
        let own = Some(&self.service.entry.sid.value);
        self.offers
            .iter()
            .filter(|other| other.can_be(dependency) && other.name.local() != own)
            .collect()
    }

    fn named(
        &self,
        dependency: &Dependency,
        sid: &Placed<String>,
        diagnostics: &mut Diagnostics,
    ) -> Result<&'a Offer<'a>, Reported> {
        let own_cluster = self
            .file
            .name
            .as_ref()
            .map(|name| format!("{}/", name.value))
            .unwrap_or_default();
        let name = sid.strip_prefix(&own_cluster).unwrap_or(sid);
        let message = match self
            .offers
            .iter()
            .find(|other| other.name.to_string() == name)
        {
            Some(other) if other.can_be(dependency) => return Ok(other),
            Some(other) => format!(
                "{name} is a service of pack {}, not {}",
                other.pack.name, dependency.name
            ),
            // Its own pack is the mistake.
            None if self
                .file
                .services
                .iter()
                .any(|entry| entry.sid.as_str() == name) =>
            {
                return Err(Reported);
            }
            None if name.contains('/') => {
                format!("no other cluster of this project has the service `{name}`")
            }
            None => format!("unknown service `{name}`"),
        };
        let candidates = self.candidates(dependency);
        diagnostics
            .error(&sid.place, "missing-dependency", message)
            .suggest(name, candidates.iter().map(|other| other.name.to_string()))
            .or_hint(format!("add a service with `pack: {}`", dependency.name));
        Err(Reported)
    }

    fn default(
        &self,
        dependency: &Dependency,
        diagnostics: &mut Diagnostics,
    ) -> Result<Option<&'a Offer<'a>>, Reported> {
        let Wanted {
            entry, pack, last, ..
        } = self.service;
        let mut all = self.candidates(dependency);
        let last_choice = last.and_then(|last| last.dependencies.get(&dependency.name));
        if let Some(same) = all.iter().find(|other| Some(&other.name) == last_choice) {
            return Ok(Some(same));
        }
        all.retain(|other| other.at_hand);
        // Unasked, a service stands in only where the plan would otherwise fail.
        if dependency.optional || all.iter().any(|other| other.pack.name == dependency.name) {
            all.retain(|other| !other.stands_in_for(dependency));
        }
        // Two services of one pack would otherwise choose each other.
        if dependency.optional && (!dependency.preferred || dependency.name == pack.name) {
            return Ok(None);
        }
        let with_fit = |wanted: Fit| {
            all.iter()
                .copied()
                .filter(|other| fit(dependency, other) == wanted)
                .collect::<Vec<_>>()
        };
        let fitting = [Fit::Within, Fit::OtherFamily]
            .map(with_fit)
            .into_iter()
            .find(|found| !found.is_empty());
        match (fitting.as_deref(), all.first()) {
            (Some([only]), _) => return Ok(Some(only)),
            (Some(several), _) => {
                let names: Vec<String> =
                    several.iter().map(|other| other.name.to_string()).collect();
                let message = format!(
                    "{} could depend on any of {}",
                    entry.sid.value,
                    names.join(", ")
                );
                diagnostics
                    .error(&entry.pack.place, "ambiguous-dependency", message)
                    .hint(format!(
                        "choose one with `dependencies: {{{}: {}}}`",
                        dependency.name, names[0]
                    ));
            }
            (None, _) if dependency.optional => return Ok(None),
            (None, Some(wrong_version)) => return Ok(Some(wrong_version)),
            (None, None) if self.has_unloaded(dependency) => {}
            (None, None) => {
                let message = format!(
                    "{} needs a {} service, and the cluster has none",
                    entry.sid.value, dependency.name
                );
                diagnostics
                    .error(&entry.pack.place, "missing-dependency", message)
                    .hint(format!("add a service with `pack: {}`", dependency.name));
            }
        }
        Err(Reported)
    }

    /// Whether the file has a service of that pack which could not be loaded.
    fn has_unloaded(&self, dependency: &Dependency) -> bool {
        self.file.services.iter().any(|entry| {
            entry.pack.eq_ignore_ascii_case(dependency.name.as_str())
                && entry.sid != self.service.entry.sid
        })
    }

    fn check_version(
        &self,
        dependency: &Dependency,
        chosen: &Offer<'_>,
        place: &Place,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let bounds = match (&dependency.min_version, &dependency.max_version) {
            (Some(min), Some(max)) => format!("{min} to {max}"),
            (Some(min), None) => format!("{min} or later"),
            (None, Some(max)) => format!("{max} or earlier"),
            (None, None) => return Ok(()),
        };
        let (own, other) = (&self.service.entry.sid.value, &chosen.name);
        let message = format!(
            "{own} needs {} {bounds}, but {other} is {}",
            dependency.name, chosen.pack.version
        );
        match fit(dependency, chosen) {
            Fit::Within => {}
            Fit::OtherFamily => {
                let message = format!("{message}, which cannot be compared");
                diagnostics.warning(place, "dependency-version", message);
            }
            Fit::Outside => {
                diagnostics
                    .error(place, "dependency-version", message)
                    .hint(format!("set another `version` for {own} or {other}"));
                return Err(Reported);
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Within,
    OtherFamily,
    Outside,
}

fn fit(dependency: &Dependency, candidate: &Offer<'_>) -> Fit {
    let (min, max, version) = (
        dependency.min_version.as_ref(),
        dependency.max_version.as_ref(),
        &candidate.pack.version,
    );
    // The bounds are on another pack's versions.
    if candidate.stands_in_for(dependency) {
        Fit::Within
    } else if min
        .into_iter()
        .chain(max)
        .any(|bound| bound.family() != version.family())
    {
        Fit::OtherFamily
    } else if version.is_within(min, max) {
        Fit::Within
    } else {
        Fit::Outside
    }
}
