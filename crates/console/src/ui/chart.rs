//! Line charts and meters, as SVG.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use howdah_protocol::metrics::Span;

use super::{Html, Moment as _, Tone, Unit, with_query};
use crate::language::{Translate as _, say};

/// The plot is a square of this size, which the stylesheet stretches.
const SIDE: f64 = 1000.0;
/// As many as there are colours that can be told apart.
const MAX_SERIES: usize = 8;

#[derive(Template)]
#[template(path = "ui/chart.html")]
pub struct Chart {
    title: String,
    unit: Unit,
    series: Vec<Series>,
}

struct Series {
    label: String,
    /// Never empty.
    points: Vec<(i64, f64)>,
}

struct Bounds {
    from: i64,
    to: i64,
    bottom: f64,
    top: f64,
}

impl Chart {
    pub fn new(title: impl Display, unit: Unit) -> Self {
        Self {
            title: title.to_string(),
            unit,
            series: Vec::new(),
        }
    }

    /// The points are in order of time.
    pub fn series(
        mut self,
        label: impl Display,
        points: impl IntoIterator<Item = (i64, f64)>,
    ) -> Self {
        let points = Vec::from_iter(points.into_iter().filter(|(_, value)| value.is_finite()));
        if !points.is_empty() {
            let label = label.to_string();
            self.series.push(Series { label, points });
        }
        self
    }

    /// Of too many, those that are highest now.
    fn shown(&self) -> Vec<&Series> {
        let mut series = Vec::from_iter(&self.series);
        if series.len() > MAX_SERIES {
            series.sort_by(|one, other| other.latest().total_cmp(&one.latest()));
            series.truncate(MAX_SERIES);
        }
        series
    }

    fn omission(&self) -> Option<String> {
        let all = self.series.len();
        (all > MAX_SERIES).then(|| {
            say!(
                "The highest {MAX_SERIES} of {all}",
                "共 {all} 条，显示最高的 {MAX_SERIES} 条"
            )
        })
    }

    fn bounds(&self) -> Option<Bounds> {
        let shown = self.shown();
        let points = || shown.iter().flat_map(|series| &series.points);
        let values = || points().map(|(_, value)| *value);
        Some(Bounds {
            from: points().map(|(at, _)| *at).min()?,
            to: points().map(|(at, _)| *at).max()?,
            bottom: match values().fold(0.0, f64::min) {
                least if least < 0.0 => -round_up(-least, self.unit),
                _ => 0.0,
            },
            top: round_up(values().fold(0.0, f64::max), self.unit),
        })
    }
}

impl HtmlSafe for Chart {}

impl Bounds {
    fn x(&self, at: i64) -> f64 {
        SIDE - (self.to - at) as f64 / (self.to - self.from).max(1) as f64 * SIDE
    }

    fn y(&self, value: f64) -> f64 {
        (self.top - value) / (self.top - self.bottom) * SIDE
    }

    /// From the top down.
    fn marks(&self, unit: &Unit) -> [String; 3] {
        [self.top, self.top.midpoint(self.bottom), self.bottom].map(|value| unit.format(value))
    }
}

impl Series {
    fn latest(&self) -> f64 {
        self.points.last().map_or(0.0, |(_, value)| *value)
    }

    /// Each time, counted from the chart's start, with its value in words. The script shows those
    /// that are pointed at.
    fn readings(&self, bounds: &Bounds, unit: &Unit) -> String {
        let reading =
            |(at, value): &(i64, f64)| format!("{}={}", at - bounds.from, unit.format(*value));
        Vec::from_iter(self.points.iter().map(reading)).join(";")
    }

    /// The paths of the line, and of the area below it.
    fn paths(&self, bounds: &Bounds) -> (String, String) {
        let runs = self.runs(bounds).into_iter();
        // The line's last step makes a lone point visible.
        let paths =
            runs.map(|(left, run)| (format!("{run}h0"), format!("{run}V{SIDE}H{left:.0}z")));
        paths.collect()
    }

    /// The line breaks where samples are missing, so that silence does not look like a trend. Each
    /// piece comes with its left end.
    fn runs(&self, bounds: &Bounds) -> Vec<(f64, String)> {
        let mut steps = Vec::from_iter(self.points.windows(2).map(|two| two[1].0 - two[0].0));
        steps.sort_unstable();
        let usual = steps.get(steps.len().saturating_sub(1) / 2).unwrap_or(&0);
        let runs = (self.points).chunk_by(|one, next| next.0 - one.0 <= 4 * usual);
        Vec::from_iter(runs.map(|run| {
            let corners = run
                .iter()
                .map(|(at, value)| format!("{:.0} {:.0}", bounds.x(*at), bounds.y(*value)));
            (
                bounds.x(run[0].0),
                format!("M{}", Vec::from_iter(corners).join("L")),
            )
        }))
    }
}

/// The least round value that is not below `value`.
fn round_up(value: f64, unit: Unit) -> f64 {
    if value <= 0.0 {
        return 1.0;
    }
    let prefix = match unit {
        Unit::Bytes | Unit::BytesPerSecond => 1024_f64.powf(value.log(1024.0).floor()),
        _ => 1.0,
    };
    let power = prefix * 10_f64.powf((value / prefix).log10().floor());
    let mut candidates = [1.0, 2.0, 4.0, 6.0, 8.0]
        .map(|step| step * power)
        .into_iter();
    (candidates.find(|top| *top >= value)).unwrap_or(10.0 * power)
}

/// The choice of how far back a page's charts go, which is its parameter `span`.
pub fn spans(current: &Span) -> Html {
    #[derive(Template)]
    #[template(path = "ui/spans.html")]
    struct Spans<'a> {
        current: &'a str,
    }

    Html::of(&Spans {
        current: current.name(),
    })
}

/// How full something is, as a bar and a percentage.
pub fn meter(percent: f64) -> Html {
    #[derive(Template)]
    #[template(path = "ui/meter.html")]
    struct Meter {
        percent: u32,
        tone: Tone,
    }

    let percent = percent.round() as u32;
    let tone = match percent {
        ..80 => Tone::Busy,
        80..90 => Tone::Warn,
        90.. => Tone::Bad,
    };
    Html::of(&Meter { percent, tone })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_ends_at_a_round_value() {
        for (unit, value, top) in [
            (Unit::Number, 0.0, "1"),
            (Unit::Bytes, 3.5 * 1_048_576.0, "4 MiB"),
            (Unit::Percent, 87.4, "100%"),
        ] {
            assert_eq!(unit.format(round_up(value, unit)), top);
        }
    }

    #[test]
    fn a_line_breaks_at_a_gap_and_skips_what_is_no_number() {
        let points = [(0, 0.0), (10, 1.0), (20, 2.0), (30, f64::NAN), (100, 2.0)];
        let chart = Chart::new("<b>", Unit::Number).series("<i>", points);
        let markup = chart.to_string();
        assert!(
            markup.contains(r#"d="M0 1000L100 500L200 0h0M1000 0h0""#),
            "{markup}"
        );
        assert!(!markup.contains("<b>") && !markup.contains("<i>"));
    }
}
