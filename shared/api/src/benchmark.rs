//! Has a model compare the two assessments, and adds its answer to the deterministic comparison.

use std::time::Duration;

use llm::prompts::Bundle;
use llm::{Answer, Conversation, Model, Prompt, Task};
use report::dtvp::Text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Service;
use crate::wire::benchmark::{
    CompareRequest, Comparison, Difference, Evaluator, Judge, Rating, SEVERITIES,
};

/// DTVP waits 300 seconds.
const MODEL_TIMEOUT: Duration = Duration::from_secs(280);
const MAX_FINDINGS: usize = 12;
const MAX_SIDE_BYTES: usize = 8000;

#[derive(Deserialize, JsonSchema)]
struct Judgement {
    findings: Vec<Difference>,
    reasoning_summary: String,
    score: u8,
    recommendation: String,
}

impl Answer for Judgement {
    fn check(&self) -> Result<(), &'static str> {
        (1..=5).contains(&self.score).then_some(()).ok_or("the score is not from 1 to 5")
    }
}

impl Service {
    /// If the model gives no usable answer in time, returns the deterministic comparison with the
    /// reason.
    pub async fn compare(&self, request: CompareRequest) -> Comparison {
        let mut comparison = Comparison::deterministic(request.benchmark);
        let judged = async {
            let model = self.config.models.model(request.model.as_deref()).await;
            let Some(model) = model.map_err(|error| error.to_string())? else { return Ok(None) };
            let judgement = judge(&model, &comparison).await.map_err(|error| error.to_string())?;
            Ok::<_, String>(Some((model, judgement)))
        };
        let judged =
            tokio::time::timeout(self.config.sync_limit.unwrap_or(MODEL_TIMEOUT), judged).await;
        match judged.unwrap_or_else(|_| Err("the model did not answer in time".into())) {
            Ok(Some((model, judgement))) => comparison.apply(&model, judgement),
            Ok(None) => {}
            Err(why) => {
                comparison.evaluator.reason = Some(format!("The reasoning was not compared: {why}"))
            }
        }
        comparison
    }
}

async fn judge(model: &Model, comparison: &Comparison) -> Result<Judgement, llm::Error> {
    if let Some(error) = model.still_down().await {
        return Err(error);
    }
    let sides = [
        ("the person's assessment", &comparison.human),
        ("the automated assessment", &comparison.automated),
        ("the computed differences", &comparison.deltas),
    ];
    let prompt = sides.into_iter().fold(Prompt::default(), |prompt, (label, side)| {
        let text = format!("{:#}", json!(side));
        prompt.quote(label, &text[..text.floor_char_boundary(MAX_SIDE_BYTES)])
    });
    let prompt = prompt.say(format!(
        "The differences alone give the score {}. Compare the two.",
        comparison.rating.score
    ));
    Conversation::new(prompt)
        .finish(&Task { model, bundle: Bundle::BenchmarkComparison, tools: None })
        .await
}

impl Comparison {
    fn apply(&mut self, model: &Model, judgement: Judgement) {
        let endpoint = model.endpoint();
        let judge = Judge {
            backend: Some(endpoint.provider.name()),
            host: Some(endpoint.address.to_string()),
            model: Some(endpoint.model.clone()),
        };
        let clean = |words: String| Text::from(words).to_string();
        let findings =
            judgement.findings.into_iter().take(MAX_FINDINGS).map(|finding| Difference {
                kind: finding.kind.map(clean),
                severity: finding
                    .severity
                    .filter(|severity| SEVERITIES.contains(&severity.as_str())),
                title: finding.title.map(clean),
                detail: finding.detail.map(clean),
            });
        self.comparison_method = "agentyzer_probabilistic";
        self.evaluator = Evaluator {
            probabilistic: true,
            available: true,
            reason: None,
            judge,
            ..self.evaluator
        };
        self.rating = Rating::of(judgement.score);
        self.findings = findings.map(Difference::filled).collect();
        self.reasoning_summary = Some(clean(judgement.reasoning_summary));
        if !judgement.recommendation.trim().is_empty() {
            self.recommendation = clean(judgement.recommendation);
        }
    }
}
