//! Lowers JavaScript expressions. Each method returns the variable that holds the value.

use ir::{Constant, Key, Operation, Property, Var};
use oxc_ast::ast::{
    ArrayExpression, ArrayExpressionElement, AssignmentExpression, AssignmentOperator,
    AssignmentTarget, BinaryOperator, ChainElement, Expression, LogicalExpression, LogicalOperator,
    MemberExpression, UnaryOperator,
};
use oxc_ast::match_member_expression;
use rustc_hash::FxHashSet;

use super::functions::Parent;
use super::{Lowering, NONE, SCALAR, UNKNOWN};

/// The solver does not distinguish later positions.
const LAST_POSITION: u32 = 4;

/// The name for a function that is assigned to the target, like `Parser.parse`.
fn assigned_name(target: &AssignmentTarget) -> Option<String> {
    let Some(member) = target.as_member_expression() else {
        return target.get_identifier_name().map(str::to_owned);
    };
    let owner = match member.object() {
        Expression::StaticMemberExpression(it) if it.property.name == "prototype" => &it.object,
        object => object,
    };
    let name = member.static_property_name()?;
    Some(match owner {
        Expression::Identifier(it) if it.name != "exports" && it.name != "module" => {
            format!("{}.{name}", it.name)
        }
        _ => name.to_owned(),
    })
}

