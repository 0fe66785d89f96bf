//! The form for a resource's tags: those that it has, and then all that the dictionary offers.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::Uri;
use axum::response::{IntoResponse as _, Response};
use howdah_protocol::dictionary::{Namespace, Property};
use howdah_protocol::directory::{Origin, ResourceView, TagRequest};
use howdah_protocol::error::Problem;
use serde_json::Value;

use super::changes::{Changes, value_of};
use super::inputs::Input;
use super::{resource_url, view_of, widget};
use crate::pages::dictionary::{namespace_url, title_of};
use crate::pages::outage;
use crate::prelude::*;

#[derive(Template)]
#[template(path = "tagging/editor.html")]
struct Editor<'a> {
    view: &'a ResourceView,
    definitions: BTreeMap<&'a str, Vec<&'a Property>>,
    /// A refused form, with what it asked for and why it was refused.
    form: &'a Fields,
    changes: Changes,
    problem: Option<&'a Problem>,
}

#[derive(Template)]
#[template(path = "tagging/row.html")]
struct Row<'a> {
    key: &'a str,
    property: Option<&'a Property>,
    is_required: bool,
    is_edited: bool,
    memo: Option<(String, String)>,
    field: ui::Field,
    /// Whether it is ticked, if the resource has the tag.
    removal: Option<bool>,
}

/// The rest of one namespace.
struct Shelf<'a> {
    namespace: &'a Namespace,
    groups: Vec<Group<'a>>,
    tags: Vec<&'a str>,
}

/// An object, or with no name the properties that stand alone.
struct Group<'a> {
    name: &'a str,
    description: Option<&'a str>,
    rows: Html,
}

impl<'a> Editor<'a> {
    fn page(view: &'a ResourceView, form: &'a Fields, problem: Option<&'a Problem>) -> Page {
        let mut definitions = BTreeMap::<&str, Vec<_>>::new();
        let namespaces = view.vocabulary.iter().map(|applied| &applied.definition);
        for (key, property) in namespaces.flat_map(Namespace::all_properties) {
            let known = definitions.entry(key).or_default();
            if !property.is_readonly() && !known.contains(&property) {
                known.push(property);
            }
        }
        let editor = Self {
            view,
            definitions,
            form,
            changes: Changes::read(form),
            problem,
        };
        below(view, t("Edit tags", "编辑标签"), &editor)
    }

    fn mistakes_about(&self, key: &str) -> String {
        (self.problem.map(|it| ui::mistakes_about(it, key))).unwrap_or_default()
    }

    /// Also those that a refused form had or lacked, so that none is folded away.
    fn keys_in_hand(&self) -> BTreeSet<&str> {
        let given = self.view.tags.keys().chain(self.changes.set.keys());
        let is_faulty =
            |key: &&str| self.form.get("key") != Some(*key) && !self.mistakes_about(key).is_empty();
        let faulty = self.definitions.keys().copied().filter(is_faulty);
        given.map(String::as_str).chain(faulty).collect()
    }

    fn rows_in_hand(&self) -> Html {
        let keys = self.keys_in_hand().into_iter();
        keys.map(|key| self.row(key, None, false)).collect()
    }

    fn row(&self, key: &str, property: Option<&Property>, is_required: bool) -> Html {
        let mut definitions = self.definitions.get(key).cloned().unwrap_or_default();
        definitions.sort_by_key(|other| Some(*other) != property);
        let input = Input {
            key,
            definitions,
            stored: self.view.tags.get(key),
            typed: self.changes.set.get(key),
        };
        let field = match input.typed {
            Some(Value::Null) if input.stored.is_none() => {
                let tick = ui::Field::checkbox("plain", key);
                tick.value(key).checked(true)
            }
            _ => input.field().hint(self.hint(&input)),
        };
        let is_removed = self.changes.unset.contains(key);
        Html::of(&Row {
            key,
            property: input.definitions.first().copied(),
            is_required,
            is_edited: input.typed.is_some() || is_removed,
            memo: input.memo(),
            field: field.error(self.mistakes_about(key)),
            removal: input.stored.map(|_| is_removed),
        })
    }

    fn hint(&self, input: &Input<'_>) -> String {
        let mut all = self.view.capabilities.iter();
        let other = all.find(|it| it.key == input.key && it.origin != Origin::Tag);
        let other = other.map(|it| {
            let value = ui::spelled(&it.value);
            (it.fixed.clone()).unwrap_or_else(|| say!("overrides `{value}`", "将覆盖 `{value}`"))
        });
        let own = Some(input.hint()).filter(|hint| !hint.is_empty());
        Vec::from_iter(own.into_iter().chain(other)).join(" · ")
    }

