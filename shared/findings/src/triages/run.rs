//! The steps of a triage. Any of them may run twice, or beside another.

use std::time::Duration;

use domain::evidence::{Discovery, Snapshot, SnapshotOrigin, Surveyed};
use domain::{Question, VulnId};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use jobs::{Batch, EntryState, Input, Job, JobId, Next, Stage, Status};
use serde::{Deserialize, Serialize};
use store::records::Key;

use super::{Outcome, Stored, TRIAGES, TriageStatus, batch_key};
use crate::errands::{JOBS_PER_STEP, poll_again};
use crate::retest::Basis;
use crate::trail::{PARALLEL_READS, encode};
use crate::{Asker, Error, Findings, Result};

const MAX_ADVISORIES: usize = 5_000;
pub(super) const SURVEY: &str = "survey";
const GO_ON: Next = Next::After(Duration::ZERO);

#[derive(Serialize, Deserialize)]
pub(super) struct Survey {
    pub found: Surveyed,
    /// For each advisory, but for its id.
    pub question: Question,
    snapshot: Option<Snapshot>,
}

/// What is read here of the first stage's output.
#[derive(Deserialize)]
struct Discovered {
    discovery: Discovery,
    survey: Option<Surveyed>,
}

impl Findings {
    /// Makes a triage of a survey that has completed, and gives its batch.
    pub async fn triage_of_job(&self, job: &Job) -> Result<Batch> {
        self.survey(job).await?;
        let stored = self.adopt(job, Timestamp::now()).await?;
        if stored.run.status == TriageStatus::Surveying {
            self.submit_assessments(&stored, job).await?;
        }
        let batch = self.jobs.batch(&stored.batch()).await?;
        batch.ok_or_else(|| Error::conflict("The job's triage has ended; start a new one"))
    }

    /// Format 1 kept a triage only as its survey and its batch. This gives such a one its record.
    pub async fn migrate_triage(&self, asker: &Asker, id: &str) -> Result<()> {
        if let Err(Error::NotFound(_)) = self.read_triage(id).await
            && let Some(job) = self.survey_job(id).await?.filter(|job| asker.sees(&job.owner))
            && let Some(batch) = self.jobs.batch(&batch_key(&job.owner, id)).await?
            && batch.is_of(id)
        {
            self.submit_assessments(&self.adopt(&job, batch.created_at).await?, &job).await?;
            self.collect_results(id).await?;
        }
        Ok(())
    }

    pub(crate) async fn advance_triage(&self, id: &str) -> Result<Next> {
        let (stored, _) = self.read_triage(id).await?;
        let again = poll_again(stored.run.created_at);
        match stored.run.status {
            _ if stored.deleted => self.remove_triage(&stored).await,
            TriageStatus::Surveying => match self.survey_job(id).await? {
                Some(job) if job.status == Status::Completed => {
                    self.submit_assessments(&stored, &job).await.map(|()| GO_ON)
                }
                Some(job) if !job.status.is_finished() => Ok(again),
                Some(Job { failure: Some(failure), .. }) => Err(Error::conflict(failure)),
                _ => self
                    .change_triage(id, |it| it.finish(TriageStatus::Cancelled))
                    .await
                    .map(|_| GO_ON),
            },
            TriageStatus::Assessing => {
                Ok(if self.collect_some(&stored).await? { GO_ON } else { again })
            }
            TriageStatus::Completed => Ok(Next::Done),
            // Its batch may have been submitted just as it was cancelled.
            _ => self.stop_jobs(&stored).await.map(|()| Next::Done),
        }
    }

    pub(crate) async fn fail_triage(&self, id: &str, error: &Error) -> Result<()> {
        let fail = |stored: &mut Stored| {
            stored.run.error =
                stored.is_running().then(|| error.to_string()).or(stored.run.error.take());
            stored.finish(TriageStatus::Failed);
        };
        self.stop_jobs(&self.change_triage(id, fail).await?).await
    }

    /// Copies the results that this owner's triages still lack, so that their jobs can be deleted.
    pub async fn keep_triage_results(&self, owner: &str) -> Result<()> {
        let asker = Asker { owner: owner.to_owned(), sees_all: false, ..Asker::worker() };
        for stored in self.all_triages(&asker).await?.iter().filter(|it| it.is_running()) {
            if stored.run.status == TriageStatus::Surveying
                && let Some(job) = self.survey_job(&stored.run.id).await?
                && self.survey(&job).await.is_ok()
            {
                self.submit_assessments(stored, &job).await?;
            }
            self.collect_results(&stored.run.id).await?;
        }
        Ok(())
    }

    async fn survey_job(&self, id: &str) -> Result<Option<Job>> {
        let Some(id) = JobId::parse(id) else { return Ok(None) };
        Ok(self.jobs.get(&id).await?)
    }

