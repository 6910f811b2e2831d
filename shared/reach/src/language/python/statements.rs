//! Statements and definitions.

use tree_sitter::Node;

use super::scopes::is_exception;
use super::{Lowering, knowledge};
use crate::facts::{
    CallKind, FunctionKind, Inheritance, Need, Op, REGISTERS_SUBCLASSES, ScopeKind, Usage, Var,
};
use crate::language::syntax::{self, Syntax, listed};

/// A module's member that loads what a star import needs. It is private, so that it is no export.
const STAR: &str = "_<all>";

impl<'a> Lowering<'a> {
    pub(super) fn module(&mut self, root: Node) {
        self.declare_module_names(root);
        self.block(root);
        syntax::errors(root).into_iter().for_each(|error| self.b.unparsed(error));
        for (name, var) in self.b.declared() {
            let name = self.b.name(name);
            self.b.facts.exports.push((name, var));
        }
    }

    fn block(&mut self, block: Node) {
        block.parts().into_iter().for_each(|statement| self.statement(statement));
    }

    pub(super) fn statement(&mut self, node: Node) {
        if !self.b.descend(node) {
            return;
        }
        self.b.at(node);
        match node.kind() {
            "import_statement" => self.import(node),
            "import_from_statement" => self.import_from(node),
            "function_definition" | "class_definition" => self.definition(node, node, &[]),
            "decorated_definition" => {
                let is_decorator = |part: &Node| part.kind() == "decorator";
                let decorators: Vec<Node> = node
                    .parts()
                    .into_iter()
                    .filter(is_decorator)
                    .filter_map(Node::first_part)
                    .collect();
                node.field("definition")
                    .into_iter()
                    .for_each(|inner| self.definition(node, inner, &decorators));
            }
            "expression_statement" => self.expression_statement(node),
            "return_statement" => {
                let value = self.optional(node.first_part());
                self.b.returns(value);
            }
            "raise_statement" => self.escape_parts(node),
            "if_statement" => self.conditional(node),
            "for_statement" => {
                self.iterate(node);
                node.fields("body")
                    .into_iter()
                    .chain(node.field("alternative"))
                    .for_each(|part| self.statement(part));
            }
            "with_item" => self.with_item(node),
            "try_statement" | "with_statement" if self.handles_import_errors(node) => {
                self.optional_block(node)
            }
            "match_statement" => {
                // Patterns bind and read names in ways that are not followed.
                node.fields("subject").into_iter().for_each(|subject| {
                    let value = self.expression(subject);
                    self.b.escape(value);
                });
                node.field("body").into_iter().for_each(|body| self.block(body));
            }
            "case_pattern" => self.b.mentioned_in(self.b.text(node)),
            "exec_statement" => self.b.escape_everything(),
            "future_import_statement"
            | "global_statement"
            | "nonlocal_statement"
            | "type_alias_statement" => {
                self.b.ignore_text(node);
            }
            kind if kind == "block"
                || kind.ends_with("_statement")
                || kind.ends_with("_clause") =>
            {
                self.block(node)
            }
            _ => {
                self.expression(node);
            }
        }
        self.b.ascend();
    }

    fn handles_import_errors(&self, node: Node) -> bool {
        let is_handler = |part: &Node| matches!(part.kind(), "except_clause" | "with_clause");
        node.parts().into_iter().filter(is_handler).any(|handler| {
            let head = self.b.text(handler).split(':').next().unwrap_or_default();
            let names = ["ImportError", "ModuleNotFoundError", "Exception"];
            head.trim() == "except"
                || head.split(|c: char| !c.is_alphanumeric()).any(|it| names.contains(&it))
        })
    }

    fn optional_block(&mut self, node: Node) {
        let around = std::mem::replace(&mut self.b.need, Need::Optional);
        self.block(node);
        self.b.need = around;
    }

