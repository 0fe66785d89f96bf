//! The parameters `limit`, `marker`, `sort_key` and `sort_dir`, and the links that keep them.

use std::num::IntErrorKind;

use howdah_protocol::dictionary::{Times, brief};

use super::answers::escaped;
use crate::Failure;

const MAX_LIMIT: usize = 1000;

/// A request's whole query, in its order.
pub(super) struct Parameters(pub Vec<(String, String)>);

/// How one kind of thing is listed.
pub(super) struct Listing {
    /// The `sort_key` that means its name.
    pub name_key: &'static str,
    pub usual_limit: usize,
}

pub(super) struct Row<'a, T> {
    pub name: &'a str,
    pub times: Times,
    /// One that a filter leaves out can still be the marker.
    pub is_wanted: bool,
    pub item: T,
}

pub(super) struct Page<T> {
    pub items: Vec<T>,
    /// The name of the last, if the page is full.
    pub marker: Option<String>,
}

impl Parameters {
    /// The last value of that name, unless it is empty.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(key, _)| key == name)?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn one_of(&self, name: &str, allowed: &[&str]) -> Result<Option<&str>, Failure> {
        match self.get(name) {
            Some(value) if !allowed.contains(&value) => Err(refusal(
                name,
                &format!("one of {}", allowed.join(", ")),
                value,
            )),
            value => Ok(value),
        }
    }

    /// Rows that tie stay in their order, or its reverse.
    pub(super) fn page<T>(
        &self,
        listing: &Listing,
        mut rows: Vec<Row<'_, T>>,
    ) -> Result<Page<T>, Failure> {
        let limit = self.limit()?.unwrap_or(listing.usual_limit);
        match self.one_of("sort_key", &["created_at", "updated_at", listing.name_key])? {
            None | Some("created_at") => rows.sort_by_key(|row| row.times.created_at),
            Some("updated_at") => rows.sort_by_key(|row| row.times.updated_at),
            Some(_) => rows.sort_by_key(|row| row.name),
        }
        if self.one_of("sort_dir", &["asc", "desc"])? != Some("asc") {
            rows.reverse();
        }
        if let Some(marker) = self.get("marker") {
            let seen = rows
                .iter()
                .position(|row| row.name == marker)
                .ok_or_else(|| {
                    let message = format!("the marker `{}` names nothing here", brief(marker));
                    Failure::new("not-found", message)
                })?;
            rows.drain(..=seen);
        }
        rows.retain(|row| row.is_wanted);
        rows.truncate(limit);
        let last = rows.last().filter(|_| rows.len() == limit);
        Ok(Page {
            marker: last.map(|row| row.name.to_owned()),
            items: rows.into_iter().map(|row| row.item).collect(),
        })
    }

    /// To the page after `marker`, or else to the first.
    pub(super) fn link(&self, path: &str, marker: Option<&str>) -> String {
        let given = self.0.iter().map(|(key, value)| (&**key, &**value));
        let pairs = (given.filter(|(key, _)| *key != "marker"))
            .chain(marker.map(|marker| ("marker", marker)))
            .map(|(key, value)| format!("{}={}", escaped(key), escaped(value)));
        match Vec::from_iter(pairs).join("&") {
            query if query.is_empty() => path.to_owned(),
            query => format!("{path}?{query}"),
        }
    }

    fn limit(&self) -> Result<Option<usize>, Failure> {
        let parse = |text: &str| match text.parse::<usize>() {
            Ok(limit) => Ok(limit.min(MAX_LIMIT)),
            Err(error) if *error.kind() == IntErrorKind::PosOverflow => Ok(MAX_LIMIT),
            Err(_) => Err(refusal("limit", "a whole number of 0 or more", text)),
        };
        self.get("limit").map(parse).transpose()
    }
}

fn refusal(name: &str, allowed: &str, value: &str) -> Failure {
    let message = format!("`{name}` must be {allowed}, not `{}`", brief(value));
    Failure::new("invalid-request", message)
}
