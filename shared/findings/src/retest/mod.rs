//! Retests: a finding is checked against source code, by the pipeline or in a model's session.

mod assessments;
mod goal;
mod rules;
mod session;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use domain::Question;
use domain::question::{AssessmentScope, Location};
use llm::Models;
use serde::{Deserialize, Serialize};
use triage::Justification;
use utoipa::ToSchema;

pub(crate) use self::rules::{Basis, Judged, derive, rules_version};
use crate::errands::Chore;
use crate::reports::ReportTarget;
use crate::trail::{Action, Conclusion, ReportState, encode};
use crate::view::{RetestKind, RetestSession, locate, locate_retest};
use crate::{Asker, Error, Findings, Result, blocking, new_id};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingVerdict {
    StillOpen,
    Fixed,
    NotAffected,
    Inconclusive,
}

/// What the machine found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RetestResult {
    pub verdict: FindingVerdict,
    /// Like `resolved_path` or `needs_runtime`.
    pub reason_code: String,
    pub reason: String,
    /// Each was read from the source, or compared with it.
    pub citations: Vec<FindingCitation>,
    /// A model's clearing, which waits for a person.
    #[schema(required)]
    pub proposal: Option<ProposedClearing>,
    #[schema(required)]
    pub model: Option<String>,
    #[schema(required)]
    pub commit: Option<String>,
    /// Changes whenever a file of the source does.
    #[schema(required)]
    pub fingerprint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FindingCitation {
    pub statement: String,
    pub file: String,
    #[schema(required)]
    pub line: Option<u32>,
    #[schema(required)]
    pub quote: Option<String>,
    /// Null for the project's own files.
    #[schema(required)]
    pub package: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ProposedClearing {
    pub verdict: FindingVerdict,
    #[schema(required)]
    pub justification: Option<Justification>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct RetestStarted {
    pub started: usize,
    pub already_running: usize,
    /// They have no advisory id, so each needs a session of its own.
    pub need_session: usize,
    /// The batch exists once a worker has resolved the revision.
    #[schema(required)]
    pub batch_id: Option<String>,
}

impl FindingVerdict {
    pub fn parse(typed: &str) -> Option<Self> {
        Some(match &*typed.trim().to_ascii_lowercase().replace([' ', '-'], "_") {
            "still_open" => Self::StillOpen,
            "fixed" => Self::Fixed,
            "not_affected" => Self::NotAffected,
            "inconclusive" => Self::Inconclusive,
            _ => return None,
        })
    }

    pub fn clears(self) -> bool {
        matches!(self, Self::Fixed | Self::NotAffected)
    }
}

impl From<FindingVerdict> for domain::Verdict {
    fn from(verdict: FindingVerdict) -> Self {
        match verdict {
            FindingVerdict::StillOpen => Self::Affected,
            FindingVerdict::Fixed | FindingVerdict::NotAffected => Self::NotAffected,
            FindingVerdict::Inconclusive => Self::Inconclusive,
        }
    }
}

impl fmt::Display for FindingVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::StillOpen => "Still open",
            Self::Fixed => "Fixed",
            Self::NotAffected => "Not affected",
            Self::Inconclusive => "Inconclusive",
        })
    }
}

impl ReportTarget {
    /// A retest asks about one revision, so earlier releases are left out.
    pub(crate) fn question(&self) -> Question {
        Question {
            component: self.component.clone(),
            component_is_label: true,
            location: self.focus_path.clone().map(Location::Folder),
            scope: AssessmentScope::Repository,
            working_tree_only: true,
            ..Question::default()
        }
    }
}

impl Findings {
    /// Assesses the findings that have an advisory id, as one batch: the chosen ones, or all.
    pub async fn retest_report(
        &self,
        asker: &Asker,
        id: &str,
        chosen: Option<Vec<String>>,
    ) -> Result<RetestStarted> {
        let index = |finding: &String| match locate(finding)? {
            (report, index) if report == id => Ok(index),
            _ => Err(Error::NotFound("Finding")),
        };
        let chosen = chosen
            .map(|ids| ids.iter().map(index).collect::<Result<HashSet<usize>>>())
            .transpose()?;
        let (run, mut count) = (new_id(), RetestStarted::default());
        self.start(asker, id, &run, RetestKind::Assessment, |state| {
            chosen.iter().flatten().try_for_each(|&index| state.finding(index).map(drop))?;
            let mut findings = Vec::new();
            count = RetestStarted::default();
            for (index, finding) in state.findings.iter().enumerate() {
                match (finding.running(), &finding.advisory) {
                    _ if chosen.as_ref().is_some_and(|chosen| !chosen.contains(&index)) => {}
                    (Some(_), _) => count.already_running += 1,
                    (None, None) => count.need_session += 1,
                    (None, Some(_)) => findings.push(index),
                }
            }
            count.started = findings.len();
            Ok(findings)
        })
        .await?;
        Ok(RetestStarted {
            batch_id: (count.started > 0).then(|| assessments::batch_id(&run)),
            ..count
        })
    }

