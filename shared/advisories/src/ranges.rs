//! Compares an installed version with an advisory's ranges, and finds the fixed version.

use std::cmp::Ordering;

use domain::advisory::{AffectedPackage, IntervalEnd};
use domain::evidence::{Fix, RangeCheck, RangeStatus};
use domain::inventory::{Origin, Version};
use domain::{Ecosystem, Gap, GapKind, PackageId};
use packages::version::compare;

use crate::declared;
use crate::interval::{contains, pseudo_version_major, release};

/// [`check`] for a copy. The result for a Git dependency is unknown, since its version says nothing
/// about its code.
pub fn check_copy(affected: &AffectedPackage, version: &Version, origin: Origin) -> RangeCheck {
    if origin != Origin::Git {
        return check(affected, version);
    }
    let cause =
        "it comes from Git, so its name and version need not be those of a published release";
    let remedy = "check whether that commit has the flaw, or install a published release";
    let subject = format!("{} {version}", affected.package);
    let gap = Gap::new(GapKind::UnresolvedVersion, subject, cause, remedy);
    RangeCheck { status: RangeStatus::Unknown(gap), trace: vec![cause.to_owned()] }
}

/// Whether the version is affected. What cannot be compared is unknown, never outside.
pub fn check(affected: &AffectedPackage, version: &Version) -> RangeCheck {
    let unknown = |kind, cause: String, remedy: &str, mut trace: Vec<String>| {
        trace.push(cause.clone());
        let gap = Gap::new(kind, format!("{} {version}", affected.package), cause, remedy);
        RangeCheck { status: RangeStatus::Unknown(gap), trace }
    };
    let by_hand = "compare the version with the advisory's text";
    if !affected.names_versions() {
        let cause = "the advisory names no affected versions of it".to_owned();
        return unknown(GapKind::AdvisoryLookup, cause, by_hand, Vec::new());
    }
    let version = match version {
        Version::Resolved(version) => version,
        Version::Unresolved { declared, .. } => {
            let status = |version| check(affected, &Version::Resolved(version)).status;
            if let Some(check) = declared::check(affected, declared, status) {
                return check;
            }
            let (cause, remedy) = match affected.package.is_go_library() {
                true => (
                    "only some of the releases of Go that may build the project are affected",
                    "give the release with --go-version, or add a toolchain line to go.mod",
                ),
                false => (
                    "the installed version is not known, only what is declared",
                    "commit a lock file, or pin the package to one version",
                ),
            };
            return unknown(GapKind::UnresolvedVersion, cause.to_owned(), remedy, Vec::new());
        }
    };

    let ecosystem = affected.package.ecosystem();
    let mut trace = Vec::new();
    let mut inside = false;
    let mut comparable = compare(ecosystem, version, version).is_some();
    for interval in &affected.intervals {
        let answer = contains(ecosystem, interval, version);
        inside |= answer == Some(true);
        comparable &= answer.is_some();
        let relation = match answer {
            Some(true) => "is inside",
            Some(false) => "is outside",
            None => "cannot be compared with",
        };
        trace.push(format!("{version} {relation} {interval}"));
    }
    if !affected.versions.is_empty() {
        let listed = is_listed(affected, version);
        inside |= listed;
        let relation = if listed { "is" } else { "is not" };
        trace.push(format!("{version} {relation} among the versions that the advisory lists"));
    }

    if inside {
        RangeCheck { status: RangeStatus::InRange, trace }
    } else if !comparable && pseudo_version_major(ecosystem, version).is_some() {
        let cause = "it names a commit, and does not say which release that follows".to_owned();
        let remedy = "check whether that commit has the fix, or require a tagged release";
        unknown(GapKind::UnresolvedVersion, cause, remedy, trace)
    } else if !comparable {
        let cause = format!("{version} cannot be ordered by the version rules of {ecosystem}");
        unknown(GapKind::UnresolvedVersion, cause, by_hand, trace)
    } else if let Some(base) = rebuilt(ecosystem, version).filter(|base| ends_at(affected, base)) {
        let cause =
            format!("{version} is a rebuild of the affected {base}, and may or may not have a fix");
        unknown(GapKind::UnresolvedVersion, cause, "ask its vendor whether it has the fix", trace)
    } else if !affected.opaque_ranges.is_empty() {
        let ranges = affected.opaque_ranges.join("; ");
        let cause = format!("the advisory has a range that cannot be evaluated ({ranges})");
        unknown(GapKind::AdvisoryLookup, cause, by_hand, trace)
    } else {
        RangeCheck { status: RangeStatus::OutOfRange, trace }
    }
}

