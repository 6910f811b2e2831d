//! What a change outdates, and which decisions then lapse. The trail records each answer, so these
//! rules can change without changing a stored report.

use serde::{Deserialize, Serialize};
use triage::Justification;

use super::{Conclusion, FindingState};
use crate::content::FindingContent;
use crate::reports::ReportTarget;
use crate::retest::FindingVerdict::{Fixed, StillOpen};
use crate::view::FindingDecision;

/// Each outdates all that the ones before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outdates {
    Nothing,
    /// The retests no longer give the verdict.
    Retests,
    /// A decision that it is fixed lapses too.
    Fixes,
    /// Any decision lapses.
    Decisions,
    /// Earlier retests no longer show that it was once open.
    History,
}

impl Outdates {
    pub fn by_target(old: Option<&ReportTarget>, new: Option<&ReportTarget>) -> Self {
        let Some((old, new)) = old.zip(new) else { return Self::Nothing };
        // Beside a folder, the component is only a label.
        let is_same_source = old.focus_path == new.focus_path
            && (old.focus_path.is_some() || old.component == new.component);
        match is_same_source {
            true if old.revision == new.revision => Self::Nothing,
            true => Self::Fixes,
            false if old.component == new.component => Self::Decisions,
            false => Self::History,
        }
    }

    /// Filling in what was missing narrows the finding, so a decision on it still covers it.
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

impl FindingState {
    /// A decision lapses when the code turns against it: the flaw opens, or is fixed. A first
    /// retest shows no turn, and ends only a clearing that it disproves.
    pub fn is_overturned_by(&self, now: &Conclusion) -> bool {
        let Some(decision) = self.decision().filter(|_| !now.failed) else { return false };
        let is_about_the_code = matches!(
            decision.justification,
            None | Some(Justification::CodeNotPresent | Justification::CodeNotReachable)
        );
        let is_disproved =
            now.result.verdict == StillOpen && decision.verdict.clears() && is_about_the_code;
        match self.history().next_back() {
            None => is_disproved,
            Some(_) => self.has_turned_against(decision, now),
        }
    }

    fn has_turned_against(&self, decision: &FindingDecision, now: &Conclusion) -> bool {
        let (before, now) = (self.history().next_back(), now.result.verdict);
        before.is_none_or(|before| before.result.verdict != now)
            && match now {
                StillOpen => decision.verdict != StillOpen,
                Fixed => !decision.verdict.clears(),
                _ => false,
            }
    }
}

/// Format 1 did not record the answers. These are the rules that its trails were read by.
pub(super) mod format_1 {
    use super::*;

    pub fn by_target(old: Option<&ReportTarget>, new: Option<&ReportTarget>) -> Outdates {
        all_if(old.zip(new).is_some_and(|(old, new)| old.component != new.component))
    }

    pub fn by_edit(old: &FindingContent, new: &FindingContent) -> Outdates {
        all_if(old.advisory() != new.advisory() || old.package != new.package)
    }

    pub fn is_overturned(finding: &FindingState, now: &Conclusion) -> bool {
        finding.decision().is_some_and(|decision| finding.has_turned_against(decision, now))
    }

    fn all_if(has_moved: bool) -> Outdates {
        if has_moved { Outdates::History } else { Outdates::Nothing }
    }
}
