//! Definition files, in and out.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use howdah_protocol::dictionary::{
    BUNDLED_PROVIDER, DEFAULT_OWNER, DefinitionFile, ImportOutcome, ImportRequest,
    ImportedNamespace, NamespaceEntry,
};
use howdah_protocol::error::Problem;
use serde_json::{Value, json};

use super::{PATH, namespace_url, page};
use crate::pages::outage;
use crate::prelude::*;

/// What messages call the text that came from no file.
const PASTED: &str = "pasted.json";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/console/dictionary/import", get(ask).post(import))
        .route("/console/dictionary/export", get(export))
}

#[derive(Template)]
#[template(path = "dictionary/import.html")]
struct Import<'a> {
    /// The last is the one to paste into.
    files: Vec<DefinitionFile>,
    form: &'a Fields,
    project: ui::Field,
    problem: Option<&'a Problem>,
}

impl Import<'_> {
    fn editor(&self, file: &DefinitionFile) -> ui::Field {
        let label = match file.file.as_str() {
            PASTED => t("Or paste a definition", "或粘贴定义"),
            name => name,
        };
        let origin = format!("{}:", file.file);
        let lines = self.problem.iter().flat_map(|it| it.message.lines());
        let mistakes = Vec::from_iter(lines.filter(|line| line.starts_with(&origin)));
        (ui::Field::area("text", label).value(&file.text)).error(mistakes.join("\n"))
    }
}

#[derive(Template)]
#[template(path = "dictionary/imported.html")]
struct Imported {
    namespaces: Vec<ImportedNamespace>,
    command: Command,
}

impl ui::Badged for ImportOutcome {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Created => (Tone::Good, t("Created", "已创建")),
            Self::Replaced => (Tone::Warn, t("Replaced", "已替换")),
            Self::Unchanged => (Tone::Quiet, t("Unchanged", "未变化")),
        }
    }
}

fn files_in(form: &Fields) -> Vec<DefinitionFile> {
    let files = form.all("file").zip(form.all("text"));
    let given = files.filter(|(_, text)| !text.trim().is_empty());
    Vec::from_iter(given.map(|(file, text)| DefinitionFile {
        file: file.to_owned(),
        text: text.to_owned(),
    }))
}

async fn ask(visit: Visit) -> Reply<Page> {
    form_page(&visit, &Fields::default(), None).await
}

async fn form_page(visit: &Visit, form: &Fields, problem: Option<&Problem>) -> Reply<Page> {
    let mut files = files_in(form);
    if files.last().is_none_or(|last| last.file != PASTED) {
        files.push(DefinitionFile {
            file: PASTED.to_owned(),
            text: String::new(),
        });
    }
    let projects = visit.control.access().projects(&visit.user).await?;
    let project = ui::Field::select("project", t("Project", "项目"))
        .option("", t("As each file says", "以各文件为准"))
        .options(projects.into_iter().map(|project| project.name))
        .value(form.get("project").unwrap_or_default());
    let import = Import {
        files,
        form,
        project,
        problem,
    };
    Ok(page(t("Import", "导入"), &import))
}

async fn import(visit: Visit, form: Fields) -> Reply<Response> {
    let request = ImportRequest {
        files: files_in(&form),
        replace: form.get("replace").is_some(),
        project: form.parse("project")?,
    };
    let command = Command::new("dictionary import")
        .args(request.files.iter().map(|it| &it.file))
        .args(request.replace.then_some("--replace"));
    let command = (request.project.iter()).fold(command, |it, name| it.option("--project", name));
    let imported = visit.control.dictionary().import(&visit.user, request);
    match imported.await {
        Ok(namespaces) => {
            let report = Imported {
                namespaces,
                command,
            };
            Ok(page(t("Imported", "导入完成"), &report).into_response())
        }
        Err(error) => {
            let problem = Failure::from(error).into_problem();
            let page = form_page(&visit, &form, Some(&problem)).await?;
            Ok(outage::refused(&problem, page))
        }
    }
}

/// What `howdah dictionary export` prints.
async fn export(visit: Visit, query: Fields) -> Reply<impl IntoResponse> {
    let (dictionary, user) = (visit.control.dictionary(), &visit.user);
    let portable = |entry: &NamespaceEntry| {
        let mut namespace = entry.definition.clone();
        namespace.owner.take_if(|owner| owner == DEFAULT_OWNER);
        json!(namespace)
    };
    let content: Value = match query.raw("namespace") {
        Some(name) => portable(&*dictionary.namespace(user, name)?),
        None => (dictionary.namespaces(user).iter())
            .filter(|entry| entry.provider.as_str() != BUNDLED_PROVIDER)
            .map(|entry| portable(entry))
            .collect(),
    };
    let name = query.raw("namespace").unwrap_or_default();
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let stem = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    let stem = if stem.is_empty() { "dictionary" } else { &stem };
    let headers = [
        (CONTENT_TYPE, "application/json".to_owned()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename=\"{stem}.json\""),
        ),
    ];
    Ok((headers, format!("{content:#}\n")))
}
