//! Reads typed values out of a tree. A read that fails reports why and gives `None`,
//! so the caller goes on and one run finds every mistake.

use std::cell::{RefCell, RefMut};
use std::fmt::Display;
use std::str::FromStr;

use super::tree::{Entry, Kind, Node};
use crate::{Diagnostics, Place, Placed, Severity};

pub(super) struct Context {
    pub diagnostics: RefCell<Diagnostics>,
    pub stray_keys: Severity,
}

#[derive(Clone, Copy)]
pub struct Yaml<'a> {
    node: &'a Node,
    /// The key that it stands under, for messages.
    key: Option<&'a Placed<String>>,
    context: &'a Context,
}

impl<'a> Yaml<'a> {
    pub(super) fn root(node: &'a Node, context: &'a Context) -> Self {
        Self {
            node,
            key: None,
            context,
        }
    }

    pub fn place(self) -> &'a Place {
        match (&self.node.kind, self.key) {
            // The parser puts an absent value where the next token starts.
            (Kind::Null, Some(key)) => &key.place,
            _ => &self.node.place,
        }
    }

    /// `Range` for both `!<Range>` and `!Range`.
    pub fn tag(self) -> Option<&'a str> {
        self.node.tag.as_deref()
    }

    pub fn is_null(self) -> bool {
        matches!(self.node.kind, Kind::Null)
    }

    pub fn is_list(self) -> bool {
        matches!(self.node.kind, Kind::List(_))
    }

    pub fn is_mapping(self) -> bool {
        matches!(self.node.kind, Kind::Map(_))
    }

    /// Whether it is a list with no items.
    pub fn is_empty(self) -> bool {
        matches!(&self.node.kind, Kind::List(items) if items.is_empty())
    }

    /// Whether it has an anchor to which no alias refers, so that the `&` may have been meant as text.
    pub fn has_idle_anchor(self) -> bool {
        self.node.idle_anchor.get()
    }

    /// Whether it is unquoted and a comment such as `#abc` follows, which may have been meant as text.
    pub fn touches_comment(self) -> bool {
        self.node.touches_comment
    }

    pub fn diagnostics(self) -> RefMut<'a, Diagnostics> {
        self.context.diagnostics.borrow_mut()
    }

    pub fn placed<T>(self, value: T) -> Placed<T> {
        Placed {
            value,
            place: self.place().clone(),
        }
    }

    /// Reads something that has no effect, so that its mistakes are only warnings.
    pub fn leniently<T>(self, read: impl FnOnce(Self) -> T) -> T {
        let earlier = self.context.diagnostics.take();
        let value = read(self);
        let found = self.context.diagnostics.replace(earlier);
        (self.diagnostics()).as_warnings(|all| all.extend(found.into_sorted()));
        value
    }

    /// Reports that the value is not what its key takes.
    pub fn expected<T>(self, what: &str) -> Option<T> {
        let subject = self
            .key
            .map_or("this".to_owned(), |key| format!("`{}`", key.value));
        let found = match &self.node.kind {
            Kind::Null => ", but it is empty",
            Kind::Scalar(_) => "",
            Kind::List(_) => ", not a list",
            Kind::Map(_) => ", not a mapping",
        };
        self.diagnostics().error(
            self.place(),
            "wrong-type",
            format!("{subject} must be {what}{found}"),
        );
        None
    }

    pub fn text(self) -> Option<String> {
        match &self.node.kind {
            Kind::Scalar(text) => Some(text.clone()),
            _ => self.expected("text"),
        }
    }

    /// Null counts as empty.
    pub fn text_or_empty(self) -> Option<String> {
        match self.node.kind {
            Kind::Null => Some(String::new()),
            _ => self.text(),
        }
    }

    pub fn placed_text(self) -> Option<Placed<String>> {
        Some(self.placed(self.text()?))
    }

    /// For types whose error stands alone as a message.
    pub fn parse<T: FromStr<Err: Display>>(self) -> Option<T> {
        self.parse_text(&self.placed_text()?)
    }

    pub fn parse_placed<T: FromStr<Err: Display>>(self) -> Option<Placed<T>> {
        Some(self.placed(self.parse()?))
    }

    /// Like [`Self::parse`], for a key or a part of a value.
    pub fn parse_text<T: FromStr<Err: Display>>(self, text: &Placed<String>) -> Option<T> {
        let report = |error: T::Err| {
            self.diagnostics()
                .error(&text.place, "invalid-value", error.to_string());
        };
        text.parse().map_err(report).ok()
    }

    pub fn number<T: TryFrom<u64>>(self) -> Option<T> {
        let number = match &self.node.kind {
            Kind::Scalar(text) => text
                .parse::<u64>()
                .ok()
                .and_then(|number| number.try_into().ok()),
            _ => None,
        };
        number.or_else(|| self.expected("a whole number, and not negative or too large"))
    }

    pub fn flag(self) -> Option<bool> {
        self.as_flag()
            .or_else(|| self.expected("`true` or `false`"))
    }

    /// Anything else is no mistake.
    pub fn as_flag(self) -> Option<bool> {
        let is_any = |words: [&str; 3]| match &self.node.kind {
            Kind::Scalar(text) => words.iter().any(|word| text.eq_ignore_ascii_case(word)),
            _ => false,
        };
        if is_any(["true", "yes", "on"]) {
            Some(true)
        } else {
            is_any(["false", "no", "off"]).then_some(false)
        }
    }

    pub fn choice<T: Clone>(self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        let chosen = choices.iter().find(|(name, _)| *name == text);
        if chosen.is_none() {
            let key = self.key.map_or("value", |key| key.as_str());
            self.diagnostics()
                .error(
                    self.place(),
                    "invalid-value",
                    format!("`{text}` is not a known {key}"),
                )
                .suggest(&text, choices.iter().map(|(name, _)| name));
        }
        chosen.map(|(_, value)| value.clone())
    }

    /// Reads each item of a list. A lone scalar counts as a list of one, and null as empty.
    pub fn each<T>(self, read: impl FnMut(Yaml<'a>) -> Option<T>) -> Vec<T> {
        let items = match &self.node.kind {
            Kind::Null => Vec::new(),
            Kind::Scalar(_) => vec![self],
            Kind::List(items) => items.iter().map(|node| Self { node, ..self }).collect(),
            Kind::Map(_) => self.expected("a list").unwrap_or_default(),
        };
        items.into_iter().filter_map(read).collect()
    }

    /// Reads each entry of a mapping whose keys are free. Null counts as empty.
    pub fn entries<T>(
        self,
        mut read: impl FnMut(&'a Placed<String>, Yaml<'a>) -> Option<T>,
    ) -> Vec<T> {
        let entries = self.mapping().unwrap_or_default();
        entries
            .iter()
            .filter_map(|entry| read(&entry.0, self.child(entry)))
            .collect()
    }

    /// A mapping with fixed keys. Others are reported, unless they start with `x-`.
    pub fn fields(self, known: &[&str]) -> Option<Fields<'a>> {
        let fields = self.any_fields()?;
        fields.report_strays(known, self.context.stray_keys);
        Some(fields)
    }

    /// For a mapping in which a misspelt key would do harm: any other key makes it unreadable.
    pub fn exact_fields(self, known: &[&str]) -> Option<Fields<'a>> {
        let fields = self.any_fields()?;
        (fields.report_strays(known, Severity::Error) == 0).then_some(fields)
    }

    /// A mapping of which the caller reads only some keys.
    pub fn any_fields(self) -> Option<Fields<'a>> {
        Some(Fields {
            mapping: self,
            entries: self.mapping()?,
        })
    }

    fn mapping(self) -> Option<&'a [Entry]> {
        match &self.node.kind {
            Kind::Null => Some(&[]),
            Kind::Map(entries) => Some(entries),
            _ => self.expected("a mapping of `key: value` pairs"),
        }
    }

    fn child(self, (key, node): &'a Entry) -> Self {
        Self {
            node,
            key: Some(key),
            context: self.context,
        }
    }
}

