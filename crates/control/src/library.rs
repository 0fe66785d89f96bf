//! The packs that every cluster may use: those that were added, and then the bundled ones.

use std::sync::Arc;

use howdah_access::{Action, Operation, Principal, Resource};
use howdah_model::cluster_file::ClusterFile;
use howdah_model::{Diagnostics, suggestion};
use howdah_pack::{Catalog, Pack, StaticFile};
use howdah_protocol::error::Problem;
use howdah_protocol::pack::{AddedPack, Addition, PackDetails, PackSummary};
use howdah_protocol::plan::{FoundPacks, PackFiles, PackId};
use howdah_store::NewPack;

use crate::records::Label;
use crate::{Control, Error, Result, ServiceName, blocking};

const MAX_ORIGIN_BYTES: usize = 4096;

#[derive(Debug, Clone)]
pub enum WhichPack {
    /// In the library, or else bundled.
    Listed(PackId),
    /// Exactly what the service was deployed from.
    Of(ServiceName),
}

impl Control {
    /// By name and version. A bundled pack is left out if the library has its like.
    pub async fn packs(&self, principal: &Principal) -> Result<Vec<PackSummary>> {
        let operation = Operation::new("pack.list", Action::Read, Resource::Server);
        self.access.check(principal, &operation).await?;
        let mut packs = self.records.store.packs().await?;
        packs.extend(self.bundled.packs().map(|pack| pack.listing()));
        packs.sort_by(|left, right| left.id.cmp(&right.id));
        packs.dedup_by(|later, earlier| later.id == earlier.id);
        Ok(packs)
    }

    /// No service changes until a plan gives it the new content.
    pub async fn add_pack(&self, principal: &Principal, source: PackFiles) -> Result<AddedPack> {
        let mut operation = Operation::new("pack.add", Action::ManagePacks, Resource::Server);
        self.access.check(principal, &operation).await?;
        if source.origin.len() > MAX_ORIGIN_BYTES {
            let message = format!("a pack's `origin` may have {MAX_ORIGIN_BYTES} bytes at most");
            return Err(Error::refused("invalid-request", message, None));
        }
        operation = operation.detail(format!("from {}", source.origin));
        let (pack, diagnostics) = blocking(move || {
            let mut diagnostics = Diagnostics::default();
            (Pack::load(source, &mut diagnostics), diagnostics)
        })
        .await?;
        if let Some(pack) = &pack {
            operation = operation.detail(format!("{} {}", pack.id(), pack.digest.short()));
        }
        let add = async {
            let Some(pack) = pack.filter(|_| !diagnostics.has_errors()) else {
                return Err(Problem::invalid_file(diagnostics.into_sorted()).into());
            };
            let id = pack.id();
            let new = NewPack {
                sealed_files: self.records.seal(Label::Pack(&id), &pack.source.files)?,
                id: id.clone(),
                digest: pack.digest,
                origin: pack.source.origin,
                added: Addition {
                    user: principal.user.clone(),
                    at: howdah_store::now(),
                },
            };
            Ok(AddedPack {
                id,
                outcome: self.records.store.put_pack(&new).await?,
                warnings: diagnostics.into_sorted(),
            })
        };
        self.access.perform(principal, operation, add).await
    }

    /// Services that were deployed from it keep their copy.
    pub async fn remove_pack(&self, principal: &Principal, id: &PackId) -> Result<()> {
        let operation =
            Operation::new("pack.remove", Action::ManagePacks, Resource::Server).detail(id);
        let remove = async {
            if self.records.store.delete_pack(id).await? {
                Ok(())
            } else if self.bundled_pack(id).is_some() {
                let message = format!("pack {id} is bundled with Howdah, and cannot be removed");
                Err(Error::refused("conflict", message, None))
            } else {
                Err(self.no_such_pack(principal, id).await?)
            }
        };
        self.access.perform(principal, operation, remove).await
    }

    pub async fn pack_details(
        &self,
        principal: &Principal,
        which: &WhichPack,
        language: &str,
    ) -> Result<PackDetails> {
        Ok(self.find_pack(principal, which).await?.details(language))
    }

    pub async fn pack_icon(
        &self,
        principal: &Principal,
        which: &WhichPack,
        name: &str,
    ) -> Result<StaticFile> {
        let pack = self.find_pack(principal, which).await?;
        let icon = pack.icon(name).ok_or_else(|| lacks(&pack, "icon", name))?;
        Ok(StaticFile {
            media_type: icon.media_type,
            bytes: icon.bytes.clone(),
        })
    }

    pub async fn pack_resource(
        &self,
        principal: &Principal,
        which: &WhichPack,
        path: &str,
    ) -> Result<StaticFile> {
        let pack = self.find_pack(principal, which).await?;
        let file = pack.static_file(path);
        file.ok_or_else(|| lacks(&pack, "resource", path))
    }

    /// What is searched after the file's own `packs`. Only packs that the file names are read.
    pub(crate) async fn catalog_for(&self, file: &ClusterFile) -> Result<Catalog> {
        self.catalog_of(|id| id.may_serve(file)).await
    }

    pub(crate) async fn catalog_of(&self, is_needed: impl Fn(&PackId) -> bool) -> Result<Catalog> {
        let mut library = FoundPacks::default();
        for PackSummary { id, .. } in self.records.store.packs().await? {
            if is_needed(&id) {
                library.packs.extend(self.records.library_files(&id).await?);
            } else {
                library.left_out.push(id);
            }
        }
        let library = blocking(move || Catalog::from(library)).await?;
        Ok(library.before(&self.bundled))
    }

    pub(crate) async fn find_pack(
        &self,
        principal: &Principal,
        which: &WhichPack,
    ) -> Result<Arc<Pack>> {
        let id = match which {
            WhichPack::Listed(id) => id,
            WhichPack::Of(name) => {
                let (_, service) = self.find_service(principal, name).await?;
                return self.records.pack(service.pack.digest).await;
            }
        };
        let operation = Operation::new("pack.show", Action::Read, Resource::Server);
        self.access.check(principal, &operation).await?;
        let load = |source| Pack::load(source, &mut Diagnostics::default()).map(Arc::new);
        let pack = match self.records.library_files(id).await? {
            Some(source) => blocking(move || load(source)).await?,
            None => self.bundled_pack(id).cloned(),
        };
        match pack {
            Some(pack) => Ok(pack),
            None => Err(self.no_such_pack(principal, id).await?),
        }
    }

    fn bundled_pack(&self, id: &PackId) -> Option<&Arc<Pack>> {
        self.bundled.packs().find(|pack| pack.id() == *id)
    }

    async fn no_such_pack(&self, principal: &Principal, id: &PackId) -> Result<Error> {
        let packs = self.packs(principal).await?;
        let hint = suggestion(
            &id.to_string(),
            packs.iter().map(|pack| pack.id.to_string()),
        );
        let message = format!("there is no pack `{id}`");
        Ok(Error::refused("not-found", message, hint))
    }
}

fn lacks(pack: &Pack, kind: &str, name: &str) -> Error {
    let message = format!("pack {} has no {kind} `{name}`", pack.id());
    Error::refused("not-found", message, None)
}
