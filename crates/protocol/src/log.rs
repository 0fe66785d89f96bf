//! Reading and searching the logs of many roles at once.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use howdah_model::{ClusterName, HostName, RoleId, RoleType, Sid};
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::metrics::Gap;

pub const DEFAULT_TAIL: usize = 100;
const MAX_PATTERN_BYTES: usize = 1000;
const MAX_COMPILED_BYTES: usize = 2 << 20;

/// Each field that is given narrows the choice.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LogQuery {
    pub cluster: Option<ClusterName>,
    pub service: Option<Sid>,
    pub role: Option<RoleType>,
    pub host: Option<HostName>,
    /// Only lines that hold this text, in any case.
    pub search: Option<String>,
    /// Takes `search` as a regular expression.
    #[serde(default)]
    pub regex: bool,
    /// Only lines that name this level or a worse one.
    pub level: Option<LogLevel>,
    /// How many of each role's last fitting lines to give at first. The default is 100.
    pub tail: Option<usize>,
    /// From an earlier answer to the same query.
    #[serde(default)]
    pub cursor: LogCursor,
}

impl LogQuery {
    /// The error says what is wrong with `search`.
    pub fn filter(&self) -> Result<LineFilter, String> {
        let search = self.search.as_deref().map(|text| match self.regex {
            _ if text.len() > MAX_PATTERN_BYTES => {
                Err(format!("it is longer than {MAX_PATTERN_BYTES} bytes"))
            }
            true => Ok(text.to_owned()),
            false => Ok(regex::escape(text)),
        });
        let level = self.level.map(|level| level.pattern().to_owned());
        LineFilter::new(search.transpose()?.into_iter().chain(level))
    }
}

/// How far each log has been read. Pass it back unchanged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogCursor {
    /// Which role is read first.
    pub next: usize,
    pub positions: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogPage {
    /// In the order of the times that they start with. Each role's lines keep their own order.
    pub lines: Vec<RoleLine>,
    /// The logs that could not be read.
    pub gaps: Vec<Gap>,
    /// How many roles the query chooses.
    pub roles: usize,
    /// The answer was full before every role had its turn. The cursor gives the rest.
    pub more: bool,
    pub cursor: LogCursor,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RoleLine {
    pub cluster: ClusterName,
    pub service: Sid,
    pub host: HostName,
    #[serde(rename = "type")]
    pub role_type: RoleType,
    pub id: RoleId,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Warning,
    Error,
}

impl LogLevel {
    /// The worst that a line names.
    pub fn of(line: &str) -> Option<Self> {
        static FILTERS: LazyLock<[(LogLevel, LineFilter); 2]> = LazyLock::new(|| {
            [LogLevel::Error, LogLevel::Warning].map(|level| {
                let filter = LineFilter::new([level.pattern()]);
                (level, filter.expect("the levels' patterns are valid"))
            })
        });
        let mut filters = FILTERS.iter();
        filters.find_map(|(level, filter)| filter.passes(line).then_some(*level))
    }

    /// A word in capitals, or in any case between square brackets or after `level=`.
    fn pattern(self) -> &'static str {
        match self {
            Self::Warning => {
                r"(?-iu:\b(WARN|WARNING|ERROR|FATAL|SEVERE|PANIC)\b)|(\[|level=)(warn|warning|error|fatal)(?-u:\b)"
            }
            Self::Error => {
                r"(?-iu:\b(ERROR|FATAL|SEVERE|PANIC)\b)|(\[|level=)(error|fatal)(?-u:\b)"
            }
        }
    }
}

impl std::str::FromStr for LogLevel {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "warning" => Ok(Self::Warning),
            "error" => Ok(Self::Error),
            _ => Err("write warning or error"),
        }
    }
}

/// Regular expressions that a line must all match, in any case. Matching takes linear time.
#[derive(Debug, Clone, Default)]
pub struct LineFilter(Vec<Regex>);

impl LineFilter {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, String> {
        let compiled = patterns.into_iter().map(|pattern| {
            let mut builder = RegexBuilder::new(pattern.as_ref());
            builder
                .case_insensitive(true)
                .size_limit(MAX_COMPILED_BYTES);
            builder.build().map_err(|error| {
                // The lines before the last only repeat the pattern.
                let text = error.to_string();
                let cause = text.lines().last().unwrap_or_default();
                cause.trim_start_matches("error: ").to_owned()
            })
        });
        compiled.collect::<Result<_, _>>().map(Self)
    }

    pub fn passes(&self, line: &str) -> bool {
        self.0.iter().all(|pattern| pattern.is_match(line))
    }

    /// Cuts a line so that every second piece is a match of the first pattern.
    pub fn split<'a>(&self, line: &'a str) -> Vec<&'a str> {
        let (mut pieces, mut end) = (Vec::new(), 0);
        let matches = self
            .0
            .iter()
            .take(1)
            .flat_map(|first| first.find_iter(line));
        for found in matches.filter(|found| !found.is_empty()) {
            pieces.extend([&line[end..found.start()], found.as_str()]);
            end = found.end();
        }
        pieces.push(&line[end..]);
        pieces
    }

    pub fn passes_all(&self) -> bool {
        self.0.is_empty()
    }

    pub fn patterns(&self) -> Vec<String> {
        Vec::from_iter(self.0.iter().map(Regex::to_string))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(text: &str, regex: bool) -> Result<LineFilter, String> {
        let query = LogQuery {
            search: Some(text.to_owned()),
            regex,
            ..LogQuery::default()
        };
        query.filter()
    }

    #[test]
    fn text_is_no_pattern_unless_that_is_asked_for() {
        assert!(search("a.(B", false).unwrap().passes("x A.(b y"));
        assert!(!search("a.b", false).unwrap().passes("axb"));
        assert!(search("a.b", true).unwrap().passes("axb"));
        assert_eq!(search("a.(b", true).unwrap_err(), "unclosed group");
        assert!(search(r"\w{999}{999}", true).unwrap_err().contains("limit"));
        assert_eq!(search("b*", true).unwrap().split("aBbc"), ["a", "Bb", "c"]);
        assert!(search(&"x".repeat(1001), false).is_err());
    }

    #[test]
    fn a_level_is_told_from_a_mere_word() {
        for (line, level) in [
            ("2026-01-01 10:00:00 WARN slow", Some(LogLevel::Warning)),
            ("0 [Warning] Aborted connection", Some(LogLevel::Warning)),
            ("WARN then FATAL: no", Some(LogLevel::Error)),
            ("ts=1 level=error msg=x", Some(LogLevel::Error)),
            ("INFO no error was found in ERRORS", None),
        ] {
            assert_eq!(LogLevel::of(line), level, "{line}");
        }
    }
}
