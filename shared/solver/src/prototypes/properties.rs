//! Reads and writes JavaScript properties.

use ir::{Accessor, Listing, ModuleId, Returns, WILDCARD, hidden, is_unconstrained};

use crate::Solver;
use crate::cells::{CellId, Slot};
use crate::constraints::{Constraint, ConstraintId};
use crate::escape::Selectable;
use crate::frames::SiteId;
use crate::items::TRACKED_POSITIONS;
use crate::objects::{Builtin, Read, Write};
use crate::unknown::Use;
use crate::values::{AccessorKind, Symbol, Value, ValueId, known};

/// Where a property is found.
pub enum Lookup {
    /// A cell that holds no accessors, as in a model.
    Plain(CellId),
    In(CellId),
    Nowhere,
}

impl Solver<'_> {
    /// Finds the built-in constructors, which the model's own literals need before it has run.
    pub(crate) fn find_constructors(&mut self, module: ModuleId, global: ValueId) {
        let (frame, code) = (self.modules.frame(module), self.modules.code(module).clone());
        let mut class = |name: &str| {
            let position =
                code.functions.iter().position(|it| it.name == format!("{name}.constructor"));
            let function = position.expect("the built-in model defines this class") as u32;
            self.values.id(Value::Function { frame, function })
        };
        self.objects.builtin = Builtin {
            is_loaded: true,
            object: class("Object"),
            sequence: class("Array"),
            function: class("Function"),
            text: class("String"),
            promise: class("Promise"),
            // These two are placeholders: no JavaScript value is a mapping or has a metaclass.
            mapping: class("Symbol"),
            metaclass: class("Function"),
            global,
        };
        let bases = self.bases(global);
        self.put(bases, Value::Foreign);
        // A page can use any global variable.
        self.escape(global, self.site_of(global));
        self.objects.is_loading_builtins = true;
        self.propagate();
        self.objects.is_loading_builtins = false;
    }

    fn prototype(&mut self, function: ValueId) -> ValueId {
        self.values.id(Value::Prototype(function))
    }

    /// Adds the value that a property has before anything is stored in it.
    pub(crate) fn fill_property(&mut self, object: ValueId, name: Symbol, cell: CellId) {
        let builtin = &self.objects.builtin;
        let class = match (name, self.values.get(object)) {
            (known::PROTOTYPE, Value::Function { .. }) => object,
            (known::CONSTRUCTOR, Value::Prototype(function)) => return self.add(cell, function),
            (known::BASES, Value::Function { .. }) => builtin.function,
            (known::BASES, Value::Prototype(function)) if function != builtin.object => {
                builtin.object
            }
            (known::BASES, Value::Instance { class, .. }) => {
                let prototypes = self.field(class, known::PROTOTYPE);
                return self.copy(cell, prototypes);
            }
            _ => return,
        };
        self.put(cell, Value::Prototype(class));
    }

    pub(crate) fn lookup(&mut self, object: ValueId, name: Symbol) -> Lookup {
        let Builtin { text, sequence, function, .. } = self.objects.builtin;
        let holder = match self.values.get(object) {
            value if value.is_text() => self.prototype(text),
            Value::Scalar | Value::True | Value::False => self.prototype(text),
            Value::Bound { .. } => self.prototype(function),
            value if !value.has_fields() => return Lookup::Nowhere,
            _ if hidden::is_hidden(self.values.str(name)) => {
                return Lookup::Plain(self.field(object, name));
            }
            Value::Instance { class, .. } if class == sequence => {
                let prototype = self.prototype(class);
                if self.is_declared(prototype, name) { prototype } else { object }
            }
            Value::Function { .. } if name == known::PROTOTYPE => {
                return Lookup::Plain(self.field(object, name));
            }
            Value::Function { .. } if self.is_model(object) && !self.is_declared(object, name) => {
                // A member that the model leaves out is foreign.
                let prototype = self.prototype(function);
                let is_class = self.is_declared(object, known::PROTOTYPE);
                if is_class && !self.is_declared(prototype, name) {
                    let field = self.field(object, name);
                    self.put(field, Value::Foreign);
                }
                object
            }
            _ => object,
        };
        match self.is_declared(holder, name) {
            true if self.is_model(holder) => Lookup::Plain(self.field(holder, name)),
            true => Lookup::In(self.field(holder, name)),
            false => Lookup::In(self.slot(holder, Slot::Lookup(name))),
        }
    }

    pub(crate) fn get_property(&mut self, read: Read, object: ValueId) {
        match self.values.get(object) {
            value if value.is_unknown() => {
                self.read_on_unknown(read.name, read.site);
                self.put(read.to, value.derived().unwrap_or(value));
            }
            Value::Pure(_) if [known::CALL, known::APPLY].contains(&read.name) => {
                self.add(read.to, object)
            }
            Value::Pure(_) => self.put(read.to, Value::Pure(Returns::Unknown)),
            _ => match self.lookup(object, read.name) {
                Lookup::In(found) if read.runs_hooks => {
                    self.watch_for_value(found, Constraint::Property { read, receiver: object });
                }
                Lookup::In(found) | Lookup::Plain(found) => self.copy(read.to, found),
                Lookup::Nowhere => {}
            },
        }
    }

    pub(crate) fn found_property(&mut self, read: Read, receiver: ValueId, found: ValueId) {
        let Value::Accessor { function, kind } = self.values.get(found) else {
            return self.add(read.to, found);
        };
        let result = match kind {
            AccessorKind::Setter => return,
            AccessorKind::ListedGetter if read.name != known::ANY => {
                let result = self.derived(read.to, read.name, read.site);
                self.watch(result, Constraint::Narrow(read));
                result
            }
            _ => read.to,
        };
        let call = self.simple_call(read.site, &[], result);
        self.enqueue(Constraint::Invoke { call, receiver }, function);
    }

    /// A getter that was stored under each name of a listing returns the member of the name that is
    /// read.
    pub(crate) fn narrow(&mut self, read: Read, result: ValueId) {
        match self.values.get(result) {
            Value::AnyMember { object, .. } => self.get_property(read, object),
            _ => self.add(read.to, result),
        }
    }

    pub(crate) fn set_property(&mut self, write: Write, object: ValueId) {
        let value = self.values.get(object);
        if value.is_unknown() || matches!(value, Value::Pure(_) | Value::Bound { .. }) {
            self.use_on_unknown(Use::Write, write.name, write.site);
            return self.escape_into(write.from, value, write.site);
        } else if !value.has_fields() {
            return;
        }
        let is_platform =
            self.is_model(object) || matches!(value, Value::Module(id) if self.is_model_module(id));
        if is_platform
            && self.is_declared(object, write.name)
            && !self.frames.at(write.site).is_model
        {
            // A polyfill is assumed to do what the model does.
            return self.escape_into(write.from, Value::Unknown, write.site);
        }
        let field = self.field(object, write.name);
        self.copy(field, write.from);
        self.await_setter(write, object);
    }

    pub(crate) fn run_setter(&mut self, write: Write, receiver: ValueId, found: ValueId) {
        if self.values.get(found) == Value::Overflow {
            self.escape(receiver, write.site);
            self.escape_into(write.from, Value::Unknown, write.site);
        } else if let Value::Accessor { function, kind: AccessorKind::Setter } =
            self.values.get(found)
        {
            let result = self.unused();
            let call = self.simple_call(write.site, &[write.from], result);
            self.enqueue(Constraint::Invoke { call, receiver }, function);
        }
    }

    pub(crate) fn make_accessor(&mut self, to: CellId, kind: Accessor, function: ValueId) {
        let kind =
            if kind == Accessor::Getter { AccessorKind::Getter } else { AccessorKind::Setter };
        match self.values.get(function) {
            Value::Function { .. } | Value::Bound { .. } | Value::AnyMember { .. } => {
                self.put(to, Value::Accessor { function, kind });
            }
            value if value.is_unknown() => self.add(to, function),
            _ => {}
        }
    }

    /// Reads an item. With no index, reads any item.
    pub(crate) fn get_index(&mut self, index: Option<u32>, to: CellId, object: ValueId) {
        let value = self.values.get(object);
        match index {
            _ if !value.has_fields() => value.derived().into_iter().for_each(|it| self.put(to, it)),
            Some(index) => {
                let position =
                    if index < TRACKED_POSITIONS { Slot::Index(index) } else { Slot::Tail };
                self.read_slots(object, &[position, Slot::Unkeyed], to);
            }
            None => self.read_slots(object, &[Slot::AllItems], to),
        }
    }

    pub(crate) fn set_index(
        &mut self,
        index: Option<u32>,
        from: CellId,
        site: SiteId,
        object: ValueId,
    ) {
        let value = self.values.get(object);
        if value.has_fields() {
            let slot =
                index.map_or(Slot::Unkeyed, |index| Slot::Index(index.min(TRACKED_POSITIONS)));
            self.write_slot(object, slot, from);
        } else if value.is_unknown() || matches!(value, Value::Pure(_)) {
            self.escape_into(from, Value::Unknown, site);
        }
    }

    pub(crate) fn access_property(&mut self, object: ValueId, access: ConstraintId, key: ValueId) {
        let access = self.constraints.get(access);
        let (name, listing) = match (self.values.get(key), access) {
            (Value::String(name), _) => (name, Listing::None),
            (Value::Key(listing), _) => (known::ANY, listing),
            (_, Constraint::Read(read)) => return self.get_index(None, read.to, object),
            (_, Constraint::Write(write)) => {
                return self.set_index(None, write.from, write.site, object);
            }
            (_, Constraint::Method { call, .. }) => {
                let callees = self.callees(call, object);
                return self.get_index(None, callees, object);
            }
            _ => return,
        };
        let is_exact = !self.values.str(name).contains(WILDCARD);
        match access {
            Constraint::Read(read) if is_exact => self.get_property(Read { name, ..read }, object),
            Constraint::Write(write) if is_exact => {
                self.set_property(Write { name, ..write }, object)
            }
            Constraint::Method { call, .. } if is_exact => self.call_method(call, name, object),
            Constraint::Read(read) => self.get_matching(Read { name, ..read }, listing, object),
            Constraint::Write(write) => self.set_matching(Write { name, ..write }, key, object),
            Constraint::Method { call, .. } => {
                let site = self.calls.get(call).site;
                if self.values.get(object).is_unknown() {
                    self.use_on_unknown(Use::Call, name, site);
                    if name != known::ESCAPED && is_unconstrained(self.values.str(name)) {
                        self.open_escaped_at(site, Selectable::Everything);
                    }
                    return self.call(call, object);
                }
                let callees = self.callees(call, object);
                self.get_matching(Read::new(name, callees, site), listing, object);
            }
            _ => {}
        }
    }

    /// Reads by a name that is a pattern.
    fn get_matching(&mut self, read: Read, listing: Listing, object: ValueId) {
        let value = self.values.get(object);
        if value.is_unknown() {
            return self.select_on_unknown(read, value);
        } else if let Value::Pure(_) = value {
            return self.put(read.to, Value::Pure(Returns::Unknown));
        } else if !value.has_fields() {
            return value.derived().into_iter().for_each(|it| self.put(read.to, it));
        }
        let items = self.slot(object, Slot::AllItems);
        if self.collection_kind(object).is_some() {
            self.copy(read.to, items);
        } else {
            let any = Read { name: known::ANY, ..read };
            self.watch_for_value(items, Constraint::Property { read: any, receiver: object });
        }
        if matches!(value, Value::Module(_)) || self.is_model(object) {
            // Listing a model's members would miss those that it leaves out.
            self.put(read.to, Value::Pure(Returns::Unknown));
        } else if !is_unconstrained(self.values.str(read.name)) {
            let (names, access) = (
                self.slot(object, Slot::Matching(read.name)),
                self.constraints.id(Constraint::Read(read)),
            );
            self.watch_matches(names, object, access, read.site);
        } else if self.collection_kind(object).is_some() {
            let members = self.slot(object, Slot::AnyMember(Listing::Own));
            self.copy(read.to, members);
        } else {
            self.select_any(object, listing, read);
            if matches!(value, Value::Instance { .. })
                && self.package_at(read.site) != self.package_of(object)
            {
                let (bases, access) =
                    (self.bases(object), self.constraints.id(Constraint::Read(read)));
                self.watch_in_second_phase(bases, Constraint::IfUnlisted { object, access });
            }
        }
    }

    /// Writes by a name that is a pattern.
    fn set_matching(&mut self, write: Write, key: ValueId, object: ValueId) {
        let value = self.values.get(object);
        if value.is_unknown() {
            self.use_on_unknown(Use::Write, write.name, write.site);
        }
        if !value.has_fields() || self.is_model(object) || matches!(value, Value::Module(_)) {
            if value.has_fields() || value.is_unknown() || matches!(value, Value::Pure(_)) {
                self.escape_into(write.from, Value::Unknown, write.site);
            }
        } else if let Value::Key(_) = self.values.get(key) {
            self.watch(write.from, Constraint::StoreListed { object });
        } else if is_unconstrained(self.values.str(write.name)) {
            self.write_slot(object, Slot::AnyField, write.from);
        } else {
            self.write_slot(object, Slot::Unkeyed, write.from);
            let (names, access) =
                (self.slot(object, Slot::UsedNames), self.constraints.id(Constraint::Write(write)));
            self.watch(names, Constraint::IfMatching { pattern: write.name, object, access });
        }
    }
}
