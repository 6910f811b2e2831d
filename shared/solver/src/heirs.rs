//! Inherited members that are used on many objects at once.
//!
//! What may happen to every member of an object is worked out once for each class or prototype,
//! with a set of the objects that inherit from it. That ignores which members are overridden.

use ir::Listing;

use crate::Solver;
use crate::calls::CallId;
use crate::cells::{CellId, Slot};
use crate::constraints::Constraint;
use crate::frames::SiteId;
use crate::graph::Link;
use crate::objects::Read;
use crate::unknown::Use;
use crate::values::{AccessorKind, Symbol, Value, ValueId, known};

/// What is known of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    /// It exists, so the language may call its special methods.
    Constructed,
    Escaped,
    /// Every member of it may be used.
    Opened,
    /// An unknown name selects one of its members.
    Listed,
    /// One of its members is written by an unknown name.
    Written,
}

/// The objects of a group that inherit from a class or a prototype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Heirs {
    pub holder: ValueId,
    pub group: Group,
}

impl Solver<'_> {
    /// Puts the object in the group of all that it inherits from.
    pub(crate) fn join(&mut self, object: ValueId, group: Group, site: SiteId) {
        let (heirs, holders) = (self.constant(object), self.holders(object));
        holders.into_iter().for_each(|it| self.watch(it, Constraint::Join { heirs, group, site }));
    }

    fn holders(&mut self, object: ValueId) -> Option<CellId> {
        match self.values.get(object) {
            Value::Instance { class, .. } if !self.has_prototypes() => Some(self.constant(class)),
            Value::Class(_) if !self.has_prototypes() => None,
            value => (self.has_prototypes() && value.has_fields()).then(|| self.bases(object)),
        }
    }

    pub(crate) fn join_holder(
        &mut self,
        from: CellId,
        group: Group,
        site: SiteId,
        holder: ValueId,
    ) {
        let (value, builtin) = (self.values.get(holder), &self.objects.builtin);
        if self.has_prototypes() && group == Group::Constructed && value.is_unknown() {
            // What it inherits may be a getter, or may call its other methods.
            return self.give_away(from, value, site);
        }
        // Their members give nothing but the items, which are handled as such.
        let is_plain = [builtin.object, builtin.sequence, builtin.mapping].contains(&holder);
        if !value.has_fields() || is_plain || (self.has_prototypes() && self.is_model(holder)) {
            return;
        }
        let (heirs, to) = (Heirs { holder, group }, self.slot(holder, Slot::Heirs(group)));
        self.copy(to, from);
        let start = self.uncertain_site_of(Value::Heirs(heirs), site);
        if group != Group::Escaped {
            let link = if group == Group::Constructed { Link::Implicit } else { Link::Escaped };
            self.add_edge(site, self.frames.site(start).frame, link);
        }
        if self.objects.groups.insert(heirs) {
            let bases = self.bases(holder);
            self.watch(bases, Constraint::Join { heirs: to, group, site: start });
            let then = self.constraints.id(Constraint::InheritedField(heirs));
            self.watch_own_names(holder, then);
            if group == Group::Listed {
                let to = self.slot(holder, Slot::InheritedMembers);
                self.watch(bases, Constraint::MembersOfHolder { to });
            }
        }
    }

    /// An unknown name can select what the object inherits.
    pub(crate) fn list_inherited(&mut self, object: ValueId, to: CellId) {
        self.join(object, Group::Listed, self.site_of(object));
        let holders = self.holders(object);
        holders.into_iter().for_each(|it| self.watch(it, Constraint::MembersOfHolder { to }));
    }

    pub(crate) fn add_members_of_holder(&mut self, to: CellId, holder: ValueId) {
        match self.values.get(holder) {
            value if value.has_fields() => {
                self.put(to, Value::AnyMember { object: holder, listing: Listing::Holder })
            }
            value if value.is_unknown() => self.add(to, holder),
            _ => {}
        }
    }

    pub(crate) fn use_inherited_field(&mut self, heirs: Heirs, name: ValueId) {
        let (id, symbol) = (self.values.id(Value::Heirs(heirs)), self.symbol_of(name));
        let site = self.uncertain_site(id);
        match heirs.group {
            Group::Opened | Group::Listed if self.is_unlisted(heirs.holder) => {}
            Group::Escaped => self.note_escaped_field(id, name),
            Group::Opened => self.use_inherited(Use::Read, heirs, symbol, site),
            Group::Written => self.use_inherited(Use::Write, heirs, symbol, site),
            Group::Listed if self.is_never_listed(symbol) => {}
            Group::Listed => {
                let to = self.slot(heirs.holder, Slot::InheritedMembers);
                self.read_inherited(Read::new(symbol, to, site), heirs);
            }
            Group::Constructed if self.has_prototypes() => {
                self.convert_implicitly(Some(heirs), id, site, name)
            }
            Group::Constructed => self.call_implicitly(heirs, site, name),
        }
    }

    pub(crate) fn use_inherited(&mut self, kind: Use, heirs: Heirs, name: Symbol, site: SiteId) {
        let (field, to) = (self.field(heirs.holder, name), self.escaping(site));
        match kind {
            Use::Write => self.watch(field, Constraint::InheritedSetter { heirs, site }),
            Use::Read if self.values.str(name) == "__getattr__" => {
                let asked = self.constant_of(Value::EscapedString);
                let call = self.simple_call(site, &[asked], to);
                self.call_inherited(call, heirs, name);
            }
            Use::Read => self.read_inherited(Read::new(name, to, site), heirs),
            Use::Call => {
                let call = self.unknown_call(site, Link::SameName);
                self.call_inherited(call, heirs, name);
            }
        }
    }

    fn read_inherited(&mut self, read: Read, heirs: Heirs) {
        let field = self.field(heirs.holder, read.name);
        self.watch_later(field, Constraint::InheritedMember { read, heirs });
    }

    pub(crate) fn call_inherited(&mut self, call: CallId, heirs: Heirs, name: Symbol) {
        let (field, receivers) =
            (self.field(heirs.holder, name), self.slot(heirs.holder, Slot::Heirs(heirs.group)));
        let bound = match self.has_prototypes() {
            true => self.calls.changed(call, |it| it.receiver = Some(receivers)),
            false => self.with_receiver(call, receivers),
        };
        self.watch_later(field, Constraint::InheritedMethod { call: bound, heirs });
    }

    pub(crate) fn call_inherited_member(&mut self, call: CallId, heirs: Heirs, member: ValueId) {
        let site = self.calls.get(call).site;
        match self.values.get(member) {
            Value::Function { .. } | Value::Bound { .. } => self.call(call, member),
            // What it gives is then called.
            Value::Accessor { .. } | Value::Instance { .. } | Value::Method { .. } => {
                let read = Read::new(known::ANY, self.escaping(site), site);
                self.read_inherited_member(read, heirs, member);
            }
            _ => {}
        }
    }

    pub(crate) fn read_inherited_member(&mut self, read: Read, heirs: Heirs, member: ValueId) {
        let receivers = self.slot(heirs.holder, Slot::Heirs(heirs.group));
        match self.values.get(member) {
            Value::Accessor { kind: AccessorKind::Setter, .. } => {}
            Value::Accessor { function, .. } => {
                let call = self.simple_call(read.site, &[], read.to);
                let call = self.calls.changed(call, |it| it.receiver = Some(receivers));
                self.apply_later(Constraint::Call(call), function);
            }
            _ if self.has_prototypes() => self.add(read.to, member),
            Value::Function { .. } => {
                let bound = self.slot(member, Slot::Receiver);
                self.copy(bound, receivers);
                self.put(read.to, Value::Method { function: member, receiver: None });
            }
            Value::Instance { class, .. } if self.collection_kind(member).is_none() => {
                let (owners, name) = (
                    self.derived(receivers, known::CLASS, read.site),
                    self.values.symbol("__get__"),
                );
                self.watch(
                    receivers,
                    Constraint::Read(Read::new(known::CLASS, owners, self.cells.site(receivers))),
                );
                let getters = self.slot(class, Slot::Lookup(name));
                self.if_missing(getters, Constraint::Copy { to: read.to }, member);
                let call = self.simple_call(read.site, &[receivers, owners], read.to);
                self.watch(getters, Constraint::Getter { call, descriptor: member });
            }
            _ => self.add(read.to, member),
        }
    }

    pub(crate) fn run_inherited_setter(&mut self, heirs: Heirs, site: SiteId, member: ValueId) {
        let (receivers, unknown) =
            (self.slot(heirs.holder, Slot::Heirs(heirs.group)), self.constant_of(Value::Unknown));
        let unused = self.unused();
        match self.values.get(member) {
            Value::Accessor { function, kind: AccessorKind::Setter } => {
                let call = self.simple_call(site, &[unknown], unused);
                let call = self.calls.changed(call, |it| it.receiver = Some(receivers));
                self.apply_later(Constraint::Call(call), function);
            }
            Value::Instance { .. }
                if !self.has_prototypes() && self.collection_kind(member).is_none() =>
            {
                let call = self.simple_call(site, &[receivers, unknown], unused);
                self.call_special(call, "__set__", member);
            }
            _ => {}
        }
    }
}
