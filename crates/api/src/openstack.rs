//! What the APIs that OpenStack's clients call have in common: the login and the shape of errors.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse as _, Response};
use axum::{Json, Router};
use howdah_control::Control;
use howdah_protocol::error::Problem;
use serde_json::json;

use crate::extract::any_token;
use crate::{Failure, no_route, wrong_method};

/// For `nest_service`. Handlers take a `Caller` and fail with a `Failure`, as native ones do.
pub(crate) fn service(control: &Control, closed: Router<Control>, open: Router<Control>) -> Router {
    let login_required = middleware::from_fn_with_state(control.clone(), require_login);
    closed
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(login_required)
        .merge(open.method_not_allowed_fallback(wrong_method))
        .layer(middleware::map_response(reword_failure))
        .with_state(control.clone())
}

async fn require_login(
    State(control): State<Control>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let token = any_token(request.headers()).ok_or_else(|| {
        let message = "this route needs the header `X-Auth-Token: TOKEN`";
        Failure::new("unauthenticated", message)
    })?;
    let principal = control.access().authenticate(token).await?;
    request.extensions_mut().insert(principal);
    Ok(next.run(request).await)
}

async fn reword_failure(mut response: Response) -> Response {
    let Some(Problem { message, hint, .. }) = response.extensions_mut().remove() else {
        return response;
    };
    let (mut parts, _) = response.into_parts();
    if parts.status == StatusCode::UNPROCESSABLE_ENTITY {
        parts.status = StatusCode::BAD_REQUEST;
    }
    parts.headers.remove(header::CONTENT_LENGTH);
    let message = Vec::from_iter([message].into_iter().chain(hint)).join("; ");
    let body = json!({
        // Clients print just this, after the word HTTP.
        "message": format!("{}: {message}", parts.status),
        "code": parts.status.to_string(),
        "title": parts.status.canonical_reason(),
    });
    (parts, Json(body)).into_response()
}
