//! What a source file does, in a form that no longer depends on its syntax.
//!
//! A function is a list of statements on variables. Their order has no meaning, but a statement
//! inside a guard counts only once the guard's test can come out that way.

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
    /// The module that a module lies in.
    pub const PARENT: &str = "<parent>";
    /// True in a module that is started as a program.
    pub const IS_MAIN: &str = "<main>";
    /// What a default import of a module gives.
    pub const DEFAULT: &str = "<default>";

    pub fn is_hidden(name: &str) -> bool {
        name.starts_with('<')
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub names: Vec<String>,
    pub functions: Vec<Function>,
    /// The members that it surely binds itself.
    pub declared: Vec<Name>,
    /// The words in its strings, which code that is made from text can use.
    pub words: Vec<Name>,
    /// The members that only an import binds.
    pub imported: Vec<Name>,
    /// A syntax error kept some of it from being lowered, so only its words are known of that.
    pub is_partial: bool,
    /// Each with the first line outside functions that has it.
    strings: Vec<(Name, Option<u32>)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Function {
    /// Qualified within the module, like `Lexer.get_tokens`.
    pub name: String,
    pub line: u32,
    /// A byte of the file that is in this function, and in none that it holds.
    pub offset: u32,
    pub parameters: Vec<Parameter>,
    /// The slot of `this`, where that is no parameter.
    pub receiver: Option<u32>,
    /// How many variables it has.
    pub slots: u32,
    pub body: Vec<Statement>,
    /// It passes on what it is given, so each call site gets its own copy of it.
    pub is_generic: bool,
    /// It imports by a computed name, so its variables hold as many strings as a table does.
    pub imports_by_name: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Name,
    pub slot: u32,
    pub kind: ParameterKind,
    /// A variable of the enclosing function.
    pub default: Option<Var>,
    /// A guard or a key depends on it, so an argument that is no constant selects both branches.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// The name of a member, as listing an object gives it.
    Key(Listing),
    /// Any string that has escaped.
    EscapedString,
    /// Stands beside the values of a tested variable that is not constant.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Listing {
    Own,
    Inherited,
    /// The name does not come from a listing, and may be any.
    None,
    /// A package lists the members of its own function or prototype, to copy or wrap each under its name.
    Copied,
    /// The object is a class or a prototype, and the members are those that its heirs get from it.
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
    /// Whether what it does can depend on who calls it.
    pub fn follows_values(&self) -> bool {
        let is_plain = |it: &Statement| {
            matches!(
                it.operation,
                Operation::Escape { .. } | Operation::Copy { from: Var::Constant(_), .. }
            )
        };
        !self.statements().all(is_plain)
    }

    /// With those inside guards, in the order of the source.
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
    /// What it takes from the module.
    pub members: Vec<&'m str>,
}

/// What the source says, whether or not it can run.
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
                    if need != Need::Guessed {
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

    /// Its string constants that could be names.
    pub fn strings(&self) -> impl Iterator<Item = &str> {
        self.strings.iter().map(|(name, _)| self.name(*name))
    }

    /// Those outside functions, each with its line.
    pub fn top_level_strings(&self) -> impl Iterator<Item = (u32, &str)> {
        self.strings.iter().filter_map(|(name, line)| Some(((*line)?, self.name(*name))))
    }
}
