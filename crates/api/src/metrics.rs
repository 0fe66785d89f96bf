//! Routes for metrics, and those that Prometheus calls.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use howdah_control::Control;
use howdah_protocol::metrics::{MetricQuery, Metrics, ServiceSummary, Span, TargetGroup};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::clusters::Scope;
use crate::extract::{Caller, Query};
use crate::services::{InPath, Named};
use crate::{Failure, Reply, Routes};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_metrics))
        .routes(routes!(service_summary))
        .routes(routes!(scrape_targets))
}

/// It lies outside the API's prefix, where Prometheus looks by default.
pub(crate) fn exposition_route() -> Routes {
    Routes::new().routes(routes!(expose))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SummaryOptions {
    /// How far back its charts go. The default is 15m.
    #[param(inline)]
    span: Option<Span>,
    /// That of its titles, such as zh_CN. The default is English.
    lang: Option<String>,
}

/// The latest values of hosts' and roles' metrics, and their recent history.
#[utoipa::path(get, path = "/metrics", tag = "metrics", params(MetricQuery), responses((status = OK, description = "The series, and why any are missing", body = Metrics)))]
async fn list_metrics(
    State(control): State<Control>,
    caller: Caller,
    Query(query): Query<MetricQuery>,
) -> Reply<Metrics> {
    Ok(Json(control.metrics(&caller, &query).await?))
}

/// A service's figures and charts, as its pack lays them out.
#[utoipa::path(get, path = "/services/{service}/summary", tag = "metrics", params(InPath, Scope, SummaryOptions), responses((status = OK, description = "The summary", body = ServiceSummary)))]
async fn service_summary(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(SummaryOptions { span, lang }): Query<SummaryOptions>,
) -> Reply<ServiceSummary> {
    let (span, language) = (span.unwrap_or_default(), lang.unwrap_or_default());
    let summary = control.service_summary(&caller, &service, span, &language);
    Ok(Json(summary.await?))
}

/// The roles that Prometheus can scrape by itself, for its HTTP service discovery.
#[utoipa::path(get, path = "/metrics/targets", tag = "metrics", responses((status = OK, description = "The targets", body = [TargetGroup])))]
async fn scrape_targets(State(control): State<Control>, caller: Caller) -> Reply<Vec<TargetGroup>> {
    Ok(Json(control.scrape_targets(&caller).await?))
}

/// Health and the latest readings, for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "metrics", responses((status = OK, description = "Prometheus' text format", body = String, content_type = "text/plain")))]
async fn expose(
    State(control): State<Control>,
    caller: Caller,
) -> Result<impl IntoResponse, Failure> {
    let media_type = "text/plain; version=0.0.4; charset=utf-8";
    let text = control.exposition(&caller).await?;
    Ok(([(header::CONTENT_TYPE, media_type)], text))
}
