mod model;

use super::*;
use crate::code::*;
use crate::evidence::*;
use crate::inventory::{InventoryGap, Origin, Pick, Version};
use crate::{Advisory, Ecosystem, Evidence, GapKind, PackageId, Scope};

fn gap() -> Gap {
    Gap::new(GapKind::Unlocked, "package.json", "it has no lock file", "commit one")
}

fn path() -> CallPath {
    let hop = Hop {
        function: "f".into(),
        package: None,
        file: None,
        line: None,
        code: None,
        link: None,
        excerpt: None,
    };
    CallPath { entry: EntryKind::Program, hops: vec![hop] }
}

fn code(imported: Answer, reach: Reach) -> CodeEvidence {
    CodeEvidence {
        imported,
        targets: Targets::Functions(Vec::new()),
        flaw: Default::default(),
        reach,
        coverage: Coverage::default(),
        gaps: Vec::new(),
        assumptions: Vec::new(),
        call_sites: Default::default(),
        related: Default::default(),
    }
}

fn evidence(id: &str, copies: Vec<(Scope, RangeStatus, Option<CodeEvidence>)>) -> Evidence {
    let package = PackageId::new(Ecosystem::Npm, "left");
    let advisory = Advisory {
        is_notice: false,
        id: id.parse().unwrap(),
        aliases: Vec::new(),
        summary: String::new(),
        details: String::new(),
        withdrawn: None,
        modified: None,
        affected: Vec::new(),
        cvss_vectors: Vec::new(),
        severity: None,
        cwe_ids: Vec::new(),
        references: Vec::new(),
        threat: Default::default(),
        range_ends: Vec::new(),
        inherits: false,
    };
    let (mut presence, mut versions, mut scan) = <(Presence, Versions, CodeScan)>::default();
    for (scope, status, code) in copies {
        presence.copies.push(FoundCopy {
            pick: None,
            package: package.clone(),
            version: match status {
                RangeStatus::Unknown(_) => {
                    Version::Unresolved { declared: "^1".into(), newest: None }
                }
                _ => Version::Resolved("1.0.0".into()),
            },
            scope,
            origin: Origin::Registry,
            direct: true,
            project_dir: String::new(),
            listed_at: Vec::new(),
            locked: true,
            index: (0, 0),
        });
        versions.copies.push(RangeCheck { status, trace: Vec::new() });
        scan.copies.push(code);
    }
    Evidence {
        discovery: Discovery::Provided(advisory.id.clone()),
        lookup: Lookup { advisory: Some(advisory), attempts: Vec::new() },
        relevance: Relevance::Relevant { packages: vec![package] },
        snapshot: None,
        archives: None,
        presence: Some(presence),
        code: Some(scan),
        versions: Some(versions),
        remediation: None,
        chains: None,
        review: Default::default(),
        environment: Default::default(),
    }
}

const ID: &str = "CVE-2020-0001";

fn rule(scope: Scope, status: RangeStatus, code: CodeEvidence) -> Rule {
    decide(&evidence(ID, vec![(scope, status, Some(code))])).deciding.rule
}

#[test]
fn each_row_of_the_table() {
    use RangeStatus::{InRange, OutOfRange, Unknown};
    use Scope::{Development, Production};
    let called = || code(Answer::Yes, Reach::Resolved(path()));
    let unused = || code(Answer::No, Reach::NoPath);
    let uncalled = || code(Answer::Yes, Reach::NoPath);
    let whole = CodeEvidence { targets: Targets::WholePackage { why: String::new() }, ..called() };

    assert_eq!(rule(Production, OutOfRange, called()), Rule::OutOfRange);
    assert_eq!(rule(Development, InRange, unused()), Rule::DevelopmentOnly);
    assert_eq!(rule(Development, InRange, called()), Rule::ResolvedPath);
    assert_eq!(rule(Production, Unknown(gap()), unused()), Rule::NotImported);
    assert_eq!(rule(Production, InRange, uncalled()), Rule::NoPath);
    assert_eq!(rule(Production, Unknown(gap()), uncalled()), Rule::UnknownVersion);
    assert_eq!(rule(Production, Unknown(gap()), called()), Rule::UnknownVersion);
    assert_eq!(rule(Production, InRange, whole), Rule::UnknownFunction);
    assert_eq!(
        rule(Production, InRange, code(Answer::Yes, Reach::Possible(path()))),
        Rule::PossiblePath
    );
}

