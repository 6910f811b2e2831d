//! The retest of findings with an advisory id: one batch on one commit, a job for each advisory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use domain::Question;
use futures::{StreamExt, TryStreamExt};
use jobs::{BatchKey, EntryState, Input, JobId, Next, Stage, Status};
use triage::Concluded;

use super::Basis;
use crate::errands::{JOBS_PER_STEP, poll_again};
use crate::trail::{Action, PARALLEL_READS, ReportState, RetestState};
use crate::{Asker, Error, Findings, Result, Workshop};

pub(super) fn batch_id(run: &str) -> String {
    format!("retest-{run}")
}

impl Findings {
    pub(crate) async fn assess(
        &self,
        id: &str,
        run: &str,
        workshop: &dyn Workshop,
    ) -> Result<Next> {
        let state = self.state(&Asker::worker(), id).await?;
        let mut awaited: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for index in state.indexes(|finding| finding.is_in(run)) {
            let advisory = state.findings[index].advisory.as_deref().unwrap_or_default();
            awaited.entry(advisory).or_default().push(index);
        }
        let key = BatchKey { owner: state.owner.clone(), id: batch_id(run) };
        let retest =
            awaited.values().next().and_then(|findings| state.findings[findings[0]].running());
        if let Some(retest) = retest.filter(|retest| retest.job.is_none()) {
            self.submit(&state, retest, key, awaited.into_keys().collect(), workshop).await?;
            return Ok(poll_again(jiff::Timestamp::now()));
        }
        let Some(batch) = self.jobs.batch(&key).await? else {
            return retest
                .map_or(Ok(Next::Done), |_| Err(Error::conflict("The batch has expired")));
        };

        let (mut finished, mut unfinished) = (Vec::new(), 0);
        for entry in self.jobs.batch_report(&batch).await? {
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
            self.conclusions(state, findings, self.basis_of(&job).await?).await
        };
        let collected = futures::stream::iter(finished).map(collect).buffered(PARALLEL_READS);
        self.conclude(id, run, collected.try_concat().await?).await?;
        Ok(match (has_more, unfinished) {
            (true, _) => Next::After(Duration::ZERO),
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
        workshop: &dyn Workshop,
    ) -> Result<()> {
        let mut question = retest.target.question();
        question.commit = workshop.resolve(&question, retest.target.revision.as_deref()).await?;
        let entry = |&id: &&str| {
            let question = Question { vuln_id: Some(id.to_owned()), ..question.clone() };
            Ok(Input { request: report::dtvp::request(&question), question, binding: None })
        };
        let entries: Vec<jobs::Entry> = advisories.iter().map(entry).collect();
        let batch = self.jobs.submit_batch(key, retest.run.to_string(), &entries).await?;
        // After a crash it is the earlier batch, so its own entries say which job is whose.
        let entries = self.jobs.batch_report(&batch).await?.into_iter().enumerate();
        let jobs: BTreeMap<_, _> =
            entries.filter_map(|(at, it)| Some((it.vuln_id?, batch.job_id(at)))).collect();
        let submitted = |_: &ReportState| {
            Ok(Some(Action::Submitted { run: retest.run.to_string(), jobs: jobs.clone() }))
        };
        self.append(&Asker::worker(), &state.id, submitted).await.map(drop)
    }

    pub(crate) async fn basis_of(&self, id: &JobId) -> Result<Basis> {
        let lost = || Basis::failure("job_cancelled", "Its job was cancelled or deleted");
        let job = match self.jobs.get(id).await? {
            Some(job) if job.status == Status::Completed => job,
            job => {
                let failure = job.and_then(|job| job.failure);
                return Ok(failure.map_or_else(lost, |it| Basis::failure("job_failed", it)));
            }
        };
        let question = self.jobs.input(&job).await?.question;
        let concluded: Option<Concluded> = self.jobs.output(&job, Stage::AggregateVerdict).await?;
        Ok(concluded.and_then(|it| it.restore(question)).map_or_else(lost, Basis::from))
    }
}
