//! Errands: background work that is no assessment, such as reading a report.
//!
//! As with a job, the record is the truth and a message only says "look". An errand is run a step
//! at a time, by one worker at a time, until it is done or cancelled.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::{By, Key, Record, Revision, Write};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::damage::unless_damaged;
use crate::persist::{MAX_WRITE_TRIES, decode, encode};
use crate::upkeep::age;
use crate::{Error, Jobs, Result, Work};

pub(crate) const PARTITION: &str = "errands";
/// How soon a running step notices that it was cancelled.
const GLANCE: Duration = Duration::from_millis(500);

/// Its name says what is to be done, to whoever runs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errand {
    #[serde(rename = "errand")]
    pub name: String,
}

/// What follows a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Done,
    After(Duration),
    /// The step failed, which counts as an attempt.
    Retry,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Stored {
    /// Until then it is running or resting, and a message for it is dropped.
    due: Timestamp,
    attempts: u32,
}

impl Stored {
    /// The key says what is to be done, so a damaged record starts over.
    fn read(record: &Record) -> Result<Self> {
        Ok(unless_damaged(decode("an errand", &record.value))?.unwrap_or_else(|| {
            tracing::warn!("the background task {} was damaged, and starts over", record.key.sort);
            Self::default()
        }))
    }
}

impl Errand {
    /// To be written together with whatever calls for it. Then call [`Jobs::start_errand`].
    pub fn creation(&self) -> Result<Write> {
        let record = self.record(Timestamp::UNIX_EPOCH, 0)?;
        Ok(Write::Put { record, replacing: None })
    }

    fn key(&self) -> Key {
        Key::new(PARTITION, &self.name)
    }

    fn record(&self, due: Timestamp, attempts: u32) -> Result<Record> {
        Ok(Record::new(self.key(), None, encode(&Stored { due, attempts })?))
    }
}

impl Jobs {
    pub async fn start_errand(&self, errand: &Errand) {
        if let Err(error) = self.send_errand(errand, Duration::ZERO).await {
            tracing::warn!(errand.name, "it waits for the next repair: {error}");
        }
    }

    /// A step that is running is dropped.
    pub async fn cancel_errand(&self, errand: &Errand) -> Result<()> {
        for _ in 0..MAX_WRITE_TRIES {
            let Some(record) = self.stores.records.get(&errand.key()).await? else { return Ok(()) };
            if self.stores.records.delete(record.key, record.revision).await? {
                return Ok(());
            }
        }
        Err(Error::Contended)
    }

    /// Until it is done or cancelled.
    pub async fn wait_for_errand(&self, errand: &Errand) -> Result<()> {
        while self.stores.records.get(&errand.key()).await?.is_some() {
            tokio::time::sleep(GLANCE / 2).await;
        }
        Ok(())
    }

    /// Runs one step, if it is due. `step` is told whether it has crashed or failed too often, and
    /// should then only record that.
    pub async fn run_errand<F: Future<Output = Next>>(
        &self,
        errand: &Errand,
        step: impl FnOnce(bool) -> F,
    ) -> Result<()> {
        let records = &self.stores.records;
        let Some(record) = records.get(&errand.key()).await? else { return Ok(()) };
        let Stored { due, attempts } = Stored::read(&record)?;
        if due > Timestamp::now() {
            return Ok(());
        }
        let attempts = attempts.saturating_add(1);
        let held = self.put_errand(errand, self.lease_end(), attempts, record.revision).await?;
        let Some(held) = held else { return Ok(()) };

        let (ended, has_ended) = oneshot::channel::<()>();
        let step = step(attempts > self.policy.max_attempts);
        let work = async move {
            let _ended = ended;
            Ok(step.await)
        };
        // Polled side by side, since the step may hold the store while the lease waits for it.
        let outcome = tokio::try_join!(work, self.hold_errand(errand, attempts, held, has_ended));
        let (next, revision) = match outcome {
            Ok(ended) => ended,
            Err(lost) => return lost.map_or(Ok(()), Err),
        };

        let (delay, attempts) = match next {
            Next::Done => return Ok(records.delete(errand.key(), revision).await.map(drop)?),
            Next::After(delay) => (delay, 0),
            Next::Retry => (self.policy.retry_delay * attempts.min(60), attempts),
        };
        // Early, so that a worker whose clock is behind does not drop the message.
        let due = match delay.is_zero() {
            true => Timestamp::UNIX_EPOCH,
            false => Timestamp::now().checked_add(delay / 2).unwrap_or(Timestamp::UNIX_EPOCH),
        };
        match self.put_errand(errand, due, attempts, revision).await? {
            Some(_) => self.send_errand(errand, delay).await,
            None => Ok(()),
        }
    }

