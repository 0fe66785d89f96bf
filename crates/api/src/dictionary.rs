//! Routes for the dictionary and its providers.

use std::sync::Arc;

use axum::Json;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use howdah_control::Control;
use howdah_model::{ProjectName, ProviderName};
use howdah_protocol::dictionary::{
    AppliedNamespace, Definition as _, ImportRequest, ImportedNamespace, MAX_FILE_BYTES, Manner,
    Namespace, NamespaceEdit, NamespaceEntry, NamespaceSummary, NewProvider, ProviderStatus,
};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::extract::{Body, Caller, Path, Query};
use crate::{Failure, MAX_UPLOAD_BYTES, Reply, Routes};

pub(crate) fn routes() -> Routes {
    let imports = Routes::new()
        .routes(routes!(import_namespaces))
        .layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES));
    Routes::new()
        .routes(routes!(list_namespaces, create_namespace))
        .routes(routes!(show_namespace, delete_namespace))
        .routes(routes!(edit_namespace))
        .routes(routes!(show_vocabulary))
        .routes(routes!(list_providers, add_provider))
        .routes(routes!(remove_provider))
        .routes(routes!(refresh_provider))
        .layer(DefaultBodyLimit::max(MAX_FILE_BYTES))
        .merge(imports)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Audience {
    /// The dictionary types that the resource answers to, between commas.
    types: String,
    /// The resource's project, if it has one.
    project: Option<ProjectName>,
}

/// The namespaces that the caller may read, in order of name.
#[utoipa::path(get, path = "/dictionary/namespaces", tag = "dictionary", responses((status = OK, description = "The namespaces", body = [NamespaceSummary])))]
async fn list_namespaces(
    State(control): State<Control>,
    caller: Caller,
) -> Json<Vec<NamespaceSummary>> {
    let entries = control.dictionary().namespaces(&caller);
    Json(entries.iter().map(|entry| entry.summary()).collect())
}

/// Add a namespace, with all its parts.
#[utoipa::path(post, path = "/dictionary/namespaces", tag = "dictionary", request_body = Namespace, responses((status = OK, description = "The namespace", body = NamespaceEntry)))]
async fn create_namespace(
    State(control): State<Control>,
    caller: Caller,
    Body(body): Body<Value>,
) -> Reply<Arc<NamespaceEntry>> {
    let namespace = Namespace::read(body, Manner::Strict)?.definition;
    Ok(Json(control.dictionary().create(&caller, namespace).await?))
}

/// A namespace. Its `definition` is its file.
#[utoipa::path(get, path = "/dictionary/namespaces/{namespace}", tag = "dictionary", params(("namespace" = String, Path)), responses((status = OK, description = "The namespace", body = NamespaceEntry)))]
async fn show_namespace(
    State(control): State<Control>,
    caller: Caller,
    Path(namespace): Path<String>,
) -> Reply<Arc<NamespaceEntry>> {
    Ok(Json(control.dictionary().namespace(&caller, &namespace)?))
}

/// Change a namespace or its parts: all the edits are made, or none.
#[utoipa::path(post, path = "/dictionary/namespaces/{namespace}/edits", tag = "dictionary", params(("namespace" = String, Path)), request_body = [NamespaceEdit], responses((status = OK, description = "The namespace as it now is", body = NamespaceEntry)))]
async fn edit_namespace(
    State(control): State<Control>,
    caller: Caller,
    Path(namespace): Path<String>,
    Body(edits): Body<Vec<NamespaceEdit>>,
) -> Reply<Arc<NamespaceEntry>> {
    let edited = control.dictionary().edit(&caller, &namespace, edits);
    Ok(Json(edited.await?))
}

/// Delete a namespace that is not protected.
#[utoipa::path(delete, path = "/dictionary/namespaces/{namespace}", tag = "dictionary", params(("namespace" = String, Path)), responses((status = NO_CONTENT, description = "Done")))]
async fn delete_namespace(
    State(control): State<Control>,
    caller: Caller,
    Path(namespace): Path<String>,
) -> Result<StatusCode, Failure> {
    control.dictionary().delete(&caller, &namespace).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Import definition files: all of them, or none.
#[utoipa::path(post, path = "/dictionary/imports", tag = "dictionary", request_body = ImportRequest, responses((status = OK, description = "What became of each namespace", body = [ImportedNamespace])))]
async fn import_namespaces(
    State(control): State<Control>,
    caller: Caller,
    Body(request): Body<ImportRequest>,
) -> Reply<Vec<ImportedNamespace>> {
    Ok(Json(control.dictionary().import(&caller, request).await?))
}

/// The namespaces that apply to a resource, with their prefixes applied.
#[utoipa::path(get, path = "/dictionary/vocabulary", tag = "dictionary", params(Audience), responses((status = OK, description = "The namespaces", body = [AppliedNamespace])))]
async fn show_vocabulary(
    State(control): State<Control>,
    caller: Caller,
    Query(Audience { types, project }): Query<Audience>,
) -> Reply<Vec<AppliedNamespace>> {
    let types = Vec::from_iter(types.split(',').map(str::trim));
    let vocabulary = (control.dictionary()).show_vocabulary(&caller, &types, project.as_ref());
    Ok(Json(vocabulary.await?.namespaces().to_vec()))
}

/// Where namespaces come from, and how reading each goes.
#[utoipa::path(get, path = "/dictionary/providers", tag = "dictionary", responses((status = OK, description = "The providers, in order of precedence", body = [ProviderStatus])))]
async fn list_providers(
    State(control): State<Control>,
    caller: Caller,
) -> Reply<Vec<ProviderStatus>> {
    Ok(Json(control.dictionary().providers(&caller).await?))
}

/// Add a folder or a proxy. It must answer.
#[utoipa::path(post, path = "/dictionary/providers", tag = "dictionary", request_body = NewProvider, responses((status = OK, description = "The provider", body = ProviderStatus)))]
async fn add_provider(
    State(control): State<Control>,
    caller: Caller,
    Body(new): Body<NewProvider>,
) -> Reply<ProviderStatus> {
    Ok(Json(control.dictionary().add_provider(&caller, new).await?))
}

/// Read a provider now.
#[utoipa::path(post, path = "/dictionary/providers/{provider}/refresh", tag = "dictionary", params(("provider" = ProviderName, Path)), responses((status = OK, description = "The provider, with any failure", body = ProviderStatus)))]
async fn refresh_provider(
    State(control): State<Control>,
    caller: Caller,
    Path(provider): Path<ProviderName>,
) -> Reply<ProviderStatus> {
    let status = control.dictionary().refresh_provider(&caller, &provider);
    Ok(Json(status.await?))
}

/// Remove a folder or a proxy, and with it its namespaces.
#[utoipa::path(delete, path = "/dictionary/providers/{provider}", tag = "dictionary", params(("provider" = ProviderName, Path)), responses((status = NO_CONTENT, description = "Done")))]
async fn remove_provider(
    State(control): State<Control>,
    caller: Caller,
    Path(provider): Path<ProviderName>,
) -> Result<StatusCode, Failure> {
    (control.dictionary().remove_provider(&caller, &provider)).await?;
    Ok(StatusCode::NO_CONTENT)
}
