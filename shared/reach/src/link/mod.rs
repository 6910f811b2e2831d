//! Follows values through the facts of every loaded file, to find what calls what.
//!
//! It runs in two phases. The first follows only what names, types and tracked values prove, and
//! its edges are resolved. The second adds all that untracked values could do, and its edges are
//! possible. The second rests on one invariant: a value that flows somewhere untracked either
//! escapes, so that it counts as called, or is loose, so that its members are matched by name.

mod calls;
mod cells;
mod entries;
mod frames;
mod guesses;
mod members;
mod mentions;
mod modules;
mod rules;
mod unnamed;
mod values;

use std::collections::VecDeque;

use domain::code::{EntryKind, Link};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::cells::{CellId, Cells};
use self::rules::{Caller, Rule};
use self::values::{Kind, UNKNOWN, Value, ValueId};
use crate::facts::Pattern;
use crate::graph::{Edge, Graph, Node, NodeId, Subject};
use crate::index::{PROJECT, UnitId, World};
use crate::language::{Place, Traits};

/// How many times a rule may see a value. It bounds time and memory; reaching it is a gap.
const MAX_STEPS: u64 = 60_000_000;

/// An interned name.
type Symbol = u32;

/// A line of a running function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Site {
    node: NodeId,
    line: u32,
}

struct Linker<'w> {
    world: &'w World<'w>,
    traits: &'static Traits,
    graph: Graph,
    /// Parallel to the graph's nodes.
    frames: Vec<frames::Frame>,
    named_nodes: FxHashMap<Subject, NodeId>,
    edges: FxHashSet<(NodeId, NodeId, bool, Option<u32>)>,
    symbols: IndexSet<Box<str>, FxBuildHasher>,
    /// For each of the graph's files, the symbols of its names.
    file_symbols: Vec<Vec<Symbol>>,
    cells: Cells,
    values: Vec<Value>,
    interned: FxHashMap<Kind, ValueId>,
    /// By holder and member.
    opaque_paths: FxHashMap<(Symbol, Symbol), Symbol>,
    opaque_nodes: FxHashMap<(UnitId, Symbol), NodeId>,
    modules: Vec<modules::Module>,
    module_ids: FxHashMap<Place, u32>,
    members: members::Members,
    calls: calls::Calls,
    names: guesses::Names,
    patterns: IndexSet<Pattern, FxBuildHasher>,
    entered: FxHashSet<(ValueId, Caller)>,
    /// Frames whose steps have yet to be read.
    unread: VecDeque<NodeId>,
    /// Rules that are to see an unknown value if their cell stays empty.
    hopeful: Vec<(CellId, Rule)>,
    /// None in the second phase.
    postponed: Option<Vec<(Rule, ValueId)>>,
    texts: mentions::Texts,
    loaded_units: FxHashSet<UnitId>,
    foreign_importers: FxHashSet<UnitId>,
    steps: u64,
}

pub fn link(world: &World) -> Graph {
    let mut linker = Linker::new(world);
    linker.enter_project();
    linker.settle();

    let postponed = linker.postponed.take().unwrap_or_default();
    linker.cells.pending.extend(postponed);
    linker.read_other_files();
    linker.start_hidden_files();
    linker.settle();
    if linker.traits.reflective {
        linker.load_unnamed_packages();
        linker.settle();
    }
    tracing::debug!(
        files = linker.graph.files.len(),
        nodes = linker.graph.nodes.len(),
        steps = linker.steps,
        "linked"
    );
    linker.graph.measured()
}

impl<'w> Linker<'w> {
    fn new(world: &'w World<'w>) -> Self {
        let mut linker = Self {
            world,
            traits: world.language().traits(),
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
            names: guesses::Names::default(),
            patterns: IndexSet::default(),
            entered: FxHashSet::default(),
            unread: VecDeque::new(),
            hopeful: Vec::new(),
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

    fn is_guessing(&self) -> bool {
        self.postponed.is_none()
    }

    /// Runs until nothing changes. What concludes from an absence waits until all else is quiet.
    fn settle(&mut self) {
        loop {
            self.drain();
            if self.graph.truncated {
                return;
            }
            if !(self.inherit_deferred()
                || self.fill_blanks()
                || self.accept_offers()
                || self.follow_texts())
            {
                return;
            }
        }
    }

    fn drain(&mut self) {
        loop {
            while let Some((rule, value)) = self.cells.pending.pop_front() {
                self.steps += 1;
                if self.steps + self.cells.pending.len() as u64 > MAX_STEPS {
                    self.graph.truncated = true;
                    return;
                }
                match &mut self.postponed {
                    Some(postponed) if rule.is_guess() => postponed.push((rule, value)),
                    _ => self.apply(rule, value),
                }
            }
            for (_, value) in std::mem::take(&mut self.cells.overflow) {
                self.lose(value);
            }
            match self.unread.pop_front() {
                Some(frame) => self.read_steps(frame),
                None if self.cells.pending.is_empty() => return,
                None => {}
            }
        }
    }

    /// What turned out to hold nothing tracked could hold anything.
    fn fill_blanks(&mut self) -> bool {
        for (cell, rule) in std::mem::take(&mut self.hopeful) {
            if self.cells.values(cell).is_empty() {
                self.cells.deliver(rule, UNKNOWN);
            }
        }
        self.blank_loads();
        self.blank_results();
        !self.cells.pending.is_empty()
    }

    fn watch_hopefully(&mut self, cell: CellId, rule: Rule) {
        self.cells.watch(cell, rule);
        self.hopeful.push((cell, rule));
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
        self.frames.push(frames::Frame { is_guessed: self.is_guessing(), ..frame });
        self.graph.nodes.len() as NodeId - 1
    }

    /// The one node of something that has no variables.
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
        // In code that surely runs, a callee that only a guess brought is no more than possible.
        let doubtful =
            self.is_guessing() && !self.frames[from.node as usize].is_guessed && link.is_resolved();
        let link = if doubtful { Link::Escapes } else { link };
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
