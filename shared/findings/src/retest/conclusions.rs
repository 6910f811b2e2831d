//! Recording the results of retests.

use std::sync::Arc;

use jobs::Jobs;

use super::rules::{RetestEvidence, derive, rules_version};
use crate::encoding::encode;
use crate::event_log::{Action, Conclusion, EventLog, ReportState};
use crate::types::FindingVerdict;
use crate::{Caller, Error, Result, blocking};

/// Starts, runs and stops retests.
#[derive(Clone)]
pub struct Retests {
    pub(crate) log: EventLog,
    pub(crate) jobs: Jobs,
}

impl Retests {
    /// Stores the evidence, and derives these findings' results from it.
    pub(super) async fn conclusions(
        &self,
        state: &Arc<ReportState>,
        findings: Vec<usize>,
        evidence: RetestEvidence,
    ) -> Result<Vec<Conclusion>> {
        let (blob, state) =
            (self.log.blobs.put_by_digest(&state.id, encode(&evidence)?).await?, state.clone());
        let conclude = move |index: usize| {
            let finding = &state.findings[index];
            let result = derive(&evidence, finding, state.of_image);
            // A model outage fails the retest only if a model decided the last verdict on the same
            // files.
            let rested_on_model = finding.conclusion().is_some_and(|before| {
                before.result.model.is_some() && before.result.fingerprint == result.fingerprint
            });
            let is_open = result.verdict == FindingVerdict::Inconclusive;
            Conclusion {
                finding: index,
                failed: evidence.has_failed(&result)
                    || (is_open && rested_on_model && evidence.lacks_review()),
                overturns: None,
                result: Arc::new(result),
                evidence: blob.clone(),
                has_assessment: matches!(evidence, RetestEvidence::Assessment { .. }),
                rules: rules_version().to_owned(),
            }
        };
        Ok(blocking(move || findings.into_iter().map(conclude).collect()).await)
    }

    /// Appends the conclusions, except for findings whose retest was stopped meanwhile.
    pub(super) async fn conclude(
        &self,
        report: &str,
        run: &str,
        all: Vec<Conclusion>,
    ) -> Result<Arc<ReportState>> {
        self.log
            .append(&Caller::worker(), report, |state| {
                Ok(concluded(
                    state,
                    all.iter().filter(|it| state.findings[it.finding].is_in_run(run)),
                ))
            })
            .await
    }

    pub(crate) async fn fail_run(&self, report: &str, run: &str, error: &Error) -> Result<()> {
        let code = match error {
            Error::NoModel => "no_model",
            Error::Model(_) => "model_failed",
            Error::Source(_) => "source_unavailable",
            _ => "retest_failed",
        };
        let state = self.log.state(&Caller::worker(), report).await?;
        let (findings, evidence) =
            (state.indexes(|it| it.is_in_run(run)), RetestEvidence::failure(code, error));
        self.conclude(report, run, self.conclusions(&state, findings, evidence).await?)
            .await
            .map(drop)
    }
}

/// The action for these conclusions, each marked with whether it ends the current decision. None if
/// there are no conclusions.
pub(super) fn concluded<'a>(
    state: &ReportState,
    all: impl IntoIterator<Item = &'a Conclusion>,
) -> Option<Action> {
    let weighed = |it: &Conclusion| {
        let overturns = Some(state.findings[it.finding].is_overturned_by(it));
        Conclusion { overturns, ..it.clone() }
    };
    let all: Vec<Conclusion> = all.into_iter().map(weighed).collect();
    (!all.is_empty()).then_some(Action::Concluded(all))
}
