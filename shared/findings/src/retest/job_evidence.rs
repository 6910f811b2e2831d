use jobs::{JobId, Jobs, Stage, Status};
use triage::Concluded;

use super::rules::RetestEvidence;
use crate::Result;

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
