//! The dictionary of capabilities: its definition files, which are Glance's, and its API.

mod allowed;
mod definition;
mod edit;
mod format;
mod provider;
mod reader;

use std::collections::BTreeMap;

use howdah_model::{ProjectName, ProviderName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::definition::{
    Association, Items, Namespace, ObjectDefinition, OtherKeys, Property, Required, Tag, ValueType,
    Visibility,
};
pub use self::edit::{NamespaceEdit, Part, PartKind};
pub use self::format::{Definition, Field, READ_ONLY_KEYS};
pub use self::provider::{
    BUNDLED_PROVIDER, DATABASE_PROVIDER, NewProvider, PROXY_HEADER, ProviderKind, ProviderSettings,
    ProviderStatus, ProxySettings,
};
pub use self::reader::{
    MAX_FILE_BYTES, Manner, Read, brief, is_definition_file, json_mistake, parse_json, read_file,
};

/// Whose a namespace is when nothing says otherwise.
pub const DEFAULT_OWNER: &str = "default";

/// In milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DefinitionTimes)]
pub struct Times {
    pub created_at: i64,
    pub updated_at: i64,
}

impl Times {
    pub fn at(time: i64) -> Self {
        Self {
            created_at: time,
            updated_at: time,
        }
    }
}

/// A namespace as the dictionary holds it. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceEntry {
    pub definition: Namespace,
    /// Only those of `database` can be changed.
    pub provider: ProviderName,
    /// The size of the definition, as compact JSON.
    pub bytes: usize,
    pub times: Times,
    /// Of the parts that have come or changed since it was created, by `KIND/NAME`.
    pub part_times: BTreeMap<String, Times>,
}

impl NamespaceEntry {
    pub fn new(definition: Namespace, provider: ProviderName, times: Times) -> Self {
        Self {
            bytes: definition::json_of(&definition).to_string().len(),
            definition,
            provider,
            times,
            part_times: BTreeMap::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }

    pub fn is_writable(&self) -> bool {
        self.provider.as_str() == DATABASE_PROVIDER
    }

    pub fn times_of(&self, part: &Part) -> Times {
        let own = self.part_times.get(&part.key()).copied();
        own.unwrap_or(Times::at(self.times.created_at))
    }

    pub fn summary(&self) -> NamespaceSummary {
        let definition = &self.definition;
        let associations = definition.associations.iter();
        NamespaceSummary {
            namespace: definition.name.clone(),
            display_name: definition.display_name.clone(),
            visibility: definition.visibility,
            protected: definition.protected,
            owner: definition.owner.clone(),
            provider: self.provider.clone(),
            resource_types: associations.map(|it| it.name.clone()).collect(),
            properties: definition.properties.len(),
            objects: definition.objects.len(),
            tags: definition.tags.len(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceSummary {
    pub namespace: String,
    pub display_name: Option<String>,
    pub visibility: Visibility,
    pub protected: bool,
    pub owner: Option<String>,
    pub provider: ProviderName,
    pub resource_types: Vec<String>,
    /// Without those of its objects.
    pub properties: usize,
    pub objects: usize,
    pub tags: usize,
}

/// A namespace as it applies to one type of resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AppliedNamespace {
    pub association: Association,
    /// The names of its properties are a resource's keys: they have the prefix.
    pub definition: Namespace,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportRequest {
    pub files: Vec<DefinitionFile>,
    /// Whether a namespace may take the place of another of its name, even a protected one.
    #[serde(default)]
    pub replace: bool,
    /// The owner of them all, whatever the files say.
    pub project: Option<ProjectName>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DefinitionFile {
    /// For messages.
    pub file: String,
    /// The JSON of a namespace, or of a list of them.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ImportedNamespace {
    pub namespace: String,
    pub file: String,
    pub outcome: ImportOutcome,
    pub visibility: Visibility,
    pub owner: Option<String>,
    /// What may not be as its author meant it, such as a key that means nothing.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImportOutcome {
    Created,
    Replaced,
    Unchanged,
}
