//! What a work list makes of evidence that is missing.

use domain::evidence::CodeScan;
use domain::history::History;
use domain::{Evidence, Gap, GapKind};

use super::fixtures::*;
use triage::{Scope, Triage};

fn digest(evidence: Evidence) -> String {
    Triage::new("shop", vec![assess(evidence)], Scope::Named).entries[0].digest()
}

#[test]
fn a_decision_is_tied_to_each_gap_but_not_to_its_line() {
    let with = |gaps: &[(GapKind, &str)]| {
        digest(evidence(|e| {
            presence(e).copies.clear();
            let undeclared = gaps.iter().map(|&(kind, at)| Gap::new(kind, at, "", "")).collect();
            e.code = Some(CodeScan { copies: Vec::new(), undeclared, callers: None });
        }))
    };
    let (unlocked, import) = (GapKind::Unlocked, GapKind::UnlistedCopy);
    let decided = with(&[(unlocked, "api")]);
    assert_ne!(decided, with(&[(unlocked, "api"), (unlocked, "web")]));
    assert_ne!(decided, with(&[(unlocked, "api"), (import, "a.js:3")]));
    assert_ne!(decided, with(&[(GapKind::UnreadableFile, "api")]));
    assert_eq!(with(&[(import, "a.js:3")]), with(&[(import, "a.js:9")]));
}

#[test]
fn a_decision_is_tied_to_the_affected_releases() {
    let with = |tags: &[&str]| {
        digest(evidence(|e| {
            patch(e);
            let releases = tags.iter().map(|&tag| release(tag.into())).collect();
            e.versions.as_mut().unwrap().history = History::Read(releases);
        }))
    };
    assert_ne!(with(&["v1.0"]), with(&["v1.0", "v1.1"]));
}

/// Teams keep these values in their repositories.
#[test]
fn the_digest_of_an_installed_copy_is_stable() {
    assert_eq!(digest(evidence(|_| {})), "ev-5a32b456a463");
}
