//! The operations that every construct is lowered to.

use serde::{Deserialize, Serialize};

use crate::{FunctionId, Name, Statement, Var};

#[derive(Debug, Serialize, Deserialize)]
pub enum Operation {
    Copy {
        to: Var,
        from: Var,
    },
    /// Copies `from` if `test` is a simple value. For a model whose result depends on whether it is
    /// given a number or a function.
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
    /// Creates a class at run time from a mapping of members.
    ClassOf {
        to: Var,
        bases: Var,
        members: Var,
    },
    /// A type hint. A parameter of the project that is given an unknown value gets an instance of
    /// its declared class.
    Hint {
        parameter: Var,
        class: Var,
    },
    /// Creates an instance without running its constructor.
    Allocate {
        to: Var,
        class: Var,
    },
    Collection {
        to: Var,
        kind: Collection,
    },
    /// Concatenates the parts into a string.
    Template {
        to: Var,
        parts: Vec<Var>,
    },
    /// The text before or after the last separator in a constant string.
    Part {
        to: Var,
        from: Var,
        separator: char,
        is_end: bool,
    },
    Load {
        to: Var,
        object: Var,
        name: Name,
    },
    /// Loads a member from the class after `class` in the receiver's method resolution order.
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
    /// This module gets the members of another, as by a star import.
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
    /// The functions are called by a framework, with any arguments.
    Handle {
        value: Var,
    },
    /// The value flows to code that is not tracked.
    Escape {
        value: Var,
    },
    /// Text runs as code, and can use the members that words in its package's strings name.
    Evaluate,
    Guard {
        value: Var,
        test: Test,
        outcome: bool,
        body: Vec<Statement>,
    },

    // The rest are for languages whose objects have prototypes.
    /// An object literal, with the properties that it surely has.
    Object {
        to: Var,
        declared: Vec<Name>,
    },
    Constructor(Box<Constructor>),
    GetProperty {
        to: Var,
        object: Var,
        key: Property,
        runs_getter: bool,
    },
    SetProperty {
        object: Var,
        key: Property,
        from: Var,
    },
    Accessor {
        to: Var,
        from: Var,
        kind: Accessor,
    },
    /// Extracts the function of an accessor.
    Unwrap {
        to: Var,
        from: Var,
    },
    Invoke {
        to: Var,
        callee: Callee,
        arguments: Vec<Argument>,
    },
    Await {
        to: Var,
        from: Var,
    },
    /// An operand of an addition, which makes the sum a number or a string.
    Operand {
        to: Var,
        from: Var,
    },
}

/// A JavaScript class. `statics` and `methods` are the properties that it and its prototype surely
/// have.
#[derive(Debug, Serialize, Deserialize)]
pub struct Constructor {
    pub to: Var,
    pub prototype: Var,
    pub function: FunctionId,
    pub statics: Vec<Name>,
    pub methods: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Property {
    Name(Name),
    Index(u32),
    Computed(Var),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Accessor {
    Getter,
    Setter,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Callee {
    Function {
        function: Var,
        receiver: Var,
    },
    Method {
        object: Var,
        key: Property,
    },
    Constructor(Var),
    /// The function is not called, but bound to the first argument and given the others.
    Bound(Var),
    /// A getter that the language runs whenever it copies or prints the receiver.
    Implicit {
        function: Var,
        receiver: Var,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Class {
    pub to: Var,
    pub name: Name,
    pub bases: Vec<Var>,
    pub metaclass: Option<Var>,
    pub keywords: Vec<Argument>,
    pub members: Vec<(Name, Var)>,
    /// The members that the class surely binds, which hide those of its bases.
    pub declared: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Collection {
    /// A list, a set or an iterator.
    Sequence,
    /// A sequence that cannot change.
    Tuple,
    Mapping,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Key {
    Value(Var),
    /// A position in a sequence whose order cannot change.
    Index(u32),
    /// A position in an object that is unpacked.
    Unpacked(u32),
    /// Reads every item, or writes one at an unknown position.
    Any,
    Slice,
    /// The items of a sequence, or any other value itself.
    Flat,
    /// A mapping's keys themselves.
    Keys,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    /// A class may override the access with a special method.
    Overridable,
    /// Accesses the stored items, as a model of a collection does.
    Direct,
}

/// Whether code can run without a module that it imports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Need {
    Required,
    /// The code handles the module's absence.
    Optional,
    /// The specifier is only one of several that the code may mean, so it need not resolve.
    Speculative,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Argument {
    Positional(Var),
    Spread(Var),
    Keyword(Name, Var),
    KeywordSpread(Var),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Special {
    /// Any receiver yields a result, and an unknown one may keep the arguments.
    Always,
    /// The call has an effect only on a tracked receiver whose class defines the method.
    IfDefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    IsTruthy,
    IsNone,
    IsOmitted,
}

impl Operation {
    /// The variable that the operation assigns.
    pub fn target(&self) -> Option<Var> {
        match self {
            Self::Copy { to, .. }
            | Self::CopyIfScalar { to, .. }
            | Self::Function { to, .. }
            | Self::ClassOf { to, .. }
            | Self::Allocate { to, .. }
            | Self::Collection { to, .. }
            | Self::Template { to, .. }
            | Self::Part { to, .. }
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
            | Self::ImportComputed { to, .. }
            | Self::Object { to, .. }
            | Self::GetProperty { to, .. }
            | Self::Accessor { to, .. }
            | Self::Unwrap { to, .. }
            | Self::Invoke { to, .. }
            | Self::Await { to, .. }
            | Self::Operand { to, .. } => Some(*to),
            Self::Constructor(class) => Some(class.to),
            Self::Class(class) => Some(class.to),
            Self::Store { .. }
            | Self::StoreComputed { .. }
            | Self::SetItem { .. }
            | Self::SetProperty { .. }
            | Self::Merge { .. }
            | Self::Inherit { .. }
            | Self::Hint { .. }
            | Self::Handle { .. }
            | Self::Escape { .. }
            | Self::Evaluate
            | Self::Guard { .. } => None,
        }
    }
}