    fn expression_statement(&mut self, node: Node) {
        for part in node.parts() {
            let target = part.field("left").filter(|_| part.kind().ends_with("assignment"));
            let name = target.map(|target| self.b.text(target));
            let is_doc = part.kind() == "string"
                && !part.parts().iter().any(|p| p.kind() == "interpolation");
            if is_doc {
                self.b.ignore_text(node);
            } else if name == Some("__all__") {
                self.b.ignore_text(node);
                self.public_names(part);
            } else if let Some(name) = name.filter(|_| self.in_class_body || self.b.at_top_level())
            {
                let name = name.split('[').next().unwrap_or(name);
                self.b.open_datum(node, self.qualified(name), false);
                let value = self.expression(part);
                self.b.close_datum();
                if !self.in_class_body && listed(knowledge::SERVED, name) {
                    self.b.emit(Op::Serve { value, result: Var::NOTHING });
                } else if !self.in_class_body && listed(knowledge::HANDLERS, name) {
                    self.b.emit(Op::Marked { value });
                }
            } else {
                self.expression(part);
            }
        }
    }

    /// A star import loads the submodules that `__all__` lists.
    fn public_names(&mut self, assignment: Node) {
        self.calls_in(assignment);
        if self.b.find("__getattr__").is_some() {
            return;
        }
        let loader = self.b.declare(STAR);
        self.b.open_function(assignment, STAR.to_owned(), false, FunctionKind::Module);
        for item in assignment.field("right").map(Node::parts).unwrap_or_default() {
            if let Some(name) = self.pattern(item).constant().filter(|it| self.b.find(it).is_none())
            {
                self.b.load(Var::MODULE, name, Usage::Implied);
            }
        }
        let function = self.b.close_function();
        self.b.copy(loader, function);
    }

    fn import(&mut self, node: Node) {
        self.b.ignore_text(node);
        for name in node.fields("name") {
            let module = self.dotted(name.field("name").unwrap_or(name));
            let imported = self.b.import(&module, false);
            let top = self
                .b
                .text(name)
                .split('.')
                .next()
                .filter(|top| listed(knowledge::STANDARD_LIBRARY, top));
            self.standard_modules.extend(top);
            match (name.field("alias"), module.split_once('.')) {
                (Some(alias), _) => self.write(self.b.text(alias), imported),
                (None, None) => self.write(&module, imported),
                (None, Some((top, _))) => {
                    let package = self.b.import(top, false);
                    self.write(top, package);
                }
            }
        }
    }

    fn import_from(&mut self, node: Node) {
        self.b.ignore_text(node);
        let Some(module) = node.field("module_name") else { return };
        let is_standard = listed(knowledge::STANDARD_LIBRARY, self.b.text(module));
        let module = self.b.import(&self.dotted(module), false);
        if node.parts().iter().any(|part| part.kind() == "wildcard_import") {
            self.b.inherit(Var::MODULE, module, Inheritance::Mixin);
            let loader = self.b.load(module, STAR, Usage::Implied);
            self.b.escape(loader);
        }
        for name in node.fields("name") {
            let member = self.b.text(name.field("name").unwrap_or(name));
            let value = self.b.load(module, member, Usage::Value);
            let local = name.field("alias").map_or(member, |alias| self.b.text(alias));
            self.standard_names.extend(is_standard.then_some(local));
            self.write(local, value);
        }
    }

    fn dotted(&self, node: Node) -> String {
        self.b.text(node).chars().filter(|c| !c.is_whitespace() && *c != '\\').collect()
    }

    fn conditional(&mut self, node: Node) {
        let condition =
            node.field("condition").map(|c| self.dotted(c).replace('\'', "\"")).unwrap_or_default();
        let is_main =
            ["__name__==\"__main__\"", "\"__main__\"==__name__"].contains(&condition.as_str());
        let only_for_checkers = ["TYPE_CHECKING", "t.TYPE_CHECKING", "typing.TYPE_CHECKING"]
            .contains(&condition.as_str());
        let Some(consequence) = node.field("consequence") else { return self.block(node) };
        if only_for_checkers {
            self.b.ignore_text(consequence);
        } else if is_main && self.b.at_top_level() && self.b.facts.main.is_none() {
            self.b.facts.main =
                Some(self.b.open_function(consequence, "<main>".into(), true, FunctionKind::Plain));
            self.block(consequence);
            self.b.close_function();
        } else if knowledge::PLATFORM_TESTS.iter().any(|test| condition.contains(test)) {
            return self.optional_block(node);
        } else {
            return self.block(node);
        }
        node.fields("alternative").into_iter().for_each(|alternative| self.statement(alternative));
    }

