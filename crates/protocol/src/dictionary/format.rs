//! The format of definitions, as tables. Both the reader and the JSON Schemas are made from them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::definition::json_of;
use super::reader::{self, Manner, Read};
use super::{Association, Namespace, ObjectDefinition, Property, Tag};
use crate::error::Problem;

/// Glance adds these to its answers, and so they are in many files.
pub const READ_ONLY_KEYS: [&str; 4] = ["created_at", "updated_at", "self", "schema"];

/// A namespace, or a part of one.
pub trait Definition: Serialize + DeserializeOwned {
    const FIELDS: &'static [Field];

    /// The error tells of every mistake, with its path and what is allowed there.
    fn read(value: Value, manner: Manner) -> Result<Read<Self>, Problem> {
        reader::read(value, manner, "", "")
    }

    /// Holds one that was built or changed in memory to the rules of the format.
    fn checked(&self) -> Result<Self, Problem> {
        Ok(Self::read(json_of(self), Manner::Strict)?.definition)
    }

    fn json_schema() -> Value {
        Shape::Record(Self::FIELDS).json_schema()
    }
}

#[derive(Debug)]
pub struct Field {
    pub(super) key: &'static str,
    pub(super) shape: Shape,
    pub(super) is_required: bool,
    help: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Shape {
    /// Of at most so many characters. It must do as a segment of a URL's path.
    Name(usize),
    Text(Option<usize>),
    Word(&'static [&'static str]),
    Flag,
    Number,
    Count,
    Any,
    FlagOrTexts,
    List(&'static Shape),
    Record(&'static [Field]),
    /// A list of records, each with a `name` of its own.
    Named(&'static [Field]),
    /// Properties by their names.
    Properties,
    /// One of [`READ_ONLY_KEYS`].
    ReadOnly,
}

const fn required(key: &'static str, shape: Shape, help: &'static str) -> Field {
    Field {
        key,
        shape,
        is_required: true,
        help,
    }
}

const fn optional(key: &'static str, shape: Shape, help: &'static str) -> Field {
    Field {
        is_required: false,
        ..required(key, shape, help)
    }
}

pub(super) const SHORT_NAME: Shape = Shape::Name(80);
pub(super) const TEXTS: Shape = Shape::List(&TEXT);
const NAME: Shape = Shape::Name(255);
const LINE: Shape = Shape::Text(Some(255));
const TEXT: Shape = Shape::Text(None);
const CHOICES: Shape = Shape::List(&Shape::Any);
const TYPE: Shape = Shape::Word(&["string", "integer", "number", "boolean", "array", "object"]);

const CREATED_AT: Field = optional("created_at", Shape::ReadOnly, "When it was created.");
const UPDATED_AT: Field = optional("updated_at", Shape::ReadOnly, "When it last changed.");
const SELF: Field = optional("self", Shape::ReadOnly, "Its path.");
const SCHEMA: Field = optional("schema", Shape::ReadOnly, "The path of its schema.");

impl Definition for Namespace {
    #[rustfmt::skip]
    const FIELDS: &'static [Field] = &[
        required("namespace", SHORT_NAME, "Its name, which no other has."),
        optional("display_name", Shape::Text(Some(80)), "What pages call it."),
        optional("description", Shape::Text(Some(500)), "What it is for."),
        optional("visibility", Shape::Word(&["public", "private"]), "Whether other projects see it."),
        optional("protected", Shape::Flag, "Whether deleting it or its parts is refused."),
        optional("owner", LINE, "Its project."),
        optional("resource_type_associations", Shape::Named(Association::FIELDS), "What it applies to."),
        optional("properties", Shape::Properties, "Keys that stand alone."),
        optional("objects", Shape::Named(ObjectDefinition::FIELDS), "Keys that go together."),
        optional("tags", Shape::Named(Tag::FIELDS), "Keys that have no value."),
        CREATED_AT, UPDATED_AT, SELF, SCHEMA,
    ];
}

impl Definition for Property {
    #[rustfmt::skip]
    const FIELDS: &'static [Field] = &[
        optional("name", SHORT_NAME, "Its key, without any prefix."),
        required("title", TEXT, "What pages call it."),
        optional("description", TEXT, "What it means."),
        required("type", TYPE, "The type of its value."),
        optional("default", Shape::Any, "The value that a form offers."),
        optional("enum", CHOICES, "The only values."),
        optional("minimum", Shape::Number, "The least number."),
        optional("maximum", Shape::Number, "The greatest number."),
        optional("minLength", Shape::Count, "The fewest characters."),
        optional("maxLength", Shape::Count, "The most characters."),
        optional("pattern", Shape::Text(Some(1000)), "A regular expression to be found in the text."),
        optional("items", Shape::Record(ITEMS), "What each item of a list must be."),
        optional("minItems", Shape::Count, "The fewest items."),
        optional("maxItems", Shape::Count, "The most items."),
        optional("uniqueItems", Shape::Flag, "Whether all items must differ."),
        optional("additionalItems", Shape::Flag, "It has no effect."),
        optional("required", Shape::FlagOrTexts, "The fields that an object must have."),
        optional("readonly", Shape::Flag, "Whether users may not set it."),
        optional("operators", TEXTS, "The operators that a form may offer."),
    ];
}

const ITEMS: &[Field] = &[
    optional("type", TYPE, "The type of each item."),
    optional("enum", CHOICES, "The only items."),
];

impl Definition for ObjectDefinition {
    #[rustfmt::skip]
    const FIELDS: &'static [Field] = &[
        required("name", NAME, "Its name, which is no part of its keys."),
        optional("description", TEXT, "What it means."),
        optional("required", TEXTS, "The properties that must be set if any is."),
        optional("properties", Shape::Properties, "Its keys."),
        CREATED_AT, UPDATED_AT, SELF, SCHEMA,
    ];
}

