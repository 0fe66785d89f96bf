//! Cancel, retry, skip and the lists.

use howdah_engine::{EngineError, TaskOutcome};
use howdah_model::{JobId, SummaryPolicy};
use howdah_protocol::job::RunState::{Cancelled, Pending, Successful};

use crate::harness::*;

#[tokio::test]
async fn a_cancel_keeps_true_outcomes_and_compensates_nothing() {
    let finishing = Script::UntilSignalled(TaskOutcome::Succeeded);
    let harness = Harness::new(&[("a", block()), ("b", finishing), ("up?", fail())]).await;
    let id = harness.submit(stages("a b up? / undo, c | d")).await;
    for name in ["a", "b", "up?"] {
        harness.call(name, 1).await;
    }
    harness.engine.cancel(id).await.unwrap();
    let job = harness.finished(id).await;
    assert_eq!(
        outline(&job),
        "CANCELLED: CANCELLED(CANCELLED PENDING) PENDING(PENDING)"
    );
    let states = ["a", "b", "up?", "undo"].map(|name| task(&job, name).state);
    assert_eq!(states, [Cancelled, Successful, Cancelled, Pending]);

    harness.heal();
    harness.world().effects.clear();
    harness.engine.retry(id, 1).await.unwrap();
    assert_eq!(harness.finished(id).await.summary.state, Successful);
    assert_eq!(harness.effects(), "a c d up?");
}

#[tokio::test]
async fn a_cancel_between_stages_stops_the_next() {
    let harness = Harness::new(&[("a", Script::UntilSignalled(TaskOutcome::Succeeded))]).await;
    let id = harness.submit(stages("a | b")).await;
    harness.call("a", 1).await;
    harness.engine.cancel(id).await.unwrap();
    let job = harness.finished(id).await;
    assert_eq!(
        outline(&job),
        "CANCELLED: SUCCESSFUL(SUCCESSFUL) CANCELLED(CANCELLED)"
    );
    assert_eq!(harness.effects(), "a");
}

#[tokio::test]
async fn a_retry_redoes_all_that_compensation_may_have_undone() {
    for (undo, cancel) in [
        (Script::End(TaskOutcome::Succeeded), false),
        (fail(), false),
        (block(), true),
    ] {
        let harness = Harness::new(&[("c", fail()), ("undo", undo)]).await;
        let id = harness.submit(stages("a, b c / undo")).await;
        harness.call("undo", 1).await;
        if cancel {
            harness.engine.cancel(id).await.unwrap();
        }
        harness.finished(id).await;
        harness.heal();
        harness.engine.retry(id, 1).await.unwrap();
        let job = harness.finished(id).await;
        assert_eq!(job.summary.state, Successful);
        assert_eq!(task(&job, "undo").state, Pending);
        assert_eq!(harness.effects(), "a b b c c undo");
    }
}

#[tokio::test]
async fn a_retry_of_a_warning_leaves_other_stages_as_they_are() {
    let harness = Harness::new(&[("b", fail()), ("e", fail())]).await;
    let lenient = with_policy(SummaryPolicy::Some, "a b");
    let job = harness
        .run(vec![
            vec![lenient, group("c")],
            vec![group("d")],
            vec![group("e")],
        ])
        .await;
    harness.heal();
    harness.engine.retry(job.summary.id, 1).await.unwrap();
    assert_eq!(
        outline(&harness.finished(job.summary.id).await),
        "FAILED: SUCCESSFUL(SUCCESSFUL SUCCESSFUL) SUCCESSFUL(SUCCESSFUL) FAILED(FAILED)"
    );
    assert_eq!(harness.effects(), "a b b c d e");
}

#[tokio::test]
async fn a_skip_goes_on_and_ends_as_a_warning() {
    let harness = Harness::new(&[("a", fail())]).await;
    let id = harness.run(stages("a, b | c")).await.summary.id;
    harness.engine.skip(id, 1).await.unwrap();
    let job = harness.finished(id).await;
    assert_eq!(
        outline(&job),
        "WARNING: SKIPPED(FAILED PENDING) SUCCESSFUL(SUCCESSFUL)"
    );
    assert_eq!(harness.effects(), "a c");
}

#[tokio::test]
async fn a_stage_that_its_plan_guards_can_be_retried_but_not_skipped() {
    let harness = Harness::new(&[("a", fail())]).await;
    let mut guarded = job(stages("a | b"));
    guarded.stages[0].skip_refusal = Some("b needs a".to_owned());
    let id = (harness.engine.submit(change("prod"), guarded).await).unwrap();
    let failed = harness.finished(id).await;
    refused(harness.engine.skip(id, 1).await, "b needs a");
    assert_eq!(harness.engine.job(id).await.unwrap(), failed);

    harness.heal();
    harness.engine.retry(id, 1).await.unwrap();
    assert_eq!(harness.finished(id).await.summary.state, Successful);
}

#[track_caller]
fn refused<T>(result: Result<T, EngineError>, expected: &str) {
    let message = result.err().expect("a refusal").to_string();
    assert!(message.starts_with(expected), "{message}");
}

#[tokio::test]
async fn refusals_say_why() {
    let harness = Harness::new(&[("a", fail()), ("c", fail())]).await;
    let engine = &harness.engine;
    let lenient = with_policy(SummaryPolicy::None, "a");
    let id = harness
        .run(vec![vec![lenient], vec![group("b")], vec![group("c")]])
        .await
        .summary
        .id;
    refused(engine.cancel(id).await, "job 1 has already ended as FAILED");
    refused(engine.cancel(JobId(9)).await, "there is no job 9");
    refused(engine.retry(JobId(9), 1).await, "there is no job 9");
    refused(engine.logs(JobId(9), None, 0, 1).await, "there is no job 9");
    refused(engine.retry(id, 0).await, "job 1 has no stage 0");
    refused(engine.skip(id, 4).await, "job 1 has no stage 4");
    refused(engine.skip(id, 2).await, "stage 2 of job 1 is SUCCESSFUL");

    harness.world().scripts.insert("a".into(), block());
    engine.retry(id, 1).await.unwrap();
    refused(engine.retry(id, 3).await, "job 1 is still running");
    refused(
        engine.submit(change("prod"), job(vec![])).await,
        "cluster `prod` is busy with job 1",
    );
    assert_eq!(
        engine
            .unfinished_job(&change("prod").cluster)
            .await
            .unwrap(),
        Some(id)
    );
    engine.cancel(id).await.unwrap();
    harness.finished(id).await;
    refused(
        engine.retry(id, 3).await,
        "job 1 stops at stage 1, which is CANCELLED",
    );

    harness.run(vec![]).await;
    refused(
        engine.retry(id, 1).await,
        "job 1 cannot go on, because job 2",
    );
    refused(
        engine.skip(id, 1).await,
        "job 1 cannot go on, because job 2",
    );
}

#[tokio::test]
async fn jobs_are_listed_by_cluster_newest_first() {
    let harness = Harness::new(&[]).await;
    for cluster in ["one", "two", "hidden", "one"] {
        let id = harness
            .engine
            .submit(change(cluster), job(vec![]))
            .await
            .unwrap();
        harness.finished(id).await;
    }
    let visible = ["one", "two"].map(|name| name.parse().unwrap());
    for (clusters, before, expected) in [
        (&visible[..], None, &[4, 2][..]),
        (&visible[..], Some(JobId(2)), &[1]),
        (&[], None, &[]),
    ] {
        let page = harness.engine.jobs(clusters, before, 2).await.unwrap();
        assert_eq!(Vec::from_iter(page.iter().map(|job| job.id.0)), expected);
    }
}
