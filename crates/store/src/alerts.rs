//! Open alerts, and a bounded history of closed ones.

use howdah_model::{AlertId, ClusterName, HostName, ReceiverName, RoleId, RoleType, Sid};
use howdah_protocol::alert::{Alert, AlertFilter};
use howdah_protocol::metrics::Subject;
use howdah_protocol::receiver::AlertEvent;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection, query, query_scalar};

use crate::column::{Columns, read_all, word};
use crate::{Store, StoreError, receivers};

/// A closed alert is forgotten, with its notices, once this many have opened after it.
const HISTORY: i64 = 10_000;

#[derive(Debug, Clone, PartialEq)]
pub struct AlertUpdate {
    /// It is new if its id is.
    pub alert: Alert,
    /// Who is to be told what.
    pub notices: Vec<(ReceiverName, AlertEvent)>,
}

impl Store {
    /// An alert and its notices share a commit, so that no change goes untold.
    pub async fn update_alerts(&self, updates: &[AlertUpdate]) -> Result<(), StoreError> {
        self.during("record alerts", async {
            let mut transaction = self.begin_write().await?;
            for AlertUpdate { alert, notices } in updates {
                put(&mut transaction, alert).await?;
                for (receiver, event) in notices {
                    receivers::queue(&mut transaction, receiver, alert.id, *event).await?;
                }
            }
            query(
                "DELETE FROM alerts
                 WHERE closed_at IS NOT NULL AND id <= (SELECT max(id) FROM alerts) - $1",
            )
            .bind(HISTORY)
            .execute(&mut *transaction)
            .await?;
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// 0 if there has been none.
    pub async fn last_alert_id(&self) -> Result<AlertId, StoreError> {
        self.during("read the alerts", async {
            let last = query_scalar("SELECT coalesce(max(id), 0) FROM alerts");
            Ok(AlertId(last.fetch_one(&self.readers).await?))
        })
        .await
    }

    /// Of every cluster, oldest first.
    pub async fn open_alerts(&self) -> Result<Vec<Alert>, StoreError> {
        self.during("read the open alerts", async {
            let rows = query("SELECT * FROM alerts WHERE closed_at IS NULL ORDER BY cluster, id")
                .fetch_all(&self.readers)
                .await?;
            let mut alerts = read_all(&rows, read_alert)?;
            alerts.sort_by_key(|alert| alert.id);
            Ok(alerts)
        })
        .await
    }

    /// Newest first. Of the filter, only the service, the host and `before` count.
    pub async fn closed_alerts(
        &self,
        cluster: &ClusterName,
        filter: &AlertFilter,
        limit: u32,
    ) -> Result<Vec<Alert>, StoreError> {
        self.during("read the closed alerts", async {
            let rows = query(
                "SELECT * FROM alerts
                 WHERE cluster = $1 AND closed_at IS NOT NULL AND id < $2
                   AND ($3 IS NULL OR service = $3) AND ($4 IS NULL OR lower(host) = $4)
                 ORDER BY id DESC LIMIT $5",
            )
            .bind(cluster.as_str())
            .bind(filter.before.map_or(i64::MAX, |id| id.0))
            .bind(filter.service.as_ref().map(Sid::as_str))
            .bind(filter.host.as_ref().map(HostName::folded))
            .bind(i64::from(limit))
            .fetch_all(&self.readers)
            .await?;
            Ok(read_all(&rows, read_alert)?)
        })
        .await
    }
}

async fn put(connection: &mut SqliteConnection, alert: &Alert) -> sqlx::Result<()> {
    let subject = &alert.subject;
    query(
        "INSERT INTO alerts (id, cluster, rule_name, severity, service, role_type, role_id, host,
             mount, summary, opened_at, closed_at, flapping, muted, announced)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
         ON CONFLICT (id) DO UPDATE
         SET summary = $10, closed_at = $12, flapping = $13, muted = $14, announced = $15",
    )
    .bind(alert.id.0)
    .bind(subject.cluster.as_str())
    .bind(alert.rule.as_str())
    .bind(word(alert.severity))
    .bind(subject.service.as_ref().map(Sid::as_str))
    .bind(subject.role.as_ref().map(RoleType::as_str))
    .bind(subject.id.map(|id| id.0))
    .bind(subject.host.as_ref().map(HostName::as_str))
    .bind(&subject.mount)
    .bind(&alert.summary)
    .bind(alert.opened_at)
    .bind(alert.closed_at)
    .bind(i64::from(alert.flapping))
    .bind(alert.muted.map(word))
    .bind(i64::from(alert.announced))
    .execute(connection)
    .await?;
    Ok(())
}

pub(crate) fn read_alert(row: &SqliteRow) -> sqlx::Result<Alert> {
    Ok(Alert {
        id: AlertId(row.try_get("id")?),
        rule: row.parsed("rule_name")?,
        severity: row.parsed("severity")?,
        subject: Subject {
            cluster: row.parsed("cluster")?,
            service: row.parsed_optional("service")?,
            role: row.parsed_optional("role_type")?,
            host: row.parsed_optional("host")?,
            id: row.try_get::<Option<i64>, _>("role_id")?.map(RoleId),
            mount: row.try_get("mount")?,
        },
        summary: row.try_get("summary")?,
        opened_at: row.try_get("opened_at")?,
        closed_at: row.try_get("closed_at")?,
        flapping: row.flag("flapping")?,
        muted: row.parsed_optional("muted")?,
        announced: row.flag("announced")?,
    })
}
