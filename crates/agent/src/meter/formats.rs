//! Finds a pack's metrics in what a role has answered.

use std::borrow::Cow;

use howdah_model::text::matches_pattern;
use howdah_protocol::measure::{Format, Pick, Reading, Source};
use serde_json::Value;

/// A role may have some metrics only at times, such as while it leads. To have none is a fault.
pub(super) fn read(source: &Source, answer: &str) -> Result<Vec<Reading>, String> {
    let document = Document::parse(source.format, answer)?;
    let readings = Vec::from_iter(source.picks.iter().filter_map(|pick| {
        Some(Reading {
            name: pick.metric.clone(),
            mount: None,
            value: document.value_of(pick)?,
        })
    }));
    match source.picks.first() {
        Some(pick) if readings.is_empty() => Err(format!(
            "its answer has none of the pack's metrics, such as `{}`",
            pick.read
        )),
        _ => Ok(readings),
    }
}

enum Document<'a> {
    Lines(&'a str),
    /// A JMX answer's beans, or else the whole answer.
    Objects(Vec<Value>),
}

impl<'a> Document<'a> {
    fn parse(format: Format, answer: &'a str) -> Result<Self, String> {
        let json = || {
            serde_json::from_str::<Value>(answer)
                .map_err(|error| format!("its answer is not JSON: {error}"))
        };
        Ok(match format {
            Format::Prometheus => Self::Lines(answer),
            Format::Json => Self::Objects(match json()? {
                Value::Array(objects) => objects,
                object => vec![object],
            }),
            Format::Jmx => match json()?.get_mut("beans").map(Value::take) {
                Some(Value::Array(beans)) => Self::Objects(beans),
                _ => return Err("its answer has no list of `beans`".to_owned()),
            },
        })
    }

    fn value_of(&self, pick: &Pick) -> Option<f64> {
        let number = |text: &str| match text {
            "true" => Some(1.0),
            "false" => Some(0.0),
            _ => text.parse().ok().filter(|it: &f64| it.is_finite()),
        };
        let total = |name: &str, convert: &dyn Fn(&str) -> Option<f64>| {
            let texts = self.texts(name, pick);
            let values = texts.iter().filter_map(|text| convert(text));
            values.reduce(|sum, value| sum + value)
        };
        let mut value = match &pick.equals {
            Some(wanted) => total(&pick.read, &|text| Some(f64::from(text == wanted)))?,
            None => total(&pick.read, &number)?,
        };
        if let Some(name) = &pick.percent_of {
            // A JVM says -1 for "no limit".
            value = 100.0 * value / total(name, &number).filter(|whole| *whole > 0.0)?;
        }
        Some(value * pick.scale).filter(|value| value.is_finite())
    }

    fn texts(&self, name: &str, pick: &Pick) -> Vec<Cow<'_, str>> {
        match self {
            Self::Lines(lines) => (lines.lines())
                .filter_map(|line| Sample::parse(line.trim_start().strip_prefix(name)?))
                .filter(|sample| passes(pick, |key| sample.label(key)))
                .map(|sample| sample.value.into())
                .collect(),
            Self::Objects(objects) => (objects.iter())
                .filter(|object| passes(pick, |key| scalar(object, key)))
                .filter_map(|object| scalar(object, name))
                .collect(),
        }
    }
}

fn passes<'a>(pick: &Pick, field: impl Fn(&str) -> Option<Cow<'a, str>>) -> bool {
    let mut filter = pick.filter.iter();
    filter.all(|(key, pattern)| matches_pattern(pattern, &field(key).unwrap_or_default()))
}

fn scalar<'a>(object: &'a Value, path: &str) -> Option<Cow<'a, str>> {
    match object.pointer(&format!("/{path}"))? {
        Value::String(text) => Some(text.into()),
        plain @ (Value::Number(_) | Value::Bool(_)) => Some(plain.to_string().into()),
        _ => None,
    }
}

