//! What a resource has, and who says so.

use howdah_model::Term;
use howdah_model::query::Query;
use howdah_protocol::directory::{Capability, Origin, ResourceName, ResourceView};

use super::{EDITOR, resource_url, url_about, view_of};
use crate::prelude::*;

/// The page that it is on has more to show, so a failure takes only its own place.
pub(in crate::pages) async fn widget(
    visit: &Visit,
    resource_type: &str,
    id: impl ToString,
) -> Html {
    match view_of(visit, &ResourceName::new(resource_type, id.to_string())).await {
        Ok(view) => of(&view),
        Err(failure) => ui::problem(&failure.into_problem()),
    }
}

pub(super) fn of(view: &ResourceView) -> Html {
    let is_fact = |it: &&Capability| it.origin == Origin::Fact;
    let (facts, mut others): (_, Vec<_>) = view.capabilities.iter().partition(is_fact);
    others.sort_by_key(|it| it.origin == Origin::Howdah);
    Html::of(&Widget {
        view,
        editor: url_about(EDITOR, &view.resource),
        facts,
        others,
    })
}

#[derive(Template)]
#[template(path = "tagging/widget.html")]
struct Widget<'a> {
    view: &'a ResourceView,
    editor: String,
    facts: Vec<&'a Capability>,
    others: Vec<&'a Capability>,
}

#[derive(Template)]
#[template(path = "tagging/capability.html")]
struct Row<'a> {
    key: Html,
    /// Each leads to all that have it.
    values: Vec<Html>,
    origin: &'static str,
    groups: Vec<Html>,
    fixed: Option<&'a str>,
}

impl Widget<'_> {
    fn row(&self, capability: &Capability) -> Html {
        let Capability { key, value, .. } = capability;
        let link = |Term { key: inner, text }: Term<'_>| {
            let text = text?;
            let url = ui::search_url(Query::equals(&*inner, &*text));
            let label = match inner.strip_prefix(&format!("{key}:")) {
                Some(field) => format!("{field}: {text}"),
                None if text.trim().is_empty() => format!("{text:?}"),
                None => text.into_owned(),
            };
            Some(ui::link(label, url))
        };
        let terms = Term::all_of(key, value).into_iter();
        Html::of(&Row {
            key: match value.is_null() {
                true => ui::link(key, ui::search_url(Query::Has(key.clone()))),
                false => Html::text(key),
            },
            values: terms.filter_map(link).collect(),
            origin: match capability.origin {
                Origin::Fact => t("Agent", "代理"),
                Origin::Publisher => t("Its service", "所属服务"),
                Origin::Group => t("Group", "主机组"),
                Origin::Tag => t("Tag", "标签"),
                Origin::File => t("Cluster file", "集群文件"),
                Origin::Howdah => "Howdah",
            },
            groups: self.groups_behind(capability),
            fixed: capability.fixed.as_deref(),
        })
    }

    /// Links to the host groups that it comes from, or that it names.
    fn groups_behind(&self, capability: &Capability) -> Vec<Html> {
        let mut all = self.view.capabilities.iter();
        let cluster = all.find(|it| it.key == "cluster");
        let Some(cluster) = cluster.and_then(|it| it.value.as_str()) else {
            return Vec::new();
        };
        let names_them = capability.key == "group" && capability.origin == Origin::Howdah;
        let named = (capability.value.as_array().filter(|_| names_them)).into_iter();
        let named = named.flatten().filter_map(|name| name.as_str());
        let link = |name| {
            let group = ResourceName::new("host-group", format!("{cluster}/{name}"));
            ui::link(name, resource_url(&group))
        };
        let sources = capability.groups.iter().map(String::as_str);
        sources.chain(named).map(link).collect()
    }
}
