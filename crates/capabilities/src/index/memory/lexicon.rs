//! Every text that documents are found by, once and in order, with its postings.
//!
//! Entries lie in blocks that pack their texts end to end. That takes half the memory of a map of
//! strings, and lets a wildcard look through a whole block with one substring search.

use std::cmp::Ordering;
use std::ops::Range;

use howdah_model::query::number;
use memchr::memmem::Finder;

use super::block::Block;
use super::names::Name;
use super::postings::{Postings, Slot};
use crate::index::order::compare_values;

const MOST_IN_A_BLOCK: usize = 256;

/// What an entry's text is to its documents.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    /// Has only the empty text, for the documents that everyone reads.
    Open,
    Project,
    Type,
    /// In this type.
    Id(Name),
    Key,
    Tag,
    /// A value of this key that is a number.
    Number(Name),
    /// Any other value of this key.
    Text(Name),
    /// In lower case.
    WholeName,
    TokenOfName,
    /// Of any other term.
    Token,
}

impl Section {
    pub(super) fn of_value(key: Name, text: &str) -> Self {
        match number(text) {
            Some(_) => Self::Number(key),
            None => Self::Text(key),
        }
    }

    fn compare(self, one: &str, other: &str) -> Ordering {
        match self {
            Self::Number(_) | Self::Tag => compare_values(one, other),
            _ => one.cmp(other),
        }
    }
}

#[derive(Default)]
pub(super) struct Lexicon {
    /// None is empty.
    blocks: Vec<Block>,
}

/// A block's number, and an entry's in it.
type Position = (usize, usize);

impl Lexicon {
    pub(super) fn get(&self, section: Section, text: &str) -> Option<&Postings> {
        let (block, index) = self.find(section, text).ok()?;
        Some(&self.blocks[block].postings[index])
    }

    pub(super) fn section(&self, section: Section) -> Run<'_> {
        self.run(section, |_| Ordering::Equal)
    }

    /// The entries of a section that `place` puts neither before nor after the run.
    pub(super) fn run(&self, section: Section, place: impl Fn(&str) -> Ordering) -> Run<'_> {
        Run {
            blocks: &self.blocks,
            start: self.seek(section, |text| place(text).is_lt()),
            end: self.seek(section, |text| place(text).is_le()),
        }
    }

    /// In a section that goes by code point.
    pub(super) fn starting_with(&self, section: Section, start: &str) -> Run<'_> {
        self.run(section, |text| match text.starts_with(start) {
            true => Ordering::Equal,
            false => text.cmp(start),
        })
    }

    pub(super) fn insert(&mut self, section: Section, text: &str, slot: Slot) {
        let (block, index) = match self.find(section, text) {
            Ok((block, index)) => return self.blocks[block].postings[index].insert(slot),
            Err(position) => position,
        };
        if self.blocks.is_empty() {
            self.blocks.push(Block::default());
        }
        self.blocks[block].insert(index, section, text, slot);
        if self.blocks[block].len() > MOST_IN_A_BLOCK {
            let second_half = self.blocks[block].split();
            self.blocks.insert(block + 1, second_half);
        }
    }

    pub(super) fn remove(&mut self, section: Section, text: &str, slot: Slot) {
        let Ok((block, index)) = self.find(section, text) else {
            return;
        };
        if !self.blocks[block].postings[index].remove(slot) {
            return;
        }
        self.blocks[block].remove(index);
        if self.blocks[block].len() == 0 {
            self.blocks.remove(block);
        }
        self.join_if_small(block);
        self.join_if_small(block.saturating_sub(1));
    }

    fn join_if_small(&mut self, block: usize) {
        if let Some([one, next]) = self.blocks.get(block..block + 2)
            && one.len() + next.len() <= MOST_IN_A_BLOCK / 2
        {
            let next = self.blocks.remove(block + 1);
            self.blocks[block].append(next);
        }
    }

    /// Where the entry is, or else where it belongs.
    fn find(&self, section: Section, text: &str) -> Result<Position, Position> {
        let (block, index) = self.seek(section, |other| section.compare(other, text).is_lt());
        let is_there = self.blocks.get(block).is_some_and(|block| {
            index < block.len() && block.section(index) == section && block.text(index) == text
        });
        match is_there {
            true => Ok((block, index)),
            false => Err((block, index)),
        }
    }

    /// The first entry that is not before a place in a section, or else the end of the last block.
    fn seek(&self, section: Section, is_before: impl Fn(&str) -> bool) -> Position {
        let is_before = |block: &Block, index: usize| match block.section(index) {
            other if other == section => is_before(block.text(index)),
            other => other < section,
        };
        let Some((_, others)) = self.blocks.split_last() else {
            return (0, 0);
        };
        let number = others.partition_point(|block| is_before(block, block.len() - 1));
        let block = &self.blocks[number];
        let (mut low, mut high) = (0, block.len());
        while low < high {
            let middle = low.midpoint(high);
            match is_before(block, middle) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        (number, low)
    }

    #[cfg(test)]
    pub(super) fn bytes(&self) -> usize {
        self.blocks.iter().map(Block::bytes).sum()
    }
}

/// Entries that follow each other.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    blocks: &'a [Block],
    start: Position,
    end: Position,
}

impl<'a> Run<'a> {
    pub(super) fn entries(self) -> impl Iterator<Item = Entry<'a>> {
        (self.pieces()).flat_map(|(block, range)| range.map(move |index| Entry { block, index }))
    }

    pub(super) fn postings(self) -> impl Iterator<Item = &'a Postings> {
        (self.pieces()).flat_map(|(block, range)| &block.postings[range])
    }

    /// Of the entries that pass. `passes` gets a text, and the same with ASCII in lower case.
    /// It is not asked about most of those in which the latter lacks the `clue`.
    pub(super) fn sift(self, clue: &str, passes: impl Fn(&str, &str) -> bool) -> Vec<&'a Postings> {
        let (finder, mut passed) = (Finder::new(clue), Vec::new());
        for (block, mut range) in self.pieces() {
            let folded = block.texts.to_ascii_lowercase();
            while !range.is_empty() {
                let start = block.start(range.start);
                let found = finder.find(&folded.as_bytes()[start..]);
                let end = found.map(|offset| start + offset + clue.len());
                let reaches = |end| range.find(|index| block.span(*index).end >= end);
                let Some(index) = end.and_then(reaches) else {
                    break;
                };
                if passes(block.text(index), &folded[block.span(index)]) {
                    passed.push(&block.postings[index]);
                }
            }
        }
        passed
    }

    fn pieces(self) -> impl Iterator<Item = (&'a Block, Range<usize>)> {
        let Self { blocks, start, end } = self;
        (start.0..=end.0).filter_map(move |number| {
            let block = blocks.get(number)?;
            let from = if number == start.0 { start.1 } else { 0 };
            let to = if number == end.0 { end.1 } else { block.len() };
            Some((block, from..to))
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    block: &'a Block,
    index: usize,
}

impl<'a> Entry<'a> {
    pub(super) fn text(self) -> &'a str {
        self.block.text(self.index)
    }

    pub(super) fn postings(self) -> &'a Postings {
        &self.block.postings[self.index]
    }
}
