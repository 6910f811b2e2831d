//! Triages, which assess every advisory of a project.

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use findings::Error as FindingsError;
use findings::triages::TriagePage;
use findings::triages::TriageRun;
use jobs::RequestFields;
use report::export::Format;
use report::view::{View, WorkList};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::exports::{format, respond};
use super::results::stored_result;
use super::workspace::params::{CommonErrors, Context, Paging};
use crate::App;
use crate::error::{Error, Result};
use crate::extract::{Body, OwnJob};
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

/// The context of a request about one triage, which is migrated first if it is in format 1.
struct TriagePath(Context);

impl FromRequestParts<App> for TriagePath {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let cx = Context::from_request_parts(parts, app).await?;
        cx.findings().triages.migrate(&cx.caller, &cx.id).await?;
        Ok(Self(cx))
    }
}

/// Survey a component, and assess every advisory that matches
#[utoipa::path(post, path = "/triages", tag = "Triages", operation_id = "create_triage",
    request_body(content = AssessRequest, description = "The body of `/assess`, without `vuln_id`"),
    responses((status = 202, description = "The triage is stored, and will be run", body = TriageRun), CommonErrors),
)]
async fn start(cx: Context, Body(request): Body) -> Result<(StatusCode, Json<TriageRun>)> {
    started(&cx, request).await
}

/// Start a new triage with an earlier one's request
#[utoipa::path(post, path = "/triages/{triage_id}/rerun", tag = "Triages", operation_id = "rerun_triage",
    params(("triage_id" = String, Path)),
    responses((status = 202, description = "The new triage", body = TriageRun), CommonErrors),
)]
async fn rerun(TriagePath(cx): TriagePath) -> Result<(StatusCode, Json<TriageRun>)> {
    started(&cx, cx.findings().triages.request(&cx.caller, &cx.id).await?).await
}

async fn started(cx: &Context, request: RequestFields) -> Result<(StatusCode, Json<TriageRun>)> {
    let input = read_assessment(request, &cx.app.config.access.focus_paths).await?;
    Ok((StatusCode::ACCEPTED, Json(cx.findings().triages.start(&cx.caller, input).await?)))
}

/// List the triages, newest first
#[utoipa::path(get, path = "/triages", tag = "Triages", operation_id = "list_triages",
    params(Paging),
    responses((status = 200, description = "One page", body = TriagePage), CommonErrors),
)]
async fn list(cx: Context) -> Result<Json<TriagePage>> {
    Ok(Json(cx.findings().triages.list(&cx.caller, cx.page_range()?).await?))
}

/// Read a triage's progress
#[utoipa::path(get, path = "/triages/{triage_id}", tag = "Triages", operation_id = "read_triage",
    params(("triage_id" = String, Path)),
    responses((status = 200, description = "The triage", body = TriageRun), CommonErrors),
)]
async fn read(TriagePath(cx): TriagePath) -> Result<Json<TriageRun>> {
    Ok(Json(cx.findings().triages.get(&cx.caller, &cx.id).await?))
}

/// Stop a triage, and keep what it has assessed
#[utoipa::path(post, path = "/triages/{triage_id}/cancel", tag = "Triages", operation_id = "cancel_triage",
    params(("triage_id" = String, Path)),
    responses((status = 200, description = "The triage", body = TriageRun), CommonErrors),
)]
async fn cancel(TriagePath(cx): TriagePath) -> Result<Json<TriageRun>> {
    Ok(Json(cx.findings().triages.cancel(&cx.caller, &cx.id).await?))
}

