//! Resolves JavaScript names to variables.

use ir::{Constant, MODULE_BODY, Operation, Var};
use oxc_ast::ast::{Expression, IdentifierReference};
use oxc_semantic::{ScopeId, SymbolId};

use super::{Lowering, NONE, SCALAR, UNKNOWN, models};
use crate::Origin;

impl Lowering<'_> {
    pub(super) fn variable(&mut self, symbol: SymbolId) -> Var {
        let variable = self.variables[symbol.index()].unwrap_or_else(|| {
            let mut scopes = self.scoping.scope_ancestors(self.scoping.symbol_scope_id(symbol));
            let owner = scopes.find_map(|scope| self.owners.get(&scope).copied());
            self.out.variable_in(owner.unwrap_or(MODULE_BODY))
        });
        self.variables[symbol.index()] = Some(variable);
        if matches!(variable, Var::Local { function, .. } if function != self.out.function()) {
            self.out.capture(variable);
        }
        variable
    }

    /// Whether the variable is reassigned, and only in its own function.
    pub(super) fn is_assigned_only_here(&self, symbol: SymbolId) -> bool {
        let function_of = |scope| {
            self.scoping
                .scope_ancestors(scope)
                .find(|it| self.scoping.scope_flags(*it).is_function())
        };
        let own = function_of(self.scoping.symbol_scope_id(symbol));
        let mut writes =
            self.scoping.get_resolved_references(symbol).filter(|it| it.is_write()).peekable();
        writes.peek().is_some() && writes.all(|it| function_of(it.scope_id()) == own)
    }

    pub(super) fn symbol_of(&self, reference: &IdentifierReference) -> Option<SymbolId> {
        let symbol = self.scoping.get_reference(reference.reference_id.get()?).symbol_id()?;
        // A `declare` only gives a type to what is defined elsewhere.
        (!self.scoping.symbol_flags(symbol).is_ambient()).then_some(symbol)
    }

    /// The name, if the expression is a variable that the file does not declare.
    pub(super) fn global_name<'e>(&self, expression: &'e Expression) -> Option<&'e str> {
        match expression.get_inner_expression() {
            Expression::Identifier(it) if self.symbol_of(it).is_none() => Some(it.name.as_str()),
            _ => None,
        }
    }

    pub(super) fn uses_global(&self, name: &str) -> bool {
        self.scoping.root_unresolved_references().keys().any(|it| it.as_str() == name)
    }

    pub(super) fn read(&mut self, reference: &IdentifierReference) -> Var {
        let name = reference.name.as_str();
        if let Some(symbol) = self.symbol_of(reference) {
            return self.variable(symbol);
        }
        if let Some(constant) =
            crate::model_constant(name).filter(|_| self.origin != Origin::Source)
        {
            return constant.into();
        }
        let own = match name {
            "undefined" => NONE,
            "NaN" | "Infinity" => SCALAR,
            "arguments" => self.arguments(),
            "module" => Constant::Module.into(),
            "exports" => self.exports(),
            "require" => self.require_function(),
            "__filename" => self.load(Constant::Module.into(), "filename"),
            "__dirname" => self.load(Constant::Module.into(), "path"),
            // A file that can be a CommonJS module is analysed as one.
            "define" if self.module.is_common => SCALAR,
            _ if self.origin != Origin::Source || models::is_builtin(name) => self.builtin(name),
            _ => {
                let global = self.builtin("globalThis");
                self.load(global, name)
            }
        };
        self.with_scopes(name, own)
    }

    /// Inside `with`, a name may be a property of its object, which has escaped.
    pub(super) fn with_scopes(&mut self, name: &str, own: Var) -> Var {
        if self.module.with_blocks == 0 {
            return own;
        }
        let property = self.load(UNKNOWN, name);
        self.out.union([own, property])
    }

    pub(super) fn write(&mut self, reference: &IdentifierReference, from: Var) {
        if self.module.with_blocks > 0 {
            self.store(UNKNOWN, &reference.name, from);
        }
        let to = match self.symbol_of(reference) {
            Some(symbol) => {
                self.unassigned.remove(&symbol);
                self.variable(symbol)
            }
            None if reference.name == "exports" => self.exports(),
            None => {
                let global = self.builtin("globalThis");
                return self.store(global, &reference.name, from);
            }
        };
        self.out.copy(to, from);
    }

    /// Lowers `eval`, whose code sees the variables in scope at this reference.
    pub(super) fn evaluate(&mut self, eval: &IdentifierReference) -> Var {
        let scope = eval.reference_id.get().map(|it| self.scoping.get_reference(it).scope_id());
        let scopes: Vec<ScopeId> =
            scope.into_iter().flat_map(|it| self.scoping.scope_ancestors(it)).collect();
        for scope in scopes {
            for symbol in self.symbols_in(scope) {
                let variable = self.variable(symbol);
                self.escape(variable);
                self.out.copy(variable, Constant::Varying.into());
            }
        }
        let this = self.this();
        self.escape(this);
        self.out.emit(Operation::Evaluate);
        if self.module.mentions_require {
            let specifier = Constant::EscapedString.into();
            self.out.define(|to| Operation::ImportComputed { to, specifier });
        }
        UNKNOWN
    }

    pub(super) fn symbols_in(&self, scope: ScopeId) -> Vec<SymbolId> {
        let mut symbols: Vec<SymbolId> = self.scoping.iter_bindings_in(scope).collect();
        symbols.sort_unstable();
        symbols
    }

    /// Markup can use the script's variables, and any member that it names.
    pub(super) fn use_in_markup(&mut self, names: &[String]) {
        for symbol in self.symbols_in(self.scoping.root_scope_id()) {
            if names.binary_search_by_key(&self.scoping.symbol_name(symbol), String::as_str).is_ok()
            {
                let variable = self.variable(symbol);
                self.escape(variable);
                // A component is an object, whose members its framework calls.
                if self.scoping.symbol_name(symbol).starts_with(char::is_uppercase) {
                    self.open(&[variable]);
                }
                self.out.copy(variable, Constant::Varying.into());
            }
        }
        names.iter().for_each(|name| _ = self.load(UNKNOWN, name));
    }
}
