//! The verdict: a pure function of the evidence.

mod model;
mod picks;
mod rules;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::evidence::Obstacle;
use crate::{Evidence, Gap};

pub use model::Proposal;
pub use rules::decide;

/// Ordered so that `max` gives the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    NotAffected,
    Inconclusive,
    ProbablyAffected,
    Affected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

/// How the deciding copy enters the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exposure {
    Direct,
    Transitive,
    /// No vulnerable version is known to be installed.
    None,
}

/// The row of the verdict table that fits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Unassessable(Obstacle),
    /// Discovery checked a complete inventory and no advisory matches.
    NoAdvisoryApplies,
    Malicious,
    /// No affected version is installed here, but a tracked release had one.
    AffectedRelease,
    /// The tree holds nothing of the advisory's ecosystems.
    ForeignEcosystem,
    Absent,
    /// A copy may exist that was not seen.
    InventoryIncomplete,
    /// Part of the advisory could not be fetched, and might name other packages or versions.
    AdvisoryIncomplete,
    OutOfRange,
    /// The advisory only says that the package is no longer maintained.
    Notice,
    DevelopmentOnly,
    /// Shipped code imports neither the package nor one that leads to it.
    NotImported,
    /// It is imported, but no path leads to the vulnerable functions.
    NoPath,
    ResolvedPath,
    PossiblePath,
    /// It is in use, and the vulnerable function is not known.
    UnknownFunction,
    UnknownVersion,
    /// No path was found, but a gap could hide one.
    SearchIncomplete,
    /// Only an SBOM or the request shows the copy, so the code that uses it may be elsewhere too.
    Attributed,
    /// A model found that an undecided copy is affected, and its citations match the source.
    ModelConfirmed,
    /// A model would clear it; a person has to agree.
    ModelProposal,
    /// A model clears it, and the operator trusts the model.
    ModelCleared,
    /// The search cleared it, but a model that an analyst asked to look again cites code that uses it.
    ModelDisputed,
}

/// The verdict for one copy, or for the tree as a whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Indexes [`crate::Evidence::copies`].
    pub copy: Option<usize>,
    pub rule: Rule,
    /// The gaps that prevent a definite verdict, the most important first.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The worst finding.
    pub deciding: Finding,
    /// The rest, worst first.
    pub others: Vec<Finding>,
    pub exposure: Exposure,
    /// It is about the versions that an installer would choose, not about installed ones.
    #[serde(default)]
    pub rests_on_picks: bool,
}

