//! Cells, which are points-to sets, and the worklist loop that applies each cell's constraints to
//! its new values.

use std::collections::VecDeque;

use ir::Listing;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Solver;
use crate::calls::CallId;
use crate::chunked_vec::ChunkedVec;
use crate::constraints::{Constraint, ConstraintId};
use crate::frames::{ROOT_SITE, SiteId};
use crate::inheritors::Group;
use crate::interner::ById;
use crate::names::NameUse;
use crate::values::{Category, Symbol, Value, ValueId};

pub type CellId = u32;

const ITEMS_FACTOR: u16 = 4;

#[derive(Default)]
pub struct Cells {
    all: ChunkedVec<Cell>,
    named: FxHashMap<CellKey, CellId>,
    /// The two commonest kinds of key, in tables by value and by site, which are faster than
    /// `named`.
    constants: ById,
    escaping: ById,
    /// The cells with values that their constraints have not been applied to.
    changed: VecDeque<CellId>,
    watched: FxHashSet<(CellId, ConstraintId)>,
    deferred: Vec<(CellId, ConstraintId)>,
}

struct Cell {
    values: SmallVec<[ValueId; 4]>,
    constraints: SmallVec<[ConstraintId; 4]>,
    /// How many of the values every constraint has been applied to.
    delivered: u32,
    objects: u16,
    functions: u16,
    strings: u16,
    /// The site at which a value that does not fit escapes.
    site: SiteId,
    kind: Kind,
    /// The object and the name, if the cell is a field.
    field: Option<(ValueId, Symbol)>,
    is_filled: bool,
    has_unknown: bool,
    has_overflow: bool,
    has_escaped_strings: bool,
}

impl Cell {
    /// Whether the cell has the value that stands for all escaped values of the category.
    fn covers(&self, category: Category) -> bool {
        match category {
            Category::Simple => false,
            Category::String => self.has_escaped_strings,
            Category::Object => self.has_overflow,
        }
    }
}

/// How a cell limits or handles the values that are added.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Limited,
    /// The items of a collection, which have a higher limit than a variable.
    Items,
    /// No limit is needed, because the program's text bounds the cell.
    Unlimited,
    Constant,
    /// Whatever is added escapes.
    Escaping,
    /// Whatever is added is dropped.
    Unused,
}

/// Identifies a cell that is not a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CellKey {
    Constant(ValueId),
    Escaping(SiteId),
    Unused,
    Of(ValueId, Slot),
    /// The bound special method of one call.
    Callee(CallId, Symbol),
    /// The strings and patterns that a cell's values can be.
    Names(CellId, NameUse),
    /// An intermediate result of the operation at a site.
    Step(SiteId, u32),
    /// The iterators whose items go to this cell.
    Iterators(CellId),
    /// An intermediate result that flows to this cell.
    Derived(CellId, Symbol),
    /// The first of the arguments that a sequence is spread to.
    Spread(SiteId, CellId),
    /// The functions that a call invokes with this receiver.
    Callees(CallId, ValueId),
}

/// Which of an object's cells is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Field(Symbol),
    /// A class's or a module's member, own or inherited.
    Lookup(Symbol),
    /// What `super()` finds in a class.
    Super(Symbol),
    /// The names of the fields that hold a value.
    FieldNames,
    /// The names of all fields that are read or written.
    UsedNames,
    /// The names of the fields, own or inherited, that match a pattern.
    Matching(Symbol),
    /// The classes that can follow this one in a subclass's method resolution order (MRO).
    NextInMro,
    Metaclass,
    /// The receivers that a function has been bound to.
    Receiver,
    /// The members that an unknown name can select.
    AnyMember(Listing),
    /// The members of a class or a prototype that an unknown name can select on its inheritors.
    InheritedMembers,
    Inheritors(Group),
    /// The values that are stored under an unknown name.
    AnyField,
    /// The objects whose members have been copied to this one.
    Sources,
    Item(Symbol),
    /// The keys of the `Item` slots.
    ItemNames,
    Index(u32),
    /// The items from `TRACKED_POSITIONS` on.
    Tail,
    /// The items whose key is not known.
    Unkeyed,
    AllItems,
    Keys,
}

impl Cells {
    /// Allocates `count` consecutive cells, and returns the first.
    pub fn allocate(&mut self, count: u32, kind: Kind, site: SiteId) -> CellId {
        let first = self.all.len() as CellId;
        for _ in 0..count {
            self.all.push(Cell {
                values: SmallVec::new(),
                constraints: SmallVec::new(),
                delivered: 0,
                objects: 0,
                functions: 0,
                has_unknown: false,
                has_overflow: false,
                has_escaped_strings: false,
                strings: 0,
                site,
                kind,
                field: None,
                is_filled: false,
            });
        }
        first
    }

