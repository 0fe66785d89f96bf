//! Numbers and lists, in words.

use std::fmt::Display;

use crate::language::{say, t};

const LISTED: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Number,
    PerSecond,
    Bytes,
    BytesPerSecond,
    /// 1 is 100%.
    Fraction,
    Seconds,
    Milliseconds,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Number => scaled(value, 1000.0, &["", "k", "M", "G", "T"]),
            Self::Bytes => scaled(
                value,
                1024.0,
                &[" B", " KiB", " MiB", " GiB", " TiB", " PiB"],
            ),
            Self::PerSecond => Self::Number.show(value) + "/s",
            Self::BytesPerSecond => Self::Bytes.show(value) + "/s",
            Self::Fraction => rounded(value * 100.0) + "%",
            Self::Seconds => Self::Milliseconds.show(value * 1000.0),
            Self::Milliseconds => scaled(value, 1000.0, &[" ms", " s"]),
        }
    }

    /// The least round value in this unit that is not below `value`.
    pub(super) fn round_up(self, value: f64) -> f64 {
        if value <= 0.0 {
            return 1.0;
        }
        let prefix = match self {
            Self::Bytes | Self::BytesPerSecond => 1024_f64.powf(value.log(1024.0).floor()),
            _ => 1.0,
        };
        let power = prefix * 10_f64.powf((value / prefix).log10().floor());
        let mut candidates = [1.0, 2.0, 4.0, 6.0, 8.0]
            .into_iter()
            .map(|step| step * power);
        (candidates.find(|top| *top >= value)).unwrap_or(10.0 * power)
    }
}

fn scaled(mut value: f64, step: f64, suffixes: &[&str]) -> String {
    let mut position = 0;
    while value.abs() >= step && position + 1 < suffixes.len() {
        (value, position) = (value / step, position + 1);
    }
    rounded(value) + suffixes[position]
}

/// To about three digits, with no zeros after the point.
fn rounded(value: f64) -> String {
    let scale = match value.abs() {
        100.0.. => 1.0,
        10.0.. => 10.0,
        0.1.. => 100.0,
        _ => 10_000.0,
    };
    ((value * scale).round() / scale + 0.0).to_string()
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_short_and_its_axis_round() {
        for (unit, value, shown, top) in [
            (Unit::Number, 0.0, "0", "1"),
            (Unit::Number, 12_345.0, "12.3k", "20k"),
            (Unit::Bytes, 3.5 * 1_048_576.0, "3.5 MiB", "4 MiB"),
            (Unit::Fraction, 0.874, "87.4%", "100%"),
            (Unit::Seconds, 0.0042, "4.2 ms", "6 ms"),
        ] {
            assert_eq!(unit.show(value), shown);
            assert_eq!(unit.show(unit.round_up(value)), top);
        }
    }
}
