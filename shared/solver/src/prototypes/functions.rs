//! Calls with a `this`: methods, constructors and bound functions.

use ir::Returns;

use super::Lookup;
use crate::Solver;
use crate::calls::CallId;
use crate::cells::{CellId, CellKey, Kind, Slot};
use crate::constraints::Constraint;
use crate::frames::SiteId;
use crate::objects::{Builtin, Read};
use crate::unknown::Use;
use crate::values::{Symbol, Value, ValueId, known};

impl Solver<'_> {
    pub(crate) fn define_constructor(&mut self, site: SiteId, class: &ir::Constructor, to: CellId) {
        let frame = self.frames.site(site).frame;
        let function = self.values.id(Value::Function { frame, function: class.function });
        let prototype = self.values.id(Value::Prototype(function));
        self.declare(function, &class.statics, site);
        self.declare(prototype, &class.methods, site);
        self.objects
            .declared
            .extend([(function, known::PROTOTYPE), (prototype, known::CONSTRUCTOR)]);
        self.field(function, known::PROTOTYPE);
        self.add(to, function);
        let to = self.variable(frame, class.prototype);
        self.add(to, prototype);
    }

    pub(crate) fn declare(&mut self, object: ValueId, names: &[ir::Name], site: SiteId) {
        for name in names {
            let name = self.symbol_in(self.frames.site(site).frame, *name);
            self.objects.declared.insert((object, name));
        }
    }

    /// A cell whose values are called with this receiver.
    pub(crate) fn callees(&mut self, call: CallId, receiver: ValueId) -> CellId {
        let site = self.calls.get(call).site;
        let (cell, is_new) = self.cells.at(CellKey::Callees(call, receiver), Kind::Unlimited, site);
        if is_new {
            self.watch(cell, Constraint::Invoke { call, receiver });
        }
        cell
    }

    pub(crate) fn call_method(&mut self, call: CallId, name: Symbol, object: ValueId) {
        let (value, site) = (self.values.get(object), self.calls.get(call).site);
        let is_indirect = [known::CALL, known::APPLY, known::BIND].contains(&name);
        match value {
            _ if value.is_unknown() => {
                self.use_on_unknown(Use::Call, name, site);
                let callee =
                    self.values.id(value.derived().filter(|_| !is_indirect).unwrap_or(value));
                return self.call(call, callee);
            }
            Value::Function { .. } | Value::Bound { .. } | Value::Pure(_) if is_indirect => {
                match name {
                    known::BIND => self.bind_function(call, object),
                    _ => {
                        let call = self.shifted(call, name == known::APPLY);
                        self.call(call, object);
                    }
                }
                // The function may have its own property of that name too.
                if value.has_fields() && !self.is_model(object) {
                    let own = self.field(object, name);
                    self.watch_for_value(
                        own,
                        Constraint::FoundMethod { call, name, receiver: object },
                    );
                }
                return;
            }
            Value::Pure(_) => {
                let callee = self.values.id(Value::Pure(Returns::Unknown));
                return self.call(call, callee);
            }
            Value::String(text)
                if let Some(changed) = with_case(self.values.str(name), self.values.str(text)) =>
            {
                let changed = self.values.string(&changed);
                return self.add(self.calls.get(call).result, changed);
            }
            // The method's result may be a name.
            Value::String(_) | Value::Template(_) => self.escape(object, site),
            _ => {}
        }
        match self.lookup(object, name) {
            Lookup::Plain(found) => {
                self.watch(found, Constraint::Invoke { call, receiver: object })
            }
            Lookup::In(found) => self
                .watch_for_value(found, Constraint::FoundMethod { call, name, receiver: object }),
            Lookup::Nowhere => {}
        }
    }

    pub(crate) fn found_method(
        &mut self,
        call: CallId,
        name: Symbol,
        receiver: ValueId,
        found: ValueId,
    ) {
        if let Value::Accessor { .. } = self.values.get(found) {
            let read = Read::new(name, self.callees(call, receiver), self.calls.get(call).site);
            return self.found_property(read, receiver, found);
        }
        self.invoke(call, receiver, found);
    }

    pub(crate) fn invoke(&mut self, call: CallId, receiver: ValueId, callee: ValueId) {
        let site = self.calls.get(call).site;
        match self.values.get(callee) {
            Value::Function { frame, function } => {
                if self.is_model(callee) {
                    self.keep_subclass(call, receiver, callee);
                }
                return self.call_function(call, frame, function, Some(receiver));
            }
            Value::Foreign if !self.is_platform_object(receiver) => self.open(receiver, site),
            Value::Unknown
            | Value::Overflow
            | Value::Selected(_)
            | Value::Pure(Returns::Unknown)
                if !self.is_platform_object(receiver) =>
            {
                self.escape(receiver, site)
            }
            _ => {}
        }
        self.call(call, callee);
    }

    /// Models the methods of built-in classes that return an instance of the receiver's subclass.
    pub(crate) fn keep_subclass(&mut self, call: CallId, receiver: ValueId, method: ValueId) {
        const DERIVING: [&str; 16] = [
            "from",
            "fromAsync",
            "of",
            "map",
            "filter",
            "slice",
            "splice",
            "concat",
            "flat",
            "flatMap",
            "resolve",
            "reject",
            "all",
            "then",
            "catch",
            "race",
        ];
        let class = match self.values.get(receiver) {
            Value::Instance { class, .. } => class,
            Value::Function { .. } => receiver,
            _ => return,
        };
        let Value::Function { frame, function } = self.values.get(method) else { return };
        let name = &self.modules.code(self.frames.get(frame).module).function(function).name;
        if !self.is_model(class)
            && name.split_once('.').is_some_and(|(_, name)| DERIVING.contains(&name))
        {
            let (result, site) = (self.calls.get(call).result, self.calls.get(call).site);
            let instance = self.values.id(Value::Instance { class, site: None });
            let (unknown, items) =
                (self.constant_of(Value::Unknown), self.slot(instance, Slot::Unkeyed));
            let construction = self.simple_call(site, &[unknown], result);
            self.enqueue(Constraint::Instantiate(construction), class);
            self.watch(result, Constraint::GetIndex { index: None, to: items });
        }
    }

    /// Whether the value is a module, or a class or object that a model defines.
    fn is_platform_object(&self, value: ValueId) -> bool {
        self.is_model(value) || matches!(self.values.get(value), Value::Module(_)) || {
            let frame = self.frames.at(self.site_of(value));
            frame.is_model && frame.function == ir::MODULE_BODY
        }
    }

    pub(crate) fn instantiate(&mut self, id: CallId, callee: ValueId) {
        let call = self.calls.get(id);
        match self.values.get(callee) {
            Value::Function { frame, function } => {
                let is_context_sensitive = self
                    .modules
                    .code(self.frames.get(frame).module)
                    .function(function)
                    .is_context_sensitive;
                let site = (self.is_model(callee) && is_context_sensitive).then_some(call.site);
                let instance = self.values.id(Value::Instance { class: callee, site });
                self.note_object(instance, call.site);
                // These constructors return a value of their own instead.
                let Builtin { text, sequence, function: evaluator, mapping, .. } =
                    self.objects.builtin;
                if ![text, sequence, evaluator, mapping].contains(&callee) {
                    self.add(call.result, instance);
                }
                let id = self.calls.changed(id, |call| call.receiver = None);
                self.call_function(id, frame, function, Some(instance));
            }
            Value::Bound { function, call: bound } => {
                let call = self.after_bound(bound, id);
                self.enqueue(Constraint::Instantiate(call), function);
            }
            _ => self.call(id, callee),
        }
    }

    pub(crate) fn bind_function(&mut self, id: CallId, function: ValueId) {
        let call = self.calls.get(id);
        match self.values.get(function) {
            Value::Function { .. } => {
                let bound = self.shifted(id, false);
                self.put(call.result, Value::Bound { function, call: bound });
            }
            Value::Bound { .. } if call.has_at_most(1) => self.add(call.result, function),
            Value::Pure(Returns::Scalar | Returns::Text) => self.add(call.result, function),
            // Bound functions of bound functions could nest for ever.
            value
                if value.is_unknown() || matches!(value, Value::Bound { .. } | Value::Pure(_)) =>
            {
                self.escape(function, call.site);
                let unknown =
                    self.values.id(if value == Value::Foreign { value } else { Value::Unknown });
                self.call(id, unknown);
            }
            _ => {}
        }
    }
}

/// Evaluates a change of case, since frameworks name their methods after constants such as `GET`.
fn with_case(method: &str, text: &str) -> Option<String> {
    match method {
        "toLowerCase" => Some(text.to_lowercase()),
        "toUpperCase" => Some(text.to_uppercase()),
        _ => None,
    }
}
