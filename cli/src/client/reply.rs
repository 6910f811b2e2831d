//! What the commands print of a server's replies. Older and other servers leave out sections and
//! write null for others, so nearly everything has a default.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use anyhow::{Result, anyhow};
use domain::untrusted::printable;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::server::JobId;

pub fn read<T: DeserializeOwned>(mut reply: Value) -> Result<T> {
    drop_nulls(&mut reply);
    serde_json::from_value(reply).map_err(|error| {
        anyhow!(
            "the server's reply is not understood ({}); check that --url names Agentyzer, or \
             print the reply with --json",
            printable(&error.to_string())
        )
    })
}

/// The JSON parser bounds the depth.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Any JSON value as one line that is safe to print; empty when absent.
#[derive(Default, Deserialize, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[serde(from = "Value")]
pub struct Line(String);

impl From<Value> for Line {
    fn from(value: Value) -> Self {
        Self(match value {
            Value::Null => String::new(),
            Value::String(text) => printable(&text),
            other => printable(&other.to_string()),
        })
    }
}

impl Deref for Line {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Deserialize)]
pub struct Refusal {
    detail: Detail,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Detail {
    Fields(Vec<FieldError>),
    Text(Line),
}

#[derive(Deserialize)]
struct FieldError {
    #[serde(default)]
    loc: Vec<Line>,
    msg: Line,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |error: &FieldError| {
            let path: Vec<&str> = error.loc.iter().map(Line::deref).collect();
            format!("{}: {}", path.join("."), error.msg)
        };
        match &self.detail {
            Detail::Text(text) => text.fmt(f),
            Detail::Fields(errors) => {
                f.write_str(&errors.iter().map(describe).collect::<Vec<_>>().join("; "))
            }
        }
    }
}

#[derive(Deserialize)]
pub struct Health {
    pub status: Line,
    #[serde(default)]
    pub configuration: Configuration,
    #[serde(default)]
    pub backend: Backend,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    pub service_version: Line,
    pub repositories: Repositories,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Repositories {
    pub component_count: Line,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Backend {
    pub llm: Model,
    pub jobs: Capacity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Model {
    pub model: Line,
    pub healthy: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Capacity {
    pub running_jobs: Line,
    pub queued_jobs: Line,
}

#[derive(Deserialize)]
pub struct Submitted {
    pub job_id: JobId,
}

#[derive(Deserialize)]
pub struct Jobs {
    pub jobs: Vec<Job>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Job {
    pub job_id: Line,
    pub status: Line,
    pub created_at: Line,
    pub error: Line,
    pub request: JobRequest,
    pub progress: Progress,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct JobRequest {
    pub component_name: Line,
    pub vuln_id: Line,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub percent: Option<f64>,
    pub current_title: Line,
}

#[derive(Deserialize)]
pub struct AssessResult {
    pub assessment: Assessment,
    #[serde(default)]
    pub steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Assessment {
    pub verdict: Line,
    pub confidence: Line,
    pub exposure: Line,
    pub summary: Line,
    pub reasoning: Line,
    pub executive_summary: ExecutiveSummary,
    pub advisory_relevance: Option<Relevance>,
    pub version_analysis: Option<Versions>,
    pub adjusted_cvss: Option<Cvss>,
    pub call_path: CallPath,
    pub gaps: Vec<Gap>,
    pub researcher_view: View,
    pub remediation_view: View,
    pub audit_view: View,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ExecutiveSummary {
    pub vulnerability: Line,
    pub why: Vec<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Relevance {
    pub relevant: Option<bool>,
    pub source: Line,
    pub reasons: Vec<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Versions {
    pub detected_version: Line,
    pub version_source: Line,
    pub affected: Option<bool>,
    pub note: Line,
    pub covered_product_versions: Vec<Line>,
    pub comparison_trace: Vec<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cvss {
    pub version: Line,
    pub original_score: Line,
    pub adjusted_score: Line,
    pub adjusted_vector: Line,
    pub reasons: Vec<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CallPath {
    pub hops: Vec<Hop>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hop {
    pub function: Line,
    pub package: Line,
    pub file: Line,
    pub line: Line,
    pub code: Line,
    pub doubts: Vec<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Gap {
    pub subject: Line,
    pub cause: Line,
    pub remedy: Line,
}

/// The researcher's, the remediation or the audit view; each has some of these.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    pub status: Line,
    pub consistency: Line,
    pub summary: Line,
    pub conclusion: Line,
    pub findings: Vec<Line>,
    pub recommendations: Vec<Line>,
    pub checks: Vec<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Step {
    pub step: Line,
    pub title: Line,
    pub status: Line,
    pub findings: Findings,
    pub evidence: Vec<Line>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Findings {
    pub inputs: BTreeMap<Line, Line>,
    #[serde(flatten)]
    pub rest: BTreeMap<Line, Line>,
}
