//! All the project's lines that lead to a flaw. A decision and a baseline are about these.

use std::collections::BTreeMap;

use domain::code::{CallSite, Link};

use crate::graph::{Graph, NodeId, Subject};
use crate::index::{FileRef, PROJECT, World};
use crate::search::shortened;

/// Those that enter a package on the way to a target, and those that surely call the project's
/// functions with such a line. A possible call within the project could be almost any line.
pub fn find(graph: &Graph, world: &World, targets: &[NodeId]) -> Vec<CallSite> {
    let mut seen = vec![false; graph.nodes.len()];
    targets.iter().for_each(|target| seen[*target as usize] = true);
    let (mut pending, mut calls, mut imports) = (targets.to_vec(), Vec::new(), Vec::new());
    while let Some(to) = pending.pop() {
        let in_package = graph.unit_of(to) != PROJECT;
        for &(from, edge) in graph.callers(to) {
            let from_project = graph.unit_of(from) == PROJECT;
            let is_import = edge.link == Link::Import;
            let is_followed = match (from_project, in_package) {
                (true, true) if is_import => {
                    imports.push((from, edge.line));
                    false
                }
                (true, false) => edge.link.is_resolved() && !is_import,
                (_, in_package) => in_package,
            };
            calls.extend((is_followed && from_project).then_some((from, edge.line)));
            if is_followed && !std::mem::replace(&mut seen[from as usize], true) {
                pending.push(from);
            }
        }
    }
    describe(graph, world, if calls.is_empty() { &imports } else { &calls })
}

fn describe(graph: &Graph, world: &World, lines: &[(NodeId, u32)]) -> Vec<CallSite> {
    let mut files: BTreeMap<FileRef, BTreeMap<u32, &str>> = BTreeMap::new();
    for &(node, line) in lines {
        let (file, function) = match &graph.node(node).subject {
            Subject::Function { file, function } => {
                let (path, facts) = graph.file(*file);
                (path.clone(), facts.function(*function).name.as_str())
            }
            Subject::Mention(path) => (FileRef::new(PROJECT, path), "<file>"),
            Subject::Root(_) | Subject::Opaque { .. } => continue,
        };
        // Several functions may share a line, and the order of finding them must not matter.
        let known = files.entry(file).or_default().entry(line).or_insert(function);
        *known = function.min(known);
    }
    let mut sites = Vec::new();
    for (file, lines) in files {
        let is_text = world.language().compiled(&file.path).is_none();
        let text =
            is_text.then(|| world.tree().read_text(&file.path).ok()).flatten().unwrap_or_default();
        let text: Vec<&str> = text.lines().collect();
        let code = |line: u32| {
            text.get((line as usize).checked_sub(1)?).map(|it| shortened(it.trim_start()))
        };
        sites.extend(lines.into_iter().map(|(line, function)| CallSite {
            file: file.path.to_string(),
            line,
            function: function.to_owned(),
            code: code(line).unwrap_or_default(),
        }));
    }
    sites
}
