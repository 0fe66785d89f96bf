//! A cluster's file, to read, download, edit and plan.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use howdah_model::cluster_file::ClusterFile;
use howdah_model::{ClusterName, Diagnostics};
use howdah_protocol::error::Problem;
use howdah_protocol::plan::{NoRestart, PlanRequest};

use super::outage;
use crate::prelude::*;

const FILE: &str = "cluster.yaml";
const EXAMPLE: &str = "name: main\nhosts:\n  - name: node[1-3]\nservices: {}\n";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/file", get(show).post(plan))
        .route("/console/file/download", get(download))
}

#[derive(Template)]
#[template(path = "cluster_file.html")]
struct Editor<'a> {
    clusters: Option<ui::Tabs>,
    text: &'a str,
    fields: &'a Fields,
    problem: Option<&'a Problem>,
}

impl Editor<'_> {
    fn rows(&self) -> usize {
        (self.text.lines().count() + 2).clamp(16, 40)
    }

    /// A text area numbers no lines, so those with mistakes are quoted.
    fn faulty_lines(&self) -> Vec<(u32, &str)> {
        let found = self.problem.iter().flat_map(|problem| &problem.diagnostics);
        let line = |number: u32| {
            Some((
                number,
                self.text.lines().nth(number.checked_sub(1)? as usize)?,
            ))
        };
        let mut lines = Vec::from_iter(
            found
                .filter(|it| it.file == FILE)
                .filter_map(|it| line(it.line)),
        );
        lines.dedup();
        lines
    }

    fn names_packs(&self) -> bool {
        let file = ClusterFile::parse(FILE, self.text, &mut Diagnostics::default());
        file.is_some_and(|file| !file.packs.is_empty())
    }

    fn is_in_conflict(&self) -> bool {
        self.fields.get("overwrite").is_some()
            || (self.problem).is_some_and(|it| it.code == "conflict" && !it.diagnostics.is_empty())
    }
}

async fn show(visit: Visit, query: Fields) -> Reply<Page> {
    let clusters = visit.control.clusters(&visit.user).await?;
    let first = clusters.first().map(|cluster| cluster.name.clone());
    let Some(name) = query.parse::<ClusterName>("cluster")?.or(first) else {
        return Ok(page(None, EXAMPLE, &query, None));
    };
    let tabs = (clusters.iter()).fold(ui::Tabs::new(), |tabs, it| {
        tabs.tab(
            &it.name,
            format!("/console/file?cluster={}", it.name),
            it.name == name,
        )
    });
    let file = visit.control.export(&visit.user, &name).await?;
    let download = ui::link_button(
        t("Download", "下载"),
        format!("/console/file/download?cluster={name}"),
    );
    Ok(page(
        (clusters.len() > 1).then_some(tabs),
        &file.text,
        &query,
        None,
    )
    .actions(download))
}

fn page(
    clusters: Option<ui::Tabs>,
    text: &str,
    fields: &Fields,
    problem: Option<&Problem>,
) -> Page {
    let editor = Editor {
        clusters,
        text,
        fields,
        problem,
    };
    Page::new(Section::File, t("Cluster file", "集群文件"), &editor)
}

async fn download(visit: Visit, query: Fields) -> Reply<impl IntoResponse> {
    let name: ClusterName = query.require("cluster")?;
    let file = visit.control.export(&visit.user, &name).await?;
    let headers = [
        (CONTENT_TYPE, "application/yaml".to_owned()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}.yaml\""),
        ),
    ];
    Ok((headers, file.text))
}

async fn plan(visit: Visit, form: Fields) -> Response {
    let text = form.raw("text").unwrap_or_default();
    let [overwrite, no_restart] = ["overwrite", "noRestart"].map(|name| form.get(name).is_some());
    let request = PlanRequest {
        file: FILE.to_owned(),
        text: text.to_owned(),
        overwrite,
        no_restart: NoRestart::All(no_restart),
        allow_outage: outage::allowed(&form),
        ..PlanRequest::default()
    };
    let command = (Command::new("apply").arg(FILE))
        .args(overwrite.then_some("--overwrite"))
        .args(no_restart.then_some("--no-restart"));
    let planned = visit.control.plan(&visit.user, request).await;
    outage::review_or_ask(&visit, &form, planned, outage::allowing(command, &form)).unwrap_or_else(
        |problem| outage::refused(&problem, page(None, text, &form, Some(&problem))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packs_are_noticed_however_they_are_written() {
        for (text, expected) in [
            ("{name: main, packs: [own]}", true),
            ("name: main\n'packs' : [own]", true),
            ("name: main\npacks: []", false),
        ] {
            let editor = Editor {
                clusters: None,
                text,
                fields: &Fields::of_query(&Default::default()),
                problem: None,
            };
            assert_eq!(editor.names_packs(), expected, "{text}");
        }
    }
}
