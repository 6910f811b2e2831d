//! Lowers Python branches to guards that constants can refute.

use ir::{Constant, Operation, Special, Test, Var, hidden};
use ruff_python_ast::{BoolOp, CmpOp, Expr, ExprCompare, Stmt, StmtIf, UnaryOp};
use ruff_text_size::Ranged;

use super::{Lowering, Origin};
use crate::Condition;

pub fn is_main_test(test: &Expr) -> bool {
    let Some(it) = test.as_compare_expr() else { return false };
    let is_main =
        |it: &Expr| it.as_string_literal_expr().is_some_and(|it| it.value.to_str() == "__main__");
    it.left.as_name_expr().is_some_and(|it| it.id == "__name__")
        && *it.ops == [CmpOp::Eq]
        && it.comparators.iter().all(is_main)
}

impl Lowering {
    /// Evaluates an expression for its truth.
    pub(super) fn test(&mut self, test: &Expr) {
        let value = self.expression(test);
        if !matches!(value, Var::Constant(_)) {
            let unused = self.out.variable();
            self.special(unused, value, "__bool__", &[], Special::IfDefined);
        }
    }

    pub(super) fn if_statement(&mut self, statement: &StmtIf) {
        let later =
            statement.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        let mut failed = Vec::new();
        for (test, body) in [(Some(&*statement.test), &statement.body)].into_iter().chain(later) {
            let Some(test) = test else {
                self.block(body);
                break;
            };
            self.test(test);
            self.when(test, true, |this| match is_main_test(test) && this.scopes.is_empty() {
                true => this.main_block(body),
                false => this.block(body),
            });
            let Some(conditions) = self.conditions(test, false) else { break };
            conditions.iter().for_each(|_| self.out.begin_guard());
            failed.extend(conditions);
        }
        crate::end_guards(&mut self.out, failed);
    }

    /// Lowers the `__main__` block as a function of its own, since importing the module does not
    /// run it.
    fn main_block(&mut self, body: &[Stmt]) {
        let Some(first) = body.first() else { return };
        self.out.begin_function("<main>".to_owned(), first.start().into());
        self.block(body);
        let function = self.out.end_function(false);
        self.at(first);
        let callee = self.out.define(|to| Operation::Function { to, function });
        self.out.define(|to| Operation::Call {
            to,
            callee,
            arguments: Vec::new(),
            is_decorator: false,
        });
    }

    /// Lowers code that runs only if the test has this outcome.
    pub(super) fn when(&mut self, test: &Expr, outcome: bool, body: impl FnOnce(&mut Self)) {
        let Some(conditions) = self.conditions(test, outcome) else { return };
        conditions.iter().for_each(|_| self.out.begin_guard());
        body(self);
        crate::end_guards(&mut self.out, conditions);
    }

    /// The conditions that must all hold for the test to have this outcome, or `None` if it never
    /// does.
    fn conditions(&mut self, test: &Expr, outcome: bool) -> Option<Vec<Condition>> {
        let only_if = |holds: bool| holds.then(Vec::new);
        match test {
            _ if self.imported_as(test).as_deref() == Some("typing.TYPE_CHECKING") => {
                only_if(!outcome)
            }
            Expr::BooleanLiteral(it) => only_if(it.value == outcome),
            Expr::Name(it) => Some(vec![(self.read(&it.id), Test::IsTruthy, outcome)]),
            Expr::UnaryOp(it) if it.op == UnaryOp::Not => self.conditions(&it.operand, !outcome),
            Expr::BoolOp(it) if (it.op == BoolOp::And) == outcome => {
                let all: Option<Vec<_>> =
                    it.values.iter().map(|it| self.conditions(it, outcome)).collect();
                Some(all?.concat())
            }
            Expr::Compare(it) => Some(self.comparison(it, outcome).into_iter().collect()),
            _ => Some(Vec::new()),
        }
    }

    fn comparison(&mut self, comparison: &ExprCompare, outcome: bool) -> Option<Condition> {
        let (Expr::Name(name), [operator], [right]) =
            (&*comparison.left, &*comparison.ops, &*comparison.comparators)
        else {
            return None;
        };
        let test = match (operator, right) {
            (CmpOp::Is | CmpOp::IsNot, Expr::NoneLiteral(_)) => Test::IsNone,
            (CmpOp::Is | CmpOp::IsNot, Expr::EllipsisLiteral(_))
                if self.origin == Origin::Model =>
            {
                Test::IsOmitted
            }
            (CmpOp::Eq, Expr::StringLiteral(it))
                if outcome && name.id == "__name__" && it.value.to_str() == "__main__" =>
            {
                return Some((Var::Global(self.out.name(hidden::IS_MAIN)), Test::IsTruthy, true));
            }
            _ => return None,
        };
        Some((self.read(&name.id), test, outcome == (*operator == CmpOp::Is)))
    }

    pub(super) fn ellipsis(&self) -> Var {
        if self.origin == Origin::Model { Constant::Omitted } else { Constant::Scalar }.into()
    }
}
