//! A hit as Elasticsearch shows it, with the fields and the highlights that were asked for.

use howdah_model::Term;
use howdah_model::query::{Query, tokens};
use howdah_model::text::matches_wildcards;
use howdah_protocol::search::{Document, Hit};
use serde_json::{Map, Value, json};

use super::Read;
use super::dsl::{items_of, options_of, texts_of};
use super::fields::TAGS;

const MAX_PATTERNS: usize = 100;
const MAX_TAG_BYTES: usize = 100;

pub(super) struct Layout {
    /// Absent if a hit is to have no `_source`.
    source: Option<Selection>,
    highlight: Option<Highlight>,
}

/// Patterns of fields.
struct Selection {
    /// With none, all are.
    included: Vec<String>,
    excluded: Vec<String>,
}

struct Highlight {
    fields: Selection,
    opening: String,
    closing: String,
    is_html: bool,
}

impl Layout {
    pub(super) fn read(source: &Value, highlight: Option<&Value>) -> Read<Self> {
        let (included, excluded) = match source {
            Value::Bool(_) => (Vec::new(), Vec::new()),
            Value::Object(_) => {
                let known = ["include", "includes", "exclude", "excludes"];
                options_of("`_source`", source, &known)?;
                let both = |one: &str, other: &str| -> Read<Vec<String>> {
                    Ok([
                        texts_of(one, &source[one])?,
                        texts_of(other, &source[other])?,
                    ]
                    .concat())
                };
                (both("include", "includes")?, both("exclude", "excludes")?)
            }
            _ => (texts_of("_source", source)?, Vec::new()),
        };
        Ok(Self {
            source: Some(Selection::new(included, excluded)?).filter(|_| *source != false),
            highlight: highlight.map(Highlight::read).transpose()?,
        })
    }

    pub(super) fn show(&self, hit: &Hit, query: &Query) -> Value {
        let Hit { score, document } = hit;
        let mut shown =
            json!({"_id": document.id, "_type": document.resource_type, "_score": score});
        let mut fields = fields_of(document);
        let marked = self.highlight.as_ref().map(|it| it.of(&fields, query));
        if let Some(marked) = marked.filter(|marked| !marked.is_empty()) {
            shown["highlight"] = marked.into();
        }
        if let Some(selection) = &self.source {
            fields.retain(|field, _| selection.has(field));
            shown["_source"] = fields.into();
        }
        shown
    }
}

impl Selection {
    fn new(included: Vec<String>, excluded: Vec<String>) -> Read<Self> {
        match included.len() + excluded.len() {
            ..=MAX_PATTERNS => Ok(Self { included, excluded }),
            _ => Err(format!("at most {MAX_PATTERNS} fields can be named")),
        }
    }

    fn has(&self, field: &str) -> bool {
        let fits = |pattern: &String| matches_wildcards(pattern, field);
        (self.included.is_empty() || self.included.iter().any(fits))
            && !self.excluded.iter().any(fits)
    }
}

impl Highlight {
    /// A value is never cut into fragments.
    fn read(highlight: &Value) -> Read<Self> {
        let known = [
            "fields",
            "pre_tags",
            "post_tags",
            "encoder",
            "fragment_size",
            "number_of_fragments",
            "require_field_match",
        ];
        options_of("`highlight`", highlight, &known)?;
        let fields = highlight["fields"].as_object();
        let fields = fields.ok_or("`highlight` needs `fields`, as in {\"*\": {}}")?;
        for options in fields.values() {
            options_of("a field of `highlight`", options, &known[4..])?;
        }
        let tag = |key: &str, usual: &str| match texts_of(key, &highlight[key])?.first() {
            Some(tag) if tag.len() > MAX_TAG_BYTES => Err(format!(
                "a tag of `{key}` has at most {MAX_TAG_BYTES} bytes"
            )),
            tag => Ok(tag.map_or(usual, String::as_str).to_owned()),
        };
        Ok(Self {
            fields: Selection::new(fields.keys().cloned().collect(), Vec::new())?,
            opening: tag("pre_tags", "<em>")?,
            closing: tag("post_tags", "</em>")?,
            is_html: highlight["encoder"] == "html",
        })
    }

    fn of(&self, fields: &Map<String, Value>, query: &Query) -> Map<String, Value> {
        let (wanted, mut marked) = (wanted_by(query), Map::new());
        for (field, value) in fields.iter().filter(|(field, _)| self.fields.has(field)) {
            let terms = Term::all_of(field, value);
            let fragments = Vec::from_iter(terms.iter().filter_map(|it| self.mark(it, &wanted)));
            if !fragments.is_empty() {
                marked.insert(field.clone(), fragments.into());
            }
        }
        marked
    }

    /// The words of the value that were looked for, or else all of it if it was.
    fn mark(&self, term: &Term<'_>, wanted: &[&Query]) -> Option<String> {
        let text = term.text.as_deref()?;
        let is_wanted = |word: &str| {
            let tokens = tokens(&Term::new(&term.key, word));
            let fits = |it: &&Query| matches!(it, Query::Word(word) if tokens.iter().any(|token| word.fits(token)));
            wanted.iter().any(fits)
        };
        let letters = Vec::from_iter(text.chars());
        let runs = letters.chunk_by(|one, next| one.is_alphanumeric() == next.is_alphanumeric());
        let mut pieces = Vec::from_iter(runs.map(String::from_iter).map(|it| (is_wanted(&it), it)));
        if pieces.iter().all(|(is_marked, _)| !is_marked) {
            let is_met = |it: &&Query| matches!(it, Query::Value { key, test } if *key == term.key && test.passes(text));
            wanted.iter().any(is_met).then_some(())?;
            pieces = vec![(true, text.to_owned())];
        }
        let shown = pieces.into_iter().map(|(is_marked, piece)| {
            let piece = if self.is_html { escaped(&piece) } else { piece };
            match is_marked {
                true => format!("{}{piece}{}", self.opening, self.closing),
                false => piece,
            }
        });
        Some(shown.collect())
    }
}

/// The conditions that are not negated.
fn wanted_by(query: &Query) -> Vec<&Query> {
    match query {
        Query::All(parts) | Query::Any(parts) => parts.iter().flat_map(wanted_by).collect(),
        Query::Not(_) => Vec::new(),
        condition => vec![condition],
    }
}

fn escaped(text: &str) -> String {
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\'', "&#x27;"),
    ];
    (entities.iter()).fold(text.to_owned(), |text, (sign, entity)| {
        text.replace(*sign, entity)
    })
}

/// Its capabilities beside its own fields, with the plain tags as a list.
fn fields_of(document: &Document) -> Map<String, Value> {
    let capabilities = document.capabilities.clone().into_iter();
    let (plain, mut fields): (Map<_, _>, Map<_, _>) = capabilities.partition(|it| it.1.is_null());
    let listed = fields.remove(TAGS).unwrap_or_default();
    let plain = plain.into_iter().map(|(name, _)| Value::String(name));
    let tags = Value::from_iter(plain.chain(items_of(&listed).iter().cloned()));
    let own = [
        ("id", json!(document.id)),
        ("name", json!(document.name)),
        ("description", json!(document.description)),
        ("project_id", json!(document.project)),
        (TAGS, tags),
    ];
    fields.extend(own.map(|(field, value)| (field.to_owned(), value)));
    fields
}
