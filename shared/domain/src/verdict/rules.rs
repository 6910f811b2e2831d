//! The verdict table. The first row that fits decides for a copy; the worst copy decides overall.

use std::cmp::Reverse;

use super::{Decision, Finding, Rule, Verdict, model, picks};
use crate::code::{Answer, CodeEvidence, Reach, Targets};
use crate::evidence::{Discovery, FoundCopy, RangeStatus, Relevance};
use crate::inventory::Origin;
use crate::{Advisory, Evidence, Gap, Scope};

pub fn decide(evidence: &Evidence) -> Decision {
    let mut findings = match &evidence.relevance {
        Relevance::Unassessable(obstacle) => {
            vec![overall(Rule::Unassessable(obstacle.clone()), obstacle_gaps(evidence))]
        }
        Relevance::NothingToAssess => vec![nothing_discovered(&evidence.discovery)],
        Relevance::ForeignEcosystem { .. } => vec![overall(Rule::ForeignEcosystem, Vec::new())],
        Relevance::Relevant { .. } => judge_copies(evidence),
    };
    let failures: Vec<Gap> = evidence.lookup.failures().cloned().collect();
    if !failures.is_empty() && findings.iter().all(|f| f.rule.verdict() == Verdict::NotAffected) {
        findings.push(overall(Rule::AdvisoryIncomplete, failures));
    }

    // If all copies are cleared, the weakest clearing is reported.
    findings.sort_by_key(|finding| Reverse((finding.rule.verdict(), priority(&finding.rule))));
    let mut findings = findings.into_iter();
    let deciding = findings.next().unwrap_or_else(|| overall(Rule::Absent, Vec::new()));
    Decision::new(evidence, deciding, findings.collect())
}

fn overall(rule: Rule, gaps: Vec<Gap>) -> Finding {
    Finding { copy: None, rule, gaps }
}

fn obstacle_gaps(evidence: &Evidence) -> Vec<Gap> {
    let mut gaps = Vec::new();
    if let Relevance::Unassessable(crate::evidence::Obstacle::Blocked(gap)) = &evidence.relevance {
        gaps.push(gap.clone());
    }
    for failure in evidence.lookup.failures() {
        if !gaps.contains(failure) {
            gaps.push(failure.clone());
        }
    }
    gaps
}

fn nothing_discovered(discovery: &Discovery) -> Finding {
    match discovery {
        Discovery::Clean { gaps, .. } if gaps.is_empty() => {
            overall(Rule::NoAdvisoryApplies, Vec::new())
        }
        Discovery::Clean { gaps, .. } => overall(Rule::InventoryIncomplete, gaps.clone()),
        _ => overall(Rule::InventoryIncomplete, Vec::new()),
    }
}

fn judge_copies(evidence: &Evidence) -> Vec<Finding> {
    let (Some(presence), Some(code)) = (&evidence.presence, &evidence.code) else {
        return vec![overall(Rule::InventoryIncomplete, Vec::new())];
    };
    let malicious = evidence.lookup.advisory.as_ref().is_some_and(Advisory::is_malicious);
    let is_notice = evidence.lookup.advisory.as_ref().is_some_and(|it| it.is_notice);
    if is_notice && !presence.copies.is_empty() {
        let finding = |index| {
            let is_out =
                evidence.range_of(index).is_some_and(|it| it.status == RangeStatus::OutOfRange);
            Finding {
                copy: Some(index),
                ..overall(if is_out { Rule::OutOfRange } else { Rule::Notice }, Vec::new())
            }
        };
        return (0..presence.copies.len()).map(finding).collect();
    }
    let mut findings: Vec<Finding> = (presence.copies.iter().enumerate())
        .map(|(index, copy)| {
            let status = evidence.range_of(index).map(|check| &check.status);
            let (rule, gaps) = judge(copy, status, evidence.code_of(index), malicious);
            let finding = Finding { copy: Some(index), rule, gaps };
            // Installing a malicious package is the harm, whatever a model makes of the code.
            if malicious { finding } else { model::apply(evidence, finding) }
        })
        .collect();
    picks::reconcile(&presence.copies, &mut findings);

    // An unseen copy that does not ship would be cleared anyway, unless installing it is the harm.
    let hidden = presence.gaps.iter().filter(|gap| malicious || gap.scope == Scope::Production);
    let gaps: Vec<Gap> = hidden.map(|gap| &gap.gap).chain(&code.undeclared).cloned().collect();
    if !gaps.is_empty() {
        findings.push(overall(Rule::InventoryIncomplete, gaps));
    }
    if evidence.history().affected().next().is_some()
        && findings.iter().all(|finding| finding.rule.verdict() < Verdict::ProbablyAffected)
        && (malicious || !excludes_the_flaw(evidence))
    {
        findings.push(overall(Rule::AffectedRelease, Vec::new()));
    }
    findings
}

