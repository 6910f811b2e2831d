//! Frames and sites. A frame is a function in one calling context, and entering it turns the
//! function's statements into constraints.

use std::collections::VecDeque;
use std::sync::Arc;

use ir::{FunctionId, ModuleId, Operation, PackageId, Test};
use rustc_hash::FxHashMap;

use crate::Solver;
use crate::budget::LAST_LEVEL;
use crate::cells::{CellId, Kind};
use crate::constants::Constants;
use crate::constraints::Constraint;
use crate::graph::{Edge, Link, Node, ROOT};
use crate::values::{Value, ValueId};

/// Also the id of the frame's node in the graph.
pub type FrameId = u32;
/// A statement in a frame.
pub type SiteId = u32;
pub type BlockId = u32;

/// The site from which the program is started.
pub const ROOT_SITE: SiteId = 0;

/// How deeply contexts can nest. Beyond that, callers share a frame.
const MAX_DEPTH: u8 = 3;
const MAX_MODEL_DEPTH: u8 = 7;
/// How many contexts a function can have.
const MAX_CONTEXTS: u32 = 300;
/// How many variables a function's contexts can have together.
const MAX_CONTEXT_CELLS: u32 = 2400;
const MAX_MODEL_CONTEXTS: u32 = 8000;

pub struct Frames {
    all: Vec<Frame>,
    by_context: FxHashMap<(ValueId, Context), FrameId>,
    context_counts: FxHashMap<(ModuleId, FunctionId), u32>,
    sites: Vec<Site>,
    /// The first frame of the second phase. `None` outside that phase.
    first_of_second_phase: Option<FrameId>,
    blocks: Vec<Block>,
    /// Blocks that can run, and have no constraints yet.
    ready: VecDeque<BlockId>,
}

#[derive(Clone, Copy)]
pub struct Frame {
    pub module: ModuleId,
    pub function: FunctionId,
    /// The frame that the function was defined in.
    pub parent: FrameId,
    /// The cell of the first variable. The others follow it.
    pub cells: CellId,
    slots: u32,
    /// A model's frame counts towards its caller's package.
    pub package: PackageId,
    pub is_model: bool,
    /// The call site that is the frame's context.
    pub caller: Option<SiteId>,
    depth: u8,
    /// A site on the function's first line.
    start: SiteId,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub frame: FrameId,
    pub line: u32,
    /// Whether the site stands for untracked code, so that no call at it is resolved.
    pub is_uncertain: bool,
}

/// What distinguishes the frames of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Context {
    Shared,
    /// The context for all untracked callers.
    Unknown,
    CallSite(SiteId, Option<ValueId>),
    /// An instance with its allocation site.
    Receiver(ValueId, SiteId),
}

