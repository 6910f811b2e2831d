//! The state of a report after replaying its log. No I/O and no clock, so the audit can replay it.

use std::sync::Arc;

use jiff::Timestamp;
use scanners::{FindingContent, ReportFormat};

use super::action::{Action, Conclusion, describe};
use super::finding::{FindingState, RetestState};
use super::format_1;
use super::outdates::Outdates;
use super::records::Head;
use crate::text::count;
use crate::types::{
    DocumentMetadata, Event, ExtractionProgress, FindingDecision, FindingVersion, Goal, GoalDraft,
    Origin, ReportStatus, ReportTarget, RetestKind, SessionStep, StepKind,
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
    /// This is a placeholder for a report that cannot be read.
    pub damaged: bool,
    pub findings: Vec<Arc<FindingState>>,
    /// One for each action.
    pub events: Vec<Arc<Event>>,
}

impl ReportState {
    pub fn new(head: &Head) -> Self {
        Self { id: head.id.clone(), owner: head.owner.clone(), ..Self::default() }
    }

    pub fn damaged(id: &str, error: &Error) -> Self {
        let (name, error) = (format!("Damaged report {id}"), Some(error.to_string()));
        let status = ReportStatus::Failed;
        Self { id: id.to_owned(), name, status, error, damaged: true, ..Self::default() }
    }

    pub fn finding(&self, index: usize) -> Result<&FindingState> {
        self.findings.get(index).map(|it| &**it).ok_or(Error::NotFound("Finding"))
    }

    pub fn retest(&self, finding: usize, number: usize) -> Result<&RetestState> {
        self.finding(finding)?.retests.get(number).ok_or(Error::NotFound("Retest"))
    }

    pub fn indexes(&self, wanted: impl Fn(&FindingState) -> bool) -> Vec<usize> {
        (0..self.findings.len()).filter(|&index| wanted(&self.findings[index])).collect()
    }

    pub fn apply(&mut self, at: Timestamp, actor: &str, action: Action) -> Result<()> {
        let (kind, summary) = describe(&action);
        let (number, actor) = (self.events.len() + 1, Arc::from(actor));
        let event = Arc::new(Event { number, at, actor, kind, summary });
        let mut lapses = 0;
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
            Action::Changed { name, target, outdates } => {
                let implied = format_1::by_target(self.target.as_ref(), target.as_ref());
                lapses = self.outdate(outdates.unwrap_or(implied), &event);
                self.name = name.unwrap_or_else(|| self.name.clone());
                self.target = target.or(self.target.take());
            }
            Action::Revised { finding, origin, content, outdates } => {
                let finding = self.touch(finding, &event)?;
                let outdates = outdates.unwrap_or(format_1::by_edit(&finding.content, &content));
                lapses = usize::from(finding.decision().is_some_and(|it| outdates.ends(it)));
                finding.outdate(outdates, "the finding's advisory or package changed", &event);
                let actor = event.actor.clone();
                finding.revise(FindingVersion { number: 0, at, actor, origin, content });
            }
            Action::Concluded(conclusions) => {
                for conclusion in conclusions {
                    lapses += usize::from(self.conclude(conclusion, &event)?);
                }
            }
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
        self.events.push(match lapses {
            0 => event,
            _ => {
                let summary = format!("{}. {} lapsed", event.summary, count(lapses, "decision"));
                Arc::new(Event { summary, ..(*event).clone() })
            }
        });
        Ok(())
    }

    fn apply_to_findings(&mut self, action: Action, event: &Arc<Event>) -> Result<()> {
        let (at, actor) = (event.at, event.actor.clone());
        let step = |kind, text, output| {
            Arc::new(SessionStep { at, actor: event.actor.clone(), kind, text, output })
        };
        match action {
            Action::GoalRequested { finding } => {
                let pending = GoalDraft { pending: true, text: None, error: None };
                self.touch(finding, event)?.goal_draft = Some(pending);
            }
            Action::GoalDrafted { finding, draft } => {
                self.touch(finding, event)?.take_draft(&draft, event);
            }
            Action::GoalSet { finding, text, drafted } => {
                let finding = self.touch(finding, event)?;
                if let Ok(retest) = finding.retest() {
                    retest.goal.get_or_insert_with(|| text.clone());
                }
                finding.goal = Some(Goal { text, drafted, at, actor });
                finding.goal_draft.take_if(|draft| !draft.pending);
            }
            Action::RetestStarted { run, kind, findings } => {
                self.start(run.into(), kind, &findings, event)?;
            }
            Action::Submitted { run, jobs } => {
                for index in self.indexes(|finding| finding.is_in_run(&run)) {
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
            Action::Decided { finding, verdict, justification, reason } => {
                let decision = FindingDecision { verdict, justification, reason, at, actor };
                self.touch(finding, event)?.decide(Some(decision));
            }
            Action::DecisionWithdrawn { finding } => self.touch(finding, event)?.decide(None),
            _ => {}
        }
        Ok(())
    }

    fn fill(&mut self, findings: Vec<Arc<FindingContent>>, origin: Origin, event: &Arc<Event>) {
        let new = |content| Arc::new(FindingState::new(content, origin, event));
        (self.findings, self.status) =
            (findings.into_iter().map(new).collect(), ReportStatus::Ready);
    }

    /// Returns how many decisions lapsed.
    fn outdate(&mut self, outdates: Outdates, event: &Arc<Event>) -> usize {
        let mut lapses = 0;
        for finding in self.findings.iter_mut().filter(|_| outdates > Outdates::Nothing) {
            let finding = Arc::make_mut(finding);
            finding.events.extend(finding.is_invalidated_by(outdates).then(|| event.clone()));
            lapses += usize::from(finding.decision().is_some_and(|it| outdates.ends(it)));
            finding.outdate(outdates, "the report was tied to other code", event);
        }
        lapses
    }

    /// Returns whether a decision lapsed.
    fn conclude(&mut self, conclusion: Conclusion, event: &Event) -> Result<bool> {
        let (verdict, reason) = (conclusion.result.verdict, &conclusion.result.reason);
        let (kind, summary) = match conclusion.failed {
            true => ("retest_failed", format!("The retest failed: {reason}")),
            false => (event.kind, format!("{verdict}: {reason}")),
        };
        let own = Arc::new(Event { kind, summary, ..event.clone() });
        let finding = self.touch(conclusion.finding, &own)?;
        let overturns =
            conclusion.overturns.unwrap_or_else(|| format_1::is_overturned(finding, &conclusion));
        if overturns {
            finding.lapse(&format!("a retest gave another verdict: {verdict}"), event);
        }
        let retest = finding.retest()?;
        (retest.finished_at, retest.conclusion) = (Some(event.at), Some(conclusion));
        Ok(overturns)
    }

    fn start(
        &mut self,
        run: Arc<str>,
        kind: RetestKind,
        findings: &[usize],
        event: &Arc<Event>,
    ) -> Result<()> {
        let untied = "The report is tied to no code; name its component first";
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

    /// Adds the event to the finding's events, and returns the finding.
    fn touch(&mut self, index: usize, event: &Arc<Event>) -> Result<&mut FindingState> {
        let finding =
            Arc::make_mut(self.findings.get_mut(index).ok_or(Error::NotFound("Finding"))?);
        finding.events.push(event.clone());
        Ok(finding)
    }
}
