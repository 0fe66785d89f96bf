//! English and Chinese. Each text is written with its translation, so neither can be forgotten.

use askama::Template;

use crate::reader::Reader;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    English,
    Chinese,
}

impl Language {
    /// The first that the console has, in a list such as `Accept-Language`.
    pub(crate) fn first_of(tags: &str) -> Option<Self> {
        let mut primaries = (tags.split(',')).filter_map(|tag| tag.split(['-', ';']).next());
        primaries.find_map(|primary| match primary.trim() {
            "en" => Some(Self::English),
            "zh" => Some(Self::Chinese),
            _ => None,
        })
    }

    pub(crate) fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Chinese => "zh-CN",
        }
    }

    /// Its name among a pack's texts.
    pub(crate) fn of_packs(self) -> &'static str {
        match self {
            Self::English => "en_US",
            Self::Chinese => "zh_CN",
        }
    }
}

/// That of the request in hand.
pub(crate) fn language() -> Language {
    Reader::current().language
}

pub(crate) fn t(english: &'static str, chinese: &'static str) -> &'static str {
    match language() {
        Language::English => english,
        Language::Chinese => chinese,
    }
}

/// `format!` in the reader's language.
macro_rules! say {
    ($english:literal, $chinese:literal $(, $argument:expr)* $(,)?) => {
        match $crate::language::language() {
            $crate::language::Language::English => format!($english $(, $argument)*),
            $crate::language::Language::Chinese => format!($chinese $(, $argument)*),
        }
    };
}
pub(crate) use say;

/// Gives templates [`t`], since there a bare call is that of a method.
pub(crate) trait Translate {
    fn t(&self, english: &'static str, chinese: &'static str) -> &'static str {
        t(english, chinese)
    }
}

impl<T: Template> Translate for T {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_known_language_wins() {
        let first_of = Language::first_of;
        assert_eq!(first_of("fr, zh-TW;q=0.9, en"), Some(Language::Chinese));
        assert_eq!(first_of("en-GB,zh"), Some(Language::English));
        assert_eq!(first_of("*"), None);
    }
}
