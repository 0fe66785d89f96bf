//! Health, and the policy that sums up a set of roles or tasks.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Health {
    Healthy,
    Warning,
    Unknown,
    Down,
}

impl fmt::Display for Health {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Healthy => "HEALTHY",
            Self::Warning => "WARNING",
            Self::Unknown => "UNKNOWN",
            Self::Down => "DOWN",
        })
    }
}

/// How many members of a set must be good for the set to go on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum SummaryPolicy {
    #[default]
    All,
    /// At least half.
    Major,
    Some,
    None,
}

impl SummaryPolicy {
    /// How many of `total` must be good.
    pub fn needed(self, total: usize) -> usize {
        match self {
            Self::All => total,
            Self::Major => total.div_ceil(2),
            Self::Some => 1,
            Self::None => 0,
        }
    }

    /// Healthy if all are good, a warning if enough are, and otherwise down.
    pub fn summarize(self, good: usize, total: usize) -> Health {
        if good == total {
            Health::Healthy
        } else if good >= self.needed(total) {
            Health::Warning
        } else {
            Health::Down
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds() {
        use Health::{Down, Healthy, Warning};
        for (policy, good, total, expected) in [
            (SummaryPolicy::All, 0, 0, Healthy),
            (SummaryPolicy::All, 2, 3, Down),
            (SummaryPolicy::Major, 2, 3, Warning),
            (SummaryPolicy::Major, 1, 2, Warning),
            (SummaryPolicy::Major, 1, 3, Down),
            (SummaryPolicy::Some, 1, 9, Warning),
            (SummaryPolicy::Some, 0, 9, Down),
            (SummaryPolicy::None, 0, 9, Warning),
        ] {
            assert_eq!(
                policy.summarize(good, total),
                expected,
                "{policy:?} {good}/{total}"
            );
        }
    }
}
