//! The workspace's background work, and what it needs of a worker.

use std::time::Duration;

use async_trait::async_trait;
use domain::evidence::Snapshot;
use domain::review::Claim;
use domain::{CommitId, Question};
use jiff::Timestamp;
use jobs::{Errand, Next, Turn};
use llm::tools::Tools;
use llm::{Model, Models};

use crate::trail::Action;
use crate::{Asker, Error, Findings, Result};

pub(crate) const WAIT_FOR_MODEL: Next = Next::After(Duration::from_secs(1));
pub(crate) const JOBS_PER_STEP: usize = 200;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const GIVEN_UP: &str =
    "Its worker stopped or failed again and again; the server's log has the cause";

/// All that takes a parser or the source, which the API has neither of.
#[async_trait]
pub trait Workshop: Send + Sync {
    fn models(&self) -> Result<&Models>;

    /// None while every slot is taken.
    async fn model_slot(&self) -> Result<Option<Turn>>;

    async fn read_pdf(&self, pdf: Vec<u8>) -> Result<Document>;

    /// The commit that a revision is now. None for a folder's own files.
    async fn resolve(
        &self,
        question: &Question,
        revision: Option<&str>,
    ) -> Result<Option<CommitId>>;

    /// The source as it is now, or as it was at a snapshot.
    async fn open(&self, question: &Question, at: Option<&Snapshot>) -> Result<Box<dyn Code>>;
}

/// One snapshot of a project, with the tools that read it.
#[async_trait]
pub trait Code: Tools {
    fn snapshot(&self) -> &Snapshot;

    /// Compares each claim with the source.
    async fn check(&self, claims: Vec<Claim>) -> Vec<Claim>;
}

pub struct Document {
    pub markdown: String,
    pub pages: usize,
    pub pages_without_text: Vec<usize>,
}

/// How a request waits for a model's answer, which is stored whether or not it is still waiting.
#[derive(Clone, Copy)]
pub enum Patience {
    /// The request's own process asks the model.
    Unlimited,
    /// A worker asks, since a gateway ends the request and its process soon after this time.
    Limited(Duration),
}

