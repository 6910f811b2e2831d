//! Whether the advisory applies, the package is there, and its version is affected.

use domain::evidence::{FoundCopy, RangeStatus, Relevance};
use domain::inventory::Origin;
use domain::review::Topic;
use domain::{Ecosystem, PackageId, Verdict};
use indexmap::IndexSet;

use super::proof::{MAX_COPIES, MAX_RELEASES};
use super::releases::{self, VersionStatus};
use super::text::{label, labels, texts};
use super::{
    AdvisoryRelevance, CheckedVersion, ComparisonInputs, DependencyPresence, PresenceBasis, Text,
    VersionAnalysis, VersionContext,
};
use crate::wording::releases::coverage;
use crate::wording::{count, facts, listing, review, rule};
use domain::untrusted::{name, prose};
use triage::Assessment;

pub(super) fn in_range(assessment: &Assessment, copy: usize) -> Option<bool> {
    match assessment.evidence.range_of(copy)?.status {
        RangeStatus::InRange => Some(true),
        RangeStatus::OutOfRange => Some(false),
        RangeStatus::Unknown(_) => None,
    }
}

/// Whether the assessed tree installs an affected version; none if that is unknown.
fn workspace_affected(assessment: &Assessment) -> Option<bool> {
    let mut answers = (0..assessment.evidence.copies().len()).map(|i| in_range(assessment, i));
    if answers.clone().any(|answer| answer == Some(true)) {
        Some(true)
    } else {
        (answers.all(|answer| answer.is_some()) && !assessment.may_miss_a_copy()).then_some(false)
    }
}

pub(super) fn advisory_relevance(assessment: &Assessment) -> AdvisoryRelevance {
    let (reason, filtered) = match &assessment.evidence.relevance {
        Relevance::Relevant { packages } => {
            let packages = packages.iter().map(|p| format!("{p} ({})", p.ecosystem()));
            let reason = format!("The advisory names {}.", listing(packages, 5));
            (reason, false)
        }
        _ => (
            rule::reason(assessment, &assessment.decision.deciding),
            assessment.verdict() == Verdict::NotAffected,
        ),
    };
    AdvisoryRelevance {
        relevant: !filtered,
        status: if filtered { "filtered" } else { "ok" }.into(),
        source: "rules".into(),
        reasons: texts([reason].into_iter().chain(review::lines(assessment, &[Topic::Relevance]))),
        applies_to_detected_version: assessment.worst_copy().and_then(|i| in_range(assessment, i)),
    }
}

pub(super) fn dependency_presence(assessment: &Assessment) -> DependencyPresence {
    let copies = assessment.evidence.copies();
    let worst = assessment.copy(assessment.worst_copy());
    let (presence_basis, reason) = match worst {
        Some(copy) => {
            let mut reason = format!("{} is a {}", name(copy.label()), facts::installed(copy));
            if copies.len() > 1 {
                reason += &format!("; {} in all", count(copies.len(), "copy", "copies"));
            }
            let basis = match copy.origin {
                Origin::Attributed => PresenceBasis::SbomAttributed,
                _ if copy.direct => PresenceBasis::Direct,
                _ => PresenceBasis::Transitive,
            };
            (basis, reason + ".")
        }
        None => (
            match assessment.verdict() {
                Verdict::NotAffected => PresenceBasis::NotFound,
                _ if !assessment.may_miss_a_copy() => PresenceBasis::NotFound,
                _ => PresenceBasis::Unknown,
            },
            rule::reason(assessment, &assessment.decision.deciding),
        ),
    };
    let shown = || copies.iter().filter(|copy| copy.origin != Origin::Attributed);
    let places: IndexSet<&String> =
        shown().flat_map(|copy| &copy.listed_at).map(|place| &place.file).collect();
    let locks: IndexSet<&String> =
        assessment.evidence.presence.iter().flat_map(|presence| &presence.lock_files).collect();
    DependencyPresence {
        found: worst.is_some(),
        repo_found: shown().next().is_some(),
        sbom_attributed: shown().count() < copies.len(),
        direct: shown().any(|copy| copy.direct),
        transitive: shown().any(|copy| !copy.direct),
        presence_basis,
        declared_in: labels(places.difference(&locks)),
        lock_files: labels(places.intersection(&locks)),
        locked_version: worst.and_then(locked_version),
        reason: reason.into(),
    }
}

fn locked_version(copy: &FoundCopy) -> Option<Text> {
    copy.version.resolved().filter(|_| copy.locked).map(label)
}

