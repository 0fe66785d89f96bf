//! Free text: the tokens that a resource is found by, and the words that a user looks for.

use rust_stemmers::{Algorithm, Stemmer};

use crate::Term;
use crate::text::matches_wildcards;

/// In lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Word {
    /// Fits a token that starts with `text`, or is `stem`.
    Start { text: String, stem: String },
    /// Fits a whole token, with `*` and `?`.
    Pattern(String),
}

impl Word {
    /// Chinese has no spaces, so each pair of its characters counts as a word.
    pub(super) fn all_in(text: &str) -> Vec<Self> {
        let mut words = Vec::new();
        for run in runs(text, |letter| matches!(letter, '*' | '?')) {
            match run {
                Run::Ideographs(run) => {
                    let parts = run.windows(run.len().min(2));
                    words.extend(parts.map(|part| Self::start(String::from_iter(part))));
                }
                Run::Letters(run) if run.contains(['*', '?']) => {
                    // A lone `*` asks for nothing.
                    let is_telling = run.contains(|letter| letter != '*');
                    words.extend(is_telling.then(|| Self::Pattern(run.to_lowercase())));
                }
                Run::Letters(run) => words.push(Self::start(run.to_lowercase())),
            }
        }
        words
    }

    fn start(text: String) -> Self {
        let stem = stem(&text);
        Self::Start { text, stem }
    }

    pub fn fits(&self, token: &str) -> bool {
        match self {
            Self::Start { text, stem } => token.starts_with(text) || token == stem,
            Self::Pattern(pattern) => matches_wildcards(pattern, token),
        }
    }
}

/// Those of its value, or of a plain tag's name. They are in lower case, sorted and distinct.
pub fn tokens(term: &Term<'_>) -> Vec<String> {
    let mut tokens = Vec::new();
    for run in runs(term.text.as_deref().unwrap_or(&term.key), |_| false) {
        match run {
            Run::Ideographs(run) => {
                // A single character is found as the start of a pair, unless it is the last.
                tokens.extend(run.windows(2).map(String::from_iter));
                tokens.extend(run.last().map(char::to_string));
            }
            Run::Letters(run) => {
                for word in parts_of(&run).into_iter().chain([run.as_str()]) {
                    let word = word.to_lowercase();
                    tokens.extend([stem(&word), word]);
                }
            }
        }
    }
    tokens.sort_unstable();
    tokens.dedup();
    tokens
}

enum Run {
    Letters(String),
    Ideographs(Vec<char>),
}

fn runs(text: &str, also_a_letter: fn(char) -> bool) -> Vec<Run> {
    let mut runs = Vec::new();
    for piece in text.split(|letter: char| !letter.is_alphanumeric() && !also_a_letter(letter)) {
        let letters = Vec::from_iter(piece.chars());
        let chunks = letters.chunk_by(|one, next| is_ideograph(*one) == is_ideograph(*next));
        runs.extend(chunks.map(|chunk| match is_ideograph(chunk[0]) {
            true => Run::Ideographs(chunk.to_vec()),
            false => Run::Letters(String::from_iter(chunk)),
        }));
    }
    runs
}

/// Han characters and kana.
fn is_ideograph(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// `dataNode` has `data` and `Node`, and `HDFSClient` has `HDFS` and `Client`.
fn parts_of(identifier: &str) -> Vec<&str> {
    let letters = Vec::from_iter(identifier.char_indices());
    let is_lower = |index: usize| letters.get(index).is_some_and(|it| it.1.is_lowercase());
    let (mut parts, mut start) = (Vec::new(), 0);
    for (index, &(offset, letter)) in letters.iter().enumerate().skip(1) {
        if letter.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            parts.push(&identifier[start..offset]);
            start = offset;
        }
    }
    parts.extend((start > 0).then(|| &identifier[start..]));
    parts
}

fn stem(word: &str) -> String {
    match word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        true => Stemmer::create(Algorithm::English).stem(word).into_owned(),
        false => word.to_owned(),
    }
}
