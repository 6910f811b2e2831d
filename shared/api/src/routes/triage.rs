//! Every advisory of a project.

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use findings::listing::TriagePage;
use findings::triages::TriageRun;
use findings::{Asker, Error as Fault};
use jobs::Echo;
use report::export::Format;
use report::view::{View, WorkList};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::exports::{format, respond};
use super::results::stored_result;
use super::workspace::{Id, Paging, Refusals, Who, window};
use crate::App;
use crate::error::{Error, Result};
use crate::extract::{Body, OwnJob, Query};
use crate::wire::batch::BatchReport;
use crate::wire::request::{AssessRequest, read_assessment};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(start, list))
        .routes(routes!(read, delete))
        .routes(routes!(cancel))
        .routes(routes!(rerun))
        .routes(routes!(export))
        .routes(routes!(work_list))
        .routes(routes!(alert))
        .routes(routes!(start_from_job, export_of_job))
        .routes(routes!(work_list_of_job))
}

#[derive(Serialize, ToSchema)]
struct TriageAlert {
    view: View,
    /// The job that assessed the advisory for all copies, while it exists.
    #[schema(required)]
    job_id: Option<String>,
}

/// The caller, and the id of the triage that the path names.
struct Named(Asker, String);

impl FromRequestParts<App> for Named {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Who(asker) = Who::from_request_parts(parts, app).await?;
        let Id(id) = Id::from_request_parts(parts, app).await?;
        app.config.findings.migrate_triage(&asker, &id).await?;
        Ok(Self(asker, id))
    }
}

/// Survey a component, and assess every advisory that matches
#[utoipa::path(post, path = "/triages", tag = "Triages", operation_id = "create_triage",
    request_body(content = AssessRequest, description = "The body of `/assess`, without `vuln_id`"),
    responses((status = 202, description = "It is stored, and will be run", body = TriageRun), Refusals),
)]
async fn start(
    State(app): State<App>,
    Who(asker): Who,
    Body(request): Body,
) -> Result<(StatusCode, Json<TriageRun>)> {
    started(&app, &asker, request).await
}

/// Start a new triage with an earlier one's request
#[utoipa::path(post, path = "/triages/{triage_id}/rerun", tag = "Triages", operation_id = "rerun_triage",
    params(("triage_id" = String, Path)),
    responses((status = 202, description = "The new triage", body = TriageRun), Refusals),
)]
async fn rerun(
    State(app): State<App>,
    Named(asker, id): Named,
) -> Result<(StatusCode, Json<TriageRun>)> {
    started(&app, &asker, app.config.findings.triage_request(&asker, &id).await?).await
}

async fn started(app: &App, asker: &Asker, request: Echo) -> Result<(StatusCode, Json<TriageRun>)> {
    let input = read_assessment(request, &app.config.access.focus_paths).await?;
    Ok((StatusCode::ACCEPTED, Json(app.config.findings.start_triage(asker, input).await?)))
}

/// List the triages, newest first
#[utoipa::path(get, path = "/triages", tag = "Triages", operation_id = "list_triages",
    params(Paging),
    responses((status = 200, description = "One page", body = TriagePage), Refusals),
)]
async fn list(State(app): State<App>, Who(asker): Who, query: Query) -> Result<Json<TriagePage>> {
    Ok(Json(app.config.findings.triages(&asker, window(&query)?).await?))
}

/// Read how far a triage is
#[utoipa::path(get, path = "/triages/{triage_id}", tag = "Triages", operation_id = "read_triage",
    params(("triage_id" = String, Path)),
    responses((status = 200, description = "The triage", body = TriageRun), Refusals),
)]
async fn read(State(app): State<App>, Named(asker, id): Named) -> Result<Json<TriageRun>> {
    Ok(Json(app.config.findings.triage(&asker, &id).await?))
}

/// Stop a triage, and keep what it has assessed
#[utoipa::path(post, path = "/triages/{triage_id}/cancel", tag = "Triages", operation_id = "cancel_triage",
    params(("triage_id" = String, Path)),
    responses((status = 200, description = "The triage", body = TriageRun), Refusals),
)]
async fn cancel(State(app): State<App>, Named(asker, id): Named) -> Result<Json<TriageRun>> {
    Ok(Json(app.config.findings.cancel_triage(&asker, &id).await?))
}

