//! Routes for one service.

use std::collections::BTreeSet;
use std::num::ParseIntError;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use howdah_control::{Control, ServiceAction, ServiceName, Switch};
use howdah_model::{RoleId, Sid};
use howdah_protocol::link::RoleLog;
use howdah_protocol::log::DEFAULT_TAIL;
use howdah_protocol::plan::{Plan, Submitted};
use howdah_protocol::service::{RoleLink, ServiceDetails};
use howdah_protocol::status::{ClientSettings, Secret};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::clusters::Scope;
use crate::extract::{Caller, Path, Query};
use crate::{Failure, Reply, Routes};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(show_service))
        .routes(routes!(role_links))
        .routes(routes!(start_service))
        .routes(routes!(stop_service))
        .routes(routes!(restart_service))
        .routes(routes!(rehearse_start))
        .routes(routes!(rehearse_stop))
        .routes(routes!(rehearse_restart))
        .routes(routes!(client_settings))
        .routes(routes!(show_secret))
        .routes(routes!(role_log))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct InPath {
    service: Sid,
}

/// The service in the path, with the cluster in the query.
pub(crate) struct Named(pub ServiceName);

impl FromRequestParts<Control> for Named {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, control: &Control) -> Result<Self, Failure> {
        let Path(InPath { service }) = Path::from_request_parts(parts, control).await?;
        let Query(Scope { cluster }) = Query::from_request_parts(parts, control).await?;
        Ok(Self(ServiceName {
            cluster,
            sid: service,
        }))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OnHost {
    /// One of the service's hosts.
    pub host: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LogRange {
    /// How many of the last lines to give when there is no cursor. The default is 100.
    tail: Option<usize>,
    /// From an earlier answer.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase")]
struct Outages {
    /// The roles that may lose their quorum or their last replica meanwhile, as `SERVICE/ROLE`
    /// and separated by commas.
    allow_outage: Option<String>,
}

impl Outages {
    fn names(&self) -> BTreeSet<String> {
        let lists = self.allow_outage.iter();
        lists
            .flat_map(|list| list.split(','))
            .map(String::from)
            .collect()
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Chosen {
    /// Only the instances with these ids, separated by commas.
    roles: Option<String>,
}

impl Chosen {
    fn ids(&self) -> Result<Option<BTreeSet<RoleId>>, Failure> {
        let ids = (self.roles.as_ref()).map(|list| list.split(',').map(str::parse).collect());
        (ids.transpose()).map_err(|_: ParseIntError| {
            Failure::new("invalid-request", "`roles` is not a list of ids")
        })
    }

    fn action(&self, switch: Switch, on_all: ServiceAction) -> Result<ServiceAction, Failure> {
        Ok((self.ids()?).map_or(on_all, |ids| ServiceAction::Chosen(switch, ids)))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    /// Only the roles that are stale.
    #[serde(default)]
    stale: bool,
}

impl Which {
    fn action(&self) -> ServiceAction {
        match self.stale {
            true => ServiceAction::RestartStale,
            false => ServiceAction::Restart,
        }
    }
}

/// A service's authentication, dependants and groups.
#[utoipa::path(get, path = "/services/{service}", tag = "services", params(InPath, Scope), responses((status = OK, description = "The service", body = ServiceDetails)))]
async fn show_service(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
) -> Reply<ServiceDetails> {
    Ok(Json(control.service_details(&caller, &service).await?))
}

/// The web pages of its roles.
#[utoipa::path(get, path = "/services/{service}/links", tag = "services", params(InPath, Scope, Chosen), responses((status = OK, description = "The links", body = [RoleLink])))]
async fn role_links(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(chosen): Query<Chosen>,
) -> Reply<Vec<RoleLink>> {
    let only = chosen.ids()?;
    Ok(Json(control.role_links(&caller, &service, only).await?))
}

/// Start the roles that do not run.
#[utoipa::path(post, path = "/services/{service}/start", tag = "services", params(InPath, Scope, Outages, Chosen), responses((status = OK, description = "The job", body = Submitted)))]
async fn start_service(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(outages): Query<Outages>,
    Query(chosen): Query<Chosen>,
) -> Reply<Submitted> {
    let action = chosen.action(Switch::Start, ServiceAction::Start)?;
    let answer = control.operate(&caller, &service, action, outages.names());
    Ok(Json(answer.await?))
}

/// What a start would do now, step by step. Nothing is carried out.
#[utoipa::path(post, path = "/services/{service}/start/rehearsal", tag = "services", params(InPath, Scope, Outages, Chosen), responses((status = OK, description = "The plan, which has no id", body = Plan)))]
async fn rehearse_start(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(outages): Query<Outages>,
    Query(chosen): Query<Chosen>,
) -> Reply<Plan> {
    let action = chosen.action(Switch::Start, ServiceAction::Start)?;
    let answer = control.rehearse(&caller, &service, action, outages.names());
    Ok(Json(answer.await?))
}

/// Stop every role.
#[utoipa::path(post, path = "/services/{service}/stop", tag = "services", params(InPath, Scope, Outages, Chosen), responses((status = OK, description = "The job", body = Submitted)))]
async fn stop_service(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(outages): Query<Outages>,
    Query(chosen): Query<Chosen>,
) -> Reply<Submitted> {
    let action = chosen.action(Switch::Stop, ServiceAction::Stop)?;
    let answer = control.operate(&caller, &service, action, outages.names());
    Ok(Json(answer.await?))
}

/// What a stop would do now, step by step. Nothing is carried out.
#[utoipa::path(post, path = "/services/{service}/stop/rehearsal", tag = "services", params(InPath, Scope, Outages, Chosen), responses((status = OK, description = "The plan, which has no id", body = Plan)))]
async fn rehearse_stop(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(outages): Query<Outages>,
    Query(chosen): Query<Chosen>,
) -> Reply<Plan> {
    let action = chosen.action(Switch::Stop, ServiceAction::Stop)?;
    let answer = control.rehearse(&caller, &service, action, outages.names());
    Ok(Json(answer.await?))
}

/// Restart every role, one at a time where the pack allows.
#[utoipa::path(post, path = "/services/{service}/restart", tag = "services", params(InPath, Scope, Outages, Chosen, Which), responses((status = OK, description = "The job", body = Submitted)))]
async fn restart_service(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(outages): Query<Outages>,
    Query(chosen): Query<Chosen>,
    Query(which): Query<Which>,
) -> Reply<Submitted> {
    let action = chosen.action(Switch::Restart, which.action())?;
    let answer = control.operate(&caller, &service, action, outages.names());
    Ok(Json(answer.await?))
}

/// What a restart would do now, step by step. Nothing is carried out.
#[utoipa::path(post, path = "/services/{service}/restart/rehearsal", tag = "services", params(InPath, Scope, Outages, Chosen, Which), responses((status = OK, description = "The plan, which has no id", body = Plan)))]
async fn rehearse_restart(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(outages): Query<Outages>,
    Query(chosen): Query<Chosen>,
    Query(which): Query<Which>,
) -> Reply<Plan> {
    let action = chosen.action(Switch::Restart, which.action())?;
    let answer = control.rehearse(&caller, &service, action, outages.names());
    Ok(Json(answer.await?))
}

/// How to run the service's own client.
#[utoipa::path(get, path = "/services/{service}/client", tag = "services", params(InPath, Scope, OnHost), responses((status = OK, description = "The settings", body = ClientSettings)))]
async fn client_settings(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(on): Query<OnHost>,
) -> Reply<ClientSettings> {
    Ok(Json(
        control
            .client_settings(&caller, &service, on.host.as_deref())
            .await?,
    ))
}

/// An item's value, secret or not.
#[utoipa::path(get, path = "/services/{service}/secrets/{item}", tag = "services", params(InPath, ("item" = String, Path), Scope, OnHost), responses((status = OK, description = "The value", body = Secret)))]
async fn show_secret(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Path((_service, item)): Path<(Sid, String)>,
    Query(on): Query<OnHost>,
) -> Reply<Secret> {
    Ok(Json(
        control
            .secret(&caller, &service, &item, on.host.as_deref())
            .await?,
    ))
}

/// What a role has printed.
#[utoipa::path(get, path = "/services/{service}/roles/{role}/log", tag = "services", params(InPath, ("role" = RoleId, Path), Scope, LogRange), responses((status = OK, description = "Some lines", body = RoleLog)))]
async fn role_log(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Path((_service, role)): Path<(Sid, RoleId)>,
    Query(range): Query<LogRange>,
) -> Reply<RoleLog> {
    Ok(Json(
        control
            .role_log(
                &caller,
                &service,
                role,
                range.tail.unwrap_or(DEFAULT_TAIL),
                range.cursor,
            )
            .await?,
    ))
}
