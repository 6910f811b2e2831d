//! Lowers JavaScript functions, their parameters and their results.

use ir::{Access, Collection, Constant, FunctionId, Key, Operation, ParameterKind, Var};
use oxc_ast::ast::{
    ArrowFunctionBody, ArrowFunctionExpression, BindingPattern, Expression, FormalParameter,
    FormalParameters, Function, TSType, TSTypeName,
};
use oxc_semantic::ScopeId;

use super::{Lowering, NONE, SCALAR};

#[derive(Clone, Copy)]
pub struct Open {
    pub id: FunctionId,
    /// The function that owns `this` and `arguments`, unless `this` is fixed.
    pub owner: FunctionId,
    pub this: Option<Var>,
    arguments: Option<Var>,
    /// The promise or the iterator that a call returns.
    pub container: Option<Var>,
    /// What `super` means in a call, and before a property.
    pub parent: Parent,
}

#[derive(Clone, Copy, Default)]
pub struct Parent {
    pub class: Option<Var>,
    pub prototype: Option<Var>,
}

impl Open {
    pub fn module(this: Var) -> Self {
        let (id, parent) = (ir::MODULE_BODY, Parent::default());
        Self { id, owner: id, this: Some(this), arguments: Some(SCALAR), container: None, parent }
    }
}