    pub fn find(&self, key: CellKey) -> Option<CellId> {
        match key {
            CellKey::Constant(value) => self.constants.get(value),
            CellKey::Escaping(site) => self.escaping.get(site),
            _ => self.named.get(&key).copied(),
        }
    }

    pub fn name(&mut self, key: CellKey, cell: CellId) {
        match key {
            CellKey::Constant(value) => self.constants.insert(value, cell),
            CellKey::Escaping(site) => self.escaping.insert(site, cell),
            _ => _ = self.named.insert(key, cell),
        }
    }

    /// The cell for a key, created on first use, and whether it is new.
    pub fn at(&mut self, key: CellKey, kind: Kind, site: SiteId) -> (CellId, bool) {
        if let Some(cell) = self.find(key) {
            return (cell, false);
        }
        let cell = self.allocate(1, kind, site);
        self.name(key, cell);
        if let CellKey::Of(object, Slot::Field(name)) = key {
            self.all[cell as usize].field = Some((object, name));
        }
        (cell, true)
    }

    pub fn kind(&self, cell: CellId) -> Kind {
        self.all[cell as usize].kind
    }

    pub fn site(&self, cell: CellId) -> SiteId {
        self.all[cell as usize].site
    }

    pub fn values(&self, cell: CellId) -> &[ValueId] {
        &self.all[cell as usize].values
    }

    /// Adds a value without any check. The cell must not hold it yet.
    pub fn push(&mut self, id: CellId, value: ValueId) {
        let cell = &mut self.all[id as usize];
        if cell.delivered as usize == cell.values.len() {
            self.changed.push_back(id);
        }
        cell.values.push(value);
    }
}

