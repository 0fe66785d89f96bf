//! The types and resources of outside services.

use std::collections::BTreeSet;

use howdah_model::ProjectName;
use sqlx::{Row, SqliteConnection, query, query_scalar};

use crate::column::{Columns, integer, read_all};
use crate::error::Fault;
use crate::{Store, StoreError, accounts, now};

const WITHDRAWAL_MEMORY_MILLIS: i64 = 30 * 24 * 3600 * 1000;
const MAX_RESOURCES_OF_A_PROJECT: i64 = 250_000;
const MAX_MEBIBYTES_OF_A_PROJECT: i64 = 256;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublishedRecord {
    pub id: String,
    /// It must exist.
    pub project: Option<ProjectName>,
    pub version: Option<i64>,
    /// Absent once it is withdrawn. Such a record is kept for 30 days, if it has a version.
    pub document: Option<String>,
}

impl Store {
    /// The document of each.
    pub async fn resource_types(&self) -> Result<Vec<String>, StoreError> {
        self.during("list the types of resource", async {
            let select = query_scalar("SELECT document FROM resource_types ORDER BY name");
            Ok(select.fetch_all(&self.readers).await?)
        })
        .await
    }

    pub async fn put_resource_type(&self, name: &str, document: &str) -> Result<(), StoreError> {
        self.during("store a type of resource", async {
            query(
                "INSERT INTO resource_types (name, document) VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET document = $2",
            )
            .bind(name)
            .bind(document)
            .execute(&self.writer)
            .await?;
            Ok(())
        })
        .await
    }

    /// With its resources and their tags.
    pub async fn delete_resource_type(&self, name: &str) -> Result<(), StoreError> {
        self.during("delete a type of resource", async {
            let mut transaction = self.begin_write().await?;
            for statement in [
                "DELETE FROM tags WHERE resource_type = $1",
                "DELETE FROM resource_types WHERE name = $1",
            ] {
                let delete = query(statement).bind(name);
                delete.execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// Of those that are not withdrawn.
    pub async fn published_ids(&self, resource_type: &str) -> Result<Vec<String>, StoreError> {
        self.during("list the published resources", async {
            let select = query_scalar(
                "SELECT id FROM published WHERE resource_type = $1 AND withdrawn_at IS NULL",
            );
            Ok(select.bind(resource_type).fetch_all(&self.readers).await?)
        })
        .await
    }

    pub async fn published(
        &self,
        resource_type: &str,
        ids: &[String],
    ) -> Result<Vec<PublishedRecord>, StoreError> {
        self.during("read published resources", async {
            let rows = self.rows_among("published", Some(resource_type), "id", ids);
            Ok(read_all(&rows.await?, |row| {
                Ok(PublishedRecord {
                    id: row.try_get("id")?,
                    project: row.parsed_optional("project")?,
                    version: row.try_get("version")?,
                    document: row.try_get("document")?,
                })
            })?)
        })
        .await
    }

    /// Each takes the place of any with its id. Refused if a project would grow past its limits.
    pub async fn publish(
        &self,
        resource_type: &str,
        records: &[PublishedRecord],
    ) -> Result<(), StoreError> {
        self.during("publish resources", async {
            let mut transaction = self.begin_write().await?;
            query("DELETE FROM published WHERE withdrawn_at < $1")
                .bind(now() - WITHDRAWAL_MEMORY_MILLIS)
                .execute(&mut *transaction)
                .await?;
            let projects = BTreeSet::from_iter(records.iter().map(|it| it.project.as_ref()));
            let mut usages = Vec::new();
            for project in projects {
                if let Some(project) = project {
                    accounts::require_project(&mut transaction, project).await?;
                }
                usages.push((project, usage_of(&mut transaction, project).await?));
            }
            for record in records {
                put(&mut transaction, resource_type, record).await?;
            }
            for (project, before) in usages {
                let (count, bytes) = usage_of(&mut transaction, project).await?;
                if count > MAX_RESOURCES_OF_A_PROJECT.max(before.0)
                    || bytes > (MAX_MEBIBYTES_OF_A_PROJECT << 20).max(before.1)
                {
                    return Err(Fault::Refused(StoreError::RegistryFull {
                        resources: MAX_RESOURCES_OF_A_PROJECT,
                        mebibytes: MAX_MEBIBYTES_OF_A_PROJECT,
                    }));
                }
            }
            Ok(transaction.commit().await?)
        })
        .await
    }
}

async fn put(
    connection: &mut SqliteConnection,
    resource_type: &str,
    record: &PublishedRecord,
) -> sqlx::Result<()> {
    let write = match (&record.document, record.version) {
        (None, None) => query("DELETE FROM published WHERE resource_type = $1 AND id = $2")
            .bind(resource_type)
            .bind(record.id.as_str()),
        (document, version) => query(
            "INSERT INTO published
                 (resource_type, id, project, version, bytes, withdrawn_at, document)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (resource_type, id) DO UPDATE
             SET project = $3, version = $4, bytes = $5, withdrawn_at = $6, document = $7",
        )
        .bind(resource_type)
        .bind(record.id.as_str())
        .bind(record.project.as_ref().map(ProjectName::as_str))
        .bind(version)
        .bind(integer(document.as_ref().map_or(0, String::len)))
        .bind(document.is_none().then(now))
        .bind(document.as_deref()),
    };
    write.execute(connection).await.map(drop)
}

/// How many records it has, and their bytes.
async fn usage_of(
    connection: &mut SqliteConnection,
    project: Option<&ProjectName>,
) -> sqlx::Result<(i64, i64)> {
    let row = query(
        "SELECT count(*) AS records, coalesce(sum(bytes), 0) AS bytes FROM published
         WHERE project IS NOT DISTINCT FROM $1",
    )
    .bind(project.map(ProjectName::as_str))
    .fetch_one(connection)
    .await?;
    Ok((row.try_get("records")?, row.try_get("bytes")?))
}

pub(crate) async fn require_no_resource(
    connection: &mut SqliteConnection,
    project: &ProjectName,
) -> Result<(), Fault> {
    let first: Option<String> = query_scalar(
        "SELECT resource_type || '/' || id FROM published
         WHERE project = $1 AND withdrawn_at IS NULL LIMIT 1",
    )
    .bind(project.as_str())
    .fetch_optional(connection)
    .await?;
    match first {
        Some(resource) => Err(Fault::Refused(StoreError::ProjectHasResource {
            project: project.clone(),
            resource,
        })),
        None => Ok(()),
    }
}
