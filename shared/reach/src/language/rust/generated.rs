//! Approximates the code that procedural macros and build scripts generate.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Lowering, crates, knowledge};
use crate::facts::{FunctionKind, Op, Pattern, Usage, Var};
use crate::language::syntax::listed;

/// Stands for every macro name, where a crate re-exports all of another's macros.
const ANY_MACRO: &str = "*!";

static METHOD_CALL: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?-u)(\.[a-z_]\w*)\("));

/// What attributes do with their item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    None,
    /// A macro receives the item, and may generate a call to it.
    Unknown,
    Handler,
}

/// The crate that a macro crate is named after, and that the generated code calls.
fn runtime_of(name: &str) -> Option<&str> {
    knowledge::MACRO_CRATE_SUFFIXES.split(' ').find_map(|suffix| name.strip_suffix(suffix))
}

impl Lowering<'_> {
    /// A derive or attribute macro calls into its package, and into whatever its arguments name,
    /// in strings too.
    pub(super) fn attributes(&mut self, attributes: &[Node]) -> Mark {
        attributes.iter().map(|attribute| self.attribute(*attribute)).max().unwrap_or(Mark::None)
    }

    fn attribute(&mut self, attribute: Node) -> Mark {
        let text = self.b.text(attribute).trim_start_matches(['#', '[', ' ']);
        let mut words = text
            .split(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'))
            .filter(|word| !word.is_empty());
        let is_active = |word: &&str| !listed(knowledge::INERT_ATTRIBUTES, word);
        let Some(first) = words.next().filter(|first| *first == "cfg_attr" || is_active(first))
        else {
            return Mark::None;
        };
        let is_list = text.contains("derive");
        for word in
            [first].into_iter().chain(words).filter(is_active).filter(|word| *word != "derive")
        {
            let segments: Vec<&str> = word.split("::").filter(|part| !part.is_empty()).collect();
            if word == first || (is_list && word.contains(char::is_uppercase)) {
                self.attribute_macro(&segments);
            } else {
                let value = self.follow(&segments, Usage::Implied);
                self.b.emit(Op::LoadComputed {
                    object: value,
                    pattern: Pattern::any(),
                    called: true,
                });
                self.b.escape(value);
            }
        }
        for method in METHOD_CALL.captures_iter(text) {
            self.b.load(Var::UNKNOWN, &method[1], Usage::Called);
        }
        let name = first.rsplit(':').next().unwrap_or(first);
        let is_handler = first == "unsafe" || listed(knowledge::HANDLER_ATTRIBUTES, name);
        if is_handler { Mark::Handler } else { Mark::Unknown }
    }

    fn attribute_macro(&mut self, segments: &[&str]) {
        let value = match segments {
            [package, _, ..] => self.follow(&[package, "self"], Usage::Implied),
            _ => self.follow(segments, Usage::Implied),
        };
        self.b.emit(Op::Generated { value });
        self.macro_named(segments);
        self.b.load(Var::UNKNOWN, ANY_MACRO, Usage::Called);
    }

    /// Runs the macros of this name, whichever crate defines or re-exports them.
    pub(super) fn macro_named(&mut self, segments: &[&str]) {
        let Some((name, path)) = segments.split_last() else { return };
        self.b.load(Var::UNKNOWN, &format!("{name}!"), Usage::Called);
        path.iter().for_each(|package| self.macros_of(package));
        if path.first() == Some(&"$crate") && path.iter().any(|it| runtime_of(it).is_some()) {
            self.b.emit(Op::GeneratedForOwn);
        }
        let is_data = matches!(*name, "include_str" | "include_bytes");
        if (name.starts_with("include") && !is_data) || name.ends_with("_mod") {
            let value = self.b.import(crates::USED_BY_BUILD);
            self.b.emit(Op::Generated { value });
        }
    }

    pub(super) fn macros_of(&mut self, package: &str) {
        if let Some(runtime) = runtime_of(package) {
            let value = self.b.import(runtime);
            self.b.emit(Op::Generated { value });
        }
    }

    /// A crate re-exports another's macros so that the generated code can call it. With no name,
    /// all macros are meant.
    pub(super) fn reexport_macro(&mut self, node: Node, package: &str, name: Option<&str>) {
        if runtime_of(package).is_some() {
            let name = name.map_or(ANY_MACRO.to_owned(), |name| format!("{name}!"));
            self.b.open_function(node, name.clone(), false, FunctionKind::Plain);
            self.b.emit(Op::GeneratedForOwn);
            let function = self.b.close_function();
            self.b.store(Var::UNKNOWN, &name, function);
        }
    }
}
