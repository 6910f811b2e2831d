//! Cancelling, deleting and expiring batches.

use std::time::Duration;

use store::records::{MAX_WRITES, Record, Write};

use super::batches::Batches;
use super::record::{Batch, DISPATCHED};
use super::report::EntryState;
use crate::time::age;
use crate::{BatchKey, Error, JobId, Result, job_record};

impl Batches<'_> {
    /// Stops dispatching entries, and cancels the unfinished jobs.
    pub async fn cancel(self, key: &BatchKey) -> Result<()> {
        let stop_dispatch = |record: Option<Record>| {
            let mut batch = record.as_ref().map(Batch::from_record).transpose()?;
            let mut writes = Vec::new();
            if let Some(batch) = batch.as_mut().filter(|it| it.dispatched < it.accepted) {
                (batch.accepted, batch.round) = (batch.dispatched, batch.round + 1);
                writes.push(batch.save()?);
            }
            Ok::<_, Error>((batch, writes))
        };
        let batch = self.jobs.records().update(&key.record(), stop_dispatch).await?;
        let Some(batch) = batch else { return Ok(()) };
        for entry in self.report(&batch).await? {
            if let EntryState::Unfinished(job) = entry.state {
                self.jobs.cancel(&job).await?;
            }
        }
        Ok(())
    }

    /// Deletes up to `most` jobs of a finished batch, and the batch itself after its last job.
    /// Returns whether the batch is deleted.
    pub async fn delete(self, key: &BatchKey, most: usize) -> Result<bool> {
        let Some(batch) = self.get(key).await? else { return Ok(true) };
        let ids: Vec<JobId> =
            (0..self.entries(&batch).await?.len()).map(|at| batch.job_id(at)).collect();
        let records =
            self.jobs.records().get_all(ids.iter().map(job_record::key).collect()).await?;
        let jobs = self.jobs.readable(records).await?;
        let is_last_step = jobs.len() <= most;
        for job in jobs.into_iter().take(most) {
            self.jobs.cancel_or_delete(job).await?;
        }
        let deletes: Vec<Write> = self.outcomes(&batch).await?.into_iter().map(|it| it.0).collect();
        Ok(is_last_step && self.remove(&batch, &deletes).await?)
    }

    /// Deletes the batches whose last job finished at least `retention` ago.
    pub(crate) async fn expire(self, retention: Duration) -> Result<()> {
        for batch in
            self.take_while(DISPATCHED, |batch| age(batch.last_dispatched_at) >= retention).await?
        {
            let (deletes, outcomes): (Vec<_>, Vec<_>) =
                self.outcomes(&batch).await?.into_iter().unzip();
            if outcomes.len() == batch.accepted
                && outcomes.iter().all(|outcome| age(outcome.finished_at) >= retention)
            {
                self.remove(&batch, &deletes).await?;
            }
        }
        Ok(())
    }

    /// Deletes the batch before its outcomes, so that no reader sees a batch with outcomes missing.
    async fn remove(self, batch: &Batch, outcomes: &[Write]) -> Result<bool> {
        let Some(revision) = batch.revision else { return Ok(false) };
        let is_gone = self.jobs.records().delete(batch.key.record(), revision).await?;
        if is_gone {
            self.jobs.stores.blobs.delete(&batch.blob()?).await?;
            for some in outcomes.chunks(MAX_WRITES) {
                self.jobs.records().write(some.to_vec()).await?;
            }
        }
        Ok(is_gone)
    }
}
