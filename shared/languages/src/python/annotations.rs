//! Lowers type annotations. They construct nothing, but code can read them and use what they name.

use ir::{Access, Collection, Key, Operation, Var};
use ruff_python_ast::{Expr, Operator, StmtFunctionDef};

use super::Lowering;
use super::scopes::ScopeKind;

pub const ANNOTATIONS: &str = "__annotations__";

impl Lowering {
    /// A variable with everything that the annotation names.
    pub(super) fn annotation(&mut self, annotation: &Expr) -> Var {
        let parts: Vec<&Expr> = match annotation {
            Expr::Subscript(it) => vec![&it.value, &it.slice],
            Expr::BinOp(it) if it.op == Operator::BitOr => vec![&it.left, &it.right],
            Expr::Tuple(it) => it.elts.iter().collect(),
            Expr::List(it) => it.elts.iter().collect(),
            Expr::StringLiteral(it)
                if it.value.to_str().chars().all(|it| it.is_alphanumeric() || it == '_') =>
            {
                return self.read(it.value.to_str());
            }
            _ => return self.expression(annotation),
        };
        let parts: Vec<Var> = parts.into_iter().map(|part| self.annotation(part)).collect();
        self.out.union(parts)
    }

    /// Records a variable's annotation. Only a class keeps these where code looks for them.
    pub(super) fn annotate_variable(&mut self, annotation: &Expr) {
        if self.scopes.last().is_some_and(|scope| matches!(scope.kind, ScopeKind::Class(_))) {
            let (all, named) = (self.target(ANNOTATIONS), self.annotation(annotation));
            self.insert(all, Key::Any, named);
        }
    }

    /// Records a function's annotations. `named` has those of its parameters.
    pub(super) fn annotate_function(
        &mut self,
        function: Var,
        definition: &StmtFunctionDef,
        mut named: Vec<Var>,
    ) {
        named.extend(definition.returns.as_deref().map(|it| self.annotation(it)));
        if !named.is_empty() {
            let (all, name) = (self.annotations(), self.out.name(ANNOTATIONS));
            named.into_iter().for_each(|it| self.insert(all, Key::Any, it));
            self.out.emit(Operation::Store { object: function, name, from: all });
        }
    }

    pub(super) fn annotations(&mut self) -> Var {
        let all = self.collection(Collection::Mapping);
        let (key, from, access) = (Key::Keys, ir::Constant::Text.into(), Access::Direct);
        self.out.emit(Operation::SetItem { object: all, key, from, access });
        all
    }
}
