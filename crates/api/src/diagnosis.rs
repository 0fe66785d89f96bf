//! Routes for finding out what is wrong.

use axum::Json;
use axum::extract::{DefaultBodyLimit, State};
use howdah_control::Control;
use howdah_protocol::doctor::{Diagnosis, SupportBundle};
use howdah_protocol::log::{LogPage, LogQuery};
use utoipa_axum::routes;

use crate::clusters::Scope;
use crate::extract::{Body, Caller, Query};
use crate::{MAX_UPLOAD_BYTES, Reply, Routes};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(read_logs))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES))
        .routes(routes!(diagnose))
        .routes(routes!(support_bundle))
}

/// Read or search the logs of many roles. It is a POST only because a cursor can be large.
#[utoipa::path(post, path = "/logs", tag = "diagnosis", request_body = LogQuery, responses((status = OK, description = "Some lines", body = LogPage)))]
async fn read_logs(
    State(control): State<Control>,
    caller: Caller,
    Body(query): Body<LogQuery>,
) -> Reply<LogPage> {
    Ok(Json(control.logs(&caller, query).await?))
}

/// What is wrong, and what to do about it.
#[utoipa::path(get, path = "/diagnosis", tag = "diagnosis", params(Scope), responses((status = OK, description = "The findings", body = Diagnosis)))]
async fn diagnose(
    State(control): State<Control>,
    caller: Caller,
    Query(Scope { cluster }): Query<Scope>,
) -> Reply<Diagnosis> {
    Ok(Json(control.diagnose(&caller, cluster.as_ref()).await?))
}

/// The diagnosis with status, jobs, alerts and logs, and without secrets.
#[utoipa::path(get, path = "/support-bundle", tag = "diagnosis", params(Scope), responses((status = OK, description = "Its files", body = SupportBundle)))]
async fn support_bundle(
    State(control): State<Control>,
    caller: Caller,
    Query(Scope { cluster }): Query<Scope>,
) -> Reply<SupportBundle> {
    Ok(Json(
        control.support_bundle(&caller, cluster.as_ref()).await?,
    ))
}