/// An affected earlier release is cleared only by a search of this tree, which needs a copy.
fn excludes_the_flaw(evidence: &Evidence) -> bool {
    let copies = evidence.copies();
    let is_unreached = |(index, copy): (usize, &FoundCopy)| {
        copy.origin != Origin::Attributed && evidence.code_of(index).is_some_and(has_no_path)
    };
    !copies.is_empty() && copies.iter().enumerate().all(is_unreached)
}

fn has_no_path(code: &CodeEvidence) -> bool {
    code.reach == Reach::NoPath && code.gaps.is_empty()
}

fn judge(
    copy: &FoundCopy,
    status: Option<&RangeStatus>,
    code: Option<&CodeEvidence>,
    malicious: bool,
) -> (Rule, Vec<Gap>) {
    let mut gaps = Vec::new();
    let in_range = match status {
        Some(RangeStatus::OutOfRange) => return (Rule::OutOfRange, gaps),
        Some(RangeStatus::InRange) => true,
        Some(RangeStatus::Unknown(gap)) => {
            gaps.push(gap.clone());
            false
        }
        None => false,
    };
    if malicious {
        return (if in_range { Rule::Malicious } else { Rule::UnknownVersion }, gaps);
    }
    let is_proven = |code: &CodeEvidence| {
        in_range
            && matches!((&code.targets, &code.reach), (Targets::Functions(_), Reach::Resolved(_)))
    };
    if code.is_some_and(is_proven) {
        return (Rule::ResolvedPath, Vec::new());
    }
    if copy.origin == Origin::Attributed {
        return (Rule::Attributed, gaps);
    }
    let Some(code) = code else {
        return (Rule::SearchIncomplete, gaps);
    };
    let no_path = has_no_path(code);
    let known_function = matches!(code.targets, Targets::Functions(_));
    if no_path && code.imported == Answer::No {
        let development = copy.scope == Scope::Development;
        return (if development { Rule::DevelopmentOnly } else { Rule::NotImported }, Vec::new());
    }
    // One release's call graph says nothing about the others that a range allows, unless they keep
    // to one interface, as those of Go's standard library do.
    if no_path && (copy.version.resolved().is_some() || copy.package.is_go_library()) {
        return (Rule::NoPath, Vec::new());
    }
    gaps.extend(code.gaps.iter().cloned());
    let rule = match code.reach {
        _ if !in_range => Rule::UnknownVersion,
        Reach::NoPath => Rule::SearchIncomplete,
        _ if !known_function => Rule::UnknownFunction,
        _ => Rule::PossiblePath,
    };
    (rule, gaps)
}

/// Of two findings with the same verdict, the one with the higher priority is reported.
fn priority(rule: &Rule) -> u8 {
    match rule {
        Rule::ModelCleared => 5,
        Rule::NoPath | Rule::PossiblePath => 4,
        Rule::NotImported | Rule::UnknownFunction => 3,
        Rule::DevelopmentOnly | Rule::UnknownVersion | Rule::Notice => 2,
        Rule::Unassessable(_)
        | Rule::NoAdvisoryApplies
        | Rule::Malicious
        | Rule::AffectedRelease
        | Rule::ForeignEcosystem
        | Rule::Absent
        | Rule::InventoryIncomplete
        | Rule::AdvisoryIncomplete
        | Rule::OutOfRange
        | Rule::ResolvedPath
        | Rule::SearchIncomplete
        | Rule::Attributed => 1,
        // Static evidence is reported before a model's opinion.
        Rule::ModelConfirmed | Rule::ModelProposal | Rule::ModelDisputed => 0,
    }
}
