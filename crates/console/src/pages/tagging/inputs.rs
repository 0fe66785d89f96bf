//! The input that a key's definitions call for.

use std::collections::BTreeSet;

use howdah_model::query::number;
use howdah_protocol::dictionary::{Property, ValueType};
use serde_json::{Value, json};

use crate::prelude::*;
use crate::ui::Field;

pub(super) struct Input<'a> {
    pub key: &'a str,
    /// None for a free key. The first is the one that is shown.
    pub definitions: Vec<&'a Property>,
    /// What the resource has.
    pub stored: Option<&'a Value>,
    /// What a refused form had.
    pub typed: Option<&'a Value>,
}

impl Input<'_> {
    /// The name and value of the field that tells an edit from what was shown.
    pub(super) fn memo(&self) -> Option<(String, String)> {
        let (key, stored) = (self.key, self.stored?);
        Some(match self.item_choices() {
            Some(_) => (format!("were.{key}"), json!(items(stored)).to_string()),
            None => (format!("was.{key}"), ui::spelled(stored)),
        })
    }

    pub(super) fn field(&self) -> Field {
        let (key, value) = (self.key, self.typed.or(self.stored));
        if let Some(choices) = self.item_choices() {
            let field = Field::ticks(format!("item.{key}"), key).options(choices);
            return field.ticked(value.map(items).unwrap_or_default());
        }
        let name = format!("text.{key}");
        let text = &value.map(ui::spelled).unwrap_or_default();
        let Some(property) = self.definitions.first() else {
            return Field::line(name, key, text).placeholder(t("No value", "无值"));
        };
        if let Some(choices) = self.choices() {
            let is_blank = self.stored.is_none_or(|it| ui::spelled(it).is_empty());
            let unset = is_blank.then(|| t("Not set", "未设置"));
            let select = Field::select(name, key);
            let select = unset
                .into_iter()
                .fold(select, |it, label| it.option("", label));
            return select.options(choices).keeping(text);
        }
        // A browser would empty a number's input that holds anything else.
        let is_number = text.is_empty() || text.parse::<Value>().is_ok() && number(text).is_some();
        match property.value_type {
            _ if self.definitions.len() > 1 => Field::line(name, key, text),
            kind @ (ValueType::Integer | ValueType::Number) if is_number => {
                (Field::number(name, key).value(text))
                    .attribute("min", property.minimum.as_ref())
                    .attribute("max", property.maximum.as_ref())
                    .attribute("step", (kind == ValueType::Number).then_some("any"))
            }
            ValueType::String => Field::line(name, key, text)
                .attribute("minlength", property.min_length)
                .attribute("maxlength", property.max_length),
            ValueType::Array => Field::line(name, key, text).placeholder("a, b, c"),
            _ => Field::line(name, key, text),
        }
    }

    /// What the input itself does not show.
    pub(super) fn hint(&self) -> String {
        let Some(property) = self.definitions.first() else {
            return String::new();
        };
        let is_listed = self.choices().or(self.item_choices()).is_some();
        let allowed = Some(property.allowed()).filter(|it| !is_listed && it != "text");
        let default = property.default.iter().map(ui::spelled);
        let default = (default.filter(|text| !text.is_empty()))
            .map(|text| say!("default `{text}`", "默认值 `{text}`"));
        Vec::from_iter(allowed.into_iter().chain(default)).join(" · ")
    }

    fn choices(&self) -> Option<Vec<String>> {
        self.offered(|property| match property.value_type {
            ValueType::Boolean => Some(vec![true.into(), false.into()]),
            _ => property.choices.clone(),
        })
    }

    fn item_choices(&self) -> Option<Vec<String>> {
        self.offered(|property| match property.value_type {
            ValueType::Array => property.items.as_ref()?.choices.clone(),
            _ => None,
        })
    }

    /// One namespace may add to what another allows. Absent unless each has a list.
    fn offered(&self, list: impl Fn(&Property) -> Option<Vec<Value>>) -> Option<Vec<String>> {
        let lists: Option<Vec<_>> = self.definitions.iter().map(|it| list(it)).collect();
        let mut seen = BTreeSet::new();
        let mut all = Vec::from_iter(lists?.iter().flatten().map(ui::spelled));
        all.retain(|choice| !choice.is_empty() && seen.insert(choice.clone()));
        (!all.is_empty()).then_some(all)
    }
}

fn items(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().map(ui::spelled).collect(),
        Value::Null => Vec::new(),
        one => vec![ui::spelled(one)],
    }
}
