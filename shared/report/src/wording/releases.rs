//! Release history in words.

use domain::Scope;
use domain::history::{History, Release};

use super::{count, listing, sentence};
use domain::untrusted::{name, prose};
use triage::Assessment;

/// Whether it was read, and how much of it.
pub(crate) fn coverage(assessment: &Assessment) -> String {
    match assessment.evidence.history() {
        History::NotAsked => {
            "Release history was not read: tags and release branches were not checked.".to_owned()
        }
        History::Unavailable(why) => {
            sentence(&format!("release history was not read: {}", prose(why)))
        }
        History::Read(releases) => {
            let answered =
                |answer| releases.iter().filter(|release| release.affected() == answer).count();
            format!(
                "{} checked: {} affected, {} not affected, {} unknown.",
                count(releases.len(), "tag or branch", "tags or branches"),
                answered(Some(true)),
                answered(Some(false)),
                answered(None)
            )
        }
    }
}

/// The affected releases, by the version that they installed.
pub(crate) fn affected(assessment: &Assessment) -> Vec<String> {
    let mut by_version: indexmap::IndexMap<String, Vec<&String>> = indexmap::IndexMap::new();
    for release in assessment.evidence.history().affected() {
        let Some(copy) = release.worst_copy() else { continue };
        by_version
            .entry(format!("{} {}", copy.package, copy.version))
            .or_default()
            .push(&release.name);
    }
    by_version
        .into_iter()
        .map(|(label, names)| format!("{} in {}", name(label), listing(names, 8)))
        .collect()
}

/// What one release's answer rests on.
pub(crate) fn note(release: &Release) -> String {
    let copy = release.worst_copy().map(|copy| {
        let scope = if copy.scope == Scope::Development { ", for development only" } else { "" };
        format!("{} {} in {}{scope}", name(&copy.package), name(&copy.version), name(&copy.file))
    });
    let gap =
        release.gap.as_ref().map(|gap| format!("{}: {}", name(&gap.subject), prose(&gap.cause)));
    let parts: Vec<String> = copy.into_iter().chain(gap).collect();
    if parts.is_empty() { "The package is not installed.".to_owned() } else { parts.join("; ") }
}