    pub async fn retest_finding(
        &self,
        asker: &Asker,
        id: &str,
        models: &Models,
    ) -> Result<RetestSession> {
        let (report, index) = locate(id)?;
        let has_advisory = self.state(asker, report).await?.finding(index)?.advisory.is_some();
        let kind = match has_advisory {
            true => RetestKind::Assessment,
            false => crate::model(models).await.map(|_| RetestKind::Session)?,
        };
        let idle = |state: &ReportState| match state.finding(index)? {
            it if it.running().is_none() && it.advisory.is_some() == has_advisory => {
                Ok(vec![index])
            }
            _ => Err(Error::conflict("The finding is being retested or edited already")),
        };
        let state = self.start(asker, report, &new_id(), kind, idle).await?;
        state.session(index, state.finding(index)?.retests.len() - 1)
    }

    async fn start(
        &self,
        asker: &Asker,
        report: &str,
        run: &str,
        kind: RetestKind,
        mut choose: impl FnMut(&ReportState) -> Result<Vec<usize>>,
    ) -> Result<Arc<ReportState>> {
        let chore =
            if kind == RetestKind::Session { Chore::Session(run) } else { Chore::Assess(run) };
        let errand = chore.errand(report);
        let started = self.append_with(asker, report, |state| match choose(state)? {
            findings if findings.is_empty() => Ok(None),
            findings => {
                let action = Action::RetestStarted { run: run.to_owned(), kind, findings };
                Ok(Some((action, vec![errand.creation()?])))
            }
        });
        let state = started.await?;
        self.jobs.start_errand(&errand).await;
        Ok(state)
    }

    /// It leaves no verdict.
    pub async fn stop_retest(&self, asker: &Asker, id: &str) -> Result<RetestSession> {
        let (report, index, number) = locate_retest(id)?;
        let stopped = self.stop(asker, report, |state| {
            let retest = state.finding(index)?.retests.get(number);
            Ok(retest.filter(|it| it.finished_at.is_none()).map(|_| index).into_iter().collect())
        });
        stopped.await?.session(index, number)
    }

    pub(crate) async fn stop(
        &self,
        asker: &Asker,
        report: &str,
        choose: impl Fn(&ReportState) -> Result<Vec<usize>>,
    ) -> Result<Arc<ReportState>> {
        let mut stopped = Vec::new();
        let appended = self.append(asker, report, |state| {
            stopped = choose(state)?;
            Ok((!stopped.is_empty()).then(|| Action::RetestStopped { findings: stopped.clone() }))
        });
        let state = appended.await?;
        self.interrupt_sessions(&state, stopped).await?;
        Ok(state)
    }

    /// The assessment that a retest's verdict rests on, whatever became of its job.
    pub async fn assessment(&self, asker: &Asker, id: &str) -> Result<triage::Assessment> {
        let (report, index, number) = locate_retest(id)?;
        let state = self.state(asker, report).await?;
        let retest = state.finding(index)?.retests.get(number).ok_or(Error::NotFound("Retest"))?;
        let none = || Error::conflict("The retest has no assessment");
        let evidence = &retest.conclusion.as_ref().ok_or_else(none)?.evidence;
        let whole = self.kept::<Basis>(report, evidence).await?.as_concluded().ok_or_else(none)?;
        let judged = Judged::of(&whole, &retest.content, state.of_image);
        Ok(judged.own().cloned().unwrap_or(whole))
    }

    /// Keeps the evidence, and derives these findings' results from it.
    async fn conclusions(
        &self,
        state: &Arc<ReportState>,
        findings: Vec<usize>,
        basis: Basis,
    ) -> Result<Vec<Conclusion>> {
        let (evidence, state) = (self.keep(&state.id, encode(&basis)?).await?, state.clone());
        let conclude = move |index: usize| {
            let finding = &state.findings[index];
            let result = derive(&basis, finding, state.of_image);
            // Static evidence stands without the model, unless the model decided these very files.
            let rested_on_model = finding.conclusion().is_some_and(|before| {
                before.result.model.is_some() && before.result.fingerprint == result.fingerprint
            });
            let is_open = result.verdict == FindingVerdict::Inconclusive;
            Conclusion {
                finding: index,
                failed: basis.has_failed(&result)
                    || (is_open && rested_on_model && basis.lacks_review()),
                overturns: None,
                result: Arc::new(result),
                evidence: evidence.clone(),
                has_assessment: matches!(basis, Basis::Assessment { .. }),
                rules: rules_version().to_owned(),
            }
        };
        Ok(blocking(move || findings.into_iter().map(conclude).collect()).await)
    }

    /// Leaves out the findings whose retest was stopped meanwhile.
    async fn conclude(
        &self,
        report: &str,
        run: &str,
        all: Vec<Conclusion>,
    ) -> Result<Arc<ReportState>> {
        self.append(&Asker::worker(), report, |state| {
            Ok(concluded(state, all.iter().filter(|it| state.findings[it.finding].is_in(run))))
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
        let state = self.state(&Asker::worker(), report).await?;
        let (findings, basis) = (state.indexes(|it| it.is_in(run)), Basis::failure(code, error));
        self.conclude(report, run, self.conclusions(&state, findings, basis).await?).await.map(drop)
    }
}

/// With what each does to the decision that is in force now. None if there are none.
fn concluded<'a>(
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
