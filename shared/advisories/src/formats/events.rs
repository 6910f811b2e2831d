//! An OSV range's events as intervals: <https://ossf.github.io/osv-schema/#evaluation>.

use std::cmp::Ordering;

use domain::advisory::{Interval, IntervalEnd};
use serde::Deserialize;

/// The schema allows one field in an event, but records with two exist.
#[derive(Deserialize)]
pub struct Events {
    introduced: Option<String>,
    pub fixed: Option<String>,
    last_affected: Option<String>,
    limit: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Introduced,
    Fixed,
    LastAffected,
    Limit,
}

fn flatten(events: &[Events]) -> impl Iterator<Item = (Kind, &str)> {
    let fields = events.iter().flat_map(|event| {
        [
            (Kind::Introduced, &event.introduced),
            (Kind::Fixed, &event.fixed),
            (Kind::LastAffected, &event.last_affected),
            (Kind::Limit, &event.limit),
        ]
    });
    fields.filter_map(|(kind, version)| Some((kind, version.as_deref()?.trim())))
}

/// The range in words, for messages.
pub fn describe(events: &[Events]) -> String {
    let words = flatten(events).map(|(kind, version)| match kind {
        Kind::Introduced => format!("introduced {version}"),
        Kind::Fixed => format!("fixed {version}"),
        Kind::LastAffected => format!("last affected {version}"),
        Kind::Limit => format!("limit {version}"),
    });
    words.collect::<Vec<_>>().join(", ")
}

/// None if `compare` cannot order one of the versions.
pub fn intervals(
    events: &[Events],
    compare: impl Fn(&str, &str) -> Option<Ordering>,
) -> Option<Vec<Interval>> {
    let (mut limits, mut bounds): (Vec<_>, Vec<_>) =
        flatten(events).partition(|(kind, _)| *kind == Kind::Limit);
    let starts = || bounds.iter().filter(|(kind, _)| *kind == Kind::Introduced);
    let from_first_release =
        starts().any(|(_, version)| *version == "0") || starts().count() == 0 && !bounds.is_empty();
    bounds.retain(|bound| *bound != (Kind::Introduced, "0"));
    if limits.iter().any(|(_, version)| *version == "*") {
        limits.clear();
    }
    for (_, version) in bounds.iter().chain(&limits) {
        compare(version, version)?;
    }
    let order = |a: &str, b: &str| compare(a, b).unwrap_or(Ordering::Equal);
    bounds.sort_by(|a, b| order(a.1, b.1));

    let mut intervals = Vec::new();
    let mut open: Option<Option<String>> = from_first_release.then_some(None);
    for same in bounds.chunk_by(|a, b| order(a.1, b.1).is_eq()) {
        let find = |wanted| same.iter().find(|b| b.0 == wanted).map(|b| b.1.to_owned());
        let mut start = find(Kind::Introduced);
        // An end event closes the open interval, or else the one that starts at the same version.
        let running = open.take().or_else(|| start.take().map(Some));
        let end = (find(Kind::Fixed).map(IntervalEnd::Fixed))
            .or_else(|| find(Kind::LastAffected).map(IntervalEnd::LastAffected));
        match (running, end) {
            (Some(introduced), Some(end)) => {
                intervals.push(Interval { introduced, end });
                open = start.map(Some);
            }
            (running, _) => open = running,
        }
    }
    intervals.extend(open.map(|introduced| Interval { introduced, end: IntervalEnd::Open }));
    intervals.retain(|interval| match (&interval.introduced, &interval.end) {
        (Some(start), IntervalEnd::Fixed(end)) => order(start, end).is_lt(),
        _ => true,
    });

    if let Some(limit) = limits.iter().map(|limit| limit.1).max_by(|a, b| order(a, b)) {
        intervals.retain(|i| i.introduced.as_ref().is_none_or(|start| order(start, limit).is_lt()));
        for interval in &mut intervals {
            let within = match &interval.end {
                IntervalEnd::Fixed(end) => order(end, limit).is_le(),
                IntervalEnd::LastAffected(end) => order(end, limit).is_lt(),
                IntervalEnd::Limit(_) | IntervalEnd::Open => false,
            };
            if !within {
                interval.end = IntervalEnd::Limit(limit.to_owned());
            }
        }
    }
    Some(intervals)
}
