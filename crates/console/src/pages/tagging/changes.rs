//! What the user changed in the form. Nothing else is sent, so no one else's edit is undone.
//!
//! A key's input is `text.KEY`, or `item.KEY` for each tick of a list. If the resource had the key,
//! `was.KEY` holds the text that the form showed, or `were.KEY` the ticks as a JSON list.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::Capabilities;
use serde_json::Value;

use crate::prelude::*;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Changes {
    pub set: Capabilities,
    pub unset: BTreeSet<String>,
}

impl Changes {
    pub(super) fn read(form: &Fields) -> Self {
        let of_kind = |kind: &'static str| {
            (form.pairs()).filter_map(move |(name, text)| Some((name.strip_prefix(kind)?, text)))
        };
        let mut changes = Self::default();

        let shown = BTreeMap::from_iter(of_kind("was."));
        for (key, text) in of_kind("text.") {
            if text != shown.get(key).copied().unwrap_or_default() {
                changes.set.insert(key.to_owned(), value_of(text));
            }
        }

        let mut ticked = BTreeMap::<&str, BTreeSet<String>>::new();
        for (key, item) in of_kind("item.") {
            ticked.entry(key).or_default().insert(item.to_owned());
        }
        for (key, list) in of_kind("were.") {
            let shown: BTreeSet<String> = serde_json::from_str(list).unwrap_or_default();
            match ticked.get(key) {
                Some(items) if *items == shown => drop(ticked.remove(key)),
                None if !shown.is_empty() => drop(changes.unset.insert(key.to_owned())),
                _ => {}
            }
        }
        let lists = ticked.into_iter();
        (changes.set).extend(lists.map(|(key, items)| (key.to_owned(), Value::from_iter(items))));

        (changes.set).extend(form.all("plain").map(|key| (key.to_owned(), Value::Null)));
        changes.unset.extend(form.all("remove").map(String::from));
        changes.set.retain(|key, _| !changes.unset.contains(key));
        changes
    }

    /// Where no definition gives a key its type, a number or a list that is edited stays one.
    pub(super) fn keep_types(&mut self, tags: &Capabilities) {
        for (key, value) in &mut self.set {
            let parsed = value.as_str().and_then(|text| text.parse::<Value>().ok());
            if let Some((parsed, old)) = parsed.zip(tags.get(key))
                && !old.is_string()
                && std::mem::discriminant(&parsed) == std::mem::discriminant(old)
            {
                *value = parsed;
            }
        }
    }
}

/// No text makes a plain tag.
pub(super) fn value_of(text: &str) -> Value {
    match text.trim() {
        "" => Value::Null,
        text => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(query: &str) -> Changes {
        let pairs = form_urlencoded::parse(query.as_bytes());
        Changes::read(&pairs.into_owned().collect())
    }

    #[test]
    fn an_untouched_form_changes_nothing() {
        let form = r#"was.a=+1&text.a=+1&was.b=&text.b=&text.c=&were.d=["y","x"]&item.d=x&item.d=y&were.e=[]"#;
        assert_eq!(read(form), Changes::default());
    }

    #[test]
    fn each_kind_of_input_sets_and_unsets() {
        let mut changes = read(
            r#"was.a=1&text.a=2&text.b.c=x&text.b.c=&were.d=["x"]&item.e=y&plain=f&was.g=1&text.g=2&remove=g"#,
        );
        changes.keep_types(&Capabilities::from([("a".to_owned(), json!(1))]));
        let set = json!({"a": 2, "b.c": "x", "e": ["y"], "f": null});
        assert_eq!(json!(changes.set), set);
        assert_eq!(Vec::from_iter(changes.unset), ["d", "g"]);
    }
}
