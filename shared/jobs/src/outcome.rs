//! How a job of a batch ended. Each outcome is a record, so one query reads all of a batch.

use domain::Verdict;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::{Key, Write};

use crate::encoding::encode;
use crate::{Job, Result, Status};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub(crate) index: usize,
    pub status: Status,
    pub verdict: Option<Verdict>,
    pub error: Option<String>,
    pub finished_at: Timestamp,
}

pub(crate) fn partition(nonce: &str) -> String {
    format!("outcomes#{nonce}")
}

impl Job {
    /// None unless the job is in a batch and has finished.
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        Some(Outcome {
            index: self.batch.as_ref()?.index,
            status: self.status,
            verdict: self.verdict,
            error: self.failure.as_ref().map(ToString::to_string),
            finished_at: self.finished_at?,
        })
    }

    pub(crate) fn outcome_write(&self) -> Result<Option<Write>> {
        let Some((member, outcome)) = self.batch.as_ref().zip(self.outcome()) else {
            return Ok(None);
        };
        let key = Key::new(partition(&member.nonce), member.index.to_string());
        Ok(Some(Write::put(key, encode(&outcome)?, None)))
    }
}
