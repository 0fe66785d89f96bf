//! A pack's translated texts: `i18n/service_<language>.properties` and its release notes.

use std::collections::BTreeMap;

use howdah_model::{Diagnostics, Place, properties, text};
use howdah_protocol::Bytes;
use howdah_protocol::plan::PackFiles;

use crate::Pack;
use crate::document::{files_between, read_text};

const DEFAULT_LANGUAGE: &str = "en_US";
const ITEM_PREFIX: &str = "service.config.description.";

/// The texts in one language, and in the next best for each that it lacks.
#[derive(Debug)]
pub struct Texts(BTreeMap<String, String>);

impl Texts {
    pub(crate) fn of(source: &PackFiles, language: &str) -> Self {
        let mut files: Vec<_> = translations(source).collect();
        files.sort_by_key(|(offered, _)| fitness(offered, language));
        let properties = files
            .into_iter()
            .flat_map(|(_, bytes)| properties::parse(bytes))
            .flatten();
        let texts = properties
            .map(|property| (property.key, property.value.trim().to_owned()))
            .filter(|(_, text)| !text.is_empty());
        Self(texts.collect())
    }

    pub fn description(&self) -> Option<&str> {
        self.get("service.description")
    }

    pub fn item_description(&self, item: &str) -> Option<&str> {
        self.get(&format!("{ITEM_PREFIX}{item}"))
    }

    /// What to call the choice of that dependency, in place of "depends on …".
    pub fn dependency_title(&self, dependency: &str) -> Option<&str> {
        self.get(&format!("dependency.title.{dependency}"))
    }

    pub fn metric_title(&self, metric: &str) -> Option<&str> {
        self.get(&format!("metric.title.{metric}"))
    }

    /// For a `tabTitle` of `summary.json`.
    pub fn tab_title(&self, tab: &str) -> Option<&str> {
        self.get(&format!("summary.tab.{tab}"))
    }

    /// Plain text, or the `description.content` of a JSON value.
    pub fn edition_description(&self, module: &str, edition: &str) -> Option<String> {
        let text = self.get(&format!("service.{module}.{edition}.description"))?;
        let json: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        let content = json["description"]["content"].as_str();
        Some(content.unwrap_or(text).to_owned())
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}

impl Pack {
    /// Those that it has texts in, such as `en_US`.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        translations(&self.source).map(|(language, _)| language)
    }

    /// `language` is written as in `zh`, `zh-CN` or `zh_CN.UTF-8`. English comes next best.
    pub fn texts(&self, language: &str) -> Texts {
        Texts::of(&self.source, language)
    }

    /// In the language that fits best, as for [`Self::texts`].
    pub fn release_notes(&self, language: &str) -> Option<String> {
        self.files_between("resources/features_", ".txt")
            .filter_map(|(offered, bytes)| Some((offered, text::decode(bytes).ok()?)))
            .filter(|(_, notes)| !notes.trim().is_empty())
            .max_by_key(|(offered, _)| fitness(offered, language))
            .map(|(_, notes)| notes.trim_end().to_owned())
    }
}

fn translations(source: &PackFiles) -> impl Iterator<Item = (&str, &Bytes)> {
    files_between(source, "i18n/service_", ".properties")
}

/// The greater, the better an offered language suits someone who wants another.
fn fitness(offered: &str, wanted: &str) -> impl Ord + use<> {
    let shared_parts = |other: &str| {
        let separators = ['_', '-', '.'];
        let pairs = offered.split(separators).zip(other.split(separators));
        pairs
            .take_while(|(left, right)| left.eq_ignore_ascii_case(right))
            .count()
    };
    (shared_parts(wanted), shared_parts(DEFAULT_LANGUAGE))
}

pub(crate) fn review(pack: &Pack, diagnostics: &mut Diagnostics) {
    for (language, bytes) in translations(&pack.source) {
        let start = pack.place_of(&format!("i18n/service_{language}.properties"));
        for error in properties::parse(bytes).into_iter().filter_map(Result::err) {
            let place = Place {
                line: error.line,
                ..start.clone()
            };
            diagnostics
                .warning(&place, "properties-syntax", error.to_string())
                .hint("write a backslash as `\\\\`");
        }
    }
    for (language, _) in pack.files_between("resources/features_", ".txt") {
        let path = format!("resources/features_{language}.txt");
        read_text(&pack.source, &path, diagnostics);
    }
}