pub(super) fn version_analysis(assessment: &Assessment) -> VersionAnalysis {
    let version_statuses = releases::version_statuses(assessment);
    let versions = |counts: fn(&VersionStatus) -> bool| -> Vec<Text> {
        version_statuses
            .iter()
            .filter(|it| counts(it))
            .take(MAX_RELEASES)
            .map(|it| label(it.version))
            .collect()
    };
    let mut checked_versions = workspace_rows(assessment);
    checked_versions.extend(releases::rows(assessment, &version_statuses));
    let affected = workspace_affected(assessment);
    VersionAnalysis {
        context: version_context(assessment, &version_statuses),
        current_workspace_affected: affected,
        workspace_note: workspace_note(affected).into(),
        checked_versions,
        historical_affected: releases::historical(assessment),
        project_versions: assessment
            .question
            .project_versions
            .iter()
            .take(MAX_RELEASES)
            .map(label)
            .collect(),
        covered_product_versions: versions(|it| it.is_matched()),
        verified_affected_project_versions: versions(|it| it.affected == Some(true)),
        verified_unaffected_project_versions: versions(|it| it.affected == Some(false)),
        unknown_project_versions: versions(|it| it.affected.is_none()),
        unmatched_project_versions: versions(|it| !it.is_matched()),
        project_version_refs: releases::refs(&version_statuses),
        affected_product_versions: versions(|it| it.affected == Some(true)),
    }
}

fn workspace_note(affected: Option<bool>) -> &'static str {
    match affected {
        Some(true) => "An affected version is installed.",
        Some(false) => "No affected version was found installed.",
        None => "It is not known whether an affected version is installed.",
    }
}

fn version_context(assessment: &Assessment, version_statuses: &[VersionStatus]) -> VersionContext {
    let worst = assessment.worst_copy();
    let copy = assessment.copy(worst);
    let package = copy.map(|copy| &copy.package).or_else(|| assessment.packages().first().copied());
    let listed = package.and_then(|package| assessment.advisory()?.package(package));
    let ranges = texts(facts::ranges(assessment, copy));
    let trace = worst.filter(|_| assessment.question.debug);
    let trace = trace.and_then(|copy| assessment.evidence.range_of(copy));
    let here = workspace_affected(assessment);
    VersionContext {
        detected_version: copy.and_then(|copy| copy.version.resolved()).map(label),
        version_source: copy
            .filter(|copy| copy.origin != Origin::Attributed)
            .map(|copy| if copy.locked { "lock file" } else { "manifest" }.into()),
        affected: match assessment.evidence.history().affected().next() {
            Some(_) => Some(true),
            // A clean tree says nothing about releases that were asked about and are unknown.
            None => {
                here.filter(|&here| here || version_statuses.iter().all(|it| it.affected.is_some()))
            }
        },
        note: format!("{} {}", workspace_note(here), coverage(assessment)).into(),
        comparison_inputs: ComparisonInputs {
            component_name: package.map(purl_name).unwrap_or_default(),
            locked_version: copy.and_then(locked_version),
            affected_ranges_summary: ranges.clone(),
            affected_versions_count: listed.map_or(0, |listed| listed.versions.len()),
        },
        affected_ranges_summary: ranges,
        comparison_trace: texts(trace.iter().flat_map(|check| &check.trace).map(|t| prose(t))),
    }
}

/// A purl's `namespace/name`, which DTVP compares with its SBOM.
fn purl_name(package: &PackageId) -> Text {
    match package.ecosystem() {
        Ecosystem::Maven => label(package.name().replacen(':', "/", 1)),
        _ => label(package),
    }
}

fn workspace_rows(assessment: &Assessment) -> Vec<CheckedVersion> {
    let indexes = assessment.decision.findings().filter_map(|finding| finding.copy);
    let copies = indexes.filter_map(|index| Some((index, assessment.copy(Some(index))?)));
    let mut rows: Vec<CheckedVersion> = (copies.take(MAX_COPIES))
        .map(|(index, copy)| {
            let source = releases::source(copy.version.resolved().is_some(), copy.locked);
            let (r#ref, ref_type, source) = match copy.origin {
                Origin::Attributed => ("DETECTED", "resolved", "dtvp".into()),
                _ if copy.locked => ("LOCKED", "lock", source),
                _ => ("WORKTREE", "worktree", source),
            };
            CheckedVersion {
                r#ref: r#ref.into(),
                ref_type: ref_type.into(),
                product_version: None,
                version: copy.version.resolved().map(label),
                source: Some(source),
                affected: in_range(assessment, index),
                notes: format!("{}: {}", name(copy.label()), facts::installed(copy)).into(),
            }
        })
        .collect();
    if rows.is_empty() && assessment.evidence.snapshot.is_some() {
        let affected = workspace_affected(assessment);
        rows.push(CheckedVersion {
            r#ref: "WORKTREE".into(),
            ref_type: "worktree".into(),
            product_version: None,
            version: affected.map(|_| "-".into()),
            source: None,
            affected,
            notes: rule::reason(assessment, &assessment.decision.deciding).into(),
        });
    }
    rows
}
