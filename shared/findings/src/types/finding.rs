//! The parts of a finding's state.

use std::sync::Arc;

use jiff::Timestamp;
use scanners::FindingContent;
use serde::{Deserialize, Serialize};
use triage::Justification;
use utoipa::ToSchema;

use super::retest::FindingVerdict;

#[derive(Clone, Serialize, ToSchema)]
pub struct FindingVersion {
    pub number: usize,
    pub at: Timestamp,
    pub actor: Arc<str>,
    pub origin: Origin,
    pub content: Arc<FindingContent>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = VersionOrigin)]
pub enum Origin {
    Import,
    Extraction,
    Manual,
    Enrichment,
    Edit,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Goal {
    pub text: String,
    /// Whether the model wrote the goal.
    pub drafted: bool,
    pub at: Timestamp,
    pub actor: Arc<str>,
}

/// A model's draft that is pending, has failed, or is for a finding that already has a goal.
#[derive(Clone, Serialize, ToSchema)]
pub struct GoalDraft {
    pub pending: bool,
    #[schema(required)]
    pub text: Option<String>,
    #[schema(required)]
    pub error: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct FindingDecision {
    pub verdict: FindingVerdict,
    #[schema(required)]
    pub justification: Option<Justification>,
    pub reason: String,
    pub at: Timestamp,
    pub actor: Arc<str>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct LapsedDecision {
    pub decision: FindingDecision,
    /// Why the decision lapsed, like `the report was tied to other code`.
    pub cause: String,
    pub at: Timestamp,
}