    /// Keeps the lease until the step has ended. The error is none if the errand was cancelled.
    async fn hold_errand(
        &self,
        errand: &Errand,
        attempts: u32,
        mut revision: Revision,
        mut has_ended: oneshot::Receiver<()>,
    ) -> std::result::Result<Revision, Option<Error>> {
        let mut renewed = Instant::now();
        while tokio::time::timeout(GLANCE, &mut has_ended).await.is_err() {
            let held = if renewed.elapsed() >= self.policy.lease / 3 {
                renewed = Instant::now();
                self.put_errand(errand, self.lease_end(), attempts, revision).await?
            } else {
                let stored = self.stores.records.get(&errand.key()).await.map_err(Error::from)?;
                stored.map(|it| it.revision).filter(|it| *it == revision)
            };
            revision = held.ok_or(None)?;
        }
        Ok(revision)
    }

    /// Sends a message for each errand that is overdue; or for all, if their workers are dead.
    pub(crate) async fn resume_errands(&self, workers_are_dead: bool) -> Result<()> {
        for record in self.all_of(By::Key, PARTITION).await? {
            let Stored { due, attempts } = Stored::read(&record)?;
            let errand = Errand { name: record.key.sort };
            if workers_are_dead {
                self.put_errand(&errand, Timestamp::UNIX_EPOCH, attempts, record.revision).await?;
            }
            if workers_are_dead || !age(due).is_zero() {
                self.send_errand(&errand, Duration::ZERO).await?;
            }
        }
        Ok(())
    }

    async fn put_errand(
        &self,
        errand: &Errand,
        due: Timestamp,
        attempts: u32,
        replacing: Revision,
    ) -> Result<Option<Revision>> {
        let record = errand.record(due, attempts)?;
        let revision = record.revision;
        Ok(self.stores.records.replace(record, replacing).await?.then_some(revision))
    }

    async fn send_errand(&self, errand: &Errand, delay: Duration) -> Result<()> {
        self.afresh().post(Work::Errand(errand.clone()), delay).await
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::sync::Mutex;

    use store::Stores;

    use super::*;
    use crate::Policy;

    async fn stored() -> (Jobs, Errand) {
        let policy = Policy { retry_delay: Duration::ZERO, max_attempts: 2, ..Policy::default() };
        let jobs = Jobs::new(Stores::throwaway().unwrap(), policy);
        let errand = Errand { name: "read".into() };
        assert!(jobs.stores.records.write(vec![errand.creation().unwrap()]).await.unwrap());
        (jobs, errand)
    }

    #[tokio::test]
    async fn a_step_that_keeps_failing_is_told_to_give_up_and_then_runs_no_more() {
        let ((jobs, errand), told) = (stored().await, &Mutex::new(Vec::new()));
        for _ in 0..5 {
            let step = async |give_up| {
                told.lock().unwrap().push(give_up);
                if give_up { Next::Done } else { Next::Retry }
            };
            jobs.run_errand(&errand, step).await.unwrap();
        }
        assert_eq!(*told.lock().unwrap(), [false, false, true]);
    }

    #[tokio::test]
    async fn a_running_step_excludes_another_and_ends_when_it_is_cancelled() {
        let (jobs, errand) = stored().await;
        let step = async |_| {
            jobs.run_errand(&errand, async |_| panic!("it ran twice at once")).await.unwrap();
            jobs.cancel_errand(&errand).await.unwrap();
            pending().await
        };
        jobs.run_errand(&errand, step).await.unwrap();
        assert!(jobs.stores.records.get(&errand.key()).await.unwrap().is_none());
    }
}
