//! How a fix gets into the project.

use domain::evidence::Demand;
use indexmap::IndexSet;

use super::listing;
use domain::untrusted::name;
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

/// The sentences that follow "Upgrade x to 1.2.", each with a space in front.
pub(crate) fn route(assessment: &Assessment, copy: usize) -> String {
    let through = listing(brought_in_by(assessment, copy), 3);
    let mut text =
        if through.is_empty() { through } else { format!(" It comes in through {through}.") };
    let demands = assessment.evidence.demands_of(copy);
    let Some(first) = demands.first() else { return text };
    let alike = demands.iter().filter(|demand| demand.admits == first.admits);
    text += &match (first.admits, first.by.is_some()) {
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
    };
    text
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
