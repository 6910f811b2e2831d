//! Lists of jobs, read from indexes and never by a scan.

use std::collections::HashSet;

use store::records::{By, Query};

use crate::ledger::finished_by;
use crate::persist::{FINISHED, key, shelf};
use crate::{Job, JobId, Jobs, Result, Status};

pub(crate) const PAGE: usize = 100;
/// Each read waits its turn behind all others, so a long queue is read in few.
const QUEUE_PAGE: usize = 1_000;

pub struct Listing {
    pub jobs: Vec<Job>,
    /// Where older finished jobs go on.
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
        // Read in the order of a job's life, so that one that moves on meanwhile is not missed.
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

    /// Up to `limit` jobs of an unfinished status, oldest first.
    pub(crate) async fn with_status(&self, status: Status, limit: usize) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        let mut query = Query::new(By::Index, shelf(status), QUEUE_PAGE);
        while jobs.len() < limit {
            query.limit = QUEUE_PAGE.min(limit - jobs.len());
            let page = self.stores.records.list(&query).await?;
            jobs.extend(self.readable(page.records).await?);
            query.after = page.next;
            if query.after.is_none() {
                break;
            }
        }
        Ok(jobs)
    }
}
