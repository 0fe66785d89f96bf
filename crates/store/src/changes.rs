//! Which resources have changed, in order. Triggers in `migrations/6.sql` keep the list.

use howdah_protocol::directory::ResourceName;
use sqlx::{Row, query};

use crate::column::read_all;
use crate::{Store, StoreError};

impl Store {
    /// Each with its number, which rises.
    pub async fn changes_after(&self, number: i64) -> Result<Vec<(i64, ResourceName)>, StoreError> {
        self.during("list the changes", async {
            let rows = query("SELECT * FROM changes WHERE number > $1 ORDER BY number")
                .bind(number)
                .fetch_all(&self.readers)
                .await?;
            Ok(read_all(&rows, |row| {
                let (resource_type, id): (&str, &str) =
                    (row.try_get("resource_type")?, row.try_get("id")?);
                Ok((row.try_get("number")?, ResourceName::new(resource_type, id)))
            })?)
        })
        .await
    }

    /// For a resource whose table has no trigger, or that is in no table.
    pub async fn add_change(&self, resource: &ResourceName) -> Result<(), StoreError> {
        self.during("note a change", async {
            query("INSERT INTO changes (resource_type, id) VALUES ($1, $2)")
                .bind(resource.resource_type())
                .bind(resource.id())
                .execute(&self.writer)
                .await?;
            Ok(())
        })
        .await
    }

    pub async fn delete_changes_through(&self, number: i64) -> Result<(), StoreError> {
        self.during("delete old changes", async {
            let delete = query("DELETE FROM changes WHERE number <= $1").bind(number);
            delete.execute(&self.writer).await?;
            Ok(())
        })
        .await
    }
}
