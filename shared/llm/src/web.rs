//! Pages and searches for a model's research.

use std::sync::LazyLock;
use std::time::Duration;

use http_client::describe;
use regex::Regex;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, redirect};
use serde::Deserialize;
use url::Url;

use crate::guard::Guard;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REDIRECTS: usize = 5;
const MAX_PAGE_BYTES: usize = 2 << 20;
const MAX_QUERY_BYTES: usize = 200;
const MAX_RESULTS: usize = 6;

/// The error strings are shown to the model.
#[derive(Clone)]
pub struct Web {
    guard: Guard,
    guarded: Client,
    /// SearXNG's address is the operator's, so its client needs no guard.
    search: Option<(Client, Url)>,
}

impl Web {
    pub fn new(guard: Guard, searxng: Option<Url>) -> reqwest::Result<Self> {
        let each_hop = guard.clone();
        let redirects = redirect::Policy::custom(move |next| match each_hop.check(next.url()) {
            Err(refusal) => next.error(refusal),
            Ok(()) if next.previous().len() > MAX_REDIRECTS => next.error("too many redirects"),
            Ok(()) => next.follow(),
        });
        let client = || http_client::builder().timeout(TIMEOUT).no_proxy();
        let guarded = client().dns_resolver(guard.clone()).redirect(redirects).build()?;
        let plain = || client().redirect(redirect::Policy::none()).build();
        let search = searxng.map(|url| plain().map(|client| (client, url))).transpose()?;
        Ok(Self { guard, guarded, search })
    }

    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    pub fn can_search(&self) -> bool {
        self.search.is_some()
    }

    /// A page's text.
    pub async fn fetch(&self, address: &str) -> Result<String, String> {
        let response = self.get(address).await?;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let is_html = kind.is_some_and(|kind| kind.contains("html"));
        match read(response, MAX_PAGE_BYTES).await.map_err(describe)? {
            body if body.contains('\0') => Err("the page is not text".into()),
            body if is_html => Ok(without_markup(&body)),
            body => Ok(body),
        }
    }

    /// The URL after redirects, each of which must pass the guard.
    pub async fn destination(&self, address: &str) -> Result<Url, String> {
        Ok(self.get(address).await?.url().clone())
    }

    async fn get(&self, address: &str) -> Result<Response, String> {
        let url = self.guard.parse(address).map_err(|refusal| refusal.to_string())?;
        let response = self.guarded.get(url).send().await;
        response.and_then(Response::error_for_status).map_err(describe)
    }

    pub async fn search(&self, query: &str) -> Result<String, String> {
        #[derive(Deserialize)]
        struct Found {
            results: Vec<Hit>,
        }
        #[derive(Deserialize)]
        struct Hit {
            url: Option<String>,
            title: Option<String>,
            content: Option<String>,
        }
        let (client, base) = self.search.as_ref().ok_or("no search engine is configured")?;
        let mut url = base.clone();
        let root = base.path().trim_end_matches('/').trim_end_matches("/search");
        url.set_path(&format!("{root}/search"));
        let query = &query[..query.floor_char_boundary(MAX_QUERY_BYTES)];
        let response = client.get(url).query(&[("q", query), ("format", "json")]).send().await;
        let response = response.and_then(Response::error_for_status).map_err(describe)?;
        let body = read(response, MAX_PAGE_BYTES).await.map_err(describe)?;
        let found: Found =
            serde_json::from_str(&body).map_err(|_| "the search engine did not answer in JSON")?;
        let hits = found.results.into_iter().take(MAX_RESULTS).map(|hit| {
            [hit.title, hit.url, hit.content].into_iter().flatten().collect::<Vec<_>>().join("\n")
        });
        Ok(hits.reduce(|all, hit| all + "\n\n" + &hit).unwrap_or_else(|| "No results.".into()))
    }
}

/// The body, or as much of its start as the limit allows.
pub(crate) async fn read(response: Response, limit: usize) -> reqwest::Result<String> {
    read_watching(response, limit, |_| ()).await
}

/// Calls `watch` with all bytes received so far, after each chunk.
pub(crate) async fn read_watching(
    mut response: Response,
    limit: usize,
    mut watch: impl FnMut(&[u8]),
) -> reqwest::Result<String> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
        watch(&body);
    }
    Ok(source::decode(&body))
}

/// Strips tags to save tokens. It need not be exact, since only a model reads the result.
fn without_markup(html: &str) -> String {
    static MARKUP: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let hidden =
            ["script", "style", "nav", "svg"].map(|tag| format!(r"<{tag}\b.*?(?:</{tag}>|\z)"));
        Regex::new(&format!(r"(?is){}|<!--.*?(?:-->|\z)|</?[a-z!][^<>]*>", hidden.join("|"))).ok()
    });
    let text = MARKUP.as_ref().map_or(html.into(), |markup| markup.replace_all(html, ""));
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&nbsp;", " "),
        ("&amp;", "&"),
    ];
    let text = entities.iter().fold(text.into_owned(), |text, (entity, c)| text.replace(entity, c));
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
