use axum::Json;
use axum::http::StatusCode;
use findings::DecisionInput;
use findings::FindingInput;
use findings::queries::FindingPage;
use findings::search::{Filter, Sort};
use findings::view::{FindingDetail, RetestSession};
use scanners::Severity;
use serde_json::value::RawValue;

use super::params::{
    CommonErrors, Context, Input, Paging, PreconditionQuery, TextInput, done_or_accepted,
};
use crate::error::Result;

/// List findings
#[utoipa::path(get, path = "/api/findings", tag = "Findings", operation_id = "list_findings",
    params(
        Paging,
        ("report_id" = Option<String>, Query),
        ("q" = Option<String>, Query, description = "Words that must all occur"),
        ("severity" = Option<String>, Query, description = "One, or several with commas"),
        ("verdict" = Option<String>, Query, description = "One, or several with commas; also untested"),
        ("proposed" = Option<bool>, Query, description = "Only those whose proposed clearing awaits a decision"),
        ("lapsed" = Option<bool>, Query, description = "Only those whose decision has lapsed"),
        ("retest_failed" = Option<bool>, Query, description = "Only those whose latest retest failed"),
        ("sort" = Option<String>, Query, description = Sort::NAMES),
        ("order" = Option<String>, Query, description = "asc or desc"),
    ),
    responses((status = 200, description = "One page", body = FindingPage), CommonErrors),
)]
pub async fn list(cx: Context) -> Result<Json<FindingPage>> {
    let filter = Filter {
        report: cx.query.text("report_id").map(str::to_owned),
        words: cx.query.text("q").unwrap_or_default().to_owned(),
        severities: cx
            .query
            .parsed("severity", Severity::NAMES, Filter::severities)?
            .unwrap_or_default(),
        verdicts: cx
            .query
            .parsed("verdict", Filter::VERDICTS, Filter::verdicts)?
            .unwrap_or_default(),
        only_proposed: cx.query.flag("proposed", false)?,
        only_lapsed: cx.query.flag("lapsed", false)?,
        only_failed: cx.query.flag("retest_failed", false)?,
    };
    let sort = cx.query.parsed("sort", Sort::NAMES, Sort::parse)?.unwrap_or_default();
    let descending =
        cx.query.parsed("order", "asc or desc", |text| match &*text.to_ascii_lowercase() {
            "asc" => Some(false),
            "desc" => Some(true),
            _ => None,
        })?;
    let order = (sort, descending.unwrap_or(sort.descends()));
    Ok(Json(cx.findings().queries.find(&cx.caller, &filter, order, cx.page_range()?).await?))
}

/// Read a finding with its history
#[utoipa::path(get, path = "/api/findings/{finding_id}", tag = "Findings", operation_id = "read_finding",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub async fn read(cx: Context) -> Result<Json<FindingDetail>> {
    Ok(Json(cx.findings().queries.finding(&cx.caller, &cx.id).await?))
}

/// Add a version of a finding
#[utoipa::path(put, path = "/api/findings/{finding_id}", tag = "Findings", operation_id = "edit_finding",
    params(("finding_id" = String, Path), PreconditionQuery),
    request_body = FindingInput,
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub async fn edit(cx: Context, Input(input): Input<FindingInput>) -> Result<Json<FindingDetail>> {
    Ok(Json(cx.findings().edits.edit(&cx.caller, &cx.id, input, cx.preconditions()?).await?))
}

/// Read an imported finding's record as it was written
#[utoipa::path(get, path = "/api/findings/{finding_id}/original", tag = "Findings", operation_id = "original_record",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The record", body = Object), CommonErrors),
)]
pub async fn original(cx: Context) -> Result<Json<Box<RawValue>>> {
    Ok(Json(cx.findings().ingest.original(&cx.caller, &cx.id).await?))
}

/// Set the goal that a session should verify
#[utoipa::path(put, path = "/api/findings/{finding_id}/goal", tag = "Findings", operation_id = "set_goal",
    params(("finding_id" = String, Path), PreconditionQuery),
    request_body = TextInput,
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub async fn set_goal(cx: Context, Input(input): Input<TextInput>) -> Result<Json<FindingDetail>> {
    Ok(Json(
        cx.findings().edits.set_goal(&cx.caller, &cx.id, &input.text, cx.preconditions()?).await?,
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
pub async fn draft_goal(cx: Context) -> Result<(StatusCode, Json<FindingDetail>)> {
    let finding = cx
        .findings()
        .tasks
        .draft_goal(&cx.caller, &cx.id, &cx.app.config.models, cx.wait_limit())
        .await?;
    Ok((done_or_accepted(finding.goal_draft.as_ref().is_some_and(|it| it.pending)), Json(finding)))
}

/// Retest a finding: by its advisory, or else in a session
#[utoipa::path(post, path = "/api/findings/{finding_id}/retest", tag = "Findings", operation_id = "retest_finding",
    params(("finding_id" = String, Path)),
    responses((status = 202, description = "The retest", body = RetestSession), CommonErrors),
)]
pub async fn retest(cx: Context) -> Result<(StatusCode, Json<RetestSession>)> {
    let models = &cx.app.config.models;
    Ok((
        StatusCode::ACCEPTED,
        Json(cx.findings().retests.retest_finding(&cx.caller, &cx.id, models).await?),
    ))
}

/// Record a person's decision
#[utoipa::path(post, path = "/api/findings/{finding_id}/decision", tag = "Findings", operation_id = "decide",
    params(("finding_id" = String, Path), PreconditionQuery),
    request_body = DecisionInput,
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub async fn decide(
    cx: Context,
    Input(input): Input<DecisionInput>,
) -> Result<Json<FindingDetail>> {
    Ok(Json(cx.findings().edits.decide(&cx.caller, &cx.id, input, cx.preconditions()?).await?))
}

/// Renew the decision that lapsed
#[utoipa::path(post, path = "/api/findings/{finding_id}/decision/renew", tag = "Findings", operation_id = "renew_decision",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub async fn renew(cx: Context) -> Result<Json<FindingDetail>> {
    Ok(Json(cx.findings().edits.renew_decision(&cx.caller, &cx.id).await?))
}

/// Withdraw the current or lapsed decision
#[utoipa::path(delete, path = "/api/findings/{finding_id}/decision", tag = "Findings", operation_id = "withdraw_decision",
    params(("finding_id" = String, Path)),
    responses((status = 200, description = "The finding", body = FindingDetail), CommonErrors),
)]
pub async fn withdraw(cx: Context) -> Result<Json<FindingDetail>> {
    Ok(Json(cx.findings().edits.withdraw_decision(&cx.caller, &cx.id).await?))
}