/// A line of Prometheus' text format, after its name.
struct Sample<'a> {
    labels: Vec<(&'a str, String)>,
    value: &'a str,
}

impl<'a> Sample<'a> {
    fn parse(mut rest: &'a str) -> Option<Self> {
        let mut labels = Vec::new();
        if let Some(inside) = rest.trim_start().strip_prefix('{') {
            rest = inside.trim_start();
            while !rest.starts_with('}') {
                let (key, quoted) = rest.split_once('=')?;
                let (text, after) = unquote(quoted.trim_start())?;
                labels.push((key.trim(), text));
                rest = after.trim_start_matches([',', ' ', '\t']);
            }
            rest = &rest[1..];
        } else if !rest.starts_with([' ', '\t']) {
            // The line has a longer name.
            return None;
        }
        let value = rest.split_whitespace().next()?;
        Some(Self { labels, value })
    }

    fn label(&self, wanted: &str) -> Option<Cow<'_, str>> {
        let (_, text) = self.labels.iter().find(|(key, _)| *key == wanted)?;
        Some(text.into())
    }
}

/// The quoted text at the start, and what follows it.
fn unquote(quoted: &str) -> Option<(String, &str)> {
    let (mut text, mut characters) = (String::new(), quoted.strip_prefix('"')?.chars());
    loop {
        text.push(match characters.next()? {
            '"' => return Some((text, characters.as_str())),
            '\\' => match characters.next()? {
                'n' => '\n',
                escaped => escaped,
            },
            plain => plain,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(read: &str, filter: &[(&str, &str)]) -> Pick {
        Pick {
            read: read.to_owned(),
            filter: (filter.iter().map(|&(key, text)| (key.into(), text.into()))).collect(),
            scale: 1.0,
            ..Pick::default()
        }
    }

    #[test]
    fn samples_are_chosen_by_name_and_label() {
        let text = "# HELP hits 9\nhits_old 50\nhits{code=\"200\",path=\"a} \\\"b\"} 3 1700000000\n\
            hits { code = \"204\", } 4e1\nhits{code=\"500\"}5\nhits{code=\"cut\nodd NaN\nstate\tleader";
        let document = Document::parse(Format::Prometheus, text).unwrap();
        let is = |text: &str| Pick {
            equals: Some(text.to_owned()),
            ..pick("state", &[])
        };
        for (pick, expected) in [
            (pick("hits", &[]), Some(48.0)),
            (pick("hits", &[("code", "2*")]), Some(43.0)),
            (pick("hits", &[("path", "a} \"b")]), Some(3.0)),
            (pick("hits", &[("code", "404")]), None),
            (pick("hit", &[]), None),
            (pick("odd", &[]), None),
            (is("leader"), Some(1.0)),
            (is("follower"), Some(0.0)),
        ] {
            assert_eq!(document.value_of(&pick), expected, "{pick:?}");
        }
    }

    #[test]
    fn attributes_are_chosen_by_bean_and_path() {
        let text = r#"{"beans": [
            {"name": "a:type=Memory", "Heap": {"used": 1, "max": 4, "none": -1}, "On": true},
            {"name": "a:port=1", "tag.Count": 2}, {"name": "a:port=2", "tag.Count": "3"}]}"#;
        let document = Document::parse(Format::Jmx, text).unwrap();
        let share = |whole: &str| Pick {
            percent_of: Some(whole.to_owned()),
            ..pick("Heap/used", &[])
        };
        for (pick, expected) in [
            (pick("tag.Count", &[]), Some(5.0)),
            (pick("tag.Count", &[("name", "*port=2")]), Some(3.0)),
            (pick("On", &[]), Some(1.0)),
            (pick("Heap", &[]), None),
            (share("Heap/max"), Some(25.0)),
            (share("Heap/none"), None),
        ] {
            assert_eq!(document.value_of(&pick), expected, "{pick:?}");
        }
        for wrong in ["[]", "7", "<html>"] {
            assert!(Document::parse(Format::Jmx, wrong).is_err(), "{wrong}");
        }
    }
}
