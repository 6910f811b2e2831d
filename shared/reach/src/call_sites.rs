//! Lists all call sites in the project that lead to a flaw. Triage decisions and baselines refer to
//! them.

use std::collections::{BTreeMap, BTreeSet};

use domain::code::{CallSite, Link};

use crate::graph::{Graph, NodeId, Subject};
use crate::index::{FileRef, PROJECT, ProjectView, UnitId};

/// The calls that enter a package on the way to a target, and the resolved calls of project
/// functions that contain such a call. Possible calls within the project are left out, because they
/// could be almost any line. `between` are the packages that a path can pass through.
pub fn find(
    graph: &Graph,
    view: &ProjectView,
    targets: &[NodeId],
    between: &BTreeSet<UnitId>,
    only_resolved: bool,
) -> Vec<CallSite> {
    // The flag says whether the edge that is being followed backwards leads into a package.
    let mut pending: Vec<(NodeId, bool)> = targets.iter().map(|it| (*it, true)).collect();
    let mut seen = vec![[false; 2]; graph.nodes.len()];
    let (mut calls, mut imports) = (Vec::new(), Vec::new());
    while let Some((to, in_package)) = pending.pop() {
        if std::mem::replace(&mut seen[to as usize][usize::from(in_package)], true) {
            continue;
        }
        if in_package && (graph.is_hidden(to) || graph.unit_of(to) != PROJECT) {
            seen[to as usize] = [true; 2];
        }
        for &(from, edge) in
            graph.callers(to).iter().filter(|it| !only_resolved || it.1.link.is_resolved())
        {
            if seen[from as usize] == [true; 2] {
                continue;
            }
            let (unit, is_import) = (graph.unit_of(from), edge.link == Link::Import);
            let is_sure = edge.link.is_resolved() && !is_import;
            if graph.is_hidden(from) {
                pending.extend((in_package || is_sure).then_some((from, in_package)));
            } else if unit != PROJECT {
                pending.extend((in_package && between.contains(&unit)).then_some((from, true)));
            } else if in_package && is_import {
                imports.push((from, edge.line));
            } else if in_package || is_sure {
                calls.push((from, edge.line));
                pending.push((from, false));
            }
        }
    }
    describe(graph, view, if calls.is_empty() { &imports } else { &calls })
}

pub fn describe(graph: &Graph, view: &ProjectView, lines: &[(NodeId, u32)]) -> Vec<CallSite> {
    let mut files: BTreeMap<FileRef, BTreeMap<u32, &str>> = BTreeMap::new();
    for &(node, line) in lines {
        let (file, function) = match &graph.node(node).subject {
            Subject::Mention(path) => (FileRef::new(PROJECT, path), "<file>"),
            _ => match graph.path_of(node).zip(graph.definition(node)) {
                Some((path, (facts, function))) => {
                    (path.clone(), facts.function(function).name.as_str())
                }
                None => continue,
            },
        };
        // Several functions may share a line, and the order of finding them must not matter.
        let known = files.entry(file).or_default().entry(line).or_insert(function);
        *known = function.min(known);
    }
    let mut sites = Vec::new();
    for (file, lines) in files {
        let text = view.code(file.unit).and_then(|code| code.lines(&file.path));
        let code = |line: u32| text.as_ref()?.code(line);
        sites.extend(lines.into_iter().map(|(line, function)| CallSite {
            file: file.path.to_string(),
            line,
            function: function.to_owned(),
            code: code(line).unwrap_or_default(),
        }));
    }
    sites
}
