//! The linker: a points-to analysis that builds the call graph from facts, for the languages that
//! the solver does not handle.
//!
//! A *cell* is the points-to set of a variable, a member or a collection's elements. A *constraint*
//! watches a cell and is applied to each value that enters it. A *frame* is a function with its
//! cells, and a node of the graph. A *holder* is the value that has a member.
//!
//! The first phase follows only what names, types and tracked values prove, and its edges are
//! resolved. The second adds everything that untracked values could do, and its edges are possible.
//! It relies on one invariant: when a value flows somewhere untracked, either it *escapes* and
//! counts as called, or its members are *matched by name* against every read on an unknown value.

mod calls;
mod cells;
mod constraints;
mod entries;
mod escape;
mod frames;
mod implicit_loads;
mod members;
mod mentions;
mod modules;
mod values;

use std::collections::VecDeque;

use domain::code::{EntryKind, Link};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::cells::{CellId, Cells};
use self::constraints::{Caller, Constraint};
use self::values::{Kind, UNKNOWN, Value, ValueId};
use crate::facts::Pattern;
use crate::graph::{Edge, Graph, Node, NodeId, Subject};
use crate::index::{PROJECT, ProjectView, UnitId};
use crate::language::{ImportTarget, Traits};

/// The most applications of a constraint to a value. It bounds time and memory; reaching it is a
/// gap.
const MAX_STEPS: u64 = 60_000_000;

/// An interned name.
type Symbol = u32;

/// A line in a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Site {
    node: NodeId,
    line: u32,
}

struct Linker<'w> {
    view: &'w ProjectView<'w>,
    traits: &'static Traits,
    graph: Graph,
    /// The frame of each node of the graph, by node id.
    frames: Vec<frames::Frame>,
    named_nodes: FxHashMap<Subject, NodeId>,
    edges: FxHashSet<(NodeId, NodeId, bool, Option<u32>)>,
    symbols: IndexSet<Box<str>, FxBuildHasher>,
    /// For each of the graph's files, the symbols of its names.
    file_symbols: Vec<Vec<Symbol>>,
    cells: Cells,
    values: Vec<Value>,
    interned: FxHashMap<Kind, ValueId>,
    /// The qualified name of a member of a package without source, by its holder's name and its
    /// own.
    opaque_paths: FxHashMap<(Symbol, Symbol), Symbol>,
    opaque_nodes: FxHashMap<(UnitId, Symbol), NodeId>,
    modules: Vec<modules::Module>,
    module_ids: FxHashMap<ImportTarget, u32>,
    members: members::Members,
    calls: calls::Calls,
    names: escape::Names,
    patterns: IndexSet<Pattern, FxBuildHasher>,
    entered: FxHashSet<(ValueId, Caller)>,
    /// Frames whose steps have not been turned into constraints yet.
    pending_frames: VecDeque<NodeId>,
    /// Constraints that are applied to the unknown value if their cell stays empty.
    unknown_if_empty: Vec<(CellId, Constraint)>,
    /// Work that waits for the second phase. `None` once that phase has started.
    postponed: Option<Vec<(Constraint, ValueId)>>,
    texts: mentions::Texts,
    loaded_units: FxHashSet<UnitId>,
    foreign_importers: FxHashSet<UnitId>,
    steps: u64,
}

pub fn link(view: &ProjectView) -> Graph {
    let mut linker = Linker::new(view);
    linker.enter_project();
    linker.solve();

    let postponed = linker.postponed.take().unwrap_or_default();
    linker.cells.worklist.extend(postponed);
    linker.read_other_files();
    linker.start_launched_files();
    linker.solve();
    if linker.traits.reflective {
        linker.load_implicit_packages();
        linker.solve();
    }
    tracing::debug!(
        files = linker.graph.files.len(),
        nodes = linker.graph.nodes.len(),
        steps = linker.steps,
        "linked"
    );
    linker.graph.with_summary()
}

