//! Some entries of the lexicon, with their texts packed end to end.

use std::ops::Range;

use super::lexicon::Section;
use super::postings::{Postings, Slot};

#[derive(Default)]
pub(super) struct Block {
    pub(super) texts: String,
    heads: Vec<Head>,
    pub(super) postings: Vec<Postings>,
}

struct Head {
    section: Section,
    /// Of its text, in `texts`.
    end: u32,
}

impl Block {
    pub(super) fn len(&self) -> usize {
        self.heads.len()
    }

    pub(super) fn start(&self, index: usize) -> usize {
        (index.checked_sub(1)).map_or(0, |before| self.heads[before].end as usize)
    }

    pub(super) fn span(&self, index: usize) -> Range<usize> {
        self.start(index)..self.heads[index].end as usize
    }

    pub(super) fn text(&self, index: usize) -> &str {
        &self.texts[self.span(index)]
    }

    pub(super) fn insert(&mut self, index: usize, section: Section, text: &str, slot: Slot) {
        // Doubling would leave a third of the whole lexicon unused.
        if self.len() == self.heads.capacity() {
            self.heads.reserve_exact(self.len() / 8 + 4);
            self.postings.reserve_exact(self.len() / 8 + 4);
        }
        if self.texts.len() + text.len() > self.texts.capacity() {
            self.texts.reserve_exact(self.texts.len() / 8 + text.len());
        }
        let start = self.start(index);
        self.texts.insert_str(start, text);
        let end = start as u32;
        self.heads.insert(index, Head { section, end });
        self.postings.insert(index, Postings::One(slot));
        (self.heads[index..].iter_mut()).for_each(|head| head.end += text.len() as u32);
    }

    pub(super) fn remove(&mut self, index: usize) {
        let span = self.span(index);
        self.heads.remove(index);
        self.postings.remove(index);
        (self.heads[index..].iter_mut()).for_each(|head| head.end -= span.len() as u32);
        self.texts.drain(span);
        if self.len() * 4 < self.heads.capacity() * 3
            || self.texts.len() * 2 < self.texts.capacity()
        {
            self.shrink();
        }
    }

    /// Returns its second half.
    pub(super) fn split(&mut self) -> Self {
        let middle = self.len() / 2;
        let start = self.start(middle);
        let mut half = Self {
            texts: self.texts.split_off(start),
            heads: self.heads.split_off(middle),
            postings: self.postings.split_off(middle),
        };
        (half.heads.iter_mut()).for_each(|head| head.end -= start as u32);
        self.shrink();
        half
    }

    pub(super) fn append(&mut self, mut next: Self) {
        (next.heads.iter_mut()).for_each(|head| head.end += self.texts.len() as u32);
        self.texts += &next.texts;
        self.heads.append(&mut next.heads);
        self.postings.append(&mut next.postings);
        self.shrink();
    }

    fn shrink(&mut self) {
        self.texts.shrink_to_fit();
        self.heads.shrink_to_fit();
        self.postings.shrink_to_fit();
    }

    pub(super) fn section(&self, index: usize) -> Section {
        self.heads[index].section
    }

    #[cfg(test)]
    pub(super) fn bytes(&self) -> usize {
        let entry = size_of::<Head>() + size_of::<Postings>();
        size_of::<Self>() + self.texts.capacity() + self.heads.capacity() * entry
    }
}
