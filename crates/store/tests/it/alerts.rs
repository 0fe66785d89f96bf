use howdah_model::AlertId;
use howdah_protocol::alert::{Alert, AlertFilter, AlertSeverity};
use howdah_protocol::metrics::Subject;
use howdah_store::AlertUpdate;

use crate::{change, name, new_store};

fn update(id: i64, is_closed: bool) -> AlertUpdate {
    let alert = Alert {
        id: AlertId(id),
        rule: name("role-down"),
        severity: AlertSeverity::default(),
        subject: Subject::of(name("prod")),
        summary: String::new(),
        opened_at: 0,
        closed_at: is_closed.then_some(1),
        flapping: false,
        muted: None,
        announced: false,
    };
    let notices = Vec::new();
    AlertUpdate { alert, notices }
}

fn ids(alerts: Vec<Alert>) -> Vec<i64> {
    alerts.iter().map(|alert| alert.id.0).collect()
}

#[tokio::test]
async fn a_closed_alert_goes_once_10000_more_have_opened_and_an_open_one_stays() {
    let (_directory, store) = new_store().await;
    (store.change_cluster(&change("prod", 0, "", &[])).await).unwrap();
    let oldest = [update(1, false), update(2, true), update(3, true)];
    store.update_alerts(&oldest).await.unwrap();
    let (cluster, filter) = (name("prod"), AlertFilter::default());
    for (newest, history) in [(10_001, &[3, 2][..]), (10_002, &[3]), (10_003, &[])] {
        store.update_alerts(&[update(newest, false)]).await.unwrap();
        let closed = store.closed_alerts(&cluster, &filter, 10).await.unwrap();
        assert_eq!(ids(closed), history, "at {newest}");
    }
    let open = store.open_alerts().await.unwrap();
    assert_eq!(ids(open), [1, 10_001, 10_002, 10_003]);
}
