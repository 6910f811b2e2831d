//! Finds the nodes of a call graph that may hold a flaw.

use std::cell::LazyCell;

use domain::flaw::Condition;
use flaws::{Named, Place, Record, Scope};
use rustc_hash::FxHashMap;
use source::paths;

use super::conditions::{ConditionStates, Holds};
use crate::facts::{FunctionKind, MODULE_BODY};
use crate::graph::{Graph, NodeId, Subject};

/// How certain it is that a node holds the flaw, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// The top level of a package whose flaw could not be located, or any minified code.
    Loaded,
    /// Any other code of a package whose flaw could not be located.
    Unplaced,
    /// A place that prevents "not affected" but proves nothing.
    Possible,
    /// A proving place.
    Certain,
}

/// The nodes that may hold the flaw, each with its confidence and the place that it matches.
pub struct FlawNodes<'r> {
    nodes: Vec<(NodeId, Confidence, Option<&'r Place>)>,
    conditions: ConditionStates<'r>,
}

/// A record's places, indexed for matching against nodes.
#[derive(Default)]
struct Lookup<'r> {
    /// Places that are a class, a value or a whole file, by file.
    in_files: FxHashMap<&'r str, Vec<&'r Place>>,
    /// Places that are functions, by file, line and name.
    functions: FxHashMap<(&'r str, u32, &'r str), Vec<&'r Place>>,
    folders: FxHashMap<&'r str, &'r Place>,
    /// Places in code without source, by the last part of the name.
    unread: FxHashMap<&'r str, Vec<(&'r Named, bool, &'r Place)>>,
}

impl<'r> FlawNodes<'r> {
    pub fn among(candidates: &[NodeId], record: &'r Record, graph: &Graph) -> Self {
        let (lookup, mut conditions, mut nodes) =
            (Lookup::of(record, graph, candidates), ConditionStates::default(), Vec::new());
        for &node in candidates {
            let level = |place: &'r Place| match conditions.check(place, graph, node) {
                Holds::No => None,
                Holds::Perhaps if place.proves => Some((Confidence::Certain, Some(place))),
                Holds::Perhaps | Holds::Unconfirmed => Some((Confidence::Possible, Some(place))),
            };
            let placed =
                lookup.places(graph, node).into_iter().filter_map(level).max_by_key(|it| it.0);
            let found =
                placed.or_else(|| Some((confidence_outside_places(record, graph, node)?, None)));
            nodes.extend(found.map(|(level, place)| (node, level, place)));
        }
        Self { nodes, conditions }
    }

    pub fn at_least(&self, least: Confidence) -> Vec<NodeId> {
        self.nodes.iter().filter(|(_, level, _)| *level >= least).map(|(node, ..)| *node).collect()
    }

    pub fn nodes_at(&self, place: &Place) -> impl Iterator<Item = NodeId> {
        self.nodes
            .iter()
            .filter(move |it| it.2.is_some_and(|it| std::ptr::eq(it, place)))
            .map(|it| it.0)
    }

    pub fn place_of(&self, node: NodeId) -> Option<&'r Place> {
        self.nodes.iter().find(|it| it.0 == node)?.2
    }

    /// The conditions of the place that a path ends at. With no path, the refuted conditions.
    pub fn conditions(&self, end: Option<NodeId>) -> Vec<Condition> {
        match end {
            Some(node) => self.place_of(node).map(|it| self.conditions.of(it)).unwrap_or_default(),
            None => self.conditions.refuted(),
        }
    }
}

/// The confidence for a node that matches no place.
fn confidence_outside_places(record: &Record, graph: &Graph, node: NodeId) -> Option<Confidence> {
    if record.unplaced.is_none() {
        // Mangled names cannot be compared.
        return graph.is_minified(node).then_some(Confidence::Loaded);
    }
    let is_code = match &graph.node(node).subject {
        Subject::Opaque { name, .. } => !name.is_empty(),
        _ => graph
            .definition(node)
            .is_some_and(|(facts, it)| facts.function(it).kind != FunctionKind::Module),
    };
    Some(if is_code { Confidence::Unplaced } else { Confidence::Loaded })
}

impl<'r> Lookup<'r> {
    fn of(record: &'r Record, graph: &Graph, candidates: &[NodeId]) -> Self {
        let (mut lookup, users) =
            (Self::default(), LazyCell::new(|| graph.files_using(candidates)));
        let is_read = |name: &str| {
            graph.project_reads(name) || users.iter().any(|it| it.names.iter().any(|it| it == name))
        };
        for place in &record.places {
            let file = place.file.as_deref().unwrap_or_default();
            let in_file = lookup.in_files.entry(file).or_default();
            match &place.scope {
                Scope::Functions(keys) => {
                    keys.iter().for_each(|it| {
                        lookup.functions.entry((file, it.line, &it.name)).or_default().push(place)
                    });
                }
                Scope::Value if !is_read(short_name(place)) => {}
                Scope::Instances | Scope::Value | Scope::File => in_file.push(place),
                Scope::Folder(folder) => _ = lookup.folders.insert(folder, place),
                Scope::Unread { named, is_exact } => {
                    lookup.unread.entry(named.last()).or_default().push((named, *is_exact, place));
                }
                Scope::NotBuiltIn => {}
            }
        }
        lookup
    }

    fn places(&self, graph: &Graph, node: NodeId) -> Vec<&'r Place> {
        let path = graph.path_of(node).map_or("", |it| &it.path);
        let (in_file, folder) = (self.in_files.get(path), self.folders.get(paths::parent(path)));
        let in_file_with = |test: &dyn Fn(&Place) -> bool| -> Vec<&'r Place> {
            in_file.into_iter().flatten().copied().filter(|place| test(place)).collect()
        };
        match &graph.node(node).subject {
            Subject::Opaque { name, .. } => {
                let named = self.unread.get(flaws::parts(name).next_back().unwrap_or_default());
                let fitting = named
                    .into_iter()
                    .flatten()
                    .filter(|(it, is_exact, _)| it.fits(name, *is_exact));
                fitting.map(|(.., place)| *place).collect()
            }
            Subject::Instances { class, .. } => {
                in_file_with(&|it| matches!(it.scope, Scope::Instances) && short_name(it) == class)
            }
            _ if in_file.is_none() && folder.is_none() => Vec::new(),
            _ => {
                let Some((facts, id)) = graph.definition(node) else { return Vec::new() };
                let (function, mut places) = (facts.function(id), Vec::new());
                places.extend(
                    self.functions
                        .get(&(path, function.line, &function.name))
                        .into_iter()
                        .flatten(),
                );
                if id == MODULE_BODY {
                    places.extend(in_file_with(&|it| matches!(it.scope, Scope::Value)));
                } else if function.kind != FunctionKind::Module {
                    places.extend(
                        in_file_with(&|it| matches!(it.scope, Scope::File)).iter().chain(folder),
                    );
                }
                places
            }
        }
    }
}

fn short_name(place: &Place) -> &str {
    place.name.rsplit('.').next().unwrap_or_default()
}