#[derive(Clone, Copy)]
pub(crate) enum Chore<'a> {
    Extract,
    /// With the run's id.
    Assess(&'a str),
    Session(&'a str),
    /// With the finding's index and the run's id.
    Goal(usize, &'a str),
    /// Of a chat, not a report.
    Answer(&'a str),
    /// Of a triage, not a report.
    Triage(&'a str),
    Purge,
}

impl<'a> Chore<'a> {
    pub fn errand(&self, report: &str) -> Errand {
        let name = match self {
            Self::Extract => format!("extract/{report}"),
            Self::Assess(run) => format!("assess/{report}/{run}"),
            Self::Session(run) => format!("session/{report}/{run}"),
            Self::Goal(finding, run) => format!("goal/{report}/{finding}/{run}"),
            Self::Answer(run) => format!("answer/{report}/{run}"),
            Self::Triage(run) => format!("triage/{report}/{run}"),
            Self::Purge => format!("purge/{report}"),
        };
        Errand { name }
    }

    /// With its report's id.
    fn of(errand: &'a Errand) -> Option<(Self, &'a str)> {
        Some(match errand.name.split('/').collect::<Vec<_>>()[..] {
            ["extract", report] => (Self::Extract, report),
            ["assess", report, run] => (Self::Assess(run), report),
            ["session", report, run] => (Self::Session(run), report),
            ["goal", report, finding, run] => (Self::Goal(finding.parse().ok()?, run), report),
            ["answer", chat, run] => (Self::Answer(run), chat),
            ["triage", triage, run] => (Self::Triage(run), triage),
            ["purge", report] => (Self::Purge, report),
            _ => return None,
        })
    }
}

impl Findings {
    /// One step. An errand always ends its report's extraction or its retests, if only in failure.
    pub async fn run_errand(
        &self,
        errand: &Errand,
        workshop: &dyn Workshop,
        give_up: bool,
    ) -> Next {
        let Some((chore, report)) = Chore::of(errand) else {
            tracing::warn!(errand.name, "dropping an errand of an unknown kind");
            return Next::Done;
        };
        let step = async {
            match chore {
                Chore::Purge => self.purge(report).await.map(|()| Next::Done),
                _ if give_up => Err(Error::conflict(GIVEN_UP)),
                Chore::Extract => self.extract(report, workshop).await,
                Chore::Assess(run) => self.assess(report, run, workshop).await,
                Chore::Session(run) => self.converse(report, run, workshop).await,
                Chore::Triage(_) => self.advance_triage(report).await,
                Chore::Goal(..) | Chore::Answer(_) => {
                    let model = crate::model(workshop.models()?).await?;
                    let Some(_slot) = workshop.model_slot().await? else {
                        return Ok(WAIT_FOR_MODEL);
                    };
                    self.ask_model(chore, report, &model).await
                }
            }
        };
        self.end_step(chore, report, step.await).await
    }

    async fn ask_model(&self, chore: Chore<'_>, id: &str, model: &Model) -> Result<Next> {
        match chore {
            Chore::Goal(finding, _) => self.write_goal(id, finding, model).await?,
            Chore::Answer(run) => self.answer(id, run, model).await?,
            _ => {}
        }
        Ok(Next::Done)
    }

    /// Has a stored errand that asks the model run, and waits until it is over or time is up.
    pub(crate) async fn ask_and_wait(
        &self,
        errand: Errand,
        model: Model,
        patience: Patience,
    ) -> Result<()> {
        let limit = match patience {
            Patience::Limited(limit) => {
                self.jobs.start_errand(&errand).await;
                limit
            }
            Patience::Unlimited => {
                let (findings, errand) = (self.clone(), errand.clone());
                // A task of its own, so that it goes on if the caller leaves.
                let task = tokio::spawn(async move {
                    let Some((chore, id)) = Chore::of(&errand) else { return Ok(()) };
                    let step = async |_| {
                        let outcome = findings.ask_model(chore, id, &model).await;
                        findings.end_step(chore, id, outcome).await
                    };
                    findings.jobs.run_errand(&errand, step).await
                });
                task.await.map_err(|_| Error::conflict(GIVEN_UP))??;
                Duration::MAX
            }
        };
        Ok(tokio::time::timeout(limit, self.jobs.wait_for_errand(&errand))
            .await
            .unwrap_or(Ok(()))?)
    }

    async fn end_step(&self, chore: Chore<'_>, report: &str, outcome: Result<Next>) -> Next {
        let outcome = match outcome {
            Err(error) if !matches!(error, Error::Jobs(_) | Error::NotFound(_)) => {
                self.fail(chore, report, &error).await.map(|()| Next::Done)
            }
            outcome => outcome,
        };
        let outcome = match outcome {
            // It was deleted while the step wrote blobs.
            Err(Error::NotFound("Report")) => self.purge(report).await.map(|()| Next::Done),
            outcome => outcome,
        };
        outcome.unwrap_or_else(|error| {
            tracing::warn!(errand = chore.errand(report).name, "{error}");
            if matches!(error, Error::Jobs(_)) { Next::Retry } else { Next::Done }
        })
    }

    async fn fail(&self, chore: Chore<'_>, report: &str, error: &Error) -> Result<()> {
        match chore {
            Chore::Extract => {
                let failed = || Action::ExtractionFailed { cause: error.to_string() };
                self.end_extraction(&Asker::worker(), report, failed).await.map(drop)
            }
            Chore::Assess(run) | Chore::Session(run) => self.fail_run(report, run, error).await,
            Chore::Goal(finding, _) => {
                self.end_draft(&Asker::worker(), report, finding, Err(error.to_string())).await
            }
            Chore::Answer(run) => self.leave_unanswered(report, run, error).await,
            Chore::Triage(_) => self.fail_triage(report, error).await,
            Chore::Purge => Ok(()),
        }
    }
}

/// The longer that work has run, the less often it is looked at.
pub(crate) fn poll_again(started: Timestamp) -> Next {
    let age = Timestamp::now().duration_since(started).unsigned_abs();
    Next::After((age / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
}
