//! The few upgrades that fix the most.

use std::cmp::{Ordering, Reverse};

use domain::PackageId;
use domain::advisory::{Interval, IntervalEnd};
use domain::evidence::Fix;
use domain::upgrade::{NoUpgrade, VersionChange};
use indexmap::{IndexMap, IndexSet};

use crate::{Entry, Triage, Upgrade};

const MAX_UPGRADES: usize = 5;

struct Fixable<'a> {
    id: &'a str,
    /// The first release without the flaw.
    fixed: &'a str,
    ranges: &'a [Interval],
    /// The changes that were found to resolve.
    plan: Option<&'a [VersionChange]>,
}

impl Triage {
    /// The few that fix the most.
    pub fn upgrades(&self) -> Vec<Upgrade> {
        let mut upgrades = self.upgrade_of_each_package();
        upgrades.sort_by_key(|upgrade| Reverse(upgrade.fixes.len()));
        upgrades.truncate(MAX_UPGRADES);
        upgrades
    }

    /// An alert whose fix conflicts with another package is left out.
    pub fn upgrade_of_each_package(&self) -> Vec<Upgrade> {
        let mut groups: IndexMap<(&PackageId, &str), Vec<Fixable>> = IndexMap::new();
        for (installed, alert) in self.open().filter_map(fixable) {
            groups.entry(installed).or_default().push(alert);
        }
        groups.into_iter().filter_map(best).chain(self.go_upgrade()).collect()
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
            with: Vec::new(),
        })
    }
}

fn fixable(entry: &Entry) -> Option<((&PackageId, &str), Fixable<'_>)> {
    let (index, copy) =
        entry.copy().filter(|_| !entry.is_malicious() && entry.fixed_go_release().is_none())?;
    let Fix::Upgrade { to } = entry.assessment.evidence.fix_of(index)? else { return None };
    let affected = entry.assessment.advisory()?.package(&copy.package)?;
    let plan = match entry.assessment.evidence.plan_of(index) {
        Some(Err(NoUpgrade::Conflict(_))) => return None,
        plan => plan.and_then(|it| it.as_deref().ok()),
    };
    let alert = Fixable { id: entry.id(), fixed: to, ranges: &affected.intervals, plan };
    Some(((&copy.package, copy.version.resolved()?), alert))
}

/// Picks among the planned releases. Without plans, every fixed release is tried, because one flaw's
/// fix can lie in a later range of another.
fn best(((package, from), alerts): ((&PackageId, &str), Vec<Fixable>)) -> Option<Upgrade> {
    let is_own = |it: &&VersionChange| it.package == *package && it.from.as_deref() == Some(from);
    let planned = alerts.iter().filter_map(|it| {
        Some((it.plan?.iter().find(is_own).map_or(it.fixed, |it| &*it.to), it.plan?))
    });
    let mut candidates: IndexMap<&str, &[VersionChange]> = planned.collect();
    if candidates.is_empty() {
        let fixed = alerts.iter().flat_map(|it| it.ranges).filter_map(|range| match &range.end {
            IntervalEnd::Fixed(version) => Some(version.as_str()),
            _ => None,
        });
        candidates.extend(alerts.iter().map(|it| it.fixed).chain(fixed).map(|it| (it, &[][..])));
    }
    let outcomes = candidates.keys().map(|&release| {
        let is_fixed = |Fixable { fixed, ranges, .. }: &&Fixable| {
            release == *fixed
                || (order(release, fixed).is_gt() && !ranges.iter().any(|it| holds(it, release)))
        };
        (release, alerts.iter().filter(is_fixed).map(|it| it.id.to_owned()).collect())
    });
    let (to, fixes): (&str, Vec<String>) =
        outcomes.min_by(|(a, x): &(_, Vec<_>), (b, y)| y.len().cmp(&x.len()).then(order(a, b)))?;
    let others = candidates[to].iter().filter(|it| !is_own(it));
    Some(Upgrade {
        ecosystem: package.ecosystem().to_string(),
        package: package.to_string(),
        from: from.to_owned(),
        to: to.to_owned(),
        fixes,
        with: others.map(|it| format!("{} {}", it.package, it.to)).collect(),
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
