//! The trait through which the solver reads a program's modules and entry points.

use std::sync::Arc;

use crate::Module;

pub type ModuleId = u32;
pub type PackageId = u32;

/// The package of the project's own code.
pub const PROJECT: PackageId = 0;

/// Matches any text in a pattern.
pub const WILDCARD: char = '*';

pub trait Program {
    fn object_model(&self) -> ObjectModel;

    /// The model of the built-ins.
    fn builtins(&self) -> ModuleId;

    /// The members, other than special ones, that the platform calls on objects that it is given.
    fn protocol_members(&self) -> Vec<&'static str>;

    /// The entry points. Their order must not depend on how files are listed, since a full
    /// points-to set keeps its earliest values.
    fn entries(&self) -> Vec<Entry>;

    fn source(&self, module: ModuleId) -> Source;

    /// Resolves an import. The result has several entries if the build or the runtime chooses, and
    /// none if it is unresolved.
    fn resolve(&self, from: ModuleId, specifier: &str) -> Vec<Import>;

    /// The modules that a specifier with wildcards can name.
    fn matching(&self, from: ModuleId, pattern: &str) -> Vec<ModuleId>;

    /// The modules that an import of unknown name loads, if the name is made of this string.
    fn named_by(&self, from: ModuleId, string: &str) -> Vec<ModuleId>;

    /// The modules that may define a member which a package creates on demand.
    fn definers(&self, package: ModuleId, name: &str) -> Vec<ModuleId>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectModel {
    /// Python's. The built-ins define the classes `object`, `type`, `list`, `dict`, `_Function`
    /// and `_text`.
    Classes,
    /// JavaScript's. The built-ins define the classes `Object`, `Array`, `Function`, `String` and
    /// `Promise`.
    Prototypes,
}

/// An entry point: something that outside code does with the program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Load(ModuleId),
    /// The module is started as a program.
    Run(ModuleId),
    /// The project's functions and classes that the module exports are called.
    CallExports(ModuleId),
    /// This member of the module is called, as a server calls an application.
    CallMember(ModuleId, String),
    /// The module may be loaded or started, and all its exports may be used.
    Open(ModuleId),
    /// The module may be loaded, and this member may be used.
    OpenMember(ModuleId, String),
    /// A word in settings, which may name a member or a module.
    Word(String),
    /// A member that a template reads.
    Member(String),
}

#[derive(Clone)]
pub struct Source {
    pub code: Code,
    /// The module's own name: a dotted name, or an absolute path.
    pub name: String,
    /// `None` for a model.
    pub package: Option<PackageId>,
    /// The module that is loaded before this one, and has it as a member.
    pub parent: Option<ModuleId>,
    /// Modules that are loaded with this one: models of what a framework does.
    pub companions: Vec<ModuleId>,
    /// The members that the package's templates read.
    pub template_members: Vec<String>,
    /// Whether the module's imports count as its exports, as in a library's `__init__.py`.
    pub exports_imports: bool,
}

#[derive(Clone)]
pub enum Code {
    Lowered(Arc<Module>),
    /// The file cannot be read, with a clause that says why.
    Unreadable(String),
    /// The module has no source, like a binary.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Import {
    Found(ModuleId),
    /// A part of the platform that has no model.
    Platform,
    /// A file that holds no code.
    Data,
}

/// Whether a pattern has too little constant text to select names.
pub fn is_unconstrained(pattern: &str) -> bool {
    pattern.contains(WILDCARD)
        && pattern.split(|it: char| !it.is_alphanumeric()).all(|word| word.len() < 2)
}

pub fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    // `retry` is where to continue if the last wildcard takes one more byte.
    let (mut at, mut read, mut retry) = (0, 0, None);
    while read < text.len() {
        (at, read) = match (pattern.get(at), retry) {
            (Some(&byte), _) if byte == WILDCARD as u8 => {
                retry = Some((at, read + 1));
                (at + 1, read)
            }
            (Some(&byte), _) if byte == text[read] => (at + 1, read + 1),
            (_, Some(place)) => place,
            (_, None) => return false,
        };
    }
    pattern[at..].iter().all(|byte| *byte == WILDCARD as u8)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn the_parts_of_a_pattern_match_in_order_and_do_not_overlap() {
        assert!(matches("visit_*", "visit_") && matches("*.a.*.b", "x.a.y.b") && matches("*", ""));
        assert!(!matches("ab*ba", "aba") && !matches("*b*a*", "ab") && !matches("a", "ab"));
    }
}
