//! Lowers Python calls, and the built-ins whose meaning depends on their scope.

use ir::{Argument, Collection, Constant, Key, Operation, Special, Var, hidden};
use ruff_python_ast::{Arguments, Expr, ExprCall};

use super::scopes::ScopeKind;
use super::{Lowering, Origin, models};

/// The built-ins that call a special method of their first argument.
const CONVERSIONS: [(&str, &str); 7] = [
    ("str", "__str__"),
    ("repr", "__repr__"),
    ("len", "__len__"),
    ("bool", "__bool__"),
    ("int", "__int__"),
    ("hash", "__hash__"),
    ("bytes", "__bytes__"),
];

impl Lowering {
    pub(super) fn arguments(&mut self, arguments: &Arguments) -> Vec<Argument> {
        let mut lowered = Vec::new();
        for argument in &arguments.args {
            lowered.push(match argument {
                Expr::Starred(it) => Argument::Spread(self.expression(&it.value)),
                _ => Argument::Positional(self.expression(argument)),
            });
        }
        for keyword in &arguments.keywords {
            let value = self.expression(&keyword.value);
            lowered.push(match &keyword.arg {
                Some(name) => Argument::Keyword(self.out.name(name), value),
                None => Argument::KeywordSpread(value),
            });
        }
        lowered
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Var {
        if let Some(value) = self.string_method(call) {
            return value;
        }
        let arguments = self.arguments(&call.arguments);
        let positional =
            |it: &Argument| if let Argument::Positional(value) = it { Some(*value) } else { None };
        let values: Vec<Var> = arguments.iter().map_while(positional).collect();
        let to = self.out.variable();
        self.at(&*call.func);
        match &*call.func {
            Expr::Name(name) if self.is_builtin(&name.id) => {
                if self.origin == Origin::Model
                    && let Some(operation) = models::intrinsic(&name.id, to, &values, &mut self.out)
                {
                    self.out.emit(operation);
                    return to;
                }
                if let Some(value) = self.builtin(&name.id, &values, arguments.len(), to) {
                    return value;
                }
            }
            Expr::Attribute(method) => match (method.attr.as_str(), &*values) {
                ("__subclasses__", []) => {
                    let class = self.expression(&method.value);
                    let subclass = self.load(class, hidden::SUBCLASSES);
                    return self.list_of(subclass);
                }
                ("rsplit" | "rpartition" | "split" | "partition", _) => {
                    let (from, name) =
                        (self.expression(&method.value), self.out.name(&method.attr));
                    self.split_name(to, from, call);
                    let callee = self.out.define(|to| Operation::Load { to, object: from, name });
                    self.out.emit(Operation::Call { to, callee, arguments, is_decorator: false });
                    return to;
                }
                ("__new__", [class, rest @ ..]) => {
                    self.out.emit(Operation::Allocate { to, class: *class });
                    if let [object] = *rest {
                        // The new object may be a tuple of these items.
                        let item = self.out.define(|to| Operation::Iterate { to, object });
                        self.insert(to, Key::Any, item);
                    }
                }
                _ => {}
            },
            _ => {}
        }
        let callee = self.expression(&call.func);
        self.out.emit(Operation::Call { to, callee, arguments, is_decorator: false });
        to
    }

    /// Lowers a call to a built-in. Returns `None` if its model is to be called as well.
    fn builtin(&mut self, name: &str, values: &[Var], count: usize, to: Var) -> Option<Var> {
        match (name, values, count) {
            ("type", [object], 1) => Some(self.load(*object, "__class__")),
            ("getattr", [object, name, default @ ..], _) if count == values.len() => {
                self.out.emit(Operation::LoadComputed { to, object: *object, name: *name });
                default.iter().for_each(|it| self.out.copy(to, *it));
                Some(to)
            }
            ("globals", _, _) => Some(self.load(Constant::Module.into(), "__dict__")),
            ("locals" | "vars", _, 0) => Some(self.locals()),
            ("eval" | "exec", _, _) => {
                let seen = if count == 1 { vec![self.locals()] } else { values.to_vec() };
                seen.into_iter().for_each(|it| _ = self.escape(it));
                if count == 1 {
                    self.escape(Constant::Module.into());
                }
                self.out.emit(Operation::Evaluate);
                let specifier = Constant::EscapedString.into();
                self.out.emit(Operation::ImportComputed { to, specifier });
                Some(Constant::Unknown.into())
            }
            // The `super` object's members are not read here, so they may be read anywhere.
            ("super", _, _) => {
                let (receiver, class) = (self.enclosing_function().0, self.enclosing_class());
                let bases = class.map(|class| self.ancestors(class));
                values
                    .iter()
                    .copied()
                    .chain(receiver)
                    .chain(bases)
                    .for_each(|it| _ = self.escape(it));
                Some(Constant::Unknown.into())
            }
            (_, [object, ..], _) => {
                let (_, method) = CONVERSIONS.iter().find(|(builtin, _)| *builtin == name)?;
                self.special(to, *object, method, &[], Special::IfDefined);
                None
            }
            _ => None,
        }
    }

    fn locals(&mut self) -> Var {
        let Some(scope) =
            self.scopes.iter().rfind(|it| !matches!(it.kind, ScopeKind::Comprehension))
        else {
            return self.load(Constant::Module.into(), "__dict__");
        };
        if let ScopeKind::Class(class) = scope.kind {
            return self.load(class, "__dict__");
        }
        let (variables, mapping) = (scope.variables.clone(), self.collection(Collection::Mapping));
        for (name, variable) in variables {
            let key = Key::Value(self.out.string(&name));
            self.insert(mapping, key, variable);
        }
        mapping
    }

    /// The class and the receiver, if the expression calls `super`.
    pub(super) fn super_arguments(&mut self, expression: &Expr) -> Option<(Var, Var)> {
        let call = expression.as_call_expr()?;
        call.func.as_name_expr().filter(|name| name.id == "super" && self.is_builtin("super"))?;
        match &*call.arguments.args {
            [] => self.enclosing_class().zip(self.enclosing_function().0),
            [class, receiver] => Some((self.expression(class), self.expression(receiver))),
            _ => None,
        }
    }
}
