//! Counts of jobs, in all and by owner. They change in the same write as a job's status, which
//! keeps them exact and makes the limits hold across processes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use store::records::{By, Key, Record, Revision, Write};

use crate::damage::unless_damaged;
use crate::persist::{FINISHED, MAX_WRITE_TRIES, back_off, decode, encode, shelf};
use crate::{Error, Job, Jobs, Result, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    statuses: BTreeMap<Status, u32>,
    /// The unfinished jobs of batches, which an owner's limit leaves out.
    pub(crate) batched: u32,
}

/// Everybody's counts and one owner's, as they were read.
pub(crate) struct Ledger([(Key, Counts, Option<Revision>); 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("{0} jobs are already waiting; try again when some have finished")]
    Pending(u32),
    #[error("this owner already has {0} unfinished jobs; try again when some have finished")]
    Owner(u32),
    #[error("{0} jobs are already running")]
    Running(u32),
}

impl Counts {
    pub fn of(&self, status: Status) -> u32 {
        self.statuses.get(&status).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u32 {
        self.statuses.values().sum()
    }

    /// The statuses that have jobs.
    pub fn iter(&self) -> impl Iterator<Item = (Status, u32)> {
        self.statuses.iter().map(|(&status, &count)| (status, count))
    }

    fn shift(&mut self, job: &Job, from: Option<Status>, to: Option<Status>) {
        let batched = |status: Option<Status>| {
            u32::from(job.batch.is_some() && status.is_some_and(|status| !status.is_finished()))
        };
        self.batched = (self.batched + batched(to)).saturating_sub(batched(from));
        if let Some(from) = from {
            self.statuses.insert(from, self.of(from).saturating_sub(1));
        }
        if let Some(to) = to {
            self.statuses.insert(to, self.of(to) + 1);
        }
        self.statuses.retain(|_, count| *count > 0);
    }
}

impl Ledger {
    pub fn all(&self) -> &Counts {
        &self.0[0].1
    }

    fn own(&self) -> &Counts {
        &self.0[1].1
    }

    pub fn shift(&mut self, job: &Job, from: Option<Status>, to: Option<Status>) {
        self.0.iter_mut().for_each(|(_, counts, _)| counts.shift(job, from, to));
    }

    pub fn writes(self) -> Result<Vec<Write>> {
        let write = |(key, counts, replacing)| {
            Ok(Write::Put { record: Record::new(key, None, encode(&counts)?), replacing })
        };
        self.0.into_iter().map(write).collect()
    }
}

pub(crate) fn counts_key(owner: Option<&str>) -> Key {
    Key::new(owner.map_or("counts".into(), |owner| format!("counts#{owner}")), "jobs")
}

/// The partition that lists an owner's finished jobs, by their positions.
pub(crate) fn finished_by(owner: &str) -> String {
    format!("finished#{owner}")
}

impl Jobs {
    /// One owner's counts, or everybody's.
    pub async fn counts(&self, owner: Option<&str>) -> Result<Counts> {
        Ok(self.read_counts(owner).await?.1)
    }

    pub(crate) async fn ledger(&self, owner: &str) -> Result<Ledger> {
        Ok(Ledger(tokio::try_join!(self.read_counts(None), self.read_counts(Some(owner)))?.into()))
    }

    async fn read_counts(&self, owner: Option<&str>) -> Result<(Key, Counts, Option<Revision>)> {
        let key = counts_key(owner);
        let Some(record) = self.stores.records.get(&key).await? else {
            return Ok((key, Counts::default(), None));
        };
        match unless_damaged(decode("the job counts", &record.value))? {
            Some(counts) => Ok((key, counts, Some(record.revision))),
            None => {
                tracing::warn!("the job counts were damaged, and are counted again");
                let counts =
                    self.count_jobs().await?.remove(&owner.map(str::to_owned)).unwrap_or_default();
                let counted = Record::new(key.clone(), None, encode(&counts)?);
                // If another writer came first, the caller's own write fails and it reads again.
                let revision = counted.revision;
                self.stores.records.replace(counted, record.revision).await?;
                Ok((key, counts, Some(revision)))
            }
        }
    }

    /// From the jobs themselves: everybody's, and each owner's.
    async fn count_jobs(&self) -> Result<BTreeMap<Option<String>, Counts>> {
        let mut all = BTreeMap::from([(None, Counts::default())]);
        for shelf in [shelf(Status::Pending), shelf(Status::Running), FINISHED] {
            for job in self.all_of(By::Index, shelf).await?.iter().flat_map(Job::from_record) {
                for owner in [None, Some(job.owner.clone())] {
                    all.entry(owner).or_default().shift(&job, None, Some(job.status));
                }
            }
        }
        Ok(all)
    }

    /// After a job has gone uncounted.
    pub(crate) async fn recount_all(&self) -> Result<()> {
        for tries in 0..MAX_WRITE_TRIES {
            // Every change of status writes everybody's counts, so their revision dates the count.
            let (key, _, replacing) = self.read_counts(None).await?;
            let mut counted = self.count_jobs().await?;
            let record =
                Record::new(key, None, encode(&counted.remove(&None).unwrap_or_default())?);
            if self.stores.records.write(vec![Write::Put { record, replacing }]).await? {
                for (owner, counts) in counted {
                    let (key, _, replacing) = self.read_counts(owner.as_deref()).await?;
                    let record = Record::new(key, None, encode(&counts)?);
                    self.stores.records.write(vec![Write::Put { record, replacing }]).await?;
                }
                return Ok(());
            }
            back_off(tries).await;
        }
        Err(Error::Contended)
    }

    /// Makes a write to a job together with the book-keeping for its change of status.
    pub(crate) async fn write_counted(
        &self,
        write: Write,
        job: &Job,
        from: Option<Status>,
        to: Option<Status>,
    ) -> Result<bool> {
        let mut writes = vec![write];
        if from == to {
            return Ok(self.stores.records.write(writes).await?);
        }
        let _turn = self.counting.lock().await;
        let mut ledger = self.ledger(&job.owner).await?;
        self.admit(&ledger, to)?;
        ledger.shift(job, from, to);
        writes.extend(ledger.writes()?);
        let listed = Key::new(finished_by(&job.owner), job.position());
        if to.is_some_and(Status::is_finished) {
            let record = Record::new(listed, None, encode(&job.id)?);
            writes.push(Write::Put { record, replacing: None });
            writes.extend(job.outcome()?);
        } else if to.is_none()
            && let Some(Record { key, revision, .. }) = self.stores.records.get(&listed).await?
        {
            writes.push(Write::Delete { key, revision });
        }
        Ok(self.stores.records.write(writes).await?)
    }

    fn admit(&self, ledger: &Ledger, to: Option<Status>) -> Result<()> {
        let (all, own, policy) = (ledger.all(), ledger.own(), &self.policy);
        let reached = |limit: Option<u32>, count| limit.filter(|&limit| count >= limit);
        let unfinished = own.of(Status::Pending) + own.of(Status::Running);
        let single = unfinished.saturating_sub(own.batched);
        let full = match to {
            Some(Status::Pending) => (reached(policy.max_pending, all.of(Status::Pending)))
                .map(Limit::Pending)
                .or(reached(policy.max_unfinished_per_owner, single).map(Limit::Owner)),
            Some(Status::Running) => {
                reached(policy.max_running, all.of(Status::Running)).map(Limit::Running)
            }
            _ => None,
        };
        full.map_or(Ok(()), |limit| Err(limit.into()))
    }
}
