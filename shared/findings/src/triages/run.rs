//! The steps of a triage. Each is safe to run twice, or concurrently.

use std::collections::BTreeMap;

use domain::Question;
use domain::evidence::{Discovery, Snapshot, Surveyed};
use jiff::Timestamp;
use jobs::{Batch, EntryState, Job, JobId, Jobs, Next, Stage, Status};
use serde::{Deserialize, Serialize};

use super::record::{Outcome, REQUEST, TriageRecord, TriageRun, TriageStatus, batch_key};
use crate::assessment_jobs::{batch_entries, job_evidence};
use crate::blobs::ReportBlobs;
use crate::concurrency::read_all;
use crate::encoding::encode;
use crate::ids::new_id;
use crate::retest::RetestEvidence;
use crate::table::Row;
use crate::table::Table;
use crate::tasks::kind::{CONTINUE, JOBS_PER_STEP, TaskKind, poll_again};
use crate::{Caller, Error, Result};

const MAX_ADVISORIES: usize = 5_000;
pub(super) const SURVEY: &str = "survey";

#[derive(Serialize, Deserialize)]
pub(super) struct Survey {
    pub found: Surveyed,
    /// The question for each advisory, without `vuln_id`.
    pub question: Question,
    snapshot: Option<Snapshot>,
}

/// The fields of the first stage's output that a triage needs.
#[derive(Deserialize)]
struct Discovered {
    discovery: Discovery,
    survey: Option<Surveyed>,
}

/// Triages of whole projects.
#[derive(Clone)]
pub struct Triages {
    pub(crate) table: Table<TriageRecord>,
    pub(crate) blobs: ReportBlobs,
    pub(crate) jobs: Jobs,
}

impl Triages {
    /// Creates a triage from a completed survey job, and returns its batch.
    pub async fn start_from_job(&self, job: &Job) -> Result<Batch> {
        self.survey(job).await?;
        let stored = self.create_from_survey(job, Timestamp::now()).await?;
        if stored.run.status == TriageStatus::Surveying {
            self.submit_assessments(&stored, job).await?;
        }
        let batch = self.jobs.batches().get(&stored.batch()).await?;
        batch.ok_or_else(|| Error::conflict("The job's triage has ended; start a new one"))
    }

    /// Creates the record of a triage from format 1, which stored only the survey job and the
    /// batch.
    pub async fn migrate(&self, caller: &Caller, id: &str) -> Result<()> {
        if let Err(Error::NotFound(_)) = self.table.get(id).await
            && let Some(job) = self.survey_job(id).await?.filter(|job| caller.can_see(&job.owner))
            && let Some(batch) = self.jobs.batches().get(&batch_key(&job.owner, id)).await?
            && batch.is_of(id)
        {
            self.submit_assessments(&self.create_from_survey(&job, batch.created_at).await?, &job)
                .await?;
            self.collect_results(id).await?;
        }
        Ok(())
    }

    pub(crate) async fn advance(&self, id: &str) -> Result<Next> {
        let stored = self.table.get(id).await?;
        let again = poll_again(stored.run.created_at);
        match stored.run.status {
            _ if stored.deleted => self.remove(&stored).await,
            TriageStatus::Surveying => match self.survey_job(id).await? {
                Some(job) if job.status == Status::Completed => {
                    self.submit_assessments(&stored, &job).await.map(|()| CONTINUE)
                }
                Some(job) if !job.status.is_finished() => Ok(again),
                Some(Job { failure: Some(failure), .. }) => Err(Error::conflict(failure)),
                _ => {
                    self.change(id, |it| it.finish(TriageStatus::Cancelled)).await.map(|_| CONTINUE)
                }
            },
            TriageStatus::Assessing => {
                Ok(if self.collect_some(&stored).await? { CONTINUE } else { again })
            }
            TriageStatus::Completed => Ok(Next::Done),
            // The batch may have been submitted just as the triage was cancelled.
            _ => self.stop_jobs(&stored).await.map(|()| Next::Done),
        }
    }

    pub(crate) async fn fail(&self, id: &str, error: &Error) -> Result<()> {
        let fail = |stored: &mut TriageRecord| {
            stored.run.error =
                stored.is_running().then(|| error.to_string()).or(stored.run.error.take());
            stored.finish(TriageStatus::Failed);
        };
        self.stop_jobs(&self.change(id, fail).await?).await
    }

