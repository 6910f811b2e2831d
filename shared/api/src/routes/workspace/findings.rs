use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use findings::DecisionInput;
use findings::FindingInput;
use findings::queries::FindingPage;
use findings::search::{Filter, Sort};
use findings::view::{FindingDetail, RetestSession};
use scanners::Severity;
use serde_json::value::RawValue;

use super::params::{
    Auth, CommonErrors, Id, Input, Paging, PreconditionQuery, TextInput, done_or_accepted,
    page_range, preconditions, wait_limit,
};
use crate::App;
use crate::error::Result;
use crate::extract::Query;

/// List findings
#[utoipa::path(get, path = "/api/findings", tag = "Findings", operation_id = "list_findings",
    params(
        Paging,
        ("report_id" = Option<String>, Query),
        ("q" = Option<String>, Query, description = "Words that must all occur"),
        ("severity" = Option<String>, Query, description = "One, or several with commas"),
        ("verdict" = Option<String>, Query, description = "One, or several with commas; also untested"),
        ("proposed" = Option<bool>, Query, description = "Only clearings that wait for a person"),
        ("lapsed" = Option<bool>, Query, description = "Only those whose decision has lapsed"),
        ("retest_failed" = Option<bool>, Query, description = "Only those whose latest retest failed"),
        ("sort" = Option<String>, Query, description = Sort::NAMES),
        ("order" = Option<String>, Query, description = "asc or desc"),
    ),
    responses((status = 200, description = "One page", body = FindingPage), CommonErrors),
)]
pub(super) async fn list(
    State(app): State<App>,
    Auth(caller): Auth,
    query: Query,
) -> Result<Json<FindingPage>> {
    let filter = Filter {
        report: query.text("report_id").map(str::to_owned),
        words: query.text("q").unwrap_or_default().to_owned(),
        severities: query
            .parsed("severity", Severity::NAMES, Filter::severities)?
            .unwrap_or_default(),
        verdicts: query.parsed("verdict", Filter::VERDICTS, Filter::verdicts)?.unwrap_or_default(),
        only_proposed: query.flag("proposed", false)?,
        only_lapsed: query.flag("lapsed", false)?,
        only_failed: query.flag("retest_failed", false)?,
    };
    let sort = query.parsed("sort", Sort::NAMES, Sort::parse)?.unwrap_or_default();
    let descending =
        query.parsed("order", "asc or desc", |text| match &*text.to_ascii_lowercase() {
            "asc" => Some(false),
            "desc" => Some(true),
            _ => None,
        })?;
    let order = (sort, descending.unwrap_or(sort.descends()));
    Ok(Json(app.config.findings.queries.find(&caller, &filter, order, page_range(&query)?).await?))
}

/// Read a finding with its history
#[utoipa::path(get, path = "/api/findings/{finding_id}", tag = "Findings", operation_id = "read_finding",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub(super) async fn read(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<FindingDetail>> {
    Ok(Json(app.config.findings.queries.finding(&caller, &id).await?))
}

/// Add a version of a finding
#[utoipa::path(put, path = "/api/findings/{finding_id}", tag = "Findings", operation_id = "edit_finding",
    params(("finding_id" = String, Path), PreconditionQuery),
    request_body = FindingInput,
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub(super) async fn edit(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    query: Query,
    Input(input): Input<FindingInput>,
) -> Result<Json<FindingDetail>> {
    Ok(Json(app.config.findings.edits.edit(&caller, &id, input, preconditions(&query)?).await?))
}

/// Read an imported finding's record as it was written
#[utoipa::path(get, path = "/api/findings/{finding_id}/original", tag = "Findings", operation_id = "original_record",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The record", body = Object), CommonErrors),
)]
pub(super) async fn original(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<Box<RawValue>>> {
    Ok(Json(app.config.findings.ingest.original(&caller, &id).await?))
}

/// Say what a session should verify
#[utoipa::path(put, path = "/api/findings/{finding_id}/goal", tag = "Findings", operation_id = "set_goal",
    params(("finding_id" = String, Path), PreconditionQuery),
    request_body = TextInput,
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub(super) async fn set_goal(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    query: Query,
    Input(input): Input<TextInput>,
) -> Result<Json<FindingDetail>> {
    Ok(Json(
        app.config
            .findings
            .edits
            .set_goal(&caller, &id, &input.text, preconditions(&query)?)
            .await?,
    ))
}

/// Have the model draft the goal; a saved goal stays, and the draft is in `goal_draft`
#[utoipa::path(post, path = "/api/findings/{finding_id}/goal/draft", tag = "Findings", operation_id = "draft_goal",
    params(("finding_id" = String, Path)),
    responses(
        (status = 200, description = "The finding", body = FindingDetail),
        (status = 202, description = "The draft is still pending; read the finding again", body = FindingDetail),
        CommonErrors,
    ),
)]
pub(super) async fn draft_goal(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<(StatusCode, Json<FindingDetail>)> {
    let finding = app
        .config
        .findings
        .tasks
        .draft_goal(&caller, &id, &app.config.models, wait_limit(&app))
        .await?;
    Ok((done_or_accepted(finding.goal_draft.as_ref().is_some_and(|it| it.pending)), Json(finding)))
}

/// Retest a finding: by its advisory, or else in a session
#[utoipa::path(post, path = "/api/findings/{finding_id}/retest", tag = "Findings", operation_id = "retest_finding",
    params(("finding_id" = String, Path)),
    responses((status = 202, description = "The retest", body = RetestSession), CommonErrors),
)]
pub(super) async fn retest(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<(StatusCode, Json<RetestSession>)> {
    let models = &app.config.models;
    Ok((
        StatusCode::ACCEPTED,
        Json(app.config.findings.retests.retest_finding(&caller, &id, models).await?),
    ))
}

/// Put a person's verdict in force
#[utoipa::path(post, path = "/api/findings/{finding_id}/decision", tag = "Findings", operation_id = "decide",
    params(("finding_id" = String, Path), PreconditionQuery),
    request_body = DecisionInput,
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub(super) async fn decide(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
    query: Query,
    Input(input): Input<DecisionInput>,
) -> Result<Json<FindingDetail>> {
    Ok(Json(app.config.findings.edits.decide(&caller, &id, input, preconditions(&query)?).await?))
}

/// Put the decision that lapsed in force again
#[utoipa::path(post, path = "/api/findings/{finding_id}/decision/renew", tag = "Findings", operation_id = "renew_decision",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub(super) async fn renew(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<FindingDetail>> {
    Ok(Json(app.config.findings.edits.renew_decision(&caller, &id).await?))
}

/// Withdraw the decision that is in force or has lapsed
#[utoipa::path(delete, path = "/api/findings/{finding_id}/decision", tag = "Findings", operation_id = "withdraw_decision",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub(super) async fn withdraw(
    State(app): State<App>,
    Auth(caller): Auth,
    Id(id): Id,
) -> Result<Json<FindingDetail>> {
    Ok(Json(app.config.findings.edits.withdraw_decision(&caller, &id).await?))
}
