//! Requests to one service: time-outs, retries and rate limits.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use domain::{Gap, GapKind, Secret};
use http_client::{Retry, RetryPolicy, describe};
use jiff::Timestamp;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, StatusCode, redirect};
use serde::de::DeserializeOwned;

use super::OnlineSettings;

/// OSV works on a batch for up to 35 seconds before it answers with a part of it.
const BATCH_TIMEOUTS: u32 = 3;
/// How long requests are suspended when the service does not say.
const DEFAULT_COOLDOWN: Duration = Duration::from_secs(30);
const MAX_COOLDOWN: Duration = Duration::from_secs(3600);
const MAX_REPLY_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 5;

/// The fixed properties of a service.
pub struct ServiceInfo {
    pub name: &'static str,
    pub url_variable: &'static str,
    /// The start of every request's path. The configured URL may already end with it.
    pub path: &'static str,
    pub credential: Option<Credential>,
}

pub struct Credential {
    pub variable: &'static str,
    pub header: &'static str,
    pub prefix: &'static str,
}

pub struct Service {
    info: &'static ServiceInfo,
    base: String,
    secret: Option<Secret>,
    timeout: Duration,
    backoff: Duration,
    client: OnceLock<Result<Client, Gap>>,
    /// Until this time requests fail at once, so that a batch does not wait again for each id.
    cooldown: Mutex<Option<(Instant, Gap)>>,
}

/// A success, or a 404.
pub struct Reply {
    pub found: bool,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

enum Failure {
    Final(Gap),
    Transient(Gap),
    TimedOut(Gap),
    RateLimited(Gap, Option<Duration>),
}

impl Failure {
    fn retry(&self) -> Retry {
        match self {
            Self::Final(_) => Retry::Never,
            Self::Transient(_) | Self::TimedOut(_) => Retry::After(None),
            Self::RateLimited(_, wait) => Retry::After(*wait),
        }
    }
}

impl Service {
    pub fn new(
        info: &'static ServiceInfo,
        url: &str,
        secret: Option<Secret>,
        settings: &OnlineSettings,
    ) -> Self {
        let url = url.trim().trim_end_matches('/');
        Self {
            info,
            base: format!("{}{}", url.strip_suffix(info.path).unwrap_or(url), info.path),
            secret,
            timeout: settings.timeout,
            backoff: settings.backoff,
            client: OnceLock::new(),
            cooldown: Mutex::new(None),
        }
    }

    pub fn name(&self) -> &'static str {
        self.info.name
    }

    pub async fn get(&self, path: &str) -> Result<Reply, Gap> {
        self.send(self.timeout, |client| client.get(format!("{}{path}", self.base))).await
    }

    pub async fn post(&self, path: &str, body: &impl serde::Serialize) -> Result<Reply, Gap> {
        let timeout = self.timeout * BATCH_TIMEOUTS;
        self.send(timeout, |client| client.post(format!("{}{path}", self.base)).json(body)).await
    }

    /// Parses a reply's body. A 404 is an error here.
    pub fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T, Gap> {
        if !reply.found {
            return Err(self.fault("it answered 404 Not Found"));
        }
        serde_json::from_slice(&reply.body).map_err(|error| self.unreadable(error))
    }

    pub fn unreadable(&self, cause: impl std::fmt::Display) -> Gap {
        self.fault(format!("its reply cannot be read ({cause})"))
    }

    pub fn fault(&self, cause: impl Into<String>) -> Gap {
        let variable = self.info.url_variable;
        let remedy = format!(
            "check the network and {variable} and try again, or use a local database with --advisories"
        );
        self.gap(cause, remedy)
    }

    fn gap(&self, cause: impl Into<String>, remedy: String) -> Gap {
        Gap::new(GapKind::AdvisoryLookup, self.name(), cause, remedy)
    }

    async fn send(
        &self,
        timeout: Duration,
        request: impl Fn(&Client) -> RequestBuilder,
    ) -> Result<Reply, Gap> {
        let client = self.client.get_or_init(|| self.connect()).as_ref().map_err(Clone::clone)?;
        let cooldown = || self.cooldown.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = || async {
            let active = cooldown().clone().filter(|(until, _)| Instant::now() < *until);
            match active {
                Some((_, gap)) => Err(Failure::Final(gap)),
                None => self.send_once(request(client), timeout).await,
            }
        };
        let result = RetryPolicy::new(self.backoff).run(attempt, Failure::retry).await;
        result.map_err(|failure| {
            let (gap, pause) = match failure {
                Failure::Final(gap) => return gap,
                Failure::Transient(gap) => (gap, None),
                Failure::TimedOut(gap) => (gap, Some(DEFAULT_COOLDOWN)),
                Failure::RateLimited(gap, wait) => (gap, wait.or(Some(DEFAULT_COOLDOWN))),
            };
            tracing::debug!("{gap}");
            if let Some(pause) = pause {
                *cooldown() = Some((Instant::now() + pause.min(MAX_COOLDOWN), gap.clone()));
            }
            gap
        })
    }

