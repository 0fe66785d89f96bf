//! A cluster's rules, and changing them.

use std::time::Duration;

use howdah_model::{ClusterName, RuleName};
use howdah_protocol::alert::{
    Alert, AlertRule, AlertSeverity, Condition, RuleOrigin, RuleSetting, Threshold,
};

use super::{Confirmation, clusters_for, open_in, seconds_of, subpage, tab, with_options};
use crate::prelude::*;

pub(super) const PATH: &str = "/console/alerts/rules";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(PATH, get(list))
        .route("/console/alerts/rules/edit", get(edit))
        .route("/console/alerts/rules/set", get(explain).post(set))
        .route(
            "/console/alerts/rules/unset",
            get(explain_unset).post(unset),
        )
}

#[derive(Template)]
#[template(path = "alerts/rules.html")]
struct Rules {
    clusters: Vec<ClusterName>,
    /// Absent if the user sees none.
    cluster: Option<ClusterName>,
    may_change: bool,
    rules: Vec<AlertRule>,
}

async fn list(visit: Visit, fields: Fields) -> Reply<Page> {
    let clusters = clusters_for(&visit, Action::Read).await?;
    let cluster = fields.parse("cluster")?.or(clusters.first().cloned());
    let (mut rules, mut may_change) = (Vec::new(), false);
    if let Some(cluster) = &cluster {
        rules = visit
            .control
            .alert_rules(&visit.user, Some(cluster))
            .await?;
        may_change = visit.may_in(Action::Change, cluster).await?;
    }
    let list = Rules {
        clusters,
        cluster,
        may_change,
        rules,
    };
    Ok(tab(&visit, PATH, &list))
}

#[derive(Template)]
#[template(path = "alerts/rule.html")]
struct Editor {
    cluster: ClusterName,
    /// Absent for a new one.
    rule: Option<AlertRule>,
}

impl Editor {
    fn fields(&self) -> Vec<ui::Field> {
        use ui::Field;

        let rule = self.rule.as_ref();
        let mut fields = Vec::new();
        if rule.is_none() {
            let any = t("Any", "任意");
            let example = "host_cpu_percent";
            fields.extend([
                Field::text("name", t("Name", "名称")).required(),
                Field::text("metric", t("Metric", "指标"))
                    .required()
                    .placeholder(example),
                Field::text("service", t("Service", "服务")).placeholder(any),
                Field::text("role", t("Role type", "角色类型")).placeholder(any),
                Field::checkbox(
                    "combined",
                    t("Judge a service's combined value", "按服务的汇总值判断"),
                ),
            ]);
        }
        let threshold = match rule.map(|rule| &rule.condition) {
            None => Some(("above", String::new())),
            Some(Condition::Metric(condition)) => {
                let (side, limit) = condition.threshold.parts();
                Some((side, limit.to_string()))
            }
            Some(_) => None,
        };
        if let Some((side, limit)) = threshold {
            let sides = Field::select("side", t("Alert while it is", "告警条件"))
                .option("above", t("above", "高于"))
                .option("below", t("below", "低于"));
            let limit = Field::text("limit", t("Threshold", "阈值")).value(limit);
            fields.extend([sides.value(side), limit.required()]);
        }
        let wait = Duration::from_secs(rule.map_or(60, |rule| rule.for_seconds).into());
        let severities = AlertSeverity::WORDS.into_iter().fold(
            Field::select("severity", t("Severity", "级别")),
            |field, (word, severity)| field.option(word, severity.word()),
        );
        let advice = rule.and_then(|rule| rule.advice.as_deref());
        fields.extend([
            Field::text("for", t("For at least", "至少持续"))
                .value(humantime::format_duration(wait))
                .hint(t("Such as 0s, 90s or 5m.", "例如 0s、90s 或 5m。")),
            severities.value(rule.map(|rule| rule.severity).unwrap_or_default()),
            Field::text("advice", t("Advice", "处理建议")).value(advice.unwrap_or_default()),
            Field::checkbox("on", t("The rule is on", "启用此规则"))
                .checked(rule.is_none_or(|rule| rule.enabled)),
        ]);
        fields
    }
}

async fn edit(visit: Visit, fields: Fields) -> Reply<Page> {
    let cluster = fields.require("cluster")?;
    let Some(name) = fields.parse::<RuleName>("name")? else {
        let editor = Editor {
            cluster,
            rule: None,
        };
        return Ok(subpage(t("New rule", "新建规则"), &editor).crumb(t("Rules", "规则"), PATH));
    };
    let rules = visit
        .control
        .alert_rules(&visit.user, Some(&cluster))
        .await?;
    let rule = rules.into_iter().rfind(|rule| rule.name == name);
    let missing = || Failure::not_found(say!("there is no rule `{name}`", "规则 `{name}` 不存在"));
    let rule = Some(rule.ok_or_else(missing)?);
    Ok(subpage(&name, &Editor { cluster, rule }).crumb(t("Rules", "规则"), PATH))
}

