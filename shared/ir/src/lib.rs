//! What a source file does, in a form that no longer depends on its syntax.
//!
//! A function is a list of statements on variables. Their order has no meaning, but a statement
//! inside a guard counts only once the guard's test can come out that way.

mod builder;
mod operation;
mod program;

pub use builder::Builder;
pub use operation::{Access, Argument, Class, Collection, Key, Need, Operation, Special, Test};
pub use program::{
    Entry, Import, ModuleId, PROJECT, PackageId, Program, Source, WILDCARD, matches,
};

/// Indexes [`Module::names`].
pub type Name = u32;
/// Indexes [`Module::functions`].
pub type FunctionId = u32;

/// A module's top-level code.
pub const MODULE_BODY: FunctionId = 0;

/// Members that no source can spell. They are not inherited, and no computed name selects them.
pub mod hidden {
    pub const BASES: &str = "<bases>";
    pub const SUBCLASSES: &str = "<subclasses>";
    /// The module that a module lies in.
    pub const PARENT: &str = "<parent>";
    /// True in a module that is started as a program.
    pub const IS_MAIN: &str = "<main>";

    pub fn is_hidden(name: &str) -> bool {
        name.starts_with('<')
    }
}

#[derive(Debug, Default)]
pub struct Module {
    pub names: Vec<String>,
    pub functions: Vec<Function>,
    /// The members that it surely binds itself.
    pub declared: Vec<Name>,
    /// The words in its strings, which code that is made from text can use.
    pub words: Vec<Name>,
}

#[derive(Debug, Default)]
pub struct Function {
    /// Qualified within the module, like `Lexer.get_tokens`.
    pub name: String,
    pub line: u32,
    pub parameters: Vec<Parameter>,
    /// How many variables it has.
    pub slots: u32,
    pub body: Vec<Statement>,
    /// It passes on what it is given, so each call site gets its own copy of it.
    pub is_generic: bool,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub slot: u32,
    pub kind: ParameterKind,
    /// A variable of the enclosing function.
    pub default: Option<Var>,
    /// A guard or a key depends on it, so an argument that is no constant counts as any scalar too.
    pub is_tested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    PositionalOnly,
    Positional,
    KeywordOnly,
    Rest,
    KeywordRest,
}

#[derive(Debug)]
pub struct Statement {
    pub line: u32,
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Var {
    /// Of this function, or of one around it.
    Local {
        function: FunctionId,
        slot: u32,
    },
    /// A member of this module.
    Global(Name),
    /// A member of the built-in module.
    Builtin(Name),
    Constant(Constant),
}

impl Var {
    /// The slot of what a function returns.
    pub const RESULT: u32 = 0;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    None,
    False,
    True,
    /// A model's default for an argument that was left out.
    Omitted,
    /// Any value that cannot lead to code, and is no name.
    Scalar,
    /// Any string.
    Text,
    String(Name),
    Unknown,
    /// A value of the platform that has no model.
    Foreign,
    /// A platform function that keeps no argument, and calls only those that are functions.
    Pure(Returns),
    /// This module.
    Module,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Returns {
    Scalar,
    Text,
    Unknown,
}

impl From<Constant> for Var {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

impl Module {
    pub fn name(&self, name: Name) -> &str {
        &self.names[name as usize]
    }

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id as usize]
    }
}
