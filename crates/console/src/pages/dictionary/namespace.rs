//! One namespace, with all that it defines.

use std::collections::BTreeMap;

use howdah_control::Dictionary;
use howdah_protocol::dictionary::{Namespace, NamespaceEntry, ObjectDefinition, Property};

use super::authoring::form_url;
use super::{page, title_of};
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/dictionary/namespace", get(show))
}

#[derive(Template)]
#[template(path = "dictionary/namespace.html")]
struct Details<'a> {
    entry: &'a NamespaceEntry,
    namespace: &'a Namespace,
    may_edit: bool,
}

#[derive(Template)]
#[template(path = "dictionary/properties.html")]
struct Properties<'a> {
    details: &'a Details<'a>,
    /// Empty for those that stand alone.
    object: &'a str,
    properties: &'a BTreeMap<String, Property>,
    required: Vec<&'a String>,
}

impl Details<'_> {
    /// A part's name, which leads those who may edit it to its form.
    fn name(&self, kind: &str, object: &str, part: &str) -> Html {
        match self.may_edit {
            true => ui::link(part, form_url(kind, &self.namespace.name, object, part)),
            false => Html::text(part),
        }
    }

    fn adder(&self, kind: &str, object: &str, label: &str) -> Html {
        match self.may_edit {
            true => ui::link(label, form_url(kind, &self.namespace.name, object, "")),
            false => Html::default(),
        }
    }

    fn own_properties(&self) -> Html {
        Html::of(&Properties {
            details: self,
            object: "",
            properties: &self.namespace.properties,
            required: Vec::new(),
        })
    }

    fn properties_of(&self, object: &ObjectDefinition) -> Html {
        Html::of(&Properties {
            details: self,
            object: &object.name,
            properties: &object.properties,
            required: object.required_keys().collect(),
        })
    }
}

impl Properties<'_> {
    fn is_required(&self, key: &str) -> bool {
        self.required.iter().any(|required| *required == key)
    }
}

async fn show(visit: Visit, query: Fields) -> Reply<Page> {
    let name = query.raw("namespace").unwrap_or_default();
    let entry = visit.control.dictionary().namespace(&visit.user, name)?;
    let details = Details {
        entry: &entry,
        namespace: &entry.definition,
        may_edit: Dictionary::may_edit(&visit.user, &entry),
    };
    let export = ui::url("/console/dictionary/export", [("namespace", name)]);
    let mut actions = vec![ui::link_button(t("Export", "导出"), export)];
    if details.may_edit {
        let form = form_url("namespace", name, "", "");
        actions.push(ui::link_button(t("Edit", "编辑"), form));
    }
    let mut badges = vec![entry.definition.visibility.badge()];
    if entry.definition.protected {
        badges.push(ui::badge(Tone::Quiet, t("Protected", "受保护")));
    }
    Ok(page(title_of(&entry.definition), &details)
        .beside(Html::from_iter(badges))
        .actions(Html::from_iter(actions)))
}
