//! An inclusion-based points-to analysis that builds the call graph as it goes.
//! `docs/solver.md` is its specification.
//!
//! `frames` turns a function's statements into `constraints` on `cells`, which hold `values`. Each
//! other module applies the constraints of one subject, and `graph` is the result.

mod budget;
mod calls;
mod cells;
mod chunks;
mod classes;
mod constants;
mod constraints;
mod copies;
mod entries;
mod escape;
mod frames;
mod graph;
mod heirs;
mod imports;
mod items;
mod names;
mod objects;
mod patterns;
mod prototypes;
mod rules;
mod statements;
mod table;
mod unknown;
mod values;

use std::collections::VecDeque;

use ir::{ObjectModel, Program};

pub use crate::budget::Limits;
pub use crate::constants::{Argument, Arguments, Constants, Lines};
pub use crate::graph::{CallGraph, Edge, Link, Node, NodeId, ROOT, UnresolvedImport};

use crate::budget::Budget;
use crate::calls::Calls;
use crate::cells::Cells;
use crate::constraints::{ConstraintId, Constraints};
use crate::escape::Escaped;
use crate::frames::Frames;
use crate::imports::Modules;
use crate::names::Templates;
use crate::objects::Objects;
use crate::unknown::Unknown;
use crate::values::{ValueId, Values};

pub fn solve(program: &dyn Program, limits: Limits) -> CallGraph {
    let mut solver = Solver {
        program,
        budget: Budget::new(limits),
        values: Values::default(),
        cells: Cells::default(),
        constraints: Constraints::default(),
        pending: VecDeque::new(),
        frames: Frames::default(),
        calls: Calls::default(),
        objects: Objects::default(),
        unknown: Unknown::default(),
        object_model: program.object_model(),
        modules: Modules::default(),
        templates: Templates::default(),
        escaped: Escaped::default(),
        graph: graph::Builder::default(),
    };
    solver.load_builtins();
    solver.use_protocol_members();
    let entries = program.entries();
    solver.load_entries(&entries, true);
    solver.propagate();
    solver.widen();
    solver.load_entries(&entries, false);
    solver.propagate();
    solver.link_instances_to_bases();
    solver.frames.list_refuted(&mut solver.graph.constants);
    solver.graph.finish()
}

struct Solver<'p> {
    program: &'p dyn Program,
    budget: Budget,
    values: Values,
    cells: Cells,
    constraints: Constraints,
    /// Constraints that have yet to see a value which was there before them.
    pending: VecDeque<(ConstraintId, ValueId)>,
    frames: Frames,
    calls: Calls,
    objects: Objects,
    unknown: Unknown,
    object_model: ObjectModel,
    modules: Modules,
    templates: Templates,
    escaped: Escaped,
    graph: graph::Builder,
}
