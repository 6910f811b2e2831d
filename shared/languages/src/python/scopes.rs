//! Resolves Python names to variables.

use std::collections::BTreeMap;

use ir::{Constant, FunctionId, Var};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Comprehension, ExceptHandler, Expr, Pattern, Stmt};

use super::{Lowering, Origin, models};

pub struct Scope {
    pub kind: ScopeKind,
    /// The name qualified within the module.
    pub name: String,
    pub function: FunctionId,
    pub variables: BTreeMap<String, Var>,
}

#[derive(Clone, Copy)]
pub enum ScopeKind {
    /// A function with its first parameter, and the iterator that it returns if it yields.
    Function {
        receiver: Option<Var>,
        generator: Option<Var>,
    },
    Class(Var),
    Comprehension,
}

/// The names that one scope binds.
#[derive(Default)]
pub struct Bindings {
    /// How often each name is bound.
    pub names: BTreeMap<String, u32>,
    pub globals: Vec<String>,
    pub nonlocals: Vec<String>,
    /// The names that `import` binds, each with the dotted name of what it is bound to.
    pub imported: BTreeMap<String, String>,
    /// How often an import binds each name.
    pub import_counts: BTreeMap<String, u32>,
    pub has_star_import: bool,
    pub yields: bool,
}

impl Bindings {
    pub fn of(body: &[Stmt]) -> Self {
        let mut bindings = Self::default();
        bindings.visit_body(body);
        bindings
    }

    pub fn of_expression(expression: &Expr) -> Self {
        let mut bindings = Self::default();
        bindings.visit_expr(expression);
        bindings
    }

    fn bind(&mut self, name: &str) {
        *self.names.entry(name.to_owned()).or_default() += 1;
    }
}

impl<'a> Visitor<'a> for Bindings {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(it) => self.bind(&it.name),
            Stmt::ClassDef(it) => self.bind(&it.name),
            Stmt::Global(it) => self.globals.extend(it.names.iter().map(|name| name.to_string())),
            Stmt::Nonlocal(it) => {
                self.nonlocals.extend(it.names.iter().map(|name| name.to_string()))
            }
            Stmt::Import(it) => {
                for alias in &it.names {
                    let first = alias.name.split('.').next().unwrap_or_default();
                    let (name, target) =
                        alias.asname.as_ref().map_or((first, first), |name| (name, &alias.name));
                    self.bind(name);
                    *self.import_counts.entry(name.to_string()).or_default() += 1;
                    self.imported.insert(name.to_owned(), target.to_owned());
                }
            }
            Stmt::ImportFrom(it) => {
                for alias in &it.names {
                    let name = alias.asname.as_ref().unwrap_or(&alias.name);
                    self.has_star_import |= name == "*";
                    self.bind(name);
                    *self.import_counts.entry(name.to_string()).or_default() += 1;
                    if let (Some(module), 0) = (&it.module, it.level) {
                        self.imported.insert(name.to_string(), format!("{module}.{}", alias.name));
                    }
                }
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if name.ctx.is_store() => self.bind(&name.id),
            Expr::Lambda(_) => {}
            _ => {
                self.yields |= matches!(expression, Expr::Yield(_) | Expr::YieldFrom(_));
                visitor::walk_expr(self, expression);
            }
        }
    }

    /// A comprehension's targets have a scope of their own.
    fn visit_comprehension(&mut self, comprehension: &'a Comprehension) {
        std::iter::once(&comprehension.iter)
            .chain(&comprehension.ifs)
            .for_each(|it| self.visit_expr(it));
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(it) = handler;
        it.name.iter().for_each(|name| self.bind(name));
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        let name = match pattern {
            Pattern::MatchAs(it) => it.name.as_ref(),
            Pattern::MatchStar(it) => it.name.as_ref(),
            Pattern::MatchMapping(it) => it.rest.as_ref(),
            _ => None,
        };
        name.into_iter().for_each(|name| self.bind(name));
        visitor::walk_pattern(self, pattern);
    }
}

/// The names that a body binds on every path, and does not delete.
pub fn surely_bound(body: &[Stmt]) -> Vec<String> {
    let binds = |it: &&Stmt| match it {
        Stmt::AnnAssign(it) => it.value.is_some(),
        _ => matches!(
            it,
            Stmt::FunctionDef(_)
                | Stmt::ClassDef(_)
                | Stmt::Assign(_)
                | Stmt::Import(_)
                | Stmt::ImportFrom(_)
        ),
    };
    let deleted = body.iter().filter_map(Stmt::as_delete_stmt).flat_map(|it| &it.targets);
    let deleted: Vec<&str> =
        deleted.filter_map(|it| Some(it.as_name_expr()?.id.as_str())).collect();
    let names = body
        .iter()
        .filter(binds)
        .flat_map(|it| Bindings::of(std::slice::from_ref(it)).names.into_keys());
    names.filter(|name| !deleted.contains(&name.as_str())).collect()
}

impl Lowering {
    /// Opens a scope. `variables` has the parameters.
    pub(super) fn begin_scope(
        &mut self,
        kind: ScopeKind,
        name: String,
        mut variables: BTreeMap<String, Var>,
        bindings: Bindings,
    ) {
        for global in bindings.globals {
            variables.insert(global.clone(), Var::Global(self.out.name(&global)));
        }
        for name in bindings.names.into_keys().filter(|name| !bindings.nonlocals.contains(name)) {
            variables.entry(name).or_insert_with(|| self.out.variable());
        }
        self.scopes.push(Scope { kind, name, function: self.out.function(), variables });
    }

