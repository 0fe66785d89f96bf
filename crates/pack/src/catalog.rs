//! The packs that a plan may choose from.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use howdah_model::cluster_file::ClusterFile;
use howdah_model::{Diagnostic, Diagnostics, Place, Placed, Version};
use howdah_protocol::plan::{FoundPacks, PackFiles, PackId, UnreadablePack};

use crate::document::read_own;
use crate::{Pack, extension, software};

/// A pack is loaded only once someone asks for it, and a broken one troubles only them.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// The places that are searched, in order.
    shelves: Vec<Arc<[Entry]>>,
}

#[derive(Debug)]
enum Entry {
    Known {
        id: PackId,
        /// Absent if it was left out.
        source: Option<PackFiles>,
        loaded: OnceLock<(Option<Arc<Pack>>, Vec<Diagnostic>)>,
    },
    /// Not even its name and version could be read.
    Unreadable {
        origin: String,
        diagnostics: Vec<Diagnostic>,
    },
}

/// Reads a pack's name and version, and nothing else.
pub fn identify(source: &PackFiles, diagnostics: &mut Diagnostics) -> Option<PackId> {
    read_own(source, "metainfo", diagnostics, |root| {
        let fields = root.any_fields()?;
        let version = fields
            .required("version")
            .and_then(software::read_file_name);
        Some(PackId {
            name: fields.required("name")?.parse()?,
            version: Version::new(version?),
        })
    })
}

/// Leaves out the files of each pack that no service of `file` names. It keeps every version,
/// since a service that is recovered from its hosts may be between two.
pub fn narrow(mut found: FoundPacks, file: &ClusterFile) -> FoundPacks {
    let is_named = |id: &PackId| (file.services.iter()).any(|it| it.pack.value == id.name.as_str());
    for source in std::mem::take(&mut found.packs) {
        match identify(&source, &mut Diagnostics::default()) {
            Some(id) if !is_named(&id) => found.left_out.push(id),
            _ => found.packs.push(source),
        }
    }
    found
}

impl Entry {
    fn known(id: PackId, source: Option<PackFiles>) -> Self {
        let loaded = OnceLock::new();
        Self::Known { id, source, loaded }
    }

    fn of(source: PackFiles) -> Self {
        let mut diagnostics = Diagnostics::default();
        match identify(&source, &mut diagnostics) {
            Some(id) => Self::known(id, Some(source)),
            None => Self::Unreadable {
                origin: source.origin,
                diagnostics: diagnostics.into_sorted(),
            },
        }
    }

    fn unreadable(pack: UnreadablePack) -> Self {
        Self::Unreadable {
            diagnostics: vec![pack.diagnostic()],
            origin: pack.origin,
        }
    }

    fn id(&self) -> Option<&PackId> {
        match self {
            Self::Known { id, .. } => Some(id),
            Self::Unreadable { .. } => None,
        }
    }

    /// An unreadable pack goes by its folder: `<NAME>/<version>`, or just `<NAME>`.
    fn is(&self, name: &str, version: Option<&str>) -> bool {
        let is_version = |own| version.is_none_or(|version| version == own);
        match self {
            Self::Known { id, .. } => id.name.as_str() == name && is_version(id.version.as_str()),
            Self::Unreadable { origin, .. } => {
                let mut folders = origin.rsplit('/');
                let [own, parent] = [(); 2].map(|()| folders.next().unwrap_or_default());
                own.eq_ignore_ascii_case(name)
                    || (parent.eq_ignore_ascii_case(name) && is_version(own))
            }
        }
    }

    /// The pack if it is fit for use, with what is wrong with it either way.
    fn open(&self) -> (Option<&Arc<Pack>>, &[Diagnostic]) {
        match self {
            Self::Unreadable { diagnostics, .. } => (None, diagnostics),
            Self::Known { id, source, loaded } => {
                let (pack, diagnostics) = loaded.get_or_init(|| load(id, source.clone()));
                (pack.as_ref(), diagnostics)
            }
        }
    }
}

