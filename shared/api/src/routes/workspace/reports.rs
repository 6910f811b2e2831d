use axum::Json;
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

use super::params::{CommonErrors, Context, Input, Paging, PreconditionQuery};
use crate::error::Result;
use crate::routes::exports::respond;

const VEX_FORMATS: &str = "cyclonedx, openvex or csaf";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RetestChoice {
    /// Left out, all of the report's findings.
    finding_ids: Option<Vec<String>>,
}

/// Count all reports and findings
#[utoipa::path(get, path = "/api/overview", tag = "Reports", operation_id = "overview",
    responses((status = 200, description = "The counts", body = Overview), CommonErrors),
)]
pub async fn overview(cx: Context) -> Result<Json<Overview>> {
    Ok(Json(cx.findings().queries.overview(&cx.caller).await?))
}

/// List the reports, newest first
#[utoipa::path(get, path = "/api/reports", tag = "Reports", operation_id = "list_reports",
    params(Paging),
    responses((status = 200, description = "One page", body = ReportPage), CommonErrors),
)]
pub async fn list(cx: Context) -> Result<Json<ReportPage>> {
    Ok(Json(cx.findings().queries.reports(&cx.caller, cx.page_range()?).await?))
}

/// Read a report
#[utoipa::path(get, path = "/api/reports/{report_id}", tag = "Reports", operation_id = "read_report",
    params(("report_id" = String, Path)),
    responses((status = 200, description = "The report", body = Report), CommonErrors),
)]
pub async fn read(cx: Context) -> Result<Json<Report>> {
    Ok(Json(cx.findings().queries.report(&cx.caller, &cx.id).await?))
}

/// Rename a report, or tie it to a component and a revision
#[utoipa::path(put, path = "/api/reports/{report_id}", tag = "Reports", operation_id = "change_report",
    params(("report_id" = String, Path), PreconditionQuery),
    request_body = ReportSettings,
    responses((status = 200, description = "The report", body = Report), CommonErrors),
)]
pub async fn change(cx: Context, Input(input): Input<ReportSettings>) -> Result<Json<Report>> {
    let settings = cx.with_checked_path(input).await?;
    Ok(Json(cx.findings().reports.change(&cx.caller, &cx.id, settings, cx.preconditions()?).await?))
}

/// Delete a report with its findings and their evidence
#[utoipa::path(delete, path = "/api/reports/{report_id}", tag = "Reports", operation_id = "delete_report",
    params(("report_id" = String, Path)),
    responses((status = 204, description = "Deleted"), CommonErrors),
)]
pub async fn delete(cx: Context) -> Result<StatusCode> {
    cx.findings().reports.delete(&cx.caller, &cx.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Stop a report's extraction, or its running retests
#[utoipa::path(post, path = "/api/reports/{report_id}/cancel", tag = "Reports", operation_id = "cancel_report",
    params(("report_id" = String, Path)),
    responses((status = 200, description = "The report", body = Report), CommonErrors),
)]
pub async fn cancel(cx: Context) -> Result<Json<Report>> {
    Ok(Json(cx.findings().reports.cancel(&cx.caller, &cx.id).await?))
}

/// Retest the findings that have an advisory id, as one batch
#[utoipa::path(post, path = "/api/reports/{report_id}/retest", tag = "Reports", operation_id = "retest_report",
    params(("report_id" = String, Path)),
    request_body = Option<RetestChoice>,
    responses((status = 202, description = "What was started", body = RetestStarted), CommonErrors),
)]
pub async fn retest(
    cx: Context,
    Input(input): Input<RetestChoice>,
) -> Result<(StatusCode, Json<RetestStarted>)> {
    Ok((
        StatusCode::ACCEPTED,
        Json(cx.findings().retests.retest_report(&cx.caller, &cx.id, input.finding_ids).await?),
    ))
}

/// Have the model infer missing CVSS and ATT&CK values
#[utoipa::path(post, path = "/api/reports/{report_id}/enrich", tag = "Reports", operation_id = "enrich_report",
    params(("report_id" = String, Path)),
    responses((status = 200, description = "The counts", body = Enriched), CommonErrors),
)]
pub async fn enrich(cx: Context) -> Result<Json<Enriched>> {
    let (models, limit) = (&cx.app.config.models, cx.app.config.sync_limit);
    Ok(Json(cx.findings().edits.enrich(&cx.caller, &cx.id, models, limit).await?))
}

/// Read a report's verdicts and decisions as VEX
#[utoipa::path(get, path = "/api/reports/{report_id}/vex", tag = "Reports", operation_id = "report_vex",
    params(("report_id" = String, Path), ("format" = Option<String>, Query, description = VEX_FORMATS)),
    responses((status = 200, description = "The document; CycloneDX by default", body = Object), CommonErrors),
)]
pub async fn vex(cx: Context) -> Result<Response> {
    let is_vex = |it: &Format| matches!(it, Format::CycloneDx | Format::OpenVex | Format::Csaf);
    let format = cx.query.parsed("format", VEX_FORMATS, |text| text.parse().ok().filter(is_vex))?;
    let (triage, at) = cx.findings().queries.work_list(&cx.caller, &cx.id).await?;
    Ok(respond(&triage, format.unwrap_or(Format::CycloneDx), at))
}
