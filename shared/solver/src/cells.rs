//! Points-to sets, and the loop that hands each new value to the constraints on its set.

use std::collections::VecDeque;

use ir::PackageId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::calls::CallId;
use crate::constraints::{Constraint, ConstraintId};
use crate::frames::SiteId;
use crate::values::{Category, Symbol, Value, ValueId};
use crate::{Limits, Solver};

pub type CellId = u32;

pub struct Cells {
    all: Vec<Cell>,
    named: FxHashMap<Place, CellId>,
    /// Those with values that their constraints have not seen.
    changed: VecDeque<CellId>,
    watched: FxHashSet<(CellId, ConstraintId)>,
    limits: Limits,
}

struct Cell {
    values: SmallVec<[ValueId; 4]>,
    constraints: SmallVec<[ConstraintId; 4]>,
    /// How many of its values every constraint has seen.
    delivered: u32,
    objects: u16,
    strings: u16,
    /// Where a value that does not fit is lost.
    package: PackageId,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Limited,
    /// The program's text bounds it.
    Unlimited,
    Constant,
    /// Whatever is added escapes.
    Escaping,
    /// Whatever is added is dropped.
    Unused,
}

/// A cell that is not a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Constant(ValueId),
    Escaping(PackageId),
    Unused,
    Of(ValueId, Slot),
    /// What a special method is bound to for one call.
    Callee(CallId, Symbol),
    /// The strings and patterns that a cell's values can be.
    Names(CellId, bool),
    /// An intermediate result of the operation at a site.
    Step(SiteId, u32),
    /// The iterators whose items go to this cell.
    Iterators(CellId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Field(Symbol),
    /// A class's or a module's member, own or inherited.
    Lookup(Symbol),
    /// What `super()` finds in a class.
    Super(Symbol),
    /// The names of its fields, whether they are read or written.
    FieldNames,
    /// Those of them, and of what it inherits, that match a pattern.
    Matching(Symbol),
    /// The classes that can follow it in a subclass's order of bases.
    Later,
    Metaclass,
    /// What a function has been bound to.
    Receiver,
    Item(Symbol),
    /// The keys of those.
    ItemNames,
    Index(u32),
    /// The items at an index that calls do not tell apart.
    Tail,
    /// The items whose key is not known.
    Unkeyed,
    AllItems,
    Keys,
}

impl Cells {
    pub fn new(limits: Limits) -> Self {
        Self {
            all: Vec::new(),
            named: FxHashMap::default(),
            changed: VecDeque::new(),
            watched: FxHashSet::default(),
            limits,
        }
    }

    /// Gives the first of them.
    pub fn allocate(&mut self, count: u32, kind: Kind, package: PackageId) -> CellId {
        let first = self.all.len() as CellId;
        self.all.extend((0..count).map(|_| Cell {
            values: SmallVec::new(),
            constraints: SmallVec::new(),
            delivered: 0,
            objects: 0,
            strings: 0,
            package,
            kind,
        }));
        first
    }

    pub fn find(&self, place: Place) -> Option<CellId> {
        self.named.get(&place).copied()
    }

    /// Also says whether it is new.
    pub fn at(&mut self, place: Place, kind: Kind, package: PackageId) -> (CellId, bool) {
        if let Some(cell) = self.find(place) {
            return (cell, false);
        }
        let cell = self.allocate(1, kind, package);
        self.named.insert(place, cell);
        (cell, true)
    }

    pub fn kind(&self, cell: CellId) -> Kind {
        self.all[cell as usize].kind
    }

    pub fn package(&self, cell: CellId) -> PackageId {
        self.all[cell as usize].package
    }

    pub fn values(&self, cell: CellId) -> &[ValueId] {
        &self.all[cell as usize].values
    }

    /// For a value that the cell does not hold yet.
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
        let (cell, is_new) = self.cells.at(Place::Constant(value), Kind::Constant, ir::PROJECT);
        if is_new {
            self.cells.push(cell, value);
        }
        cell
    }

    pub(crate) fn constant_of(&mut self, value: Value) -> CellId {
        let value = self.values.id(value);
        self.constant(value)
    }

    pub(crate) fn escaping(&mut self, package: PackageId) -> CellId {
        self.cells.at(Place::Escaping(package), Kind::Escaping, package).0
    }

    pub(crate) fn unused(&mut self) -> CellId {
        self.cells.at(Place::Unused, Kind::Unused, ir::PROJECT).0
    }

    pub(crate) fn step(&mut self, site: SiteId, number: u32) -> CellId {
        self.cells.at(Place::Step(site, number), Kind::Limited, self.package_at(site)).0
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
        let (cell, limits) = (&mut self.cells.all[id as usize], self.cells.limits);
        if cell.values.contains(&value) {
            return;
        }
        let package = cell.package;
        let (count, limit, widened) = match (cell.kind, self.values.get(value).category()) {
            (Kind::Unused | Kind::Constant, _) => return,
            (Kind::Escaping, _) => return self.escape(value, package),
            (Kind::Unlimited, _) | (_, Category::Simple) => return self.cells.push(id, value),
            (Kind::Limited, Category::Object) => {
                (&mut cell.objects, limits.objects, Value::Unknown)
            }
            (Kind::Limited, Category::String) => {
                (&mut cell.strings, limits.strings, Value::EscapedString)
            }
        };
        if *count < limit {
            *count += 1;
            self.cells.push(id, value);
        } else {
            self.escape(value, package);
            self.put(id, widened);
        }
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

    pub(crate) fn watch_by_id(&mut self, id: CellId, constraint: ConstraintId) {
        if self.cells.watched.insert((id, constraint)) {
            let cell = &mut self.cells.all[id as usize];
            cell.constraints.push(constraint);
            let delivered = &cell.values[..cell.delivered as usize];
            self.pending.extend(delivered.iter().map(|value| (constraint, *value)));
        }
    }

    /// Applies the constraint to one value, once.
    pub(crate) fn apply_later(&mut self, constraint: Constraint, value: ValueId) {
        let cell = self.constant(value);
        self.watch(cell, constraint);
    }

    pub(crate) fn propagate(&mut self) {
        loop {
            if let Some((constraint, value)) = self.pending.pop_front() {
                self.apply(self.constraints[constraint], value);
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
            for place in 0..cell.constraints.len() {
                self.apply(self.constraints[self.cells.all[id].constraints[place]], value);
            }
        }
    }
}
