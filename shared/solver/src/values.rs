//! Abstract values. Each stands for a set of run-time values.

use std::rc::Rc;

use ir::{FunctionId, Listing, ModuleId, Returns, hidden};

use crate::calls::CallId;
use crate::frames::{FrameId, SiteId};
use crate::inheritors::Inheritors;
use crate::interner::Interner;

pub type ValueId = u32;
/// An interned string.
pub type Symbol = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    None,
    False,
    True,
    Omitted,
    Scalar,
    /// Makes a guard select both branches. It stays in the variable that is tested.
    Varying,
    /// The name of a member, from a listing of an object.
    Key(Listing),
    /// Any string.
    Text,
    /// Any escaped string, or any name that is read on an unknown value.
    EscapedString,
    /// Any escaped value, or any that cannot lead to code.
    Unknown,
    /// Unknown, because a cell overflowed. A cell with this value need not hold escaped objects.
    Overflow,
    /// Unknown, or a part of the platform that has no model.
    Foreign,
    /// Unknown, and read from an unknown object by an unknown name in this frame. Outside the
    /// frame's variables it becomes `Unknown`.
    Selected(FrameId),
    Pure(Returns),
    /// The result of a look-up that has passed the last base without finding a declaration.
    Missing,
    /// A string constant, or a pattern with wildcards.
    String(Symbol),
    /// A string that is concatenated at this site. Its parts are read only if it is used as a name.
    Template(SiteId),
    Module(ModuleId),
    /// A function with the frame that it was defined in.
    Function {
        frame: FrameId,
        function: FunctionId,
    },
    Class(SiteId),
    /// The instances from one allocation site. With no site, all other instances of the class.
    Instance {
        class: ValueId,
        site: Option<SiteId>,
    },
    /// A bound method. With no receiver, the receivers are in the function's `Receiver` slot.
    Method {
        function: ValueId,
        receiver: Option<ValueId>,
    },
    /// An object's own members, as a mapping.
    Members(ValueId),
    /// Any member that an unknown name selects. It is expanded to the members only where it is
    /// used.
    AnyMember {
        object: ValueId,
        listing: Listing,
    },
    /// Stands for a set of inheritors when names are matched with members. No cell holds this
    /// value.
    Inheritors(Inheritors),
    /// A member of a module that has no source. Apart from its name, it behaves as `Foreign`.
    Opaque {
        module: ModuleId,
        name: Symbol,
    },
    /// The object that a function's instances inherit from, unless it is given another.
    Prototype(ValueId),
    /// The result of JavaScript's `bind`, with the call that holds the receiver and the first
    /// arguments.
    Bound {
        function: ValueId,
        call: CallId,
    },
    Accessor {
        function: ValueId,
        kind: AccessorKind,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessorKind {
    Getter,
    /// A getter that was stored under each name of a listing.
    ListedGetter,
    Setter,
}

macro_rules! known_symbols {
    ($($name:ident = $text:expr,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name,)* }
        $(pub const $name: super::Symbol = Number::$name as super::Symbol;)*
        pub const ALL: &[&str] = &[$($text,)*];
    };
}

/// The symbols that the solver itself uses.
pub mod known {
    use super::hidden;

    known_symbols! {
        EMPTY = "",
        ANY = "*",
        // As a name, stands for any escaped string.
        ESCAPED = "**",
        BASES = hidden::BASES,
        SUBCLASSES = hidden::SUBCLASSES,
        DEFAULT_IMPORT = hidden::DEFAULT,
        DICT = "__dict__",
        SET_ATTRIBUTE = "__setattr__",
        CLASS = "__class__",
        EXPORTS = "exports",
        PROTOTYPE = "prototype",
        CONSTRUCTOR = "constructor",
        CALL = "call",
        APPLY = "apply",
        BIND = "bind",
        THEN = "then",
        UNLISTED = "_unlisted",
        NEXT = "next",
        RETURN = "return",
        VALUE = "value",
        ITERATOR = "@@iterator",
        ASYNC_ITERATOR = "@@asyncIterator",
    }
}

/// The limit that a value counts towards.
#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    /// There are few such values, so they have no limit.
    Simple,
    String,
    Object,
}

impl Value {
    pub fn category(self) -> Category {
        match self {
            Self::None
            | Self::False
            | Self::True
            | Self::Omitted
            | Self::Scalar
            | Self::Varying
            | Self::Key(_)
            | Self::Text
            | Self::EscapedString
            | Self::Unknown
            | Self::Overflow
            | Self::Foreign
            | Self::Selected(_)
            | Self::Pure(_)
            | Self::Missing => Category::Simple,
            Self::String(_) | Self::Template(_) => Category::String,
            Self::Module(_)
            | Self::Function { .. }
            | Self::Class(_)
            | Self::Instance { .. }
            | Self::Method { .. }
            | Self::Members(_)
            | Self::AnyMember { .. }
            | Self::Inheritors(_)
            | Self::Opaque { .. }
            | Self::Prototype(_)
            | Self::Bound { .. }
            | Self::Accessor { .. } => Category::Object,
        }
    }

    pub fn has_fields(self) -> bool {
        matches!(
            self,
            Self::Module(_)
                | Self::Function { .. }
                | Self::Class(_)
                | Self::Instance { .. }
                | Self::Prototype(_)
        )
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Unknown | Self::Overflow | Self::Foreign | Self::Selected(_))
    }

    /// Whether an unknown value already has every effect that this value can have.
    pub fn is_implied_by_unknown(self) -> bool {
        use Value as V;
        matches!(
            self,
            V::None
                | V::False
                | V::True
                | V::Scalar
                | V::Text
                | V::Key(_)
                | V::EscapedString
                | V::Unknown
                | V::Pure(_)
        )
    }

    pub fn is_text(self) -> bool {
        matches!(
            self,
            Self::Text | Self::Key(_) | Self::EscapedString | Self::String(_) | Self::Template(_)
        )
    }

    /// The result of an untracked operation on this value.
    pub fn derived(self) -> Option<Self> {
        match self {
            Self::Foreign => Some(self),
            Self::Unknown | Self::Overflow | Self::Selected(_) | Self::Pure(_) => {
                Some(Self::Unknown)
            }
            _ if self.is_text() => Some(Self::Text),
            Self::Scalar | Self::True | Self::False => Some(Self::Scalar),
            _ => None,
        }
    }
}

impl From<Returns> for Value {
    fn from(returns: Returns) -> Self {
        match returns {
            Returns::Scalar => Self::Scalar,
            Returns::Text => Self::Text,
            Returns::Unknown => Self::Unknown,
        }
    }
}

pub struct Values {
    values: Interner<Value>,
    symbols: Interner<Rc<str>>,
}

impl Default for Values {
    fn default() -> Self {
        let mut values = Self { values: Interner::default(), symbols: Interner::default() };
        known::ALL.iter().for_each(|text| _ = values.symbol(text));
        values
    }
}

impl Values {
    pub fn str(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol]
    }

    pub fn id(&mut self, value: Value) -> ValueId {
        self.values.id(value)
    }

    pub fn get(&self, id: ValueId) -> Value {
        self.values[id]
    }

    pub fn symbol(&mut self, text: &str) -> Symbol {
        self.symbols.find(text).unwrap_or_else(|| self.symbols.id(text.into()))
    }

    pub fn text(&self, symbol: Symbol) -> Rc<str> {
        self.symbols[symbol].clone()
    }

    pub fn string(&mut self, text: &str) -> ValueId {
        let symbol = self.symbol(text);
        self.id(Value::String(symbol))
    }
}
