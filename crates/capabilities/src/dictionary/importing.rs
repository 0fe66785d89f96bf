//! Importing files: all of them, or none.

use std::collections::BTreeMap;
use std::sync::Arc;

use howdah_access::{Action, Operation, Principal, Resource};
use howdah_model::ProjectName;
use howdah_protocol::dictionary::{
    BUNDLED_PROVIDER, DefinitionFile, ImportOutcome, ImportRequest, ImportedNamespace, Namespace,
    NamespaceEntry, brief, read_file,
};
use howdah_protocol::error::Problem;
use howdah_store::now;

use super::admission::Usage;
use super::rights::{may_read, scope_of, usual_owner};
use super::writing::{describing, new_entry, taken};
use super::{Dictionary, blocking, edits};
use crate::Result;

const OPERATION: &str = "namespace.import";
const MOST_REPORTED: usize = 20;

/// A namespace on its way from a file to the database.
struct Arrival {
    file: String,
    definition: Namespace,
    notes: Vec<String>,
    /// The one that has its name.
    present: Option<Arc<NamespaceEntry>>,
}

impl Dictionary {
    /// In one transaction. A namespace that is there already, just as its file has it, is left alone.
    pub async fn import(
        &self,
        principal: &Principal,
        request: ImportRequest,
    ) -> Result<Vec<ImportedNamespace>> {
        let ImportRequest {
            files,
            replace,
            project,
        } = request;
        if let Some(project) = &project {
            self.access.project(principal, project).await?;
        }
        let mut arrivals = blocking(move || read_all(files)).await?;
        let projects = self.store.projects().await?.into_iter();
        let projects = Vec::from_iter(projects.map(|project| project.name));

        let _writing = self.writing.lock().await;
        let catalogue = self.sources.catalogue();
        for arrival in &mut arrivals {
            arrival.present = catalogue.get(&arrival.definition.name).cloned();
            arrival.settle_owner(principal, project.as_ref(), &projects)?;
            for namespace in [Some(&arrival.definition), arrival.seen_by(principal)] {
                let Some(namespace) = namespace else { continue };
                let operation = describing(OPERATION, namespace).detail(&namespace.name);
                (self.access.check(principal, &operation).await)
                    .map_err(|denial| arrival.denied(&denial))?;
            }
        }

        let names = Vec::from_iter(arrivals.iter().map(|it| it.definition.name.as_str()));
        let scopes = Vec::from_iter(arrivals.iter().map(|it| scope_of(&it.definition)));
        let widest = (scopes.iter().find(|it| **it == Resource::Server)).unwrap_or(&scopes[0]);
        let operation = Operation::new(OPERATION, Action::Describe, widest.clone());
        let operation = operation.detail(names.join(", "));
        let import = async {
            let outcomes = arrivals.iter().map(|it| it.outcome(principal, replace));
            let outcomes = all_or_problems(outcomes)?;
            let time = now();
            let changed = (arrivals.iter().zip(&outcomes))
                .filter(|(_, outcome)| **outcome != ImportOutcome::Unchanged);
            let put = Vec::from_iter(changed.map(|(it, _)| (it.origin(), it.entry(time))));
            self.store(None, put).await?;
            let reports = arrivals.iter().zip(outcomes);
            Ok(reports.map(|(it, outcome)| it.report(outcome)).collect())
        };
        self.access.perform(principal, operation, import).await
    }
}

impl Arrival {
    fn origin(&self) -> String {
        format!("{}: ", self.file)
    }

    fn seen_by(&self, principal: &Principal) -> Option<&Namespace> {
        let present = self.present.as_ref().filter(|it| may_read(principal, it))?;
        Some(&present.definition)
    }

