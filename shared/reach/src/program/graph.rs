//! Converts the solver's call graph, replacing module ids by files and packages.

use std::collections::BTreeMap;

use domain::code::{EntryKind, Link};
use ir::ModuleId;
use rustc_hash::FxHashMap;
use solver::CallGraph;

use super::{EntryAction, Program, handlers};
use crate::graph::{Edge, Graph, LoweredFile, Node, Subject};
use crate::index::{FileRef, PROJECT};
use crate::language::ImportTarget;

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
            solver::Node::Instances { module, class, line } => {
                let file = files.get(module).copied().flatten();
                file.map_or(Subject::Platform, |file| Subject::Instances {
                    file,
                    class: class.clone(),
                    line: *line,
                })
            }
            solver::Node::Opaque { module, name } => match program.target(*module) {
                ImportTarget::Opaque { unit, .. } | ImportTarget::File(FileRef { unit, .. }) => {
                    Subject::Opaque { unit, name: name.clone() }
                }
                _ => Subject::Platform,
            },
            solver::Node::Entry(entry) => program.starts[*entry]
                .at
                .clone()
                .map_or(Subject::Junction, |(file, _)| Subject::Mention(file)),
            solver::Node::Root | solver::Node::Junction => Subject::Junction,
        };
        let named_at = if let solver::Node::Entry(entry) = node {
            program.starts[*entry].at.as_ref()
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
    let mentions = program.view.mentions().iter();
    graph.unreadable.extend(mentions.filter_map(|(path, it)| {
        Some((FileRef::new(PROJECT, path), it.as_ref().err()?.to_string()))
    }));
    graph.constants = solved.constants;
    graph.with_summary()
}

fn add_file(program: &Program, module: ModuleId, graph: &mut Graph) -> Option<u32> {
    let ImportTarget::File(path) = program.target(module) else { return None };
    let (code, module) = (program.view.code(path.unit)?, program.view.lowered(&path)?);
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

/// Replaces the solver's single root by one root for each kind of entry point.
fn add_roots(program: &Program, solved: &CallGraph, graph: &mut Graph) {
    let mut roots: BTreeMap<EntryKind, Vec<Edge>> = BTreeMap::new();
    for edge in std::mem::take(&mut graph.nodes[solver::ROOT as usize].edges) {
        if let solver::Node::Entry(entry) = solved.nodes[edge.to as usize] {
            let start = &program.starts[entry];
            if start.kind == EntryKind::Handler && start.at.is_none() {
                // Loading the module that holds a handler is no part of handling a request.
                let loads = |it: &mut Edge| {
                    matches!(
                        solved.nodes[it.to as usize],
                        solver::Node::Function { function: ir::MODULE_BODY, .. }
                    )
                };
                let loaded = graph.nodes[edge.to as usize].edges.extract_if(.., loads);
                roots.entry(EntryKind::ModuleCode).or_default().extend(loaded);
            }
            let is_command = start.at.is_some() && matches!(start.action, EntryAction::Run(_));
            roots
                .entry(start.kind)
                .or_default()
                .push(Edge { link: if is_command { Link::Computed } else { edge.link }, ..edge });
        }
    }
    for handler in handlers::find(solved, graph) {
        let edge = Edge { to: handler.node, link: Link::Framework, line: 1 };
        roots.entry(EntryKind::Handler).or_default().push(edge);
        graph.behind_login.extend(handler.needs_login.then_some(handler.node));
    }
    graph.nodes.extend(
        roots.into_iter().map(|(kind, edges)| Node { subject: Subject::Root(kind), edges }),
    );
}