impl Rule {
    /// The rule's name in JSON and in the docs.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Unassessable(Obstacle::AdvisoryNotFound) => "advisory_not_found",
            Self::Unassessable(Obstacle::Withdrawn { .. }) => "advisory_withdrawn",
            Self::Unassessable(Obstacle::NoPackages) => "advisory_without_packages",
            Self::Unassessable(Obstacle::NoVersions) => "advisory_without_versions",
            Self::Unassessable(Obstacle::UnsupportedEcosystem { .. }) => "unsupported_ecosystem",
            Self::Unassessable(Obstacle::Blocked(_)) => "blocked",
            Self::NoAdvisoryApplies => "no_advisory_applies",
            Self::Malicious => "malicious",
            Self::ForeignEcosystem => "foreign_ecosystem",
            Self::AffectedRelease => "affected_release",
            Self::Attributed => "attributed",
            Self::Absent => "absent",
            Self::InventoryIncomplete => "inventory_incomplete",
            Self::AdvisoryIncomplete => "advisory_incomplete",
            Self::OutOfRange => "out_of_range",
            Self::Notice => "notice",
            Self::DevelopmentOnly => "development_only",
            Self::NotImported => "not_imported",
            Self::NoPath => "no_path",
            Self::ResolvedPath => "resolved_path",
            Self::PossiblePath => "possible_path",
            Self::UnknownFunction => "unknown_function",
            Self::UnknownVersion => "unknown_version",
            Self::SearchIncomplete => "search_incomplete",
            Self::ModelConfirmed => "model_confirmed",
            Self::ModelProposal => "model_proposal",
            Self::ModelCleared => "model_cleared",
            Self::ModelDisputed => "model_disputed",
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Malicious | Self::ResolvedPath | Self::ModelConfirmed => Verdict::Affected,
            Self::PossiblePath
            | Self::UnknownFunction
            | Self::UnknownVersion
            | Self::AffectedRelease
            | Self::Attributed
            | Self::SearchIncomplete
            | Self::ModelProposal
            | Self::ModelDisputed => Verdict::ProbablyAffected,
            Self::Unassessable(_) | Self::InventoryIncomplete | Self::AdvisoryIncomplete => {
                Verdict::Inconclusive
            }
            Self::NoAdvisoryApplies
            | Self::ForeignEcosystem
            | Self::Absent
            | Self::OutOfRange
            | Self::Notice
            | Self::DevelopmentOnly
            | Self::NotImported
            | Self::NoPath
            | Self::ModelCleared => Verdict::NotAffected,
        }
    }

    pub fn confidence(&self) -> Confidence {
        match self {
            Self::NoAdvisoryApplies
            | Self::Malicious
            | Self::ForeignEcosystem
            | Self::Absent
            | Self::OutOfRange
            | Self::Notice
            | Self::DevelopmentOnly
            | Self::NotImported
            | Self::ResolvedPath => Confidence::High,
            // These rest on the search's stated assumptions, on a partial proof, or on a model.
            Self::NoPath
            | Self::PossiblePath
            | Self::UnknownFunction
            | Self::ModelConfirmed
            | Self::ModelProposal
            | Self::ModelDisputed
            | Self::ModelCleared => Confidence::Medium,
            Self::Unassessable(_)
            | Self::AffectedRelease
            | Self::InventoryIncomplete
            | Self::AdvisoryIncomplete
            | Self::UnknownVersion
            | Self::SearchIncomplete
            | Self::Attributed => Confidence::Low,
        }
    }
}

impl Verdict {
    pub const ALL: [Self; 4] =
        [Self::NotAffected, Self::Inconclusive, Self::ProbablyAffected, Self::Affected];

    pub fn is_definite(self) -> bool {
        matches!(self, Self::Affected | Self::NotAffected)
    }
}

impl Decision {
    /// `others` come worst first, and none is worse than `deciding`.
    pub fn new(evidence: &Evidence, deciding: Finding, others: Vec<Finding>) -> Self {
        let copy = deciding.copy.and_then(|copy| evidence.copies().get(copy));
        let exposure = match copy {
            Some(_) if deciding.rule == Rule::OutOfRange => Exposure::None,
            Some(copy) if copy.direct => Exposure::Direct,
            Some(_) => Exposure::Transitive,
            None => Exposure::None,
        };
        let has_picks = evidence.presence.as_ref().is_some_and(|it| it.has_picks);
        let rests_on_picks = match deciding.rule.verdict() {
            Verdict::NotAffected => has_picks,
            _ => copy.is_some_and(|it| it.pick.is_some()),
        };
        Self { deciding, others, exposure, rests_on_picks }
    }

    pub fn verdict(&self) -> Verdict {
        self.deciding.rule.verdict()
    }

    pub fn confidence(&self) -> Confidence {
        let most = if self.rests_on_picks { Confidence::Medium } else { Confidence::High };
        self.deciding.rule.confidence().min(most)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        std::iter::once(&self.deciding).chain(&self.others)
    }

    /// Whether the evidence is enough to hide the finding.
    pub fn permits_exclusion(&self) -> bool {
        self.verdict() == Verdict::NotAffected
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NotAffected => "Not Affected",
            Self::Inconclusive => "Inconclusive",
            Self::ProbablyAffected => "Probably Affected",
            Self::Affected => "Affected",
        })
    }
}
