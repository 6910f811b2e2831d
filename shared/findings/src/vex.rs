//! A report's verdicts and decisions as a work list, from which VEX is rendered.

use std::collections::HashMap;

use domain::{Gap, GapKind, Question};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use report::Assessment;
use report::triage::{Entry, Grounds, Scope, Triage};

use crate::retest::{Basis, FindingVerdict, Judged};
use crate::trail::{PARALLEL_READS, ReportState};
use crate::view::time;
use crate::{Asker, Error, Findings, Result, blocking};

impl Findings {
    /// With the time of the report's last change.
    pub async fn work_list(&self, asker: &Asker, id: &str) -> Result<(Triage, Timestamp)> {
        let state = self.state(asker, id).await?;
        let conclusions = state.findings.iter().filter_map(|finding| finding.conclusion());
        let mut names: Vec<String> =
            conclusions.filter(|it| it.has_assessment).map(|it| it.evidence.clone()).collect();
        names.sort();
        names.dedup();
        let load = |name: String| async move {
            let basis: Basis = self.kept(id, &name).await?;
            Ok::<_, Error>(basis.as_concluded().map(|assessment| (name, assessment)))
        };
        let loaded: Vec<_> =
            futures::stream::iter(names).map(load).buffered(PARALLEL_READS).try_collect().await?;
        let assessments: HashMap<String, Assessment> = loaded.into_iter().flatten().collect();
        blocking(move || {
            let project = state.target.as_ref().map_or(&state.name, |target| &target.component);
            let mut triage = Triage::new(project, Vec::new(), Scope::Reported(Vec::new()));
            for index in 0..state.findings.len() {
                triage.entries.extend(entries(&state, index, project, &assessments)?);
            }
            Ok((triage, time(state.events.last())))
        })
        .await
    }
}

fn entries(
    state: &ReportState,
    index: usize,
    project: &str,
    assessments: &HashMap<String, Assessment>,
) -> Result<Vec<Entry>> {
    let finding = state.finding(index)?;
    let conclusion = finding.conclusion();
    let assessment = conclusion.and_then(|it| assessments.get(&it.evidence));
    let Judged { reported, mut installed } = match assessment {
        Some(assessment) => Judged::of(assessment, &finding.content, state.of_image),
        None => Judged::of(&unassessed(state, index, project)?, &finding.content, state.of_image),
    };
    if assessment.is_none() && reported.is_some() {
        installed.clear();
    }
    // The machine says nothing about a version that is gone.
    let is_gone = !installed.is_empty()
        && finding.decision().is_none()
        && finding.verdict().is_some_and(FindingVerdict::clears);
    let mut entries: Vec<Entry> =
        reported.filter(|_| !is_gone).into_iter().chain(installed).collect();
    for entry in &mut entries {
        if let Some(it) = finding.decision() {
            let grounds = it
                .justification
                .or((it.verdict == FindingVerdict::Fixed).then_some(Grounds::CodeNotPresent));
            entry.overrule(it.verdict.into(), grounds, &it.reason, &it.actor);
        } else if let Some(it) = conclusion.map(|it| &it.result).filter(|_| assessment.is_none())
            && let Some(model) =
                it.model.as_ref().filter(|_| it.verdict != FindingVerdict::Inconclusive)
        {
            entry.overrule(it.verdict.into(), None, &it.reason, model);
        }
    }
    Ok(entries)
}

/// Stands in where the pipeline has not run. A finding without an advisory gets an id of ours.
fn unassessed(state: &ReportState, index: usize, project: &str) -> Result<Assessment> {
    let finding = state.finding(index)?;
    let id = finding
        .advisory
        .clone()
        .unwrap_or_else(|| format!("AGENTYZER-{}", state.finding_id(index)));
    let gap = Gap::new(
        GapKind::AnalysisLimit,
        &finding.content.title,
        "it has no verdict",
        "retest or decide it",
    );
    let question =
        Question { component: project.to_owned(), vuln_id: Some(id), ..Question::default() };
    Ok(Assessment::unassessed(question, gap))
}
