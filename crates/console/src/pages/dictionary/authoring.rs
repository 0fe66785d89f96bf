//! Creating, editing and deleting a namespace or one of its parts.

use std::sync::Arc;

use axum::http::Uri;
use axum::response::{IntoResponse as _, Response};
use howdah_protocol::dictionary::{
    DEFAULT_OWNER, Definition, Manner, Namespace, NamespaceEdit, NamespaceEntry, ObjectDefinition,
    Part, PartKind, Property, Required,
};
use howdah_protocol::error::Problem;
use serde::Deserialize;
use serde_json::{Value, json};

use super::forms::{self, NEEDED};
use super::inputs::{Input, Kind, edited};
use super::{PATH, namespace_url, page, resource_types, title_of};
use crate::pages::outage;
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/dictionary/edit/{kind}", get(show).post(save))
}

/// With no `part`, the form makes a new one.
pub(super) fn form_url(kind: &str, namespace: &str, object: &str, part: &str) -> String {
    let query = [("namespace", namespace), ("object", object), ("part", part)];
    ui::url(&format!("{PATH}/edit/{kind}"), query)
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Subject {
    Namespace,
    Property,
    Object,
    Tag,
    Association,
}

/// What a form is about.
struct Draft {
    /// Absent for a new namespace.
    entry: Option<Arc<NamespaceEntry>>,
    /// Absent for the namespace itself.
    kind: Option<PartKind>,
    /// That which a property is in.
    object: Option<ObjectDefinition>,
    /// Absent while it is new.
    name: Option<String>,
    inputs: Vec<Input>,
    before: Value,
}

#[derive(Template)]
#[template(path = "dictionary/form.html")]
struct Form<'a> {
    draft: &'a Draft,
    /// Each with the types of property for which it is shown.
    fields: Vec<(&'static str, ui::Field)>,
    problem: Option<&'a Problem>,
    back: String,
}

async fn show(visit: Visit, Path(subject): Path<Subject>, query: Fields) -> Reply<Page> {
    Ok(Draft::open(&visit, subject, &query).await?.page(None, None))
}

async fn save(
    visit: Visit,
    Path(subject): Path<Subject>,
    uri: Uri,
    form: Fields,
) -> Reply<Response> {
    let draft = Draft::open(&visit, subject, &Fields::of_query(&uri)).await?;
    let is_deleted = form.get("delete").is_some();
    let next = match is_deleted {
        true => draft.delete(&visit).await,
        false => draft.store(&visit, &form).await,
    };
    Ok(match next.map_err(Failure::into_problem) {
        Ok(next) => Redirect::to(&next).into_response(),
        Err(problem) => {
            let typed = (!is_deleted).then_some(&form);
            outage::refused(&problem, draft.page(typed, Some(&problem)))
        }
    })
}

impl Draft {
    async fn open(visit: &Visit, subject: Subject, query: &Fields) -> Reply<Self> {
        let (dictionary, user) = (visit.control.dictionary(), &visit.user);
        let (kind, inputs) = match subject {
            Subject::Namespace => return Self::of_namespace(visit, query).await,
            Subject::Property => {
                let is_in_an_object = query.raw("object").is_some();
                (PartKind::Property, forms::property(is_in_an_object))
            }
            Subject::Object => (PartKind::Object, forms::object()),
            Subject::Tag => (PartKind::Tag, forms::tag()),
            Subject::Association => {
                let known = Vec::from_iter(resource_types(&dictionary.namespaces(user)));
                (PartKind::Association, forms::association(known))
            }
        };
        let entry = dictionary.namespace(user, query.raw("namespace").unwrap_or_default())?;
        let namespace = &entry.definition;
        let object = query.raw("object").filter(|_| kind == PartKind::Property);
        let object = match object.map(|name| namespace.part(PartKind::Object, name)) {
            Some(Ok(Part::Object(object))) => Some(object),
            Some(Err(problem)) => return Err(problem.into()),
            _ => None,
        };
        let name = query.raw("part");
        let before = match (name, &object) {
            (None, _) => json!({}),
            (Some(name), None) => namespace.part(kind, name)?.to_json(),
            (Some(name), Some(object)) => {
                let property = object.properties.get(name);
                let mut before = json!(property.ok_or_else(|| namespace.lacks(kind, name))?);
                before["name"] = name.into();
                before[NEEDED] = object.required_keys().any(|key| key == name).into();
                before
            }
        };
        Ok(Self {
            entry: Some(entry),
            kind: Some(kind),
            object,
            name: name.map(String::from),
            inputs,
            before,
        })
    }

    async fn of_namespace(visit: &Visit, query: &Fields) -> Reply<Self> {
        let Visit { control, user, .. } = visit;
        let name = query.raw("namespace");
        let entry = (name.map(|name| control.dictionary().namespace(user, name))).transpose()?;
        let projects = control.access().projects(user).await?.into_iter();
        let mut owners = Vec::from_iter(
            (projects.map(|project| project.name))
                .filter(|name| visit.may(Action::Describe, &Resource::Project(name.clone())))
                .map(|name| name.to_string()),
        );
        owners.sort_by_key(|name| name != DEFAULT_OWNER);
        let definition = entry.as_ref().map(|it| it.definition.without_parts());
        Ok(Self {
            entry,
            kind: None,
            object: None,
            name: name.map(String::from),
            inputs: forms::namespace(&owners, visit.may(Action::Describe, &Resource::Server)),
            before: definition.map_or(json!({}), |definition| json!(definition)),
        })
    }

    /// Gives the page to go on to.
    async fn store(&self, visit: &Visit, form: &Fields) -> Reply<String> {
        let (dictionary, user) = (visit.control.dictionary(), &visit.user);
        let after = edited(&self.before, &self.inputs, form);
        let stored = match &self.entry {
            Some(entry) => {
                let edits = vec![self.edit(after)?];
                dictionary.edit(user, entry.name(), edits).await?
            }
            None => dictionary.create(user, read(after)?).await?,
        };
        Ok(namespace_url(stored.name()))
    }

    fn edit(&self, after: Value) -> Reply<NamespaceEdit> {
        let part = match (self.kind, &self.object) {
            (None, _) => return Ok(NamespaceEdit::Describe(Box::new(read::<Namespace>(after)?))),
            (_, Some(object)) => return Ok(replacing(self.with_property(object, read(after)?)?)),
            (Some(PartKind::Property), _) => Part::Property(Box::new(read(after)?)),
            (Some(PartKind::Object), _) => Part::Object(read(after)?),
            (Some(PartKind::Tag), _) => Part::Tag(read(after)?),
            (Some(PartKind::Association), _) => Part::Association(read(after)?),
        };
        Ok(match self.name.clone() {
            Some(name) => NamespaceEdit::Replace { name, with: part },
            None => NamespaceEdit::Add(part),
        })
    }

    fn with_property(
        &self,
        object: &ObjectDefinition,
        mut property: Property,
    ) -> Reply<ObjectDefinition> {
        let mut object = self.without_property(object);
        let name = property.name.take().unwrap_or_default();
        property
            .required
            .take_if(|it| *it == Required::Itself(true));
        if property.other.remove(NEEDED) == Some(Value::Bool(true)) {
            object.required.push(name.clone());
        }
        match object.properties.insert(name.clone(), property) {
            None => Ok(object),
            Some(_) => {
                let message = say!("the object has `{name}` already", "该对象已有 `{name}`");
                Err(Failure::new("conflict", message))
            }
        }
    }

    fn without_property(&self, object: &ObjectDefinition) -> ObjectDefinition {
        let mut object = object.clone();
        if let Some(name) = &self.name {
            object.properties.remove(name);
            object.required.retain(|key| key != name);
        }
        object
    }

    async fn delete(&self, visit: &Visit) -> Reply<String> {
        let (dictionary, user) = (visit.control.dictionary(), &visit.user);
        let nothing = || Failure::invalid(t("there is nothing to delete", "没有可删除的内容"));
        let (entry, name) = (self.entry.as_ref().zip(self.name.clone())).ok_or_else(nothing)?;
        let edit = match (self.kind, &self.object) {
            (None, _) => {
                dictionary.delete(user, &name).await?;
                return Ok(PATH.to_owned());
            }
            (_, Some(object)) => replacing(self.without_property(object)),
            (Some(kind), None) => NamespaceEdit::Remove { kind, name },
        };
        dictionary.edit(user, entry.name(), vec![edit]).await?;
        Ok(namespace_url(entry.name()))
    }

    fn title(&self) -> String {
        let (noun, chinese) = match self.kind {
            None => ("namespace", "命名空间"),
            Some(PartKind::Property) => ("property", "属性"),
            Some(PartKind::Object) => ("object", "对象"),
            Some(PartKind::Tag) => ("tag", "标签"),
            Some(PartKind::Association) => ("type of resource", "资源类型"),
        };
        match &self.name {
            Some(name) => say!("Edit {noun} {name}", "编辑{chinese} {name}"),
            None => say!("New {noun}", "新建{chinese}"),
        }
    }

    fn page(&self, typed: Option<&Fields>, problem: Option<&Problem>) -> Page {
        let field = |input: &Input| {
            let text = match typed {
                Some(form) => form.raw(input.path).unwrap_or_default().to_owned(),
                None => input.text_in(&self.before),
            };
            let error = problem.map(|problem| match input.kind {
                Kind::Name(_) if problem.code == "conflict" => problem.message.clone(),
                _ => ui::mistakes_about(problem, input.path),
            });
            let field = input.field(&text).error(error.unwrap_or_default());
            (input.types, field)
        };
        let back = (self.entry.as_ref()).map_or(PATH.to_owned(), |it| namespace_url(it.name()));
        let form = Form {
            draft: self,
            fields: self.inputs.iter().map(field).collect(),
            problem,
            back,
        };
        let mut page = page(self.title(), &form);
        if let Some(entry) = &self.entry {
            page = page.crumb(title_of(&entry.definition), &form.back);
        }
        match &self.object {
            Some(object) => page.crumb(&object.name, &form.back),
            None => page,
        }
    }
}

fn read<T: Definition>(value: Value) -> Reply<T> {
    Ok(T::read(value, Manner::Lenient)?.definition)
}

fn replacing(object: ObjectDefinition) -> NamespaceEdit {
    NamespaceEdit::Replace {
        name: object.name.clone(),
        with: Part::Object(object),
    }
}
