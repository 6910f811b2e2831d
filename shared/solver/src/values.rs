//! Abstract values. Each stands for a set of run-time values.

use std::rc::Rc;

use ir::{FunctionId, ModuleId, Returns};

use crate::frames::{FrameId, SiteId};
use crate::table::Table;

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
    /// Any string.
    Text,
    /// Any escaped string, or any name that is read on an unknown value.
    EscapedString,
    /// Any escaped value, or any that cannot lead to code.
    Unknown,
    /// Unknown, or a part of the platform that has no model.
    Foreign,
    /// Unknown, and read from an unknown object by an unknown name in this frame. Outside the
    /// frame's variables it is only unknown.
    Selected(FrameId),
    Pure(Returns),
    /// A look-up has passed the last base without a declaration.
    Missing,
    /// It may have wildcards.
    String(Symbol),
    /// A string that is put together at this site. Its parts are read only if it is used as a name.
    Template(SiteId),
    Module(ModuleId),
    /// With the frame that it was defined in.
    Function {
        frame: FrameId,
        function: FunctionId,
    },
    Class(SiteId),
    /// With no site, it stands for all instances of the class that have none.
    Instance {
        class: ValueId,
        site: Option<SiteId>,
    },
    /// With no receiver, it stands for all that the function was bound to in that way.
    Method {
        function: ValueId,
        receiver: Option<ValueId>,
    },
    /// An object's own members, as a mapping.
    Members(ValueId),
}

/// The limit that a value counts towards.
#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    /// There are few of these, so they have none.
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
            | Self::Text
            | Self::EscapedString
            | Self::Unknown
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
            | Self::Members(_) => Category::Object,
        }
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Unknown | Self::Foreign | Self::Selected(_))
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::EscapedString | Self::String(_) | Self::Template(_))
    }

    /// What an operation on it gives, if it is not followed.
    pub fn derived(self) -> Option<Self> {
        match self {
            Self::Foreign => Some(Self::Foreign),
            Self::Unknown | Self::Selected(_) | Self::Pure(_) => Some(Self::Unknown),
            Self::Text | Self::EscapedString | Self::String(_) | Self::Template(_) => {
                Some(Self::Text)
            }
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

#[derive(Default)]
pub struct Values {
    values: Table<Value>,
    symbols: Table<Rc<str>>,
}

impl Values {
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
