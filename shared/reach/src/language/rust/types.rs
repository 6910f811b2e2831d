//! Lowers Rust types. Any type that running code names may have values, since generic code can
//! create them.

use tree_sitter::Node;

use super::{Lowering, knowledge};
use crate::facts::{Op, Usage, Var};
use crate::language::syntax::{Syntax, listed};

/// The member with the types that a type's definition names.
pub const NAMED_TYPES: &str = "<types>";

impl Lowering<'_> {
    /// A value of the type, together with the values of `from` if the type does not determine the
    /// value.
    pub(super) fn value_of(&mut self, node: Option<Node>, from: Var) -> Var {
        let Some(node) = node else { return from };
        if !self.b.descend(node) {
            return Var::UNKNOWN;
        }
        let base = node
            .field("type")
            .map_or("", |base| self.b.text(base).rsplit("::").next().unwrap_or_default());
        let value = match node.kind() {
            "reference_type" | "pointer_type" => self.value_of(node.field("type"), from),
            "array_type" => {
                let element = self.value_of(node.field("element"), from);
                self.b.either([element, Var::UNKNOWN])
            }
            "generic_type" if listed(knowledge::WRAPPERS, base) => {
                let arguments = node.field("type_arguments").map(Node::parts).unwrap_or_default();
                let held = arguments
                    .iter()
                    .filter(|argument| argument.kind() != "lifetime")
                    .nth(usize::from(base.ends_with("Map")));
                self.name_types_in(node);
                let held = self.value_of(held.copied(), from);
                self.b.either([held, Var::UNKNOWN])
            }
            "type_identifier" | "scoped_type_identifier" | "generic_type" => {
                let class = self.class_of(node);
                self.b.typed(class, from)
            }
            "primitive_type" | "unit_type" | "never_type" => Var::UNKNOWN,
            _ => {
                self.name_types_in(node);
                self.b.either([Var::UNKNOWN, from])
            }
        };
        self.b.ascend();
        value
    }

    pub(super) fn class_of(&mut self, node: Node) -> Var {
        if !matches!(
            node.kind(),
            "type_identifier"
                | "scoped_type_identifier"
                | "generic_type"
                | "generic_type_with_turbofish"
                | "identifier"
                | "scoped_identifier"
        ) {
            self.name_types_in(node);
            return Var::UNKNOWN;
        }
        let class = self.path_value(node, Usage::Implied);
        self.named_types.push(class);
        class
    }

    pub(super) fn name_types_in(&mut self, node: Node) {
        node.visit(|part| {
            let is_name = matches!(part.kind(), "type_identifier" | "scoped_type_identifier");
            let is_plain = is_name && !self.b.text(part).contains('<');
            if is_plain {
                self.class_of(part);
            }
            !is_plain
        });
    }

    pub(super) fn type_arguments(&mut self, list: Option<Node>) {
        list.into_iter().for_each(|list| self.name_types_in(list));
    }

    pub(super) fn declare_type_parameters(&mut self, item: Node) {
        for parameter in item.field("type_parameters").map(Node::parts).unwrap_or_default() {
            let name =
                parameter.field("name").or_else(|| parameter.field("left")).unwrap_or(parameter);
            self.b.alias(self.b.text(name), Var::UNKNOWN);
            self.type_arguments(parameter.field("default_type"));
        }
    }

    /// Marks the types in `named_types[since..]` as in use wherever `owner` is, or with no owner,
    /// wherever the current code runs.
    pub(super) fn flush_named_types(&mut self, since: usize, owner: Option<Var>) {
        for class in self.named_types.split_off(since) {
            match owner {
                _ if class == Var::UNKNOWN => {}
                Some(owner) => self.b.store(owner, NAMED_TYPES, class),
                None => self.b.emit(Op::Construct { class }),
            }
        }
    }
}
