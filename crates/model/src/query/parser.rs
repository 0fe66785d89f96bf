//! Reading a query. A mistake is given with its column and with what may stand there.

use std::str::FromStr;

use super::{Comparison, Query, Test, number};

pub const MAX_QUERY_CHARACTERS: usize = 4096;
pub const MAX_CONDITIONS: usize = 100;
pub const MAX_DEPTH: usize = 16;

/// The longer before its own start.
const OPERATORS: [&str; 9] = ["==", "!=", "<=", ">=", "=", "＝", "<", ">", "~"];
const A_TERM: &str = "a word, `(` or a condition such as `disk=ssd`";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("at column {column} of the query: {message}")]
pub struct InvalidQuery {
    /// In characters, from 1.
    pub column: usize,
    pub message: String,
}

type Result<T> = std::result::Result<T, InvalidQuery>;

impl FromStr for Query {
    type Err = InvalidQuery;

    /// Blank text matches everything.
    fn from_str(text: &str) -> Result<Self> {
        if text.chars().count() > MAX_QUERY_CHARACTERS {
            return Err(InvalidQuery {
                column: MAX_QUERY_CHARACTERS + 1,
                message: format!("a query has at most {MAX_QUERY_CHARACTERS} characters"),
            });
        }
        let mut parser = Parser {
            text,
            rest: text.trim_start(),
            depth: 0,
            conditions: 0,
        };
        if parser.rest.is_empty() {
            return Ok(Self::default());
        }
        let query = parser.alternatives()?;
        match parser.rest.is_empty() {
            true => Ok(query),
            false => Err(parser.mistake(parser.rest, "this `)` closes no `(`")),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
    conditions: usize,
}

impl<'a> Parser<'a> {
    fn alternatives(&mut self) -> Result<Query> {
        let mut parts = vec![self.demands()?];
        while self.take_keyword("OR") {
            parts.push(self.demands()?);
        }
        Ok(Query::any(parts))
    }

    fn demands(&mut self) -> Result<Query> {
        let mut parts = vec![self.signed()?];
        loop {
            self.skip_spaces();
            if ends_terms(self.rest) || self.is_at("OR") {
                return Ok(Query::all(parts));
            }
            self.take_keyword("AND");
            parts.push(self.signed()?);
        }
    }

    fn signed(&mut self) -> Result<Query> {
        let mut is_negated = false;
        while self.take_keyword("NOT") || self.take("-") {
            is_negated = !is_negated;
        }
        let query = match self.rest.starts_with('(') {
            true => self.group()?,
            false => self.term()?,
        };
        Ok(if is_negated { query.negated() } else { query })
    }

    fn group(&mut self) -> Result<Query> {
        let opening = self.rest;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.mistake(opening, format!("`(` nests at most {MAX_DEPTH} deep")));
        }
        self.take("(");
        let inner = self.alternatives()?;
        self.depth -= 1;
        match self.take(")") {
            true => Ok(inner),
            false => Err(self.mistake(opening, "this `(` is never closed with `)`")),
        }
    }

    fn term(&mut self) -> Result<Query> {
        let start = self.rest;
        if ends_terms(start) || ["OR", "AND"].contains(&first_word(start)) {
            return Err(self.mistake(start, format!("expected {A_TERM}")));
        }
        let query = self.condition()?;
        self.conditions += query.conditions().len();
        if self.conditions > MAX_CONDITIONS {
            let message = format!("a query has at most {MAX_CONDITIONS} conditions and words");
            return Err(self.mistake(start, message));
        }
        Ok(query)
    }

    /// Keys may hold colons, so a colon parts key and value only where no other operator does.
    fn condition(&mut self) -> Result<Query> {
        let start = self.rest;
        let quoted = self.quoted()?;
        let is_quoted = quoted.is_some();
        let head = quoted.unwrap_or_else(|| self.bare(is_operator_sign).to_owned());
        if let Some(query) = self.comparison(start, &head)? {
            return Ok(query);
        }
        if is_quoted && (self.take(":") || self.take("：")) {
            return self.likeness(&head);
        }
        if !is_quoted && let Some((key, value)) = split_at_colon(&head) {
            if key.is_empty() {
                return Err(self.mistake(start, "`:` needs a key before it, as in `rack:/r1`"));
            }
            self.rest = &start[head.len() - value.len()..];
            return self.likeness(key);
        }
        if !is_quoted && self.rest.starts_with('!') {
            let message = "expected `!=`; to leave something out, put `-` before it";
            return Err(self.mistake(self.rest, message));
        }
        let words = Query::free_text(&head);
        // Passing over `||` would turn "either" into "both".
        if !is_quoted && words.conditions().is_empty() && head.contains(|sign| sign != '*') {
            let message = format!(
                "`{head}` is no word; between two conditions, write `OR` for either and a space for both"
            );
            return Err(self.mistake(start, message));
        }
        Ok(words)
    }

    fn likeness(&mut self, key: &str) -> Result<Query> {
        self.values(key, ":", |_, _, value| match key {
            "has" => Ok(Query::Has(value)),
            _ => Ok(Query::like(key, &value)),
        })
    }

