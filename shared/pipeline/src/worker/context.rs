//! Checkpoints, heartbeats, pausing and slots for long stages.

use std::time::Duration;

use jiff::Timestamp;
use jobs::{Jobs, StageLease};
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::LeaseLock;
use tokio::time::Instant;

use super::error::StageError;
use super::slots::Slots;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);
const MIN_SLOT_DELAY: Duration = Duration::from_millis(500);
const MAX_SLOT_DELAY: Duration = Duration::from_secs(30);

/// The default is for a stage that runs outside a job: it stores nothing, and never pauses.
#[derive(Clone, Default)]
pub struct StageContext(Option<RunningStage>);

#[derive(Clone)]
struct RunningStage {
    jobs: Jobs,
    held: StageLease,
    /// After this time, further work must run in a new message.
    last_start: Option<Instant>,
    slots: Slots,
}

impl StageContext {
    pub(super) fn new(
        jobs: Jobs,
        held: StageLease,
        last_start: Option<Instant>,
        slots: Slots,
    ) -> Self {
        Self(Some(RunningStage { jobs, held, last_start, slots }))
    }

    /// The checkpoint that an earlier run of this stage saved.
    pub async fn checkpoint<T: DeserializeOwned>(
        &self,
        name: &str,
    ) -> Result<Option<T>, StageError> {
        let Some(RunningStage { jobs, held, .. }) = &self.0 else { return Ok(None) };
        Ok(jobs.progress().checkpoint(held, name).await?)
    }

    pub async fn save_checkpoint(
        &self,
        name: &str,
        checkpoint: &impl Serialize,
    ) -> Result<(), StageError> {
        let Some(RunningStage { jobs, held, .. }) = &self.0 else { return Ok(()) };
        Ok(jobs.progress().save_checkpoint(held, name, checkpoint).await?)
    }

    /// A stage that returns this error is continued in a new message.
    pub fn pause_if_out_of_time(&self) -> Result<(), StageError> {
        let last_start = self.0.as_ref().and_then(|it| it.last_start);
        match last_start.is_some_and(|last| Instant::now() >= last) {
            true => Err(pause(Duration::ZERO)),
            false => Ok(()),
        }
    }

    /// Takes one of `count` slots that all workers share. If none is free the stage pauses, which
    /// frees its worker. The pause grows with the job's age.
    pub async fn slot(&self, name: &str, count: u32) -> Result<Option<LeaseLock>, StageError> {
        let Some(RunningStage { jobs, held, slots, .. }) = &self.0 else { return Ok(None) };
        if let Some(lock) = slots.take(name, count).await? {
            return Ok(Some(lock));
        }
        jobs.progress().heartbeat(held, &format!("Waiting for a free {name} slot")).await?;
        let age = Timestamp::now().duration_since(held.job.created_at).unsigned_abs();
        Err(pause((age / 10).clamp(MIN_SLOT_DELAY, MAX_SLOT_DELAY)))
    }

    /// Runs `work`, and shows its elapsed time in the job's log.
    pub async fn with_heartbeat<T>(&self, activity: &str, work: impl Future<Output = T>) -> T {
        let Some(RunningStage { jobs, held, .. }) = &self.0 else { return work.await };
        let (start, mut work) = (Instant::now(), std::pin::pin!(work));
        loop {
            let line = format!("{activity} ({} s)", start.elapsed().as_secs());
            if let Err(error) = jobs.progress().heartbeat(held, &line).await {
                tracing::warn!("cannot write a heartbeat: {error}");
            }
            if let Ok(done) = tokio::time::timeout(HEARTBEAT_INTERVAL, &mut work).await {
                return done;
            }
        }
    }
}

fn pause(delay: Duration) -> StageError {
    StageError { pause: Some(delay), ..StageError::retryable("it paused") }
}
