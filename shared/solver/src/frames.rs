//! A frame is a function in one context. Entering it turns its statements into constraints.

use std::collections::VecDeque;
use std::sync::Arc;

use ir::{Constant, FunctionId, ModuleId, Operation, PackageId, Statement, Test, Var};
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::cells::{CellId, Kind};
use crate::constraints::Constraint;
use crate::graph::{Edge, Link, Node, ROOT};
use crate::members::{Read, Write};
use crate::values::{Symbol, Value, ValueId};

/// Also the id of its node in the graph.
pub type FrameId = u32;
/// A statement in a frame.
pub type SiteId = u32;
pub type BlockId = u32;

/// Where the program is started from.
pub const ROOT_SITE: SiteId = 0;

/// How many contexts can lie inside each other. Past that, callers share a frame.
const MAX_DEPTH: u8 = 3;
const MAX_MODEL_DEPTH: u8 = 7;
/// How many contexts a function can have.
const MAX_CONTEXTS: u32 = 300;
const MAX_MODEL_CONTEXTS: u32 = 8000;

pub struct Frames {
    all: Vec<Frame>,
    by_context: FxHashMap<(ValueId, Context), FrameId>,
    context_counts: FxHashMap<(ModuleId, FunctionId), u32>,
    sites: Vec<Site>,
    uncertain_sites: FxHashMap<ValueId, SiteId>,
    blocks: Vec<Block>,
    /// Blocks that can run, and have no constraints yet.
    ready: VecDeque<BlockId>,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub module: ModuleId,
    pub function: FunctionId,
    /// The frame that the function was defined in.
    parent: FrameId,
    /// The cell of its first variable.
    pub cells: CellId,
    slots: u32,
    /// A model's frame counts towards its caller's package.
    pub package: PackageId,
    /// The frame whose site is its context.
    caller: Option<FrameId>,
    depth: u8,
    /// A site on its first line.
    start: SiteId,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub frame: FrameId,
    pub line: u32,
    /// It stands for code that is not followed, so no call at it is resolved.
    pub is_uncertain: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Context {
    Shared,
    CallSite(SiteId, Option<ValueId>),
    /// An instance with its allocation site.
    Receiver(ValueId, SiteId),
}

struct Block {
    frame: FrameId,
    /// The places of the guards that lead to it from the function's body.
    path: Vec<usize>,
    has_run: bool,
}

impl Frame {
    pub fn has_variable(&self, cell: CellId) -> bool {
        (self.cells..self.cells + self.slots).contains(&cell)
    }
}

impl Default for Frames {
    fn default() -> Self {
        let root = Frame {
            module: 0,
            function: 0,
            parent: ROOT,
            cells: 0,
            slots: 0,
            package: ir::PROJECT,
            caller: None,
            depth: 0,
            start: ROOT_SITE,
        };
        Self {
            all: vec![root],
            by_context: FxHashMap::default(),
            sites: vec![Site { frame: ROOT, line: 0, is_uncertain: false }],
            context_counts: FxHashMap::default(),
            uncertain_sites: FxHashMap::default(),
            blocks: Vec::new(),
            ready: VecDeque::new(),
        }
    }
}

impl Frames {
    pub fn get(&self, frame: FrameId) -> Frame {
        self.all[frame as usize]
    }

    pub fn site(&self, site: SiteId) -> Site {
        self.sites[site as usize]
    }

    pub fn at(&self, site: SiteId) -> Frame {
        self.get(self.site(site).frame)
    }

    /// Those that its context consists of.
    fn callers(&self, frame: Frame) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(frame), |it| Some(self.get(it.caller?))).skip(1)
    }

    pub fn start_of(&self, frame: FrameId) -> SiteId {
        self.get(frame).start
    }

    /// The site for what unknown code does with a value, beside the one where that is defined.
    pub fn uncertain(&mut self, value: ValueId, defined_at: SiteId) -> SiteId {
        let site = Site { is_uncertain: true, ..self.site(defined_at) };
        *self.uncertain_sites.entry(value).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() as SiteId - 1
        })
    }

    fn new_site(&mut self, frame: FrameId, line: u32) -> SiteId {
        self.sites.push(Site { frame, line, is_uncertain: false });
        self.sites.len() as SiteId - 1
    }

    fn new_block(&mut self, frame: FrameId, path: Vec<usize>) -> BlockId {
        self.blocks.push(Block { frame, path, has_run: false });
        self.blocks.len() as BlockId - 1
    }

    fn run(&mut self, block: BlockId) {
        if !std::mem::replace(&mut self.blocks[block as usize].has_run, true) {
            self.ready.push_back(block);
        }
    }
}