impl Solver<'_> {
    pub(crate) fn constant(&mut self, value: ValueId) -> CellId {
        let (cell, is_new) = self.cells.at(CellKey::Constant(value), Kind::Constant, ROOT_SITE);
        if is_new {
            self.cells.push(cell, value);
        }
        cell
    }

    pub(crate) fn constant_of(&mut self, value: Value) -> CellId {
        let value = self.values.id(value);
        self.constant(value)
    }

    pub(crate) fn escaping(&mut self, site: SiteId) -> CellId {
        self.cells.at(CellKey::Escaping(site), Kind::Escaping, site).0
    }

    pub(crate) fn unused(&mut self) -> CellId {
        self.cells.at(CellKey::Unused, Kind::Unused, ROOT_SITE).0
    }

    pub(crate) fn step(&mut self, site: SiteId, number: u32) -> CellId {
        self.cells.at(CellKey::Step(site, number), Kind::Limited, site).0
    }

    pub(crate) fn derived(&mut self, to: CellId, name: Symbol, site: SiteId) -> CellId {
        self.cells.at(CellKey::Derived(to, name), Kind::Limited, site).0
    }

    pub(crate) fn put(&mut self, cell: CellId, value: Value) {
        let value = self.values.id(value);
        self.add(cell, value);
    }

    pub(crate) fn add(&mut self, id: CellId, value: ValueId) {
        if let Value::Selected(frame) = self.values.get(value)
            && !self.frames.get(frame).has_variable(id)
        {
            return self.put(id, Value::Unknown);
        }
        let in_second_phase = self.frames.in_second_phase();
        let (kind, category) = (self.values.get(value), self.values.get(value).category());
        let cell = &mut self.cells.all[id as usize];
        let site = cell.site;
        match cell.kind {
            Kind::Unused | Kind::Constant => return,
            Kind::Escaping => return self.escape(value, site),
            _ if cell.covers(category) && self.escaped.has(value) => return,
            _ if cell.has_unknown && in_second_phase && kind.is_implied_by_unknown() => return,
            _ if cell.values.contains(&value) => return,
            _ => {}
        }
        cell.has_unknown |=
            matches!(kind, Value::Unknown | Value::Overflow) && cell.kind != Kind::Unlimited;
        cell.has_overflow |= kind == Value::Overflow;
        cell.has_escaped_strings |= kind == Value::EscapedString;
        let limits = self.budget.limits;
        let (count, limit) = match (category, kind) {
            _ if cell.kind == Kind::Unlimited => (&mut 0, 1),
            (Category::Simple, _) => (&mut 0, 1),
            (Category::String, _) => (&mut cell.strings, limits.strings),
            (Category::Object, Value::Function { .. } | Value::Method { .. }) => {
                (&mut cell.functions, limits.functions)
            }
            (Category::Object, _) => (&mut cell.objects, limits.objects),
        };
        let factor = if cell.kind == Kind::Items { ITEMS_FACTOR } else { 1 };
        let fits = *count < limit.min(2)
            || *count
                < self
                    .budget
                    .reduced_limit(limit, self.frames.at(site).package)
                    .saturating_mul(factor);
        *count += u16::from(fits);
        if let Some((object, name)) = cell.field {
            let is_value = !matches!(kind, Value::Varying | Value::Missing);
            let is_first = is_value && !std::mem::replace(&mut cell.is_filled, true);
            self.note_stored(object, name, value, is_first);
        }
        if fits { self.cells.push(id, value) } else { self.overflow(id, value, category) }
    }

    /// Lets a value that does not fit escape, and adds the value that stands for all such.
    fn overflow(&mut self, id: CellId, value: ValueId, category: Category) {
        let site = self.cells.site(id);
        self.escape(value, site);
        self.put(
            id,
            if category == Category::String { Value::EscapedString } else { Value::Overflow },
        );
    }

    /// Whether the cell holds another value that stands for this one.
    fn is_covered(&self, cell: CellId, value: ValueId) -> bool {
        let cell = &self.cells.all[cell as usize];
        (cell.has_overflow || cell.has_escaped_strings)
            && self.escaped.has(value)
            && cell.covers(self.values.get(value).category())
    }

    pub(crate) fn copy(&mut self, to: CellId, from: CellId) {
        if to != from && self.cells.kind(to) != Kind::Unused {
            self.watch(from, Constraint::Copy { to });
        }
    }

    /// Applies the constraint to each value that the cell holds, now or later.
    pub(crate) fn watch(&mut self, cell: CellId, constraint: Constraint) {
        let constraint = self.constraints.id(constraint);
        self.watch_by_id(cell, constraint);
    }

    /// Like `watch`, without the cost of looking for an equal constraint. Only for a constraint
    /// that contains the value which it was made for, and so cannot lead to itself.
    pub(crate) fn watch_for_value(&mut self, cell: CellId, constraint: Constraint) {
        let constraint = self.constraints.push(constraint);
        self.attach(cell, constraint);
    }

    pub(crate) fn watch_by_id(&mut self, cell: CellId, constraint: ConstraintId) {
        // Most cells have few constraints, and scanning those is faster than a hash set.
        const FEW: usize = 12;
        let known = &self.cells.all[cell as usize].constraints;
        let is_known = known[..known.len().min(FEW)].contains(&constraint)
            || (known.len() >= FEW && !self.cells.watched.insert((cell, constraint)));
        if !is_known {
            self.attach(cell, constraint);
        }
    }

    fn attach(&mut self, id: CellId, constraint: ConstraintId) {
        let cell = &mut self.cells.all[id as usize];
        cell.constraints.push(constraint);
        for position in 0..cell.delivered as usize {
            let value = self.cells.values(id)[position];
            if !self.is_covered(id, value) {
                self.worklist.push_back((constraint, value));
            }
        }
    }

    /// Like `watch`, for a flow that only may happen. The constraint waits for the second phase.
    pub(crate) fn watch_in_second_phase(&mut self, cell: CellId, constraint: Constraint) {
        let constraint = self.constraints.id(constraint);
        self.watch_in_second_phase_by_id(cell, constraint);
    }

    pub(crate) fn watch_in_second_phase_by_id(&mut self, cell: CellId, constraint: ConstraintId) {
        match self.frames.in_second_phase() {
            true => self.watch_by_id(cell, constraint),
            false => self.cells.deferred.push((cell, constraint)),
        }
    }

    /// From here on, the flows that only may happen are followed too.
    pub(crate) fn start_second_phase(&mut self) {
        self.frames.start_second_phase();
        self.budget.start_second_phase();
        for (cell, constraint) in std::mem::take(&mut self.cells.deferred) {
            self.watch_by_id(cell, constraint);
        }
    }

    /// Schedules the constraint for one value, once.
    pub(crate) fn enqueue(&mut self, constraint: Constraint, value: ValueId) {
        let cell = self.constant(value);
        self.watch(cell, constraint);
    }

    pub(crate) fn propagate(&mut self) {
        loop {
            if let Some((constraint, value)) = self.worklist.pop_front() {
                self.budget.charge(None, 1);
                self.apply(constraint, value);
            } else if let Some(cell) = self.cells.changed.pop_front() {
                self.deliver(cell as usize);
            } else if !self.run_next_block() && !self.handle_next_escape() {
                return;
            }
        }
    }

    fn deliver(&mut self, id: usize) {
        while let cell = &mut self.cells.all[id]
            && let Some(&value) = cell.values.get(cell.delivered as usize)
        {
            cell.delivered += 1;
            let (count, site) = (cell.constraints.len(), cell.site);
            if count == 0 || self.is_covered(id as CellId, value) {
                continue;
            }
            self.budget.charge(Some(self.package_at(site)), count as u64);
            for position in 0..count {
                self.apply(self.cells.all[id].constraints[position], value);
            }
        }
    }
}
