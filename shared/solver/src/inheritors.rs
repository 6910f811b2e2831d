//! Handles inherited members for many objects at once.
//!
//! What may happen to every member of an object is computed once for each class or prototype, for
//! the set of objects that inherit from it. This ignores which members are overridden.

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

/// Why objects are in a set of inheritors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    /// The object exists, so the language may call its special methods.
    Constructed,
    Escaped,
    /// Every member of the object may be used.
    Opened,
    /// An unknown name selects one of the object's members.
    Listed,
    /// One of the object's members is written by an unknown name.
    Written,
}

/// The objects of a group that inherit from a class or a prototype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inheritors {
    pub holder: ValueId,
    pub group: Group,
}

impl Solver<'_> {
    /// Adds the object to this group of every class or prototype that it inherits from.
    pub(crate) fn join(&mut self, object: ValueId, group: Group, site: SiteId) {
        let (inheritors, holders) = (self.constant(object), self.holders(object));
        holders
            .into_iter()
            .for_each(|it| self.watch(it, Constraint::Join { inheritors, group, site }));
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
            // An unknown prototype may have a getter, or may call the object's other methods.
            return self.escape_into(from, value, site);
        }
        // The members of these built-in classes only return items, which are handled separately.
        let is_plain = [builtin.object, builtin.sequence, builtin.mapping].contains(&holder);
        if !value.has_fields() || is_plain || (self.has_prototypes() && self.is_model(holder)) {
            return;
        }
        let (inheritors, to) =
            (Inheritors { holder, group }, self.slot(holder, Slot::Inheritors(group)));
        self.copy(to, from);
        let start = self.uncertain_site_of(Value::Inheritors(inheritors), site);
        if group != Group::Escaped {
            let link = if group == Group::Constructed { Link::Implicit } else { Link::Escaped };
            self.add_edge(site, self.frames.site(start).frame, link);
        }
        if self.objects.groups.insert(inheritors) {
            let bases = self.bases(holder);
            self.watch(bases, Constraint::Join { inheritors: to, group, site: start });
            let then = self.constraints.id(Constraint::InheritedField(inheritors));
            self.watch_own_names(holder, then);
            if group == Group::Listed {
                let to = self.slot(holder, Slot::InheritedMembers);
                self.watch(bases, Constraint::MembersOfHolder { to });
            }
        }
    }

    /// Adds to `to` the inherited members of the object that an unknown name can select.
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

    pub(crate) fn use_inherited_field(&mut self, inheritors: Inheritors, name: ValueId) {
        let (id, symbol) = (self.values.id(Value::Inheritors(inheritors)), self.symbol_of(name));
        let site = self.uncertain_site(id);
        match inheritors.group {
            Group::Opened | Group::Listed if self.is_unlisted(inheritors.holder) => {}
            Group::Escaped => self.note_escaped_field(id, name),
            Group::Opened => self.use_inherited(Use::Read, inheritors, symbol, site),
            Group::Written => self.use_inherited(Use::Write, inheritors, symbol, site),
            Group::Listed if self.is_never_listed(symbol) => {}
            Group::Listed => {
                let to = self.slot(inheritors.holder, Slot::InheritedMembers);
                self.read_inherited(Read::new(symbol, to, site), inheritors);
            }
            Group::Constructed if self.has_prototypes() => {
                self.convert_implicitly(Some(inheritors), id, site, name)
            }
            Group::Constructed => self.call_implicitly(inheritors, site, name),
        }
    }

    pub(crate) fn use_inherited(
        &mut self,
        kind: Use,
        inheritors: Inheritors,
        name: Symbol,
        site: SiteId,
    ) {
        let (field, to) = (self.field(inheritors.holder, name), self.escaping(site));
        match kind {
            Use::Write => self.watch(field, Constraint::InheritedSetter { inheritors, site }),
            Use::Read if self.values.str(name) == "__getattr__" => {
                let asked = self.constant_of(Value::EscapedString);
                let call = self.simple_call(site, &[asked], to);
                self.call_inherited(call, inheritors, name);
            }
            Use::Read => self.read_inherited(Read::new(name, to, site), inheritors),
            Use::Call => {
                let call = self.unknown_call(site, Link::SameName);
                self.call_inherited(call, inheritors, name);
            }
        }
    }

    fn read_inherited(&mut self, read: Read, inheritors: Inheritors) {
        let field = self.field(inheritors.holder, read.name);
        self.watch_in_second_phase(field, Constraint::InheritedMember { read, inheritors });
    }

    pub(crate) fn call_inherited(&mut self, call: CallId, inheritors: Inheritors, name: Symbol) {
        let (field, receivers) = (
            self.field(inheritors.holder, name),
            self.slot(inheritors.holder, Slot::Inheritors(inheritors.group)),
        );
        let bound = match self.has_prototypes() {
            true => self.calls.changed(call, |it| it.receiver = Some(receivers)),
            false => self.with_receiver(call, receivers),
        };
        self.watch_in_second_phase(field, Constraint::InheritedMethod { call: bound, inheritors });
    }

    pub(crate) fn call_inherited_member(
        &mut self,
        call: CallId,
        inheritors: Inheritors,
        member: ValueId,
    ) {
        let site = self.calls.get(call).site;
        match self.values.get(member) {
            Value::Function { .. } | Value::Bound { .. } => self.call(call, member),
            // The member is read first, and the result escapes and so is called.
            Value::Accessor { .. } | Value::Instance { .. } | Value::Method { .. } => {
                let read = Read::new(known::ANY, self.escaping(site), site);
                self.read_inherited_member(read, inheritors, member);
            }
            _ => {}
        }
    }

    pub(crate) fn read_inherited_member(
        &mut self,
        read: Read,
        inheritors: Inheritors,
        member: ValueId,
    ) {
        let receivers = self.slot(inheritors.holder, Slot::Inheritors(inheritors.group));
        match self.values.get(member) {
            Value::Accessor { kind: AccessorKind::Setter, .. } => {}
            Value::Accessor { function, .. } => {
                let call = self.simple_call(read.site, &[], read.to);
                let call = self.calls.changed(call, |it| it.receiver = Some(receivers));
                self.enqueue(Constraint::Call(call), function);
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

    pub(crate) fn run_inherited_setter(
        &mut self,
        inheritors: Inheritors,
        site: SiteId,
        member: ValueId,
    ) {
        let (receivers, unknown) = (
            self.slot(inheritors.holder, Slot::Inheritors(inheritors.group)),
            self.constant_of(Value::Unknown),
        );
        let unused = self.unused();
        match self.values.get(member) {
            Value::Accessor { function, kind: AccessorKind::Setter } => {
                let call = self.simple_call(site, &[unknown], unused);
                let call = self.calls.changed(call, |it| it.receiver = Some(receivers));
                self.enqueue(Constraint::Call(call), function);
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
