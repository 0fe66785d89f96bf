//! The one query language of search and placement. docs/search.md describes it.

mod nova;
mod parser;
mod words;
mod writing;

use std::cmp::Ordering;

pub use nova::{InvalidRequirement, NOVA_OPERATORS};
pub use parser::{InvalidQuery, MAX_CONDITIONS, MAX_DEPTH, MAX_QUERY_CHARACTERS};
pub use words::{Word, tokens};

use crate::Term;
use crate::text::matches_wildcards;

/// The keys that every resource has, besides its capabilities.
pub const FIELDS: [&str; 5] = ["type", "id", "name", "project", "description"];

#[derive(Debug, Clone, PartialEq)]
pub enum Query {
    /// With no parts, it matches everything.
    All(Vec<Query>),
    /// With no parts, it matches nothing.
    Any(Vec<Query>),
    Not(Box<Query>),
    /// The key is there, as a plain tag or with a value.
    Has(String),
    /// One of the key's values passes.
    Value {
        key: String,
        test: Test,
    },
    /// Free text: one of the resource's [`tokens`] fits.
    Word(Word),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    /// By code point, so `3.10` is not `3.1`.
    Text(Comparison, String),
    /// A value that is no number fails.
    Number(Comparison, f64),
    Contains(String),
    /// In any case, with `*` and `?`. The pattern is in lower case.
    Like(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Default for Query {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl Query {
    pub fn equals(key: impl Into<String>, text: impl Into<String>) -> Self {
        Self::value(key, Test::Text(Comparison::Equal, text.into()))
    }

    pub fn like(key: impl Into<String>, pattern: &str) -> Self {
        Self::value(key, Test::Like(pattern.to_lowercase()))
    }

    pub fn value(key: impl Into<String>, test: Test) -> Self {
        let key = key.into();
        Self::Value { key, test }
    }

    /// Every word of it must be found.
    pub fn free_text(text: &str) -> Self {
        Self::all(Word::all_in(text).into_iter().map(Self::Word))
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) => inner,
            other => vec![other],
        });
        only_or(parts.collect(), Self::All)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().flat_map(|part| match part {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        only_or(parts.collect(), Self::Any)
    }

    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    /// The plain scan, with which every index must agree.
    pub fn matches(&self, terms: &[Term<'_>]) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.matches(terms)),
            Self::Any(parts) => parts.iter().any(|part| part.matches(terms)),
            Self::Not(inner) => !inner.matches(terms),
            Self::Has(key) => terms.iter().any(|term| term.key == *key),
            Self::Value { key, test } => (terms.iter().filter(|term| term.key == *key))
                .filter_map(|term| term.text.as_deref())
                .any(|text| test.passes(text)),
            Self::Word(word) => (terms.iter().flat_map(tokens)).any(|token| word.fits(&token)),
        }
    }

    /// The parts that must each hold.
    pub fn demands(&self) -> &[Self] {
        match self {
            Self::All(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    /// Every `Has`, `Value` and `Word` in it, in order.
    pub fn conditions(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::conditions).collect()
            }
            Self::Not(inner) => inner.conditions(),
            condition => vec![condition],
        }
    }

    /// That of a `Has` or a `Value`.
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Has(key) | Self::Value { key, .. } => Some(key),
            _ => None,
        }
    }
}

fn only_or(parts: Vec<Query>, several: fn(Vec<Query>) -> Query) -> Query {
    <[Query; 1]>::try_from(parts).map_or_else(several, |[only]| only)
}

impl Test {
    pub fn passes(&self, text: &str) -> bool {
        match self {
            Self::Text(comparison, operand) => comparison.allows(text.cmp(operand)),
            Self::Number(comparison, operand) => number(text)
                .and_then(|value| value.partial_cmp(operand))
                .is_some_and(|order| comparison.allows(order)),
            Self::Contains(part) => text.contains(part),
            Self::Like(pattern) => matches_wildcards(pattern, &text.to_lowercase()),
        }
    }
}

impl Comparison {
    /// `order` is that of the value against the operand.
    pub fn allows(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Equal => "==",
            Self::Unequal => "!=",
            Self::AtLeast => ">=",
            Self::Greater => ">",
        }
    }

    fn from_symbol(symbol: &str) -> Option<Self> {
        use Comparison::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
        let all = [Less, AtMost, Equal, Unequal, AtLeast, Greater];
        all.into_iter().find(|one| one.symbol() == symbol)
    }
}

/// A value or an operand as a number, if it is a finite one.
pub fn number(text: &str) -> Option<f64> {
    let number: f64 = text.trim().parse().ok()?;
    number.is_finite().then_some(number)
}