impl Solver<'_> {
    pub(crate) fn package_at(&self, site: SiteId) -> PackageId {
        self.frames.at(site).package
    }

    pub(crate) fn add_edge(&mut self, site: SiteId, to: FrameId, link: Link) {
        let Site { frame: from, line, is_uncertain } = self.frames.site(site);
        let link = if is_uncertain { Link::Escaped } else { link };
        self.graph.edges.insert(Edge { from, to, line, link });
    }

    pub(crate) fn enter_module(&mut self, module: ModuleId, package: PackageId) -> FrameId {
        let function = ir::MODULE_BODY;
        self.enter(Frame {
            module,
            function,
            parent: ROOT,
            cells: 0,
            slots: 0,
            package,
            caller: None,
            depth: 0,
            start: ROOT_SITE,
        })
    }

    /// The frame of a function that was defined in `parent`.
    pub(crate) fn frame_for(
        &mut self,
        parent: FrameId,
        function: FunctionId,
        context: Context,
    ) -> FrameId {
        let (around, closure) =
            (self.frames.get(parent), self.values.id(Value::Function { frame: parent, function }));
        if let Some(known) = self.frames.by_context.get(&(closure, context)) {
            return *known;
        }
        let mut frame = Frame { function, parent, caller: None, ..around };
        if let Context::CallSite(site, _) | Context::Receiver(_, site) = context {
            let (caller, is_model) = (self.frames.at(site), self.modules.is_model(around.module));
            frame.caller = Some(self.frames.site(site).frame);
            let is_recursive = self
                .frames
                .callers(frame)
                .any(|it| (it.module, it.function) == (frame.module, function));
            let count = self.frames.context_counts.entry((around.module, function)).or_default();
            frame.depth = caller.depth.max(around.depth) + 1;
            let (depth, contexts) = if is_model {
                (MAX_MODEL_DEPTH, MAX_MODEL_CONTEXTS)
            } else {
                (MAX_DEPTH, MAX_CONTEXTS)
            };
            if is_recursive || frame.depth > depth || *count == contexts {
                return self.frame_for(parent, function, Context::Shared);
            }
            *count += 1;
            frame.package = if is_model { caller.package } else { around.package };
        }
        let id = self.enter(frame);
        self.frames.by_context.insert((closure, context), id);
        id
    }

    fn enter(&mut self, mut frame: Frame) -> FrameId {
        let Frame { module, function, package, .. } = frame;
        let &ir::Function { slots, line, .. } = self.modules.code(module).function(function);
        frame.slots = slots;
        frame.cells = self.cells.allocate(slots, Kind::Limited, package);
        let id = self.frames.all.len() as FrameId;
        frame.start = self.frames.new_site(id, line);
        self.frames.all.push(frame);
        self.graph.nodes.resize(id as usize, None);
        self.graph.nodes.push(Some(Node { module, function }));
        let body = self.frames.new_block(id, Vec::new());
        self.frames.run(body);
        id
    }

    pub(crate) fn guard(&mut self, value: ValueId, test: Test, outcome: bool, block: BlockId) {
        let known = match (test, self.values.get(value)) {
            (Test::IsOmitted, value) => Some(value == Value::Omitted),
            (Test::IsTruthy, Value::True) | (Test::IsNone, Value::None) => Some(true),
            (Test::IsTruthy, Value::None | Value::False)
            | (Test::IsNone, Value::True | Value::False) => Some(false),
            (Test::IsTruthy, Value::String(text)) => Some(!self.values.text(text).is_empty()),
            (Test::IsNone, Value::Class(_) | Value::Instance { .. } | Value::String(_)) => {
                Some(false)
            }
            _ => None,
        };
        if known.is_none_or(|known| known == outcome) {
            self.frames.run(block);
        }
    }

    pub(crate) fn run_next_block(&mut self) -> bool {
        let Some(block) = self.frames.ready.pop_front() else { return false };
        let block = &mut self.frames.blocks[block as usize];
        let (id, path) = (block.frame, std::mem::take(&mut block.path));
        let frame = self.frames.get(id);
        let code = Arc::clone(self.modules.code(frame.module));
        let mut body = &code.function(frame.function).body;
        for place in &path {
            if let Operation::Guard { body: inner, .. } = &body[*place].operation {
                body = inner;
            }
        }
        for (place, statement) in body.iter().enumerate() {
            match statement.operation {
                Operation::Guard { value, test, outcome, .. } => {
                    let block = self.frames.new_block(id, [&path[..], &[place]].concat());
                    self.constrain(id, value, Constraint::Guard { test, outcome, block });
                }
                _ => self.run_statement(id, statement),
            }
        }
        true
    }

    pub(crate) fn symbol_in(&mut self, frame: FrameId, name: ir::Name) -> Symbol {
        self.modules.symbol(self.frames.get(frame).module, name, &mut self.values)
    }

    pub(crate) fn variable(&mut self, id: FrameId, variable: Var) -> CellId {
        let mut frame = self.frames.get(id);
        let constant = match variable {
            Var::Local { function, slot } => {
                while frame.function != function {
                    frame = self.frames.get(frame.parent);
                }
                return frame.cells + slot;
            }
            Var::Global(name) | Var::Builtin(name) => {
                let is_own = matches!(variable, Var::Global(_));
                let module = if is_own { frame.module } else { self.program.builtins() };
                let (module, name) =
                    (self.values.id(Value::Module(module)), self.symbol_in(id, name));
                return self.field(module, name);
            }
            Var::Constant(constant) => constant,
        };
        let value = match constant {
            Constant::None => Value::None,
            Constant::False => Value::False,
            Constant::True => Value::True,
            Constant::Omitted => Value::Omitted,
            Constant::Scalar => Value::Scalar,
            Constant::Text => Value::Text,
            Constant::String(name) => Value::String(self.symbol_in(id, name)),
            Constant::Unknown => Value::Unknown,
            Constant::Foreign => Value::Foreign,
            Constant::Pure(returns) => Value::Pure(returns),
            Constant::Module => Value::Module(frame.module),
        };
        self.constant_of(value)
    }

    fn constrain(&mut self, frame: FrameId, variable: Var, constraint: Constraint) {
        let cell = self.variable(frame, variable);
        self.watch(cell, constraint);
    }

    fn run_statement(&mut self, frame: FrameId, Statement { line, operation }: &Statement) {
        let site = self.frames.new_site(frame, *line);
        let to = match operation.target() {
            Some(to) => self.variable(frame, to),
            None => self.unused(),
        };
        let (subject, constraint) = match *operation {
            Operation::Copy { from, .. } => (from, Constraint::Copy { to }),
            Operation::CopyIfScalar { test, from, .. } => {
                (test, Constraint::CopyIfScalar { to, from: self.variable(frame, from) })
            }
            Operation::Function { function, .. } => {
                return self.put(to, Value::Function { frame, function });
            }
            Operation::Class(ref class) => return self.define_class(site, class, to),
            Operation::ClassOf { bases, members, .. } => {
                (members, Constraint::ClassOf { bases: self.variable(frame, bases), to, site })
            }
            Operation::Allocate { class, .. } => (class, Constraint::Allocate { to, site }),
            Operation::Collection { kind, .. } => {
                let collection = self.collection(kind, site);
                return self.add(to, collection);
            }
            Operation::Template { ref parts, .. } => {
                let parts = parts.iter().map(|part| self.variable(frame, *part)).collect();
                return self.define_template(site, parts, to);
            }
            Operation::Load { object, name, .. } => {
                (object, Constraint::Load(Read::new(self.symbol_in(frame, name), to, site)))
            }
            Operation::LoadSuper { class, receiver, name, .. } => {
                let read = Read::new(self.symbol_in(frame, name), to, site);
                (class, Constraint::LoadSuper { read, receivers: self.variable(frame, receiver) })
            }
            Operation::LoadComputed { object, name, .. } => {
                let name = self.variable(frame, name);
                (object, self.computed(name, Constraint::Load(Read::new(0, to, site))))
            }
            Operation::Store { object, name, from } => {
                let (name, from) = (self.symbol_in(frame, name), self.variable(frame, from));
                (object, Constraint::Store(Write { name, from, site }))
            }
            Operation::StoreComputed { object, name, from } => {
                let (name, from) = (self.variable(frame, name), self.variable(frame, from));
                (object, self.computed(name, Constraint::Store(Write { name: 0, from, site })))
            }
            Operation::Members { object, .. } => (object, Constraint::Members { to }),
            Operation::GetItem { object, key, access, .. } => {
                (object, Constraint::GetItem { key: self.key(frame, key), access, to, site })
            }
            Operation::SetItem { object, key, from, access } => {
                let (key, from) = (self.key(frame, key), self.variable(frame, from));
                (object, Constraint::SetItem { key, access, from, site })
            }
            Operation::Merge { into, from } => {
                (into, Constraint::MergeInto { from: self.variable(frame, from), site })
            }
            Operation::Inherit { from } => {
                let module = self.values.id(Value::Module(self.frames.get(frame).module));
                (from, Constraint::Copy { to: self.field_named(module, ir::hidden::BASES) })
            }
            Operation::Iterate { object, .. } => (object, Constraint::Iterate { to, site }),
            Operation::Call { callee, ref arguments, is_decorator, .. } => {
                (callee, Constraint::Call(self.call_at(site, arguments, to, is_decorator)))
            }
            Operation::Special { receiver, name, ref arguments, kind, .. } => {
                let arguments: Vec<_> =
                    arguments.iter().map(|it| self.variable(frame, *it)).collect();
                let call = self.simple_call(site, &arguments, to);
                (receiver, Constraint::Special { call, name: self.symbol_in(frame, name), kind })
            }
            Operation::Bind { function, receiver, .. } => {
                (function, Constraint::Bind { receivers: self.variable(frame, receiver), to })
            }
            Operation::Import { specifier, need, .. } => {
                let specifier = self.symbol_in(frame, specifier);
                return self.import(site, specifier, need, to);
            }
            Operation::ImportComputed { specifier, .. } => {
                let specifier = self.variable(frame, specifier);
                let names = self.names_of(specifier, false);
                return self.watch(names, Constraint::Import { to, site });
            }
            Operation::Escape { value } => {
                (value, Constraint::Copy { to: self.escaping(self.package_at(site)) })
            }
            Operation::Evaluate => return self.evaluate(site),
            Operation::Guard { .. } => unreachable!("a guard is run with its block"),
        };
        self.constrain(frame, subject, constraint);
    }
}
