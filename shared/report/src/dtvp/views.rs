//! The result's summaries for a manager, a researcher, a developer and an auditor.

use domain::Verdict;
use domain::code::Reach;
use domain::verdict::{Confidence, Exposure};
use indexmap::IndexSet;

use super::text::texts;
use super::{
    AuditStatus, AuditView, Consistency, ExecutiveSummary, RemediationStatus, RemediationView,
    ResearcherView, presence,
};
use crate::outline::Outline;
use crate::wording::{count, facts, listing, path, releases, review, rule, sentence};
use domain::untrusted::{name, prose};
use triage::Assessment;

/// The path on one line, like `upload (app.py:12) → load (yaml/__init__.py:103)`.
pub(super) fn path_line(assessment: &Assessment) -> Option<String> {
    let code = assessment.code()?;
    let found = code.reach.path()?;
    let (mut hops, mut next) = (Vec::new(), 0);
    for (index, hop) in path::ends(found, 8) {
        if index > next {
            hops.push(format!("{} more", index - next));
        }
        next = index + 1;
        let place = path::place(hop.file.as_deref(), hop.line);
        hops.push(name(&hop.function) + &place.map(|p| format!(" ({p})")).unwrap_or_default());
    }
    let strength = if matches!(code.reach, Reach::Resolved(_)) { "Resolved" } else { "Possible" };
    Some(format!("{strength} path from {}: {}.", path::entry(found.entry), hops.join(" → ")))
}

/// The facts of the outline, each with its label.
pub(super) fn labelled_facts(assessment: &Assessment, outline: &Outline) -> Vec<String> {
    let rows = outline.rows.iter().flat_map(|row| {
        row.lines.iter().map(move |line| sentence(&format!("{}: {line}", row.label)))
    });
    path_line(assessment).into_iter().chain(rows).collect()
}

pub(super) fn executive_summary(assessment: &Assessment, outline: &Outline) -> ExecutiveSummary {
    let Outline { verdict, confidence, id, reason, .. } = outline;
    let packages = listing(assessment.packages(), 3);
    let mut vulnerability = match (id.as_str(), packages.as_str()) {
        ("", _) => "No advisory was named or discovered.".to_owned(),
        (_, "") => format!("{id} is not tied to a package."),
        _ => format!("{id} is an advisory for {packages}."),
    };
    vulnerability.extend(outline.title.iter().map(|title| format!(" {}", sentence(title))));
    let exposure = match assessment.decision.exposure {
        Exposure::Direct => "direct",
        Exposure::Transitive => "transitive",
        Exposure::None => "none known",
    };
    let action = recommendations(assessment).into_iter().next();
    let action = match action.filter(|_| *verdict != Verdict::NotAffected) {
        Some(action) => format!("Required action: {action}"),
        None => "No action is required.".to_owned(),
    };
    let why = [format!("Basis: {reason}")]
        .into_iter()
        .chain(labelled_facts(assessment, outline))
        .chain([format!("Audit: {}", audit_conclusion(assessment))]);
    ExecutiveSummary {
        vulnerability: vulnerability.into(),
        assessment: format!(
            "{verdict} ({confidence} confidence; exposure: {exposure}). {reason} {action}"
        )
        .into(),
        why: why.map(Into::into).collect(),
    }
}

pub(super) fn researcher_view(assessment: &Assessment, outline: &Outline) -> ResearcherView {
    ResearcherView {
        objective: "Find out whether shipped code can reach the vulnerable function.".into(),
        target_outcome: "A call path to the flaw, or evidence that there is none.".into(),
        findings: texts(labelled_facts(assessment, outline)),
        conclusion: format!("{}. {}", outline.verdict, outline.reason).into(),
    }
}

/// What to do, the most pressing first. An Affected or undecided verdict has at least one.
pub(super) fn recommendations(assessment: &Assessment) -> IndexSet<String> {
    let mut steps: IndexSet<String> = rule::next_step(assessment).into_iter().collect();
    for finding in assessment.decision.findings() {
        let Some(fix) = finding.copy.and_then(|copy| facts::fix(assessment, copy)) else {
            continue;
        };
        steps.insert(match finding.rule.verdict() {
            Verdict::NotAffected => format!("Optional: {fix}"),
            _ => fix,
        });
    }
    if steps.is_empty() && assessment.verdict() == Verdict::Affected {
        steps.insert("Move to a release outside the affected versions.".to_owned());
    }
    steps
}

pub(super) fn remediation_view(assessment: &Assessment) -> RemediationView {
    let (status, summary) = match assessment.verdict() {
        Verdict::NotAffected => (RemediationStatus::AlreadyNotAffected, "No change is required."),
        Verdict::Affected => {
            (RemediationStatus::ActionNeeded, "The flaw applies and needs fixing.")
        }
        _ => (RemediationStatus::ActionNeeded, "The finding stays open until decided or fixed."),
    };
    RemediationView {
        objective: "Find the smallest change that closes the finding.".into(),
        status,
        summary: summary.into(),
        recommendations: texts(recommendations(assessment)),
    }
}

fn audit_conclusion(assessment: &Assessment) -> &'static str {
    match assessment.verdict().is_definite() {
        true if assessment.rests_on_model() => {
            "The verdict is a model's judgement; only what it cites was checked."
        }
        true => "The evidence supports the verdict, and no gap could change it.",
        false => "The evidence does not decide the question; a person should review it.",
    }
}

pub(super) fn audit_view(assessment: &Assessment, outline: &Outline) -> AuditView {
    let decision = &assessment.decision;
    let blocking = assessment.gaps().blocking;
    let checks = [
        format!("Rule: {}.", assessment.rule().name()),
        format!("Presence: {}", presence::dependency_presence(assessment).reason),
        format!("Gaps: {}.", count(blocking.len(), "blocks a verdict", "block a verdict")),
        review::part(assessment),
        releases::coverage(assessment),
    ];
    let assumed = assessment.assumptions().into_iter().map(|a| format!("Assumed: {}", prose(&a)));
    AuditView {
        objective: "Check that the verdict claims no more than the evidence shows.".into(),
        status: if outline.verdict.is_definite() { AuditStatus::Pass } else { AuditStatus::Review },
        consistency: match decision.confidence() {
            _ if outline.verdict.is_definite() && !assessment.rests_on_model() => {
                Consistency::Strong
            }
            Confidence::Low => Consistency::Weak,
            _ => Consistency::Mixed,
        },
        downgrade_target: outline.verdict == Verdict::NotAffected,
        downgrade_supported: decision.permits_exclusion(),
        checks: texts(checks.into_iter().chain(assumed)),
        conclusion: audit_conclusion(assessment).into(),
        final_claims: vec![outline.reason.as_str().into()],
        claim_issues: texts(blocking.into_iter().map(facts::gap)),
    }
}
