//! Routes for tags, search and the registry.

use axum::Json;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use howdah_control::Control;
use howdah_protocol::directory::{
    MatchRequest, Matches, ResourceName, ResourceView, TagRequest, Tagged,
};
use howdah_protocol::registry::{
    KnownType, MAX_LISTING_BYTES, Publication, Published, ResourceType,
};
use howdah_protocol::search::{KeyInUse, SearchRequest, SearchResults};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::extract::{Body, Caller, Path, Query, Searcher};
use crate::{Failure, Reply, Routes};

pub(crate) fn routes() -> Routes {
    let large = Routes::new()
        .routes(routes!(change_tags))
        .routes(routes!(publish_resources))
        .layer(DefaultBodyLimit::max(MAX_LISTING_BYTES));
    Routes::new()
        .routes(routes!(show_resource))
        .routes(routes!(search_resources))
        .routes(routes!(list_keys))
        .routes(routes!(match_hosts))
        .routes(routes!(list_resource_types, register_resource_type))
        .routes(routes!(remove_resource_type))
        .merge(large)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OfTypes {
    /// Types of resource, between commas. With none, all are meant.
    types: Option<String>,
}

/// A resource's capabilities, each with its origin, and the vocabulary that applies to it.
#[utoipa::path(get, path = "/resources/{type}/{*id}", tag = "directory", params(("type" = String, Path), ("id" = String, Path, description = "It may hold slashes")), responses((status = OK, description = "The resource", body = ResourceView)))]
async fn show_resource(
    State(control): State<Control>,
    Searcher(seeker): Searcher,
    Path((resource_type, id)): Path<(String, String)>,
) -> Reply<ResourceView> {
    let name = ResourceName::new(&resource_type, id);
    Ok(Json(control.directory().resource(&seeker, &name).await?))
}

/// Set, unset or replace the tags of resources: of all of them, or of none.
#[utoipa::path(post, path = "/tags", tag = "directory", request_body = TagRequest, responses((status = OK, description = "Which resources have changed", body = Tagged)))]
async fn change_tags(
    State(control): State<Control>,
    caller: Caller,
    Body(request): Body<TagRequest>,
) -> Reply<Tagged> {
    Ok(Json(control.directory().tag(&caller, request).await?))
}

/// Find resources. The header `X-Source-Token` holds a token for outside sources.
#[utoipa::path(post, path = "/search", tag = "directory", request_body = SearchRequest, responses((status = OK, description = "A page of what the caller may read", body = SearchResults)))]
async fn search_resources(
    State(control): State<Control>,
    Searcher(seeker): Searcher,
    Body(request): Body<SearchRequest>,
) -> Reply<SearchResults> {
    Ok(Json(control.directory().search(&seeker, &request).await?))
}

/// The keys that resources have: the 1,000 commonest, in order of key.
#[utoipa::path(get, path = "/search/keys", tag = "directory", params(OfTypes), responses((status = OK, description = "The keys", body = [KeyInUse])))]
async fn list_keys(
    State(control): State<Control>,
    Searcher(seeker): Searcher,
    Query(OfTypes { types }): Query<OfTypes>,
) -> Reply<Vec<KeyInUse>> {
    let types = names_in(types.as_deref());
    Ok(Json(control.directory().keys(&seeker, types).await?))
}

/// Say which hosts meet a requirement, and why each other does not.
#[utoipa::path(post, path = "/matches", tag = "directory", request_body = MatchRequest, responses((status = OK, description = "Every host that the caller may read", body = Matches)))]
async fn match_hosts(
    State(control): State<Control>,
    Searcher(seeker): Searcher,
    Body(request): Body<MatchRequest>,
) -> Reply<Matches> {
    Ok(Json(control.match_hosts(&seeker, request).await?))
}

/// Howdah's own types of resource and those of outside services, in order of name.
#[utoipa::path(get, path = "/resource-types", tag = "directory", responses((status = OK, description = "The types", body = [KnownType])))]
async fn list_resource_types(State(control): State<Control>) -> Json<Vec<KnownType>> {
    Json(control.directory().types())
}

/// Register an outside type, in place of any of its name.
#[utoipa::path(post, path = "/resource-types", tag = "directory", request_body = ResourceType, responses((status = OK, description = "The type", body = KnownType)))]
async fn register_resource_type(
    State(control): State<Control>,
    caller: Caller,
    Body(definition): Body<ResourceType>,
) -> Reply<KnownType> {
    let registered = control.directory().register_outside(&caller, definition);
    Ok(Json(registered.await?))
}

/// Remove an outside type, with its published resources and their tags.
#[utoipa::path(delete, path = "/resource-types/{type}", tag = "directory", params(("type" = String, Path)), responses((status = NO_CONTENT, description = "Done")))]
async fn remove_resource_type(
    State(control): State<Control>,
    caller: Caller,
    Path(resource_type): Path<String>,
) -> Result<StatusCode, Failure> {
    (control.directory().remove_type(&caller, &resource_type)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Publish and withdraw resources of an outside type: all of them, or none.
#[utoipa::path(post, path = "/resource-types/{type}/publications", tag = "directory", params(("type" = String, Path)), request_body = Publication, responses((status = OK, description = "What became of them", body = Published)))]
async fn publish_resources(
    State(control): State<Control>,
    caller: Caller,
    Path(resource_type): Path<String>,
    Body(publication): Body<Publication>,
) -> Reply<Published> {
    let published = (control.directory()).publish(&caller, &resource_type, publication);
    Ok(Json(published.await?))
}

/// Those between commas.
pub(crate) fn names_in(list: Option<&str>) -> Vec<String> {
    let names = list.unwrap_or_default().split(',').map(str::trim);
    (names.filter(|name| !name.is_empty()).map(String::from)).collect()
}
