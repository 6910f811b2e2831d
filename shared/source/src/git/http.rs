//! Git over HTTP: credentials and time-outs.
//!
//! Credentials go in a header that is added here. gix's own way refuses plain HTTP.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gix::protocol::transport::client::blocking_io::http;
use reqwest::blocking::{ClientBuilder, Request};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use url::Url;

use super::GitError;
use crate::login::Login;
use crate::repos::Remote;
use crate::text::short_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a server may be silent.
const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// The first request of a fetch. Its redirects show where a repository has moved.
pub const ADVERTISEMENT: &str = "/info/refs?service=git-upload-pack";

/// The address to fetch from, and the transport's options.
pub(super) fn route(remote: &Remote, url: &Url) -> Result<(String, http::Options), GitError> {
    let mut address = remote.url().to_owned();
    let mut backend = http::reqwest::Options {
        configure_client: Some(Box::new(|builder| Ok(with_timeouts(builder)))),
        configure_request: None,
    };
    if let Some(header) = remote.login().and_then(Login::header) {
        address = after_redirects(&address, &header)
            .map_err(|error| GitError::unreachable(remote, &short_cause(&error.without_url())))?;
        let home = url.clone();
        backend.configure_request = Some(Box::new(move |request: &mut Request| {
            if is_same_server(&home, request.url()) {
                request.headers_mut().insert(AUTHORIZATION, header.clone());
            }
            Ok(())
        }));
    }
    let backend = Arc::new(Mutex::new(backend));
    Ok((address, http::Options { backend: Some(backend), ..http::Options::default() }))
}

fn with_timeouts(builder: ClientBuilder) -> ClientBuilder {
    builder.connect_timeout(CONNECT_TIMEOUT).timeout(READ_TIMEOUT)
}

/// gix follows no redirect once a header is added, and servers do redirect: to add `.git`, or
/// after a rename.
fn after_redirects(address: &str, header: &HeaderValue) -> reqwest::Result<String> {
    let builder =
        with_timeouts(http_client::blocking_builder()).https_only(address.starts_with("https:"));
    let request =
        builder.user_agent("git/agentyzer").build()?.get(format!("{address}{ADVERTISEMENT}"));
    let response =
        request.header("Git-Protocol", "version=2").header(AUTHORIZATION, header).send()?;
    Ok(response.url().as_str().strip_suffix(ADVERTISEMENT).unwrap_or(address).to_owned())
}

/// The same origin, or its move from plain HTTP to HTTPS.
fn is_same_server(home: &Url, other: &Url) -> bool {
    let is_upgrade = other.scheme() == "https" && home.port().or(other.port()).is_none();
    home.origin() == other.origin() || (is_upgrade && home.host() == other.host())
}
