//! Sets of slots.

use roaring::{MultiOps as _, RoaringBitmap};

pub(super) type Slot = u32;

/// Up to here a list is smaller than a bitmap with its containers.
const MOST_LISTED: usize = 128;

/// The documents that have something. Most values and tokens belong to only one.
pub(super) enum Postings {
    One(Slot),
    /// In order.
    Few(Vec<Slot>),
    Many(Box<RoaringBitmap>),
}

impl Postings {
    pub(super) fn insert(&mut self, slot: Slot) {
        match self {
            Self::One(only) if *only == slot => {}
            Self::One(only) => *self = Self::Few(vec![slot.min(*only), slot.max(*only)]),
            Self::Few(slots) => {
                if let Err(place) = slots.binary_search(&slot) {
                    slots.insert(place, slot);
                }
                if slots.len() > MOST_LISTED {
                    *self = Self::Many(Box::new(slots.iter().collect()));
                }
            }
            Self::Many(slots) => _ = slots.insert(slot),
        }
    }

    /// Returns whether it is the last, in which case the postings must be dropped.
    #[must_use]
    pub(super) fn remove(&mut self, slot: Slot) -> bool {
        match self {
            Self::One(only) => return *only == slot,
            Self::Few(slots) => {
                slots.retain(|other| *other != slot);
                match slots[..] {
                    [only] => *self = Self::One(only),
                    _ if slots.len() * 4 <= slots.capacity() => slots.shrink_to_fit(),
                    _ => {}
                }
            }
            Self::Many(slots) => {
                slots.remove(slot);
                if slots.len() <= MOST_LISTED as u64 / 2 {
                    *self = Self::Few(slots.iter().collect());
                }
            }
        }
        false
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(Slot)) {
        match self {
            Self::One(only) => visit(*only),
            Self::Few(slots) => slots.iter().copied().for_each(visit),
            Self::Many(slots) => slots.iter().for_each(visit),
        }
    }
}

/// Every slot must be below `bound`.
pub(super) fn union<'a>(
    all: impl IntoIterator<Item = &'a Postings>,
    bound: usize,
) -> RoaringBitmap {
    // Single slots come in no order, and a roaring bitmap is slow to take them so.
    let (mut bits, mut bitmaps) = (vec![0_u8; bound.div_ceil(8)], Vec::new());
    all.into_iter().for_each(|postings| match postings {
        Postings::Many(slots) => bitmaps.push(&**slots),
        _ => postings.for_each(|slot| bits[slot as usize / 8] |= 1 << (slot % 8)),
    });
    let singles = RoaringBitmap::from_lsb0_bytes(0, &bits);
    bitmaps.into_iter().chain([&singles]).union()
}

/// Slots that many postings are to be held against.
pub(super) struct Selection {
    bitmap: RoaringBitmap,
    flags: Vec<bool>,
}

impl Selection {
    pub(super) fn new(bitmap: RoaringBitmap, bound: usize) -> Self {
        let mut flags = vec![false; bound];
        bitmap.iter().for_each(|slot| flags[slot as usize] = true);
        Self { bitmap, flags }
    }

    /// How many of the postings are selected.
    pub(super) fn count(&self, postings: &Postings) -> u64 {
        match postings {
            // Sparse bitmaps are lists inside, and merging two lists is slower than asking the flags.
            Postings::Many(slots) if slots.len() > self.flags.len() as u64 / 16 => {
                slots.intersection_len(&self.bitmap)
            }
            Postings::Many(slots) => slots.iter().map(|slot| self.flag(slot)).sum(),
            Postings::Few(slots) => slots.iter().map(|slot| self.flag(*slot)).sum(),
            Postings::One(only) => self.flag(*only),
        }
    }

    fn flag(&self, slot: Slot) -> u64 {
        self.flags[slot as usize].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOUND: usize = 140_000;

    fn multiples(step: usize) -> impl Iterator<Item = Slot> {
        (0..BOUND as Slot).step_by(step)
    }

    #[test]
    fn every_form_is_united_and_counted_across_containers() {
        let steps = [BOUND, 9001, 101, 11];
        let all = steps.map(|step| {
            let mut postings = Postings::One(0);
            multiples(step).for_each(|slot| postings.insert(slot));
            postings
        });
        let expected = RoaringBitmap::from_iter(steps.into_iter().flat_map(multiples));
        assert!(union(&all, BOUND).iter().eq(&expected));

        let selection = Selection::new(multiples(3).collect(), BOUND);
        let counts = steps.map(|step| multiples(3 * step).count() as u64);
        assert_eq!(all.map(|postings| selection.count(&postings)), counts);
    }
}
