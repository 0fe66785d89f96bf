//! Routes for the catalogue, and for adding services from it.

use axum::Json;
use axum::extract::{DefaultBodyLimit, State};
use howdah_control::Control;
use howdah_protocol::install::{InstallRequest, Proposal};
use howdah_protocol::pack::CatalogueEntry;
use howdah_protocol::plan::Plan;
use utoipa_axum::routes;

use crate::extract::{Body, Caller, Query};
use crate::packs::Language;
use crate::{MAX_UPLOAD_BYTES, Reply, Routes};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(propose_install))
        .routes(routes!(plan_install))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES))
        .routes(routes!(show_catalogue))
}

/// The services that can be added, one for each name of a pack.
#[utoipa::path(get, path = "/catalogue", tag = "packs", params(Language), responses((status = OK, description = "The entries", body = [CatalogueEntry])))]
async fn show_catalogue(
    State(control): State<Control>,
    caller: Caller,
    Query(Language { lang }): Query<Language>,
) -> Reply<Vec<CatalogueEntry>> {
    Ok(Json(control.catalogue(&caller, &lang).await?))
}

/// The names, dependencies, hosts and values that new services would get. Nothing is kept.
#[utoipa::path(post, path = "/install/proposals", tag = "plans", params(Language), request_body = InstallRequest, responses((status = OK, description = "The proposal, with its mistakes", body = Proposal)))]
async fn propose_install(
    State(control): State<Control>,
    caller: Caller,
    Query(Language { lang }): Query<Language>,
    Body(request): Body<InstallRequest>,
) -> Reply<Proposal> {
    Ok(Json(
        control.propose_install(&caller, request, &lang).await?,
    ))
}

/// Plan new services, in a cluster that exists or in a new one. None of it is carried out.
#[utoipa::path(post, path = "/install/plans", tag = "plans", request_body = InstallRequest, responses((status = OK, description = "The plan", body = Plan)))]
async fn plan_install(
    State(control): State<Control>,
    caller: Caller,
    Body(request): Body<InstallRequest>,
) -> Reply<Plan> {
    Ok(Json(control.plan_install(&caller, request).await?))
}
