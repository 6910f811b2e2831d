//! The VEX justification of each rule that clears.

use domain::review;
use domain::verdict::Rule;
use serde::{Deserialize, Serialize};

/// Why a flaw does not apply, in CycloneDX's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = VexJustification)]
pub enum Justification {
    CodeNotPresent,
    CodeNotReachable,
    RequiresConfiguration,
    RequiresDependency,
    RequiresEnvironment,
    ProtectedByCompiler,
    ProtectedAtRuntime,
    ProtectedAtPerimeter,
    ProtectedByMitigatingControl,
}

impl Justification {
    /// None for a rule that does not clear, and for one that takes its justification from a model.
    pub(crate) fn of_rule(rule: &Rule) -> Option<Self> {
        match rule {
            Rule::NoAdvisoryApplies
            | Rule::ForeignEcosystem
            | Rule::Absent
            | Rule::OutOfRange
            | Rule::Notice => Some(Self::CodeNotPresent),
            Rule::DevelopmentOnly | Rule::NotImported | Rule::NoPath => {
                Some(Self::CodeNotReachable)
            }
            Rule::ModelCleared
            | Rule::Unassessable(_)
            | Rule::Malicious
            | Rule::AffectedRelease
            | Rule::InventoryIncomplete
            | Rule::AdvisoryIncomplete
            | Rule::ResolvedPath
            | Rule::PossiblePath
            | Rule::UnknownFunction
            | Rule::UnknownVersion
            | Rule::SearchIncomplete
            | Rule::Attributed
            | Rule::ModelConfirmed
            | Rule::ModelDisputed
            | Rule::ModelProposal => None,
        }
    }
}

impl From<review::Justification> for Justification {
    fn from(justification: review::Justification) -> Self {
        use review::Justification::*;
        match justification {
            CodeNotReachable => Self::CodeNotReachable,
            RequiresConfiguration => Self::RequiresConfiguration,
            RequiresEnvironment => Self::RequiresEnvironment,
            ProtectedByMitigatingControl => Self::ProtectedByMitigatingControl,
        }
    }
}
