//! Routes for a service's configuration and dependencies.

use axum::Json;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header;
use axum::response::IntoResponse;
use howdah_control::Control;
use howdah_model::{ClusterName, HostName, Sid};
use howdah_protocol::client::ClientFiles;
use howdah_protocol::config::{
    ConfigDiff, ConfigVersion, DependencyChoice, EditRequest, Explanation, ExportedFile,
    RevertRequest, ServiceConfig, SettingKey,
};
use howdah_protocol::drift::DriftReport;
use howdah_protocol::plan::Plan;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::clusters::Scope;
use crate::extract::{Body, Caller, Path, Query};
use crate::jobs::Page;
use crate::packs::Language;
use crate::services::{InPath, Named, OnHost};
use crate::{Failure, MAX_UPLOAD_BYTES, Reply, Routes};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(plan_edit))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES))
        .routes(routes!(show_config))
        .routes(routes!(list_dependencies))
        .routes(routes!(explain_setting))
        .routes(routes!(list_versions))
        .routes(routes!(compare_versions))
        .routes(routes!(plan_revert))
        .routes(routes!(client_files))
        .routes(routes!(client_archive))
        .routes(routes!(export_file))
        .routes(routes!(find_drift))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Setting {
    /// An item, or with `file` a free key.
    name: String,
    file: Option<String>,
    /// Give only what bears on this host.
    host: Option<HostName>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Versions {
    /// The default is the one before `to`. Version 0 has no settings.
    from: Option<u32>,
    /// The default is the newest.
    to: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfService {
    /// Look only at this service's files.
    service: Option<Sid>,
}

/// The settings that the caller may know of, with secrets masked.
#[utoipa::path(get, path = "/services/{service}/config", tag = "services", params(InPath, Scope, OnHost, Language), responses((status = OK, description = "The settings", body = ServiceConfig)))]
async fn show_config(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(on): Query<OnHost>,
    Query(Language { lang }): Query<Language>,
) -> Reply<ServiceConfig> {
    let host = on.host.as_deref();
    Ok(Json(control.config(&caller, &service, host, &lang).await?))
}

/// Each dependency of the service's pack, with the service chosen for it.
#[utoipa::path(get, path = "/services/{service}/dependencies", tag = "services", params(InPath, Scope, Language), responses((status = OK, description = "The dependencies", body = [DependencyChoice])))]
async fn list_dependencies(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(Language { lang }): Query<Language>,
) -> Reply<Vec<DependencyChoice>> {
    Ok(Json(control.dependencies(&caller, &service, &lang).await?))
}

/// Plan a change to settings or dependencies. None of it is carried out.
#[utoipa::path(post, path = "/services/{service}/plans", tag = "plans", params(InPath, Scope), request_body = EditRequest, responses((status = OK, description = "The plan", body = Plan)))]
async fn plan_edit(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Body(request): Body<EditRequest>,
) -> Reply<Plan> {
    Ok(Json(control.plan_edit(&caller, &service, request).await?))
}

/// Where a setting's value comes from, and which files and roles use it.
#[utoipa::path(get, path = "/services/{service}/config/explanation", tag = "services", params(InPath, Scope, Setting, Language), responses((status = OK, description = "The explanation", body = Explanation)))]
async fn explain_setting(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(Setting { name, file, host }): Query<Setting>,
    Query(Language { lang }): Query<Language>,
) -> Reply<Explanation> {
    let key = SettingKey {
        name,
        file,
        host,
        ..SettingKey::default()
    };
    Ok(Json(control.explain(&caller, &service, key, lang).await?))
}

/// The versions of a service's settings, newest first.
#[utoipa::path(get, path = "/services/{service}/config/versions", tag = "services", params(InPath, Scope, Page), responses((status = OK, description = "The versions", body = [ConfigVersion])))]
async fn list_versions(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(page): Query<Page>,
) -> Reply<Vec<ConfigVersion>> {
    let versions = control.config_versions(&caller, &service, page.before, page.limit());
    Ok(Json(versions.await?))
}

/// How two versions of a service's settings differ.
#[utoipa::path(get, path = "/services/{service}/config/diff", tag = "services", params(InPath, Scope, Versions), responses((status = OK, description = "The changes", body = ConfigDiff)))]
async fn compare_versions(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(Versions { from, to }): Query<Versions>,
) -> Reply<ConfigDiff> {
    Ok(Json(
        control.config_diff(&caller, &service, from, to).await?,
    ))
}

/// Plan the way back to a version of a service's settings. None of it is carried out.
#[utoipa::path(post, path = "/services/{service}/config/revert", tag = "plans", params(InPath, Scope), request_body = RevertRequest, responses((status = OK, description = "The plan", body = Plan)))]
async fn plan_revert(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Body(request): Body<RevertRequest>,
) -> Reply<Plan> {
    Ok(Json(control.plan_revert(&caller, &service, request).await?))
}

/// The files and variables for clients on other machines, with no secret.
#[utoipa::path(get, path = "/services/{service}/client/files", tag = "services", params(InPath, Scope, OnHost), responses((status = OK, description = "The files", body = ClientFiles)))]
async fn client_files(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(on): Query<OnHost>,
) -> Reply<ClientFiles> {
    let host = on.host.as_deref();
    Ok(Json(control.client_files(&caller, &service, host).await?))
}

/// The same files as a `.tar.gz` archive, with the variables in `client.env`.
#[utoipa::path(get, path = "/services/{service}/client/archive", tag = "services", params(InPath, Scope, OnHost), responses((status = OK, description = "The archive", content_type = "application/gzip")))]
async fn client_archive(
    State(control): State<Control>,
    caller: Caller,
    Named(service): Named,
    Query(on): Query<OnHost>,
) -> Result<impl IntoResponse, Failure> {
    let archive = control.client_archive(&caller, &service, on.host.as_deref());
    Ok(([(header::CONTENT_TYPE, "application/gzip")], archive.await?))
}

/// The cluster file of what is running, with placeholders for secrets.
#[utoipa::path(get, path = "/clusters/{cluster}/file", tag = "clusters", params(("cluster" = ClusterName, Path)), responses((status = OK, description = "The file", body = ExportedFile)))]
async fn export_file(
    State(control): State<Control>,
    caller: Caller,
    Path(cluster): Path<ClusterName>,
) -> Reply<ExportedFile> {
    Ok(Json(control.export(&caller, &cluster).await?))
}

/// The files on hosts that are not as Howdah wrote them.
#[utoipa::path(get, path = "/drift", tag = "clusters", params(Scope, OfService), responses((status = OK, description = "The files", body = DriftReport)))]
async fn find_drift(
    State(control): State<Control>,
    caller: Caller,
    Query(Scope { cluster }): Query<Scope>,
    Query(OfService { service }): Query<OfService>,
) -> Reply<DriftReport> {
    Ok(Json(control.drift(&caller, cluster, service).await?))
}
