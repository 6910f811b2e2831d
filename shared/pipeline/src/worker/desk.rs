//! What a worker offers a stage that takes many minutes.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use jobs::{Claim, Jobs, Turn};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::{StageError, Worker};

const BEAT: Duration = Duration::from_secs(15);
const SHORTEST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The default is for a stage that runs outside a job: it keeps nothing, and never pauses.
#[derive(Clone, Default)]
pub struct Desk(Option<Claimed>);

#[derive(Clone)]
struct Claimed {
    jobs: Jobs,
    claim: Claim,
    /// After this, further work belongs in a new message.
    last_start: Option<Instant>,
    slots: Slots,
}

/// Places for work that only so many may do at once, across all workers.
#[derive(Clone)]
pub(crate) struct Slots {
    jobs: Jobs,
    /// A worker without a deadline is in the only process there is.
    is_alone: bool,
}

impl Slots {
    pub(super) fn of(worker: &Worker) -> Self {
        Self { jobs: worker.jobs.clone(), is_alone: worker.deadline.is_none() }
    }

    /// None while all `count` are taken.
    pub async fn take(&self, name: &str, count: u32) -> jobs::Result<Option<Turn>> {
        // A restarted server does not wait for the slots that died with the last one.
        static STARTED: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_microsecond());
        let life = if self.is_alone { *STARTED } else { 0 };
        for number in 0..count {
            if let Some(turn) = self.jobs.try_turn(&format!("{name}-{life}-{number}")).await? {
                return Ok(Some(turn));
            }
        }
        Ok(None)
    }
}

impl Desk {
    pub(super) fn new(worker: &Worker, claim: Claim) -> Self {
        let last_start = match worker.options.one_stage_per_message {
            true => Some(Instant::now()),
            false => worker.deadline.map(|deadline| deadline.last_start),
        };
        Self(Some(Claimed {
            jobs: worker.jobs.clone(),
            claim,
            last_start,
            slots: Slots::of(worker),
        }))
    }

    /// What an earlier run of this stage kept.
    pub async fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, StageError> {
        let Some(Claimed { jobs, claim, .. }) = &self.0 else { return Ok(None) };
        Ok(jobs.note(claim, name).await?)
    }

    pub async fn keep_note(&self, name: &str, note: &impl Serialize) -> Result<(), StageError> {
        let Some(Claimed { jobs, claim, .. }) = &self.0 else { return Ok(()) };
        Ok(jobs.keep_note(claim, name, note).await?)
    }

    /// Its error, passed on, continues the stage in a new message.
    pub fn go_on_or_pause(&self) -> Result<(), StageError> {
        let last_start = self.0.as_ref().and_then(|it| it.last_start);
        match last_start.is_some_and(|last| Instant::now() >= last) {
            true => Err(pause(Duration::ZERO)),
            false => Ok(()),
        }
    }

    /// One of `count` slots that all workers share. While none is free the stage pauses, so that
    /// its worker is free for other jobs; the longer a job has waited, the less often it looks.
    pub async fn slot(&self, name: &str, count: u32) -> Result<Option<Turn>, StageError> {
        let Some(Claimed { jobs, claim, slots, .. }) = &self.0 else { return Ok(None) };
        if let Some(turn) = slots.take(name, count).await? {
            return Ok(Some(turn));
        }
        jobs.beat(claim, &format!("Waiting for a free {name} slot")).await?;
        let age = Timestamp::now().duration_since(claim.job.created_at).unsigned_abs();
        Err(pause((age / 10).clamp(SHORTEST_WAIT, LONGEST_WAIT)))
    }

    /// Shows in the job's log for how long `work` has been going on.
    pub async fn beating<T>(&self, activity: &str, work: impl Future<Output = T>) -> T {
        let Some(Claimed { jobs, claim, .. }) = &self.0 else { return work.await };
        let (start, mut work) = (Instant::now(), std::pin::pin!(work));
        loop {
            let line = format!("{activity} ({} s)", start.elapsed().as_secs());
            if let Err(error) = jobs.beat(claim, &line).await {
                tracing::warn!("cannot write a heartbeat: {error}");
            }
            if let Ok(done) = tokio::time::timeout(BEAT, &mut work).await {
                return done;
            }
        }
    }
}

fn pause(delay: Duration) -> StageError {
    StageError { pause: Some(delay), ..StageError::retryable("it paused") }
}
