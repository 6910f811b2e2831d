//! Lowers Rust blocks, expressions and patterns.

use tree_sitter::Node;

use super::items::{RETURNED, is_item};
use super::{Lowering, knowledge};
use crate::facts::{Argument, CallKind, FunctionKind, Usage, Var};
use crate::language::syntax::{Syntax, listed};

impl<'a> Lowering<'a> {
    pub(super) fn optional(&mut self, node: Option<Node>) -> Var {
        node.map_or(Var::NOTHING, |node| self.expression(node))
    }

    fn expression(&mut self, node: Node) -> Var {
        if !self.b.descend(node) {
            self.unexpanded(node);
            return Var::UNKNOWN;
        }
        let value = match node.kind() {
            "identifier" | "scoped_identifier" | "generic_function" | "self" => self.named(node),
            "field_expression" => {
                let object = self.known(node.field("value"));
                self.b.load(
                    object,
                    &format!("#{}", node.field("field").map_or("", |field| self.b.text(field))),
                    Usage::Value,
                )
            }
            "call_expression" => self.call(node),
            "macro_invocation" => self.macro_call(node),
            "struct_expression" => self.structure(node),
            "closure_expression" => {
                let since = self.named_types.len();
                self.b.open_function(node, self.qualified("<closure>"), false, FunctionKind::Plain);
                self.body(node, node.field("parameters").map(Node::parts).unwrap_or_default());
                self.flush_named_types(since, None);
                let closure = self.b.close_function();
                self.b.escape(closure);
                closure
            }
            "block" => self.block(node),
            "let_declaration" | "let_condition" | "for_expression" => self.binding(node),
            "match_expression" => self.arms(node),
            "if_expression" | "while_expression" => {
                self.b.open_scope();
                self.optional(node.field("condition"));
                let taken = self.optional(node.field("consequence").or_else(|| node.field("body")));
                self.b.close_scope();
                let other = self.optional(node.field("alternative"));
                self.b.either([taken, other])
            }
            "return_expression" => {
                let value = self.optional(node.first_part());
                self.b.find(RETURNED).into_iter().for_each(|returned| self.b.copy(returned, value));
                Var::NOTHING
            }
            "assignment_expression" => self.assignment(node),
            "type_cast_expression" => {
                let value = self.optional(node.field("value"));
                self.value_of(node.field("type"), value)
            }
            "reference_expression"
            | "try_expression"
            | "await_expression"
            | "parenthesized_expression"
            | "else_clause"
            | "unsafe_block"
            | "async_block"
            | "const_block" => self.optional(node.parts().pop()),
            // An operator can be overloaded, and return any type.
            "unary_expression" | "index_expression" | "array_expression" => {
                let values = self.parts(node);
                self.b.either(values.into_iter().take(1).chain([Var::UNKNOWN]))
            }
            "label" | "attribute_item" | "mutable_specifier" => Var::NOTHING,
            kind if kind.ends_with("_literal") => Var::UNKNOWN,
            _ => {
                self.parts(node);
                Var::UNKNOWN
            }
        };
        self.b.ascend();
        value
    }

    fn parts(&mut self, node: Node) -> Vec<Var> {
        node.parts().into_iter().map(|part| self.expression(part)).collect()
    }

    fn known(&mut self, node: Option<Node>) -> Var {
        Some(self.optional(node)).filter(|value| *value != Var::NOTHING).unwrap_or(Var::UNKNOWN)
    }

    fn named(&mut self, node: Node) -> Var {
        self.b.at(node);
        let last = self.b.text(node).rsplit(':').next().unwrap_or_default();
        if last == "None" {
            return Var::UNKNOWN;
        }
        let value = self.path_value(node, Usage::Value);
        if !last.starts_with(char::is_uppercase) {
            return value;
        }
        // A unit struct or a variant; in capitals, more likely a constant.
        self.named_types.push(value);
        match last.contains(char::is_lowercase) {
            true => self.b.typed(value, Var::NOTHING),
            false => self.constant(value),
        }
    }

    /// A macro may declare the constant, and a glob import would then be mistaken for its source,
    /// so it may also be unknown.
    pub(super) fn constant(&mut self, value: Var) -> Var {
        self.b.either([value, Var::UNKNOWN])
    }

