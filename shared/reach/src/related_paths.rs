//! Paths that explain a result: those from other kinds of entry point, and for a flaw that is not
//! reached, the one that comes closest.

use std::collections::BTreeSet;

use domain::code::{CallPath, EntryKind, Hop};
use flaws::Place;
use source::paths;

use crate::graph::{Graph, NodeId};
use crate::index::{ProjectView, UnitId};
use crate::search::{self, Path};

/// The best path to a target from each kind of entry point other than that of `shown`.
pub fn from_other_entries(
    graph: &Graph,
    view: &ProjectView,
    shown: &CallPath,
    targets: &[NodeId],
) -> Vec<CallPath> {
    let kinds = graph.summary.entry_kinds.iter().filter(|kind| **kind != shown.entry);
    let paths = kinds.filter_map(|kind| search::possible_from(graph, *kind, targets));
    let place = |hop: &Hop| (hop.file.clone(), hop.function.clone());
    // A path that starts on the shown one only repeats its end.
    let mut starts: BTreeSet<_> = shown.hops.iter().map(place).collect();
    // So does a launch command that starts the shown path.
    let only_launches = |path: &CallPath| {
        let launched = path.hops.get(1).filter(|_| path.entry == EntryKind::Configured);
        launched.is_some_and(|it| shown.hops.first().map(place) == Some(place(it)))
    };
    let paths = paths.map(|path| brief(&path, graph, view)).filter(|it| !only_launches(it));
    // A path that starts in a package shows nothing of the project.
    paths
        .filter(|it| {
            it.hops.first().is_some_and(|it| it.package.is_none() && starts.insert(place(it)))
        })
        .collect()
}

/// The path to the reachable function that is closest to a place: in its file, or else in its
/// folder, or else anywhere in the package.
pub fn nearest_in_package(
    graph: &Graph,
    view: &ProjectView,
    unit: UnitId,
    places: &[Place],
) -> Option<CallPath> {
    let proving = places.iter().filter(|it| it.proves);
    let located: Vec<(&str, u32)> =
        proving.chain(places).filter_map(|it| it.file.as_deref().zip(it.line)).take(8).collect();
    let distance = |node: NodeId| {
        let (file, (name, line)) = (&*graph.path_of(node)?.path, graph.name_of(node)?);
        let to = |(flawed, at): &(&str, u32)| match file == *flawed {
            true => (0, at.abs_diff(line)),
            false => (1 + u8::from(paths::parent(file) != paths::parent(flawed)), 0),
        };
        // Top-level code runs whenever its file is loaded, so it says least.
        Some((name.starts_with('<'), located.iter().map(to).min()))
    };
    let ranked: Vec<_> = graph
        .summary
        .units
        .get(&unit)?
        .iter()
        .filter_map(|it| Some((distance(*it)?, *it)))
        .collect();
    let least = ranked.iter().map(|it| it.0).min()?;
    let closest: Vec<NodeId> = ranked.iter().filter(|it| it.0 == least).map(|it| it.1).collect();
    Some(brief(&search::possible(graph, &closest)?, graph, view))
}

/// For a package that is not loaded: the path into a dependant, preferably one that declares it.
pub fn nearest_in_dependant(
    graph: &Graph,
    view: &ProjectView,
    unit: UnitId,
    dependants: &BTreeSet<UnitId>,
) -> Option<CallPath> {
    let loaded = dependants.iter().filter_map(|it| Some((*it, graph.summary.units.get(it)?)));
    let (_, nodes) = loaded.min_by_key(|(dependant, _)| !view.declares(*dependant, unit))?;
    Some(brief(&search::possible(graph, nodes)?, graph, view))
}

/// Without excerpts, which make up most of a path's size.
fn brief(path: &Path, graph: &Graph, view: &ProjectView) -> CallPath {
    let CallPath { entry, hops } = path.describe(graph, view);
    CallPath { entry, hops: hops.into_iter().map(|hop| Hop { excerpt: None, ..hop }).collect() }
}
