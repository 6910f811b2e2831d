//! The solver's graph, with files and packages in place of its modules.

use std::sync::LazyLock;

use domain::code::{EntryKind, Link};
use ir::ModuleId;
use regex::Regex;
use rustc_hash::FxHashMap;
use solver::CallGraph;

use super::Program;
use crate::graph::{Edge, Graph, LoweredFile, Node, NodeId, Subject};
use crate::index::{FileRef, PROJECT};
use crate::language::Place;

/// A line that gives a function to a framework as a route, a task or a command. It only says what
/// a path starts with: the solver has shown that the function is called.
static REGISTERS: LazyLock<Regex> = LazyLock::new(|| {
    crate::regex(
        r"(?i)[@.](route|get|post|put|patch|delete|head|options|all|use|websocket|api_route|api_view|action|command|group|task|shared_task|receiver|errorhandler|exception_handler|middleware|\w+_request|query|mutation|cron)\b",
    )
});

pub fn convert(program: &Program, solved: CallGraph) -> Graph {
    let mut graph = Graph::default();
    let mut files: FxHashMap<ModuleId, Option<u32>> = FxHashMap::default();
    for (id, node) in (0..).zip(&solved.nodes) {
        let subject = match node {
            solver::Node::Function { module, function } => {
                let file =
                    *files.entry(*module).or_insert_with(|| add_file(program, *module, &mut graph));
                file.map_or(Subject::Platform, |file| Subject::Lowered {
                    file,
                    function: *function,
                })
            }
            solver::Node::Opaque { module, name } => match program.place(*module) {
                Place::Opaque { unit, .. } | Place::File(FileRef { unit, .. }) => {
                    Subject::Opaque { unit, name: name.clone() }
                }
                _ => Subject::Platform,
            },
            solver::Node::Entry(place) => program.starts[*place]
                .at
                .clone()
                .map_or(Subject::Junction, |(file, _)| Subject::Mention(file)),
            solver::Node::Root | solver::Node::Junction => Subject::Junction,
        };
        let named_at = if let solver::Node::Entry(place) = node {
            program.starts[*place].at.as_ref()
        } else {
            None
        };
        let edge = |it: &solver::Edge| Edge {
            to: it.to,
            link: link(it.link),
            line: named_at.map_or(it.line, |at| at.1),
        };
        graph.nodes.push(Node { subject, edges: solved.edges_from(id).iter().map(edge).collect() });
    }
    add_roots(program, &solved, &mut graph);
    for (module, cause) in solved.unreadable {
        graph.unreadable.push((program.importer(module), cause));
    }
    let mentions = program.world.mentions().iter();
    graph.unreadable.extend(mentions.filter_map(|(path, it)| {
        Some((FileRef::new(PROJECT, path), it.as_ref().err()?.to_string()))
    }));
    graph.measured()
}

fn add_file(program: &Program, module: ModuleId, graph: &mut Graph) -> Option<u32> {
    let Place::File(path) = program.place(module) else { return None };
    let (code, module) = (program.world.code(path.unit)?, program.world.lowered(&path)?);
    graph.lowered.push(LoweredFile::new(path, code, module));
    Some(graph.lowered.len() as u32 - 1)
}

fn link(link: solver::Link) -> Link {
    match link {
        solver::Link::Call => Link::Call,
        solver::Link::Import => Link::Import,
        solver::Link::Callback => Link::Callback,
        solver::Link::Handler => Link::Framework,
        solver::Link::Implicit => Link::Special,
        solver::Link::Computed => Link::Computed,
        solver::Link::SameName => Link::SameName,
        solver::Link::Escaped => Link::Escapes,
    }
}

/// A root for each kind of entry takes the place of the solver's one.
fn add_roots(program: &Program, solved: &CallGraph, graph: &mut Graph) {
    let mut roots: std::collections::BTreeMap<EntryKind, Vec<Edge>> = Default::default();
    for edge in std::mem::take(&mut graph.nodes[solver::ROOT as usize].edges) {
        if let solver::Node::Entry(place) = solved.nodes[edge.to as usize] {
            let start = &program.starts[place];
            let is_command = start.at.is_some() && matches!(start.what, super::Use::Run(_));
            roots
                .entry(start.kind)
                .or_default()
                .push(Edge { link: if is_command { Link::Computed } else { edge.link }, ..edge });
        }
    }
    let handler = |to| Edge { to, link: Link::Framework, line: 1 };
    roots.insert(
        EntryKind::Handler,
        [
            roots.get(&EntryKind::Handler).cloned().unwrap_or_default(),
            handlers(solved, graph).map(handler).collect(),
        ]
        .concat(),
    );
    graph.nodes.extend(
        roots.into_iter().map(|(kind, edges)| Node { subject: Subject::Root(kind), edges }),
    );
}

/// The project's functions that are surely registered.
fn handlers<'g>(solved: &'g CallGraph, graph: &'g Graph) -> impl Iterator<Item = NodeId> + 'g {
    let reached = solved.shortest_paths(|edge| edge.link.is_resolved());
    let own = |node: NodeId| match graph.node(node).subject {
        Subject::Lowered { file, .. } => {
            Some(&graph.lowered[file as usize]).filter(|it| it.path.unit == PROJECT)
        }
        _ => None,
    };
    let mut lines: FxHashMap<&FileRef, Vec<bool>> = FxHashMap::default();
    let is_registered = move |edge: &&solver::Edge| {
        let is_handed = matches!(edge.link, solver::Link::Callback | solver::Link::Handler);
        let Some(file) = own(edge.from).filter(|_| {
            is_handed && own(edge.to).is_some() && reached[edge.from as usize].is_some()
        }) else {
            return false;
        };
        let lines = lines
            .entry(&file.path)
            .or_insert_with(|| file.text().lines().map(|it| REGISTERS.is_match(it)).collect());
        edge.link == solver::Link::Handler || lines.get(edge.line as usize - 1) == Some(&true)
    };
    solved.edges.iter().filter(is_registered).map(|edge| edge.to)
}
