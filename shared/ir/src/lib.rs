//! The intermediate representation (IR) that source files are lowered to for the solver.
//!
//! A function is a list of statements on variables. Their order has no meaning, but a statement
//! inside a guard counts only once the guard's test can have that outcome.

mod builder;
mod operation;
mod program;

pub use builder::Builder;
pub use operation::{
    Access, Accessor, Argument, Callee, Class, Collection, Constructor, Key, Need, Operation,
    Property, Special, Test,
};
pub use program::{
    Code, Entry, Import, ModuleId, ObjectModel, PROJECT, PackageId, Program, Source, WILDCARD,
    is_unconstrained, matches,
};
use serde::{Deserialize, Serialize};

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
    /// The package module that contains a module.
    pub const PARENT: &str = "<parent>";
    /// True in a module that is started as a program.
    pub const IS_MAIN: &str = "<main>";
    /// The result of a default import of a module.
    pub const DEFAULT: &str = "<default>";

    pub fn is_hidden(name: &str) -> bool {
        name.starts_with('<')
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub names: Vec<String>,
    pub functions: Vec<Function>,
    /// The members that the module binds on every path.
    pub declared: Vec<Name>,
    /// The words in the module's strings, which evaluated code can use.
    pub words: Vec<Name>,
    /// The members that only an import binds.
    pub imported: Vec<Name>,
    /// Whether a syntax error kept part of the file from being lowered. Only the words of that part
    /// are known.
    pub is_partial: bool,
    /// The string constants, each with its first line outside functions.
    strings: Vec<(Name, Option<u32>)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Function {
    /// The name qualified within the module, like `Lexer.get_tokens`.
    pub name: String,
    pub line: u32,
    /// A byte offset that is in this function, and in no nested one.
    pub offset: u32,
    pub parameters: Vec<Parameter>,
    /// The slot of `this`, in languages where the receiver is not a parameter.
    pub receiver: Option<u32>,
    /// The number of variables.
    pub slots: u32,
    pub body: Vec<Statement>,
    /// Whether the function forwards its arguments, so that each call site gets its own frame.
    pub is_context_sensitive: bool,
    /// Whether the function imports by a computed name, so that its variables get a collection's
    /// higher limit.
    pub imports_by_name: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Name,
    pub slot: u32,
    pub kind: ParameterKind,
    /// The default value, as a variable of the enclosing function.
    pub default: Option<Var>,
    /// Whether a guard or a key depends on the parameter. An argument that is not a constant then
    /// selects both branches.
    pub is_tested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    PositionalOnly,
    Positional,
    KeywordOnly,
    Rest,
    KeywordRest,
    /// All the positional arguments, whichever other parameters take them.
    Arguments,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Statement {
    pub line: u32,
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Var {
    /// A variable of this function, or of an enclosing one.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Constant {
    None,
    False,
    True,
    /// A model's default for an argument that was left out.
    Omitted,
    /// Any value that cannot lead to code, and is not a name.
    Scalar,
    /// Any string.
    Text,
    String(Name),
    /// Any member name that listing an object yields.
    Key(Listing),
    /// Any string that has escaped.
    EscapedString,
    /// Added to a tested variable that is not constant, so that a guard selects both branches.
    Varying,
    Unknown,
    /// A value of the platform that has no model.
    Foreign,
    /// A platform function that keeps no argument, and calls only those that are functions.
    Pure(Returns),
    /// This module.
    Module,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Returns {
    Scalar,
    Text,
    Unknown,
}

/// Which members an enumeration of an object's names yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Listing {
    Own,
    Inherited,
    /// The name does not come from a listing, and may be any name.
    None,
    /// A package lists the members of its own function or prototype, to copy or wrap each under its name.
    Copied,
    /// The object is a class or a prototype, and the members are those that other objects inherit
    /// from it.
    Holder,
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

impl Function {
    /// Whether the function's effect can depend on its caller.
    pub fn follows_values(&self) -> bool {
        let is_plain = |it: &Statement| {
            matches!(
                it.operation,
                Operation::Escape { .. } | Operation::Copy { from: Var::Constant(_), .. }
            )
        };
        !self.statements().all(is_plain)
    }

    /// All statements in source order, including those inside guards.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        let mut blocks = vec![self.body.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(statement) = blocks.last_mut()?.next() else {
                    blocks.pop();
                    continue;
                };
                if let Operation::Guard { body, .. } = &statement.operation {
                    blocks.push(body.iter());
                }
                return Some(statement);
            }
        })
    }
}

pub struct ImportStatement<'m> {
    pub line: u32,
    pub specifier: &'m str,
    pub need: Need,
    /// The names that the statement takes from the module.
    pub members: Vec<&'m str>,
}

/// Queries on the source as written, whether or not it can run.
impl Module {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.functions.iter().flat_map(Function::statements)
    }

    pub fn imports(&self) -> impl Iterator<Item = ImportStatement<'_>> {
        self.functions.iter().flat_map(|function| self.imports_in(function))
    }

    pub fn imports_in<'m>(&'m self, function: &'m Function) -> Vec<ImportStatement<'m>> {
        let (mut found, mut module): (Vec<ImportStatement>, _) = (Vec::new(), None);
        for Statement { line, operation } in function.statements() {
            match *operation {
                Operation::Import { to, specifier, need } => {
                    found.push(ImportStatement {
                        line: *line,
                        specifier: self.name(specifier),
                        need,
                        members: Vec::new(),
                    });
                    if need != Need::Speculative {
                        module = Some((to, found.len() - 1));
                    }
                }
                Operation::Load { object, name, .. }
                    if let Some((_, place)) = module.filter(|it| it.0 == object) =>
                {
                    found[place].members.push(self.name(name));
                }
                _ => {}
            }
        }
        found
    }

    /// The string constants that could be names.
    pub fn strings(&self) -> impl Iterator<Item = &str> {
        self.strings.iter().map(|(name, _)| self.name(*name))
    }

    /// The string constants outside functions, each with its line.
    pub fn top_level_strings(&self) -> impl Iterator<Item = (u32, &str)> {
        self.strings.iter().filter_map(|(name, line)| Some(((*line)?, self.name(*name))))
    }
}
