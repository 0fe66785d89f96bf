//! Ties the fields of a form to a definition's JSON, which the dictionary's own reader then judges.

use serde_json::Value;

use crate::prelude::*;
use crate::ui::Field;

pub(super) struct Input {
    /// Its key in a definition file, such as `items.type`, and its name in the form.
    pub path: &'static str,
    pub kind: Kind,
    label: &'static str,
    hint: &'static str,
    /// The types of property that have it, with spaces between them. Empty for all.
    pub types: &'static str,
}

pub(super) enum Kind {
    /// With some that are likely.
    Name(Vec<String>),
    Title,
    Text,
    Prose,
    Flag,
    /// Each with its label.
    Choice(Vec<(String, String)>),
    /// Of the `type` beside it.
    Value,
    /// One on each line.
    Values,
}

impl Input {
    pub(super) fn new(path: &'static str, kind: Kind, label: &'static str) -> Self {
        Self {
            path,
            kind,
            label,
            hint: "",
            types: "",
        }
    }

    pub(super) fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub(super) fn only_for(self, types: &'static str) -> Self {
        Self { types, ..self }
    }

    pub(super) fn text_in(&self, definition: &Value) -> String {
        let value = (self.path.split('.')).fold(definition, |outer, key| &outer[key]);
        match (&self.kind, value) {
            (Kind::Flag, Value::Bool(true)) => "on".to_owned(),
            (Kind::Flag, _) => String::new(),
            (Kind::Values, Value::Array(all)) => {
                Vec::from_iter(all.iter().map(ui::spelled)).join("\n")
            }
            _ => ui::spelled(value),
        }
    }

    pub(super) fn field(&self, text: &str) -> Field {
        let Self { path, label, .. } = self;
        let field = match &self.kind {
            Kind::Flag => Field::checkbox(path, label).checked(!text.is_empty()),
            Kind::Name(likely) => Field::line(path, label, text).suggest(likely).required(),
            Kind::Title => Field::line(path, label, text).required(),
            Kind::Text | Kind::Value => Field::line(path, label, text),
            Kind::Prose | Kind::Values => Field::area(path, label).value(text),
            Kind::Choice(options) => (options.iter())
                .fold(Field::select(path, label), |field, (value, label)| {
                    field.option(value, label)
                })
                .keeping(text),
        };
        field.hint(self.hint)
    }

    fn write(&self, text: &str, definition: &mut Value) {
        let (outer, key) = match self.path.split_once('.') {
            Some((outer, key)) => (&mut definition[outer], key),
            None => (definition, self.path),
        };
        let is_text = outer["type"].as_str().is_none_or(|name| name == "string");
        let typed = |text: &str| match text.parse::<Value>() {
            Ok(value) if !is_text => value,
            _ => text.into(),
        };
        outer[key] = match self.kind {
            _ if text.trim().is_empty() => {
                if let Some(fields) = outer.as_object_mut() {
                    fields.remove(key);
                }
                return;
            }
            Kind::Flag => true.into(),
            Kind::Name(_) => text.trim().into(),
            Kind::Value => typed(text),
            Kind::Values => (text.lines().map(str::trim))
                .filter(|line| !line.is_empty())
                .map(typed)
                .collect(),
            Kind::Title | Kind::Text | Kind::Prose | Kind::Choice(_) => text.into(),
        };
    }
}

/// Writes only the fields that differ, so that whatever the form cannot say stays as it is.
/// A property that gets another type loses the limits which that type does not have.
pub(super) fn edited(before: &Value, inputs: &[Input], form: &Fields) -> Value {
    let new_type = (form.get("type")).filter(|name| before["type"] != *name);
    let mut after = before.clone();
    for input in inputs {
        let has = |name| input.types.is_empty() || input.types.split(' ').any(|it| it == name);
        let text = form.raw(input.path).filter(|_| new_type.is_none_or(has));
        let text = text.unwrap_or_default();
        if text != input.text_in(before) {
            input.write(text, &mut after);
        }
    }
    after
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::forms;
    use super::*;

    fn sent(before: &Value, changes: &[(&str, &str)]) -> Value {
        let inputs = forms::property(false);
        let form = inputs.iter().map(|input| {
            let change = changes.iter().find(|(path, _)| *path == input.path);
            let text = change.map_or(input.text_in(before), |(_, text)| (*text).to_owned());
            (input.path.to_owned(), text)
        });
        edited(before, &inputs, &form.collect())
    }

    #[test]
    fn what_was_not_edited_stays() {
        let mut property = json!({
            "name": "level", "title": "Level", "type": "string", "default": null,
            "enum": [1, " 2"], "minimum": 3, "readonly": false, "vendor": {"id": 7},
        });
        let after = sent(&property, &[("title", "RAID level")]);
        property["title"] = "RAID level".into();
        assert_eq!(after, property);
    }

    #[test]
    fn values_take_the_new_type_and_its_limits_alone_stay() {
        let before = json!({"title": "T", "type": "string", "pattern": "^a", "enum": ["a"]});
        let changes = [
            ("type", "array"),
            ("items.type", "integer"),
            ("items.enum", "1\n\n 5 "),
            ("default", "[1]"),
        ];
        let items = json!({"type": "integer", "enum": [1, 5]});
        assert_eq!(
            sent(&before, &changes),
            json!({"title": "T", "type": "array", "items": items, "default": [1]})
        );
    }
}
