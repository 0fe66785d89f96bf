//! How a service fares.

use howdah_model::Health;
use howdah_protocol::metrics::{self, Figure, HeatMap, ServiceSummary, Span, SummaryTab, Unit};
use howdah_protocol::status::RoleStatus;

use super::operations::upgrade_state;
use super::{Service, Tab};
use crate::pages::tagging;
use crate::prelude::*;

/// Of a metric that each instance has, the highest values that are listed.
const SHOWN_CELLS: usize = 12;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/services/{sid}", get(show))
}

#[derive(Template)]
#[template(path = "service/summary.html")]
struct Summary<'a> {
    service: &'a Service,
    summary: &'a ServiceSummary,
    /// The one whose charts are shown.
    tab: usize,
    span: Span,
    capabilities: Html,
}

/// The instances of one role type.
struct Tally {
    title: String,
    url: String,
    healthy: usize,
    all: usize,
    tone: Tone,
}

impl Summary<'_> {
    fn tallies(&self) -> Vec<Tally> {
        let service = self.service;
        let tallies = service.pack.roles.iter().map(|role_type| {
            let instances =
                || (service.status.roles.iter()).filter(|it| it.role_type == *role_type);
            let count = |health| instances().filter(|it| it.health == health).count();
            let (healthy, all) = (count(Health::Healthy), instances().count());
            Tally {
                title: service.slot_title(role_type, None),
                url: service.url_with("/roles", [("q", role_type.as_str())]),
                healthy,
                all,
                tone: match count(Health::Down) {
                    0 => Tone::Quiet,
                    _ if healthy > 0 => Tone::Warn,
                    _ => Tone::Bad,
                },
            }
        });
        tallies.filter(|tally| tally.all > 0).collect()
    }

    fn current(&self) -> Option<&SummaryTab> {
        self.summary.tabs.get(self.tab)
    }

    /// Each with its URL, and whether it is the current one.
    fn tabs(&self) -> Vec<(&str, String, bool)> {
        let tabs = self.summary.tabs.iter().enumerate();
        (tabs.map(|(at, tab)| (&*tab.title, ui::with_query("show", at), at == self.tab))).collect()
    }

    fn tables(&self) -> Vec<&HeatMap> {
        let own = self.current().into_iter().flat_map(|tab| &tab.tables);
        own.chain(&self.summary.heat_map).collect()
    }

    fn stale(&self) -> Option<String> {
        let roles = self.service.status.roles.iter();
        let hosts = Vec::from_iter(roles.filter(|it: &&RoleStatus| it.stale).map(|it| &it.host));
        (!hosts.is_empty()).then(|| ui::some_of(hosts))
    }
}

fn shown(unit: &Unit, value: &Option<f64>) -> String {
    value.map_or("–".to_owned(), |value| unit.format(value))
}

fn chart(chart: &metrics::Chart) -> ui::Chart {
    let line = |drawn: ui::Chart, line: &Figure| {
        drawn.series(&line.title, line.points.iter().map(|it| (it.at, it.value)))
    };
    (chart.lines.iter()).fold(ui::Chart::new(&chart.title, chart.unit), line)
}

/// Each host with its value, and the length of its bar in percent. The highest comes first.
fn cells(table: &HeatMap) -> Vec<(&str, String, u32)> {
    let mut cells = Vec::from_iter(&table.cells);
    let value = |cell: &metrics::Series| cell.value.unwrap_or(f64::MIN);
    cells.sort_by(|one, other| value(other).total_cmp(&value(one)));
    let full = if table.unit == Unit::Percent {
        100.0
    } else {
        0.0
    };
    let top = cells.first().map_or(full, |it| value(it).max(full));
    let highest = cells.into_iter().take(SHOWN_CELLS);
    let described = highest.filter_map(|it| {
        Some((
            it.subject.host.as_ref()?.as_str(),
            shown(&it.unit, &it.value),
            (100.0 * it.value.unwrap_or(0.0) / top).clamp(0.0, 100.0) as u32,
        ))
    });
    described.collect()
}

async fn show(visit: Visit, service: Service, query: Fields) -> Reply<Page> {
    let Visit { control, user, .. } = &visit;
    let (span, language) = (
        query.parse("span")?.unwrap_or_default(),
        language().of_packs(),
    );
    let summary = &control
        .service_summary(user, &service.name, span, language)
        .await?;
    let tab = query
        .parse("show")?
        .filter(|tab| *tab < summary.tabs.len())
        .unwrap_or(0);
    let id = format!("{}/{}", service.details.cluster, service.name.sid);
    Ok(service.page(
        Tab::Summary,
        &Summary {
            service: &service,
            summary,
            tab,
            span,
            capabilities: tagging::widget(&visit, "service", id).await,
        },
    ))
}
