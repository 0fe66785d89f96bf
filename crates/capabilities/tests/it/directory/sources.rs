//! Outside sources, played by a server on loopback.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use howdah_capabilities::directory::Seeker;
use howdah_protocol::account::Credential;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::{Server, viewer};
use crate::dictionary::{admin, assert_refused};

/// The status, with any headers, and the body. With none the answer never comes.
type Answer = Option<(String, Value)>;

struct Mock {
    url: String,
    /// The head of each request.
    heard: watch::Receiver<Vec<String>>,
}

impl Mock {
    async fn start(answer: impl Fn(&str) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (hear, heard) = watch::channel(Vec::new());
        tokio::spawn(async move {
            let mut unanswered = Vec::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (mut stream, mut head) = (BufReader::new(stream), String::new());
                while stream.read_line(&mut head).await.unwrap_or(0) > 2 {}
                let answered = answer(&head);
                hear.send_modify(|heard| heard.push(head));
                match answered {
                    Some((status, body)) => {
                        let text = format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}");
                        let _ = stream.write_all(text.as_bytes()).await;
                    }
                    None => unanswered.push(stream),
                }
            }
        });
        Self { url, heard }
    }

    fn requests(&self) -> usize {
        self.heard.borrow().len()
    }
}

impl Server {
    async fn with_source(source: Value) -> Self {
        let server = Self::new().await;
        server
            .register(json!({"name": "image", "source": source}))
            .await
            .unwrap();
        server
            .publish(&admin(), json!({"resources": [{"id": "small"}]}))
            .await
            .unwrap();
        server
    }

    fn pass(&self, seconds: u64) {
        *self.elapsed.lock().unwrap() += Duration::from_secs(seconds);
    }

    async fn warning(&self, query: &str) -> String {
        self.search(admin(), query)
            .await
            .unwrap()
            .warnings
            .join("\n")
    }
}

fn ok(body: Value) -> Answer {
    Some(("200 OK".to_owned(), body))
}

fn token_in(head: &str) -> &str {
    let token = head
        .lines()
        .find_map(|line| line.strip_prefix("x-auth-token: "));
    token.unwrap_or("nobody")
}

/// Each caller has one resource, which is named after the token.
async fn mirror() -> Mock {
    Mock::start(|head| {
        ok(json!({"resources": [{"id": token_in(head), "capabilities": {"gb": 4}}]}))
    })
    .await
}

fn holding(source_token: Option<&str>) -> Seeker {
    Seeker {
        principal: viewer("ours"),
        howdah_token: Some(Credential::new("howdah")),
        source_token: source_token.map(Credential::new),
    }
}

#[tokio::test]
async fn each_caller_has_an_answer_of_their_own_for_a_while() {
    let mock = mirror().await;
    let server = Server::with_source(json!({"url": mock.url}))
        .await
        .restart()
        .await;
    let (ada, bob) = (|| holding(Some("ada")), || holding(Some("bob")));
    assert_eq!(
        server.found(ada(), "type:flavor OR (type:app gb=4)").await,
        "small"
    );
    assert_eq!(server.found(ada(), "-type:image").await, "small");
    assert_eq!(mock.requests(), 0);

    let (first, second) = tokio::join!(server.found(ada(), ""), server.found(ada(), "gb>=4"));
    assert_eq!([first, second], ["ada small", "ada"]);
    assert_eq!(server.found(bob(), "type:image").await, "bob");
    server.pass(59);
    assert_eq!(server.found(ada(), "type:image").await, "ada");
    assert_eq!(mock.requests(), 2);
    server.pass(1);
    let shown = server
        .directory
        .resource(&ada(), &"image/ada".parse().unwrap())
        .await;
    assert!(!shown.unwrap().may_tag);
    assert_eq!(mock.requests(), 3);
    assert_refused(
        server
            .directory
            .resource(&bob(), &"image/ada".parse().unwrap())
            .await,
        "not-found",
    );
    assert_refused(
        server.set("image/ada", json!({"a": null})).await,
        "conflict",
    );
}

