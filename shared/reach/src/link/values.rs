//! The linker's abstract values. Only values that can lead to code are tracked.

use super::cells::CellId;
use super::constraints::{EscapeLevel, MemberAction};
use super::{Linker, Site, Symbol};
use crate::facts::{FunctionId, FunctionKind, Inheritance, ObjectKind};
use crate::graph::{FileId, NodeId};
use crate::index::{PROJECT, UnitId};

pub type ValueId = u32;

const MEMBER: &str = "::";
const MAX_OPAQUE_MEMBERS: usize = 4;

/// Any untracked value. Each value that it stands for has escaped or is matched by name.
pub const UNKNOWN: ValueId = 0;
/// Any value of the language or its standard library.
pub const PLATFORM: ValueId = 1;
/// Any value of a package that cannot lead to the vulnerable one.
pub const FOREIGN: ValueId = 2;
/// Marks a member that may be inherited from an unknown base.
pub const INHERITED: ValueId = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// One of [`UNKNOWN`], [`PLATFORM`], [`FOREIGN`] and [`INHERITED`].
    Untracked,
    /// Indexes the linker's modules.
    Module(u32),
    Object(ObjectKind),
    Function(Closure),
    /// A method read from its class, so that the first argument is the receiver.
    Unbound(ValueId),
    Class,
    /// All instances of one class or constructor.
    Instance(ValueId),
    /// A member of a package that has no readable source.
    Opaque {
        unit: UnitId,
        name: Symbol,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    pub file: FileId,
    pub function: FunctionId,
    /// The frame whose variables the function captures.
    pub enclosing: NodeId,
}

pub struct Value {
    pub kind: Kind,
    pub unit: UnitId,
    /// The site that creates the value.
    pub origin: Site,
    pub members: Vec<(Symbol, CellId)>,
    /// The members that have been looked up, and must also be looked up in a parent that is added
    /// later.
    pub requested: Vec<Symbol>,
    pub parents: Vec<(ValueId, Inheritance)>,
    pub children: Vec<ValueId>,
    pub elements: Option<CellId>,
    pub member_actions: Vec<(MemberAction, Site)>,
    /// For a function: its receivers, and the frame that its callers share.
    pub this: Option<CellId>,
    pub frame: Option<NodeId>,
    pub escaped: Option<EscapeLevel>,
    /// Whether the value is a module's exports, as opposed to a table of callbacks.
    pub is_api: bool,
    pub is_open: bool,
    /// Whether unlinked code calls the members of this class through a base class.
    pub is_called_by_base: bool,
}

impl Value {
    pub fn new(kind: Kind, unit: UnitId, origin: Site) -> Self {
        Self {
            kind,
            unit,
            origin,
            members: Vec::new(),
            requested: Vec::new(),
            parents: Vec::new(),
            children: Vec::new(),
            elements: None,
            member_actions: Vec::new(),
            this: None,
            frame: None,
            escaped: None,
            is_api: false,
            is_open: false,
            is_called_by_base: false,
        }
    }

    pub fn is_matched_by_name(&self) -> bool {
        self.member_actions.iter().any(|(action, _)| *action == MemberAction::MatchByName)
    }
}

impl Linker<'_> {
    pub(super) fn value(&mut self, id: ValueId) -> &mut Value {
        &mut self.values[id as usize]
    }

    pub(super) fn kind(&self, id: ValueId) -> Kind {
        self.values[id as usize].kind
    }

    pub(super) fn is_own(&self, id: ValueId) -> bool {
        self.kind(id) != Kind::Untracked && self.values[id as usize].unit == PROJECT
    }

    pub(super) fn create(&mut self, kind: Kind, origin: Site) -> ValueId {
        self.values.push(Value::new(kind, self.graph.unit_of(origin.node), origin));
        self.values.len() as ValueId - 1
    }

    /// Interns a value that is derived from `from`, such as the instance of a class.
    pub(super) fn derived(&mut self, kind: Kind, from: ValueId) -> ValueId {
        if let Some(known) = self.interned.get(&kind) {
            return *known;
        }
        let origin = self.value(from).origin;
        let value = self.create(kind, origin);
        self.interned.insert(kind, value);
        if let Kind::Opaque { unit, .. } = kind {
            self.value(value).unit = unit;
        }
        if let Kind::Instance(class) = kind {
            self.inherit(value, class, Inheritance::PlainBase, origin);
        }
        value
    }

    pub(super) fn instance(&mut self, class: ValueId) -> ValueId {
        self.derived(Kind::Instance(class), class)
    }

    pub(super) fn opaque(&mut self, unit: UnitId, name: Symbol) -> ValueId {
        self.derived(Kind::Opaque { unit, name }, UNKNOWN)
    }

    /// A member of a package without source. Its name keeps the path that leads to it, up to a
    /// length limit.
    pub(super) fn opaque_member(
        &mut self,
        unit: UnitId,
        holder: Symbol,
        member: Symbol,
    ) -> ValueId {
        let known = self.opaque_paths.get(&(holder, member)).copied();
        let path = known.unwrap_or_else(|| self.opaque_path(holder, member));
        self.opaque_paths.insert((holder, member), path);
        self.opaque(unit, path)
    }

    fn opaque_path(&mut self, holder: Symbol, member: Symbol) -> Symbol {
        // The text after a bracket only distinguishes overloads.
        let member = self.text_of(member).split('(').next().unwrap_or_default();
        if self.traits.constructor == Some(member) {
            return holder;
        }
        let path = self.text_of(holder);
        let path = if path.matches(MEMBER).count() < MAX_OPAQUE_MEMBERS { path } else { "?" };
        self.symbol(&format!("{path}{MEMBER}{member}"))
    }

    pub(super) fn function_kind(&self, closure: Closure) -> FunctionKind {
        self.graph.file(closure.file).1.function(closure.function).kind
    }

    pub(super) fn this_of(&mut self, function: ValueId) -> CellId {
        let cell = self.values[function as usize].this.unwrap_or_else(|| self.cells.fresh());
        *self.value(function).this.insert(cell)
    }

    pub(super) fn elements_of(&mut self, container: ValueId) -> CellId {
        let cell = self.values[container as usize].elements.unwrap_or_else(|| self.cells.fresh());
        *self.value(container).elements.insert(cell)
    }

    pub(super) fn typed(&mut self, class: ValueId, to: CellId, from: CellId) {
        let (value, is_open) = match self.kind(class) {
            Kind::Class => (self.instance(class), self.value(class).is_open),
            Kind::Opaque { .. } => (class, true),
            // An alias of a collection type.
            Kind::Object(_) => (class, true),
            _ if class == PLATFORM => (PLATFORM, true),
            _ => (UNKNOWN, true),
        };
        self.cells.add(to, value);
        if is_open {
            // The platform's interfaces have only the methods that it is known to call.
            self.cells.add(
                to,
                if value == PLATFORM && self.view.language().has_closed_platform() {
                    PLATFORM
                } else {
                    UNKNOWN
                },
            );
            self.cells.connect(from, to);
        }
    }

    /// Records that a function can run with this receiver.
    pub(super) fn bind(&mut self, function: ValueId, receiver: ValueId) {
        let Kind::Function(closure) = self.kind(function) else { return };
        let receiver = match (self.function_kind(closure), self.kind(receiver)) {
            (FunctionKind::Method, Kind::Class) => self.instance(receiver),
            _ => receiver,
        };
        let this = self.this_of(function);
        self.cells.add(this, receiver);
    }
}
