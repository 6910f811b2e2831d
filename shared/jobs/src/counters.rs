//! Job counts, in total and by owner. They change in the same write as a job's status, so they are
//! exact and the limits hold across processes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use store::records::{By, Key, Record, Revision, Write};
use store::{ConflictRetry, Records};
use tokio::sync::Mutex;

use crate::encoding::{decode, encode};
use crate::error::unless_damaged;
use crate::job_record::{FINISHED, finished_by, status_partition};
use crate::{Job, Limit, Policy, Result, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    statuses: BTreeMap<Status, u32>,
    /// The unfinished jobs of batches, which do not count towards an owner's limit.
    pub(crate) batched: u32,
}

/// The total counts and one owner's counts, with the revisions at which they were read.
pub(crate) struct CountsUpdate([(Key, Counts, Option<Revision>); 2]);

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

    fn record_transition(&mut self, job: &Job, from: Option<Status>, to: Option<Status>) {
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

impl CountsUpdate {
    pub fn all(&self) -> &Counts {
        &self.0[0].1
    }

    fn own(&self) -> &Counts {
        &self.0[1].1
    }

    pub fn record_transition(&mut self, job: &Job, from: Option<Status>, to: Option<Status>) {
        self.0.iter_mut().for_each(|(_, counts, _)| counts.record_transition(job, from, to));
    }

    pub fn writes(self) -> Result<Vec<Write>> {
        let write = |(key, counts, replacing)| Ok(Write::put(key, encode(&counts)?, replacing));
        self.0.into_iter().map(write).collect()
    }
}

pub(crate) fn counts_key(owner: Option<&str>) -> Key {
    Key::new(owner.map_or("counts".into(), |owner| format!("counts#{owner}")), "jobs")
}

/// Reads and writes the counts.
#[derive(Clone)]
pub(crate) struct JobCounters {
    records: Arc<dyn Records>,
    policy: Policy,
    /// Held from reading the counts to writing them, so that one process's writers do not conflict.
    pub writing: Arc<Mutex<()>>,
}

impl JobCounters {
    pub fn new(records: Arc<dyn Records>, policy: Policy) -> Self {
        Self { records, policy, writing: Arc::default() }
    }

    /// One owner's counts, or with None the total.
    pub async fn counts(&self, owner: Option<&str>) -> Result<Counts> {
        Ok(self.read_counts(owner).await?.1)
    }

    pub async fn begin_update(&self, owner: &str) -> Result<CountsUpdate> {
        Ok(CountsUpdate(
            tokio::try_join!(self.read_counts(None), self.read_counts(Some(owner)))?.into(),
        ))
    }

    async fn read_counts(&self, owner: Option<&str>) -> Result<(Key, Counts, Option<Revision>)> {
        let key = counts_key(owner);
        let Some(record) = self.records.get(&key).await? else {
            return Ok((key, Counts::default(), None));
        };
        match unless_damaged(decode("the job counts", &record.value))? {
            Some(counts) => Ok((key, counts, Some(record.revision))),
            None => {
                tracing::warn!("the job counts were damaged, and are counted again");
                let counts =
                    self.count_jobs().await?.remove(&owner.map(str::to_owned)).unwrap_or_default();
                let counted = Record::new(key.clone(), None, encode(&counts)?);
                // If this write conflicts, the caller's write conflicts too and is retried.
                let revision = counted.revision;
                self.records.replace(counted, record.revision).await?;
                Ok((key, counts, Some(revision)))
            }
        }
    }

    /// Counts the job records, in total (the key None) and by owner.
    async fn count_jobs(&self) -> Result<BTreeMap<Option<String>, Counts>> {
        let mut all = BTreeMap::from([(None, Counts::default())]);
        for partition in
            [status_partition(Status::Pending), status_partition(Status::Running), FINISHED]
        {
            for job in
                self.records.list_all(By::Index, partition).await?.iter().flat_map(Job::from_record)
            {
                for owner in [None, Some(job.owner.clone())] {
                    all.entry(owner).or_default().record_transition(&job, None, Some(job.status));
                }
            }
        }
        Ok(all)
    }

    /// Rebuilds all counts, which is needed after a job has been quarantined.
    pub async fn recount_all(&self) -> Result<()> {
        let mut retry = ConflictRetry::default();
        loop {
            // Every change of status rewrites the total, so a conflict shows that the recount is stale.
            let (key, _, replacing) = self.read_counts(None).await?;
            let mut counted = self.count_jobs().await?;
            let total = encode(&counted.remove(&None).unwrap_or_default())?;
            if self.records.write(vec![Write::put(key, total, replacing)]).await? {
                for (owner, counts) in counted {
                    let (key, _, replacing) = self.read_counts(owner.as_deref()).await?;
                    self.records.write(vec![Write::put(key, encode(&counts)?, replacing)]).await?;
                }
                return Ok(());
            }
            retry.wait().await?;
        }
    }

    /// Writes a job together with the counts, list entry and outcome that its change of status
    /// needs.
    pub async fn write_counted(
        &self,
        write: Write,
        job: &Job,
        from: Option<Status>,
        to: Option<Status>,
    ) -> Result<bool> {
        let mut writes = vec![write];
        if from == to {
            return Ok(self.records.write(writes).await?);
        }
        let _guard = self.writing.lock().await;
        let mut counters = self.begin_update(&job.owner).await?;
        self.admit(&counters, to)?;
        counters.record_transition(job, from, to);
        writes.extend(counters.writes()?);
        let listed = Key::new(finished_by(&job.owner), job.position());
        if to.is_some_and(Status::is_finished) {
            writes.push(Write::put(listed, encode(&job.id)?, None));
            writes.extend(job.outcome_write()?);
        } else if to.is_none()
            && let Some(Record { key, revision, .. }) = self.records.get(&listed).await?
        {
            writes.push(Write::Delete { key, revision });
        }
        Ok(self.records.write(writes).await?)
    }

    fn admit(&self, counters: &CountsUpdate, to: Option<Status>) -> Result<()> {
        let (all, own, policy) = (counters.all(), counters.own(), &self.policy);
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
