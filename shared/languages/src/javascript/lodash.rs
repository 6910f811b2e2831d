//! Special handling of lodash, which creates a chain method for each of its functions in one loop
//! over their names. Analysing that loop as written would merge them all, so each function gets its
//! own method.

use ir::Var;
use oxc_ast::ast::{AssignmentTarget, CallExpression};

use super::Lowering;

const LIBRARY: &str = "lodash";

/// What lodash's source has assigned so far.
#[derive(Default)]
pub struct Lodash {
    /// The functions that have no chain method yet.
    functions: Vec<String>,
    chain_class: Option<Var>,
}

impl Lowering<'_> {
    pub(super) fn note_in_lodash(&mut self, target: &AssignmentTarget) {
        let AssignmentTarget::StaticMemberExpression(member) = target else { return };
        let is_prototype = member.property.name == "prototype";
        if member.object.is_specific_id(LIBRARY) && !is_prototype {
            self.lodash.functions.push(member.property.name.to_string());
        } else if member.object.is_specific_id("LodashWrapper") && is_prototype {
            self.lodash.chain_class = Some(self.expression(&member.object));
        }
    }

    /// Lowers lodash's own `mixin(lodash, …)`, and returns `None` for any other call. The other
    /// arguments only select functions.
    pub(super) fn lodash_mixin(&mut self, call: &CallExpression) -> Option<Var> {
        let class = self.lodash.chain_class?;
        let library = call.arguments.first()?.as_expression()?;
        let is_own = self.path.last().is_some_and(|it| it == "runInContext")
            && call.callee.is_specific_id("mixin")
            && library.is_specific_id(LIBRARY);
        if !is_own {
            return None;
        }
        let (library, mixin) = (self.expression(library), self.expression(&call.callee));
        self.at(call);
        let model = self.builtin("_lodashChain");
        let add_method = self.call_with(model, &[library, class, mixin]);
        for name in std::mem::take(&mut self.lodash.functions) {
            let (function, name) = (self.load(library, &name), self.out.string(&name));
            self.call_with(add_method, &[name, function]);
        }
        Some(library)
    }
}
