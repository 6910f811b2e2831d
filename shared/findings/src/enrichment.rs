//! Has a model infer a CVSS vector and ATT&CK techniques for findings that state none.

use std::sync::Arc;

use llm::prompts::Bundle;
use llm::{Answer, Conversation, Models, Prompt, Task};
use scanners::{Attack, FindingContent, StatedCvss};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Duration, Instant};
use utoipa::ToSchema;

use crate::event_log::{Action, Outdates};
use crate::tasks::services::current_model;
use crate::types::Origin;
use crate::{Caller, Edits, Result};

#[derive(Default, Serialize, ToSchema)]
pub struct Enriched {
    /// The findings that lacked a vector or techniques.
    pub attempted: usize,
    pub enriched: usize,
    /// The findings that were left unchanged.
    pub failed: usize,
    /// The last failure's cause.
    #[schema(required)]
    pub error: Option<String>,
}

/// The model's answer. It has no `inferred` field, so a model cannot mark a value as stated.
#[derive(Deserialize, JsonSchema)]
struct Taxonomy {
    cvss_vector: String,
    attack_techniques: Vec<String>,
}

impl Answer for Taxonomy {}

impl Taxonomy {
    /// Fills the empty fields. None if nothing changes.
    fn fill(&self, content: &FindingContent) -> Option<FindingContent> {
        let filled = FindingContent {
            cvss: content.cvss.clone().or_else(|| StatedCvss::inferred(&self.cvss_vector)),
            attack: content.attack.clone().or_else(|| Attack::of(&self.attack_techniques, true)),
            ..content.clone()
        };
        (filled != *content).then_some(filled)
    }
}

impl Edits {
    /// One call for each finding with an empty field, until the model is down or time is up.
    pub async fn enrich(
        &self,
        caller: &Caller,
        id: &str,
        models: &Models,
        limit: Option<Duration>,
    ) -> Result<Enriched> {
        let (state, start) = (self.log.state(caller, id).await?, Instant::now());
        let lacking = state.indexes(|it| it.content.cvss.is_none() || it.content.attack.is_none());
        let attempted = lacking.len();
        let mut count = Enriched { attempted, failed: attempted, ..Enriched::default() };
        let model = match current_model(models).await {
            Ok(model) => model,
            Err(error) => return Ok(Enriched { error: Some(error.to_string()), ..count }),
        };
        let task = Task { model: &model, bundle: Bundle::Enrichment, tools: None };
        for index in lacking {
            let content = &state.findings[index].content;
            let mut conversation =
                Conversation::new(Prompt::default().quote("the finding", content.text()));
            let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()));
            let (cause, ends) =
                match tokio::time::timeout(left, conversation.finish::<Taxonomy>(&task)).await {
                    Ok(Ok(answer)) if answer.fill(content).is_some() => {
                        self.change_finding(caller, &state.finding_id(index), |finding, now| {
                            let content = answer.fill(&now.content).map(Arc::new);
                            Ok(content.map(|content| Action::Revised {
                                finding,
                                origin: Origin::Enrichment,
                                content,
                                outdates: Some(Outdates::Nothing),
                            }))
                        })
                        .await?;
                        (count.enriched, count.failed) = (count.enriched + 1, count.failed - 1);
                        continue;
                    }
                    Ok(Ok(_)) => ("the model gave no valid vector or technique".to_owned(), false),
                    Ok(Err(error)) => (error.to_string(), error.is_outage()),
                    Err(_) => {
                        ("the request's time ran out; enrich the report again".to_owned(), true)
                    }
                };
            count.error = Some(cause);
            if ends {
                break;
            }
        }
        Ok(count)
    }
}
