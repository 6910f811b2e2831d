//! Batches: many assessments under one idempotency key.
//!
//! The entries wait in a blob and become jobs a few at a time, so a batch of any size is accepted
//! in three requests and never crowds out a single assessment.

mod ending;
mod feed;
mod outcomes;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::BlobKey;
use store::records::{By, Key, Query, Record, Revision, Write};

use crate::id::random_hex;
use crate::listing::PAGE;
use crate::persist::{decode, encode};
use crate::{Error, Input, JobId, Jobs, Result};

pub use feed::Feed;
pub use outcomes::{EntryReport, EntryState, Outcome};

/// The index partitions of batches that have entries left to feed, and of those that have none.
pub(crate) const FEEDING: &str = "batches-feeding";
pub(crate) const FED: &str = "batches-fed";

/// Each owner has ids of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchKey {
    pub owner: String,
    pub id: String,
}

/// An assessment, or why it was refused.
pub type Entry = std::result::Result<Input, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub key: BatchKey,
    pub created_at: Timestamp,
    updated_at: Timestamp,
    last_fed_at: Timestamp,
    /// Of what was submitted, to tell a repetition from another use of the key.
    digest: String,
    /// Names the blob, the outcomes and the jobs.
    nonce: String,
    /// How many entries are to become jobs. Cancelling lowers it.
    accepted: usize,
    /// How many of the accepted entries have become jobs.
    fed: usize,
    /// Only a message of this round is obeyed.
    round: u32,
    #[serde(skip)]
    revision: Option<Revision>,
}

/// A job's place in its batch.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Member {
    nonce: String,
    index: usize,
}

impl BatchKey {
    /// None unless the id is 1 to 100 letters, digits and `_-.:`, and starts with one of the first two.
    pub fn new(owner: &str, id: &str) -> Option<Self> {
        let plain = |b: u8| b.is_ascii_alphanumeric() || b"_-.:".contains(&b);
        let fits = id.len() <= 100 && id.starts_with(|c: char| c.is_ascii_alphanumeric());
        (fits && id.bytes().all(plain)).then(|| Self { owner: owner.into(), id: id.into() })
    }

    pub fn random(owner: &str) -> Self {
        Self { owner: owner.into(), id: random_hex() }
    }

    fn record(&self) -> Key {
        Key::new(format!("batch#{}#{}", self.id, self.owner), "batch")
    }
}

impl Batch {
    /// Whether it was submitted with this digest.
    pub fn is_of(&self, digest: &str) -> bool {
        self.digest == digest
    }

    pub(crate) fn from_record(record: &Record) -> Result<Self> {
        Ok(Self { revision: Some(record.revision), ..decode("a batch", &record.value)? })
    }

    /// The write that stores this batch as it now is. After it fails, read the batch again.
    fn save(&mut self) -> Result<Write> {
        self.updated_at = Timestamp::now();
        let shelf = if self.fed < self.accepted { FEEDING } else { FED };
        let position = format!("{:020}-{}", self.last_fed_at.as_microsecond(), self.nonce);
        let record = Record::new(self.key.record(), Some(Key::new(shelf, position)), encode(self)?);
        let replacing = self.revision.replace(record.revision);
        Ok(Write::Put { record, replacing })
    }

    fn blob(&self) -> Result<BlobKey> {
        Ok(BlobKey::new(format!("batches/{}.json", self.nonce))?)
    }

    /// Of an accepted entry. The job exists once the entry's turn has come.
    pub fn job_id(&self, index: usize) -> JobId {
        JobId::of_entry(&self.nonce, index)
    }
}

impl Jobs {
    /// Once this returns, every accepted entry will be run, once, however often it is submitted.
    pub async fn submit_batch(
        &self,
        key: BatchKey,
        digest: String,
        entries: &[Entry],
    ) -> Result<Batch> {
        let now = Timestamp::now();
        let mut batch = Batch {
            key,
            created_at: now,
            updated_at: now,
            last_fed_at: now,
            digest,
            nonce: random_hex(),
            accepted: entries.iter().flatten().count(),
            fed: 0,
            round: 0,
            revision: None,
        };
        let mut earlier = self.batch(&batch.key).await?;
        if earlier.is_none() {
            self.stores.blobs.put(&batch.blob()?, encode(&entries)?).await?;
            if self.stores.records.write(vec![batch.save()?]).await? {
                if let Err(error) = self.send_feed(&batch, Duration::ZERO).await {
                    tracing::warn!(batch = batch.key.id, "it waits for the next repair: {error}");
                }
                return Ok(batch);
            }
            earlier = self.batch(&batch.key).await?;
            // It is this very batch if the write landed and only its reply was lost.
            if earlier.as_ref().is_none_or(|earlier| earlier.nonce != batch.nonce) {
                self.stores.blobs.delete(&batch.blob()?).await?;
            }
        }
        match earlier {
            Some(earlier) if earlier.digest == batch.digest => Ok(earlier),
            Some(_) => Err(Error::KeyReused(batch.key.id)),
            None => Err(Error::Contended),
        }
    }

    pub async fn batch(&self, key: &BatchKey) -> Result<Option<Batch>> {
        self.stores.records.get(&key.record()).await?.as_ref().map(Batch::from_record).transpose()
    }

    async fn entries(&self, batch: &Batch) -> Result<Vec<Entry>> {
        let key = batch.blob()?;
        let bytes = self.stores.blobs.get(&key).await?;
        decode("a batch's entries", &bytes.ok_or_else(|| Error::damaged(key, "it is missing"))?)
    }

    /// A shelf's batches, least recently fed first, for as long as they are `wanted`.
    async fn batches(&self, shelf: &str, wanted: impl Fn(&Batch) -> bool) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        let mut query = Query::new(By::Index, shelf, PAGE);
        loop {
            let page = self.stores.records.list(&query).await?;
            for record in page.records {
                match Batch::from_record(&record) {
                    Ok(batch) if wanted(&batch) => batches.push(batch),
                    Ok(_) => return Ok(batches),
                    Err(Error::Damaged { .. }) => self.set_aside(record).await?,
                    Err(error) => tracing::warn!("{error}"),
                }
            }
            query.after = page.next;
            if query.after.is_none() {
                return Ok(batches);
            }
        }
    }
}

/// The accepted entries with their indexes, those of one commit side by side.
fn in_feeding_order(entries: &[Entry]) -> Vec<(usize, &Input)> {
    let accepted = entries.iter().enumerate().filter_map(|(i, e)| Some((i, e.as_ref().ok()?)));
    let mut accepted: Vec<_> = accepted.collect();
    accepted.sort_by_key(|&(_, Input { question, .. })| {
        (&question.component, question.commit.as_ref().map(|commit| commit.as_str()))
    });
    accepted
}
