//! Counts and lists, in words.

use std::fmt::Display;

use crate::language::{say, t};

const LISTED: usize = 6;

/// Such as `count(3, "host", "台主机")`, for a noun whose plural ends in s.
pub fn count(number: usize, noun: &str, chinese: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    say!("{number} {noun}{plural}", "{number} {chinese}")
}

/// The first few, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let first = Vec::from_iter(items.by_ref().take(LISTED).map(|item| item.to_string()));
    let first = first.join(t(", ", "、"));
    match items.count() {
        0 => first,
        more => say!("{first} and {more} more", "{first} 及另外 {more} 个"),
    }
}
