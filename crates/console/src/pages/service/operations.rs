//! Starting, stopping, restarting, upgrading and removing.

use std::collections::BTreeSet;

use axum::response::Response;
use howdah_control::{ServiceAction, Switch};
use howdah_model::{RoleId, Sid, Version};
use howdah_protocol::error::Problem;
use howdah_protocol::plan::{NoRestart, Plan};
use howdah_protocol::status::RoleStatus;
use howdah_protocol::topology::{TopologyChange, TopologyRequest};
use howdah_protocol::upgrade::{UpgradeAction, UpgradeRequest, UpgradeState};
use serde::Deserialize;

use super::{Service, Tab};
use crate::pages::outage::{self, Question};
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(
            "/console/services/{sid}/operations",
            get(show).post(change_version),
        )
        .route(
            "/console/services/{sid}/switch/{verb}",
            get(rehearse).post(operate),
        )
        .route("/console/services/{sid}/remove", post(plan_removal))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Verb {
    Start,
    Stop,
    Restart,
    RestartStale,
}

impl Verb {
    fn label(self) -> &'static str {
        match self {
            Self::Start => t("Start", "启动"),
            Self::Stop => t("Stop", "停止"),
            Self::Restart => t("Restart", "重启"),
            Self::RestartStale => t("Restart stale roles", "重启配置过期的角色"),
        }
    }

    /// For the whole service, or for the instance that the fields name.
    fn order(self, service: &Service, fields: &Fields) -> Reply<(ServiceAction, Command)> {
        let (action, words) = match self {
            Self::Start => (ServiceAction::Start, "service start"),
            Self::Stop => (ServiceAction::Stop, "service stop"),
            Self::Restart => (ServiceAction::Restart, "service restart"),
            Self::RestartStale => (ServiceAction::RestartStale, "service restart --stale"),
        };
        let Some(id) = fields.parse::<RoleId>("role")? else {
            return Ok((action, service.command(words, [""; 0])));
        };
        let (switch, words) = match self {
            Self::Start => (Switch::Start, "role start"),
            Self::Stop => (Switch::Stop, "role stop"),
            Self::Restart | Self::RestartStale => (Switch::Restart, "role restart"),
        };
        let role = service.instance(id)?;
        let command = service.command(words, [role.role_type.as_str(), role.host.as_str()]);
        Ok((ServiceAction::Chosen(switch, BTreeSet::from([id])), command))
    }
}

#[derive(Template)]
#[template(path = "service/operations.html")]
struct Operations<'a> {
    service: &'a Service,
    newer: Vec<Version>,
}

impl Operations<'_> {
    /// Each with what it does, and its URL.
    fn switches(&self) -> Vec<(&'static str, &'static str, String)> {
        let mut switches = vec![
            (
                Verb::Restart,
                "restart",
                t(
                    "Restarts every role, in turns where the pack allows, so that the service stays up.",
                    "重启所有角色；若服务包支持则滚动进行，服务不中断。",
                ),
            ),
            (
                Verb::Start,
                "start",
                t("Starts the roles that do not run.", "启动未在运行的角色。"),
            ),
            (
                Verb::Stop,
                "stop",
                t("Stops every role. Data stays.", "停止所有角色，数据保留。"),
            ),
        ];
        if self.service.status.roles.iter().any(|role| role.stale) {
            let effect = t(
                "Restarts only the roles that run with settings that have since changed.",
                "仅重启仍在使用旧配置运行的角色。",
            );
            switches.insert(0, (Verb::RestartStale, "restart-stale", effect));
        }
        let url = |path| self.service.url(&format!("/switch/{path}"));
        (switches
            .into_iter()
            .map(|(verb, path, effect)| (verb.label(), effect, url(path))))
        .collect()
    }
}

pub(super) fn upgrade_state(state: &UpgradeState) -> &'static str {
    match state {
        UpgradeState::Upgrading => t("An upgrade is unfinished", "升级尚未完成"),
        UpgradeState::Unfinalized => t("An upgrade is not finalized", "升级尚未确认"),
        UpgradeState::Finalizing => t("Finalizing is unfinished", "确认升级尚未完成"),
        UpgradeState::Downgrading => t("A downgrade is unfinished", "降级尚未完成"),
        UpgradeState::RollingBack => t("A rollback is unfinished", "回滚尚未完成"),
    }
}

