//! Format 1 did not record what a change outdates. These fixed rules derive it for such logs.

use super::action::Conclusion;
use super::finding::FindingState;
use super::outdates::Outdates;
use crate::types::ReportTarget;
use scanners::FindingContent;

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
