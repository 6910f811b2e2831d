use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use domain::question::FollowUp;
use jobs::{Input, Job};
use report::dtvp::AssessResponse;
use serde::Serialize;
use utoipa::ToSchema;

use super::proofs::BoundJob;
use super::results::{compacted, respond_with_result, stored_result};
use crate::App;
use crate::access::Principal;
use crate::error::{Error, Problem, Result, ValidationProblem};
use crate::extract::{Body, OwnJob, Query};
use crate::json::typed;
use crate::wire::benchmark::{CompareRequest, Comparison};
use crate::wire::job::{StillRunning, Submitted};
use crate::wire::proof::{self, Bound, Submission};
use crate::wire::request::{AssessRequest, FollowUpRequest, inherit, read_assessment};

/// The job's handle, or with `sync=true` its result.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "describes the answer; a result is served as it was stored")]
enum Accepted {
    Job(Box<Submitted>),
    Result(Box<AssessResponse>),
}

/// Start an assessment
#[utoipa::path(post, path = "/assess", tag = "Assessments", request_body = AssessRequest,
    params(("sync" = Option<bool>, Query, description = "Wait, and answer with the result")),
    responses(
        (status = 200, description = "The job is stored, and will be run", body = Accepted),
        (status = 400, description = "`focus_path` is not a permitted folder", body = Problem),
        (status = 422, description = "The body is malformed", body = ValidationProblem),
        (status = 429, description = "Too many jobs are unfinished", body = Problem),
        (status = 504, description = "The wait ended, and the job goes on", body = StillRunning),
    ),
)]
pub async fn assess(
    State(app): State<App>,
    caller: Principal,
    query: Query,
    Body(request): Body,
) -> Result<Response> {
    let sync = query.flag("sync", false)?;
    let input = read_assessment(request, &app.config.access.focus_paths).await?;
    if !sync {
        return Ok(enqueue(&app, &caller, caller.owner(), input).await?.into_response());
    }
    let job = submit(&app, caller.owner(), input).await?;
    let limit = app.config.sync_limit.unwrap_or(Duration::MAX);
    match tokio::time::timeout(limit, app.jobs.wait(&job.id)).await {
        Ok(ended) => respond_with_result(&app, &ended?.ok_or_else(Error::no_job)?).await,
        Err(_) => Ok((StatusCode::GATEWAY_TIMEOUT, Json(StillRunning::new(&job))).into_response()),
    }
}

/// Assess again, with a question about a completed job
#[utoipa::path(post, path = "/jobs/{job_id}/follow-up", tag = "Assessments",
    request_body = FollowUpRequest,
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The new job", body = Submitted),
        (status = 400, description = "The question is blank", body = Problem),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The job has no result, or the pins differ", body = Problem),
        (status = 422, description = "The body is malformed", body = ValidationProblem),
        (status = 429, description = "Too many jobs are unfinished", body = Problem),
    ),
)]
pub async fn follow_up(
    State(app): State<App>,
    OwnJob(caller, parent): OwnJob,
    Body(mut body): Body,
) -> Result<Json<Submitted>> {
    let secret = proof::take_follow_up_binding(&mut body)?;
    let asked: FollowUpRequest = typed(&body)?;
    asked.check()?;
    let report = stored_result(&app, &parent).await?;
    let parent_input = app.jobs.input(&parent).await?;
    let context = compacted(&parent, &parent_input, &report)?.prompt_context;

    let mut request = inherit(&parent_input, &body);
    request.insert("parent_job_id".into(), parent.id.to_string().into());
    let focus_paths = &app.config.access.focus_paths;
    let mut question = typed::<AssessRequest>(&request)?.into_question(focus_paths).await?;
    question.follow_up = Some(FollowUp { question: asked.question.clone(), context });
    // A request has no fields for these, so copy them from the parent.
    if question.component == parent_input.question.component {
        question.component_is_label = parent_input.question.component_is_label;
        question.working_tree_only = parent_input.question.working_tree_only;
    }

    let mut binding = None;
    if let Some((received, claimed)) = secret {
        let pinned = BoundJob::new(&parent, parent_input, report)?;
        if !pinned.map_or(Ok(false), |pinned| pinned.admits(&claimed.parent, &request))? {
            return Err(Error::conflict(
                "The follow-up's pins or scope differ from its parent's; \
                 read them from the parent's dtvp-follow-up-parent",
            ));
        }
        let submission =
            Submission { question: asked.question, user_guidance: asked.user_guidance };
        binding = Some(Bound { binding: received, submission: Some(submission) }.seal()?);
    }
    enqueue(&app, &caller, &parent.owner, Input { question, request, binding }).await
}

/// Compare a person's assessment with an automated one
#[utoipa::path(post, path = "/benchmark/compare", tag = "Assessments", request_body = CompareRequest,
    responses(
        (status = 200, description = "The comparison; no source is analysed", body = Comparison),
        (status = 422, description = "The body is malformed", body = ValidationProblem),
    ),
)]
pub async fn compare(
    State(app): State<App>,
    _: Principal,
    Body(body): Body,
) -> Result<Json<Comparison>> {
    Ok(Json(app.compare(typed::<CompareRequest>(&body)?).await))
}

async fn enqueue(
    app: &App,
    caller: &Principal,
    owner: &str,
    input: Input,
) -> Result<Json<Submitted>> {
    // Read first: once the job is stored, an error would hide its id from the caller.
    let about = app.about(caller).await?;
    Ok(Json(Submitted::new(&submit(app, owner, input).await?, about)))
}

async fn submit(app: &App, owner: &str, input: Input) -> Result<Job> {
    let (component, vuln) = (input.question.component.clone(), input.question.vuln_id.clone());
    let job = app.jobs.submit(owner, input).await?;
    tracing::info!(job_id = %job.id, component, vuln, "accepted");
    Ok(job)
}
