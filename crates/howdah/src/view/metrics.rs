//! Metrics, each with a small chart of its history.

use std::collections::BTreeMap;

use howdah_protocol::metrics::{Gap, Metrics, Series, Span, Subject};

use super::{or_dash, some_of};
use crate::terminal::text::{Text, bold, dim, plain, yellow};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const STEPS_PER_BAR: i64 = 3;

pub(crate) fn whole(metrics: &Metrics, span: Span) -> Text {
    let mut text = Text::default();
    if metrics.series.is_empty() {
        text.line([plain("Nothing has been measured yet.")]);
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for series in &metrics.series {
        let owner = (&series.subject.cluster, &series.subject.service);
        groups.entry(owner).or_default().push(series);
    }
    let times = (metrics.series.iter().flat_map(|it| &it.points)).map(|point| point.at);
    let times = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));
    for ((cluster, service), mut group) in groups {
        group.sort_by_key(|series| (&series.name, &series.subject));
        text.paragraph(Text::of([bold(match service {
            Some(service) => format!("{cluster}/{service}"),
            None => format!("Hosts of {cluster}"),
        })]));
        let rows = group.into_iter().map(|series| {
            let values = series.points.iter().map(|point| point.value);
            let shown = |value: Option<f64>| or_dash(value.map(|it| series.unit.format(it)));
            [
                plain(&series.name),
                plain(place(&series.subject)),
                plain(shown(series.value)),
                dim(shown(values.reduce(f64::max))),
                dim(sparkline(series, span, times).trim_end()),
            ]
        });
        text.append(Text::table(["METRIC", "OF", "NOW", "PEAK", "HISTORY"], rows).indented());
    }
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for Gap { subject, reason } in &metrics.gaps {
        places.entry(reason).or_default().push(place(subject));
    }
    if !places.is_empty() {
        let gaps = places.into_iter();
        let gaps = gaps.map(|(why, places)| [yellow(format!("{}: {why}", some_of(places)))]);
        text.section("Not measured", gaps.collect());
    }
    text
}

fn place(subject: &Subject) -> String {
    let part = (subject.role.as_ref().map(ToString::to_string)).or(subject.mount.clone());
    match (part, &subject.host) {
        (Some(part), Some(host)) => format!("{part} on {host}"),
        (None, Some(host)) => host.to_string(),
        (part, None) => part.unwrap_or_else(|| "all".to_owned()),
    }
}

/// From zero to its peak, so that a steady value does not look restless.
fn sparkline(series: &Series, span: Span, (first, last): (i64, i64)) -> String {
    let bar_at = |time: i64| ((time - first) / (STEPS_PER_BAR * span.step_millis())) as usize;
    let mut peaks = vec![None::<f64>; bar_at(last) + 1];
    for point in &series.points {
        let peak = &mut peaks[bar_at(point.at)];
        *peak = Some(peak.map_or(point.value, |peak| peak.max(point.value)));
    }
    let top = peaks
        .iter()
        .flatten()
        .copied()
        .fold(f64::MIN_POSITIVE, f64::max);
    let bar = |peak: f64| BARS[(peak / top * (BARS.len() - 1) as f64).round() as usize];
    peaks
        .into_iter()
        .map(|peak| peak.map_or(' ', bar))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn hosts_and_roles_with_an_outage() {
        let points = [(0, 0.0), (30, 512.0), (90, 2048.0)];
        let points = points.map(|(seconds, value)| json!({"at": seconds * 1000, "value": value}));
        let metrics = json!({
            "series": [
                {"name": "web_sent", "cluster": "demo", "service": "web1", "unit": "bytesPerSecond", "value": 1536, "points": points},
                {"name": "host_disk_percent", "cluster": "demo", "host": "a", "mount": "/", "unit": "percent", "value": null},
            ],
            "gaps": [
                {"cluster": "demo", "host": "b", "reason": "its agent is not connected"},
                {"cluster": "demo", "host": "b", "role": "WEB", "reason": "its agent is not connected"},
            ],
        });
        let metrics = serde_json::from_value(metrics).unwrap();
        insta::assert_snapshot!(whole(&metrics, Span::Minutes).render(false));
    }
}
