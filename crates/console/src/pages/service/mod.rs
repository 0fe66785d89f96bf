//! The pages of one service, and what they have in common.

mod client;
mod config;
mod dependencies;
mod history;
mod operations;
mod roles;
mod security;
mod setting;
mod summary;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Response;
use howdah_control::{ServiceName, WhichPack};
use howdah_model::{RoleId, RoleType, Sid};
use howdah_protocol::config::EditRequest;
use howdah_protocol::pack::{PackDetails, RoleDetails};
use howdah_protocol::service::ServiceDetails;
use howdah_protocol::status::ServiceStatus;
use serde::Deserialize;

use super::{catalogue, outage};
use crate::Console;
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    let routes = [
        summary::routes(),
        roles::routes(),
        config::routes(),
        setting::routes(),
        history::routes(),
        operations::routes(),
        security::routes(),
        client::routes(),
        dependencies::routes(),
    ];
    let own = Routes::new().route("/console/services/{sid}/icons/{icon}", get(icon));
    routes.into_iter().fold(own, Routes::merge)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tab {
    Summary,
    Roles,
    Config,
    History,
    Operations,
    Dependencies,
    Security,
    Client,
}

impl Tab {
    /// Each with its label and its path below the service's.
    fn all() -> [(Self, &'static str, &'static str); 8] {
        [
            (Self::Summary, t("Summary", "概要"), ""),
            (Self::Roles, t("Roles", "角色"), "/roles"),
            (Self::Config, t("Configuration", "配置"), "/config"),
            (Self::History, t("History", "配置历史"), "/history"),
            (Self::Operations, t("Operations", "操作"), "/operations"),
            (
                Self::Dependencies,
                t("Dependencies", "依赖"),
                "/dependencies",
            ),
            (Self::Security, t("Security", "安全"), "/security"),
            (Self::Client, t("Client", "客户端"), "/client"),
        ]
    }
}

/// The service in the path, with the cluster in the query.
struct Named(ServiceName);

impl FromRequestParts<Console> for Named {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, console: &Console) -> Reply<Self> {
        #[derive(Deserialize)]
        struct InPath {
            sid: Sid,
        }

        let Path(InPath { sid }) = Path::from_request_parts(parts, console).await?;
        let cluster = Fields::of_query(&parts.uri).parse("cluster")?;
        Ok(Self(ServiceName { cluster, sid }))
    }
}

pub(super) struct Service {
    /// With its cluster.
    pub name: ServiceName,
    status: ServiceStatus,
    details: ServiceDetails,
    pack: PackDetails,
    may_operate: bool,
    may_change: bool,
}

impl FromRequestParts<Console> for Service {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, console: &Console) -> Reply<Self> {
        let visit = Visit::from_request_parts(parts, console).await?;
        let Named(name) = Named::from_request_parts(parts, console).await?;
        let details = visit.control.service_details(&visit.user, &name).await?;
        let all = visit
            .control
            .service_statuses(&visit.user, Some(&details.cluster))
            .await?;
        let status = all.into_iter().find(|it| it.name == name.sid);
        let gone =
            || Failure::not_found(t("the service has just been removed", "该服务刚刚被移除"));
        Self::new(&visit, status.ok_or_else(gone)?, details).await
    }
}

impl Service {
    pub(super) async fn of(visit: &Visit, status: ServiceStatus) -> Reply<Self> {
        let details = visit
            .control
            .service_details(&visit.user, &name_of(&status))
            .await?;
        Self::new(visit, status, details).await
    }

    async fn new(visit: &Visit, status: ServiceStatus, details: ServiceDetails) -> Reply<Self> {
        let Visit { control, user, .. } = visit;
        let name = name_of(&status);
        let which = WhichPack::Of(name.clone());
        let cluster = Resource::Cluster {
            project: details.project.clone(),
            name: details.cluster.clone(),
        };
        Ok(Self {
            pack: (control.pack_details(user, &which, language().of_packs())).await?,
            may_operate: visit.may(Action::Operate, &cluster),
            may_change: visit.may(Action::Change, &cluster),
            name,
            status,
            details,
        })
    }

