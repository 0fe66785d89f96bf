//! The regular expressions of JSON Schema, which are JavaScript's, at a bounded cost.

use std::iter::Peekable;
use std::str::Chars;

use fancy_regex::{Regex, RegexBuilder};

const LARGEST_COMPILED_BYTES: usize = 512 << 10;
const MOST_BACKTRACKS: usize = 20_000;
/// The library compiles groups by recursion, with large frames.
const DEEPEST_GROUPS: usize = 16;
const LONGEST_TEXT_BYTES: usize = 4096;

pub(super) struct Pattern(Regex);

impl Pattern {
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        RegexBuilder::new(&translate(pattern)?)
            .backtrack_limit(MOST_BACKTRACKS)
            .delegate_size_limit(LARGEST_COMPILED_BYTES)
            .build()
            .map(Self)
            .map_err(|error| error.to_string())
    }

    /// A text that would cost too much to search counts as one without it.
    pub(super) fn is_in(&self, text: &str) -> bool {
        text.len() <= LONGEST_TEXT_BYTES && self.0.is_match(text).unwrap_or(false)
    }
}

/// Rewrites what JavaScript reads differently from the library.
fn translate(pattern: &str) -> Result<String, String> {
    let mut translated = String::new();
    let mut depth = 0_usize;
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => translated += &escape(&mut characters),
            '[' => translated += &class(&mut characters)?,
            '(' if depth == DEEPEST_GROUPS => {
                return Err(format!("groups nest at most {DEEPEST_GROUPS} deep"));
            }
            _ => translated.push(character),
        }
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(translated)
}

/// What follows a backslash. The library's classes would take in all of Unicode.
fn escape(characters: &mut Peekable<Chars<'_>>) -> String {
    match characters.next() {
        Some('d') => "[0-9]".to_owned(),
        Some('D') => "[^0-9]".to_owned(),
        Some('w') => "[0-9A-Za-z_]".to_owned(),
        Some('W') => "[^0-9A-Za-z_]".to_owned(),
        // The end of the text in Python, in which OpenStack's patterns are tried.
        Some('Z') => r"\z".to_owned(),
        Some(letter) if letter.is_ascii_alphanumeric() => format!(r"\{letter}"),
        Some(other) => literal(other),
        None => r"\".to_owned(),
    }
}

/// What follows a `[`. In JavaScript classes do not nest, and `-` is plain where it makes no range.
fn class(characters: &mut Peekable<Chars<'_>>) -> Result<String, String> {
    let mut class = String::from("[");
    class.extend(characters.next_if_eq(&'^'));
    let start = class.len();
    let (mut may_start_range, mut ends_range) = (false, false);
    loop {
        let is_before_set = |characters: &Peekable<Chars<'_>>| {
            let ahead = String::from_iter(characters.clone().take(2)).to_lowercase();
            ahead.starts_with(']') || matches!(&*ahead, r"\d" | r"\w" | r"\s")
        };
        let is_set = is_before_set(characters);
        match characters.next().ok_or("a `[` has no `]`")? {
            ']' if class.len() > start => return Ok(class + "]"),
            '-' if may_start_range && !is_before_set(characters) => {
                class.push('-');
                (may_start_range, ends_range) = (false, true);
                continue;
            }
            '\\' => class += &escape(characters),
            other => class += &literal(other),
        }
        (may_start_range, ends_range) = (!is_set && !ends_range, false);
    }
}

fn literal(character: char) -> String {
    match character.is_ascii_punctuation() && !matches!(character, '{' | '}') {
        true => format!(r"\x{:02X}", u32::from(character)),
        false => fancy_regex::escape(&character.to_string()).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_javascript() {
        for (pattern, found_in, not_in) in [
            ("b", "abc", "ac"),
            (r"^[\w-.]+$", "a-b.c", "é"),
            (r"^[.-\d]+$", "1-.", "/"),
            (r"^[a-zA-Z-0-9]*:[0-9]$", "qat-vf:1", "a_b:1"),
            (r"^[+-]?\d+$", "-12", "١٢"),
            (r"^[[&&~]+$", "[&~", "a"),
            (r"^[^]]$", "a", "]"),
            (r"^[\x41-\x43\u4e00-\u9fff]+$", "B象", "D"),
            (r"^\<\_\/\ \{a\}$", "<_/ {a}", "_"),
            (r"^{a}$", "{a}", "a"),
            (r"^(?!-)\w{1,255}(?<!_)$", "a_b", "ab_"),
            (r"^(a|b)\1\Z", "bb", "bb\n"),
        ] {
            let compiled = Pattern::new(pattern).unwrap_or_else(|why| panic!("{pattern}: {why}"));
            assert!(compiled.is_in(found_in), "{pattern}");
            assert!(!compiled.is_in(not_in), "{pattern}");
        }
    }

    #[test]
    fn the_cost_is_bounded() {
        let nested = format!("{}a{}", "(".repeat(400), ")".repeat(400));
        for pattern in ["(", "[a", "a\\", "(a{1000}){1000}b", &nested] {
            assert!(Pattern::new(pattern).is_err(), "{pattern}");
        }
        let exponential = Pattern::new(r"^(a*)*\1b$").unwrap();
        assert!(!exponential.is_in(&"a".repeat(4000)));
    }
}
