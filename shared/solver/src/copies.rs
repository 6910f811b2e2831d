//! Handles stores under a name that is not known.
//!
//! Code that lists one object's members and stores each under its name makes a copy of that object,
//! whose members keep their names. Any other value that is stored in this way may be under every
//! name.

use ir::{Accessor, Listing};

use crate::Solver;
use crate::cells::{CellId, Slot};
use crate::classes::is_special;
use crate::constraints::{Constraint, ConstraintId};
use crate::objects::Read;
use crate::values::{AccessorKind, Category, Symbol, Value, ValueId, known};

impl Solver<'_> {
    /// Stores `value` under a name from a listing.
    pub(crate) fn store_listed(&mut self, object: ValueId, value: ValueId) {
        let (slot, value) = match self.values.get(value) {
            Value::AnyMember { object: source, .. } => (Slot::Sources, source),
            Value::Pure(_) | Value::Foreign => (Slot::Sources, value),
            Value::Accessor { function, kind: AccessorKind::Getter } => {
                let kind = AccessorKind::ListedGetter;
                (Slot::Sources, self.values.id(Value::Accessor { function, kind }))
            }
            _ => (Slot::AnyField, value),
        };
        if value != object {
            let cell = self.slot(object, slot);
            self.add(cell, value);
        }
    }

    pub(crate) fn add_source(&mut self, object: ValueId, source: ValueId) {
        let names = self.slot(object, Slot::UsedNames);
        self.watch(names, Constraint::CopiedField { object, source });
        if self.has_prototypes() {
            let to = self.slot(object, Slot::Unkeyed);
            match self.values.get(source) {
                value if value.has_fields() => {
                    let items = self.slot(source, Slot::AllItems);
                    self.copy(to, items);
                }
                _ => self.add(to, source),
            }
        }
    }

    pub(crate) fn copy_field(&mut self, object: ValueId, source: ValueId, name: ValueId) {
        let name = self.symbol_of(name);
        if self.is_never_listed(name) {
            return;
        }
        let to = self.field(object, name);
        match self.values.get(source) {
            Value::Accessor { function, .. } => match self.values.get(function) {
                // The source holds a getter for each name.
                Value::AnyMember { object: getters, .. } => {
                    let found = self.slot(getters, Slot::Lookup(name));
                    self.watch(found, Constraint::Accessor { to, kind: Accessor::Getter });
                }
                _ => self.add(to, source),
            },
            _ if self.has_prototypes() => self.inherit(name, to, source),
            _ => {
                let read = Read::new(name, to, self.site_of(object));
                self.load(read, source);
            }
        }
    }

    /// Whether the member is built in, like `hasOwnProperty` of an object or `length` of an array.
    fn is_built_in_member(&mut self, object: ValueId, name: Symbol) -> bool {
        let class = if self.collection_kind(object).is_some() {
            self.objects.builtin.sequence
        } else {
            self.objects.builtin.object
        };
        let prototype = self.values.id(Value::Prototype(class));
        self.has_prototypes() && self.is_declared(prototype, name)
    }

    pub(crate) fn is_never_listed(&self, name: Symbol) -> bool {
        [known::PROTOTYPE, known::CONSTRUCTOR].contains(&name)
            || (!self.has_prototypes() && is_special(self.values.str(name)))
    }

    /// An unknown name that selects a member of a copy can select any member of its source.
    pub(crate) fn add_member_of_source(&mut self, object: ValueId, to: CellId, source: ValueId) {
        match self.values.get(source) {
            value if value.has_fields() => {
                let listing = if self.has_prototypes() { Listing::Own } else { Listing::Inherited };
                self.put(to, Value::AnyMember { object: source, listing });
            }
            Value::Accessor { .. } => {
                let read = Read::new(known::ANY, to, self.uncertain_site(object));
                self.found_property(read, object, source);
            }
            _ => self.add(to, source),
        }
    }

    pub(crate) fn watch_source_names(&mut self, source: ValueId, then: ConstraintId) {
        match self.values.get(source) {
            Value::Accessor { function, .. } => {
                if let Value::AnyMember { object, .. } = self.values.get(function) {
                    self.watch_own_names(object, then);
                }
            }
            _ if self.has_prototypes() => self.watch_own_names(source, then),
            _ => self.watch_inherited_names(source, then),
        }
    }

    pub(crate) fn put_under_any_name(&mut self, object: ValueId, value: ValueId) {
        if self.has_prototypes() {
            let items = self.slot(object, Slot::Unkeyed);
            self.add(items, value);
        } else if self.values.get(value).category() != Category::Simple {
            // A Python object has many fields and is not used as a table, so the value escapes
            // instead.
            let any = self.slot(object, Slot::AnyField);
            self.escape(value, self.site_of(object));
            return self.put(any, Value::Unknown);
        }
        let (names, constraint) =
            (self.slot(object, Slot::UsedNames), Constraint::MaybeField { object, value });
        match self.values.get(value).category() {
            Category::Simple => self.watch(names, constraint),
            _ => self.watch_in_second_phase(names, constraint),
        }
    }

    pub(crate) fn put_in_field(&mut self, object: ValueId, value: ValueId, name: ValueId) {
        let name = self.symbol_of(name);
        if !self.is_never_listed(name)
            && !self.is_definition(object, name)
            && !self.is_built_in_member(object, name)
        {
            // The value may be a wrapper of the member of that name.
            if self.values.get(value).is_unknown()
                || matches!(
                    self.values.get(value),
                    Value::Function { .. } | Value::AnyMember { .. }
                )
            {
                self.read_on_unknown(name, self.site_of(object));
            }
            let field: CellId = self.field(object, name);
            self.add(field, value);
        }
    }
}