impl Lowering<'_> {
    pub(super) fn current(&mut self) -> &mut Open {
        self.functions.last_mut().expect("the module's body is open")
    }

    pub(super) fn this(&mut self) -> Var {
        let Open { this, owner, .. } = *self.current();
        this.unwrap_or_else(|| self.out.receiver_of(owner))
    }

    pub(super) fn arguments(&mut self) -> Var {
        let owner = self.current().owner;
        let Some(open) = self.functions.iter_mut().rfind(|it| it.id == owner) else {
            return SCALAR;
        };
        *open.arguments.get_or_insert_with(|| {
            self.out.parameter_of(owner, "arguments", ParameterKind::Arguments, None)
        })
    }

    pub(super) fn qualified(&self, name: &str) -> String {
        self.path.iter().map(String::as_str).chain([name]).collect::<Vec<_>>().join(".")
    }

    /// Lowers a function's body. With no `parent` it is an arrow function, which uses the enclosing
    /// `this`.
    pub(super) fn in_function(
        &mut self,
        name: Option<&str>,
        (offset, scope): (u32, Option<ScopeId>),
        parent: Option<Parent>,
        body: impl FnOnce(&mut Self),
    ) -> FunctionId {
        let (line, depth, around) = (self.out.line, self.path.len(), *self.current());
        self.out.begin_function(self.qualified(name.unwrap_or("<anonymous>")), offset);
        self.path.extend(name.map(str::to_owned));
        let id = self.out.function();
        self.owners.extend(scope.map(|scope| (scope, id)));
        self.functions.push(match parent {
            Some(parent) => {
                Open { id, owner: id, this: None, arguments: None, container: None, parent }
            }
            None => Open { id, container: None, ..around },
        });
        let optional_import_depth = std::mem::take(&mut self.optional_import_depth);
        body(self);
        self.optional_import_depth = optional_import_depth;
        self.functions.pop();
        self.path.truncate(depth);
        self.out.line = line;
        self.out.end_function(false)
    }

    pub(super) fn function(
        &mut self,
        function: &Function,
        name: Option<&str>,
        parent: Parent,
    ) -> Var {
        let to = self.out.variable();
        // A function expression can call itself by its own name.
        if let Some(symbol) = function
            .id
            .as_ref()
            .filter(|_| function.is_expression())
            .and_then(|it| it.symbol_id.get())
        {
            self.variables[symbol.index()] = Some(to);
        }
        let name = function.id.as_ref().map(|it| it.name.as_str()).or(name);
        self.at(function);
        let function = self.function_with(function, name, parent, |_| {});
        self.out.emit(Operation::Function { to, function });
        to
    }

    pub(super) fn function_with(
        &mut self,
        function: &Function,
        name: Option<&str>,
        parent: Parent,
        prologue: impl FnOnce(&mut Self),
    ) -> FunctionId {
        let place = (function.params.span.start, function.scope_id.get());
        self.in_function(name, place, Some(parent), |this| {
            this.begin_body(&function.params, function.r#async, function.generator);
            prologue(this);
            function.body.iter().for_each(|body| this.block(&body.statements));
        })
    }

    pub(super) fn arrow(&mut self, arrow: &ArrowFunctionExpression, name: Option<&str>) -> Var {
        self.at(arrow);
        let place = (arrow.params.span.start, arrow.scope_id.get());
        let function = self.in_function(name, place, None, |this| {
            this.begin_body(&arrow.params, arrow.r#async, false);
            match &arrow.body {
                ArrowFunctionBody::FunctionBody(body) => this.block(&body.statements),
                body => {
                    let value = this.expression(body.to_expression());
                    this.return_or_yield(value);
                }
            }
        });
        self.out.define(|to| Operation::Function { to, function })
    }

    fn begin_body(&mut self, parameters: &FormalParameters, is_async: bool, is_generator: bool) {
        parameters.items.iter().for_each(|it| self.parameter(it));
        if let Some(rest) = &parameters.rest {
            let all = self.out.parameter("", ParameterKind::Rest, None);
            self.bind(&rest.rest.argument, all);
        }
        let container = match is_generator {
            true => Some(self.new_array()),
            false => is_async.then(|| self.new_promise()),
        };
        container.into_iter().for_each(|it| self.out.copy(self.out.result(), it));
        self.current().container = container;
    }

    fn parameter(&mut self, parameter: &FormalParameter) {
        let default = parameter.initializer.as_deref();
        let constant = default.and_then(|it| match it {
            Expression::BooleanLiteral(it) => {
                Some(if it.value { Constant::True } else { Constant::False }.into())
            }
            Expression::NullLiteral(_) => Some(NONE),
            _ => None,
        });
        // A stated condition finds a parameter by name. One with a default that is not constant
        // gets no name, so that the default is not mistaken for a missing argument.
        let name = parameter.pattern.get_identifier_name();
        let name = name.as_deref().filter(|_| default.is_none() || constant.is_some());
        let value = self.out.parameter(name.unwrap_or(""), ParameterKind::Positional, constant);
        if let Some(default) = default.filter(|_| constant.is_none()) {
            let default = self.expression(default);
            self.out.copy(value, default);
        }
        if let Some(class) = self.declared_class(parameter) {
            self.out.emit(Operation::Hint { parameter: value, class });
        }
        match &parameter.pattern {
            BindingPattern::BindingIdentifier(name)
                if let Some(symbol) = name.symbol_id.get()
                    && self.variables[symbol.index()].is_none() =>
            {
                self.variables[symbol.index()] = Some(value);
                if self.is_assigned_only_here(symbol) {
                    // Until the parameter is reassigned, a test sees only the argument.
                    self.variables[symbol.index()] = Some(self.out.union([value]));
                    self.unassigned.insert(symbol, value);
                }
            }
            pattern => self.bind(pattern, value),
        }
        if (parameter.accessibility.is_some() || parameter.readonly || parameter.r#override)
            && let Some(name) = parameter.pattern.get_identifier_name()
        {
            let this = self.this();
            self.store(this, &name, value);
        }
    }

    pub(super) fn declared_class(&mut self, parameter: &FormalParameter) -> Option<Var> {
        let TSType::TSTypeReference(named) = &parameter.type_annotation.as_ref()?.type_annotation
        else {
            return None;
        };
        let TSTypeName::IdentifierReference(name) = &named.type_name else { return None };
        self.symbol_of(name).map(|symbol| self.variable(symbol))
    }

    /// Adds the value to the function's result, or to its promise or iterator.
    pub(super) fn return_or_yield(&mut self, value: Var) {
        match self.current().container {
            Some(container) => self.insert(container, Key::Any, value),
            None => self.out.copy(self.out.result(), value),
        }
    }

    pub(super) fn new_array(&mut self) -> Var {
        self.out.define(|to| Operation::Collection { to, kind: Collection::Sequence })
    }

    pub(super) fn new_promise(&mut self) -> Var {
        let class = self.builtin("Promise");
        self.out.define(|to| Operation::Allocate { to, class })
    }

    pub(super) fn insert(&mut self, object: Var, key: Key, from: Var) {
        self.out.emit(Operation::SetItem { object, key, from, access: Access::Direct });
    }
}