#[test]
fn a_gap_in_the_search_blocks_every_clearing_on_code() {
    for scope in [Scope::Development, Scope::Production] {
        for imported in [Answer::Yes, Answer::No, Answer::Unknown] {
            let code = CodeEvidence { gaps: vec![gap()], ..code(imported, Reach::NoPath) };
            assert_eq!(rule(scope, RangeStatus::InRange, code), Rule::SearchIncomplete);
        }
    }
}

#[test]
fn a_malicious_package_needs_no_call() {
    let copy = (Scope::Development, RangeStatus::InRange, Some(code(Answer::No, Reach::NoPath)));
    assert_eq!(decide(&evidence("MAL-2024-1", vec![copy])).verdict(), Verdict::Affected);
}

#[test]
fn the_worst_copy_decides_and_all_are_kept() {
    let decision = decide(&evidence(
        ID,
        vec![
            (Scope::Production, RangeStatus::OutOfRange, None),
            (
                Scope::Production,
                RangeStatus::InRange,
                Some(code(Answer::Yes, Reach::Resolved(path()))),
            ),
        ],
    ));
    assert_eq!((decision.verdict(), decision.deciding.copy), (Verdict::Affected, Some(1)));
    assert_eq!(decision.others.len(), 1);
}

#[test]
fn absence_clears_only_when_no_gap_could_hide_a_copy_that_matters() {
    let with_gap = |id, scope| {
        let mut evidence = evidence(id, Vec::new());
        evidence.presence.as_mut().unwrap().gaps.push(InventoryGap { scope, gap: gap() });
        decide(&evidence).deciding.rule
    };
    assert_eq!(decide(&evidence(ID, Vec::new())).deciding.rule, Rule::Absent);
    assert_eq!(with_gap(ID, Scope::Production), Rule::InventoryIncomplete);
    assert_eq!(with_gap(ID, Scope::Development), Rule::Absent);
    assert_eq!(with_gap("MAL-2024-1", Scope::Development), Rule::InventoryIncomplete);
}

#[test]
fn missing_stage_outputs_and_failed_look_ups_never_clear() {
    let mut unscanned = evidence(ID, Vec::new());
    unscanned.presence = None;
    assert_eq!(decide(&unscanned).verdict(), Verdict::Inconclusive);

    let mut partial = evidence(ID, vec![(Scope::Production, RangeStatus::OutOfRange, None)]);
    let outcome = AttemptOutcome::Failed(gap());
    partial.lookup.attempts.push(Attempt {
        source: "OSV".into(),
        id: ID.parse().unwrap(),
        outcome,
    });
    assert_eq!(decide(&partial).deciding.rule, Rule::AdvisoryIncomplete);
}

#[test]
fn a_verdict_on_an_unlocked_project_stands_only_if_both_installs_give_it() {
    let decision = |statuses: [RangeStatus; 2]| {
        let called =
            |status| (Scope::Production, status, Some(code(Answer::Yes, Reach::Resolved(path()))));
        let mut evidence = evidence(ID, statuses.map(called).into());
        let presence = evidence.presence.as_mut().unwrap();
        presence.has_picks = true;
        (presence.copies[0].pick, presence.copies[1].pick) =
            (Some(Pick::Earlier(None)), Some(Pick::Today));
        let decision = decide(&evidence);
        (decision.confidence(), decision.deciding.rule)
    };
    use RangeStatus::{InRange, OutOfRange};
    assert_eq!(decision([InRange, InRange]), (Confidence::Medium, Rule::ResolvedPath));
    assert_eq!(decision([OutOfRange, OutOfRange]), (Confidence::Medium, Rule::OutOfRange));
    assert_eq!(decision([InRange, OutOfRange]), (Confidence::Low, Rule::UnknownVersion));
    assert_eq!(decision([OutOfRange, InRange]), (Confidence::Low, Rule::UnknownVersion));
}
