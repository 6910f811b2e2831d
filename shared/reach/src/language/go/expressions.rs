//! Lowers Go expressions and calls.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::types::POSITIONAL_FIELDS;
use super::{Lowering, knowledge};
use crate::facts::{Argument, CallKind, Pattern, Usage, Var};
use crate::language::syntax::{Syntax, listed};

/// A member that a template reads, or calls.
static TEMPLATE_MEMBER: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"(?-u)\.([A-Z]\w*)"));
static QUOTED_NAME: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r#"(?-u)["`]([A-Z]\w*)["`]( *\+)?"#));

impl Lowering<'_> {
    pub(super) fn optional(&mut self, node: Option<Node>) -> Var {
        node.map_or(Var::NOTHING, |node| self.expression(node))
    }

    pub(super) fn expression(&mut self, node: Node) -> Var {
        self.used_as(node, Usage::Value)
    }

    pub(super) fn expressions(&mut self, list: Option<Node>) -> Vec<Var> {
        let nodes = list
            .map(|list| if list.kind() == "expression_list" { list.parts() } else { vec![list] });
        nodes.unwrap_or_default().into_iter().map(|node| self.expression(node)).collect()
    }

    pub(super) fn used_as(&mut self, node: Node, usage: Usage) -> Var {
        if !self.b.descend(node) {
            self.unparsed(node);
            return Var::UNKNOWN;
        }
        let value = match node.kind() {
            "identifier" => self.read(self.b.text(node), usage),
            "selector_expression" => {
                let object = self.operand(node);
                let Some(field) = node.field("field") else { return self.leave(Var::UNKNOWN) };
                self.b.at(field);
                self.b.load(
                    if object == Var::NOTHING { Var::UNKNOWN } else { object },
                    self.b.text(field),
                    usage,
                )
            }
            "call_expression" => self.call(node),
            "composite_literal" => {
                let value = self.value_of(node.field("type"), Var::NOTHING);
                self.b.at(node);
                self.constructed(value);
                node.field("body").into_iter().for_each(|body| self.fill(body, value));
                value
            }
            "func_literal" => {
                let function = self.function(node, false);
                self.b.escape(function);
                function
            }
            "unary_expression" if node.has_token("<-") => {
                let channel = self.optional(node.field("operand"));
                self.b.element(channel)
            }
            "unary_expression"
            | "parenthesized_expression"
            | "variadic_argument"
            | "literal_element" => {
                node.first_part().map_or(Var::NOTHING, |inner| self.used_as(inner, usage))
            }
            "index_expression" => {
                let index = self.optional(node.field("index"));
                let operand = node
                    .field("operand")
                    .map_or(Var::NOTHING, |operand| self.used_as(operand, usage));
                let element = self.b.element(operand);
                if usage != Usage::Called {
                    return self.leave(element);
                }
                // The expression may be a generic function with its type argument.
                self.constructed(index);
                self.b.either([element, operand])
            }
            "type_assertion_expression" | "type_conversion_expression" => {
                let operand = self.optional(node.field("operand"));
                let value = self.value_of(node.field("type"), operand);
                if node.kind() == "type_conversion_expression" {
                    self.converted(node, operand, value);
                }
                value
            }
            "type_instantiation_expression" => {
                let parts = node.parts();
                for argument in parts.iter().skip(1) {
                    self.zero_value(Some(*argument));
                }
                parts.first().map_or(Var::UNKNOWN, |generic| self.generic_function(*generic))
            }
            "slice_expression" | "binary_expression" => {
                let values: Vec<Var> =
                    node.parts().into_iter().map(|part| self.expression(part)).collect();
                let is_test = node
                    .field("operator")
                    .is_some_and(|operator| listed("== != < > <= >= && ||", operator.kind()));
                match node.kind() {
                    "slice_expression" => values.first().copied().unwrap_or(Var::NOTHING),
                    _ if is_test || values.iter().all(|value| *value == Var::NOTHING) => {
                        Var::NOTHING
                    }
                    _ => self.b.either(values),
                }
            }
            "interpreted_string_literal" | "raw_string_literal" => self.string(node),
            "nil" | "true" | "false" | "iota" => Var::NOTHING,
            kind if kind.ends_with("_literal") => Var::NOTHING,
            kind if kind.ends_with("_type") || kind == "type_identifier" => {
                self.value_of(Some(node), Var::NOTHING)
            }
            _ => {
                self.evaluate(node.parts());
                Var::UNKNOWN
            }
        };
        self.leave(value)
    }

    fn evaluate<'t>(&mut self, nodes: impl IntoIterator<Item = Node<'t>>) {
        for node in nodes {
            self.expression(node);
        }
    }

    fn leave(&mut self, value: Var) -> Var {
        self.b.ascend();
        value
    }

    /// `f[T](x)` parses as a conversion, so the type may be a function to call.
    fn converted(&mut self, node: Node, operand: Var, value: Var) {
        self.constructed(value);
        if let Some(generic) = node
            .field("type")
            .filter(|named| named.kind() == "generic_type")
            .and_then(|named| named.field("type"))
        {
            let function = self.generic_function(generic);
            let function = self.indexed(function);
            self.b.at(node);
            let result = self.b.call(function, vec![operand.into()], CallKind::Plain);
            self.b.copy(value, result);
        }
    }

    /// The callee in `a[b](x)`: a generic function, or an element of a table.
    fn indexed(&mut self, callee: Var) -> Var {
        let element = self.b.element(callee);
        self.b.either([callee, element, Var::UNKNOWN])
    }

    fn generic_function(&mut self, name: Node) -> Var {
        match (name.field("package"), name.field("name")) {
            (Some(package), Some(name)) => {
                let package = self.qualifier(self.b.text(package));
                self.b.load(package, self.b.text(name), Usage::Value)
            }
            _ => self.read(self.b.text(name), Usage::Value),
        }
    }

    pub(super) fn read(&mut self, name: &str, usage: Usage) -> Var {
        if let Some(var) = self.b.find(name) {
            return var;
        }
        let own = self.b.load(Var::MODULE, name, usage);
        for import in self.dot_imports.clone() {
            let member = self.b.load(import, name, usage);
            self.b.copy(own, member);
        }
        own
    }

    /// The value of the name before a dot: a variable, a type or a package.
    pub(super) fn qualifier(&mut self, name: &str) -> Var {
        if self.unnamed_imports.is_empty() || self.b.find(name).is_some() {
            return self.read(name, Usage::Chained);
        }
        let value = self.read(name, Usage::Implied);
        for import in self.unnamed_imports.clone() {
            let package = self.b.load(import, &knowledge::package_member(name), Usage::Implied);
            self.b.copy(value, package);
        }
        value
    }

    pub(super) fn operand(&mut self, selector: Node) -> Var {
        match selector.field("operand") {
            Some(operand) if operand.kind() == "identifier" => self.qualifier(self.b.text(operand)),
            Some(operand) => self.used_as(operand, Usage::Chained),
            None => Var::UNKNOWN,
        }
    }

    /// Lowers the body of a composite literal. A key may be a field or a map's key, so both are
    /// assumed.
    fn fill(&mut self, body: Node, target: Var) {
        if !self.b.descend(body) {
            return self.unparsed(body);
        }
        for (position, item) in body.parts().into_iter().enumerate() {
            let parts = if item.kind() == "keyed_element" { item.parts() } else { vec![item] };
            let parts: Vec<Node> = parts
                .into_iter()
                .map(|part| {
                    part.first_part().filter(|_| part.kind() == "literal_element").unwrap_or(part)
                })
                .collect();
            let Some((value, key)) = parts.split_last() else { continue };
            let field = key
                .first()
                .filter(|key| key.kind().ends_with("identifier"))
                .map(|key| self.b.text(*key));
            for key in key.iter().filter(|_| field.is_none()) {
                self.item(*key, target);
            }
            let value = self.item(*value, target);
            self.b.at(item);
            field.into_iter().for_each(|field| self.b.store(target, field, value));
            if key.is_empty() && position < POSITIONAL_FIELDS {
                self.b.store(target, &format!("<{position}>"), value);
            }
            self.b.insert(target, value);
        }
        self.b.ascend();
    }

    fn item(&mut self, node: Node, container: Var) -> Var {
        if node.kind() != "literal_value" {
            return self.expression(node);
        }
        let element = self.b.element(container);
        self.fill(node, element);
        Var::NOTHING
    }

    fn string(&mut self, node: Node) -> Var {
        let text = self.b.text(node);
        if text.contains("{{") {
            for member in TEMPLATE_MEMBER.captures_iter(text).filter_map(|found| found.get(1)) {
                let method = self.b.load(Var::UNKNOWN, member.as_str(), Usage::Called);
                if listed(knowledge::TEMPLATE_GETTERS, member.as_str()) {
                    self.b.call(method, Vec::new(), CallKind::Implicit);
                }
            }
        }
        Var::NOTHING
    }

    fn method_by_name(&mut self, name: Node) {
        if name.kind().ends_with("string_literal") {
            self.b.load(Var::UNKNOWN, self.b.text(name).trim_matches(['"', '`']), Usage::Called);
        } else {
            self.reflects = true;
        }
    }

    /// A computed method name may be, or start with, any exported name that the file quotes.
    pub(super) fn reflected_names(&mut self) {
        for quoted in QUOTED_NAME.captures_iter(self.whole) {
            let rest = if quoted.get(2).is_some() { Pattern::any() } else { Pattern::exact("") };
            self.b.load_pattern(Var::UNKNOWN, Pattern::exact(&quoted[1]).then(rest), Usage::Called);
        }
    }

    fn call(&mut self, node: Node) -> Var {
        let Some(function) = node.field("function") else { return Var::UNKNOWN };
        let nodes = node.field("arguments").map(Node::parts).unwrap_or_default();
        let label = self.b.text(function.field("field").unwrap_or(function));
        let is_free = function.kind() == "identifier" && self.b.find(label).is_none();
        if is_free && matches!(label, "new" | "make") {
            self.evaluate(nodes.iter().skip(1).copied());
            let value = self.value_of(nodes.first().copied(), Var::NOTHING);
            return self.constructed(value);
        }
        self.type_arguments(node.field("type_arguments"));
        let values: Vec<Var> = nodes.iter().map(|argument| self.expression(*argument)).collect();
        match (label, &values[..]) {
            ("append", [list, items @ ..]) if is_free => {
                let added = self.collection_of(items.iter().copied());
                let spread = nodes
                    .last()
                    .filter(|last| last.kind() == "variadic_argument")
                    .and(items.last());
                return self.b.either([*list, spread.copied().unwrap_or(added)]);
            }
            _ if is_free
                && (listed(knowledge::BASIC_TYPES, label) || listed(knowledge::INERT, label)) =>
            {
                return Var::NOTHING;
            }
            ("Register" | "RegisterName", [.., service]) if self.whole.contains("\"net/rpc") => {
                self.b.load_pattern(*service, Pattern::any(), Usage::Called);
            }
            ("MethodByName", [_]) => nodes.iter().for_each(|name| self.method_by_name(*name)),
            _ => {}
        }
        let mut callee = self.used_as(function, Usage::Called);
        if node.field("type_arguments").is_some() {
            callee = self.indexed(callee);
        } else if listed(knowledge::GENERIC_FUNCTIONS, label) {
            callee = self.b.either([callee, Var::UNKNOWN]);
        }
        self.b.at(function.field("field").unwrap_or(node));
        let is_route = listed(knowledge::REGISTERING, label)
            && nodes.first().is_some_and(|path| self.b.text(*path).starts_with("\"/"));
        let kind = if is_route { CallKind::Registers } else { CallKind::Plain };
        self.b.call(callee, values.into_iter().map(Argument::from).collect(), kind)
    }
}
