//! Request parts, read with the contract's refusals in place of axum's.

use std::collections::HashMap;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use jobs::{Batch, Echo, Job, JobId};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::App;
use crate::access::Caller;
use crate::error::{Error, Place, Result, Violation};

pub const MAX_BODY_BYTES: usize = 8 << 20;
/// A request is given back inside other objects, and DTVP refuses a depth above 64.
const MAX_DEPTH: usize = 32;

/// A JSON object, as it was sent.
pub struct Body(pub Echo);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        json_object(&bytes(request, MAX_BODY_BYTES).await?).map(Self)
    }
}

pub async fn bytes(mut request: Request, limit: usize) -> Result<Bytes> {
    DefaultBodyLimit::max(limit).apply(&mut request);
    Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            Error::new(status, format!("The body is over {} MiB", limit >> 20))
        }
        status => Error::new(status, rejection.body_text()),
    })
}

pub fn json_object(bytes: &[u8]) -> Result<Echo> {
    let invalid = |kind, message| Error::invalid(&["body"], kind, message);
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match serde_json::from_slice(json) {
        Err(error) => Err(invalid("json_invalid", format!("The body is not JSON: {error}"))),
        Ok(value) if depth(&value) > MAX_DEPTH => {
            Err(invalid("too_deep", format!("The body nests deeper than {MAX_DEPTH} levels")))
        }
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(invalid("dict_type", "The body must be a JSON object".into())),
    }
}

/// The parser's own limit bounds this recursion.
fn depth(value: &Value) -> usize {
    let below = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(fields) => fields.values().map(depth).max(),
        _ => None,
    };
    below.map_or(0, |below| below + 1)
}

/// Reads a body's fields as a type, or says which one is wrong.
pub fn typed<T: DeserializeOwned>(fields: &Echo) -> Result<T> {
    serde_path_to_error::deserialize(fields).map_err(|error| {
        let mut loc = vec![Place::Field("body".into())];
        loc.extend(error.path().iter().map(|segment| match segment {
            Segment::Seq { index } => Place::Index(*index),
            other => Place::Field(other.to_string()),
        }));
        let message = error.inner().to_string();
        Error::Invalid(match message.strip_prefix("missing field ") {
            Some(field) => {
                loc.push(Place::Field(field.trim_matches('`').into()));
                Violation { loc, msg: "Field required".into(), r#type: "missing" }
            }
            None => {
                Violation { loc, msg: message.chars().take(300).collect(), r#type: "value_error" }
            }
        })
    })
}

pub struct Query(HashMap<String, String>);

impl<S: Send + Sync> FromRequestParts<S> for Query {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = parts.uri.query().unwrap_or_default();
        Ok(Self(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
    }
}

impl Query {
    /// `expected` completes "must be".
    pub fn parsed<T>(
        &self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong = || {
            Error::invalid(&["query", name], "value_error", format!("{name} must be {expected}"))
        };
        self.0.get(name).map(|text| read(text.trim()).ok_or_else(wrong)).transpose()
    }

    /// None if it is missing or blank.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let flag = self.parsed(name, "true or false", |text| match &*text.to_ascii_lowercase() {
            "1" | "true" | "t" | "yes" | "y" | "on" => Some(true),
            "0" | "false" | "f" | "no" | "n" | "off" => Some(false),
            _ => None,
        });
        Ok(flag?.unwrap_or(default))
    }
}

/// The job that the path names, if the caller may see it.
pub struct OwnJob(pub Caller, pub Job);

impl FromRequestParts<App> for OwnJob {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let job = job_in_path(parts, app, &caller).await?;
        Ok(Self(caller, job))
    }
}

/// The same for a proof route, which takes the reconciliation token alone.
pub struct ProvenJob(pub Job);

impl FromRequestParts<App> for ProvenJob {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = app.config.access.tokens.reconciler(&parts.headers)?;
        job_in_path(parts, app, &caller).await.map(Self)
    }
}

/// The batch that the path names, if the caller may see it.
pub struct OwnBatch(pub Batch);

impl FromRequestParts<App> for OwnBatch {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, app).await?;
        let missing = || Error::new(StatusCode::NOT_FOUND, "Batch not found");
        let id = Path::<String>::from_request_parts(parts, app).await.map_err(|_| missing())?;
        crate::batches::find(&app.jobs, &caller, &id).await?.map(Self).ok_or_else(missing)
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        app.config.access.tokens.caller(parts)
    }
}

async fn job_in_path(parts: &mut Parts, app: &App, caller: &Caller) -> Result<Job> {
    let id = Path::<String>::from_request_parts(parts, app).await.ok();
    let id = id.and_then(|id| JobId::parse(&id)).ok_or_else(Error::no_job)?;
    let job = app.jobs.get(&id).await?;
    job.filter(|job| caller.scope().is_none_or(|owner| owner == job.owner))
        .ok_or_else(Error::no_job)
}
