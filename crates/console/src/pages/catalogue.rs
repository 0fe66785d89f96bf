//! The packs from which services can be added.

use std::collections::BTreeMap;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse as _, Response};
use howdah_control::{StaticFile, WhichPack};
use howdah_model::{PackName, Version};
use howdah_protocol::config::Visibility;
use howdah_protocol::pack::{CatalogueEntry, DependencyDetails, PackDetails};
use howdah_protocol::plan::PackId;

use super::tagging;
use crate::prelude::*;

/// From the largest down.
const ICONS: [&str; 2] = ["icon-app", "icon-default"];

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/catalogue", get(list))
        .route("/console/catalogue/{pack}/{version}", get(show))
        .route("/console/catalogue/{pack}/{version}/{icon}", get(icon))
}

/// A pack's icon, or else its initial.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if let Some(url) = url %}<img class="emblem" src="{{ url }}" alt="" loading="lazy">{% else %}<span class="emblem" aria-hidden="true">{{ initial }}</span>{% endif %}"#
)]
struct Emblem<'a> {
    url: Option<String>,
    initial: &'a str,
}

pub(super) fn emblem(name: &PackName, icons: &[String], url: impl Fn(&str) -> String) -> Html {
    let best = (ICONS.into_iter()).find(|wanted| icons.iter().any(|icon| icon == wanted));
    Html::of(&Emblem {
        url: best.map(url),
        initial: &name.as_str()[..1],
    })
}

pub(super) fn listed_emblem(id: &PackId, icons: &[String]) -> Html {
    emblem(&id.name, icons, |icon| format!("{}/{icon}", url_of(id)))
}

pub(super) fn url_of(id: &PackId) -> String {
    let version = String::from_iter(form_urlencoded::byte_serialize(
        id.version.as_str().as_bytes(),
    ));
    format!(
        "/console/catalogue/{}/{}",
        id.name,
        version.replace('+', "%20")
    )
}

pub(super) fn image(file: StaticFile) -> Response {
    let headers = [
        (CONTENT_TYPE, file.media_type),
        (CACHE_CONTROL, "private, max-age=300"),
    ];
    (headers, file.bytes.to_vec()).into_response()
}

pub(super) fn title_of<'a>(id: &'a PackId, friendly_name: &'a Option<String>) -> &'a str {
    friendly_name.as_deref().unwrap_or(id.name.as_str())
}

pub(super) fn dependency_label(dependency: &DependencyDetails) -> String {
    let name = &dependency.name;
    (dependency.title.clone()).unwrap_or_else(|| say!("Depends on {name}", "依赖 {name}"))
}

/// Such as "optional, 3.8 to 3.9".
pub(super) fn dependency_terms(dependency: &DependencyDetails) -> String {
    let need = match dependency.optional {
        true => t("Optional", "可选"),
        false => t("Required", "必需"),
    };
    match (&dependency.min_version, &dependency.max_version) {
        (Some(min), Some(max)) if min == max => format!("{need} · {min}"),
        (Some(min), Some(max)) => format!("{need} · {min} – {max}"),
        (Some(min), None) => format!("{need} · ≥ {min}"),
        (None, Some(max)) => format!("{need} · ≤ {max}"),
        (None, None) => need.to_owned(),
    }
}

/// Those that belong to no product come last.
pub(super) fn by_product(entries: Vec<CatalogueEntry>) -> Vec<(String, Vec<CatalogueEntry>)> {
    let mut products: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in entries {
        let key = (entry.product.is_none(), entry.product.clone());
        products.entry(key).or_default().push(entry);
    }
    let name = |product: Option<String>| product.unwrap_or_else(|| t("Other", "其他").to_owned());
    (products
        .into_iter()
        .map(|((_, product), entries)| (name(product), entries)))
    .collect()
}

#[derive(Template)]
#[template(path = "catalogue.html")]
struct Catalogue {
    products: Vec<(String, Vec<CatalogueEntry>)>,
}

async fn list(visit: Visit, query: Fields) -> Reply<Page> {
    let mut entries = (visit.control.catalogue(&visit.user, language().of_packs())).await?;
    entries.retain(|entry| {
        let texts = [&entry.friendly_name, &entry.product, &entry.description];
        let texts = texts.into_iter().flatten().map(String::as_str);
        ui::matches(query.get("q"), texts.chain([entry.id.name.as_str()]))
    });
    let products = by_product(entries);
    let page = Page::new(
        Section::Catalogue,
        t("Catalogue", "服务目录"),
        &Catalogue { products },
    );
    Ok(page.actions(ui::link_button(
        t("Add services", "添加服务"),
        "/console/install",
    )))
}

#[derive(Template)]
#[template(path = "pack.html")]
struct Details<'a> {
    pack: &'a PackDetails,
    versions: ui::Tabs,
    capabilities: Html,
}

async fn show(visit: Visit, Path((name, version)): Path<(PackName, Version)>) -> Reply<Page> {
    let Visit { control, user, .. } = &visit;
    let which = WhichPack::Listed(PackId { name, version });
    let mut pack = (control.pack_details(user, &which, language().of_packs())).await?;
    (pack.items).retain(|item| item.visibility != Visibility::Indirect);
    let listed = control.packs(user).await?.into_iter().rev();
    let versions = (listed.filter(|other| other.id.name == pack.id.name))
        .fold(ui::Tabs::new(), |tabs, other| {
            tabs.tab(&other.id.version, url_of(&other.id), other.id == pack.id)
        });
    let PackId { name, version } = &pack.id;
    let version_field = format!("version.{name}");
    let fields = [
        ("pack", name.as_str()),
        (version_field.as_str(), version.as_str()),
    ];
    let add = ui::link_button(
        t("Add this service", "添加此服务"),
        ui::url("/console/install", fields),
    );
    let capabilities = tagging::widget(&visit, "pack", format!("{name}/{version}")).await;
    let title = title_of(&pack.id, &pack.friendly_name);
    let page = Page::new(
        Section::Catalogue,
        title,
        &Details {
            pack: &pack,
            versions,
            capabilities,
        },
    );
    Ok((page.crumb(t("Catalogue", "服务目录"), "/console/catalogue")).actions(add))
}

async fn icon(
    visit: Visit,
    Path((name, version, icon)): Path<(PackName, Version, String)>,
) -> Reply<Response> {
    let which = WhichPack::Listed(PackId { name, version });
    Ok(image(
        visit.control.pack_icon(&visit.user, &which, &icon).await?,
    ))
}
