//! Elasticsearch's fields as keys, and what its kinds of condition mean on each.
//!
//! A name and a description are analysed text, in which single words are found. Every other field
//! is a keyword, whose whole value must fit.

use howdah_model::query::{Comparison, Query, Test, Word, number};
use howdah_protocol::dictionary::brief;
use howdah_protocol::search::TAGS_FACET;

use super::Read;

/// The field that lists a resource's plain tags.
pub(super) const TAGS: &str = "tags";

pub(super) enum Field {
    Every,
    Tags,
    Text(String),
    Keyword(String),
}

pub(super) fn key_of(field: &str) -> &str {
    let unanalysed = [".raw", ".keyword"]
        .iter()
        .find_map(|end| field.strip_suffix(end));
    match unanalysed.unwrap_or(field) {
        "_id" => "id",
        "_type" => "type",
        "project_id" | "tenant_id" => "project",
        key => key,
    }
}

pub(super) fn facet_of(field: &str) -> &str {
    match key_of(field) {
        TAGS => TAGS_FACET,
        key => key,
    }
}

impl Field {
    pub(super) fn named(field: &str) -> Self {
        match (field, key_of(field)) {
            ("_all" | "*", _) => Self::Every,
            (_, TAGS) => Self::Tags,
            ("name" | "description", key) => Self::Text(key.to_owned()),
            (_, key) => Self::Keyword(key.to_owned()),
        }
    }

    pub(super) fn exists(&self) -> Read<Query> {
        match self {
            Self::Every => Ok(Query::default()),
            Self::Tags => Err(format!("`{TAGS}` is supported only with a tag's name")),
            Self::Text(_) | Self::Keyword(_) => Ok(self.on_each_key(Query::Has)),
        }
    }

    pub(super) fn test(&self, test: &Test) -> Query {
        self.on_each_key(|key| Query::value(key, test.clone()))
    }

    /// Exactly this value, or in text this word.
    pub(super) fn term(&self, text: &str) -> Query {
        let exactly = self.test(&Test::Text(Comparison::Equal, text.to_owned()));
        let is_word = !text.is_empty() && text.chars().all(char::is_alphanumeric);
        match self {
            Self::Every => self.phrase(text),
            Self::Tags => Query::any([plain_tag(text), exactly]),
            Self::Text(_) if is_word => self.phrase(text),
            Self::Text(_) | Self::Keyword(_) => exactly,
        }
    }

    /// In any case, with `*` and `?`.
    pub(super) fn phrase(&self, text: &str) -> Query {
        let tokens = Query::all(words_in(text).map(token));
        match self {
            Self::Every if words_in(text).next().is_none() && !text.contains('*') => Query::any([]),
            Self::Every => tokens,
            Self::Tags if text.contains(['*', '?']) => tokens,
            Self::Tags => self.term(text),
            Self::Text(key) => Query::all([Query::like(key, &format!("*{text}*")), tokens]),
            Self::Keyword(_) => self.test(&Test::Like(text.to_lowercase())),
        }
    }

    /// In text, all of the words or any.
    pub(super) fn words(&self, text: &str, needs_all: bool) -> Query {
        let each = Vec::from_iter(words_in(text).map(|word| self.phrase(word)));
        match self {
            Self::Tags | Self::Keyword(_) => self.phrase(text),
            _ if needs_all && !each.is_empty() => Query::all(each),
            _ => Query::any(each),
        }
    }

    /// A bound that is no number compares as text, which orders dates too.
    pub(super) fn bounded(&self, comparison: Comparison, bound: &str) -> Read<Query> {
        if matches!(self, Self::Every | Self::Tags) {
            return Err("a range needs a field that has values".to_owned());
        }
        let after_now = bound.strip_prefix("now");
        if after_now.is_some_and(|it| !it.starts_with(char::is_alphabetic)) || bound.contains("||")
        {
            let bound = brief(bound);
            return Err(format!(
                "date math such as `{bound}` is not supported: write the date"
            ));
        }
        Ok(self.test(&match number(bound) {
            Some(number) => Test::Number(comparison, number),
            None => Test::Text(comparison, bound.to_owned()),
        }))
    }

    /// A dot leads into an object, where a key has a colon. But a key may hold dots too.
    fn on_each_key(&self, condition: impl Fn(String) -> Query) -> Query {
        let key = match self {
            Self::Every => return Query::any([]),
            Self::Tags => TAGS,
            Self::Text(key) | Self::Keyword(key) => key,
        };
        let nested = key.contains('.').then(|| key.replace('.', ":"));
        Query::any([key.to_owned()].into_iter().chain(nested).map(condition))
    }
}

fn plain_tag(name: &str) -> Query {
    let any_value = Query::value(name, Test::Text(Comparison::AtLeast, String::new()));
    Query::all([Query::Has(name.to_owned()), any_value.negated()])
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"*?".contains(letter));
    words.filter(|word| word.contains(|letter| letter != '*'))
}

/// A whole one, whereas Howdah's free text also finds the start of a word.
fn token(word: &str) -> Query {
    match word.is_ascii() {
        true => Query::Word(Word::Pattern(word.to_lowercase())),
        false => Query::free_text(word),
    }
}