fn upgrade_label(action: &UpgradeAction) -> &'static str {
    match action {
        UpgradeAction::Upgrade => t("Go on with the upgrade", "继续升级"),
        UpgradeAction::Downgrade => t("Downgrade, and keep the data", "降级并保留数据"),
        UpgradeAction::Finalize => t("Finalize", "确认升级"),
        UpgradeAction::Rollback => t("Roll back, with the data", "连同数据一起回滚"),
    }
}

async fn show(visit: Visit, service: Service) -> Reply<Page> {
    let own = &service.pack.id;
    let listed = visit.control.packs(&visit.user).await?.into_iter().rev();
    let newer = listed.filter(|it| {
        it.id.name == own.name && it.id.version.family() == own.version.family() && it.id > *own
    });
    let newer = newer.map(|it| it.id.version).collect();
    Ok(service.page(
        Tab::Operations,
        &Operations {
            service: &service,
            newer,
        },
    ))
}

async fn change_version(visit: Visit, service: Service, form: Fields) -> Reply<Response> {
    let (action, words) = match form.get("change").unwrap_or_default() {
        "Downgrade" => (UpgradeAction::Downgrade, "service downgrade"),
        "Finalize" => (UpgradeAction::Finalize, "service finalize"),
        "Rollback" => (UpgradeAction::Rollback, "service rollback"),
        _ => (UpgradeAction::Upgrade, "service upgrade"),
    };
    let request = UpgradeRequest {
        action,
        version: form.get("version").map(Version::new),
        allow_outage: outage::allowed(&form),
    };
    let planned = visit
        .control
        .plan_upgrade(&visit.user, &service.name, request)
        .await;
    outage::review(
        &visit,
        &form,
        planned,
        service.command(words, form.get("version")),
    )
}

async fn plan_removal(visit: Visit, service: Service, form: Fields) -> Reply<Response> {
    let request = TopologyRequest {
        change: TopologyChange::RemoveService {
            service: service.name.sid.clone(),
        },
        no_restart: NoRestart::default(),
        allow_outage: outage::allowed(&form),
    };
    let cluster = Some(&service.details.cluster);
    let planned = (visit.control).plan_topology(&visit.user, cluster, request);
    let command = service.command("service remove", [""; 0]);
    outage::review(&visit, &form, planned.await, command)
}

#[derive(Template)]
#[template(path = "service/rehearsal.html")]
struct Rehearsal<'a> {
    plan: &'a Plan,
    query: &'a Fields,
    verb: Verb,
    command: Command,
    /// The services that lose it meanwhile.
    deprived: &'a [Sid],
}

async fn rehearse(
    visit: Visit,
    service: Service,
    Path((_, verb)): Path<(Sid, Verb)>,
    query: Fields,
) -> Reply<Page> {
    let (action, command) = verb.order(&service, &query)?;
    let deprived = match action {
        ServiceAction::Stop => &service.details.dependants[..],
        _ => &[],
    };
    let (sid, label) = (&service.name.sid, verb.label());
    let title = match query.parse("role")? {
        Some(id) => {
            let RoleStatus {
                role_type, host, ..
            } = service.instance(id)?;
            let role = service.slot_title(role_type, service.group_of(id));
            say!("{label} {role} on {host}", "{label} {host} 上的 {role}")
        }
        None if matches!(verb, Verb::RestartStale) => label.to_owned(),
        None => format!("{label} {sid}"),
    };
    let rehearsal =
        (visit.control).rehearse(&visit.user, &service.name, action, outage::allowed(&query));
    let page = match rehearsal.await.map_err(Problem::from) {
        Ok(ref plan) => {
            let command = outage::allowing(command, &query);
            Page::new(
                service.section(),
                title,
                &Rehearsal {
                    plan,
                    query: &query,
                    verb,
                    command,
                    deprived,
                },
            )
        }
        Err(ref problem) => Page::new(
            service.section(),
            title,
            &Question {
                problem,
                form: &query,
                method: "get",
            },
        ),
    };
    Ok(page.crumb(&service.name.sid, service.url("")))
}

async fn operate(
    visit: Visit,
    service: Service,
    Path((_, verb)): Path<(Sid, Verb)>,
    form: Fields,
) -> Reply<Redirect> {
    let (action, _) = verb.order(&service, &form)?;
    let job = (visit.control).operate(&visit.user, &service.name, action, outage::allowed(&form));
    Ok(ui::after(&service.details.cluster, job.await?))
}
