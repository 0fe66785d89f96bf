//! One setting: where its value comes from, and what uses it.

use howdah_protocol::config::{Explanation, SettingKey};

use super::config::source_label;
use super::history::{changes, layer_label};
use super::{Service, Tab};
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/services/{sid}/setting", get(show).post(reveal))
}

#[derive(Template)]
#[template(path = "service/setting.html")]
struct Setting<'a> {
    service: &'a Service,
    setting: Explanation,
    pager: ui::Pager,
    /// Only in the answer to a request for it, which is audited.
    revealed: Option<String>,
}

impl Setting<'_> {
    fn may_reveal(&self) -> bool {
        self.service.may_change
            && (self.setting.item.as_ref()).is_some_and(|item| item.visibility.is_readable())
    }

    fn edit_url(&self) -> String {
        (self.service).url_with("/config", [("q", self.setting.name.as_str())])
    }
}

async fn show(visit: Visit, service: Service, query: Fields) -> Reply<Page> {
    page(&visit, &service, &query, None).await
}

async fn reveal(visit: Visit, service: Service, form: Fields) -> Reply<Page> {
    let item: String = form.require("name")?;
    let secret = visit
        .control
        .secret(&visit.user, &service.name, &item, form.get("host"));
    page(&visit, &service, &form, Some(secret.await?.value)).await
}

async fn page(
    visit: &Visit,
    service: &Service,
    fields: &Fields,
    revealed: Option<String>,
) -> Reply<Page> {
    let key = SettingKey {
        name: fields.require("name")?,
        file: fields.parse("file")?,
        ..SettingKey::default()
    };
    let language = language().of_packs().to_owned();
    let mut setting = visit
        .control
        .explain(&visit.user, &service.name, key, language)
        .await?;
    let pager;
    (setting.values, pager) = ui::paged(setting.values, fields)?;
    Ok(service.page(
        Tab::Config,
        &Setting {
            service,
            setting,
            pager,
            revealed,
        },
    ))
}
