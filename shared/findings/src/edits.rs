//! What a person changes about one finding: its content, its goal, and its verdict.

use std::sync::Arc;

use report::triage::Grounds;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::content::{FindingContent, FindingInput, Severity, required};
use crate::retest::FindingVerdict;
use crate::trail::{Action, FindingState};
use crate::view::{FindingDetail, Origin, locate};
use crate::{Asker, Error, Findings, Result};

/// Of a goal, a reason or a message.
pub(crate) const MAX_NOTE_BYTES: usize = 10_000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionInput {
    pub verdict: FindingVerdict,
    pub reason: String,
    /// For VEX. Left out, a clearing takes that of the model's proposal.
    pub justification: Option<Grounds>,
}

impl Findings {
    pub async fn edit(
        &self,
        asker: &Asker,
        id: &str,
        input: FindingInput,
    ) -> Result<FindingDetail> {
        let severity = Severity::parse(input.severity.as_deref().unwrap_or_default());
        let typed = input.checked()?;
        self.change_finding(asker, id, |index, finding| {
            let content =
                Arc::new(revised(&finding.content, typed.clone(), severity.unwrap_or_default()));
            if content != finding.content && finding.running().is_some() {
                return Err(Error::conflict("The finding is being retested; stop that first"));
            }
            let is_new = content != finding.content;
            Ok(is_new.then_some(Action::Revised { finding: index, origin: Origin::Edit, content }))
        })
        .await
    }

    pub async fn set_goal(
        &self,
        asker: &Asker,
        id: &str,
        text: &str,
        drafted: bool,
    ) -> Result<FindingDetail> {
        let text = required("text", text, MAX_NOTE_BYTES)?;
        self.change_finding(asker, id, |index, finding| {
            let is_new = finding.goal.as_ref().is_none_or(|goal| goal.text != text);
            Ok(is_new.then(|| Action::GoalSet { finding: index, text: text.clone(), drafted }))
        })
        .await
    }

    pub async fn decide(
        &self,
        asker: &Asker,
        id: &str,
        input: DecisionInput,
    ) -> Result<FindingDetail> {
        let (verdict, reason) = (input.verdict, required("reason", &input.reason, MAX_NOTE_BYTES)?);
        if input.justification.is_some() && !verdict.clears() {
            return Err(Error::invalid("A justification goes only with fixed or not_affected"));
        }
        self.change_finding(asker, id, |index, finding| {
            let proposal = finding.conclusion().and_then(|it| it.result.proposal.as_ref());
            let proposed = proposal.filter(|_| verdict.clears()).and_then(|it| it.justification);
            let (justification, reason) = (input.justification.or(proposed), reason.clone());
            Ok(Some(Action::Decided { finding: index, verdict, justification, reason }))
        })
        .await
    }

    pub async fn withdraw_decision(&self, asker: &Asker, id: &str) -> Result<FindingDetail> {
        self.change_finding(asker, id, |index, finding| {
            Ok(finding.decision().map(|_| Action::DecisionWithdrawn { finding: index }))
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
    if let (Some(old), Some(new)) = (&old.cvss, &mut new.cvss) {
        new.inferred = old.inferred && (&old.vector, old.score) == (&new.vector, new.score);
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
