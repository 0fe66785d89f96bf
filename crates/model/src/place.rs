//! Places in the files that people write.

use std::sync::Arc;
use std::{fmt, iter};

/// Lines and columns count from 1.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// The file's lines, if it holds no secrets and so may be quoted in messages.
    pub lines: Option<Arc<[String]>>,
}

impl Place {
    pub fn start_of(file: &str) -> Self {
        Self {
            file: file.into(),
            line: 1,
            column: 1,
            lines: None,
        }
    }

    /// For what was written in no file, such as an `edit`.
    pub fn stand_in(what: impl fmt::Display) -> Self {
        Self::start_of(&format!("({what})"))
    }

    /// Only a place's file reaches the API and stored plans, so that must tell.
    pub(crate) fn is_stand_in(file: &str) -> bool {
        file.starts_with('(') && file.ends_with(')')
    }

    /// The start of a file whose `text` may be quoted.
    pub fn start_of_public(file: &str, text: &str) -> Self {
        Self {
            lines: Some(text.lines().map(String::from).collect()),
            ..Self::start_of(file)
        }
    }

    /// Another place in the same file.
    pub fn at(&self, line: u32, column: u32) -> Self {
        Self {
            line,
            column,
            ..self.clone()
        }
    }

    /// The text of its line, if that may be quoted and is short enough to be.
    pub(crate) fn excerpt(&self) -> Option<String> {
        const LONGEST_BYTES: usize = 2000;
        let line = (self.lines.as_ref()?).get((self.line as usize).checked_sub(1)?)?;
        (line.len() <= LONGEST_BYTES).then(|| line.clone())
    }

    /// Where the last character of `start_of_value` was written, for a value that starts here.
    ///
    /// Quotes, escapes, indentation and folding only add characters and change white space, so
    /// the value's other characters are found in the file one after another.
    pub fn follow(&self, start_of_value: &str) -> Self {
        const LONGEST_ANCHOR_AND_TAG: usize = 200;
        const LONGEST_ESCAPE: usize = 12;

        let lines = (1..).zip(self.lines.as_deref().unwrap_or_default());
        let mut written = lines
            .skip(self.line.saturating_sub(1) as usize)
            .flat_map(|(line, text)| (1..).zip(text.chars()).map(move |(at, it)| (line, at, it)))
            .skip_while(|&(line, column, _)| (line, column) < (self.line, self.column))
            .filter(|(_, _, character)| !character.is_whitespace());
        let mut reached = (self.line, self.column);
        let reaches = iter::once(LONGEST_ANCHOR_AND_TAG).chain(iter::repeat(LONGEST_ESCAPE));
        let characters = start_of_value.chars().filter(|it| !it.is_whitespace());
        for (wanted, reach) in characters.zip(reaches) {
            let mut ahead = written.clone();
            let mut near = ahead.by_ref().take(reach);
            match near.find(|(_, _, character)| *character == wanted) {
                Some((line, column, _)) => (reached, written) = ((line, column), ahead),
                // It was written as an escape.
                None => drop(written.next()),
            }
        }
        self.at(reached.0, reached.1)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self}:{}", self.column)
    }
}

/// A value and where it was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placed<T> {
    pub value: T,
    pub place: Place,
}

impl<T> std::ops::Deref for Placed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
