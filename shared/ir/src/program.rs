//! The modules of a program, as the solver asks for them.

use std::sync::Arc;

use crate::Module;

pub type ModuleId = u32;
pub type PackageId = u32;

/// The package of the project's own code.
pub const PROJECT: PackageId = 0;

/// In a pattern, it stands for any text.
pub const WILDCARD: char = '*';

pub trait Program {
    /// The model of the built-ins. It defines the classes `object`, `type`, `list`, `dict` and
    /// `_Function`, and a model `_text` of the members of strings.
    fn builtins(&self) -> ModuleId;

    /// The members, other than special ones, that the platform calls on objects that it is given.
    fn protocol_members(&self) -> Vec<&'static str>;

    fn entries(&self) -> Vec<Entry>;

    /// Words outside the code that can name a member or a module: in settings and in templates.
    fn words(&self) -> Vec<String>;

    fn source(&self, module: ModuleId) -> Source;

    fn resolve(&self, from: ModuleId, specifier: &str) -> Import;

    /// The modules, of the project and of its packages, whose names match.
    fn matching(&self, pattern: &str) -> Vec<ModuleId>;

    /// The modules directly in a module.
    fn children(&self, module: ModuleId) -> Vec<ModuleId>;
}

pub struct Entry {
    pub module: ModuleId,
    /// Code outside the program calls what the module offers.
    pub is_library: bool,
}

#[derive(Clone)]
pub struct Source {
    /// The error is a clause that says why it cannot be read.
    pub code: Result<Arc<Module>, String>,
    /// As it is imported, like `a.b.c`.
    pub name: String,
    /// None for a model of the platform.
    pub package: Option<PackageId>,
    /// The module that is loaded before it, and has it as a member.
    pub parent: Option<ModuleId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Import {
    Found(ModuleId),
    /// A part of the platform that has no model.
    Platform,
    Unresolved,
}

pub fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    // `retry` is where to go on if the last wildcard takes one more byte.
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