fn setting_of(fields: &Fields) -> Reply<RuleSetting> {
    let side = match fields.get("side") {
        Some("below") => Threshold::Below,
        _ => Threshold::Above,
    };
    Ok(RuleSetting {
        metric: fields.parse("metric")?,
        service: fields.parse("service")?,
        role: fields.parse("role")?,
        combined: fields.get("combined").map(|_| true),
        threshold: fields.parse("limit")?.map(side),
        for_seconds: seconds_of(fields)?,
        severity: fields.parse("severity")?,
        advice: Some(fields.get("advice").unwrap_or_default().to_owned()),
        enabled: Some(fields.get("on").is_some()),
    })
}

async fn explain(visit: Visit, fields: Fields) -> Reply<Page> {
    let (name, setting) = (fields.require::<RuleName>("name")?, setting_of(&fields)?);
    let options = [
        "cluster", "metric", "service", "role", "for", "severity", "advice",
    ];
    let mut command = with_options(Command::new("alert rule set").arg(&name), &fields, &options);
    if let Some((side, limit)) = setting.threshold.map(Threshold::parts) {
        command = command.option(&format!("--{side}"), limit);
    }
    let is_on = setting.enabled == Some(true);
    let confirmation = Confirmation {
        label: t("Set the rule", "保存规则"),
        effect: match is_on {
            true => say!(
                "The rule `{name}` applies at once, as the command below says. No host is changed.",
                "规则 `{name}` 将按下方命令所示立即生效，不会更改任何主机。"
            ),
            false => say!(
                "The rule `{name}` is turned off, and its alerts close.",
                "规则 `{name}` 将被停用，其告警随之关闭。"
            ),
        },
        alerts: alerts_of(&visit, &fields, &name).await?,
        fields: &fields,
        command: (command.args(setting.combined.map(|_| "--combined"))).arg(if is_on {
            "--on"
        } else {
            "--off"
        }),
        back: PATH,
    };
    Ok(confirmation.page())
}

async fn set(visit: Visit, form: Fields) -> Reply<Redirect> {
    let (cluster, name) = (form.require("cluster")?, form.require("name")?);
    let Visit { control, user, .. } = &visit;
    control
        .set_alert_rule(user, Some(&cluster), &name, setting_of(&form)?)
        .await?;
    Ok(Redirect::to(&format!("{PATH}?cluster={cluster}")))
}

async fn explain_unset(visit: Visit, fields: Fields) -> Reply<Page> {
    let name = fields.require::<RuleName>("name")?;
    let confirmation = Confirmation {
        label: t("Unset the rule", "撤销规则设置"),
        effect: say!(
            "If a user added the rule `{name}`, it is removed. Otherwise it is put back as it came.",
            "若规则 `{name}` 由用户添加，则将其删除；否则恢复其默认设置。"
        ),
        alerts: alerts_of(&visit, &fields, &name).await?,
        fields: &fields,
        command: with_options(
            Command::new("alert rule unset").arg(&name),
            &fields,
            &["cluster"],
        ),
        back: PATH,
    };
    Ok(confirmation.page())
}

async fn unset(visit: Visit, form: Fields) -> Reply<Redirect> {
    let (cluster, name) = (form.require("cluster")?, form.require("name")?);
    visit
        .control
        .unset_alert_rule(&visit.user, Some(&cluster), &name)
        .await?;
    Ok(Redirect::to(&format!("{PATH}?cluster={cluster}")))
}

async fn alerts_of(visit: &Visit, fields: &Fields, rule: &RuleName) -> Reply<Vec<Alert>> {
    let mut alerts = open_in(visit, fields.require("cluster")?).await?;
    alerts.retain(|alert| alert.rule == *rule);
    Ok(alerts)
}

fn origin_of(rule: &AlertRule) -> &'static str {
    match rule.origin {
        RuleOrigin::BuiltIn => "Howdah",
        RuleOrigin::Pack => t("Pack", "服务包"),
        RuleOrigin::User => t("User", "用户"),
    }
}

fn wait_of(rule: &AlertRule) -> String {
    match rule.for_seconds {
        0 => t("At once", "立即").to_owned(),
        seconds @ 1..60 => say!("{seconds} s", "{seconds} 秒"),
        seconds => ui::duration(i64::from(seconds) * 1000),
    }
}

fn meaning_of(condition: &Condition) -> String {
    let in_chinese = match condition {
        Condition::HostDown => "主机未连接",
        Condition::ClockSkew => "主机时钟偏差超过 5 秒",
        Condition::RoleDown => "角色崩溃或未通过检查",
        Condition::ServiceDown => "服务因角色故障而不可用",
        Condition::ServiceUnknown => "服务的运行时没有响应",
        Condition::ServiceWarning => "服务存在警告，例如证书即将过期",
        Condition::JobFailed => "最近的作业失败",
        Condition::Metric(condition) => {
            let role = condition.role.as_ref().map(|role| format!("{role} 的 "));
            let combined = if condition.combined {
                "的汇总值"
            } else {
                ""
            };
            let (side, limit) = match condition.threshold {
                Threshold::Above(limit) => ("高于", limit),
                Threshold::Below(limit) => ("低于", limit),
            };
            &format!(
                "{}{} {combined}{side} {limit}",
                role.unwrap_or_default(),
                condition.metric
            )
        }
    };
    say!("{condition}", "{in_chinese}")
}
