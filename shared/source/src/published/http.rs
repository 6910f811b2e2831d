//! Plain HTTP to a registry.

use std::sync::OnceLock;

use std::time::Duration;

use domain::Ecosystem;
use http_client::{Retry, RetryPolicy};
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING};
use url::{Origin, Url};

use super::archive::{self, MAX_ARCHIVE_BYTES};
use super::{DownloadSettings, Unavailable, settings};
use crate::login::Login;
use crate::text::{read_within, short_cause};

/// For the whole of one request, body included.
const TIMEOUT: Duration = Duration::from_secs(180);
const RETRIES: RetryPolicy = RetryPolicy::new(Duration::from_millis(500));
const MAX_PAGE_BYTES: u64 = 128 << 20;

pub(super) struct Http {
    ecosystem: Ecosystem,
    offline: bool,
    /// Sent to the configured registry alone, not to the hosts that it links to.
    login: Option<(Origin, Login)>,
    /// Built on first use, since that cannot be done on an async thread.
    client: OnceLock<Result<Client, String>>,
}

/// A registry's address as configured, without its credentials.
pub(super) type Address = Result<Url, Unavailable>;

pub(super) struct Page {
    /// After redirects, for resolving its links.
    pub url: Url,
    pub body: Vec<u8>,
}

impl Http {
    /// A client for an ecosystem, with its registry's address if one is configured.
    pub fn new(settings: &DownloadSettings, ecosystem: Ecosystem) -> (Self, Option<Address>) {
        let mut login = None;
        let address = settings.registries.get(&ecosystem).map(|text| {
            let mut url = Url::parse(text.trim()).ok().filter(is_http).ok_or_else(|| {
                Unavailable::new(
                    format!("{} is not an http or https address", settings::variable(&ecosystem)),
                    "correct it, or unset it to use the package manager's own settings",
                )
            })?;
            login = Login::take_from(&mut url).map(|login| (url.origin(), login));
            Ok(url)
        });
        (Self { ecosystem, offline: settings.offline, login, client: OnceLock::new() }, address)
    }

    /// The page at `path` below `base`, or None if there is no such page.
    pub fn page(&self, base: &Url, path: &str, accept: &str) -> Result<Option<Page>, Unavailable> {
        let Some(response) = self.get(&below(base, path), accept, "gzip")? else { return Ok(None) };
        let url = response.url().clone();
        let body = if response.headers().get(CONTENT_ENCODING).is_some_and(|value| value == "gzip")
        {
            read_within(flate2::read::MultiGzDecoder::new(response), MAX_PAGE_BYTES)
        } else {
            read_within(response, MAX_PAGE_BYTES)
        };
        let body = body.map_err(|error| self.unreachable(&url, &short_cause(&error)))?;
        let too_large = format!("its page is larger than {} MiB", MAX_PAGE_BYTES >> 20);
        let body = body.ok_or_else(|| self.unreachable(&url, &too_large))?;
        Ok(Some(Page { url, body }))
    }

    /// Checks that the registry responds, by requesting a package that does not exist. A 404
    /// passes.
    pub fn check(&self, base: &Url) -> Result<String, Unavailable> {
        self.get(&below(base, "agentyzer-doctor/"), "*/*", "identity")?;
        Ok(format!("{} answers", host(base)))
    }

    pub fn archive(&self, url: &Url) -> Result<Vec<u8>, Unavailable> {
        self.archive_if_any(url)?.ok_or_else(|| Unavailable::not_published("archive for it"))
    }

    pub fn archive_if_any(&self, url: &Url) -> Result<Option<Vec<u8>>, Unavailable> {
        let Some(response) = self.get(url, "*/*", "identity")? else { return Ok(None) };
        if response.content_length().is_some_and(|length| length > MAX_ARCHIVE_BYTES) {
            return Err(archive::too_large());
        }
        read_within(response, MAX_ARCHIVE_BYTES)
            .map_err(|error| self.unreachable(url, &short_cause(&error)))?
            .ok_or_else(archive::too_large)
            .map(Some)
    }

    /// For a page that is not what this kind of registry serves.
    pub fn not_a_registry(&self, page: &Page) -> Unavailable {
        self.unreachable(&page.url, "its answer is not a list of releases")
    }

    fn get(
        &self,
        url: &Url,
        accept: &str,
        encoding: &str,
    ) -> Result<Option<Response>, Unavailable> {
        if self.offline {
            return Err(Unavailable::offline());
        }
        let client = self.client.get_or_init(build_client);
        let client = client.as_ref().map_err(|cause| self.unreachable(url, cause))?;
        let login = self.login.as_ref().filter(|(origin, _)| *origin == url.origin());
        let attempt = || {
            let mut request = client.get(url.clone()).timeout(TIMEOUT);
            request = request.header(ACCEPT, accept).header(ACCEPT_ENCODING, encoding);
            if let Some(header) = login.and_then(|(_, login)| login.header()) {
                request = request.header(AUTHORIZATION, header);
            }
            match request.send() {
                Ok(response) if !is_transient(response.status()) => Ok(response),
                failure => Err(Box::new(failure)),
            }
        };
        let sent = RETRIES.run_blocking(attempt, |it| retry(it)).or_else(|failure| *failure);
        let response = sent.map_err(|e| self.unreachable(url, &short_cause(&e.without_url())))?;
        match response.status() {
            status if status.is_success() => Ok(Some(response)),
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(Unavailable::new(
                format!("{} refused the download with {status}", host(url)),
                format!(
                    "set {} to the registry's address with a user name and password in it",
                    settings::variable(&self.ecosystem)
                ),
            )),
            status => Err(self.unreachable(url, &format!("it answered {status}"))),
        }
    }

    fn unreachable(&self, url: &Url, why: &str) -> Unavailable {
        Unavailable::new(
            format!("the download from {} failed: {why}", host(url)),
            format!("check the network and {}", settings::variable(&self.ecosystem)),
        )
    }
}

pub(super) fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

pub(super) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Paths and queries can hold tokens, so messages name only this.
fn host(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn build_client() -> Result<Client, String> {
    // Some servers label a `.tar.gz` as gzip-encoded, and decoding it would change its hash.
    http_client::blocking_builder().no_gzip().build().map_err(|error| short_cause(&error))
}

fn is_transient(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

/// A response here has a transient status. Of the errors, only a dropped connection is retried.
fn retry(failure: &reqwest::Result<Response>) -> Retry {
    match failure {
        Ok(response) => Retry::After(http_client::retry_after(response.headers())),
        Err(error) if error.is_request() && !error.is_timeout() && !error.is_connect() => {
            Retry::After(None)
        }
        Err(_) => Retry::Never,
    }
}
