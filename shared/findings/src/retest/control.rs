//! Starting and stopping retests.

use std::collections::HashSet;
use std::sync::Arc;

use llm::Models;
use serde::Serialize;
use utoipa::ToSchema;

use super::assessments::batch_id;
use super::conclusions::Retests;
use super::rules::{FindingAssessment, RetestEvidence};
use crate::event_log::{Action, ReportState};
use crate::ids::{new_id, parse_finding_id, parse_retest_id};
use crate::tasks::kind::TaskKind;
use crate::tasks::services::current_model;
use crate::types::RetestKind;
use crate::view::RetestSession;
use crate::{Caller, Error, Result};

#[derive(Default, Serialize, ToSchema)]
pub struct RetestStarted {
    pub started: usize,
    pub already_running: usize,
    /// The findings without an advisory id, each of which needs its own session.
    pub need_session: usize,
    /// The batch exists once a worker has resolved the revision.
    #[schema(required)]
    pub batch_id: Option<String>,
}

impl Retests {
    /// Assesses the findings that have an advisory id, as one batch: the chosen ones, or all.
    pub async fn retest_report(
        &self,
        caller: &Caller,
        id: &str,
        chosen: Option<Vec<String>>,
    ) -> Result<RetestStarted> {
        let index = |finding: &String| match parse_finding_id(finding)? {
            (report, index) if report == id => Ok(index),
            _ => Err(Error::NotFound("Finding")),
        };
        let chosen = chosen
            .map(|ids| ids.iter().map(index).collect::<Result<HashSet<usize>>>())
            .transpose()?;
        let (run, mut count) = (new_id(), RetestStarted::default());
        self.start(caller, id, &run, RetestKind::Assessment, |state| {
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
        Ok(RetestStarted { batch_id: (count.started > 0).then(|| batch_id(&run)), ..count })
    }

    pub async fn retest_finding(
        &self,
        caller: &Caller,
        id: &str,
        models: &Models,
    ) -> Result<RetestSession> {
        let (report, index) = parse_finding_id(id)?;
        let has_advisory = self.log.state(caller, report).await?.finding(index)?.advisory.is_some();
        let kind = match has_advisory {
            true => RetestKind::Assessment,
            false => current_model(models).await.map(|_| RetestKind::Session)?,
        };
        let idle = |state: &ReportState| match state.finding(index)? {
            it if it.running().is_none() && it.advisory.is_some() == has_advisory => {
                Ok(vec![index])
            }
            _ => Err(Error::conflict("The finding is being retested or edited already")),
        };
        let state = self.start(caller, report, &new_id(), kind, idle).await?;
        state.session(index, state.finding(index)?.retests.len() - 1)
    }

    async fn start(
        &self,
        caller: &Caller,
        report: &str,
        run: &str,
        kind: RetestKind,
        mut choose: impl FnMut(&ReportState) -> Result<Vec<usize>>,
    ) -> Result<Arc<ReportState>> {
        let task_kind = if kind == RetestKind::Session {
            TaskKind::Session(run)
        } else {
            TaskKind::Assess(run)
        };
        let task = task_kind.task(report);
        let started = self.log.append_with(caller, report, |state| match choose(state)? {
            findings if findings.is_empty() => Ok(None),
            findings => {
                let action = Action::RetestStarted { run: run.to_owned(), kind, findings };
                Ok(Some((action, vec![task.creation()?])))
            }
        });
        let state = started.await?;
        self.jobs.tasks().start(&task).await;
        Ok(state)
    }

    /// A stopped retest gives no verdict.
    pub async fn stop_retest(&self, caller: &Caller, id: &str) -> Result<RetestSession> {
        let (report, index, number) = parse_retest_id(id)?;
        let stopped = self.stop(caller, report, |state| {
            let retest = state.finding(index)?.retests.get(number);
            Ok(retest.filter(|it| it.finished_at.is_none()).map(|_| index).into_iter().collect())
        });
        stopped.await?.session(index, number)
    }

    pub(crate) async fn stop(
        &self,
        caller: &Caller,
        report: &str,
        choose: impl Fn(&ReportState) -> Result<Vec<usize>>,
    ) -> Result<Arc<ReportState>> {
        let mut stopped = Vec::new();
        let appended = self.log.append(caller, report, |state| {
            stopped = choose(state)?;
            Ok((!stopped.is_empty()).then(|| Action::RetestStopped { findings: stopped.clone() }))
        });
        let state = appended.await?;
        self.cancel_model_calls(&state, stopped).await?;
        Ok(state)
    }

    /// Cancels the running model calls in these findings' latest sessions.
    pub(crate) async fn cancel_model_calls(
        &self,
        state: &ReportState,
        findings: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        for index in findings {
            if let Some(retest) =
                state.findings[index].retests.last().filter(|it| it.kind == RetestKind::Session)
            {
                self.jobs.tasks().cancel(&TaskKind::Session(&retest.run).task(&state.id)).await?;
            }
        }
        Ok(())
    }

    /// The assessment behind a retest's verdict. It is stored with the report, and outlives its
    /// job.
    pub async fn assessment(&self, caller: &Caller, id: &str) -> Result<triage::Assessment> {
        let (report, index, number) = parse_retest_id(id)?;
        let state = self.log.state(caller, report).await?;
        let retest = state.retest(index, number)?;
        let none = || Error::conflict("The retest has no assessment");
        let evidence = &retest.conclusion.as_ref().ok_or_else(none)?.evidence;
        let whole = self
            .log
            .blobs
            .load::<RetestEvidence>(report, evidence)
            .await?
            .as_concluded()
            .ok_or_else(none)?;
        let narrowed = FindingAssessment::of(&whole, &retest.content, state.of_image);
        Ok(narrowed.own().cloned().unwrap_or(whole))
    }
}
