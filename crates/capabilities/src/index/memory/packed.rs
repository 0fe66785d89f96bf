//! A document as bytes. They take half the room of JSON, and give every number back exactly.

use howdah_model::{Capabilities, ProjectName};
use howdah_protocol::search::Document;
use serde_json::Value;

use super::names::{Name, Names};

const NULL: u64 = 0;
const BOOLEAN: u64 = 1;
const NATURAL: u64 = 2;
const NEGATIVE: u64 = 3;
const FLOAT: u64 = 4;
const TEXT: u64 = 5;
const LIST: u64 = 6;
const OBJECT: u64 = 7;

/// `names` must hold its type and its capabilities' keys.
pub(super) fn pack(document: &Document, names: &Names) -> Box<[u8]> {
    let mut writer = Writer(Vec::new());
    writer.number(names.name(&document.resource_type).0.into());
    writer.text(&document.id);
    writer.text(&document.name);
    writer.text(&document.description);
    writer.text(document.project.as_ref().map_or("", ProjectName::as_str));
    writer.number(document.public.into());
    for (key, value) in &document.capabilities {
        writer.number(names.name(key).0.into());
        writer.value(value);
    }
    // A copy, since shrinking in place would leave a gap after each document.
    writer.0.as_slice().into()
}

pub(super) fn unpack(bytes: &[u8], names: &Names) -> Document {
    let name = |reader: &mut Reader<'_>| names.text(Name(reader.number() as u32)).to_owned();
    let mut reader = Reader(bytes);
    let mut document = Document {
        resource_type: name(&mut reader),
        id: reader.text(),
        name: reader.text(),
        description: reader.text(),
        project: reader.text().try_into().ok(),
        public: reader.number() != 0,
        capabilities: Capabilities::new(),
    };
    while !reader.0.is_empty() {
        (document.capabilities).insert(name(&mut reader), reader.value());
    }
    document
}

struct Writer(Vec<u8>);

impl Writer {
    /// Seven bits to a byte, the lowest first. The eighth says that more follow.
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend(text.as_bytes());
    }

    fn tagged(&mut self, tag: u64, number: u64) {
        self.number(tag);
        self.number(number);
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.number(NULL),
            Value::Bool(truth) => self.tagged(BOOLEAN, (*truth).into()),
            Value::Number(number) => match (number.as_u64(), number.as_i64(), number.as_f64()) {
                (Some(natural), ..) => self.tagged(NATURAL, natural),
                (_, Some(negative), _) => self.tagged(NEGATIVE, !negative as u64),
                (.., float) => self.tagged(FLOAT, float.unwrap_or_default().to_bits()),
            },
            Value::String(text) => {
                self.number(TEXT);
                self.text(text);
            }
            Value::Array(items) => {
                self.tagged(LIST, items.len() as u64);
                items.iter().for_each(|item| self.value(item));
            }
            Value::Object(fields) => {
                self.tagged(OBJECT, fields.len() as u64);
                for (name, field) in fields {
                    self.text(name);
                    self.value(field);
                }
            }
        }
    }
}

/// Reads only what a [`Writer`] has written.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    fn number(&mut self) -> u64 {
        let length = self.0.iter().take_while(|byte| **byte >= 0x80).count() + 1;
        let bytes = self.take(length).iter();
        bytes.rfold(0, |number, byte| (number << 7) | u64::from(byte & 0x7F))
    }

    fn text(&mut self) -> String {
        let length = self.number() as usize;
        String::from_utf8_lossy(self.take(length)).into_owned()
    }

    fn value(&mut self) -> Value {
        match self.number() {
            NULL => Value::Null,
            BOOLEAN => (self.number() != 0).into(),
            NATURAL => self.number().into(),
            NEGATIVE => (!self.number() as i64).into(),
            FLOAT => f64::from_bits(self.number()).into(),
            TEXT => self.text().into(),
            LIST => (0..self.number()).map(|_| self.value()).collect(),
            OBJECT => (0..self.number())
                .map(|_| (self.text(), self.value()))
                .collect(),
            tag => unreachable!("no value is packed with tag {tag}"),
        }
    }
}
