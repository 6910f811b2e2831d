//! A report's verdicts and decisions as a work list, from which VEX is rendered.

use std::collections::HashMap;

use domain::{Gap, GapKind, Question};
use jiff::Timestamp;
use triage::Assessment;
use triage::{Entry, Scope, Triage};

use crate::concurrency::read_all;
use crate::duplicates::outweighs;
use crate::event_log::{FindingState, ReportState};
use crate::queries::Queries;
use crate::retest::{FindingAssessment, RetestEvidence};
use crate::types::{FindingDecision, FindingVerdict, time};
use crate::{Caller, Error, Result, blocking};

impl Queries {
    /// The work list, and the time of the report's last change.
    pub async fn work_list(&self, caller: &Caller, id: &str) -> Result<(Triage, Timestamp)> {
        let state = self.log.state(caller, id).await?;
        let conclusions = state.findings.iter().filter_map(|finding| finding.conclusion());
        let mut names: Vec<String> =
            conclusions.filter(|it| it.has_assessment).map(|it| it.evidence.clone()).collect();
        names.sort();
        names.dedup();
        let load = |name: String| async move {
            let evidence: RetestEvidence = self.log.blobs.load(id, &name).await?;
            Ok::<_, Error>(evidence.as_concluded().map(|assessment| (name, assessment)))
        };
        let loaded = read_all(names, load).await?;
        let assessments: HashMap<String, Assessment> = loaded.into_iter().flatten().collect();
        blocking(move || {
            let project = state.target.as_ref().map_or(&state.name, |target| &target.component);
            let mut triage = Triage::new(project, Vec::new(), Scope::Reported(Vec::new()));
            let mut all = Vec::new();
            for (index, finding) in state.findings.iter().enumerate() {
                let own = entries(&state, index, project, &assessments)?;
                all.extend(own.into_iter().map(|entry| (&**finding, entry)));
            }
            triage.entries = with_duplicates_decided(all);
            Ok((triage, time(state.events.last())))
        })
        .await
    }
}

/// Applies a clearing decision to the duplicates of its finding too, since VEX keeps the worst of
/// several statements on one flaw and package.
fn with_duplicates_decided(all: Vec<(&FindingState, Entry)>) -> Vec<Entry> {
    let cleared = all.iter().filter(|(_, entry)| entry.matched.is_some() && !entry.needs_action());
    let decided: HashMap<_, _> =
        cleared.filter_map(|(it, entry)| Some((entry.key(), (*it, it.decision()?)))).collect();
    let settle = |(duplicate, mut entry): (&FindingState, Entry)| {
        if let Some((finding, decision)) = decided.get(&entry.key())
            && entry.needs_action()
            && !outweighs(duplicate, finding, decision)
        {
            apply(decision, &mut entry);
        }
        entry
    };
    all.into_iter().map(settle).collect()
}

fn apply(decision: &FindingDecision, entry: &mut Entry) {
    let FindingDecision { verdict, justification, reason, actor, .. } = decision;
    entry.overrule((*verdict).into(), *justification, reason, actor);
    entry.is_fixed = *verdict == FindingVerdict::Fixed;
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
    let FindingAssessment { reported, mut installed } = match assessment {
        Some(assessment) => FindingAssessment::of(assessment, &finding.content, state.of_image),
        None => FindingAssessment::of(
            &unassessed(state, index, project)?,
            &finding.content,
            state.of_image,
        ),
    };
    if assessment.is_none() && reported.is_some() {
        installed.clear();
    }
    // Omit the reported version if it is no longer installed.
    let is_gone = !installed.is_empty()
        && finding.decision().is_none()
        && finding.verdict().is_some_and(FindingVerdict::clears);
    let own_package = reported.as_ref().map(|entry| entry.package().cloned());
    let mut entries: Vec<Entry> =
        reported.filter(|_| !is_gone).into_iter().chain(installed).collect();
    for entry in &mut entries {
        // An advisory may name several packages, but the finding applies only to its own.
        if own_package.as_ref().is_some_and(|own| own.as_ref() != entry.package()) {
            continue;
        }
        entry.is_fixed = finding.verdict() == Some(FindingVerdict::Fixed);
        if let Some(decision) = finding.decision() {
            apply(decision, entry);
        } else if let Some(it) = conclusion.map(|it| &it.result).filter(|_| assessment.is_none())
            && let Some(model) =
                it.model.as_ref().filter(|_| it.verdict != FindingVerdict::Inconclusive)
        {
            entry.overrule(it.verdict.into(), None, &it.reason, model);
        }
    }
    Ok(entries)
}

/// A placeholder for a finding without an assessment. One without an advisory gets a generated id.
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
