//! Holds one value to one property, by the rules of JSON Schema draft 4.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use howdah_protocol::dictionary::{Property, ValueType};
use serde_json::{Number, Value};

use super::patterns::Pattern;

/// The value in the property's type, if the property allows it.
pub(super) fn accept(property: &Property, given: &Value) -> Option<Value> {
    let mut value = match (property.value_type, given) {
        // As a plain tag.
        (ValueType::Boolean, Value::Null) => Value::Bool(true),
        (value_type, _) => typed(value_type, given)?,
    };
    if let (Value::Array(list), Some(items)) = (&mut value, &property.items) {
        for item in list {
            if let Some(value_type) = items.value_type {
                *item = typed(value_type, item)?;
            }
            is_among(item, items.choices.as_deref()).then_some(())?;
        }
    }
    let is_allowed = is_among(&value, property.choices.as_deref()) && is_within(property, &value);
    is_allowed.then_some(value)
}

/// Text is all that a command line or a form can give, so it may stand for any type.
fn typed(value_type: ValueType, given: &Value) -> Option<Value> {
    let value = match (value_type, given) {
        (ValueType::String, _) => given.clone(),
        (ValueType::Array, Value::String(text)) => list_in(text),
        (ValueType::Boolean, Value::String(text)) => text.trim().to_lowercase().parse().ok()?,
        (ValueType::Integer | ValueType::Number, Value::String(text)) => number_in(text.trim())?,
        (ValueType::Object, Value::String(text)) => text.parse().ok()?,
        _ => given.clone(),
    };
    let fits = match value_type {
        ValueType::String => value.is_string(),
        ValueType::Integer => value.is_i64() || value.is_u64(),
        ValueType::Number => value.is_number(),
        ValueType::Boolean => value.is_boolean(),
        ValueType::Array => value.is_array(),
        ValueType::Object => value.is_object(),
    };
    fits.then_some(value)
}

/// A list in JSON, or else items between commas.
fn list_in(text: &str) -> Value {
    text.parse()
        .ok()
        .filter(Value::is_array)
        .unwrap_or_else(|| {
            let items = text.split(',').map(str::trim);
            items.filter(|item| !item.is_empty()).collect()
        })
}

fn number_in(text: &str) -> Option<Value> {
    let whole = text.parse().ok().and_then(Number::from_i128);
    let number = whole.or_else(|| Number::from_f64(text.parse().ok()?));
    number.map(Value::Number)
}

fn is_within(property: &Property, value: &Value) -> bool {
    let counts = |count: usize, least: Option<u64>, most: Option<u64>| {
        (least.unwrap_or(0)..=most.unwrap_or(u64::MAX)).contains(&(count as u64))
    };
    match value {
        Value::Number(number) => {
            (property.minimum.iter()).all(|least| compare(number, least).is_ge())
                && (property.maximum.iter()).all(|most| compare(number, most).is_le())
        }
        Value::String(text) => {
            let length = text.chars().count();
            counts(length, property.min_length, property.max_length)
                && (property.pattern.iter())
                    .all(|pattern| Pattern::new(pattern).is_ok_and(|it| it.is_in(text)))
        }
        Value::Array(items) => {
            let all_differ =
                || BTreeSet::from_iter(items.iter().map(spelling)).len() == items.len();
            counts(items.len(), property.min_items, property.max_items)
                && (property.unique_items != Some(true) || all_differ())
        }
        Value::Object(fields) => {
            (property.required_fields().iter()).all(|name| fields.contains_key(name))
        }
        Value::Bool(_) | Value::Null => true,
    }
}

/// Real files list `"1"` for an integer and 1 for a text, so choices are compared as they are spelled.
fn is_among(value: &Value, choices: Option<&[Value]>) -> bool {
    let spelled = spelling(value);
    choices.is_none_or(|choices| choices.iter().any(|choice| spelling(choice) == spelled))
}

/// The same for 1, 1.0 and "1".
fn spelling(value: &Value) -> String {
    match (value, value.as_f64()) {
        (Value::String(text), _) => text.clone(),
        (_, Some(number)) if value.is_f64() => number.to_string(),
        _ => value.to_string(),
    }
}

/// Exact for two integers, which floats could not tell apart.
fn compare(left: &Number, right: &Number) -> Ordering {
    match left.as_i128().zip(right.as_i128()) {
        Some((left, right)) => left.cmp(&right),
        None => (left.as_f64().partial_cmp(&right.as_f64())).unwrap_or(Ordering::Equal),
    }
}
