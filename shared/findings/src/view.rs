//! Reports, findings and retests as the API and the export show them.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use triage::Justification;
use utoipa::ToSchema;

use crate::content::{AffectedPackage, FindingContent, Severity, StatedCvss};
use crate::listing::FindingCounts;
use crate::reports::{DocumentMetadata, ExtractionProgress, ReportFormat, ReportTarget};
use crate::retest::{FindingVerdict, RetestResult};
use crate::trail::ReportState;
use crate::{Asker, Error, Findings, Result, is_id, made_at};

#[derive(Serialize, ToSchema)]
pub struct Report {
    pub id: String,
    pub name: String,
    pub format: ReportFormat,
    pub status: ReportStatus,
    /// Why the extraction failed, or the report cannot be read.
    #[schema(required)]
    pub error: Option<String>,
    /// What is stored of it cannot be read. It counts as `failed`, and can only be deleted.
    pub damaged: bool,
    /// The number of its last event.
    pub last_event: usize,
    #[schema(required)]
    pub progress: Option<ExtractionProgress>,
    #[schema(required)]
    pub target: Option<ReportTarget>,
    #[schema(required)]
    pub metadata: Option<DocumentMetadata>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
    pub findings: FindingCounts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportStatus {
    #[default]
    Extracting,
    Ready,
    Failed,
    Cancelled,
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
    /// A person's, or else the machine's. Null until there is one.
    #[schema(required)]
    pub verdict: Option<FindingVerdict>,
    pub decided: bool,
    /// Whether a model's clearing waits for a person.
    pub proposed: bool,
    pub retesting: bool,
    /// Whether a decision has lapsed, and waits to be renewed or withdrawn.
    pub lapsed: bool,
    /// Whether the latest retest failed. The verdict is then as it was before.
    pub retest_failed: bool,
    /// Of the machine's result.
    #[schema(required)]
    pub reason_code: Option<String>,
    pub stage: FindingStage,
    #[schema(value_type = String, format = DateTime)]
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
    #[schema(value_type = FindingContent)]
    pub content: Arc<FindingContent>,
    pub versions: Vec<FindingVersion>,
    #[schema(required)]
    pub goal: Option<Goal>,
    #[schema(required)]
    pub goal_draft: Option<GoalDraft>,
    /// The machine's latest, which no decision alters.
    #[schema(required)]
    pub result: Option<RetestResult>,
    /// The one in force.
    #[schema(required)]
    pub decision: Option<FindingDecision>,
    #[schema(required)]
    pub lapsed_decision: Option<LapsedDecision>,
    /// The findings on the same flaw and package that keep its clearing out of the VEX.
    pub blocked_by: Vec<String>,
    pub decisions: Vec<FindingDecision>,
    pub retests: Vec<Retest>,
    pub events: Vec<TrailEvent>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct FindingVersion {
    pub number: usize,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(value_type = String)]
    pub actor: Arc<str>,
    pub origin: Origin,
    #[schema(value_type = FindingContent)]
    pub content: Arc<FindingContent>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = VersionOrigin)]
pub enum Origin {
    Import,
    Extraction,
    Manual,
    Enrichment,
    Edit,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct Goal {
    pub text: String,
    /// By the model.
    pub drafted: bool,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(value_type = String)]
    pub actor: Arc<str>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct FindingDecision {
    pub verdict: FindingVerdict,
    #[schema(required)]
    pub justification: Option<Justification>,
    pub reason: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(value_type = String)]
    pub actor: Arc<str>,
}

