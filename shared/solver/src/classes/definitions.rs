//! Classes: their definition, their bases and metaclasses, and their instances.

use ir::{Collection, Returns, hidden};

use super::is_special;
use crate::Solver;
use crate::calls::CallId;
use crate::cells::{CellId, Slot};
use crate::constraints::Constraint;
use crate::frames::SiteId;
use crate::graph::Link;
use crate::inheritors::{Group, Inheritors};
use crate::objects::{Builtin, Read};
use crate::values::{Symbol, Value, ValueId, known};

/// The special methods that run only for a construct in the source, or when the object escapes.
const EXPLICIT: [&str; 13] = [
    "__init__",
    "__new__",
    "__call__",
    "__get__",
    "__set__",
    "__getattr__",
    "__setattr__",
    "__setitem__",
    "__enter__",
    "__exit__",
    "__aenter__",
    "__aexit__",
    "__init_subclass__",
];

impl Solver<'_> {
    pub(crate) fn define_class(&mut self, site: SiteId, class: &ir::Class, to: CellId) {
        let (frame, id) = (self.frames.site(site).frame, self.values.id(Value::Class(site)));
        for name in &class.declared {
            let name = self.symbol_in(frame, *name);
            self.objects.declared.insert((id, name));
        }
        for (name, from) in &class.members {
            let (name, from) = (self.symbol_in(frame, *name), self.variable(frame, *from));
            let field = self.field(id, name);
            self.copy(field, from);
        }
        let module = self.values.symbol(self.modules.name(self.frames.get(frame).module));
        for (member, text) in
            [("__name__", self.symbol_in(frame, class.name)), ("__module__", module)]
        {
            let member = self.values.symbol(member);
            self.objects.declared.insert((id, member));
            let field = self.field(id, member);
            self.put(field, Value::String(text));
        }
        self.add(to, id);

        let bases = self.field_named(id, hidden::BASES);
        let listed: Vec<CellId> =
            class.bases.iter().map(|base| self.variable(frame, *base)).collect();
        for (position, base) in listed.iter().enumerate() {
            self.copy(bases, *base);
            listed[position + 1..]
                .iter()
                .for_each(|&later| self.watch(*base, Constraint::PrecedeInMro { later }));
        }
        if listed.is_empty() {
            let Builtin { is_loaded, object, .. } = self.objects.builtin;
            if is_loaded { self.add(bases, object) } else { self.put(bases, Value::Missing) }
        }
        if self.is_model(id) {
            return;
        }
        let metaclass = self.slot(id, Slot::Metaclass);
        if let Some(named) = class.metaclass {
            let named = self.variable(frame, named);
            self.copy(metaclass, named);
            self.watch(named, Constraint::ForeignMetaclass { class: id });
        }
        self.watch(bases, Constraint::Base { class: id });
        self.watch(metaclass, Constraint::Metaclass { class: id });
        let (made, unused) = (self.step(site, 1), self.unused());
        self.watch(made, Constraint::UnlessClass { to });

        let (hook, name) = (self.step(site, 2), self.values.symbol("__init_subclass__"));
        let (read, found) = (
            Read { runs_hooks: false, ..Read::new(name, hook, site) },
            self.slot(id, Slot::Super(name)),
        );
        self.watch(found, Constraint::Found { read, receiver: id, is_instance: false });
        let call = self.call_at(site, &class.keywords, unused, false);
        self.watch(hook, Constraint::Call(call));
        if !class.keywords.is_empty() {
            // A metaclass receives the keywords too.
            let unknown = self.values.id(Value::Unknown);
            self.call(call, unknown);
        }
    }

    pub(crate) fn add_base(&mut self, class: ValueId, base: ValueId) {
        let (site, metaclass) = (self.site_of(class), self.slot(class, Slot::Metaclass));
        match self.values.get(base) {
            Value::Class(_) if self.is_model(base) => {}
            Value::Class(_) => {
                let (subclasses, inherited) =
                    (self.field_named(base, hidden::SUBCLASSES), self.slot(base, Slot::Metaclass));
                self.add(subclasses, class);
                self.copy(metaclass, inherited);
                let later = self.slot(class, Slot::NextInMro);
                self.precede_in_mro(later, base);
            }
            Value::Foreign | Value::Pure(Returns::Unknown) => self.put(metaclass, Value::Foreign),
            Value::Unknown | Value::Overflow | Value::Selected(_) => {
                self.put(metaclass, Value::Unknown)
            }
            // Such an object chooses the real bases through `__mro_entries__`.
            Value::Instance { .. } | Value::Function { .. }
                if self.collection_kind(base).is_none() =>
            {
                self.escape(base, site);
                let bases = self.field_named(class, hidden::BASES);
                self.put(bases, Value::Unknown);
            }
            _ => {}
        }
    }

    /// Opens a class and each of its subclasses, because an untracked metaclass receives them.
    pub(crate) fn open_hierarchy(&mut self, class: ValueId) {
        self.open(class, self.site_of(class));
        let subclasses = self.field(class, known::SUBCLASSES);
        self.watch(subclasses, Constraint::OpenHierarchy);
    }

    pub(crate) fn precede_in_mro(&mut self, later: CellId, base: ValueId) {
        if matches!(self.values.get(base), Value::Class(_)) && !self.is_model(base) {
            let to = self.slot(base, Slot::NextInMro);
            self.copy(to, later);
        }
    }

    pub(crate) fn run_metaclass(&mut self, class: ValueId, metaclass: ValueId) {
        let Value::Class(site) = self.values.get(class) else { return };
        let members = self.values.id(Value::Members(class));
        match self.values.get(metaclass) {
            Value::Class(_) if self.is_model(metaclass) => {}
            // An untracked framework may find the subclasses of its own base classes.
            Value::Foreign if self.package_at(site) == ir::PROJECT => self.open(class, site),
            Value::Foreign => {}
            Value::Class(_) => {
                let (bases, listed) = (
                    self.collection(Collection::Sequence, site),
                    self.field_named(class, hidden::BASES),
                );
                let items = self.slot(bases, Slot::Unkeyed);
                self.copy(items, listed);
                let name = self.field_named(class, "__name__");
                let unknown = self.constant_of(Value::Unknown);
                let (arguments, made) =
                    ([name, self.constant(bases), self.constant(members)], self.step(site, 1));
                let call = self.simple_call(site, &arguments, made);
                let call = self.calls.changed(call, |call| call.spread(unknown));
                self.call_constructors(call, metaclass, class);
                let inheritors = self.constant(class);
                self.join_holder(inheritors, Group::Constructed, site, metaclass);
            }
            Value::None | Value::Scalar | Value::Missing => {}
            _ => {
                self.escape(metaclass, site);
                self.escape(class, site);
                self.escape(members, site);
            }
        }
    }

    pub(crate) fn class_of(&mut self, bases: CellId, to: CellId, site: SiteId, members: ValueId) {
        if let Value::Members(class) = self.values.get(members)
            && let Value::Class(_) = self.values.get(class)
        {
            return self.add(to, class);
        }
        self.escape(members, site);
        self.escape_into(bases, Value::Unknown, site);
        self.put(to, Value::Unknown);
    }

    pub(crate) fn fill_super(&mut self, class: ValueId, name: Symbol, to: CellId) {
        for others in [self.field_named(class, hidden::BASES), self.slot(class, Slot::NextInMro)] {
            self.watch(others, Constraint::Inherit { name, to });
        }
    }

    pub(crate) fn instance(
        &mut self,
        class: ValueId,
        allocated_at: Option<SiteId>,
        site: SiteId,
    ) -> ValueId {
        let instance = self.values.id(Value::Instance { class, site: allocated_at });
        if !self.is_model(class) && self.objects.instances.insert(instance) {
            self.note_instance(class, site, Link::Implicit);
            self.join(instance, Group::Constructed, site);
            let metaclass = self.slot(class, Slot::Metaclass);
            self.watch(metaclass, Constraint::OpenIfForeign { instance });
        }
        instance
    }

    pub(crate) fn allocate(&mut self, to: CellId, site: SiteId, class: ValueId) {
        match self.values.get(class) {
            Value::Class(_) => {
                let instance = self.instance(class, self.is_model(class).then_some(site), site);
                self.add(to, instance);
            }
            Value::Function { .. } if self.has_prototypes() => {
                self.put(to, Value::Instance { class, site: Some(site) })
            }
            value if value.is_unknown() => self.put(to, Value::Unknown),
            _ => {}
        }
    }

    pub(crate) fn construct(&mut self, id: CallId, class: ValueId) {
        let call = self.calls.get(id);
        let has_site = call.is_decorator || self.is_model(class);
        let instance = self.instance(class, has_site.then_some(call.site), call.site);
        self.add(call.result, instance);
        self.note_instance(class, call.site, call.link);
        self.call_constructors(id, class, instance);
        if !self.is_model(class) {
            let (first, metaclass) = (self.constant(class), self.slot(class, Slot::Metaclass));
            let call = self.with_receiver(id, first);
            self.watch(metaclass, Constraint::CallMetaclass(call));
        }
    }

    pub(crate) fn call_metaclass(&mut self, call: CallId, metaclass: ValueId) {
        if matches!(self.values.get(metaclass), Value::Class(_)) && !self.is_model(metaclass) {
            let name = self.values.symbol("__call__");
            let found = self.slot(metaclass, Slot::Lookup(name));
            self.watch(found, Constraint::CallOverride(call));
        }
    }

    fn call_constructors(&mut self, id: CallId, class: ValueId, instance: ValueId) {
        let (name, first) = (self.values.symbol("__new__"), self.constant(class));
        let (allocators, call) =
            (self.slot(class, Slot::Lookup(name)), self.with_receiver(id, first));
        self.watch(allocators, Constraint::Call(call));
        let unused = self.unused();
        let call = self.calls.changed(id, |call| call.result = unused);
        self.call_special(call, "__init__", instance);
    }

    pub(crate) fn call_implicitly(&mut self, inheritors: Inheritors, site: SiteId, name: ValueId) {
        let (symbol, receivers) = (
            self.symbol_of(name),
            self.slot(inheritors.holder, Slot::Inheritors(inheritors.group)),
        );
        let name = self.values.text(symbol);
        if &*name == "__getattribute__" {
            // Any read of a member runs this method, and yields its result.
            let to = self.escaping(site);
            self.copy(to, receivers);
            self.watch(receivers, Constraint::Members { to });
        } else if is_special(&name)
            && !EXPLICIT.contains(&&*name)
            && !self.is_model(inheritors.holder)
        {
            // The other operand of a comparison is usually of the same class.
            let (scalar, unused) = (self.constant_of(Value::Scalar), self.unused());
            let is_comparison =
                ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"].contains(&&*name);
            let call = self.simple_call(
                site,
                &[if is_comparison { receivers } else { scalar }, scalar],
                unused,
            );
            let call = self.calls.changed(call, |call| call.link = Link::Implicit);
            self.call_inherited(call, inheritors, symbol);
        }
    }
}
