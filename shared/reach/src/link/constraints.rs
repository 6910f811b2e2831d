//! The linker's constraints, and how each is applied to a value.

use domain::code::Link;

use super::cells::CellId;
use super::values::{FOREIGN, Kind, PLATFORM, UNKNOWN, ValueId};
use super::{Linker, Site, Symbol};
use crate::facts::Inheritance;

/// What to do with each value of a cell. A `u32` indexes the linker's list of loads, stores or
/// calls.
#[derive(Clone, Copy, Debug)]
pub enum Constraint {
    Copy(CellId),
    /// The value is the object of this load.
    Load(u32),
    /// The value is the result of this load from this holder.
    Loaded(u32, ValueId),
    Store(u32),
    Call(u32),
    InstanceOf(CellId, Site),
    /// The value is the declared type of the first cell, and the second cell is assigned to the
    /// first.
    Typed(CellId, CellId),
    Element(CellId),
    Insert(CellId),
    Bind(CellId),
    /// The value is a member of this holder, so the holder can be its receiver.
    MemberOf(ValueId),
    /// The value inherits from each value of the cell.
    Child(CellId, Inheritance, Site),
    Parent(ValueId, Inheritance, Site),
    Enter(ExternalCall, Site),
    /// The project exports the value, which is in this cell, to its users.
    Exported(CellId, ExternalCall, Site),
    /// The project passes the value, which is in this cell, to a library.
    PassedToLibrary(CellId, Site),
    Members(MemberAction, Site),
    /// An effect that adds possible edges. It waits until all resolved edges are known.
    Possible(Effect, Site),
}

/// What untracked code may do with a value.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    Escape(EscapeLevel, Link),
    /// The value is an argument, in this cell, of a call that is not tracked.
    Passed(CellId, EscapeLevel),
    /// The value is a member whose name is read on an unknown value.
    Named {
        chained: bool,
    },
    /// The value's members are read by a computed name.
    Computed {
        pattern: u32,
        called: bool,
        of_this: bool,
    },

    /// The value is a member that the platform calls by this name.
    Protocol(Symbol),
    Generated,
    GeneratedForOwn,
    /// The value is a member whose name is called, with no arguments, on an unknown value.
    CalledWithoutArguments,
    /// The value is a type that is instantiated.
    Constructed,
}

/// How far a value has escaped, least first. The further it goes, the more of its members escape
/// too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EscapeLevel {
    /// Only as a member, an element or a result of another value.
    Indirect,
    /// To linked code, through a flow that is not tracked.
    Linked,
    /// To linked code, at a site in a unit other than the value's own.
    OtherUnit,
    /// To code that is not linked.
    Unlinked,
}

/// An action on all of a value's members, including inherited ones and those that are added later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberAction {
    /// A read of the same name on an unknown value may select the member.
    MatchByName,
    /// A read of the same name on a value of a platform type may select the member.
    MatchOnPlatformTypes,
    /// Every member escapes.
    Escape(EscapeLevel, Link),
    /// Members that match the pattern escape. With `downward`, so do those of subclasses in use.
    Matching {
        pattern: u32,
        downward: bool,
    },
    Enter(ExternalCall),
}

/// A call into linked code from code that is not linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExternalCall {
    pub by: Caller,
    pub receiver: Option<ValueId>,
    /// Whether to skip values of packages, which a module only imports and does not export.
    pub own_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// The code that the value was passed to.
    Recipient,
    Framework,
    /// The users of a library.
    Public,
    /// No known caller, so the call is only possible.
    Unknown,
}

impl Constraint {
    pub fn is_second_phase(self) -> bool {
        match self {
            Self::Possible(..) => true,
            Self::Enter(external, _) | Self::Members(MemberAction::Enter(external), _) => {
                external.by == Caller::Unknown
            }
            Self::Members(..) => true,
            _ => false,
        }
    }

    pub fn escape(site: Site) -> Self {
        Self::Possible(Effect::Escape(EscapeLevel::Linked, Link::Escapes), site)
    }

    pub fn escape_indirectly(site: Site) -> Self {
        Self::Possible(Effect::Escape(EscapeLevel::Indirect, Link::Escapes), site)
    }

    pub fn enter(by: Caller, site: Site) -> Self {
        Self::Enter(ExternalCall { by, receiver: None, own_only: false }, site)
    }
}

impl Linker<'_> {
    pub(super) fn apply(&mut self, constraint: Constraint, value: ValueId) {
        let kind = self.kind(value);
        match constraint {
            Constraint::Copy(to) => self.cells.add(to, value),
            Constraint::Load(load) => self.load(load, value),
            Constraint::Loaded(load, receiver) => self.loaded(load, receiver, value),
            Constraint::Store(store) => self.store(store, value),
            Constraint::Call(call) => self.call(call, value),
            Constraint::InstanceOf(to, site) => match kind {
                Kind::Class | Kind::Function(_) => {
                    let instance = self.instance(value);
                    self.cells.add(to, instance);
                    self.cells
                        .deliver(Constraint::Members(MemberAction::MatchByName, site), instance);
                }
                Kind::Opaque { .. } | Kind::Untracked => self.cells.add(to, value),
                _ => {}
            },
            Constraint::Typed(to, from) => self.typed(value, to, from),
            Constraint::Element(to) => match kind {
                Kind::Untracked | Kind::Opaque { .. } => self.cells.add(to, UNKNOWN),
                _ => {
                    let elements = self.elements_of(value);
                    self.cells.connect(elements, to);
                }
            },
            Constraint::Insert(from) => {
                if kind != Kind::Untracked {
                    let elements = self.elements_of(value);
                    self.cells.connect(from, elements);
                }
            }
            Constraint::Bind(receiver) => {
                if matches!(kind, Kind::Function(_)) {
                    let this = self.this_of(value);
                    self.cells.connect(receiver, this);
                }
            }
            Constraint::MemberOf(holder) => self.bind(value, holder),
            Constraint::Child(parents, how, site) => match value {
                UNKNOWN | PLATFORM if how == Inheritance::Trait => {
                    self.cells.watch(parents, Constraint::Members(MemberAction::MatchByName, site));
                    self.cells.watch(
                        parents,
                        Constraint::Members(MemberAction::MatchOnPlatformTypes, site),
                    );
                }
                UNKNOWN => {
                    self.cells.watch(parents, Constraint::Members(MemberAction::MatchByName, site))
                }
                PLATFORM | FOREIGN => self.cells.watch(
                    parents,
                    Constraint::Possible(
                        Effect::Escape(EscapeLevel::Unlinked, Link::Escapes),
                        site,
                    ),
                ),
                _ => self.cells.watch(parents, Constraint::Parent(value, how, site)),
            },
            Constraint::Parent(child, how, site) => self.inherit(child, value, how, site),
            Constraint::Enter(external, site) => self.enter(value, external, site),
            Constraint::Exported(cell, external, site) => {
                let is_passed_on = !self.is_own(value) && !external.own_only;
                let passed =
                    Constraint::Possible(Effect::Passed(cell, EscapeLevel::OtherUnit), site);
                self.cells.deliver(
                    if is_passed_on { passed } else { Constraint::Enter(external, site) },
                    value,
                );
            }
            Constraint::PassedToLibrary(cell, site) => self.passed_to_library(cell, value, site),
            Constraint::Members(action, site) => self.apply_to_members(value, action, site),
            Constraint::Possible(effect, site) => self.apply_effect(value, effect, site),
        }
    }
}
