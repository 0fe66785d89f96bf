//! Elasticsearch's query DSL, as far as it has a meaning in [`Query`].

use std::slice;

use howdah_model::query::{Comparison, MAX_DEPTH, Query, Test};
use howdah_protocol::dictionary::brief;
use serde_json::{Map, Value};

use super::fields::Field;
use super::{Read, query_string};

const MAX_CONDITIONS: usize = 500;
const MAX_FIELDS: usize = 20;
const FORMS: &str = "match_all, match_none, term, terms, match, range, exists, prefix, wildcard, bool and query_string";
/// They do not change what is found.
const HARMLESS: [&str; 2] = ["boost", "_name"];

pub(super) fn read(dsl: &Value) -> Read<Query> {
    let query = clause(dsl, 1)?;
    match query.conditions().len() {
        ..=MAX_CONDITIONS => Ok(query),
        count => Err(format!(
            "the query comes to {count} conditions, and the limit is {MAX_CONDITIONS}"
        )),
    }
}

/// `should` only adds to the score, unless it `needs_one`.
pub(super) fn combined(
    mut must: Vec<Query>,
    mut should: Vec<Query>,
    must_not: Vec<Query>,
    needs_one: bool,
) -> Query {
    if !should.is_empty() {
        should.extend((!needs_one).then(Query::default));
        must.push(Query::any(should));
    }
    Query::all(
        must.into_iter()
            .chain(must_not.into_iter().map(Query::negated)),
    )
}

fn clause(dsl: &Value, depth: usize) -> Read<Query> {
    if depth > MAX_DEPTH {
        return Err(format!("a query nests at most {MAX_DEPTH} deep"));
    }
    let (form, body) = only_entry("a query", dsl)?;
    let what = &format!("`{}`", brief(form));
    match form {
        "match_all" => options_of(what, body, &[]).map(|_| Query::default()),
        "match_none" => options_of(what, body, &[]).map(|_| Query::any([])),
        "bool" => boolean(body, depth),
        "query_string" => string(body),
        "range" => range(body),
        "exists" => {
            let field = options_of(what, body, &["field"])?.get("field");
            Field::named(
                field
                    .and_then(Value::as_str)
                    .ok_or("`exists` needs a `field`")?,
            )
            .exists()
        }
        "term" => {
            let (field, value, _) = operand(what, body, &["value"])?;
            term(&field, value)
        }
        "terms" => match only_entry(what, body)? {
            (field, Value::Array(values)) => {
                let field = Field::named(field);
                let terms = values.iter().map(|value| term(&field, value));
                terms.collect::<Read<Vec<_>>>().map(Query::any)
            }
            _ => Err("`terms` takes a field with a list of values".to_owned()),
        },
        "match" => {
            let (field, value, operator) = operand(what, body, &["query", "operator"])?;
            Ok(field.words(&scalar(value)?, needs_all(operator)?))
        }
        "prefix" | "wildcard" => {
            let (field, value, _) = operand(what, body, &["value", "case_insensitive"])?;
            let rest = if form == "prefix" { "*" } else { "" };
            Ok(field.phrase(&(scalar(value)? + rest)))
        }
        _ => Err(format!(
            "the query form {what} is not supported: use {FORMS}"
        )),
    }
}

fn boolean(body: &Value, depth: usize) -> Read<Query> {
    let known = [
        "must",
        "filter",
        "should",
        "must_not",
        "minimum_should_match",
    ];
    let options = options_of("`bool`", body, &known)?;
    let clauses = |keys: &[&str]| {
        let items = keys
            .iter()
            .filter_map(|key| options.get(*key))
            .flat_map(items_of);
        (items.map(|item| clause(item, depth + 1))).collect::<Read<Vec<_>>>()
    };
    let must = clauses(&["must", "filter"])?;
    let least = options
        .get("minimum_should_match")
        .map(scalar)
        .transpose()?;
    let needs_one = match least.as_deref() {
        None | Some("0") => must.is_empty(),
        Some("1") => true,
        Some(_) => return Err("`minimum_should_match` is supported only as 0 or 1".to_owned()),
    };
    let (should, must_not) = (clauses(&["should"])?, clauses(&["must_not"])?);
    Ok(combined(must, should, must_not, needs_one))
}

