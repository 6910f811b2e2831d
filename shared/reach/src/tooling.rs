//! Decides whether the project's tooling scripts affect the result for a development package. If
//! they do not, the graph that includes them is reused, and no second graph is built.

use std::collections::BTreeSet;

use domain::code::{CodeEvidence, Reach};
use rustc_hash::FxHashSet;

use crate::graph::{Graph, NodeId};
use crate::index::{Owners, PROJECT, UnitId};

/// Whether the evidence may differ without the tooling. `declared` are the package and its
/// dependants.
pub fn may_affect(
    evidence: &CodeEvidence,
    graph: &Graph,
    owners: &Owners,
    declared: &BTreeSet<UnitId>,
) -> bool {
    if evidence.reach == Reach::NoPath && evidence.gaps.is_empty() {
        return false;
    }
    let hops = evidence.reach.path().into_iter().flat_map(|path| &path.hops);
    let files = hops.filter(|hop| hop.package.is_none()).filter_map(|hop| hop.file.as_ref());
    let mut named = files.chain(evidence.gaps.iter().map(|gap| &gap.subject));
    named.any(|file| owners.excludes_as_tooling(file)) || enters(graph, owners, declared)
}

/// Whether a tooling script uses one of the packages, directly or through the project's other code.
fn enters(graph: &Graph, owners: &Owners, packages: &BTreeSet<UnitId>) -> bool {
    let is_script = |node: &NodeId| {
        graph
            .path_of(*node)
            .is_some_and(|it| it.unit == PROJECT && owners.excludes_as_tooling(&it.path))
    };
    let mut pending: Vec<NodeId> = graph.ids().filter(is_script).collect();
    let mut seen: FxHashSet<NodeId> = pending.iter().copied().collect();
    while let Some(node) = pending.pop() {
        for edge in &graph.node(node).edges {
            let unit = graph.unit_of(edge.to);
            if packages.contains(&unit) {
                return true;
            } else if unit == PROJECT && edge.link.is_resolved() && seen.insert(edge.to) {
                pending.push(edge.to);
            }
        }
    }
    false
}
