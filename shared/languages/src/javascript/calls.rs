//! Lowers JavaScript calls, and the global functions whose meaning depends on their scope.

use ir::{Argument, Callee, Operation, Var};
use oxc_ast::ast::{self, CallExpression, Expression, NewExpression, TaggedTemplateExpression};

use super::{Lowering, NONE, models};
use crate::Origin;

pub fn literal<'e>(argument: Option<&'e ast::Argument>) -> Option<&'e str> {
    match argument?.as_expression()? {
        Expression::StringLiteral(it) => Some(it.value.as_str()),
        Expression::TemplateLiteral(it) => it.single_quasi().map(|it| it.as_str()),
        _ => None,
    }
}

impl Lowering<'_> {
    pub(super) fn call_arguments(&mut self, arguments: &[ast::Argument]) -> Vec<Argument> {
        let lower = |argument: &ast::Argument| match argument {
            ast::Argument::SpreadElement(it) => Argument::Spread(self.expression(&it.argument)),
            _ => Argument::Positional(self.expression(argument.to_expression())),
        };
        arguments.iter().map(lower).collect()
    }

    fn callee(&mut self, callee: &Expression) -> Callee {
        match callee.get_inner_expression() {
            Expression::Super(_) => Callee::Function {
                function: self.current().parent.class.unwrap_or(NONE),
                receiver: self.this(),
            },
            inner if let Some(member) = inner.get_member_expr() => match member.object().is_super()
            {
                true => Callee::Function { function: self.member(member), receiver: self.this() },
                false => {
                    let (object, key) = self.member_parts(member);
                    Callee::Method { object, key }
                }
            },
            // Outside strict mode, a script gets the global object in this way.
            Expression::FunctionExpression(_) => Callee::Function {
                function: self.expression(callee),
                receiver: self.builtin("globalThis"),
            },
            _ => Callee::Function { function: self.expression(callee), receiver: NONE },
        }
    }

    pub(super) fn call(&mut self, call: &CallExpression) -> Var {
        if let Some(value) = self.special_call(call).or_else(|| self.lodash_mixin(call)) {
            return value;
        }
        let (callee, line) = (self.callee(&call.callee), self.out.line);
        let arguments = self.call_arguments(&call.arguments);
        self.out.line = line;
        if !call.callee.is_member_expression() {
            self.at(call);
        }
        let result = self.out.define(|to| Operation::Invoke { to, callee, arguments });
        if call.callee.is_super() {
            self.take_as_this(result);
        }
        result
    }

    /// An object that a base's constructor returns replaces `this`.
    pub(super) fn take_as_this(&mut self, returned: Var) {
        let (this, function) = (self.this(), self.current().owner);
        self.out.copy(this, returned);
        self.out.copy(Var::Local { function, slot: Var::RESULT }, returned);
    }

    /// Lowers a call with a special meaning, such as `require`. Returns `None` for an ordinary
    /// call.
    fn special_call(&mut self, call: &CallExpression) -> Option<Var> {
        let first = literal(call.arguments.first());
        if let Expression::StaticMemberExpression(method) = &call.callee {
            return match (&method.object, method.property.name.as_str(), first) {
                (Expression::StringLiteral(text), "split", Some(separator)) => {
                    Some(self.split_literal(&text.value, separator))
                }
                (Expression::ImportMeta(_), "glob" | "globEager", _) => {
                    Some(self.import_glob(call))
                }
                (object, "for", Some(name)) if self.global_name(object) == Some("Symbol") => {
                    Some(self.out.string(&format!("@@{name}")))
                }
                _ => None,
            };
        }
        match (self.global_name(&call.callee)?, &call.callee) {
            ("require", _) => self.require(call),
            ("define", _) if !self.module.is_common => Some(self.define_module(call)),
            ("Symbol", _) => first.map(|name| self.out.string(&format!("@@{name}"))),
            ("Function", _) => self.global_object(&call.arguments),
            ("eval", Expression::Identifier(eval)) => {
                self.call_arguments(&call.arguments);
                Some(self.evaluate(eval))
            }
            (name, _) if self.origin != Origin::Source && name.starts_with('_') => {
                let (arguments, to) = (self.call_arguments(&call.arguments), self.out.variable());
                let operation = models::intrinsic(name, to, &arguments, &mut self.out)?;
                self.out.emit(operation);
                Some(to)
            }
            _ => None,
        }
    }

    /// Recognises `Function("return this")`, by which many packages get the global object.
    fn global_object(&mut self, arguments: &[ast::Argument]) -> Option<Var> {
        let body = literal(arguments.first())?.trim_end_matches(';');
        (body == "return this").then(|| self.builtin("_global"))
    }

    pub(super) fn construct(&mut self, new: &NewExpression) -> Var {
        if self.global_name(&new.callee) == Some("Function")
            && let Some(function) = self.global_object(&new.arguments)
        {
            return function;
        }
        let (callee, arguments) = (
            Callee::Constructor(self.expression(&new.callee)),
            self.call_arguments(&new.arguments),
        );
        self.at(new);
        self.out.define(|to| Operation::Invoke { to, callee, arguments })
    }

    pub(super) fn tagged_template(&mut self, tagged: &TaggedTemplateExpression) -> Var {
        let (callee, strings) = (self.callee(&tagged.tag), self.new_array());
        for part in &tagged.quasi.quasis {
            let text = self.string(&part.value.raw);
            self.insert(strings, ir::Key::Any, text);
        }
        self.store(strings, "raw", strings);
        let mut arguments = vec![strings];
        arguments.extend(tagged.quasi.expressions.iter().map(|it| self.expression(it)));
        self.at(tagged);
        self.invoke(callee, &arguments)
    }
}
