//! What a report is after its actions. No I/O and no clock, so the audit can replay it.

use std::sync::Arc;

use domain::evidence::Snapshot;
use jiff::Timestamp;
use jobs::JobId;

use super::action::describe;
use super::{Action, Conclusion, Head};
use crate::content::FindingContent;
use crate::reports::{DocumentMetadata, ExtractionProgress, ReportFormat, ReportTarget};
use crate::retest::FindingVerdict;
use crate::view::{
    FindingDecision, FindingVersion, Goal, Origin, ReportStatus, RetestKind, SessionStep, StepKind,
    TrailEvent,
};
use crate::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct ReportState {
    pub id: String,
    pub owner: String,
    pub name: String,
    pub format: ReportFormat,
    pub status: ReportStatus,
    pub error: Option<String>,
    pub progress: Option<ExtractionProgress>,
    pub target: Option<ReportTarget>,
    pub metadata: Option<DocumentMetadata>,
    pub of_image: bool,
    pub findings: Vec<Arc<FindingState>>,
    /// One for each action.
    pub events: Vec<Arc<TrailEvent>>,
}

#[derive(Clone)]
pub(crate) struct FindingState {
    pub content: Arc<FindingContent>,
    pub advisory: Option<String>,
    pub versions: Vec<FindingVersion>,
    pub goal: Option<Goal>,
    pub retests: Vec<RetestState>,
    /// Earlier retests were about another flaw or another component.
    first_relevant: usize,
    pub decisions: Vec<FindingDecision>,
    is_decided: bool,
    pub events: Vec<Arc<TrailEvent>>,
}

#[derive(Clone)]
pub(crate) struct RetestState {
    pub run: Arc<str>,
    pub kind: RetestKind,
    pub target: Arc<ReportTarget>,
    /// The finding as it was retested.
    pub content: Arc<FindingContent>,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub job: Option<JobId>,
    pub goal: Option<String>,
    pub snapshot: Option<Snapshot>,
    pub steps: Vec<Arc<SessionStep>>,
    pub conclusion: Option<Conclusion>,
}

impl FindingState {
    fn new(content: Arc<FindingContent>, origin: Origin, event: &Arc<TrailEvent>) -> Self {
        let (at, actor) = (event.at, event.actor.clone());
        Self {
            advisory: content.advisory().map(|id| id.to_string()),
            versions: vec![FindingVersion {
                number: 1,
                at,
                actor,
                origin,
                content: content.clone(),
            }],
            content,
            goal: None,
            retests: Vec::new(),
            first_relevant: 0,
            decisions: Vec::new(),
            is_decided: false,
            events: vec![event.clone()],
        }
    }

    pub fn running(&self) -> Option<&RetestState> {
        self.retests.last().filter(|retest| retest.finished_at.is_none())
    }

    pub fn is_in(&self, run: &str) -> bool {
        self.running().is_some_and(|retest| *retest.run == *run)
    }

    /// Those that still speak of this finding, oldest first.
    pub fn conclusions(&self) -> impl DoubleEndedIterator<Item = &Conclusion> {
        self.retests[self.first_relevant..].iter().filter_map(|it| it.conclusion.as_ref())
    }

    pub fn is_outdated(&self, retest: usize) -> bool {
        retest < self.first_relevant
    }

    pub fn conclusion(&self) -> Option<&Conclusion> {
        self.conclusions().next_back()
    }

    pub fn decision(&self) -> Option<&FindingDecision> {
        self.decisions.last().filter(|_| self.is_decided)
    }

    pub fn verdict(&self) -> Option<FindingVerdict> {
        self.decision().map(|it| it.verdict).or(self.conclusion().map(|it| it.result.verdict))
    }

    pub fn awaits_confirmation(&self) -> bool {
        !self.is_decided && self.conclusion().is_some_and(|it| it.result.proposal.is_some())
    }

    fn start_over(&mut self) {
        (self.first_relevant, self.is_decided) = (self.retests.len(), false);
    }

