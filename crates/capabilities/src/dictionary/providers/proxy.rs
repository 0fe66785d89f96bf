//! The namespaces of a Glance, or of another Howdah.
//!
//! Every request goes to the configured URL. No redirect is followed, and of a `next` link only
//! the query is used, so the token reaches no other host.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use futures_util::{StreamExt as _, stream};
use howdah_model::ProviderName;
use howdah_protocol::dictionary::{
    MAX_FILE_BYTES, PROXY_HEADER, ProviderKind, ProxySettings, Times, brief,
};
use howdah_protocol::error::Problem;
use howdah_protocol::runtime::Pending;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, StatusCode, Url};
use serde::Deserialize;

use super::{Found, Provider, Reading, definitions_in, entries_of};
use crate::dictionary::admission::Usage;
use crate::dictionary::blocking;
use crate::http::{self, explain};

const USUAL_CACHE_SECONDS: u32 = 60;
const MAX_CACHE_SECONDS: u32 = 86_400;
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
const REQUESTS_AT_ONCE: usize = 4;
const PAGE_SIZE: usize = 200;

pub(in crate::dictionary) struct Proxy {
    name: ProviderName,
    /// What `/v2/metadefs` follows.
    base: Url,
    headers: HeaderMap,
    settings: ProxySettings,
}

#[derive(Deserialize)]
struct Page {
    namespaces: Vec<Listed>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    namespace: String,
    visibility: Option<String>,
    created_at: Option<String>,
    updated_at: Option<String>,
}

impl Proxy {
    pub(in crate::dictionary) fn new(
        name: ProviderName,
        settings: ProxySettings,
    ) -> Result<Self, Problem> {
        let invalid = |message: String| Problem::new("invalid-request", message);
        let base = parse_base(&settings.url)
            .map_err(|why| invalid(format!("the URL is not valid: {why}")))?;
        if (settings.cache_seconds).is_some_and(|it| !(1..=MAX_CACHE_SECONDS).contains(&it)) {
            let message = format!("an answer is kept for 1 to {MAX_CACHE_SECONDS} seconds");
            return Err(invalid(message));
        }
        let mut headers = HeaderMap::new();
        headers.insert(PROXY_HEADER, HeaderValue::from_static("1"));
        if let Some(token) = &settings.token {
            let mut token = HeaderValue::try_from(token.expose())
                .map_err(|_| invalid("the token must be one line of text".to_owned()))?;
            token.set_sensitive(true);
            headers.insert("x-auth-token", token);
        }
        Ok(Self {
            name,
            base,
            headers,
            settings,
        })
    }

    async fn read_all(&self) -> Result<Reading, String> {
        let client = self.client()?;
        let listed = self.list(&client).await?;
        let fetches = Vec::from_iter(listed.iter().map(|listed| self.fetch(&client, listed)));
        let mut answers = stream::iter(fetches).buffered(REQUESTS_AT_ONCE);
        let mut reading = Reading::default();
        for Listed { namespace, .. } in &listed {
            if let Some(found) = answers.next().await {
                reading.add(namespace, &found?);
            }
        }
        Ok(reading)
    }

    /// Those that it is to have, in order of name.
    async fn list(&self, client: &Client) -> Result<Vec<Listed>, String> {
        let mut url = self.url_of(None);
        url.set_query(Some(&format!("limit={PAGE_SIZE}")));
        let mut listed = BTreeMap::new();
        loop {
            let page: Page = match get(client, &url).await? {
                Some(text) => serde_json::from_str(&text).ok(),
                None => None,
            }
            .ok_or_else(|| format!("there is no list of namespaces at {}", url.path()))?;
            let (before, is_empty) = (listed.len(), page.namespaces.is_empty());
            listed.extend((page.namespaces.into_iter()).map(|it| (it.namespace.clone(), it)));
            let limit = Usage::OF_A_PROVIDER.namespaces;
            match page.next.filter(|next| !is_empty && !next.is_empty()) {
                _ if listed.len() > limit => return Err(format!("it has over {limit} namespaces")),
                Some(_) if listed.len() == before => return Err("its pages repeat".to_owned()),
                Some(next) => url.set_query(next.split_once('?').map(|(_, query)| query)),
                None => break,
            }
        }
        let is_wanted = |listed: &Listed| {
            self.settings.private_to.is_some() || listed.visibility.as_deref() == Some("public")
        };
        Ok(listed.into_values().filter(is_wanted).collect())
    }