struct Block {
    frame: FrameId,
    /// The positions of the guards that lead to the block from the function's body.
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
            is_model: false,
            caller: None,
            depth: 0,
            start: ROOT_SITE,
        };
        Self {
            all: vec![root],
            by_context: FxHashMap::default(),
            sites: vec![Site { frame: ROOT, line: 0, is_uncertain: false }],
            context_counts: FxHashMap::default(),
            first_of_second_phase: None,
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

    /// The frames of the call sites that make up a frame's context, innermost first.
    fn callers(&self, frame: Frame) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(frame), |it| Some(self.at(it.caller?))).skip(1)
    }

    pub fn start_of(&self, frame: FrameId) -> SiteId {
        self.get(frame).start
    }

    pub fn set_package(&mut self, site: SiteId, package: PackageId) {
        let frame = self.site(site).frame;
        self.all[frame as usize].package = package;
    }

    pub fn in_second_phase(&self) -> bool {
        self.first_of_second_phase.is_some()
    }

    pub fn start_second_phase(&mut self) {
        self.first_of_second_phase = Some(self.all.len() as FrameId);
    }

    pub fn end_second_phase(&mut self) {
        self.first_of_second_phase = None;
    }

    pub fn list_refuted(&mut self, constants: &mut Constants) {
        constants.first_cells = self.all.iter().map(|frame| frame.cells).collect();
        for block in self.blocks.drain(..).filter(|block| !block.has_run) {
            constants.refuted.entry(block.frame).or_default().push(block.path);
        }
    }

    pub fn new_site(&mut self, frame: FrameId, line: u32) -> SiteId {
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
        let is_late = self.frames.first_of_second_phase.is_some_and(|first| from < first);
        let link = match link.is_resolved() {
            true if is_uncertain => Link::Escaped,
            true if is_late => Link::Computed,
            _ => link,
        };
        self.graph.add_edge(Edge { from, to, line, link });
    }

    /// Adds a node that is not a function, and returns its site. It belongs to the package of
    /// `beside`.
    pub(crate) fn pseudo_frame(
        &mut self,
        node: Node,
        beside: SiteId,
        is_uncertain: bool,
    ) -> SiteId {
        let (id, line) = (self.frames.all.len() as FrameId, self.frames.site(beside).line);
        let start = self.frames.new_site(id, line);
        self.frames.sites[start as usize].is_uncertain = is_uncertain;
        let frame = Frame {
            parent: ROOT,
            slots: 0,
            caller: None,
            depth: 0,
            start,
            ..self.frames.at(beside)
        };
        self.frames.all.push(frame);
        self.graph.nodes.push(node);
        start
    }

    /// Creates a module's frame. `package` is `None` for a model.
    pub(crate) fn enter_module(&mut self, module: ModuleId, package: Option<PackageId>) -> FrameId {
        let (is_model, package) = (package.is_none(), package.unwrap_or(PackageId::MAX));
        self.enter(Frame { module, package, is_model, ..self.frames.get(ROOT) })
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
        // Only models keep all their contexts when the budget runs out.
        let level = if around.is_model { 0 } else { self.budget.level(around.package) };
        if level >= LAST_LEVEL && context != Context::Shared {
            return self.frame_for(parent, function, Context::Shared);
        }
        let mut frame = Frame { function, parent, caller: None, ..around };
        if let Context::CallSite(site, _) | Context::Receiver(_, site) = context {
            let (caller, is_model) = (self.frames.at(site), around.is_model);
            frame.caller = Some(site);
            // A model such as `map` may run inside itself, so only the same call site counts as
            // recursion.
            let location = |site| {
                (
                    self.frames.at(site).module,
                    self.frames.at(site).function,
                    self.frames.site(site).line,
                )
            };
            let is_recursive = self.frames.callers(frame).any(|it| {
                (it.module, it.function) == (frame.module, function)
                    && (!is_model || it.caller.map(location) == Some(location(site)))
            });
            let count = self.frames.context_counts.entry((around.module, function)).or_default();
            frame.depth = caller.depth.max(around.depth) + 1;
            let (depth, contexts) = if is_model {
                (MAX_MODEL_DEPTH, MAX_MODEL_CONTEXTS)
            } else {
                (
                    MAX_DEPTH,
                    MAX_CONTEXTS.min(
                        MAX_CONTEXT_CELLS
                            / self.modules.code(around.module).function(function).slots,
                    ),
                )
            };
            let is_too_costly = level > 0 && frame.depth > 1;
            if is_recursive || is_too_costly || frame.depth > depth || *count >= contexts {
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
        let Frame { module, function, .. } = frame;
        let &ir::Function { slots, line, imports_by_name, .. } =
            self.modules.code(module).function(function);
        frame.slots = slots;
        let id = self.frames.all.len() as FrameId;
        frame.start = self.frames.new_site(id, line);
        // A module's body runs once, and builds its tables.
        let kind = if (function == ir::MODULE_BODY || imports_by_name) && !self.has_prototypes() {
            Kind::Items
        } else {
            Kind::Limited
        };
        frame.cells = self.cells.allocate(slots, kind, frame.start);
        self.frames.all.push(frame);
        self.graph.nodes.push(Node::Function { module, function });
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
            (Test::IsTruthy, Value::String(text)) => Some(!self.values.str(text).is_empty()),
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
        for position in &path {
            if let Operation::Guard { body: inner, .. } = &body[*position].operation {
                body = inner;
            }
        }
        for (position, statement) in body.iter().enumerate() {
            match statement.operation {
                Operation::Guard { value, test, outcome, .. } => {
                    let block = self.frames.new_block(id, [&path[..], &[position]].concat());
                    self.constrain(id, value, Constraint::Guard { test, outcome, block });
                }
                _ => self.run_statement(id, statement),
            }
        }
        true
    }
}
