//! A client's operations on a job: submit, wait, cancel and delete.

use std::time::Duration;

use crate::job_store::Edit;
use crate::{Error, Input, Job, JobId, Jobs, Level, Result, Stage, Status};

impl Jobs {
    /// Once this returns, the job is durable and will be run.
    pub async fn submit(&self, owner: &str, input: Input) -> Result<Job> {
        let id = JobId::random();
        let job = Job::new(id.clone(), owner, self.store_input(&id, input).await?);
        let has_blob = job.bytes_outside_record() > 0;
        let saved = self.update(job, |_| Edit::Save(())).await;
        if has_blob && matches!(saved, Err(Error::Full(_))) {
            self.stores.blobs.delete_prefix(&id.folder()?).await?;
        }
        let (job, ()) = saved?.ok_or(store::Error::Contended)?;
        if let Err(error) = self.sender.send(&id, Stage::DiscoverVuln, Duration::ZERO).await {
            tracing::warn!(job = %id, "the job waits for the next maintenance run: {error}");
        }
        Ok(job)
    }

    /// The job once it has finished, or None once it has been deleted.
    pub async fn wait(&self, id: &JobId) -> Result<Option<Job>> {
        let mut pause = Duration::from_millis(5);
        loop {
            tokio::time::sleep(pause).await;
            match self.get(id).await? {
                Some(job) if !job.status.is_finished() => {}
                ended => return Ok(ended),
            }
            pause = (pause + pause / 4).min(Duration::from_millis(250));
        }
    }

    /// Does nothing to a finished job.
    pub async fn cancel(&self, id: &JobId) -> Result<()> {
        let Some(job) = self.get(id).await? else { return Ok(()) };
        self.update(job, |job| cancelled(job).unwrap_or(Edit::Keep(()))).await.map(drop)
    }

    /// Cancels an unfinished job, and removes a finished one with all that it stored.
    pub async fn cancel_or_delete(&self, job: Job) -> Result<()> {
        self.update(job, |job| cancelled(job).unwrap_or(Edit::Remove(()))).await.map(drop)
    }
}

/// None if the job has already finished.
fn cancelled(job: &mut Job) -> Option<Edit<()>> {
    (!job.status.is_finished()).then(|| {
        job.log(Level::Warning, "Job cancelled");
        job.finish(Status::Cancelled);
        Edit::Save(())
    })
}
