//! A triage as it is stored and shown.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jobs::BatchKey;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::table::Row;

pub(super) const REQUEST: &str = "request";
/// A triage's batch has this prefix and the triage's id as its id.
pub const BATCH_PREFIX: &str = "triage-";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TriageRun {
    /// Also the id of the job that surveys the component.
    pub id: String,
    pub component: String,
    pub status: TriageStatus,
    /// Why the triage failed.
    #[schema(required)]
    pub error: Option<String>,
    /// How many advisories match. Null until the survey has ended.
    #[schema(required)]
    pub advisories: Option<usize>,
    pub assessed: usize,
    pub created_at: Timestamp,
    #[schema(required)]
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TriageStatus {
    Surveying,
    Assessing,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TriageRecord {
    pub owner: String,
    pub run: TriageRun,
    /// Keyed by the advisory's index in the survey.
    pub outcomes: BTreeMap<usize, Outcome>,
    /// The triage is hidden, and a background task is deleting it.
    pub deleted: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    /// The result is in a blob.
    #[serde(rename = "kept")]
    Saved,
    /// The job read different files than the survey did.
    SourceChanged,
    Lost,
}

impl TriageRecord {
    pub(super) fn is_running(&self) -> bool {
        matches!(self.run.status, TriageStatus::Surveying | TriageStatus::Assessing)
    }

    pub(super) fn finish(&mut self, status: TriageStatus) {
        if self.is_running() {
            (self.run.status, self.run.finished_at) = (status, Some(Timestamp::now()));
        }
    }

    pub(super) fn batch(&self) -> BatchKey {
        batch_key(&self.owner, &self.run.id)
    }
}

/// A triage belongs to its survey's owner, whoever started it.
pub fn batch_key(owner: &str, triage: &str) -> BatchKey {
    BatchKey { owner: owner.to_owned(), id: format!("{BATCH_PREFIX}{triage}") }
}

impl Row for TriageRecord {
    const PARTITION: &str = "triages";
    const NOUN: &str = "Triage";

    fn id(&self) -> &str {
        &self.run.id
    }
}
