//! The rules of a cluster: Howdah's, its packs' and its users'.

use std::collections::BTreeMap;

use howdah_model::{RuleName, Sid};
use howdah_protocol::alert::AlertSeverity::{Critical, Warning};
use howdah_protocol::alert::{
    AlertRule, Condition, MAX_WAIT_SECONDS, MetricCondition, RuleOrigin, RuleSetting, Threshold,
};

const MAX_ADVICE_BYTES: usize = 300;

fn built_in() -> Vec<AlertRule> {
    let above = |metric: &str, limit| {
        Condition::Metric(MetricCondition {
            metric: metric.to_owned(),
            threshold: Threshold::Above(limit),
            role: None,
            combined: false,
        })
    };
    let rules = [
        ("host-down", Condition::HostDown, 10, Critical),
        ("service-down", Condition::ServiceDown, 0, Critical),
        ("role-down", Condition::RoleDown, 0, Warning),
        ("service-unknown", Condition::ServiceUnknown, 60, Warning),
        ("service-warning", Condition::ServiceWarning, 60, Warning),
        ("job-failed", Condition::JobFailed, 0, Warning),
        ("clock-skew", Condition::ClockSkew, 30, Warning),
        (
            "disk-filling",
            above("host_disk_percent", 85.0),
            60,
            Warning,
        ),
        ("disk-full", above("host_disk_percent", 95.0), 60, Critical),
        (
            "memory-full",
            above("host_memory_percent", 95.0),
            300,
            Warning,
        ),
    ];
    Vec::from_iter(
        rules.map(|(name, condition, for_seconds, severity)| AlertRule {
            name: name.parse().expect("these names are valid"),
            origin: RuleOrigin::BuiltIn,
            service: None,
            condition,
            for_seconds,
            severity,
            advice: None,
            enabled: true,
            changed: false,
        }),
    )
}

/// A setting changes every rule of its name. If there is none, it is a rule itself.
pub fn rules_of<'a>(
    services: impl IntoIterator<Item = (&'a Sid, &'a AlertRule)>,
    settings: &BTreeMap<RuleName, RuleSetting>,
) -> Vec<AlertRule> {
    let mut rules = built_in();
    rules.extend(services.into_iter().map(|(sid, rule)| AlertRule {
        service: Some(sid.clone()),
        ..rule.clone()
    }));
    for (name, setting) in settings {
        // A pack that came later does not displace a user's own rule of the same name.
        if let Some(own) = own_rule(name, setting) {
            rules.push(own);
            continue;
        }
        for rule in rules.iter_mut().filter(|rule| rule.name == *name) {
            adjust(rule, setting);
            rule.changed = true;
        }
    }
    rules
}

fn own_rule(name: &RuleName, setting: &RuleSetting) -> Option<AlertRule> {
    let mut rule = AlertRule {
        name: name.clone(),
        origin: RuleOrigin::User,
        service: setting.service.clone(),
        condition: Condition::Metric(MetricCondition {
            metric: setting.metric.clone()?,
            threshold: setting.threshold?,
            role: setting.role.clone(),
            combined: setting.combined.unwrap_or(false),
        }),
        for_seconds: 0,
        severity: Warning,
        advice: None,
        enabled: true,
        changed: false,
    };
    adjust(&mut rule, setting);
    Some(rule)
}

fn adjust(rule: &mut AlertRule, setting: &RuleSetting) {
    if let Condition::Metric(condition) = &mut rule.condition {
        condition.threshold = setting.threshold.unwrap_or(condition.threshold);
    }
    rule.for_seconds = setting.for_seconds.unwrap_or(rule.for_seconds);
    rule.severity = setting.severity.unwrap_or(rule.severity);
    rule.advice = setting.advice.clone().or(rule.advice.take());
    rule.enabled = setting.enabled.unwrap_or(rule.enabled);
}

/// Why a setting makes no sense among a cluster's present rules, if it does not.
pub fn check_setting(
    name: &RuleName,
    setting: &RuleSetting,
    rules: &[AlertRule],
) -> Result<(), String> {
    if setting.for_seconds > Some(MAX_WAIT_SECONDS) {
        return Err("a rule can wait for at most a day".to_owned());
    }
    if setting.advice.as_ref().map(String::len) > Some(MAX_ADVICE_BYTES) {
        return Err(format!(
            "the advice is longer than {MAX_ADVICE_BYTES} bytes"
        ));
    }
    if (setting.threshold).is_some_and(|threshold| !threshold.parts().1.is_finite()) {
        return Err("the threshold must be a finite number".to_owned());
    }
    let names_metric = setting.metric.is_some();
    let has_threshold = setting.threshold.is_some();
    match rules.iter().rfind(|rule| rule.name == *name) {
        None if !names_metric || !has_threshold => Err(format!(
            "there is no rule `{name}`, and a new one needs a metric and a threshold"
        )),
        None => Ok(()),
        Some(rule) if rule.origin == RuleOrigin::User => Ok(()),
        Some(_) if setting.is_aimed() => Err(format!(
            "`{name}` comes with Howdah or a pack, so what it looks at is fixed: add a rule of another name, or a silence"
        )),
        Some(rule) if has_threshold && !matches!(rule.condition, Condition::Metric(_)) => {
            Err(format!("`{name}` has no threshold"))
        }
        Some(_) => Ok(()),
    }
}
