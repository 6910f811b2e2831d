//! The four routes of Dependency-Track's REST API that are used.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use domain::Secret;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use triage::Alert;
use url::Url;
use uuid::Uuid;

use super::analysis::Analysis;

const PAGE: usize = 500;
const TIMEOUT: Duration = Duration::from_secs(120);

/// With the UUIDs of its two parts.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct TrackFinding {
    component: String,
    vulnerability: String,
    pub alert: Alert,
}

pub struct Client {
    http: reqwest::Client,
    base: Url,
}

/// Names a finding, in a query and in a body alike.
#[derive(Serialize)]
struct Key<'a> {
    project: &'a str,
    component: &'a str,
    vulnerability: &'a str,
}

impl Client {
    pub fn new(address: &str, key: &Secret) -> Result<Self> {
        let base = Url::parse(address.trim()).ok().filter(|url| url.scheme().starts_with("http"));
        let base = base.context("write --server like https://dtrack.example.com")?;
        let mut key = HeaderValue::try_from(key.expose())
            .map_err(|_| anyhow!("the API key has a control character in it; copy it again"))?;
        key.set_sensitive(true);
        let mut headers = HeaderMap::new();
        headers.insert("x-api-key", key);
        // A redirect would carry the key to another host.
        let http = http_client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT);
        Ok(Self { http: http.default_headers(headers).build()?, base })
    }

    /// The project's UUID.
    pub async fn project(&self, typed: &str, version: Option<&str>) -> Result<String> {
        #[derive(Deserialize)]
        struct Project {
            uuid: String,
        }
        if let Ok(uuid) = Uuid::try_parse(typed) {
            return Ok(uuid.to_string());
        }
        let query = [("name", Some(typed)), ("version", version)];
        let found =
            send(self.request(Method::GET, "project/lookup").query(&query), "VIEW_PORTFOLIO");
        let found = found.await?.with_context(|| {
            format!("there is no project {typed:?} of that version; check --project-version and --server")
        })?;
        Ok(Uuid::try_parse(&json::<Project>(found).await?.uuid)?.to_string())
    }

    /// Suppressed ones too: one that we suppressed may have become reachable.
    pub async fn findings(&self, project: &str) -> Result<Vec<TrackFinding>> {
        let (mut findings, mut seen) = (Vec::new(), HashSet::new());
        for page in 1.. {
            let request = self.request(Method::GET, &format!("finding/project/{project}"));
            let request = request.query(&[("suppressed", true)]);
            let request = request.query(&[("pageSize", PAGE), ("pageNumber", page)]);
            let response = send(request, "VIEW_VULNERABILITY").await?;
            let response = response.with_context(|| format!("there is no project {project}"))?;
            let total = response.headers().get("x-total-count");
            let total: Option<usize> = total.and_then(|it| it.to_str().ok()?.parse().ok());
            let before = findings.len();
            // Version 4 gives all of them on every page.
            findings.extend(
                json::<Vec<TrackFinding>>(response)
                    .await?
                    .into_iter()
                    .filter(|it| seen.insert((it.component.clone(), it.vulnerability.clone()))),
            );
            if findings.len() == before || total.is_some_and(|total| findings.len() >= total) {
                break;
            }
        }
        Ok(findings)
    }

    pub async fn analysis(&self, project: &str, finding: &TrackFinding) -> Result<Analysis> {
        let request = self.request(Method::GET, "analysis").query(&key(project, finding));
        match send(request, "VIEW_VULNERABILITY").await? {
            Some(response) if response.content_length() != Some(0) => json(response).await,
            _ => Ok(Analysis::default()),
        }
    }

    pub async fn record(
        &self,
        project: &str,
        finding: &TrackFinding,
        analysis: &Analysis,
    ) -> Result<()> {
        #[derive(Serialize)]
        struct Body<'a> {
            #[serde(flatten)]
            key: Key<'a>,
            #[serde(flatten)]
            analysis: &'a Analysis,
        }
        let request = self.request(Method::PUT, "analysis");
        let request = request.json(&Body { key: key(project, finding), analysis });
        ensure!(send(request, "VULNERABILITY_ANALYSIS").await?.is_some(), "the finding is gone");
        Ok(())
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let mut url = self.base.clone();
        let root = self.base.path().trim_end_matches('/');
        let root = root.trim_end_matches("/v1").trim_end_matches("/api");
        url.set_path(&format!("{root}/api/v1/{route}"));
        self.http.request(method, url).header("accept", "application/json")
    }
}

impl TryFrom<Value> for TrackFinding {
    type Error = &'static str;

    fn try_from(record: Value) -> Result<Self, Self::Error> {
        let uuid = |of: &str| record[of]["uuid"].as_str().unwrap_or_default().to_owned();
        let alert =
            scanners::dependency_track_finding(&record).alert().ok_or("a finding has no vulnId")?;
        Ok(Self { component: uuid("component"), vulnerability: uuid("vulnerability"), alert })
    }
}

fn key<'a>(project: &'a str, finding: &'a TrackFinding) -> Key<'a> {
    Key { project, component: &finding.component, vulnerability: &finding.vulnerability }
}

/// None for 404.
async fn send(request: RequestBuilder, permission: &str) -> Result<Option<Response>> {
    let sent = request.send().await.map_err(reqwest::Error::without_url);
    let response = sent.context("cannot reach Dependency-Track; check --server")?;
    match response.status() {
        status if status.is_success() => Ok(Some(response)),
        StatusCode::NOT_FOUND => Ok(None),
        StatusCode::UNAUTHORIZED => {
            bail!("Dependency-Track refused the key; check AGENTYZER_DTRACK_API_KEY")
        }
        StatusCode::FORBIDDEN => {
            bail!("the key's team needs the permission {permission}, and access to the project")
        }
        status => {
            let body: String =
                response.text().await.unwrap_or_default().chars().take(200).collect();
            bail!("Dependency-Track answered {status}: {}", domain::untrusted::printable(&body))
        }
    }
}

async fn json<T: DeserializeOwned>(response: Response) -> Result<T> {
    let parsed = response.json().await.map_err(reqwest::Error::without_url);
    parsed.context("the answer is not Dependency-Track's; --server must name the API server")
}
