//! Creating reports: by import, from a PDF, or by hand.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use findings::Caller;
use findings::Enriched;
use findings::FindingInput;
use findings::reports::ReportSettings;
use findings::types::ReportTarget;
use findings::view::Report;
use scanners::MAX_FILE_BYTES;

use serde::{Deserialize, Serialize};

use utoipa::{IntoParams, ToSchema};

use super::params::{Auth, CommonErrors, Input, with_checked_path};
use crate::App;
use crate::error::{Error, Result};
use crate::extract::{Query, bytes};

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
struct ReportQuery<'a> {
    /// The report's name
    name: Option<&'a str>,
    /// The component that the findings are retested against
    component: Option<&'a str>,
    revision: Option<&'a str>,
    focus_path: Option<&'a str>,
    /// The id of an upload, in place of a body
    upload: Option<&'a str>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ManualReport {
    name: Option<String>,
    target: Option<ReportTarget>,
    findings: Vec<FindingInput>,
    /// Have the model infer missing CVSS and ATT&CK values.
    enrich: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Imported {
    report: Report,
    /// Null unless it was asked for.
    #[schema(required)]
    enrichment: Option<Enriched>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct UploadLimits {
    max_bytes: usize,
    /// A larger file goes through an upload.
    max_direct_bytes: usize,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UploadRequest {
    /// The file's exact size.
    bytes: usize,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Upload {
    id: String,
    /// PUT the file here, with no token, within 15 minutes.
    url: String,
}

/// Import another tool's report
#[utoipa::path(post, path = "/api/findings/import", tag = "Reports", operation_id = "import_report",
    params(ReportQuery, ("enrich" = Option<bool>, Query, description = "Have the model infer missing CVSS and ATT&CK values")),
    request_body(content = Option<String>, content_type = "application/octet-stream"),
    responses((status = 201, description = "The report", body = Imported), CommonErrors),
)]
pub(super) async fn import(
    State(app): State<App>,
    Auth(caller): Auth,
    query: Query,
    request: Request,
) -> Result<(StatusCode, Json<Imported>)> {
    let enrich = query.flag("enrich", false)?;
    let (settings, file) = read_upload(&app, &caller, &query, request).await?;
    imported(
        &app,
        &caller,
        app.config.findings.ingest.import(&caller, settings, file).await?,
        enrich,
    )
    .await
}

/// Upload a PDF, from which the model extracts the findings
#[utoipa::path(post, path = "/api/reports", tag = "Reports", operation_id = "upload_report",
    params(ReportQuery),
    request_body(content = Option<String>, content_type = "application/pdf"),
    responses((status = 202, description = "The report, which is being extracted", body = Report), CommonErrors),
)]
pub(super) async fn upload(
    State(app): State<App>,
    Auth(caller): Auth,
    query: Query,
    request: Request,
) -> Result<(StatusCode, Json<Report>)> {
    let (settings, file) = read_upload(&app, &caller, &query, request).await?;
    Ok((
        StatusCode::ACCEPTED,
        Json(app.config.findings.ingest.upload(&caller, settings, file).await?),
    ))
}

/// Enter a report by hand
#[utoipa::path(post, path = "/api/reports/manual", tag = "Reports", operation_id = "enter_report",
    request_body = ManualReport,
    responses((status = 201, description = "The report", body = Imported), CommonErrors),
)]
pub(super) async fn manual(
    State(app): State<App>,
    Auth(caller): Auth,
    Input(typed): Input<ManualReport>,
) -> Result<(StatusCode, Json<Imported>)> {
    let settings =
        with_checked_path(&app, ReportSettings { name: typed.name, target: typed.target }).await?;
    let report = app.config.findings.ingest.enter(&caller, settings, typed.findings).await?;
    imported(&app, &caller, report, typed.enrich.unwrap_or(false)).await
}

/// Read how large a file may be
#[utoipa::path(get, path = "/api/uploads", tag = "Reports", operation_id = "upload_limits",
    responses((status = 200, description = "The limits", body = UploadLimits)),
)]
pub(super) async fn limits(State(app): State<App>, _: Auth) -> Json<UploadLimits> {
    let direct = app.config.uploads.as_ref().map(|uploads| uploads.max_direct_bytes);
    Json(UploadLimits {
        max_bytes: MAX_FILE_BYTES,
        max_direct_bytes: direct.unwrap_or(MAX_FILE_BYTES),
    })
}

/// Get an address for a file that is too large for a request
#[utoipa::path(post, path = "/api/uploads", tag = "Reports", request_body = UploadRequest,
    responses((status = 201, description = "Where to put the file", body = Upload), CommonErrors),
)]
pub(super) async fn new_upload(
    State(app): State<App>,
    Auth(caller): Auth,
    Input(file): Input<UploadRequest>,
) -> Result<(StatusCode, Json<Upload>)> {
    if file.bytes > MAX_FILE_BYTES {
        let detail = format!("The file is over {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    let direct = || Error::conflict("This server takes every file as the body of its request");
    let uploads = app.config.uploads.as_ref().ok_or_else(direct)?;
    let (id, key) = findings::reports::new_upload(&caller)?;
    let url = (uploads.address)(key, file.bytes).await.map_err(jobs::Error::from)?;
    Ok((StatusCode::CREATED, Json(Upload { id, url })))
}

async fn read_upload(
    app: &App,
    caller: &Caller,
    query: &Query,
    request: Request,
) -> Result<(ReportSettings, Vec<u8>)> {
    let [name, component, revision, focus_path, upload] =
        ["name", "component", "revision", "focus_path", "upload"].map(|name| query.text(name));
    let params = ReportQuery { name, component, revision, focus_path, upload };
    let target = params.component.or(params.revision).or(params.focus_path).map(|_| ReportTarget {
        component: params.component.unwrap_or_default().to_owned(),
        revision: params.revision.map(str::to_owned),
        focus_path: params.focus_path.map(Into::into),
    });
    let settings =
        with_checked_path(app, ReportSettings { name: params.name.map(str::to_owned), target })
            .await?;
    let kind = request.headers().get(axum::http::header::CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        return Err(Error::bad_request(
            "Send the file itself as the body, like curl's --data-binary",
        ));
    }
    let file = match params.upload {
        Some(id) => app.config.findings.ingest.uploaded(caller, id).await?,
        None => bytes(request, MAX_FILE_BYTES).await?.into(),
    };
    Ok((settings, file))
}

async fn imported(
    app: &App,
    caller: &Caller,
    mut report: Report,
    enrich: bool,
) -> Result<(StatusCode, Json<Imported>)> {
    let (config, mut enrichment) = (&app.config, None);
    if enrich {
        enrichment = Some(
            config
                .findings
                .edits
                .enrich(caller, &report.id, &config.models, config.sync_limit)
                .await?,
        );
        report = config.findings.queries.report(caller, &report.id).await?;
    }
    Ok((StatusCode::CREATED, Json(Imported { report, enrichment })))
}
