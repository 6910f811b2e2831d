//! How a batch's jobs ended. A job writes its outcome as it finishes, so one query reads them all.

use std::collections::HashMap;

use domain::Verdict;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::{By, Key, Record, Write};

use super::{Batch, in_feeding_order};
use crate::damage::{name, unless_damaged};
use crate::persist::{decode, encode, key};
use crate::upkeep::age;
use crate::{Job, JobId, Jobs, Result, Status};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    index: usize,
    pub status: Status,
    pub verdict: Option<Verdict>,
    pub error: Option<String>,
    pub finished_at: Timestamp,
}

#[derive(Debug, PartialEq)]
pub struct EntryReport {
    /// Of an accepted entry.
    pub component: Option<String>,
    pub vuln_id: Option<String>,
    pub state: EntryState,
}

#[derive(Debug, PartialEq)]
pub enum EntryState {
    Rejected(String),
    /// It is not a job yet.
    Waiting,
    Unfinished(JobId),
    Finished(JobId, Outcome),
}

fn partition(nonce: &str) -> String {
    format!("outcomes#{nonce}")
}

impl Outcome {
    fn unreadable(batch: &Batch, index: usize) -> Self {
        let error = Some("Its stored job cannot be read; submit it again".to_owned());
        Self { index, status: Status::Failed, verdict: None, error, finished_at: batch.last_fed_at }
    }
}

impl Job {
    /// None unless it is in a batch and has finished.
    fn ended(&self) -> Option<Outcome> {
        Some(Outcome {
            index: self.batch.as_ref()?.index,
            status: self.status,
            verdict: self.verdict,
            error: self.failure.as_ref().map(ToString::to_string),
            finished_at: self.finished_at?,
        })
    }

    pub(crate) fn outcome(&self) -> Result<Option<Write>> {
        let Some((member, outcome)) = self.batch.as_ref().zip(self.ended()) else {
            return Ok(None);
        };
        let key = Key::new(partition(&member.nonce), member.index.to_string());
        Ok(Some(Write::Put { record: Record::new(key, None, encode(&outcome)?), replacing: None }))
    }
}

impl Jobs {
    /// One report for each entry, in the order of submission.
    pub async fn batch_report(&self, batch: &Batch) -> Result<Vec<EntryReport>> {
        let entries = self.entries(batch).await?;
        let mut started: HashMap<usize, Option<Outcome>> =
            in_feeding_order(&entries).iter().take(batch.fed).map(|&(i, _)| (i, None)).collect();
        let outcomes = self.outcomes(batch).await?.into_iter();
        started.extend(outcomes.map(|(_, outcome)| (outcome.index, Some(outcome))));
        self.fail_damaged(batch, &mut started).await?;
        let report = |(index, entry): (usize, super::Entry)| match entry {
            Err(why) => {
                EntryReport { component: None, vuln_id: None, state: EntryState::Rejected(why) }
            }
            Ok(input) => EntryReport {
                component: Some(input.question.component),
                vuln_id: input.question.vuln_id,
                state: match started.remove(&index) {
                    None if batch.fed == batch.accepted => {
                        EntryState::Rejected("The batch was cancelled before its turn".into())
                    }
                    None => EntryState::Waiting,
                    Some(None) => EntryState::Unfinished(batch.job_id(index)),
                    Some(Some(outcome)) => EntryState::Finished(batch.job_id(index), outcome),
                },
            },
        };
        Ok(entries.into_iter().enumerate().map(report).collect())
    }

    /// With the writes that delete them. A damaged one is taken from its job again.
    pub(super) async fn outcomes(&self, batch: &Batch) -> Result<Vec<(Write, Outcome)>> {
        let mut outcomes = Vec::new();
        for Record { key, revision, value, .. } in
            self.all_of(By::Key, &partition(&batch.nonce)).await?
        {
            let outcome = match (unless_damaged(decode("an outcome", &value))?, key.sort.parse()) {
                (Some(outcome), _) => outcome,
                (None, Ok(index)) => {
                    let job = unless_damaged(self.get(&batch.job_id(index)).await)?.flatten();
                    job.and_then(|job| job.ended())
                        .unwrap_or_else(|| Outcome::unreadable(batch, index))
                }
                (None, Err(_)) => continue,
            };
            outcomes.push((Write::Delete { key, revision }, outcome));
        }
        Ok(outcomes)
    }

    /// A job that was set aside never writes its outcome. Only a batch that has stood still is checked.
    async fn fail_damaged(
        &self,
        batch: &Batch,
        started: &mut HashMap<usize, Option<Outcome>>,
    ) -> Result<()> {
        if started.values().any(Option::is_none) && age(batch.last_fed_at) >= self.policy.lease {
            let damaged = self.damaged_records().await?;
            for (&index, outcome) in started.iter_mut().filter(|it| it.1.is_none()) {
                let is_damaged = damaged.contains(&name(&key(&batch.job_id(index))));
                *outcome = is_damaged.then(|| Outcome::unreadable(batch, index));
            }
        }
        Ok(())
    }
}
