//! Retests: a finding is checked against source code, by the pipeline or in a model's session.

mod assessments;
mod conclusions;
mod control;
mod goal;

mod rules;
mod session;

pub use conclusions::Retests;
pub use control::RetestStarted;

pub(crate) use rules::{FindingAssessment, RetestEvidence, derive, rules_version};
