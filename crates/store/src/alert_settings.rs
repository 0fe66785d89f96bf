//! What users say about a cluster's alerts: rules and silences.

use howdah_model::{ClusterName, HostName, RoleType, RuleName, Sid, SilenceId, UserName};
use howdah_protocol::alert::{AlertMatch, Silence};
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, query};

use crate::column::{Columns, read_all};
use crate::{Store, StoreError, now};

impl Store {
    /// Each with its sealed setting, in order of name.
    pub async fn alert_rules(
        &self,
        cluster: &ClusterName,
    ) -> Result<Vec<(RuleName, Vec<u8>)>, StoreError> {
        self.during("read the alert rules", async {
            let rows =
                query("SELECT name, sealed FROM alert_rules WHERE cluster = $1 ORDER BY name")
                    .bind(cluster.as_str())
                    .fetch_all(&self.readers)
                    .await?;
            let read = |row: &SqliteRow| Ok((row.parsed("name")?, row.try_get("sealed")?));
            Ok(read_all(&rows, read)?)
        })
        .await
    }

    pub async fn put_alert_rule(
        &self,
        cluster: &ClusterName,
        name: &RuleName,
        sealed: &[u8],
    ) -> Result<(), StoreError> {
        self.during("store an alert rule", async {
            query(
                "INSERT INTO alert_rules (cluster, name, sealed) VALUES ($1, $2, $3)
                 ON CONFLICT (cluster, name) DO UPDATE SET sealed = $3",
            )
            .bind(cluster.as_str())
            .bind(name.as_str())
            .bind(sealed)
            .execute(&self.writer)
            .await?;
            Ok(())
        })
        .await
    }

    pub async fn delete_alert_rule(
        &self,
        cluster: &ClusterName,
        name: &RuleName,
    ) -> Result<(), StoreError> {
        self.during("delete an alert rule", async {
            let done = query("DELETE FROM alert_rules WHERE cluster = $1 AND name = $2")
                .bind(cluster.as_str())
                .bind(name.as_str())
                .execute(&self.writer)
                .await?;
            match done.rows_affected() {
                0 => Err(StoreError::not_found("setting for the rule", name).into()),
                _ => Ok(()),
            }
        })
        .await
    }

    /// Those of every cluster that have not ended, oldest first.
    pub async fn silences(&self) -> Result<Vec<Silence>, StoreError> {
        self.during("read the silences", async {
            let rows = query("SELECT * FROM silences WHERE ends_at > $1 ORDER BY id")
                .bind(now())
                .fetch_all(&self.readers)
                .await?;
            Ok(read_all(&rows, read_silence)?)
        })
        .await
    }

    /// It also forgets those that have ended.
    pub async fn add_silence(
        &self,
        cluster: &ClusterName,
        matches: &AlertMatch,
        user: &UserName,
        note: &str,
        ends_at: i64,
    ) -> Result<Silence, StoreError> {
        self.during("store a silence", async {
            let mut transaction = self.begin_write().await?;
            query("DELETE FROM silences WHERE ends_at <= $1")
                .bind(now())
                .execute(&mut *transaction)
                .await?;
            let row = query(
                "INSERT INTO silences
                     (cluster, service, role_type, host, rule_name, user_name, note, ends_at)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *",
            )
            .bind(cluster.as_str())
            .bind(matches.service.as_ref().map(Sid::as_str))
            .bind(matches.role.as_ref().map(RoleType::as_str))
            .bind(matches.host.as_ref().map(HostName::as_str))
            .bind(matches.rule.as_ref().map(RuleName::as_str))
            .bind(user.as_str())
            .bind(note)
            .bind(ends_at)
            .fetch_one(&mut *transaction)
            .await?;
            transaction.commit().await?;
            Ok(read_silence(&row)?)
        })
        .await
    }

    pub async fn delete_silence(&self, id: SilenceId) -> Result<(), StoreError> {
        self.during("end a silence", async {
            let delete = query("DELETE FROM silences WHERE id = $1").bind(id.0);
            delete.execute(&self.writer).await?;
            Ok(())
        })
        .await
    }
}

fn read_silence(row: &SqliteRow) -> sqlx::Result<Silence> {
    Ok(Silence {
        id: SilenceId(row.try_get("id")?),
        cluster: row.parsed("cluster")?,
        matches: AlertMatch {
            service: row.parsed_optional("service")?,
            role: row.parsed_optional("role_type")?,
            host: row.parsed_optional("host")?,
            rule: row.parsed_optional("rule_name")?,
        },
        user: row.parsed("user_name")?,
        note: row.try_get("note")?,
        ends_at: row.try_get("ends_at")?,
    })
}
