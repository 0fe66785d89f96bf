//! Problems as HTTP responses.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use howdah_protocol::error::{ErrorBody, Problem};

pub(crate) struct Failure(Box<Problem>);

impl Failure {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        Self(Box::new(Problem::new(code, message)))
    }
}

impl<E: Into<howdah_control::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(Box::new(error.into().into()))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.0.http_status()).expect("each is a valid status");
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!("{}", self.0);
        }
        // The compatible APIs put the problem in their own words.
        let problem = Extension((*self.0).clone());
        let mut response = (status, problem, Json(ErrorBody { error: *self.0 })).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
