use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;

use crate::App;
use crate::access::Principal;
use crate::error::{Problem, Result, ValidationProblem};
use crate::extract::{OwnJob, Query};
use crate::wire::job::{Diagnostics, JobDetails, JobList, JobState, ListedJob};

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1_000;
/// The most bytes of requests that one list loads from blobs.
const REQUEST_BUDGET: usize = 2 << 20;

/// List all unfinished jobs, then the newest finished ones
#[utoipa::path(get, path = "/jobs", tag = "Jobs", operation_id = "list_jobs",
    params(
        ("limit" = Option<u32>, Query, description = "Finished jobs to list, 1 to 1000; default 100"),
        ("cursor" = Option<String>, Query, description = "The `next_cursor` of the page before"),
    ),
    responses(
        (status = 200, description = "The caller's jobs, newest first", body = JobList),
        (status = 422, description = "A parameter is malformed", body = ValidationProblem),
    ),
)]
pub async fn list(
    State(app): State<App>,
    caller: Principal,
    query: Query,
) -> Result<Json<JobList>> {
    let limit = query.parsed("limit", &format!("1 to {MAX_PAGE}"), |text| {
        text.parse().ok().filter(|limit| (1..=MAX_PAGE).contains(limit))
    })?;
    let cursor = query.parsed("cursor", "the next_cursor of an earlier page", |text| {
        (text.len() <= 200 && text.starts_with(|c: char| c.is_ascii_digit())).then(|| text.into())
    })?;
    let listing = app.jobs.list(caller.scope(), limit.unwrap_or(DEFAULT_PAGE), cursor).await?;

    let about = app.about(&caller).await?;
    let mut budget = REQUEST_BUDGET;
    let mut jobs = Vec::new();
    for job in &listing.jobs {
        let (outside, mut whole) = (job.bytes_outside_record(), None);
        if (1..=budget).contains(&outside) {
            budget -= outside;
            // The job may have been deleted since it was listed.
            whole = app.jobs.input(job).await.ok().map(|input| input.request);
        }
        jobs.push(ListedJob {
            request_abridged: outside > 0 && whole.is_none(),
            verdict: job.verdict.map(Into::into),
            job: JobState::new(job, whole.unwrap_or_else(|| job.brief_request().clone())),
            model: about.model.asked_by(job),
        });
    }
    Ok(Json(JobList { jobs, next_cursor: listing.next, about }))
}

/// Read a job's status, progress and log
#[utoipa::path(get, path = "/jobs/{job_id}", tag = "Jobs", operation_id = "job_status",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The job", body = JobDetails),
        (status = 404, description = "No such job", body = Problem),
    ),
)]
pub async fn status(
    State(app): State<App>,
    OwnJob(caller, job): OwnJob,
) -> Result<Json<JobDetails>> {
    let mut about = app.about(&caller).await?;
    about.model = about.model.asked_by(&job);
    let job = JobState::new(&job, app.jobs.input(&job).await?.request);
    Ok(Json(JobDetails { job, about }))
}

/// Cancel an unfinished job, or remove a finished one
#[utoipa::path(delete, path = "/jobs/{job_id}", tag = "Jobs", operation_id = "delete_job",
    params(("job_id" = String, Path)),
    responses(
        (status = 204, description = "Cancelled or removed"),
        (status = 404, description = "No such job", body = Problem),
    ),
)]
pub async fn delete(State(app): State<App>, OwnJob(_caller, job): OwnJob) -> Result<StatusCode> {
    if job.status.is_finished() {
        app.config.findings.triages.save_results(&job.owner).await?;
    }
    app.jobs.cancel_or_delete(job).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read where a job is, or why it failed
#[utoipa::path(get, path = "/jobs/{job_id}/diagnostics", tag = "Jobs",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The diagnostics", body = Diagnostics),
        (status = 404, description = "No such job", body = Problem),
    ),
)]
pub async fn diagnostics(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
) -> Json<Diagnostics> {
    Json(Diagnostics::new(&job, app.model_fields().await.llm))
}
