//! The shapes of the model's answers.

use domain::review::{Justification, Stance};
use llm::Answer;
use llm::schema::{integer, list, object, one_of, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The prompts ask for fewer. Checking a claim can take a download.
const MAX_CLAIMS: usize = 12;
const MAX_FUNCTIONS: usize = 20;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Word {
    Applies,
    DoesNotApply,
    Unsure,
}

#[derive(Deserialize)]
pub(super) struct Citation {
    pub statement: String,
    pub package: Option<String>,
    pub file: String,
    pub line: i64,
    pub quote: String,
}

#[derive(Deserialize)]
pub(super) struct RelevanceOpinion {
    pub reason: String,
    answer: Word,
}

#[derive(Deserialize)]
pub(super) struct Judgement {
    pub claims: Vec<Citation>,
    pub reason: String,
    answer: Word,
    justification: Option<Grounds>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Grounds {
    None,
    #[serde(untagged)]
    Given(Justification),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Functions {
    pub reason: String,
    pub functions: Vec<String>,
    /// Empty if the flaw has no condition.
    #[serde(default)]
    pub only_if: String,
}

#[derive(Deserialize)]
pub(super) struct Explanation {
    pub verdict: String,
    pub explanation: String,
}

#[derive(Deserialize)]
pub(super) struct FollowUpAnswer {
    pub claims: Vec<Citation>,
    pub answer: String,
}

fn word() -> Value {
    one_of(&["applies", "does_not_apply", "unsure"])
}

fn claims() -> Value {
    let fields = [
        ("statement", text()),
        ("package", text()),
        ("file", text()),
        ("line", integer()),
        ("quote", text()),
    ];
    list(object(fields))
}

fn few(claims: &[Citation]) -> Result<(), &'static str> {
    (claims.len() <= MAX_CLAIMS).then_some(()).ok_or("it makes too many claims")
}

impl Word {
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

impl Answer for RelevanceOpinion {
    fn schema() -> Value {
        object([("reason", text()), ("answer", word())])
    }
}

impl Judgement {
    pub fn stance(&self) -> Stance {
        self.answer.stance(match self.justification {
            Some(Grounds::Given(justification)) => justification,
            _ => Justification::CodeNotReachable,
        })
    }
}

impl Answer for Judgement {
    fn schema() -> Value {
        let grounds = one_of(&[
            "none",
            "code_not_reachable",
            "requires_configuration",
            "requires_environment",
            "protected_by_mitigating_control",
        ]);
        object([
            ("claims", claims()),
            ("reason", text()),
            ("answer", word()),
            ("justification", grounds),
        ])
    }

    fn check(&self) -> Result<(), &'static str> {
        few(&self.claims)
    }
}

impl Answer for Functions {
    fn schema() -> Value {
        object([("reason", text()), ("functions", list(text())), ("only_if", text())])
    }

    fn check(&self) -> Result<(), &'static str> {
        (self.functions.len() <= MAX_FUNCTIONS).then_some(()).ok_or("it names too many functions")
    }
}

impl Answer for Explanation {
    fn schema() -> Value {
        let verdicts = one_of(&["Affected", "Probably Affected", "Inconclusive", "Not Affected"]);
        object([("verdict", verdicts), ("explanation", text())])
    }
}

impl Answer for FollowUpAnswer {
    fn schema() -> Value {
        object([("claims", claims()), ("answer", text())])
    }

    fn check(&self) -> Result<(), &'static str> {
        (!self.answer.trim().is_empty()).then_some(()).ok_or("its answer is blank")?;
        few(&self.claims)
    }
}
