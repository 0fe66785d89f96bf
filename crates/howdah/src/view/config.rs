//! A service's settings and dependencies.

use std::fmt::Display;

use howdah_protocol::config::{
    ConfigDiff, ConfigVersion, DependencyChoice, Explanation, ItemDetails, LayerChange, LayerValue,
    Reach, ServiceConfig, SettingUse, ShownValue, ValueSource,
};
use howdah_protocol::plan::Change;

use super::plan::{marked, transition};
use super::{or_dash, some_of, time};
use crate::terminal::text::{Span, Text, bold, dim, plain, yellow};

const WRITE_ONLY: &str = "(write-only)";

pub(crate) fn settings(config: &ServiceConfig, full: bool) -> Text {
    let items =
        (config.items.iter()).map(|each| (each.item.name.clone(), Some(&each.item), &each.values));
    let free_keys = (config.free_keys.iter())
        .map(|key| (format!("{}/{}", key.file, key.name), None, &key.values));
    let (mut rows, mut text) = (Vec::new(), Text::default());
    for (name, item, values) in items.chain(free_keys) {
        let is_write_only = item.is_some_and(|item| !item.visibility.is_readable());
        let mut cells = Vec::from_iter(values.iter().map(|value| value_cells(value, full)));
        cells.extend(is_write_only.then(|| [plain("-"), plain("-"), dim(WRITE_ONLY)]));
        if full {
            let mut body = item.map(about).unwrap_or_default();
            body.append(Text::columns(cells));
            text.paragraph(Text::of([bold(name)]));
            text.append(body.indented());
        } else {
            let named = |[host, source, value]: [Span; 3]| [plain(&name), host, source, value];
            rows.extend(cells.into_iter().map(named));
        }
    }
    match full {
        true => text,
        false => Text::table(["SETTING", "HOST", "FROM", "VALUE"], rows),
    }
}

fn value_cells(value: &ShownValue, full: bool) -> [Span; 3] {
    let layer = match value.source {
        ValueSource::Recommendation => "pack",
        ValueSource::Service => "service",
        ValueSource::RoleGroup => "role group",
        ValueSource::HostGroup => "host group",
        ValueSource::Host => "host",
    };
    let source = match &value.edited_by {
        Some(user) => format!("{layer}, edited by {user}"),
        None => layer.to_owned(),
    };
    let text = match &value.recommended {
        Some(recommended) if full && *recommended != value.value => {
            format!("{} (recommended: {recommended})", value.value)
        }
        _ => value.value.clone(),
    };
    let mut place = value
        .host
        .as_ref()
        .map_or("all".into(), ToString::to_string);
    place.extend(value.role_group.iter().map(|group| format!(" ({group})")));
    [plain(place), plain(source), plain(text)]
}

fn about(item: &ItemDetails) -> Text {
    let description = item.description.iter().flat_map(|text| text.lines());
    let mut text: Text = description.map(|line| [plain(line)]).collect();
    let scope = item.scope.as_ref().map_or("every role".to_owned(), some_of);
    text.line([dim(format!("{}, for {scope}", item.value_type))]);
    text
}

pub(crate) fn history(versions: &[ConfigVersion]) -> Text {
    let mut text = Text::default();
    for each in versions {
        text.paragraph(version(each));
    }
    text
}

fn version(version: &ConfigVersion) -> Text {
    let job = (version.job).map_or(String::new(), |job| format!("  job {job}"));
    let mut text = Text::of([
        bold(format!("Version {}", version.number)),
        plain(format!("  by {}", version.user)),
        dim(format!("  {}{job}", time(version.created_at))),
    ]);
    let note = version.note.iter().flat_map(|note| note.lines());
    text.append(Text::from_iter(note.map(|line| [plain(line)])).indented());
    text.append(changes(&version.changes).indented());
    text
}

