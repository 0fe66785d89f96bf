//! The logs of roles, searched and followed across hosts.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};

use howdah_protocol::error::Problem;
use howdah_protocol::log::{LineFilter, LogLevel, LogPage, LogQuery, RoleLine};
use howdah_protocol::status::ServiceStatus;

use crate::prelude::*;

const MOST_LINES: usize = 500;
const LEAST_LINES_OF_A_ROLE: usize = 20;
const MOST_GAPS_NAMED: usize = 3;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/logs", get(show))
}

#[derive(Template)]
#[template(path = "logs.html")]
struct Logs<'a> {
    fields: &'a Fields,
    query: &'a LogQuery,
    services: &'a [ServiceStatus],
    /// Absent until something has been chosen.
    reading: Option<Result<Reading, Problem>>,
    /// A search reads whole logs, so it is not repeated unasked.
    is_followed: bool,
}

struct Reading {
    lines: Vec<Line>,
    warnings: Vec<String>,
}

struct Line {
    /// The same from one refresh to the next, so that the line stays where it is read.
    id: String,
    source: String,
    class: &'static str,
    /// Every second one is what was searched for.
    pieces: Vec<String>,
}

async fn show(visit: Visit, fields: Fields) -> Reply<Page> {
    let mut query = LogQuery {
        cluster: fields.parse("cluster")?,
        service: fields.parse("service")?,
        role: fields.parse("role")?,
        host: fields.parse("host")?,
        search: fields.parse("q")?,
        regex: fields.get("regex").is_some(),
        level: fields.parse("level")?,
        ..LogQuery::default()
    };
    let services = visit.control.service_statuses(&visit.user, None).await?;
    query.tail =
        Some((MOST_LINES / count_roles(&services, &query).max(1)).max(LEAST_LINES_OF_A_ROLE));
    let is_search = query.search.is_some() || query.level.is_some();
    let mut reading = None;
    if is_search || query.service.is_some() || query.role.is_some() || query.host.is_some() {
        let page = visit.control.logs(&visit.user, query.clone()).await;
        reading = Some(
            page.map(|page| Reading::of(page, &query))
                .map_err(Problem::from),
        );
    }
    let logs = Logs {
        fields: &fields,
        query: &query,
        services: &services,
        reading,
        is_followed: fields.get("follow").map_or(!is_search, |wish| wish == "on"),
    };
    Ok(Page::new(Section::Logs, t("Logs", "日志"), &logs))
}

fn chosen<'a>(
    services: &'a [ServiceStatus],
    query: &LogQuery,
) -> impl Iterator<Item = &'a ServiceStatus> {
    services.iter().filter(|service| {
        query
            .cluster
            .as_ref()
            .is_none_or(|it| *it == service.cluster)
            && query.service.as_ref().is_none_or(|it| *it == service.name)
    })
}

fn count_roles(services: &[ServiceStatus], query: &LogQuery) -> usize {
    let roles = chosen(services, query).flat_map(|service| &service.roles);
    let roles = roles.filter(|role| {
        query.role.as_ref().is_none_or(|it| *it == role.role_type)
            && (query.host.as_ref()).is_none_or(|it| role.host.matches(it.as_str()))
    });
    roles.count()
}

impl Logs<'_> {
    fn choices(&self) -> Vec<ui::Field> {
        let value = |name| self.fields.get(name).unwrap_or_default();
        let select = |name, label| {
            ui::Field::select(name, label)
                .option("", t("All", "全部"))
                .value(value(name))
        };
        let clusters = BTreeSet::from_iter(self.services.iter().map(|it| &it.cluster));
        let services = BTreeSet::from_iter(self.services.iter().map(|it| &it.name));
        let roles = chosen(self.services, self.query).flat_map(|service| &service.roles);
        let roles = BTreeSet::from_iter(roles.map(|role| &role.role_type));
        let cluster =
            (clusters.len() > 1).then(|| select("cluster", t("Cluster", "集群")).options(clusters));
        let others = [
            select("service", t("Service", "服务")).options(services),
            select("role", t("Role", "角色")).options(roles),
            ui::Field::text("host", t("Host", "主机"))
                .value(value("host"))
                .placeholder(t("All", "全部")),
            select("level", t("Level", "级别"))
                .option("warning", t("Warnings and errors", "警告与错误"))
                .option("error", t("Errors", "错误")),
        ];
        cluster.into_iter().chain(others).collect()
    }

    fn command(&self) -> Command {
        let mut command = Command::new("logs").args(&self.query.service);
        for name in ["cluster", "role", "host", "level"] {
            if let Some(value) = self.fields.get(name) {
                command = command.option(&format!("--{name}"), value);
            }
        }
        if let Some(search) = &self.query.search {
            command = command
                .option("--grep", search)
                .args(self.query.regex.then_some("--regex"));
        }
        command.args(self.is_followed.then_some("--follow"))
    }
}

impl Reading {
    fn of(mut page: LogPage, query: &LogQuery) -> Self {
        let named = page.gaps.iter().take(MOST_GAPS_NAMED).filter_map(|gap| {
            let (role, host, why) = (
                gap.subject.role.as_ref()?,
                gap.subject.host.as_ref()?,
                &gap.reason,
            );
            Some(say!(
                "The log of {role} on {host} cannot be read: {why}",
                "无法读取 {host} 上 {role} 的日志：{why}"
            ))
        });
        let mut warnings = Vec::from_iter(named);
        let rest = page.gaps.len() - warnings.len();
        warnings.extend(
            (rest > 0).then(|| say!("Nor can {rest} more.", "另有 {rest} 份日志无法读取。")),
        );
        let surplus = page.lines.len().saturating_sub(MOST_LINES);
        warnings.extend((page.more || surplus > 0).then(|| {
            let advice = t(
                "There is more than fits here. Choose fewer roles, or use the command below.",
                "日志过多，无法全部显示。请缩小角色范围，或使用下方命令。",
            );
            advice.to_owned()
        }));

        let search = LogQuery {
            level: None,
            ..query.clone()
        };
        let search = search.filter().unwrap_or_default();
        let mut seen: HashMap<u64, usize> = HashMap::new();
        let lines = page.lines.drain(surplus..).map(|line| {
            let hash =
                BuildHasherDefault::<DefaultHasher>::default().hash_one((line.id, &line.text));
            let count = seen
                .entry(hash)
                .and_modify(|count| *count += 1)
                .or_default();
            Line::new(format!("line-{hash:x}-{count}"), &line, query, &search)
        });
        Self {
            lines: lines.collect(),
            warnings,
        }
    }
}

impl Line {
    fn new(id: String, line: &RoleLine, query: &LogQuery, search: &LineFilter) -> Self {
        let source = [
            query.host.is_none().then_some(line.host.as_str()),
            query.service.is_none().then_some(line.service.as_str()),
            query.role.is_none().then_some(line.role_type.as_str()),
        ];
        Self {
            id,
            source: Vec::from_iter(source.into_iter().flatten()).join(" "),
            class: match LogLevel::of(&line.text) {
                Some(LogLevel::Error) => "bad",
                Some(LogLevel::Warning) => "warn",
                None => "",
            },
            pieces: search
                .split(&line.text)
                .into_iter()
                .map(String::from)
                .collect(),
        }
    }
}
