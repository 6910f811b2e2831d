//! Lowers a Go file's imports, top-level declarations and functions.

use tree_sitter::Node;

use super::Lowering;
use super::knowledge::{self, INERT_DIRECTIVES};
use crate::facts::{CallKind, FunctionKind, Op, Usage, Var};
use crate::language::syntax::{self, Syntax, listed};

impl<'a> Lowering<'a> {
    pub(super) fn file(&mut self, root: Node, source: &'a str) {
        let parts = root.parts();
        let imports_end = parts
            .iter()
            .rfind(|part| part.kind() == "import_declaration")
            .map_or(0, Node::end_byte);
        let mut package = "";
        for part in parts {
            self.b.at(part);
            match part.kind() {
                "package_clause" => {
                    package = part.first_part().map_or("", |name| self.b.text(name));
                    self.b.store(Var::MODULE, &knowledge::package_member(package), Var::MODULE);
                }
                "import_declaration" => {
                    self.b.ignore_text(part);
                    specs(part)
                        .into_iter()
                        .for_each(|spec| self.import(spec, &source[imports_end..]));
                }
                "function_declaration" => self.function_declaration(part, package),
                "method_declaration" => self.method(part),
                "type_declaration" | "var_declaration" | "const_declaration" => {
                    specs(part).into_iter().for_each(|spec| self.top_level(spec));
                }
                _ => self.statement(part),
            }
        }
        if self.reflects {
            self.reflected_names();
        }
        syntax::errors(root).into_iter().for_each(|error| self.unparsed(error));
    }

    /// Handles code that was not parsed. Any name in it may be the package's own, or a member of an
    /// import.
    pub(super) fn unparsed(&mut self, node: Node) {
        self.b.unparsed(node);
        for import in [self.dot_imports.clone(), self.unnamed_imports.clone()].concat() {
            self.b.escape(import);
        }
        self.b.emit(Op::LoadComputed {
            object: Var::MODULE,
            pattern: crate::facts::Pattern::any(),
            called: true,
        });
    }

    fn import(&mut self, spec: Node, code: &str) {
        let Some(path) = spec.field("path").map(|path| self.b.text(path).trim_matches(['"', '`']))
        else {
            return;
        };
        self.b.at(spec);
        let mut module = self.b.import(path);
        if syntax::listed(knowledge::GENERIC_PACKAGES, path) {
            module = self.b.either([module, Var::UNKNOWN]);
        }
        match spec.field("name").map(|name| self.b.text(name)) {
            Some("_") => {}
            Some(".") => self.dot_imports.push(module),
            Some(name) => self.b.alias(name, module),
            None => match usual_names(path).find(|name| is_qualifier(code, name)) {
                Some(name) => self.b.alias(name, module),
                None => self.unnamed_imports.push(module),
            },
        }
    }

    fn export(&mut self, name: &str, value: Var) {
        if name != "_" {
            let var = self.b.either([value]);
            self.b.export(name, var);
        }
    }

    fn top_level(&mut self, spec: Node) {
        let names: Vec<&str> =
            spec.fields("name").into_iter().map(|name| self.b.text(name)).collect();
        let Some(first) = names.first() else { return };
        let is_type = spec.kind().starts_with("type_");
        // `var _ Interface = Type{}` is only a compile-time assertion.
        let is_assertion = names == ["_"] && spec.field("type").is_some() && !self.calls(spec);
        if is_assertion {
            return self.b.ignore_text(spec);
        }
        self.path = (*first).to_owned();
        self.b.open_datum(spec, self.path.clone(), is_type);
        let values = if is_type {
            vec![self.type_definition(spec, None)]
        } else {
            self.declared_values(spec)
        };
        self.b.close_datum();
        names.into_iter().zip(values).for_each(|(name, value)| self.export(name, value));
    }

    /// Whether the node contains a call, other than those that make a zero value.
    fn calls(&self, node: Node) -> bool {
        let mut calls = false;
        node.visit(|node| {
            let text = self.b.text(node);
            calls |= node.kind() == "call_expression"
                && !text.starts_with("new(")
                && !(text.starts_with('(') && text.ends_with("(nil)"));
            !calls
        });
        calls
    }

    fn function_declaration(&mut self, node: Node, package: &str) {
        let name = node.field("name").map_or("", |name| self.b.text(name));
        self.path = name.to_owned();
        let id = self.b.facts.functions.len() as u32;
        let function = self.function(node, true);
        match name {
            "init" => drop(self.b.call(function, Vec::new(), CallKind::Implicit)),
            "main" if package == "main" => self.b.facts.main = Some(id),
            _ => self.export(name, function),
        }
        let before = std::iter::successors(node.prev_sibling(), Node::prev_sibling);
        for comment in before.take_while(|before| before.kind() == "comment") {
            self.directive(self.b.text(comment), function);
        }
    }

    fn directive(&mut self, comment: &str, function: Var) {
        let words: Vec<&str> = comment.split_whitespace().collect();
        let first = words.first().copied().unwrap_or_default();
        // C, a host or a linker may call the function, unless the directive is known to do
        // something else.
        if first == "//export"
            || first.strip_prefix("//go:").is_some_and(|name| !listed(INERT_DIRECTIVES, name))
        {
            self.b.escape(function);
        }
        // The function may also stand for another package's function, exported or not.
        if let ["//go:linkname", _, other] = words[..]
            && let Some((path, name)) = other.rsplit_once('.')
        {
            let package = self.b.with_speculative_imports(|b| b.import(path));
            self.b.load(package, name, Usage::Value);
        }
    }

