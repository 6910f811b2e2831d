//! Python programs through lowering and the solver.

#![allow(clippy::unwrap_used)]

mod cases;
mod generated;

use std::collections::BTreeMap;
use std::io;

use agentyzer_languages::python::Environment;
use ir::{PROJECT, Program};
use solver::{Limits, Link, Problem};

/// The project's one file. Any other is a package's.
const APP: &str = "app.py";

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
    problems: Vec<Problem>,
}

fn analyse(files: &[(String, String)], limits: Limits) -> Analysis {
    let read = |_, path: &str| {
        let file = files.iter().find(|(name, _)| name == path);
        file.map(|(_, text)| text.clone()).ok_or(io::ErrorKind::NotFound.into())
    };
    let mut environment = Environment::new(read);
    for (path, _) in files {
        let module = environment.add_file(if path == APP { PROJECT } else { 1 }, path).unwrap();
        if path == APP {
            environment.add_entry(module, false);
        }
    }
    let graph = solver::solve(&environment, limits);
    let resolved = graph.shortest_paths(|edge| edge.link == Link::Resolved);
    let possible = graph.shortest_paths(|_| true);
    let mut functions = BTreeMap::new();
    for (id, node) in graph.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, (*node)?))) {
        assert!(possible[id].is_some(), "{node:?} has no path");
        let Some((_, path)) = environment.file(node.module) else { continue };
        let Ok(code) = environment.source(node.module).code else { continue };
        let (function, reach) = (
            code.function(node.function),
            if resolved[id].is_some() { Reach::Resolved } else { Reach::Possible },
        );
        let known = functions
            .entry((path.to_owned(), function.line, function.name.clone()))
            .or_insert(reach);
        *known = reach.max(*known);
    }
    Analysis { functions, problems: graph.problems }
}
