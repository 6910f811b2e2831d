//! Lowers namespaces, classes, functions and variables.

use tree_sitter::Node;

use super::keys::{self, CONSTRUCTOR};
use super::names::{self, Certainty, dotted};
use super::shape::{Binding, Class, Function, Shape};
use super::{Enclosing, Lowering, knowledge};
use crate::facts::{CallKind, FunctionKind, Inheritance, MODULE_BODY, Op, Usage, Var};

impl<'t> Lowering<'t> {
    pub(super) fn namespace(&mut self, name: &str, body: &[Node<'t>], is_file_scoped: bool) {
        let name = dotted(name).unwrap_or_default();
        let inner = if is_file_scoped { name } else { names::join(&self.names.namespace, &name) };
        let outer = std::mem::replace(&mut self.names.namespace, inner);
        self.values(body);
        if !is_file_scoped {
            self.names.namespace = outer;
        }
    }

    /// Defines a class, and returns the variable that holds it.
    pub(super) fn class(&mut self, node: Node<'t>, shape: Class<'t>) -> Var {
        let name = dotted(shape.name).unwrap_or_default();
        let full_name = self.names.qualify(name.trim_start_matches('.'));
        let class = self.b.produce(|to| Op::Class { to, open: false });
        let within = self.b.current();
        if within == MODULE_BODY && !name.is_empty() {
            self.b.export(&full_name, class);
        } else if !name.is_empty() {
            self.b.alias(shape.name, class);
            self.local_classes.insert(shape.name);
        }
        let outer = self.classes.last().map_or("", |outer| &outer.name);
        let name = names::join(outer, if name.is_empty() { "<anonymous>" } else { &name });
        self.b.open_datum(node, name.clone(), true);
        let (instance, parents) = (self.instance_of(class), self.b.temporary());
        self.classes.push(Enclosing {
            name,
            class,
            instance,
            parents,
            within,
            has_constructor: false,
        });
        self.include(&shape.bases);
        self.names.classes.push(full_name);
        self.b.open_scope();

        for annotation in self.annotations(&shape.annotations) {
            self.generated_logger(&annotation);
        }
        // Methods see the fields that follow them.
        let mut types: Vec<Node> = shape.parameters.iter().filter_map(|each| each.class).collect();
        for member in &shape.members {
            if let Shape::Variables(fields, _) = self.shape(*member) {
                fields.iter().for_each(|field| _ = self.b.declare(field.name));
                types.extend(fields.iter().filter_map(|field| field.class));
            }
        }
        self.define_field_constructor(node, class, &types);
        shape.parameters.iter().for_each(|parameter| _ = self.variable(parameter));
        self.values(&shape.members);
        if self.classes.last().is_some_and(|class| !class.has_constructor)
            || !shape.parameters.is_empty()
        {
            let parameters =
                shape.parameters.iter().map(|each| Binding { value: None, ..*each }).collect();
            self.function(node, Function { name: CONSTRUCTOR, parameters, ..Function::default() });
        }

        self.b.close_scope();
        self.b.close_datum();
        self.names.classes.pop();
        self.classes.pop();
        class
    }

    fn define_field_constructor(&mut self, node: Node<'t>, class: Var, types: &[Node<'t>]) {
        if !types.is_empty() {
            let owner = self.classes.last().map_or("", |owner| &owner.name);
            self.b.open_function(
                node,
                names::join(owner, keys::CONSTRUCT_FIELDS),
                false,
                FunctionKind::Plain,
            );
            types.iter().for_each(|declared| self.may_construct(self.b.text(*declared)));
            let function = self.b.close_function();
            self.b.store(class, &keys::field(keys::CONSTRUCT_FIELDS), function);
        }
    }

