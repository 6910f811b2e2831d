//! Lowers JavaScript statements and declarations.

use ir::{Constant, Listing, Operation, Var};
use oxc_ast::ast::{
    Declaration, ForStatementInit, ForStatementLeft, IfStatement, Statement, TSEnumDeclaration,
    TSNamespaceDeclaration, TSNamespaceDeclarationBody, TryStatement, VariableDeclaration,
    VariableDeclarationKind,
};
use oxc_ast::{match_declaration, match_module_declaration};
use oxc_ecmascript::BoundNames;
use oxc_span::GetSpan;

use super::functions::Parent;
use super::{Lowering, NONE, SCALAR, UNKNOWN};

impl Lowering<'_> {
    pub(super) fn block(&mut self, body: &[Statement]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        self.at(statement);
        self.nested(|this| this.lower_statement(statement));
    }

    fn lower_statement(&mut self, statement: &Statement) {
        if statement.is_iteration_statement() {
            // An assignment in a loop also precedes the loop's next iteration.
            let here = self.out.function();
            self.unassigned
                .retain(|_, it| !matches!(*it, Var::Local { function, .. } if function == here));
        }
        match statement {
            Statement::BlockStatement(it) => self.block(&it.body),
            Statement::ExpressionStatement(it) => _ = self.expression(&it.expression),
            Statement::IfStatement(it) => self.if_statement(it),
            Statement::TryStatement(it) => self.try_statement(it),
            Statement::LabeledStatement(it) => self.statement(&it.body),
            Statement::ReturnStatement(it) => {
                if let Some(value) = &it.argument {
                    let value = self.expression(value);
                    self.return_or_yield(value);
                }
            }
            // Any `catch` may receive the value.
            Statement::ThrowStatement(it) => {
                let thrown = self.expression(&it.argument);
                self.escape(thrown);
            }
            Statement::DoWhileStatement(it) => {
                self.statement(&it.body);
                self.expression(&it.test);
            }
            Statement::WhileStatement(it) => {
                self.expression(&it.test);
                self.statement(&it.body);
            }
            Statement::ForStatement(it) => {
                match &it.init {
                    Some(ForStatementInit::VariableDeclaration(it)) => {
                        self.variable_declaration(it)
                    }
                    Some(init) => _ = self.expression(init.to_expression()),
                    None => {}
                }
                it.test.iter().chain(&it.update).for_each(|it| _ = self.expression(it));
                self.statement(&it.body);
            }
            Statement::ForInStatement(it) => {
                self.expression(&it.right);
                let is_own =
                    self.module.own_tests.iter().any(|at| it.body.span().contains_inclusive(*at));
                self.loop_variable(
                    &it.left,
                    Constant::Key(if is_own { Listing::Own } else { Listing::Inherited }).into(),
                );
                self.statement(&it.body);
            }
            Statement::ForOfStatement(it) => {
                let mut item = self.items_of(&it.right);
                if it.r#await {
                    item = self.out.define(|to| Operation::Await { to, from: item });
                }
                self.loop_variable(&it.left, item);
                self.statement(&it.body);
            }
            Statement::SwitchStatement(it) => {
                self.expression(&it.discriminant);
                for case in &it.cases {
                    case.test.iter().for_each(|it| _ = self.expression(it));
                    self.block(&case.consequent);
                }
            }
            Statement::WithStatement(it) => {
                let object = self.expression(&it.object);
                self.open(&[object]);
                self.module.with_blocks += 1;
                self.statement(&it.body);
                self.module.with_blocks -= 1;
            }
            match_declaration!(Statement) => self.declaration(statement.to_declaration()),
            match_module_declaration!(Statement) => {
                self.module_declaration(statement.to_module_declaration())
            }
            Statement::BreakStatement(_)
            | Statement::ContinueStatement(_)
            | Statement::DebuggerStatement(_)
            | Statement::EmptyStatement(_) => {}
        }
    }

    /// Lowers a chain of `else if` in a loop, so that it does not count as nesting.
    fn if_statement(&mut self, mut statement: &IfStatement) {
        const MAX_GUARDS: usize = 16;
        let mut failed = Vec::new();
        loop {
            self.expression(&statement.test);
            self.when(&statement.test, true, |this| this.statement(&statement.consequent));
            if statement.alternate.is_some() && failed.len() < MAX_GUARDS {
                let conditions = self.conditions(&statement.test, false, 0);
                conditions.iter().for_each(|_| self.out.begin_guard());
                failed.extend(conditions);
            }
            match &statement.alternate {
                Some(Statement::IfStatement(next)) => statement = next,
                Some(last) => break self.statement(last),
                None => break,
            }
        }
        crate::end_guards(&mut self.out, failed);
    }

    fn try_statement(&mut self, statement: &TryStatement) {
        let handles_import_error = u32::from(statement.handler.is_some());
        self.optional_import_depth += handles_import_error;
        self.block(&statement.block.body);
        self.optional_import_depth -= handles_import_error;
        if let Some(handler) = &statement.handler {
            handler.param.iter().for_each(|it| self.bind(&it.pattern, UNKNOWN));
            self.block(&handler.body.body);
        }
        statement.finalizer.iter().for_each(|it| self.block(&it.body));
    }

    fn loop_variable(&mut self, left: &ForStatementLeft, value: Var) {
        match left {
            ForStatementLeft::VariableDeclaration(it) => {
                it.declarations.iter().for_each(|it| self.bind(&it.id, value))
            }
            target => self.assign(target.to_assignment_target(), value),
        }
    }

    pub(super) fn declaration(&mut self, declaration: &Declaration) {
        match declaration {
            _ if declaration.declare() => {}
            Declaration::VariableDeclaration(it) => self.variable_declaration(it),
            Declaration::FunctionDeclaration(it) => _ = self.function_declaration(it),
            Declaration::ClassDeclaration(it) => _ = self.class(it, None),
            Declaration::TSEnumDeclaration(it) => self.enumeration(it),
            Declaration::TSNamespaceDeclaration(it) => _ = self.namespace(it),
            Declaration::TSImportEqualsDeclaration(it) => self.import_equals(it),
            Declaration::TSTypeAliasDeclaration(_)
            | Declaration::TSInterfaceDeclaration(_)
            | Declaration::TSExternalModuleDeclaration(_)
            | Declaration::TSGlobalDeclaration(_) => {}
        }
    }

    pub(super) fn function_declaration(&mut self, function: &oxc_ast::ast::Function) -> Var {
        // A declaration with no body only gives a type.
        if function.body.is_none() {
            return NONE;
        }
        let value = self.function(function, Some("default"), Parent::default());
        function.id.iter().for_each(|name| self.bind_name(name, value));
        value
    }

    fn variable_declaration(&mut self, declaration: &VariableDeclaration) {
        for declarator in &declaration.declarations {
            let name = declarator.id.get_identifier_name();
            let value =
                declarator.init.as_ref().map_or(NONE, |it| self.named_value(it, name.as_deref()));
            self.bind(&declarator.id, value);
            // A `var` can be read before it is assigned.
            if declaration.kind == VariableDeclarationKind::Var
                && name.is_some()
                && matches!(value, Var::Constant(_))
            {
                self.bind(&declarator.id, NONE);
            }
        }
    }

    fn enumeration(&mut self, enumeration: &TSEnumDeclaration) {
        let object = self.new_object();
        for member in &enumeration.body.members {
            let value = member.initializer.as_ref().map_or(SCALAR, |it| self.expression(it));
            let name = member.id.static_name();
            self.store(object, &name, value);
            let name = self.string(&name);
            self.set(object, ir::Property::Computed(SCALAR), name);
        }
        self.bind_name(&enumeration.id, object);
    }

    fn namespace(&mut self, namespace: &TSNamespaceDeclaration) -> Var {
        let object = self.new_object();
        self.bind_name(&namespace.id, object);
        match &namespace.body {
            TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                let value = self.nested(|this| this.namespace(inner)).unwrap_or(NONE);
                self.store(object, &inner.id.name, value);
            }
            TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                let around = self.module.namespace.replace(object);
                self.block(&block.body);
                self.module.namespace = around;
            }
        }
        object
    }

    /// The names that a declaration binds, each with its variable.
    pub(super) fn bound_by(&mut self, declaration: &Declaration) -> Vec<(String, Var)> {
        let mut names =
            Vec::from_iter(declaration.id().map(|it| (it.name.to_string(), it.symbol_id.get())));
        if let Declaration::VariableDeclaration(it) = declaration {
            it.bound_names(&mut |it| names.push((it.name.to_string(), it.symbol_id.get())));
        }
        names
            .into_iter()
            .filter_map(|(name, symbol)| Some((name, self.variable(symbol?))))
            .collect()
    }
}