fn string(body: &Value) -> Read<Query> {
    let known = [
        "query",
        "default_field",
        "fields",
        "default_operator",
        "allow_leading_wildcard",
        "analyze_wildcard",
        "lenient",
    ];
    let options = options_of("`query_string`", body, &known)?;
    let text = scalar(
        options
            .get("query")
            .ok_or("`query_string` needs a `query`")?,
    )?;
    let named = options.get("fields").or(options.get("default_field"));
    let names = texts_of("fields", named.unwrap_or(&Value::Null))?;
    if names.len() > MAX_FIELDS {
        return Err(format!(
            "`query_string` takes at most {MAX_FIELDS} `fields`"
        ));
    }
    // A boost may follow a name.
    let names = names.iter().filter_map(|name| name.split('^').next());
    let mut fields = Vec::from_iter(names.map(Field::named));
    fields.extend(fields.is_empty().then_some(Field::Every));
    query_string::read(&text, &fields, needs_all(options.get("default_operator"))?)
}

fn range(body: &Value) -> Read<Query> {
    let (field, bounds) = only_entry("`range`", body)?;
    let bounds = options_of("`range`", bounds, &["gt", "gte", "lt", "lte"])?;
    let field = Field::named(field);
    let mut parts = vec![field.exists()?];
    for (key, comparison) in [
        ("gt", Comparison::Greater),
        ("gte", Comparison::AtLeast),
        ("lt", Comparison::Less),
        ("lte", Comparison::AtMost),
    ] {
        if let Some(bound) = bounds.get(key).filter(|bound| !bound.is_null()) {
            parts.push(field.bounded(comparison, &scalar(bound)?)?);
        }
    }
    Ok(Query::all(parts))
}

fn term(field: &Field, value: &Value) -> Read<Query> {
    Ok(match (field, value.as_f64()) {
        (Field::Keyword(_), Some(number)) => field.test(&Test::Number(Comparison::Equal, number)),
        _ => field.term(&scalar(value)?),
    })
}

/// Reads `{FIELD: VALUE}`, or `{FIELD: {…}}` with the value under the first of `known`.
/// It also gives the option `operator`.
fn operand<'a>(
    what: &str,
    body: &'a Value,
    known: &[&str],
) -> Read<(Field, &'a Value, Option<&'a Value>)> {
    let (field, value) = only_entry(what, body)?;
    if !value.is_object() {
        return Ok((Field::named(field), value, None));
    }
    let options = options_of(what, value, known)?;
    let value = (options.get(known[0])).ok_or_else(|| format!("{what} needs a `{}`", known[0]))?;
    Ok((Field::named(field), value, options.get("operator")))
}

fn needs_all(operator: Option<&Value>) -> Read<bool> {
    let operator = operator.map(scalar).transpose()?;
    match operator.map(|it| it.to_lowercase()).as_deref() {
        None | Some("or") => Ok(false),
        Some("and") => Ok(true),
        Some(other) => Err(format!(
            "an operator is `and` or `or`, not `{}`",
            brief(other)
        )),
    }
}

fn scalar(value: &Value) -> Read<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!(
            "expected text, a number or a boolean, not {}",
            brief(value)
        )),
    }
}

/// One value stands for a list of it, and `null` for an empty one.
pub(super) fn items_of(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => slice::from_ref(one),
    }
}

pub(super) fn texts_of(key: &str, value: &Value) -> Read<Vec<String>> {
    let texts = items_of(value)
        .iter()
        .map(|it| it.as_str().map(String::from));
    (texts.collect::<Option<_>>()).ok_or_else(|| format!("`{key}` takes text, or a list of texts"))
}

pub(super) fn only_entry<'a>(what: &str, value: &'a Value) -> Read<(&'a str, &'a Value)> {
    let mut entries = Vec::from_iter(value.as_object().into_iter().flatten());
    // Alone, such a key is a field's name.
    if entries.len() > 1 {
        entries.retain(|(key, _)| !HARMLESS.contains(&key.as_str()));
    }
    match entries[..] {
        [(key, value)] => Ok((key.as_str(), value)),
        _ => Err(format!(
            "{what} is an object with one key, not {}",
            brief(value)
        )),
    }
}

/// An object whose keys are all `known`.
pub(super) fn options_of<'a>(
    what: &str,
    value: &'a Value,
    known: &[&str],
) -> Read<&'a Map<String, Value>> {
    let options = value.as_object();
    let options = options.ok_or_else(|| format!("{what} takes an object, not {}", brief(value)))?;
    let is_known = |key: &str| known.contains(&key) || HARMLESS.contains(&key);
    match options.keys().find(|key| !is_known(key)) {
        Some(key) if known.is_empty() => Err(format!("{what} does not take `{}`", brief(key))),
        Some(key) => Err(format!(
            "`{}` is not supported in {what}, which takes {}",
            brief(key),
            known.join(", ")
        )),
        None => Ok(options),
    }
}
