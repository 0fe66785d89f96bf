//! A pattern with `*` and `?`, prepared for trying on very many texts.

use howdah_model::text::matches_wildcards;
use memchr::memmem::Finder;

use super::lexicon::Run;
use super::postings::Postings;

pub(super) struct Wildcards<'a> {
    /// In lower case.
    pattern: &'a str,
    /// What stands before, between and after its stars.
    parts: Vec<Part<'a>>,
}

struct Part<'a> {
    finder: Finder<'a>,
    has_blanks: bool,
}

impl<'a> Wildcards<'a> {
    pub(super) fn new(pattern: &'a str) -> Self {
        let parts = pattern.split('*').map(|part| Part {
            finder: Finder::new(part),
            has_blanks: part.contains('?'),
        });
        let parts = parts.collect();
        Self { pattern, parts }
    }

    /// Of the entries whose text fits, in any case.
    pub(super) fn sift<'b>(&self, run: Run<'b>) -> Vec<&'b Postings> {
        let clues = self.pattern.split(|letter| !is_sure(letter));
        let clue = clues.max_by_key(|clue| clue.len()).unwrap_or_default();
        run.sift(clue, |text, folded| match text.is_ascii() {
            true => self.fits_ascii(folded.as_bytes()),
            false => matches_wildcards(self.pattern, &text.to_lowercase()),
        })
    }

    fn fits_ascii(&self, text: &[u8]) -> bool {
        let [first, middle @ .., last] = &self.parts[..] else {
            return self.parts[0].fits(text);
        };
        let Some(length) = text.len().checked_sub(first.len() + last.len()) else {
            return false;
        };
        let (start, rest) = text.split_at(first.len());
        let (inside, end) = rest.split_at(length);
        first.fits(start)
            && last.fits(end)
            && (middle
                .iter()
                .try_fold(inside, |rest, part| part.after(rest)))
            .is_some()
    }
}

impl Part<'_> {
    fn len(&self) -> usize {
        self.finder.needle().len()
    }

    fn fits(&self, text: &[u8]) -> bool {
        let mut pairs = self.finder.needle().iter().zip(text);
        text.len() == self.len() && pairs.all(|(wanted, found)| *wanted == b'?' || wanted == found)
    }

    /// What follows the first place where it fits.
    fn after<'b>(&self, text: &'b [u8]) -> Option<&'b [u8]> {
        let start = match self.has_blanks {
            true => text.windows(self.len()).position(|it| self.fits(it)),
            false => self.finder.find(text),
        };
        Some(&text[start? + self.len()..])
    }
}

/// Whether a text that fits must have this letter of the pattern once only its ASCII is in lower
/// case. That is not so of `é`, nor of the lower case of `İ` and of the Kelvin sign.
fn is_sure(letter: char) -> bool {
    match letter.is_ascii() {
        true => !matches!(letter, '*' | '?' | 'i' | 'k'),
        false => letter.is_alphabetic() && !letter.is_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sure_letter_is_the_lower_case_of_another_beyond_ascii() {
        // The later planes have no letters with case.
        for letter in '\u{80}'..='\u{1FFFF}' {
            let mut others = letter.to_lowercase().filter(|lower| *lower != letter);
            assert!(!others.any(is_sure), "{letter}");
        }
    }
}
