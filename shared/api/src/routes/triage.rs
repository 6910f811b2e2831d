//! Every advisory of a project: a job surveys it, and a batch assesses what the job found.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use domain::Question;
use domain::evidence::{Discovery, SnapshotOrigin, Surveyed};
use jiff::Timestamp;
use jobs::{Input, Job, Stage};
use report::export::Format;
use report::triage::{Checked, Scope, Triage};
use report::view::WorkList;
use serde::Deserialize;

use super::exports::{Finished, assessment, finished, format, respond};
use super::results::stored_result;
use crate::App;
use crate::batches::{MAX_ENTRIES, triage_key};
use crate::error::{Error, Problem, Result};
use crate::extract::{OwnJob, Query};
use crate::wire::batch::BatchReport;

/// What is read here of the first stage's output.
#[derive(Deserialize)]
struct Discovered {
    discovery: Discovery,
    survey: Option<Surveyed>,
}

/// Assess every advisory that a job without `vuln_id` found
#[utoipa::path(post, path = "/jobs/{job_id}/triage", tag = "Batches",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The batch; asking again starts nothing new", body = BatchReport),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The job is unfinished, or surveyed nothing", body = Problem),
    ),
)]
pub async fn start_triage(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
) -> Result<Json<BatchReport>> {
    let (survey, whole) = (survey(&app, &job).await?, assessment(&app, &job).await?);
    if survey.ids.len() > MAX_ENTRIES {
        let found = survey.ids.len();
        return Err(Error::conflict(format!(
            "{found} advisories match, and a batch holds {MAX_ENTRIES}; use `agentyzer scan`"
        )));
    }
    let commit = whole.evidence.snapshot.and_then(|snapshot| match snapshot.origin {
        SnapshotOrigin::Commit { commit, .. } => Some(commit),
        SnapshotOrigin::Folder(_) => None,
    });
    // The caller's vector and follow-up were about one flaw.
    let question = Question { commit, cvss_vector: None, follow_up: None, ..whole.question };
    let entry = |id: &domain::VulnId| {
        let question = Question { vuln_id: Some(id.to_string()), ..question.clone() };
        Ok(Input { request: report::dtvp::request(&question), question, binding: None })
    };
    let entries: Vec<jobs::Entry> = survey.ids.iter().map(entry).collect();
    let batch = app.jobs.submit_batch(triage_key(&job), job.id.to_string(), &entries).await?;
    Ok(Json(BatchReport::new(&batch, app.jobs.batch_report(&batch).await?)))
}

/// Read a project's work list
#[utoipa::path(get, path = "/jobs/{job_id}/triage", tag = "Batches",
    params(("job_id" = String, Path), ("format" = Option<String>, Query, description = Format::NAMES)),
    responses(
        (status = 200, description = "The work list; Markdown by default", body = String),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The triage was not started, or is still running", body = Problem),
    ),
)]
pub async fn triage_report(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
    query: Query,
) -> Result<Response> {
    let format = format(&query)?;
    let (triage, at) = triage(&app, &job).await?;
    Ok(respond(&triage, format, at))
}

/// Read a project's work list as the console draws it
#[utoipa::path(get, path = "/jobs/{job_id}/triage/view", tag = "Batches",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The work list", body = WorkList),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The triage was not started, or is still running", body = Problem),
    ),
)]
pub async fn triage_view(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
) -> Result<Json<WorkList>> {
    Ok(Json(WorkList::of(&triage(&app, &job).await?.0)))
}

async fn triage(app: &App, job: &Job) -> Result<(Triage, Timestamp)> {
    let survey = survey(app, job).await?;
    let batch = app.jobs.batch(&triage_key(job)).await?.filter(|it| it.is_of(&job.id.to_string()));
    let batch =
        batch.ok_or_else(|| Error::conflict("There is no triage yet; POST to this route"))?;
    // Posting to this job again would start nothing.
    let remedy = "assess it by its id, or triage the component in a new job";
    let Finished { assessments, missing, at } = finished(app, &batch, remedy).await?;
    let gaps = missing.iter().map(|(_, gap)| gap.clone()).chain(survey.gaps).collect();
    let scope = Scope::Surveyed(Checked { packages: survey.packages, gaps });
    let project = app.jobs.input(job).await?.question.component;
    Ok((Triage::with_missing(&project, assessments, missing, scope), at))
}

async fn survey(app: &App, job: &Job) -> Result<Surveyed> {
    stored_result(app, job).await?;
    match app.jobs.output(job, Stage::DiscoverVuln).await? {
        Some(Discovered { survey: Some(survey), .. }) => Ok(survey),
        Some(Discovered { discovery: Discovery::Failed(gap), .. }) => Err(Error::conflict(gap)),
        _ => Err(Error::conflict("The job surveyed no project; submit one without vuln_id")),
    }
}
