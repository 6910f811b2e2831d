//! The product's releases: those that the caller named, and the tags and branches that were read.

use std::collections::HashMap;

use domain::history::{History, RefKind, Release};
use indexmap::{IndexMap, IndexSet};

use super::proof::MAX_RELEASES;
use super::text::label;
use super::{CheckedVersion, HistoricalVersion, Text};
use crate::wording::releases;
use triage::Assessment;

pub(super) const MAX_REFS: usize = 200;
const MAX_REFS_OF_A_VERSION: usize = 3;

/// One of the caller's `project_versions`.
pub(crate) struct VersionStatus<'a> {
    pub version: &'a str,
    refs: Vec<&'a Release>,
    /// None if unknown.
    pub affected: Option<bool>,
}

pub(crate) fn version_statuses(assessment: &Assessment) -> Vec<VersionStatus<'_>> {
    let mut refs: HashMap<&str, Vec<(&Release, Option<bool>)>> = HashMap::new();
    for release in assessment.evidence.history().releases() {
        // A branch that is fixed now says nothing about what it was at an earlier version.
        let followed = release.follows.iter().map(|v| (v, release.affected().filter(|&hit| hit)));
        for (version, affected) in
            release.is.iter().map(|v| (v, release.affected())).chain(followed)
        {
            refs.entry(version).or_default().push((release, affected));
        }
    }
    let versions: IndexSet<&String> = assessment.question.project_versions.iter().collect();
    let status = versions.into_iter().map(|version| {
        let (refs, answers): (Vec<_>, Vec<_>) =
            refs.remove(version.as_str()).unwrap_or_default().into_iter().unzip();
        let affected = match answers.contains(&Some(true)) {
            true => Some(true),
            false => (!answers.is_empty() && !answers.contains(&None)).then_some(false),
        };
        VersionStatus { version, refs, affected }
    });
    status.collect()
}

impl VersionStatus<'_> {
    pub fn is_matched(&self) -> bool {
        !self.refs.is_empty()
    }
}

pub(super) fn refs(version_statuses: &[VersionStatus]) -> IndexMap<Text, Vec<Text>> {
    let names = |status: &VersionStatus| {
        status.refs.iter().take(MAX_REFS_OF_A_VERSION).map(|release| label(&release.name)).collect()
    };
    let matched = version_statuses.iter().filter(|status| status.is_matched()).take(MAX_REFS);
    matched.map(|status| (label(status.version), names(status))).collect()
}

/// Past the limit, the affected ones are the last to be left out.
pub(super) fn rows(
    assessment: &Assessment,
    version_statuses: &[VersionStatus],
) -> Vec<CheckedVersion> {
    let history = assessment.evidence.history();
    let mut read: Vec<&Release> = history.releases().iter().collect();
    if read.len() > MAX_REFS {
        read.sort_by_key(|release| release.affected() != Some(true));
    }
    let unmatched = version_statuses.iter().filter(|status| !status.is_matched()).map(|status| {
        CheckedVersion {
            r#ref: label(status.version),
            ref_type: "product-version".into(),
            product_version: Some(label(status.version)),
            version: None,
            source: Some("dtvp".into()),
            affected: None,
            notes: match history {
                History::Read(_) => "No tag or branch matches this release.".into(),
                _ => "Not checked: release history was not read.".into(),
            },
        }
    });
    read.into_iter().take(MAX_REFS).map(row).chain(unmatched.take(MAX_RELEASES)).collect()
}

fn row(release: &Release) -> CheckedVersion {
    let copy = release.worst_copy();
    CheckedVersion {
        r#ref: label(&release.name),
        ref_type: ref_type(release),
        product_version: release.is.iter().chain(&release.follows).next().map(label),
        version: match copy {
            Some(copy) => copy.version.resolved().map(label),
            None => release.gap.is_none().then(|| "-".into()),
        },
        source: copy.map(|copy| source(copy.version.resolved().is_some(), copy.locked)),
        affected: release.affected(),
        notes: releases::note(release).into(),
    }
}

pub(super) fn source(resolved: bool, locked: bool) -> Text {
    match (resolved, locked) {
        (true, true) => "lock".into(),
        (true, false) => "manifest".into(),
        (false, _) => "manifest-constraint".into(),
    }
}

pub(super) fn historical(assessment: &Assessment) -> Vec<HistoricalVersion> {
    let entry = |release: &Release| {
        let component_version = label(&release.worst_copy()?.version);
        Some(HistoricalVersion {
            r#ref: label(&release.name),
            ref_type: ref_type(release),
            component_version,
        })
    };
    assessment.evidence.history().affected().filter_map(entry).take(MAX_REFS).collect()
}

fn ref_type(release: &Release) -> Text {
    match release.kind {
        RefKind::Tag => "tag".into(),
        RefKind::Branch => "branch".into(),
    }
}
