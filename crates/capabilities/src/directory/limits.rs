//! How large tags and outside resources may be. Each check says what is wrong and what is allowed.

use howdah_model::Capabilities;
use howdah_model::query::FIELDS;
use howdah_protocol::dictionary::brief;
use howdah_protocol::registry::ResourceType;
use howdah_protocol::search::{Document, TAGS_FACET};
use serde_json::Value;

use super::to_json;

const MAX_NAME_CHARACTERS: usize = 255;
const MAX_DESCRIPTION_CHARACTERS: usize = 4096;
const MAX_KEYS: usize = 500;
const MAX_KIBIBYTES: usize = 64;
const MAX_DEPTH: usize = 8;

/// Every resource has it, or queries give it a meaning of their own.
pub(super) fn is_reserved(key: &str) -> bool {
    FIELDS.contains(&key) || key == TAGS_FACET
}

/// `what` is such as "a key".
pub(super) fn check_name(what: &str, text: &str) -> Result<(), String> {
    let is_sound = (1..=MAX_NAME_CHARACTERS).contains(&text.chars().count())
        && !text.contains(char::is_control)
        && text.trim() == text
        // No URL could name it.
        && !matches!(text, "." | "..");
    match is_sound {
        true => Ok(()),
        false => Err(format!(
            "`{}` cannot be {what}: use 1 to {MAX_NAME_CHARACTERS} characters, with no control character and no space at either end",
            brief(text.escape_debug())
        )),
    }
}

pub(super) fn check_capability(
    resource_type: &ResourceType,
    key: &str,
    value: &Value,
) -> Result<(), String> {
    check_name("a key", key)?;
    if is_reserved(key) {
        return Err(format!(
            "`{key}` has a meaning of its own in every query: choose another key"
        ));
    }
    if resource_type.only_plain_tags && !value.is_null() {
        return Err(format!(
            "`{key}` cannot have a value: type `{}` holds only plain tags",
            resource_type.name
        ));
    }
    Ok(())
}

/// Of a resource's tags, or of what its service says of it.
pub(super) fn check_size(capabilities: &Capabilities) -> Result<(), String> {
    if let Some((key, _)) = (capabilities.iter()).find(|(_, value)| depth_of(value) > MAX_DEPTH) {
        let key = brief(key);
        return Err(format!("`{key}` nests more than {MAX_DEPTH} levels deep"));
    }
    let (keys, kibibytes) = (
        capabilities.len(),
        to_json(capabilities).len().div_ceil(1024),
    );
    if keys > MAX_KEYS || kibibytes > MAX_KIBIBYTES {
        return Err(format!(
            "that makes {keys} keys in {kibibytes} KiB, and the limit is {MAX_KEYS} in {MAX_KIBIBYTES} KiB"
        ));
    }
    Ok(())
}

/// All but its capabilities.
pub(super) fn check_fields(document: &Document) -> Result<(), String> {
    check_name("an id", &document.id)?;
    for (field, text, most) in [
        ("name", &document.name, MAX_NAME_CHARACTERS),
        (
            "description",
            &document.description,
            MAX_DESCRIPTION_CHARACTERS,
        ),
    ] {
        if text.chars().count() > most {
            return Err(format!("`{field}` may have at most {most} characters"));
        }
    }
    Ok(())
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}
