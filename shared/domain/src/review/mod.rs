//! What a model said, and which of its citations match the source.

mod transcript;

use serde::{Deserialize, Serialize};

use crate::code::CodeEvidence;

pub use transcript::{Durations, Message, Role, ToolCall, Turn, Usage};

/// Empty when no model was asked. Each stage stores its part, and the parts are joined.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    /// Like `ollama:mistral`.
    pub model: Option<String>,
    /// Whether the operator lets a model clear alerts. Stored, so that the verdict can be derived again.
    pub trusted: bool,
    pub opinions: Vec<Opinion>,
    pub choices: Vec<Choice>,
    pub failures: Vec<Failure>,
    pub turns: Vec<Turn>,
}

/// What a model is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Relevance,
    Functions,
    Reachability,
    Exploitability,
    Transitive,
    Wording,
    FollowUp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub topic: Topic,
    /// Indexes [`crate::Evidence::copies`]. An opinion without one changes no verdict.
    pub copy: Option<usize>,
    pub stance: Stance,
    /// The model's own words.
    pub summary: String,
    pub claims: Vec<Claim>,
    /// Whether evidence was cut to fit the model's context.
    pub shortened: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Applies,
    DoesNotApply(Justification),
    Unsure,
}

/// Why a flaw does not apply, in CycloneDX's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Justification {
    CodeNotReachable,
    RequiresConfiguration,
    RequiresEnvironment,
    ProtectedByMitigatingControl,
}

/// A statement, with the line of source that is said to show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub statement: String,
    /// Like `lodash 4.17.20`; none for the project's own code.
    pub package: Option<String>,
    pub file: String,
    pub line: u32,
    pub quote: String,
    /// Why it does not count; none when the source says what is quoted.
    pub dropped: Option<Dropped>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dropped {
    NoSuchFile,
    NoSuchLine,
    NotQuoted,
    TooShort,
    /// A comment proves nothing about what runs, and is where instructions get planted.
    Comment,
    /// A test, an example or tooling.
    NotShipped,
}

/// The functions that a model took for the flaw, and the search for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub copy: usize,
    /// Each exists in the installed version.
    pub functions: Vec<String>,
    pub summary: String,
    pub search: CodeEvidence,
}

/// A question that got no usable answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub topic: Topic,
    /// A clause, with the remedy.
    pub cause: String,
    /// The model's server is at fault, so the job asks nothing more.
    pub outage: bool,
}

impl Review {
    pub fn join(&mut self, part: Self) {
        if part.model.is_some() {
            self.trusted = part.trusted && (self.trusted || self.model.is_none());
            self.model = part.model;
        }
        self.opinions.extend(part.opinions);
        self.choices.extend(part.choices);
        self.failures.extend(part.failures);
        self.turns.extend(part.turns);
    }

    pub fn on(&self, topic: Topic) -> impl Iterator<Item = &Opinion> {
        self.opinions.iter().filter(move |opinion| opinion.topic == topic)
    }

    pub fn about(&self, copy: usize) -> impl Iterator<Item = &Opinion> {
        self.opinions.iter().filter(move |opinion| opinion.copy == Some(copy))
    }

    pub fn choice(&self, copy: usize) -> Option<&Choice> {
        self.choices.iter().find(|choice| choice.copy == copy)
    }
}

impl Opinion {
    pub fn verified(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.dropped.is_none())
    }

    /// Whether its citations support it. "Affected" must cite the project's own code. "Not affected"
    /// is discarded if any one of its citations is false.
    pub fn counts(&self) -> bool {
        match self.stance {
            Stance::Applies => self.verified().any(|claim| claim.package.is_none()),
            Stance::DoesNotApply(_) => {
                !self.claims.is_empty() && self.verified().count() == self.claims.len()
            }
            Stance::Unsure => false,
        }
    }
}
