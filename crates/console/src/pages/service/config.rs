//! A service's settings, as one form.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::Uri;
use axum::response::Response;
use howdah_model::{HostName, MASK};
use howdah_protocol::config::{
    EditRequest, ItemDetails, NewValue, SettingKey, ShownValue, ValueSource, Visibility,
};
use howdah_protocol::error::Problem;
use howdah_protocol::plan::NoRestart;

use super::{Service, Tab};
use crate::pages::outage::{self, SECRET};
use crate::prelude::*;

/// Of the hosts that have their own value, as many as a row names.
const SHOWN_OVERRIDES: usize = 3;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/services/{sid}/config", get(show).post(plan))
}

/// An item or a free key.
struct Row<'a> {
    /// In the names of its fields: `NAME`, or for a free key `FILE NAME`, with a tab between.
    key: String,
    name: &'a str,
    file: Option<&'a str>,
    item: Option<&'a ItemDetails>,
    /// The one that the form edits. Absent if each host has its own.
    value: Option<&'a ShownValue>,
    /// Those that hosts and role groups have in its place.
    others: Vec<&'a ShownValue>,
}

impl<'a> Row<'a> {
    fn new(
        name: &'a str,
        file: Option<&'a str>,
        item: Option<&'a ItemDetails>,
        values: &'a [ShownValue],
        host: Option<&str>,
    ) -> Self {
        let is_edited =
            |it: &&ShownValue| it.role_group.is_none() && it.host.is_some() == host.is_some();
        let value = values.iter().find(is_edited);
        let differs = |other: &&ShownValue| {
            value.is_none_or(|it| it.value != other.value || it.source != other.source)
        };
        Self {
            key: file.map_or(name.to_owned(), |file| format!("{file}\t{name}")),
            name,
            file,
            item,
            value,
            others: values.iter().filter(differs).collect(),
        }
    }

    fn is_secret(&self) -> bool {
        self.value.is_some_and(|value| value.secret)
            || self.item.is_some_and(|item| item.visibility.is_secret())
    }

    fn text(&self) -> &str {
        self.value.map_or("", |value| &value.value)
    }

    fn description(&self) -> &str {
        (self.item.and_then(|item| item.description.as_deref())).unwrap_or_default()
    }

    fn is_changed(&self) -> bool {
        let mut values = self.value.iter().chain(&self.others);
        values.any(|value| value.source != ValueSource::Recommendation)
    }

    fn placeholder(&self) -> &str {
        match self.value {
            _ if self.is_secret() => MASK,
            None if !self.others.is_empty() => t("Each host has its own", "各主机单独取值"),
            _ => "",
        }
    }
}

#[derive(Template)]
#[template(path = "service/config.html")]
struct Form<'a> {
    service: &'a Service,
    query: &'a Fields,
    /// What was sent, if it was refused.
    typed: &'a Fields,
    problem: Option<&'a Problem>,
    host: Option<&'a str>,
    rows: Vec<Row<'a>>,
    pager: ui::Pager,
}

impl Form<'_> {
    fn hosts(&self) -> ui::Field {
        let hosts = BTreeSet::from_iter(self.service.status.roles.iter().map(|it| &it.host));
        ui::Field::select("host", t("Values of", "取值范围"))
            .option("", t("The whole service", "整个服务"))
            .options(hosts)
            .value(self.host.unwrap_or_default())
    }

    fn groups(&self) -> Option<ui::Field> {
        let groups = &self.service.details.host_groups;
        let field = ui::Field::select("group", t("Set for", "应用于"))
            .option("", t("The whole service", "整个服务"));
        let field = field
            .options(groups)
            .value(self.typed.get("group").unwrap_or_default());
        (self.host.is_none() && !groups.is_empty()).then_some(field)
    }

    fn typed_for<'s>(&'s self, row: &'s Row<'_>) -> &'s str {
        (self.typed.raw(&format!("value.{}", row.key))).unwrap_or(row.text())
    }

    /// Whether the refused form had a secret here, which no page repeats.
    fn lost_secret(&self, row: &Row<'_>) -> bool {
        let typed = self.typed.raw(&format!("{SECRET}{}", row.key));
        typed.is_some_and(|secret| !secret.is_empty())
    }

    /// Whether the refused form changed it.
    fn was_edited(&self, row: &Row<'_>) -> bool {
        self.typed_for(row) != row.text() || self.lost_secret(row) || self.is_reset(row)
    }

    /// Absent if it is the value in the field.
    fn recommended<'s>(&'s self, row: &'s Row<'_>) -> Option<&'s str> {
        let recommended = row.value?.recommended.as_deref();
        recommended.filter(|it| *it != self.typed_for(row))
    }

    /// Whether it is set in the layer that the form edits.
    fn can_reset(&self, row: &Row<'_>) -> bool {
        let layer = self
            .host
            .map_or(ValueSource::Service, |_| ValueSource::Host);
        row.value.is_some_and(|value| value.source == layer)
    }

    fn is_reset(&self, row: &Row<'_>) -> bool {
        self.typed.all("reset").any(|key| key == row.key)
    }

    fn explanation_url(&self, row: &Row<'_>) -> String {
        let query = [("name", row.name), ("file", row.file.unwrap_or_default())];
        self.service.url_with("/setting", query)
    }

    fn host_url(&self, row: &Row<'_>, host: &HostName) -> String {
        (self.service).url_with("/config", [("host", host.as_str()), ("q", row.name)])
    }
}

