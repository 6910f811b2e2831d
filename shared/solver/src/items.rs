//! Reads and writes the items of collections, and handles iteration.

use ir::{Access, Collection, Special, WILDCARD};

use crate::Solver;
use crate::cells::{CellId, CellKey, Kind, Slot};
use crate::constraints::Constraint;
use crate::frames::{FrameId, SiteId};
use crate::objects::Read;
use crate::values::{Symbol, Value, ValueId};

/// How many leading positions of a sequence have a cell of their own.
pub const TRACKED_POSITIONS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Value(CellId),
    Index(u32),
    Unpacked(u32),
    /// The unpacked items from [`TRACKED_POSITIONS`] on.
    Tail,
    Any,
    Slice,
    Flat,
    Keys,
}

impl Solver<'_> {
    pub(crate) fn key(&mut self, frame: FrameId, key: ir::Key) -> Key {
        match key {
            ir::Key::Value(key) => Key::Value(self.variable(frame, key)),
            ir::Key::Index(index) => Key::Index(index),
            ir::Key::Unpacked(index) => Key::Unpacked(index),
            ir::Key::Any => Key::Any,
            ir::Key::Slice => Key::Slice,
            ir::Key::Flat => Key::Flat,
            ir::Key::Keys => Key::Keys,
        }
    }

    pub(crate) fn collection(&mut self, kind: Collection, site: SiteId) -> ValueId {
        let class = match kind {
            Collection::Sequence => self.objects.builtin.sequence,
            Collection::Tuple => {
                self.objects.tuples.insert(site);
                self.objects.builtin.sequence
            }
            Collection::Mapping => self.objects.builtin.mapping,
        };
        self.values.id(Value::Instance { class, site: Some(site) })
    }

    /// The kind of a built-in collection. Returns `None` for anything else, including an instance
    /// of a subclass.
    pub(crate) fn collection_kind(&self, value: ValueId) -> Option<Collection> {
        let (Value::Instance { class, .. }, builtin) =
            (self.values.get(value), &self.objects.builtin)
        else {
            return None;
        };
        (class == builtin.sequence)
            .then_some(Collection::Sequence)
            .or((class == builtin.mapping).then_some(Collection::Mapping))
    }

    pub(crate) fn read_slots(&mut self, collection: ValueId, slots: &[Slot], to: CellId) {
        for slot in slots {
            let from = self.slot(collection, *slot);
            self.copy(to, from);
        }
    }

    pub(crate) fn write_slot(&mut self, collection: ValueId, slot: Slot, from: CellId) {
        let to = self.slot(collection, slot);
        self.copy(to, from);
    }

    /// Whether the access goes to the object's stored items, and not to a special method.
    fn has_items(&self, object: ValueId, access: Access) -> bool {
        match self.values.get(object) {
            Value::Instance { .. } => {
                access == Access::Direct || self.collection_kind(object).is_some()
            }
            value => self.has_prototypes() && value.has_fields(),
        }
    }

    /// The argument that a special method receives for the key.
    fn key_argument(&mut self, key: Key) -> CellId {
        match key {
            Key::Value(cell) => cell,
            Key::Any => self.constant_of(Value::Unknown),
            _ => self.constant_of(Value::Scalar),
        }
    }

    pub(crate) fn get_item(
        &mut self,
        key: Key,
        access: Access,
        to: CellId,
        site: SiteId,
        object: ValueId,
    ) {
        let (value, kind) = (self.values.get(object), self.collection_kind(object));
        let is_unpacked = matches!(key, Key::Unpacked(_) | Key::Tail);
        match value {
            _ if key == Key::Flat && kind.is_none() => self.add(to, object),
            _ if is_unpacked && kind != Some(Collection::Sequence) => {
                self.iterate(to, site, object)
            }
            Value::Members(owner) => self.get_member_item(key, to, site, owner),
            _ if self.has_items(object, access) => match key {
                Key::Value(key) if kind != Some(Collection::Sequence) => {
                    self.watch(key, Constraint::GetByKey { collection: object, to });
                }
                Key::Index(index) | Key::Unpacked(index) if kind == Some(Collection::Sequence) => {
                    let position =
                        if index < TRACKED_POSITIONS { Slot::Index(index) } else { Slot::Tail };
                    self.read_slots(object, &[position, Slot::Unkeyed], to);
                }
                Key::Tail => self.read_slots(object, &[Slot::Tail, Slot::Unkeyed], to),
                Key::Keys => self.read_slots(object, &[Slot::Keys], to),
                Key::Slice => {
                    let slice = self.collection(Collection::Sequence, site);
                    let items = self.slot(slice, Slot::Unkeyed);
                    self.read_slots(object, &[Slot::AllItems], items);
                    self.add(to, slice);
                }
                _ => self.read_slots(object, &[Slot::AllItems], to),
            },
            Value::Instance { .. } | Value::Class(_) => {
                let argument = self.key_argument(key);
                let call = self.simple_call(site, &[argument], to);
                self.call_special(call, "__getitem__", object);
                if let Value::Class(_) = value {
                    // A class with type arguments is still that class, and any code can read the
                    // arguments.
                    self.add(to, object);
                    self.escape_into(argument, Value::Unknown, site);
                    let (name, hook) =
                        (self.values.symbol("__class_getitem__"), self.step(site, 3));
                    self.load(Read { runs_hooks: false, ..Read::new(name, hook, site) }, object);
                    self.watch(hook, Constraint::Call(call));
                }
            }
            Value::Pure(_) => {
                let argument = self.key_argument(key);
                self.escape_into(argument, Value::Unknown, site);
                self.add(to, object);
            }
            _ => {
                if let (true, Key::Value(key)) = (value.is_unknown(), key) {
                    self.escape_into(key, Value::Unknown, site);
                } else if value.is_text() {
                    self.escape(object, site);
                }
                value.derived().into_iter().for_each(|item| self.put(to, item));
            }
        }
    }

    pub(crate) fn set_item(
        &mut self,
        key: Key,
        access: Access,
        from: CellId,
        site: SiteId,
        object: ValueId,
    ) {
        let (value, kind) = (self.values.get(object), self.collection_kind(object));
        match value {
            Value::Members(owner) => self.set_member_item(key, from, site, owner),
            _ if self.has_items(object, access) => match key {
                Key::Value(key) if kind != Some(Collection::Sequence) => {
                    self.watch(key, Constraint::SetByKey { collection: object, from });
                }
                Key::Index(index) => self.write_slot(object, Slot::Index(index), from),
                Key::Keys => self.write_slot(object, Slot::Keys, from),
                Key::Slice => {
                    let to = self.slot(object, Slot::Unkeyed);
                    self.watch(from, Constraint::Iterate { to, site });
                }
                _ => self.write_slot(object, Slot::Unkeyed, from),
            },
            Value::Instance { .. } | Value::Class(_) => {
                let (arguments, unused) = ([self.key_argument(key), from], self.unused());
                let call = self.simple_call(site, &arguments, unused);
                self.call_special(call, "__setitem__", object);
            }
            _ if value.is_unknown() || matches!(value, Value::Pure(_)) => {
                self.escape_into(from, Value::Unknown, site);
                if let Key::Value(key) = key {
                    self.escape_into(key, Value::Unknown, site);
                }
            }
            _ => {}
        }
    }

    fn exact(&self, key: ValueId) -> Option<Symbol> {
        match self.values.get(key) {
            Value::String(name) if !self.values.text(name).contains(WILDCARD) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn get_by_key(&mut self, collection: ValueId, to: CellId, key: ValueId) {
        match self.exact(key) {
            Some(name) => self.read_slots(collection, &[Slot::Item(name), Slot::Unkeyed], to),
            None => self.read_slots(collection, &[Slot::AllItems], to),
        }
    }

    pub(crate) fn set_by_key(&mut self, collection: ValueId, from: CellId, key: ValueId) {
        let keys = self.slot(collection, Slot::Keys);
        self.add(keys, key);
        self.write_slot(collection, self.exact(key).map_or(Slot::Unkeyed, Slot::Item), from);
    }

    pub(crate) fn merge_into(&mut self, from: CellId, site: SiteId, into: ValueId) {
        if let Value::Instance { .. } = self.values.get(into) {
            return self.watch(from, Constraint::Merge { into, site });
        }
        // A temporary mapping for this site keeps the items separate by key.
        let merged = self.collection(Collection::Mapping, site);
        self.watch(from, Constraint::Merge { into: merged, site });
        let (names, items) = (self.slot(merged, Slot::ItemNames), self.slot(merged, Slot::Unkeyed));
        self.watch(names, Constraint::SetMerged { into, from: merged, site });
        self.watch(items, Constraint::SetUnkeyed { into, site });
    }

    pub(crate) fn set_merged(&mut self, into: ValueId, from: ValueId, site: SiteId, name: ValueId) {
        let (key, item) =
            (Key::Value(self.constant(name)), self.slot(from, Slot::Item(self.symbol_of(name))));
        self.set_item(key, Access::Direct, item, site, into);
    }

    /// Copies a mapping's items, each under its key.
    pub(crate) fn merge(&mut self, into: ValueId, site: SiteId, mapping: ValueId) {
        let (keys, items) = (self.slot(into, Slot::Keys), self.slot(into, Slot::Unkeyed));
        if self.collection_kind(mapping) == Some(Collection::Mapping) {
            self.read_slots(mapping, &[Slot::Keys], keys);
            self.read_slots(mapping, &[Slot::Unkeyed], items);
            let names = self.slot(mapping, Slot::ItemNames);
            self.watch(names, Constraint::MergeItem { into, from: mapping });
        } else if self.collection_kind(mapping).is_some() {
            // A sequence holds pairs of key and value.
            let (pairs, access) = (self.slot(mapping, Slot::AllItems), Access::Overridable);
            for (index, to) in [(0, keys), (1, items)] {
                self.watch(
                    pairs,
                    Constraint::GetItem { key: Key::Unpacked(index), access, to, site },
                );
            }
        } else {
            self.iterate(keys, site, mapping);
            self.get_item(Key::Any, Access::Overridable, items, site, mapping);
            if let Value::Instance { .. } = self.values.get(mapping) {
                let call = self.step(site, 4);
                let listing = self.simple_call(site, &[], call);
                self.call_special(listing, "keys", mapping);
                self.watch(call, Constraint::Iterate { to: keys, site });
                // An object without a `keys` method holds pairs too.
                self.watch(
                    keys,
                    Constraint::GetItem {
                        key: Key::Index(1),
                        access: Access::Direct,
                        to: items,
                        site,
                    },
                );
            }
        }
    }

    pub(crate) fn merge_item(&mut self, into: ValueId, from: ValueId, name: ValueId) {
        let slot = Slot::Item(self.symbol_of(name));
        let to = self.slot(into, slot);
        self.read_slots(from, &[slot], to);
    }

    pub(crate) fn iterate(&mut self, to: CellId, site: SiteId, object: ValueId) {
        if self.has_prototypes() {
            return self.iterate_object(to, site, object);
        }
        let value = self.values.get(object);
        match (self.collection_kind(object), value) {
            (Some(Collection::Sequence | Collection::Tuple), _) => {
                self.read_slots(object, &[Slot::AllItems], to)
            }
            (Some(Collection::Mapping), _) => self.read_slots(object, &[Slot::Keys], to),
            (None, Value::Members(owner)) => self.get_member_item(Key::Keys, to, site, owner),
            (None, Value::Instance { .. } | Value::Class(_)) => {
                let (iterators, _) = self.cells.at(CellKey::Iterators(to), Kind::Limited, site);
                let (start, advance) =
                    (self.simple_call(site, &[], iterators), self.simple_call(site, &[], to));
                for (first, next) in [("__iter__", "__next__"), ("__aiter__", "__anext__")] {
                    self.call_special(start, first, object);
                    let name = self.values.symbol(next);
                    self.watch(
                        iterators,
                        Constraint::Special { call: advance, name, kind: Special::Always },
                    );
                }
                if let Value::Instance { class, .. } = value {
                    let name = self.values.symbol("__iter__");
                    let (found, access) =
                        (self.slot(class, Slot::Lookup(name)), Access::Overridable);
                    self.if_missing(
                        found,
                        Constraint::GetItem { key: Key::Index(0), access, to, site },
                        object,
                    );
                }
            }
            (None, _) => value.derived().into_iter().for_each(|item| self.put(to, item)),
        }
    }
}
