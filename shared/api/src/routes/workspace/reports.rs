use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use findings::Enriched;
use findings::queries::{Overview, ReportPage};
use findings::reports::ReportSettings;
use findings::retest::RetestStarted;
use findings::view::Report;
use report::export::Format;
use serde::Deserialize;
use utoipa::ToSchema;

use super::params::{
    Auth, CommonErrors, Id, Input, Paging, PreconditionQuery, page_range, preconditions,
    with_checked_path,
};
use crate::App;
use crate::error::Result;
use crate::extract::Query;
use crate::routes::exports::respond;

const VEX_FORMATS: &str = "cyclonedx, openvex or csaf";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RetestChoice {
    /// Left out, all of the report's findings.
    finding_ids: Option<Vec<String>>,
}

/// Count all reports and findings
#[utoipa::path(get, path = "/api/overview", tag = "Reports", operation_id = "overview",
    responses((status = 200, description = "The counts", body = Overview), CommonErrors),
)]
pub(super) async fn overview(State(app): State<App>, Auth(caller): Auth) -> Result<Json<Overview>> {
    Ok(Json(app.config.findings.queries.overview(&caller).await?))
}

/// List the reports, newest first
#[utoipa::path(get, path = "/api/reports", tag = "Reports", operation_id = "list_reports",
    params(Paging),
    responses((status = 200, description = "One page", body = ReportPage), CommonErrors),
)]
pub(super) async fn list(
    State(app): State<App>,
    Auth(caller): Auth,
    query: Query,
) -> Result<Json<ReportPage>> {
    Ok(Json(app.config.findings.queries.reports(&caller, page_range(&query)?).await?))
}

/// Read a report
#[utoipa::path(get, path = "/api/reports/{report_id}", tag = "Reports", operation_id = "read_report",
    params(("report_id" = String, Path)),
    responses((status = 200, description = "The report", body = Report), CommonErrors),
)]
pub(super) async fn read(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<Report>> {
    Ok(Json(app.config.findings.queries.report(&caller, &id).await?))
}

/// Rename a report, or tie it to a component and a revision
#[utoipa::path(put, path = "/api/reports/{report_id}", tag = "Reports", operation_id = "change_report",
    params(("report_id" = String, Path), PreconditionQuery),
    request_body = ReportSettings,
    responses((status = 200, description = "The report", body = Report), CommonErrors),
)]
pub(super) async fn change(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    query: Query,
    Input(input): Input<ReportSettings>,
) -> Result<Json<Report>> {
    let settings = with_checked_path(&app, input).await?;
    Ok(Json(
        app.config.findings.reports.change(&caller, &id, settings, preconditions(&query)?).await?,
    ))
}

/// Delete a report with its findings and their evidence
#[utoipa::path(delete, path = "/api/reports/{report_id}", tag = "Reports", operation_id = "delete_report",
    params(("report_id" = String, Path)),
    responses((status = 204, description = "It is gone"), CommonErrors),
)]
pub(super) async fn delete(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<StatusCode> {
    app.config.findings.reports.delete(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Stop a report's extraction, or its running retests
#[utoipa::path(post, path = "/api/reports/{report_id}/cancel", tag = "Reports", operation_id = "cancel_report",
    params(("report_id" = String, Path)),
    responses((status = 200, description = "The report", body = Report), CommonErrors),
)]
pub(super) async fn cancel(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<Report>> {
    Ok(Json(app.config.findings.reports.cancel(&caller, &id).await?))
}

/// Retest the findings that have an advisory id, as one batch
#[utoipa::path(post, path = "/api/reports/{report_id}/retest", tag = "Reports", operation_id = "retest_report",
    params(("report_id" = String, Path)),
    request_body = Option<RetestChoice>,
    responses((status = 202, description = "What was started", body = RetestStarted), CommonErrors),
)]
pub(super) async fn retest(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    Input(input): Input<RetestChoice>,
) -> Result<(StatusCode, Json<RetestStarted>)> {
    Ok((
        StatusCode::ACCEPTED,
        Json(app.config.findings.retests.retest_report(&caller, &id, input.finding_ids).await?),
    ))
}

/// Have the model infer missing CVSS and ATT&CK values
#[utoipa::path(post, path = "/api/reports/{report_id}/enrich", tag = "Reports", operation_id = "enrich_report",
    params(("report_id" = String, Path)),
    responses((status = 200, description = "The counts", body = Enriched), CommonErrors),
)]
pub(super) async fn enrich(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<Enriched>> {
    let (models, limit) = (&app.config.models, app.config.sync_limit);
    Ok(Json(app.config.findings.edits.enrich(&caller, &id, models, limit).await?))
}

/// Read a report's verdicts and decisions as VEX
#[utoipa::path(get, path = "/api/reports/{report_id}/vex", tag = "Reports", operation_id = "report_vex",
    params(("report_id" = String, Path), ("format" = Option<String>, Query, description = VEX_FORMATS)),
    responses((status = 200, description = "The document; CycloneDX by default", body = Object), CommonErrors),
)]
pub(super) async fn vex(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    query: Query,
) -> Result<Response> {
    let is_vex = |it: &Format| matches!(it, Format::CycloneDx | Format::OpenVex | Format::Csaf);
    let format = query.parsed("format", VEX_FORMATS, |text| text.parse().ok().filter(is_vex))?;
    let (triage, at) = app.config.findings.queries.work_list(&caller, &id).await?;
    Ok(respond(&triage, format.unwrap_or(Format::CycloneDx), at))
}
