//! A report's verdicts and decisions as a work list, from which VEX is rendered.

use std::collections::HashMap;

use domain::{Gap, GapKind, Question};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use triage::Assessment;
use triage::{Entry, Scope, Triage};

use crate::content::{AffectedPackage, FindingContent};
use crate::retest::{Basis, FindingVerdict, Judged};
use crate::trail::{FindingState, PARALLEL_READS, ReportState};
use crate::view::{FindingDecision, time};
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
            let mut all = Vec::new();
            for (index, finding) in state.findings.iter().enumerate() {
                let own = entries(&state, index, project, &assessments)?;
                all.extend(own.into_iter().map(|entry| (&**finding, entry)));
            }
            triage.entries = with_twins_decided(all);
            Ok((triage, time(state.events.last())))
        })
        .await
    }
}

impl ReportState {
    /// The indexes of the twins that outweigh this finding's clearing decision.
    pub(crate) fn blocking(&self, finding: &FindingState) -> Vec<usize> {
        let Some(decision) = finding.decision().filter(|it| it.verdict.clears()) else {
            return Vec::new();
        };
        let own = &finding.content;
        let label = |it: &FindingContent| it.package.as_ref().map(AffectedPackage::label);
        self.indexes(|twin| {
            twin.content.vuln_ids.iter().any(|id| own.vuln_ids.contains(id))
                && label(&twin.content) == label(own)
                && outweighs(twin, finding, decision)
        })
    }
}

/// By a decision of its own, or by an opening that came after the decision and is news to it.
fn outweighs(twin: &FindingState, decided: &FindingState, decision: &FindingDecision) -> bool {
    let is_open = |it: &FindingState| {
        it.conclusion().is_some_and(|it| it.result.verdict == FindingVerdict::StillOpen)
    };
    let is_later = twin.deciding_retest().is_some_and(|it| it.finished_at > Some(decision.at));
    match twin.decision() {
        Some(own) => !own.verdict.clears(),
        None => twin.lapsed.is_some() || (is_open(twin) && is_later && !is_open(decided)),
    }
}

/// Of several statements on one flaw and package the worst is written, so a clearing has to reach
/// the duplicates of its finding too.
fn with_twins_decided(all: Vec<(&FindingState, Entry)>) -> Vec<Entry> {
    let cleared = all.iter().filter(|(_, entry)| entry.matched.is_some() && !entry.needs_action());
    let decided: HashMap<_, _> =
        cleared.filter_map(|(it, entry)| Some((entry.key(), (*it, it.decision()?)))).collect();
    let settle = |(twin, mut entry): (&FindingState, Entry)| {
        if let Some((finding, decision)) = decided.get(&entry.key())
            && entry.needs_action()
            && !outweighs(twin, finding, decision)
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
    let own_package = reported.as_ref().map(|entry| entry.package().cloned());
    let mut entries: Vec<Entry> =
        reported.filter(|_| !is_gone).into_iter().chain(installed).collect();
    for entry in &mut entries {
        // An advisory may name several packages, and the finding speaks of its own alone.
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
