//! Reads definitions: holds JSON to the format's tables, and tells of each mistake by its path.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;

use howdah_model::suggestion;
use serde_json::{Map, Value};

use super::format::{Definition, Field, SHORT_NAME, Shape, TEXTS};
use super::{Namespace, Property};
use crate::error::Problem;

pub const MAX_FILE_BYTES: usize = 4 << 20;
/// As compact JSON.
const MAX_NAMESPACE_BYTES: usize = 1 << 20;
const MAX_LIST_ITEMS: usize = 10_000;
const MAX_DEPTH: usize = 32;
const MOST_REPORTED: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// As Glance's API reads.
    Strict,
    /// Glance loads files unchecked, so real ones have `"8"` for 8, and `"True"` or 1 for true.
    Lenient,
}

#[derive(Debug)]
pub struct Read<T> {
    pub definition: T,
    /// One for each of the first keys that mean nothing.
    pub notes: Vec<String>,
}

/// Whether a file in a folder of definitions is one of them.
pub fn is_definition_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with('.') && name.to_lowercase().ends_with(".json")
}

/// The namespace in a file, or each of the list in it.
pub fn read_file(file: &str, text: &str) -> Result<Vec<Read<Namespace>>, Problem> {
    let origin = format!("{file}: ");
    let read = |path: &str, value| read(value, Manner::Lenient, &origin, path);
    match parse_json(file, text)? {
        Value::Array(list) if !list.is_empty() => (list.into_iter().enumerate())
            .map(|(index, value)| read(&format!("[{index}]"), value))
            .collect(),
        value if value.get("namespaces").is_some() && value.get("namespace").is_none() => {
            Err(invalid(format!(
                "{origin}this is a page of Glance's list, which leaves out properties, objects and tags: save each namespace by its own URL"
            )))
        }
        value => Ok(vec![read("", value)?]),
    }
}

pub fn parse_json(file: &str, text: &str) -> Result<Value, Problem> {
    let read = serde_json::from_str(text.trim_start_matches('\u{FEFF}'));
    read.map_err(|error| json_mistake(file, &error))
}

/// It starts with `FILE:LINE:COLUMN`.
pub fn json_mistake(file: &str, error: &serde_json::Error) -> Problem {
    let (line, column, message) = (error.line(), error.column().max(1), error.to_string());
    let (cause, _) = message.rsplit_once(" at line ").unwrap_or((&message, ""));
    let kind = if error.is_data() {
        ""
    } else {
        "this is not JSON: "
    };
    invalid(format!("{file}:{line}:{column}: {kind}{cause}"))
}

/// The start of a user's text, for a message.
pub fn brief(text: impl Display) -> String {
    const LONGEST: usize = 100;
    let text = text.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// Each message starts with `origin`, and each path with `root`.
pub(super) fn read<T: Definition>(
    mut value: Value,
    manner: Manner,
    origin: &str,
    root: &str,
) -> Result<Read<T>, Problem> {
    if depth_of(&value) > MAX_DEPTH {
        let message = format!("{origin}a definition nests at most {MAX_DEPTH} levels deep");
        return Err(invalid(message));
    }
    let mut reader = Reader {
        manner,
        origin,
        mistakes: Vec::new(),
        mistake_count: 0,
        duplicate_count: 0,
        notes: Vec::new(),
    };
    reader.visit(root, Shape::Record(T::FIELDS), &mut value);
    let notes = reader.finish()?;
    if value.to_string().len() > MAX_NAMESPACE_BYTES {
        let limit = MAX_NAMESPACE_BYTES >> 20;
        let message = format!("{origin}a namespace holds at most {limit} MiB: split it");
        return Err(Problem::new("too-large", message));
    }
    let definition = serde_json::from_value(value);
    let definition = definition.map_err(|error| invalid(format!("{origin}{error}")))?;
    Ok(Read { definition, notes })
}

struct Reader<'a> {
    manner: Manner,
    origin: &'a str,
    mistakes: Vec<String>,
    mistake_count: usize,
    duplicate_count: usize,
    notes: Vec<String>,
}