    /// Takes nothing unless an operator follows.
    fn comparison(&mut self, start: &str, key: &str) -> Result<Option<Query>> {
        let ahead = self.rest.trim_start();
        let Some(operator) = OPERATORS.into_iter().find(|one| ahead.starts_with(one)) else {
            return Ok(None);
        };
        if key.is_empty() {
            let message = format!("`{operator}` needs a key before it, as in `cores>=16`");
            return Err(self.mistake(start, message));
        }
        // `cores >= 16` is spaced on both sides, whereas `disk= gpu` has lost its value.
        let is_spaced = ahead.len() < self.rest.len();
        self.rest = &ahead[operator.len()..];
        if self.rest.starts_with(['=', '<', '>']) {
            let message = "the operators are `=`, `!=`, `:`, `<`, `<=`, `==`, `>=`, `>` and `~`; \
                           put a value that starts with such a sign in quotes";
            return Err(self.mistake(ahead, message));
        }
        if is_spaced {
            self.skip_spaces();
        }
        let query = self.values(key, operator, |parser, at, value| {
            if operator == "~" {
                return Query::from_nova(key, &value).map_err(|why| parser.mistake(at, why));
            }
            match Comparison::from_symbol(operator) {
                None | Some(Comparison::Unequal) => Ok(Query::equals(key, value)),
                Some(comparison) => match number(&value) {
                    Some(operand) => Ok(Query::value(key, Test::Number(comparison, operand))),
                    None => Err(parser.mistake(at, not_a_number(key, operator, &value))),
                },
            }
        })?;
        Ok(Some(match operator {
            "!=" => query.negated(),
            _ => query,
        }))
    }

    /// One or more with commas between them, of which any will do.
    fn values(
        &mut self,
        key: &str,
        operator: &str,
        condition: impl Fn(&Self, &str, String) -> Result<Query>,
    ) -> Result<Query> {
        let mut parts = Vec::new();
        loop {
            let at = self.rest;
            let value = match self.quoted()? {
                Some(value) => value,
                None => match self.bare(|letter| letter == ',') {
                    "" => return Err(self.mistake(at, no_value(key, operator))),
                    value => value.to_owned(),
                },
            };
            parts.push(condition(self, at, value)?);
            if !self.take(",") {
                return Ok(Query::any(parts));
            }
        }
    }

    /// Inside, a backslash takes the meaning from a quote or a backslash.
    fn quoted(&mut self) -> Result<Option<String>> {
        let mut letters = self.rest.chars();
        let Some(closing) = letters.next().and_then(closing_quote) else {
            return Ok(None);
        };
        let mut text = String::new();
        while let Some(letter) = letters.next() {
            if letter == closing {
                self.rest = letters.as_str();
                return Ok(Some(text));
            }
            let is_escape = letter == '\\' && letters.as_str().starts_with([closing, '\\']);
            text.extend(if is_escape {
                letters.next()
            } else {
                Some(letter)
            });
        }
        let message = format!("this quote is never closed with `{closing}`");
        Err(self.mistake(self.rest, message))
    }

    fn bare(&mut self, also_ends: fn(char) -> bool) -> &'a str {
        let ends = |letter: char| is_boundary(letter) || also_ends(letter);
        let (word, rest) = (self.rest).split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    /// Unless it is in capitals, a keyword needs a term after it.
    fn is_at(&self, keyword: &str) -> bool {
        let word = first_word(self.rest);
        let after = self.rest[word.len()..].trim_start();
        let has_term = !ends_terms(after) && !after.starts_with(is_operator_sign);
        word == keyword || has_term && word.eq_ignore_ascii_case(keyword)
    }

    /// Leaves no space ahead.
    fn take_keyword(&mut self, keyword: &str) -> bool {
        self.skip_spaces();
        let is_taken = self.is_at(keyword) && self.take(first_word(self.rest));
        self.skip_spaces();
        is_taken
    }

    fn take(&mut self, sign: &str) -> bool {
        let after = self.rest.strip_prefix(sign);
        after.map(|after| self.rest = after).is_some()
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start();
    }

    /// `at` is the text from the mistake on.
    fn mistake(&self, at: &str, message: impl ToString) -> InvalidQuery {
        InvalidQuery {
            column: self.text[..self.text.len() - at.len()].chars().count() + 1,
            message: message.to_string(),
        }
    }
}

fn first_word(text: &str) -> &str {
    text.split(is_boundary).next().unwrap_or_default()
}

fn ends_terms(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(')')
}

/// After Chinese, a full-width colon is punctuation.
fn split_at_colon(word: &str) -> Option<(&str, &str)> {
    let is_key = |key: &str| !key.is_empty() && key.is_ascii() && !key.contains(':');
    let wide = word.split_once('：').filter(|(key, _)| is_key(key));
    wide.or_else(|| word.split_once(':'))
}

fn no_value(key: &str, operator: &str) -> String {
    format!("`{key}{operator}` needs a value here; for any value, write `has:{key}`")
}

fn not_a_number(key: &str, operator: &str, value: &str) -> String {
    format!("`{key}{operator}` takes a number, and `{value}` is none; for text use `=` or `:`")
}

/// Editors and Chinese keyboards make curly ones.
pub(super) fn closing_quote(opening: char) -> Option<char> {
    match opening {
        '"' | '\'' => Some(opening),
        '“' => Some('”'),
        '‘' => Some('’'),
        _ => None,
    }
}

pub(super) fn is_boundary(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '(' | ')' | '"' | '“')
}

pub(super) fn is_operator_sign(letter: char) -> bool {
    matches!(letter, '=' | '＝' | '!' | '<' | '>' | '~')
}
