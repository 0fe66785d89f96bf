//! The fields of each type with their values, and the buckets of an aggregation.

use std::cmp::Reverse;

use axum::Json;
use axum::extract::State;
use howdah_control::{Control, Seeker};
use howdah_model::query::Query as Condition;
use howdah_protocol::search::{
    Facet, FacetValue, KeyKind, MAX_FACET_LIMIT, MAX_FACETS, SearchRequest, SearchResults,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{TAGS, facet_of};
use super::scoped;
use crate::directory::names_in;
use crate::extract::{Query, Searcher};
use crate::{Failure, Reply};

const MOST_FIELDS: usize = 200;
/// Nearly every resource has a value of its own.
const WITHOUT_OPTIONS: [&str; 3] = ["id", "name", "description"];

/// Python's clients write a flag as `True`.
#[derive(Deserialize)]
pub(super) struct Parameters {
    #[serde(rename = "type")]
    types: Option<String>,
    limit_terms: Option<usize>,
    exclude_options: Option<String>,
    include_fields: Option<String>,
    all_projects: Option<String>,
}

fn flag(text: Option<&str>) -> Option<bool> {
    text.map(|text| text.eq_ignore_ascii_case("true"))
}

pub(super) async fn list(
    State(control): State<Control>,
    Searcher(seeker): Searcher,
    Query(parameters): Query<Parameters>,
) -> Reply<Value> {
    let seeker = scoped(
        seeker,
        flag(parameters.all_projects.as_deref()).unwrap_or(false),
    );
    let limit = match parameters.limit_terms {
        _ if flag(parameters.exclude_options.as_deref()) == Some(true) => None,
        None | Some(0) => Some(MAX_FACET_LIMIT),
        Some(limit) => Some(limit.min(MAX_FACET_LIMIT)),
    };
    let named = names_in(parameters.types.as_deref());
    let counted = count(
        &control,
        &seeker,
        &named,
        vec!["type".to_owned()],
        MAX_FACET_LIMIT,
    )
    .await?;
    let mut answer = json!({});
    for known in control.directory().types() {
        let (name, aliases) = (known.definition.name, known.definition.dictionary_types);
        let total = count_of(&counted, &name);
        let is_it = |it: &String| it.eq_ignore_ascii_case(&name) || aliases.first() == Some(it);
        if total == 0 && !named.is_empty() && !named.iter().any(is_it) {
            continue;
        }
        answer[&name] = json!({"doc_count": total});
        if flag(parameters.include_fields.as_deref()) != Some(false) {
            // Naming the type of a dead source would wait for it.
            answer[&name]["facets"] = match total {
                0 => json!([]),
                _ => facets_of(&control, &seeker, &name, limit).await?,
            };
        }
    }
    Ok(Json(answer))
}

fn count_of(counted: &SearchResults, resource_type: &str) -> u64 {
    let mut types = counted.facets.iter().flat_map(|facet| &facet.values);
    (types.find(|it| it.value == resource_type)).map_or(0, |it| it.count)
}

/// With no `limit` they have no options.
async fn facets_of(
    control: &Control,
    seeker: &Seeker,
    resource_type: &str,
    limit: Option<usize>,
) -> Result<Value, Failure> {
    let types = vec![resource_type.to_owned()];
    let mut keys = control.directory().keys(seeker, types.clone()).await?;
    keys.sort_by_key(|key| Reverse(key.count));
    let mut fields = vec![(TAGS.to_owned(), "string")];
    for key in keys.into_iter().take(MOST_FIELDS) {
        match (key.key.as_str(), key.kind) {
            ("type" | TAGS, _) | (_, KeyKind::Tag) => {}
            ("project", _) => fields.push(("project_id".to_owned(), "string")),
            (_, KeyKind::Text) => fields.push((key.key, "string")),
            (_, KeyKind::Number) => fields.push((key.key, "double")),
            (_, KeyKind::Boolean) => fields.push((key.key, "boolean")),
        }
    }
    fields.sort();
    let mut facets = Vec::new();
    for fields in fields.chunks(MAX_FACETS) {
        let keys = Vec::from_iter(fields.iter().map(|(name, _)| facet_of(name).to_owned()));
        let counted = count(control, seeker, &types, keys, limit.unwrap_or(0)).await?;
        for ((name, kind), counted) in fields.iter().zip(&counted.facets) {
            let mut facet = json!({"name": name, "type": kind});
            if limit.is_some() && !WITHOUT_OPTIONS.contains(&name.as_str()) {
                facet["options"] = counts_in(&counted.values);
            }
            facets.push(facet);
        }
    }
    Ok(facets.into())
}

async fn count(
    control: &Control,
    seeker: &Seeker,
    types: &[String],
    facets: Vec<String>,
    facet_limit: usize,
) -> Result<SearchResults, Failure> {
    let request = SearchRequest {
        types: types.to_vec(),
        limit: 0,
        facets,
        facet_limit,
        ..SearchRequest::default()
    };
    let counted = (control.directory()).search_for(seeker, Condition::default(), &request);
    Ok(counted.await?)
}

/// A value that the facet has omitted is taken for one resource's, which is the least.
pub(super) fn buckets(facet: &Facet, size: usize) -> Value {
    let (shown, others) = facet.values.split_at(size.min(facet.values.len()));
    json!({
        "doc_count_error_upper_bound": 0,
        "sum_other_doc_count": others.iter().map(|it| it.count).sum::<u64>() + facet.omitted,
        "buckets": counts_in(shown),
    })
}

fn counts_in(values: &[FacetValue]) -> Value {
    (values
        .iter()
        .map(|it| json!({"key": it.value, "doc_count": it.count})))
    .collect()
}
