//! A person's changes to one finding: its content, goal and decision.

use std::sync::Arc;

use scanners::{FindingContent, Severity, StatedCvss};
use serde::Deserialize;
use triage::Justification;
use utoipa::ToSchema;

use crate::event_log::{Action, EventLog, FindingState, Outdates};
use crate::ids::parse_finding_id;
use crate::text::{MAX_NOTE_BYTES, required};
use crate::types::{FindingDecision, FindingVerdict, Origin};
use crate::view::FindingDetail;
use crate::{Caller, Error, FindingInput, Preconditions, Result};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionInput {
    pub verdict: FindingVerdict,
    pub reason: String,
    /// The VEX justification. For `fixed` and `not_affected`, the default is that of the model's
    /// proposal.
    pub justification: Option<Justification>,
}

/// Changes to single findings.
#[derive(Clone)]
pub struct Edits {
    pub(crate) log: EventLog,
}

impl Edits {
    pub async fn edit(
        &self,
        caller: &Caller,
        id: &str,
        input: FindingInput,
        given: Preconditions,
    ) -> Result<FindingDetail> {
        let severity = Severity::parse(input.severity.as_deref().unwrap_or_default());
        let typed = input.checked()?;
        self.change_finding(caller, id, |index, finding| {
            given.check_unchanged(&finding.events, &["edited", "enriched"])?;
            let content =
                Arc::new(revised(&finding.content, typed.clone(), severity.unwrap_or_default()));
            if content == finding.content {
                return Ok(None);
            }
            if finding.running().is_some() {
                return Err(Error::conflict("The finding is being retested; stop that first"));
            }
            let outdates = Outdates::by_edit(&finding.content, &content);
            given.check_confirmed([finding], outdates)?;
            let (origin, outdates) = (Origin::Edit, Some(outdates));
            Ok(Some(Action::Revised { finding: index, origin, content, outdates }))
        })
        .await
    }

    pub async fn set_goal(
        &self,
        caller: &Caller,
        id: &str,
        text: &str,
        given: Preconditions,
    ) -> Result<FindingDetail> {
        let text = required("text", text, MAX_NOTE_BYTES)?;
        self.change_finding(caller, id, |index, finding| {
            given.check_unchanged(&finding.events, &["goal_set"])?;
            let is_new = finding.goal.as_ref().is_none_or(|goal| goal.text != text);
            let drafted =
                finding.goal_draft.as_ref().is_some_and(|it| it.text.as_ref() == Some(&text));
            Ok(is_new.then(|| Action::GoalSet { finding: index, text: text.clone(), drafted }))
        })
        .await
    }

    pub async fn decide(
        &self,
        caller: &Caller,
        id: &str,
        input: DecisionInput,
        given: Preconditions,
    ) -> Result<FindingDetail> {
        let (verdict, reason) = (input.verdict, required("reason", &input.reason, MAX_NOTE_BYTES)?);
        if input.justification.is_some() && !verdict.clears() {
            return Err(Error::invalid("A justification goes only with fixed or not_affected"));
        }
        self.change_finding(caller, id, |index, finding| {
            given.check_unchanged(&finding.events, &["decided", "edited"])?;
            let proposal = finding.conclusion().and_then(|it| it.result.proposal.as_ref());
            let proposed = proposal.filter(|_| verdict.clears()).and_then(|it| it.justification);
            let (justification, reason) = (input.justification.or(proposed), reason.clone());
            Ok(Some(Action::Decided { finding: index, verdict, justification, reason }))
        })
        .await
    }

    pub async fn withdraw_decision(&self, caller: &Caller, id: &str) -> Result<FindingDetail> {
        self.change_finding(caller, id, |index, finding| {
            let has_one = finding.decision().is_some() || finding.lapsed.is_some();
            Ok(has_one.then_some(Action::DecisionWithdrawn { finding: index }))
        })
        .await
    }

    /// Records the lapsed decision again, in the caller's name.
    pub async fn renew_decision(&self, caller: &Caller, id: &str) -> Result<FindingDetail> {
        self.change_finding(caller, id, |index, finding| {
            let none = || Error::conflict("The finding has no decision that lapsed");
            let FindingDecision { verdict, justification, reason, .. } =
                finding.lapsed.clone().ok_or_else(none)?.decision;
            Ok(Some(Action::Decided { finding: index, verdict, justification, reason }))
        })
        .await
    }

    pub(crate) async fn change_finding(
        &self,
        caller: &Caller,
        id: &str,
        decide: impl Fn(usize, &FindingState) -> Result<Option<Action>>,
    ) -> Result<FindingDetail> {
        let (report, index) = parse_finding_id(id)?;
        self.log
            .append(caller, report, |state| decide(index, state.finding(index)?))
            .await?
            .detail(index)
    }
}

/// Merges an edit. A form sends back every field, so an unchanged value keeps its `inferred` flag.
fn revised(old: &FindingContent, mut new: FindingContent, typed: Severity) -> FindingContent {
    if let (Some(was), Some(cvss)) = (&old.cvss, &mut new.cvss) {
        cvss.inferred = was.inferred && (&was.vector, was.score) == (&cvss.vector, cvss.score);
        // If only the vector changed, recompute the score and the severity from it.
        if was.vector != cvss.vector && was.score == cvss.score {
            let of_vector = cvss.vector.clone().and_then(|it| StatedCvss::stated([(it, None)]));
            cvss.score = of_vector.map_or(cvss.score, |it| it.score);
            if new.severity == old.severity
                && was.score.map(Severity::of_score) == Some(old.severity)
            {
                new.severity = cvss.score.map_or(new.severity, Severity::of_score);
            }
        }
    }
    // Never derive the severity from a model's estimate.
    if new.cvss.as_ref().is_some_and(|cvss| cvss.inferred) {
        new.severity = typed;
    }
    if let (Some(old), Some(new)) = (&old.attack, &mut new.attack) {
        new.inferred = old.inferred && old.techniques == new.techniques;
    }
    new.id_source = old.id_source.clone().filter(|_| old.vuln_ids.first() == new.vuln_ids.first());
    new
}
