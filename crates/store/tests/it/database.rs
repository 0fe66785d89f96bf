use std::error::Error;
use std::fs;
use std::future::poll_fn;
use std::os::unix::fs::PermissionsExt;
use std::pin::pin;
use std::task::Poll;

use howdah_model::JobId;
use howdah_store::Store;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, raw_sql};

use crate::{change, name, new_store};

#[tokio::test]
async fn every_file_is_private() {
    let (directory, _store) = new_store().await;
    for file in ["db", "db-wal", "db-shm"] {
        let metadata = fs::metadata(directory.path().join(file)).unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, 0o600, "{file}");
    }
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named_and_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notes");
    let notes = "not a database\n".repeat(100);
    fs::write(&path, &notes).unwrap();
    let error = Store::open(&path).await.unwrap_err();
    assert!(error.to_string().contains(path.to_str().unwrap()));
    assert!(
        error
            .source()
            .unwrap()
            .to_string()
            .contains("not a database")
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), notes);
}

#[tokio::test]
async fn a_copy_in_a_job_of_format_4_still_cannot_be_skipped() {
    const DATABASE: &str = concat!(
        include_str!("../../src/migrations/1.sql"),
        include_str!("../../src/migrations/2.sql"),
        include_str!("../../src/migrations/3.sql"),
        include_str!("../../src/migrations/4.sql"),
        "CREATE TABLE formats (version BIGINT NOT NULL PRIMARY KEY);
         INSERT INTO formats VALUES (4);
         INSERT INTO jobs (cluster, revision, title, user_name, state, created_at)
         VALUES ('prod', 1, 'Move', 'admin', 'FAILED', 0);
         INSERT INTO stages VALUES (1, 1, 'CopyData', 'db1', 'FAILED'), (1, 2, 'Start', 'db1', 'PENDING')"
    );
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("db");
    let options = (SqliteConnectOptions::new().filename(&path)).create_if_missing(true);
    let mut connection = options.connect().await.unwrap();
    raw_sql(DATABASE).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();

    let store = Store::open(&path).await.unwrap();
    let stages = store.job(JobId(1)).await.unwrap().unwrap().stages;
    let refusals = Vec::from_iter(stages.iter().map(|stage| stage.skip_refusal.as_deref()));
    let refusal = "a copy cannot be skipped, since the role would start without its data";
    assert_eq!(refusals, [Some(refusal), None]);
}

/// SQLite also rolls back by itself when the disk is full.
#[tokio::test]
async fn writing_goes_on_after_sqlite_rolls_back_by_itself() {
    let (directory, store) = new_store().await;
    let options = SqliteConnectOptions::new().filename(directory.path().join("db"));
    raw_sql(
        "CREATE TRIGGER fault BEFORE INSERT ON hosts BEGIN SELECT RAISE(ROLLBACK, 'full'); END",
    )
    .execute(&mut options.connect().await.unwrap())
    .await
    .unwrap();
    store
        .change_cluster(&change("prod", 0, "", &["node1"]))
        .await
        .unwrap_err();
    store
        .change_cluster(&change("prod", 0, "", &[]))
        .await
        .unwrap();
}

#[tokio::test]
async fn a_write_dropped_at_any_point_is_whole_or_absent() {
    let (_directory, store) = new_store().await;
    for polls in 1.. {
        let cluster = format!("cluster{polls}");
        let change = change(&cluster, 0, "", &[&cluster]);
        let finished = {
            let mut write = pin!(store.change_cluster(&change));
            let mut left = polls;
            poll_fn(|context| match write.as_mut().poll(context) {
                Poll::Pending if left > 1 => {
                    left -= 1;
                    Poll::Pending
                }
                state => Poll::Ready(state),
            })
            .await
        };
        // The writer must still work, and what it had begun is settled by now.
        store.delete_host(&name("other")).await.unwrap();
        let clusters = store.clusters().await.unwrap();
        assert_eq!(clusters.len(), store.hosts().await.unwrap().len());
        if let Poll::Ready(result) = finished {
            result.unwrap();
            break;
        }
    }
}
