//! An inclusion-based points-to analysis that builds the call graph as it goes.
//! `docs/solver.md` is its specification.
//!
//! `frames` turns a function's statements into `constraints` on `cells`, which hold `values`. Each
//! other module applies the constraints of one subject, and `graph` is the result.

mod calls;
mod cells;
mod classes;
mod constraints;
mod escape;
mod frames;
mod graph;
mod imports;
mod items;
mod members;
mod names;
mod table;
mod values;

use std::collections::VecDeque;

use ir::Program;

pub use crate::graph::{CallGraph, Edge, Link, Node, NodeId, Problem, ProblemKind, ROOT};

use crate::calls::Calls;
use crate::cells::Cells;
use crate::classes::Classes;
use crate::constraints::{Constraint, ConstraintId};
use crate::escape::Escaped;
use crate::frames::Frames;
use crate::imports::Modules;
use crate::names::Templates;
use crate::table::Table;
use crate::values::{ValueId, Values};

/// How much a points-to set holds. What does not fit escapes, so a limit only widens.
#[derive(Clone, Copy)]
pub struct Limits {
    pub objects: u16,
    pub strings: u16,
}

impl Default for Limits {
    fn default() -> Self {
        Self { objects: 24, strings: 16 }
    }
}

pub fn solve(program: &dyn Program, limits: Limits) -> CallGraph {
    let mut solver = Solver {
        program,
        values: Values::default(),
        cells: Cells::new(limits),
        constraints: Table::default(),
        pending: VecDeque::new(),
        frames: Frames::default(),
        calls: Calls::default(),
        classes: Classes::default(),
        modules: Modules::default(),
        templates: Templates::default(),
        escaped: Escaped::default(),
        graph: graph::Builder::default(),
    };
    solver.load_builtins();
    solver.load_entries();
    solver.propagate();
    solver.graph.finish()
}

struct Solver<'p> {
    program: &'p dyn Program,
    values: Values,
    cells: Cells,
    constraints: Table<Constraint>,
    /// Constraints that have yet to see a value which was there before them.
    pending: VecDeque<(ConstraintId, ValueId)>,
    frames: Frames,
    calls: Calls,
    classes: Classes,
    modules: Modules,
    templates: Templates,
    escaped: Escaped,
    graph: graph::Builder,
}