impl<'w> Linker<'w> {
    fn new(view: &'w ProjectView<'w>) -> Self {
        let mut linker = Self {
            view,
            traits: view.language().traits(),
            graph: Graph::default(),
            frames: Vec::new(),
            named_nodes: FxHashMap::default(),
            edges: FxHashSet::default(),
            symbols: IndexSet::default(),
            file_symbols: Vec::new(),
            cells: Cells::default(),
            values: Vec::new(),
            interned: FxHashMap::default(),
            opaque_paths: FxHashMap::default(),
            opaque_nodes: FxHashMap::default(),
            modules: Vec::new(),
            module_ids: FxHashMap::default(),
            members: members::Members::default(),
            calls: calls::Calls::default(),
            names: escape::Names::default(),
            patterns: IndexSet::default(),
            entered: FxHashSet::default(),
            pending_frames: VecDeque::new(),
            unknown_if_empty: Vec::new(),
            postponed: Some(Vec::new()),
            texts: mentions::Texts::default(),
            loaded_units: FxHashSet::default(),
            foreign_importers: FxHashSet::default(),
            steps: 0,
        };
        let origin = linker.root(EntryKind::ModuleCode);
        linker.values.extend((0..4).map(|_| Value::new(Kind::Untracked, PROJECT, origin)));
        linker
    }

    fn in_second_phase(&self) -> bool {
        self.postponed.is_none()
    }

    /// Runs to a fixed point. Steps that conclude from a missing value run only when the worklist
    /// is empty.
    fn solve(&mut self) {
        loop {
            self.run_worklist();
            if self.graph.truncated {
                return;
            }
            if !(self.inherit_deferred()
                || self.fill_empty_cells()
                || self.resolve_candidate_callbacks()
                || self.follow_texts())
            {
                return;
            }
        }
    }

    fn run_worklist(&mut self) {
        loop {
            while let Some((constraint, value)) = self.cells.worklist.pop_front() {
                self.steps += 1;
                if self.steps + self.cells.worklist.len() as u64 > MAX_STEPS {
                    self.graph.truncated = true;
                    return;
                }
                match &mut self.postponed {
                    Some(postponed) if constraint.is_second_phase() => {
                        postponed.push((constraint, value))
                    }
                    _ => self.apply(constraint, value),
                }
            }
            for (_, value) in std::mem::take(&mut self.cells.overflow) {
                self.escape_overflow(value);
            }
            match self.pending_frames.pop_front() {
                Some(frame) => self.read_steps(frame),
                None if self.cells.worklist.is_empty() => return,
                None => {}
            }
        }
    }

    /// Treats cells that stayed empty as unknown. Returns whether that added work.
    fn fill_empty_cells(&mut self) -> bool {
        for (cell, constraint) in std::mem::take(&mut self.unknown_if_empty) {
            if self.cells.values(cell).is_empty() {
                self.cells.deliver(constraint, UNKNOWN);
            }
        }
        self.fill_empty_loads();
        self.fill_empty_results();
        !self.cells.worklist.is_empty()
    }

    fn watch_or_unknown(&mut self, cell: CellId, constraint: Constraint) {
        self.cells.watch(cell, constraint);
        self.unknown_if_empty.push((cell, constraint));
    }

    fn symbol(&mut self, name: &str) -> Symbol {
        self.symbols.get_index_of(name).unwrap_or_else(|| self.symbols.insert_full(name.into()).0)
            as Symbol
    }

    fn text_of(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol as usize]
    }

    fn add_node(&mut self, subject: Subject, frame: frames::Frame) -> NodeId {
        self.graph.nodes.push(Node { subject, edges: Vec::new() });
        self.frames.push(frames::Frame { from_second_phase: self.in_second_phase(), ..frame });
        self.graph.nodes.len() as NodeId - 1
    }

    /// The single node of a subject that has no variables, created on first use.
    fn named_node(&mut self, subject: Subject) -> NodeId {
        let known = self.named_nodes.get(&subject).copied();
        let node =
            known.unwrap_or_else(|| self.add_node(subject.clone(), frames::Frame::default()));
        self.named_nodes.insert(subject, node);
        node
    }

    fn root(&mut self, kind: EntryKind) -> Site {
        Site { node: self.named_node(Subject::Root(kind)), line: 0 }
    }

    fn edge(&mut self, from: Site, to: NodeId, link: Link) {
        // A call from a first-phase frame whose callee was found only in the second phase is only
        // possible.
        let is_only_possible = self.in_second_phase()
            && !self.frames[from.node as usize].from_second_phase
            && link.is_resolved();
        let link = if is_only_possible { Link::Escapes } else { link };
        let is_call = link.is_resolved() && link != Link::Import;
        // Each line of the project that can be a call site has an edge of its own.
        let is_site = self.graph.unit_of(from.node) == PROJECT
            && (is_call || (link != Link::Import && self.graph.unit_of(to) != PROJECT));
        if from.node != to
            && self.edges.insert((from.node, to, is_call, is_site.then_some(from.line)))
        {
            self.graph.nodes[from.node as usize].edges.push(Edge { to, link, line: from.line });
        }
    }
}
