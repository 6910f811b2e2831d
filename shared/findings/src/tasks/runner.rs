//! Runs the steps of background tasks, and records their failures.

use jobs::{BackgroundTask, Jobs, Next};
use llm::Model;

use super::kind::{TaskKind, WAIT_FOR_MODEL};
use super::services::{TaskServices, current_model};
use crate::chat::Chats;
use crate::event_log::{Action, EventLog};
use crate::reports::Extraction;
use crate::retest::Retests;
use crate::triages::Triages;
use crate::{Caller, Error, Result};

pub(super) const ATTEMPTS_USED_UP: &str =
    "Its worker stopped or failed again and again; the server's log has the cause";

/// Passes each step of a background task to the part that does its work.
#[derive(Clone)]
pub struct TaskRunner {
    pub(crate) log: EventLog,
    pub(crate) jobs: Jobs,
    pub(crate) extraction: Extraction,
    pub(crate) retests: Retests,
    pub(crate) chats: Chats,
    pub(crate) triages: Triages,
}

impl TaskRunner {
    /// Runs one step. With `give_up`, only records that the work has failed.
    pub async fn run_step(
        &self,
        task: &BackgroundTask,
        services: &dyn TaskServices,
        give_up: bool,
    ) -> Next {
        let Some((kind, report)) = TaskKind::of(task) else {
            tracing::warn!(task.name, "dropping a background task of an unknown kind");
            return Next::Done;
        };
        let step = async {
            match kind {
                TaskKind::Purge => self.log.purge(report).await.map(|()| Next::Done),
                _ if give_up => Err(Error::conflict(ATTEMPTS_USED_UP)),
                TaskKind::Extract => self.extraction.extract(report, services).await,
                TaskKind::Assess(run) => self.retests.assess(report, run, services).await,
                TaskKind::Session(run) => self.retests.advance_session(report, run, services).await,
                TaskKind::Triage(_) => self.triages.advance(report).await,
                TaskKind::Goal(..) | TaskKind::Answer(_) => {
                    let model = current_model(services.models()?).await?;
                    let Some(_slot) = services.model_slot().await? else {
                        return Ok(WAIT_FOR_MODEL);
                    };
                    self.ask_model(kind, report, &model).await
                }
            }
        };
        self.end_step(kind, report, step.await).await
    }

    pub(super) async fn ask_model(
        &self,
        kind: TaskKind<'_>,
        id: &str,
        model: &Model,
    ) -> Result<Next> {
        match kind {
            TaskKind::Goal(finding, _) => self.retests.write_goal(id, finding, model).await?,
            TaskKind::Answer(run) => self.chats.answer(id, run, model).await?,
            _ => {}
        }
        Ok(Next::Done)
    }

    pub(super) async fn end_step(
        &self,
        kind: TaskKind<'_>,
        report: &str,
        outcome: Result<Next>,
    ) -> Next {
        let outcome = match outcome {
            Err(error) if !matches!(error, Error::Jobs(_) | Error::NotFound(_)) => {
                self.fail(kind, report, &error).await.map(|()| Next::Done)
            }
            outcome => outcome,
        };
        let outcome = match outcome {
            // The report was deleted, and the step may have written blobs since.
            Err(Error::NotFound("Report")) => self.log.purge(report).await.map(|()| Next::Done),
            outcome => outcome,
        };
        outcome.unwrap_or_else(|error| {
            tracing::warn!(task = kind.task(report).name, "{error}");
            if matches!(error, Error::Jobs(_)) { Next::Retry } else { Next::Done }
        })
    }

    async fn fail(&self, kind: TaskKind<'_>, report: &str, error: &Error) -> Result<()> {
        match kind {
            TaskKind::Extract => {
                let failed = || Action::ExtractionFailed { cause: error.to_string() };
                self.extraction.end(&Caller::worker(), report, failed).await.map(drop)
            }
            TaskKind::Assess(run) | TaskKind::Session(run) => {
                self.retests.fail_run(report, run, error).await
            }
            TaskKind::Goal(finding, _) => {
                self.retests
                    .end_draft(&Caller::worker(), report, finding, Err(error.to_string()))
                    .await
            }
            TaskKind::Answer(run) => self.chats.leave_unanswered(report, run, error).await,
            TaskKind::Triage(_) => self.triages.fail(report, error).await,
            TaskKind::Purge => Ok(()),
        }
    }
}
