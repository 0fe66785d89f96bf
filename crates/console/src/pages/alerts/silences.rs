//! Listing, adding and ending silences.

use std::collections::BTreeSet;

use howdah_model::{ClusterName, HostName, SilenceId, suggestion};
use howdah_protocol::alert::{Alert, AlertMatch, NewSilence, Silence};
use howdah_protocol::error::Problem;

use super::{Confirmation, clusters_for, open_in, seconds_of, tab, with_options};
use crate::prelude::*;

pub(super) const PATH: &str = "/console/alerts/silences";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(PATH, get(list))
        .route("/console/alerts/silences/add", get(explain).post(add))
        .route(
            "/console/alerts/silences/{id}/end",
            get(explain_end).post(end),
        )
}

#[derive(Template)]
#[template(path = "alerts/silences.html")]
struct Silences<'a> {
    silences: Vec<Silence>,
    pager: ui::Pager,
    operable: Vec<ClusterName>,
    /// They fill in the form.
    fields: &'a Fields,
}

impl Silences<'_> {
    fn field(&self, name: &str, label: &str) -> ui::Field {
        let value = self.fields.get(name).unwrap_or_default();
        ui::Field::text(name, label)
            .value(value)
            .placeholder(t("Any", "任意"))
    }

    fn cluster(&self) -> ui::Field {
        let field = ui::Field::select("cluster", t("Cluster", "集群")).options(&self.operable);
        field.value(self.fields.get("cluster").unwrap_or_default())
    }
}

async fn list(visit: Visit, fields: Fields) -> Reply<Page> {
    let silences = visit.control.silences(&visit.user, None).await?;
    let (silences, pager) = ui::paged(silences, &fields)?;
    let list = Silences {
        silences,
        pager,
        operable: clusters_for(&visit, Action::Operate).await?,
        fields: &fields,
    };
    Ok(tab(&visit, PATH, &list))
}

fn silence_of(fields: &Fields) -> Reply<NewSilence> {
    Ok(NewSilence {
        cluster: Some(fields.require("cluster")?),
        matches: AlertMatch {
            service: fields.parse("service")?,
            role: fields.parse("role")?,
            host: fields.parse("host")?,
            rule: fields.parse("rule")?,
        },
        seconds: seconds_of(fields)?.unwrap_or(0),
        note: fields.get("note").unwrap_or_default().to_owned(),
    })
}

async fn covered(visit: &Visit, cluster: ClusterName, matches: &AlertMatch) -> Reply<Vec<Alert>> {
    let mut alerts = open_in(visit, cluster).await?;
    alerts.retain(|alert| matches.covers(alert));
    Ok(alerts)
}

/// Tells of a misspelt name before the user confirms. `control` checks again afterwards.
async fn check_names(visit: &Visit, cluster: &ClusterName, matches: &AlertMatch) -> Reply<()> {
    let Visit { control, user, .. } = visit;
    let status = control.status(user, Some(cluster)).await?;
    let rules = control.alert_rules(user, Some(cluster)).await?;

    let service = matches.service.as_ref();
    let services = status.services.iter().map(|it| it.name.as_str());
    check_known(t("service", "服务"), service, services)?;
    let roles = (status.services.iter())
        .filter(|it| service.is_none_or(|sid| *sid == it.name))
        .flat_map(|it| &it.roles)
        .map(|it| it.role_type.as_str());
    check_known(t("role", "角色"), matches.role.as_ref(), roles)?;
    // A host's name may be in any case.
    let is_member = |name: &HostName| status.hosts.iter().any(|it| it.name.matches(name.as_str()));
    let stranger = matches.host.as_ref().filter(|name| !is_member(name));
    let hosts = status.hosts.iter().map(|it| it.name.as_str());
    check_known(t("host", "主机"), stranger, hosts)?;
    let rule_names = rules.iter().map(|it| it.name.as_str());
    check_known(t("rule", "规则"), matches.rule.as_ref(), rule_names)
}

fn check_known<'a>(
    kind: &str,
    name: Option<&impl AsRef<str>>,
    known: impl Iterator<Item = &'a str>,
) -> Reply<()> {
    let known: BTreeSet<&str> = known.collect();
    match name.map(AsRef::<str>::as_ref) {
        Some(name) if !known.contains(name) => {
            let message = say!(
                "there is no {kind} `{name}` here",
                "此处没有{kind} `{name}`"
            );
            Err(Failure::of(Box::new(Problem {
                hint: suggestion(name, known),
                ..Problem::new("invalid-request", message)
            })))
        }
        _ => Ok(()),
    }
}

async fn explain(visit: Visit, fields: Fields) -> Reply<Page> {
    let new = silence_of(&fields)?;
    let cluster: ClusterName = fields.require("cluster")?;
    check_names(&visit, &cluster, &new.matches).await?;
    let (time, scope) = (
        ui::duration(i64::from(new.seconds) * 1000),
        scope_of(&new.matches),
    );
    let options = ["cluster", "service", "role", "host", "rule", "for", "note"];
    let confirmation = Confirmation {
        label: t("Add the silence", "添加静默"),
        effect: say!(
            "For {time}, receivers are not told of alerts of {scope}. These are still listed.",
            "在 {time}内，不向接收器发送以下范围的告警：{scope}。告警仍会显示在列表中。"
        ),
        alerts: covered(&visit, cluster, &new.matches).await?,
        fields: &fields,
        command: with_options(Command::new("alert silence add"), &fields, &options),
        back: PATH,
    };
    Ok(confirmation.page())
}

async fn add(visit: Visit, form: Fields) -> Reply<Redirect> {
    visit
        .control
        .add_silence(&visit.user, silence_of(&form)?)
        .await?;
    Ok(Redirect::to(PATH))
}

async fn explain_end(visit: Visit, Path(id): Path<SilenceId>, fields: Fields) -> Reply<Page> {
    let silences = visit.control.silences(&visit.user, None).await?;
    let silence = silences.into_iter().find(|silence| silence.id == id);
    let silence =
        silence.ok_or_else(|| Failure::not_found(t("this silence has ended", "此静默已结束")))?;
    let scope = scope_of(&silence.matches);
    let confirmation = Confirmation {
        label: t("End the silence", "结束静默"),
        effect: say!(
            "Receivers are told again of alerts of {scope}, including those that are open now.",
            "恢复向接收器发送以下范围的告警（包括当前未恢复的告警）：{scope}。"
        ),
        alerts: covered(&visit, silence.cluster, &silence.matches).await?,
        fields: &fields,
        command: Command::new("alert silence end").arg(id),
        back: PATH,
    };
    Ok(confirmation.page())
}

async fn end(visit: Visit, Path(id): Path<SilenceId>) -> Reply<Redirect> {
    visit.control.end_silence(&visit.user, id).await?;
    Ok(Redirect::to(PATH))
}

fn scope_of(matches: &AlertMatch) -> String {
    let parts = [
        matches
            .service
            .as_ref()
            .map(|it| say!("service {it}", "服务 {it}")),
        matches
            .role
            .as_ref()
            .map(|it| say!("role {it}", "角色 {it}")),
        matches
            .host
            .as_ref()
            .map(|it| say!("host {it}", "主机 {it}")),
        matches
            .rule
            .as_ref()
            .map(|it| say!("rule {it}", "规则 {it}")),
    ];
    match Vec::from_iter(parts.into_iter().flatten()).join(t(", ", "，")) {
        none if none.is_empty() => t("the whole cluster", "整个集群").to_owned(),
        some => some,
    }
}
