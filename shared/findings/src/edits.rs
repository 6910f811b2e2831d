//! What a person changes about one finding: its content, its goal, and its verdict.

use std::sync::Arc;

use serde::Deserialize;
use triage::Justification;
use utoipa::ToSchema;

use crate::content::{FindingContent, FindingInput, Severity, StatedCvss, required};
use crate::retest::FindingVerdict;
use crate::trail::{Action, FindingState, Outdates};
use crate::view::{FindingDecision, FindingDetail, Origin, locate};
use crate::{Asker, Error, Findings, Preconditions, Result};

/// Of a goal, a reason or a message.
pub(crate) const MAX_NOTE_BYTES: usize = 10_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionInput {
    pub verdict: FindingVerdict,
    pub reason: String,
    /// For VEX. Left out, a clearing takes that of the model's proposal.
    pub justification: Option<Justification>,
}

impl Findings {
    pub async fn edit(
        &self,
        asker: &Asker,
        id: &str,
        input: FindingInput,
        given: Preconditions,
    ) -> Result<FindingDetail> {
        let severity = Severity::parse(input.severity.as_deref().unwrap_or_default());
        let typed = input.checked()?;
        self.change_finding(asker, id, |index, finding| {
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
            given.check_harmless([finding], outdates)?;
            let (origin, outdates) = (Origin::Edit, Some(outdates));
            Ok(Some(Action::Revised { finding: index, origin, content, outdates }))
        })
        .await
    }

    pub async fn set_goal(
        &self,
        asker: &Asker,
        id: &str,
        text: &str,
        given: Preconditions,
    ) -> Result<FindingDetail> {
        let text = required("text", text, MAX_NOTE_BYTES)?;
        self.change_finding(asker, id, |index, finding| {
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
        asker: &Asker,
        id: &str,
        input: DecisionInput,
        given: Preconditions,
    ) -> Result<FindingDetail> {
        let (verdict, reason) = (input.verdict, required("reason", &input.reason, MAX_NOTE_BYTES)?);
        if input.justification.is_some() && !verdict.clears() {
            return Err(Error::invalid("A justification goes only with fixed or not_affected"));
        }
        self.change_finding(asker, id, |index, finding| {
            given.check_unchanged(&finding.events, &["decided", "edited"])?;
            let proposal = finding.conclusion().and_then(|it| it.result.proposal.as_ref());
            let proposed = proposal.filter(|_| verdict.clears()).and_then(|it| it.justification);
            let (justification, reason) = (input.justification.or(proposed), reason.clone());
            Ok(Some(Action::Decided { finding: index, verdict, justification, reason }))
        })
        .await
    }

    pub async fn withdraw_decision(&self, asker: &Asker, id: &str) -> Result<FindingDetail> {
        self.change_finding(asker, id, |index, finding| {
            let has_one = finding.decision().is_some() || finding.lapsed.is_some();
            Ok(has_one.then_some(Action::DecisionWithdrawn { finding: index }))
        })
        .await
    }

    /// Puts the decision that lapsed in force again, in the asker's name.
    pub async fn renew_decision(&self, asker: &Asker, id: &str) -> Result<FindingDetail> {
        self.change_finding(asker, id, |index, finding| {
            let none = || Error::conflict("The finding has no decision that lapsed");
            let FindingDecision { verdict, justification, reason, .. } =
                finding.lapsed.clone().ok_or_else(none)?.decision;
            Ok(Some(Action::Decided { finding: index, verdict, justification, reason }))
        })
        .await
    }

    pub(crate) async fn change_finding(
        &self,
        asker: &Asker,
        id: &str,
        decide: impl Fn(usize, &FindingState) -> Result<Option<Action>>,
    ) -> Result<FindingDetail> {
        let (report, index) = locate(id)?;
        self.append(asker, report, |state| decide(index, state.finding(index)?))
            .await?
            .detail(index)
    }
}

/// A form sends every field back, so a value that it left alone keeps its provenance.
fn revised(old: &FindingContent, mut new: FindingContent, typed: Severity) -> FindingContent {
    if let (Some(was), Some(cvss)) = (&old.cvss, &mut new.cvss) {
        cvss.inferred = was.inferred && (&was.vector, was.score) == (&cvss.vector, cvss.score);
        // A score or a severity that was left alone follows a new vector.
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
    // No severity follows from an estimate.
    if new.cvss.as_ref().is_some_and(|cvss| cvss.inferred) {
        new.severity = typed;
    }
    if let (Some(old), Some(new)) = (&old.attack, &mut new.attack) {
        new.inferred = old.inferred && old.techniques == new.techniques;
    }
    new.id_source = old.id_source.clone().filter(|_| old.vuln_ids.first() == new.vuln_ids.first());
    new
}
