//! Chooses among what has been measured, and combines it.

use std::collections::BTreeMap;

use howdah_model::ClusterName;
use howdah_model::text::matches_pattern;
use howdah_protocol::measure::Combine;
use howdah_protocol::metrics::{Gap, MetricQuery, Point, Series, Span, Subject};

use crate::history::{Steps, step_at};
use crate::post::{Post, Track};
use crate::{Monitor, Watched};

impl Monitor {
    pub fn series(&self, query: &MetricQuery, now: i64) -> Vec<Series> {
        let clusters = self.clusters();
        let tracks = tracks(&clusters, query);
        if !query.combined {
            let alone =
                |(post, track)| join(Post::subject_of(post, track), &[track], query.span, now);
            return tracks.map(alone).collect();
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (Post { subject, .. }, track) in tracks {
            let key = (&subject.cluster, &subject.service, &track.name);
            groups.entry(key).or_default().push(track);
        }
        let together = groups.into_iter().map(|((cluster, service, _), tracks)| {
            let subject = Subject {
                cluster: cluster.clone(),
                service: service.clone(),
                role: query.role.clone(),
                host: query.host.clone(),
                id: None,
                mount: None,
            };
            join(subject, &tracks, query.span, now)
        });
        together.collect()
    }

    /// How many series a query chooses, before any are combined.
    pub fn count(&self, query: &MetricQuery) -> usize {
        tracks(&self.clusters(), query).count()
    }

    pub fn gaps(&self, query: &MetricQuery) -> Vec<Gap> {
        let gap = |post: &Post| {
            Some(Gap {
                reason: post.gap()?.clone(),
                subject: post.subject.clone(),
            })
        };
        posts(&self.clusters(), query).filter_map(gap).collect()
    }
}

fn tracks<'a>(
    clusters: &'a BTreeMap<ClusterName, Watched>,
    query: &'a MetricQuery,
) -> impl Iterator<Item = (&'a Post, &'a Track)> {
    let all = posts(clusters, query).flat_map(|post| post.tracks.iter().map(move |it| (post, it)));
    all.filter(|(_, track)| {
        (query.name.as_ref()).is_none_or(|pattern| matches_pattern(pattern, &track.name))
    })
}

fn posts<'a>(
    clusters: &'a BTreeMap<ClusterName, Watched>,
    query: &'a MetricQuery,
) -> impl Iterator<Item = &'a Post> {
    fn fits<T: PartialEq>(wanted: &Option<T>, found: Option<&T>) -> bool {
        wanted.is_none() || wanted.as_ref() == found
    }
    (clusters.iter())
        .filter(|(name, _)| fits(&query.cluster, Some(name)))
        .flat_map(|(_, watched)| &watched.posts)
        .filter(|(host, _)| (query.host.as_ref()).is_none_or(|it| it.matches(host.as_str())))
        .flat_map(|(_, posts)| posts.values())
        .filter(|post| fits(&query.service, post.subject.service.as_ref()))
        .filter(|post| fits(&query.role, post.subject.role.as_ref()))
}

/// There is at least one track, and all are of one metric.
fn join(subject: Subject, tracks: &[&Track], span: Option<Span>, now: i64) -> Series {
    let Track { name, meaning, .. } = tracks[0];
    let points = span.map(|span| {
        let steps = |track: &&Track| track.history.steps(span, now, track.value);
        let all: Vec<Steps> = tracks.iter().map(steps).collect();
        let first = step_at(span, now) + 1 - Span::STEPS;
        let point = |offset: i64| {
            let values = all.iter().map(|steps| steps[offset as usize]);
            Some(Point {
                at: (first + offset) * span.step_millis(),
                value: combine(meaning.combine, values)?,
            })
        };
        (0..Span::STEPS).filter_map(point).collect()
    });
    Series {
        name: name.clone(),
        subject,
        unit: meaning.unit,
        value: combine(meaning.combine, tracks.iter().filter_map(|it| it.value)),
        points: points.unwrap_or_default(),
    }
}

fn combine(way: Combine, values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let known = values.filter(|value| value.is_finite());
    let sum = || known.clone().reduce(|sum, value| sum + value);
    match way {
        Combine::Sum => sum(),
        Combine::Mean => Some(sum()? / known.count() as f64),
        Combine::Max => known.reduce(f64::max),
        Combine::Min => known.reduce(f64::min),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_not_measured_counts_for_nothing() {
        let ways = [Combine::Sum, Combine::Mean, Combine::Max, Combine::Min];
        let some = ways.map(|way| combine(way, [1.0, f64::NAN, 5.0].into_iter()));
        assert_eq!(some, [6.0, 3.0, 5.0, 1.0].map(Some));
        assert_eq!(
            ways.map(|way| combine(way, [f64::NAN].into_iter())),
            [None; 4]
        );
    }
}
