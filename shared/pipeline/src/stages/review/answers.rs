//! The types of the model's answers.

use domain::review::{Justification, Stance};
use llm::Answer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Bounded because checking a claim can need a download. The prompts ask for fewer.
const MAX_CLAIMS: usize = 12;
const MAX_FUNCTIONS: usize = 20;
const JUSTIFICATIONS: [&str; 5] = [
    "none",
    "code_not_reachable",
    "requires_configuration",
    "requires_environment",
    "protected_by_mitigating_control",
];

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Applicability {
    Applies,
    DoesNotApply,
    Unsure,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Citation {
    pub statement: String,
    pub package: Option<String>,
    pub file: String,
    pub line: i64,
    pub quote: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct RelevanceOpinion {
    pub reason: String,
    answer: Applicability,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Judgement {
    pub claims: Vec<Citation>,
    pub reason: String,
    answer: Applicability,
    #[schemars(with = "String", extend("enum" = JUSTIFICATIONS))]
    justification: Option<JustificationChoice>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum JustificationChoice {
    None,
    #[serde(untagged)]
    Given(Justification),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Functions {
    pub reason: String,
    pub functions: Vec<String>,
    /// Empty if the flaw has no condition.
    #[serde(default)]
    pub only_if: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Explanation {
    #[schemars(extend("enum" = ["Affected", "Probably Affected", "Inconclusive", "Not Affected"]))]
    pub verdict: String,
    pub explanation: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct FollowUpAnswer {
    pub claims: Vec<Citation>,
    pub answer: String,
}

fn few(claims: &[Citation]) -> Result<(), &'static str> {
    (claims.len() <= MAX_CLAIMS).then_some(()).ok_or("it makes too many claims")
}

impl Applicability {
    fn stance(self, justification: Justification) -> Stance {
        match self {
            Self::Applies => Stance::Applies,
            Self::DoesNotApply => Stance::DoesNotApply(justification),
            Self::Unsure => Stance::Unsure,
        }
    }
}

impl RelevanceOpinion {
    pub fn stance(&self) -> Stance {
        self.answer.stance(Justification::RequiresEnvironment)
    }
}

impl Answer for RelevanceOpinion {}

impl Judgement {
    pub fn stance(&self) -> Stance {
        self.answer.stance(match self.justification {
            Some(JustificationChoice::Given(justification)) => justification,
            _ => Justification::CodeNotReachable,
        })
    }
}

impl Answer for Judgement {
    fn check(&self) -> Result<(), &'static str> {
        few(&self.claims)
    }
}

impl Answer for Functions {
    fn check(&self) -> Result<(), &'static str> {
        (self.functions.len() <= MAX_FUNCTIONS).then_some(()).ok_or("it names too many functions")
    }
}

impl Answer for Explanation {}

impl Answer for FollowUpAnswer {
    fn check(&self) -> Result<(), &'static str> {
        (!self.answer.trim().is_empty()).then_some(()).ok_or("its answer is blank")?;
        few(&self.claims)
    }
}
