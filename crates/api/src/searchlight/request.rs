//! The body of a search.

use howdah_model::query::Query;
use howdah_protocol::dictionary::brief;
use howdah_protocol::search::{MAX_FACET_LIMIT, SearchRequest};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::dsl::{self, items_of, only_entry, options_of, texts_of};
use super::hits::Layout;
use super::{Read, fields};

/// Elasticsearch's, for hits and for buckets.
const USUAL_SIZE: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Request {
    query: Option<Value>,
    #[serde(rename = "type")]
    types: Value,
    #[serde(alias = "size")]
    limit: Option<usize>,
    #[serde(alias = "from")]
    offset: Option<usize>,
    sort: Value,
    #[serde(rename = "_source")]
    source: Value,
    highlight: Option<Value>,
    #[serde(alias = "aggs")]
    aggregations: Option<Map<String, Value>>,
    pub all_projects: Option<bool>,
}

pub(super) struct Asked {
    pub query: Query,
    /// All but the query. It has a facet for each aggregation.
    pub search: SearchRequest,
    pub aggregations: Vec<Aggregation>,
    pub layout: Layout,
}

pub(super) struct Aggregation {
    pub name: String,
    pub size: usize,
    key: String,
}

impl Request {
    pub(super) fn translate(self) -> Read<Asked> {
        let aggregations = self.aggregations.iter().flatten();
        let aggregations = aggregations.map(|(name, body)| aggregation(name, body));
        let aggregations = aggregations.collect::<Read<Vec<_>>>()?;
        let query = self.query.as_ref().map(dsl::read).transpose()?;
        Ok(Asked {
            query: query.unwrap_or_default(),
            search: SearchRequest {
                query: String::new(),
                types: texts_of("type", &self.types)?,
                sort: sort_keys(&self.sort)?.join(","),
                offset: self.offset.unwrap_or(0),
                limit: self.limit.unwrap_or(USUAL_SIZE),
                facets: aggregations.iter().map(|it| it.key.clone()).collect(),
                facet_limit: MAX_FACET_LIMIT,
            },
            aggregations,
            layout: Layout::read(&self.source, self.highlight.as_ref())?,
        })
    }
}

fn aggregation(name: &str, body: &Value) -> Read<Aggregation> {
    let name = name.to_owned();
    let terms = options_of(
        &format!("the aggregation `{}`", brief(&name)),
        body,
        &["terms"],
    )?;
    let terms = terms.get("terms").unwrap_or(&Value::Null);
    let options = options_of("`terms`", terms, &["field", "size"])?;
    let field = options.get("field").and_then(Value::as_str);
    let size = match options.get("size").map(Value::as_u64) {
        None => USUAL_SIZE,
        Some(Some(0)) => MAX_FACET_LIMIT,
        Some(Some(size)) if size <= MAX_FACET_LIMIT as u64 => size as usize,
        Some(_) => return Err(format!("the `size` of `terms` is 0 to {MAX_FACET_LIMIT}")),
    };
    let key = fields::facet_of(field.ok_or("`terms` needs a `field`")?).to_owned();
    Ok(Aggregation { name, size, key })
}

/// With no key the best score comes first, so `_score` needs none.
fn sort_keys(sort: &Value) -> Read<Vec<String>> {
    let mut keys = Vec::new();
    for item in items_of(sort) {
        let (field, mut order) = match item {
            Value::String(field) => (field.as_str(), &Value::Null),
            _ => only_entry("`sort`", item)?,
        };
        if order.is_object() {
            let options = options_of("`sort`", order, &["order", "unmapped_type"])?;
            order = options.get("order").unwrap_or(&Value::Null);
        }
        let sign = match order.as_str() {
            Some("desc") => "-",
            Some("asc") => "",
            None if order.is_null() => "",
            _ => {
                return Err(format!(
                    "the order of `{}` must be `asc` or `desc`",
                    brief(field)
                ));
            }
        };
        match field {
            "_doc" => {}
            "_score" if items_of(sort).len() == 1 && *order != "asc" => {}
            "_score" => return Err("`_score` can only be the one key of `sort`, best first".into()),
            _ => keys.push(format!("{sign}{}", fields::key_of(field))),
        }
    }
    Ok(keys)
}
