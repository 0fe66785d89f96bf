//! The bundled packs and those of the library. None is loaded for this.

use std::sync::Arc;

use howdah_capabilities::directory::{Owner, Reading, Resource};
use howdah_model::Version;
use howdah_pack::{Catalog, Profile};
use howdah_protocol::plan::{PackFiles, PackId};
use serde_json::json;

use super::{Answer, answer, known_to_howdah};
use crate::records::Records;
use crate::{Result, blocking};

const MAX_TEXT_CHARACTERS: usize = 4096;

pub(super) struct Packs {
    pub records: Arc<Records>,
    pub bundled: Catalog,
}

impl Owner for Packs {
    fn ids(&self) -> Answer<'_, Vec<String>> {
        answer(async {
            let library = self.records.store.packs().await?;
            let mut ids = Vec::from_iter(library.iter().map(|pack| pack.id.to_string()));
            ids.extend(self.bundled.sources().map(|(id, _)| id.to_string()));
            Ok(ids)
        })
    }

    fn read<'a>(&'a self, ids: &'a [String]) -> Answer<'a, Reading> {
        answer(async move {
            let mut reading = Reading::default();
            for id in ids {
                reading.present.extend(self.pack(id).await?);
            }
            Ok(reading)
        })
    }

    fn advice_on_missing(&self) -> Option<&'static str> {
        Some("if a cluster file has it under `packs`, run `howdah pack add` on it first")
    }
}

impl Packs {
    async fn pack(&self, id: &str) -> Result<Option<Resource>> {
        let Some(id) = parse_id(id) else {
            return Ok(None);
        };
        let (added, bundled) = (self.records.library_files(&id).await?, self.bundled.clone());
        blocking(move || match &added {
            Some(source) => Some(describe(&id, source, false)),
            None => (bundled.sources().find(|(other, _)| **other == id))
                .map(|(_, source)| describe(&id, source, true)),
        })
        .await
    }
}

fn parse_id(text: &str) -> Option<PackId> {
    let (name, version) = text.split_once('/')?;
    Some(PackId {
        name: name.parse().ok()?,
        version: Version::new(version),
    })
}

fn describe(id: &PackId, source: &PackFiles, is_bundled: bool) -> Resource {
    let profile = Profile::of(source);
    let cut = |text: Option<String>| text.map(|text| format!("{text:.MAX_TEXT_CHARACTERS$}"));
    Resource {
        id: id.to_string(),
        name: id.name.to_string(),
        description: cut(profile.description).unwrap_or_default(),
        capabilities: known_to_howdah([
            ("pack", json!(id.name)),
            ("version", json!(id.version)),
            ("bundled", json!(is_bundled)),
            ("title", json!(cut(profile.friendly_name))),
            ("product", json!(cut(profile.product))),
            ("description_zh", json!(cut(profile.chinese_description))),
            ("role", json!(profile.roles)),
            ("dependency", json!(profile.dependencies)),
        ]),
        ..Resource::default()
    }
}
