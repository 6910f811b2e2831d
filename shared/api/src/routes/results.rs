//! A completed job's result, and what is derived from it.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use jobs::{Input, Job};
use report::dtvp::{AssessResponse, Compact};

use crate::App;
use crate::error::{Error, Problem, Result};
use crate::extract::OwnJob;
use crate::wire::job::stamp;

/// Read a job's result
#[utoipa::path(get, path = "/jobs/{job_id}/result", tag = "Results",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The result, the same on every read", body = AssessResponse),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The job is pending, running or cancelled", body = Problem),
        (status = 500, description = "The job failed", body = Problem),
    ),
)]
pub async fn result(State(app): State<App>, OwnJob(_caller, job): OwnJob) -> Result<Response> {
    respond_with_result(&app, &job).await
}

/// Reduce a result to the context of a follow-up
#[utoipa::path(post, path = "/jobs/{job_id}/compact", tag = "Results",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The compact context", body = Compact),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The job has no result", body = Problem),
    ),
)]
pub async fn compact(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
) -> Result<Json<Compact>> {
    let result = stored_result(&app, &job).await?;
    compacted(&job, &app.jobs.input(&job).await?, &result).map(Json)
}

pub async fn respond_with_result(app: &App, job: &Job) -> Result<Response> {
    if let Some(failure) = &job.failure {
        return Err(Error::new(StatusCode::INTERNAL_SERVER_ERROR, failure));
    }
    let bytes = stored_result(app, job).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], bytes).into_response())
}

pub async fn stored_result(app: &App, job: &Job) -> Result<Vec<u8>> {
    app.jobs.result(job).await?.ok_or_else(|| {
        let remedy = match job.status.is_finished() {
            true => "submit the assessment again",
            false => "ask again when it has completed",
        };
        Error::conflict(format!(
            "The job has no result: its status is {}; {remedy}",
            job.status.name()
        ))
    })
}

pub fn compacted(job: &Job, input: &Input, result: &[u8]) -> Result<Compact> {
    let (id, now) = (job.id.to_string(), stamp(Timestamp::now()));
    Ok(report::dtvp::compact(&id, &now, &input.question, &parse_result(result)?))
}

pub fn parse_result(result: &[u8]) -> Result<AssessResponse> {
    serde_json::from_slice(result).map_err(Error::stored)
}