    async fn survey(&self, job: &Job) -> Result<Survey> {
        let found = match self.jobs.output(job, Stage::DiscoverVuln).await? {
            Some(Discovered { survey: Some(survey), .. }) => survey,
            Some(Discovered { discovery: Discovery::Failed(gap), .. }) => {
                Err(Error::conflict(gap))?
            }
            _ => Err(Error::conflict("The job surveyed no project; submit one without vuln_id"))?,
        };
        if found.ids.len() > MAX_ADVISORIES {
            let found = found.ids.len();
            return Err(Error::conflict(format!(
                "{found} advisories match, and a triage holds {MAX_ADVISORIES}; use `agentyzer scan`"
            )));
        }
        let Basis::Assessment { question, evidence, .. } = self.basis_of(&job.id).await? else {
            return Err(Error::conflict("The survey kept no evidence; start a new triage"));
        };
        let commit = evidence.snapshot.as_ref().and_then(|snapshot| match &snapshot.origin {
            SnapshotOrigin::Commit { commit, .. } => Some(commit.clone()),
            SnapshotOrigin::Folder(_) => None,
        });
        // The caller's vector and follow-up were about one flaw.
        let question = Question { commit, cvss_vector: None, follow_up: None, ..*question };
        Ok(Survey { found, question, snapshot: evidence.snapshot })
    }

    async fn submit_assessments(&self, stored: &Stored, job: &Job) -> Result<()> {
        let (id, survey) = (&stored.run.id, self.survey(job).await?);
        self.put(id, SURVEY, encode(&survey)?).await?;
        let entry = |id: &VulnId| {
            let question = Question { vuln_id: Some(id.to_string()), ..survey.question.clone() };
            Ok(Input { request: report::dtvp::request(&question), question, binding: None })
        };
        let entries: Vec<jobs::Entry> = survey.found.ids.iter().map(entry).collect();
        self.jobs.submit_batch(stored.batch(), id.clone(), &entries).await?;
        let submitted = self.change_triage(id, |stored| {
            if stored.run.status == TriageStatus::Surveying {
                (stored.run.status, stored.run.advisories) =
                    (TriageStatus::Assessing, Some(entries.len()));
            }
        });
        submitted.await.map(drop)
    }

    /// Of all jobs that have finished by now.
    pub(super) async fn collect_results(&self, id: &str) -> Result<()> {
        loop {
            let (stored, _) = self.read_triage(id).await?;
            if stored.run.status != TriageStatus::Assessing || !self.collect_some(&stored).await? {
                return Ok(());
            }
        }
    }

    /// Whether there is more to do at once.
    async fn collect_some(&self, stored: &Stored) -> Result<bool> {
        let (id, expired) = (&stored.run.id, || Error::conflict("Its jobs have expired"));
        let batch = self.jobs.batch(&stored.batch()).await?.ok_or_else(expired)?;
        let entries = self.jobs.batch_report(&batch).await?;
        let total = entries.len();
        let is_new = |index: &usize| {
            !stored.outcomes.contains_key(index)
                && matches!(
                    entries[*index].state,
                    EntryState::Finished(..) | EntryState::Rejected(_)
                )
        };
        let ended: Vec<usize> = (0..total).filter(is_new).take(JOBS_PER_STEP).collect();
        if ended.is_empty() && stored.outcomes.len() < total {
            return Ok(false);
        }
        let survey: Survey = self.kept(id, SURVEY).await?;
        let (survey, batch) = (&survey, &batch);
        let keep = |index: usize| async move {
            let basis = self.basis_of(&batch.job_id(index)).await?;
            let outcome = match &basis {
                Basis::Assessment { evidence, .. }
                    if evidence.snapshot.is_some() && evidence.snapshot != survey.snapshot =>
                {
                    Outcome::SourceChanged
                }
                Basis::Assessment { .. } => {
                    self.put(id, &index.to_string(), encode(&basis)?).await?;
                    Outcome::Kept
                }
                _ => Outcome::Lost,
            };
            Ok::<_, Error>((index, outcome))
        };
        let outcomes: Vec<_> =
            futures::stream::iter(ended).map(keep).buffered(PARALLEL_READS).try_collect().await?;
        let noted = self.change_triage(id, |stored| {
            for (index, outcome) in outcomes.iter().filter(|_| stored.run.finished_at.is_none()) {
                stored.outcomes.entry(*index).or_insert(*outcome);
            }
            stored.run.assessed = stored.outcomes.len();
            if stored.run.assessed == total {
                stored.finish(TriageStatus::Completed);
            }
        });
        Ok(!noted.await?.is_running() || outcomes.len() == JOBS_PER_STEP)
    }

    pub(super) async fn stop_jobs(&self, stored: &Stored) -> Result<()> {
        if let Some(survey) = JobId::parse(&stored.run.id) {
            self.jobs.cancel(&survey).await?;
        }
        Ok(self.jobs.cancel_batch(&stored.batch()).await?)
    }

    async fn remove_triage(&self, stored: &Stored) -> Result<Next> {
        let id = &stored.run.id;
        self.stop_jobs(stored).await?;
        if !self.jobs.delete_batch(&stored.batch(), JOBS_PER_STEP).await? {
            return Ok(GO_ON);
        }
        if let Some(survey) = self.survey_job(id).await? {
            self.jobs.cancel_or_delete(survey).await?;
        }
        self.purge(id).await?;
        let (_, revision) = self.read_triage(id).await?;
        let is_gone = self.records().delete(Key::new(TRIAGES, id), revision).await?;
        Ok(if is_gone { Next::Done } else { GO_ON })
    }
}
