//! A service's instances, and changing where they run.

use std::collections::{BTreeMap, BTreeSet};

use axum::response::Response;
use howdah_model::cluster_file::host_list;
use howdah_model::{Health, HostName, RoleId, Sid};
use howdah_protocol::pack::RoleOperation;
use howdah_protocol::role::RoleState;
use howdah_protocol::status::RoleStatus;
use howdah_protocol::topology::{RoleRef, TopologyChange, TopologyRequest};

use super::{Service, Tab};
use crate::pages::host::{remarks, state_word};
use crate::pages::outage;
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/services/{sid}/roles", get(list).post(add))
        .route("/console/services/{sid}/roles/{id}", get(show).post(change))
}

struct Row<'a> {
    role: &'a RoleStatus,
    title: String,
    url: String,
    logs: String,
    link: Option<String>,
    /// Each with its URL.
    switches: Vec<(&'static str, String)>,
}

#[derive(Template)]
#[template(path = "service/roles.html")]
struct Roles<'a> {
    service: &'a Service,
    rows: Vec<Row<'a>>,
    pager: ui::Pager,
    addition: Option<ui::Field>,
}

#[derive(Template)]
#[template(path = "service/role.html")]
struct Role<'a> {
    row: &'a Row<'a>,
    may_move: bool,
    /// Each with its name in the form.
    changes: Vec<(&'static str, &'static str)>,
}

impl Service {
    fn offers(&self, role: &RoleStatus, operation: RoleOperation) -> bool {
        (self.role(&role.role_type)).is_some_and(|it| it.operations.contains(&operation))
    }

    async fn rows<'a>(&self, visit: &Visit, roles: Vec<&'a RoleStatus>) -> Reply<Vec<Row<'a>>> {
        let ids = BTreeSet::from_iter(roles.iter().map(|role| role.id));
        let links = visit
            .control
            .role_links(&visit.user, &self.name, Some(ids))
            .await?;
        let mut links = BTreeMap::from_iter(links.into_iter().map(|link| (link.id, link.url)));
        let row = |role: &'a RoleStatus| Row {
            role,
            title: self.slot_title(&role.role_type, self.group_of(role.id)),
            url: ui::role_url(&self.status, role),
            logs: self.logs_url(role.role_type.as_str(), role.host.as_str()),
            link: links.remove(&role.id),
            switches: self.switches(role),
        };
        Ok(roles.into_iter().map(row).collect())
    }

    fn switches(&self, role: &RoleStatus) -> Vec<(&'static str, String)> {
        let may = |operation| self.may_operate && self.offers(role, operation);
        let (may_start, may_stop) = (may(RoleOperation::Start), may(RoleOperation::Stop));
        let is_up = matches!(role.state, RoleState::Starting | RoleState::Running);
        let is_down = matches!(role.state, RoleState::Installed | RoleState::Stopped);
        let id = role.id.to_string();
        let switches = [
            (may_start && !is_up, t("Start", "启动"), "/switch/start"),
            (
                may_start && may_stop && is_up,
                t("Restart", "重启"),
                "/switch/restart",
            ),
            (may_stop && !is_down, t("Stop", "停止"), "/switch/stop"),
        ];
        let offered = switches.into_iter().filter(|(is_offered, ..)| *is_offered);
        (offered.map(|(_, label, path)| (label, self.url_with(path, [("role", id.as_str())]))))
            .collect()
    }

    pub(super) fn instance(&self, id: RoleId) -> Reply<&RoleStatus> {
        let sid = &self.name.sid;
        let missing = || {
            say!(
                "{sid} has no role with id {id}",
                "{sid} 没有编号为 {id} 的角色"
            )
        };
        (self.status.roles.iter().find(|role| role.id == id))
            .ok_or_else(|| Failure::not_found(missing()))
    }

    async fn change_topology(
        &self,
        visit: &Visit,
        form: &Fields,
        words: &'static str,
        role: &RoleRef,
        hosts: &[HostName],
        change: TopologyChange,
    ) -> Reply<Response> {
        let arguments = [role.role.as_str()]
            .into_iter()
            .chain(hosts.iter().map(HostName::as_str));
        let group = role
            .role_group
            .iter()
            .flat_map(|group| ["--role-group", group]);
        let command = self.command(words, arguments.chain(group));
        let request = TopologyRequest {
            change,
            no_restart: Default::default(),
            allow_outage: outage::allowed(form),
        };
        let cluster = self.name.cluster.as_ref();
        let planned = visit
            .control
            .plan_topology(&visit.user, cluster, request)
            .await;
        outage::review(visit, form, planned, command)
    }
}

