//! Which documents a query matches, and how well.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use howdah_model::query::{Comparison, Query, Test, Word, number};
use roaring::RoaringBitmap;

use super::contents::Contents;
use super::lexicon::Section;
use super::names::Name;
use super::wildcards::Wildcards;
use crate::index::Search;
use crate::index::order::{Fit, rarity};

/// The matching slots and, if any word counts, a score for every slot.
pub(super) fn find(contents: &Contents, search: &Search) -> (RoaringBitmap, Option<Vec<f64>>) {
    let mut matcher = Matcher {
        contents,
        rarities: &search.rarities,
        audience: contents.read_by(&search.audience),
        scores: None,
    };
    let matched = matcher.matching(&search.query, search.limit > 0);
    let matched = matched & matcher.audience & contents.of_types(&search.types);
    (matched, matcher.scores)
}

struct Matcher<'a> {
    contents: &'a Contents,
    rarities: &'a [(Word, f64)],
    audience: RoaringBitmap,
    scores: Option<Vec<f64>>,
}

impl Matcher<'_> {
    /// It is right only within the audience. No part is skipped, since each may add to scores.
    fn matching(&mut self, query: &Query, is_scored: bool) -> RoaringBitmap {
        let contents = self.contents;
        match query {
            Query::All(parts) => (parts.iter()).fold(self.audience.clone(), |slots, part| {
                slots & self.matching(part, is_scored)
            }),
            Query::Any(parts) => (parts.iter()).fold(RoaringBitmap::new(), |slots, part| {
                slots | self.matching(part, is_scored)
            }),
            Query::Not(inner) => self.audience.clone() - self.matching(inner, false),
            Query::Has(key) => contents.union(contents.lexicon.get(Section::Key, key)),
            Query::Value { key, test } => (contents.names.find(key))
                .map(|key| passing(contents, key, test))
                .unwrap_or_default(),
            Query::Word(word) => {
                let in_name = fitting(contents, Section::TokenOfName, word);
                let elsewhere = fitting(contents, Section::Token, word);
                let fitted = (&in_name | &elsewhere) & &self.audience;
                if is_scored {
                    self.score(word, fitted.clone(), in_name, elsewhere);
                }
                fitted
            }
        }
    }

    fn score(
        &mut self,
        word: &Word,
        mut fitted: RoaringBitmap,
        in_name: RoaringBitmap,
        elsewhere: RoaringBitmap,
    ) {
        let contents = self.contents;
        let given = self.rarities.iter().find(|(other, _)| other == word);
        let rarity = given.map_or_else(|| rarity(fitted.len(), self.audience.len()), |it| it.1);
        let (text, stem) = match word {
            Word::Start { text, stem } => (Some(text), Some(stem)),
            Word::Pattern(_) => (None, None),
        };
        let exactly = |section, texts: &[Option<&String>]| {
            let texts = texts.iter().flatten();
            contents.union(texts.filter_map(|text| contents.lexicon.get(section, text)))
        };
        let whole = [text, stem];
        let scores = (self.scores).get_or_insert_with(|| vec![0.0; contents.slots()]);
        for (fit, slots) in [
            (Fit::Name, exactly(Section::WholeName, &[text])),
            (Fit::WholeTokenOfName, exactly(Section::TokenOfName, &whole)),
            (Fit::PartOfName, in_name),
            (Fit::WholeToken, exactly(Section::Token, &whole)),
            (Fit::Part, elsewhere),
        ] {
            let (slots, score) = (slots & &fitted, rarity * fit.weight());
            slots.iter().for_each(|slot| scores[slot as usize] += score);
            fitted -= slots;
        }
    }
}

fn passing(contents: &Contents, key: Name, test: &Test) -> RoaringBitmap {
    let lexicon = &contents.lexicon;
    let (numbers, texts) = (Section::Number(key), Section::Text(key));
    let both = [numbers, texts].into_iter().map(|it| lexicon.section(it));
    match test {
        Test::Text(Comparison::Equal, text) => {
            contents.union(lexicon.get(Section::of_value(key, text), text))
        }
        Test::Text(comparison, operand) => {
            // Numbers do not lie in the order of their texts.
            let numbers = lexicon.section(numbers).sift("", |it, _| test.passes(it));
            contents.union(numbers) | compared(contents, texts, *comparison, |it| it.cmp(operand))
        }
        Test::Number(_, operand) if operand.is_nan() => RoaringBitmap::new(),
        Test::Number(comparison, operand) => compared(contents, numbers, *comparison, |text| {
            let order = number(text).and_then(|value| value.partial_cmp(operand));
            order.unwrap_or(Equal)
        }),
        Test::Contains(part) => {
            let clue = part.to_ascii_lowercase();
            contents.union(both.flat_map(|run| run.sift(&clue, |text, _| test.passes(text))))
        }
        Test::Like(pattern) => {
            let wildcards = Wildcards::new(pattern);
            contents.union(both.flat_map(|run| wildcards.sift(run)))
        }
    }
}

/// `order` holds an entry against the operand, and must rise through the section.
fn compared(
    contents: &Contents,
    section: Section,
    comparison: Comparison,
    order: impl Fn(&str) -> Ordering,
) -> RoaringBitmap {
    let sides = [Less, Equal, Greater].into_iter();
    let runs = (sides.filter(|side| comparison.allows(*side)))
        .map(|side| contents.lexicon.run(section, |text| order(text).cmp(&side)));
    contents.union(runs.flat_map(|run| run.postings()))
}

fn fitting(contents: &Contents, section: Section, word: &Word) -> RoaringBitmap {
    let lexicon = &contents.lexicon;
    match word {
        Word::Start { text, stem } => {
            let longer = lexicon.starting_with(section, text).postings();
            contents.union(longer.chain(lexicon.get(section, stem)))
        }
        Word::Pattern(pattern) => {
            let start = pattern.split(['*', '?']).next().unwrap_or_default();
            contents.union(Wildcards::new(pattern).sift(lexicon.starting_with(section, start)))
        }
    }
}