impl Lowering<'_> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Var {
        self.named_value(expression, None)
    }

    /// Lowers an expression. If it is a function or a class, it gets the name.
    pub(super) fn named_value(&mut self, expression: &Expression, name: Option<&str>) -> Var {
        self.at(expression);
        self.nested(|this| this.value_of(expression, name)).unwrap_or(SCALAR)
    }

    fn value_of(&mut self, expression: &Expression, name: Option<&str>) -> Var {
        match expression {
            Expression::Identifier(it) => {
                let own = self.read(it);
                if self.symbol_of(it).is_some() { self.with_scopes(&it.name, own) } else { own }
            }
            match_member_expression!(Expression) => self.member(expression.to_member_expression()),
            Expression::CallExpression(it) => self.call(it),
            Expression::NewExpression(it) => self.construct(it),
            Expression::TaggedTemplateExpression(it) => self.tagged_template(it),
            Expression::ImportExpression(it) => self.dynamic_import(it),
            Expression::FunctionExpression(it) => self.function(it, name, Parent::default()),
            Expression::ArrowFunctionExpression(it) => self.arrow(it, name),
            Expression::ClassExpression(it) => self.class(it, name),
            Expression::ObjectExpression(it) => self.object(it),
            Expression::ArrayExpression(it) => self.array(it),
            Expression::AssignmentExpression(it) => self.assignment(it),
            Expression::LogicalExpression(it) => self.logical(it),
            Expression::JSXElement(it) => self.jsx_element(it),
            Expression::JSXFragment(it) => self.jsx_fragment(it),
            Expression::StringLiteral(it) => self.string_literal(&it.value),
            Expression::TemplateLiteral(it) => self.template_literal(it),
            Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition => {
                self.addition(it)
            }
            Expression::BinaryExpression(it) => {
                let mut binary = it;
                while let Expression::BinaryExpression(left) = &binary.left {
                    self.expression(&binary.right);
                    binary = left;
                }
                [&binary.left, &binary.right].into_iter().for_each(|it| _ = self.expression(it));
                SCALAR
            }
            Expression::ConditionalExpression(it) => {
                self.expression(&it.test);
                let to = self.out.variable();
                for (outcome, branch) in [(true, &it.consequent), (false, &it.alternate)] {
                    self.when(&it.test, outcome, |this| {
                        let value = this.named_value(branch, name);
                        this.out.copy(to, value);
                    });
                }
                to
            }
            Expression::ChainExpression(it) => match &it.expression {
                ChainElement::CallExpression(it) => self.call(it),
                ChainElement::TSNonNullExpression(it) => self.expression(&it.expression),
                member @ match_member_expression!(ChainElement) => {
                    self.member(member.to_member_expression())
                }
            },
            Expression::SequenceExpression(it) => {
                it.expressions.iter().fold(NONE, |_, it| self.expression(it))
            }
            Expression::UnaryExpression(it) => {
                // `typeof` does not use a variable's value.
                if !(it.operator == UnaryOperator::Typeof && it.argument.is_identifier_reference())
                {
                    self.expression(&it.argument);
                }
                match it.operator {
                    UnaryOperator::Typeof => Constant::Text.into(),
                    UnaryOperator::Void => NONE,
                    _ => SCALAR,
                }
            }
            Expression::UpdateExpression(it) => {
                self.value_in(&it.argument);
                self.assign_simple(&it.argument, SCALAR);
                SCALAR
            }
            Expression::AwaitExpression(it) => {
                let from = self.expression(&it.argument);
                self.out.define(|to| Operation::Await { to, from })
            }
            // A value that is sent to a generator escapes, so `yield` gives an unknown one.
            Expression::YieldExpression(it) => {
                let value = match (&it.argument, it.delegate) {
                    (Some(all), true) => self.items_of(all),
                    (one, _) => one.as_ref().map_or(NONE, |it| self.expression(it)),
                };
                self.return_or_yield(value);
                if it.delegate { value } else { UNKNOWN }
            }
            Expression::PrivateInExpression(it) => {
                self.expression(&it.right);
                SCALAR
            }
            Expression::V8IntrinsicExpression(it) => {
                let (arguments, callee) = (
                    self.call_arguments(&it.arguments),
                    ir::Callee::Function { function: Constant::Foreign.into(), receiver: NONE },
                );
                self.out.define(|to| Operation::Invoke { to, callee, arguments })
            }
            Expression::ThisExpression(_) => self.this(),
            Expression::Super(_) => self.current().parent.prototype.unwrap_or(NONE),
            Expression::NewTarget(_) => {
                let this = self.this();
                self.load(this, "constructor")
            }
            Expression::ImportMeta(_) => self.import_meta(),
            Expression::ParenthesizedExpression(it) => self.named_value(&it.expression, name),
            Expression::TSAsExpression(it) => self.named_value(&it.expression, name),
            Expression::TSSatisfiesExpression(it) => self.named_value(&it.expression, name),
            Expression::TSTypeAssertion(it) => self.named_value(&it.expression, name),
            Expression::TSNonNullExpression(it) => self.named_value(&it.expression, name),
            Expression::TSInstantiationExpression(it) => self.named_value(&it.expression, name),
            Expression::BooleanLiteral(it) => {
                if it.value { Constant::True } else { Constant::False }.into()
            }
            Expression::NullLiteral(_) => NONE,
            Expression::RegExpLiteral(_) => self.builtin("_pattern"),
            Expression::NumericLiteral(_) | Expression::BigIntLiteral(_) => SCALAR,
        }
    }

    pub(super) fn member_parts(&mut self, member: &MemberExpression) -> (Var, Property) {
        let object = self.expression(member.object());
        let key = match member {
            MemberExpression::StaticMemberExpression(it) => {
                self.at(&it.property);
                self.named(&it.property.name)
            }
            MemberExpression::PrivateFieldExpression(it) => {
                self.named(&format!("#{}", it.field.name))
            }
            MemberExpression::ComputedMemberExpression(it) => self.computed_key(&it.expression),
        };
        (object, key)
    }

    pub(super) fn computed_key(&mut self, key: &Expression) -> Property {
        match key {
            Expression::StringLiteral(it) => self.named(&it.value),
            Expression::NumericLiteral(it) if it.value.fract() == 0.0 => {
                Property::Index(it.value as u32)
            }
            Expression::StaticMemberExpression(it)
                if self.global_name(&it.object) == Some("Symbol") =>
            {
                self.named(&format!("@@{}", it.property.name))
            }
            _ => Property::Computed(self.expression(key)),
        }
    }

    pub(super) fn member(&mut self, member: &MemberExpression) -> Var {
        let (object, key) = self.member_parts(member);
        if !member.object().is_super() {
            return self.get(object, key);
        }
        // A getter that `super` finds runs on this object.
        let found =
            self.out.define(|to| Operation::GetProperty { to, object, key, runs_getter: false });
        let (function, receiver) =
            (self.out.define(|to| Operation::Unwrap { to, from: found }), self.this());
        let (result, value) =
            (self.invoke(ir::Callee::Function { function, receiver }, &[]), self.get(object, key));
        self.out.union([result, value])
    }

    pub(super) fn items_of(&mut self, iterable: &Expression) -> Var {
        let object = self.expression(iterable);
        self.out.define(|to| Operation::Iterate { to, object })
    }

    fn array(&mut self, literal: &ArrayExpression) -> Var {
        let (array, mut keeps_positions, mut seen) = (self.new_array(), true, FxHashSet::default());
        for (place, element) in (0..).zip(&literal.elements) {
            let item = match element {
                ArrayExpressionElement::Elision(_) => continue,
                ArrayExpressionElement::SpreadElement(it) => {
                    keeps_positions = false;
                    self.items_of(&it.argument)
                }
                _ => self.expression(element.to_expression()),
            };
            let place = keeps_positions.then_some(LAST_POSITION.min(place));
            if seen.insert((place, item)) {
                self.insert(array, place.map_or(Key::Any, Key::Index), item);
            }
        }
        array
    }

    fn logical(&mut self, logical: &LogicalExpression) -> Var {
        let (mut chain, to) = (vec![logical], self.out.variable());
        while let Some(Expression::LogicalExpression(left)) = chain.last().map(|it| &it.left)
            && left.operator == logical.operator
        {
            chain.push(left);
        }
        // An operand that ends an `&&` chain early is falsy, so it is not an object.
        let keeps_all = logical.operator != LogicalOperator::And;
        let first = chain.last().map_or(NONE, |it| self.expression(&it.left));
        self.out.copy(to, if keeps_all { first } else { NONE });
        for (place, link) in chain.iter().enumerate().rev() {
            let operand = |this: &mut Self| {
                let value = this.expression(&link.right);
                if keeps_all || place == 0 {
                    this.out.copy(to, value);
                }
            };
            match link.operator {
                LogicalOperator::Coalesce => operand(self),
                operator => self.when(&link.left, operator == LogicalOperator::And, operand),
            }
        }
        to
    }

    fn assignment(&mut self, assignment: &AssignmentExpression) -> Var {
        let mut value =
            self.named_value(&assignment.right, assigned_name(&assignment.left).as_deref());
        let before = assignment
            .left
            .as_simple_assignment_target()
            .filter(|_| !assignment.operator.is_assign());
        if let Some(before) = before.map(|it| self.value_in(it)) {
            value = match assignment.operator {
                AssignmentOperator::Addition if !assignment.right.is_number_literal() => {
                    self.sum(&[before, value])
                }
                operator if operator.is_logical() => self.out.union([before, value]),
                _ => SCALAR,
            };
        }
        self.note_in_lodash(&assignment.left);
        self.assign(&assignment.left, value);
        value
    }
}
