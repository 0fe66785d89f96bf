//! Kerberos and certificates.

use axum::response::Response;
use howdah_model::cluster_file::Auth;
use howdah_protocol::config::EditRequest;

use super::{Service, Tab};
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/services/{sid}/security", get(show).post(plan))
}

#[derive(Template)]
#[template(path = "service/security.html")]
struct Security<'a> {
    service: &'a Service,
}

impl Security<'_> {
    /// Each with its URL.
    fn secrets(&self) -> Vec<(&str, String)> {
        let items = self.service.pack.items.iter();
        let secrets = items.filter(|item| item.visibility.is_secret() && self.service.may_change);
        let url = |name| self.service.url_with("/setting", [("name", name)]);
        (secrets.map(|item| (item.name.as_str(), url(item.name.as_str())))).collect()
    }
}

async fn show(service: Service) -> Page {
    service.page(Tab::Security, &Security { service: &service })
}

async fn plan(visit: Visit, service: Service, form: Fields) -> Reply<Response> {
    let auth = match form.get("auth") {
        Some("simple") => Auth::Simple,
        _ => Auth::Kerberos,
    };
    let request = EditRequest {
        auth: Some(auth),
        ..EditRequest::default()
    };
    let command = service.command("service auth", [auth.name()]);
    service.edit(&visit, &form, request, command).await
}
