//! The receivers of alerts, each with a queue of notices.

use howdah_model::{AlertId, ReceiverName};
use howdah_protocol::receiver::{AlertEvent, Notice};
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection, query};

use crate::alerts::read_alert;
use crate::column::{Columns, read_all, word};
use crate::{Store, StoreError, now};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReceiverRecord {
    pub name: ReceiverName,
    pub sealed: Vec<u8>,
    /// The length of its queue.
    pub waiting: u64,
    pub delivered_at: Option<i64>,
}

impl Store {
    /// In order of name.
    pub async fn receivers(&self) -> Result<Vec<ReceiverRecord>, StoreError> {
        self.during("list the receivers", async {
            let rows = query(
                "SELECT *, (SELECT count(*) FROM notices WHERE receiver = name) AS waiting
                 FROM receivers ORDER BY name",
            )
            .fetch_all(&self.readers)
            .await?;
            Ok(read_all(&rows, read_receiver)?)
        })
        .await
    }

    /// One that exists keeps its queue. `opened` are the alerts that it has yet to hear of.
    pub async fn put_receiver(
        &self,
        name: &ReceiverName,
        sealed: &[u8],
        opened: &[AlertId],
    ) -> Result<(), StoreError> {
        self.during("store a receiver", async {
            let mut transaction = self.begin_write().await?;
            query(
                "INSERT INTO receivers (name, sealed) VALUES ($1, $2)
                 ON CONFLICT (name) DO UPDATE SET sealed = $2",
            )
            .bind(name.as_str())
            .bind(sealed)
            .execute(&mut *transaction)
            .await?;
            for alert in opened {
                queue(&mut transaction, name, *alert, AlertEvent::Opened).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// Its queue goes with it.
    pub async fn delete_receiver(&self, name: &ReceiverName) -> Result<(), StoreError> {
        self.during("delete a receiver", async {
            let delete = query("DELETE FROM receivers WHERE name = $1").bind(name.as_str());
            match delete.execute(&self.writer).await?.rows_affected() {
                0 => Err(StoreError::not_found("receiver", name).into()),
                _ => Ok(()),
            }
        })
        .await
    }

    /// The head of its queue.
    pub async fn notices(
        &self,
        receiver: &ReceiverName,
        limit: u32,
    ) -> Result<Vec<Notice>, StoreError> {
        self.during("read a receiver's notices", async {
            let rows = query(
                "SELECT notices.id AS notice, notices.event, alerts.*
                 FROM notices JOIN alerts ON alerts.id = notices.alert
                 WHERE receiver = $1 ORDER BY notices.id LIMIT $2",
            )
            .bind(receiver.as_str())
            .bind(i64::from(limit))
            .fetch_all(&self.readers)
            .await?;
            Ok(read_all(&rows, read_notice)?)
        })
        .await
    }

    /// Takes the notices up to the id `last` off its queue.
    pub async fn mark_delivered(
        &self,
        receiver: &ReceiverName,
        last: i64,
    ) -> Result<(), StoreError> {
        self.during("record a delivery", async {
            let mut transaction = self.begin_write().await?;
            query("DELETE FROM notices WHERE receiver = $1 AND id <= $2")
                .bind(receiver.as_str())
                .bind(last)
                .execute(&mut *transaction)
                .await?;
            query("UPDATE receivers SET delivered_at = $2 WHERE name = $1")
                .bind(receiver.as_str())
                .bind(now())
                .execute(&mut *transaction)
                .await?;
            Ok(transaction.commit().await?)
        })
        .await
    }
}

pub(crate) async fn queue(
    connection: &mut SqliteConnection,
    receiver: &ReceiverName,
    alert: AlertId,
    event: AlertEvent,
) -> sqlx::Result<()> {
    query("INSERT INTO notices (receiver, alert, event) VALUES ($1, $2, $3)")
        .bind(receiver.as_str())
        .bind(alert.0)
        .bind(word(event))
        .execute(connection)
        .await?;
    Ok(())
}

fn read_receiver(row: &SqliteRow) -> sqlx::Result<ReceiverRecord> {
    Ok(ReceiverRecord {
        name: row.parsed("name")?,
        sealed: row.try_get("sealed")?,
        waiting: row.count("waiting")?,
        delivered_at: row.try_get("delivered_at")?,
    })
}

fn read_notice(row: &SqliteRow) -> sqlx::Result<Notice> {
    Ok(Notice {
        id: row.try_get("notice")?,
        event: row.parsed("event")?,
        alert: read_alert(row)?,
    })
}
