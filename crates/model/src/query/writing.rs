//! A query as text that reads back with the same meaning.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use super::parser::{closing_quote, is_boundary, is_operator_sign};
use super::{Comparison, Query, Test, Word};

impl Display for Query {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::All(parts) if parts.is_empty() => formatter.write_str("*"),
            Self::Any(parts) if parts.is_empty() => formatter.write_str("-*"),
            Self::All(parts) => {
                formatter.write_str(&Vec::from_iter(parts.iter().map(grouped)).join(" "))
            }
            Self::Any(parts) => {
                formatter.write_str(&Vec::from_iter(parts.iter().map(grouped)).join(" OR "))
            }
            Self::Not(inner) => write!(formatter, "-{}", grouped(inner)),
            Self::Has(key) => write!(formatter, "has:{}", quoted(key)),
            Self::Value { key, test } => write_test(formatter, key, test),
            Self::Word(Word::Start { text, .. }) if ["and", "or", "not"].contains(&&**text) => {
                formatter.write_str(&in_quotes(text))
            }
            Self::Word(Word::Start { text, .. } | Word::Pattern(text)) => formatter.write_str(text),
        }
    }
}

fn grouped(part: &Query) -> String {
    match part {
        Query::All(parts) | Query::Any(parts) if parts.len() > 1 => format!("({part})"),
        _ => part.to_string(),
    }
}

fn write_test(formatter: &mut Formatter<'_>, key: &str, test: &Test) -> fmt::Result {
    let (operator, operand) = match test {
        Test::Text(Comparison::Equal, text) => ("=", text.clone()),
        Test::Text(comparison, text) => ("~", format!("s{} {text}", comparison.symbol())),
        Test::Number(Comparison::Unequal, number) => ("~", format!("!= {number}")),
        Test::Number(comparison, number) => (comparison.symbol(), number.to_string()),
        Test::Contains(part) => ("~", format!("<in> {part}")),
        Test::Like(pattern) => (":", pattern.clone()),
    };
    let key = match operator == ":" && key.contains([':', '：']) {
        true => in_quotes(key).into(),
        false => quoted(key),
    };
    write!(formatter, "{key}{operator}{}", quoted(&operand))
}

/// A key or a value, in quotes if it could be taken for anything else.
fn quoted(text: &str) -> Cow<'_, str> {
    let is_special = |letter| is_boundary(letter) || is_operator_sign(letter) || letter == ',';
    let starts_badly = |first| first == '-' || closing_quote(first).is_some();
    match text.is_empty() || text.contains(is_special) || text.starts_with(starts_badly) {
        true => in_quotes(text).into(),
        false => text.into(),
    }
}

fn in_quotes(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
