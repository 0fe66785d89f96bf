//! What a service depends on, and what depends on it.

use axum::response::Response;
use howdah_protocol::config::{DependencyChoice, EditRequest};

use super::{Service, Tab};
use crate::pages::catalogue::{dependency_label, dependency_terms};
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/services/{sid}/dependencies", get(show).post(plan))
}

#[derive(Template)]
#[template(path = "service/dependencies.html")]
struct Dependencies<'a> {
    service: &'a Service,
    choices: Vec<DependencyChoice>,
}

fn field(choice: &DependencyChoice) -> ui::Field {
    let dependency = &choice.dependency;
    let field = ui::Field::select(field_name(choice), dependency_label(dependency))
        .hint(dependency_terms(dependency))
        .value(choice.chosen.as_deref().unwrap_or_default());
    match dependency.optional {
        true => field
            .option("", t("None", "无"))
            .options(&choice.candidates),
        false => field.options(&choice.candidates),
    }
}

fn field_name(choice: &DependencyChoice) -> String {
    format!("dependency.{}", choice.dependency.name)
}

async fn choices(visit: &Visit, service: &Service) -> Reply<Vec<DependencyChoice>> {
    let Visit { control, user, .. } = visit;
    Ok(control
        .dependencies(user, &service.name, language().of_packs())
        .await?)
}

async fn show(visit: Visit, service: Service) -> Reply<Page> {
    let choices = choices(&visit, &service).await?;
    Ok(service.page(
        Tab::Dependencies,
        &Dependencies {
            service: &service,
            choices,
        },
    ))
}

async fn plan(visit: Visit, service: Service, form: Fields) -> Reply<Response> {
    let mut request = EditRequest::default();
    for choice in choices(&visit, &service).await? {
        let name = field_name(&choice);
        let chosen = form.get(&name).map(String::from);
        if form.raw(&name).is_some() && chosen != choice.chosen {
            request.dependencies.insert(choice.dependency.name, chosen);
        }
    }
    let choices = (request.dependencies.iter())
        .map(|(name, chosen)| format!("{name}={}", chosen.as_deref().unwrap_or("none")));
    let command = service.command("service dependencies", choices);
    service.edit(&visit, &form, request, command).await
}