    fn method(&mut self, node: Node) {
        let name = node.field("name").map_or("", |name| self.b.text(name));
        let receiver = node
            .field("receiver")
            .and_then(Node::first_part)
            .and_then(|receiver| receiver.field("type"));
        let class = receiver
            .map_or("", |receiver| self.b.text(receiver).trim_start_matches(['*', '(', ' ']));
        let class = class.split(['[', ')']).next().unwrap_or(class);
        self.path = format!("{class}.{name}");
        let id = self.b.facts.functions.len();
        let function = self.function(node, true);
        self.b.facts.functions[id].results = (!node.has_error()).then(|| result_count(node));
        let class = self.b.load(Var::MODULE, class, Usage::Implied);
        self.b.store(class, name, function);
    }

    pub(super) fn function(&mut self, node: Node, named: bool) -> Var {
        let receiver = node.field("receiver").and_then(Node::first_part);
        let kind = if receiver.is_some() { FunctionKind::Method } else { FunctionKind::Plain };
        let name = if named { self.path.clone() } else { format!("{}.<anonymous>", self.path) };
        self.b.open_function(node, name, named, kind);
        self.declare_type_parameters(node.field("type_parameters"));
        if let Some(receiver) = receiver {
            receiver.visit(|part| {
                if part.kind() == "type_arguments" {
                    part.parts()
                        .into_iter()
                        .for_each(|name| self.b.alias(self.b.text(name), Var::UNKNOWN));
                }
                true
            });
        }
        // A parameter's name can hide the name of a later one's type.
        let mut locals = Vec::new();
        if let Some((receiver, name)) =
            receiver.and_then(|receiver| Some((receiver, receiver.field("name")?)))
        {
            locals.push((name, self.value_of(receiver.field("type"), self.b.this())));
        }
        for parameter in node.field("parameters").map(Node::parts).unwrap_or_default() {
            locals.extend(self.parameter(parameter));
        }
        let returned = self.results(node.field("result"), &mut locals);
        for (name, value) in locals {
            let var = self.b.declare(self.b.text(name));
            self.b.copy(var, value);
        }
        self.b.alias(RETURNED, returned);
        self.b.open_scope();
        node.field("body").into_iter().for_each(|body| self.statement(body));
        self.b.close_scope();
        self.b.close_function()
    }

    fn parameter<'t>(&mut self, parameter: Node<'t>) -> Vec<(Node<'t>, Var)> {
        let names = parameter.fields("name");
        let mut locals = Vec::new();
        for at in 0..names.len().max(1) {
            let given = self.b.temporary();
            self.b.parameter(None, given, true);
            if parameter.kind() == "variadic_parameter_declaration" {
                // Options are passed in any number, and all are the parameter's elements.
                (0..MAX_VARIADIC).for_each(|_| self.b.parameter(None, given, true));
            }
            let Some(name) = names.get(at) else { continue };
            let mut value = self.assigned(parameter.field("type"), given);
            if parameter.kind() == "variadic_parameter_declaration" {
                let element = self.b.element(given);
                let spread = self.value_of(parameter.field("type"), element);
                value = self.collection_of([value, spread]);
            }
            locals.push((*name, value));
        }
        locals
    }

    /// Returns the variable for the function's first result. Later results are not tracked.
    fn results<'t>(&mut self, result: Option<Node<'t>>, locals: &mut Vec<(Node<'t>, Var)>) -> Var {
        let returned = self.b.temporary();
        let listed = result
            .filter(|result| result.kind() == "parameter_list")
            .map(Node::parts)
            .unwrap_or_default();
        let value =
            self.assigned(listed.first().map_or(result, |first| first.field("type")), returned);
        self.b.returns(value);
        for (at, declaration) in listed.iter().enumerate() {
            let zero = self.zero_value(declaration.field("type"));
            for name in declaration.fields("name") {
                locals.push((name, zero));
                if at == 0 {
                    let var = self.b.declare(self.b.text(name));
                    self.b.copy(returned, var);
                }
            }
        }
        returned
    }
}

/// No identifier can be spelled like this.
pub(super) const RETURNED: &str = "<returned>";
const MAX_VARIADIC: usize = 12;

/// The specs of a declaration, with or without parentheses.
pub(super) fn specs(declaration: Node) -> Vec<Node> {
    let flatten = |part: Node<'_>| part.kind().ends_with("_list");
    declaration
        .parts()
        .into_iter()
        .flat_map(|part| if flatten(part) { part.parts() } else { vec![part] })
        .collect()
}

fn result_count(function: Node) -> u32 {
    let Some(result) = function.field("result") else { return 0 };
    if result.kind() != "parameter_list" {
        return 1;
    }
    result.parts().into_iter().map(|part| part.fields("name").len().max(1) as u32).sum()
}

/// The names that a package at this path is likely to declare.
fn usual_names(path: &str) -> impl Iterator<Item = &str> {
    let is_version =
        |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let mut parts = path.rsplit('/');
    let last = parts.next().unwrap_or(path);
    let stem = if is_version(last) { parts.next().unwrap_or(last) } else { last };
    [last, stem.split('.').next().unwrap_or(stem)]
        .into_iter()
        .filter(|name| !name.contains(['-', '.']))
}

fn is_qualifier(code: &str, name: &str) -> bool {
    let starts_word = |at: usize| {
        !code[..at].ends_with(|c: char| {
            c.is_alphanumeric() || c == '_' || (c == '.' && !code[..at].ends_with("..."))
        })
    };
    code.match_indices(&format!("{name}.")).any(|(at, _)| starts_word(at))
}
