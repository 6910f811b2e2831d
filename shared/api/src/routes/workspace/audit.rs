use axum::Json;
use axum::extract::State;
use findings::audit::Audit;
use findings::export::Export;
use findings::queries::EventPage;

use super::params::{Auth, CommonErrors, Id, Paging, page_range};
use crate::App;
use crate::error::{Error, Result};
use crate::extract::Query;

/// List a report's events, newest first
#[utoipa::path(get, path = "/api/reports/{report_id}/events", tag = "Trail", operation_id = "list_events",
    params(("report_id" = String, Path), Paging),
    responses((status = 200, description = "One page", body = EventPage), CommonErrors),
)]
pub(super) async fn events(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    query: Query,
) -> Result<Json<EventPage>> {
    Ok(Json(app.config.findings.queries.events(&caller, &id, page_range(&query)?).await?))
}

/// Derive every verdict again from the trail
#[utoipa::path(get, path = "/api/audit", tag = "Trail", operation_id = "audit",
    params(("report_id" = Option<String>, Query, description = "Only this report")),
    responses((status = 200, description = "What differs", body = Audit), CommonErrors),
)]
pub(super) async fn audit(
    State(app): State<App>,
    Auth(caller): Auth,
    query: Query,
) -> Result<Json<Audit>> {
    Ok(Json(app.config.findings.auditor.audit(&caller, query.text("report_id")).await?))
}

/// Export reports with their findings, verdicts and events
#[utoipa::path(get, path = "/api/export", tag = "Trail", operation_id = "export",
    params(("report_id" = Option<String>, Query, description = "Only this report")),
    responses((status = 200, description = "The document", body = Export), CommonErrors),
)]
pub(super) async fn export(
    State(app): State<App>,
    Auth(caller): Auth,
    query: Query,
) -> Result<Json<Export>> {
    Ok(Json(app.config.findings.queries.export(&caller, query.text("report_id")).await?))
}

/// Read the export's JSON Schema
#[utoipa::path(get, path = "/api/export/schema", tag = "Trail", operation_id = "export_schema",
    responses((status = 200, description = "The schema", body = Object)),
)]
pub(super) async fn schema(_: Auth) -> Result<Json<serde_json::Value>> {
    findings::export::schema().map(Json).map_err(Error::stored)
}
