//! The parts of a namespace, and changes to them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::definition::json_of;
use super::{Association, Namespace, ObjectDefinition, Property, Tag, brief};
use crate::error::Problem;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum NamespaceEdit {
    /// Takes the name and the other top-level fields of this one, but none of its parts.
    /// With no `owner`, that stays as it is.
    Describe(Box<Namespace>),
    Add(Part),
    /// The new part may have another name.
    Replace {
        name: String,
        with: Part,
    },
    Remove {
        kind: PartKind,
        name: String,
    },
    RemoveAll(PartKind),
    /// In place of those that it has.
    SetTags(Vec<Tag>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = NamespacePart)]
pub enum Part {
    /// With its `name`.
    Property(Box<Property>),
    Object(ObjectDefinition),
    Tag(Tag),
    Association(Association),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = NamespacePartKind)]
pub enum PartKind {
    Property,
    Object,
    Tag,
    Association,
}

impl Part {
    pub fn kind(&self) -> PartKind {
        match self {
            Self::Property(_) => PartKind::Property,
            Self::Object(_) => PartKind::Object,
            Self::Tag(_) => PartKind::Tag,
            Self::Association(_) => PartKind::Association,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Property(property) => property.name.as_deref().unwrap_or_default(),
            Self::Object(object) => &object.name,
            Self::Tag(tag) => &tag.name,
            Self::Association(association) => &association.name,
        }
    }

    /// `KIND/NAME`, which no other part of its namespace has.
    pub fn key(&self) -> String {
        format!("{}/{}", self.kind(), self.name())
    }

    /// As it stands in a file.
    pub fn to_json(&self) -> Value {
        match self {
            Self::Property(property) => json_of(property),
            Self::Object(object) => json_of(object),
            Self::Tag(tag) => json_of(tag),
            Self::Association(association) => json_of(association),
        }
    }
}

impl PartKind {
    pub const ALL: [Self; 4] = [Self::Association, Self::Property, Self::Object, Self::Tag];

    /// The key under which a namespace has them.
    pub fn collection(self) -> &'static str {
        match self {
            Self::Property => "properties",
            Self::Object => "objects",
            Self::Tag => "tags",
            Self::Association => "resource_type_associations",
        }
    }
}

impl Namespace {
    /// Properties in order of name, and the others as they were written.
    pub fn parts(&self, kind: PartKind) -> Vec<Part> {
        let named = |(name, property): (&String, &Property)| {
            Part::Property(Box::new(Property {
                name: Some(name.clone()),
                ..property.clone()
            }))
        };
        match kind {
            PartKind::Property => self.properties.iter().map(named).collect(),
            PartKind::Object => self.objects.iter().cloned().map(Part::Object).collect(),
            PartKind::Tag => self.tags.iter().cloned().map(Part::Tag).collect(),
            PartKind::Association => (self.associations.iter().cloned())
                .map(Part::Association)
                .collect(),
        }
    }

    pub fn part(&self, kind: PartKind, name: &str) -> Result<Part, Problem> {
        let found = self.parts(kind).into_iter().find(|it| it.name() == name);
        found.ok_or_else(|| self.lacks(kind, name))
    }

    pub fn lacks(&self, kind: PartKind, name: &str) -> Problem {
        let message = format!("namespace `{}` has no {kind} `{}`", self.name, brief(name));
        Problem::new("not-found", message)
    }
}

impl fmt::Display for PartKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// For the audit record.
impl fmt::Display for NamespaceEdit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Describe(new) => {
                let protection = if new.protected { ", protected" } else { "" };
                let (name, visibility) = (&new.name, new.visibility);
                write!(formatter, "describe as {name}, {visibility}{protection}")
            }
            Self::Add(part) => write!(formatter, "add {} {}", part.kind(), part.name()),
            Self::Replace { name, with } => write!(formatter, "replace {} {name}", with.kind()),
            Self::Remove { kind, name } => write!(formatter, "remove {kind} {name}"),
            Self::RemoveAll(kind) => write!(formatter, "remove every {kind}"),
            Self::SetTags(tags) => write!(formatter, "set {} tags", tags.len()),
        }
    }
}
