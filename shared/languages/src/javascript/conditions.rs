//! Lowers JavaScript branches to guards that constants can refute.

use ir::{Constant, Test, Var, hidden};
use oxc_ast::ast::{BinaryOperator, Expression, LogicalOperator, UnaryOperator};

use super::Lowering;
use crate::Condition;

impl Lowering<'_> {
    /// Lowers code that runs only if the test has this outcome.
    pub(super) fn when(&mut self, test: &Expression, outcome: bool, body: impl FnOnce(&mut Self)) {
        let conditions = self.conditions(test, outcome, 0);
        conditions.iter().for_each(|_| self.out.begin_guard());
        body(self);
        crate::end_guards(&mut self.out, conditions);
    }

    /// The conditions that must all hold for the test to have this outcome.
    pub(super) fn conditions(
        &mut self,
        test: &Expression,
        outcome: bool,
        depth: u32,
    ) -> Vec<Condition> {
        /// Each operand of a chain is guarded by all before it, so long chains are cut off.
        const MAX_DEPTH: u32 = 6;
        match test.get_inner_expression() {
            _ if depth > MAX_DEPTH || self.module.with_blocks > 0 => Vec::new(),
            Expression::BooleanLiteral(it) => {
                vec![(
                    if it.value { Constant::True } else { Constant::False }.into(),
                    Test::IsTruthy,
                    outcome,
                )]
            }
            Expression::UnaryExpression(it) if it.operator == UnaryOperator::LogicalNot => {
                self.conditions(&it.argument, !outcome, depth + 1)
            }
            Expression::LogicalExpression(it)
                if it.operator
                    == if outcome { LogicalOperator::And } else { LogicalOperator::Or } =>
            {
                [&it.left, &it.right].map(|it| self.conditions(it, outcome, depth + 1)).concat()
            }
            Expression::BinaryExpression(it) if it.operator.is_equality() => {
                let are_equal = outcome
                    == matches!(
                        it.operator,
                        BinaryOperator::Equality | BinaryOperator::StrictEquality
                    );
                let is_loose =
                    matches!(it.operator, BinaryOperator::Equality | BinaryOperator::Inequality);
                if are_equal
                    && (self.is_main_test(&it.left, &it.right)
                        || self.is_main_test(&it.right, &it.left))
                {
                    return vec![(
                        Var::Global(self.out.name(hidden::IS_MAIN)),
                        Test::IsTruthy,
                        true,
                    )];
                }
                // One value stands for both `null` and `undefined`.
                let is_none =
                    it.right.is_null() || self.global_name(&it.right) == Some("undefined");
                let tested = self.tested(&it.left).filter(|_| is_none && (is_loose || are_equal));
                Vec::from_iter(tested.map(|value| (value, Test::IsNone, are_equal)))
            }
            test => Vec::from_iter(self.tested(test).map(|value| (value, Test::IsTruthy, outcome))),
        }
    }

    fn tested(&mut self, expression: &Expression) -> Option<Var> {
        let Expression::Identifier(name) = expression else { return None };
        let symbol = self.symbol_of(name)?;
        let is_here = |it: &Var| matches!(*it, Var::Local { function, .. } if function == self.out.function());
        Some(
            self.unassigned
                .get(&symbol)
                .copied()
                .filter(is_here)
                .unwrap_or_else(|| self.variable(symbol)),
        )
    }

    fn is_main_test(&self, one: &Expression, other: &Expression) -> bool {
        let Expression::StaticMemberExpression(main) = one else { return false };
        main.property.name == "main"
            && self.global_name(&main.object) == Some("require")
            && self.global_name(other) == Some("module")
    }
}
