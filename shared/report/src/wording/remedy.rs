//! How a fix gets into the project.

use domain::evidence::Demand;
use indexmap::IndexSet;

use super::listing;
use domain::untrusted::{name, prose};
use domain::upgrade::{NoUpgrade, VersionChange};
use triage::Assessment;

/// The direct dependencies that bring a copy in, itself aside.
pub(crate) fn brought_in_by(assessment: &Assessment, copy: usize) -> IndexSet<&String> {
    let chains = assessment.evidence.chains_of(copy).iter().filter(|chain| chain.len() > 1);
    chains.filter_map(|chain| chain.first()).collect()
}

/// Whether every declared range admits the fix; none if that is unknown.
pub(crate) fn admitted(assessment: &Assessment, copy: usize) -> Option<bool> {
    assessment.evidence.demands_of(copy).first()?.admits
}

/// How to get to the fixed release: by the plan that `fix` makes, or else by the declared ranges.
pub(crate) fn upgrade(assessment: &Assessment, copy: usize, package: &str, fixed: &str) -> String {
    let through = listing(brought_in_by(assessment, copy), 3);
    let through =
        if through.is_empty() { through } else { format!(" It comes in through {through}.") };
    let changes = match assessment.evidence.plan_of(copy) {
        Some(Ok(changes)) => changes,
        Some(Err(NoUpgrade::Conflict(why))) => {
            return format!(
                "{package} {} has the fix, but no upgrade to it resolves: {}.{through}",
                name(fixed),
                prose(why)
            );
        }
        _ => {
            return format!(
                "Upgrade {package} to {}.{through}{}",
                name(fixed),
                by_ranges(assessment, copy)
            );
        }
    };
    let installed = assessment.copy(Some(copy));
    let is_own = |it: &&VersionChange| {
        installed.is_some_and(|copy| it.package == copy.package && it.because.is_none())
    };
    let to = changes.iter().find(is_own).map_or(fixed, |it| &it.to);
    let mut text = format!("Upgrade {package} to {}.{through}", name(to));
    let others = listing(
        changes.iter().filter(|it| !is_own(it)).map(|it| format!("{} {}", it.package, it.to)),
        8,
    );
    if !others.is_empty() {
        text += &format!(" That also takes {others}.");
    }
    if changes.iter().all(|it| !it.edits_manifest) {
        text += " The declared ranges allow it, so updating the lock file is enough.";
    } else if changes.iter().any(|it| it.is_direct && it.is_major()) {
        text += " This crosses a major version; `agentyzer fix` lists the calls that it breaks.";
    }
    text
}

/// A sentence with a space in front, or nothing.
fn by_ranges(assessment: &Assessment, copy: usize) -> String {
    let demands = assessment.evidence.demands_of(copy);
    let Some(first) = demands.first() else { return String::new() };
    let alike = demands.iter().filter(|demand| demand.admits == first.admits);
    match (first.admits, first.by.is_some()) {
        (Some(true), _) => format!(
            " {} already admits it, so updating the installed version is enough.",
            if demands.len() == 1 {
                format!("The range {}", asked(first))
            } else {
                "Every declared range".to_owned()
            },
        ),
        (Some(false), false) => {
            format!(" The declared {} excludes it, so change that first.", asked(first))
        }
        (Some(false), true) => format!(
            " It is excluded by {}, so upgrade what asks for that, or override it.",
            listing(alike.map(asked), 3)
        ),
        (None, _) => format!(
            " It is not known whether the range of {} admits it.",
            listing(alike.map(|demand| demand.by.as_deref().unwrap_or("the project")), 3)
        ),
    }
}

/// Like `^4.17.0`, or `^6.5.0 in express 4.17.1`.
fn asked(demand: &Demand) -> String {
    let range = demand
        .range
        .as_ref()
        .filter(|range| !range.is_empty())
        .map_or_else(|| "*".to_owned(), name);
    match &demand.by {
        Some(by) => format!("{range} in {}", name(by)),
        None => range,
    }
}