    async fn fetch(&self, client: &Client, listed: &Listed) -> Result<Found, String> {
        let Some(text) = get(client, &self.url_of(Some(&listed.namespace))).await? else {
            // It has been deleted since it was listed.
            return Ok(Ok(Vec::new()));
        };
        let origin = brief(&listed.namespace);
        let read = blocking(move || definitions_in(&origin, &text)).await;
        Ok(read.map(|mut definitions| {
            let project = self.settings.private_to.as_ref();
            definitions.retain(|it| it.is_public() || project.is_some());
            // A project there is not the one of that name here.
            for private in definitions.iter_mut().filter(|it| !it.is_public()) {
                private.owner = project.map(ToString::to_string);
            }
            entries_of(definitions, &self.name, listed.times())
        }))
    }

    fn url_of(&self, namespace: Option<&str>) -> Url {
        let mut url = self.base.clone();
        (url.path_segments_mut().expect("an http URL has a path"))
            .pop_if_empty()
            .extend(["v2", "metadefs", "namespaces"])
            .extend(namespace);
        url
    }

    fn client(&self) -> Result<Client, String> {
        let authorities = self.settings.authorities.as_deref();
        let builder = http::client_for(&self.base, authorities)?.timeout(REQUEST_PATIENCE);
        (builder.default_headers(self.headers.clone()).build()).map_err(explain)
    }
}

impl Provider for Proxy {
    fn name(&self) -> ProviderName {
        self.name.clone()
    }

    fn kind(&self) -> ProviderKind {
        ProviderKind::Proxy
    }

    fn location(&self) -> Option<String> {
        Some(self.base.as_str().trim_end_matches('/').to_owned())
    }

    fn period(&self) -> Option<Duration> {
        let seconds = self.settings.cache_seconds.unwrap_or(USUAL_CACHE_SECONDS);
        Some(Duration::from_secs(seconds.into()))
    }

    fn read(&self) -> Pending<'_, Result<Reading, String>> {
        Box::pin(self.read_all())
    }
}

impl Listed {
    fn times(&self) -> Times {
        let parse = |text: &Option<String>| {
            let time = humantime::parse_rfc3339_weak(text.as_ref()?).ok()?;
            i64::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()
        };
        let created_at = parse(&self.created_at).unwrap_or_default();
        Times {
            created_at,
            updated_at: parse(&self.updated_at).unwrap_or(created_at),
        }
    }
}

/// Absent if it is not found. The body of a refusal is not read, since it may quote the request.
async fn get(client: &Client, url: &Url) -> Result<Option<String>, String> {
    let response = client.get(url.clone()).send().await.map_err(explain)?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND => return Ok(None),
        StatusCode::UNAUTHORIZED => {
            let advice = "the token is missing, wrong or expired, or a Howdah's URL lacks /glance";
            return Err(format!("it answered with status 401: {advice}"));
        }
        status => return Err(format!("it answered with status {status}")),
    }
    let body = http::body_of(response, MAX_FILE_BYTES).await?;
    let body = body.ok_or_else(|| format!("an answer is over {} MiB", MAX_FILE_BYTES >> 20))?;
    Ok(Some(String::from_utf8_lossy(&body).into_owned()))
}

fn parse_base(text: &str) -> Result<Url, String> {
    let mut url = http::parse_url(text)?;
    if url.query().is_some() {
        return Err("it must hold no query".to_owned());
    }
    // A catalogue of services may list it with the version.
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(path.strip_suffix("/v2").unwrap_or(&path));
    Ok(url)
}