fn load(id: &PackId, source: Option<PackFiles>) -> (Option<Arc<Pack>>, Vec<Diagnostic>) {
    let mut diagnostics = Diagnostics::default();
    if source.is_none() {
        let message = format!("the request leaves out the files of pack {id}");
        diagnostics.error(&Place::start_of(&id.to_string()), "missing-file", message);
    }
    let pack = source.and_then(|source| Pack::load(source, &mut diagnostics));
    let fit = pack.filter(|_| !diagnostics.has_errors());
    (fit.map(Arc::new), diagnostics.into_sorted())
}

impl From<FoundPacks> for Catalog {
    fn from(mut found: FoundPacks) -> Self {
        extension::complete(&mut found.packs, |_, _| None);
        let entries = (found.packs.into_iter().map(Entry::of))
            .chain(found.left_out.into_iter().map(|id| Entry::known(id, None)))
            .chain(found.unreadable.into_iter().map(Entry::unreadable));
        Self {
            shelves: vec![entries.collect()],
        }
    }
}

impl Catalog {
    pub fn load(sources: impl IntoIterator<Item = PackFiles>) -> Self {
        FoundPacks::from(Vec::from_iter(sources)).into()
    }

    /// This catalog, followed by `fallback`.
    pub fn before(mut self, fallback: &Self) -> Self {
        self.shelves.extend(fallback.shelves.iter().cloned());
        self
    }

    /// Loads every pack, and gives those that are fit for use.
    pub fn packs(&self) -> impl Iterator<Item = &Arc<Pack>> {
        self.entries().filter_map(|entry| entry.open().0)
    }

    /// Loads none, and so gives those with mistakes too.
    pub fn sources(&self) -> impl Iterator<Item = (&PackId, &PackFiles)> {
        self.entries().filter_map(|entry| match entry {
            Entry::Known { id, source, .. } => Some((id, source.as_ref()?)),
            Entry::Unreadable { .. } => None,
        })
    }

    /// Whether it has that pack, in whatever condition.
    pub fn mentions(&self, name: &str, version: &str) -> bool {
        self.entries().any(|entry| entry.is(name, Some(version)))
    }

    /// Finds a pack that is fit for use. With no version, that is the newest in the first place
    /// that has the name. Reports why there is none, and the chosen pack's warnings.
    pub fn find(
        &self,
        name: &Placed<String>,
        version: Option<&Placed<String>>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Arc<Pack>> {
        let fits = |entry: &&Entry| entry.is(name, version.map(|version| version.as_str()));
        // An unreadable pack must not give way to an older one. Of equals, the first counts.
        let rank = |entry: &&Entry| (entry.id().is_none(), entry.id().cloned());
        let best = |shelf| <[Entry]>::iter(shelf).rev().filter(fits).max_by_key(rank);
        let Some(entry) = self.shelves.iter().find_map(|shelf| best(shelf)) else {
            self.report_absence(name, version, diagnostics);
            return None;
        };
        let (pack, found) = entry.open();
        diagnostics.extend(found.iter().cloned());
        pack.cloned()
    }

    fn report_absence(
        &self,
        name: &Placed<String>,
        version: Option<&Placed<String>>,
        diagnostics: &mut Diagnostics,
    ) {
        let ids = || self.entries().filter_map(Entry::id);
        let of_that_name = ids().filter(|id| id.name.as_str() == name.value);
        let versions = BTreeSet::from_iter(of_that_name.map(|id| &id.version));
        if let Some(version) = version.filter(|_| !versions.is_empty()) {
            let message = format!("pack {} has no version `{}`", name.value, version.value);
            diagnostics
                .error(&version.place, "unknown-version", message)
                .suggest(version, versions.into_iter().rev().map(Version::as_str));
            return;
        }
        let message = format!("unknown pack `{}`", name.value);
        diagnostics
            .error(&name.place, "unknown-pack", message)
            .suggest(name, BTreeSet::from_iter(ids().map(|id| &id.name)));
        let unreadable = self.entries().filter(|entry| entry.id().is_none());
        diagnostics.extend(unreadable.flat_map(|entry| entry.open().1.iter().cloned()));
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.shelves.iter().flat_map(|shelf| shelf.iter())
    }
}
