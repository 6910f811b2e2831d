//! The state of one finding after replaying its report's log.

use std::sync::Arc;

use domain::evidence::Snapshot;
use jiff::Timestamp;
use jobs::JobId;
use scanners::FindingContent;
use triage::Justification;

use super::action::Conclusion;
use super::outdates::Outdates;
use crate::types::FindingVerdict::{Fixed, StillOpen};
use crate::types::{
    Event, FindingDecision, FindingVerdict, FindingVersion, Goal, GoalDraft, LapsedDecision,
    Origin, ReportTarget, RetestKind, SessionStep,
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
    /// The retests before this index were about another flaw or another component.
    first_relevant: usize,
    /// The retests before this index are outdated.
    first_current: usize,
    pub decisions: Vec<FindingDecision>,
    is_decided: bool,
    /// A lapsed decision, until it is renewed, replaced or withdrawn.
    pub lapsed: Option<LapsedDecision>,
    pub events: Vec<Arc<Event>>,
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
    pub(super) fn new(content: Arc<FindingContent>, origin: Origin, event: &Arc<Event>) -> Self {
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

    pub fn is_in_run(&self, run: &str) -> bool {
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

    /// The latest retest that reached a verdict and is not outdated.
    pub fn deciding_retest(&self) -> Option<&RetestState> {
        let has_verdict = |it: &&RetestState| it.conclusion.as_ref().is_some_and(|it| !it.failed);
        self.retests[self.first_current..].iter().rfind(has_verdict)
    }

    pub fn conclusion(&self) -> Option<&Conclusion> {
        self.deciding_retest()?.conclusion.as_ref()
    }

    /// The latest retest's conclusion, if that retest failed.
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

    /// Whether such a change would outdate the finding's verdict or end its decision.
    pub fn is_invalidated_by(&self, outdates: Outdates) -> bool {
        (outdates > Outdates::Nothing && self.conclusion().is_some())
            || self.decision().is_some_and(|it| outdates.ends(it))
    }

    /// `cause` completes "The decision lapsed, since".
    pub(super) fn outdate(&mut self, outdates: Outdates, cause: &str, event: &Event) {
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

    pub(super) fn lapse(&mut self, cause: &str, event: &Event) {
        let Some(decision) = self.decision().cloned() else { return };
        let summary = format!("The decision ({}) lapsed, since {cause}", decision.verdict);
        self.events.push(Arc::new(Event { kind: "decision_lapsed", summary, ..event.clone() }));
        self.lapsed = Some(LapsedDecision { decision, cause: cause.to_owned(), at: event.at });
        self.is_decided = false;
    }

    /// None withdraws the current decision.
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
        event: &Event,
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

    /// A decision lapses when the retest verdict changes to one that contradicts it. A first retest
    /// has no earlier verdict, so it ends only a clearing decision that it disproves.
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

    pub(super) fn has_turned_against(&self, decision: &FindingDecision, now: &Conclusion) -> bool {
        let (before, now) = (self.history().next_back(), now.result.verdict);
        before.is_none_or(|before| before.result.verdict != now)
            && match now {
                StillOpen => decision.verdict != StillOpen,
                Fixed => !decision.verdict.clears(),
                _ => false,
            }
    }

    pub(super) fn retest(&mut self) -> Result<&mut RetestState> {
        let running = self.retests.last_mut().filter(|retest| retest.finished_at.is_none());
        running.ok_or_else(|| {
            Error::damaged("A report's trail", "it names a retest that is not running")
        })
    }
}
