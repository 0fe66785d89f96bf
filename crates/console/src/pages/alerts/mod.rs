//! Open and closed alerts. The other tabs have a module each.

mod diagnosis;
mod receivers;
mod rules;
mod silences;

use howdah_model::ClusterName;
use howdah_protocol::alert::{Alert, AlertFilter, AlertSeverity, Muted};
use howdah_protocol::metrics::Subject;

use crate::prelude::*;

const OPEN: &str = "/console/alerts";
const HISTORY: &str = "/console/alerts/history";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(OPEN, get(list_open))
        .route(HISTORY, get(list_closed))
        .merge(silences::routes())
        .merge(rules::routes())
        .merge(receivers::routes())
        .merge(diagnosis::routes())
}

impl ui::Badged for AlertSeverity {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Critical => (Tone::Bad, t("Critical", "严重")),
            Self::Warning => (Tone::Warn, t("Warning", "警告")),
        }
    }
}

#[derive(Template)]
#[template(path = "alerts/list.html")]
struct Alerts {
    are_closed: bool,
    is_narrowed: bool,
    alerts: Vec<Alert>,
    /// The clusters in which the user may silence alerts.
    operable: Vec<ClusterName>,
    pager: ui::Pager,
}

async fn list_open(visit: Visit, fields: Fields) -> Reply<Page> {
    let filter = filter_of(&fields)?;
    let mut alerts = visit.control.alerts(&visit.user, &filter).await?;
    alerts.retain(|alert| {
        let (rule, cluster) = (alert.rule.as_str(), alert.subject.cluster.as_str());
        ui::matches(fields.get("q"), [&alert.summary, rule, cluster])
    });
    let (alerts, pager) = ui::paged(alerts, &fields)?;
    let list = Alerts {
        are_closed: false,
        is_narrowed: fields.get("q").is_some() || filter != AlertFilter::default(),
        alerts,
        operable: clusters_for(&visit, Action::Operate).await?,
        pager,
    };
    Ok(tab(&visit, OPEN, &list))
}

async fn list_closed(visit: Visit, fields: Fields) -> Reply<Page> {
    let narrowing = filter_of(&fields)?;
    let is_narrowed = narrowing != AlertFilter::default();
    let filter = AlertFilter {
        closed: true,
        before: fields.parse("before")?,
        limit: Some(ui::ROWS as u32 + 1),
        ..narrowing
    };
    let mut alerts = visit.control.alerts(&visit.user, &filter).await?;
    let list = Alerts {
        are_closed: true,
        is_narrowed,
        pager: ui::Pager::backwards(&mut alerts, &fields, |alert| alert.id),
        alerts,
        operable: Vec::new(),
    };
    Ok(tab(&visit, HISTORY, &list))
}

/// For the overview: a cluster's most urgent alerts, or nothing if none is open.
pub(super) async fn card(visit: &Visit, cluster: &ClusterName) -> Reply<Html> {
    #[derive(Template)]
    #[template(path = "alerts/card.html")]
    struct Card<'a> {
        cluster: &'a ClusterName,
        alerts: Vec<Alert>,
    }

    let alerts = open_in(visit, cluster.clone()).await?;
    Ok(Html::of(&Card { cluster, alerts }))
}

async fn open_in(visit: &Visit, cluster: ClusterName) -> Reply<Vec<Alert>> {
    let filter = AlertFilter {
        cluster: Some(cluster),
        ..AlertFilter::default()
    };
    Ok(visit.control.alerts(&visit.user, &filter).await?)
}

fn filter_of(fields: &Fields) -> Reply<AlertFilter> {
    Ok(AlertFilter {
        cluster: fields.parse("cluster")?,
        service: fields.parse("service")?,
        host: fields.parse("host")?,
        ..AlertFilter::default()
    })
}

fn remarks(alert: &Alert) -> Html {
    let muted = alert.muted.filter(|_| alert.closed_at.is_none());
    let muted = muted.map(|muted| match muted {
        Muted::Silence => ui::badge(Tone::Quiet, t("Silenced", "已静默")),
        Muted::Maintenance => ui::badge(Tone::Quiet, t("Maintenance", "维护中")),
    });
    let flapping = (alert.flapping).then(|| ui::badge(Tone::Warn, t("Flapping", "反复出现")));
    muted.into_iter().chain(flapping).collect()
}