/// Delete a triage with its jobs
#[utoipa::path(delete, path = "/triages/{triage_id}", tag = "Triages", operation_id = "delete_triage",
    params(("triage_id" = String, Path)),
    responses((status = 204, description = "Deleted"), CommonErrors),
)]
async fn delete(TriagePath(cx): TriagePath) -> Result<StatusCode> {
    cx.findings().triages.delete(&cx.caller, &cx.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read the work list of a triage that has ended
#[utoipa::path(get, path = "/triages/{triage_id}/report", tag = "Triages", operation_id = "export_triage",
    params(("triage_id" = String, Path), ("format" = Option<String>, Query, description = Format::NAMES)),
    responses((status = 200, description = "The work list; Markdown by default", body = String), CommonErrors),
)]
async fn export(TriagePath(cx): TriagePath) -> Result<Response> {
    let format = format(&cx.query)?;
    let (triage, at) = cx.findings().triages.result(&cx.caller, &cx.id).await?;
    Ok(respond(&triage, format, at))
}

/// Read that work list in the form that the console shows
#[utoipa::path(get, path = "/triages/{triage_id}/view", tag = "Triages", operation_id = "view_triage",
    params(("triage_id" = String, Path)),
    responses((status = 200, description = "The work list", body = WorkList), CommonErrors),
)]
async fn work_list(TriagePath(cx): TriagePath) -> Result<Json<WorkList>> {
    Ok(Json(WorkList::of(&cx.findings().triages.result(&cx.caller, &cx.id).await?.0)))
}

/// Read the proof of one item of that work list
#[utoipa::path(get, path = "/triages/{triage_id}/alert", tag = "Triages", operation_id = "triage_alert",
    params(
        ("triage_id" = String, Path),
        ("vuln_id" = String, Query),
        ("package" = String, Query, description = "With its version, as the item has it"),
    ),
    responses((status = 200, description = "The proof", body = TriageAlert), CommonErrors),
)]
async fn alert(TriagePath(cx): TriagePath) -> Result<Json<TriageAlert>> {
    let item = ["vuln_id", "package"].map(|name| cx.query.text(name).unwrap_or_default());
    let (assessment, job) = cx.findings().triages.alert(&cx.caller, &cx.id, item.into()).await?;
    Ok(Json(TriageAlert { view: View::of(&assessment), job_id: job.map(|id| id.to_string()) }))
}

/// Make a triage of a job without `vuln_id`; it gets the job's id
#[utoipa::path(post, path = "/jobs/{job_id}/triage", tag = "Triages", operation_id = "start_triage",
    params(("job_id" = String, Path)),
    responses((status = 200, description = "Its batch; asking again starts nothing new", body = BatchReport), CommonErrors),
)]
async fn start_from_job(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
) -> Result<Json<BatchReport>> {
    stored_result(&app, &job).await?;
    let batch = app.config.findings.triages.start_from_job(&job).await?;
    Ok(Json(BatchReport::new(&batch, app.jobs.batches().report(&batch).await?)))
}

/// Read the work list of a job's triage
#[utoipa::path(get, path = "/jobs/{job_id}/triage", tag = "Triages", operation_id = "triage_report",
    params(("job_id" = String, Path), ("format" = Option<String>, Query, description = Format::NAMES)),
    responses((status = 200, description = "The work list; Markdown by default", body = String), CommonErrors),
)]
async fn export_of_job(path: TriagePath, job: Result<OwnJob>) -> Result<Response> {
    require_triage(&path.0, job).await?;
    export(path).await
}

/// Read that work list in the form that the console shows
#[utoipa::path(get, path = "/jobs/{job_id}/triage/view", tag = "Triages", operation_id = "triage_view",
    params(("job_id" = String, Path)),
    responses((status = 200, description = "The work list", body = WorkList), CommonErrors),
)]
async fn work_list_of_job(path: TriagePath, job: Result<OwnJob>) -> Result<Json<WorkList>> {
    require_triage(&path.0, job).await?;
    work_list(path).await
}

/// A triage outlives its job, so the job is checked only if there is no triage.
async fn require_triage(cx: &Context, job: Result<OwnJob>) -> Result<()> {
    match cx.findings().triages.get(&cx.caller, &cx.id).await {
        Err(FindingsError::NotFound(_)) => {
            job.and(Err(Error::conflict("There is no triage yet; POST to this route")))
        }
        found => Ok(found.map(drop)?),
    }
}
