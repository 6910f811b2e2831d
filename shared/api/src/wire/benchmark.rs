//! The comparison of a person's assessment with an automated one.

use jobs::RequestFields;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const SEVERITIES: [&str; 3] = ["info", "warning", "high"];

#[derive(Deserialize, ToSchema)]
pub struct CompareRequest {
    pub benchmark: Benchmark,
    /// In place of the configured model, at the same server.
    pub model: Option<String>,
}

/// Both assessments, with the differences and the rating that DTVP worked out.
#[derive(Deserialize, ToSchema)]
pub struct Benchmark {
    pub rating: Option<GivenRating>,
    #[schema(value_type = Option<Object>)]
    pub human: Option<RequestFields>,
    #[schema(value_type = Option<Object>)]
    pub automated: Option<RequestFields>,
    #[schema(value_type = Option<Object>)]
    pub deltas: Option<RequestFields>,
    pub findings: Option<Vec<Difference>>,
    pub recommendation: Option<String>,
    #[serde(flatten)]
    pub labels: Labels,
}

#[derive(Deserialize, ToSchema)]
pub struct GivenRating {
    pub score: Option<f64>,
}

/// Returned unchanged.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Labels {
    pub analysis_run_id: Option<serde_json::Value>,
    pub queue_id: Option<serde_json::Value>,
    pub project_name: Option<String>,
    pub vuln_id: Option<String>,
    pub component_name: Option<String>,
    pub compared_at: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema, JsonSchema)]
pub struct Difference {
    #[schemars(extend("enum" = ["state", "justification", "cvss", "reasoning", "evidence"]))]
    pub kind: Option<String>,
    /// `info`, `warning` or `high`.
    #[schemars(extend("enum" = SEVERITIES))]
    pub severity: Option<String>,
    pub title: Option<String>,
    pub detail: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Comparison {
    pub schema_version: &'static str,
    pub comparison_method: &'static str,
    pub evaluator: Evaluator,
    pub rating: Rating,
    #[schema(value_type = Object)]
    pub human: RequestFields,
    #[schema(value_type = Object)]
    pub automated: RequestFields,
    #[schema(value_type = Object)]
    pub deltas: RequestFields,
    pub findings: Vec<Difference>,
    pub recommendation: String,
    pub reasoning_summary: Option<String>,
    #[serde(flatten)]
    pub labels: Labels,
}

#[derive(Serialize, ToSchema)]
pub struct Evaluator {
    pub provider: &'static str,
    pub probabilistic: bool,
    pub available: bool,
    /// Why no model's judgement is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub judge: Judge,
}

/// Empty when no model judged.
#[derive(Default, Serialize, ToSchema)]
pub struct Judge {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backend: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Rating {
    pub score: u8,
    pub max_score: u8,
    pub grade: &'static str,
    pub label: &'static str,
    pub tone: &'static str,
}

impl Comparison {
    /// The comparison without a model, which repeats the caller's rating.
    pub fn deterministic(benchmark: Benchmark) -> Self {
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
                judge: Judge::default(),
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
    /// DTVP passes these fields to its browser unchecked, so none may be null.
    pub fn filled(self) -> Self {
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
    pub fn of(score: u8) -> Self {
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
