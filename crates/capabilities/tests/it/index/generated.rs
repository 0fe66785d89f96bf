//! Changes and searches from a vocabulary so small that they often meet.

use fastrand::Rng;
use howdah_capabilities::index::{Audience, Change, FacetRequest, Search, SortKey};
use howdah_model::ProjectName;
use howdah_model::query::{Comparison, Query, Test};
use howdah_protocol::search::Document;
use serde_json::{Value, json};

const TYPES: &[&str] = &["pack", "host", "host-group"];
const PROJECTS: &[&str] = &["red", "green", "blue"];
const KEYS: &[&str] = &[
    "disk", "cores", "cpu", "cpu:disk", "磁盘", "name", "type", "project", "id", "has", "10", "9",
];
const TEXTS: &[&str] = &[
    "",
    "ssd",
    "SSD",
    "ss",
    "true",
    "false",
    "16",
    "16.0",
    " 16",
    "-0",
    "0",
    "1e1",
    "3.10",
    "red",
    "host",
    "dataNode",
    "data",
    "running",
    "runs",
    "node-01",
    "文件系统",
    "文件",
    "统",
    "ssd盘",
    "École",
    "école",
    "\u{212A}it",
    "İs",
    "ΟΔΟΣ",
];
const PATTERNS: &[&str] = &[
    "*", "?", "s*", "*s", "s?d", "*?d*", "*a*a*", "*1*", "1?", "?*?", "*kit", "éc*", "*件*", "文?",
    "*ς", "i*s", "node", "dat", "run", "n1", "n*7", "s**d",
];
const COMPARISONS: &[Comparison] = &[
    Comparison::Less,
    Comparison::AtMost,
    Comparison::Equal,
    Comparison::Unequal,
    Comparison::AtLeast,
    Comparison::Greater,
];

pub(super) struct Generator {
    random: Rng,
    /// How many ids each type has.
    ids: usize,
    version: u64,
}

impl Generator {
    pub(super) fn new(seed: u64, ids: usize) -> Self {
        Self {
            random: Rng::with_seed(seed),
            ids,
            version: 10,
        }
    }

    /// Of a hundred changes, some are late and `removals` are removals.
    pub(super) fn change(&mut self, removals: u8) -> Change {
        self.version += 1;
        let version = match self.random.u8(..5) {
            0 => self.random.u64(..self.version),
            _ => self.version,
        };
        let (resource_type, id) = (self.one_of(TYPES), self.id());
        if self.random.u8(..100) < removals {
            return Change::remove(resource_type, id, version);
        }
        let capabilities = self.up_to(4, |it| (it.one_of(KEYS), it.value(2)));
        let document = Document {
            resource_type,
            id,
            name: self.text(),
            description: self.up_to(2, Self::text).join(" "),
            project: self.up_to(2, Self::project).pop(),
            public: self.random.u8(..5) == 0,
            capabilities: capabilities.into_iter().collect(),
        };
        Change::put(document, version)
    }

    pub(super) fn search(&mut self) -> Search {
        Search {
            query: self.query(2),
            audience: match self.random.u8(..3) {
                0 => Audience::Everything,
                _ => Audience::Projects(self.up_to(2, Self::project).into_iter().collect()),
            },
            types: self.up_to(2, |it| it.one_of(TYPES)),
            sort: self.up_to(2, |it| SortKey {
                key: it.one_of(KEYS),
                is_descending: it.random.bool(),
            }),
            offset: self.up_to(1, |it| it.random.usize(..it.ids)).iter().sum(),
            limit: self.random.usize(..12),
            facets: self.up_to(3, |it| FacetRequest {
                key: it.one_of(KEYS),
                limit: it.random.usize(..5),
                also: it.up_to(2, Self::text).into_iter().collect(),
            }),
            rarities: Vec::new(),
        }
    }

    fn query(&mut self, depth: u8) -> Query {
        let (key, comparison) = (self.one_of(KEYS), self.comparison());
        match self.random.u8(..if depth == 0 { 8 } else { 16 }) {
            0 => Query::Has(key),
            1 => Query::equals(key, self.text()),
            2 => Query::value(key, Test::Text(comparison, self.text())),
            3 => Query::value(key, Test::Number(comparison, self.random.i8(-1..20).into())),
            4 => Query::value(key, Test::Contains(self.one_of(&["", "S", "s", "件", "1"]))),
            5 => Query::like(key, &self.one_of(PATTERNS)),
            6 => Query::free_text(&self.one_of(PATTERNS)),
            7 => Query::free_text(&self.text()),
            8 | 9 => Query::Not(Box::new(self.query(depth - 1))),
            10 | 11 => Query::All(self.up_to(2, |it| it.query(depth - 1))),
            _ => Query::Any(self.up_to(4, |it| it.query(depth - 1))),
        }
    }

    fn value(&mut self, depth: u8) -> Value {
        match self.random.u8(..if depth == 0 { 7 } else { 10 }) {
            0 => Value::Null,
            1 => self.random.bool().into(),
            2 => self.random.i8(-2..20).into(),
            3 => (self.random.f64() * 20.0).into(),
            4..7 => self.text().into(),
            7 => json!({"disk": self.value(depth - 1)}),
            _ => self.up_to(3, |it| it.value(depth - 1)).into(),
        }
    }

    fn text(&mut self) -> String {
        match self.random.u8(..5) {
            0 => self.id(),
            _ => self.one_of(TEXTS),
        }
    }

    fn id(&mut self) -> String {
        format!("n{}", self.random.usize(..self.ids))
    }

    fn project(&mut self) -> ProjectName {
        self.one_of(PROJECTS).parse().unwrap()
    }

    fn comparison(&mut self) -> Comparison {
        *self.random.choice(COMPARISONS).unwrap()
    }

    fn one_of(&mut self, texts: &[&str]) -> String {
        texts[self.random.usize(..texts.len())].to_owned()
    }

    fn up_to<T>(&mut self, most: usize, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(..=most))
            .map(|_| make(self))
            .collect()
    }
}