    fn connect(&self) -> Result<Client, Gap> {
        let mut headers = HeaderMap::new();
        if let (Some(credential), Some(secret)) = (&self.info.credential, &self.secret) {
            let text = format!("{}{}", credential.prefix, secret.expose());
            let mut value = HeaderValue::from_str(&text).map_err(|_| {
                let cause = "the credential holds characters that a header cannot carry";
                self.gap(cause, format!("correct {}", credential.variable))
            })?;
            value.set_sensitive(true);
            headers.insert(credential.header, value);
        }
        // A credential must not follow a redirect to another host.
        let anonymous = headers.is_empty();
        let redirects = redirect::Policy::custom(move |attempt| {
            let same_origin =
                attempt.previous().iter().all(|u| u.origin() == attempt.url().origin());
            if attempt.previous().len() <= MAX_REDIRECTS && (anonymous || same_origin) {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        http_client::builder()
            .connect_timeout(self.timeout)
            .default_headers(headers)
            .redirect(redirects)
            .build()
            .map_err(|error| self.fault(format!("no client can be set up ({})", describe(error))))
    }

    async fn send_once(
        &self,
        request: RequestBuilder,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let transport_failure = |error| self.transport_failure(error, timeout);
        let mut response = request.timeout(timeout).send().await.map_err(transport_failure)?;
        let status = response.status();
        // NVD refuses a request with 404, and gives the reason in this header.
        if let Some(message) = response.headers().get("message").filter(|_| !status.is_success())
            && let Some(credential) =
                self.info.credential.as_ref().filter(|_| self.secret.is_some())
            && message
                .to_str()
                .is_ok_and(|it| it.to_ascii_lowercase().replace(' ', "").contains("apikey"))
        {
            let remedy = format!("check {}", credential.variable);
            return Err(Failure::Final(self.gap("it refused the API key", remedy)));
        }
        if !status.is_success() && status != StatusCode::NOT_FOUND {
            return Err(self.status_failure(&response));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(transport_failure)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let cause = format!("its reply is larger than {} MiB", MAX_REPLY_BYTES >> 20);
                return Err(Failure::Final(self.fault(cause)));
            }
        }
        Ok(Reply { found: status.is_success(), headers: response.headers().clone(), body })
    }

    fn transport_failure(&self, error: reqwest::Error, timeout: Duration) -> Failure {
        if error.is_builder() {
            let remedy = format!("set {} to an http or https address", self.info.url_variable);
            Failure::Final(self.gap("its address is not valid", remedy))
        } else if error.is_timeout() {
            Failure::TimedOut(self.fault(format!("it did not answer within {timeout:?}")))
        } else {
            Failure::Transient(self.fault(format!("it cannot be reached ({})", describe(error))))
        }
    }

    fn status_failure(&self, response: &Response) -> Failure {
        let status = response.status();
        let cause = format!("it answered {status}");
        let wait = requested_wait(response.headers());
        let variable = self.info.credential.as_ref().map(|credential| credential.variable);
        // GitHub and NVD both signal a rate limit with 403.
        let limited = status == StatusCode::TOO_MANY_REQUESTS
            || status == StatusCode::FORBIDDEN
                && (wait.is_some() || variable.is_some() && self.secret.is_none());
        match variable {
            _ if limited => {
                let remedy = match variable.filter(|_| self.secret.is_none()) {
                    Some(variable) => format!("try again later, or set {variable} to raise it"),
                    None => "try again later".to_owned(),
                };
                Failure::RateLimited(self.gap(format!("{cause}, its rate limit"), remedy), wait)
            }
            Some(variable) if matches!(status.as_u16(), 401 | 403) => {
                Failure::Final(self.gap(cause, format!("check {variable}")))
            }
            _ if status.is_server_error() && wait.is_some() => {
                Failure::RateLimited(self.fault(cause), wait)
            }
            _ if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                Failure::Transient(self.fault(cause))
            }
            _ => Failure::Final(self.fault(cause)),
        }
    }
}

/// From `Retry-After`, or else from GitHub's rate-limit headers.
fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    http_client::retry_after(headers).or_else(|| {
        (header("x-ratelimit-remaining")? == "0").then_some(())?;
        let reset = Timestamp::from_second(header("x-ratelimit-reset")?.parse().ok()?).ok()?;
        Some(reset.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}
