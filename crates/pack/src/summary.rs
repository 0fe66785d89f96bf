//! `resources/summary.json`, the layout of a service's summary page.

use howdah_model::yaml::{self, Yaml};
use howdah_model::{Diagnostics, Place, Severity};
use serde_json::Value;

use crate::Pack;
use crate::document::read_text;

const PATH: &str = "resources/summary.json";

impl Pack {
    /// Absent if the file is missing, empty or not JSON.
    pub fn summary(&self) -> Option<Value> {
        serde_json::from_str(&read_text(&self.source, PATH, &mut Diagnostics::default())?).ok()
    }
}

pub(crate) fn review(pack: &Pack, diagnostics: &mut Diagnostics) {
    let Some(text) = read_text(&pack.source, PATH, diagnostics) else {
        return;
    };
    let start = pack.place_of(PATH);
    if text.trim().is_empty() {
        diagnostics
            .warning(&start, "empty-file", "summary.json is empty")
            .hint("remove it");
    } else if let Err(error) = serde_json::from_str::<Value>(&text) {
        let place = Place {
            line: error.line() as u32,
            ..start
        };
        let message = format!("this is not valid JSON: {error}");
        diagnostics.warning(&place, "json-syntax", message);
    } else {
        // JSON is YAML, whose reader knows the place of each value, but no surrogate pairs.
        let text = text.replace("\\ud", "\\u0").replace("\\uD", "\\u0");
        yaml::read_public(&start.file, &text, Severity::Warning, diagnostics, check);
    }
}

fn check(page: Yaml<'_>) -> Option<()> {
    let fields = page.fields(&["summary", "statistics", "charts", "heatMap", "hint"])?;
    fields.each("summary", check_tab);
    fields.each("statistics", record(&["metricName", "title"]));
    fields.each("charts", record(&["metricName", "title", "type"]));
    let heat_map = record(&["metricName", "metricUnit", "roleType", "title"]);
    fields.optional("heatMap", heat_map);
    let hint = record(&["condition", "contentKey", "metricName", "type"]);
    fields.optional("hint", hint)
}

fn check_tab(tab: Yaml<'_>) -> Option<()> {
    let fields = tab.fields(&["tabTitle", "tabType", "charts", "metrics", "table", "roles"])?;
    let metric = record(&["name", "title"]);
    fields.each("metrics", metric);
    fields.each("charts", |chart| {
        let fields = chart.fields(&["metrics", "metricUnit", "metricType"])?;
        Some(fields.each("metrics", metric))
    });
    for key in ["table", "roles"] {
        fields.optional(key, |table| {
            let fields = table.fields(&["metricName", "items"])?;
            Some(fields.each("items", record(&["key", "title"])))
        });
    }
    (fields.required("tabType")?).choice(&[("SIMPLE", ()), ("TABLE", ()), ("ROLES", ())])
}

fn record(keys: &[&str]) -> impl Fn(Yaml<'_>) -> Option<()> + Copy {
    |value| value.fields(keys).map(drop)
}
