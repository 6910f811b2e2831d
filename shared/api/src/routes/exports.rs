//! Finished work in the formats of `scan`.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use domain::{Gap, GapKind};
use jiff::Timestamp;
use jobs::{Batch, EntryState, Job, Stage, Status};
use report::export::{self, Format, Issue};
use report::triage::{Scope, Triage};
use report::view::View;
use report::{Assessment, Concluded};

use super::results::stored_result;
use crate::App;
use crate::error::{Error, Problem, Result};
use crate::extract::{OwnBatch, OwnJob, Query};

/// Read a finished batch as one report
#[utoipa::path(get, path = "/batches/{batch_id}/report", tag = "Batches",
    params(("batch_id" = String, Path), ("format" = Option<String>, Query, description = Format::NAMES)),
    responses(
        (status = 200, description = "The report; Markdown by default", body = String),
        (status = 404, description = "The caller has no such batch", body = Problem),
        (status = 409, description = "The batch is still running", body = Problem),
    ),
)]
pub async fn batch_report(
    State(app): State<App>,
    OwnBatch(batch): OwnBatch,
    query: Query,
) -> Result<Response> {
    let format = format(&query)?;
    let (assessments, gaps, at) = finished(&app, &batch).await?;
    let project = assessments.first().map(|it| it.question.component.clone());
    let is_one = |name: &String| assessments.iter().all(|it| it.question.component == *name);
    let project = project.filter(is_one);
    if project.is_none()
        && matches!(format, Format::CycloneDx | Format::OpenVex | Format::Csaf | Format::Sarif)
    {
        return Err(Error::conflict(
            "This format speaks of one project, and the batch does not; submit one for each component",
        ));
    }
    let mut triage =
        Triage::new(&project.unwrap_or(batch.key.id), assessments, Scope::Reported(Vec::new()));
    triage.notes = gaps.iter().map(|gap| format!("Not assessed: {gap}.")).collect();
    Ok(respond(&triage, format, at))
}

/// Read a job's result as the console draws it
#[utoipa::path(get, path = "/jobs/{job_id}/view", tag = "Results",
    params(("job_id" = String, Path)),
    responses(
        (status = 200, description = "The result, with the source along its path", body = View),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The job has no result", body = Problem),
    ),
)]
pub async fn view(State(app): State<App>, OwnJob(_caller, job): OwnJob) -> Result<Json<View>> {
    Ok(Json(View::of(&assessment(&app, &job).await?)))
}

pub async fn of_job(app: &App, job: &Job, format: Format) -> Result<Response> {
    let assessment = assessment(app, job).await?;
    let triage =
        Triage::new(&assessment.question.component.clone(), vec![assessment], Scope::Named);
    Ok(respond(&triage, format, job.finished_at.unwrap_or(job.updated_at)))
}

pub fn format(query: &Query) -> Result<Format> {
    let format = query.parsed("format", Format::NAMES, |text| text.parse().ok())?;
    Ok(format.unwrap_or(Format::Markdown))
}

pub fn respond(triage: &Triage, format: Format, at: Timestamp) -> Response {
    let text = export::render(triage, format, Issue { at, colour: false });
    ([(header::CONTENT_TYPE, format.media_type())], text).into_response()
}

pub async fn assessment(app: &App, job: &Job) -> Result<Assessment> {
    if job.status != Status::Completed {
        stored_result(app, job).await?;
    }
    let question = app.jobs.input(job).await?.question;
    let concluded: Option<Concluded> = app.jobs.output(job, Stage::AggregateVerdict).await?;
    concluded.and_then(|concluded| concluded.restore(question)).ok_or_else(|| {
        Error::conflict("The job kept no evidence for this format; submit the assessment again")
    })
}

/// The results, a gap for each entry without one, and when the last ended.
pub async fn finished(app: &App, batch: &Batch) -> Result<(Vec<Assessment>, Vec<Gap>, Timestamp)> {
    let reports = app.jobs.batch_report(batch).await?;
    if reports.iter().any(|it| matches!(it.state, EntryState::Waiting | EntryState::Unfinished(_)))
    {
        return Err(Error::conflict("The batch is still running; ask again when it has finished"));
    }
    let (mut assessments, mut gaps, mut at) = (Vec::new(), Vec::new(), batch.created_at);
    for (index, report) in reports.into_iter().enumerate() {
        let mut job = None;
        if let EntryState::Finished(id, outcome) = report.state {
            at = at.max(outcome.finished_at);
            job = app.jobs.get(&id).await?.filter(|job| job.status == Status::Completed);
        }
        match job {
            Some(job) => assessments.push(assessment(app, &job).await?),
            None => gaps.push(Gap::new(
                GapKind::AnalysisLimit,
                report.vuln_id.unwrap_or_else(|| format!("entry {index}")),
                "it was rejected, failed, or was cancelled or deleted",
                "submit it again",
            )),
        }
    }
    Ok((assessments, gaps, at))
}
