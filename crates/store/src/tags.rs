//! The tags that users have put on resources.

use sqlx::sqlite::SqliteRow;
use sqlx::{Row, query};

use crate::column::read_all;
use crate::{Store, StoreError};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TagRecord {
    pub resource_type: String,
    pub id: String,
    /// Tells apart the resources that have had one id.
    pub lineage: String,
    /// Absent if it has no tags.
    pub document: Option<String>,
}

impl Store {
    /// Those of every lineage.
    pub async fn tags_of(
        &self,
        resource_type: &str,
        ids: &[String],
    ) -> Result<Vec<TagRecord>, StoreError> {
        self.during("read tags", async {
            let rows = self.rows_among("tags", Some(resource_type), "id", ids);
            Ok(read_all(&rows.await?, read_tags)?)
        })
        .await
    }

    /// Those of the resources whose ids start so.
    pub async fn tags_under(
        &self,
        resource_type: &str,
        prefix: &str,
    ) -> Result<Vec<TagRecord>, StoreError> {
        self.during("list tags", async {
            let rows = query(
                "SELECT * FROM tags WHERE resource_type = $1 AND substr(id, 1, length($2)) = $2",
            )
            .bind(resource_type)
            .bind(prefix)
            .fetch_all(&self.readers)
            .await?;
            Ok(read_all(&rows, read_tags)?)
        })
        .await
    }

    pub async fn put_tags(&self, records: &[TagRecord]) -> Result<(), StoreError> {
        self.during("store tags", async {
            let mut transaction = self.begin_write().await?;
            for record in records {
                let statement = match record.document {
                    Some(_) => {
                        "INSERT INTO tags (resource_type, id, lineage, document)
                         VALUES ($1, $2, $3, $4)
                         ON CONFLICT (resource_type, id, lineage) DO UPDATE SET document = $4"
                    }
                    None => {
                        "DELETE FROM tags WHERE resource_type = $1 AND id = $2 AND lineage = $3"
                    }
                };
                let mut write = query(statement)
                    .bind(record.resource_type.as_str())
                    .bind(record.id.as_str())
                    .bind(record.lineage.as_str());
                if let Some(document) = &record.document {
                    write = write.bind(document.as_str());
                }
                write.execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }
}

fn read_tags(row: &SqliteRow) -> sqlx::Result<TagRecord> {
    Ok(TagRecord {
        resource_type: row.try_get("resource_type")?,
        id: row.try_get("id")?,
        lineage: row.try_get("lineage")?,
        document: row.try_get("document")?,
    })
}
