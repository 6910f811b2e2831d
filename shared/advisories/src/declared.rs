//! Compares a declared version range with an advisory's ranges.
//!
//! Both consist of intervals, so it is enough to test a version at each bound and one just above
//! it.

use std::cmp::Ordering;

use domain::Ecosystem;
use domain::advisory::AffectedPackage;
use domain::evidence::{RangeCheck, RangeStatus};

use packages::version::{allows, compare};

use crate::interval::{bounds, contains};

/// None unless every version that the range allows gives the same answer.
pub fn check(
    affected: &AffectedPackage,
    range: &str,
    status: impl Fn(String) -> RangeStatus,
) -> Option<RangeCheck> {
    let mut statuses = samples(affected, range)?.into_iter().map(status);
    let first = statuses.next()?;
    let relation = match first {
        RangeStatus::InRange => "inside",
        RangeStatus::OutOfRange => "outside",
        RangeStatus::Unknown(_) => return None,
    };
    let trace = vec![format!("every version that {range} allows is {relation} the affected ones")];
    statuses.all(|it| it == first).then_some(RangeCheck { status: first, trace })
}

pub fn lowest(affected: &AffectedPackage, range: &str) -> Option<String> {
    let order = |a: &String, b: &String| compare(affected.package.ecosystem(), a, b);
    samples(affected, range)?.into_iter().min_by(|a, b| order(a, b).unwrap_or(Ordering::Equal))
}

/// The versions to test. None if the range cannot be parsed or allows anything, like a branch or a
/// URL.
fn samples(affected: &AffectedPackage, range: &str) -> Option<Vec<String>> {
    let ecosystem = affected.package.ecosystem();
    let is_version = |text: &&str| compare(ecosystem, text, text).is_some();
    let words = range.split(|c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c));
    let written: Vec<&str> = words.filter(|it| it.contains(|c: char| c.is_ascii_digit())).collect();
    if written.is_empty() && !affected.package.is_go_library() {
        return None;
    }
    let is_covered = |version: &str| {
        affected.intervals.iter().any(|it| contains(ecosystem, it, version) == Some(true))
    };
    let listed = affected.versions.iter().map(String::as_str).filter(|it| !is_covered(it));
    let points = affected.intervals.iter().flat_map(bounds).chain(written).chain(listed);
    let mut samples = vec!["0.0.0".to_owned()];
    for point in points {
        let is_whole = !is_semantic(ecosystem) || point.matches('.').count() >= 2;
        samples.extend(Some(point).filter(|it| is_whole && is_version(it)).map(str::to_owned));
        samples.extend(above(ecosystem, point));
    }
    samples.sort();
    samples.dedup();
    // Go's advisories start a release line at `-0`, which no toolchain has.
    if *ecosystem == Ecosystem::Go {
        samples.retain(|it| !it.contains('-'));
    }
    let answers: Vec<bool> =
        samples.iter().map(|it| allows(ecosystem, range, it)).collect::<Option<_>>()?;
    Some(samples.into_iter().zip(answers).filter_map(|(it, is_in)| is_in.then_some(it)).collect())
}

/// Whether the ecosystem's releases have exactly three numbers.
fn is_semantic(ecosystem: &Ecosystem) -> bool {
    matches!(ecosystem, Ecosystem::Npm | Ecosystem::CratesIo | Ecosystem::Go)
}

/// The version without its suffix, and the result of incrementing each of its numbers.
fn above(ecosystem: &Ecosystem, version: &str) -> Vec<String> {
    let number = |part: &str| part.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let release = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    let mut numbers: Vec<u64> = release.split('.').map_while(number).collect();
    let fourth = usize::from(!is_semantic(ecosystem));
    numbers.resize(numbers.len().max(3) + fourth, 0);
    let text = |numbers: &[u64]| numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".");
    let next = (0..numbers.len()).map(|at| {
        let mut next = numbers.clone();
        next[at] = next[at].saturating_add(1);
        next[at + 1..].fill(0);
        text(&next)
    });
    next.chain([text(&numbers)]).collect()
}
