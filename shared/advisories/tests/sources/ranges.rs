//! From a record's events to a version's status and fix.

use agentyzer_advisories::{check, fix};
use domain::advisory::AffectedPackage;
use domain::evidence::{Fix, RangeStatus};
use domain::inventory::Version;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each range is written like `ECOSYSTEM introduced=0 fixed=2`.
fn affected(ecosystem: &str, ranges: &[&str], versions: &[&str]) -> AffectedPackage {
    let range = |text: &&str| {
        let (kind, events) = text.split_once(' ').unwrap();
        let events = events.split(' ').map(|event| event.split_once('=').unwrap());
        json!({"type": kind, "events": events.map(|(k, v)| json!({k: v})).collect::<Vec<_>>()})
    };
    let record = json!({"id": GHSA, "affected": [{
        "package": {"ecosystem": ecosystem, "name": "alpha"},
        "ranges": ranges.iter().map(range).collect::<Vec<_>>(),
        "versions": versions,
    }]});
    futures::executor::block_on(advisory(&database(&[record]), GHSA)).affected.remove(0)
}

/// A sign for each version: `+` inside, `-` outside, `?` unknown.
fn statuses(affected: &AffectedPackage, versions: &str) -> String {
    let sign = |version: &str| match check(affected, &Version::Resolved(version.into())).status {
        RangeStatus::InRange => '+',
        RangeStatus::OutOfRange => '-',
        RangeStatus::Unknown(_) => '?',
    };
    versions.split(' ').map(sign).collect()
}

#[test]
fn bounds_follow_the_schema_and_the_ecosystem() {
    for (ecosystem, events, versions, expected) in [
        ("PyPI", "introduced=0 fixed=24.7.0", "0.dev1 24.7.0rc1 24.7 24.7+cpu junk", "++--?"),
        ("PyPI", "introduced=1 last_affected=1.5", "0.9 1 1.5 1.5+cpu 1.5.1", "-+++-"),
        ("PyPI", "introduced=1 last_affected=1", "0.9 1.0 1.1", "-+-"),
        ("PyPI", "introduced=2 fixed=2 introduced=1 fixed=3", "1 2 3", "++-"),
        ("PyPI", "introduced=1 limit=2", "1 2", "+-"),
        ("PyPI", "introduced=1 limit=*", "0.1 99", "-+"),
        ("PyPI", "introduced=0 fixed=2019-09-12", "1", "?"),
        ("npm", "introduced=21.0.0-next.0 fixed=21.0.1", "20.0.0 21.0.0-next.3 21.0.1", "-+-"),
    ] {
        let affected = affected(ecosystem, &[&format!("ECOSYSTEM {events}")], &[]);
        assert_eq!(statuses(&affected, versions), expected, "{events}");
    }
}

#[test]
fn commits_are_not_versions() {
    let git = "GIT introduced=0 fixed=1234567";
    assert!(!affected("PyPI", &[git], &[]).names_versions());
    assert_eq!(statuses(&affected("PyPI", &[git], &[]), "1"), "?");
    let listed = affected("PyPI", &[git], &["1.0"]);
    assert_eq!(statuses(&listed, "1.0.0 1.1 junk"), "+-?");
    assert_eq!(fix(&listed, &Version::Resolved("1.0".into())), Fix::NoFixPublished);
}

