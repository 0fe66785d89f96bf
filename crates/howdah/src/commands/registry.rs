//! `howdah registry`.

use std::path::{Path, PathBuf};

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use howdah_model::ProjectName;
use howdah_protocol::dictionary::json_mistake;
use howdah_protocol::registry::{
    Keeper, MAX_LISTING_BYTES, Publication, ResourceType, SourceFormat, SourceSettings,
    SourceToken, Withdrawal,
};
use serde::de::DeserializeOwned;

use crate::terminal::Terminal;
use crate::{Exit, Result, connect, files, view};

#[derive(clap::Subcommand)]
pub(crate) enum Registry {
    /// List the types of resource
    List,
    /// Register an outside type, in place of any of its name
    Add(Add),
    /// Remove an outside type, with its published resources and their tags
    Remove {
        #[arg(value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
        name: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Publish the resources in a JSON file: all of them, or none
    Publish {
        #[arg(value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
        name: String,
        /// A list of {"id", "name", "description", "project", "public", "capabilities", "version"}, or {"resources", "withdraw"}
        file: PathBuf,
        /// The project of each that names none
        #[arg(long, value_name = "NAME")]
        project: Option<ProjectName>,
    },
    /// Withdraw published resources, with their tags
    Withdraw {
        #[arg(value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
        name: String,
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Add {
    /// Such as flavor or OS::Nova::Flavor
    #[arg(value_name = "TYPE")]
    name: String,
    /// What its resources are
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The types whose namespaces apply to it [default: its own name]
    #[arg(long = "dictionary-type", value_name = "TYPE", value_delimiter = ',')]
    dictionary_types: Vec<String>,
    /// Its resources hold no values
    #[arg(long)]
    only_plain_tags: bool,
    /// Further sets of metadata, which a namespace's properties_target picks
    #[arg(long = "metadata-set", value_name = "NAME", value_delimiter = ',')]
    metadata_sets: Vec<String>,
    #[command(flatten, next_help_heading = "For an outside source")]
    source: Source,
}

#[derive(clap::Args)]
struct Source {
    /// Fetch each caller's resources from here when they search. Every user can read it
    #[arg(long)]
    url: Option<String>,
    /// What the source answers with [default: howdah]
    #[arg(long, requires = "url", value_parser = one_of::<SourceFormat>(&["howdah", "glance"]))]
    format: Option<SourceFormat>,
    /// What it is sent: no token, the one that a caller has in HOWDAH_SOURCE_TOKEN, or failing that the caller's Howdah token, with all its rights [default: given]
    #[arg(long, requires = "url", value_name = "WHICH", value_parser = one_of::<SourceToken>(&["none", "given", "howdah"]))]
    send_token: Option<SourceToken>,
    /// Trust this authority in place of the system's
    #[arg(long, requires = "url", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long a caller's answer is used [default: 60]
    #[arg(long, requires = "url", value_name = "SECONDS")]
    cache_seconds: Option<u32>,
    /// How long a search waits for it [default: 3]
    #[arg(long, requires = "url", value_name = "SECONDS")]
    timeout_seconds: Option<u32>,
}

/// The words are those of the API.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    words: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    let words = PossibleValuesParser::new(words.iter().copied());
    words.try_map(|word: String| serde_json::from_value::<T>(word.into()))
}

impl Registry {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        match self {
            Self::List => {
                let types = connect::to_running_server()?.resource_types()?;
                terminal.result(&types, &view::registry::types(&types))
            }
            Self::Add(add) => {
                let definition = add.read()?;
                let client = connect::starting_server(terminal, &[])?;
                let known = client.register_resource_type(&definition)?;
                terminal.result(&known, &view::registry::types(std::slice::from_ref(&known)))
            }
            Self::Remove { name, yes } => remove(&name, yes, terminal),
            Self::Publish {
                name,
                file,
                project,
            } => {
                let mut publication = read_publication(&file)?;
                publication.project = project.or(publication.project);
                return publish(&name, &publication, terminal);
            }
            Self::Withdraw { name, ids } => {
                let withdrawals = ids.into_iter().map(|id| Withdrawal { id, version: None });
                let publication = Publication {
                    withdraw: withdrawals.collect(),
                    ..Publication::default()
                };
                return publish(&name, &publication, terminal);
            }
        }?;
        Ok(Exit::Done)
    }
}

impl Add {
    fn read(self) -> Result<ResourceType> {
        let source = self.source;
        let authorities = source.ca_file.map(|file| files::read_text(&file, 1));
        let authorities = authorities.transpose()?;
        Ok(ResourceType {
            name: self.name,
            description: self.description.unwrap_or_default(),
            dictionary_types: self.dictionary_types,
            only_plain_tags: self.only_plain_tags,
            metadata_sets: self.metadata_sets,
            source: source.url.map(|url| SourceSettings {
                url,
                format: source.format.unwrap_or_default(),
                token: source.send_token.unwrap_or_default(),
                authorities,
                cache_seconds: source.cache_seconds,
                timeout_seconds: source.timeout_seconds,
            }),
        })
    }
}

fn remove(name: &str, yes: bool, terminal: &Terminal) -> Result<()> {
    let client = connect::to_running_server()?;
    // Nobody is asked about a type under which nothing is stored.
    let loses_nothing = (client.resource_types()?.iter())
        .any(|known| known.definition.name == name && known.keeper != Keeper::Registry);
    let consequence = format!("deletes type {name}, with its resources and their tags");
    terminal.confirm(&consequence, yes || loses_nothing)?;
    client.remove_resource_type(name)?;
    terminal.done(format!("Removed type {name}."))
}

fn publish(name: &str, publication: &Publication, terminal: &Terminal) -> Result<Exit> {
    let published = connect::to_running_server()?.publish(name, publication)?;
    terminal.result(&published, &view::registry::published(&published))?;
    Ok(
        match published.late.is_empty() && published.unknown.is_empty() {
            true => Exit::Done,
            false => Exit::DoneWithWarnings,
        },
    )
}

fn read_publication(file: &Path) -> Result<Publication> {
    let text = files::read_text(file, MAX_LISTING_BYTES as u64 >> 20)?;
    let read = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text).map(|resources| Publication {
            resources,
            ..Publication::default()
        }),
        false => serde_json::from_str(&text),
    };
    read.map_err(|error| json_mistake(&file.display().to_string(), &error))
}