/// A package with no version may be any release.
pub(crate) fn may_apply(
    affected: &AffectedPackage,
    package: &PackageId,
    version: Option<&str>,
) -> bool {
    let is_outside = |version: &str| {
        check(affected, &Version::Resolved(version.to_owned())).status == RangeStatus::OutOfRange
    };
    affected.package.folded() == package.folded() && !version.is_some_and(is_outside)
}

/// The smallest upgrade that leaves the affected ranges. Never a downgrade.
pub fn fix(affected: &AffectedPackage, version: &Version) -> Fix {
    if check(affected, version).status == RangeStatus::OutOfRange {
        return Fix::NotNeeded;
    }
    let ecosystem = affected.package.ecosystem();
    let order = |a: &str, b: &str| compare(ecosystem, a, b);
    let installed = version.resolved().filter(|version| order(version, version).is_some());
    let installed = installed.map(|version| release(ecosystem, version));
    let lowest = match version {
        Version::Unresolved { declared, .. } => declared::lowest(affected, declared),
        Version::Resolved(_) => None,
    };

    let (mut fixed, mut last_affected) = (Vec::new(), Vec::new());
    for interval in &affected.intervals {
        match &interval.end {
            IntervalEnd::Fixed(end) if is_unaffected(affected, end) => fixed.push(end),
            IntervalEnd::LastAffected(end) if nothing_continues(affected, end) => {
                last_affected.push(end);
            }
            _ => {}
        }
    }
    for ends in [&mut fixed, &mut last_affected] {
        ends.retain(|end| {
            order(end, installed.or(lowest.as_deref()).unwrap_or(end)).is_some_and(Ordering::is_ge)
        });
        ends.sort_by(|a, b| order(a, b).unwrap_or(Ordering::Equal));
        ends.dedup_by(|a, b| order(a, b) == Some(Ordering::Equal));
    }
    fixed
        .retain(|end| installed.is_none_or(|version| order(end, version) != Some(Ordering::Equal)));

    match (fixed.first(), last_affected.last()) {
        (Some(&to), _) if installed.is_some() => Fix::Upgrade { to: to.clone() },
        (Some(_), _) => Fix::PinOneOf { fixed: fixed.into_iter().cloned().collect() },
        (None, Some(&last)) => Fix::UpgradePast { last_affected: last.clone() },
        (None, None) => Fix::NoFixPublished,
    }
}

/// The release that a version is a rebuild of, as `1.9.13.redhat-1` is of `1.9.13`. In other
/// ecosystems such a suffix orders before its release, or marks the publisher's own patch.
pub(crate) fn rebuilt<'a>(ecosystem: &Ecosystem, version: &'a str) -> Option<&'a str> {
    matches!(ecosystem, Ecosystem::Maven | Ecosystem::PyPI).then_some(())?;
    let is_suffix = |&(at, separator): &(usize, &str)| {
        (separator != "." || version[at + 1..].starts_with(char::is_alphabetic))
            && compare(ecosystem, version, &version[..at]) == Some(Ordering::Greater)
    };
    version.match_indices(['.', '-', '_']).find(is_suffix).map(|(at, _)| &version[..at])
}

/// Whether the advisory lists this release as affected, and lists no fixed version after it.
fn ends_at(affected: &AffectedPackage, base: &str) -> bool {
    let ecosystem = affected.package.ecosystem();
    let holding =
        || affected.intervals.iter().filter(|it| contains(ecosystem, it, base) == Some(true));
    (is_listed(affected, base) || holding().next().is_some())
        && holding().all(|interval| matches!(interval.end, IntervalEnd::LastAffected(_)))
}

fn is_listed(affected: &AffectedPackage, version: &str) -> bool {
    let ecosystem = affected.package.ecosystem();
    affected.versions.iter().any(|listed| {
        listed == version
            || compare(ecosystem, listed, release(ecosystem, version)) == Some(Ordering::Equal)
    })
}

fn is_unaffected(affected: &AffectedPackage, version: &str) -> bool {
    let ecosystem = affected.package.ecosystem();
    let outside = |interval| contains(ecosystem, interval, version) == Some(false);
    affected.intervals.iter().all(outside) && !is_listed(affected, version)
}

/// Whether every interval that holds `last` also ends there.
fn nothing_continues(affected: &AffectedPackage, last: &str) -> bool {
    let ecosystem = affected.package.ecosystem();
    affected.intervals.iter().all(|interval| match &interval.end {
        IntervalEnd::LastAffected(end)
            if compare(ecosystem, end, last) == Some(Ordering::Equal) =>
        {
            true
        }
        _ => contains(ecosystem, interval, last) == Some(false),
    })
}
