//! Handles members whose name is computed, as with `getattr`, `setattr` and `__dict__`.

use ir::{Listing, WILDCARD, is_unconstrained};

use crate::Solver;
use crate::cells::{CellId, Slot};
use crate::constraints::{Constraint, ConstraintId};
use crate::frames::SiteId;
use crate::items::Key;
use crate::objects::{Read, Write};
use crate::unknown::Use;
use crate::values::{Symbol, Value, ValueId, known};

impl Solver<'_> {
    fn access_by_name(&mut self, object: ValueId, access: ConstraintId, name: Symbol) {
        match (self.constraints.get(access), self.values.get(object)) {
            (Constraint::Read(read), Value::Members(owner)) => {
                let field = self.field(owner, name);
                self.copy(read.to, field);
            }
            (Constraint::Write(write), Value::Members(owner)) => {
                let field = self.field(owner, name);
                self.copy(field, write.from);
                self.put(field, Value::Varying);
            }
            (Constraint::Read(read), _) => self.load(Read { name, ..read }, object),
            (Constraint::Write(write), _) => self.store(Write { name, ..write }, object),
            _ => {}
        }
    }

    pub(crate) fn access_member(&mut self, object: ValueId, access: ConstraintId, name: ValueId) {
        let pattern = match self.values.get(name) {
            Value::String(pattern) => pattern,
            Value::Key(_) => known::ANY,
            _ => return,
        };
        if !self.values.str(pattern).contains(WILDCARD) {
            return self.access_by_name(object, access, pattern);
        }
        match self.constraints.get(access) {
            Constraint::Read(read) => self.load_matching(object, access, read, pattern, name),
            Constraint::Write(write) => {
                self.store_matching(object, Write { name: pattern, ..write }, name)
            }
            _ => {}
        }
    }

    fn load_matching(
        &mut self,
        object: ValueId,
        access: ConstraintId,
        read: Read,
        pattern: Symbol,
        name: ValueId,
    ) {
        let value = self.values.get(object);
        let (owner, listing) = match value {
            Value::Members(owner) => (owner, Listing::Own),
            _ if matches!(self.values.get(name), Value::Key(_)) => (object, Listing::Inherited),
            _ => (object, Listing::None),
        };
        if value.is_unknown() {
            return self.select_on_unknown(Read { name: pattern, ..read }, value);
        } else if !self.values.get(owner).has_fields() {
            return value.derived().into_iter().for_each(|it| self.put(read.to, it));
        } else if pattern == known::ESCAPED && owner == object {
            self.escape(object, read.site);
            self.read_on_unknown(known::ANY, read.site);
            return self.put(read.to, Value::Unknown);
        } else if is_unconstrained(self.values.str(pattern)) {
            self.select_any(owner, listing, read);
            let any = self.slot(owner, Slot::AnyField);
            self.copy(read.to, any);
        } else {
            let names = self.slot(owner, Slot::Matching(pattern));
            self.watch_matches(names, object, access, read.site);
        }
        if let Value::Instance { .. } = value {
            let argument = self.constant(name);
            let call = self.simple_call(read.site, &[argument], read.to);
            self.call_special(call, "__getattr__", object);
        }
    }

    /// Stores under a name that is a pattern.
    fn store_matching(&mut self, object: ValueId, write: Write, name: ValueId) {
        let (is_direct, object) = match self.values.get(object) {
            Value::Members(owner) => (true, owner),
            _ => (false, object),
        };
        match self.values.get(object) {
            value if value.is_unknown() => {
                self.use_on_unknown(Use::Write, write.name, write.site);
                return self.escape_into(write.from, Value::Unknown, write.site);
            }
            Value::Module(module) if self.is_model_module(module) => {
                return self.escape_into(write.from, Value::Unknown, write.site);
            }
            Value::Class(_) if self.is_model(object) => {
                return self.escape_into(write.from, Value::Unknown, write.site);
            }
            Value::Instance { .. } if self.collection_kind(object).is_some() => return,
            Value::Instance { class, .. } if !is_direct => {
                // A setter of the instance's class may run.
                let write = Write {
                    site: self.uncertain_site(object),
                    from: self.constant_of(Value::Unknown),
                    ..write
                };
                self.watch_store_hooks(write, object, class);
                self.enqueue(Constraint::AnySetter { site: write.site }, object);
            }
            value if value.has_fields() => {}
            _ => return,
        }
        // A guard may test any of the fields.
        let any = self.slot(object, Slot::AnyField);
        self.put(any, Value::Varying);
        if let Value::Key(_) = self.values.get(name) {
            self.watch(write.from, Constraint::StoreListed { object });
        } else if is_unconstrained(self.values.str(write.name)) {
            self.copy(any, write.from);
        } else {
            let (names, all) =
                (self.slot(object, Slot::UsedNames), self.values.id(Value::Members(object)));
            let access = self.constraints.id(Constraint::Write(write));
            self.watch(names, Constraint::IfMatching { pattern: write.name, object: all, access });
            // A field that nothing reads by name can still be listed.
            self.escape_into(write.from, Value::Unknown, write.site);
        }
    }

    pub(crate) fn get_member_item(&mut self, key: Key, to: CellId, site: SiteId, owner: ValueId) {
        match key {
            Key::Keys => self.put(to, Value::Key(Listing::Own)),
            _ => self.access_member_item(key, Constraint::Read(Read::new(0, to, site)), owner),
        }
    }

    pub(crate) fn set_member_item(&mut self, key: Key, from: CellId, site: SiteId, owner: ValueId) {
        if key != Key::Keys {
            self.access_member_item(key, Constraint::Write(Write { name: 0, from, site }), owner);
        }
    }

    fn access_member_item(&mut self, key: Key, access: Constraint, owner: ValueId) {
        let name = match key {
            Key::Value(name) => name,
            _ => self.constant_of(Value::Key(Listing::Own)),
        };
        let constraint = self.computed(name, access);
        let members = self.values.id(Value::Members(owner));
        self.enqueue(constraint, members);
    }
}
