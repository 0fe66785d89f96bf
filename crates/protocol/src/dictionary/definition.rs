//! What a definition file holds. These are stored data: see docs/architecture.md.

use std::collections::BTreeMap;
use std::fmt;

use howdah_model::ProjectName;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Number, Value};
use utoipa::ToSchema;

/// The keys that mean nothing to Howdah. They are kept as they came.
pub type OtherKeys = BTreeMap<String, Value>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Namespace {
    #[serde(rename = "namespace")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default)]
    pub visibility: Visibility,
    /// Neither it nor any of its parts can be deleted.
    #[serde(default)]
    pub protected: bool,
    /// A project. One from another installation may be any text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(rename = "resource_type_associations")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub associations: Vec<Association>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, Property>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectDefinition>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Tag>,
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub other: OtherKeys,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = NamespaceVisibility)]
pub enum Visibility {
    Public,
    #[default]
    Private,
}

/// The values that a key may have, in the words of JSON Schema draft 4.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Property {
    /// Needed only where it is not under its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(rename = "type")]
    pub value_type: ValueType,
    /// What a form offers. It need not be a valid value.
    #[serde(default, deserialize_with = "even_null")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(rename = "enum", skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    pub minimum: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    pub maximum: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_length: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Items>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_items: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_items: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unique_items: Option<bool>,
    /// It has no effect, since `items` is for every item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_items: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub required: Option<Required>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readonly: Option<bool>,
    /// Those of Nova that a form may offer in a requirement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operators: Option<Vec<String>>,
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub other: OtherKeys,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = PropertyType)]
pub enum ValueType {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = PropertyItems)]
pub struct Items {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub value_type: Option<ValueType>,
    #[serde(rename = "enum", skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<Value>>,
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub other: OtherKeys,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
#[schema(as = PropertyRequired)]
pub enum Required {
    /// Those that a value of the type `object` must have.
    Fields(Vec<String>),
    /// Draft 3's way to say that the property's object requires it.
    Itself(bool),
}

/// A capability with properties. Its name is no part of their keys.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ObjectDefinition {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<String>,
    #[serde(default)]
    pub properties: BTreeMap<String, Property>,
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub other: OtherKeys,
}

/// A capability with no value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = TagDefinition)]
pub struct Tag {
    pub name: String,
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub other: OtherKeys,
}

/// Makes a namespace apply to a type of resource.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Association {
    /// The type, such as `Howdah::Host`.
    pub name: String,
    /// With its separator, as in `hw:`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
    /// Which of a resource's several sets of metadata is meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties_target: Option<String>,
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub other: OtherKeys,
}

impl Namespace {
    pub fn is_public(&self) -> bool {
        self.visibility == Visibility::Public
    }

    /// The only project that it is for. A private one has none if no project can be its `owner`.
    pub fn private_to(&self) -> Option<ProjectName> {
        let owner = self.owner.as_ref().filter(|_| !self.is_public())?;
        owner.parse().ok()
    }

    pub fn association(&self, resource_type: &str) -> Option<&Association> {
        (self.associations.iter()).find(|association| association.name == resource_type)
    }

    /// Just its top-level fields.
    pub fn without_parts(&self) -> Self {
        Self {
            name: self.name.clone(),
            display_name: self.display_name.clone(),
            description: self.description.clone(),
            visibility: self.visibility,
            protected: self.protected,
            owner: self.owner.clone(),
            other: self.other.clone(),
            ..Self::default()
        }
    }

    /// Its own, and then those of its objects.
    pub fn all_properties(&self) -> impl Iterator<Item = (&String, &Property)> {
        let in_objects = self.objects.iter().flat_map(|object| &object.properties);
        self.properties.iter().chain(in_objects)
    }

    /// With that type's prefix, if it has one, before the name of every property.
    pub fn for_resource_type(&self, resource_type: &str) -> Self {
        let association = self.association(resource_type);
        let prefix = association.and_then(|association| association.prefix.as_deref());
        prefix.map_or_else(|| self.clone(), |prefix| self.with_prefix(prefix))
    }

    /// With it before the name of every property.
    pub fn with_prefix(&self, prefix: &str) -> Self {
        let mut applied = self.clone();
        let rename = |properties: &mut BTreeMap<String, Property>| {
            *properties = (std::mem::take(properties).into_iter())
                .map(|(name, property)| (format!("{prefix}{name}"), property))
                .collect();
        };
        rename(&mut applied.properties);
        for object in &mut applied.objects {
            rename(&mut object.properties);
            (object.required.iter_mut()).for_each(|name| name.insert_str(0, prefix));
        }
        applied
    }
}

impl Property {
    pub fn is_readonly(&self) -> bool {
        self.readonly == Some(true)
    }

    /// Those that a value of the type `object` must have.
    pub fn required_fields(&self) -> &[String] {
        match &self.required {
            Some(Required::Fields(fields)) => fields,
            _ => &[],
        }
    }
}

impl ObjectDefinition {
    /// Those of its `required`, and those that say so themselves.
    pub fn required_keys(&self) -> impl Iterator<Item = &String> {
        let marked = self.properties.iter().filter(|(key, property)| {
            property.required == Some(Required::Itself(true)) && !self.required.contains(key)
        });
        self.required.iter().chain(marked.map(|(key, _)| key))
    }
}

impl Tag {
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            other: OtherKeys::new(),
        }
    }
}

impl fmt::Display for Visibility {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

pub(super) fn json_of(definition: &impl Serialize) -> Value {
    serde_json::to_value(definition).expect("definitions have text keys")
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}
