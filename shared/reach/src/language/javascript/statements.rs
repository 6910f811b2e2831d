//! Statements, and the names that they declare.

use tree_sitter::Node;

use super::Lowering;
use super::patterns::bound_names;
use crate::facts::{MODULE_BODY, Need, ObjectKind, ScopeKind, Var};
use crate::language::syntax::{self, Syntax};

pub(super) fn is_function(kind: &str) -> bool {
    matches!(
        kind,
        "function_expression" | "arrow_function" | "generator_function" | "method_definition"
    ) || is_function_declaration(kind)
}

pub(super) fn is_function_declaration(kind: &str) -> bool {
    matches!(kind, "function_declaration" | "generator_function_declaration")
}

impl Lowering<'_> {
    pub(super) fn module(&mut self, root: Node) {
        // CommonJS wraps the file in a function with these parameters.
        for (name, value) in [("module", Var::RECORD), ("exports", Var::MODULE)] {
            let var = self.b.declare(name);
            self.b.copy(var, value);
        }
        let this = self.b.either([Var::MODULE, Var::UNKNOWN]);
        self.receivers.push((MODULE_BODY, this));
        self.function_body(root);
        if self.has_jsx {
            self.jsx_factories();
        }
        syntax::errors(root).into_iter().for_each(|error| self.b.unparsed(error));
    }

    /// Lowers a body in the current scope, which gets every `var` below it.
    pub(super) fn function_body(&mut self, body: Node) {
        body.visit(|node| {
            let kind = node.kind();
            let declared = match kind {
                "variable_declaration" => {
                    node.parts().into_iter().filter_map(|part| part.field("name")).collect()
                }
                "for_in_statement" if node.has_token("var") => node.fields("left"),
                _ => Vec::new(),
            };
            declared.into_iter().for_each(|pattern| self.declare_pattern(pattern));
            !(is_function(kind)
                || matches!(
                    kind,
                    "expression_statement" | "return_statement" | "variable_declaration"
                ))
        });
        self.statements(body.parts());
    }

    fn statements(&mut self, statements: Vec<Node>) {
        for statement in &statements {
            self.declared_by(*statement).into_iter().for_each(|name| {
                self.b.declare(self.b.text(name));
            });
        }
        statements.into_iter().for_each(|statement| self.statement(statement));
    }

    pub(super) fn declare_pattern(&mut self, pattern: Node) {
        for name in bound_names(pattern) {
            self.b.declare(self.b.text(name));
        }
    }

    /// The names that a statement adds to the block that it stands in.
    pub(super) fn declared_by<'t>(&self, statement: Node<'t>) -> Vec<Node<'t>> {
        match statement.kind() {
            "export_statement" => {
                statement.field("declaration").map(|d| self.declared_by(d)).unwrap_or_default()
            }
            "import_statement" => super::imports::local_names(statement),
            "lexical_declaration" => statement
                .parts()
                .into_iter()
                .filter_map(|part| part.field("name"))
                .flat_map(bound_names)
                .collect(),
            "switch_case" | "switch_default" => statement
                .fields("body")
                .into_iter()
                .flat_map(|inner| self.declared_by(inner))
                .collect(),
            "class_declaration" | "abstract_class_declaration" | "enum_declaration" => {
                statement.fields("name")
            }
            kind if is_function_declaration(kind) => statement.fields("name"),
            _ => Vec::new(),
        }
    }

    pub(super) fn statement(&mut self, node: Node) {
        if !self.b.descend(node) {
            return;
        }
        self.b.at(node);
        match node.kind() {
            "import_statement" => self.import(node),
            "export_statement" => self.export(node),
            "lexical_declaration" | "variable_declaration" => {
                node.parts().into_iter().for_each(|declarator| self.declarator(declarator));
            }
            "class_declaration" | "abstract_class_declaration" => {
                let name = node.field("name").map_or("", |name| self.b.text(name));
                let class = self.class(node, name);
                self.write(name, class);
            }
            kind if is_function_declaration(kind) => self.function_declaration(node),
            "expression_statement" => {
                node.parts().into_iter().for_each(|part| self.expression_statement(part))
            }
            "return_statement" => {
                let value = self.optional(node.first_part());
                self.b.returns(value);
            }
            "try_statement" if node.field("handler").is_some() => {
                let around = std::mem::replace(&mut self.b.need, Need::Optional);
                node.parts().into_iter().for_each(|part| self.statement(part));
                self.b.need = around;
            }
            "throw_statement" => self.escape_parts(node),
            "statement_block" | "switch_body" | "for_statement" => {
                self.b.open_scope(ScopeKind::Block);
                self.statements(node.parts());
                self.b.close_scope();
            }
            "for_in_statement" | "catch_clause" => self.binding_block(node),
            "with_statement" => {
                self.b.mentioned_in(self.b.text(node));
                node.parts().into_iter().for_each(|part| self.statement(part));
            }
            "interface_declaration"
            | "type_alias_declaration"
            | "ambient_declaration"
            | "function_signature" => {
                self.b.ignore_text(node);
            }
            "enum_declaration" => {
                let members = node.field("body").map(Node::parts).unwrap_or_default();
                let values = members.into_iter().filter_map(|member| member.field("value"));
                values.filter(|it| it.kind() != "string").for_each(|it| _ = self.expression(it));
            }
            "break_statement" | "continue_statement" | "statement_identifier" => {}
            kind if kind.ends_with("_statement")
                || kind.ends_with("_clause")
                || kind.starts_with("switch_") =>
            {
                node.parts().into_iter().for_each(|part| self.statement(part));
            }
            _ => {
                self.expression(node);
            }
        }
        self.b.ascend();
    }

    fn function_declaration(&mut self, node: Node) {
        let name = node.field("name").map_or("", |name| self.b.text(name));
        let function = self.function(node, Some(name));
        self.write(name, function);
        // Outside strict mode, one declared in a block can be called after the block.
        let block = node.parent().filter(|parent| parent.kind() == "statement_block");
        if block.and_then(|block| block.parent()).is_some_and(|owner| !is_function(owner.kind())) {
            self.b.store(Var::UNKNOWN, name, function);
        }
    }

    fn declarator(&mut self, node: Node) {
        let Some(target) = node.field("name") else { return };
        let name = Some(self.b.text(target)).filter(|_| target.kind() == "identifier");
        let value =
            node.field("value").map_or(Var::NOTHING, |value| self.named_value(node, value, name));
        if let (Some(name), Some(given)) = (name, node.field("value")) {
            self.b.spell(name, self.pattern(given));
            let callee = given.field("function").map_or("", |callee| self.last_name(callee));
            self.requires.extend(self.b.find(name).filter(|_| callee.ends_with("createRequire")));
        }
        let hinted = self.hint(node.field("type"));
        self.b.at(node);
        for value in [value, hinted].into_iter().filter(|value| *value != Var::NOTHING) {
            self.assign(target, value);
        }
    }

    fn expression_statement(&mut self, node: Node) {
        if node.kind() == "string" {
            return self.b.ignore_text(node);
        }
        self.expression(node);
    }

    /// A `for ... in`, a `for ... of` or a `catch`.
    fn binding_block(&mut self, node: Node) {
        let source = self.optional(node.field("right"));
        let value = if node.has_token("of") { self.b.element(source) } else { Var::UNKNOWN };
        self.b.open_scope(ScopeKind::Block);
        if let Some(target) = node.field("left").or_else(|| node.field("parameter")) {
            if node.kind() == "catch_clause" || node.has_token("let") || node.has_token("const") {
                self.declare_pattern(target);
            }
            self.assign(target, value);
        }
        node.field("body").into_iter().for_each(|body| self.statement(body));
        self.b.close_scope();
    }

    /// A TypeScript namespace: what it exports becomes a member of an object.
    pub(super) fn namespace(&mut self, node: Node) -> Var {
        let object = self.b.object(ObjectKind::Literal);
        self.b.open_scope(ScopeKind::Block);
        node.field("body").into_iter().for_each(|body| self.function_body(body));
        for (name, var) in self.b.declared() {
            self.b.store(object, name, var);
        }
        self.b.close_scope();
        let name = node.field("name").map_or("", |name| self.b.text(name));
        self.b.store(Var::UNKNOWN, name, object);
        object
    }
}
