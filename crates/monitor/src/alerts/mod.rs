//! Which alerts are open.
//!
//! The rules that apply to a cluster judge an [`Observation`] of it, and a [`Tracker`] turns their
//! judgements over time into alerts that open and close. The caller brings the clock, and stores
//! the result.

mod judging;
mod rules;
#[cfg(test)]
mod tests;
mod tracker;

pub use judging::Observation;
pub use rules::{check_setting, rules_of};
pub use tracker::{Change, Moment, Tracker};
