//! The jobs that assess advisories for a retest or a triage.

use domain::Question;
use jobs::{Entry, Input, JobId, Jobs, Stage, Status};
use triage::Concluded;

use crate::Result;
use crate::retest::RetestEvidence;

/// A batch's entries, which ask `question` about each advisory.
pub(crate) fn batch_entries(question: &Question, advisories: &[impl ToString]) -> Vec<Entry> {
    let entry = |id: String| {
        let question = Question { vuln_id: Some(id), ..question.clone() };
        Ok(Input { request: report::dtvp::request(&question), question, binding: None })
    };
    advisories.iter().map(ToString::to_string).map(entry).collect()
}

/// Copies the evidence out of a finished job.
pub(crate) async fn job_evidence(jobs: &Jobs, id: &JobId) -> Result<RetestEvidence> {
    let lost = || RetestEvidence::failure("job_cancelled", "Its job was cancelled or deleted");
    let job = match jobs.get(id).await? {
        Some(job) if job.status == Status::Completed => job,
        job => {
            let failure = job.and_then(|job| job.failure);
            return Ok(failure.map_or_else(lost, |it| RetestEvidence::failure("job_failed", it)));
        }
    };
    let question = jobs.input(&job).await?.question;
    let concluded: Option<Concluded> = jobs.output(&job, Stage::AggregateVerdict).await?;
    Ok(concluded.and_then(|it| it.restore(question)).map_or_else(lost, RetestEvidence::from))
}
