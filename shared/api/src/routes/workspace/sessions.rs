use axum::Json;
use findings::view::RetestSession;
use report::dtvp::AssessResponse;
use report::view::View;

use super::params::{CommonErrors, Context, Input, TextInput};
use crate::error::Result;

/// Read a retest's status
#[utoipa::path(get, path = "/api/retest-sessions/{retest_id}", tag = "Findings", operation_id = "read_retest",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The retest", body = RetestSession), CommonErrors),
)]
pub async fn read(cx: Context) -> Result<Json<RetestSession>> {
    Ok(Json(cx.findings().queries.session(&cx.caller, &cx.id).await?))
}

/// Send a message to a running session
#[utoipa::path(post, path = "/api/retest-sessions/{retest_id}/messages", tag = "Findings", operation_id = "steer_retest",
    params(("retest_id" = String, Path)),
    request_body = TextInput,
    responses((status = 200, description = "The retest", body = RetestSession), CommonErrors),
)]
pub async fn steer(cx: Context, Input(input): Input<TextInput>) -> Result<Json<RetestSession>> {
    Ok(Json(cx.findings().retests.steer(&cx.caller, &cx.id, &input.text).await?))
}

/// Stop a retest, which then leaves no verdict
#[utoipa::path(post, path = "/api/retest-sessions/{retest_id}/stop", tag = "Findings", operation_id = "stop_retest",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The retest", body = RetestSession), CommonErrors),
)]
pub async fn stop(cx: Context) -> Result<Json<RetestSession>> {
    Ok(Json(cx.findings().retests.stop_retest(&cx.caller, &cx.id).await?))
}

/// Read the assessment that a verdict rests on
#[utoipa::path(get, path = "/api/retest-sessions/{retest_id}/result", tag = "Findings", operation_id = "retest_result",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The result, without a model's transcript", body = AssessResponse), CommonErrors),
)]
pub async fn result(cx: Context) -> Result<Json<AssessResponse>> {
    Ok(Json(report::dtvp::result(&cx.findings().retests.assessment(&cx.caller, &cx.id).await?)))
}

/// Read that assessment in the form that the console shows
#[utoipa::path(get, path = "/api/retest-sessions/{retest_id}/view", tag = "Findings", operation_id = "retest_view",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The result, with the source along its path", body = View), CommonErrors),
)]
pub async fn view(cx: Context) -> Result<Json<View>> {
    Ok(Json(View::of(&cx.findings().retests.assessment(&cx.caller, &cx.id).await?)))
}
