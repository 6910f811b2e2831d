//! Lowers JavaScript classes and object literals.

use ir::{Accessor, Argument, Callee, Constructor, FunctionId, Name, Operation, Property, Var};
use oxc_ast::ast::{
    Class, ClassElement, Decorator, Expression, Function, MethodDefinition, MethodDefinitionKind,
    ObjectExpression, ObjectPropertyKind, PropertyKey, PropertyKind,
};

use super::functions::Parent;
use super::{Lowering, NONE, UNKNOWN};

/// A field of a class, with or without `accessor`.
struct Field<'f, 'a> {
    key: &'f PropertyKey<'a>,
    value: Option<&'f Expression<'a>>,
    decorators: &'f [Decorator<'a>],
    is_static: bool,
}

fn field<'f, 'a>(element: &'f ClassElement<'a>) -> Option<Field<'f, 'a>> {
    let (key, value, decorators, is_static) = match element {
        ClassElement::PropertyDefinition(it) => (&it.key, &it.value, &it.decorators, it.r#static),
        ClassElement::AccessorProperty(it) => (&it.key, &it.value, &it.decorators, it.r#static),
        ClassElement::MethodDefinition(_)
        | ClassElement::StaticBlock(_)
        | ClassElement::TSIndexSignature(_) => return None,
    };
    Some(Field { key, value: value.as_ref(), decorators, is_static })
}

fn methods<'c, 'a>(class: &'c Class<'a>) -> impl Iterator<Item = &'c MethodDefinition<'a>> {
    class.body.body.iter().filter_map(|element| match element {
        ClassElement::MethodDefinition(it) if it.value.body.is_some() => Some(&**it),
        _ => None,
    })
}

fn written_constructor<'c, 'a>(class: &'c Class<'a>) -> Option<&'c Function<'a>> {
    methods(class).find(|it| it.kind == MethodDefinitionKind::Constructor).map(|it| &*it.value)
}

pub fn key_name(key: &PropertyKey) -> Option<String> {
    match key {
        PropertyKey::PrivateIdentifier(it) => Some(format!("#{}", it.name)),
        _ => key.static_name().map(Into::into),
    }
}

impl Lowering<'_> {
    pub(super) fn key(&mut self, key: &PropertyKey) -> Property {
        match key_name(key) {
            Some(name) => self.named(&name),
            None => self.computed_key(key.to_expression()),
        }
    }

    fn declared(&mut self, key: &PropertyKey) -> Option<Name> {
        key_name(key).filter(|it| it != "__proto__").map(|it| self.out.name(&it))
    }

    pub(super) fn object(&mut self, literal: &ObjectExpression) -> Var {
        let declared = literal
            .properties
            .iter()
            .filter_map(|it| self.declared(&it.as_property()?.key))
            .collect();
        let object = self.out.define(|to| Operation::Object { to, declared });
        for property in &literal.properties {
            let property = match property {
                ObjectPropertyKind::ObjectProperty(it) => it,
                ObjectPropertyKind::SpreadProperty(it) => {
                    let source = self.expression(&it.argument);
                    self.copy_properties(object, source);
                    continue;
                }
            };
            let (key, name) = (self.key(&property.key), key_name(&property.key));
            let mut value = match &property.value {
                Expression::FunctionExpression(function) if self.module.mentions_super => {
                    let prototype = Some(self.load(object, "__proto__"));
                    self.function(function, name.as_deref(), Parent { class: None, prototype })
                }
                value => self.named_value(value, name.as_deref()),
            };
            if property.kind == PropertyKind::Get {
                self.invoke(Callee::Implicit { function: value, receiver: object }, &[]);
            }
            value = match property.kind {
                PropertyKind::Init => value,
                PropertyKind::Get => self.accessor(value, Accessor::Getter),
                PropertyKind::Set => self.accessor(value, Accessor::Setter),
            };
            self.set(object, key, value);
        }
        object
    }

    fn accessor(&mut self, from: Var, kind: Accessor) -> Var {
        self.out.define(|to| Operation::Accessor { to, from, kind })
    }

    pub(super) fn class(&mut self, class: &Class, name: Option<&str>) -> Var {
        let (to, prototype) = (self.out.variable(), self.out.variable());
        let base = class.heritage.as_ref().map(|it| self.expression(&it.expression));
        let parent =
            Parent { class: base, prototype: base.map(|base| self.load(base, "prototype")) };
        let name = class.id.as_ref().map(|it| it.name.as_str()).or(name);
        self.path.push(name.unwrap_or("<class>").to_owned());
        self.at(class);
        let function = self.constructor(class, parent);
        let (mut statics, mut own) = (Vec::new(), Vec::new());
        for method in methods(class).filter(|it| it.kind != MethodDefinitionKind::Constructor) {
            if method.r#static { &mut statics } else { &mut own }
                .extend(self.declared(&method.key));
        }
        let fields = class.body.body.iter().filter_map(field);
        statics.extend(
            fields
                .filter(|it| it.is_static)
                .filter_map(|it| self.declared(it.key))
                .collect::<Vec<_>>(),
        );
        let constructor = Constructor { to, prototype, function, statics, methods: own };
        self.out.emit(Operation::Constructor(Box::new(constructor)));
        if let Parent { class: Some(base), prototype: Some(inherited) } = parent {
            self.store(to, "__proto__", base);
            self.store(prototype, "__proto__", inherited);
        }
        let instance = self.injected_instance(class, to);
        for method in methods(class).filter(|it| it.kind != MethodDefinitionKind::Constructor) {
            match method.r#static {
                true => self.method(method, to, Parent { class: None, prototype: base }, None),
                false => self.method(method, prototype, parent, instance),
            }
        }
        self.static_parts(class, to, prototype, base);
        self.path.pop();
        let decorated = self.decorate(&class.decorators, &[to]);
        let whole = self.out.union([to].into_iter().chain(decorated));
        if let Some(symbol) = class.id.as_ref().and_then(|it| it.symbol_id.get()) {
            let variable = self.variable(symbol);
            self.out.copy(variable, whole);
        }
        whole
    }

    fn constructor(&mut self, class: &Class, parent: Parent) -> FunctionId {
        let fields = |this: &mut Self| {
            let name = this.path.pop();
            for field in class.body.body.iter().filter_map(field).filter(|it| !it.is_static) {
                let receiver = this.this();
                this.field(&field, receiver);
            }
            this.path.extend(name);
        };
        if let Some(written) = written_constructor(class) {
            self.at(written);
            return self.function_with(written, Some("constructor"), parent, fields);
        }
        self.in_function(Some("constructor"), (class.body.span.start, None), Some(parent), |this| {
            fields(this);
            if let Some(function) = parent.class {
                let callee = Callee::Function { function, receiver: this.this() };
                let arguments = vec![Argument::Spread(this.arguments())];
                let returned = this.out.define(|to| Operation::Invoke { to, callee, arguments });
                this.take_as_this(returned);
            }
        })
    }

    fn field(&mut self, field: &Field, holder: Var) {
        let key = self.key(field.key);
        let value =
            field.value.map_or(NONE, |it| self.named_value(it, key_name(field.key).as_deref()));
        self.set(holder, key, value);
        if !field.decorators.is_empty() {
            // A decorator may read the field, or give it a value.
            self.escape(value);
            self.set(holder, key, UNKNOWN);
        }
    }

    fn method(
        &mut self,
        method: &MethodDefinition,
        holder: Var,
        parent: Parent,
        instance: Option<Var>,
    ) {
        let (key, name) = (self.key(&method.key), key_name(&method.key));
        let function = self.function(&method.value, name.as_deref(), parent);
        let value = match method.kind {
            MethodDefinitionKind::Get => self.accessor(function, Accessor::Getter),
            MethodDefinitionKind::Set => self.accessor(function, Accessor::Setter),
            MethodDefinitionKind::Method | MethodDefinitionKind::Constructor => function,
        };
        self.set(holder, key, value);
        let name = name.map_or(UNKNOWN, |it| self.out.string(&it));
        method
            .value
            .params
            .items
            .iter()
            .for_each(|it| _ = self.decorate(&it.decorators, &[holder, name]));
        if method.decorators.is_empty() {
            return;
        }
        // TypeScript's older decorators get a descriptor, and the standard ones get the function.
        let (descriptor, first) = (self.new_object(), self.out.union([holder, function]));
        self.store(descriptor, "value", function);
        let results = self.decorate(&method.decorators, &[first, name, descriptor]);
        let descriptors = self.out.union(results.iter().copied().chain([descriptor]));
        let replaced = self.load(descriptors, "value");
        results.into_iter().chain([replaced]).for_each(|it| self.set(holder, key, it));
        if let Some(instance) = instance {
            let value = self.invoke(Callee::Bound(function), &[instance]);
            self.out.emit(Operation::Handle { value });
        }
    }

    fn static_parts(&mut self, class: &Class, constructor: Var, prototype: Var, base: Option<Var>) {
        let around = *self.current();
        (self.current().this, self.current().parent) =
            (Some(constructor), Parent { class: None, prototype: base });
        for element in &class.body.body {
            if let ClassElement::StaticBlock(block) = element {
                self.block(&block.body);
            } else if let Some(field) = field(element) {
                if field.is_static {
                    self.field(&field, constructor);
                }
                let name = key_name(field.key).filter(|_| !field.decorators.is_empty());
                let name = name.map_or(UNKNOWN, |it| self.out.string(&it));
                self.decorate(
                    field.decorators,
                    &[if field.is_static { constructor } else { prototype }, name],
                );
            }
        }
        (self.current().this, self.current().parent) = (around.this, around.parent);
        for parameter in written_constructor(class).into_iter().flat_map(|it| &it.params.items) {
            self.decorate(&parameter.decorators, &[constructor]);
        }
    }

    /// Calls the decorators, and returns the result of each.
    fn decorate(&mut self, decorators: &[Decorator], arguments: &[Var]) -> Vec<Var> {
        let call = |decorator: &Decorator| {
            let function = self.expression(&decorator.expression);
            self.call_with(function, arguments)
        };
        decorators.iter().map(call).collect()
    }

    /// A framework instantiates a decorated class, and injects instances of its parameters' types.
    fn injected_instance(&mut self, class: &Class, constructor: Var) -> Option<Var> {
        class.decorators.first()?;
        let mut arguments = Vec::new();
        for parameter in written_constructor(class).into_iter().flat_map(|it| &it.params.items) {
            let argument = self.out.union([UNKNOWN]);
            if let Some(class) = self.declared_class(parameter) {
                let instance = self.invoke(Callee::Constructor(class), &[UNKNOWN; 4]);
                self.out.copy(argument, instance);
                self.escape(class);
            }
            arguments.push(argument);
        }
        let instance = self.invoke(Callee::Constructor(constructor), &arguments);
        self.open(&[instance]);
        Some(instance)
    }
}
