//! `howdah dictionary`.

mod provider;
mod transfer;

use std::collections::BTreeSet;

use clap::builder::NonEmptyStringValueParser;
use howdah_client::Client;
use howdah_model::{ProviderName, suggestion};
use howdah_protocol::dictionary::{Namespace, NamespaceEdit, PartKind};
use howdah_protocol::error::Problem;
use howdah_protocol::registry::KnownType;

use crate::terminal::Terminal;
use crate::{Exit, Result, connect, view};

#[derive(clap::Subcommand)]
pub(crate) enum Dictionary {
    /// List the namespaces that you may read
    List {
        /// Only those that apply to this type, such as host or OS::Nova::Flavor
        #[arg(long, value_name = "TYPE")]
        resource_type: Option<String>,
        /// Only those of this provider
        #[arg(long, value_name = "NAME")]
        provider: Option<ProviderName>,
    },
    /// Show a namespace's keys, and what each allows
    Show {
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        name: String,
        /// Show the keys with this type's prefix
        #[arg(long, value_name = "TYPE")]
        resource_type: Option<String>,
    },
    /// Store definition files: all of them, or none
    Import(transfer::Import),
    /// Print or save namespaces as definition files
    Export(transfer::Export),
    /// Delete a namespace. Resources keep their values
    Delete {
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        name: String,
        /// Even if it is protected
        #[arg(long)]
        force: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Take namespaces from a folder, a Glance or another Howdah
    #[command(subcommand)]
    Provider(provider::Provider),
}

impl Dictionary {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        match self {
            Self::List {
                resource_type,
                provider,
            } => {
                let client = connect::to_running_server()?;
                let types = resource_type
                    .map(|name| types_meant_by(&client, &name))
                    .transpose()?;
                let mut namespaces = client.namespaces()?;
                namespaces.retain(|it| {
                    (types.iter())
                        .all(|wanted| wanted.iter().any(|one| it.resource_types.contains(one)))
                        && provider.iter().all(|wanted| it.provider == *wanted)
                });
                terminal.result(&namespaces, &view::dictionary::namespaces(&namespaces))
            }
            Self::Show {
                name,
                resource_type,
            } => {
                let client = connect::to_running_server()?;
                let mut entry = client.namespace(&name)?;
                if let Some(resource_type) = resource_type {
                    let types = types_meant_by(&client, &resource_type)?;
                    entry.definition = as_for(&entry.definition, &resource_type, &types)?;
                }
                terminal.result(&entry, &view::dictionary::namespace(&entry))
            }
            Self::Import(command) => command.run(terminal),
            Self::Export(command) => command.run(terminal),
            Self::Delete { name, force, yes } => {
                delete(&connect::to_running_server()?, &name, force, yes, terminal)
            }
            Self::Provider(command) => return command.run(terminal),
        }?;
        Ok(Exit::Done)
    }
}

/// The dictionary's types that a name stands for: itself, and those of a type such as `host`.
fn types_meant_by(client: &Client, name: &str) -> Result<Vec<String>> {
    let namespaces = client.namespaces()?.into_iter();
    let mut known = BTreeSet::from_iter(namespaces.flat_map(|it| it.resource_types));
    let mut meant = vec![name.to_owned()];
    for KnownType { definition, .. } in client.resource_types()? {
        if definition.name.eq_ignore_ascii_case(name) {
            meant.extend_from_slice(&definition.dictionary_types);
        }
        known.extend(definition.dictionary_types);
        known.insert(definition.name);
    }
    if !meant.iter().any(|it| known.contains(it)) {
        let problem = Problem::new("not-found", format!("there is no type `{name}`"));
        return Err(problem.with_hint(suggestion(name, known)));
    }
    Ok(meant)
}

fn as_for(namespace: &Namespace, resource_type: &str, meant: &[String]) -> Result<Namespace> {
    if let Some(found) = meant.iter().find(|it| namespace.association(it).is_some()) {
        return Ok(namespace.for_resource_type(found));
    }
    let types = namespace.associations.iter().map(|it| &it.name);
    let problem = namespace.lacks(PartKind::Association, resource_type);
    Err(problem.with_hint(suggestion(resource_type, types)))
}

fn delete(client: &Client, name: &str, force: bool, yes: bool, terminal: &Terminal) -> Result<()> {
    let entry = client.namespace(name)?;
    let is_protected = entry.definition.protected;
    // Nobody is asked about what the server is going to refuse.
    if entry.is_writable() && (force || !is_protected) {
        terminal.confirm(&format!("deletes namespace {name}"), yes)?;
    }
    if force && is_protected {
        let unprotected = Namespace {
            protected: false,
            ..entry.definition.without_parts()
        };
        client.edit_namespace(name, &[NamespaceEdit::Describe(Box::new(unprotected))])?;
    }
    client.delete_namespace(name)?;
    terminal.done(format!("Deleted namespace {name}."))
}
