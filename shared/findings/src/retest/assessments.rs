//! The retest of findings with an advisory id: one batch on one commit, a job for each advisory.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobs::{BatchKey, EntryState, JobId, Next};

use super::conclusions::Retests;
use crate::assessment_jobs::{batch_entries, job_evidence};
use crate::concurrency::read_all;
use crate::event_log::{Action, ReportState, RetestState};
use crate::tasks::kind::{CONTINUE, JOBS_PER_STEP, poll_again};
use crate::tasks::services::TaskServices;
use crate::{Caller, Error, Result};

pub(super) fn batch_id(run: &str) -> String {
    format!("retest-{run}")
}

impl Retests {
    pub(crate) async fn assess(
        &self,
        id: &str,
        run: &str,
        services: &dyn TaskServices,
    ) -> Result<Next> {
        let state = self.log.state(&Caller::worker(), id).await?;
        let mut awaited: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for index in state.indexes(|finding| finding.is_in_run(run)) {
            let advisory = state.findings[index].advisory.as_deref().unwrap_or_default();
            awaited.entry(advisory).or_default().push(index);
        }
        let key = BatchKey { owner: state.owner.clone(), id: batch_id(run) };
        let retest =
            awaited.values().next().and_then(|findings| state.findings[findings[0]].running());
        if let Some(retest) = retest.filter(|retest| retest.job.is_none()) {
            self.submit(&state, retest, key, awaited.into_keys().collect(), services).await?;
            return Ok(poll_again(jiff::Timestamp::now()));
        }
        let Some(batch) = self.jobs.batches().get(&key).await? else {
            return retest
                .map_or(Ok(Next::Done), |_| Err(Error::conflict("The batch has expired")));
        };

        let (mut finished, mut unfinished) = (Vec::new(), 0);
        for entry in self.jobs.batches().report(&batch).await? {
            match (entry.state, awaited.get(&*entry.vuln_id.unwrap_or_default())) {
                (EntryState::Finished(job, _), Some(findings)) => {
                    finished.push((job, findings.clone()))
                }
                (EntryState::Finished(..) | EntryState::Rejected(_), _) => {}
                (EntryState::Unfinished(job), None) => self.jobs.cancel(&job).await?,
                _ => unfinished += 1,
            }
        }
        let has_more = finished.len() > JOBS_PER_STEP;
        finished.truncate(JOBS_PER_STEP);
        let state = &state;
        let collect = |(job, findings): (JobId, Vec<usize>)| async move {
            self.conclusions(state, findings, job_evidence(&self.jobs, &job).await?).await
        };
        self.conclude(id, run, read_all(finished, collect).await?.concat()).await?;
        Ok(match (has_more, unfinished) {
            (true, _) => CONTINUE,
            (false, 0) => Next::Done,
            _ => poll_again(batch.created_at),
        })
    }

    async fn submit(
        &self,
        state: &Arc<ReportState>,
        retest: &RetestState,
        key: BatchKey,
        advisories: Vec<&str>,
        services: &dyn TaskServices,
    ) -> Result<()> {
        let mut question = retest.target.question();
        question.commit = services.resolve(&question, retest.target.revision.as_deref()).await?;
        let entries = batch_entries(&question, &advisories);
        let batch = self.jobs.batches().submit(key, retest.run.to_string(), &entries).await?;
        // After a crash this is the batch of the earlier attempt, so take the job ids from its
        // entries.
        let entries = self.jobs.batches().report(&batch).await?.into_iter().enumerate();
        let jobs: BTreeMap<_, _> =
            entries.filter_map(|(at, it)| Some((it.vuln_id?, batch.job_id(at)))).collect();
        let submitted = |_: &ReportState| {
            Ok(Some(Action::Submitted { run: retest.run.to_string(), jobs: jobs.clone() }))
        };
        self.log.append(&Caller::worker(), &state.id, submitted).await.map(drop)
    }
}
