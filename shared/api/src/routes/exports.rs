//! Finished jobs and batches in the output formats of `scan`.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use domain::{Gap, GapKind, Question};
use jiff::Timestamp;
use jobs::{Batch, EntryState, Job, Stage, Status};
use report::export::{self, Format, RenderOptions};
use report::view::View;
use triage::{Assessment, Concluded};
use triage::{Scope, Triage};

use super::results::{parse_result, stored_result};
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
    let Finished { assessments, mut missing, at } = finished(&app, &batch).await?;
    let asked = assessments.iter().map(|it| &it.question).chain(missing.iter().map(|it| &it.0));
    let mut components = asked.map(|it| &it.component).filter(|name| !name.is_empty());
    let project = components.next().filter(|&first| components.all(|it| it == first)).cloned();
    if project.is_none()
        && matches!(format, Format::CycloneDx | Format::OpenVex | Format::Csaf | Format::Sarif)
    {
        return Err(Error::conflict(
            "This format covers one project, and the batch has several or none; submit one for each component",
        ));
    }
    let project = project.unwrap_or(batch.key.id);
    for (rejected, _) in missing.iter_mut().filter(|it| it.0.component.is_empty()) {
        rejected.component.clone_from(&project);
    }
    let notes = missing.iter().map(|(_, gap)| format!("Not assessed: {gap}.")).collect();
    let mut triage =
        Triage::with_missing(&project, assessments, missing, Scope::Reported(Vec::new()));
    triage.notes = notes;
    Ok(respond(&triage, format, at))
}

/// Read a job's result as Markdown, HTML, VEX or SARIF
#[utoipa::path(get, path = "/jobs/{job_id}/report", tag = "Results", operation_id = "report",
    params(("job_id" = String, Path), ("format" = Option<String>, Query, description = Format::NAMES)),
    responses(
        (status = 200, description = "The report", body = String, content_type = "text/markdown"),
        (status = 404, description = "No such job", body = Problem),
        (status = 409, description = "The job has no result", body = Problem),
    ),
)]
pub async fn job_report(
    State(app): State<App>,
    OwnJob(_caller, job): OwnJob,
    query: Query,
) -> Result<Response> {
    let format = format(&query)?;
    if format != Format::Markdown {
        return of_job(&app, &job, format).await;
    }
    let text = parse_result(&stored_result(&app, &job).await?)?
        .assessment
        .report_markdown
        .unwrap_or_default();
    Ok(([(header::CONTENT_TYPE, "text/markdown; charset=utf-8")], text).into_response())
}

/// Read a job's result in the form that the console shows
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

async fn of_job(app: &App, job: &Job, format: Format) -> Result<Response> {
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
    let text = export::render(triage, format, &RenderOptions { at, ..RenderOptions::default() });
    ([(header::CONTENT_TYPE, format.media_type())], text).into_response()
}

async fn assessment(app: &App, job: &Job) -> Result<Assessment> {
    if job.status != Status::Completed {
        stored_result(app, job).await?;
    }
    let question = app.jobs.input(job).await?.question;
    let concluded: Option<Concluded> = app.jobs.output(job, Stage::AggregateVerdict).await?;
    concluded.and_then(|concluded| concluded.restore(question)).ok_or_else(|| {
        Error::conflict("The job kept no evidence for this format; submit the assessment again")
    })
}

struct Finished {
    assessments: Vec<Assessment>,
    /// The entries without a result. A rejected one names no component.
    missing: Vec<(Question, Gap)>,
    /// When the last entry ended.
    at: Timestamp,
}

async fn finished(app: &App, batch: &Batch) -> Result<Finished> {
    let reports = app.jobs.batches().report(batch).await?;
    if reports.iter().any(|it| matches!(it.state, EntryState::Waiting | EntryState::Unfinished(_)))
    {
        return Err(Error::conflict("The batch is still running; ask again when it has finished"));
    }
    let (mut assessments, mut missing, mut at) = (Vec::new(), Vec::new(), batch.created_at);
    for (index, report) in reports.into_iter().enumerate() {
        let mut job = None;
        if let EntryState::Finished(id, outcome) = report.state {
            at = at.max(outcome.finished_at);
            job = app.jobs.get(&id).await?.filter(|job| job.status == Status::Completed);
        }
        if let Some(job) = job {
            assessments.push(assessment(app, &job).await?);
            continue;
        }
        let subject = report.vuln_id.clone().unwrap_or_else(|| format!("entry {index}"));
        let cause = "it was rejected, failed, or was cancelled or deleted";
        let remedy = "submit it again in a new batch";
        let component = report.component.unwrap_or_default();
        let question = Question { component, vuln_id: report.vuln_id, ..Question::default() };
        missing.push((question, Gap::new(GapKind::AnalysisLimit, subject, cause, remedy)));
    }
    Ok(Finished { assessments, missing, at })
}
