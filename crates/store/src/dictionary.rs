//! The namespaces that users have written, and the dictionary's other providers.

use howdah_model::{ProjectName, ProviderName};
use sqlx::{Row, SqliteConnection, query};

use crate::column::{Columns, read_all};
use crate::error::Fault;
use crate::{Store, StoreError};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NamespaceRecord {
    pub name: String,
    /// That of a private one, which keeps the project from being deleted.
    pub project: Option<ProjectName>,
    pub document: String,
}

impl Store {
    pub async fn namespaces(&self) -> Result<Vec<NamespaceRecord>, StoreError> {
        self.during("list the namespaces", async {
            let select = query("SELECT * FROM namespaces ORDER BY name");
            Ok(read_all(&select.fetch_all(&self.readers).await?, |row| {
                Ok(NamespaceRecord {
                    name: row.try_get("name")?,
                    project: row.parsed_optional("project")?,
                    document: row.try_get("document")?,
                })
            })?)
        })
        .await
    }

    /// Each of `put` takes the place of any of its name.
    pub async fn change_namespaces(
        &self,
        removed: Option<&str>,
        put: &[NamespaceRecord],
    ) -> Result<(), StoreError> {
        self.during("change the namespaces", async {
            let mut transaction = self.begin_write().await?;
            if let Some(name) = removed {
                let delete = query("DELETE FROM namespaces WHERE name = $1").bind(name);
                delete.execute(&mut *transaction).await?;
            }
            for record in put {
                query(
                    "INSERT INTO namespaces (name, project, document) VALUES ($1, $2, $3)
                     ON CONFLICT (name) DO UPDATE SET project = $2, document = $3",
                )
                .bind(record.name.as_str())
                .bind(record.project.as_ref().map(ProjectName::as_str))
                .bind(record.document.as_str())
                .execute(&mut *transaction)
                .await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// Each with its sealed settings.
    pub async fn dictionary_providers(&self) -> Result<Vec<(ProviderName, Vec<u8>)>, StoreError> {
        self.during("list the dictionary's providers", async {
            let select = query("SELECT * FROM dictionary_providers ORDER BY name");
            Ok(read_all(&select.fetch_all(&self.readers).await?, |row| {
                Ok((row.parsed("name")?, row.try_get("sealed")?))
            })?)
        })
        .await
    }

    pub async fn put_dictionary_provider(
        &self,
        name: &ProviderName,
        sealed: &[u8],
    ) -> Result<(), StoreError> {
        self.during("store a provider", async {
            query(
                "INSERT INTO dictionary_providers (name, sealed) VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET sealed = $2",
            )
            .bind(name.as_str())
            .bind(sealed)
            .execute(&self.writer)
            .await?;
            Ok(())
        })
        .await
    }

    pub async fn delete_dictionary_provider(&self, name: &ProviderName) -> Result<(), StoreError> {
        self.during("delete a provider", async {
            let delete =
                query("DELETE FROM dictionary_providers WHERE name = $1").bind(name.as_str());
            match delete.execute(&self.writer).await?.rows_affected() {
                0 => Err(StoreError::not_found("provider", name).into()),
                _ => Ok(()),
            }
        })
        .await
    }
}

/// A later project of the same name would inherit them.
pub(crate) async fn require_no_namespace(
    connection: &mut SqliteConnection,
    project: &ProjectName,
) -> Result<(), Fault> {
    let first = query("SELECT name FROM namespaces WHERE project = $1 ORDER BY name LIMIT 1")
        .bind(project.as_str())
        .fetch_optional(connection)
        .await?;
    match first {
        Some(row) => Err(Fault::Refused(StoreError::ProjectHasNamespace {
            project: project.clone(),
            namespace: row.try_get("name")?,
        })),
        None => Ok(()),
    }
}
