//! Expressions.

use tree_sitter::Node;

use super::statements::is_function;
use super::{Lowering, modules};
use crate::facts::{CallKind, Inheritance, ObjectKind, Op, Pattern, Usage, Var};
use crate::language::syntax::{Syntax, listed};

const MAX_PATTERN_DEPTH: u32 = 32;

impl Lowering<'_> {
    pub(super) fn optional(&mut self, node: Option<Node>) -> Var {
        node.map_or(Var::NOTHING, |node| self.expression(node))
    }

    pub(super) fn expression(&mut self, node: Node) -> Var {
        self.used_as(node, Usage::Value)
    }

    pub(super) fn used_as(&mut self, node: Node, usage: Usage) -> Var {
        if !self.b.descend(node) {
            return Var::UNKNOWN;
        }
        let value = match node.kind() {
            "identifier" | "shorthand_property_identifier" => self.read(self.b.text(node)),
            "this" => self.this(),
            "member_expression" | "subscript_expression" => self.member(node, usage).1,
            "call_expression" => self.call(node),
            "new_expression" => self.construct(node),
            "assignment_expression" | "augmented_assignment_expression" => self.assignment(node),
            "class" => self.class_expression(node, None),
            kind if is_function(kind) => self.function(node, None),
            "object" => self.object(node, ObjectKind::Literal),
            "array" => self.array(node),
            "string" | "template_string" => self.string(node),
            "number"
            | "true"
            | "false"
            | "null"
            | "undefined"
            | "regex"
            | "jsx_text"
            | "jsx_closing_element"
            | "meta_property"
            | "type_arguments"
            | "hash_bang_line"
            | "property_identifier" => Var::NOTHING,
            "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "instantiation_expression" => {
                node.first_part().map_or(Var::NOTHING, |inner| self.used_as(inner, usage))
            }
            "parenthesized_expression"
            | "await_expression"
            | "sequence_expression"
            | "type_assertion"
            | "jsx_expression"
            | "spread_element" => {
                let parts =
                    node.parts().into_iter().filter(|part| part.kind() != "type_annotation");
                parts.fold(Var::NOTHING, |_, part| self.used_as(part, usage))
            }
            "ternary_expression" => {
                self.optional(node.field("condition"));
                let branches =
                    ["consequence", "alternative"].map(|branch| self.optional(node.field(branch)));
                self.b.either(branches)
            }
            "binary_expression" => self.binary(node),
            "unary_expression" | "update_expression" => {
                // Testing whether `require` exists loads nothing.
                self.optional(
                    node.field("argument").filter(|operand| operand.kind() != "identifier"),
                );
                Var::NOTHING
            }
            "jsx_opening_element" | "jsx_self_closing_element" => self.jsx_tag(node),
            "jsx_attribute" => self.optional(node.parts().into_iter().nth(1)),
            "internal_module" | "module" => self.namespace(node),
            _ => {
                self.escape_parts(node);
                Var::UNKNOWN
            }
        };
        self.b.ascend();
        value
    }

    pub(super) fn this(&self) -> Var {
        self.receivers.last().map_or(Var::UNKNOWN, |(_, this)| *this)
    }

    pub(super) fn escape_parts(&mut self, node: Node) {
        for part in node.parts() {
            let value = self.expression(part);
            self.b.escape(value);
        }
    }

    /// The object, and its member.
    pub(super) fn member(&mut self, node: Node, usage: Usage) -> (Var, Var) {
        let Some(object) = node.field("object") else { return (Var::UNKNOWN, Var::UNKNOWN) };
        let name = self.member_name(node);
        if object.kind() == "super" {
            let base = self.bases.last().copied().unwrap_or(Var::UNKNOWN);
            let prototype = self.b.load(base, "prototype", Usage::Chained);
            let inherited = self.b.either([base, prototype]);
            let member = self.b.load_for(
                inherited,
                name.constant().unwrap_or_default(),
                usage,
                Some(self.this()),
            );
            return (self.this(), member);
        }
        let object = match self.b.text(object) {
            "require" => Var::PLATFORM,
            _ => self.used_as(
                object,
                if name.constant().is_some() { Usage::Chained } else { Usage::Value },
            ),
        };
        self.b.at(node.field("property").unwrap_or(node));
        if node.field("index").is_some_and(|index| self.is_position(index)) {
            return (object, self.b.element(object));
        }
        for spelling in self.b.spellings(node.field("index").map_or("", |it| self.b.text(it))) {
            self.b.load_pattern(object, spelling, usage);
        }
        (object, self.b.load_pattern(object, name, usage))
    }

    /// Whether an index is plainly a number.
    fn is_position(&self, index: Node) -> bool {
        match index.kind() {
            "number" | "update_expression" => true,
            "binary_expression" => {
                index.has_token("-") || index.field("right").is_some_and(|r| r.kind() == "number")
            }
            _ => listed("i j idx pos", self.b.text(index)) && !self.is_key_of_loop(index),
        }
    }

    fn is_key_of_loop(&self, index: Node) -> bool {
        let around = std::iter::successors(index.parent(), Node::parent)
            .take_while(|node| !is_function(node.kind()));
        let mut keys = around
            .filter(|node| node.kind() == "for_in_statement")
            .filter_map(|node| node.field("left"));
        keys.any(|key| self.b.text(key) == self.b.text(index))
    }

    fn assignment(&mut self, node: Node) -> Var {
        let (Some(target), Some(source)) = (node.field("left"), node.field("right")) else {
            return Var::UNKNOWN;
        };
        // `exports[key] = other[key]` is how compilers write `export *`.
        if let (Some(to), Some(from)) = (target.field("index"), source.field("index"))
            && self.b.text(to) == self.b.text(from)
            && target.field("object").is_some_and(|object| self.b.text(object) == "exports")
        {
            let other = self.optional(source.field("object"));
            self.b.inherit(Var::MODULE, other, Inheritance::Mixin);
            return Var::UNKNOWN;
        }
        let value = match self.b.text(target) {
            "module.exports" | "exports" | "exports.default" => {
                self.exported_value(node, source, "default")
            }
            _ => {
                let name = self.assigned_name(target);
                self.named_value(node, source, name.as_deref())
            }
        };
        if target.kind() == "identifier" {
            self.b.spell(self.b.text(target), self.pattern(source));
        }
        self.b.at(node);
        self.assign(target, value);
        if node.kind() == "assignment_expression" {
            return value;
        }
        let before = self.expression(target);
        self.b.either([before, value])
    }

    /// `Parser.parse` for `Parser.prototype.parse`; `parse` for `exports.parse`.
    fn assigned_name(&self, target: Node) -> Option<String> {
        let text = self.b.text(target);
        let is_plain =
            text.len() < 200 && text.chars().all(|c| c.is_alphanumeric() || "_$.#".contains(c));
        let parts = text.split('.').filter(|part| !listed("module exports prototype this", part));
        Some(parts.collect::<Vec<_>>().join(".")).filter(|name| is_plain && !name.is_empty())
    }

    fn binary(&mut self, node: Node) -> Var {
        let operator = node.field("operator").map_or("", |operator| operator.kind());
        let compares = operator.starts_with("==") || operator.starts_with("!=");
        let operands = ["left", "right"].map(|side| {
            self.optional(
                node.field(side).filter(|operand| !(compares && operand.kind() == "string")),
            )
        });
        match operator {
            "||" | "??" => self.b.either(operands),
            // The left side is the result only when it is falsy.
            "&&" => operands[1],
            _ => Var::NOTHING,
        }
    }

    fn array(&mut self, node: Node) -> Var {
        let array = self.b.object(ObjectKind::Collection);
        for item in node.parts() {
            let mut value = self.expression(item);
            if item.kind() == "spread_element" {
                value = self.b.element(value);
            }
            self.b.at(item);
            self.b.insert(array, value);
        }
        array
    }

    fn string(&mut self, node: Node) -> Var {
        for part in node.parts() {
            if part.kind() == "template_substitution" {
                self.optional(part.first_part());
            } else {
                self.b.at(node);
                self.b.word(self.b.text(part));
                self.b.embedded_code(self.b.text(part));
            }
        }
        Var::NOTHING
    }

    /// The framework calls a component, and the handlers among its attributes.
    fn jsx_tag(&mut self, node: Node) -> Var {
        self.has_jsx = true;
        let attributes = node
            .fields("attribute")
            .into_iter()
            .map(|attribute| self.expression(attribute).into())
            .collect();
        self.b.at(node);
        self.b.call(Var::UNKNOWN, attributes, CallKind::RunsArguments);
        let is_component = |name: &Node| {
            name.kind() != "identifier" || !self.b.text(*name).starts_with(char::is_lowercase)
        };
        if let Some(name) = node.field("name").filter(is_component) {
            let component = self.used_as(name, Usage::Called);
            self.b.call(component, Vec::new(), CallKind::Callback);
            self.b.escape(component);
        }
        Var::NOTHING
    }

    /// A compiler turns tags into calls: of a runtime that it imports, or of a function in sight.
    pub(super) fn jsx_factories(&mut self) {
        let text = self.b.name(modules::JSX_RUNTIME);
        self.b.emit(Op::Unparsed { text });
        let classic = self.b.find("React").map(|it| self.b.load(it, "createElement", Usage::Value));
        let named = ["h", "jsx", "createElement"].map(|name| self.b.find(name));
        named.into_iter().chain([classic]).flatten().for_each(|factory| self.b.escape(factory));
    }

    /// The constant parts of a string expression. It emits nothing. `__dirname` reads as `.`.
    pub(super) fn pattern(&self, node: Node) -> Pattern {
        self.pattern_within(node, MAX_PATTERN_DEPTH)
    }

    fn pattern_within(&self, node: Node, depth: u32) -> Pattern {
        let of = |part: Node| {
            if depth > 0 { self.pattern_within(part, depth - 1) } else { Pattern::any() }
        };
        let joins_paths = |callee: Node| {
            listed("path.join path.resolve join resolve require.resolve", self.b.text(callee))
        };
        match node.kind() {
            "string" | "template_string" | "template_substitution" | "parenthesized_expression" => {
                node.parts().into_iter().map(of).fold(Pattern::exact(""), Pattern::then)
            }
            "binary_expression" if node.has_token("+") => {
                node.parts().into_iter().map(of).fold(Pattern::exact(""), Pattern::then)
            }
            "string_fragment" => Pattern::exact(self.b.text(node)),
            "identifier" if self.b.text(node) == "__dirname" => Pattern::exact("."),
            "call_expression" if node.field("function").is_some_and(joins_paths) => {
                let parts = node
                    .field("arguments")
                    .map(Node::parts)
                    .unwrap_or_default()
                    .into_iter()
                    .map(of);
                parts
                    .reduce(|path, part| path.then(Pattern::exact("/")).then(part))
                    .unwrap_or_else(Pattern::any)
            }
            _ => Pattern::any(),
        }
    }
}
