//! The command line that does what a page is about to do.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use howdah_model::shell::quoted;

use crate::language::Translate as _;

/// A line does not break at the hyphens of an option. What is longer than this is a value.
const MAX_OPTION: usize = 24;

/// People paste it into a shell, so each argument is quoted. It must hold no secret.
#[derive(Debug, Clone, Template)]
#[template(path = "ui/command.html")]
pub struct Command {
    line: String,
}

impl Command {
    /// `words` are those after `howdah`, such as `config set`.
    pub fn new(words: &'static str) -> Self {
        Self {
            line: format!("howdah {words}"),
        }
    }

    pub fn arg(mut self, word: impl Display) -> Self {
        self.line.push(' ');
        self.line.push_str(&quoted(&word.to_string()));
        self
    }

    pub fn args(self, words: impl IntoIterator<Item: Display>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }

    pub fn option(self, name: &str, value: impl Display) -> Self {
        self.arg(name).arg(value)
    }

    /// Adds a command that runs once this one has succeeded.
    pub fn then(self, next: Self) -> Self {
        Self {
            line: format!("{} &&\n{}", self.line, next.line),
        }
    }

    pub fn line(&self) -> &str {
        &self.line
    }
}

impl HtmlSafe for Command {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_word_and_text() {
        let command = Command::new("config set").arg("a=<b>'$(c)");
        assert_eq!(command.line(), r"howdah config set 'a=<b>'\''$(c)'");
        assert!(!command.to_string().contains("<b>"));
    }
}
