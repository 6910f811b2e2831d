//! Which verdicts and decisions a change invalidates. The log records the outcome with the change,
//! so these rules can change without altering stored reports.

use scanners::FindingContent;
use serde::{Deserialize, Serialize};

use crate::types::FindingVerdict::Fixed;
use crate::types::{FindingDecision, ReportTarget};

/// Each level includes the levels before it.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outdates {
    Nothing,
    /// Earlier retests no longer give the verdict.
    Retests,
    /// A "fixed" decision lapses too.
    Fixes,
    /// Any decision lapses.
    Decisions,
    /// Earlier retests no longer count as evidence that the finding was once open.
    History,
}

impl Outdates {
    pub fn by_target(old: Option<&ReportTarget>, new: Option<&ReportTarget>) -> Self {
        let Some((old, new)) = old.zip(new) else { return Self::Nothing };
        // With a `focus_path`, the component is only a label.
        let is_same_source = old.focus_path == new.focus_path
            && (old.focus_path.is_some() || old.component == new.component);
        match is_same_source {
            true if old.revision == new.revision => Self::Nothing,
            true => Self::Fixes,
            false if old.component == new.component => Self::Decisions,
            false => Self::History,
        }
    }

    /// Filling in a missing field only narrows the finding, so its decision stays valid.
    pub fn by_edit(old: &FindingContent, new: &FindingContent) -> Self {
        let subject = |it: &FindingContent| {
            let package = it.package.as_ref();
            let alert = it.alert().and_then(|alert| alert.package);
            [
                it.advisory().map(|id| id.to_string()),
                package.map(|it| it.name.clone()),
                package.and_then(|it| it.version.clone()),
                alert.map(|it| it.ecosystem().to_string()),
            ]
        };
        let pairs = subject(old).into_iter().zip(subject(new));
        let replaced: Vec<_> = pairs.filter(|(old, new)| old != new).map(|it| it.0).collect();
        if replaced.iter().any(Option::is_some) {
            Self::History
        } else if replaced.is_empty() || new.advisory().is_none() {
            Self::Nothing
        } else {
            Self::Retests
        }
    }

    pub fn ends(self, decision: &FindingDecision) -> bool {
        self >= Self::Decisions || (self == Self::Fixes && decision.verdict == Fixed)
    }
}