/// The model's draft for a finding that already has a goal, or one that is awaited or failed.
#[derive(Clone, Serialize, ToSchema)]
pub struct GoalDraft {
    pub pending: bool,
    #[schema(required)]
    pub text: Option<String>,
    #[schema(required)]
    pub error: Option<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct LapsedDecision {
    pub decision: FindingDecision,
    /// A clause, like `the report was tied to other code`.
    pub cause: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct Retest {
    pub id: String,
    pub finding_id: String,
    pub kind: RetestKind,
    pub status: RetestStatus,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Timestamp,
    #[schema(required, value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Timestamp>,
    pub target: ReportTarget,
    /// The job exists from its turn in the batch until it is deleted.
    #[schema(required)]
    pub job_id: Option<String>,
    #[schema(required)]
    pub goal: Option<String>,
    #[schema(required)]
    pub result: Option<RetestResult>,
    /// Whether its `/result` can be read.
    pub has_assessment: bool,
    /// It broke off for the reason in `result`, and changed nothing.
    pub failed: bool,
    /// The finding's advisory or package, or the report's code, has changed since.
    pub outdated: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RetestKind {
    Assessment,
    Session,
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

#[derive(Clone, Serialize, ToSchema)]
pub struct SessionStep {
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(value_type = String)]
    pub actor: Arc<str>,
    pub kind: StepKind,
    /// The model's call, or the operator's message.
    pub text: String,
    #[schema(required)]
    pub output: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SessionStepKind)]
pub enum StepKind {
    Tool,
    Message,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct TrailEvent {
    /// Its place in the report's trail, from 1.
    pub number: usize,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    #[schema(value_type = String)]
    pub actor: Arc<str>,
    /// Like `retest_started` or `decided`.
    pub kind: &'static str,
    pub summary: String,
}

/// A finding's id is its report's and its number; a retest's is its finding's and its number.
/// This gives what comes before the number, and the index that the number stands for.
fn split<'a>(id: &'a str, what: &'static str) -> Result<(&'a str, usize)> {
    let parts = id.rsplit_once('-');
    let parts = parts.and_then(|(of, n)| Some((of, n.parse::<usize>().ok()?.checked_sub(1)?)));
    parts.ok_or(Error::NotFound(what))
}

pub(crate) fn locate(finding_id: &str) -> Result<(&str, usize)> {
    Some(split(finding_id, "Finding")?).filter(|it| is_id(it.0)).ok_or(Error::NotFound("Finding"))
}

/// The report, and the indexes of the finding and of its retest.
pub(crate) fn locate_retest(id: &str) -> Result<(&str, usize, usize)> {
    let (finding, retest) = split(id, "Retest")?;
    locate(finding).map(|(report, finding)| (report, finding, retest))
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
            created_at: self.events.first().map_or_else(|| made_at(&self.id), |event| event.at),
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
        let retests = (0..finding.retests.len()).map(|number| self.retest(index, number));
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

    fn retest(&self, index: usize, number: usize) -> Result<Retest> {
        let retest = self.finding(index)?.retests.get(number).ok_or(Error::NotFound("Retest"))?;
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
        let (retest, finding) = (self.retest(index, number)?, self.finding(index)?);
        Ok(RetestSession {
            retest,
            finding_title: finding.content.title.clone(),
            report_id: self.id.clone(),
            steps: finding.retests[number].steps.iter().map(|it| (**it).clone()).collect(),
        })
    }
}

pub(crate) fn time(event: Option<&Arc<TrailEvent>>) -> Timestamp {
    event.map(|event| event.at).unwrap_or_default()
}

/// Like `2 findings`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Findings {
    pub async fn report(&self, asker: &Asker, id: &str) -> Result<Report> {
        match self.state(asker, id).await {
            Err(error @ Error::Damaged { .. }) => Ok(ReportState::damaged(id, &error).view()),
            state => Ok(state?.view()),
        }
    }

    pub async fn finding(&self, asker: &Asker, id: &str) -> Result<FindingDetail> {
        let (report, index) = locate(id)?;
        self.state(asker, report).await?.detail(index)
    }

    pub async fn session(&self, asker: &Asker, id: &str) -> Result<RetestSession> {
        let (report, index, number) = locate_retest(id)?;
        self.state(asker, report).await?.session(index, number)
    }
}
