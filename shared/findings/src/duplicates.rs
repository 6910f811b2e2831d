//! Findings on the same flaw and package, and when one of them overrides another's decision.

use scanners::{AffectedPackage, FindingContent};

use crate::event_log::{FindingState, ReportState};
use crate::types::{FindingDecision, FindingVerdict};

impl ReportState {
    /// The indexes of the duplicates that override this finding's "fixed" or "not affected"
    /// decision.
    pub(crate) fn blocking(&self, finding: &FindingState) -> Vec<usize> {
        let Some(decision) = finding.decision().filter(|it| it.verdict.clears()) else {
            return Vec::new();
        };
        let own = &finding.content;
        let label = |it: &FindingContent| it.package.as_ref().map(AffectedPackage::label);
        self.indexes(|duplicate| {
            duplicate.content.vuln_ids.iter().any(|id| own.vuln_ids.contains(id))
                && label(&duplicate.content) == label(own)
                && outweighs(duplicate, finding, decision)
        })
    }
}

/// A duplicate overrides a clearing decision if its own decision does not clear it or has lapsed,
/// or if a later retest found it open while the decided finding's retest did not.
pub(crate) fn outweighs(
    duplicate: &FindingState,
    decided: &FindingState,
    decision: &FindingDecision,
) -> bool {
    let is_open = |it: &FindingState| {
        it.conclusion().is_some_and(|it| it.result.verdict == FindingVerdict::StillOpen)
    };
    let is_later = duplicate.deciding_retest().is_some_and(|it| it.finished_at > Some(decision.at));
    match duplicate.decision() {
        Some(own) => !own.verdict.clears(),
        None => duplicate.lapsed.is_some() || (is_open(duplicate) && is_later && !is_open(decided)),
    }
}
