//! Finding resources of every type.

pub(super) mod facets;

use std::collections::BTreeSet;

use howdah_model::query::Query;
use howdah_protocol::directory::ResourceName;
use howdah_protocol::search::{
    Document, Facet, Hit, MAX_OFFSET, SearchRequest, SearchResults, TAGS_FACET,
};

use self::facets::{both, condition};
use super::tagging::resource_url;
use crate::prelude::*;

const EXAMPLES: [&str; 4] = [
    "type:host cores>=16",
    "disk=ssd -rack:/r2",
    "type:service environment=production",
    "zookeeper OR has:retiring",
];
/// The others are folded away.
const OPEN_FACETS: usize = 6;
const MOST_CHIPS: usize = 6;
const LONGEST_CHIP: usize = 60;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/search", get(show))
}

#[derive(Template)]
#[template(path = "search.html")]
struct Search<'a> {
    text: &'a str,
    sort: &'a str,
    /// Each with its label.
    orders: Vec<(String, String)>,
    outcome: Html,
}

#[derive(Template)]
#[template(path = "search_results.html")]
struct Results<'a> {
    text: &'a str,
    sort: &'a str,
    query: Query,
    found: SearchResults,
    pager: ui::Pager,
}

async fn show(visit: Visit, fields: Fields) -> Reply<Page> {
    let text = fields.raw("q").unwrap_or_default();
    let sort = fields.get("sort").unwrap_or_default();
    let page = fields.parse("page")?.unwrap_or(1);
    let (hits, outcome) = match text.parse::<Query>() {
        Ok(query) => match Results::of(&visit, text, query, sort, page).await {
            Ok(results) => {
                let outcome = Html::of(&results);
                (results.found.hits, outcome)
            }
            Err(failure) => (Vec::new(), ui::problem(&failure.into_problem())),
        },
        Err(mistake) => (Vec::new(), ui::query_mistake(text, &mistake)),
    };
    let search = Search {
        text,
        sort,
        orders: orders(&hits, sort),
        outcome,
    };
    Ok(Page::new(Section::Search, t("Search", "搜索"), &search))
}

fn orders(hits: &[Hit], chosen: &str) -> Vec<(String, String)> {
    let usual = [
        ("", t("Best match first", "按相关度")),
        ("name", t("By name", "按名称")),
        ("type,name", t("By type", "按类型")),
    ];
    let mut orders = Vec::from(usual.map(|(keys, label)| (keys.to_owned(), label.to_owned())));
    let capabilities = hits.iter().flat_map(|hit| &hit.document.capabilities);
    let numbers = capabilities.filter(|(_, value)| value.is_number());
    for key in BTreeSet::from_iter(numbers.map(|(key, _)| key)) {
        orders.push((format!("-{key}"), say!("{key}, most first", "{key} 降序")));
        orders.push((key.clone(), say!("{key}, least first", "{key} 升序")));
    }
    if orders.iter().all(|(keys, _)| keys != chosen) {
        orders.push((chosen.to_owned(), chosen.to_owned()));
    }
    orders
}

impl<'a> Results<'a> {
    async fn of(
        visit: &Visit,
        text: &'a str,
        query: Query,
        sort: &'a str,
        page: usize,
    ) -> Reply<Self> {
        let (directory, seeker) = (visit.control.directory(), visit.seeker());
        let request = |offset| SearchRequest {
            query: text.to_owned(),
            sort: sort.to_owned(),
            offset,
            limit: ui::ROWS,
            ..SearchRequest::default()
        };
        let (asked, _) = ui::Pager::within(page, MAX_OFFSET);
        let mut found = directory.search(&seeker, &request(asked)).await?;
        let (offset, pager) = ui::Pager::within(page, MAX_OFFSET.min(found.total as usize));
        if offset != asked {
            found = directory.search(&seeker, &request(offset)).await?;
        }
        found.facets = facets::telling(visit, text, &found.hits).await?;
        Ok(Self {
            text,
            sort,
            query,
            found,
            pager,
        })
    }

    fn tally(&self) -> String {
        ui::count(self.found.total as usize, "resource", "个资源")
    }

    /// Each part of the query, with the URL of the search without it.
    fn filters(&self) -> Vec<(String, String)> {
        let demands = self.query.demands();
        Vec::from_iter(demands.iter().map(|demand| {
            let rest = Query::all(demands.iter().filter(|other| *other != demand).cloned());
            let rest = (!rest.demands().is_empty()).then(|| rest.to_string());
            let url = ui::with_query("q", rest.unwrap_or_default());
            (demand.to_string(), url)
        }))
    }

    fn facets(&self, are_folded: bool) -> Html {
        #[derive(Template)]
        #[template(path = "facet.html")]
        struct Narrowing<'a> {
            title: &'a str,
            /// Each with its count, and the URL of the search that also asks for it.
            values: Vec<(&'a str, u64, String)>,
            omitted: u64,
        }

        let narrowing = |facet: &Facet| {
            let values = facet.values.iter().map(|it| {
                let narrower = both(self.text, &condition(facet, &it.value).to_string());
                (it.value.as_str(), it.count, ui::with_query("q", narrower))
            });
            Html::of(&Narrowing {
                title: match facet.key.as_str() {
                    TAGS_FACET => t("Plain tags", "普通标签"),
                    key => key,
                },
                values: values.collect(),
                omitted: facet.omitted,
            })
        };
        let all = &self.found.facets;
        let (open, folded) = all.split_at(OPEN_FACETS.min(all.len()));
        let chosen = if are_folded { folded } else { open };
        chosen.iter().map(narrowing).collect()
    }

    /// What was asked about first, and then what tells it from the other hits.
    fn chips(&self, document: &Document) -> Vec<(String, String)> {
        let asked = self.query.conditions().into_iter().filter_map(Query::key);
        let sorted = self.sort.split(',').map(|key| key.trim_start_matches('-'));
        let all = &document.capabilities;
        let plain = all.iter().filter(|(_, value)| value.is_null());
        let plain = plain.map(|(key, _)| key.as_str());
        let telling = self.found.facets.iter().map(|facet| facet.key.as_str());
        let mut seen = BTreeSet::new();
        (asked.chain(sorted).chain(plain).chain(telling))
            .filter(|key| seen.insert(*key))
            .filter_map(|key| Some((key.to_owned(), listed(all.get(key)?))))
            .filter(|(_, text)| text.chars().count() <= LONGEST_CHIP)
            .take(MOST_CHIPS)
            .collect()
    }

    fn command(&self) -> Command {
        let command = Command::new("search");
        let sort = (!self.sort.is_empty()).then(|| format!("--sort={}", self.sort));
        let text = Some(self.text.trim()).filter(|text| !text.is_empty());
        let fence = text.filter(|text| text.starts_with('-')).map(|_| "--");
        command.args(sort).args(fence).args(text)
    }
}

fn listed(value: &serde_json::Value) -> String {
    match value.as_array() {
        Some(items) => Vec::from_iter(items.iter().map(ui::spelled)).join(", "),
        None => ui::spelled(value),
    }
}

fn url_of(document: &Document) -> String {
    resource_url(&ResourceName::new(&document.resource_type, &document.id))
}