    fn revise(&mut self, version: FindingVersion) {
        let content = version.content.clone();
        let advisory = content.advisory().map(|id| id.to_string());
        if advisory != self.advisory || content.package != self.content.package {
            self.start_over();
        }
        (self.content, self.advisory) = (content, advisory);
        self.versions.push(FindingVersion { number: self.versions.len() + 1, ..version });
    }

    /// A decision lapses when the code turns against it: the flaw opens, or is fixed.
    fn conclude(&mut self, conclusion: Conclusion, at: Timestamp) -> Result<()> {
        use FindingVerdict::{Fixed, StillOpen};
        let now = conclusion.result.verdict;
        let has_turned = self.conclusion().is_none_or(|before| before.result.verdict != now);
        let contradicts = |decision: &FindingDecision| match now {
            StillOpen => decision.verdict != StillOpen,
            Fixed => !decision.verdict.clears(),
            _ => false,
        };
        self.is_decided &= !(has_turned && self.decision().is_some_and(contradicts));
        let retest = self.retest()?;
        (retest.finished_at, retest.conclusion) = (Some(at), Some(conclusion));
        Ok(())
    }

    fn retest(&mut self) -> Result<&mut RetestState> {
        let running = self.retests.last_mut().filter(|retest| retest.finished_at.is_none());
        running.ok_or_else(|| {
            Error::damaged("A report's trail", "it names a retest that is not running")
        })
    }
}

impl ReportState {
    pub fn new(head: &Head) -> Self {
        Self { id: head.id.clone(), owner: head.owner.clone(), ..Self::default() }
    }

    pub fn finding(&self, index: usize) -> Result<&FindingState> {
        self.findings.get(index).map(|it| &**it).ok_or(Error::NotFound("Finding"))
    }

    pub fn indexes(&self, wanted: impl Fn(&FindingState) -> bool) -> Vec<usize> {
        (0..self.findings.len()).filter(|&index| wanted(&self.findings[index])).collect()
    }

    pub fn apply(&mut self, at: Timestamp, actor: &str, action: Action) -> Result<()> {
        let (kind, summary) = describe(&action);
        let (number, actor) = (self.events.len() + 1, Arc::from(actor));
        let event = Arc::new(TrailEvent { number, at, actor, kind, summary });
        self.events.push(event.clone());
        match action {
            Action::Created { name, format, target, of_image, findings } => {
                (self.name, self.format, self.target, self.of_image) =
                    (name, format, target, of_image);
                match format {
                    ReportFormat::Pdf => {}
                    ReportFormat::Manual => self.fill(findings, Origin::Manual, &event),
                    _ => self.fill(findings, Origin::Import, &event),
                }
            }
            Action::Changed { name, target } => self.change(name, target, &event),
            Action::PartRead(progress) => self.progress = Some(progress),
            Action::Extracted { metadata, findings } => {
                self.metadata = Some(metadata);
                self.fill(findings, Origin::Extraction, &event);
            }
            Action::ExtractionFailed { cause } => {
                (self.status, self.error) = (ReportStatus::Failed, Some(cause));
            }
            Action::ExtractionCancelled => self.status = ReportStatus::Cancelled,
            other => self.apply_to_findings(other, &event)?,
        }
        Ok(())
    }

