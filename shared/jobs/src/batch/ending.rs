//! Cancelling, deleting and expiring batches.

use std::time::Duration;

use store::records::Write;

use super::{Batch, BatchKey, EntryState, FED};
use crate::persist::{MAX_WRITE_TRIES, back_off};
use crate::upkeep::age;
use crate::{Error, JobId, Jobs, Result};

const DELETES_PER_WRITE: usize = 10;

impl Jobs {
    /// No further entry becomes a job, and the unfinished jobs are cancelled.
    pub async fn cancel_batch(&self, key: &BatchKey) -> Result<()> {
        for tries in 0..MAX_WRITE_TRIES {
            let Some(mut batch) = self.batch(key).await? else { return Ok(()) };
            if batch.fed < batch.accepted {
                (batch.accepted, batch.round) = (batch.fed, batch.round + 1);
                if !self.stores.records.write(vec![batch.save()?]).await? {
                    back_off(tries).await;
                    continue;
                }
            }
            for entry in self.batch_report(&batch).await? {
                if let EntryState::Unfinished(job) = entry.state {
                    self.cancel(&job).await?;
                }
            }
            return Ok(());
        }
        Err(Error::Contended)
    }

    /// Deletes up to `most` jobs of a batch that has ended, and after the last the batch. Gives
    /// whether it is gone.
    pub async fn delete_batch(&self, key: &BatchKey, most: usize) -> Result<bool> {
        let Some(batch) = self.batch(key).await? else { return Ok(true) };
        let ids: Vec<JobId> =
            (0..self.entries(&batch).await?.len()).map(|at| batch.job_id(at)).collect();
        let records =
            self.stores.records.get_all(ids.iter().map(crate::persist::key).collect()).await?;
        let jobs = self.readable(records).await?;
        let is_last_step = jobs.len() <= most;
        for job in jobs.into_iter().take(most) {
            self.cancel_or_delete(job).await?;
        }
        let deletes: Vec<Write> = self.outcomes(&batch).await?.into_iter().map(|it| it.0).collect();
        Ok(is_last_step && self.remove_batch(&batch, &deletes).await?)
    }

    /// Deletes the batches whose last job finished at least `retention` ago.
    pub(crate) async fn expire_batches(&self, retention: Duration) -> Result<()> {
        for batch in self.batches(FED, |batch| age(batch.last_fed_at) >= retention).await? {
            let (deletes, outcomes): (Vec<_>, Vec<_>) =
                self.outcomes(&batch).await?.into_iter().unzip();
            if outcomes.len() == batch.accepted
                && outcomes.iter().all(|outcome| age(outcome.finished_at) >= retention)
            {
                self.remove_batch(&batch, &deletes).await?;
            }
        }
        Ok(())
    }

    /// The batch goes first, so that nobody sees one that lacks some outcomes.
    async fn remove_batch(&self, batch: &Batch, outcomes: &[Write]) -> Result<bool> {
        let Some(revision) = batch.revision else { return Ok(false) };
        let is_gone = self.stores.records.delete(batch.key.record(), revision).await?;
        if is_gone {
            self.stores.blobs.delete(&batch.blob()?).await?;
            for some in outcomes.chunks(DELETES_PER_WRITE) {
                self.stores.records.write(some.to_vec()).await?;
            }
        }
        Ok(is_gone)
    }
}
