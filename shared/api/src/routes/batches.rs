use axum::Json;
use axum::extract::State;
use jobs::Batch;

use crate::access::Principal;
use crate::error::{Problem, Result, ValidationProblem};
use crate::extract::{Body, OwnBatch};
use crate::wire::batch::{BatchReport, BatchRequest};
use crate::{App, batches};

/// Start many assessments
#[utoipa::path(post, path = "/batches", tag = "Batches", operation_id = "submit_batch",
    request_body = BatchRequest,
    responses(
        (status = 200, description = "The batch is stored, and will be run", body = BatchReport),
        (status = 409, description = "The key belongs to another batch", body = Problem),
        (status = 422, description = "The body is malformed", body = ValidationProblem),
    ),
)]
pub async fn submit(
    State(app): State<App>,
    caller: Principal,
    Body(body): Body,
) -> Result<Json<BatchReport>> {
    let focus_paths = &app.config.access.focus_paths;
    report(&app, &batches::submit(&app.jobs, focus_paths, caller.owner(), &body).await?).await
}

/// Read the status of each assessment of a batch
#[utoipa::path(get, path = "/batches/{batch_id}", tag = "Batches", operation_id = "batch_status",
    params(("batch_id" = String, Path)),
    responses(
        (status = 200, description = "The batch", body = BatchReport),
        (status = 404, description = "The caller has no such batch", body = Problem),
    ),
)]
pub async fn status(
    State(app): State<App>,
    OwnBatch(batch): OwnBatch,
) -> Result<Json<BatchReport>> {
    report(&app, &batch).await
}

async fn report(app: &App, batch: &Batch) -> Result<Json<BatchReport>> {
    Ok(Json(BatchReport::new(batch, app.jobs.batches().report(batch).await?)))
}