pub(crate) fn diff(
    ConfigDiff {
        from,
        to,
        changes: all,
    }: &ConfigDiff,
) -> Text {
    match all.is_empty() {
        true => Text::of([plain(format!("Versions {from} and {to} do not differ."))]),
        false => {
            let mut text = Text::of([bold(format!("From version {from} to {to}"))]);
            text.append(changes(all).indented());
            text
        }
    }
}

fn changes(changes: &[LayerChange]) -> Text {
    Text::columns(changes.iter().map(|LayerChange { key, old, new }| {
        let change = match (old, new) {
            (None, _) => Change::Add,
            (_, None) => Change::Remove,
            _ => Change::Update,
        };
        let file = (key.file.as_ref()).map_or(String::new(), |file| format!("{file}/"));
        let name = format!("{file}{}{}", key.name, key.reach().phrase());
        [marked(change, name), transition(old, new)]
    }))
}

pub(crate) fn explanation(found: &Explanation) -> Text {
    let mut text = Text::of([bold(format!("{} {}", found.service, found.name))]);
    let free_key = (found.file.iter()).map(|file| [dim(format!("A free key of {file}"))]);
    text.append((found.item.as_ref().map_or(free_key.collect(), about)).indented());
    let values = found.values.iter().map(|value| value_cells(value, true));
    text.section("In effect", Text::columns(values));

    let mut layers = Vec::from_iter(found.layers.iter().map(layer));
    let template = (found.item.as_ref()).and_then(|item| item.recommend_expression.as_ref());
    layers.extend(template.map(|it| [plain("pack"), dim("its recommendation"), plain(it.trim())]));
    text.section("Set in, the strongest first", Text::columns(layers));
    let mut uses = Text::default();
    for each in &found.uses {
        uses.append(setting_use(each));
    }
    if uses.is_empty() {
        uses.line([plain("No file or role of this cluster")]);
    }
    text.section("Used by", uses);
    text.section(
        "Last change",
        found.last_change.as_ref().map(version).unwrap_or_default(),
    );
    text
}

fn layer(layer: &LayerValue) -> [Span; 3] {
    let reach = match layer.key.reach() {
        Reach::Service => "service".to_owned(),
        Reach::RoleGroup(name) => format!("role group {name}"),
        Reach::HostGroup(name) => format!("host group {name}"),
        Reach::Host(host) => format!("host {host}"),
    };
    let editor = (layer.edited_by.as_ref()).map(|user| format!("edited by {user}"));
    let origin = or_dash(editor.as_ref().or(layer.place.as_ref()));
    [plain(reach), dim(origin), plain(&layer.value)]
}

fn setting_use(each: &SettingUse) -> Text {
    let (service, role, hosts) = (&each.service, &each.role_type, some_of(&each.hosts));
    let mut text = Text::of([
        plain(format!("{service} {role} on {hosts}")),
        dim(match each.restarts {
            true => "  a change restarts it",
            false => "  a change does not restart it",
        }),
    ]);
    let parts = (each.files.iter().map(String::as_str))
        .chain(
            each.launch
                .then_some("its command, environment, ports or probe"),
        )
        .chain(each.steps.then_some("a step of its jobs"));
    text.append(Text::from_iter(parts.map(|part| [plain(part)])).indented());
    if !each.stale.is_empty() {
        let hosts = some_of(&each.stale);
        let caveat = format!("Stale on {hosts}, so it may still run with an earlier value");
        text.append(Text::of([yellow(caveat)]).indented());
    }
    text
}

pub(crate) fn dependencies(choices: &[DependencyChoice]) -> Text {
    let row = |choice: &DependencyChoice| {
        [
            plain(&choice.dependency.name),
            plain(or_dash(choice.chosen.as_ref())),
            plain(if choice.dependency.optional {
                "yes"
            } else {
                "no"
            }),
            plain(some_of(&choice.candidates)),
        ]
    };
    let headings = ["DEPENDENCY", "CHOSEN", "OPTIONAL", "CANDIDATES"];
    Text::table(headings, choices.iter().map(row))
}

pub(crate) fn unchanged(subject: &impl Display) -> Text {
    Text::of([plain(format!("No changes to {subject}."))])
}