    pub(super) fn include(&mut self, bases: &[Node<'t>]) {
        let Some(Enclosing { class, parents, .. }) = self.classes.last().cloned() else { return };
        for base in bases {
            let is_passive = dotted(self.b.text(*base))
                .is_some_and(|name| knowledge::is_passive(names::last(&name)));
            let parent = self.class_named(*base);
            self.b.inherit(
                class,
                parent,
                if is_passive { Inheritance::PlainBase } else { Inheritance::Base },
            );
            self.b.copy(parents, parent);
            // A base can read its type arguments, and make values of them.
            if let Some((_, arguments)) = self.b.text(*base).split_once('<') {
                self.may_construct(arguments);
            }
        }
    }

    fn generated_logger(&mut self, annotation: &str) {
        let Some((class, factory)) = knowledge::logger(annotation) else { return };
        let (log, class, factory) =
            (self.b.declare("log"), self.b.import(class), self.b.import(factory));
        self.b.emit(Op::InstanceOf { to: log, class });
        for name in ["getLogger", "getLog", "getXLogger", "forEnclosingClass"] {
            self.b.load(factory, name, Usage::Implied);
        }
    }

    /// The simple names of the annotations that can make a framework act.
    fn annotations(&mut self, nodes: &[Node<'t>]) -> Vec<String> {
        let mut found = Vec::new();
        for node in nodes {
            self.value(*node);
            let text = self.b.text(*node).trim_start_matches('@');
            let name = dotted(text.split('(').next().unwrap_or(text)).unwrap_or_default();
            found.push(names::last(&name).to_owned());
        }
        found.retain(|name| !knowledge::is_inert(name));
        found
    }

    pub(super) fn function(&mut self, node: Node<'t>, shape: Function<'t>) {
        let qualified = dotted(shape.name).filter(|name| name.contains('.'));
        let Some((owner, name)) = qualified.as_deref().and_then(|name| name.rsplit_once('.'))
        else {
            return self.function_named(node, shape.name, &shape);
        };
        let class = self.lookup(owner, Certainty::Optional);
        let (instance, within) = (self.instance_of(class), self.b.current());
        let parents = self.b.temporary();
        self.classes.push(Enclosing {
            name: owner.to_owned(),
            class,
            instance,
            parents,
            within,
            has_constructor: true,
        });
        self.function_named(
            node,
            if name == names::last(owner) { CONSTRUCTOR } else { name },
            &shape,
        );
        self.classes.pop();
    }

    fn function_named(&mut self, node: Node<'t>, name: &str, shape: &Function<'t>) {
        let annotations = self.annotations(&shape.annotations);
        let owner = self.classes.last().filter(|class| class.within == self.b.current()).cloned();
        let owner_name = owner.as_ref().map_or("", |owner| &owner.name);
        let shown = names::join(
            owner_name,
            if name == CONSTRUCTOR { names::last(owner_name) } else { name },
        );
        let kind = if owner.is_some() { FunctionKind::Method } else { FunctionKind::Plain };
        let id = self.b.open_function(node, shown, true, kind);
        for parameter in &shape.parameters {
            let is_annotated = parameter.is_annotated || !annotations.is_empty();
            let var = self.variable(&Binding { is_annotated, ..*parameter });
            self.b.parameter(None, var, true);
        }
        if let Some(result) = shape.result {
            let class = self.class_named(result);
            let instance = self.instance_of(class);
            self.b.returns(instance);
        }
        let outer = std::mem::replace(&mut self.has_delegated, name != CONSTRUCTOR);
        self.values(&shape.body);
        if !self.has_delegated {
            self.b.at(node);
            self.call(super::Receiver::Super, CONSTRUCTOR, Some(Vec::new()));
        }
        self.has_delegated = outer;
        let function = self.b.close_function();

        // Reflection can reach any of the project's own code.
        self.b.escape(function);
        if annotations.iter().any(|name| knowledge::is_handler(name)) {
            self.b.call(Var::PLATFORM, vec![function.into()], CallKind::Registers);
        } else if !annotations.is_empty() {
            self.b.emit(Op::Serve { value: function, result: Var::NOTHING });
        }
        if matches!(name, "main" | "Main") && self.b.at_top_level() {
            self.b.facts.main = Some(id);
        }
        match owner {
            Some(owner) => self.method(owner.class, name, shape, function),
            None if self.b.at_top_level() => self.b.export(&self.names.qualify(name), function),
            None => self.b.alias(shape.name, function),
        }
    }

    fn method(&mut self, class: Var, name: &str, shape: &Function, function: Var) {
        let is_counted = self.dialect.counts_arguments;
        // This language does not count arguments, but callers in another may, so every count is
        // stored.
        let count = if is_counted { shape.parameters.len() } else { 0 };
        for key in keys::all_counted(name, count, shape.is_variadic || !is_counted) {
            self.b.store(class, &key, function);
        }
        if !shape.is_private {
            self.b.store(class, name, function);
        }
        if let Some(owner) = self.classes.last_mut() {
            owner.has_constructor |= name == CONSTRUCTOR;
        }
    }

    pub(super) fn variable(&mut self, binding: &Binding<'t>) -> Var {
        let value = binding.value.map_or(Var::NOTHING, |value| self.value(value));
        let var = self.b.declare(binding.name);
        self.b.copy(var, value);
        if let Some(declared) = binding.class {
            let class = self.class_named(declared);
            self.b.emit(Op::InstanceOf { to: var, class });
            if binding.is_annotated {
                self.may_construct(self.b.text(declared));
            }
        }
        match self.classes.last().filter(|class| class.within == self.b.current()) {
            Some(owner) => self.b.store(owner.class, &keys::field(binding.name), var),
            None if self.b.at_top_level() && self.dialect.has_kotlin_sugar => {
                self.b.export(&self.names.qualify(binding.name), var);
            }
            None => {}
        }
        var
    }
}