impl Reader<'_> {
    /// Leaves the value as serde can read it, unless it has mistakes.
    fn visit(&mut self, path: &str, shape: Shape, value: &mut Value) {
        if self.manner == Manner::Lenient
            && let Some(meant) = meant_by(shape, value)
        {
            *value = meant;
        }
        match (shape, value) {
            (Shape::Record(fields), Value::Object(record)) => self.record(path, fields, record),
            (Shape::List(item), Value::Array(items)) => self.list(path, *item, items),
            (Shape::FlagOrTexts, list @ Value::Array(_)) => self.visit(path, TEXTS, list),
            (Shape::Named(fields), Value::Array(items)) => {
                self.list(path, Shape::Record(fields), items);
                self.find_duplicates(path, items);
            }
            (Shape::Properties, Value::Object(properties)) => {
                for (name, property) in properties {
                    let path = below(path, name);
                    self.visit(&path, SHORT_NAME, &mut name.as_str().into());
                    self.visit(&path, Shape::Record(Property::FIELDS), property);
                }
            }
            (_, value) if fits(shape, value) => {}
            (_, value) => {
                let (allowed, found) = (shape.allowed(), described(value));
                self.refuse(path, format!("must be {allowed}, not {found}"));
            }
        }
    }

    fn record(&mut self, path: &str, fields: &[Field], record: &mut Map<String, Value>) {
        for field in fields {
            let path = below(path, field.key);
            match (field.shape, record.get_mut(field.key)) {
                (Shape::Any, _) => {}
                // An export has `null` for what is not set.
                (Shape::ReadOnly, _) | (_, None | Some(Value::Null)) => {
                    record.remove(field.key);
                    if field.is_required {
                        let allowed = field.shape.allowed();
                        self.refuse(&path, format!("is missing, and must be {allowed}"));
                    }
                }
                (shape, Some(value)) => self.visit(&path, shape, value),
            }
        }
        let known = || fields.iter().map(|field| field.key);
        let unknown = record.keys().filter(|key| known().all(|it| it != *key));
        for key in unknown.take(MOST_REPORTED - self.notes.len()) {
            let near = suggestion(key, known()).filter(|hint| hint.ends_with('?'));
            let hint = near.map(|hint| format!("; {hint}")).unwrap_or_default();
            let key = below(path, key);
            (self.notes).push(format!("`{key}` is kept, but has no effect{hint}"));
        }
    }

    fn list(&mut self, path: &str, item: Shape, items: &mut [Value]) {
        if items.len() > MAX_LIST_ITEMS {
            return self.refuse(path, format!("must have at most {MAX_LIST_ITEMS} items"));
        }
        for (index, value) in items.iter_mut().enumerate() {
            self.visit(&format!("{path}[{index}]"), item, value);
        }
    }

    fn find_duplicates(&mut self, path: &str, records: &[Value]) {
        let mut seen = BTreeSet::new();
        for name in records.iter().filter_map(|record| record["name"].as_str()) {
            if !seen.insert(name) {
                self.duplicate_count += 1;
                self.refuse(path, format!("cannot have `{}` twice", brief(name)));
            }
        }
    }

    fn refuse(&mut self, path: &str, why: String) {
        self.mistake_count += 1;
        if self.mistakes.len() < MOST_REPORTED {
            self.mistakes.push(match path {
                "" => format!("{}a definition {why}", self.origin),
                path => format!("{}`{path}` {why}", self.origin),
            });
        }
    }

    /// Gives the notes.
    fn finish(mut self) -> Result<Vec<String>, Problem> {
        match self.mistake_count - self.mistakes.len() {
            0 if self.mistakes.is_empty() => return Ok(self.notes),
            0 => {}
            more => (self.mistakes).push(format!("{}and {more} more", self.origin)),
        }
        let message = self.mistakes.join("\n");
        Err(match self.duplicate_count == self.mistake_count {
            true => Problem::new("conflict", message),
            false => invalid(message),
        })
    }
}

/// For the shapes that hold no others.
fn fits(shape: Shape, value: &Value) -> bool {
    match (shape, value) {
        (Shape::Name(limit), Value::String(name)) => {
            let is_addressable = !matches!(name.trim(), "" | "." | "..");
            is_addressable && name.chars().count() <= limit && !name.contains(char::is_control)
        }
        (Shape::Text(limit), Value::String(text)) => {
            limit.is_none_or(|limit| text.chars().count() <= limit)
        }
        (Shape::Word(words), Value::String(word)) => words.contains(&word.as_str()),
        (Shape::Count, _) => value.is_u64(),
        (Shape::Flag | Shape::FlagOrTexts, Value::Bool(_))
        | (Shape::Number, Value::Number(_))
        | (Shape::Any, _) => true,
        _ => false,
    }
}

fn meant_by(shape: Shape, value: &Value) -> Option<Value> {
    let text = match (shape, value) {
        (Shape::Number | Shape::Count | Shape::Flag, Value::String(text)) => text.to_lowercase(),
        (Shape::Flag, Value::Number(number)) => number.to_string(),
        // This leaves out a `.0`.
        (Shape::Count, Value::Number(number)) if number.is_f64() => number.as_f64()?.to_string(),
        _ => return None,
    };
    match (shape, text.trim()) {
        (Shape::Flag, "true" | "1") => Some(true.into()),
        (Shape::Flag, "false" | "0") => Some(false.into()),
        (Shape::Flag, _) => None,
        (_, number) => number.parse().ok().map(Value::Number),
    }
}

fn described(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if brief(text) != *text => {
            format!("text of {} characters", text.chars().count())
        }
        other => other.to_string(),
    }
}

fn below(path: &str, key: &str) -> String {
    let separator = if path.is_empty() { "" } else { "." };
    format!("{path}{separator}{}", brief(key))
}

fn depth_of(value: &Value) -> usize {
    let deepest = match value {
        Value::Array(items) => items.iter().map(depth_of).max(),
        Value::Object(fields) => fields.values().map(depth_of).max(),
        _ => return 0,
    };
    1 + deepest.unwrap_or(0)
}

fn invalid(message: String) -> Problem {
    Problem::new("invalid-file", message)
}
