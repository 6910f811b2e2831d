//! Lowers Python statements.

use ir::{Constant, Operation, Special};
use ruff_python_ast::{ExceptHandler, Expr, Stmt, StmtTry, StmtWith};

use super::Lowering;

/// A handler of one of these handles a failed import.
const IMPORT_ERRORS: [&str; 4] =
    ["ImportError", "ModuleNotFoundError", "Exception", "BaseException"];

impl Lowering {
    pub(super) fn block(&mut self, body: &[Stmt]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        self.at(statement);
        match statement {
            Stmt::FunctionDef(it) => self.function_definition(it),
            Stmt::ClassDef(it) => self.class_definition(it),
            Stmt::Import(it) => self.import(it),
            Stmt::ImportFrom(it) => self.import_from(it),
            Stmt::If(it) => {
                // An import in a branch is optional: the module may be absent where the other
                // branch is taken.
                let is_choice = u32::from(!super::conditions::is_main_test(&it.test));
                self.optional_import_depth += is_choice;
                self.if_statement(it);
                self.optional_import_depth -= is_choice;
            }
            Stmt::With(it) => self.with_statement(it),
            Stmt::Try(it) => self.try_statement(it),
            Stmt::Return(it) => {
                if let Some(value) = &it.value {
                    let value = self.expression(value);
                    self.out.copy(self.out.result(), value);
                }
            }
            Stmt::Delete(it) => it.targets.iter().for_each(|target| self.delete(target)),
            Stmt::TypeAlias(it) => {
                let value = self.annotation(&it.value);
                self.assign(&it.name, value);
            }
            Stmt::Assign(it) => {
                let value = self.expression(&it.value);
                it.targets.iter().for_each(|target| self.assign(target, value));
            }
            Stmt::AugAssign(it) => {
                let (left, right) = (self.expression(&it.target), self.expression(&it.value));
                let result = self.operator(left, it.op, right);
                self.special(result, left, it.op.in_place_dunder(), &[right], Special::IfDefined);
                self.assign(&it.target, result);
            }
            Stmt::AnnAssign(it) => {
                self.annotate_variable(&it.annotation);
                if let Some(value) = &it.value {
                    let value = self.expression(value);
                    self.assign(&it.target, value);
                }
            }
            Stmt::For(it) => {
                let items = self.items_of(&it.iter);
                self.assign(&it.target, items);
                self.block(&it.body);
                self.block(&it.orelse);
            }
            Stmt::While(it) => {
                self.test(&it.test);
                self.block(&it.body);
                self.block(&it.orelse);
            }
            Stmt::Match(it) => {
                let subject = self.expression(&it.subject);
                for case in &it.cases {
                    self.match_pattern(&case.pattern, subject);
                    case.guard.iter().for_each(|guard| self.test(guard));
                    self.block(&case.body);
                }
            }
            // Any `except` may receive the value.
            Stmt::Raise(it) => {
                for raised in it.exc.iter().chain(&it.cause) {
                    let raised = self.expression(raised);
                    self.escape(raised);
                }
            }
            Stmt::Assert(it) => {
                std::iter::once(&it.test).chain(&it.msg).for_each(|it| self.test(it))
            }
            Stmt::Expr(it) => match &*it.value {
                // A docstring.
                Expr::StringLiteral(_) => {}
                value => _ = self.expression(value),
            },
            Stmt::Global(_)
            | Stmt::Nonlocal(_)
            | Stmt::Pass(_)
            | Stmt::Break(_)
            | Stmt::Continue(_)
            | Stmt::IpyEscapeCommand(_) => {}
        }
    }

    fn with_statement(&mut self, statement: &StmtWith) {
        let (enter, exit) = if statement.is_async {
            ("__aenter__", "__aexit__")
        } else {
            ("__enter__", "__exit__")
        };
        for item in &statement.items {
            let manager = self.expression(&item.context_expr);
            let (entered, unused) = (self.out.variable(), self.out.variable());
            self.special(entered, manager, enter, &[], Special::Always);
            self.special(unused, manager, exit, &[Constant::Unknown.into(); 3], Special::IfDefined);
            item.optional_vars.iter().for_each(|target| self.assign(target, entered));
        }
        self.block(&statement.body);
    }

    fn try_statement(&mut self, statement: &StmtTry) {
        let handlers = || statement.handlers.iter().map(|ExceptHandler::ExceptHandler(it)| it);
        let handles_import_error =
            handlers().any(|it| it.type_.as_deref().is_none_or(names_import_error));
        self.optional_import_depth += u32::from(handles_import_error);
        self.block(&statement.body);
        self.optional_import_depth -= u32::from(handles_import_error);
        for handler in handlers() {
            handler.type_.iter().for_each(|it| _ = self.expression(it));
            if let Some(name) = &handler.name {
                let to = self.target(name);
                self.out.emit(Operation::Copy { to, from: Constant::Unknown.into() });
            }
            self.block(&handler.body);
        }
        self.block(&statement.orelse);
        self.block(&statement.finalbody);
    }
}

fn names_import_error(handled: &Expr) -> bool {
    match handled {
        Expr::Tuple(all) => all.elts.iter().any(names_import_error),
        _ => handled.as_name_expr().is_some_and(|name| IMPORT_ERRORS.contains(&name.id.as_str())),
    }
}
