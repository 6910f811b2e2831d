//! Reports, findings and retests as the API and the export show them.

use std::sync::Arc;

use jiff::Timestamp;
use scanners::{AffectedPackage, FindingContent, ReportFormat, Severity, StatedCvss};
use serde::Serialize;

use utoipa::ToSchema;

use crate::Result;
use crate::counts::FindingCounts;
use crate::event_log::ReportState;
use crate::ids::created_at_of;
use crate::types::{
    DocumentMetadata, Event, ExtractionProgress, FindingDecision, FindingVerdict, FindingVersion,
    Goal, GoalDraft, LapsedDecision, ReportStatus, ReportTarget, RetestKind, RetestResult,
    SessionStep, time,
};

#[derive(Serialize, ToSchema)]
pub struct Report {
    pub id: String,
    pub name: String,
    pub format: ReportFormat,
    pub status: ReportStatus,
    /// Why the extraction failed, or the report cannot be read.
    #[schema(required)]
    pub error: Option<String>,
    /// The stored report cannot be read. It counts as `failed`, and can only be deleted.
    pub damaged: bool,
    /// The number of its last event.
    pub last_event: usize,
    #[schema(required)]
    pub progress: Option<ExtractionProgress>,
    #[schema(required)]
    pub target: Option<ReportTarget>,
    #[schema(required)]
    pub metadata: Option<DocumentMetadata>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub findings: FindingCounts,
}

#[derive(Serialize, ToSchema)]
pub struct FindingRow {
    pub id: String,
    pub report_id: String,
    pub report_name: String,
    pub title: String,
    pub severity: Severity,
    /// What a retest assesses. Without one, a retest is a session.
    #[schema(required)]
    pub advisory: Option<String>,
    #[schema(required)]
    pub package: Option<AffectedPackage>,
    #[schema(required)]
    pub cvss: Option<StatedCvss>,
    /// The decision's verdict, or else the latest retest's. Null if there is neither.
    #[schema(required)]
    pub verdict: Option<FindingVerdict>,
    pub decided: bool,
    /// Whether a model's "fixed" or "not affected" awaits a person's approval.
    pub proposed: bool,
    pub retesting: bool,
    /// Whether a decision has lapsed, and waits to be renewed or withdrawn.
    pub lapsed: bool,
    /// Whether the latest retest failed. The verdict is then as it was before.
    pub retest_failed: bool,
    /// The reason code of the latest retest result.
    #[schema(required)]
    pub reason_code: Option<String>,
    pub stage: FindingStage,
    pub updated_at: Timestamp,
}

/// How far a finding has come.
#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingStage {
    Extract,
    Goal,
    Retest,
    Verdict,
}

#[derive(Serialize, ToSchema)]
pub struct FindingDetail {
    #[serde(flatten)]
    pub row: FindingRow,
    pub content: Arc<FindingContent>,
    pub versions: Vec<FindingVersion>,
    #[schema(required)]
    pub goal: Option<Goal>,
    #[schema(required)]
    pub goal_draft: Option<GoalDraft>,
    /// The latest retest result. Decisions do not change it.
    #[schema(required)]
    pub result: Option<RetestResult>,
    /// The current decision.
    #[schema(required)]
    pub decision: Option<FindingDecision>,
    #[schema(required)]
    pub lapsed_decision: Option<LapsedDecision>,
    /// The duplicates that keep this finding's "fixed" or "not affected" out of the VEX.
    pub blocked_by: Vec<String>,
    pub decisions: Vec<FindingDecision>,
    pub retests: Vec<Retest>,
    pub events: Vec<Event>,
}

#[derive(Serialize, ToSchema)]
pub struct Retest {
    pub id: String,
    pub finding_id: String,
    pub kind: RetestKind,
    pub status: RetestStatus,
    pub started_at: Timestamp,
    #[schema(required)]
    pub finished_at: Option<Timestamp>,
    pub target: ReportTarget,
    /// The job exists from when the batch dispatches it until it is deleted.
    #[schema(required)]
    pub job_id: Option<String>,
    #[schema(required)]
    pub goal: Option<String>,
    #[schema(required)]
    pub result: Option<RetestResult>,
    /// Whether its `/result` can be read.
    pub has_assessment: bool,
    /// The retest failed for the reason in `result`, and changed nothing.
    pub failed: bool,
    /// The finding's advisory or package, or the report's code, has changed since.
    pub outdated: bool,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RetestStatus {
    Running,
    Completed,
    Stopped,
}

#[derive(Serialize, ToSchema)]
pub struct RetestSession {
    #[serde(flatten)]
    pub retest: Retest,
    pub finding_title: String,
    pub report_id: String,
    pub steps: Vec<SessionStep>,
}

impl ReportState {
    pub fn finding_id(&self, index: usize) -> String {
        format!("{}-{}", self.id, index + 1)
    }

