//! The few upgrades that fix the most.

use std::cmp::{Ordering, Reverse};

use domain::PackageId;
use domain::advisory::{Interval, IntervalEnd};
use domain::evidence::Fix;
use indexmap::{IndexMap, IndexSet};

use crate::{Entry, Triage, Upgrade};

const MAX_UPGRADES: usize = 5;

/// An alert, the first release without its flaw, and the ranges that have it.
type Fixable<'a> = (&'a str, &'a str, &'a [Interval]);

impl Triage {
    pub fn upgrades(&self) -> Vec<Upgrade> {
        let mut groups: IndexMap<(&PackageId, &str), Vec<Fixable>> = IndexMap::new();
        for (installed, alert) in self.open().filter_map(fixable) {
            groups.entry(installed).or_default().push(alert);
        }
        let mut upgrades: Vec<Upgrade> = groups.into_iter().filter_map(best).collect();
        upgrades.extend(self.go_upgrade());
        upgrades.sort_by_key(|upgrade| Reverse(upgrade.fixes.len()));
        upgrades.truncate(MAX_UPGRADES);
        upgrades
    }

    /// One task for all the open alerts of Go's standard library.
    pub fn go_upgrade(&self) -> Option<Upgrade> {
        let fixed = self.open().filter_map(|entry| Some((entry, entry.fixed_go_release()?)));
        let fixed: Vec<(&Entry, &str)> = fixed.collect();
        let (entry, to) = fixed.iter().max_by(|a, b| order(a.1, b.1))?;
        let (_, copy) = entry.copy()?;
        let fixes: IndexSet<&str> = fixed.iter().map(|(entry, _)| entry.id()).collect();
        Some(Upgrade {
            ecosystem: copy.package.ecosystem().to_string(),
            package: copy.package.to_string(),
            from: copy.version.to_string(),
            to: (*to).to_owned(),
            fixes: fixes.into_iter().map(str::to_owned).collect(),
        })
    }
}

fn fixable(entry: &Entry) -> Option<((&PackageId, &str), Fixable<'_>)> {
    let (index, copy) =
        entry.copy().filter(|_| !entry.is_malicious() && entry.fixed_go_release().is_none())?;
    let Fix::Upgrade { to } = entry.assessment.evidence.fix_of(index)? else { return None };
    let affected = entry.assessment.advisory()?.package(&copy.package)?;
    Some(((&copy.package, copy.version.resolved()?), (entry.id(), to, &affected.intervals)))
}

/// One flaw's fix can lie in a later range of another, so every fixed release is tried.
fn best(((package, from), alerts): ((&PackageId, &str), Vec<Fixable>)) -> Option<Upgrade> {
    let ranges = alerts.iter().flat_map(|(_, _, ranges)| *ranges);
    let fixed = ranges.filter_map(|range| match &range.end {
        IntervalEnd::Fixed(version) => Some(version.as_str()),
        _ => None,
    });
    let candidates: IndexSet<&str> = alerts.iter().map(|(_, to, _)| *to).chain(fixed).collect();
    let outcomes = candidates.into_iter().map(|release| {
        let is_fixed = |(_, to, ranges): &&Fixable| {
            release == *to
                || (order(release, to).is_gt() && !ranges.iter().any(|it| holds(it, release)))
        };
        (release, alerts.iter().filter(is_fixed).map(|(id, ..)| (*id).to_owned()).collect())
    });
    let (to, fixes): (&str, Vec<String>) =
        outcomes.min_by(|(a, x): &(_, Vec<_>), (b, y)| y.len().cmp(&x.len()).then(order(a, b)))?;
    Some(Upgrade {
        ecosystem: package.ecosystem().to_string(),
        package: package.to_string(),
        from: from.to_owned(),
        to: to.to_owned(),
        fixes,
    })
}

fn holds(range: &Interval, release: &str) -> bool {
    range.introduced.as_ref().is_none_or(|start| order(release, start).is_ge())
        && match &range.end {
            IntervalEnd::Fixed(end) | IntervalEnd::Limit(end) => order(release, end).is_lt(),
            IntervalEnd::LastAffected(end) => order(release, end).is_le(),
            IntervalEnd::Open => true,
        }
}

/// For advice only, never a verdict. Maven's order takes any spelling, and knows pre-releases.
fn order(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.trim_start_matches('v'), b.trim_start_matches('v'));
    match (semver::Version::parse(a), semver::Version::parse(b)) {
        (Ok(a), Ok(b)) => a.cmp_precedence(&b),
        _ => domain::version::maven::compare(a, b).unwrap_or(Ordering::Equal),
    }
}
