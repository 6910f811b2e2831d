//! Whether a version lies in one interval of an advisory.

use domain::Ecosystem;
use domain::advisory::{Interval, IntervalEnd};
use packages::version::compare;

/// None if the version cannot be compared with the interval's bounds.
pub fn contains(ecosystem: &Ecosystem, interval: &Interval, version: &str) -> Option<bool> {
    if let Some(major) = pseudo_version_major(ecosystem, version) {
        let mut bounds = bounds(interval).filter(|it| !it.starts_with("0.0.0"));
        if bounds.any(|it| it.trim_start_matches('v').split('.').next() != Some(major)) {
            return None;
        }
    }
    let against = |bound| compare(ecosystem, release(ecosystem, version), bound);
    let started = match &interval.introduced {
        Some(start) => {
            compare(ecosystem, release(ecosystem, version), release(ecosystem, start))?.is_ge()
        }
        None => true,
    };
    let before_end = match &interval.end {
        IntervalEnd::Fixed(end) | IntervalEnd::Limit(end) => {
            compare(ecosystem, version, end)?.is_lt()
        }
        IntervalEnd::LastAffected(end) => against(end)?.is_le(),
        IntervalEnd::Open => true,
    };
    Some(started && before_end)
}

pub fn bounds(interval: &Interval) -> impl Iterator<Item = &str> {
    let end = match &interval.end {
        IntervalEnd::Fixed(it) | IntervalEnd::LastAffected(it) | IntervalEnd::Limit(it) => Some(it),
        IntervalEnd::Open => None,
    };
    interval.introduced.iter().chain(end).map(String::as_str)
}

/// Removes a Python local version: `2.1.0+cpu` has the flaws of `2.1.0`.
pub fn release<'a>(ecosystem: &Ecosystem, version: &'a str) -> &'a str {
    match (ecosystem, version.split_once('+')) {
        (Ecosystem::PyPI, Some((release, _))) => release,
        _ => version,
    }
}

/// The major version N of a Go pseudo-version `vN.0.0-TIME-HASH`. Such a commit can be ordered
/// among N's releases, but not against other major versions, whose tags Go may have ignored.
pub fn pseudo_version_major<'a>(ecosystem: &Ecosystem, version: &'a str) -> Option<&'a str> {
    let (major, rest) = version.trim_start_matches('v').split_once(".0.0-")?;
    let (time, _) = rest.split_once('-')?;
    let is_time = time.len() == 14 && time.bytes().all(|it| it.is_ascii_digit());
    (*ecosystem == Ecosystem::Go && is_time).then_some(major)
}
