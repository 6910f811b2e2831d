//! Extractors for request parts. They reject with the API's errors in place of axum's.

use std::collections::HashMap;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use findings::triages::{BATCH_PREFIX, batch_key};
use jobs::{Batch, BatchKey, Job, JobId, Jobs, RequestFields};

use crate::App;
use crate::access::Principal;
use crate::error::{Error, Result};
use crate::json::json_object;

pub const MAX_BODY_BYTES: usize = 8 << 20;

/// A JSON object, as it was sent.
pub struct Body(pub RequestFields);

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

    /// None if the parameter is missing or blank.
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
pub struct OwnJob(pub Principal, pub Job);

impl FromRequestParts<App> for OwnJob {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = Principal::from_request_parts(parts, app).await?;
        let job = job_in_path(parts, app, &caller).await?;
        Ok(Self(caller, job))
    }
}

/// The job that the path of a proof route names. Requires the reconciliation token.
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
        let caller = Principal::from_request_parts(parts, app).await?;
        let missing = || Error::new(StatusCode::NOT_FOUND, "Batch not found");
        let id = Path::<String>::from_request_parts(parts, app).await.map_err(|_| missing())?;
        find_batch(&app.jobs, &caller, &id).await?.map(Self).ok_or_else(missing)
    }
}

impl FromRequestParts<App> for Principal {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        app.config.access.tokens.caller(parts)
    }
}

async fn job_in_path(parts: &mut Parts, app: &App, caller: &Principal) -> Result<Job> {
    let id = Path::<String>::from_request_parts(parts, app).await.ok();
    let id = id.and_then(|id| JobId::parse(&id)).ok_or_else(Error::no_job)?;
    let job = app.jobs.get(&id).await?;
    job.filter(|job| caller.scope().is_none_or(|owner| owner == job.owner))
        .ok_or_else(Error::no_job)
}

/// The caller's own batch, or the triage of a job that the caller may see.
async fn find_batch(jobs: &Jobs, caller: &Principal, id: &str) -> Result<Option<Batch>> {
    if caller.scope().is_none()
        && let Some(job) = id.strip_prefix(BATCH_PREFIX).and_then(JobId::parse)
        && let Some(job) = jobs.get(&job).await?
        && let Some(batch) = jobs.batches().get(&batch_key(&job.owner, &job.id.to_string())).await?
    {
        return Ok(Some(batch));
    }
    let Some(key) = BatchKey::new(caller.owner(), id) else { return Ok(None) };
    Ok(jobs.batches().get(&key).await?)
}