    /// Each role type that it has or could have, once for each role group that has it.
    pub(super) fn slots(&self) -> Vec<(&RoleDetails, Option<&str>)> {
        let mut slots = Vec::new();
        for role in &self.pack.role_details {
            let instances = self
                .status
                .roles
                .iter()
                .filter(|it| it.role_type == role.role_type);
            let mut groups = Vec::from_iter(instances.map(|it| self.group_of(it.id)));
            groups.sort_unstable();
            groups.dedup();
            groups.resize(groups.len().max(1), None);
            slots.extend(groups.into_iter().map(|group| (role, group)));
        }
        slots
    }

    pub(super) fn slot_title(&self, role_type: &RoleType, group: Option<&str>) -> String {
        let name = self
            .role(role_type)
            .and_then(|it| it.friendly_name.as_deref());
        let name = name.unwrap_or(role_type.as_str());
        group.map_or(name.to_owned(), |group| format!("{name} ({group})"))
    }

    fn role(&self, role_type: &RoleType) -> Option<&RoleDetails> {
        (self.pack.role_details.iter()).find(|role| role.role_type == *role_type)
    }

    /// Absent where there is no other to tell it from.
    fn group_of(&self, id: RoleId) -> Option<&str> {
        let mut groups = Some(self.details.role_groups.iter()).filter(|all| all.len() > 1)?;
        groups.find_map(|(name, members)| members.contains(&id).then_some(name.as_str()))
    }

    fn section(&self) -> Section {
        Section::Service(self.details.cluster.clone(), self.name.sid.clone())
    }

    fn url(&self, path: &str) -> String {
        self.url_with(path, [])
    }

    fn url_with<'a>(
        &'a self,
        path: &str,
        query: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> String {
        let cluster = [("cluster", self.details.cluster.as_str())];
        let path = format!("/console/services/{}{path}", self.name.sid);
        ui::url(&path, cluster.into_iter().chain(query))
    }

    fn logs_url(&self, role: &str, host: &str) -> String {
        let cluster = ("cluster", self.details.cluster.as_str());
        let query = [
            cluster,
            ("service", self.name.sid.as_str()),
            ("role", role),
            ("host", host),
        ];
        ui::url("/console/logs", query)
    }

    /// `arguments` follow the service's name.
    fn command(
        &self,
        words: &'static str,
        arguments: impl IntoIterator<Item: std::fmt::Display>,
    ) -> Command {
        (Command::new(words).arg(&self.name.sid).args(arguments))
            .option("--cluster", &self.details.cluster)
    }

    async fn edit(
        &self,
        visit: &Visit,
        form: &Fields,
        request: EditRequest,
        command: Command,
    ) -> Reply<Response> {
        let request = EditRequest {
            allow_outage: outage::allowed(form),
            ..request
        };
        let planned = visit
            .control
            .plan_edit(&visit.user, &self.name, request)
            .await;
        outage::review(visit, form, planned, command)
    }

    fn page(&self, current: Tab, body: &impl Template) -> Page {
        #[derive(Template)]
        #[template(ext = "html", source = "{{ self.0 }}{{ self.1 }}")]
        struct Frame(ui::Tabs, Html);

        let tabs = (Tab::all().into_iter()).fold(ui::Tabs::new(), |tabs, (tab, label, path)| {
            tabs.tab(label, self.url(path), tab == current)
        });
        let restart = ui::link_button(t("Restart", "重启"), self.url("/switch/restart"));
        let logs = ui::link_button(t("Logs", "日志"), self.logs_url("", ""));
        let cluster = &self.details.cluster;
        let icon = |icon: &str| self.url(&format!("/icons/{icon}"));
        Page::new(self.section(), &self.name.sid, &Frame(tabs, Html::of(body)))
            .crumb(cluster, format!("/console?cluster={cluster}"))
            .beside(Html::from_iter([
                catalogue::emblem(&self.pack.id.name, &self.pack.icons, icon),
                self.status.health.badge(),
            ]))
            .actions(
                [logs]
                    .into_iter()
                    .chain(self.may_operate.then_some(restart))
                    .collect(),
            )
    }
}

fn name_of(status: &ServiceStatus) -> ServiceName {
    ServiceName {
        cluster: Some(status.cluster.clone()),
        sid: status.name.clone(),
    }
}

async fn icon(
    visit: Visit,
    Named(name): Named,
    Path((_, icon)): Path<(Sid, String)>,
) -> Reply<Response> {
    let which = WhichPack::Of(name);
    Ok(catalogue::image(
        visit.control.pack_icon(&visit.user, &which, &icon).await?,
    ))
}
