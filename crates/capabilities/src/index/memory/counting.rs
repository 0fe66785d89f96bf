//! Counting the values and the keys of some documents.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use howdah_protocol::search::{Facet, KeyInUse, KeyKind, TAGS_FACET};

use super::contents::Contents;
use super::lexicon::Section;
use super::postings::Selection;
use crate::index::FacetRequest;

pub(super) fn facet(contents: &Contents, selection: &Selection, request: &FacetRequest) -> Facet {
    let lexicon = &contents.lexicon;
    let sections = match contents.names.find(&request.key) {
        _ if request.key == TAGS_FACET => vec![Section::Tag],
        Some(key) => vec![Section::Number(key), Section::Text(key)],
        None => Vec::new(),
    };
    // The weakest is on top. Values come in order, so a later one must be more frequent to get in.
    let mut leaders = BinaryHeap::new();
    let (mut distinct, mut to_beat) = (0_u64, 0);
    let entries = (sections.iter()).flat_map(|section| lexicon.section(*section).entries());
    entries.for_each(|entry| {
        let count = selection.count(entry.postings());
        distinct += u64::from(count > 0);
        if count > to_beat {
            leaders.push((Reverse(count), distinct, entry.text()));
            if leaders.len() > request.limit
                && let Some((Reverse(weakest), ..)) = leaders.pop()
            {
                to_beat = weakest;
            }
        }
    });
    let leaders = leaders.into_iter().map(|(count, _, text)| (text, count.0));
    let also = request.also.iter().filter_map(|text| {
        let postings = sections.iter().find_map(|it| lexicon.get(*it, text))?;
        Some((text.as_str(), selection.count(postings)))
    });
    let counts = leaders.chain(also.filter(|(_, count)| *count > 0));
    let counts = BTreeMap::from_iter(counts.map(|(text, count)| (text.to_owned(), count)));
    request.answer(counts, distinct)
}

pub(super) fn keys(contents: &Contents, selection: &Selection) -> Vec<KeyInUse> {
    let entries = contents.lexicon.section(Section::Key).entries();
    let keys = entries.filter_map(|entry| {
        let count = selection.count(entry.postings());
        (count > 0).then(|| KeyInUse {
            key: entry.text().to_owned(),
            kind: kind(contents, selection, entry.text()),
            count,
        })
    });
    keys.collect()
}

fn kind(contents: &Contents, selection: &Selection, key: &str) -> KeyKind {
    let key = contents.names.name(key);
    let selected = |section| {
        let entries = contents.lexicon.section(section).entries();
        entries.filter(|entry| selection.count(entry.postings()) > 0)
    };
    let number = (selected(Section::Number(key)).next()).map(|_| KeyKind::Number);
    // Of three texts, one is no boolean.
    let texts = (selected(Section::Text(key)).take(3)).map(|entry| match entry.text() {
        "true" | "false" => KeyKind::Boolean,
        _ => KeyKind::Text,
    });
    texts.chain(number).fold(KeyKind::Tag, KeyKind::join)
}
