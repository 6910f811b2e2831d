//! Cells, which are points-to sets that only grow, and the worklist of their constraints.

use std::collections::VecDeque;
use std::num::NonZeroU32;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::constraints::Constraint;
use super::values::{UNKNOWN, ValueId};

pub type CellId = u32;

/// The most values in a cell. Further values escape, and the cell gets the unknown value.
const CAPACITY: usize = 64;

/// A cell with more values has merged unrelated flows, so none of its values proves a call.
const MAX_PRECISE_VALUES: usize = 6;

#[derive(Default)]
struct Cell {
    values: SmallVec<[ValueId; 4]>,
    /// The first and last entry of the cell's linked list of watchers.
    watchers: Option<(WatcherId, WatcherId)>,
    unbounded: bool,
}

/// A constraint on a cell. Most cells have one or two, so all share one vector as linked lists.
struct Watcher {
    constraint: Constraint,
    next: Option<WatcherId>,
}

/// A position in `Cells::watchers`, counted from 1.
type WatcherId = NonZeroU32;

#[derive(Default)]
pub struct Cells {
    cells: Vec<Cell>,
    watchers: Vec<Watcher>,
    in_unbounded: FxHashSet<(CellId, ValueId)>,
    connected: FxHashSet<(CellId, CellId)>,
    /// Constraints that have yet to be applied to a value.
    pub worklist: VecDeque<(Constraint, ValueId)>,
    /// Values that did not fit into their cell.
    pub overflow: Vec<(CellId, ValueId)>,
}

impl Cells {
    /// Allocates `count` consecutive cells, and returns the first.
    pub fn allocate(&mut self, count: u32) -> CellId {
        let first = self.cells.len();
        self.cells.resize_with(first + count as usize, Cell::default);
        first as CellId
    }

    pub fn fresh(&mut self) -> CellId {
        self.allocate(1)
    }

    pub fn unbounded(&mut self) -> CellId {
        self.cells.push(Cell { unbounded: true, ..Cell::default() });
        self.cells.len() as CellId - 1
    }

    pub fn values(&self, cell: CellId) -> &[ValueId] {
        &self.cells[cell as usize].values
    }

    pub fn is_imprecise(&self, cell: CellId) -> bool {
        self.values(cell).len() > MAX_PRECISE_VALUES
    }

    pub fn add(&mut self, id: CellId, value: ValueId) {
        let cell = &mut self.cells[id as usize];
        let known = if cell.unbounded {
            !self.in_unbounded.insert((id, value))
        } else {
            cell.values.contains(&value)
        };
        if known {
            return;
        }
        if cell.values.len() >= CAPACITY && !cell.unbounded && value != UNKNOWN {
            self.overflow.push((id, value));
            return self.add(id, UNKNOWN);
        }
        cell.values.push(value);
        let mut next = cell.watchers.map(|(first, _)| first);
        while let Some(watcher) = next.map(|id| &self.watchers[id.get() as usize - 1]) {
            self.worklist.push_back((watcher.constraint, value));
            next = watcher.next;
        }
    }

    pub fn watch(&mut self, cell: CellId, constraint: Constraint) {
        let cell = &mut self.cells[cell as usize];
        let id = WatcherId::MIN.saturating_add(self.watchers.len() as u32);
        self.watchers.push(Watcher { constraint, next: None });
        if let Some((_, last)) = cell.watchers {
            self.watchers[last.get() as usize - 1].next = Some(id);
        }
        cell.watchers = Some((cell.watchers.map_or(id, |(first, _)| first), id));
        self.worklist.extend(cell.values.iter().map(|value| (constraint, *value)));
    }

    /// Makes every value of `from` flow to `to`. A repeated call has no effect.
    pub fn connect(&mut self, from: CellId, to: CellId) {
        if from != to && self.connected.insert((from, to)) {
            self.watch(from, Constraint::Copy(to));
        }
    }

    pub fn deliver(&mut self, constraint: Constraint, value: ValueId) {
        self.worklist.push_back((constraint, value));
    }
}