pub(super) fn source_label(source: &ValueSource) -> &'static str {
    match source {
        ValueSource::Recommendation => t("Recommended", "推荐值"),
        ValueSource::Service => t("Set for the service", "服务级设置"),
        ValueSource::RoleGroup => t("Set for the role group", "角色组设置"),
        ValueSource::HostGroup => t("Set for a host group", "主机组设置"),
        ValueSource::Host => t("Set for the host", "主机级设置"),
    }
}

async fn show(visit: Visit, service: Service, query: Fields) -> Reply<Page> {
    page(&visit, &service, &query, &Fields::default(), None).await
}

async fn page(
    visit: &Visit,
    service: &Service,
    query: &Fields,
    typed: &Fields,
    problem: Option<&Problem>,
) -> Reply<Page> {
    let host = query.get("host");
    let config = (visit.control)
        .config(&visit.user, &service.name, host, language().of_packs())
        .await?;
    let items = (config.items.iter()).filter(|it| it.item.visibility != Visibility::Indirect);
    let items = items.map(|it| Row::new(&it.item.name, None, Some(&it.item), &it.values, host));
    let free = (config.free_keys.iter())
        .map(|it| Row::new(&it.name, Some(&it.file), None, &it.values, host));
    let rows = items.chain(free).filter(|row| {
        (query.get("changed").is_none() || row.is_changed())
            && ui::matches(
                query.get("q"),
                [row.key.as_str(), row.description(), row.text()],
            )
    });
    let (rows, pager) = ui::paged(rows.collect(), query)?;
    Ok(service.page(
        Tab::Config,
        &Form {
            service,
            query,
            typed,
            problem,
            host,
            rows,
            pager,
        },
    ))
}

async fn plan(visit: Visit, service: Service, uri: Uri, form: Fields) -> Reply<Response> {
    let query = Fields::of_query(&uri);
    let layer = SettingKey {
        host: query.parse("host")?,
        group: form.get("group").map(String::from),
        ..SettingKey::default()
    };
    let request = edits(&form, &layer);
    let problem = match command(&service, &request, &layer, &form) {
        Some(command) => {
            let planned = visit
                .control
                .plan_edit(&visit.user, &service.name, request)
                .await;
            match outage::review_or_ask(&visit, &form, planned, command) {
                Ok(answer) => return Ok(answer),
                Err(problem) => *problem,
            }
        }
        None => Problem::new(
            "invalid-request",
            t("You have changed no value.", "您没有修改任何值。"),
        ),
    };
    let page = page(&visit, &service, &query, &form, Some(&problem)).await?;
    Ok(outage::refused(&problem, page))
}

/// Only what differs from the page as it was shown, so that no one else's change is undone.
fn edits(form: &Fields, layer: &SettingKey) -> EditRequest {
    let key = |text: &str| {
        let (file, name) = text
            .split_once('\t')
            .map_or((None, text), |(file, name)| (Some(file), name));
        SettingKey {
            name: name.to_owned(),
            file: file.map(String::from),
            ..layer.clone()
        }
    };
    let unset = Vec::from_iter(form.all("reset").map(key));
    let shown = BTreeMap::from_iter(
        form.pairs()
            .filter_map(|(name, it)| Some((name.strip_prefix("was.")?, it))),
    );
    let mut set = Vec::new();
    let mut put = |key, value: &str, secret| {
        set.push(NewValue {
            key,
            value: value.to_owned(),
            secret,
        })
    };
    for (field, value) in form.pairs() {
        match (field.strip_prefix("value."), field.strip_prefix(SECRET)) {
            (Some(name), _) if shown.get(name) != Some(&value) => put(key(name), value, false),
            (_, Some(name)) if !value.is_empty() => put(key(name), value, true),
            _ => {}
        }
    }
    if let Some((file, name)) = form.get("newFile").zip(form.get("newKey")) {
        put(
            key(&format!("{file}\t{name}")),
            form.raw("newValue").unwrap_or_default(),
            false,
        );
    }
    set.retain(|new| !unset.contains(&new.key));
    EditRequest {
        set,
        unset,
        no_restart: NoRestart::All(form.get("noRestart").is_some()),
        allow_outage: outage::allowed(form),
        ..EditRequest::default()
    }
}

/// Absent if the request changes nothing. A secret has a command of its own, which asks for it.
fn command(
    service: &Service,
    request: &EditRequest,
    layer: &SettingKey,
    form: &Fields,
) -> Option<Command> {
    let mut calls: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for NewValue { key, value, secret } in &request.set {
        let arguments = calls
            .entry(("config set", &key.file, secret.then_some(&key.name)))
            .or_default();
        arguments.push(match secret {
            true => key.name.clone(),
            false => format!("{}={value}", key.name),
        });
    }
    for key in &request.unset {
        (calls.entry(("config unset", &key.file, None)).or_default()).push(key.name.clone());
    }
    let commands = calls.into_iter().map(|((words, file, _), arguments)| {
        let command = (service.command(words, arguments))
            .args(file.iter().flat_map(|file| ["--file", file]))
            .args(layer.host.iter().flat_map(|host| ["--host", host.as_str()]))
            .args(layer.group.iter().flat_map(|group| ["--group", group]))
            .args(form.get("noRestart").map(|_| "--no-restart"));
        outage::allowing(command, form)
    });
    commands.reduce(Command::then)
}
