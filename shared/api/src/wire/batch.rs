//! Many assessments under one idempotency key.

use jobs::{Batch, EntryReport, EntryState, Status};
use report::dtvp::Verdict;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::job::stamp;
use super::request::AssessRequest;

#[derive(Deserialize, ToSchema)]
pub struct BatchRequest {
    /// Becomes the batch's id. Sending the same batch again starts nothing new.
    #[schema(example = "nightly-2026-01-31", pattern = "^[A-Za-z0-9][A-Za-z0-9_.:-]{0,99}$")]
    pub idempotency_key: Option<String>,
    /// Bodies of `/assess`. One that is malformed is reported, and the others run.
    #[schema(value_type = Vec<AssessRequest>, min_items = 1, max_items = 5000)]
    pub assessments: Vec<Value>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BatchReport {
    pub batch_id: String,
    /// `running`, or `finished` once no entry is pending.
    status: String,
    poll_url: String,
    #[schema(format = DateTime)]
    created_at: String,
    pub counts: EntryCounts,
    /// In the order of submission.
    pub entries: Vec<BatchEntry>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EntryCounts {
    pub total: usize,
    pub pending: usize,
    pub completed: usize,
    pub failed: usize,
    pub cancelled: usize,
    pub rejected: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BatchEntry {
    pub index: usize,
    pub component_name: Option<String>,
    pub vuln_id: Option<String>,
    pub status: EntryStatus,
    /// Null until the entry has been dispatched as a job.
    pub job_id: Option<String>,
    pub verdict: Option<Verdict>,
    pub error: Option<String>,
}

/// `pending` lasts until the entry's job has finished.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryStatus {
    Pending,
    Completed,
    Failed,
    Cancelled,
    Rejected,
}

impl BatchReport {
    pub fn new(batch: &Batch, reports: Vec<EntryReport>) -> Self {
        let entries: Vec<_> = reports.into_iter().enumerate().map(BatchEntry::new).collect();
        let count = |status| entries.iter().filter(|entry| entry.status == status).count();
        let counts = EntryCounts {
            total: entries.len(),
            pending: count(EntryStatus::Pending),
            completed: count(EntryStatus::Completed),
            failed: count(EntryStatus::Failed),
            cancelled: count(EntryStatus::Cancelled),
            rejected: count(EntryStatus::Rejected),
        };
        Self {
            batch_id: batch.key.id.clone(),
            status: if counts.pending == 0 { "finished" } else { "running" }.into(),
            poll_url: format!("/batches/{}", batch.key.id),
            created_at: stamp(batch.created_at),
            counts,
            entries,
        }
    }
}

impl BatchEntry {
    fn new((index, report): (usize, EntryReport)) -> Self {
        let (status, job, verdict, error) = match report.state {
            EntryState::Rejected(why) => (EntryStatus::Rejected, None, None, Some(why)),
            EntryState::Waiting => (EntryStatus::Pending, None, None, None),
            EntryState::Unfinished(job) => (EntryStatus::Pending, Some(job), None, None),
            EntryState::Finished(job, outcome) => {
                let status = match outcome.status {
                    Status::Completed => EntryStatus::Completed,
                    Status::Cancelled => EntryStatus::Cancelled,
                    Status::Failed => EntryStatus::Failed,
                    Status::Pending | Status::Running => EntryStatus::Pending,
                };
                (status, Some(job), outcome.verdict, outcome.error)
            }
        };
        Self {
            index,
            component_name: report.component,
            vuln_id: report.vuln_id,
            status,
            job_id: job.map(|job| job.to_string()),
            verdict: verdict.map(Verdict::from),
            error,
        }
    }
}
