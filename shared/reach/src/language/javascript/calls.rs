//! Calls, and the built-ins and compiler helpers whose effect on tracked values is known.

use source::paths;
use tree_sitter::Node;

use super::statements::is_function;
use super::{Lowering, knowledge};
use crate::facts::{Argument, CallKind, Inheritance, ObjectKind, Op, Pattern, Usage, Var};
use crate::language::syntax::{Syntax, listed};

/// No built-in's name is longer; a chain of calls can be megabytes.
const MAX_CALLEE_LENGTH: usize = 48;

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, node: Node) -> Var {
        let Some(function) = node.field("function") else { return Var::UNKNOWN };
        let nodes = argument_nodes(node);
        let full = Some(self.b.text(function))
            .filter(|text| text.len() <= MAX_CALLEE_LENGTH)
            .unwrap_or_default();
        let label = self.last_name(function);
        self.asynchronous_module(full, &nodes);
        self.evaluates(label, &nodes);
        if listed(
            "require import module.require require.main.require __require __non_webpack_require__",
            full,
        ) || (!self.requires.is_empty()
            && self.b.find(full).is_some_and(|it| self.requires.contains(&it)))
        {
            // AMD's `require` takes a function too.
            self.arguments(nodes.get(1..).unwrap_or_default())
                .into_iter()
                .for_each(|it| self.b.escape(it));
            return self.require(node, nodes.first().copied(), full == "import");
        }
        if let Some(value) = self.member_definition(full, label, &nodes) {
            return value;
        }

        let values = self.arguments(&nodes);
        self.b.at(node);
        self.folder_named(node, full, &nodes);
        if let Some(value) = self.built_in(full, label, &nodes, &values) {
            if label.starts_with('_') {
                // A compiler's helper runs, although its effect is known without following it.
                let helper = self.used_as(function, Usage::Called);
                self.b.call(helper, Vec::new(), CallKind::Plain);
            }
            return value;
        }
        let (object, callee) = match function.kind() {
            "member_expression" | "subscript_expression" => self.member(function, Usage::Called),
            "super" => {
                let base = self.bases.last().copied().unwrap_or(Var::UNKNOWN);
                self.b.emit(Op::Bind { function: base, receiver: self.this() });
                (Var::NOTHING, base)
            }
            _ => (Var::NOTHING, self.used_as(function, Usage::Called)),
        };
        self.b.at(function.field("property").unwrap_or(node));
        let is_route = listed(knowledge::REGISTERING, label)
            && nodes
                .first()
                .is_some_and(|path| self.pattern(*path).prefix().starts_with(['/', '*']));
        let kind = match label {
            _ if is_route => CallKind::Registers,
            _ if listed(knowledge::RUNS_ARGUMENTS, label) => CallKind::RunsArguments,
            _ => CallKind::Plain,
        };
        let result = self.b.call(callee, positional(&values), kind);
        let also = self.conventional(label, object, &nodes, &values);
        self.b.copy(result, also);
        result
    }

    fn evaluates(&mut self, label: &str, arguments: &[Node]) {
        for code in arguments.iter().filter(|_| listed(knowledge::EVALUATES, label)) {
            match self.pattern(*code).constant() {
                Some(text) => self.b.mentioned_in(text),
                None => self.b.emit(Op::Evaluate),
            }
        }
    }

    /// AMD hands the listed modules to a function, which can do anything with them.
    fn asynchronous_module(&mut self, callee: &str, arguments: &[Node]) {
        let [.., list, factory] = arguments else { return };
        if listed("define require requirejs", callee) && is_function(factory.kind()) {
            for name in list.parts().into_iter().filter(|name| name.kind() == "string") {
                let specifier = self.unquoted(name);
                let module = self.b.guessing(|b| b.import(specifier, false));
                self.b.escape(module);
            }
        }
    }

    /// A helper that is given a folder beside the file may load all that is in it.
    fn folder_named(&mut self, call: Node, callee: &str, arguments: &[Node]) {
        let is_loader = || ["equire", "load", "Load"].iter().any(|word| callee.contains(word));
        if let Some(argument) =
            arguments.iter().find(|it| self.b.text(**it).starts_with("__dirname"))
        {
            let folder = match (self.pattern(call), argument.kind()) {
                (joined, _) if joined.constant().is_some() => joined,
                (_, "identifier") if !is_loader() => return,
                _ => self.pattern(*argument),
            };
            let is_folder = |path: &str| path == "." || !paths::file_name(path).contains('.');
            if folder.constant().is_some_and(is_folder) {
                let start = format!("{}/", folder.prefix().trim_end_matches('/'));
                self.b.import_pattern(Pattern::any().with_prefix(&start));
            }
        }
    }

    pub(super) fn construct(&mut self, node: Node) -> Var {
        let Some(constructor) = node.field("constructor") else { return Var::UNKNOWN };
        let callee = self.used_as(constructor, Usage::Called);
        let values = self.arguments(&argument_nodes(node));
        self.b.at(node);
        self.evaluates(self.last_name(constructor), &argument_nodes(node));
        let handler = match self.b.text(constructor) {
            "Proxy" => values.get(1),
            "ReadableStream" | "WritableStream" | "TransformStream" => values.first(),
            _ => None,
        };
        if let Some(handler) = handler {
            self.b.load_pattern(*handler, Pattern::any(), Usage::Called);
        }
        match self.b.text(constructor) {
            "Map" | "Set" | "WeakMap" | "Array" if callee == Var::PLATFORM => {
                let collection = self.b.object(ObjectKind::Collection);
                values.into_iter().for_each(|value| {
                    let element = self.b.element(value);
                    self.b.insert(collection, element);
                });
                collection
            }
            "Promise" => self.b.call(callee, positional(&values), CallKind::RunsArguments),
            _ => self.b.call(callee, positional(&values), CallKind::New),
        }
    }

    fn arguments(&mut self, nodes: &[Node]) -> Vec<Var> {
        let argument = |node: &Node| {
            let value = self.expression(*node);
            if node.kind() != "spread_element" {
                return value;
            }
            self.b.escape(value);
            Var::UNKNOWN
        };
        nodes.iter().map(argument).collect()
    }

    pub(super) fn last_name(&self, callee: Node) -> &'a str {
        // Compilers write `(0, helpers.name)(...)`.
        let inner = callee.first_part().filter(|_| callee.kind() == "parenthesized_expression");
        let callee = inner
            .filter(|i| i.kind() == "sequence_expression")
            .and_then(|i| i.parts().pop())
            .unwrap_or(callee);
        let name = callee.field("property").unwrap_or(callee);
        if name.kind().ends_with("identifier") { self.b.text(name) } else { "" }
    }

    fn require(&mut self, node: Node, specifier: Option<Node>, is_dynamic_import: bool) -> Var {
        let Some(specifier) = specifier else { return Var::UNKNOWN };
        let pattern = self.pattern(specifier);
        if pattern.constant().is_none() {
            self.expression(specifier);
        }
        for spelling in self.b.spellings(self.b.text(specifier)) {
            self.b.guessing(|b| b.import_pattern(spelling));
        }
        self.b.at(node);
        let module = self.b.import_pattern(pattern);
        if !is_dynamic_import {
            return module;
        }
        // The promise hands the module to code that is not followed.
        if node.parent().is_none_or(|parent| parent.kind() != "await_expression") {
            self.b.escape(module);
        }
        self.with_default(module)
    }

    /// A CommonJS module as an ES module sees it: also its own default export.
    fn with_default(&mut self, module: Var) -> Var {
        let view = self.b.object(ObjectKind::Namespace);
        self.b.store(view, "default", module);
        self.b.either([module, view])
    }

    /// `Object.defineProperty` with a literal descriptor, and esbuild's table of exports.
    fn member_definition(&mut self, full: &str, label: &str, nodes: &[Node]) -> Option<Var> {
        let members: Vec<(&str, &str, Node)> = match nodes {
            [_, name, descriptor] if full == "Object.defineProperty" && name.kind() == "string" => {
                let parts = self.literal_members(*descriptor)?;
                parts.into_iter().map(|(role, value)| (self.unquoted(*name), role, value)).collect()
            }
            [_, table] if label == "__export" => self
                .literal_members(*table)?
                .into_iter()
                .map(|(name, value)| (name, "get", value))
                .collect(),
            _ => return None,
        };
        let object = self.expression(*nodes.first()?);
        for (name, role, value) in members {
            let value = self.expression(value);
            match role {
                "value" => self.b.store(object, name, value),
                "get" => {
                    let getter = self.b.produce(|to| Op::Getter { to, from: value });
                    self.b.store(object, name, getter);
                }
                _ => self.b.escape(value),
            }
        }
        Some(object)
    }

    fn literal_members<'t>(&self, literal: Node<'t>) -> Option<Vec<(&'a str, Node<'t>)>> {
        let member = |part: Node<'t>| match part.kind() {
            "pair" => Some((self.unquoted(part.field("key")?), part.field("value")?)),
            "method_definition" => Some((self.b.text(part.field("name")?), part)),
            _ => None,
        };
        (literal.kind() == "object").then(|| literal.parts().into_iter().map(member).collect())?
    }

    /// The result of a built-in or helper that needs no call edge.
    fn built_in(&mut self, full: &str, label: &str, nodes: &[Node], values: &[Var]) -> Option<Var> {
        Some(match (full, values) {
            ("Object.freeze" | "Object.seal" | "Object" | "__toCommonJS", [value]) => *value,
            ("Object.assign", [target, sources @ ..]) => {
                sources
                    .iter()
                    .for_each(|source| self.b.inherit(*target, *source, Inheritance::Mixin));
                *target
            }
            ("Object.create", [parent, rest @ ..]) => {
                rest.iter().for_each(|descriptors| self.b.escape(*descriptors));
                let object = self.b.object(ObjectKind::Literal);
                self.b.inherit(object, *parent, Inheritance::Base);
                object
            }
            ("Object.values" | "Object.entries", [object]) => {
                self.b.emit(Op::LoadComputed {
                    object: *object,
                    pattern: Pattern::any(),
                    called: false,
                });
                Var::UNKNOWN
            }
            ("eval", _) => {
                nodes.iter().for_each(|code| self.b.unparsed(*code));
                self.b.escape_everything();
                self.b.import_pattern(Pattern::any())
            }
            (_, [module, ..]) if listed(knowledge::DEFAULT_INTEROP, label) => {
                self.with_default(*module)
            }
            (_, [module]) if label == "_interopDefault" => {
                let default = self.b.load(*module, "default", Usage::Implied);
                let module = self.with_default(*module);
                self.b.either([module, default])
            }
            (_, [module, ..])
                if label == "__exportStar" || (label == "__export" && values.len() == 1) =>
            {
                self.b.inherit(Var::MODULE, *module, Inheritance::Mixin);
                Var::NOTHING
            }
            ("JSON.stringify", [_, replacer, ..]) => {
                self.b.call(*replacer, Vec::new(), CallKind::Callback);
                Var::PLATFORM
            }
            _ if listed(knowledge::INERT, full) => Var::PLATFORM,
            _ => return None,
        })
    }

    /// What else the call does, if its name means what it usually does.
    fn conventional(&mut self, label: &str, object: Var, nodes: &[Node], values: &[Var]) -> Var {
        let is_method = object != Var::NOTHING;
        match (label, values) {
            ("call" | "apply" | "bind", [receiver, rest @ ..]) if is_method => {
                self.b.emit(Op::Bind { function: object, receiver: *receiver });
                return match label {
                    "call" => self.b.call(object, positional(rest), CallKind::Plain),
                    "apply" => self.b.call(object, Vec::new(), CallKind::Plain),
                    _ => object,
                };
            }
            ("call" | "apply", []) if is_method => {
                return self.b.call(object, Vec::new(), CallKind::Plain);
            }
            ("push" | "unshift" | "add" | "set" | "splice", [.., value]) if is_method => {
                self.b.insert(object, *value)
            }
            ("get" | "pop" | "shift" | "at", _) if is_method => return self.b.element(object),
            ("slice" | "reverse" | "sort" | "values", _) if is_method => return object,
            ("concat", _) if is_method => {
                return self.b.either(values.iter().copied().chain([object]));
            }
            (_, [callback, ..]) if is_method && listed(knowledge::ITERATORS, label) => {
                let element = self.b.element(object);
                let result = self.b.call(*callback, vec![element.into()], CallKind::Callback);
                if label == "map" {
                    let mapped = self.b.object(ObjectKind::Collection);
                    self.b.insert(mapped, result);
                    return mapped;
                }
                return if label == "find" { element } else { object };
            }
            // A promise is followed as the value that it gives.
            ("then", [callback, ..]) if is_method => {
                return self.b.call(*callback, vec![object.into()], CallKind::Callback);
            }
            ("setPrototypeOf", [child, parent]) => {
                self.b.inherit(*child, *parent, Inheritance::Base)
            }
            (_, [class, base]) if listed(knowledge::INHERITS, label) => {
                self.extend(*class, *base, nodes.last().map_or("", |base| self.b.text(*base)));
            }
            (_, [target, sources @ ..])
                if listed(knowledge::MIXINS, label) && !sources.is_empty() =>
            {
                sources
                    .iter()
                    .for_each(|source| self.b.inherit(*target, *source, Inheritance::Mixin));
                return *target;
            }
            (_, [first, ..]) if listed(knowledge::TRANSPARENT, label) => return *first,
            _ => {}
        }
        Var::NOTHING
    }
}

/// A tagged template is its own argument.
fn argument_nodes(call: Node) -> Vec<Node> {
    match call.field("arguments") {
        Some(list) if list.kind() == "arguments" => list.parts(),
        Some(template) => {
            let substitutions =
                template.parts().into_iter().filter(|part| part.kind() == "template_substitution");
            substitutions.filter_map(Node::first_part).collect()
        }
        None => Vec::new(),
    }
}

fn positional(values: &[Var]) -> Vec<Argument> {
    values.iter().copied().map(Argument::from).collect()
}
