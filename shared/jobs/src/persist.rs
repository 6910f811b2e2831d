//! How a job is kept in a record, and changed by conditional writes.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::records::{Key, Record, Revision, Write};

use crate::{Error, Job, JobId, Jobs, Result, Status};

/// Covers records, messages, and the shapes of the stage outputs that a record names.
const FORMAT: store::Format = store::Format(1);
pub(crate) const MAX_WRITE_TRIES: u32 = 40;

pub(crate) const FINISHED: &str = "finished";

pub(crate) fn encode(data: &impl Serialize) -> Result<Vec<u8>> {
    FORMAT.encode(data).map_err(|error| Error::damaged("the job", error))
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    FORMAT.decode(what, bytes)?.map_err(|error| Error::damaged(what, error))
}

pub(crate) fn key(id: &JobId) -> Key {
    Key::new(format!("job#{id}"), "job")
}

/// The index partition that lists jobs of this status.
pub(crate) fn shelf(status: Status) -> &'static str {
    if status.is_finished() { FINISHED } else { status.name() }
}

impl Job {
    pub(crate) fn from_record(record: &Record) -> Result<Self> {
        let job: Self = decode(&record.key.partition, &record.value)?;
        Ok(Self { revision: Some(record.revision), ..job })
    }

    /// The write that stores this job, and the revision that it then has.
    pub(crate) fn write(&self) -> Result<(Write, Revision)> {
        let index = Key::new(shelf(self.status), self.position());
        let record = Record::new(key(&self.id), Some(index), encode(self)?);
        let revision = record.revision;
        Ok((Write::Put { record, replacing: self.revision }, revision))
    }

    /// Orders jobs by when they finished, or else by when they came.
    pub(crate) fn position(&self) -> String {
        format!("{:020}-{}", self.finished_at.unwrap_or(self.created_at).as_microsecond(), self.id)
    }
}

/// Spreads out writers that keep getting in each other's way.
pub async fn back_off(tries: u32) {
    if tries > 1 {
        let jitter = uuid::Uuid::new_v4().as_bytes()[0];
        tokio::time::sleep(Duration::from_micros(u64::from(jitter)) * tries * 20).await;
    }
}

/// What a change wants done with the job that it was shown.
pub(crate) enum Edit<T> {
    Keep(T),
    Save(T),
    Remove(T),
}

impl Jobs {
    pub async fn get(&self, id: &JobId) -> Result<Option<Job>> {
        self.stores.records.get(&key(id)).await?.as_ref().map(Job::from_record).transpose()
    }

    /// Applies `change` to the job, again on the stored one whenever another writer came first.
    /// None if the job has been removed.
    pub(crate) async fn update<T>(
        &self,
        mut job: Job,
        mut change: impl FnMut(&mut Job) -> Edit<T>,
    ) -> Result<Option<(Job, T)>> {
        for tries in 0..MAX_WRITE_TRIES {
            let (before, is_new) = (job.revision.map(|_| job.status), job.revision.is_none());
            let (value, written) = match change(&mut job) {
                Edit::Keep(value) => return Ok(Some((job, value))),
                Edit::Save(value) => (value, self.save(&mut job, before).await?),
                Edit::Remove(value) => (value, self.remove(&job).await?),
            };
            if written {
                if job.status.is_finished() && before.is_some_and(|was| !was.is_finished()) {
                    self.hand_on_slot().await;
                }
                return Ok(Some((job, value)));
            }
            back_off(tries).await;
            if !is_new {
                let Some(stored) = self.get(&job.id).await? else { return Ok(None) };
                job = stored;
            }
        }
        Err(Error::Contended)
    }

    async fn save(&self, job: &mut Job, before: Option<Status>) -> Result<bool> {
        job.updated_at = Timestamp::now();
        let (put, revision) = job.write()?;
        let written = self.write_counted(put, job, before, Some(job.status)).await?;
        if written {
            job.revision = Some(revision);
        }
        Ok(written)
    }

    async fn remove(&self, job: &Job) -> Result<bool> {
        let Some(revision) = job.revision else { return Ok(true) };
        let delete = Write::Delete { key: key(&job.id), revision };
        let written = self.write_counted(delete, job, Some(job.status), None).await?;
        if written {
            self.stores.blobs.delete_prefix(&job.id.folder()?).await?;
        }
        Ok(written)
    }
}
