//! Periodic and start-up work: crash recovery and retention.

use std::time::Duration;

use jiff::Timestamp;
use store::records::{By, Query, Record};

use crate::batch::{DISPATCHED, DISPATCHING};
use crate::counters::counts_key;
use crate::encoding::decode;
use crate::error::unless_damaged;
use crate::job_record::{FINISHED, status_partition};
use crate::job_store::Edit;
use crate::quarantine::name;
use crate::time::age;
use crate::{Batch, Counts, Job, Jobs, Result, Status, background};

const PAGE_SIZE: usize = 100;
/// The delay between restarts of jobs that were running during repeated crashes, so that the job
/// that causes them does not use up the others' attempts.
const CRASH_STAGGER: Duration = Duration::from_secs(5);

/// Recovers after crashes, and deletes old data.
#[derive(Clone, Copy)]
pub struct Maintenance<'a> {
    jobs: &'a Jobs,
}

impl Jobs {
    pub fn maintenance(&self) -> Maintenance<'_> {
        Maintenance { jobs: self }
    }
}

impl Maintenance<'_> {
    /// Resumes every unfinished job, and returns their number. Call it only when all earlier
    /// workers are known to be dead.
    pub async fn recover_jobs(self) -> Result<u32> {
        let mut delay = Duration::ZERO;
        for job in self.jobs.with_status(Status::Running, usize::MAX).await? {
            let suspect = job.stages.values().any(|s| s.lease.is_some() && s.attempts > 1);
            let wait = if suspect { delay } else { Duration::ZERO };
            delay += CRASH_STAGGER * u32::from(suspect);
            let until = Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MIN);
            let change = |job: &mut Job| {
                let leases = job.stages.values_mut().filter_map(|state| state.lease.as_mut());
                leases.for_each(|lease| lease.until = until);
                Edit::Save(())
            };
            if let Some((job, ())) = self.jobs.update(job, change).await? {
                self.jobs.sender.send(&job.id, job.plan()[0], wait).await?;
            }
        }
        self.jobs.start_waiting(&self.jobs.sender).await?;
        self.jobs.batches().resume(Duration::ZERO).await?;
        self.jobs.tasks().resume(true).await?;
        let counts = self.jobs.counts(None).await?;
        Ok(counts.of(Status::Pending) + counts.of(Status::Running))
    }

    /// Repairs stalled work and deletes expired data. Call it about once a minute.
    pub async fn run(self, retention: Duration) -> Result<()> {
        self.repair().await?;
        let expired = self.expire(retention).await?;
        if expired > 0 {
            tracing::info!(expired, "deleted old jobs");
        }
        Ok(())
    }

    /// Sends messages for work that is ready but has not changed for the duration of a lease, as
    /// after a crash between storing a job and sending its first message.
    pub async fn repair(self) -> Result<()> {
        let running = self.jobs.with_status(Status::Running, usize::MAX).await?;
        for job in running.into_iter().chain(self.jobs.startable().await?) {
            if age(job.updated_at) >= self.jobs.policy.lease {
                self.jobs.sender.send_now(&job.id, job.ready_stages()).await?;
            }
        }
        self.jobs.tasks().resume(false).await?;
        self.jobs.batches().resume(self.jobs.policy.lease).await
    }

    /// Deletes the jobs that finished at least `retention` ago, and returns how many.
    pub async fn expire(self, retention: Duration) -> Result<usize> {
        self.jobs.batches().expire(retention).await?;
        self.jobs.quarantine().expire(retention).await?;
        let mut deleted = 0;
        let mut pages = self.jobs.records().pages(Query::new(By::Index, FINISHED, PAGE_SIZE));
        while let Some(page) = pages.next_page().await? {
            for job in self.jobs.readable(page).await? {
                if job.finished_at.is_none_or(|finished| age(finished) < retention) {
                    return Ok(deleted);
                }
                self.jobs.update(job, |_| Edit::Remove(())).await?;
                deleted += 1;
            }
        }
        Ok(deleted)
    }

    /// The names of the damaged records that are not in quarantine yet. Read-only.
    pub async fn find_damaged_records(self) -> Result<Vec<String>> {
        type Check = fn(&Record) -> Result<()>;
        let job: Check = |it| Job::from_record(it).map(drop);
        let batch: Check = |it| Batch::from_record(it).map(drop);
        let counts = counts_key(None).partition;
        let lists: [(By, &str, Check); 7] = [
            (By::Key, &counts, |it| decode::<Counts>("", &it.value).map(drop)),
            (By::Key, background::PARTITION, |it| {
                decode::<background::TaskRecord>("", &it.value).map(drop)
            }),
            (By::Index, status_partition(Status::Pending), job),
            (By::Index, status_partition(Status::Running), job),
            (By::Index, FINISHED, job),
            (By::Index, DISPATCHING, batch),
            (By::Index, DISPATCHED, batch),
        ];
        let mut names = Vec::new();
        for (by, partition, check) in lists {
            for record in self.jobs.records().list_all(by, partition).await? {
                names.extend(unless_damaged(check(&record))?.is_none().then(|| name(&record.key)));
            }
        }
        Ok(names)
    }
}
