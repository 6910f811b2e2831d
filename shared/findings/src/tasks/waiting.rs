//! Requests that wait for a task which asks the model: a chat's answer and a goal's draft.

use std::time::Duration;

use jobs::BackgroundTask;
use llm::{Model, Models};

use super::kind::TaskKind;
use super::runner::{ATTEMPTS_USED_UP, TaskRunner};
use super::services::current_model;
use crate::chat::{Chat, StoredQuestion};
use crate::ids::parse_finding_id;
use crate::view::FindingDetail;
use crate::{Caller, Error, Result};

/// How long a request waits for a model. The answer is stored even if the request has ended.
#[derive(Clone, Copy)]
pub enum WaitLimit {
    /// The process that handles the request calls the model.
    Unlimited,
    /// A worker calls the model, since a gateway ends the request and its process soon after this
    /// time.
    Limited(Duration),
}

impl TaskRunner {
    /// If time runs out, the thread's question is still pending.
    pub async fn wait_for_answer(&self, asked: StoredQuestion, wait: WaitLimit) -> Result<Chat> {
        self.ask_and_wait(asked.task, asked.model, wait).await?;
        let chat = self.chats.get(&asked.caller, &asked.chat).await?;
        match chat.pending.as_ref().and_then(|question| question.error.clone()) {
            Some(cause) => Err(Error::Unanswered(cause)),
            None => Ok(chat),
        }
    }

    /// If time runs out, the finding's `goal_draft` is still pending.
    pub async fn draft_goal(
        &self,
        caller: &Caller,
        id: &str,
        models: &Models,
        wait: WaitLimit,
    ) -> Result<FindingDetail> {
        let (report, index) = parse_finding_id(id)?;
        self.log.state(caller, report).await?.finding(index)?;
        let model = current_model(models).await?;
        let task = self.retests.request_goal(caller, report, index).await?;
        self.ask_and_wait(task, model, wait).await?;
        let finding = self.log.state(caller, report).await?.detail(index)?;
        match finding.goal_draft.as_ref().and_then(|draft| draft.error.clone()) {
            Some(cause) => Err(Error::Unanswered(cause)),
            None => Ok(finding),
        }
    }

    /// Runs a stored task that calls the model, and waits until it ends or the time limit passes.
    async fn ask_and_wait(
        &self,
        task: BackgroundTask,
        model: Model,
        wait: WaitLimit,
    ) -> Result<()> {
        let limit = match wait {
            WaitLimit::Limited(limit) => {
                self.jobs.tasks().start(&task).await;
                limit
            }
            WaitLimit::Unlimited => {
                let (runner, task) = (self.clone(), task.clone());
                // Spawned, so that it continues if the client disconnects.
                let spawned = tokio::spawn(async move {
                    let Some((kind, id)) = TaskKind::of(&task) else { return Ok(()) };
                    let step = async |_| {
                        let outcome = runner.ask_model(kind, id, &model).await;
                        runner.end_step(kind, id, outcome).await
                    };
                    runner.jobs.tasks().run_step(&task, step).await
                });
                spawned.await.map_err(|_| Error::conflict(ATTEMPTS_USED_UP))??;
                Duration::MAX
            }
        };
        Ok(tokio::time::timeout(limit, self.jobs.tasks().wait(&task)).await.unwrap_or(Ok(()))?)
    }
}
