//! Reads and writes Python members by name.

use ir::{Returns, hidden};

use super::is_special;
use crate::Solver;
use crate::cells::{CellId, Kind, Slot};
use crate::constraints::Constraint;
use crate::objects::{Read, Write};
use crate::unknown::Use;
use crate::values::{Value, ValueId, known};

impl Solver<'_> {
    /// The cell of the classes in which a tracked value's special methods are looked up.
    pub(crate) fn type_of(&mut self, value: ValueId) -> Option<CellId> {
        let class = match self.values.get(value) {
            Value::Instance { class, .. } => class,
            Value::Class(_) => return Some(self.slot(value, Slot::Metaclass)),
            Value::Members(_) => self.objects.builtin.mapping,
            _ => return None,
        };
        Some(self.constant(class))
    }

    pub(crate) fn load(&mut self, read: Read, object: ValueId) {
        let (value, name) = (self.values.get(object), self.values.text(read.name));
        let own = |solver: &mut Self, object| {
            let field = solver.field(object, read.name);
            solver.copy(read.to, field);
        };
        match value {
            Value::Unknown | Value::Overflow | Value::Foreign | Value::Selected(_) => {
                self.read_on_unknown(read.name, read.site);
                self.put(read.to, value.derived().unwrap_or(value));
            }
            Value::Pure(_) => self.put(read.to, Value::Pure(Returns::Unknown)),
            Value::Text
            | Value::Key(_)
            | Value::EscapedString
            | Value::String(_)
            | Value::Template(_) => self.load_from_text(read, object),
            Value::None
            | Value::False
            | Value::True
            | Value::Omitted
            | Value::Scalar
            | Value::Varying
            | Value::Missing
            | Value::AnyMember { .. }
            | Value::Inheritors(_)
            | Value::Opaque { .. }
            | Value::Prototype(_)
            | Value::Bound { .. }
            | Value::Accessor { .. } => {}
            _ if hidden::is_hidden(&name) => own(self, object),
            _ if &*name == "__dict__" => self.members(read.to, object),
            Value::Instance { class, .. } if &*name == "__class__" => self.add(read.to, class),
            Value::Instance { class, .. } => {
                if self.collection_kind(object).is_none() {
                    own(self, object);
                }
                match self.objects.replaced.contains(&(object, read.name)) {
                    true => {
                        let class = self.constant(class);
                        self.watch_in_second_phase(
                            class,
                            Constraint::LoadFromClass { read, receiver: object },
                        );
                    }
                    false => self.load_from_class(read, object, class),
                }
            }
            Value::Members(_) => self.load_from_class(read, object, self.objects.builtin.mapping),
            Value::Class(_) if &*name == "__class__" => {
                let metaclass = self.slot(object, Slot::Metaclass);
                self.copy(read.to, metaclass);
            }
            Value::Class(_) => {
                let found = self.slot(object, Slot::Lookup(read.name));
                self.watch_for_value(
                    found,
                    Constraint::Found { read, receiver: object, is_instance: false },
                );
            }
            Value::Module(_) => {
                let found = self.slot(object, Slot::Lookup(read.name));
                self.watch_for_value(found, Constraint::FoundInModule { read, module: object });
            }
            Value::Function { frame, function } => {
                own(self, object);
                self.load_from_function(read, object, frame, function);
            }
            Value::Method { function, .. } if &*name == "__func__" => self.add(read.to, function),
            Value::Method { .. } if &*name == "__call__" => self.add(read.to, object),
            Value::Method { function, receiver } if &*name == "__self__" => match receiver {
                Some(receiver) => self.add(read.to, receiver),
                None => {
                    let receivers = self.slot(function, Slot::Receiver);
                    self.copy(read.to, receivers);
                }
            },
            Value::Method { function, .. } => self.enqueue(Constraint::Read(read), function),
        }
    }

    /// Reads a string's method. The method may turn the string into a name, so the string escapes.
    fn load_from_text(&mut self, read: Read, text: ValueId) {
        let found = self.slot(self.objects.builtin.text, Slot::Field(read.name));
        if !self.cells.values(found).is_empty() {
            self.escape(text, read.site);
            self.copy(read.to, found);
        }
    }

    fn load_from_function(
        &mut self,
        read: Read,
        object: ValueId,
        frame: u32,
        function: ir::FunctionId,
    ) {
        let module = self.frames.get(frame).module;
        let value = match &*self.values.text(read.name) {
            "__name__" => {
                let name = &self.modules.code(module).function(function).name;
                self.values.string(name.rsplit('.').next().unwrap_or(name))
            }
            "__module__" => self.values.string(self.modules.name(module)),
            "__defaults__" | "__kwdefaults__" => {
                let code = self.modules.code(module).clone();
                let all = self.collection(ir::Collection::Sequence, read.site);
                for default in code.function(function).parameters.iter().filter_map(|it| it.default)
                {
                    let (to, from) = (self.slot(all, Slot::Unkeyed), self.variable(frame, default));
                    self.copy(to, from);
                }
                all
            }
            "__globals__" => {
                let module = self.values.id(Value::Module(module));
                self.values.id(Value::Members(module))
            }
            name if is_special(name) => {
                return self.load_from_class(read, object, self.objects.builtin.function);
            }
            _ => return,
        };
        self.add(read.to, value);
    }

    pub(crate) fn load_from_class(&mut self, read: Read, receiver: ValueId, class: ValueId) {
        match self.values.get(class) {
            Value::Class(_) => {
                let found = self.slot(class, Slot::Lookup(read.name));
                self.watch_for_value(
                    found,
                    Constraint::Found { read, receiver, is_instance: true },
                );
            }
            value if value.is_unknown() => self.found(read, receiver, true, class),
            _ => {}
        }
    }

    pub(crate) fn load_super(&mut self, read: Read, class: ValueId, receiver: ValueId) {
        let is_class = matches!(self.values.get(receiver), Value::Class(_));
        if self.values.get(class).is_unknown() {
            return self.found(read, receiver, true, class);
        }
        let (found, read) =
            (self.slot(class, Slot::Super(read.name)), Read { runs_hooks: false, ..read });
        // A class is the receiver of its class methods, and also an instance of its metaclass.
        if is_class {
            self.watch_for_value(found, Constraint::Found { read, receiver, is_instance: false });
        }
        if &*self.values.text(read.name) == "__new__" {
            self.watch(found, Constraint::Copy { to: read.to });
        } else {
            self.watch_for_value(found, Constraint::Found { read, receiver, is_instance: true });
        }
    }

    pub(crate) fn found(
        &mut self,
        read: Read,
        receiver: ValueId,
        is_instance: bool,
        member: ValueId,
    ) {
        match self.values.get(member) {
            Value::Function { .. } if is_instance => self.bind(member, receiver, read.to),
            Value::Instance { class, .. } if self.collection_kind(member).is_none() => {
                let (instance, owner) = match is_instance {
                    true => (self.constant(receiver), self.type_of(receiver)),
                    false => (self.constant_of(Value::None), Some(self.constant(receiver))),
                };
                let owner = owner.unwrap_or_else(|| self.constant_of(Value::Unknown));
                let (name, to) = (self.values.symbol("__get__"), read.to);
                let getters = self.slot(class, Slot::Lookup(name));
                self.if_missing(getters, Constraint::Copy { to }, member);
                let call = self.simple_call(read.site, &[instance, owner], to);
                self.watch(getters, Constraint::Getter { call, descriptor: member });
            }
            Value::Missing if read.runs_hooks => self.fall_back(read, receiver, is_instance),
            Value::Missing => {}
            // The platform keeps no list of subclasses.
            Value::Foreign if self.values.str(read.name) == "__init_subclass__" => {}
            value => {
                // An unknown member may be a method, which receives the receiver.
                if value.is_unknown() {
                    self.read_on_unknown(read.name, read.site);
                    self.escape(receiver, read.site);
                }
                self.add(read.to, member);
            }
        }
    }

    pub(crate) fn call_getter(&mut self, call: u32, descriptor: ValueId, getter: ValueId) {
        match self.values.get(getter) {
            Value::Missing => {}
            Value::Function { .. } => self.call_special(call, "__get__", descriptor),
            _ => {
                self.add(self.calls.get(call).result, descriptor);
                self.call_special(call, "__get__", descriptor);
            }
        }
    }

    fn fall_back(&mut self, read: Read, receiver: ValueId, is_instance: bool) {
        if !is_instance {
            let metaclass = self.slot(receiver, Slot::Metaclass);
            return self.watch(metaclass, Constraint::LoadFromClass { read, receiver });
        }
        if is_special(&self.values.text(read.name)) {
            self.put(read.to, Value::Text);
        }
        if self.collection_kind(receiver).is_none() {
            let name = self.constant_of(Value::String(read.name));
            let (call, hook) =
                (self.simple_call(read.site, &[name], read.to), self.values.symbol("__getattr__"));
            self.special(call, hook, ir::Special::IfDefined, receiver);
        }
    }

    pub(crate) fn found_in_module(&mut self, read: Read, module: ValueId, member: ValueId) {
        if self.values.get(member) != Value::Missing {
            return self.add(read.to, member);
        }
        let (hook, name) =
            (self.field_named(module, "__getattr__"), self.constant_of(Value::String(read.name)));
        let call = self.simple_call(read.site, &[name], read.to);
        self.watch(hook, Constraint::Call(call));
        if read.runs_hooks && !is_special(self.values.str(read.name)) {
            self.watch_in_second_phase(hook, Constraint::LazyMember { read, module });
        }
    }

    pub(crate) fn store(&mut self, write: Write, object: ValueId) {
        let site = write.site;
        match self.values.get(object) {
            value @ (Value::Unknown
            | Value::Overflow
            | Value::Selected(_)
            | Value::Pure(_)
            | Value::Foreign) => {
                self.use_on_unknown(Use::Write, write.name, write.site);
                return self.escape_into(write.from, value, site);
            }
            Value::Module(module) if self.is_model_module(module) => {
                return self.escape_into(write.from, Value::Foreign, site);
            }
            Value::Module(_) if self.cells.kind(write.from) != Kind::Constant => {
                // A guard may test the variable.
                let field = self.field(object, write.name);
                self.put(field, Value::Varying);
            }
            Value::Instance { class, .. } if self.collection_kind(object).is_none() => {
                let frame = self.frames.at(write.site);
                if frame.package == ir::PROJECT
                    && frame.function == ir::MODULE_BODY
                    && self.package_of(class) != ir::PROJECT
                {
                    self.objects.replaced.insert((object, write.name));
                }
                self.await_setter(write, object);
                let stores =
                    self.objects.hooked_stores.entry(class).or_insert_with(|| Some(Vec::new()));
                match stores {
                    Some(stores) => {
                        stores.push((write, object));
                        let hooks = self.slot(class, Slot::Lookup(known::SET_ATTRIBUTE));
                        self.watch(hooks, Constraint::HasStoreHook { class });
                    }
                    None => self.watch_store_hooks(write, object, class),
                }
            }
            Value::Class(_) if self.is_model(object) => {
                return self.escape_into(write.from, Value::Foreign, site);
            }
            Value::Module(_) | Value::Class(_) | Value::Function { .. } => {}
            _ => return,
        }
        let field = self.field(object, write.name);
        self.copy(field, write.from);
    }

    pub(crate) fn call_setter(&mut self, write: Write, receiver: ValueId, member: ValueId) {
        match self.values.get(member) {
            Value::Instance { .. } if self.collection_kind(member).is_none() => {
                let (arguments, result) = ([self.constant(receiver), write.from], self.unused());
                let call = self.simple_call(write.site, &arguments, result);
                self.call_special(call, "__set__", member);
            }
            value if value.is_unknown() => {
                let site = write.site;
                self.escape(receiver, site);
                self.escape_into(write.from, Value::Unknown, site);
            }
            _ => {}
        }
    }

    pub(crate) fn note_store_hook(&mut self, class: ValueId, hook: ValueId) {
        if matches!(self.values.get(hook), Value::Function { .. }) && !self.is_model(hook) {
            let stores = self.objects.hooked_stores.insert(class, None).flatten();
            stores
                .into_iter()
                .flatten()
                .for_each(|(write, object)| self.watch_store_hooks(write, object, class));
        }
    }

    pub(crate) fn watch_store_hooks(&mut self, write: Write, receiver: ValueId, class: ValueId) {
        let hooks = self.slot(class, Slot::Lookup(known::SET_ATTRIBUTE));
        self.watch(hooks, Constraint::StoreHook { write, receiver });
    }

    pub(crate) fn call_store_hook(&mut self, write: Write, receiver: ValueId, hook: ValueId) {
        if matches!(self.values.get(hook), Value::Function { .. }) && !self.is_model(hook) {
            let arguments =
                [self.constant(receiver), self.constant_of(Value::String(write.name)), write.from];
            let result = self.unused();
            let call = self.simple_call(write.site, &arguments, result);
            self.call(call, hook);
        }
    }

    pub(crate) fn members(&mut self, to: CellId, object: ValueId) {
        match self.values.get(object) {
            Value::Module(_)
            | Value::Class(_)
            | Value::Instance { .. }
            | Value::Function { .. } => {
                self.put(to, Value::Members(object));
            }
            value if value.is_unknown() => {
                self.read_on_unknown(known::ANY, self.cells.site(to));
                self.put(to, Value::Unknown);
            }
            _ => {}
        }
    }
}
