//! What has been measured on one host, or on one instance of a role.

use std::sync::Arc;

use howdah_pack::Pack;
use howdah_protocol::measure::{BuiltIn, Meaning, Reading};
use howdah_protocol::metrics::Subject;

use crate::history::History;

/// Only disks that come and go can get near it.
const MOST_TRACKS: usize = 256;

pub(crate) struct Post {
    pub subject: Subject,
    pub tracks: Vec<Track>,
    pack: Option<Arc<Pack>>,
    omission: Option<String>,
    trouble: Option<String>,
}

pub(crate) struct Track {
    pub name: String,
    pub mount: Option<String>,
    pub meaning: Meaning,
    /// When it was last read, and what. Absent if the last attempt gave nothing.
    pub read: Option<(i64, f64)>,
    /// What was read, or for a counter its rate.
    pub value: Option<f64>,
    pub history: Box<History>,
}

impl Post {
    pub(crate) fn new(subject: Subject, pack: Option<Arc<Pack>>, omission: Option<String>) -> Self {
        Self {
            subject,
            tracks: Vec::new(),
            pack,
            omission,
            trouble: None,
        }
    }

    /// A new version of a pack may drop a metric, or mean another thing by it.
    pub(crate) fn inherit(&mut self, mut earlier: Self) {
        (earlier.tracks).retain(|track| self.meaning_of(&track.name) == Some(track.meaning));
        (self.tracks, self.trouble) = (earlier.tracks, earlier.trouble);
    }

    pub(crate) fn gap(&self) -> Option<&String> {
        self.trouble.as_ref().or(self.omission.as_ref())
    }

    pub(crate) fn subject_of(&self, track: &Track) -> Subject {
        Subject {
            mount: track.mount.clone(),
            ..self.subject.clone()
        }
    }

    pub(crate) fn record(&mut self, now: i64, readings: &[Reading], trouble: Option<String>) {
        self.trouble = trouble;
        for reading in readings {
            if !self.tracks.iter().any(|track| track.follows(reading))
                && self.tracks.len() < MOST_TRACKS
                && let Some(meaning) = self.meaning_of(&reading.name)
            {
                self.tracks.push(Track::new(reading, meaning));
            }
        }
        self.tracks.retain_mut(|track| {
            let reading = readings.iter().find(|reading| track.follows(reading));
            track.record(now, reading.map(|reading| reading.value));
            reading.is_some() || !track.history.is_empty(now)
        });
    }

    fn meaning_of(&self, name: &str) -> Option<Meaning> {
        meaning_of(self.pack.as_deref(), name)
    }
}

pub(crate) fn meaning_of(pack: Option<&Pack>, name: &str) -> Option<Meaning> {
    let built_in = BuiltIn::named(name).map(|metric| metric.meaning);
    built_in.or_else(|| Some(pack?.metric(name)?.meaning))
}

impl Track {
    fn new(reading: &Reading, meaning: Meaning) -> Self {
        Self {
            name: reading.name.clone(),
            mount: reading.mount.clone(),
            meaning,
            read: None,
            value: None,
            history: Box::new(History::new()),
        }
    }

    fn follows(&self, reading: &Reading) -> bool {
        self.name == reading.name && self.mount == reading.mount
    }

    fn record(&mut self, now: i64, read: Option<f64>) {
        let earlier = std::mem::replace(&mut self.read, read.map(|read| (now, read)));
        let value = match self.meaning.is_counter() {
            false => read,
            // A counter that has fallen has begun anew, at a time that no one knows.
            true => (earlier.zip(read))
                .filter(|&((then, before), read)| then < now && before <= read)
                .map(|((then, before), read)| (read - before) * 1000.0 / (now - then) as f64),
        };
        if let Some(value) = value {
            self.history.add(now, value, self.value.is_some());
        }
        self.value = value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_gives_its_rate_between_two_readings_in_a_row() {
        let counter = BuiltIn::HOST_SENT;
        let mut track = Track::new(&counter.reading(0.0), counter.meaning);
        for (seconds, read, rate) in [
            (0, Some(100.0), None),
            (10, Some(150.0), Some(5.0)),
            (20, Some(30.0), None),
            (30, Some(30.0), Some(0.0)),
            (40, None, None),
            (50, Some(90.0), None),
            (50, Some(95.0), None),
        ] {
            track.record(seconds * 1000, read);
            assert_eq!(track.value, rate, "at {seconds} s");
        }
    }
}
