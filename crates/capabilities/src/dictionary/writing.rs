//! Creating, editing and deleting one namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use howdah_access::{Action, Operation, Principal, authorize};
use howdah_protocol::dictionary::{
    Definition as _, Namespace, NamespaceEdit, NamespaceEntry, Times,
};
use howdah_protocol::error::Problem;
use howdah_store::now;

use super::admission::{Usage, check_patterns};
use super::providers::{Change, Database, read_only};
use super::rights::{scope_of, usual_owner};
use super::{Dictionary, blocking, edits};
use crate::Result;

impl Dictionary {
    /// Whether the principal can edit it, so that a page knows what to offer.
    pub fn may_edit(principal: &Principal, entry: &NamespaceEntry) -> bool {
        entry.is_writable()
            && authorize(principal, Action::Describe, &scope_of(&entry.definition)).is_ok()
    }

    /// With no `owner` it is of the principal's only project, or else of `default`.
    pub async fn create(
        &self,
        principal: &Principal,
        mut namespace: Namespace,
    ) -> Result<Arc<NamespaceEntry>> {
        if namespace.owner.is_none() {
            namespace.owner = Some(usual_owner(principal)?);
        }
        let operation = describing("namespace.create", &namespace).detail(&namespace.name);
        let create = async {
            let namespace = namespace.checked()?;
            let _writing = self.writing.lock().await;
            if self.sources.catalogue().get(&namespace.name).is_some() {
                return Err(taken(&namespace.name).into());
            }
            let entry = Arc::new(new_entry(namespace, now()));
            self.store(None, vec![(String::new(), entry.clone())])
                .await?;
            Ok(entry)
        };
        self.access.perform(principal, operation, create).await
    }

    /// Makes all the edits, in their order, or none. Edits that come at once take turns, and each
    /// is made on what the last one left.
    pub async fn edit(
        &self,
        principal: &Principal,
        name: &str,
        edits: Vec<NamespaceEdit>,
    ) -> Result<Arc<NamespaceEntry>> {
        const MOST_RECORDED: usize = 50;

        let _writing = self.writing.lock().await;
        let old = self.namespace(principal, name)?;
        let operation = (edits.iter().take(MOST_RECORDED)).fold(
            describing("namespace.edit", &old.definition).detail(name),
            |operation, edit| operation.detail(edit),
        );
        let edit = async {
            require_writable(&old)?;
            let before = old.definition.clone();
            let after = blocking(move || edits::apply(before, edits)).await?;
            if after == old.definition {
                return Ok(old.clone());
            }
            // It may have become public, or another project's.
            let moving = describing("namespace.edit", &after).detail(name);
            self.access.check(principal, &moving).await?;
            let is_renamed = after.name != name;
            if is_renamed && self.sources.catalogue().get(&after.name).is_some() {
                return Err(taken(&after.name).into());
            }
            let entry = Arc::new(edits::succeeding(&old, after, now()));
            let put = vec![(String::new(), entry.clone())];
            self.store(is_renamed.then_some(name), put).await?;
            Ok(entry)
        };
        self.access.perform(principal, operation, edit).await
    }

    /// Values that resources have under its keys stay, and are free from then on.
    pub async fn delete(&self, principal: &Principal, name: &str) -> Result<()> {
        let _writing = self.writing.lock().await;
        let old = self.namespace(principal, name)?;
        let operation = describing("namespace.delete", &old.definition).detail(name);
        let delete = async {
            require_writable(&old)?;
            edits::require_unprotected(&old.definition)?;
            self.store(Some(name), Vec::new()).await
        };
        self.access.perform(principal, operation, delete).await
    }

    /// Takes the `writing` lock for granted. Each entry comes with how a message about it starts.
    pub(super) async fn store(
        &self,
        removed: Option<&str>,
        put: Vec<(String, Arc<NamespaceEntry>)>,
    ) -> Result<()> {
        let change = Change {
            removed: removed.map(str::to_owned),
            put: put.iter().map(|(_, entry)| entry.clone()).collect(),
        };
        // First, since it bounds the number of patterns.
        self.check_room(&change)?;
        let each = |(origin, entry): &(String, Arc<NamespaceEntry>)| {
            check_patterns(&entry.definition, origin)
        };
        blocking(move || put.iter().try_for_each(each)).await?;
        self.sources.write(&Database::name(), change).await
    }

    fn check_room(&self, change: &Change) -> Result<(), Problem> {
        let mut gone = BTreeSet::from_iter(change.put.iter().map(|entry| entry.name()));
        gone.extend(change.removed.as_deref());
        let catalogue = self.sources.catalogue();
        let kept = (catalogue.entries()).filter(|it| it.is_writable() && !gone.contains(it.name()));
        let (mut whole, mut by_project) = (Usage::default(), BTreeMap::<_, Usage>::new());
        for entry in kept.chain(&change.put) {
            whole = whole.and(entry);
            if let Some(project) = entry.definition.private_to() {
                let usage = by_project.entry(project).or_default();
                *usage = usage.and(entry);
            }
        }
        whole.require_within(Usage::OF_A_PROVIDER, "the database")?;
        by_project.iter().try_for_each(|(project, usage)| {
            usage.require_within(Usage::OF_A_PROJECT, &format!("project `{project}`"))
        })
    }
}

pub(super) fn describing(name: &'static str, namespace: &Namespace) -> Operation {
    Operation::new(name, Action::Describe, scope_of(namespace))
}

pub(super) fn new_entry(namespace: Namespace, now: i64) -> NamespaceEntry {
    NamespaceEntry::new(namespace, Database::name(), Times::at(now))
}

pub(super) fn taken(name: &str) -> Problem {
    Problem::new("conflict", format!("there is already a namespace `{name}`"))
}

fn require_writable(entry: &NamespaceEntry) -> Result<(), Problem> {
    match entry.is_writable() {
        true => Ok(()),
        false => Err(read_only(&entry.provider)),
    }
}
