//! The model's draft of what a session should verify.

use llm::prompts::Bundle;
use llm::{Answer, Conversation, Model, Models, Prompt, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::content::{FindingContent, clipped};
use crate::edits::MAX_NOTE_BYTES;
use crate::errands::Chore;
use crate::trail::Action;
use crate::view::{FindingDetail, locate};
use crate::{Asker, Error, Findings, Patience, Result, new_id};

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

impl Findings {
    /// If time runs out, the finding's `goal_draft` is still pending.
    pub async fn draft_goal(
        &self,
        asker: &Asker,
        id: &str,
        models: &Models,
        patience: Patience,
    ) -> Result<FindingDetail> {
        let (report, index) = locate(id)?;
        self.state(asker, report).await?.finding(index)?;
        let (model, errand) =
            (crate::model(models).await?, Chore::Goal(index, &new_id()).errand(report));
        let requested =
            self.append_with(asker, report, |state| match &state.finding(index)?.goal_draft {
                Some(draft) if draft.pending => {
                    Err(Error::conflict("The model is drafting a goal already"))
                }
                _ => Ok(Some((Action::GoalRequested { finding: index }, vec![errand.creation()?]))),
            });
        requested.await?;
        self.ask_and_wait(errand, model, patience).await?;
        let finding = self.finding(asker, id).await?;
        match finding.goal_draft.as_ref().and_then(|draft| draft.error.clone()) {
            Some(cause) => Err(Error::Unanswered(cause)),
            None => Ok(finding),
        }
    }

    pub(crate) async fn write_goal(&self, report: &str, index: usize, model: &Model) -> Result<()> {
        let content = self.state(&Asker::worker(), report).await?.finding(index)?.content.clone();
        let text = draft(model, &content).await?;
        self.end_draft(&Asker::machine(&model.endpoint().label()), report, index, Ok(text)).await
    }

    pub(crate) async fn end_draft(
        &self,
        asker: &Asker,
        report: &str,
        finding: usize,
        draft: std::result::Result<String, String>,
    ) -> Result<()> {
        let ended = self.append(asker, report, |state| {
            let is_awaited =
                state.finding(finding)?.goal_draft.as_ref().is_some_and(|it| it.pending);
            Ok(is_awaited.then(|| Action::GoalDrafted { finding, draft: draft.clone() }))
        });
        ended.await.map(drop)
    }
}
