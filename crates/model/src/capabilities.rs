//! What a resource is or has: plain tags, and keys with values.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

/// A key whose value is `null` is a plain tag.
pub type Capabilities = BTreeMap<String, Value>;

/// What a query sees of a capability: a key, and one value as text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term<'a> {
    pub key: Cow<'a, str>,
    /// Absent for a plain tag.
    pub text: Option<Cow<'a, str>>,
}

impl<'a> Term<'a> {
    pub fn new(key: &'a str, text: &'a str) -> Self {
        Self {
            key: key.into(),
            text: Some(text.into()),
        }
    }

    /// One for each item of a list, and one named `key:field` for each field of an object.
    pub fn all_of(key: &'a str, value: &'a Value) -> Vec<Self> {
        let mut terms = Vec::new();
        flatten(key.into(), value, &mut terms);
        terms
    }
}

fn flatten<'a>(key: Cow<'a, str>, value: &'a Value, terms: &mut Vec<Term<'a>>) {
    let text = match value {
        Value::Array(items) => {
            return (items.iter()).for_each(|item| flatten(key.clone(), item, terms));
        }
        Value::Object(fields) => {
            return (fields.iter())
                .for_each(|(name, field)| flatten(format!("{key}:{name}").into(), field, terms));
        }
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
    };
    terms.push(Term { key, text });
}
