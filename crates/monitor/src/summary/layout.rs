//! What `summary.json` asks for. `pack lint` reports its mistakes, so here they only leave gaps.

use howdah_model::RoleType;
use howdah_pack::Pack;
use serde::Deserialize;

const DEFAULT_STATISTICS: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Layout {
    pub statistics: Vec<Named>,
    /// Headline figures too. Every figure has its history, so their `type` makes no difference.
    pub charts: Vec<Named>,
    pub summary: Vec<Tab>,
    pub heat_map: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Tab {
    pub tab_title: String,
    pub metrics: Vec<Named>,
    pub charts: Vec<Lines>,
    pub table: Option<Named>,
    pub roles: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Lines {
    pub metrics: Vec<Named>,
}

#[derive(Default, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Named {
    #[serde(alias = "metricName")]
    pub name: String,
    pub title: Option<String>,
    pub role_type: Option<RoleType>,
}

impl Named {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }
}

impl Layout {
    /// A pack with no `summary.json` gets a chart for each of its metrics.
    pub(super) fn of(pack: &Pack, tab_title: &str) -> Self {
        if let Some(layout) = pack
            .summary()
            .and_then(|it| serde_json::from_value(it).ok())
        {
            return layout;
        }
        let mut metrics = Vec::<Named>::new();
        for metric in pack.metrics() {
            if !metrics.iter().any(|known| known.name == *metric.name) {
                metrics.push(Named::new(&metric.name));
            }
        }
        let charts = metrics.iter().map(|metric| Lines {
            metrics: vec![metric.clone()],
        });
        Self {
            summary: vec![Tab {
                tab_title: tab_title.to_owned(),
                charts: charts.collect(),
                ..Tab::default()
            }],
            statistics: metrics.into_iter().take(DEFAULT_STATISTICS).collect(),
            ..Self::default()
        }
    }
}