    /// The one that is asked for, or else the file's, or else the present one, or else the usual one.
    fn settle_owner(
        &mut self,
        principal: &Principal,
        asked: Option<&ProjectName>,
        projects: &[ProjectName],
    ) -> Result<(), Problem> {
        let owner = (asked.map(ProjectName::to_string))
            .or_else(|| self.definition.owner.clone())
            .or_else(|| self.seen_by(principal)?.owner.clone())
            .map_or_else(|| usual_owner(principal), Ok)?;
        if !self.definition.is_public() && projects.iter().all(|it| it.as_str() != owner) {
            self.notes.push(format!(
                "it is private, and there is no project `{owner}`, so it applies to nothing and only administrators see it"
            ));
        }
        self.definition.owner = Some(owner);
        Ok(())
    }

    fn denied(&self, denial: &impl ToString) -> Problem {
        let namespace = &self.definition;
        let (name, visibility) = (&namespace.name, namespace.visibility);
        let origin = self.origin();
        let message = format!(
            "{origin}cannot import `{name}` as {visibility}: {}",
            denial.to_string()
        );
        let hint = "a project's own namespace says `\"visibility\": \"private\"`, and --project names its owner";
        Problem::new("denied", message).with_hint(hint.to_owned())
    }

    fn outcome(&self, principal: &Principal, replace: bool) -> Result<ImportOutcome, Problem> {
        let Some(present) = &self.present else {
            return Ok(ImportOutcome::Created);
        };
        let is_seen = may_read(principal, present);
        let may_replace = is_seen && present.provider.as_str() != BUNDLED_PROVIDER;
        let is_same = is_seen && present.definition == self.definition;
        let refusal = |hint: &str| {
            let message = format!("{}{}", self.origin(), taken(present.name()));
            Problem::new("conflict", message).with_hint(hint.to_owned())
        };
        match (is_same, replace && may_replace) {
            // The copy outlives that provider.
            (true, true) if !present.is_writable() => Ok(ImportOutcome::Replaced),
            (true, _) => Ok(ImportOutcome::Unchanged),
            (false, true) => Ok(ImportOutcome::Replaced),
            (false, false) if may_replace => Err(refusal("it differs: --replace overwrites it")),
            (false, false) => Err(refusal("choose another name")),
        }
    }

    fn entry(&self, now: i64) -> Arc<NamespaceEntry> {
        let definition = self.definition.clone();
        Arc::new(match self.present.as_ref().filter(|it| it.is_writable()) {
            Some(old) => edits::succeeding(old, definition, now),
            None => new_entry(definition, now),
        })
    }

    fn report(&self, outcome: ImportOutcome) -> ImportedNamespace {
        ImportedNamespace {
            namespace: self.definition.name.clone(),
            file: self.file.clone(),
            outcome,
            visibility: self.definition.visibility,
            owner: self.definition.owner.clone(),
            notes: self.notes.clone(),
        }
    }
}

/// There is at least one, and no two have one name.
fn read_all(files: Vec<DefinitionFile>) -> Result<Vec<Arrival>, Problem> {
    let read = all_or_problems(files.iter().map(|it| read_file(&it.file, &it.text)))?;
    let limit = Usage::OF_A_PROVIDER.namespaces;
    if !(1..=limit).contains(&read.iter().map(Vec::len).sum()) {
        let message = format!("an import takes 1 to {limit} namespaces");
        return Err(Problem::new("invalid-request", message));
    }
    let mut arrivals = Vec::new();
    let mut first_files = BTreeMap::new();
    for (DefinitionFile { file, .. }, namespaces) in files.iter().zip(read) {
        for read in namespaces {
            let name = &read.definition.name;
            if let Some(first) = first_files.insert(name.clone(), file) {
                let message = format!("{file}: namespace `{}` is in {first} too", brief(name));
                return Err(Problem::new("conflict", message));
            }
            arrivals.push(Arrival {
                file: file.clone(),
                definition: read.definition,
                notes: read.notes,
                present: None,
            });
        }
    }
    Ok(arrivals)
}

fn all_or_problems<T>(
    results: impl Iterator<Item = Result<T, Problem>>,
) -> Result<Vec<T>, Problem> {
    let (mut values, mut problems) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(problem) => problems.push(problem),
        }
        if problems.len() == MOST_REPORTED {
            break;
        }
    }
    Problem::joined(problems).map_or(Ok(values), Err)
}