#[tokio::test]
async fn a_howdah_token_goes_only_where_an_administrator_has_said() {
    let mock = mirror().await;
    let server = Server::with_source(json!({"url": mock.url})).await;
    let unnamed = server.search(holding(None), "").await.unwrap();
    assert_eq!((unnamed.total, unnamed.warnings.len()), (1, 0));
    let named = server.search(holding(None), "type:image").await.unwrap();
    assert!(named.warnings[0].contains("HOWDAH_SOURCE_TOKEN"));
    assert_eq!(mock.requests(), 0);

    for (token, expected) in [("howdah", ["howdah", "own"]), ("none", ["nobody"; 2])] {
        let source = json!({"url": mock.url, "token": token});
        server
            .register(json!({"name": "image", "source": source}))
            .await
            .unwrap();
        let without = server.found(holding(None), "type:image").await;
        assert_eq!(
            [
                without,
                server.found(holding(Some("own")), "type:image").await
            ],
            expected
        );
    }

    let elsewhere = mirror().await;
    let status = format!("302 Found\r\nlocation: {}", elsewhere.url);
    let moved = Mock::start(move |_| Some((status.clone(), Value::Null))).await;
    server
        .register(json!({"name": "image", "source": {"url": moved.url}}))
        .await
        .unwrap();
    let results = server.search(holding(Some("own")), "").await.unwrap();
    assert!(
        results.warnings[0].ends_with("status 302 Found"),
        "{results:?}"
    );
    assert_eq!(elsewhere.requests(), 0);
}

#[tokio::test]
async fn a_silent_source_is_waited_for_once() {
    let is_up = Arc::new(Mutex::new(false));
    let shared = is_up.clone();
    let answer = move |_: &str| {
        ok(json!({"resources": [{"id": "back"}]})).filter(|_| *shared.lock().unwrap())
    };
    let mut mock = Mock::start(answer).await;
    let server =
        Server::with_source(json!({"url": mock.url, "token": "none", "timeoutSeconds": 1})).await;
    let left_out = "the source of type `image` is left out: it gave no whole answer within 1 s";
    assert_eq!(server.warning("").await, left_out);
    *is_up.lock().unwrap() = true;
    assert_eq!(server.found(admin(), "").await, "small");
    assert_eq!(mock.requests(), 1);

    server.pass(30);
    assert_eq!(server.warning("").await, left_out);
    mock.heard.wait_for(|heard| heard.len() == 2).await.unwrap();
    assert_eq!(server.found(admin(), "type:image").await, "back");
    assert_eq!(server.warning("").await, "");
}

#[tokio::test]
async fn glance_is_read_page_by_page() {
    let elsewhere = mirror().await;
    let next = format!("{}/v2/images?limit=1000&marker=1bea", elsewhere.url);
    let mock = Mock::start(move |head| match head.split(' ').nth(1)? {
        "/image/v2/images?limit=1000" => ok(json!({"next": next, "images": [{
            "id": "1bea", "name": "cirros-0.6", "status": "active", "tags": ["tested"], "min_disk": 0,
            "virtual_size": null, "hw_disk_bus": "scsi", "self": "/v2/images/1bea",
            "direct_url": "swift://user:secret@store/1bea",
        }]})),
        "/image/v2/images?limit=1000&marker=1bea" => {
            ok(json!({"images": [{"id": "781b", "name": null, "tags": []}, {"name": "no id"}]}))
        }
        _ => Some(("404 Not Found".to_owned(), Value::Null)),
    });
    let url = format!("{}/image/v2/", mock.await.url);
    let server = Server::with_source(json!({"url": url, "format": "glance"})).await;
    let results = server
        .search(holding(Some("keystone")), "type:image")
        .await
        .unwrap();
    let shown = results
        .hits
        .iter()
        .map(|it| json!([it.document.name, it.document.capabilities]));
    let first = json!({"status": "active", "tested": null, "min_disk": 0, "hw_disk_bus": "scsi"});
    assert_eq!(
        Value::from_iter(shown),
        json!([["cirros-0.6", first], ["781b", {}]])
    );
    let left_out = "1 of the resources of type `image` are left out; in the first, `id` is missing";
    assert_eq!(results.warnings, [left_out]);
    assert_eq!(elsewhere.requests(), 0);
}

#[tokio::test]
async fn an_answer_has_its_limits() {
    let server = Server::new().await;
    let too_many = Value::from_iter((0..10_001).map(|id| json!({"id": id})));
    for (body, why) in [
        (
            json!({"resources": [{"id": 1}], "next": "?page=2"}),
            "its pages repeat",
        ),
        (
            json!({"resources": too_many}),
            "it has over 10000 resources",
        ),
        (
            json!("<html>"),
            "its answer is no JSON object with a list `resources`",
        ),
        (json!("x".repeat(16 << 20)), "its answer is over 16 MiB"),
    ] {
        let mock = Mock::start(move |_| ok(body.clone())).await;
        let source = json!({"url": mock.url, "token": "none", "timeoutSeconds": 30});
        server
            .register(json!({"name": "image", "source": source}))
            .await
            .unwrap();
        let warning = server.warning("").await;
        assert!(warning.contains(why), "{warning}");
    }
}
