//! One page of a source's answer, as documents.

use howdah_model::{Capabilities, text};
use howdah_protocol::registry::SourceFormat;
use howdah_protocol::search::Document;
use serde_json::{Map, Value};

use crate::directory::limits;

/// Links, and the places of an image's data, which may hold a password.
const UNWANTED_OF_AN_IMAGE: [&str; 5] = ["self", "file", "schema", "locations", "direct_url"];

#[derive(Default)]
pub(super) struct Page {
    pub documents: Vec<Document>,
    /// Why each further resource is left out.
    pub faults: Vec<String>,
    pub next: Option<String>,
}

impl Page {
    pub(super) fn read(
        format: SourceFormat,
        resource_type: &str,
        body: &[u8],
    ) -> Result<Self, String> {
        let list = match format {
            SourceFormat::Howdah => "resources",
            SourceFormat::Glance => "images",
        };
        let answer = serde_json::from_str::<Map<String, Value>>(&text::decode_lossy(body));
        let mut answer = answer.unwrap_or_default();
        let Some(Value::Array(items)) = answer.remove(list) else {
            return Err(format!("its answer is no JSON object with a list `{list}`"));
        };
        let mut page = Self {
            next: take_text(&mut answer, "next").filter(|_| !items.is_empty()),
            ..Self::default()
        };
        for item in items {
            match document_of(format, resource_type, item) {
                Ok(document) => page.documents.push(document),
                Err(fault) => page.faults.push(fault),
            }
        }
        Ok(page)
    }
}

/// It has no project: the source has decided that the caller may read it.
fn document_of(format: SourceFormat, resource_type: &str, item: Value) -> Result<Document, String> {
    let Value::Object(mut item) = item else {
        return Err("there is no JSON object".to_owned());
    };
    let id = take_text(&mut item, "id").ok_or("`id` is missing")?;
    let mut document = Document {
        resource_type: resource_type.to_owned(),
        name: take_text(&mut item, "name").unwrap_or_else(|| id.clone()),
        description: take_text(&mut item, "description").unwrap_or_default(),
        id,
        capabilities: match (format, item.remove("capabilities")) {
            (SourceFormat::Howdah, Some(Value::Object(fields))) => fields.into_iter().collect(),
            (SourceFormat::Howdah, None | Some(Value::Null)) => Capabilities::new(),
            (SourceFormat::Howdah, _) => return Err("`capabilities` is no object".to_owned()),
            (SourceFormat::Glance, _) => capabilities_of_image(item),
        },
        ..Document::default()
    };
    let is_usable = |key: &str| !limits::is_reserved(key) && limits::check_name("", key).is_ok();
    document.capabilities.retain(|key, _| is_usable(key));
    limits::check_fields(&document)?;
    limits::check_size(&document.capabilities)?;
    Ok(document)
}

/// An image's own properties stand beside its standard fields, where `null` means unknown.
fn capabilities_of_image(mut image: Map<String, Value>) -> Capabilities {
    let tags = image.remove("tags").unwrap_or_default();
    let tags = tags
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    image.retain(|key, value| !value.is_null() && !UNWANTED_OF_AN_IMAGE.contains(&key.as_str()));
    let tags = tags.map(|tag| (tag.to_owned(), Value::Null));
    tags.chain(image).collect()
}

fn take_text(fields: &mut Map<String, Value>, key: &str) -> Option<String> {
    match fields.remove(key)? {
        Value::String(text) if !text.is_empty() => Some(text),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
