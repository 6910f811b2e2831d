use axum::Json;
use findings::audit::Audit;
use findings::export::Export;
use findings::queries::EventPage;

use super::params::{CommonErrors, Context, Paging};
use crate::error::{Error, Result};

/// List a report's events, newest first
#[utoipa::path(get, path = "/api/reports/{report_id}/events", tag = "Trail", operation_id = "list_events",
    params(("report_id" = String, Path), Paging),
    responses((status = 200, description = "One page", body = EventPage), CommonErrors),
)]
pub async fn events(cx: Context) -> Result<Json<EventPage>> {
    Ok(Json(cx.findings().queries.events(&cx.caller, &cx.id, cx.page_range()?).await?))
}

/// Derive every verdict again from the trail
#[utoipa::path(get, path = "/api/audit", tag = "Trail", operation_id = "audit",
    params(("report_id" = Option<String>, Query, description = "Only this report")),
    responses((status = 200, description = "What differs", body = Audit), CommonErrors),
)]
pub async fn audit(cx: Context) -> Result<Json<Audit>> {
    Ok(Json(cx.findings().auditor.audit(&cx.caller, cx.query.text("report_id")).await?))
}

/// Export reports with their findings, verdicts and events
#[utoipa::path(get, path = "/api/export", tag = "Trail", operation_id = "export",
    params(("report_id" = Option<String>, Query, description = "Only this report")),
    responses((status = 200, description = "The document", body = Export), CommonErrors),
)]
pub async fn export(cx: Context) -> Result<Json<Export>> {
    Ok(Json(cx.findings().queries.export(&cx.caller, cx.query.text("report_id")).await?))
}

/// Read the export's JSON Schema
#[utoipa::path(get, path = "/api/export/schema", tag = "Trail", operation_id = "export_schema",
    responses((status = 200, description = "The schema", body = Object)),
)]
pub async fn schema(_: Context) -> Result<Json<serde_json::Value>> {
    findings::export::schema().map(Json).map_err(Error::stored)
}