    /// The head of a `for` statement or of a comprehension's clause.
    pub(super) fn iterate(&mut self, node: Node) {
        for iterable in node.fields("right") {
            let container = self.expression(iterable);
            self.b.at(node);
            self.call_special(container, "__iter__");
            let element = self.b.element(container);
            node.field("left").into_iter().for_each(|target| self.assign(target, element));
        }
    }

    fn with_item(&mut self, node: Node) {
        let Some(value) = node.field("value") else { return };
        let aliased = value.kind() == "as_pattern";
        let manager = self.optional(if aliased { value.first_part() } else { Some(value) });
        let entered =
            ["__enter__", "__aenter__", "__exit__"].map(|name| self.call_special(manager, name));
        if let Some(target) = value.field("alias").filter(|_| aliased) {
            let value = self.b.either([entered[0], entered[1], manager]);
            self.assign(target, value);
        }
    }

    fn call_special(&mut self, object: Var, name: &str) -> Var {
        let method = self.b.load(object, name, Usage::Implied);
        self.b.call(method, Vec::new(), CallKind::Implicit)
    }

    /// `whole` is the definition with its decorators.
    fn definition(&mut self, whole: Node, node: Node, decorators: &[Node]) {
        let Some(name) = node.field("name").map(|name| self.b.text(name)) else { return };
        let labels: Vec<&str> =
            decorators.iter().map(|decorator| self.last_name(*decorator)).collect();
        let mut value = if node.kind() == "class_definition" {
            self.class(whole, node, name)
        } else {
            let kind = match name {
                _ if !self.in_class_body || labels.contains(&"staticmethod") => FunctionKind::Plain,
                "__new__" | "__init_subclass__" => FunctionKind::ClassMethod,
                _ if labels.contains(&"classmethod") => FunctionKind::ClassMethod,
                _ => FunctionKind::Method,
            };
            self.function(whole, node, Some(name), kind)
        };
        for (decorator, label) in decorators.iter().zip(labels).rev() {
            value = self.decorate(*decorator, label, value);
        }
        self.write(name, value);
        if self.path.is_empty() && listed(knowledge::FACTORIES, name) {
            let application = self.b.temporary();
            self.b.emit(Op::Serve { value, result: application });
            self.b.emit(Op::Serve { value: application, result: Var::NOTHING });
        }
    }

    /// A decorated definition keeps its identity, beside whatever the decorator gives back.
    fn decorate(&mut self, decorator: Node, label: &str, value: Var) -> Var {
        if listed(knowledge::PLAIN_DECORATORS, label) {
            let root = self.b.text(decorator).split(['.', '(']).next().unwrap_or_default();
            let is_standard = self.b.find(root).is_none()
                || self.standard_modules.contains(&root)
                || self.standard_names.contains(&root);
            // A package's namesake runs its own code, and is taken to leave the definition alone.
            if is_standard {
                decorator.field("arguments").into_iter().for_each(|list| self.calls_in(list));
            } else {
                let callee = self.expression(decorator);
                let wrapper = self.b.call(callee, Vec::new(), CallKind::Implicit);
                self.b.escape(wrapper);
            }
            return value;
        }
        if matches!(label, "setter" | "deleter") {
            self.b.escape(value);
            return Var::NOTHING;
        }
        if label == "add_metaclass" && !self.b.text(decorator).contains("ABCMeta") {
            self.b.store(value, REGISTERS_SUBCLASSES, Var::UNKNOWN);
        }
        let callee = self.expression(decorator);
        self.b.at(decorator);
        if is_property(label) {
            // The descriptor's own code runs too.
            self.b.escape(callee);
            return self.b.produce(|to| Op::Getter { to, from: value });
        }
        let kind = if listed(knowledge::REGISTERING, label) {
            CallKind::Registers
        } else {
            CallKind::Implicit
        };
        let result = self.b.call(callee, vec![value.into()], kind);
        self.b.either([value, result])
    }

