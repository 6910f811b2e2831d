//! Periodic and start-up work: repairs and retention.

use std::time::Duration;

use jiff::Timestamp;
use store::records::{By, Query};

use crate::listing::PAGE;
use crate::persist::{Edit, FINISHED};
use crate::{Job, Jobs, Result, Status};

/// Keeps apart jobs that were running during repeated crashes, so that the one to blame does not
/// use up the others' attempts.
const QUARANTINE: Duration = Duration::from_secs(5);

impl Jobs {
    /// Resumes every unfinished job at once, and returns how many there are. Only for a process
    /// that knows all earlier workers to be dead.
    pub async fn take_over(&self) -> Result<u32> {
        let mut delay = Duration::ZERO;
        for job in self.with_status(Status::Running, usize::MAX).await? {
            let suspect = job.stages.values().any(|s| s.lease.is_some() && s.attempts > 1);
            let wait = if suspect { delay } else { Duration::ZERO };
            delay += QUARANTINE * u32::from(suspect);
            let until = Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MIN);
            let change = |job: &mut Job| {
                let leases = job.stages.values_mut().filter_map(|state| state.lease.as_mut());
                leases.for_each(|lease| lease.until = until);
                Edit::Save(())
            };
            if let Some((job, ())) = self.update(job, change).await? {
                self.send(&job.id, job.plan()[0], wait).await?;
            }
        }
        self.start_waiting().await?;
        self.resume_batches(Duration::ZERO).await?;
        self.resume_errands(true).await?;
        let counts = self.counts(None).await?;
        Ok(counts.of(Status::Pending) + counts.of(Status::Running))
    }

    /// Repairs and expires. Call it every minute or so.
    pub async fn keep_up(&self, retention: Duration) -> Result<()> {
        self.repair().await?;
        let expired = self.expire(retention).await?;
        if expired > 0 {
            tracing::info!(expired, "deleted old jobs");
        }
        Ok(())
    }

    /// Sends messages for jobs that could move but have stood still for a lease's time, as after a
    /// crash between storing a job and sending its first message.
    pub async fn repair(&self) -> Result<()> {
        let running = self.with_status(Status::Running, usize::MAX).await?;
        for job in running.into_iter().chain(self.startable().await?) {
            if age(job.updated_at) >= self.policy.lease {
                self.send_now(&job.id, job.claimable()).await?;
            }
        }
        self.resume_errands(false).await?;
        self.resume_batches(self.policy.lease).await
    }

    /// Deletes the jobs that finished at least `retention` ago, and returns how many.
    pub async fn expire(&self, retention: Duration) -> Result<usize> {
        self.expire_batches(retention).await?;
        self.expire_damaged(retention).await?;
        let mut deleted = 0;
        let mut query = Query::new(By::Index, FINISHED, PAGE);
        loop {
            let page = self.stores.records.list(&query).await?;
            for job in self.readable(page.records).await? {
                if job.finished_at.is_none_or(|finished| age(finished) < retention) {
                    return Ok(deleted);
                }
                self.update(job, |_| Edit::Remove(())).await?;
                deleted += 1;
            }
            query.after = page.next;
            if query.after.is_none() {
                return Ok(deleted);
            }
        }
    }
}

pub(crate) fn age(moment: Timestamp) -> Duration {
    Timestamp::now().duration_since(moment).try_into().unwrap_or_default()
}
