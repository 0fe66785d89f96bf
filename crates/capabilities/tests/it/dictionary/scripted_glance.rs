//! A stand-in for Glance on loopback, which lists two namespaces at a time.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub(super) const TOKEN: &str = "open-sesame";
const LIST: &str = "/image/v2/metadefs/namespaces";

#[derive(Default)]
pub(super) struct Script {
    pub namespaces: Vec<Value>,
    /// What comes before the path in `next`.
    pub next_origin: String,
    pub ignores_markers: bool,
    /// The status and headers of every answer, in place of the right one.
    pub fault: Option<String>,
    pub is_silent: bool,
    pub requests: usize,
}

#[derive(Clone)]
pub(super) struct ScriptedGlance {
    pub origin: String,
    pub script: Arc<Mutex<Script>>,
}

impl ScriptedGlance {
    pub(super) async fn start(namespaces: &[Value]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let glance = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            script: Arc::default(),
        };
        glance.script.lock().unwrap().namespaces = namespaces.to_vec();
        let serving = glance.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serving.clone().serve(stream));
            }
        });
        glance
    }

    async fn serve(self, stream: TcpStream) {
        let (mut stream, mut head) = (BufReader::new(stream), String::new());
        while stream.read_line(&mut head).await.unwrap_or(0) > 2 {}
        let answer = self.script.lock().unwrap().answer(&head);
        let Some((status, body)) = answer else {
            return std::future::pending().await;
        };
        let answer = format!("HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}");
        let _ = stream.write_all(answer.as_bytes()).await;
    }
}

impl Script {
    fn answer(&mut self, head: &str) -> Option<(String, Value)> {
        self.requests += 1;
        let target = head.split(' ').nth(1).filter(|_| !self.is_silent)?;
        let found = match target.strip_prefix(LIST) {
            Some(query) if query.starts_with('?') => Some(self.page(query)),
            Some(name) => (self
                .namespaces
                .iter()
                .find(|it| it["namespace"] == name[1..]))
            .cloned(),
            None => None,
        };
        let status = match &self.fault {
            Some(fault) => fault,
            None if !head.contains(&format!("x-auth-token: {TOKEN}\r")) => "401 Unauthorized",
            None if found.is_some() => "200 OK",
            None => "404 Not Found",
        };
        Some((status.to_owned(), found.unwrap_or_default()))
    }

    fn page(&self, query: &str) -> Value {
        let marker = query
            .split_once("marker=")
            .filter(|_| !self.ignores_markers);
        let seen = marker.and_then(|(_, marker)| {
            (self.namespaces.iter()).position(|it| it["namespace"] == marker)
        });
        let rest = self.namespaces.iter().skip(seen.map_or(0, |it| it + 1));
        let listed = Vec::from_iter(rest.take(2).map(|it| {
            json!({"namespace": it["namespace"], "visibility": it["visibility"], "created_at": "2014-08-28T17:13:06Z"})
        }));
        let next = listed.get(1).map(|last| {
            let name = last["namespace"].as_str().unwrap();
            format!("{}/v2/metadefs/namespaces?marker={name}", self.next_origin)
        });
        json!({"namespaces": listed, "next": next})
    }
}
