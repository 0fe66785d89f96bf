//! The settings that a service's clients need.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use howdah_protocol::client::{ClientFile, ClientFiles};

use super::{Named, Service, Tab};
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/services/{sid}/client", get(show))
        .route("/console/services/{sid}/client/download", get(download))
}

#[derive(Template)]
#[template(path = "service/client.html")]
struct Client<'a> {
    service: &'a Service,
    settings: ClientFiles,
    command: Command,
}

fn text_of(file: &ClientFile) -> &str {
    str::from_utf8(&file.content).unwrap_or(t("(not text)", "（非文本）"))
}

async fn show(visit: Visit, service: Service) -> Reply<Page> {
    let settings = visit
        .control
        .client_files(&visit.user, &service.name, None)
        .await?;
    let command = service.command("client", ["--out", &format!("{}.tar.gz", service.name.sid)]);
    Ok(service.page(
        Tab::Client,
        &Client {
            service: &service,
            settings,
            command,
        },
    ))
}

async fn download(visit: Visit, Named(name): Named) -> Reply<impl IntoResponse> {
    let archive = visit
        .control
        .client_archive(&visit.user, &name, None)
        .await?;
    let headers = [
        (CONTENT_TYPE, "application/gzip".to_owned()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{}.tar.gz\"", name.sid),
        ),
    ];
    Ok((headers, archive))
}
