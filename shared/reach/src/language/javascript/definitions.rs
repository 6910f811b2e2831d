//! Functions, classes and object literals, and the names that they go by.

use tree_sitter::Node;

use super::statements::{is_function, is_function_declaration};
use super::{Lowering, knowledge};
use crate::facts::{CallKind, FunctionKind, Inheritance, ObjectKind, Op, ScopeKind, Usage, Var};
use crate::language::syntax::{Syntax, listed};

/// A function that declares this many others is a module's wrapper, whatever it is called.
const WRAPPER_DECLARATIONS: usize = 25;

impl Lowering<'_> {
    fn qualified(&self, name: &str) -> String {
        self.path.iter().map(String::as_str).chain([name]).collect::<Vec<_>>().join(".")
    }

    /// The value of a definition; `whole` is the node that names it.
    pub(super) fn named_value(&mut self, whole: Node, value: Node, name: Option<&str>) -> Var {
        let Some(name) = name else { return self.expression(value) };
        if is_function(value.kind()) || value.kind() == "class" {
            self.b.ignore_around(whole, value);
            return match value.kind() {
                "class" => self.class_expression(value, Some(name)),
                _ => self.function(value, Some(name)),
            };
        }
        if !self.b.at_top_level() {
            return self.expression(value);
        }
        self.b.open_datum(whole, self.qualified(name), false);
        let is_object = value.kind() == "object";
        self.path.extend(is_object.then(|| name.to_owned()));
        let value = self.expression(value);
        self.path.truncate(self.path.len() - usize::from(is_object));
        self.b.close_datum();
        value
    }

    /// What a module exports as a whole: its members go by their own names.
    pub(super) fn exported_value(&mut self, whole: Node, value: Node, fallback: &str) -> Var {
        if value.kind() == "object" {
            return self.object(value, ObjectKind::Namespace);
        }
        let own = value.field("name").map(|name| self.b.text(name));
        self.named_value(whole, value, Some(own.unwrap_or(fallback)))
    }

    pub(super) fn function(&mut self, node: Node, name: Option<&str>) -> Var {
        let own_name = node
            .field("name")
            .filter(|_| node.kind().contains("function"))
            .map(|name| self.b.text(name));
        // A function expression can call itself by its own name.
        let itself = own_name.filter(|_| !is_function_declaration(node.kind())).map(|name| {
            self.b.open_scope(ScopeKind::Block);
            self.b.declare(name)
        });
        let function = self.function_with(node, name.or(own_name), |_| {});
        if let Some(itself) = itself {
            self.b.copy(itself, function);
            self.b.close_scope();
        }
        function
    }

    fn function_with(
        &mut self,
        node: Node,
        name: Option<&str>,
        prologue: impl FnOnce(&mut Self),
    ) -> Var {
        let is_wrapper = self.b.at_top_level() && is_wrapper(node, name.is_some());
        let kind = if is_wrapper { FunctionKind::Module } else { FunctionKind::Plain };
        let name = name.filter(|_| !is_wrapper);
        let id = self.b.open_function(
            node,
            self.qualified(name.unwrap_or("<anonymous>")),
            name.is_some(),
            kind,
        );
        let (path, receivers) = (self.path.len(), self.receivers.len());
        self.path.extend(name.map(str::to_owned));
        if node.kind() != "arrow_function" {
            self.receivers.push((id, self.b.this()));
        }
        self.parameters(node);
        prologue(self);
        let hinted = self.hint(node.field("return_type"));
        self.b.returns(hinted);
        match node.field("body") {
            Some(body) if body.kind() == "statement_block" => self.function_body(body),
            body => {
                let value = self.optional(body);
                self.b.returns(value);
            }
        }
        self.path.truncate(path);
        self.receivers.truncate(receivers);
        self.b.close_function()
    }

    fn parameters(&mut self, function: Node) {
        let parameters =
            function.field("parameters").map_or_else(|| function.fields("parameter"), Node::parts);
        let pattern_of =
            |parameter: &Node<'_>| parameter.field("pattern").is_none_or(|p| p.kind() != "this");
        let parameters: Vec<Node> = parameters.into_iter().filter(pattern_of).collect();
        parameters.iter().for_each(|parameter| {
            self.declare_pattern(parameter.field("pattern").unwrap_or(*parameter))
        });
        for parameter in parameters {
            let pattern = parameter.field("pattern").unwrap_or(parameter);
            if pattern.kind() == "rest_pattern" {
                self.assign(pattern, Var::UNKNOWN);
                continue;
            }
            let plain =
                self.b.find(self.b.text(pattern)).filter(|_| pattern.kind() == "identifier");
            let var = plain.unwrap_or_else(|| self.b.temporary());
            self.b.parameter(None, var, true);
            for given in
                [self.optional(parameter.field("value")), self.hint(parameter.field("type"))]
            {
                self.b.copy(var, given);
            }
            if plain.is_none() {
                self.assign(pattern, var);
            }
            self.decorate(parameter.fields("decorator"), Var::NOTHING);
            let declares_field = parameter.has_token("readonly")
                || parameter.parts().iter().any(|part| part.kind() == "accessibility_modifier");
            if declares_field {
                self.b.store(self.this(), self.b.text(pattern), var);
            }
        }
    }

    pub(super) fn object(&mut self, node: Node, kind: ObjectKind) -> Var {
        let object = self.b.object(kind);
        for part in node.parts() {
            match part.kind() {
                "method_definition" => {
                    self.method(part, object);
                }
                "pair" => self.field(part, part.field("key"), object),
                "spread_element" => {
                    let source = self.expression(part);
                    self.b.inherit(object, source, Inheritance::Mixin);
                }
                _ => {
                    let value = self.expression(part);
                    self.b.store(object, self.b.text(part), value);
                }
            }
        }
        object
    }

    /// A literal's pair or a class's field.
    fn field(&mut self, node: Node, key: Option<Node>, holder: Var) {
        let Some(key) = key.map(|key| self.key(key)) else { return };
        let mut value = match node.field("value") {
            Some(value) if is_function(value.kind()) => {
                self.named_value(node, value, key.constant())
            }
            value => self.optional(value),
        };
        let hinted = self.hint(node.field("type"));
        if hinted != Var::NOTHING {
            value = self.b.either([value, hinted]);
        }
        self.decorate(node.fields("decorator"), value);
        self.b.at(node);
        match key.constant() {
            Some(name) => self.b.store(holder, name, value),
            None => self.b.insert(holder, value),
        }
    }

    fn method(&mut self, node: Node, holder: Var) -> Var {
        let key = node.field("name").map(|key| self.key(key));
        let name = key.as_ref().and_then(|key| key.constant());
        let function = self.function(node, name);
        self.decorate(node.fields("decorator"), function);
        match name {
            Some(name) if node.has_token("get") => {
                let getter = self.b.produce(|to| Op::Getter { to, from: function });
                self.b.store(holder, name, getter);
            }
            Some(name) if !node.has_token("set") => self.b.store(holder, name, function),
            _ => self.b.insert(holder, function),
        }
        function
    }

    pub(super) fn class_expression(&mut self, node: Node, name: Option<&str>) -> Var {
        let own_name = node.field("name").map(|name| self.b.text(name));
        self.b.open_scope(ScopeKind::Block);
        let itself = own_name.map(|name| self.b.declare(name));
        let class = self.class(node, name.or(own_name).unwrap_or("<class>"));
        itself.into_iter().for_each(|itself| self.b.copy(itself, class));
        self.b.close_scope();
        class
    }

    /// A class is its constructor, with methods on the prototype.
    pub(super) fn class(&mut self, node: Node, name: &str) -> Var {
        self.b.open_datum(node, self.qualified(name), true);
        let extends = base_of(node);
        let base = self.optional(extends);
        self.bases.push(base);
        self.path.push(name.to_owned());
        let members = node.field("body").map(Node::parts).unwrap_or_default();
        let is_constructor = |member: &Node| {
            member.kind() == "method_definition"
                && member.field("name").is_some_and(|n| self.b.text(n) == "constructor")
        };
        let constructor = members.iter().copied().find(is_constructor);
        let class = self.constructor(node, constructor, &members, base);
        let prototype = self.b.load(class, "prototype", Usage::Implied);
        if let Some(extends) = extends {
            self.b.at(node);
            self.extend(class, base, self.b.text(extends));
        }

        self.receivers.push((self.b.current(), class));
        let mut decorators = Vec::new();
        for member in members.into_iter().filter(|member| Some(*member) != constructor) {
            let is_static = member.has_token("static");
            let decorated = match member.kind() {
                "decorator" => {
                    decorators.push(member);
                    continue;
                }
                "method_definition" => {
                    self.method(member, if is_static { class } else { prototype })
                }
                kind if kind.ends_with("field_definition") && is_static => {
                    self.field(member, field_key(member), class);
                    Var::NOTHING
                }
                // Its decorators run even if no instance is made.
                kind if kind.ends_with("field_definition") => {
                    decorators.extend(member.fields("decorator"));
                    Var::NOTHING
                }
                "class_static_block" => {
                    member.field("body").into_iter().for_each(|body| self.statement(body));
                    Var::NOTHING
                }
                _ => Var::NOTHING,
            };
            self.decorate(std::mem::take(&mut decorators), decorated);
        }
        self.receivers.pop();
        self.path.pop();
        self.bases.pop();
        self.decorate(node.fields("decorator"), class);
        self.b.close_datum();
        class
    }

    fn constructor(
        &mut self,
        class: Node,
        written: Option<Node>,
        members: &[Node],
        base: Var,
    ) -> Var {
        let fields = |this: &mut Self| {
            for field in members
                .iter()
                .filter(|m| m.kind().ends_with("field_definition") && !m.has_token("static"))
            {
                this.field(*field, field_key(*field), this.this());
            }
        };
        if let Some(written) = written {
            return self.function_with(written, Some("constructor"), fields);
        }
        let id =
            self.b.open_function(class, self.qualified("constructor"), false, FunctionKind::Plain);
        self.receivers.push((id, self.b.this()));
        fields(self);
        if base != Var::NOTHING {
            self.b.at(class);
            let forwarded = [(); 4].map(|()| self.b.temporary());
            forwarded.iter().for_each(|var| self.b.parameter(None, *var, true));
            self.b.emit(Op::Bind { function: base, receiver: self.b.this() });
            self.b.call(base, forwarded.map(Into::into).into(), CallKind::Implicit);
        }
        self.receivers.pop();
        self.b.close_function()
    }

    pub(super) fn extend(&mut self, class: Var, base: Var, base_name: &str) {
        let is_plain =
            listed(knowledge::PLAIN_BASES, base_name.rsplit('.').next().unwrap_or(base_name));
        let [child, parent] =
            [class, base].map(|function| self.b.load(function, "prototype", Usage::Implied));
        // A base that cannot be traced is still a base.
        let parent = self.b.either([parent]);
        self.b.inherit(
            child,
            parent,
            if is_plain { Inheritance::PlainBase } else { Inheritance::Base },
        );
        self.b.inherit(class, base, Inheritance::PlainBase);
    }

    pub(super) fn decorate(&mut self, decorators: Vec<Node>, value: Var) {
        for decorator in decorators {
            let callee = self.optional(decorator.first_part());
            let label = self
                .b
                .text(decorator)
                .trim_start_matches('@')
                .split('(')
                .next()
                .unwrap_or_default();
            let kind = if listed(knowledge::REGISTERING, label) {
                CallKind::Registers
            } else {
                CallKind::Implicit
            };
            self.b.at(decorator);
            self.b.call(callee, vec![value.into()], kind);
        }
    }
}

