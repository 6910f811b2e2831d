//! The state of each entry of a batch.

use std::collections::HashMap;

use store::records::{By, Record, Write};

use super::batches::Batches;
use super::record::{Batch, Entry, in_dispatch_order};
use crate::encoding::decode;
use crate::error::unless_damaged;
use crate::job_record::key;
use crate::outcome::partition;
use crate::quarantine::name;
use crate::time::age;
use crate::{JobId, Outcome, Result, Status};

#[derive(Debug, PartialEq)]
pub struct EntryReport {
    /// None for an entry that was rejected on submission.
    pub component: Option<String>,
    pub vuln_id: Option<String>,
    pub state: EntryState,
}

#[derive(Debug, PartialEq)]
pub enum EntryState {
    Rejected(String),
    /// Not dispatched yet.
    Waiting,
    Unfinished(JobId),
    Finished(JobId, Outcome),
}

impl Outcome {
    fn unreadable(batch: &Batch, index: usize) -> Self {
        let error = Some("Its stored job cannot be read; submit it again".to_owned());
        Self {
            index,
            status: Status::Failed,
            verdict: None,
            error,
            finished_at: batch.last_dispatched_at,
        }
    }
}

impl Batches<'_> {
    /// One report for each entry, in the order of submission.
    pub async fn report(self, batch: &Batch) -> Result<Vec<EntryReport>> {
        let entries = self.entries(batch).await?;
        let mut started: HashMap<usize, Option<Outcome>> = in_dispatch_order(&entries)
            .iter()
            .take(batch.dispatched)
            .map(|&(i, _)| (i, None))
            .collect();
        let outcomes = self.outcomes(batch).await?.into_iter();
        started.extend(outcomes.map(|(_, outcome)| (outcome.index, Some(outcome))));
        self.fail_damaged(batch, &mut started).await?;
        let report = |(index, entry): (usize, Entry)| match entry {
            Err(why) => {
                EntryReport { component: None, vuln_id: None, state: EntryState::Rejected(why) }
            }
            Ok(input) => EntryReport {
                component: Some(input.question.component),
                vuln_id: input.question.vuln_id,
                state: match started.remove(&index) {
                    None if batch.dispatched == batch.accepted => EntryState::Rejected(
                        "The batch was cancelled before this entry started".into(),
                    ),
                    None => EntryState::Waiting,
                    Some(None) => EntryState::Unfinished(batch.job_id(index)),
                    Some(Some(outcome)) => EntryState::Finished(batch.job_id(index), outcome),
                },
            },
        };
        Ok(entries.into_iter().enumerate().map(report).collect())
    }

    /// Each outcome with the write that deletes it. A damaged outcome is rebuilt from its job.
    pub(super) async fn outcomes(self, batch: &Batch) -> Result<Vec<(Write, Outcome)>> {
        let mut outcomes = Vec::new();
        for Record { key, revision, value, .. } in
            self.jobs.records().list_all(By::Key, &partition(&batch.nonce)).await?
        {
            let outcome = match (unless_damaged(decode("an outcome", &value))?, key.sort.parse()) {
                (Some(outcome), _) => outcome,
                (None, Ok(index)) => {
                    let job = unless_damaged(self.jobs.get(&batch.job_id(index)).await)?.flatten();
                    job.and_then(|job| job.outcome())
                        .unwrap_or_else(|| Outcome::unreadable(batch, index))
                }
                (None, Err(_)) => continue,
            };
            outcomes.push((Write::Delete { key, revision }, outcome));
        }
        Ok(outcomes)
    }

    /// Marks quarantined jobs as failed, since they never write an outcome. Checks only a batch
    /// that has dispatched nothing for the duration of a lease.
    async fn fail_damaged(
        self,
        batch: &Batch,
        started: &mut HashMap<usize, Option<Outcome>>,
    ) -> Result<()> {
        if started.values().any(Option::is_none)
            && age(batch.last_dispatched_at) >= self.jobs.policy.lease
        {
            let damaged = self.jobs.quarantine().names().await?;
            for (&index, outcome) in started.iter_mut().filter(|it| it.1.is_none()) {
                let is_damaged = damaged.contains(&name(&key(&batch.job_id(index))));
                *outcome = is_damaged.then(|| Outcome::unreadable(batch, index));
            }
        }
        Ok(())
    }
}
