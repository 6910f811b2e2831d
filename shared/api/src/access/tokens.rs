use std::net::{IpAddr, SocketAddr};

use axum::extract::ConnectInfo;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use domain::Secret;
use ipnet::IpNet;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};

const OWNER_HEADER: &str = "X-Agentyzer-Owner";
pub const DEFAULT_OWNER: &str = "service";
const MAX_OWNER_CHARS: usize = 200;
const RELAY_HEADERS: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-real-ip", "via", "origin", "sec-fetch-site"];

/// Each list holds the current token and, during a rotation, the previous one.
#[derive(Clone, Debug, Default)]
pub struct Tokens {
    /// If empty, all routes but the proof routes need no token.
    pub service: Vec<Secret>,
    pub admin: Vec<Secret>,
    pub reconciliation: Vec<Secret>,
    /// A program that connects from one of these counts as holding the service token.
    pub trusted_networks: Vec<IpNet>,
}

/// The authenticated client, which determines whose jobs a request may see.
pub enum Principal {
    Owner(String),
    /// An administrator, or anyone on an open server.
    Everyone,
}

impl Principal {
    pub fn scope(&self) -> Option<&str> {
        match self {
            Self::Owner(owner) => Some(owner),
            Self::Everyone => None,
        }
    }

    /// Who owns the jobs that this caller submits.
    pub fn owner(&self) -> &str {
        self.scope().unwrap_or(DEFAULT_OWNER)
    }
}

impl Tokens {
    pub fn are_required(&self) -> bool {
        !self.service.is_empty()
    }

    pub(crate) fn caller(&self, request: &Parts) -> Result<Principal> {
        let headers = &request.headers;
        let is_admin = presents(headers, &self.admin);
        if self.are_required()
            && !is_admin
            && !presents(headers, &self.service)
            && !self.trusts(request)
        {
            let detail = "The token is missing or wrong; send the server's \
                          AGENTYZER_SERVICE_TOKEN as a bearer token";
            return Err(Error::new(StatusCode::UNAUTHORIZED, detail));
        }
        self.owner(headers, is_admin)
    }

    /// Whether the request comes from a trusted network. Proxies and browsers act for others, so
    /// they are never trusted.
    fn trusts(&self, request: &Parts) -> bool {
        let agent = request.headers.get(header::USER_AGENT);
        let is_relayed = RELAY_HEADERS.iter().any(|name| request.headers.contains_key(*name))
            || agent.is_some_and(|it| it.as_bytes().starts_with(b"Mozilla/"));
        let is_listed = |peer: IpAddr| self.trusted_networks.iter().any(|it| it.contains(&peer));
        !is_relayed && peer(request).is_some_and(is_listed)
    }

    /// Checks the right to change the model setting. It decides where all owners' code is sent, so
    /// a server with tokens requires the admin token.
    pub(crate) fn operator(&self, request: &Parts) -> Result<()> {
        self.caller(request)?;
        if !self.are_required() || presents(&request.headers, &self.admin) {
            return Ok(());
        }
        let unset = if self.admin.is_empty() { ", and the server has none yet" } else { "" };
        Err(Error::new(StatusCode::FORBIDDEN, format!("This needs AGENTYZER_ADMIN_TOKEN{unset}")))
    }

    pub(crate) fn reconciler(&self, headers: &HeaderMap) -> Result<Principal> {
        if !presents(headers, &self.reconciliation) {
            let detail = "This route needs AGENTYZER_RECONCILIATION_TOKEN: set it on the server, \
                          and send it as a bearer token";
            return Err(Error::new(StatusCode::UNAUTHORIZED, detail));
        }
        self.owner(headers, false)
    }

    fn owner(&self, headers: &HeaderMap, is_admin: bool) -> Result<Principal> {
        if !self.are_required() {
            return Ok(Principal::Everyone);
        }
        let Some(value) = headers.get(OWNER_HEADER) else {
            return Ok(Principal::Owner(DEFAULT_OWNER.into()));
        };
        match str::from_utf8(value.as_bytes()).unwrap_or_default().trim() {
            "*" if is_admin => Ok(Principal::Everyone),
            "*" => Err(Error::new(StatusCode::FORBIDDEN, "The owner * needs the admin token")),
            owner => Ok(Principal::Owner(owner_name(owner)?.into())),
        }
    }
}

pub fn peer(request: &Parts) -> Option<IpAddr> {
    request.extensions.get::<ConnectInfo<SocketAddr>>().map(|it| it.0.ip().to_canonical())
}

pub fn owner_name(typed: &str) -> Result<&str> {
    match typed.trim() {
        owner if owner != "*" && (1..=MAX_OWNER_CHARS).contains(&owner.chars().count()) => {
            Ok(owner)
        }
        _ => Err(Error::bad_request(format!(
            "The owner must be a name of 1 to {MAX_OWNER_CHARS} characters of UTF-8, or left out"
        ))),
    }
}

/// Compares digests in constant time, so that timing reveals nothing about a token or its length.
fn presents(headers: &HeaderMap, tokens: &[Secret]) -> bool {
    presented(headers).map(Sha256::digest).is_some_and(|given| {
        tokens.iter().any(|token| Sha256::digest(token.expose())[..].ct_eq(&given[..]).into())
    })
}

/// A bearer token, or the password of Basic authentication.
fn presented(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some(value.trim().into()),
        "basic" => {
            let pair = BASE64_STANDARD.decode(value.trim()).ok()?;
            pair.splitn(2, |&byte| byte == b':').nth(1).map(Vec::from)
        }
        _ => None,
    }
}
