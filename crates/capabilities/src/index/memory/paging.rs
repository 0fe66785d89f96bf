//! Picking a page of the matching documents, in the one [order](crate::index::order).
//!
//! The lexicon is in order already. So one walk through a key's values gives each document a rank,
//! and only those numbers are compared.

use std::cmp::Ordering;
use std::iter;

use roaring::RoaringBitmap;

use super::contents::Contents;
use super::lexicon::Section;
use super::postings::Slot;
use crate::index::{Search, SortKey};

/// The rank of a document with no value.
const LAST: u32 = u32::MAX;

pub(super) fn page(
    contents: &Contents,
    matched: &RoaringBitmap,
    scores: Option<&[f64]>,
    search: &Search,
) -> Vec<Slot> {
    let end = (search.offset.saturating_add(search.limit)).min(matched.len() as usize);
    if search.offset >= end {
        return Vec::new();
    }
    let mut slots = Vec::with_capacity(matched.len() as usize);
    matched.iter().for_each(|slot| slots.push(slot));
    if slots.len() == 1 {
        return slots;
    }
    let scores = scores.filter(|_| search.sort.is_empty());
    let by_keys = search.sort.iter().map(|key| ranks_by(contents, key));
    let mut ranks: Vec<Vec<u32>> = Vec::new();
    let mut is_narrowing = scores.is_none();
    for next in by_keys.chain(iter::once_with(|| ranks_by_identity(contents))) {
        let has_ties = !is_narrowing || keep_best(&mut slots, &next, end);
        // A later key can drop documents by itself only while all tie on the earlier ones.
        is_narrowing &= slots
            .iter()
            .all(|it| next[*it as usize] == next[slots[0] as usize]);
        ranks.push(next);
        if !has_ties {
            break;
        }
    }
    let order = |one: &Slot, other: &Slot| {
        let (one, other) = (*one as usize, *other as usize);
        let by_score = scores.map_or(Ordering::Equal, |it| it[other].total_cmp(&it[one]));
        by_score.then_with(|| {
            let telling = ranks.iter().find(|ranks| ranks[one] != ranks[other]);
            telling.map_or(Ordering::Equal, |ranks| ranks[one].cmp(&ranks[other]))
        })
    };
    slots.select_nth_unstable_by(end - 1, order);
    slots.truncate(end);
    slots.select_nth_unstable_by(search.offset, order);
    let mut page = slots.split_off(search.offset);
    page.sort_unstable_by(order);
    page
}

/// Keeps the best `count`, and those that tie with them. Returns whether any two may tie.
fn keep_best(slots: &mut Vec<Slot>, ranks: &[u32], count: usize) -> bool {
    let mut theirs = Vec::from_iter(slots.iter().map(|slot| ranks[*slot as usize]));
    let worst = *theirs.select_nth_unstable(count - 1).1;
    slots.retain(|slot| ranks[*slot as usize] <= worst);
    theirs.truncate(count);
    theirs.sort_unstable();
    theirs.dedup();
    theirs.len() < slots.len()
}

fn ranks_by(contents: &Contents, sort: &SortKey) -> Vec<u32> {
    let mut ranks = vec![LAST; contents.slots()];
    let Some(key) = contents.names.find(&sort.key) else {
        return ranks;
    };
    let sections = [Section::Number(key), Section::Text(key)].into_iter();
    let values = sections.flat_map(|section| contents.lexicon.section(section).postings());
    values.enumerate().for_each(|(place, postings)| {
        let rank = match sort.is_descending {
            true => LAST - 1 - place as u32,
            false => place as u32,
        };
        postings.for_each(|slot| ranks[slot as usize] = ranks[slot as usize].min(rank));
    });
    ranks
}

fn ranks_by_identity(contents: &Contents) -> Vec<u32> {
    let mut ranks = vec![LAST; contents.slots()];
    let types = contents.lexicon.section(Section::Type).entries();
    let sections = types.map(|entry| Section::Id(contents.names.name(entry.text())));
    let ids = sections.flat_map(|section| contents.lexicon.section(section).postings());
    ids.enumerate().for_each(|(place, postings)| {
        postings.for_each(|slot| ranks[slot as usize] = place as u32);
    });
    ranks
}
