use axum::Json;
use axum::extract::State;
use findings::view::RetestSession;
use report::dtvp::AssessResponse;
use report::view::View;

use super::params::{Auth, CommonErrors, Id, Input, TextInput};
use crate::App;
use crate::error::Result;

/// Read how a retest stands
#[utoipa::path(get, path = "/api/retest-sessions/{retest_id}", tag = "Findings", operation_id = "read_retest",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The retest", body = RetestSession), CommonErrors),
)]
pub(super) async fn read(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<RetestSession>> {
    Ok(Json(app.config.findings.queries.session(&caller, &id).await?))
}

/// Tell a running session something
#[utoipa::path(post, path = "/api/retest-sessions/{retest_id}/messages", tag = "Findings", operation_id = "steer_retest",
    params(("retest_id" = String, Path)),
    request_body = TextInput,
    responses((status = 200, description = "The retest", body = RetestSession), CommonErrors),
)]
pub(super) async fn steer(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    Input(input): Input<TextInput>,
) -> Result<Json<RetestSession>> {
    Ok(Json(app.config.findings.retests.steer(&caller, &id, &input.text).await?))
}

/// Stop a retest, which then leaves no verdict
#[utoipa::path(post, path = "/api/retest-sessions/{retest_id}/stop", tag = "Findings", operation_id = "stop_retest",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The retest", body = RetestSession), CommonErrors),
)]
pub(super) async fn stop(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<RetestSession>> {
    Ok(Json(app.config.findings.retests.stop_retest(&caller, &id).await?))
}

/// Read the assessment that a verdict rests on
#[utoipa::path(get, path = "/api/retest-sessions/{retest_id}/result", tag = "Findings", operation_id = "retest_result",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The result, without a model's transcript", body = AssessResponse), CommonErrors),
)]
pub(super) async fn result(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<AssessResponse>> {
    Ok(Json(report::dtvp::result(&app.config.findings.retests.assessment(&caller, &id).await?)))
}

/// Read that assessment as the console draws it
#[utoipa::path(get, path = "/api/retest-sessions/{retest_id}/view", tag = "Findings", operation_id = "retest_view",
    params(("retest_id" = String, Path)),
    responses((status = 200, description = "The result, with the source along its path", body = View), CommonErrors),
)]
pub(super) async fn view(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<View>> {
    Ok(Json(View::of(&app.config.findings.retests.assessment(&caller, &id).await?)))
}