/// Delete a triage with its jobs
#[utoipa::path(delete, path = "/triages/{triage_id}", tag = "Triages", operation_id = "delete_triage",
    params(("triage_id" = String, Path)),
    responses((status = 204, description = "It is gone"), Refusals),
)]
async fn delete(State(app): State<App>, Named(asker, id): Named) -> Result<StatusCode> {
    app.config.findings.delete_triage(&asker, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read the work list of a triage that has ended
#[utoipa::path(get, path = "/triages/{triage_id}/report", tag = "Triages", operation_id = "export_triage",
    params(("triage_id" = String, Path), ("format" = Option<String>, Query, description = Format::NAMES)),
    responses((status = 200, description = "The work list; Markdown by default", body = String), Refusals),
)]
async fn export(State(app): State<App>, Named(asker, id): Named, query: Query) -> Result<Response> {
    let format = format(&query)?;
    let (triage, at) = app.config.findings.triage_result(&asker, &id).await?;
    Ok(respond(&triage, format, at))
}

/// Read that work list as the console draws it
#[utoipa::path(get, path = "/triages/{triage_id}/view", tag = "Triages", operation_id = "view_triage",
    params(("triage_id" = String, Path)),
    responses((status = 200, description = "The work list", body = WorkList), Refusals),
)]
async fn work_list(State(app): State<App>, Named(asker, id): Named) -> Result<Json<WorkList>> {
    Ok(Json(WorkList::of(&app.config.findings.triage_result(&asker, &id).await?.0)))
}

/// Read the proof of one item of that work list
#[utoipa::path(get, path = "/triages/{triage_id}/alert", tag = "Triages", operation_id = "triage_alert",
    params(
        ("triage_id" = String, Path),
        ("vuln_id" = String, Query),
        ("package" = String, Query, description = "With its version, as the item has it"),
    ),
    responses((status = 200, description = "The proof", body = TriageAlert), Refusals),
)]
async fn alert(
    State(app): State<App>,
    Named(asker, id): Named,
    query: Query,
) -> Result<Json<TriageAlert>> {
    let item = ["vuln_id", "package"].map(|name| query.text(name).unwrap_or_default());
    let (assessment, job) = app.config.findings.triage_alert(&asker, &id, item.into()).await?;
    Ok(Json(TriageAlert { view: View::of(&assessment), job_id: job.map(|id| id.to_string()) }))
}

/// Make a triage of a job without `vuln_id`; it gets the job's id
#[utoipa::path(post, path = "/jobs/{job_id}/triage", tag = "Triages", operation_id = "start_triage",
    params(("job_id" = String, Path)),
    responses((status = 200, description = "Its batch; asking again starts nothing new", body = BatchReport), Refusals),
)]
async fn start_from_job(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
) -> Result<Json<BatchReport>> {
    stored_result(&app, &job).await?;
    let batch = app.config.findings.triage_of_job(&job).await?;
    Ok(Json(BatchReport::new(&batch, app.jobs.batch_report(&batch).await?)))
}

/// Read the work list of a job's triage
#[utoipa::path(get, path = "/jobs/{job_id}/triage", tag = "Triages", operation_id = "triage_report",
    params(("job_id" = String, Path), ("format" = Option<String>, Query, description = Format::NAMES)),
    responses((status = 200, description = "The work list; Markdown by default", body = String), Refusals),
)]
async fn export_of_job(
    app: State<App>,
    named: Named,
    job: Result<OwnJob>,
    query: Query,
) -> Result<Response> {
    require_triage(&app, &named, job).await?;
    export(app, named, query).await
}

/// Read that work list as the console draws it
#[utoipa::path(get, path = "/jobs/{job_id}/triage/view", tag = "Triages", operation_id = "triage_view",
    params(("job_id" = String, Path)),
    responses((status = 200, description = "The work list", body = WorkList), Refusals),
)]
async fn work_list_of_job(
    app: State<App>,
    named: Named,
    job: Result<OwnJob>,
) -> Result<Json<WorkList>> {
    require_triage(&app, &named, job).await?;
    work_list(app, named).await
}

/// A triage outlives its job, so the job matters only where there is none.
async fn require_triage(app: &App, Named(asker, id): &Named, job: Result<OwnJob>) -> Result<()> {
    match app.config.findings.triage(asker, id).await {
        Err(Fault::NotFound(_)) => {
            job.and(Err(Error::conflict("There is no triage yet; POST to this route")))
        }
        found => Ok(found.map(drop)?),
    }
}
