//! Lowers JavaScript binding patterns and assignment targets.

use ir::{Access, Key, Operation, Var};
use oxc_ast::ast::{
    AssignmentTarget, AssignmentTargetMaybeDefault, AssignmentTargetProperty, BindingIdentifier,
    BindingPattern, Expression, SimpleAssignmentTarget,
};
use oxc_ast::{match_member_expression, match_simple_assignment_target};

use super::Lowering;

impl Lowering<'_> {
    pub(super) fn bind_name(&mut self, name: &BindingIdentifier, from: Var) {
        if let Some(symbol) = name.symbol_id.get() {
            self.unassigned.remove(&symbol);
            let to = self.variable(symbol);
            self.out.copy(to, from);
        }
    }

    pub(super) fn bind(&mut self, pattern: &BindingPattern, from: Var) {
        self.nested(|this| this.bind_pattern(pattern, from));
    }

    fn bind_pattern(&mut self, pattern: &BindingPattern, from: Var) {
        match pattern {
            BindingPattern::BindingIdentifier(it) => self.bind_name(it, from),
            BindingPattern::AssignmentPattern(it) => {
                let value = self.or_default(from, &it.right);
                self.bind(&it.left, value);
            }
            BindingPattern::ObjectPattern(it) => {
                for property in &it.properties {
                    let key = self.key(&property.key);
                    let value = self.get(from, key);
                    self.bind(&property.value, value);
                }
                if let Some(rest) = &it.rest {
                    let value = self.other_properties(from);
                    self.bind(&rest.argument, value);
                }
            }
            BindingPattern::ArrayPattern(it) => {
                for (place, element) in
                    (0..).zip(&it.elements).filter_map(|(at, it)| Some((at, it.as_ref()?)))
                {
                    let value = self.unpacked(from, place);
                    self.bind(element, value);
                }
                if let Some(rest) = &it.rest {
                    let value = self.other_items(from);
                    self.bind(&rest.argument, value);
                }
            }
        }
    }

    pub(super) fn assign(&mut self, target: &AssignmentTarget, from: Var) {
        self.nested(|this| this.assign_target(target, from));
    }

    fn assign_target(&mut self, target: &AssignmentTarget, from: Var) {
        match target {
            match_simple_assignment_target!(AssignmentTarget) => {
                self.assign_simple(target.to_simple_assignment_target(), from)
            }
            AssignmentTarget::ArrayAssignmentTarget(it) => {
                for (place, element) in
                    (0..).zip(&it.elements).filter_map(|(at, it)| Some((at, it.as_ref()?)))
                {
                    let value = self.unpacked(from, place);
                    self.assign_with_default(element, value);
                }
                if let Some(rest) = &it.rest {
                    let value = self.other_items(from);
                    self.assign(&rest.target, value);
                }
            }
            AssignmentTarget::ObjectAssignmentTarget(it) => {
                it.properties.iter().for_each(|property| self.assign_property(property, from));
                if let Some(rest) = &it.rest {
                    let value = self.other_properties(from);
                    self.assign(&rest.target, value);
                }
            }
        }
    }

    fn assign_property(&mut self, property: &AssignmentTargetProperty, object: Var) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
                let value = self.load(object, &it.binding.name);
                let value =
                    it.init.as_ref().map_or(value, |default| self.or_default(value, default));
                self.write(&it.binding, value);
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
                let key = self.key(&it.name);
                let value = self.get(object, key);
                self.assign_with_default(&it.binding, value);
            }
        }
    }

    fn assign_with_default(&mut self, target: &AssignmentTargetMaybeDefault, from: Var) {
        match target {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => {
                let value = self.or_default(from, &it.init);
                self.assign(&it.binding, value);
            }
            _ => self.assign(target.to_assignment_target(), from),
        }
    }

    pub(super) fn assign_simple(&mut self, target: &SimpleAssignmentTarget, from: Var) {
        let member = match target {
            SimpleAssignmentTarget::AssignmentTargetIdentifier(it) => return self.write(it, from),
            match_member_expression!(SimpleAssignmentTarget) => target.as_member_expression(),
            SimpleAssignmentTarget::TSAsExpression(_)
            | SimpleAssignmentTarget::TSSatisfiesExpression(_)
            | SimpleAssignmentTarget::TSNonNullExpression(_)
            | SimpleAssignmentTarget::TSTypeAssertion(_) => {
                match target.get_expression().map(Expression::get_inner_expression) {
                    Some(Expression::Identifier(it)) => return self.write(it, from),
                    inner => inner.and_then(Expression::as_member_expression),
                }
            }
        };
        let Some(member) = member else {
            self.escape(from);
            return;
        };
        let (object, key) = self.member_parts(member);
        let object = if member.object().is_super() { self.this() } else { object };
        self.set(object, key, from);
    }

    /// What the target holds before it is assigned.
    pub(super) fn value_in(&mut self, target: &SimpleAssignmentTarget) -> Var {
        if let SimpleAssignmentTarget::AssignmentTargetIdentifier(it) = target {
            return self.read(it);
        }
        match (target.as_member_expression(), target.get_expression()) {
            (Some(member), _) => self.member(member),
            (_, inner) => inner.map_or(super::UNKNOWN, |it| self.expression(it)),
        }
    }

    fn or_default(&mut self, value: Var, default: &Expression) -> Var {
        let default = self.expression(default);
        self.out.union([value, default])
    }

    fn unpacked(&mut self, object: Var, place: u32) -> Var {
        let (key, access) = (Key::Unpacked(place), Access::Overridable);
        self.out.define(|to| Operation::GetItem { to, object, key, access })
    }

    fn other_items(&mut self, object: Var) -> Var {
        let (rest, item) =
            (self.new_array(), self.out.define(|to| Operation::Iterate { to, object }));
        self.insert(rest, Key::Any, item);
        rest
    }

    fn other_properties(&mut self, object: Var) -> Var {
        let rest = self.new_object();
        self.copy_properties(rest, object);
        rest
    }
}
