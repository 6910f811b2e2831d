//! Lowers Python functions and classes.

use std::collections::BTreeMap;

use ir::{Argument, Class, Collection, Operation, ParameterKind, Special, Var};
use ruff_python_ast::{Decorator, ExprLambda, Parameters, StmtClassDef, StmtFunctionDef};
use ruff_text_size::{Ranged, TextSize};

use super::Lowering;
use super::annotations::ANNOTATIONS;
use super::scopes::{Bindings, ScopeKind, surely_bound};

/// Methods that are class methods without a decorator.
const CLASS_METHODS: [&str; 2] = ["__init_subclass__", "__class_getitem__"];

impl Lowering {
    pub(super) fn function_definition(&mut self, definition: &StmtFunctionDef) {
        self.at(&definition.name);
        let bindings = Bindings::of(&definition.body);
        let hinted = definition
            .parameters
            .iter_non_variadic_params()
            .filter_map(|it| Some((it.name().as_str(), it.annotation()?)));
        let hints: Vec<(&str, Var)> =
            hinted.map(|(name, annotation)| (name, self.annotation(annotation))).collect();
        self.at(&definition.name);
        let mut function = self.function(
            (&definition.name, definition.name.start()),
            Some(&definition.parameters),
            bindings,
            |this| {
                for &(name, class) in &hints {
                    let parameter = this.target(name);
                    this.out.emit(Operation::Hint { parameter, class });
                }
                this.block(&definition.body);
            },
        );
        self.annotate_function(function, definition, hints.into_iter().map(|it| it.1).collect());
        if CLASS_METHODS.contains(&definition.name.as_str()) && definition.decorator_list.is_empty()
        {
            let decorator = Var::Builtin(self.out.name("classmethod"));
            function = self.decorate(function, decorator);
        }
        self.bind_decorated(&definition.name, function, &definition.decorator_list);
    }

    pub(super) fn lambda(&mut self, lambda: &ExprLambda) -> Var {
        let bindings = Bindings::of_expression(&lambda.body);
        self.function(
            ("<lambda>", lambda.start()),
            lambda.parameters.as_deref(),
            bindings,
            |this| {
                let value = this.expression(&lambda.body);
                this.out.copy(this.out.result(), value);
            },
        )
    }

    fn function(
        &mut self,
        (name, start): (&str, TextSize),
        parameters: Option<&Parameters>,
        bindings: Bindings,
        body: impl FnOnce(&mut Self),
    ) -> Var {
        let (line, name) = (self.out.line, self.qualified(name));
        let is_method =
            self.scopes.last().is_some_and(|scope| matches!(scope.kind, ScopeKind::Class(_)));
        let parameters = parameters.map(|it| self.parameters(it)).unwrap_or_default();
        self.out.line = line;
        self.out.begin_function(name.clone(), start.into());
        let (mut variables, mut receiver) = (BTreeMap::new(), None);
        for (name, kind, default) in parameters {
            let variable = self.out.parameter(name, kind, default);
            receiver.get_or_insert(variable);
            variables.insert(name.to_owned(), variable);
        }
        let generator = bindings.yields.then(|| self.collection(Collection::Sequence));
        generator.into_iter().for_each(|it| self.out.copy(self.out.result(), it));
        self.begin_scope(ScopeKind::Function { receiver, generator }, name, variables, bindings);
        body(self);
        self.scopes.pop();
        let function = self.out.end_function(is_method);
        self.out.line = line;
        self.out.define(|to| Operation::Function { to, function })
    }

    /// Defaults are evaluated where the function is defined.
    fn parameters<'p>(
        &mut self,
        all: &'p Parameters,
    ) -> Vec<(&'p str, ParameterKind, Option<Var>)> {
        let mut lowered = Vec::new();
        let groups = [
            (&all.posonlyargs, ParameterKind::PositionalOnly, None),
            (
                &all.args,
                ParameterKind::Positional,
                all.vararg.as_ref().map(|it| (it, ParameterKind::Rest)),
            ),
            (
                &all.kwonlyargs,
                ParameterKind::KeywordOnly,
                all.kwarg.as_ref().map(|it| (it, ParameterKind::KeywordRest)),
            ),
        ];
        for (named, kind, rest) in groups {
            for it in named {
                let default = it.default.as_ref().map(|default| self.expression(default));
                lowered.push((it.parameter.name.as_str(), kind, default));
            }
            lowered.extend(rest.map(|(it, kind)| (it.name.as_str(), kind, None)));
        }
        lowered
    }

    fn decorate(&mut self, value: Var, callee: Var) -> Var {
        let arguments = vec![Argument::Positional(value)];
        self.out.define(|to| Operation::Call { to, callee, arguments, is_decorator: true })
    }

    fn bind_decorated(&mut self, name: &str, mut value: Var, decorators: &[Decorator]) {
        for decorator in decorators.iter().rev() {
            let callee = self.expression(&decorator.expression);
            value = self.decorate(value, callee);
        }
        let to = self.target(name);
        self.out.copy(to, value);
    }

    pub(super) fn class_definition(&mut self, definition: &StmtClassDef) {
        let (mut bases, mut keywords, mut metaclass) = (Vec::new(), Vec::new(), None);
        for argument in
            definition.arguments.as_deref().map(|it| self.arguments(it)).unwrap_or_default()
        {
            match argument {
                Argument::Positional(base) => bases.push(base),
                Argument::Spread(object) => {
                    bases.push(self.out.define(|to| Operation::Iterate { to, object }))
                }
                Argument::Keyword(name, value) if name == self.out.name("metaclass") => {
                    metaclass = Some(value)
                }
                Argument::Keyword(..) | Argument::KeywordSpread(_) => keywords.push(argument),
            }
        }
        let (to, mut variables) = (self.out.variable(), BTreeMap::new());
        if definition.body.iter().any(|it| it.is_ann_assign_stmt()) {
            variables.insert(ANNOTATIONS.to_owned(), self.annotations());
        }
        let name = self.qualified(&definition.name);
        self.begin_scope(ScopeKind::Class(to), name, variables, Bindings::of(&definition.body));
        self.block(&definition.body);
        self.at(&definition.name);

        let variables = self.scopes.last().map(|scope| scope.variables.clone()).unwrap_or_default();
        let mut members = Vec::new();
        for (name, value) in variables {
            let name = self.mangled(&name);
            let (unused, text) = (self.out.variable(), self.out.string(&name));
            self.special(unused, value, "__set_name__", &[to, text], Special::IfDefined);
            members.push((self.out.name(&name), value));
        }
        let declared = surely_bound(&definition.body)
            .iter()
            .map(|it| self.out.name(&self.mangled(it)))
            .collect();
        self.scopes.pop();
        let name = self.out.name(&definition.name);
        self.out.emit(Operation::Class(Box::new(Class {
            to,
            name,
            bases,
            metaclass,
            keywords,
            members,
            declared,
        })));
        self.bind_decorated(&definition.name, to, &definition.decorator_list);
    }
}
