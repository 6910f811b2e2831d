//! Triages: a job surveys a component, and a batch assesses each advisory that it found.
//!
//! A triage has its survey's id. It copies each result out of its job, and so outlives them all.

mod results;
mod run;

use std::collections::BTreeMap;

use jiff::Timestamp;
use jobs::{BatchKey, Echo, Input, Job, JobId};
use serde::{Deserialize, Serialize};
use store::records::{Key, Record, Revision, Write};
use utoipa::ToSchema;

use crate::errands::Chore;
use crate::listing::{TriagePage, Window};
use crate::trail::{decode, encode};
use crate::{Asker, Error, Findings, Result, new_id};

const TRIAGES: &str = "triages";
const REQUEST: &str = "request";
/// Followed by the triage's id, it is the id of its batch.
pub const BATCH_PREFIX: &str = "triage-";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TriageRun {
    /// Also the id of the job that surveys the component.
    pub id: String,
    pub component: String,
    pub status: TriageStatus,
    /// Why it failed.
    #[schema(required)]
    pub error: Option<String>,
    /// How many advisories match. Null until the survey has ended.
    #[schema(required)]
    pub advisories: Option<usize>,
    pub assessed: usize,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TriageStatus {
    Surveying,
    Assessing,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    owner: String,
    run: TriageRun,
    /// By the advisory's place in the survey.
    outcomes: BTreeMap<usize, Outcome>,
    /// It is hidden, and an errand is removing it.
    deleted: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    /// Its result is in a blob.
    Kept,
    /// It read other files than the survey did.
    SourceChanged,
    Lost,
}

impl Stored {
    fn write(&self, replacing: Option<Revision>) -> Result<Write> {
        let record = Record::new(Key::new(TRIAGES, &self.run.id), None, encode(self)?);
        Ok(Write::Put { record, replacing })
    }

    fn is_running(&self) -> bool {
        matches!(self.run.status, TriageStatus::Surveying | TriageStatus::Assessing)
    }

    fn finish(&mut self, status: TriageStatus) {
        if self.is_running() {
            (self.run.status, self.run.finished_at) = (status, Some(Timestamp::now()));
        }
    }

    fn batch(&self) -> BatchKey {
        batch_key(&self.owner, &self.run.id)
    }
}

/// A triage belongs to its survey's owner, whoever started it.
pub fn batch_key(owner: &str, triage: &str) -> BatchKey {
    BatchKey { owner: owner.to_owned(), id: format!("{BATCH_PREFIX}{triage}") }
}

impl Findings {
    pub async fn start_triage(&self, asker: &Asker, input: Input) -> Result<TriageRun> {
        if input.question.vuln_id.is_some() {
            return Err(Error::invalid("A triage assesses every advisory; leave out vuln_id"));
        }
        let survey = self.jobs.submit(&asker.owner, input).await?;
        Ok(self.adopt(&survey, Timestamp::now()).await?.run)
    }

    /// Makes a triage of a survey, unless it has one.
    async fn adopt(&self, survey: &Job, created_at: Timestamp) -> Result<Stored> {
        let (id, input) = (survey.id.to_string(), self.jobs.input(survey).await?);
        self.put(&id, REQUEST, encode(&input.request)?).await?;
        let errand = Chore::Triage(&new_id()).errand(&id);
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
        let stored =
            Stored { owner: survey.owner.clone(), run, outcomes: BTreeMap::new(), deleted: false };
        if self.records().write(vec![stored.write(None)?, errand.creation()?]).await? {
            self.jobs.start_errand(&errand).await;
            return Ok(stored);
        }
        self.stored_triage(&Asker::worker(), &stored.run.id).await
    }

    /// Newest first.
    pub async fn triages(&self, asker: &Asker, window: Window) -> Result<TriagePage> {
        let mut all: Vec<TriageRun> =
            self.all_triages(asker).await?.into_iter().map(|it| it.run).collect();
        all.sort_by_key(|run| std::cmp::Reverse(run.created_at));
        Ok(TriagePage { total: all.len(), items: window.of(all).collect() })
    }

    async fn all_triages(&self, asker: &Asker) -> Result<Vec<Stored>> {
        let mut all = Vec::new();
        for record in self.partition(TRIAGES, None).await? {
            match decode::<Stored>("A triage", &record.value) {
                Err(Error::Damaged { .. }) => self.jobs.set_aside(record).await?,
                stored => {
                    all.extend(Some(stored?).filter(|it| !it.deleted && asker.sees(&it.owner)))
                }
            }
        }
        Ok(all)
    }

    pub async fn triage(&self, asker: &Asker, id: &str) -> Result<TriageRun> {
        Ok(self.stored_triage(asker, id).await?.run)
    }

    /// The body that started it.
    pub async fn triage_request(&self, asker: &Asker, id: &str) -> Result<Echo> {
        self.stored_triage(asker, id).await?;
        self.kept(id, REQUEST).await
    }

    /// What has been assessed stays on its work list.
    pub async fn cancel_triage(&self, asker: &Asker, id: &str) -> Result<TriageRun> {
        if self.stored_triage(asker, id).await?.is_running() {
            self.collect_results(id).await?;
            self.stop_jobs(&self.change_triage(id, |it| it.finish(TriageStatus::Cancelled)).await?)
                .await?;
        }
        self.triage(asker, id).await
    }

    /// It is gone at once. An errand then deletes its jobs and what it stored.
    pub async fn delete_triage(&self, asker: &Asker, id: &str) -> Result<()> {
        self.stored_triage(asker, id).await?;
        let errand = Chore::Triage(&new_id()).errand(id);
        for tries in 0..10 {
            let (stored, revision) = self.read_triage(id).await?;
            let hidden = Stored { deleted: true, ..stored }.write(Some(revision))?;
            if self.records().write(vec![hidden, errand.creation()?]).await? {
                self.jobs.start_errand(&errand).await;
                return Ok(());
            }
            jobs::back_off(tries).await;
        }
        Err(jobs::Error::Contended.into())
    }

    async fn stored_triage(&self, asker: &Asker, id: &str) -> Result<Stored> {
        let (stored, _) = self.read_triage(id).await?;
        Some(stored)
            .filter(|it| !it.deleted && asker.sees(&it.owner))
            .ok_or(Error::NotFound("Triage"))
    }

    async fn read_triage(&self, id: &str) -> Result<(Stored, Revision)> {
        let missing = || Error::NotFound("Triage");
        let key = JobId::parse(id).map(|_| Key::new(TRIAGES, id)).ok_or_else(missing)?;
        let record = self.records().get(&key).await?.ok_or_else(missing)?;
        Ok((decode("A triage", &record.value)?, record.revision))
    }

    /// Applies `change` again whenever another writer came first.
    async fn change_triage(&self, id: &str, change: impl Fn(&mut Stored)) -> Result<Stored> {
        for tries in 0..40 {
            let (mut stored, revision) = self.read_triage(id).await?;
            change(&mut stored);
            if self.records().write(vec![stored.write(Some(revision))?]).await? {
                return Ok(stored);
            }
            jobs::back_off(tries).await;
        }
        Err(jobs::Error::Contended.into())
    }
}