    fn block(&mut self, block: Node) -> Var {
        self.b.open_scope();
        let (globs, parts) = (self.globs.len(), block.parts());
        // Items can be used before they are defined.
        for name in
            parts.iter().filter(|part| is_item(part.kind())).filter_map(|item| item.field("name"))
        {
            self.b.declare(self.b.text(name));
        }
        let (imports, rest): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| part.kind() == "use_declaration");
        let mut last = Var::NOTHING;
        for part in imports.into_iter().chain(rest).filter(|part| part.kind() != "attribute_item") {
            if is_item(part.kind()) {
                self.item(part, &[], None);
            } else if part.kind() == "expression_statement" {
                let value = self.optional(part.first_part());
                last = if part.has_token(";") { Var::NOTHING } else { value };
            } else {
                last = self.expression(part);
            }
        }
        self.globs.truncate(globs);
        self.b.close_scope();
        last
    }

    fn binding(&mut self, node: Node) -> Var {
        let value = self.optional(node.field("value"));
        let mut value = self.value_of(node.field("type"), value);
        self.optional(node.field("alternative"));
        let body = node.field("body");
        if body.is_some() {
            self.b.open_scope();
            let next = self.b.load(value, ".next", Usage::Implied);
            let item = self.b.call(next, Vec::new(), CallKind::Implicit);
            value = self.b.either([value, item, Var::UNKNOWN]);
        }
        node.field("pattern").into_iter().for_each(|pattern| self.bind(pattern, value));
        if body.is_some() {
            self.optional(body);
            self.b.close_scope();
        }
        Var::NOTHING
    }

    fn arms(&mut self, node: Node) -> Var {
        let (subject, result) = (self.optional(node.field("value")), self.b.temporary());
        for arm in node.field("body").map(Node::parts).unwrap_or_default() {
            self.b.open_scope();
            if let Some(pattern) = arm.field("pattern") {
                pattern.first_part().into_iter().for_each(|inner| self.bind(inner, subject));
                self.optional(pattern.field("condition"));
            }
            let value = self.optional(
                arm.field("value").or(Some(arm).filter(|arm| arm.kind() == "macro_invocation")),
            );
            self.b.copy(result, value);
            self.b.close_scope();
        }
        result
    }

    /// Binds a pattern's names. Only a plain name, or one in `Some` or `Ok`, is known to hold the
    /// value.
    pub(super) fn bind(&mut self, pattern: Node, value: Var) {
        let text = self.b.text(pattern);
        let is_simple = !text.contains([',', '{', '['])
            && text
                .split('(')
                .rev()
                .skip(1)
                .all(|wrapper| listed("Some Ok", wrapper.trim_start_matches('&')));
        pattern.visit(|node| {
            let name = self.b.text(node);
            if matches!(node.kind(), "identifier" | "shorthand_field_identifier")
                && !name.starts_with(char::is_uppercase)
            {
                let var = self.b.either([if is_simple { value } else { Var::UNKNOWN }]);
                self.b.alias(name, var);
            }
            !matches!(
                node.kind(),
                "scoped_identifier" | "scoped_type_identifier" | "macro_invocation"
            )
        });
    }

    fn assignment(&mut self, node: Node) -> Var {
        let value = self.optional(node.field("right"));
        let Some(target) = node.field("left") else { return Var::NOTHING };
        match (target.kind(), self.b.find(self.b.text(target))) {
            ("identifier", Some(var)) if var != Var::UNKNOWN => self.b.copy(var, value),
            ("field_expression", _) => {
                let object = self.known(target.field("value"));
                self.b.store(
                    object,
                    &format!("#{}", target.field("field").map_or("", |field| self.b.text(field))),
                    value,
                );
            }
            _ => {
                self.expression(target);
            }
        }
        Var::NOTHING
    }

    fn structure(&mut self, node: Node) -> Var {
        let class = node.field("name").map_or(Var::UNKNOWN, |name| self.class_of(name));
        let instance = self.b.typed(class, Var::NOTHING);
        for field in node.field("body").map(Node::parts).unwrap_or_default() {
            let given = field
                .field("value")
                .or_else(|| field.parts().pop())
                .filter(|_| field.kind() != "attribute_item");
            let value = self.optional(given);
            let name = field
                .field("field")
                .or(given)
                .filter(|name| name.child_count() == 0)
                .map_or("", |name| self.b.text(name));
            self.b.store(instance, &format!("#{name}"), value);
        }
        instance
    }

    fn call(&mut self, node: Node) -> Var {
        let Some(mut function) = node.field("function") else { return Var::UNKNOWN };
        if let Some(method) = function.field("function").filter(|inner| {
            function.kind() == "generic_function" && inner.kind() == "field_expression"
        }) {
            self.type_arguments(function.field("type_arguments"));
            function = method;
        }
        let receiver =
            (function.kind() == "field_expression").then(|| self.known(function.field("value")));
        let values = node.field("arguments").map(|list| self.parts(list)).unwrap_or_default();
        self.b.at(function.field("field").unwrap_or(node));
        let callee = match (receiver, function.kind()) {
            (Some(receiver), _) => {
                return self.method_call(
                    receiver,
                    function.field("field").map_or("", |name| self.b.text(name)),
                    &values,
                );
            }
            (_, "identifier" | "scoped_identifier")
                if listed(knowledge::WRAPPING, self.b.text(function)) =>
            {
                return self.b.either(values.into_iter().chain([Var::UNKNOWN]));
            }
            (_, "identifier" | "scoped_identifier" | "generic_function") => {
                self.path_value(function, Usage::Called)
            }
            _ => self.expression(function),
        };
        self.b.call(callee, values.into_iter().map(Argument::from).collect(), CallKind::Plain)
    }

    pub(super) fn method_call(&mut self, receiver: Var, name: &str, values: &[Var]) -> Var {
        let method = self.b.load(receiver, &format!(".{name}"), Usage::Called);
        let result = self.b.call(
            method,
            values.iter().copied().map(Argument::from).collect(),
            CallKind::Plain,
        );
        match values {
            [callback] if listed(knowledge::MAPPING, name) => {
                let mapped = self.b.call(*callback, vec![receiver.into()], CallKind::Callback);
                self.b.either([result, mapped, Var::UNKNOWN])
            }
            _ if listed(knowledge::TRANSPARENT, name) => {
                self.b.either([result, receiver, Var::UNKNOWN])
            }
            _ => result,
        }
    }
}
