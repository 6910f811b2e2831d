//! Submitting and reading batches.

use std::time::Duration;

use jiff::Timestamp;
use store::records::{By, Query};

use super::record::{Batch, Entry};
use crate::encoding::{decode, encode};
use crate::id::random_hex;
use crate::{BatchKey, Error, Jobs, Result};

const PAGE_SIZE: usize = 100;

/// The operations on batches.
#[derive(Clone, Copy)]
pub struct Batches<'a> {
    pub(super) jobs: &'a Jobs,
}

impl Jobs {
    pub fn batches(&self) -> Batches<'_> {
        Batches { jobs: self }
    }
}

impl Batches<'_> {
    /// Idempotent. Once this returns, every accepted entry will run exactly once.
    pub async fn submit(self, key: BatchKey, digest: String, entries: &[Entry]) -> Result<Batch> {
        let now = Timestamp::now();
        let mut batch = Batch {
            key,
            created_at: now,
            updated_at: now,
            last_dispatched_at: now,
            digest,
            nonce: random_hex(),
            accepted: entries.iter().flatten().count(),
            dispatched: 0,
            round: 0,
            revision: None,
        };
        let mut earlier = self.get(&batch.key).await?;
        if earlier.is_none() {
            self.jobs.stores.blobs.put(&batch.blob()?, encode(&entries)?).await?;
            if self.jobs.records().write(vec![batch.save()?]).await? {
                if let Err(error) = self.jobs.sender.post(batch.message(), Duration::ZERO).await {
                    tracing::warn!(
                        batch = batch.key.id,
                        "the batch waits for the next maintenance run: {error}"
                    );
                }
                return Ok(batch);
            }
            earlier = self.get(&batch.key).await?;
            // The stored batch is this one if the write succeeded and only its reply was lost.
            if earlier.as_ref().is_none_or(|earlier| earlier.nonce != batch.nonce) {
                self.jobs.stores.blobs.delete(&batch.blob()?).await?;
            }
        }
        match earlier {
            Some(earlier) if earlier.digest == batch.digest => Ok(earlier),
            Some(_) => Err(Error::KeyReused(batch.key.id)),
            None => Err(store::Error::Contended.into()),
        }
    }

    pub async fn get(self, key: &BatchKey) -> Result<Option<Batch>> {
        let record = self.jobs.records().get(&key.record()).await?;
        record.as_ref().map(Batch::from_record).transpose()
    }

    pub(super) async fn entries(self, batch: &Batch) -> Result<Vec<Entry>> {
        let key = batch.blob()?;
        let bytes = self.jobs.stores.blobs.get(&key).await?;
        decode("a batch's entries", &bytes.ok_or_else(|| Error::damaged(key, "it is missing"))?)
    }

    /// The batches of an index partition, least recently dispatched first, while they are `wanted`.
    pub(super) async fn take_while(
        self,
        partition: &str,
        wanted: impl Fn(&Batch) -> bool,
    ) -> Result<Vec<Batch>> {
        let mut batches = Vec::new();
        let mut pages = self.jobs.records().pages(Query::new(By::Index, partition, PAGE_SIZE));
        while let Some(page) = pages.next_page().await? {
            for record in page {
                match Batch::from_record(&record) {
                    Ok(batch) if wanted(&batch) => batches.push(batch),
                    Ok(_) => return Ok(batches),
                    Err(Error::Damaged { .. }) => self.jobs.quarantine().add(record).await?,
                    Err(error) => tracing::warn!("{error}"),
                }
            }
        }
        Ok(batches)
    }
}
