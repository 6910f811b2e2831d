//! Lowers Python expressions. Each method returns the variable that holds the value.

use ir::{Access, Collection, Constant, Key, Operation, Special, Var, hidden};
use ruff_python_ast::{
    CmpOp, Comprehension, Expr, ExprAttribute, ExprCompare, ExprDict, Number, Operator, UnaryOp,
};

use super::Lowering;
use super::scopes::{Bindings, ScopeKind};
use crate::MAX_NESTING;

const SCALAR: Var = Var::Constant(Constant::Scalar);

impl Lowering {
    pub(super) fn expression(&mut self, expression: &Expr) -> Var {
        if self.nesting == MAX_NESTING {
            self.is_too_deep = true;
            return SCALAR;
        }
        self.nesting += 1;
        let value = self.value_of(expression);
        self.nesting -= 1;
        value
    }

    fn value_of(&mut self, expression: &Expr) -> Var {
        self.at(expression);
        match expression {
            Expr::Name(it) => self.read(&it.id),
            Expr::Attribute(it) => self.attribute(it),
            Expr::Call(it) => self.call(it),
            Expr::Lambda(it) => self.lambda(it),
            Expr::Compare(it) => self.compare(it),
            Expr::Dict(it) => self.dictionary(it),
            Expr::Tuple(it) => self.sequence(&it.elts, true),
            Expr::List(it) => self.sequence(&it.elts, false),
            Expr::Set(it) => self.sequence(&it.elts, false),
            Expr::ListComp(it) => self.comprehension(&it.generators, None, &it.elt),
            Expr::SetComp(it) => self.comprehension(&it.generators, None, &it.elt),
            Expr::Generator(it) => self.comprehension(&it.generators, None, &it.elt),
            Expr::DictComp(it) => {
                self.comprehension(&it.generators, Some(it.key.as_deref()), &it.value)
            }
            Expr::Subscript(it) => {
                let (object, key) = (self.expression(&it.value), self.key(&it.slice));
                self.out.define(|to| Operation::GetItem {
                    to,
                    object,
                    key,
                    access: Access::Overridable,
                })
            }
            Expr::Slice(it) => {
                [&it.lower, &it.upper, &it.step]
                    .into_iter()
                    .flatten()
                    .for_each(|it| _ = self.expression(it));
                SCALAR
            }
            Expr::Starred(it) => self.items_of(&it.value),
            Expr::BoolOp(it) => {
                let values: Vec<Var> =
                    it.values.iter().map(|value| self.expression(value)).collect();
                self.out.union(values)
            }
            Expr::If(it) => {
                self.test(&it.test);
                let to = self.out.variable();
                for (outcome, branch) in [(true, &it.body), (false, &it.orelse)] {
                    self.when(&it.test, outcome, |this| {
                        let value = this.expression(branch);
                        this.out.copy(to, value);
                    });
                }
                to
            }
            Expr::Named(it) => {
                let value = self.expression(&it.value);
                self.assign(&it.target, value);
                value
            }
            Expr::BinOp(it) => self.string_operation(it).unwrap_or_else(|| {
                let (left, right) = (self.expression(&it.left), self.expression(&it.right));
                self.operator(left, it.op, right)
            }),
            Expr::UnaryOp(it) => {
                let method = match it.op {
                    UnaryOp::Not => {
                        self.test(&it.operand);
                        return SCALAR;
                    }
                    UnaryOp::Invert => "__invert__",
                    UnaryOp::UAdd => "__pos__",
                    UnaryOp::USub => "__neg__",
                };
                let (operand, to) = (self.expression(&it.operand), self.out.variable());
                self.special(to, operand, method, &[], Special::Always);
                to
            }
            // A coroutine stands for its result.
            Expr::Await(it) => {
                let awaited = self.expression(&it.value);
                let to = self.out.union([awaited]);
                self.special(to, awaited, "__await__", &[], Special::IfDefined);
                to
            }
            Expr::Yield(it) => {
                let value = it.value.as_ref().map_or(SCALAR, |value| self.expression(value));
                self.return_or_yield(value);
                Constant::Unknown.into()
            }
            // What a generator returns is among the results of the call that made it.
            Expr::YieldFrom(it) => {
                let object = self.expression(&it.value);
                let item = self.out.define(|to| Operation::Iterate { to, object });
                self.return_or_yield(item);
                object
            }
            Expr::StringLiteral(it) => self.string(it.value.to_str()),
            Expr::FString(it) => self.formatted_string(it),
            Expr::TString(it) => {
                for part in it.value.elements().filter_map(|it| it.as_interpolation()) {
                    let value = self.expression(&part.expression);
                    self.escape(value);
                }
                Constant::Unknown.into()
            }
            Expr::BytesLiteral(_) => Constant::Text.into(),
            Expr::BooleanLiteral(it) => {
                if it.value { Constant::True } else { Constant::False }.into()
            }
            Expr::NoneLiteral(_) => Constant::None.into(),
            Expr::EllipsisLiteral(_) => self.ellipsis(),
            Expr::NumberLiteral(_) | Expr::IpyEscapeCommand(_) => SCALAR,
        }
    }

    fn return_or_yield(&mut self, item: Var) {
        match self.enclosing_function() {
            (_, Some(generator)) => self.insert(generator, Key::Any, item),
            (_, None) => _ = self.escape(item),
        }
    }

