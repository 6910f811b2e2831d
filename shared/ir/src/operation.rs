//! The operations that every construct is lowered to.

use crate::{FunctionId, Name, Statement, Var};

#[derive(Debug)]
pub enum Operation {
    Copy {
        to: Var,
        from: Var,
    },
    /// For a model whose result depends on whether it is given a number or a function.
    CopyIfScalar {
        to: Var,
        test: Var,
        from: Var,
    },
    Function {
        to: Var,
        function: FunctionId,
    },
    Class(Box<Class>),
    /// A class that is made at run time, of a mapping of members.
    ClassOf {
        to: Var,
        bases: Var,
        members: Var,
    },
    /// An instance whose constructor does not run.
    Allocate {
        to: Var,
        class: Var,
    },
    Collection {
        to: Var,
        kind: Collection,
    },
    /// A string of these parts.
    Template {
        to: Var,
        parts: Vec<Var>,
    },
    Load {
        to: Var,
        object: Var,
        name: Name,
    },
    /// A member of what comes after `class` in the receiver's order of bases.
    LoadSuper {
        to: Var,
        class: Var,
        receiver: Var,
        name: Name,
    },
    LoadComputed {
        to: Var,
        object: Var,
        name: Var,
    },
    Store {
        object: Var,
        name: Name,
        from: Var,
    },
    StoreComputed {
        object: Var,
        name: Var,
        from: Var,
    },
    /// A mapping that reads and writes the object's own members.
    Members {
        to: Var,
        object: Var,
    },
    GetItem {
        to: Var,
        object: Var,
        key: Key,
        access: Access,
    },
    SetItem {
        object: Var,
        key: Key,
        from: Var,
        access: Access,
    },
    /// Copies the items of a mapping, or of a sequence of pairs.
    Merge {
        into: Var,
        from: Var,
    },
    /// This module gets the members of another.
    Inherit {
        from: Var,
    },
    Iterate {
        to: Var,
        object: Var,
    },
    Call {
        to: Var,
        callee: Var,
        arguments: Vec<Argument>,
        is_decorator: bool,
    },
    /// A call that the language makes on the receiver's type, as for an operator.
    Special {
        to: Var,
        receiver: Var,
        name: Name,
        arguments: Vec<Var>,
        kind: Special,
    },
    /// A callable that puts the receiver before its arguments.
    Bind {
        to: Var,
        function: Var,
        receiver: Var,
    },
    Import {
        to: Var,
        specifier: Name,
        need: Need,
    },
    ImportComputed {
        to: Var,
        specifier: Var,
    },
    /// The value goes where it is not followed.
    Escape {
        value: Var,
    },
    /// Text runs as code.
    Evaluate,
    Guard {
        value: Var,
        test: Test,
        outcome: bool,
        body: Vec<Statement>,
    },
}

#[derive(Debug)]
pub struct Class {
    pub to: Var,
    pub name: Name,
    pub bases: Vec<Var>,
    pub metaclass: Option<Var>,
    pub keywords: Vec<Argument>,
    pub members: Vec<(Name, Var)>,
    /// The members that it surely binds, which hide those of its bases.
    pub declared: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collection {
    /// Also a set or an iterator.
    Sequence,
    Mapping,
}

#[derive(Clone, Copy, Debug)]
pub enum Key {
    Value(Var),
    /// A place in a sequence whose order cannot change.
    Index(u32),
    /// The same, when the object is unpacked.
    Unpacked(u32),
    /// Reads every item, or writes one at an unknown place.
    Any,
    Slice,
    /// A mapping's keys themselves.
    Keys,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// A class may define what it means.
    Overridable,
    /// The stored items, as a model of a collection reaches them.
    Direct,
}

/// Whether code can run without a module that it imports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Required,
    /// The code handles its absence.
    Optional,
    /// The specifier is only one of those that the code may mean.
    Guessed,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Positional(Var),
    Spread(Var),
    Keyword(Name, Var),
    KeywordSpread(Var),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// Any receiver gives a result, and an unknown one may keep the arguments.
    Always,
    /// Only a receiver that is followed, and whose class defines it, does anything.
    IfDefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    IsTruthy,
    IsNone,
    IsOmitted,
}

impl Operation {
    /// The variable that it assigns.
    pub fn target(&self) -> Option<Var> {
        match self {
            Self::Copy { to, .. }
            | Self::CopyIfScalar { to, .. }
            | Self::Function { to, .. }
            | Self::ClassOf { to, .. }
            | Self::Allocate { to, .. }
            | Self::Collection { to, .. }
            | Self::Template { to, .. }
            | Self::Load { to, .. }
            | Self::LoadSuper { to, .. }
            | Self::LoadComputed { to, .. }
            | Self::Members { to, .. }
            | Self::GetItem { to, .. }
            | Self::Iterate { to, .. }
            | Self::Call { to, .. }
            | Self::Special { to, .. }
            | Self::Bind { to, .. }
            | Self::Import { to, .. }
            | Self::ImportComputed { to, .. } => Some(*to),
            Self::Class(class) => Some(class.to),
            Self::Store { .. }
            | Self::StoreComputed { .. }
            | Self::SetItem { .. }
            | Self::Merge { .. }
            | Self::Inherit { .. }
            | Self::Escape { .. }
            | Self::Evaluate
            | Self::Guard { .. } => None,
        }
    }
}
