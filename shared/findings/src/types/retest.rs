//! The parts of a retest's state, and its result.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use triage::Justification;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingVerdict {
    StillOpen,
    Fixed,
    NotAffected,
    Inconclusive,
}

/// The result of an automated retest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RetestResult {
    pub verdict: FindingVerdict,
    /// Like `resolved_path` or `needs_runtime`.
    pub reason_code: String,
    pub reason: String,
    /// Each was read from the source, or compared with it.
    pub citations: Vec<FindingCitation>,
    /// A model's "fixed" or "not affected", which needs a person's approval.
    #[schema(required)]
    pub proposal: Option<ProposedClearing>,
    #[schema(required)]
    pub model: Option<String>,
    #[schema(required)]
    pub commit: Option<String>,
    /// Changes whenever a file of the source does.
    #[schema(required)]
    pub fingerprint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FindingCitation {
    pub statement: String,
    pub file: String,
    #[schema(required)]
    pub line: Option<u32>,
    #[schema(required)]
    pub quote: Option<String>,
    /// Null for the project's own files.
    #[schema(required)]
    pub package: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ProposedClearing {
    pub verdict: FindingVerdict,
    #[schema(required)]
    pub justification: Option<Justification>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RetestKind {
    Assessment,
    Session,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct SessionStep {
    pub at: Timestamp,
    pub actor: Arc<str>,
    pub kind: StepKind,
    /// The model's call, or the operator's message.
    pub text: String,
    #[schema(required)]
    pub output: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SessionStepKind)]
pub enum StepKind {
    Tool,
    Message,
}

impl FindingVerdict {
    pub fn parse(typed: &str) -> Option<Self> {
        Some(match &*typed.trim().to_ascii_lowercase().replace([' ', '-'], "_") {
            "still_open" => Self::StillOpen,
            "fixed" => Self::Fixed,
            "not_affected" => Self::NotAffected,
            "inconclusive" => Self::Inconclusive,
            _ => return None,
        })
    }

    pub fn clears(self) -> bool {
        matches!(self, Self::Fixed | Self::NotAffected)
    }
}

impl From<FindingVerdict> for domain::Verdict {
    fn from(verdict: FindingVerdict) -> Self {
        match verdict {
            FindingVerdict::StillOpen => Self::Affected,
            FindingVerdict::Fixed | FindingVerdict::NotAffected => Self::NotAffected,
            FindingVerdict::Inconclusive => Self::Inconclusive,
        }
    }
}

impl fmt::Display for FindingVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::StillOpen => "Still open",
            Self::Fixed => "Fixed",
            Self::NotAffected => "Not affected",
            Self::Inconclusive => "Inconclusive",
        })
    }
}