    fn shelves(&self) -> Vec<Shelf<'a>> {
        let in_hand = self.keys_in_hand();
        let rows = |properties: &BTreeMap<String, Property>, required: Vec<&String>| {
            let offered = properties.iter().filter(|(key, property)| {
                !in_hand.contains(key.as_str())
                    && !property.is_readonly()
                    && !self.view.only_plain_tags
            });
            Html::from_iter(
                offered.map(|(key, it)| self.row(key, Some(it), required.contains(&key))),
            )
        };
        let shelf = |namespace: &'a Namespace| {
            let mut groups = vec![Group {
                name: "",
                description: None,
                rows: rows(&namespace.properties, Vec::new()),
            }];
            groups.extend(namespace.objects.iter().map(|object| Group {
                name: &object.name,
                description: object.description.as_deref(),
                rows: rows(&object.properties, object.required_keys().collect()),
            }));
            groups.retain(|group| !group.rows.is_empty());
            let tags = namespace.tags.iter().map(|tag| tag.name.as_str());
            Shelf {
                namespace,
                groups,
                tags: tags.filter(|tag| !in_hand.contains(tag)).collect(),
            }
        };
        let applied = self.view.vocabulary.iter();
        let mut shelves = Vec::from_iter(applied.map(|it| shelf(&it.definition)));
        shelves.retain(|shelf| !shelf.groups.is_empty() || !shelf.tags.is_empty());
        shelves.sort_by_cached_key(|shelf| title_of(shelf.namespace).to_lowercase());
        shelves
    }

    fn free_fields(&self) -> Vec<ui::Field> {
        let typed = |name| self.form.raw(name).unwrap_or_default();
        let mistakes = self.form.get("key").map(|key| self.mistakes_about(key));
        let key = ui::Field::text("key", t("Key", "键")).value(typed("key"));
        let value = ui::Field::text("value", t("Value", "值"))
            .value(typed("value"))
            .placeholder(t("None, for a plain tag", "留空则为普通标签"));
        let mistakes = mistakes.unwrap_or_default();
        match self.view.only_plain_tags {
            true => vec![key.error(mistakes)],
            false => vec![key, value.error(mistakes)],
        }
    }
}

fn below(view: &ResourceView, title: &str, body: &impl Template) -> Page {
    Page::new(Section::None, title, body).crumb(&view.name, resource_url(&view.resource))
}

pub(super) async fn show(visit: Visit, query: Fields) -> Reply<Page> {
    let view = view_of(&visit, &query.require("resource")?).await?;
    Ok(Editor::page(&view, &Fields::default(), None))
}

#[derive(Template)]
#[template(path = "tagging/saved.html")]
struct Saved {
    is_changed: bool,
    warnings: Vec<String>,
    command: Option<Command>,
    widget: Html,
    back: String,
}

pub(super) async fn save(visit: Visit, uri: Uri, form: Fields) -> Reply<Response> {
    let resource = Fields::of_query(&uri).require("resource")?;
    let view = view_of(&visit, &resource).await?;
    let mut changes = Changes::read(&form);
    changes.keep_types(&view.tags);
    if form.get("key").or(form.get("value")).is_some() {
        let [key, value] = ["key", "value"].map(|name| form.get(name).unwrap_or_default());
        changes.set.insert(key.to_owned(), value_of(value));
    }
    if changes == Changes::default() {
        return Ok(Redirect::to(&resource_url(&resource)).into_response());
    }
    let request = TagRequest {
        resources: vec![resource.clone()],
        set: changes.set,
        unset: Vec::from_iter(changes.unset),
        ..TagRequest::default()
    };
    let command = command(&request);
    let tagged = match visit.control.directory().tag(&visit.user, request).await {
        Ok(tagged) => tagged,
        Err(error) => {
            let problem = Failure::from(error).into_problem();
            let page = Editor::page(&view, &form, Some(&problem));
            return Ok(outage::refused(&problem, page));
        }
    };
    let saved = Saved {
        is_changed: !tagged.changed.is_empty(),
        warnings: tagged.warnings,
        command,
        widget: widget::of(&view_of(&visit, &resource).await?),
        back: resource_url(&resource),
    };
    Ok(below(&view, t("Tags", "标签"), &saved).into_response())
}

/// Absent if a command line cannot name one of the keys.
fn command(request: &TagRequest) -> Option<Command> {
    let mut keys = request.set.keys().chain(&request.unset);
    if keys.any(|key| key.contains('=') || key.starts_with('-')) {
        return None;
    }
    // With a slash, a key alone would be taken for a resource.
    let word = |key: &String, value: &Value| match value.is_null() && !key.contains('/') {
        true => key.clone(),
        false => format!("{key}={}", ui::spelled(value)),
    };
    let set = request.set.iter().map(|(key, value)| word(key, value));
    let unset = request.unset.iter().map(|key| word(key, &Value::Null));
    let start = |words| Command::new(words).args(&request.resources);
    let commands = [
        (!request.set.is_empty()).then(|| start("tag set").args(set)),
        (!request.unset.is_empty()).then(|| start("tag unset").args(unset)),
    ];
    commands.into_iter().flatten().reduce(Command::then)
}
