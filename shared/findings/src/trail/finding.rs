//! What one finding is after its report's actions.

use std::sync::Arc;

use domain::evidence::Snapshot;
use jiff::Timestamp;
use jobs::JobId;

use super::{Conclusion, Outdates};
use crate::content::FindingContent;
use crate::reports::ReportTarget;
use crate::retest::FindingVerdict;
use crate::view::{
    FindingDecision, FindingVersion, Goal, GoalDraft, LapsedDecision, Origin, RetestKind,
    SessionStep, TrailEvent,
};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct FindingState {
    pub content: Arc<FindingContent>,
    pub advisory: Option<String>,
    pub versions: Vec<FindingVersion>,
    pub goal: Option<Goal>,
    pub goal_draft: Option<GoalDraft>,
    pub retests: Vec<RetestState>,
    /// Earlier retests were about another flaw or another component.
    first_relevant: usize,
    /// Earlier retests are outdated.
    first_current: usize,
    pub decisions: Vec<FindingDecision>,
    is_decided: bool,
    /// Until it is renewed, replaced or withdrawn.
    pub lapsed: Option<LapsedDecision>,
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
    pub(super) fn new(
        content: Arc<FindingContent>,
        origin: Origin,
        event: &Arc<TrailEvent>,
    ) -> Self {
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
            goal_draft: None,
            first_relevant: 0,
            first_current: 0,
            lapsed: None,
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

    /// The verdicts on this flaw in this project, at any revision, oldest first.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &Conclusion> {
        let all =
            self.retests[self.first_relevant..].iter().filter_map(|it| it.conclusion.as_ref());
        all.filter(|it| !it.failed)
    }

    pub fn is_outdated(&self, retest: usize) -> bool {
        retest < self.first_current
    }

    /// The retest that gives the machine's verdict.
    pub fn deciding_retest(&self) -> Option<&RetestState> {
        let has_verdict = |it: &&RetestState| it.conclusion.as_ref().is_some_and(|it| !it.failed);
        self.retests[self.first_current..].iter().rfind(has_verdict)
    }

    pub fn conclusion(&self) -> Option<&Conclusion> {
        self.deciding_retest()?.conclusion.as_ref()
    }

    /// The latest retest's, if it failed.
    pub fn failure(&self) -> Option<&Conclusion> {
        self.retests[self.first_current..].last()?.conclusion.as_ref().filter(|it| it.failed)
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

    /// Whether it has a verdict or a decision that this would end.
    pub fn is_touched_by(&self, outdates: Outdates) -> bool {
        (outdates > Outdates::Nothing && self.conclusion().is_some())
            || self.decision().is_some_and(|it| outdates.ends(it))
    }

    /// `cause` is a clause.
    pub(super) fn outdate(&mut self, outdates: Outdates, cause: &str, event: &TrailEvent) {
        if outdates > Outdates::Nothing {
            self.first_current = self.retests.len();
        }
        if outdates == Outdates::History {
            self.first_relevant = self.retests.len();
        }
        if self.decision().is_some_and(|it| outdates.ends(it)) {
            self.lapse(cause, event);
        }
    }

    pub(super) fn lapse(&mut self, cause: &str, event: &TrailEvent) {
        let Some(decision) = self.decision().cloned() else { return };
        let summary = format!("The decision ({}) lapsed, since {cause}", decision.verdict);
        self.events.push(Arc::new(TrailEvent {
            kind: "decision_lapsed",
            summary,
            ..event.clone()
        }));
        self.lapsed = Some(LapsedDecision { decision, cause: cause.to_owned(), at: event.at });
        self.is_decided = false;
    }

    /// None withdraws the one in force.
    pub(super) fn decide(&mut self, decision: Option<FindingDecision>) {
        (self.is_decided, self.lapsed) = (decision.is_some(), None);
        self.decisions.extend(decision);
    }

    pub(super) fn revise(&mut self, version: FindingVersion) {
        self.content = version.content.clone();
        self.advisory = self.content.advisory().map(|id| id.to_string());
        self.versions.push(FindingVersion { number: self.versions.len() + 1, ..version });
    }

    pub(super) fn take_draft(
        &mut self,
        draft: &std::result::Result<String, String>,
        event: &TrailEvent,
    ) {
        let (text, error) = (draft.clone().ok(), draft.clone().err());
        self.goal_draft = match text {
            Some(text) if self.goal.is_none() => {
                let (at, actor) = (event.at, event.actor.clone());
                self.goal = Some(Goal { text, drafted: true, at, actor });
                None
            }
            text => Some(GoalDraft { pending: false, text, error }),
        };
    }

    pub(super) fn retest(&mut self) -> Result<&mut RetestState> {
        let running = self.retests.last_mut().filter(|retest| retest.finished_at.is_none());
        running.ok_or_else(|| {
            Error::damaged("A report's trail", "it names a retest that is not running")
        })
    }
}
