//! Listing, adding and ending silences.

use howdah_model::{ClusterName, SilenceId};
use howdah_protocol::alert::{Alert, AlertMatch, NewSilence, Silence};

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

async fn explain(visit: Visit, fields: Fields) -> Reply<Page> {
    let new = silence_of(&fields)?;
    let cluster: ClusterName = fields.require("cluster")?;
    visit.control.check_silence(&visit.user, &new).await?;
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
