//! An inclusion-based points-to analysis that builds the call graph as it goes. `docs/solver.md` is
//! its specification.
//!
//! `frames` and `statements` turn a function into `constraints` on `cells`, which hold abstract
//! `values`. `rules` dispatches each constraint to the module that applies it, and `graph` is the
//! result.
//!
//! A *cell* is the points-to set of a variable, a field or an item. A *frame* is a function in one
//! calling context, and a *site* is a statement in a frame. A *model* is a hand-written stand-in
//! for a part of the platform. A value *escapes* when it is no longer tracked, and an object is
//! *opened* when all its members escape too. A *holder* is a class or prototype that provides a
//! member, and a *listing* is an enumeration of an object's member names.
//!
//! The first phase follows the flows that surely exist. The second adds those that only may exist.

mod budget;
mod calls;
mod cells;
mod chunked_vec;
mod classes;
mod constants;
mod constraints;
mod copies;
mod entries;
mod escape;
mod frames;
mod graph;
mod imports;
mod inheritors;
mod interner;
mod items;
mod names;
mod objects;
mod patterns;
mod prototypes;
mod rules;
mod statements;
mod unknown;
mod values;

use std::collections::VecDeque;

use ir::{ObjectModel, Program};

pub use crate::budget::Limits;
pub use crate::constants::{Argument, Arguments, Constants, Lines};
pub use crate::graph::{CallGraph, Edge, Link, Node, NodeId, ROOT, UnresolvedImport};
pub use crate::prototypes::protocols::IMPLICIT_METHODS;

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
        worklist: VecDeque::new(),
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
    solver.start_second_phase();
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
    /// Constraints that have yet to be applied to a value which was in their cell before them.
    worklist: VecDeque<(ConstraintId, ValueId)>,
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
