//! The dictionary of capabilities. Names may hold any character, so they are in the query.

mod authoring;
mod forms;
mod inputs;
mod namespace;
mod providers;
mod transfer;

use std::collections::BTreeSet;
use std::sync::Arc;

use howdah_protocol::dictionary::{Namespace, NamespaceEntry, NamespaceSummary, Visibility};

use crate::prelude::*;

const PATH: &str = "/console/dictionary";

pub(super) fn routes() -> Routes {
    let routes = [
        namespace::routes(),
        authoring::routes(),
        transfer::routes(),
        providers::routes(),
    ];
    (routes.into_iter()).fold(Routes::new().route(PATH, get(list)), Routes::merge)
}

pub(super) fn namespace_url(name: &str) -> String {
    ui::url("/console/dictionary/namespace", [("namespace", name)])
}

pub(super) fn title_of(namespace: &Namespace) -> &str {
    let shown = namespace.display_name.as_deref();
    (shown.filter(|name| !name.trim().is_empty())).unwrap_or(&namespace.name)
}

impl ui::Badged for Visibility {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Public => (Tone::Good, t("Public", "公开")),
            Self::Private => (Tone::Quiet, t("Private", "私有")),
        }
    }
}

/// A page below the list.
fn page(title: impl ToString, body: &impl Template) -> Page {
    Page::new(Section::Dictionary, title, body).crumb(t("Dictionary", "能力字典"), PATH)
}

/// Whether there is anywhere that the user may write a namespace.
fn may_author(visit: &Visit) -> bool {
    let projects = visit.user.roles.keys().cloned().map(Resource::Project);
    (projects.chain([Resource::Server])).any(|scope| visit.may(Action::Describe, &scope))
}

fn resource_types(entries: &[Arc<NamespaceEntry>]) -> BTreeSet<String> {
    let associations = entries.iter().flat_map(|it| &it.definition.associations);
    associations.map(|it| it.name.clone()).collect()
}

#[derive(Template)]
#[template(path = "dictionary/list.html")]
struct List {
    types: BTreeSet<String>,
    chosen_type: String,
    namespaces: Vec<NamespaceSummary>,
    pager: ui::Pager,
}

async fn list(visit: Visit, query: Fields) -> Reply<Page> {
    let entries = visit.control.dictionary().namespaces(&visit.user);
    let chosen_type = query.raw("type").unwrap_or_default();
    let found = entries.iter().filter(|entry| {
        let namespace = &entry.definition;
        let own = [entry.name(), title_of(namespace), entry.provider.as_str()];
        let keys = namespace.all_properties().map(|(key, _)| key);
        let parts = keys.chain(namespace.tags.iter().map(|tag| &tag.name));
        let texts = parts.chain(&namespace.description).map(String::as_str);
        (chosen_type.is_empty() || namespace.association(chosen_type).is_some())
            && ui::matches(query.get("q"), texts.chain(own))
    });
    let (namespaces, pager) = ui::paged(found.map(|it| it.summary()).collect(), &query)?;
    let list = List {
        types: resource_types(&entries),
        chosen_type: chosen_type.to_owned(),
        namespaces,
        pager,
    };
    let may_manage = visit.may(Action::ManageServer, &Resource::Server);
    let may_author = may_author(&visit);
    let actions = [
        (may_manage, t("Providers", "提供方"), "providers"),
        (true, t("Export", "导出"), "export"),
        (may_author, t("Import", "导入"), "import"),
        (
            may_author,
            t("New namespace", "新建命名空间"),
            "edit/namespace",
        ),
    ];
    let actions = (actions.into_iter().filter(|(is_offered, ..)| *is_offered))
        .map(|(_, label, path)| ui::link_button(label, format!("{PATH}/{path}")));
    Ok(
        Page::new(Section::Dictionary, t("Dictionary", "能力字典"), &list)
            .actions(actions.collect()),
    )
}
