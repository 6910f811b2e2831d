//! The proof routes, by which DTVP checks that a result belongs to the exact request that it sent.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jobs::{Input, Job, RequestFields};
use serde::Deserialize;
use serde_json::Value;

use super::results::stored_result;
use crate::App;
use crate::digest::digest;
use crate::error::{Error, Problem, Result};
use crate::extract::ProvenJob;
use crate::wire::proof::{BindingProof, Bound, FollowUpProof, ParentProof, PinnedScope, Pins};

/// A completed job that was submitted with a binding.
pub struct BoundJob {
    job_id: String,
    bound: Bound,
    request: RequestFields,
    report: Vec<u8>,
}

/// Prove an assessment's binding
#[utoipa::path(get, path = "/jobs/{job_id}/dtvp-binding", tag = "Proofs",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The binding, the request and the result", body = BindingProof),
        (status = 401, description = "The reconciliation token is missing or wrong", body = Problem),
        (status = 404, description = "No such job, or it has no binding", body = Problem),
        (status = 409, description = "The job has no result", body = Problem),
    ),
)]
pub async fn binding(State(app): State<App>, job: ProvenJob) -> Result<Json<BindingProof>> {
    let job = BoundJob::load(&app, &job.0).await?;
    if job.bound.submission.is_some() {
        return Err(unbound("is a follow-up; read its dtvp-follow-up-binding"));
    }
    job.into_proof("agentyzer.dtvp-binding/1").map(Json)
}

/// Read the pins that a bound follow-up must carry
#[utoipa::path(get, path = "/jobs/{job_id}/dtvp-follow-up-parent", tag = "Proofs",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The pins and the scope", body = ParentProof),
        (status = 401, description = "The reconciliation token is missing or wrong", body = Problem),
        (status = 404, description = "No such job, or it has no binding", body = Problem),
        (status = 409, description = "The job has no result", body = Problem),
    ),
)]
pub async fn follow_up_parent(State(app): State<App>, job: ProvenJob) -> Result<Json<ParentProof>> {
    let job = BoundJob::load(&app, &job.0).await?;
    let format = "agentyzer.dtvp-follow-up-parent/1";
    Ok(Json(ParentProof { format, parent: job.pins()?, scope: scope(&job.request)? }))
}

/// Prove a follow-up's binding
#[utoipa::path(get, path = "/jobs/{job_id}/dtvp-follow-up-binding", tag = "Proofs",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The binding, its parent and the result", body = FollowUpProof),
        (status = 401, description = "The reconciliation token is missing or wrong", body = Problem),
        (status = 404, description = "No such job, or it is not a bound follow-up", body = Problem),
        (status = 409, description = "The job has no result", body = Problem),
    ),
)]
pub async fn follow_up_binding(
    State(app): State<App>,
    job: ProvenJob,
) -> Result<Json<FollowUpProof>> {
    let mut job = BoundJob::load(&app, &job.0).await?;
    let submission = job.bound.submission.take().ok_or_else(|| unbound("is not a follow-up"))?;
    let parent = Pins::deserialize(&job.bound.binding["parent"]).map_err(Error::stored)?;
    let proof = job.into_proof("agentyzer.dtvp-follow-up-binding/1")?;
    Ok(Json(FollowUpProof { proof, parent, submission }))
}

impl BoundJob {
    async fn load(app: &App, job: &Job) -> Result<Self> {
        let report = stored_result(app, job).await?;
        let input = app.jobs.input(job).await?;
        Self::new(job, input, report)?.ok_or_else(|| unbound("was submitted without a binding"))
    }

    pub fn new(job: &Job, input: Input, report: Vec<u8>) -> Result<Option<Self>> {
        let bound = input.binding.as_ref().map(Bound::open).transpose()?;
        let job_id = job.id.to_string();
        Ok(bound.map(|bound| Self { job_id, bound, request: input.request, report }))
    }

    /// Whether a follow-up's pins match this job, and its scope is unchanged.
    pub fn admits(&self, pins: &Pins, request: &RequestFields) -> Result<bool> {
        Ok(self.pins()? == *pins && scope(&self.request)? == scope(request)?)
    }

    fn pins(&self) -> Result<Pins> {
        let scope = scope(&self.request)?;
        let pins = || {
            Ok(Pins {
                job_id: self.job_id.clone(),
                request_sha256: digest(&self.request)?,
                report_sha256: digest(&serde_json::from_slice::<Value>(&self.report)?)?,
                binding_sha256: digest(self.bound.correlation())?,
                scope_sha256: digest(&scope)?,
            })
        };
        pins().map_err(Error::stored)
    }

    fn into_proof(self, format: &'static str) -> Result<BindingProof> {
        Ok(BindingProof {
            format,
            job_id: self.job_id,
            status: "completed",
            binding: self.bound.binding,
            request: self.request,
            report: serde_json::from_slice(&self.report).map_err(Error::stored)?,
        })
    }
}

fn scope(request: &RequestFields) -> Result<PinnedScope> {
    PinnedScope::deserialize(request).map_err(Error::stored)
}

fn unbound(why: &str) -> Error {
    Error::new(StatusCode::NOT_FOUND, format!("The job {why}"))
}
