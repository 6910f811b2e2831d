//! A finished triage's work list, and the proof of each alert on it.

use domain::{Gap, GapKind, Question};
use jiff::Timestamp;
use jobs::JobId;
use triage::Assessment;
use triage::{Checked, Scope, Triage};

use super::record::{Outcome, TriageRecord};
use super::run::{SURVEY, Survey, Triages};
use crate::concurrency::read_all;
use crate::retest::RetestEvidence;
use crate::{Caller, Error, Result, blocking};

impl Triages {
    /// The work list, and the time when the triage ended.
    pub async fn result(&self, caller: &Caller, id: &str) -> Result<(Triage, Timestamp)> {
        let (stored, survey, at) = self.finished(caller, id).await?;
        let load = |index| self.result_of(&stored, &survey, index);

        let (mut assessments, mut missing) = (Vec::new(), Vec::new());
        for result in read_all(0..survey.found.ids.len(), load).await? {
            match result {
                Ok(assessment) => assessments.push(assessment),
                Err(lack) => missing.push(lack),
            }
        }
        let gaps = missing.iter().map(|(_, gap)| gap.clone()).chain(survey.found.gaps).collect();
        let scope = Scope::Surveyed(Checked { packages: survey.found.packages, gaps });
        let project = stored.run.component;
        Ok((
            blocking(move || Triage::with_missing(&project, assessments, missing, scope)).await,
            at,
        ))
    }

    /// The assessment narrowed to one version of a package, and its job if that still exists.
    pub async fn alert(
        &self,
        caller: &Caller,
        id: &str,
        (vuln_id, package): (&str, &str),
    ) -> Result<(Assessment, Option<JobId>)> {
        let (stored, survey, _) = self.finished(caller, id).await?;
        let index = survey.found.ids.iter().position(|it| it.as_str() == vuln_id);
        let index = index.ok_or(Error::NotFound("Alert"))?;
        let whole = self.result_of(&stored, &survey, index).await?;
        let whole = whole.unwrap_or_else(|(question, gap)| Assessment::unassessed(question, gap));
        let entries = Triage::new("", vec![whole], Scope::Named).entries;
        let entry = entries.into_iter().find(|it| it.label() == package);
        let job = match self.jobs.batches().get(&stored.batch()).await? {
            Some(batch) => self.jobs.get(&batch.job_id(index)).await?.map(|job| job.id),
            None => None,
        };
        Ok((entry.ok_or(Error::NotFound("Alert"))?.assessment, job))
    }

    async fn finished(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<(TriageRecord, Survey, Timestamp)> {
        // The batch may have finished since the background task last polled.
        if self.visible(caller, id).await?.is_running() {
            self.collect_results(id).await?;
        }
        let stored = self.visible(caller, id).await?;
        let running =
            || Error::conflict("The triage is still running; ask again when it has ended");
        let at = stored.run.finished_at.ok_or_else(running)?;
        if stored.run.advisories.is_none() {
            return Err(Error::conflict("The triage ended before its survey did; run it again"));
        }
        Ok((stored, self.blobs.load(id, SURVEY).await?, at))
    }

    /// The inner error is the question that has no result, and why.
    async fn result_of(
        &self,
        stored: &TriageRecord,
        survey: &Survey,
        index: usize,
    ) -> Result<std::result::Result<Assessment, (Question, Gap)>> {
        let cause = match stored.outcomes.get(&index) {
            Some(Outcome::Saved) => {
                match self.blobs.load::<RetestEvidence>(&stored.run.id, &index.to_string()).await {
                    Err(Error::Damaged { .. }) => "its stored result cannot be read",
                    evidence => match evidence?.as_concluded() {
                        Some(assessment) => return Ok(Ok(assessment)),
                        None => "it has no result",
                    },
                }
            }
            Some(Outcome::SourceChanged) => "the files changed after the survey",
            Some(Outcome::Lost) => "its job failed or was cancelled",
            None => "the triage ended before this advisory was assessed",
        };
        let id = survey.found.ids[index].to_string();
        let gap = Gap::new(GapKind::AnalysisLimit, &id, cause, "run the triage again");
        Ok(Err((Question { vuln_id: Some(id), ..survey.question.clone() }, gap)))
    }
}