    /// A `def`, or with no name a `lambda`.
    pub(super) fn function(
        &mut self,
        whole: Node,
        node: Node,
        name: Option<&'a str>,
        kind: FunctionKind,
    ) -> Var {
        let parameters = node.field("parameters").map(Node::parts).unwrap_or_default();
        // Defaults and hints are evaluated outside the function.
        let given: Vec<Var> = (parameters.iter())
            .map(|parameter| {
                let (default, hinted) =
                    (self.optional(parameter.field("value")), self.hint(parameter.field("type")));
                if hinted == Var::NOTHING { default } else { self.b.either([default, hinted]) }
            })
            .collect();
        let returned = self.hint(node.field("return_type"));

        self.b.open_function(
            whole,
            self.qualified(name.unwrap_or("<lambda>")),
            name.is_some(),
            kind,
        );
        self.b.function().line = node.start_position().row as u32 + 1;
        let receivers = self.receivers.len();
        let in_class_body = std::mem::replace(&mut self.in_class_body, false);
        self.path.extend(name);
        self.parameters(&parameters, &given, kind != FunctionKind::Plain);
        self.b.returns(returned);
        if let Some(body) = node.field("body") {
            self.declare_bindings(body);
            if name.is_some() {
                self.block(body);
            } else {
                let value = self.expression(body);
                self.b.returns(value);
            }
        }
        if name.is_some() {
            self.path.pop();
        }
        self.in_class_body = in_class_body;
        self.receivers.truncate(receivers);
        self.b.close_function()
    }

    fn parameters(&mut self, parameters: &[Node], given: &[Var], has_receiver: bool) {
        let mut positional = true;
        for (index, (parameter, given)) in parameters.iter().zip(given).enumerate() {
            let inner = match parameter.kind() {
                "typed_parameter" => parameter.first_part(),
                _ => parameter.field("name"),
            };
            let inner = inner.unwrap_or(*parameter);
            let name = self.b.text(inner);
            match inner.kind() {
                "identifier" if index == 0 && has_receiver => {
                    self.b.alias(name, self.b.this());
                    self.receivers.push(self.b.this());
                }
                "identifier" => {
                    let var = self.b.declare(name);
                    self.b.parameter(Some(name), var, positional);
                    self.b.copy(var, *given);
                }
                "positional_separator" => {}
                _ => {
                    positional = false;
                    if let Some(rest) = inner.first_part() {
                        let var = self.b.declare(self.b.text(rest));
                        self.b.copy(var, Var::UNKNOWN);
                    }
                }
            }
        }
    }

    fn class(&mut self, whole: Node, node: Node, name: &'a str) -> Var {
        self.b.open_datum(whole, self.qualified(name), true);
        let class = self.b.produce(|to| Op::Class { to, open: false });
        // With several bases, `super()` can reach a class that this one does not name.
        let bases = self.b.either([Var::UNKNOWN]);
        for base in node.field("superclasses").map(Node::parts).unwrap_or_default() {
            if base.kind() == "keyword_argument" {
                let value = self.optional(base.field("value"));
                self.b.escape(value);
                if !self.b.text(base).ends_with("ABCMeta") {
                    self.b.store(class, REGISTERS_SUBCLASSES, Var::UNKNOWN);
                }
                continue;
            }
            let type_arguments = base.fields("subscript");
            let base = base.field("value").filter(|_| base.kind() == "subscript").unwrap_or(base);
            let label = self.last_name(base);
            if label == "with_metaclass" && !self.b.text(base).contains("ABCMeta") {
                self.b.store(class, REGISTERS_SUBCLASSES, Var::UNKNOWN);
            }
            let plain = listed(knowledge::PLAIN_BASES, label) || is_exception(label);
            for argument in type_arguments {
                if plain { self.calls_in(argument) } else { self.escape_named_in(argument) }
            }
            let parent = self.expression(base);
            self.b.at(node);
            self.b.inherit(
                class,
                parent,
                if plain { Inheritance::PlainBase } else { Inheritance::Base },
            );
            self.b.copy(bases, parent);
        }

        self.b.open_scope(ScopeKind::Class);
        self.path.push(name);
        self.bases.push(bases);
        let in_class_body = std::mem::replace(&mut self.in_class_body, true);
        if let Some(body) = node.field("body") {
            self.declare_bindings(body);
            self.block(body);
        }
        self.b.at(node);
        for (member, var) in self.b.declared() {
            self.b.store(class, member, var);
            if matches!(member, "__init_subclass__" | "__metaclass__") {
                self.b.store(class, REGISTERS_SUBCLASSES, Var::UNKNOWN);
            }
        }
        self.in_class_body = in_class_body;
        self.bases.pop();
        self.path.pop();
        self.b.close_scope();
        self.b.close_datum();
        class
    }
}

pub(super) fn is_property(label: &str) -> bool {
    label.ends_with("property") || matches!(label, "reify" | "getter")
}
