//! The versions of a service's settings, how two differ, and the way back to one.

use axum::response::Response;
use howdah_protocol::config::{
    ConfigDiff, ConfigVersion, LayerChange, Reach, RevertRequest, SettingKey,
};

use super::{Service, Tab};
use crate::pages::outage;
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/services/{sid}/history", get(show).post(revert))
}

#[derive(Template)]
#[template(path = "service/history.html")]
struct History<'a> {
    service: &'a Service,
    versions: Vec<ConfigVersion>,
    /// Absent on the pages of older ones.
    newest: Option<u32>,
    comparison: Option<ConfigDiff>,
    pager: ui::Pager,
}

impl History<'_> {
    fn is_newest(&self, version: &ConfigVersion) -> bool {
        self.newest == Some(version.number)
    }

    fn ends(&self) -> [ui::Field; 2] {
        let newest = self.versions.first().map_or(0, |version| version.number);
        let (from, to) = (self.comparison.as_ref())
            .map_or((newest.saturating_sub(1), newest), |it| (it.from, it.to));
        let field = |name, label, value| {
            let numbers = self.versions.iter().map(|version| version.number);
            (ui::Field::select(name, label).options(numbers))
                .option(0, t("Nothing set", "未设置任何值"))
                .value(value)
        };
        [
            field("from", t("From version", "起始版本"), from),
            field("to", t("To version", "目标版本"), to),
        ]
    }
}

pub(super) fn changes(changes: &[LayerChange]) -> Html {
    #[derive(Template)]
    #[template(path = "service/changes.html")]
    struct Changes<'a> {
        changes: &'a [LayerChange],
    }

    Html::of(&Changes { changes })
}

pub(super) fn layer_label(key: &SettingKey) -> String {
    match key.reach() {
        Reach::Service => t("whole service", "整个服务").to_owned(),
        Reach::RoleGroup(name) => say!("role group {name}", "角色组 {name}"),
        Reach::HostGroup(name) => say!("host group {name}", "主机组 {name}"),
        Reach::Host(host) => host.to_string(),
    }
}

async fn show(visit: Visit, service: Service, query: Fields) -> Reply<Page> {
    let Visit { control, user, .. } = &visit;
    let (before, limit) = (query.parse("before")?, ui::ROWS as u32 + 1);
    let mut versions = control
        .config_versions(user, &service.name, before, limit)
        .await?;
    let pager = ui::Pager::backwards(&mut versions, &query, |version| version.number);
    let comparison = match (query.parse("from")?, query.parse("to")?) {
        (None, None) => None,
        (from, to) => Some(control.config_diff(user, &service.name, from, to).await?),
    };
    let newest = (versions.first().filter(|_| before.is_none())).map(|version| version.number);
    Ok(service.page(
        Tab::History,
        &History {
            service: &service,
            versions,
            newest,
            comparison,
            pager,
        },
    ))
}

async fn revert(visit: Visit, service: Service, form: Fields) -> Reply<Response> {
    let version = form.require("version")?;
    let request = RevertRequest {
        version,
        allow_outage: outage::allowed(&form),
        no_restart: Default::default(),
    };
    let planned = visit
        .control
        .plan_revert(&visit.user, &service.name, request)
        .await;
    outage::review(
        &visit,
        &form,
        planned,
        service.command("config revert", [version]),
    )
}
