//! The batch record.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::BlobKey;
use store::records::{Key, Record, Revision, Write};

use crate::encoding::{decode, encode};
use crate::{BatchKey, Dispatch, Input, JobId, Result, Work};

/// The index partitions of batches that have entries left to dispatch, and of those that have none.
pub(crate) const DISPATCHING: &str = "batches-feeding";
pub(crate) const DISPATCHED: &str = "batches-fed";

/// An assessment's input, or why it was rejected.
pub type Entry = std::result::Result<Input, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub key: BatchKey,
    pub created_at: Timestamp,
    pub(super) updated_at: Timestamp,
    #[serde(rename = "last_fed_at")]
    pub(super) last_dispatched_at: Timestamp,
    /// The digest of the submission, which distinguishes a repeated request from a reused key.
    pub(super) digest: String,
    /// A random part of the keys of the blob, the outcomes and the jobs.
    pub(super) nonce: String,
    /// How many entries are to become jobs. Cancelling lowers it.
    pub(super) accepted: usize,
    /// How many of the accepted entries have become jobs.
    #[serde(rename = "fed")]
    pub(super) dispatched: usize,
    /// Messages of any other round are dropped.
    pub(super) round: u32,
    #[serde(skip)]
    pub(super) revision: Option<Revision>,
}

impl Batch {
    /// Whether the batch was submitted with this digest.
    pub fn is_of(&self, digest: &str) -> bool {
        self.digest == digest
    }

    pub(crate) fn from_record(record: &Record) -> Result<Self> {
        Ok(Self { revision: Some(record.revision), ..decode("a batch", &record.value)? })
    }

    /// The write that stores this batch. If that write conflicts, read the batch again.
    pub(super) fn save(&mut self) -> Result<Write> {
        self.updated_at = Timestamp::now();
        let partition = if self.dispatched < self.accepted { DISPATCHING } else { DISPATCHED };
        let position = format!("{:020}-{}", self.last_dispatched_at.as_microsecond(), self.nonce);
        let record =
            Record::new(self.key.record(), Some(Key::new(partition, position)), encode(self)?);
        let replacing = self.revision.replace(record.revision);
        Ok(Write::Put { record, replacing })
    }

    /// The message that asks for the batch's next entries to be dispatched.
    pub(super) fn message(&self) -> Work {
        Work::Dispatch(Dispatch { batch: self.key.clone(), round: self.round })
    }

    pub(super) fn blob(&self) -> Result<BlobKey> {
        Ok(BlobKey::new(format!("batches/{}.json", self.nonce))?)
    }

    /// The id of an accepted entry's job. The job exists once the entry has been dispatched.
    pub fn job_id(&self, index: usize) -> JobId {
        JobId::of_entry(&self.nonce, index)
    }
}

/// The accepted entries with their indexes, grouped by component and commit.
pub(super) fn in_dispatch_order(entries: &[Entry]) -> Vec<(usize, &Input)> {
    let accepted = entries.iter().enumerate().filter_map(|(i, e)| Some((i, e.as_ref().ok()?)));
    let mut accepted: Vec<_> = accepted.collect();
    accepted.sort_by_key(|&(_, Input { question, .. })| {
        (&question.component, question.commit.as_ref().map(|commit| commit.as_str()))
    });
    accepted
}
