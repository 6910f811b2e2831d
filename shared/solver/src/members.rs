//! Reading and writing members by name.

use ir::{PackageId, Returns, hidden};

use crate::Solver;
use crate::cells::{CellId, Kind, Place, Slot};
use crate::constraints::Constraint;
use crate::frames::SiteId;
use crate::items::TOLD_APART;
use crate::values::{Symbol, Value, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub name: Symbol,
    pub to: CellId,
    pub site: SiteId,
    /// A missing member is asked of `__getattr__`, or of a class's metaclass.
    pub has_fallback: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Write {
    pub name: Symbol,
    pub from: CellId,
    pub site: SiteId,
}

impl Read {
    pub fn new(name: Symbol, to: CellId, site: SiteId) -> Self {
        Self { name, to, site, has_fallback: true }
    }
}

pub fn is_special(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}

impl Solver<'_> {
    pub(crate) fn package_of(&self, value: ValueId) -> PackageId {
        match self.values.get(value) {
            Value::Module(module) => self.modules.package(module),
            Value::Function { frame, .. } => self.frames.get(frame).package,
            Value::Class(site)
            | Value::Instance { site: Some(site), .. }
            | Value::Template(site) => self.package_at(site),
            Value::Instance { class: of, .. }
            | Value::Method { function: of, .. }
            | Value::Members(of) => self.package_of(of),
            _ => ir::PROJECT,
        }
    }

    /// Whether a function or a class is the platform's.
    pub(crate) fn is_model(&self, value: ValueId) -> bool {
        match self.values.get(value) {
            Value::Function { frame, .. } => self.modules.is_model(self.frames.get(frame).module),
            Value::Class(site) => self.modules.is_model(self.frames.at(site).module),
            _ => false,
        }
    }

    pub(crate) fn field(&mut self, object: ValueId, name: Symbol) -> CellId {
        self.slot(object, Slot::Field(name))
    }

    pub(crate) fn field_named(&mut self, object: ValueId, name: &str) -> CellId {
        let name = self.values.symbol(name);
        self.field(object, name)
    }

    /// Makes the cell on first use, with what follows from its kind.
    pub(crate) fn slot(&mut self, object: ValueId, slot: Slot) -> CellId {
        if let Some(cell) = self.cells.find(Place::Of(object, slot)) {
            return cell;
        }
        let is_hidden =
            matches!(slot, Slot::Field(name) if hidden::is_hidden(&self.values.text(name)));
        let is_structure = is_hidden
            || matches!(
                slot,
                Slot::FieldNames
                    | Slot::Matching(_)
                    | Slot::ItemNames
                    | Slot::Later
                    | Slot::Metaclass
            );
        let kind = if is_structure { Kind::Unlimited } else { Kind::Limited };
        let (cell, _) = self.cells.at(Place::Of(object, slot), kind, self.package_of(object));
        let mut part_of = |whole| {
            let whole = self.slot(object, whole);
            self.copy(whole, cell);
        };
        match slot {
            Slot::Index(TOLD_APART..) => part_of(Slot::Tail),
            Slot::Item(_) | Slot::Index(_) | Slot::Tail | Slot::Unkeyed => part_of(Slot::AllItems),
            Slot::Metaclass if self.classes.builtin.is_loaded => {
                self.add(cell, self.classes.builtin.metaclass)
            }
            Slot::Matching(pattern) => {
                let then = self.constraints.id(Constraint::MatchingField { pattern, to: cell });
                self.watch_inherited_names(object, then);
            }
            Slot::Lookup(name) => self.fill_lookup(object, name, cell),
            Slot::Super(name) => self.fill_super(object, name, cell),
            _ => {}
        }
        let listed = match slot {
            Slot::Field(name) if !is_hidden => Some((Slot::FieldNames, name)),
            Slot::Item(name) => Some((Slot::ItemNames, name)),
            _ => None,
        };
        if let Some((list, name)) = listed {
            let (list, name) = (self.slot(object, list), self.values.id(Value::String(name)));
            self.cells.push(list, name);
        }
        cell
    }

    /// The classes in which the special methods of a value that is followed are looked up.
    pub(crate) fn type_of(&mut self, value: ValueId) -> Option<CellId> {
        let class = match self.values.get(value) {
            Value::Instance { class, .. } => class,
            Value::Class(_) => return Some(self.slot(value, Slot::Metaclass)),
            Value::Members(_) => self.classes.builtin.mapping,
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
            Value::Unknown | Value::Foreign | Value::Selected(_) => {
                self.read_on_unknown(read.name);
                self.put(read.to, value.derived().unwrap_or(value));
            }
            Value::Pure(_) => self.put(read.to, Value::Pure(Returns::Unknown)),
            Value::Text | Value::EscapedString | Value::String(_) | Value::Template(_) => {
                self.load_from_text(read, object)
            }
            Value::None
            | Value::False
            | Value::True
            | Value::Omitted
            | Value::Scalar
            | Value::Missing => {}
            _ if hidden::is_hidden(&name) => own(self, object),
            _ if &*name == "__dict__" => self.members(read.to, object),
            Value::Instance { class, .. } if &*name == "__class__" => self.add(read.to, class),
            Value::Instance { class, .. } => {
                if self.collection_kind(object).is_none() {
                    own(self, object);
                }
                self.load_from_class(read, object, class);
            }
            Value::Members(_) => self.load_from_class(read, object, self.classes.builtin.mapping),
            Value::Class(_) if &*name == "__class__" => {
                let metaclass = self.slot(object, Slot::Metaclass);
                self.copy(read.to, metaclass);
            }
            Value::Class(_) => {
                let found = self.slot(object, Slot::Lookup(read.name));
                self.watch(found, Constraint::Found { read, receiver: object, is_instance: false });
            }
            Value::Module(_) => {
                let found = self.slot(object, Slot::Lookup(read.name));
                self.watch(found, Constraint::FoundInModule { read, module: object });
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
            Value::Method { function, .. } => self.apply_later(Constraint::Load(read), function),
        }
    }

    /// A string's method may make a name of it.
    fn load_from_text(&mut self, read: Read, text: ValueId) {
        let found = self.slot(self.classes.builtin.text, Slot::Field(read.name));
        if !self.cells.values(found).is_empty() {
            self.escape(text, self.package_at(read.site));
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
                return self.load_from_class(read, object, self.classes.builtin.function);
            }
            _ => return,
        };
        self.add(read.to, value);
    }

    pub(crate) fn load_from_class(&mut self, read: Read, receiver: ValueId, class: ValueId) {
        match self.values.get(class) {
            Value::Class(_) => {
                let found = self.slot(class, Slot::Lookup(read.name));
                self.watch(found, Constraint::Found { read, receiver, is_instance: true });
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
            (self.slot(class, Slot::Super(read.name)), Read { has_fallback: false, ..read });
        // A class is the receiver of its class methods, and also an instance of its metaclass.
        if is_class {
            self.watch(found, Constraint::Found { read, receiver, is_instance: false });
        }
        if &*self.values.text(read.name) == "__new__" {
            self.watch(found, Constraint::Copy { to: read.to });
        } else {
            self.watch(found, Constraint::Found { read, receiver, is_instance: true });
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
            Value::Missing if read.has_fallback => self.fall_back(read, receiver, is_instance),
            Value::Missing => {}
            value => {
                // It may be a method, which gets the receiver.
                if value.is_unknown() {
                    self.read_on_unknown(read.name);
                    self.escape(receiver, self.package_at(read.site));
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
    }

    pub(crate) fn store(&mut self, write: Write, object: ValueId) {
        let package = self.package_at(write.site);
        match self.values.get(object) {
            value @ (Value::Unknown | Value::Selected(_) | Value::Pure(_) | Value::Foreign) => {
                self.write_on_unknown(write.name);
                return self.give_away(write.from, value, package);
            }
            Value::Module(module) if self.modules.is_model(module) => {
                return self.give_away(write.from, Value::Foreign, package);
            }
            Value::Module(_) if self.cells.kind(write.from) != Kind::Constant => {
                // A guard may test it.
                let field = self.field(object, write.name);
                self.put(field, Value::Scalar);
            }
            Value::Instance { class, .. } if self.collection_kind(object).is_none() => {
                let member = self.slot(class, Slot::Lookup(write.name));
                self.watch(member, Constraint::Setter { write, receiver: object });
                let hook = self.values.symbol("__setattr__");
                let hooks = self.slot(class, Slot::Lookup(hook));
                self.watch(hooks, Constraint::StoreHook { write, receiver: object });
            }
            Value::Class(_) if self.is_model(object) => {
                return self.give_away(write.from, Value::Foreign, package);
            }
            Value::Module(_) | Value::Class(_) | Value::Function { .. } => {}
            _ => return,
        }
        let field = self.field(object, write.name);
        self.copy(field, write.from);
    }

    /// The values go to an object that is not followed. The platform may use any of their members.
    pub(crate) fn give_away(&mut self, from: CellId, object: Value, package: PackageId) {
        let constraint = match object {
            Value::Foreign => Constraint::Open { package },
            _ => Constraint::Copy { to: self.escaping(package) },
        };
        self.watch(from, constraint);
    }

    pub(crate) fn call_setter(&mut self, write: Write, receiver: ValueId, member: ValueId) {
        match self.values.get(member) {
            Value::Instance { .. } if self.collection_kind(member).is_none() => {
                let (arguments, result) = ([self.constant(receiver), write.from], self.unused());
                let call = self.simple_call(write.site, &arguments, result);
                self.call_special(call, "__set__", member);
            }
            value if value.is_unknown() => {
                let package = self.package_at(write.site);
                self.escape(receiver, package);
                self.give_away(write.from, Value::Unknown, package);
            }
            _ => {}
        }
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
                self.use_strings_as_members();
                self.put(to, Value::Unknown);
            }
            _ => {}
        }
    }
}