#[test]
fn the_fix_is_on_the_installed_line_and_outside_every_range() {
    let lines = [
        "ECOSYSTEM introduced=0 fixed=1.4 introduced=2 fixed=2.3 introduced=3 last_affected=3.1",
        "ECOSYSTEM introduced=2 fixed=2.5 introduced=4",
    ];
    let affected = affected("PyPI", &lines, &[]);
    let of = |version: &str| fix(&affected, &Version::Resolved(version.into()));
    assert_eq!(of("1.0"), Fix::Upgrade { to: "1.4".into() });
    assert_eq!(of("1.5"), Fix::NotNeeded);
    assert_eq!(of("2.1"), Fix::Upgrade { to: "2.5".into() });
    assert_eq!(of("3.0"), Fix::UpgradePast { last_affected: "3.1".into() });
    assert_eq!(of("4.0"), Fix::NoFixPublished);

    let declared = Version::Unresolved { declared: ">=1.5".into(), newest: Some("1.5".into()) };
    assert!(matches!(check(&affected, &declared).status, RangeStatus::Unknown(_)));
    assert_eq!(fix(&affected, &declared), Fix::PinOneOf { fixed: vec!["2.5".into()] });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_order_of_events_does_not_matter(
        events in Just(vec![
            "introduced=0", "fixed=2", "introduced=9", "last_affected=10", "introduced=10.5",
            "fixed=11", "introduced=11", "fixed=12",
        ]).prop_shuffle()
    ) {
        let affected = affected("PyPI", &[&format!("ECOSYSTEM {}", events.join(" "))], &[]);
        prop_assert_eq!(statuses(&affected, "1 2 9 10 10.1 10.5 11 12"), "+-++-++-");
    }
}

#[test]
fn a_rebuild_of_the_last_affected_release_may_be_affected() {
    let versions = "1.9.13 1.9.13.vendor-1 1.9.13-vendor-2 1.9.14 1.9.14.vendor-1";
    let unfixed = affected("Maven", &["ECOSYSTEM introduced=0 last_affected=1.9.13"], &[]);
    assert_eq!(statuses(&unfixed, versions), "+??--");
    let fixed = affected("Maven", &["ECOSYSTEM introduced=0 fixed=1.9.13"], &[]);
    assert_eq!(statuses(&fixed, versions), "-----");
}

#[test]
fn a_declared_range_decides_only_if_all_of_it_agrees() {
    for (ecosystem, events, ranges, expected) in [
        (
            "PyPI",
            "introduced=0 fixed=9.0.0",
            ">=9.0.0;>=8,<9;>=8;~=8.1;==8.*;>8.9,!=9.*;",
            "-+?++??",
        ),
        ("PyPI", "introduced=2 last_affected=2.1", ">2.1;>=2.1;<2;>=1,<3", "-?-?"),
        (
            "npm",
            "introduced=1.2.0 fixed=2.0.0",
            "^1.2.0;^1.1.0;~1.1.0;>1;1.x || 3;latest",
            "+?--??",
        ),
        ("crates.io", "introduced=0.0.0-0 fixed=0.4.2", "0.3;0.4;0.4.2", "+?-"),
        (
            "Go",
            "introduced=0 fixed=1.20.5 introduced=1.21.0-0 fixed=1.21.2",
            "1.19.*;1.20.*;>=1.21.2;1.22.* || 1.23.*",
            "+?--",
        ),
        ("Maven", "introduced=1.0 fixed=1.5", "[1.1,1.4];[1.5,);[1.4,2)", "+-?"),
    ] {
        let affected = affected(ecosystem, &[&format!("ECOSYSTEM {events}")], &[]);
        let sign = |range: &str| match check(
            &affected,
            &Version::Unresolved { declared: range.into(), newest: None },
        )
        .status
        {
            RangeStatus::InRange => '+',
            RangeStatus::OutOfRange => '-',
            RangeStatus::Unknown(_) => '?',
        };
        assert_eq!(ranges.split(';').map(sign).collect::<String>(), expected, "{ranges}");
    }
}

#[test]
fn a_commit_with_no_tag_before_it_is_ordered_only_within_its_major_version() {
    let commit = "v0.0.0-20220308185742-91533d04e894";
    for (events, expected) in [
        ("introduced=0 fixed=0.7.0", "+"),
        ("introduced=0 fixed=0.0.0-20210101000000-abcdefabcdef", "-"),
        ("introduced=0 fixed=1.9.8", "?"),
        ("introduced=1.5.0 fixed=1.9.8", "?"),
    ] {
        assert_eq!(
            statuses(&affected("Go", &[&format!("SEMVER {events}")], &[]), commit),
            expected,
            "{events}"
        );
    }
}
