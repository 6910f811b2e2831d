//! Queue messages.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use store::Queue;

use crate::encoding::{decode, encode};
use crate::{BatchKey, JobId, Result, Stage};

/// Thirteen stages with all their retries stay well below this.
const MAX_HOPS: u32 = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    #[serde(flatten)]
    pub work: Work,
    /// The length of the chain of messages before this one, each sent while handling the previous
    /// one.
    #[serde(default)]
    hops: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Work {
    Stage(StageRequest),
    Dispatch(Dispatch),
    Background(BackgroundTask),
}

/// Asks a worker to run a job's ready stages, starting with `stage` if that one is ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageRequest {
    pub job: JobId,
    pub stage: Stage,
}

/// Asks for more of a batch's entries to become jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dispatch {
    pub(crate) batch: BatchKey,
    pub(crate) round: u32,
}

/// A background task; `name` encodes its kind and arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackgroundTask {
    #[serde(rename = "errand")]
    pub name: String,
}

/// Sends messages as the next link of a chain.
#[derive(Clone)]
pub(crate) struct Sender {
    queue: Arc<dyn Queue>,
    hops: u32,
}

impl Message {
    pub fn read(body: &str) -> Result<Self> {
        decode("a queue message", body.as_bytes())
    }
}

impl Sender {
    pub fn new(queue: Arc<dyn Queue>) -> Self {
        Self { queue, hops: 0 }
    }

    /// None if the chain that led to the message has reached the hop limit.
    pub fn after(&self, message: &Message) -> Option<Self> {
        (message.hops < MAX_HOPS).then(|| Self { hops: message.hops + 1, ..self.clone() })
    }

    /// Starts a new chain, for work that cannot loop.
    pub fn reset_hops(&self) -> Self {
        Self::new(self.queue.clone())
    }

    pub async fn post(&self, work: Work, delay: Duration) -> Result<()> {
        let body = encode(&Message { work, hops: self.hops })?;
        Ok(self.queue.send(String::from_utf8_lossy(&body).into_owned(), delay).await?)
    }

    pub async fn send(&self, job: &JobId, stage: Stage, delay: Duration) -> Result<()> {
        self.post(Work::Stage(StageRequest { job: job.clone(), stage }), delay).await
    }

    pub async fn send_now(&self, job: &JobId, stages: Vec<Stage>) -> Result<()> {
        for stage in stages {
            self.send(job, stage, Duration::ZERO).await?;
        }
        Ok(())
    }
}
