//! What a property allows, in words.

use std::fmt::Display;

use serde_json::Value;

use super::{Property, ValueType, brief};

const MOST_CHOICES_NAMED: usize = 30;

impl Property {
    /// Such as "an integer (1 to 65535)".
    pub fn allowed(&self) -> String {
        let mut limits = Vec::new();
        let kind = match self.value_type {
            ValueType::String => {
                limits.extend(count(self.min_length, self.max_length, "character"));
                limits.extend((self.pattern.iter()).map(|it| format!("matching `{it}`")));
                "text".to_owned()
            }
            ValueType::Integer | ValueType::Number => {
                limits.extend(range(self.minimum.as_ref(), self.maximum.as_ref()));
                noun(self.value_type).to_owned()
            }
            ValueType::Array => {
                limits.extend(count(self.min_items, self.max_items, "item"));
                limits.extend((self.unique_items == Some(true)).then(|| "no item twice".into()));
                let item = self.items.as_ref().and_then(|items| {
                    let of_its_type = items.value_type.map(|it| noun(it).to_owned());
                    items.choices.as_deref().map(one_of).or(of_its_type)
                });
                item.map_or("a list".into(), |it| format!("a list, each item {it}"))
            }
            ValueType::Object => {
                let fields = self.required_fields().iter();
                limits.extend(fields.map(|field| format!("with `{}`", brief(field))));
                noun(self.value_type).to_owned()
            }
            ValueType::Boolean => noun(self.value_type).to_owned(),
        };
        let kind = self.choices.as_deref().map_or(kind, one_of);
        match limits.is_empty() {
            true => kind,
            false => format!("{kind} ({})", limits.join(", ")),
        }
    }
}

fn noun(value_type: ValueType) -> &'static str {
    match value_type {
        ValueType::String => "text",
        ValueType::Integer => "an integer",
        ValueType::Number => "a number",
        ValueType::Boolean => "`true` or `false`",
        ValueType::Array => "a list",
        ValueType::Object => "a JSON object",
    }
}

fn range<T: Display>(least: Option<T>, most: Option<T>) -> Option<String> {
    match (least, most) {
        (Some(least), Some(most)) => Some(format!("{least} to {most}")),
        (Some(least), None) => Some(format!("at least {least}")),
        (None, Some(most)) => Some(format!("at most {most}")),
        (None, None) => None,
    }
}

fn count(least: Option<u64>, most: Option<u64>, unit: &str) -> Option<String> {
    let plural = if most.or(least) == Some(1) { "" } else { "s" };
    range(least, most).map(|range| format!("{range} {unit}{plural}"))
}

fn one_of(choices: &[Value]) -> String {
    let quoted = |choice: &Value| match choice {
        Value::String(text) => format!("`{}`", brief(text)),
        other => format!("`{}`", brief(other)),
    };
    let named = Vec::from_iter(choices.iter().take(MOST_CHOICES_NAMED).map(quoted));
    match (&named[..], choices.len() - named.len()) {
        ([], _) => "no value".to_owned(),
        ([only], _) => format!("only {only}"),
        (_, 0) => format!("one of {}", named.join(", ")),
        (_, more) => format!("one of {} and {more} more", named.join(", ")),
    }
}