    pub fn view(&self) -> Report {
        Report {
            id: self.id.clone(),
            name: self.name.clone(),
            format: self.format,
            status: self.status,
            error: self.error.clone(),
            damaged: self.damaged,
            last_event: self.events.len(),
            progress: self.progress.filter(|_| self.status == ReportStatus::Extracting),
            target: self.target.clone(),
            metadata: self.metadata.clone(),
            created_at: self
                .events
                .first()
                .map_or_else(|| created_at_of(&self.id), |event| event.at),
            updated_at: time(self.events.last()),
            findings: FindingCounts::of(&self.findings),
        }
    }

    pub fn row(&self, index: usize) -> Result<FindingRow> {
        let finding = self.finding(index)?;
        let (content, retesting) = (&finding.content, finding.running().is_some());
        Ok(FindingRow {
            id: self.finding_id(index),
            report_id: self.id.clone(),
            report_name: self.name.clone(),
            title: content.title.clone(),
            severity: content.severity,
            advisory: finding.advisory.clone(),
            package: content.package.clone(),
            cvss: content.cvss.clone(),
            verdict: finding.verdict(),
            decided: finding.decision().is_some(),
            proposed: finding.awaits_confirmation(),
            retesting,
            lapsed: finding.lapsed.is_some(),
            retest_failed: finding.failure().is_some(),
            reason_code: finding.conclusion().map(|it| it.result.reason_code.clone()),
            stage: match (finding.verdict(), &finding.goal) {
                _ if retesting => FindingStage::Retest,
                (Some(_), _) => FindingStage::Verdict,
                (None, Some(_)) => FindingStage::Goal,
                (None, None) => FindingStage::Extract,
            },
            updated_at: time(finding.events.last()),
        })
    }

    pub fn detail(&self, index: usize) -> Result<FindingDetail> {
        let finding = self.finding(index)?;
        let retests = (0..finding.retests.len()).map(|number| self.retest_view(index, number));
        Ok(FindingDetail {
            row: self.row(index)?,
            content: finding.content.clone(),
            versions: finding.versions.clone(),
            goal: finding.goal.clone(),
            result: finding.conclusion().map(|it| (*it.result).clone()),
            decision: finding.decision().cloned(),
            goal_draft: finding.goal_draft.clone(),
            lapsed_decision: finding.lapsed.clone(),
            blocked_by: self.blocking(finding).into_iter().map(|it| self.finding_id(it)).collect(),
            decisions: finding.decisions.clone(),
            retests: retests.collect::<Result<_>>()?,
            events: finding.events.iter().map(|it| (**it).clone()).collect(),
        })
    }

    fn retest_view(&self, index: usize, number: usize) -> Result<Retest> {
        let retest = self.retest(index, number)?;
        let (finding_id, conclusion) = (self.finding_id(index), retest.conclusion.as_ref());
        Ok(Retest {
            id: format!("{finding_id}-{}", number + 1),
            finding_id,
            kind: retest.kind,
            status: match (retest.finished_at, conclusion) {
                (None, _) => RetestStatus::Running,
                (_, Some(_)) => RetestStatus::Completed,
                (_, None) => RetestStatus::Stopped,
            },
            started_at: retest.started_at,
            finished_at: retest.finished_at,
            target: (*retest.target).clone(),
            job_id: retest.job.as_ref().map(ToString::to_string),
            goal: retest.goal.clone(),
            result: conclusion.map(|it| (*it.result).clone()),
            has_assessment: conclusion.is_some_and(|it| it.has_assessment),
            failed: conclusion.is_some_and(|it| it.failed),
            outdated: self.finding(index)?.is_outdated(number),
        })
    }

    pub fn session(&self, index: usize, number: usize) -> Result<RetestSession> {
        let (retest, finding) = (self.retest_view(index, number)?, self.finding(index)?);
        Ok(RetestSession {
            retest,
            finding_title: finding.content.title.clone(),
            report_id: self.id.clone(),
            steps: finding.retests[number].steps.iter().map(|it| (**it).clone()).collect(),
        })
    }
}
