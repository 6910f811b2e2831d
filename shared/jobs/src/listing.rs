//! Lists of jobs, read from indexes and never by a scan.

use std::collections::HashSet;

use store::records::{By, Query};

use crate::job_record::{FINISHED, finished_by, key};
use crate::{Job, JobId, Jobs, Result, Status};

pub struct Listing {
    pub jobs: Vec<Job>,
    /// The cursor for the next page of finished jobs.
    pub next: Option<String>,
}

impl Jobs {
    /// One owner's jobs, or everybody's, newest first: the unfinished ones, then up to `limit`
    /// finished ones. A later page, from `after`, has finished jobs only.
    pub async fn list(
        &self,
        owner: Option<&str>,
        limit: usize,
        after: Option<String>,
    ) -> Result<Listing> {
        let mut jobs = Vec::new();
        // Read pending, running and finished in that order, so that a job that advances is not
        // missed.
        if after.is_none() {
            jobs.extend(self.with_status(Status::Pending, usize::MAX).await?);
            jobs.extend(self.with_status(Status::Running, usize::MAX).await?);
            jobs.retain(|job| owner.is_none_or(|owner| job.owner == owner));
        }
        let query = match owner {
            Some(owner) => Query::new(By::Key, finished_by(owner), limit),
            None => Query::new(By::Index, FINISHED, limit),
        };
        let page = self.stores.records.list(&Query { descending: true, after, ..query }).await?;
        let mut finished = page.records;
        if owner.is_some() {
            // A position ends with its job's id.
            let ids = finished.iter().filter_map(|it| JobId::parse(it.key.sort.split_once('-')?.1));
            finished = self.stores.records.get_all(ids.map(|id| key(&id)).collect()).await?;
        }
        jobs.extend(self.readable(finished).await?);
        let mut seen = HashSet::new();
        jobs.reverse();
        jobs.retain(|job| seen.insert(job.id.clone()));
        jobs.sort_by_cached_key(|job| {
            std::cmp::Reverse((!job.status.is_finished(), job.position()))
        });
        Ok(Listing { jobs, next: page.next })
    }
}
