//! Turns a batch's entries into jobs. The jobs and the batch's progress are one write, so no entry
//! is lost or run twice.

use std::time::Duration;

use jiff::Timestamp;
use store::ConflictRetry;

use super::batches::Batches;
use super::record::{Batch, DISPATCHING, in_dispatch_order};
use crate::job::BatchMember;
use crate::time::age;
use crate::{Dispatch, Error, Input, Job, Result, Stage, Status};

/// Dispatching waits while this many jobs are pending, or this many batch jobs are unfinished.
const MAX_PENDING_JOBS: u32 = 50;
/// A write takes ten records, of which the batch and the two counts use three.
const JOBS_PER_WRITE: usize = 7;
/// After this many, dispatching continues in a new message, well within a worker's time limit.
const JOBS_PER_MESSAGE: usize = 100;
const MIN_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(30);

enum Step {
    Dispatched,
    NoRoom,
    Conflict,
}

impl Batches<'_> {
    pub async fn dispatch(self, dispatch: &Dispatch) -> Result<()> {
        let current = async || {
            let batch = self.get(&dispatch.batch).await?;
            Ok::<_, Error>(batch.filter(|batch| batch.round == dispatch.round))
        };
        let Some(mut batch) = current().await? else { return Ok(()) };
        let entries = self.entries(&batch).await?;
        let waiting = in_dispatch_order(&entries);
        let (first, mut pause) = (batch.dispatched, Duration::ZERO);
        let mut retry = ConflictRetry::default();
        while batch.dispatched < batch.accepted.min(first + JOBS_PER_MESSAGE) && pause.is_zero() {
            let next = waiting.get(batch.dispatched..).unwrap_or_default();
            match self.dispatch_some(&mut batch, next).await? {
                Step::Dispatched => retry = ConflictRetry::default(),
                Step::NoRoom => {
                    pause = (age(batch.last_dispatched_at) / 4).clamp(MIN_DELAY, MAX_DELAY);
                }

                Step::Conflict => {
                    retry.wait().await?;
                    let Some(stored) = current().await? else { return Ok(()) };
                    batch = stored;
                }
            }
        }
        let sender = if batch.dispatched > first {
            &self.jobs.sender.reset_hops()
        } else {
            &self.jobs.sender
        };
        // The conditional write lets only one of several duplicate messages start the next round.
        while batch.dispatched < batch.accepted {
            batch.round += 1;
            if self.jobs.records().write(vec![batch.save()?]).await? {
                return sender.post(batch.message(), pause).await;
            }
            let Some(stored) = current().await? else { break };
            batch = stored;
        }
        Ok(())
    }

    async fn dispatch_some(self, batch: &mut Batch, next: &[(usize, &Input)]) -> Result<Step> {
        let guard = self.jobs.counters.writing.lock().await;
        let mut counters = self.jobs.counters.begin_update(&batch.key.owner).await?;
        let policy = self.jobs.policy;
        let window =
            policy.max_pending.map_or(MAX_PENDING_JOBS, |max| (max / 2).clamp(1, MAX_PENDING_JOBS));
        // A job that waits for the model counts as running, so unfinished jobs need a limit too.
        let most_unfinished = MAX_PENDING_JOBS.saturating_add(policy.max_running.unwrap_or(0));
        let room = (window.saturating_sub(counters.all().of(Status::Pending)))
            .min(most_unfinished.saturating_sub(counters.all().batched))
            as usize;
        let (mut writes, mut ids) = (Vec::new(), Vec::new());
        for &(index, input) in next.iter().take(room.min(JOBS_PER_WRITE)) {
            let id = batch.job_id(index);
            let input = self.jobs.store_input(&id, input.clone()).await?;
            let mut job = Job::new(id, &batch.key.owner, input);
            job.batch = Some(BatchMember { nonce: batch.nonce.clone(), index });
            counters.record_transition(&job, None, Some(Status::Pending));
            writes.push(job.write()?.0);
            ids.push(job.id);
        }
        if ids.is_empty() {
            return Ok(Step::NoRoom);
        }
        batch.dispatched += ids.len();
        batch.last_dispatched_at = Timestamp::now();
        writes.push(batch.save()?);
        writes.extend(counters.writes()?);
        if !self.jobs.records().write(writes).await? {
            return Ok(Step::Conflict);
        }
        drop(guard);
        for id in &ids {
            self.jobs.sender.reset_hops().send(id, Stage::DiscoverVuln, Duration::ZERO).await?;
        }
        Ok(Step::Dispatched)
    }

    /// Sends a message for each unfinished batch that has not changed for `silence`.
    pub(crate) async fn resume(self, silence: Duration) -> Result<()> {
        for batch in self.take_while(DISPATCHING, |_| true).await? {
            if age(batch.updated_at) >= silence {
                self.jobs.sender.post(batch.message(), Duration::ZERO).await?;
            }
        }
        Ok(())
    }
}
