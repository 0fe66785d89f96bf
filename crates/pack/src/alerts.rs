//! The `alerts` list: rules on metrics, which apply to each service of the pack.

use howdah_model::yaml::{Fields, Yaml};
use howdah_model::{Diagnostics, Placed};
use howdah_protocol::alert::{
    AlertRule, AlertSeverity, Condition, MAX_WAIT_SECONDS, MetricCondition, RuleOrigin, Threshold,
};
use howdah_protocol::measure::BuiltIn;

use crate::Pack;
use crate::references::check_role_type;

const KEYS: &[&str] = &[
    "name", "metric", "above", "below", "role", "combined", "for", "severity", "advice",
];

/// It is placed at its metric.
pub(crate) fn read(rule: Yaml<'_>) -> Option<Placed<AlertRule>> {
    let fields = rule.fields(KEYS)?;
    let name = fields.required("name").and_then(Yaml::parse);
    let threshold = read_threshold(rule, fields);
    let severity = fields.optional("severity", |word| word.choice(&AlertSeverity::WORDS));
    let metric = fields.required("metric")?;
    Some(metric.placed(AlertRule {
        origin: RuleOrigin::Pack,
        service: None,
        for_seconds: fields.optional("for", read_wait).unwrap_or(0),
        severity: severity.unwrap_or_default(),
        advice: fields.optional("advice", Yaml::text),
        enabled: true,
        changed: false,
        condition: Condition::Metric(MetricCondition {
            role: fields.optional("role", Yaml::parse),
            combined: fields.optional("combined", Yaml::flag).unwrap_or(false),
            metric: metric.text()?,
            threshold: threshold?,
        }),
        name: name?,
    }))
}

fn read_threshold(rule: Yaml<'_>, fields: Fields<'_>) -> Option<Threshold> {
    let number = |limit: Yaml<'_>| {
        let number = limit.text()?.parse().ok().filter(|it: &f64| it.is_finite());
        number.or_else(|| limit.expected("a number"))
    };
    match (fields.get("above"), fields.get("below")) {
        (Some(limit), None) => number(limit).map(Threshold::Above),
        (None, Some(limit)) => number(limit).map(Threshold::Below),
        _ => {
            let message = "an alert needs either `above` or `below`";
            (rule.diagnostics()).error(rule.place(), "invalid-value", message);
            None
        }
    }
}

fn read_wait(time: Yaml<'_>) -> Option<u32> {
    let seconds = humantime::parse_duration(&time.text()?).ok();
    let seconds = seconds.and_then(|time| u32::try_from(time.as_secs()).ok());
    let seconds = seconds.filter(|seconds| *seconds <= MAX_WAIT_SECONDS);
    seconds.or_else(|| time.expected("a time of at most a day, such as `5m`"))
}

pub(crate) fn check(pack: &Pack, diagnostics: &mut Diagnostics) {
    let built_in = BuiltIn::ALL.iter().filter(|it| it.is_of_processes());
    let own = pack.metrics().map(|metric| metric.name.as_str());
    let known = Vec::from_iter(built_in.map(|it| it.name).chain(own));
    for Placed { value: rule, place } in &pack.alerts {
        let Condition::Metric(MetricCondition { metric, role, .. }) = &rule.condition else {
            continue;
        };
        if !known.contains(&metric.as_str()) {
            let message = format!("the pack has no metric `{metric}`");
            (diagnostics.error(place, "invalid-value", message)).suggest(metric, &known);
        }
        if let Some(role) = role {
            check_role_type(pack, role, place, diagnostics);
        }
    }
}
