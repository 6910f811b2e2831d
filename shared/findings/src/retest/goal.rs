//! The model's draft of what a session should verify.

use jobs::BackgroundTask;
use llm::prompts::Bundle;
use llm::{Answer, Conversation, Model, Prompt, Task};
use scanners::{FindingContent, clipped};
use schemars::JsonSchema;
use serde::Deserialize;

use super::conclusions::Retests;
use crate::event_log::Action;
use crate::ids::new_id;
use crate::tasks::kind::TaskKind;
use crate::text::MAX_NOTE_BYTES;
use crate::{Caller, Error, Result};

#[derive(Deserialize, JsonSchema)]
struct Drafted {
    goal: String,
}

impl Answer for Drafted {
    fn check(&self) -> std::result::Result<(), &'static str> {
        (!self.goal.trim().is_empty()).then_some(()).ok_or("its goal is blank")
    }
}

pub(super) async fn draft(model: &Model, content: &FindingContent) -> Result<String> {
    let mut conversation =
        Conversation::new(Prompt::default().quote("the finding", content.text()));
    let task = Task { model, bundle: Bundle::Goal, tools: None };
    Ok(clipped(&conversation.finish::<Drafted>(&task).await?.goal, MAX_NOTE_BYTES))
}

impl Retests {
    /// Records that a draft is pending, and stores the task that will write it.
    pub(crate) async fn request_goal(
        &self,
        caller: &Caller,
        report: &str,
        index: usize,
    ) -> Result<BackgroundTask> {
        let task = TaskKind::Goal(index, &new_id()).task(report);
        let requested =
            self.log.append_with(caller, report, |state| match &state.finding(index)?.goal_draft {
                Some(draft) if draft.pending => {
                    Err(Error::conflict("The model is drafting a goal already"))
                }
                _ => Ok(Some((Action::GoalRequested { finding: index }, vec![task.creation()?]))),
            });
        requested.await?;
        Ok(task)
    }

    pub(crate) async fn write_goal(&self, report: &str, index: usize, model: &Model) -> Result<()> {
        let content =
            self.log.state(&Caller::worker(), report).await?.finding(index)?.content.clone();
        let text = draft(model, &content).await?;
        self.end_draft(&Caller::machine(&model.endpoint().label()), report, index, Ok(text)).await
    }

    pub(crate) async fn end_draft(
        &self,
        caller: &Caller,
        report: &str,
        finding: usize,
        draft: std::result::Result<String, String>,
    ) -> Result<()> {
        let ended = self.log.append(caller, report, |state| {
            let is_awaited =
                state.finding(finding)?.goal_draft.as_ref().is_some_and(|it| it.pending);
            Ok(is_awaited.then(|| Action::GoalDrafted { finding, draft: draft.clone() }))
        });
        ended.await.map(drop)
    }
}
