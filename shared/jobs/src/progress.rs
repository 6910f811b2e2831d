//! Heartbeats and checkpoints of long stages.

use serde::Serialize;
use serde::de::DeserializeOwned;
use store::BlobKey;

use crate::encoding::{decode, encode};
use crate::job_store::Edit;
use crate::log::one_line;
use crate::{Job, Jobs, Level, Result, StageLease};

/// What a running stage records before it commits.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    jobs: &'a Jobs,
}

impl Jobs {
    pub fn progress(&self) -> Progress<'_> {
        Progress { jobs: self }
    }
}

impl Progress<'_> {
    /// Logs what the stage is doing. Each stage has one heartbeat line, which is rewritten in
    /// place.
    pub async fn heartbeat(self, held: &StageLease, activity: &str) -> Result<()> {
        let Some(job) = self.jobs.get(&held.job.id).await? else { return Ok(()) };
        let (stage, message) = (Some(held.stage), one_line(activity));
        let change = |job: &mut Job| {
            if !held.holds(job) || job.activity(held.stage) == message {
                return Edit::Keep(());
            }
            if !job.logs.iter().any(|entry| entry.heartbeat == stage) {
                job.log(Level::Info, &message);
                job.logs.last_mut().into_iter().for_each(|entry| entry.heartbeat = stage);
            }
            let entries = job.logs.iter_mut().filter(|entry| entry.heartbeat == stage);
            entries.for_each(|entry| entry.message = message.clone());
            Edit::Save(())
        };
        self.jobs.update(job, change).await.map(drop)
    }

    /// Stores a value for a later run of the same stage, on any worker. It is deleted with the job.
    pub async fn save_checkpoint(
        self,
        held: &StageLease,
        name: &str,
        checkpoint: &impl Serialize,
    ) -> Result<()> {
        let key = checkpoint_key(held, name)?;
        Ok(self.jobs.stores.blobs.put(&key, encode(checkpoint)?).await?)
    }

    pub async fn checkpoint<T: DeserializeOwned>(
        self,
        held: &StageLease,
        name: &str,
    ) -> Result<Option<T>> {
        let key = checkpoint_key(held, name)?;
        let bytes = self.jobs.stores.blobs.get(&key).await?;
        bytes.map(|bytes| decode("a checkpoint", &bytes)).transpose()
    }
}

fn checkpoint_key(held: &StageLease, name: &str) -> Result<BlobKey> {
    held.job.id.blob(&format!("{}.{name}.note", held.stage))
}
