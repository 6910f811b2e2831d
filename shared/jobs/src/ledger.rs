//! Counts of jobs, in all and by owner. They change in the same write as a job's status, which
//! keeps them exact and makes the limits hold across processes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use store::records::{Key, Record, Revision, Write};

use crate::persist::{decode, encode};
use crate::{Job, Jobs, Result, Status};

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

    fn shift(&mut self, from: Option<Status>, to: Option<Status>) {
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
        let batched = |status: Option<Status>| {
            u32::from(job.batch.is_some() && status.is_some_and(|status| !status.is_finished()))
        };
        for (_, counts, _) in &mut self.0 {
            counts.shift(from, to);
            counts.batched = (counts.batched + batched(to)).saturating_sub(batched(from));
        }
    }

    pub fn writes(self) -> Result<Vec<Write>> {
        let write = |(key, counts, replacing)| {
            Ok(Write::Put { record: Record::new(key, None, encode(&counts)?), replacing })
        };
        self.0.into_iter().map(write).collect()
    }
}

fn counts_key(owner: Option<&str>) -> Key {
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
        Ok(match self.stores.records.get(&key).await? {
            Some(record) => (key, decode("the job counts", &record.value)?, Some(record.revision)),
            None => (key, Counts::default(), None),
        })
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
