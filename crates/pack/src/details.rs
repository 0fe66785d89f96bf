//! A pack as people see it. Nothing here tells the value of a secret.

use howdah_model::Version;
use howdah_protocol::Bytes;
use howdah_protocol::config::{ItemDetails, Visibility};
use howdah_protocol::pack::{
    CatalogueEntry, DependencyDetails, EditionDetails, PackDetails, PackSummary, RoleDetails,
    RoleOperation,
};
use howdah_protocol::plan::PackId;

use crate::{Dependency, Item, Module, Pack, Role, Texts};

const RESOURCES: &str = "resources/";

/// A file that may be served to a browser.
#[derive(Debug)]
pub struct StaticFile {
    pub media_type: &'static str,
    pub bytes: Bytes,
}

impl Pack {
    pub fn id(&self) -> PackId {
        PackId {
            name: self.name.clone(),
            version: self.version.clone(),
        }
    }

    pub fn listing(&self) -> PackSummary {
        PackSummary {
            id: self.id(),
            digest: self.digest,
            origin: self.source.origin.clone(),
            added: None,
        }
    }

    pub fn details(&self, language: &str) -> PackDetails {
        let texts = self.texts(language);
        let items = self.items.iter();
        let known = items.filter(|item| item.visibility != Visibility::Hidden);
        let paths = self.source.files.keys();
        let resources = paths.filter_map(|path| path.strip_prefix(RESOURCES));
        let dependencies = self.dependencies.iter();
        let module = |module: &Module| (module.name.clone(), editions(module, &texts));
        PackDetails {
            id: self.id(),
            digest: self.digest,
            origin: self.source.origin.clone(),
            friendly_name: self.about.friendly_name.clone(),
            product: self.about.product.clone(),
            description: texts.description().map(String::from),
            global: self.global,
            dependencies: dependencies.map(|each| each.details(&texts)).collect(),
            roles: self.role_types().cloned().collect(),
            role_details: self.roles.iter().map(Role::details).collect(),
            supports_kerberos: !self.principals.is_empty(),
            modules: self.modules.iter().map(module).collect(),
            items: known.map(|item| item.details(&texts)).collect(),
            custom_config_files: self.custom_config_files.clone(),
            upgrades: self.upgrades(),
            release_notes: self.release_notes(language),
            summary: self.summary(),
            languages: self.languages().map(String::from).collect(),
            icons: self.icons().map(|icon| icon.name.to_owned()).collect(),
            resources: resources.map(String::from).collect(),
        }
    }

    pub fn catalogue_entry(&self, versions: Vec<Version>, language: &str) -> CatalogueEntry {
        let needed = self.dependencies.iter().filter(|it| !it.optional);
        CatalogueEntry {
            id: self.id(),
            versions,
            friendly_name: self.about.friendly_name.clone(),
            product: self.about.product.clone(),
            description: self.texts(language).description().map(String::from),
            icons: self.icons().map(|icon| icon.name.to_owned()).collect(),
            needs: needed.map(|dependency| dependency.name.clone()).collect(),
        }
    }

    /// A file below `resources/`. Pages and scripts count as mere bytes, so that no browser runs them.
    pub fn static_file(&self, path: &str) -> Option<StaticFile> {
        let bytes = self
            .source
            .files
            .get(&format!("{RESOURCES}{path}"))?
            .clone();
        let suffix = path.rsplit('.').next().unwrap_or_default();
        let media_type = match suffix.to_ascii_lowercase().as_str() {
            "png" => "image/png",
            "svg" => "image/svg+xml",
            "jpg" | "jpeg" => "image/jpeg",
            "gif" => "image/gif",
            "webp" => "image/webp",
            "json" => "application/json",
            "txt" | "md" => "text/plain; charset=utf-8",
            _ => "application/octet-stream",
        };
        Some(StaticFile { media_type, bytes })
    }
}

impl Role {
    pub fn details(&self) -> RoleDetails {
        use RoleOperation::*;
        let possible = || {
            let runs = self.command.is_some() || self.container.is_some() || self.is_scripted();
            let switches = [Start, Stop].into_iter().filter(|_| runs);
            let drains = [Decommission, Commission].into_iter();
            let drains = drains.filter(|_| self.can_be_decommissioned());
            Vec::from_iter(switches.chain([Scaleout, Move, Delete]).chain(drains))
        };
        RoleDetails {
            role_type: self.name.clone(),
            friendly_name: self.about.friendly_name.clone(),
            worker: self.is_worker,
            requires: self.requires.as_ref().map(ToString::to_string),
            operations: self.about.operations.clone().unwrap_or_else(possible),
        }
    }
}

impl Item {
    pub fn details(&self, texts: &Texts) -> ItemDetails {
        let template = self.recommendation.as_ref();
        let shown = template.filter(|_| !self.visibility.is_secret());
        ItemDetails {
            name: self.name.clone(),
            value_type: self.type_name.clone(),
            visibility: self.visibility,
            scope: self.scope.clone(),
            node_specific: self.node_specific,
            on_deps: self.on_dependencies.clone(),
            recommend_expression: shown.map(|template| template.source().trim().to_owned()),
            description: texts.item_description(&self.name).map(String::from),
        }
    }
}

impl Dependency {
    pub fn details(&self, texts: &Texts) -> DependencyDetails {
        DependencyDetails {
            name: self.name.clone(),
            title: texts.dependency_title(self.name.as_str()).map(String::from),
            min_version: self.min_version.clone(),
            max_version: self.max_version.clone(),
            optional: self.optional,
        }
    }
}

fn editions(module: &Module, texts: &Texts) -> Vec<EditionDetails> {
    let names = module.editions.iter().map(|edition| &edition.name);
    let details = |name: &String| EditionDetails {
        name: name.clone(),
        description: texts.edition_description(&module.name, name),
    };
    names.map(details).collect()
}
