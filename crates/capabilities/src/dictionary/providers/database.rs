//! The namespaces that users write, in the server's database.

use std::sync::{Arc, Mutex};

use howdah_model::ProviderName;
use howdah_protocol::dictionary::{DATABASE_PROVIDER, NamespaceEntry, ProviderKind};
use howdah_protocol::runtime::Pending;
use howdah_store::{NamespaceRecord, Store};

use super::{Change, Provider, Reading};
use crate::dictionary::lock;
use crate::{Error, Result};

pub(in crate::dictionary) struct Database {
    store: Store,
    /// Only this server writes the table, so it is read once.
    contents: Mutex<Reading>,
}

impl Database {
    pub(in crate::dictionary) fn name() -> ProviderName {
        DATABASE_PROVIDER.parse().expect("it is a valid name")
    }

    pub(in crate::dictionary) async fn open(store: Store) -> Result<Self> {
        let mut contents = Reading::default();
        for NamespaceRecord { name, document, .. } in store.namespaces().await? {
            let entry = serde_json::from_str(&document).map_err(|error| {
                Error::refused(
                    "internal",
                    format!("namespace `{name}` is damaged: {error}"),
                )
            })?;
            contents.entries.insert(name, Arc::new(entry));
        }
        let contents = Mutex::new(contents);
        Ok(Self { store, contents })
    }
}

impl Provider for Database {
    fn name(&self) -> ProviderName {
        Self::name()
    }

    fn kind(&self) -> ProviderKind {
        ProviderKind::Database
    }

    fn read(&self) -> Pending<'_, Result<Reading, String>> {
        Box::pin(async { Ok(lock(&self.contents).clone()) })
    }

    fn write(&self, Change { removed, put }: Change) -> Pending<'_, Result<()>> {
        Box::pin(async move {
            let records = Vec::from_iter(put.iter().map(|entry| record_of(entry)));
            (self.store.change_namespaces(removed.as_deref(), &records)).await?;
            let entries = &mut lock(&self.contents).entries;
            if let Some(name) = &removed {
                entries.remove(name);
            }
            entries.extend(put.into_iter().map(|entry| (entry.name().into(), entry)));
            Ok(())
        })
    }
}

fn record_of(entry: &NamespaceEntry) -> NamespaceRecord {
    NamespaceRecord {
        name: entry.name().to_owned(),
        project: entry.definition.private_to(),
        document: serde_json::to_string(entry).expect("definitions have text keys"),
    }
}
