//! Lucene's syntax for `query_string`.
//!
//! Its operators have no precedence. Each marks the clauses beside it as required or optional, so
//! `a AND b OR c` requires `a` and `b`.

use howdah_model::query::{Comparison, MAX_DEPTH, MAX_QUERY_CHARACTERS, Query};

use super::fields::Field;
use super::{Read, dsl};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occurrence {
    Must,
    Should,
    MustNot,
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    /// Of a clause with no operator.
    usual: Occurrence,
    depth: usize,
}

/// `fields` are for the clauses that name none.
pub(super) fn read(text: &str, fields: &[Field], needs_all: bool) -> Read<Query> {
    if text.chars().count() > MAX_QUERY_CHARACTERS {
        return Err(format!(
            "a query string has at most {MAX_QUERY_CHARACTERS} characters"
        ));
    }
    let mut parser = Parser {
        text,
        rest: text,
        usual: match needs_all {
            true => Occurrence::Must,
            false => Occurrence::Should,
        },
        depth: 0,
    };
    let query = parser.clauses(fields)?;
    match parser.rest.is_empty() {
        true => Ok(query),
        false => Err(parser.mistake("this `)` closes no `(`")),
    }
}

impl Parser<'_> {
    fn clauses(&mut self, fields: &[Field]) -> Read<Query> {
        use Occurrence::{Must, MustNot, Should};

        let mut clauses: Vec<(Occurrence, Query)> = Vec::new();
        while !self.skip_spaces().is_empty() && !self.rest.starts_with(')') {
            let joint = match () {
                () if self.take_keyword("AND") || self.take("&&") => Some(Must),
                () if self.take_keyword("OR") || self.take("||") => Some(Should),
                () => None,
            };
            if let Some((joint, (before, _))) = joint.zip(clauses.last_mut())
                && *before != MustNot
                && (joint == Must || self.usual == Must)
            {
                *before = joint;
            }
            let occurrence = match () {
                () if self.take_keyword("NOT") || self.take("!") || self.take("-") => MustNot,
                () if self.take("+") => Must,
                () => joint.unwrap_or(self.usual),
            };
            clauses.push((occurrence, self.clause(fields)?));
        }
        if clauses.is_empty() {
            return Ok(Query::any([]));
        }
        let [must, should, must_not] = [Must, Should, MustNot].map(|wanted| {
            let those = clauses
                .iter()
                .filter(|(occurrence, _)| *occurrence == wanted);
            Vec::from_iter(those.map(|(_, query)| query.clone()))
        });
        let needs_one = must.is_empty();
        Ok(dsl::combined(must, should, must_not, needs_one))
    }

    fn clause(&mut self, fields: &[Field]) -> Read<Query> {
        self.skip_spaces();
        let start = self.rest;
        let field = self.word(":");
        if field.is_empty() || !self.rest.starts_with(':') {
            self.rest = start;
            return self.value(fields);
        }
        self.take(":");
        self.skip_spaces();
        match field.as_str() {
            "_exists_" => Field::named(&self.operand()?).exists(),
            "_missing_" => Field::named(&self.operand()?).exists().map(Query::negated),
            field => self.value(&[Field::named(field)]),
        }
    }

    fn value(&mut self, fields: &[Field]) -> Read<Query> {
        let on_any = |condition: &dyn Fn(&Field) -> Read<Query>| {
            (fields.iter().map(condition).collect::<Read<Vec<_>>>()).map(Query::any)
        };
        let query = if self.rest.starts_with('(') {
            self.group(fields)?
        } else if self.rest.starts_with('/') {
            return Err(self.mistake("regular expressions are not supported; a slash is `\\/`"));
        } else if self.rest.starts_with(['[', '{', '<', '>']) {
            let bounds = self.bounds()?;
            on_any(&|field| {
                let within = bounds.iter().map(|(how, bound)| field.bounded(*how, bound));
                let parts = [field.exists()].into_iter().chain(within);
                parts.collect::<Read<Vec<_>>>().map(Query::all)
            })?
        } else {
            match self.operand()?.as_str() {
                "*" => on_any(&Field::exists)?,
                text => on_any(&|field| Ok(field.phrase(text)))?,
            }
        };
        if self.rest.starts_with('~') {
            return Err(self.mistake("fuzzy and proximity searches are not supported"));
        }
        if self.rest.starts_with('^') {
            // A boost does not change what is found.
            self.take("^");
            self.word("");
        }
        Ok(query)
    }

    fn group(&mut self, fields: &[Field]) -> Read<Query> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.mistake(&format!("`(` nests at most {MAX_DEPTH} deep")));
        }
        self.take("(");
        let inner = self.clauses(fields)?;
        self.depth -= 1;
        match self.take(")") {
            true => Ok(inner),
            false => Err(self.mistake("expected `)`")),
        }
    }

    /// Reads `>=4`, or `[1 TO 5}`, where `*` is no bound.
    fn bounds(&mut self) -> Read<Vec<(Comparison, String)>> {
        use Comparison::{AtLeast, AtMost, Greater, Less};

        for (sign, comparison) in [(">=", AtLeast), (">", Greater), ("<=", AtMost), ("<", Less)] {
            if self.take(sign) {
                return Ok(vec![(comparison, self.operand()?)]);
            }
        }
        let above = if self.take("[") { AtLeast } else { Greater };
        self.take("{");
        let least = self.operand()?;
        if !self.take_keyword("TO") {
            return Err(self.mistake("expected `TO`, as in `[1 TO 5]`"));
        }
        let most = self.operand()?;
        let below = match () {
            () if self.take("]") => AtMost,
            () if self.take("}") => Less,
            () => return Err(self.mistake("expected `]` or `}`")),
        };
        let bounds = [(above, least), (below, most)].into_iter();
        Ok(bounds.filter(|(_, bound)| bound != "*").collect())
    }

    /// A word, or a phrase in quotes.
    fn operand(&mut self) -> Read<String> {
        if self.take("\"") {
            let phrase = self.text_until(|letter| letter == '"');
            return match self.take("\"") {
                true => Ok(phrase),
                false => Err(self.mistake("expected the closing `\"`")),
            };
        }
        match self.word("") {
            word if word.is_empty() => Err(self.mistake("expected a word, a phrase or `(`")),
            word => Ok(word),
        }
    }

    fn word(&mut self, also_ends: &str) -> String {
        self.text_until(|letter| {
            letter.is_whitespace() || "()[]{}\"^~".contains(letter) || also_ends.contains(letter)
        })
    }

    /// A backslash takes the meaning from the character after it.
    fn text_until(&mut self, ends: impl Fn(char) -> bool) -> String {
        let (mut text, mut letters) = (String::new(), self.rest.chars());
        while let Some(letter) = letters.next().filter(|letter| !ends(*letter)) {
            text.extend(if letter == '\\' {
                letters.next()
            } else {
                Some(letter)
            });
            self.rest = letters.as_str();
        }
        text
    }

    fn take_keyword(&mut self, keyword: &str) -> bool {
        let is_whole = |after: &str| {
            after
                .chars()
                .next()
                .is_none_or(|it| " \t\r\n(\"".contains(it))
        };
        self.skip_spaces()
            .strip_prefix(keyword)
            .is_some_and(is_whole)
            && self.take(keyword)
    }

    /// After any spaces.
    fn take(&mut self, sign: &str) -> bool {
        self.skip_spaces();
        let after = self.rest.strip_prefix(sign);
        after.map(|after| self.rest = after).is_some()
    }

    fn skip_spaces(&mut self) -> &str {
        self.rest = self.rest.trim_start();
        self.rest
    }

    fn mistake(&self, message: &str) -> String {
        let column = self.text[..self.text.len() - self.rest.len()]
            .chars()
            .count()
            + 1;
        format!("at column {column} of the query string: {message}")
    }
}
