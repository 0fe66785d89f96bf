//! A role's `metrics`: where it tells them, and what each means.

use std::sync::Arc;

use howdah_model::yaml::Yaml;
use howdah_model::{Diagnostics, Placed};
use howdah_protocol::measure::{Combine, Format, Meaning, Pick};
use howdah_protocol::metrics::Unit;

use crate::{Check, Pack, Role};

/// Every instance has a history for each.
const MOST_PER_ROLE: usize = 100;
const LONGEST_NAME: usize = 100;
/// Howdah's own metrics start with these.
const RESERVED: [&str; 4] = ["host_", "process_", "role_", "service_"];

#[derive(Debug)]
pub struct MetricSource {
    pub from: Check,
    pub format: Format,
    pub metrics: Vec<Metric>,
    /// One for each metric.
    pub picks: Arc<[Pick]>,
}

#[derive(Debug)]
pub struct Metric {
    pub name: Placed<String>,
    pub meaning: Meaning,
}

impl Role {
    pub fn metrics(&self) -> impl Iterator<Item = &Metric> {
        self.metric_sources.iter().flat_map(|it| &it.metrics)
    }
}

impl Pack {
    /// One that several roles have comes once for each.
    pub fn metrics(&self) -> impl Iterator<Item = &Metric> {
        self.roles.iter().flat_map(Role::metrics)
    }

    pub fn metric(&self, name: &str) -> Option<&Metric> {
        self.metrics().find(|metric| metric.name.value == name)
    }
}

impl MetricSource {
    pub(crate) fn read(source: Yaml<'_>) -> Option<Self> {
        let fields = source.fields(&["from", "format", "values"])?;
        let formats = [
            ("prometheus", Format::Prometheus),
            ("jmx", Format::Jmx),
            ("json", Format::Json),
        ];
        let format = fields.optional("format", |format| format.choice(&formats));
        let values = fields.entries("values", read_metric);
        let (metrics, picks): (_, Vec<_>) = values.into_iter().unzip();
        Some(Self {
            from: Check::read(fields.required("from")?)?,
            format: format.unwrap_or_default(),
            metrics,
            picks: picks.into(),
        })
    }
}

fn read_metric(name: &Placed<String>, metric: Yaml<'_>) -> Option<(Metric, Pick)> {
    let fields = metric.fields(&[
        "read",
        "where",
        "equals",
        "percentOf",
        "scale",
        "unit",
        "combine",
    ])?;
    check_name(name, &mut metric.diagnostics());
    let units = [
        ("number", Unit::Number),
        ("bytes", Unit::Bytes),
        ("percent", Unit::Percent),
        ("milliseconds", Unit::Milliseconds),
        ("perSecond", Unit::PerSecond),
        ("bytesPerSecond", Unit::BytesPerSecond),
    ];
    let ways = [
        ("sum", Combine::Sum),
        ("mean", Combine::Mean),
        ("max", Combine::Max),
        ("min", Combine::Min),
    ];
    let percent_of = fields.optional("percentOf", Yaml::text);
    let unit = fields.optional("unit", |unit| unit.choice(&units));
    let unit = unit.unwrap_or(match percent_of {
        Some(_) => Unit::Percent,
        None => Unit::Number,
    });
    let combine = fields.optional("combine", |way| way.choice(&ways));
    let combine = combine.unwrap_or(match unit {
        Unit::Percent | Unit::Milliseconds => Combine::Max,
        _ => Combine::Sum,
    });
    let filter = fields.entries("where", |key, text| Some((key.value.clone(), text.text()?)));
    let pick = Pick {
        metric: name.value.clone(),
        filter: filter.into_iter().collect(),
        equals: fields.optional("equals", Yaml::text),
        percent_of,
        scale: fields.optional("scale", read_scale).unwrap_or(1.0),
        read: fields.required("read")?.text()?,
    };
    let (name, meaning) = (name.clone(), Meaning { unit, combine });
    Some((Metric { name, meaning }, pick))
}

fn read_scale(scale: Yaml<'_>) -> Option<f64> {
    let number = scale.text()?.parse().ok();
    (number.filter(|number: &f64| number.is_normal()))
        .or_else(|| scale.expected("a number other than 0"))
}

fn check_name(name: &Placed<String>, diagnostics: &mut Diagnostics) {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.len() <= LONGEST_NAME
        && (name.chars()).all(|it| it.is_ascii_alphanumeric() || it == '_');
    let hint = if !is_word {
        format!("use up to {LONGEST_NAME} letters, digits and `_`, starting with a letter")
    } else if let Some(prefix) = RESERVED.iter().find(|prefix| name.starts_with(**prefix)) {
        format!("`{prefix}` starts Howdah's own names, so start it with the service's")
    } else if name.ends_with("_total") {
        "leave out `_total`: Howdah adds it to a counter's name for Prometheus".to_owned()
    } else {
        return;
    };
    let message = format!("`{}` cannot name a metric", name.value);
    (diagnostics.error(&name.place, "invalid-value", message)).hint(hint);
}

pub(crate) fn check(pack: &Pack, diagnostics: &mut Diagnostics) {
    for role in &pack.roles {
        if let Some(extra) = role.metrics().nth(MOST_PER_ROLE) {
            let message = format!("{} has more than {MOST_PER_ROLE} metrics", role.name);
            diagnostics
                .error(&extra.name.place, "too-large", message)
                .hint("keep those for charts and alerts, and let Prometheus scrape the rest");
            continue;
        }
        for (position, Metric { name, meaning }) in role.metrics().enumerate() {
            let mut earlier = role.metrics().take(position);
            let flaw = if earlier.any(|other| other.name.value == name.value) {
                "twice in one role"
            } else if pack.metric(name).is_some_and(|it| it.meaning != *meaning) {
                "with another `unit` or `combine` than in an earlier role"
            } else {
                continue;
            };
            let message = format!("the metric `{}` is defined {flaw}", name.value);
            (diagnostics.error(&name.place, "invalid-value", message)).hint("rename one of them");
        }
    }
}