impl Definition for Tag {
    const FIELDS: &'static [Field] = &[required("name", NAME, "Its key."), CREATED_AT, UPDATED_AT];
}

impl Definition for Association {
    #[rustfmt::skip]
    const FIELDS: &'static [Field] = &[
        required("name", NAME, "A type of resource, such as Howdah::Host."),
        optional("prefix", LINE, "What its keys start with, separator and all."),
        optional("properties_target", LINE, "Which of its sets of metadata is meant."),
        CREATED_AT, UPDATED_AT,
    ];
}

impl Shape {
    /// It follows "must be".
    pub(super) fn allowed(self) -> String {
        match self {
            Self::Name(limit) => {
                format!("a name of 1 to {limit} characters on one line, other than `.` and `..`")
            }
            Self::Text(Some(limit)) => format!("text of at most {limit} characters"),
            Self::Text(None) | Self::ReadOnly => "text".to_owned(),
            Self::Word(words) => format!("one of `{}`", words.join("`, `")),
            Self::Flag => "true or false".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::Count => "a whole number of 0 or more".to_owned(),
            Self::Any => "any value".to_owned(),
            Self::FlagOrTexts => "a list of names, or true or false".to_owned(),
            Self::List(_) => "a list".to_owned(),
            Self::Record(fields) => {
                let keys = Vec::from_iter(fields.iter().filter(|field| field.is_required));
                match Vec::from_iter(keys.iter().map(|field| field.key)).join("` and `") {
                    keys if keys.is_empty() => "an object".to_owned(),
                    keys => format!("an object with `{keys}`"),
                }
            }
            Self::Named(_) => "a list of objects, each with `name`".to_owned(),
            Self::Properties => "an object that has each property under its name".to_owned(),
        }
    }

    fn json_schema(self) -> Value {
        let list_of = |item: Self| json!({"type": "array", "items": item.json_schema()});
        match self {
            Self::Name(limit) => json!({"type": "string", "minLength": 1, "maxLength": limit}),
            Self::Text(Some(limit)) => json!({"type": "string", "maxLength": limit}),
            Self::Text(None) => json!({"type": "string"}),
            Self::ReadOnly => json!({"type": "string", "readOnly": true}),
            Self::Word(words) => json!({"type": "string", "enum": words}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Number => json!({"type": "number"}),
            Self::Count => json!({"type": "integer", "minimum": 0}),
            Self::Any => json!({}),
            Self::FlagOrTexts => json!({"type": ["array", "boolean"], "items": {"type": "string"}}),
            Self::List(item) => list_of(*item),
            Self::Named(fields) => list_of(Self::Record(fields)),
            Self::Properties => {
                json!({"type": "object", "additionalProperties": Property::json_schema()})
            }
            Self::Record(fields) => {
                let properties = Map::from_iter(fields.iter().map(|field| {
                    let mut schema = field.shape.json_schema();
                    schema["description"] = field.help.into();
                    (field.key.to_owned(), schema)
                }));
                let mut schema = json!({"type": "object", "properties": properties});
                // Draft 4 has no empty `required`.
                if fields.iter().any(|field| field.is_required) {
                    let required = fields.iter().filter(|field| field.is_required);
                    schema["required"] = required.map(|field| field.key).collect();
                }
                schema
            }
        }
    }
}
