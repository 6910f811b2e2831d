//! Turns a batch's entries into jobs. The jobs and the batch's progress are one write, so no entry
//! is lost or run twice.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Batch, BatchKey, FEEDING, Member, in_feeding_order};
use crate::persist::{MAX_WRITE_TRIES, back_off};
use crate::upkeep::age;
use crate::{Error, Input, Job, Jobs, Result, Stage, Status, Work};

/// Batches wait while this many jobs are pending, or this many of their own are unfinished.
const WINDOW: u32 = 50;
/// With the batch and the two counts, the most that one write takes.
const JOBS_PER_WRITE: usize = 7;
/// Then the work goes on in a new message, long before any worker's time runs out.
const JOBS_PER_MESSAGE: usize = 100;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Asks for more of a batch's entries to become jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feed {
    batch: BatchKey,
    round: u32,
}

enum Step {
    Fed,
    NoRoom,
    Overtaken,
}

impl Jobs {
    pub async fn feed(&self, feed: &Feed) -> Result<()> {
        let current = async || {
            let batch = self.batch(&feed.batch).await?;
            Ok::<_, Error>(batch.filter(|batch| batch.round == feed.round))
        };
        let Some(mut batch) = current().await? else { return Ok(()) };
        let entries = self.entries(&batch).await?;
        let waiting = in_feeding_order(&entries);
        let (first, mut tries, mut pause) = (batch.fed, 0, Duration::ZERO);
        while batch.fed < batch.accepted.min(first + JOBS_PER_MESSAGE) && pause.is_zero() {
            let next = waiting.get(batch.fed..).unwrap_or_default();
            match self.feed_some(&mut batch, next).await? {
                Step::Fed => tries = 0,
                Step::NoRoom => {
                    pause = (age(batch.last_fed_at) / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                }
                Step::Overtaken if tries == MAX_WRITE_TRIES => return Err(Error::Contended),
                Step::Overtaken => {
                    back_off(tries).await;
                    tries += 1;
                    let Some(stored) = current().await? else { return Ok(()) };
                    batch = stored;
                }
            }
        }
        let sender = if batch.fed > first { self.afresh() } else { self.clone() };
        // Of a message and its duplicates, only one gets to open the next round.
        while batch.fed < batch.accepted {
            batch.round += 1;
            if self.stores.records.write(vec![batch.save()?]).await? {
                return sender.send_feed(&batch, pause).await;
            }
            let Some(stored) = current().await? else { break };
            batch = stored;
        }
        Ok(())
    }

    async fn feed_some(&self, batch: &mut Batch, next: &[(usize, &Input)]) -> Result<Step> {
        let turn = self.counting.lock().await;
        let mut ledger = self.ledger(&batch.key.owner).await?;
        let window = self.policy.max_pending.map_or(WINDOW, |max| (max / 2).clamp(1, WINDOW));
        // A job that waits for the model is running, so pending jobs alone set no bound.
        let most_unfinished = WINDOW.saturating_add(self.policy.max_running.unwrap_or(0));
        let room = (window.saturating_sub(ledger.all().of(Status::Pending)))
            .min(most_unfinished.saturating_sub(ledger.all().batched)) as usize;
        let (mut writes, mut ids) = (Vec::new(), Vec::new());
        for &(index, input) in next.iter().take(room.min(JOBS_PER_WRITE)) {
            let id = batch.job_id(index);
            let input = self.store_input(&id, input.clone()).await?;
            let mut job = Job::new(id, &batch.key.owner, input);
            job.batch = Some(Member { nonce: batch.nonce.clone(), index });
            ledger.shift(&job, None, Some(Status::Pending));
            writes.push(job.write()?.0);
            ids.push(job.id);
        }
        if ids.is_empty() {
            return Ok(Step::NoRoom);
        }
        batch.fed += ids.len();
        batch.last_fed_at = Timestamp::now();
        writes.push(batch.save()?);
        writes.extend(ledger.writes()?);
        if !self.stores.records.write(writes).await? {
            return Ok(Step::Overtaken);
        }
        drop(turn);
        for id in &ids {
            self.afresh().send(id, Stage::DiscoverVuln, Duration::ZERO).await?;
        }
        Ok(Step::Fed)
    }

    pub(super) async fn send_feed(&self, batch: &Batch, delay: Duration) -> Result<()> {
        let feed = Feed { batch: batch.key.clone(), round: batch.round };
        self.post(Work::Feed(feed), delay).await
    }

    /// Sends a message for each batch that has had none handled for this long.
    pub(crate) async fn resume_batches(&self, silence: Duration) -> Result<()> {
        for batch in self.batches(FEEDING, |_| true).await? {
            if age(batch.updated_at) >= silence {
                self.send_feed(&batch, Duration::ZERO).await?;
            }
        }
        Ok(())
    }
}