    pub(super) fn qualified(&self, name: &str) -> String {
        match self.scopes.last().filter(|scope| !scope.name.is_empty()) {
            Some(scope) => format!("{}.{name}", scope.name),
            None => name.to_owned(),
        }
    }

    /// A private member is stored under the name of its class.
    pub(super) fn mangled(&self, name: &str) -> String {
        let class = self.scopes.iter().rfind(|scope| matches!(scope.kind, ScopeKind::Class(_)));
        match class.filter(|_| name.starts_with("__") && !name.ends_with("__")) {
            Some(class) => format!(
                "_{}{name}",
                class.name.rsplit('.').next().unwrap_or_default().trim_start_matches('_')
            ),
            None => name.to_owned(),
        }
    }

    /// Looks a name up in the first `depth` scopes. A class's variables are visible only directly
    /// in its body.
    fn find(&mut self, name: &str, depth: usize) -> Option<(usize, Var)> {
        let innermost =
            self.scopes.iter().rposition(|scope| !matches!(scope.kind, ScopeKind::Comprehension));
        let scopes = self.scopes[..depth].iter().enumerate().rev();
        let mut seen = scopes
            .filter(|(at, it)| !matches!(it.kind, ScopeKind::Class(_)) || Some(*at) == innermost);
        let (at, scope, variable) =
            seen.find_map(|(at, scope)| Some((at, scope, *scope.variables.get(name)?)))?;
        if scope.function != self.out.function() {
            self.out.capture(variable);
        }
        Some((at, variable))
    }

    /// The variable that an assignment to the name writes.
    pub(super) fn target(&mut self, name: &str) -> Var {
        match self.find(name, self.scopes.len()) {
            Some((_, variable)) => variable,
            None => Var::Global(self.out.name(name)),
        }
    }

    pub(super) fn read(&mut self, name: &str) -> Var {
        match self.find(name, self.scopes.len()) {
            // Until a class body binds the name, it has the value of the enclosing scope.
            Some((at, own)) if matches!(self.scopes[at].kind, ScopeKind::Class(_)) => {
                let is_global = self.top.names.contains_key(name)
                    || self.top.has_star_import
                    || models::is_builtin(name);
                let outer = match self.find(name, at) {
                    Some((_, variable)) => variable,
                    None if is_global => self.read_global(name),
                    None => return own,
                };
                self.out.union([own, outer])
            }
            Some((_, variable)) => variable,
            None => self.read_global(name),
        }
    }

    fn read_global(&mut self, name: &str) -> Var {
        if let Some(constant) = crate::model_constant(name).filter(|_| self.origin == Origin::Model)
        {
            return constant.into();
        }
        if name == "__class__"
            && let Some(class) = self.enclosing_class()
        {
            return class;
        }
        if ["__import__", "import_module", "importlib"].contains(&name) {
            self.out.note_import_by_name();
        }
        let (symbol, is_bound) = (self.out.name(name), self.top.names.contains_key(name));
        let is_builtin = models::is_builtin(name) || (self.origin == Origin::Model && !is_bound);
        let own = match self.top.has_star_import {
            true => self.load(Constant::Module.into(), name),
            false if is_builtin && !is_bound => return Var::Builtin(symbol),
            // Nothing in the file binds the name, so untracked code must have.
            false
                if !is_bound
                    && self.origin == Origin::Source
                    && !name.starts_with("__")
                    && !self.assigned_globals.contains(name) =>
            {
                self.out.union([Var::Global(symbol), Constant::Foreign.into()])
            }
            false => Var::Global(symbol),
        };
        match is_builtin && self.origin == Origin::Source {
            true => self.out.union([own, Var::Builtin(symbol)]),
            false => own,
        }
    }

    /// Whether the name means the built-in, and nothing else.
    pub(super) fn is_builtin(&mut self, name: &str) -> bool {
        self.find(name, self.scopes.len()).is_none() && !self.top.names.contains_key(name)
    }

    /// The dotted name of what an expression means, if only one import binds it.
    pub(super) fn imported_as(&mut self, expression: &Expr) -> Option<String> {
        match expression {
            Expr::Attribute(it) => Some(format!("{}.{}", self.imported_as(&it.value)?, it.attr)),
            Expr::Name(it) if self.find(&it.id, self.scopes.len()).is_none() => {
                let name = it.id.as_str();
                self.top
                    .imported
                    .get(name)
                    .filter(|_| self.top.names.get(name) == Some(&1))
                    .cloned()
            }
            _ => None,
        }
    }

    pub(super) fn enclosing_class(&self) -> Option<Var> {
        self.scopes.iter().rev().find_map(|scope| match scope.kind {
            ScopeKind::Class(class) => Some(class),
            _ => None,
        })
    }

    /// The innermost function's first parameter, and its generator.
    pub(super) fn enclosing_function(&self) -> (Option<Var>, Option<Var>) {
        let found = self.scopes.iter().rev().find_map(|scope| match scope.kind {
            ScopeKind::Function { receiver, generator } => Some((receiver, generator)),
            _ => None,
        });
        found.unwrap_or_default()
    }
}
