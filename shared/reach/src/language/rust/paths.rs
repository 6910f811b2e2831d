//! Lowers Rust paths, and the `use` declarations that shorten them.

use tree_sitter::Node;

use super::{Lowering, crates, knowledge};
use crate::facts::{Inheritance, ObjectKind, Op, REEXPORTS, Usage, Var};
use crate::language::syntax::{Syntax, listed};

/// The first segment of a path that starts with `::`.
pub(super) const ROOTED: &str = "::";

impl<'a> Lowering<'a> {
    pub(super) fn module(&self) -> Var {
        self.modules.last().map_or(Var::MODULE, |(module, _)| *module)
    }

    /// A path's segments. Returns `None` if the node is not a path, or starts with a type in angle
    /// brackets.
    pub(super) fn segments(&mut self, mut node: Node) -> Option<Vec<&'a str>> {
        let mut segments = Vec::new();
        loop {
            let inner = match node.kind() {
                "scoped_identifier" | "scoped_type_identifier" => {
                    segments.push(self.b.text(node.field("name")?));
                    segments.extend(node.field("path").is_none().then_some(ROOTED));
                    node.field("path")
                }
                "generic_type" | "generic_type_with_turbofish" | "generic_function" => {
                    self.type_arguments(node.field("type_arguments"));
                    node.field("type").or_else(|| node.field("function"))
                }
                "identifier" | "type_identifier" | "primitive_type" | "self" | "super"
                | "crate" | "metavariable" => {
                    segments.push(self.b.text(node));
                    None
                }
                _ => return None,
            };
            match inner {
                Some(inner) => node = inner,
                None => return Some(segments.into_iter().rev().collect()),
            }
        }
    }

    pub(super) fn path_value(&mut self, node: Node, usage: Usage) -> Var {
        if let Some(segments) = self.segments(node) {
            return self.follow(&segments, usage);
        }
        // `<T as Trait>::name`
        node.visit(|part| {
            if part.kind() == "bracketed_type" {
                part.first_part().into_iter().for_each(|inner| self.name_types_in(inner));
            }
            part.kind() != "bracketed_type"
        });
        let name =
            node.field("function").or_else(|| node.field("type")).unwrap_or(node).field("name");
        self.b.load(Var::UNKNOWN, name.map_or("", |name| self.b.text(name)), usage)
    }

    pub(super) fn follow(&mut self, segments: &[&str], usage: Usage) -> Var {
        let unrooted = segments.strip_prefix(&[ROOTED]);
        let segments = unrooted.unwrap_or(segments);
        let Some((first, rest)) = segments.split_first() else { return Var::UNKNOWN };
        // An inner segment is not matched by name against other items.
        let on_the_way = if usage == Usage::Implied { usage } else { Usage::Chained };
        let mut value = self.start(
            first,
            if rest.is_empty() { usage } else { Usage::Implied },
            !rest.is_empty(),
        );
        if unrooted.is_some() {
            // Before the 2018 edition, such a path starts at the crate's root.
            let root = self.b.import(crates::ROOT);
            let at_root = self.b.load(root, first, Usage::Implied);
            value = self.b.either([value, at_root]);
        }
        let mut depth = self.modules.len().saturating_sub(2);
        for (at, segment) in rest.iter().enumerate() {
            if segments[at].starts_with(char::is_uppercase) {
                self.named_types.push(value);
            }
            value = match *segment {
                "self" => value,
                "super" if depth > 0 => {
                    depth -= 1;
                    self.modules[depth].0
                }
                "super" => self.b.load(value, crates::PARENT, Usage::Implied),
                name => {
                    self.b.load(value, name, if at + 1 == rest.len() { usage } else { on_the_way })
                }
            };
        }
        value
    }

    fn start(&mut self, name: &str, usage: Usage, may_be_crate: bool) -> Var {
        match name {
            "self" if may_be_crate => return self.module(),
            "crate" | "$crate" => return self.b.import(crates::ROOT),
            "super" => return self.b.load(self.module(), crates::PARENT, Usage::Implied),
            _ if name.starts_with('$') => return Var::UNKNOWN,
            _ => {}
        }
        let local = self.b.find(name);
        let is_lower = name.starts_with(char::is_lowercase);
        if let Some(local) = local.filter(|_| !(may_be_crate && is_lower)) {
            return local;
        }
        let value = self.b.load(self.module(), name, usage);
        let mut others: Vec<Var> =
            self.globs.clone().into_iter().map(|glob| self.b.load(glob, name, usage)).collect();
        others.extend(local);
        let is_standard = may_be_crate && listed(knowledge::PRELUDE_TYPES, name);
        others.extend(is_standard.then_some(Var::PLATFORM));
        others.extend((may_be_crate && is_lower).then(|| self.b.import(name)));
        others.into_iter().for_each(|other| self.b.copy(value, other));
        value
    }

    /// `prefix` is the path around this part of the declaration.
    pub(super) fn use_tree(&mut self, node: Node, prefix: &[&'a str], is_public: bool) {
        if !self.b.descend(node) {
            return;
        }
        let (path, alias) = match node.kind() {
            "use_as_clause" | "scoped_use_list" => (node.field("path"), node.field("alias")),
            "use_wildcard" => (node.first_part(), None),
            "use_list" => (None, None),
            _ => (Some(node), None),
        };
        let segments =
            [prefix.to_vec(), path.and_then(|path| self.segments(path)).unwrap_or_default()]
                .concat();
        match node.kind() {
            "use_list" | "scoped_use_list" => {
                node.field("list")
                    .unwrap_or(node)
                    .parts()
                    .into_iter()
                    .for_each(|part| self.use_tree(part, &segments, is_public));
            }
            kind => {
                let value = self.used(&segments);
                let name = alias
                    .map(|alias| self.b.text(alias))
                    .or_else(|| segments.iter().copied().rfind(|name| *name != "self"));
                let name = name.filter(|_| kind != "use_wildcard");
                match segments.iter().find(|segment| **segment != ROOTED) {
                    Some(package) if is_public => self.reexport_macro(node, package, name),
                    Some(package) => self.macros_of(package),
                    None => {}
                }
                match name {
                    Some(name) => self.define(name, value),
                    None if self.b.at_top_level() => {
                        self.b.inherit(self.module(), value, Inheritance::Mixin)
                    }
                    None => self.globs.push(value),
                }
                if is_public {
                    self.reexport(self.module(), value);
                }
            }
        }
        self.b.ascend();
    }

    fn used(&mut self, segments: &[&str]) -> Var {
        let (known, segments) =
            (self.named_types.len(), segments.strip_prefix(&[ROOTED]).unwrap_or(segments));
        let value = self.follow(&[segments, &["self"]].concat(), Usage::Implied);
        // Before the 2018 edition, such a path starts at the crate's root.
        let is_relative = segments
            .first()
            .is_some_and(|first| matches!(*first, "crate" | "self" | "super" | "std"));
        let from_root =
            (!is_relative).then(|| self.follow(&[&["crate"], segments].concat(), Usage::Implied));
        self.named_types.truncate(known);
        self.b.either(from_root.into_iter().chain([value]))
    }

    /// Records that a module re-exports the value, so that the code which its macros generate may
    /// use it.
    pub(super) fn reexport(&mut self, module: Var, value: Var) {
        let reexports = self.b.object(ObjectKind::Collection);
        self.b.emit(Op::Insert { container: reexports, from: value });
        self.b.store(module, REEXPORTS, reexports);
    }

    pub(super) fn define(&mut self, name: &'a str, value: Var) {
        if self.b.at_top_level() {
            self.b.store(self.module(), name, value);
        } else {
            let var = self.b.declare(name);
            self.b.copy(var, value);
        }
    }
}
