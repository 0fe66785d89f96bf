//! The recent values of one metric, in a fixed amount of memory.

use howdah_protocol::metrics::Span;

pub(crate) const STEPS: usize = Span::STEPS as usize;

/// A value for each step of a span, oldest first. NaN where nothing was measured.
pub(crate) type Steps = [f64; STEPS];

pub(crate) fn step_at(span: Span, time: i64) -> i64 {
    time.div_euclid(span.step_millis())
}

pub(crate) struct History([Ring; Span::ALL.len()]);

struct Ring {
    span: Span,
    /// A chart needs no more digits.
    means: [f32; STEPS],
    newest: i64,
    /// How many values the newest mean is of.
    count: u32,
}

impl History {
    pub(crate) fn new() -> Self {
        Self(Span::ALL.map(|span| Ring {
            span,
            means: [f32::NAN; STEPS],
            newest: 0,
            count: 0,
        }))
    }

    /// If the last attempt gave a value too, steps that have passed since then are no gap.
    pub(crate) fn add(&mut self, now: i64, value: f64, is_unbroken: bool) {
        for ring in &mut self.0 {
            ring.add(step_at(ring.span, now), value as f32, is_unbroken);
        }
    }

    /// `latest` stands in for the steps in which the next value is still to come.
    pub(crate) fn steps(&self, span: Span, now: i64, latest: Option<f64>) -> Steps {
        let first = step_at(span, now) + 1 - Span::STEPS;
        let ring = &self.0[span as usize];
        std::array::from_fn(|offset| match first + offset as i64 {
            step if step > ring.newest => latest.unwrap_or(f64::NAN),
            step if step > ring.newest - Span::STEPS => ring.means[slot(step)].into(),
            _ => f64::NAN,
        })
    }

    pub(crate) fn is_empty(&self, now: i64) -> bool {
        (self.0.iter()).all(|ring| step_at(ring.span, now) - ring.newest >= Span::STEPS)
    }
}

impl Ring {
    /// The longest that an answer can take to follow another, in steps of the shortest span.
    const MOST_BRIDGED: i64 = 9;

    fn add(&mut self, step: i64, value: f32, is_unbroken: bool) {
        if step != self.newest {
            let is_bridged =
                is_unbroken && (0..=Self::MOST_BRIDGED).contains(&(step - self.newest));
            // If the clock has been set back, these lie in the future.
            let passed = self.newest.min(step) + 1..=self.newest.max(step);
            for step in passed.take(STEPS) {
                self.means[slot(step)] = if is_bridged { value } else { f32::NAN };
            }
            (self.newest, self.count) = (step, 0);
        }
        self.count += 1;
        let mean = &mut self.means[slot(step)];
        *mean = match self.count {
            1 => value,
            count => *mean + (value - *mean) / count as f32,
        };
    }
}

fn slot(step: i64) -> usize {
    step.rem_euclid(Span::STEPS) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1000 * 24 * 3_600_000;

    fn history(values: &[(i64, f64, bool)]) -> History {
        let mut history = History::new();
        for &(seconds, value, is_unbroken) in values {
            history.add(START + seconds * 1000, value, is_unbroken);
        }
        history
    }

    /// From the first step that has a value.
    fn shown(history: &History, span: Span, seconds: i64) -> String {
        let steps = history.steps(span, START + seconds * 1000, None);
        let steps = steps.iter().skip_while(|value| value.is_nan());
        Vec::from_iter(steps.map(f64::to_string)).join(" ")
    }

    #[test]
    fn a_step_is_a_mean_and_an_outage_is_a_gap() {
        let values = [
            (0, 1.0, false),
            (5, 3.0, true),
            (20, 4.0, true),
            (40, 8.0, false),
        ];
        let history = history(&values);
        assert_eq!(shown(&history, Span::Minutes, 50), "2 4 4 NaN 8 NaN");
        assert_eq!(shown(&history, Span::Hours, 50), "4");
    }

    #[test]
    fn an_old_value_never_passes_for_a_new_one() {
        let history = history(&[(0, 1.0, false), (10, 2.0, true), (1820, 3.0, true)]);
        assert_eq!(shown(&history, Span::Minutes, 1820), "3");
        assert_eq!(shown(&history, Span::Minutes, 1820 + 900), "");
        assert!(!history.is_empty(START + 24 * 3_600_000));
        assert!(history.is_empty(START + 25 * 3_600_000));
    }

    #[test]
    fn a_clock_that_is_set_back_loses_only_the_future() {
        let values = [
            (0, 1.0, false),
            (10, 2.0, true),
            (30, 3.0, true),
            (10, 9.0, true),
        ];
        assert_eq!(shown(&history(&values), Span::Minutes, 30), "1 9 NaN NaN");
    }
}
