//! What `howdah doctor` says. That asks every host, so it runs only on request.

use howdah_protocol::doctor::Diagnosis;

use super::tab;
use crate::prelude::*;

pub(super) const PATH: &str = "/console/alerts/diagnosis";

pub(super) fn routes() -> Routes {
    Routes::new().route(PATH, get(show))
}

#[derive(Template)]
#[template(path = "alerts/diagnosis.html")]
struct Findings {
    diagnosis: Option<Diagnosis>,
}

async fn show(visit: Visit, fields: Fields) -> Reply<Page> {
    let diagnosis = match fields.get("run") {
        Some(_) => Some(visit.control.diagnose(&visit.user, None).await?),
        None => None,
    };
    Ok(tab(&visit, PATH, &Findings { diagnosis }))
}
