//! Lowers names, calls and other expressions. A lambda counts as part of the enclosing function.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use tree_sitter::Node;

use super::Lowering;
use super::keys::{self, CONSTRUCTOR};
use super::name_patterns::{self, LOADS_BY_NAME};
use super::names::{self, Certainty, Specifier, dotted};
use super::shape::{Class, Receiver, Shape};
use crate::facts::{Argument, CallKind, Op, Pattern, Usage, Var};
use crate::language::syntax::{Syntax, listed};

static NAME: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"[\p{L}_$][\w$]*(?:(?:\.|::|\\)[\p{L}_$][\w$]*)*"));
/// A class's full name within other text.
static FULL_NAME: LazyLock<Regex> =
    LazyLock::new(|| crate::regex(r"(?-u)\b(?:[a-z]\w*\.){2,}[A-Z]\w*"));
const READS_OBJECTS: &str = "ObjectInputStream XMLDecoder";
/// The methods that Kotlin's operators, loops and delegates call.
const OPERATORS: &str = "get set invoke plus minus times div rem inc dec not unaryPlus unaryMinus plusAssign \
    minusAssign timesAssign divAssign remAssign rangeTo rangeUntil contains compareTo iterator hasNext next \
    getValue setValue provideDelegate component1 component2 component3 component4 component5";

