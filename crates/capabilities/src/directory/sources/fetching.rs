//! Reading all the pages of one source.
//!
//! Of a `next` link only the query is used, so a token reaches no other host.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use howdah_protocol::account::Credential;
use howdah_protocol::registry::{
    MAX_LISTED_RESOURCES, MAX_LISTING_BYTES, SOURCE_TOKEN_HEADER, SourceFormat, SourceSettings,
    SourceToken,
};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, StatusCode, Url};

use super::Listing;
use super::formats::Page;
use crate::directory::Seeker;
use crate::index::{Change, Index as _, MemoryIndex};
use crate::{blocking, http};

const USUAL_CACHE_SECONDS: u32 = 60;
const MAX_CACHE_SECONDS: u32 = 3600;
const USUAL_TIMEOUT_SECONDS: u32 = 3;
const MAX_TIMEOUT_SECONDS: u32 = 30;
const MAX_PAGES: usize = 1000;
/// Glance gives 25 unless it is asked, and lowers this to its own limit.
const GLANCE_PAGE_SIZE: &str = "1000";

pub(in crate::directory) struct Source {
    pub(super) resource_type: String,
    settings: SourceSettings,
    first_page: Url,
}

impl Source {
    pub(in crate::directory) fn new(
        resource_type: String,
        settings: SourceSettings,
    ) -> Result<Self, String> {
        let url = http::parse_url(&settings.url);
        let url = url.map_err(|why| format!("the URL is not valid: {why}"))?;
        let is_exposed = url.scheme() == "http" && !http::is_loopback(&url);
        if is_exposed && settings.token != SourceToken::None {
            return Err(
                "no token is sent over plain http, except on loopback: use https, or the token `none`"
                    .to_owned(),
            );
        }
        (settings.authorities.as_deref().map(http::authorities_in)).transpose()?;
        for (what, seconds, most) in [
            (
                "an answer is kept",
                settings.cache_seconds,
                MAX_CACHE_SECONDS,
            ),
            (
                "a search waits",
                settings.timeout_seconds,
                MAX_TIMEOUT_SECONDS,
            ),
        ] {
            if seconds.is_some_and(|seconds| !(1..=most).contains(&seconds)) {
                return Err(format!("{what} for 1 to {most} seconds"));
            }
        }
        Ok(Self {
            resource_type,
            first_page: match settings.format {
                SourceFormat::Howdah => url,
                SourceFormat::Glance => images_at(url),
            },
            settings,
        })
    }

    pub(super) fn cache_time(&self) -> Duration {
        let seconds = self.settings.cache_seconds.unwrap_or(USUAL_CACHE_SECONDS);
        Duration::from_secs(seconds.into())
    }

    pub(super) fn token_for<'a>(
        &self,
        seeker: &'a Seeker,
    ) -> Result<Option<&'a Credential>, String> {
        let given = seeker.source_token.as_ref();
        let token = match self.settings.token {
            SourceToken::None => return Ok(None),
            SourceToken::Given => given,
            SourceToken::Howdah => given.or(seeker.howdah_token.as_ref()),
        };
        token.map(Some).ok_or_else(|| {
            self.failure(&format!(
                "it needs your token for it, in HOWDAH_SOURCE_TOKEN or the header `{SOURCE_TOKEN_HEADER}`"
            ))
        })
    }

    pub(super) async fn fetch(&self, token: Option<&Credential>) -> Result<Listing, String> {
        let seconds = self
            .settings
            .timeout_seconds
            .unwrap_or(USUAL_TIMEOUT_SECONDS);
        let read = tokio::time::timeout(Duration::from_secs(seconds.into()), self.read_all(token));
        let (whole, bytes) = (read.await)
            .unwrap_or_else(|_| Err(format!("it gave no whole answer within {seconds} s")))
            .map_err(|why| self.failure(&why))?;
        let index = Arc::new(MemoryIndex::default());
        let puts = whole.documents.into_iter().zip(1..);
        let puts = Vec::from_iter(puts.map(|(document, version)| Change::put(document, version)));
        (index.apply(puts).await).map_err(|problem| self.failure(&problem.message))?;
        let warning = whole.faults.first().map(|first| {
            let (name, count) = (&self.resource_type, whole.faults.len());
            format!("{count} of the resources of type `{name}` are left out; in the first, {first}")
        });
        Ok(Listing {
            index,
            warning,
            bytes,
        })
    }

    /// As one page, with how many bytes they had.
    async fn read_all(&self, token: Option<&Credential>) -> Result<(Page, usize), String> {
        let mut url = self.first_page.clone();
        let client = http::client_for(&url, self.settings.authorities.as_deref())?;
        let client = client.default_headers(self.headers(token)?).build();
        let client = client.map_err(http::explain)?;
        let (mut whole, mut bytes, mut seen) = (Page::default(), 0, BTreeSet::new());
        while seen.len() < MAX_PAGES && seen.insert(url.to_string()) {
            let body = get(&client, &url, MAX_LISTING_BYTES - bytes).await?;
            bytes += body.len();
            let (format, name) = (self.settings.format, self.resource_type.clone());
            let page = blocking(move || Ok(Page::read(format, &name, &body))).await;
            let mut page = page.map_err(|problem| problem.message)??;
            whole.documents.append(&mut page.documents);
            whole.faults.append(&mut page.faults);
            if whole.documents.len() + whole.faults.len() > MAX_LISTED_RESOURCES {
                return Err(format!("it has over {MAX_LISTED_RESOURCES} resources"));
            }
            match page.next {
                Some(next) => url.set_query(next.split_once('?').map(|(_, query)| query)),
                None => return Ok((whole, bytes)),
            }
        }
        Err(format!("its pages repeat, or are over {MAX_PAGES}"))
    }

    fn headers(&self, token: Option<&Credential>) -> Result<HeaderMap, String> {
        let secret = |text: String| {
            let mut value = HeaderValue::try_from(text).map_err(|_| "the token is not one line")?;
            value.set_sensitive(true);
            Ok::<_, String>(value)
        };
        let mut headers = HeaderMap::new();
        if let Some(token) = token.map(Credential::expose) {
            headers.insert("x-auth-token", secret(token.to_owned())?);
            if self.settings.format == SourceFormat::Howdah {
                headers.insert(AUTHORIZATION, secret(format!("Bearer {token}"))?);
            }
        }
        Ok(headers)
    }

    fn failure(&self, why: &str) -> String {
        let name = &self.resource_type;
        format!("the source of type `{name}` is left out: {why}")
    }
}

/// The body of a refusal is not read, since it may quote the request.
async fn get(client: &Client, url: &Url, limit: usize) -> Result<Vec<u8>, String> {
    let response = client.get(url.clone()).send().await;
    let response = response.map_err(http::explain)?;
    match response.status() {
        StatusCode::OK => {}
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            return Err(format!(
                "it answered with status {status}: it does not take the token"
            ));
        }
        status => return Err(format!("it answered with status {status}")),
    }
    let body = http::body_of(response, limit).await?;
    body.ok_or_else(|| format!("its answer is over {} MiB", MAX_LISTING_BYTES >> 20))
}

/// A catalogue of services may list Glance with or without the version.
fn images_at(mut url: Url) -> Url {
    let path = url.path().trim_end_matches('/');
    let base = ["/v2/images", "/v2"]
        .iter()
        .find_map(|end| path.strip_suffix(end));
    let path = format!("{}/v2/images", base.unwrap_or(path));
    url.set_path(&path);
    if url.query_pairs().all(|(key, _)| key != "limit") {
        url.query_pairs_mut().append_pair("limit", GLANCE_PAGE_SIZE);
    }
    url
}
