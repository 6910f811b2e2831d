//! Calls the methods that JavaScript calls implicitly: to iterate, to await, and to convert.

use super::Lookup;
use crate::Solver;
use crate::cells::{CellId, Slot};
use crate::constraints::Constraint;
use crate::frames::SiteId;
use crate::graph::Link;
use crate::inheritors::{Group, Inheritors};
use crate::objects::Read;
use crate::values::{Value, ValueId, known};

/// These can run on any object that is printed, compared or used as a key.
pub const IMPLICIT_METHODS: [&str; 8] = [
    "toString",
    "valueOf",
    "toJSON",
    "@@toPrimitive",
    "@@hasInstance",
    "@@dispose",
    "@@asyncDispose",
    "@@nodejs.util.inspect.custom",
];

impl Solver<'_> {
    /// Records that an object is created.
    pub(crate) fn note_object(&mut self, object: ValueId, site: SiteId) {
        if !self.frames.at(site).is_model && self.objects.instances.insert(object) {
            let names = self.slot(object, Slot::FieldNames);
            self.watch(names, Constraint::Implicit { receiver: object, site });
            self.join(object, Group::Constructed, site);
        }
    }

    /// Calls a conversion method such as `toString`. With no `inheritors`, the method is the
    /// receiver's own.
    pub(crate) fn convert_implicitly(
        &mut self,
        inheritors: Option<Inheritors>,
        receiver: ValueId,
        site: SiteId,
        name: ValueId,
    ) {
        let name = self.symbol_of(name);
        if !IMPLICIT_METHODS.contains(&self.values.str(name)) {
            return;
        }
        let (text, result) = (self.constant_of(Value::Text), self.unused());
        let call = self.simple_call(site, &[text], result);
        let call = self.calls.changed(call, |call| call.link = Link::Implicit);
        match inheritors {
            Some(inheritors) => self.call_inherited(call, inheritors, name),
            None => {
                let found = self.field(receiver, name);
                self.watch_in_second_phase(found, Constraint::InvokeIfFollowed { call, receiver });
            }
        }
    }

    pub(crate) fn iterate_object(&mut self, to: CellId, site: SiteId, object: ValueId) {
        let value = self.values.get(object);
        if value.has_fields() && self.collection_kind(object).is_none() {
            let iterators = self.derived(to, known::ITERATOR, site);
            self.watch(iterators, Constraint::Advance { to, site });
            let call = self.simple_call(site, &[], iterators);
            self.call_method(call, known::ITERATOR, object);
            self.call_method(call, known::ASYNC_ITERATOR, object);
        }
        // An object with a length may be spread as arguments too.
        if !self.is_collection_model(object) {
            self.get_index(None, to, object);
        }
    }

    /// Whether the object's class is a model, which keeps its contents in its items.
    fn is_collection_model(&self, object: ValueId) -> bool {
        self.collection_kind(object).is_none()
            && matches!(self.values.get(object), Value::Instance { class, .. } if self.is_model(class))
            && !self.is_plain_object(object)
    }

    pub(crate) fn advance(&mut self, to: CellId, site: SiteId, iterator: ValueId) {
        if self.collection_kind(iterator).is_some() {
            return self.get_index(None, to, iterator);
        }
        let (results, steps) =
            (self.derived(to, known::NEXT, site), self.derived(to, known::VALUE, site));
        self.watch(results, Constraint::Await { to: steps, site });
        self.watch(steps, Constraint::Read(Read::new(known::VALUE, to, site)));
        let call = self.simple_call(site, &[], results);
        self.call_method(call, known::NEXT, iterator);
        self.call_method(call, known::RETURN, iterator);
    }

    pub(crate) fn await_value(&mut self, to: CellId, site: SiteId, id: ValueId) {
        match self.values.get(id) {
            Value::Instance { class, .. } if class == self.objects.builtin.promise => {
                let values = self.slot(id, Slot::AllItems);
                return self.watch(values, Constraint::Await { to, site });
            }
            Value::Instance { .. } if self.collection_kind(id).is_none() => {
                if let Lookup::In(found) = self.lookup(id, known::THEN) {
                    self.watch(found, Constraint::Then { to, site, receiver: id });
                }
            }
            _ => {}
        }
        self.add(to, id);
    }

    /// Calls the `then` of an awaited object. The values that it passes to its callbacks escape.
    pub(crate) fn call_then(&mut self, to: CellId, site: SiteId, receiver: ValueId, then: ValueId) {
        if let Value::Function { .. } | Value::Bound { .. } = self.values.get(then) {
            let call = self.unknown_call(site, Link::Call);
            self.invoke(call, receiver, then);
            self.put(to, Value::Unknown);
        }
    }

    pub(crate) fn add_operand(&mut self, to: CellId, site: SiteId, operand: ValueId) {
        let value = self.values.get(operand);
        if value.is_text() || value.is_unknown() {
            self.escape(operand, site);
            self.put(to, Value::Text);
        }
    }
}