fn field_key(field: Node) -> Option<Node> {
    field.field("name").or_else(|| field.field("property"))
}

fn base_of(class: Node) -> Option<Node> {
    let clause =
        class.parts().into_iter().find(|part| part.kind() == "class_heritage")?.first_part()?;
    match clause.kind() {
        "extends_clause" => clause.field("value"),
        "implements_clause" => None,
        _ => Some(clause),
    }
}

/// Whether a top-level function only holds the module: it runs at once, or is a UMD factory.
fn is_wrapper(function: Node, is_named: bool) -> bool {
    let body = function.field("body").map(Node::parts).unwrap_or_default();
    if body.iter().filter(|statement| is_function_declaration(statement.kind())).count()
        >= WRAPPER_DECLARATIONS
    {
        return true;
    }
    let is_transparent = |node: &Node| {
        matches!(node.kind(), "parenthesized_expression" | "member_expression" | "arguments")
    };
    let call =
        std::iter::successors(function.parent(), Node::parent).find(|node| !is_transparent(node));
    let mut callee = call
        .filter(|call| call.kind() == "call_expression" && !is_named)
        .and_then(|call| call.field("function"));
    while let Some(inner) = callee.filter(is_transparent) {
        callee = inner.first_part();
    }
    callee.is_some_and(|callee| is_function(callee.kind()))
}