    /// Copies the results that this owner's triages still lack, so that their jobs can be deleted.
    pub async fn save_results(&self, owner: &str) -> Result<()> {
        let caller = Caller { owner: owner.to_owned(), sees_all: false, ..Caller::worker() };
        for stored in self.all_visible(&caller).await?.iter().filter(|it| it.is_running()) {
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

    /// Creates the triage of a survey job, unless it exists.
    pub(super) async fn create_from_survey(
        &self,
        survey: &Job,
        created_at: Timestamp,
    ) -> Result<TriageRecord> {
        let (id, input) = (survey.id.to_string(), self.jobs.input(survey).await?);
        self.blobs.put(&id, REQUEST, encode(&input.request)?).await?;
        let task = TaskKind::Triage(&new_id()).task(&id);
        let run = TriageRun {
            id,
            component: input.question.component,
            status: TriageStatus::Surveying,
            error: None,
            advisories: None,
            assessed: 0,
            created_at,
            finished_at: None,
        };
        let stored = TriageRecord {
            owner: survey.owner.clone(),
            run,
            outcomes: BTreeMap::new(),
            deleted: false,
        };
        if self.table.records.write(vec![stored.write(None)?, task.creation()?]).await? {
            self.jobs.tasks().start(&task).await;
            return Ok(stored);
        }
        self.visible(&Caller::worker(), &stored.run.id).await
    }

    pub(super) async fn all_visible(&self, caller: &Caller) -> Result<Vec<TriageRecord>> {
        let mut all = Vec::new();
        for record in self.table.all().await? {
            match TriageRecord::read(&record) {
                Err(Error::Damaged { .. }) => self.jobs.quarantine().add(record).await?,
                stored => {
                    all.extend(Some(stored?).filter(|it| !it.deleted && caller.can_see(&it.owner)))
                }
            }
        }
        Ok(all)
    }

    pub(super) async fn visible(&self, caller: &Caller, id: &str) -> Result<TriageRecord> {
        let stored = self.table.get(id).await?;
        Some(stored)
            .filter(|it| !it.deleted && caller.can_see(&it.owner))
            .ok_or(Error::NotFound("Triage"))
    }

    pub(super) async fn change(
        &self,
        id: &str,
        change: impl Fn(&mut TriageRecord),
    ) -> Result<TriageRecord> {
        let update = |stored: &mut TriageRecord| {
            change(stored);
            Ok(Some(Vec::new()))
        };
        self.table.update(id, update).await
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
        let RetestEvidence::Assessment { question, evidence, .. } =
            job_evidence(&self.jobs, &job.id).await?
        else {
            return Err(Error::conflict("The survey kept no evidence; start a new triage"));
        };
        let commit = evidence.snapshot.as_ref().and_then(Snapshot::commit).cloned();
        // The request's CVSS vector and follow-up apply to one flaw only.
        let question = Question { commit, cvss_vector: None, follow_up: None, ..*question };
        Ok(Survey { found, question, snapshot: evidence.snapshot })
    }

    async fn submit_assessments(&self, stored: &TriageRecord, job: &Job) -> Result<()> {
        let (id, survey) = (&stored.run.id, self.survey(job).await?);
        self.blobs.put(id, SURVEY, encode(&survey)?).await?;
        let entries = batch_entries(&survey.question, &survey.found.ids);
        self.jobs.batches().submit(stored.batch(), id.clone(), &entries).await?;
        let submitted = self.change(id, |stored| {
            if stored.run.status == TriageStatus::Surveying {
                (stored.run.status, stored.run.advisories) =
                    (TriageStatus::Assessing, Some(entries.len()));
            }
        });
        submitted.await.map(drop)
    }

    /// Saves the results of all finished jobs.
    pub(super) async fn collect_results(&self, id: &str) -> Result<()> {
        loop {
            let stored = self.table.get(id).await?;
            if stored.run.status != TriageStatus::Assessing || !self.collect_some(&stored).await? {
                return Ok(());
            }
        }
    }

    /// Saves the results of some finished jobs. Returns whether the next step can run at once.
    async fn collect_some(&self, stored: &TriageRecord) -> Result<bool> {
        let (id, expired) = (&stored.run.id, || Error::conflict("Its jobs have expired"));
        let batch = self.jobs.batches().get(&stored.batch()).await?.ok_or_else(expired)?;
        let entries = self.jobs.batches().report(&batch).await?;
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
        let survey: Survey = self.blobs.load(id, SURVEY).await?;
        let (survey, batch) = (&survey, &batch);
        let keep = |index: usize| async move {
            let evidence = job_evidence(&self.jobs, &batch.job_id(index)).await?;
            let outcome = match &evidence {
                RetestEvidence::Assessment { evidence, .. }
                    if evidence.snapshot.is_some() && evidence.snapshot != survey.snapshot =>
                {
                    Outcome::SourceChanged
                }
                RetestEvidence::Assessment { .. } => {
                    self.blobs.put(id, &index.to_string(), encode(&evidence)?).await?;
                    Outcome::Saved
                }
                _ => Outcome::Lost,
            };
            Ok::<_, Error>((index, outcome))
        };
        let outcomes = read_all(ended, keep).await?;
        let noted = self.change(id, |stored| {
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

    pub(super) async fn stop_jobs(&self, stored: &TriageRecord) -> Result<()> {
        if let Some(survey) = JobId::parse(&stored.run.id) {
            self.jobs.cancel(&survey).await?;
        }
        Ok(self.jobs.batches().cancel(&stored.batch()).await?)
    }

    async fn remove(&self, stored: &TriageRecord) -> Result<Next> {
        let id = &stored.run.id;
        self.stop_jobs(stored).await?;
        if !self.jobs.batches().delete(&stored.batch(), JOBS_PER_STEP).await? {
            return Ok(CONTINUE);
        }
        if let Some(survey) = self.survey_job(id).await? {
            self.jobs.cancel_or_delete(survey).await?;
        }
        self.blobs.delete_all(id).await?;
        let record = self.table.record(id).await?;
        let is_gone = self.table.records.delete(record.key, record.revision).await?;
        Ok(if is_gone { Next::Done } else { CONTINUE })
    }
}