    fn apply_to_findings(&mut self, action: Action, event: &Arc<TrailEvent>) -> Result<()> {
        let (at, actor) = (event.at, event.actor.clone());
        let step = |kind, text, output| {
            Arc::new(SessionStep { at, actor: event.actor.clone(), kind, text, output })
        };
        match action {
            Action::Revised { finding, origin, content } => {
                let version = FindingVersion { number: 0, at, actor, origin, content };
                self.touch(finding, event)?.revise(version);
            }
            Action::GoalSet { finding, text, drafted } => {
                let finding = self.touch(finding, event)?;
                if let Ok(retest) = finding.retest() {
                    retest.goal.get_or_insert_with(|| text.clone());
                }
                finding.goal = Some(Goal { text, drafted, at, actor });
            }
            Action::RetestStarted { run, kind, findings } => {
                self.start(run.into(), kind, &findings, event)?;
            }
            Action::Submitted { run, jobs } => {
                for index in self.indexes(|finding| finding.is_in(&run)) {
                    let finding = Arc::make_mut(&mut self.findings[index]);
                    let job = finding.advisory.as_ref().and_then(|id| jobs.get(id)).cloned();
                    finding.retest()?.job = job;
                }
            }
            Action::SourceOpened { finding, snapshot } => {
                self.touch(finding, event)?.retest()?.snapshot = Some(snapshot);
            }
            Action::LookedUp { finding, calls } => {
                let steps =
                    calls.into_iter().map(|it| step(StepKind::Tool, it.asked, Some(it.output)));
                self.touch(finding, event)?.retest()?.steps.extend(steps);
            }
            Action::Steered { finding, text } => {
                self.touch(finding, event)?.retest()?.steps.push(step(
                    StepKind::Message,
                    text,
                    None,
                ));
            }
            Action::RetestStopped { findings } => {
                for finding in findings {
                    self.touch(finding, event)?.retest()?.finished_at = Some(at);
                }
            }
            Action::Concluded(conclusions) => {
                for it in conclusions {
                    let summary = format!("{}: {}", it.result.verdict, it.result.reason);
                    let own = Arc::new(TrailEvent { summary, ..(**event).clone() });
                    self.touch(it.finding, &own)?.conclude(it, at)?;
                }
            }
            Action::Decided { finding, verdict, justification, reason } => {
                let finding = self.touch(finding, event)?;
                finding.decisions.push(FindingDecision {
                    verdict,
                    justification,
                    reason,
                    at,
                    actor,
                });
                finding.is_decided = true;
            }
            Action::DecisionWithdrawn { finding } => self.touch(finding, event)?.is_decided = false,
            _ => {}
        }
        Ok(())
    }

    fn fill(
        &mut self,
        findings: Vec<Arc<FindingContent>>,
        origin: Origin,
        event: &Arc<TrailEvent>,
    ) {
        let new = |content| Arc::new(FindingState::new(content, origin, event));
        (self.findings, self.status) =
            (findings.into_iter().map(new).collect(), ReportStatus::Ready);
    }

    fn change(
        &mut self,
        name: Option<String>,
        target: Option<ReportTarget>,
        event: &Arc<TrailEvent>,
    ) {
        let moves = Option::zip(self.target.as_ref(), target.as_ref())
            .is_some_and(|(old, new)| old.component != new.component);
        for finding in self.findings.iter_mut().filter(|it| moves && it.verdict().is_some()) {
            let finding = Arc::make_mut(finding);
            finding.events.push(event.clone());
            finding.start_over();
        }
        self.name = name.unwrap_or_else(|| self.name.clone());
        self.target = target.or(self.target.take());
    }

    fn start(
        &mut self,
        run: Arc<str>,
        kind: RetestKind,
        findings: &[usize],
        event: &Arc<TrailEvent>,
    ) -> Result<()> {
        let untied = "The report is tied to no component; give it a target first";
        let target = Arc::new(self.target.clone().ok_or_else(|| Error::conflict(untied))?);
        for &index in findings {
            let finding = self.touch(index, event)?;
            let goal = finding.goal.as_ref().filter(|_| kind == RetestKind::Session);
            finding.retests.push(RetestState {
                run: run.clone(),
                kind,
                target: target.clone(),
                content: finding.content.clone(),
                started_at: event.at,
                finished_at: None,
                job: None,
                goal: goal.map(|goal| goal.text.clone()),
                snapshot: None,
                steps: Vec::new(),
                conclusion: None,
            });
        }
        Ok(())
    }

    /// The finding, with the event added to its own.
    fn touch(&mut self, index: usize, event: &Arc<TrailEvent>) -> Result<&mut FindingState> {
        let finding =
            Arc::make_mut(self.findings.get_mut(index).ok_or(Error::NotFound("Finding"))?);
        finding.events.push(event.clone());
        Ok(finding)
    }
}
