//! Reading jobs, and changing them by conditional writes.

use jiff::Timestamp;
use store::records::{By, Query, Record, Write};
use store::{ConflictRetry, Locks, Records, Stores};

use crate::counters::JobCounters;
use crate::job_record::{key, status_partition};
use crate::message::Sender;
use crate::{Counts, Error, Job, JobId, Message, Policy, Quarantine, Result, Status};

/// Large, because each request waits behind all other users of the store.
const QUEUE_PAGE_SIZE: usize = 1_000;

/// The stored jobs, and the entry point to the other parts of this crate. Cheap to clone.
#[derive(Clone)]
pub struct Jobs {
    pub(crate) stores: Stores,
    pub(crate) policy: Policy,
    pub(crate) counters: JobCounters,
    pub(crate) sender: Sender,
}

/// What [`Jobs::update`] does with the job after a change.
pub(crate) enum Edit<T> {
    Keep(T),
    Save(T),
    Remove(T),
}

impl Jobs {
    pub fn new(stores: Stores, policy: Policy) -> Self {
        let counters = JobCounters::new(stores.records.clone(), policy);
        Self { sender: Sender::new(stores.queue.clone()), stores, policy, counters }
    }

    /// The handle for working on a message. None at the hop limit: dropping the message stops a
    /// loop, and the next maintenance run resumes any real work.
    pub fn for_message(&self, message: &Message) -> Option<Self> {
        Some(Self { sender: self.sender.after(message)?, ..self.clone() })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn stores(&self) -> &Stores {
        &self.stores
    }

    pub(crate) fn records(&self) -> &(dyn Records + 'static) {
        &*self.stores.records
    }

    pub fn locks(&self) -> Locks {
        Locks { records: self.stores.records.clone(), lease: self.policy.lease }
    }

    pub fn quarantine(&self) -> Quarantine<'_> {
        Quarantine(&self.stores.records)
    }

    /// One owner's counts, or with None the total.
    pub async fn counts(&self, owner: Option<&str>) -> Result<Counts> {
        self.counters.counts(owner).await
    }

    pub async fn get(&self, id: &JobId) -> Result<Option<Job>> {
        self.stores.records.get(&key(id)).await?.as_ref().map(Job::from_record).transpose()
    }

    /// Up to `limit` jobs of an unfinished status, oldest first.
    pub(crate) async fn with_status(&self, status: Status, limit: usize) -> Result<Vec<Job>> {
        let query = Query::new(By::Index, status_partition(status), QUEUE_PAGE_SIZE.min(limit));
        let (mut pages, mut jobs) = (self.stores.records.pages(query), Vec::new());
        while jobs.len() < limit
            && let Some(page) = pages.next_page().await?
        {
            jobs.extend(self.readable(page).await?);
        }
        jobs.truncate(limit);
        Ok(jobs)
    }

    /// Decodes job records. A damaged record is quarantined and removed from the counts.
    pub(crate) async fn readable(&self, records: Vec<Record>) -> Result<Vec<Job>> {
        let (mut jobs, mut has_damage) = (Vec::new(), false);
        for record in records {
            match Job::from_record(&record) {
                Ok(job) => jobs.push(job),
                Err(Error::Damaged { .. }) => {
                    has_damage = self.quarantine().add(record).await.map(|()| true)?
                }
                Err(error) => tracing::warn!("{error}"),
            }
        }
        if has_damage {
            self.counters.recount_all().await?;
        }
        Ok(jobs)
    }

    /// Applies `change` to the job and writes it. After a conflict the job is read and changed
    /// again. None if the job has been deleted.
    pub(crate) async fn update<T>(
        &self,
        mut job: Job,
        mut change: impl FnMut(&mut Job) -> Edit<T>,
    ) -> Result<Option<(Job, T)>> {
        let mut retry = ConflictRetry::default();
        loop {
            let (before, is_new) = (job.revision.map(|_| job.status), job.revision.is_none());
            let (value, written) = match change(&mut job) {
                Edit::Keep(value) => return Ok(Some((job, value))),
                Edit::Save(value) => (value, self.save(&mut job, before).await?),
                Edit::Remove(value) => (value, self.remove(&job).await?),
            };
            if written {
                if job.status.is_finished() && before.is_some_and(|was| !was.is_finished()) {
                    self.pass_on_slot().await;
                }
                return Ok(Some((job, value)));
            }
            retry.wait().await?;
            if !is_new {
                let Some(stored) = self.get(&job.id).await? else { return Ok(None) };
                job = stored;
            }
        }
    }

    async fn save(&self, job: &mut Job, before: Option<Status>) -> Result<bool> {
        job.updated_at = Timestamp::now();
        let (put, revision) = job.write()?;
        let written = self.counters.write_counted(put, job, before, Some(job.status)).await?;
        if written {
            job.revision = Some(revision);
        }
        Ok(written)
    }

    async fn remove(&self, job: &Job) -> Result<bool> {
        let Some(revision) = job.revision else { return Ok(true) };
        let delete = Write::Delete { key: key(&job.id), revision };
        let written = self.counters.write_counted(delete, job, Some(job.status), None).await?;
        if written {
            self.stores.blobs.delete_prefix(&job.id.folder()?).await?;
        }
        Ok(written)
    }

    /// The pending jobs that could start now, oldest first.
    pub(crate) async fn startable(&self) -> Result<Vec<Job>> {
        let free = match self.policy.max_running {
            Some(max) => max.saturating_sub(self.counts(None).await?.of(Status::Running)),
            None => u32::MAX,
        };
        self.with_status(Status::Pending, free as usize).await
    }

    /// Wakes pending jobs when a job has finished. This is needed because a job that finds
    /// `max_running` reached drops its message.
    pub(crate) async fn pass_on_slot(&self) {
        if self.policy.max_running.is_some()
            && let Err(error) = self.start_waiting(&self.sender.reset_hops()).await
        {
            tracing::warn!("pending jobs wait for the next maintenance run: {error}");
        }
    }

    pub(crate) async fn start_waiting(&self, sender: &Sender) -> Result<()> {
        for job in self.startable().await? {
            sender.send_now(&job.id, job.ready_stages()).await?;
        }
        Ok(())
    }
}
