//! The one interface of everything that namespaces come from.

mod bundled;
mod database;
mod folder;
mod proxy;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use howdah_model::ProviderName;
use howdah_protocol::dictionary::{
    DEFAULT_OWNER, Namespace, NamespaceEntry, ProviderKind, Times, read_file,
};
use howdah_protocol::error::Problem;
use howdah_protocol::runtime::Pending;

pub(super) use self::bundled::Bundled;
pub(super) use self::database::Database;
pub(super) use self::folder::Folder;
pub(super) use self::proxy::Proxy;
use super::admission::{Usage, check_patterns};
use crate::Result;

pub(super) trait Provider: Send + Sync {
    fn name(&self) -> ProviderName;

    fn kind(&self) -> ProviderKind;

    /// It holds no secret.
    fn location(&self) -> Option<String> {
        None
    }

    /// How long an answer is good for, if others than this server can change it.
    fn period(&self) -> Option<Duration> {
        None
    }

    /// All that it has, or why it cannot say. A bad namespace does not hide the others.
    /// It may be cancelled at any point.
    fn read(&self) -> Pending<'_, Result<Reading, String>>;

    /// Makes all of the change or none of it, durably. The next `read` shows it.
    fn write(&self, _: Change) -> Pending<'_, Result<()>> {
        Box::pin(async { Err(read_only(&self.name()).into()) })
    }
}

pub(super) struct Change {
    pub removed: Option<String>,
    /// Each takes the place of any of its name.
    pub put: Vec<Arc<NamespaceEntry>>,
}

/// A provider's answer.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Reading {
    entries: BTreeMap<String, Arc<NamespaceEntry>>,
    problems: Vec<String>,
    usage: Usage,
}

/// What was made of one file or one answer of a server.
type Found = Result<Vec<Arc<NamespaceEntry>>, Problem>;

impl Reading {
    pub(super) fn entries(&self) -> impl Iterator<Item = &Arc<NamespaceEntry>> {
        self.entries.values()
    }

    pub(super) fn problems(&self) -> &[String] {
        &self.problems
    }

    fn add(&mut self, origin: &str, found: &Found) {
        match found {
            Ok(entries) => entries.iter().for_each(|entry| self.add_one(origin, entry)),
            Err(problem) => self.problems.push(problem.message.clone()),
        }
    }

    fn add_one(&mut self, origin: &str, entry: &Arc<NamespaceEntry>) {
        let (name, usage) = (entry.name(), self.usage.and(entry));
        if self.entries.contains_key(name) {
            (self.problems).push(format!("{origin}: an earlier file has `{name}` too"));
        } else if let Err(excess) = usage.require_within(Usage::OF_A_PROVIDER, "a provider") {
            self.problems.push(format!("{origin}: {excess}"));
        } else {
            self.usage = usage;
            self.entries.insert(name.to_owned(), entry.clone());
        }
    }
}

/// The namespaces in a file, if they would pass an import. It takes a while.
fn definitions_in(file: &str, text: &str) -> Result<Vec<Namespace>, Problem> {
    let admit = |mut definition: Namespace| {
        check_patterns(&definition, &format!("{file}: "))?;
        (definition.owner).get_or_insert_with(|| DEFAULT_OWNER.to_owned());
        Ok(definition)
    };
    let read = read_file(file, text)?.into_iter();
    read.map(|read| admit(read.definition)).collect()
}

fn entries_of(
    definitions: Vec<Namespace>,
    provider: &ProviderName,
    times: Times,
) -> Vec<Arc<NamespaceEntry>> {
    let entry = |definition| Arc::new(NamespaceEntry::new(definition, provider.clone(), times));
    definitions.into_iter().map(entry).collect()
}

pub(super) fn read_only(provider: &ProviderName) -> Problem {
    let message =
        format!("this namespace comes from the provider `{provider}`, which is read-only");
    Problem::new("denied", message)
}