/// The page of what an alert is about.
fn subject_url(subject: &Subject) -> String {
    match (&subject.service, &subject.host) {
        (Some(service), Some(host)) => {
            let query = [("cluster", subject.cluster.as_str()), ("q", host.as_str())];
            ui::url(&format!("/console/services/{service}/roles"), query)
        }
        (Some(service), None) => ui::service_url(&subject.cluster, service),
        (None, Some(host)) => ui::host_url(host),
        (None, None) => format!("/console/jobs?cluster={}", subject.cluster),
    }
}

/// A page whose parameters name an alert's subject, and perhaps its rule.
fn url_about(path: &str, subject: &Subject, rule: &str) -> String {
    let query = [
        ("cluster", subject.cluster.as_str()),
        (
            "service",
            subject.service.as_ref().map_or("", AsRef::as_ref),
        ),
        ("role", subject.role.as_ref().map_or("", AsRef::as_ref)),
        ("host", subject.host.as_ref().map_or("", AsRef::as_ref)),
        ("rule", rule),
    ];
    ui::url(path, query)
}

async fn clusters_for(visit: &Visit, action: Action) -> Reply<Vec<ClusterName>> {
    let clusters = visit.control.clusters(&visit.user).await?.into_iter();
    let allowed = clusters.filter_map(|cluster| {
        let (project, name) = (cluster.project, cluster.name.clone());
        (visit.may(action, &Resource::Cluster { project, name })).then_some(cluster.name)
    });
    Ok(allowed.collect())
}

fn tab(visit: &Visit, current: &str, body: &impl Template) -> Page {
    #[derive(Template)]
    #[template(ext = "html", source = "{{ self.0 }}{{ self.1 }}")]
    struct Tabbed(ui::Tabs, Html);

    let is_administrator = visit.may(Action::ManageServer, &Resource::Server);
    let tabs = [
        (t("Open", "未恢复"), OPEN),
        (t("History", "历史"), HISTORY),
        (t("Diagnosis", "诊断"), diagnosis::PATH),
        (t("Silences", "静默"), silences::PATH),
        (t("Rules", "规则"), rules::PATH),
        (t("Receivers", "接收器"), receivers::PATH),
    ];
    let tabs = (tabs.into_iter())
        .filter(|(_, path)| *path != receivers::PATH || is_administrator)
        .fold(ui::Tabs::new(), |tabs, (label, path)| {
            tabs.tab(label, path, path == current)
        });
    Page::new(
        Section::Alerts,
        t("Alerts", "告警"),
        &Tabbed(tabs, Html::of(body)),
    )
}

/// A page below the tabs.
fn subpage(title: impl ToString, body: &impl Template) -> Page {
    Page::new(Section::Alerts, title, body).crumb(t("Alerts", "告警"), OPEN)
}

/// Says what a change will do, and posts the page's own parameters back to it.
#[derive(Template)]
#[template(path = "alerts/confirmation.html")]
struct Confirmation<'a> {
    label: &'a str,
    effect: String,
    /// The open alerts that it bears on.
    alerts: Vec<Alert>,
    fields: &'a Fields,
    command: Command,
    back: &'a str,
}

impl Confirmation<'_> {
    fn page(&self) -> Page {
        subpage(self.label, self)
    }
}

/// Adds those of the fields that have a value, each as the option of its name.
fn with_options(command: Command, fields: &Fields, names: &[&str]) -> Command {
    let given = names
        .iter()
        .filter_map(|name| Some((name, fields.get(name)?)));
    given.fold(command, |command, (name, value)| {
        command.option(&format!("--{name}"), value)
    })
}

/// The field `for`, which is a time such as `2h`.
fn seconds_of(fields: &Fields) -> Reply<Option<u32>> {
    let time = fields.parse::<humantime::Duration>("for").map_err(|_| {
        Failure::invalid(t(
            "`for` needs a time with its unit, such as `30m`, `2h` or `7d`",
            "`for` 应为带单位的时长，例如 `30m`、`2h` 或 `7d`",
        ))
    })?;
    Ok(time.map(|time| time.as_secs().try_into().unwrap_or(u32::MAX)))
}
