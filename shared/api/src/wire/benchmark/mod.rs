//! The comparison of a person's assessment with an automated one.

mod judged;

use jobs::Echo;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
pub struct CompareRequest {
    benchmark: Benchmark,
    /// In place of the configured model, at the same server.
    model: Option<String>,
}

/// Both assessments, with the differences and the rating that DTVP worked out.
#[derive(Deserialize, ToSchema)]
pub struct Benchmark {
    rating: Option<GivenRating>,
    #[schema(value_type = Option<Object>)]
    human: Option<Echo>,
    #[schema(value_type = Option<Object>)]
    automated: Option<Echo>,
    #[schema(value_type = Option<Object>)]
    deltas: Option<Echo>,
    findings: Option<Vec<Difference>>,
    recommendation: Option<String>,
    #[serde(flatten)]
    labels: Labels,
}

#[derive(Deserialize, ToSchema)]
struct GivenRating {
    score: Option<f64>,
}

/// Given back as they came.
#[derive(Serialize, Deserialize, ToSchema)]
struct Labels {
    analysis_run_id: Option<serde_json::Value>,
    queue_id: Option<serde_json::Value>,
    project_name: Option<String>,
    vuln_id: Option<String>,
    component_name: Option<String>,
    compared_at: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema, JsonSchema)]
struct Difference {
    #[schemars(extend("enum" = ["state", "justification", "cvss", "reasoning", "evidence"]))]
    kind: Option<String>,
    /// `info`, `warning` or `high`.
    #[schemars(extend("enum" = judged::SEVERITIES))]
    severity: Option<String>,
    title: Option<String>,
    detail: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Comparison {
    schema_version: &'static str,
    comparison_method: &'static str,
    evaluator: Evaluator,
    rating: Rating,
    #[schema(value_type = Object)]
    human: Echo,
    #[schema(value_type = Object)]
    automated: Echo,
    #[schema(value_type = Object)]
    deltas: Echo,
    findings: Vec<Difference>,
    recommendation: String,
    reasoning_summary: Option<String>,
    #[serde(flatten)]
    labels: Labels,
}

#[derive(Serialize, ToSchema)]
struct Evaluator {
    provider: &'static str,
    probabilistic: bool,
    available: bool,
    /// Why no model's judgement is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    judge: judged::Judge,
}

#[derive(Serialize, ToSchema)]
struct Rating {
    score: u8,
    max_score: u8,
    grade: &'static str,
    label: &'static str,
    tone: &'static str,
}

impl Comparison {
    /// The answer that needs no model: the caller's own rating, in the whole shape.
    fn deterministic(benchmark: Benchmark) -> Self {
        let score = benchmark.rating.and_then(|rating| rating.score).unwrap_or(3.0);
        let recommendation = benchmark.recommendation.filter(|text| !text.trim().is_empty());
        Self {
            schema_version: "agentyzer.benchmark-comparison/v1",
            comparison_method: "deterministic_fallback",
            evaluator: Evaluator {
                provider: "agentyzer",
                probabilistic: false,
                available: false,
                reason: Some("No model is in use, so the reasoning was not compared".into()),
                judge: judged::Judge::default(),
            },
            rating: Rating::of(score.round().clamp(1.0, 5.0) as u8),
            human: benchmark.human.unwrap_or_default(),
            automated: benchmark.automated.unwrap_or_default(),
            deltas: benchmark.deltas.unwrap_or_default(),
            findings: benchmark.findings.into_iter().flatten().map(Difference::filled).collect(),
            recommendation: recommendation
                .unwrap_or_else(|| "Read both assessments before relying on either.".into()),
            reasoning_summary: None,
            labels: benchmark.labels,
        }
    }
}

impl Difference {
    /// DTVP hands these to its browser unchecked, so none may be null.
    fn filled(self) -> Self {
        let or = |text: Option<String>, default: &str| text.or_else(|| Some(default.into()));
        Self {
            kind: or(self.kind, "other"),
            severity: or(self.severity, "info"),
            title: or(self.title, ""),
            detail: or(self.detail, ""),
        }
    }
}

impl Rating {
    fn of(score: u8) -> Self {
        let (grade, label, tone) = match score {
            5 => ("A", "Strong match", "green"),
            4 => ("B", "Good match", "cyan"),
            3 => ("C", "Partial match", "amber"),
            2 => ("D", "Weak match", "orange"),
            _ => ("F", "Contradiction", "red"),
        };
        Self { score, max_score: 5, grade, label, tone }
    }
}
