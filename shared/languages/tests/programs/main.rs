//! Small programs through lowering and the solver.

#![allow(clippy::unwrap_used)]

mod cases;
mod generated;
mod program;

use std::collections::BTreeMap;

use solver::{Limits, Node};

use program::{Files, Language, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Unreachable,
    Possible,
    Resolved,
}

#[derive(Debug, PartialEq)]
struct Analysis {
    /// By file, line and name, the functions that can be reached.
    functions: BTreeMap<(String, u32, String), Reach>,
    /// What could not be read or imported.
    problems: Vec<String>,
}

fn analyse(language: Language, files: &Files, limits: Limits) -> Analysis {
    let program = Program::new(language, files);
    let graph = solver::solve(&program, limits);
    let resolved = graph.shortest_paths(|edge| edge.link.is_resolved());
    let possible = graph.shortest_paths(|_| true);
    let mut functions = BTreeMap::new();
    for (id, node) in graph.nodes.iter().enumerate() {
        let Node::Function { module, function } = *node else { continue };
        assert!(possible[id].is_some(), "{node:?} has no path");
        let Some((path, code)) = program.file(module) else { continue };
        let function = code.function(function);
        let reach = if resolved[id].is_some() { Reach::Resolved } else { Reach::Possible };
        let known = functions.entry((path, function.line, function.name.clone())).or_insert(reach);
        *known = reach.max(*known);
    }
    let unreadable = graph.unreadable.into_iter().map(|(_, cause)| cause);
    let unresolved =
        graph.unresolved.iter().map(|it| format!("{} {}", it.specifier, it.is_optional));
    Analysis { functions, problems: unreadable.chain(unresolved).collect() }
}
