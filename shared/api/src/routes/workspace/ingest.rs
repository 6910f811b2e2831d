//! Creating reports: by import, from a PDF, or by hand.

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use findings::Enriched;
use findings::FindingInput;
use findings::reports::ReportSettings;
use findings::types::ReportTarget;
use findings::view::Report;
use scanners::MAX_FILE_BYTES;

use serde::{Deserialize, Serialize};

use utoipa::{IntoParams, ToSchema};

use super::params::{CommonErrors, Context, Input};
use crate::error::{Error, Result};
use crate::extract::bytes;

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
pub struct ManualReport {
    name: Option<String>,
    target: Option<ReportTarget>,
    findings: Vec<FindingInput>,
    /// Have the model infer missing CVSS and ATT&CK values.
    enrich: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Imported {
    report: Report,
    /// Null unless it was asked for.
    #[schema(required)]
    enrichment: Option<Enriched>,
}

#[derive(Serialize, ToSchema)]
pub struct UploadLimits {
    max_bytes: usize,
    /// A larger file goes through an upload.
    max_direct_bytes: usize,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UploadRequest {
    /// The file's exact size.
    bytes: usize,
}

#[derive(Serialize, ToSchema)]
pub struct Upload {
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
pub async fn import(cx: Context, request: Request) -> Result<(StatusCode, Json<Imported>)> {
    let enrich = cx.query.flag("enrich", false)?;
    let (settings, file) = read_upload(&cx, request).await?;
    imported(&cx, cx.findings().ingest.import(&cx.caller, settings, file).await?, enrich).await
}

/// Upload a PDF, from which the model extracts the findings
#[utoipa::path(post, path = "/api/reports", tag = "Reports", operation_id = "upload_report",
    params(ReportQuery),
    request_body(content = Option<String>, content_type = "application/pdf"),
    responses((status = 202, description = "The report, which is being extracted", body = Report), CommonErrors),
)]
pub async fn upload(cx: Context, request: Request) -> Result<(StatusCode, Json<Report>)> {
    let (settings, file) = read_upload(&cx, request).await?;
    Ok((StatusCode::ACCEPTED, Json(cx.findings().ingest.upload(&cx.caller, settings, file).await?)))
}

/// Enter a report by hand
#[utoipa::path(post, path = "/api/reports/manual", tag = "Reports", operation_id = "enter_report",
    request_body = ManualReport,
    responses((status = 201, description = "The report", body = Imported), CommonErrors),
)]
pub async fn manual(
    cx: Context,
    Input(typed): Input<ManualReport>,
) -> Result<(StatusCode, Json<Imported>)> {
    let settings =
        cx.with_checked_path(ReportSettings { name: typed.name, target: typed.target }).await?;
    let report = cx.findings().ingest.enter(&cx.caller, settings, typed.findings).await?;
    imported(&cx, report, typed.enrich.unwrap_or(false)).await
}

/// Read how large a file may be
#[utoipa::path(get, path = "/api/uploads", tag = "Reports", operation_id = "upload_limits",
    responses((status = 200, description = "The limits", body = UploadLimits)),
)]
pub async fn limits(cx: Context) -> Json<UploadLimits> {
    let direct = cx.app.config.uploads.as_ref().map(|uploads| uploads.max_direct_bytes);
    Json(UploadLimits {
        max_bytes: MAX_FILE_BYTES,
        max_direct_bytes: direct.unwrap_or(MAX_FILE_BYTES),
    })
}

/// Get an address for a file that is too large for a request
#[utoipa::path(post, path = "/api/uploads", tag = "Reports", request_body = UploadRequest,
    responses((status = 201, description = "Where to put the file", body = Upload), CommonErrors),
)]
pub async fn new_upload(
    cx: Context,
    Input(file): Input<UploadRequest>,
) -> Result<(StatusCode, Json<Upload>)> {
    if file.bytes > MAX_FILE_BYTES {
        let detail = format!("The file is over {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, detail));
    }
    let direct = || Error::conflict("This server takes every file as the body of its request");
    let uploads = cx.app.config.uploads.as_ref().ok_or_else(direct)?;
    let (id, key) = findings::reports::new_upload(&cx.caller)?;
    let url = (uploads.address)(key, file.bytes).await.map_err(jobs::Error::from)?;
    Ok((StatusCode::CREATED, Json(Upload { id, url })))
}

async fn read_upload(cx: &Context, request: Request) -> Result<(ReportSettings, Vec<u8>)> {
    let [name, component, revision, focus_path, upload] =
        ["name", "component", "revision", "focus_path", "upload"].map(|name| cx.query.text(name));
    let params = ReportQuery { name, component, revision, focus_path, upload };
    let target = params.component.or(params.revision).or(params.focus_path).map(|_| ReportTarget {
        component: params.component.unwrap_or_default().to_owned(),
        revision: params.revision.map(str::to_owned),
        focus_path: params.focus_path.map(Into::into),
    });
    let settings = cx
        .with_checked_path(ReportSettings { name: params.name.map(str::to_owned), target })
        .await?;
    let kind = request.headers().get(axum::http::header::CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        return Err(Error::bad_request(
            "Send the file itself as the body, like curl's --data-binary",
        ));
    }
    let file = match params.upload {
        Some(id) => cx.findings().ingest.uploaded(&cx.caller, id).await?,
        None => bytes(request, MAX_FILE_BYTES).await?.into(),
    };
    Ok((settings, file))
}

async fn imported(
    cx: &Context,
    mut report: Report,
    enrich: bool,
) -> Result<(StatusCode, Json<Imported>)> {
    let (config, mut enrichment) = (&cx.app.config, None);
    if enrich {
        enrichment = Some(
            config
                .findings
                .edits
                .enrich(&cx.caller, &report.id, &config.models, config.sync_limit)
                .await?,
        );
        report = config.findings.queries.report(&cx.caller, &report.id).await?;
    }
    Ok((StatusCode::CREATED, Json(Imported { report, enrichment })))
}