impl<'t> Lowering<'t> {
    pub(super) fn shape(&self, node: Node<'t>) -> Shape<'t> {
        (self.dialect.shape)(node, self.source)
    }

    pub(super) fn values(&mut self, nodes: &[Node<'t>]) -> Vec<Var> {
        nodes.iter().map(|node| self.value(*node)).collect()
    }

    pub(super) fn value(&mut self, node: Node<'t>) -> Var {
        if !self.b.descend(node) {
            self.unparsed(self.b.text(node));
            return Var::UNKNOWN;
        }
        self.b.at(node);
        let value = self.lower(node).unwrap_or(Var::UNKNOWN);
        self.b.ascend();
        value
    }

    fn lower(&mut self, node: Node<'t>) -> Option<Var> {
        match self.shape(node) {
            Shape::Namespace { name, body, is_file_scoped } => {
                self.namespace(name, &body, is_file_scoped)
            }
            Shape::Imports(imports) => {
                for import in imports {
                    let specifier = self.names.import(import);
                    self.b.import(&specifier);
                }
            }
            Shape::Class(class) => {
                let class = self.class(node, class);
                return Some(self.instance_of(class));
            }
            Shape::Include(bases) => self.include(&bases),
            Shape::Function(function) => self.function(node, function),
            Shape::Variables(bindings, rest) => {
                bindings.iter().for_each(|binding| _ = self.variable(binding));
                self.values(&rest);
            }
            Shape::Assign { target, value } => return Some(self.assign(target, value)),
            Shape::Call { receiver, name, arguments } => {
                return Some(self.call(receiver, name, arguments));
            }
            Shape::New { class, arguments, members } => {
                return Some(self.construct(node, class, arguments, members));
            }
            Shape::Member { object, name } => {
                let named = self.path(node).map(|path| self.named(&path));
                return named.or_else(|| {
                    let object = self.receiver(object);
                    Some(self.member(object, name))
                });
            }
            Shape::Name => {
                let name = dotted(self.b.text(node))?;
                return self.b.find(&name).or_else(|| Some(self.named(&name)));
            }
            Shape::NameOrCall => {
                let name = self.b.text(node);
                return self
                    .b
                    .find(name)
                    .or_else(|| Some(self.call(Receiver::Implied, name, None)));
            }
            Shape::This => return Some(self.receiver(Receiver::This)),
            Shape::Super => return Some(self.receiver(Receiver::Super)),
            Shape::Text => {
                self.text(self.b.text(node).trim_matches(['"', '\'']));
                self.values(&node.parts());
            }
            Shape::Cast { class, value } => {
                let (value, class) = (self.value(value), self.class_named(class));
                let instance = self.instance_of(class);
                return Some(self.b.either([value, instance]));
            }
            Shape::ClassLiteral(class) => {
                self.may_construct(self.b.text(class));
                return Some(self.class_named(class));
            }
            Shape::Return => {
                self.values(&node.parts()).into_iter().for_each(|value| self.b.returns(value))
            }
            Shape::Body => {
                self.values(&node.parts()).pop().into_iter().for_each(|value| self.b.returns(value))
            }
            Shape::Either => {
                let values = self.values(&node.parts());
                return Some(self.b.either(values));
            }
            Shape::Block => {
                self.b.open_scope();
                self.values(&node.parts());
                self.b.close_scope();
            }
            Shape::Unparsed => self.unparsed(self.b.text(node)),
            Shape::Skip => {}
            Shape::Only(parts) => return self.values(&parts).pop(),
            Shape::Other => {
                let values = self.values(&node.parts());
                return values.first().copied().filter(|_| values.len() == 1);
            }
        }
        None
    }

    pub(super) fn operators(&mut self) {
        for name in OPERATORS.split_whitespace() {
            self.b.load(Var::UNKNOWN, name, Usage::Called);
            self.extension(name);
        }
    }

    /// A chain such as `a.b.C.d` that starts with no variable.
    fn path(&self, mut node: Node<'t>) -> Option<String> {
        let mut parts = Vec::new();
        loop {
            match self.shape(node) {
                Shape::Member { object: Receiver::Value(object), name } => {
                    parts.push(dotted(name)?);
                    node = object;
                }
                Shape::Name => break,
                _ => return None,
            }
        }
        parts.push(dotted(self.b.text(node)).filter(|name| self.b.find(name).is_none())?);
        parts.reverse();
        Some(parts.join("."))
    }

    /// The value of a chain that starts with no variable: a named definition, or an inherited
    /// field.
    fn named(&mut self, path: &str) -> Var {
        let head = names::head(path);
        let is_class = path
            .split('.')
            .any(|part| part.starts_with(char::is_uppercase) && part.contains(char::is_lowercase));
        let named = self.lookup(path, if is_class { Certainty::Sure } else { Certainty::Optional });
        if self.dialect.has_kotlin_sugar {
            path.split('.').for_each(|part| _ = self.member(Var::UNKNOWN, part));
        }
        if head.is_empty() || self.names.is_imported(head) {
            return named;
        }
        let this = self.any_instance();
        let inherited = path
            .split('.')
            .fold(this, |object, name| self.b.load(object, &keys::field(name), Usage::Implied));
        self.b.either([named, inherited])
    }

    pub(super) fn lookup(&mut self, name: &str, certainty: Certainty) -> Var {
        let specifiers = self.names.specifiers(name, certainty);
        let values: Vec<Var> =
            specifiers.iter().map(|specifier| self.b.import(specifier)).collect();
        if let [only] = values[..] { only } else { self.b.either(values) }
    }

    pub(super) fn class_named(&mut self, node: Node<'t>) -> Var {
        let text = self.b.text(node);
        match dotted(text) {
            Some(name) if self.local_classes.contains(name.as_str()) => {
                self.b.find(&name).unwrap_or_else(|| self.lookup(&name, Certainty::Sure))
            }
            // The name is probably a keyword or a type parameter.
            Some(name) if name.len() == 1 || name.chars().all(char::is_lowercase) => {
                self.lookup(&name, Certainty::Optional)
            }
            Some(name) => self.lookup(&name, Certainty::Sure),
            None => Var::UNKNOWN,
        }
    }

    pub(super) fn instance_of(&mut self, class: Var) -> Var {
        self.b.produce(|to| Op::InstanceOf { to, class })
    }

    fn any_instance(&mut self) -> Var {
        let instances: Vec<Var> = self.classes.iter().map(|class| class.instance).collect();
        if instances.is_empty() {
            Var::NOTHING
        } else {
            self.b.either(instances.into_iter().chain([self.b.this()]))
        }
    }

    fn receiver(&mut self, receiver: Receiver<'t>) -> Var {
        let Some(class) = self.classes.last().cloned() else {
            return if let Receiver::Value(node) = receiver {
                self.value(node)
            } else {
                Var::UNKNOWN
            };
        };
        match receiver {
            Receiver::Implied => self.any_instance(),
            Receiver::This => self.b.either([class.instance, self.b.this()]),
            Receiver::Super => class.parents,
            Receiver::Value(node) => self.value(node),
        }
    }

    fn member(&mut self, object: Var, name: &str) -> Var {
        let field = self.b.load(object, &keys::field(name), Usage::Implied);
        if !self.dialect.has_kotlin_sugar {
            return field;
        }
        let getter =
            if name.starts_with("is") { name.to_owned() } else { keys::accessor("get", name) };
        let result = self.call_on(object, &getter, None, Vec::new());
        self.extension(name);
        self.b.either([field, result])
    }

    fn extension(&mut self, name: &str) -> Var {
        self.lookup(&keys::called(name), Certainty::Optional)
    }

    fn assign(&mut self, target: Node<'t>, value: Node<'t>) -> Var {
        let (value, text) = (self.value(value), self.b.text(target));
        let (object, name) = match (self.shape(target), self.b.find(text)) {
            (Shape::Name | Shape::NameOrCall, Some(var)) => {
                self.b.copy(var, value);
                return value;
            }
            (Shape::Name | Shape::NameOrCall, None) if self.dialect.declares_by_assigning => {
                let var = self.variable(&super::Binding { name: text, ..Default::default() });
                self.b.copy(var, value);
                return value;
            }
            (Shape::Name, None) => (Receiver::Implied, text),
            (Shape::Member { object, name }, _) => (object, name),
            _ => return self.value(target),
        };
        let object = self.receiver(object);
        self.b.store(object, &keys::field(name), value);
        if self.dialect.has_kotlin_sugar {
            let setter = keys::accessor(
                "set",
                name.strip_prefix("is")
                    .filter(|rest| rest.starts_with(char::is_uppercase))
                    .unwrap_or(name),
            );
            self.call_on(object, &setter, None, vec![value.into()]);
            self.value(target);
        }
        value
    }

    fn key(&self, name: &str, arguments: Option<&[Node]>) -> String {
        match arguments.filter(|_| self.dialect.counts_arguments) {
            Some(arguments) => keys::counted(name, arguments.len()),
            None => name.to_owned(),
        }
    }

    fn arguments(&mut self, nodes: Option<&[Node<'t>]>) -> Vec<Argument> {
        let line = self.b.line();
        let values = self.values(nodes.unwrap_or_default());
        self.b.at_line(line);
        values.into_iter().map(Argument::from).collect()
    }

    pub(super) fn call(
        &mut self,
        receiver: Receiver<'t>,
        name: &str,
        nodes: Option<Vec<Node<'t>>>,
    ) -> Var {
        let line = self.b.line();
        let key = self.key(name, nodes.as_deref());
        if listed(LOADS_BY_NAME, name) {
            nodes.iter().flatten().take(1).for_each(|name| self.load_by_name(*name));
        }
        // A logger only reads the name of the class that it is given.
        let arguments = match nodes.as_deref() {
            Some([only])
                if name.starts_with("getLog")
                    && matches!(self.shape(*only), Shape::ClassLiteral(_)) =>
            {
                Vec::new()
            }
            nodes => self.arguments(nodes),
        };
        let object = self.receiver(receiver);
        self.b.at_line(line);
        let (is_super, is_named) = match receiver {
            Receiver::Value(node) => {
                (matches!(self.shape(node), Shape::Super), self.path(node).is_some())
            }
            _ => (matches!(receiver, Receiver::Super), false),
        };
        let bound = if is_super { Some(self.b.this()) } else { is_named.then_some(object) };
        if name == CONSTRUCTOR {
            self.has_delegated = true;
            let constructor = self.b.load_for(object, &key, Usage::Implied, bound);
            return self.b.call(constructor, arguments, CallKind::Plain);
        }
        let mut callees = vec![self.method_of(object, &key, bound)];
        if let Receiver::Implied = receiver {
            callees.extend(self.b.find(name));
            let is_class = self.dialect.has_kotlin_sugar && name.starts_with(char::is_uppercase);
            let name = dotted(name).map(|name| {
                if self.dialect.counts_arguments { key.clone() } else { keys::called(&name) }
            });
            callees.extend(name.map(|name| {
                self.lookup(&name, if is_class { Certainty::Sure } else { Certainty::Optional })
            }));
        } else if self.dialect.has_kotlin_sugar {
            callees.push(self.extension(name));
            let companion = self.b.load(object, &keys::field("Companion"), Usage::Implied);
            callees.push(self.b.load(companion, &key, Usage::Called));
            // The callee may be a nested class, or a function in a package.
            if let Receiver::Value(node) = receiver
                && let Some(path) = self.path(node)
            {
                callees.push(self.extension(&names::join(&path, name)));
            }
        }
        self.reads_objects(name);
        let callee = self.b.either(callees);
        self.b.call(callee, arguments, CallKind::Plain)
    }

    /// Loads a method. Any class may override it, so it is matched by name too.
    fn method_of(&mut self, object: Var, key: &str, bound: Option<Var>) -> Var {
        self.b.load(Var::UNKNOWN, key, Usage::Called);
        if object == Var::NOTHING {
            return object;
        }
        let mut methods = vec![self.b.load_for(object, key, Usage::Called, bound)];
        if !self.dialect.counts_arguments {
            // A private method has no bare name.
            methods.push(self.b.load_for(object, &keys::counted(key, 0), Usage::Implied, bound));
        }
        self.b.either(methods)
    }

    fn call_on(
        &mut self,
        object: Var,
        key: &str,
        bound: Option<Var>,
        arguments: Vec<Argument>,
    ) -> Var {
        let method = self.method_of(object, key, bound);
        self.b.call(method, arguments, CallKind::Implicit)
    }

    fn construct(
        &mut self,
        node: Node<'t>,
        class: Node<'t>,
        arguments: Option<Vec<Node<'t>>>,
        members: Option<Vec<Node<'t>>>,
    ) -> Var {
        let key = self.key(CONSTRUCTOR, arguments.as_deref());
        let arguments = self.arguments(arguments.as_deref());
        self.reads_objects(names::last(self.b.text(class)));
        if node.has_token(".") {
            // In `outer.new Inner()`, only the type of `outer` says which class is meant.
            self.values(&node.parts()[..1]);
            let inner = Pattern::exact(&format!(".{}", self.b.text(class)));
            self.b.emit(Op::ImportComputed { pattern: Pattern::any().then(inner) });
        }
        let named = self.class_named(class);
        let made = match members {
            Some(members) => {
                self.class(node, Class { bases: vec![class], members, ..Class::default() })
            }
            None => named,
        };
        self.b.at(node);
        let instance = self.instance_of(made);
        let constructor = self.b.load_for(named, &key, Usage::Implied, Some(instance));
        self.b.call(constructor, arguments, CallKind::Plain);
        instance
    }

    fn reads_objects(&mut self, name: &str) {
        if listed(READS_OBJECTS, name) || name == "readObject" {
            self.b.emit(Op::ImportComputed { pattern: Pattern::exact(keys::SERIALIZABLE) });
        }
    }

    /// The text before the first computed part limits the classes that can be meant.
    fn load_by_name(&mut self, name: Node<'t>) {
        let quoted =
            self.b.text(name).strip_prefix('"').and_then(|rest| rest.split(['"', '$']).next());
        if let Some(start) = quoted.filter(|start| start.contains('.')) {
            let is_whole = self.b.text(name).len() == start.len() + 2;
            let pattern = Pattern::exact(start);
            self.b.emit(Op::ImportComputed {
                pattern: if is_whole { pattern } else { pattern.then(Pattern::any()) },
            });
        }
    }

    fn quoted_class(&mut self, name: &str) {
        let text = self.b.name(&Specifier::quoted(name.trim_start_matches('.')).to_string());
        self.b.emit(Op::Unparsed { text });
    }

    fn text(&mut self, text: &str) {
        let loader_in = self.loads_by_name.then_some(self.names.namespace.as_str());
        if let Some(pattern) = name_patterns::class_name_pattern(text, loader_in) {
            self.b.emit(Op::ImportComputed { pattern });
        }
        // A URL, a query or an expression can name a class for a library to load.
        FULL_NAME.find_iter(text).for_each(|name| self.quoted_class(name.as_str()));
        match dotted(&text.replace("\\\\", "\\"))
            .filter(|name| name.contains('.') && !text.contains(' '))
        {
            Some(name) => self.quoted_class(&name),
            None if text.contains(['{', '(']) => {
                // An expression language, or a template, calls what it names.
                NAME.find_iter(text)
                    .flat_map(|name| name.as_str().split('.'))
                    .for_each(|name| self.b.word(name));
            }
            None => self.b.word(text),
        }
    }

    /// Reflection may make a value of each class that the text names.
    pub(super) fn may_construct(&mut self, text: &str) {
        for name in NAME.find_iter(text).filter_map(|name| dotted(name.as_str())) {
            for specifier in self.names.specifiers(&name, Certainty::Optional) {
                let text = self.b.name(&specifier);
                self.b.emit(Op::Word { text });
            }
        }
    }

    /// Every name in the text counts as a possible class or call.
    pub(super) fn unparsed(&mut self, text: &str) {
        let found: IndexSet<String> =
            NAME.find_iter(text).filter_map(|name| dotted(name.as_str())).collect();
        for name in &found {
            // The name of a package may be that of a broken import.
            let starts = name.match_indices('.').map(|(at, _)| &name[..at]).chain([name.as_str()]);
            let specifiers: Vec<String> = starts
                .flat_map(|start| self.names.specifiers(start, Certainty::Optional))
                .collect();
            for specifier in specifiers.iter().chain(name.contains('.').then_some(name)) {
                let text = self.b.name(specifier);
                self.b.emit(Op::Unparsed { text });
            }
            if self.dialect.has_kotlin_sugar {
                let accessors = name
                    .split('.')
                    .flat_map(|part| ["get", "set"].map(|verb| keys::accessor(verb, part)));
                accessors.for_each(|accessor| self.b.word(&accessor));
            }
        }
        self.b.mentioned_in(text);
    }
}