/// A key whose value is null counts as absent.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    mapping: Yaml<'a>,
    entries: &'a [Entry],
}

impl<'a> Fields<'a> {
    /// Gives their number.
    fn report_strays(self, known: &[&str], severity: Severity) -> usize {
        let is_stray = |key: &str| !known.contains(&key) && !key.starts_with("x-");
        let strays = Vec::from_iter(self.entries.iter().filter(|(key, _)| is_stray(key)));
        for (key, _) in &strays {
            let message = format!("unknown key `{}`", key.value);
            (self.mapping.diagnostics())
                .add(severity, &key.place, "unknown-key", message)
                .suggest(key, known);
        }
        strays.len()
    }

    pub fn get(self, key: &str) -> Option<Yaml<'a>> {
        self.written(key).filter(|value| !value.is_null())
    }

    /// Like [`Self::get`], for a key whose null means something.
    pub fn written(self, key: &str) -> Option<Yaml<'a>> {
        let entry = self.entries.iter().find(|(name, _)| name.value == key)?;
        Some(self.mapping.child(entry))
    }

    pub fn required(self, key: &str) -> Option<Yaml<'a>> {
        let value = self.get(key);
        if value.is_none() {
            let (place, problem) = match self.entries.iter().find(|(name, _)| name.value == key) {
                Some((name, _)) => (&name.place, "has no value"),
                None => (self.mapping.place(), "is missing"),
            };
            let mut diagnostics = self.mapping.diagnostics();
            diagnostics
                .error(place, "missing-key", format!("`{key}` {problem}"))
                .hint(format!("add `{key}: …`"));
        }
        value
    }

    pub fn optional<T>(self, key: &str, read: impl FnOnce(Yaml<'a>) -> Option<T>) -> Option<T> {
        self.get(key).and_then(read)
    }

    pub fn each<T>(self, key: &str, read: impl FnMut(Yaml<'a>) -> Option<T>) -> Vec<T> {
        self.get(key)
            .map(|list| list.each(read))
            .unwrap_or_default()
    }

    pub fn entries<T>(
        self,
        key: &str,
        read: impl FnMut(&'a Placed<String>, Yaml<'a>) -> Option<T>,
    ) -> Vec<T> {
        self.get(key)
            .map(|mapping| mapping.entries(read))
            .unwrap_or_default()
    }
}