    fn attribute(&mut self, attribute: &ExprAttribute) -> Var {
        let name = self.mangled(&attribute.attr);
        if let Some((class, receiver)) = self.super_arguments(&attribute.value) {
            let name = self.out.name(&name);
            return self.out.define(|to| Operation::LoadSuper { to, class, receiver, name });
        }
        let object = self.expression(&attribute.value);
        self.at(&attribute.attr);
        if name == "__bases__" || name == "__mro__" {
            let bases = self.load(object, hidden::BASES);
            let related = if name == "__mro__" { self.ancestors(object) } else { bases };
            return self.list_of(related);
        }
        self.load(object, &name)
    }

    /// The class and all its bases.
    pub(super) fn ancestors(&mut self, class: Var) -> Var {
        let (all, name) = (self.out.union([class]), self.out.name(hidden::BASES));
        self.out.emit(Operation::Load { to: all, object: all, name });
        all
    }

    pub(super) fn key(&mut self, key: &Expr) -> Key {
        let value = self.expression(key);
        match key {
            Expr::Slice(_) => Key::Slice,
            Expr::NumberLiteral(it)
                if let Number::Int(index) = &it.value
                    && let Some(index) = index.as_u16() =>
            {
                Key::Index(index.into())
            }
            _ => Key::Value(value),
        }
    }

    pub(super) fn items_of(&mut self, iterable: &Expr) -> Var {
        let object = self.expression(iterable);
        self.out.define(|to| Operation::Iterate { to, object })
    }

    pub(super) fn special(
        &mut self,
        to: Var,
        receiver: Var,
        name: &str,
        arguments: &[Var],
        kind: Special,
    ) {
        if kind == Special::Always || !matches!(receiver, Var::Constant(_)) {
            let (name, arguments) = (self.out.name(name), arguments.to_vec());
            self.out.emit(Operation::Special { to, receiver, name, arguments, kind });
        }
    }

    pub(super) fn operator(&mut self, left: Var, operator: Operator, right: Var) -> Var {
        let to = self.out.variable();
        self.special(to, left, operator.dunder(), &[right], Special::Always);
        self.special(to, right, operator.reflected_dunder(), &[left], Special::IfDefined);
        to
    }

    fn compare(&mut self, comparison: &ExprCompare) -> Var {
        let (mut left, to) = (self.expression(&comparison.left), self.out.union([SCALAR]));
        for (operator, right) in comparison.ops.iter().zip(&comparison.comparators) {
            let right = self.expression(right);
            let methods = match operator {
                CmpOp::Eq => [Some("__eq__"), Some("__eq__")],
                CmpOp::NotEq => [Some("__ne__"), Some("__eq__")],
                CmpOp::Lt => [Some("__lt__"), Some("__gt__")],
                CmpOp::LtE => [Some("__le__"), Some("__ge__")],
                CmpOp::Gt => [Some("__gt__"), Some("__lt__")],
                CmpOp::GtE => [Some("__ge__"), Some("__le__")],
                CmpOp::In | CmpOp::NotIn => [None, Some("__contains__")],
                CmpOp::Is | CmpOp::IsNot => [None, None],
            };
            for (method, (receiver, other)) in
                methods.into_iter().zip([(left, right), (right, left)])
            {
                method.into_iter().for_each(|method| {
                    self.special(to, receiver, method, &[other], Special::IfDefined)
                });
            }
            left = right;
        }
        to
    }

    pub(super) fn collection(&mut self, kind: Collection) -> Var {
        self.out.define(|to| Operation::Collection { to, kind })
    }

    pub(super) fn insert(&mut self, object: Var, key: Key, from: Var) {
        self.out.emit(Operation::SetItem { object, key, from, access: Access::Direct });
    }

    /// Lowers a tuple, list or set. Only a tuple's items keep their positions.
    fn sequence(&mut self, items: &[Expr], mut keeps_positions: bool) -> Var {
        let sequence =
            self.collection(if keeps_positions { Collection::Tuple } else { Collection::Sequence });
        for (place, item) in (0..).zip(items) {
            keeps_positions &= !item.is_starred_expr();
            let item = self.expression(item);
            self.insert(sequence, if keeps_positions { Key::Index(place) } else { Key::Any }, item);
        }
        sequence
    }

    fn dictionary(&mut self, dictionary: &ExprDict) -> Var {
        let mapping = self.collection(Collection::Mapping);
        dictionary
            .items
            .iter()
            .for_each(|item| self.entry(mapping, item.key.as_ref(), &item.value));
        mapping
    }

    /// Adds an entry to a dictionary. With no key, the value is a mapping that is spread.
    fn entry(&mut self, into: Var, key: Option<&Expr>, value: &Expr) {
        let (key, from) = (key.map(|key| self.expression(key)), self.expression(value));
        match key {
            Some(key) => self.insert(into, Key::Value(key), from),
            None => self.out.emit(Operation::Merge { into, from }),
        }
    }

    /// Lowers a comprehension. `entry` is set for a dictionary, and has its key.
    fn comprehension(
        &mut self,
        loops: &[Comprehension],
        entry: Option<Option<&Expr>>,
        item: &Expr,
    ) -> Var {
        let depth = self.scopes.len();
        let name = self.scopes.last().map(|scope| scope.name.clone()).unwrap_or_default();
        for it in loops {
            let items = self.items_of(&it.iter);
            let bindings = Bindings::of_expression(&it.target);
            self.begin_scope(ScopeKind::Comprehension, name.clone(), Default::default(), bindings);
            self.assign(&it.target, items);
            it.ifs.iter().for_each(|test| self.test(test));
        }
        let collection = self.collection(if entry.is_some() {
            Collection::Mapping
        } else {
            Collection::Sequence
        });
        match entry {
            Some(key) => self.entry(collection, key, item),
            None => {
                let item = self.expression(item);
                self.insert(collection, Key::Any, item);
            }
        }
        self.scopes.truncate(depth);
        collection
    }
}
