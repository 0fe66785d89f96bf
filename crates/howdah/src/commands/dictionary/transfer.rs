//! `howdah dictionary import` and `export`.

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use howdah_model::ProjectName;
use howdah_protocol::dictionary::{
    BUNDLED_PROVIDER, DEFAULT_OWNER, DefinitionFile, ImportRequest, MAX_FILE_BYTES, Namespace,
    is_definition_file, read_file,
};
use howdah_protocol::error::Problem;
use serde::Serialize;

use crate::files::{self, Draft, cannot};
use crate::terminal::Terminal;
use crate::terminal::text::{Text, plain};
use crate::{Result, connect, view};

const MAX_FILE_NAME_BYTES: usize = 200;

#[derive(clap::Args)]
pub(crate) struct Import {
    /// Definition files in Glance's format, or folders of them
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// Overwrite the namespaces that exist and differ, even protected ones
    #[arg(long)]
    replace: bool,
    /// The owner of them all [default: each file's, or your only project, or default]
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
}

#[derive(clap::Args)]
pub(crate) struct Export {
    /// [default: all that you may read but Howdah's own]
    #[arg(value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    names: Vec<String>,
    /// Write a file for each into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
struct Written<'a> {
    namespace: &'a str,
    file: String,
}

impl Import {
    pub(super) fn run(self, terminal: &Terminal) -> Result<()> {
        let mut files = Vec::new();
        for path in &self.paths {
            for path in files_at(path)? {
                let (file, text) = (path.display().to_string(), read(&path)?);
                files.push(DefinitionFile { file, text });
            }
        }
        let request = ImportRequest {
            files,
            replace: self.replace,
            project: self.project,
        };
        let imported = connect::starting_server(terminal, &[])?.import_namespaces(&request)?;
        terminal.progress(&view::dictionary::notes(&imported));
        terminal.result(&imported, &view::dictionary::imported(&imported))
    }
}

impl Export {
    pub(super) fn run(self, terminal: &Terminal) -> Result<()> {
        let client = connect::to_running_server()?;
        let mut names = self.names.clone();
        if names.is_empty() {
            let all = client.namespaces()?.into_iter();
            let wanted = all.filter(|it| it.provider.as_str() != BUNDLED_PROVIDER);
            names.extend(wanted.map(|it| it.namespace));
        }
        let mut namespaces = Vec::new();
        for name in &names {
            let mut namespace = client.namespace(name)?.definition;
            // Elsewhere it is then its importer's.
            namespace.owner.take_if(|owner| owner == DEFAULT_OWNER);
            namespaces.push(namespace);
        }
        match (&self.out, &self.names[..]) {
            (Some(folder), _) => save_all(folder, &namespaces, terminal),
            (None, [_]) => terminal.verbatim(&namespaces[0], &as_file(&namespaces[0])),
            (None, _) => terminal.verbatim(&namespaces, &as_file(&namespaces)),
        }
    }
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut paths = Vec::new();
    for entry in fs::read_dir(path).map_err(cannot("read", path))? {
        paths.push(entry.map_err(cannot("read", path))?.path());
    }
    paths.retain(|path| is_definition_file(path) && !path.is_dir());
    paths.sort();
    if paths.is_empty() {
        let message = format!("{} holds no .json file", path.display());
        return Err(Problem::new("not-found", message));
    }
    Ok(paths)
}

fn read(path: &Path) -> Result<String> {
    files::read_text(path, MAX_FILE_BYTES as u64 >> 20)
}

fn as_file(definitions: &impl Serialize) -> String {
    serde_json::to_string_pretty(definitions).expect("definitions have text keys") + "\n"
}

fn save_all(folder: &Path, namespaces: &[Namespace], terminal: &Terminal) -> Result<()> {
    fs::create_dir_all(folder).map_err(cannot("create", folder))?;
    let mut written = Vec::new();
    for namespace in namespaces {
        let path = place_for(folder, &namespace.name);
        let draft = Draft::beside(&path, "a definition file", |_| true)?;
        let content = as_file(namespace);
        (draft.file().write_all(content.as_bytes())).map_err(cannot("write", &path))?;
        draft.publish()?;
        written.push(Written {
            namespace: &namespace.name,
            file: path.display().to_string(),
        });
    }
    let count = view::count(written.len(), "namespace");
    let summary = format!("Wrote {count} to {}.", folder.display());
    terminal.result(&written, &Text::of([plain(summary)]))
}

/// A file that is there is written over only if it holds just that namespace.
fn place_for(folder: &Path, name: &str) -> PathBuf {
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    let mut stem = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    stem.truncate(stem.floor_char_boundary(MAX_FILE_NAME_BYTES));
    let stem = if stem.is_empty() { "namespace" } else { &stem };
    let holds_it = |path: &Path| {
        let found = read(path).and_then(|text| read_file("", &text));
        matches!(found.as_deref(), Ok([only]) if only.definition.name == name)
    };
    let numbered = (2..).map(|number| format!("{stem}-{number}.json"));
    ([format!("{stem}.json")].into_iter().chain(numbered))
        .map(|file| folder.join(file))
        .find(|path| path.symlink_metadata().is_err() || path.is_file() && holds_it(path))
        .expect("the numbers do not end")
}