async fn list(visit: Visit, service: Service, query: Fields) -> Reply<Page> {
    let mut roles = Vec::from_iter(service.status.roles.iter().filter(|role| {
        let words = [
            role.role_type.as_str(),
            role.host.as_str(),
            role.health.word(),
            state_word(role),
        ];
        ui::matches(query.get("q"), words)
    }));
    // In a long list, those that need attention must not be on a later page.
    if roles.len() > ui::ROWS {
        roles.sort_by_key(|role| role.health == Health::Healthy);
    }
    let (roles, pager) = ui::paged(roles, &query)?;
    let mut slots = service.slots();
    slots.retain(|(role, _)| role.operations.contains(&RoleOperation::Scaleout));
    let addition = (service.may_change && !slots.is_empty()).then(|| {
        (slots.into_iter()).fold(
            ui::Field::select("role", t("Role", "角色")),
            |field, (role, group)| {
                let value = format!("{}/{}", role.role_type, group.unwrap_or_default());
                field.option(value, service.slot_title(&role.role_type, group))
            },
        )
    });
    let rows = service.rows(&visit, roles).await?;
    Ok(service.page(
        Tab::Roles,
        &Roles {
            service: &service,
            rows,
            pager,
            addition,
        },
    ))
}

async fn show(visit: Visit, service: Service, Path((_, id)): Path<(Sid, RoleId)>) -> Reply<Page> {
    let role = service.instance(id)?;
    let rows = service.rows(&visit, vec![role]).await?;
    let may = |operation| service.may_change && service.offers(role, operation);
    let is_withdrawn = role.decommission.is_some();
    let changes = [
        (
            may(RoleOperation::Decommission) && !is_withdrawn,
            "decommission",
            t("Decommission", "退役"),
        ),
        (
            may(RoleOperation::Commission) && is_withdrawn,
            "recommission",
            t("Recommission", "恢复服役"),
        ),
        (may(RoleOperation::Delete), "remove", t("Remove", "移除")),
    ];
    let offered = changes.into_iter().filter(|(is_offered, ..)| *is_offered);
    let body = Role {
        row: &rows[0],
        may_move: may(RoleOperation::Move),
        changes: offered.map(|(_, name, label)| (name, label)).collect(),
    };
    Ok(service.page(Tab::Roles, &body))
}

async fn add(visit: Visit, service: Service, form: Fields) -> Reply<Response> {
    let slot = form.get("role").unwrap_or_default();
    let (role_type, group) = slot.split_once('/').unwrap_or((slot, ""));
    let role = RoleRef {
        service: service.name.sid.clone(),
        role: role_type
            .parse()
            .map_err(|why| Failure::invalid(format!("{why}")))?,
        role_group: (!group.is_empty()).then(|| group.to_owned()),
    };
    let hosts = host_list(&form.require::<String>("hosts")?).map_err(Failure::invalid)?;
    let change = TopologyChange::AddRole {
        role: role.clone(),
        hosts: hosts.clone(),
    };
    service
        .change_topology(&visit, &form, "role add", &role, &hosts, change)
        .await
}

async fn change(
    visit: Visit,
    service: Service,
    Path((_, id)): Path<(Sid, RoleId)>,
    form: Fields,
) -> Reply<Response> {
    use TopologyChange::{Decommission, MoveRole, Recommission, RemoveRole};

    let instance = service.instance(id)?;
    let named = RoleRef {
        service: service.name.sid.clone(),
        role: instance.role_type.clone(),
        role_group: service.group_of(id).map(String::from),
    };
    let mut concerned = vec![instance.host.clone()];
    let (role, hosts) = (named.clone(), concerned.clone());
    let (words, change) = match form.get("change").unwrap_or_default() {
        "decommission" => (
            "role decommission",
            Decommission {
                role: Some(role),
                hosts,
            },
        ),
        "recommission" => (
            "role recommission",
            Recommission {
                role: Some(role),
                hosts,
            },
        ),
        "remove" => ("role remove", RemoveRole { role, hosts }),
        _ => {
            let (from, to): (_, HostName) = (instance.host.clone(), form.require("to")?);
            concerned.push(to.clone());
            ("role move", MoveRole { role, from, to })
        }
    };
    service
        .change_topology(&visit, &form, words, &named, &concerned, change)
        .await
}
