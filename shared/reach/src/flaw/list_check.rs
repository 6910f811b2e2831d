//! Compares the places that are derived for a flaw with the functions that its advisory lists.

use domain::code::Link;
use domain::flaw::{CheckedFunction, ListCheck};
use flaws::{Place, Record, Scope};
use source::paths;

use super::{Confidence, FlawNodes};
use crate::graph::{Edge, Graph, NodeId, Subject};
use crate::index::PROJECT;

/// `graph` is the call graph of the release itself, analysed as a project.
pub fn compare(listed: &Record, derived: &Record, graph: &Graph) -> ListCheck {
    let own: Vec<NodeId> = graph.ids().filter(|id| graph.unit_of(*id) == PROJECT).collect();
    let (of_list, of_fix) =
        (FlawNodes::among(&own, listed, graph), FlawNodes::among(&own, derived, graph));
    // A possible call prevents "not affected", but only a resolved call proves "affected".
    let may_call = |edge: &Edge| edge.link != Link::Import;
    let is_call = |edge: &Edge| edge.link.is_resolved() && may_call(edge);
    let callers = closure(graph, of_fix.at_least(Confidence::Possible), |node| {
        graph
            .callers(node)
            .iter()
            .filter(|(_, edge)| may_call(edge))
            .map(|(from, _)| *from)
            .collect()
    });
    let callees = closure(graph, of_list.at_least(Confidence::Certain), |node| {
        graph.node(node).edges.iter().filter(|edge| is_call(edge)).map(|edge| edge.to).collect()
    });
    let check = |place: &Place,
                 flaw_nodes: &FlawNodes,
                 reached: &[bool],
                 others: &mut dyn Iterator<Item = &Place>| CheckedFunction {
        name: place.name.clone(),
        file: place.file.clone().unwrap_or_default(),
        agrees: others.filter(|it| covers(it, place)).count() > 0
            || flaw_nodes.nodes_at(place).any(|node| reached[node as usize]),
    };
    let proving = |record: &Record| -> Vec<usize> {
        (0..record.places.len())
            .filter(|at| record.places[*at].proves && record.places[*at].file.is_some())
            .collect()
    };
    let is_listed = |it: &&Place| it.proves;
    ListCheck {
        listed: proving(listed)
            .into_iter()
            .map(|at| check(&listed.places[at], &of_list, &callers, &mut derived.places.iter()))
            .collect(),
        proving: proving(derived)
            .into_iter()
            .map(|at| {
                check(
                    &derived.places[at],
                    &of_fix,
                    &callees,
                    &mut listed.places.iter().filter(is_listed),
                )
            })
            .collect(),
    }
}

fn covers(one: &Place, other: &Place) -> bool {
    match &one.scope {
        Scope::File => one.file == other.file,
        Scope::Folder(folder) => other.file.as_deref().map(paths::parent) == Some(folder),
        _ => (&one.file, &one.name) == (&other.file, &other.name),
    }
}

fn closure(
    graph: &Graph,
    mut pending: Vec<NodeId>,
    next: impl Fn(NodeId) -> Vec<NodeId>,
) -> Vec<bool> {
    let mut seen = vec![false; graph.nodes.len()];
    while let Some(node) = pending.pop() {
        let is_root = matches!(graph.node(node).subject, Subject::Root(_));
        if !is_root && !std::mem::replace(&mut seen[node as usize], true) {
            pending.extend(next(node));
        }
    }
    seen
}
