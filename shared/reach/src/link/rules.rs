//! What happens when a value reaches a cell.

use domain::code::Link;

use super::cells::CellId;
use super::values::{FOREIGN, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::Inheritance;

/// The numbers index the linker's lists of loads, calls and so on.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Copy(CellId),
    /// The value is read from.
    Load(u32),
    /// The value is what was read from this receiver.
    Loaded(u32, ValueId),
    Store(u32),
    Call(u32),
    InstanceOf(CellId, Site),
    /// The value is the declared type of the first cell, which the second is assigned to.
    Typed(CellId, CellId),
    Element(CellId),
    Insert(CellId),
    Bind(CellId),
    /// The value is a member of this holder, which is therefore a receiver for it.
    Held(ValueId),
    /// The value inherits from whatever the cell holds.
    Child(CellId, Inheritance, Site),
    Parent(ValueId, Inheritance, Site),
    Enter(Entrance, Site),
    /// The project offers the value in this cell to its users.
    Offered(CellId, Entrance, Site),
    /// The project hands the value in this cell to a library.
    Handed(CellId, Site),
    Sweep(Sweep, Site),
    /// These give possible edges, and wait until all resolved ones are known.
    Guess(Guess, Site),
}

#[derive(Clone, Copy, Debug)]
pub enum Guess {
    Escape(Distance, Link),
    /// It is an argument, in this cell, of a call that is not followed.
    Passed(CellId, Distance),
    /// It is a member with a name that is used on something unknown.
    Named {
        chained: bool,
    },
    /// Its members are read by a computed name.
    Computed {
        pattern: u32,
        called: bool,
        of_this: bool,
    },

    /// It is a member that the platform calls by this name.
    Protocol(Symbol),
    Generated,
    GeneratedForOwn,
    /// It has a name that is called, with no argument, on something unknown.
    Bare,
    /// It is a type, and a value of it is made.
    Constructed,
}

/// How far from its definition a value has been handed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// Only along with what holds it or returns it.
    Held,
    /// To code that is linked, although the value is lost from sight.
    Near,
    /// The same, by code of another unit.
    Abroad,
    /// To code that is not linked.
    Outside,
}

/// Something done to all of a value's members, including later and inherited ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    /// They can be reached by name, through a value of unknown type.
    Loosen,
    /// They can be reached by name, through one of the platform's types.
    Lend,
    /// They all escape.
    Expose(Distance, Link),
    /// Those that fit the pattern escape; with `downward`, those of its loose heirs too.
    Matching {
        pattern: u32,
        downward: bool,
    },
    Enter(Entrance),
}

/// Code that is called from outside what is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entrance {
    pub by: Caller,
    pub receiver: Option<ValueId>,
    /// The value is merely a name in a module, so a package's value is not on offer.
    pub own_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// Whoever it was handed to.
    Callee,
    Framework,
    /// The users of a library.
    Public,
    /// Nobody that is known of.
    Anyone,
}

impl Rule {
    pub fn is_guess(self) -> bool {
        match self {
            Self::Guess(..) => true,
            Self::Enter(entrance, _) | Self::Sweep(Sweep::Enter(entrance), _) => {
                entrance.by == Caller::Anyone
            }
            Self::Sweep(..) => true,
            _ => false,
        }
    }

    pub fn escape(site: Site) -> Self {
        Self::Guess(Guess::Escape(Distance::Near, Link::Escapes), site)
    }

    pub fn escape_held(site: Site) -> Self {
        Self::Guess(Guess::Escape(Distance::Held, Link::Escapes), site)
    }

    pub fn enter(by: Caller, site: Site) -> Self {
        Self::Enter(Entrance { by, receiver: None, own_only: false }, site)
    }
}

impl Linker<'_> {
    pub(super) fn apply(&mut self, rule: Rule, value: ValueId) {
        let kind = self.kind(value);
        match rule {
            Rule::Copy(to) => self.cells.add(to, value),
            Rule::Load(load) => self.load(load, value),
            Rule::Loaded(load, receiver) => self.loaded(load, receiver, value),
            Rule::Store(store) => self.store(store, value),
            Rule::Call(call) => self.call(call, value),
            Rule::InstanceOf(to, site) => match kind {
                Kind::Class | Kind::Function(_) => {
                    let instance = self.instance(value);
                    self.cells.add(to, instance);
                    self.cells.deliver(Rule::Sweep(Sweep::Loosen, site), instance);
                }
                Kind::Opaque { .. } | Kind::Untracked => self.cells.add(to, value),
                _ => {}
            },
            Rule::Typed(to, from) => self.typed(value, to, from),
            Rule::Element(to) => match kind {
                Kind::Untracked | Kind::Opaque { .. } => self.cells.add(to, UNKNOWN),
                _ => {
                    let elements = self.elements_of(value);
                    self.cells.connect(elements, to);
                }
            },
            Rule::Insert(from) => {
                if kind != Kind::Untracked {
                    let elements = self.elements_of(value);
                    self.cells.connect(from, elements);
                }
            }
            Rule::Bind(receiver) => {
                if matches!(kind, Kind::Function(_)) {
                    let this = self.this_of(value);
                    self.cells.connect(receiver, this);
                }
            }
            Rule::Held(holder) => self.bind(value, holder),
            Rule::Child(parents, how, site) => match value {
                UNKNOWN | PLATFORM if how == Inheritance::Trait => {
                    self.cells.watch(parents, Rule::Sweep(Sweep::Loosen, site));
                    self.cells.watch(parents, Rule::Sweep(Sweep::Lend, site));
                }
                UNKNOWN => self.cells.watch(parents, Rule::Sweep(Sweep::Loosen, site)),
                PLATFORM | FOREIGN => self.cells.watch(
                    parents,
                    Rule::Guess(Guess::Escape(Distance::Outside, Link::Escapes), site),
                ),
                _ => self.cells.watch(parents, Rule::Parent(value, how, site)),
            },
            Rule::Parent(child, how, site) => self.inherit(child, value, how, site),
            Rule::Enter(entrance, site) => self.enter(value, entrance, site),
            Rule::Offered(cell, entrance, site) => {
                let is_passed_on = !self.is_own(value) && !entrance.own_only;
                let passed = Rule::Guess(Guess::Passed(cell, Distance::Abroad), site);
                self.cells.deliver(
                    if is_passed_on { passed } else { Rule::Enter(entrance, site) },
                    value,
                );
            }
            Rule::Handed(cell, site) => self.handed(cell, value, site),
            Rule::Sweep(sweep, site) => self.sweep(value, sweep, site),
            Rule::Guess(guess, site) => self.guess(value, guess, site),
        }
    }
}
