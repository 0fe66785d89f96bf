//! Fills in a service's summary page.

mod layout;

use std::collections::BTreeSet;

use howdah_pack::{Pack, Texts};
use howdah_protocol::measure::BuiltIn;
use howdah_protocol::metrics::{
    Chart, Figure, HeatMap, MetricQuery, Series, ServiceSummary, SummaryTab, Unit,
};

use self::layout::{Layout, Named, Tab};
use crate::Monitor;
use crate::post::meaning_of;

/// In English and in Chinese.
type Title = [&'static str; 2];

const METRICS_TAB: Title = ["Metrics", "指标"];
const PROCESSES_TAB: Title = ["Processes", "进程"];
const PROCESS_METRICS: [(BuiltIn, Title); 4] = [
    (BuiltIn::PROCESS_CPU, ["CPU", "CPU"]),
    (BuiltIn::PROCESS_MEMORY, ["Memory", "内存"]),
    (BuiltIn::PROCESS_FILES, ["Open files", "打开的文件"]),
    (BuiltIn::PROCESS_THREADS, ["Threads", "线程"]),
];

impl Monitor {
    /// `service` names one service of that pack, and the span.
    pub fn summary(
        &self,
        service: &MetricQuery,
        pack: &Pack,
        language: &str,
        now: i64,
    ) -> ServiceSummary {
        let query = MetricQuery {
            combined: true,
            ..service.clone()
        };
        let mut page = Page {
            monitor: self,
            pack,
            texts: pack.texts(language),
            is_chinese: language.starts_with("zh"),
            combined: self.series(&query, now),
            query,
            now,
            undefined: BTreeSet::new(),
        };
        let layout = Layout::of(pack, page.say(METRICS_TAB));
        let mut statistics = page.figures(&[layout.statistics, layout.charts].concat());
        if statistics.is_empty() {
            statistics = page.figures(&PROCESS_METRICS.map(|(it, _)| Named::new(it.name)));
        }
        let mut tabs = Vec::from_iter(layout.summary.iter().filter_map(|tab| page.tab(tab)));
        tabs.push(page.processes());
        let heat_map = layout.heat_map.and_then(|metric| page.by_instance(&metric));
        ServiceSummary {
            statistics,
            tabs,
            heat_map: heat_map.or_else(|| page.by_instance(&Named::new(BuiltIn::PROCESS_CPU.name))),
            undefined: page.undefined.into_iter().collect(),
            gaps: self.gaps(service),
        }
    }
}

struct Page<'a> {
    monitor: &'a Monitor,
    pack: &'a Pack,
    texts: Texts,
    is_chinese: bool,
    query: MetricQuery,
    /// The answer to `query`.
    combined: Vec<Series>,
    now: i64,
    undefined: BTreeSet<String>,
}

impl Page<'_> {
    fn say(&self, title: Title) -> &'static str {
        title[usize::from(self.is_chinese)]
    }

    /// Its title and its unit, if there is such a metric.
    fn describe(&mut self, metric: &Named) -> Option<(String, Unit)> {
        let Some(meaning) = meaning_of(Some(self.pack), &metric.name) else {
            self.undefined.insert(metric.name.clone());
            return None;
        };
        let built_in = (PROCESS_METRICS.iter()).find(|(it, _)| it.name == metric.name);
        let title = (self.texts.metric_title(&metric.name))
            .or(metric.title.as_deref())
            .or(built_in.map(|(_, title)| self.say(*title)));
        Some((title.unwrap_or(&metric.name).to_owned(), meaning.unit))
    }

    fn figures(&mut self, metrics: &[Named]) -> Vec<Figure> {
        let figure = |metric: &Named| {
            let (title, unit) = self.describe(metric)?;
            Some(figure(title, &metric.name, unit, &self.combined))
        };
        metrics.iter().filter_map(figure).collect()
    }

    fn by_instance(&mut self, metric: &Named) -> Option<HeatMap> {
        let (title, unit) = self.describe(metric)?;
        let query = MetricQuery {
            name: Some(metric.name.clone()),
            role: metric.role_type.clone(),
            span: None,
            combined: false,
            ..self.query.clone()
        };
        let cells = self.monitor.series(&query, self.now);
        Some(HeatMap { title, unit, cells })
    }

    /// Absent if none of its metrics is defined.
    fn tab(&mut self, tab: &Tab) -> Option<SummaryTab> {
        let figures = self.figures(&tab.metrics);
        let charts = Vec::from_iter(tab.charts.iter().filter_map(|chart| {
            let lines = self.figures(&chart.metrics);
            let titles = Vec::from_iter(lines.iter().map(|line| line.title.as_str()));
            Some(Chart {
                title: titles.join(" / "),
                unit: lines.first()?.unit,
                lines,
            })
        }));
        let tables = tab.table.iter().chain(&tab.roles);
        let tables = Vec::from_iter(tables.filter_map(|metric| self.by_instance(metric)));
        let title = self.texts.tab_title(&tab.tab_title);
        let is_empty = figures.is_empty() && charts.is_empty() && tables.is_empty();
        (!is_empty).then(|| SummaryTab {
            title: title.unwrap_or(&tab.tab_title).to_owned(),
            figures,
            charts,
            tables,
        })
    }

    /// A chart for each metric, with a line for each role type.
    fn processes(&self) -> SummaryTab {
        let by_role = Vec::from_iter(self.pack.role_types().map(|role| {
            let query = MetricQuery {
                name: Some("process_*".to_owned()),
                role: Some(role.clone()),
                ..self.query.clone()
            };
            (role, self.monitor.series(&query, self.now))
        }));
        let charts = PROCESS_METRICS.iter().filter_map(|(metric, title)| {
            let unit = metric.meaning.unit;
            let measured = by_role.iter().filter(|(_, series)| !series.is_empty());
            let lines =
                measured.map(|(role, all)| figure(role.to_string(), metric.name, unit, all));
            let (title, lines) = (self.say(*title).to_owned(), Vec::from_iter(lines));
            (!lines.is_empty()).then_some(Chart { title, unit, lines })
        });
        SummaryTab {
            title: self.say(PROCESSES_TAB).to_owned(),
            figures: Vec::new(),
            charts: charts.collect(),
            tables: Vec::new(),
        }
    }
}

fn figure(title: String, name: &str, unit: Unit, among: &[Series]) -> Figure {
    let series = among.iter().find(|series| series.name == name);
    Figure {
        title,
        name: name.to_owned(),
        unit,
        value: series.and_then(|series| series.value),
        points: series.map_or_else(Vec::new, |series| series.points.clone()),
    }
}
