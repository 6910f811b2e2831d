//! Counts of findings.

use std::sync::Arc;

use scanners::Severity;
use serde::Serialize;
use utoipa::ToSchema;

use crate::event_log::FindingState;
use crate::types::FindingVerdict;

#[derive(Default, Serialize, ToSchema)]
pub struct FindingCounts {
    pub total: usize,
    pub retesting: usize,
    pub with_advisory: usize,
    pub decided: usize,
    /// Findings that a model proposes to clear, and that await a person's decision.
    pub proposed: usize,
    /// Decisions that lapsed, and wait to be renewed or withdrawn.
    pub lapsed: usize,
    /// Findings whose latest retest failed.
    pub retest_failed: usize,
    pub by_severity: SeverityCounts,
    pub by_verdict: VerdictCounts,
    /// Counts only the findings that are neither fixed nor not affected.
    pub open_by_severity: SeverityCounts,
}

#[derive(Default, Serialize, ToSchema)]
pub struct SeverityCounts {
    critical: usize,
    high: usize,
    medium: usize,
    low: usize,
    info: usize,
    unknown: usize,
}

#[derive(Default, Serialize, ToSchema)]
pub struct VerdictCounts {
    untested: usize,
    still_open: usize,
    fixed: usize,
    not_affected: usize,
    inconclusive: usize,
}

impl FindingCounts {
    pub(crate) fn of<'a>(findings: impl IntoIterator<Item = &'a Arc<FindingState>>) -> Self {
        let mut counts = Self::default();
        for finding in findings {
            let (severity, verdict) = (finding.content.severity, finding.verdict());
            counts.total += 1;
            counts.retesting += usize::from(finding.running().is_some());
            counts.with_advisory += usize::from(finding.advisory.is_some());
            counts.decided += usize::from(finding.decision().is_some());
            counts.proposed += usize::from(finding.awaits_confirmation());
            counts.lapsed += usize::from(finding.lapsed.is_some());
            counts.retest_failed += usize::from(finding.failure().is_some());
            *counts.by_severity.of(severity) += 1;
            *counts.open_by_severity.of(severity) +=
                usize::from(!verdict.is_some_and(FindingVerdict::clears));
            *match verdict {
                None => &mut counts.by_verdict.untested,
                Some(FindingVerdict::StillOpen) => &mut counts.by_verdict.still_open,
                Some(FindingVerdict::Fixed) => &mut counts.by_verdict.fixed,
                Some(FindingVerdict::NotAffected) => &mut counts.by_verdict.not_affected,
                Some(FindingVerdict::Inconclusive) => &mut counts.by_verdict.inconclusive,
            } += 1;
        }
        counts
    }
}

impl SeverityCounts {
    fn of(&mut self, severity: Severity) -> &mut usize {
        match severity {
            Severity::Critical => &mut self.critical,
            Severity::High => &mut self.high,
            Severity::Medium => &mut self.medium,
            Severity::Low => &mut self.low,
            Severity::Info => &mut self.info,
            Severity::Unknown => &mut self.unknown,
        }
    }
}
