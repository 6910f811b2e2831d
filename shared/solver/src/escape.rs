//! Escape analysis. An escaped value is no longer tracked, and the unknown value stands for it.
//!
//! An escaped function or class is called with unknown arguments. `unknown` handles the members of
//! an escaped object.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use ir::{Listing, PackageId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Solver;
use crate::cells::Slot;
use crate::constraints::Constraint;
use crate::frames::SiteId;
use crate::graph::{Link, Node};
use crate::inheritors::{Group, Inheritors};
use crate::interner::ById;
use crate::unknown::Use;
use crate::values::{Category, Value, ValueId, known};

#[derive(Default)]
pub struct Escaped {
    /// Whether each value has escaped, by its id.
    all: Vec<bool>,
    /// The escaped objects that have not been processed yet.
    new: VecDeque<ValueId>,
    /// The escaped strings that have not been processed yet, each with the site where it escaped.
    strings: VecDeque<(ValueId, SiteId)>,
    /// For each value, the site that stands for what unknown code does with it.
    sites: ById,
    /// The escaped objects that each package has defined or let escape.
    by_package: FxHashMap<PackageId, Vec<ValueId>>,
    in_package: FxHashSet<(ValueId, PackageId)>,
    /// The packages that call a member of an unknown object by an unknown name, and where.
    opened_packages: FxHashMap<(PackageId, Selectable), SiteId>,
    opened: FxHashSet<ValueId>,
    with_items: FxHashSet<ValueId>,
}

/// The escaped objects whose members an unknown name can select on an unknown value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Selectable {
    /// JavaScript's object literals, which serve as tables.
    Tables,
    /// All objects, because the selected member is called at once.
    Everything,
}

impl Escaped {
    pub fn has(&self, value: ValueId) -> bool {
        self.all.get(value as usize) == Some(&true)
    }
}

impl Solver<'_> {
    pub(crate) fn escape(&mut self, value: ValueId, site: SiteId) {
        let (category, package) = (self.values.get(value).category(), self.package_at(site));
        if category == Category::Simple {
            return;
        }
        self.escape_without_package(value, site);
        if category == Category::Object {
            self.record_escape_in_package(value, self.package_of(value));
            self.record_escape_in_package(value, package);
        } else if self.escaped.in_package.insert((value, package)) {
            self.escaped.strings.push_back((value, site));
        }
    }

    /// Lets a value escape without recording it for a package, so that no unknown name selects its
    /// members.
    pub(crate) fn escape_without_package(&mut self, value: ValueId, site: SiteId) {
        let all = &mut self.escaped.all;
        all.resize(all.len().max(value as usize + 1), false);
        let is_new = !std::mem::replace(&mut all[value as usize], true);
        if self.values.get(value).category() == Category::Object {
            self.escaped.new.extend(is_new.then_some(value));
            let junction = self.junction(value, site);
            self.add_edge(site, self.frames.site(junction).frame, Link::Escaped);
        }
    }

    fn junction(&mut self, value: ValueId, first: SiteId) -> SiteId {
        if let Some(site) = self.escaped.sites.get(value) {
            return site;
        }
        let site = self.pseudo_frame(Node::Junction, self.site_of(value), true);
        self.escaped.sites.insert(value, site);
        let is_implicit = matches!(
            self.values.get(value),
            Value::Inheritors(Inheritors { group: Group::Constructed, .. })
        );
        self.add_edge(
            first,
            self.frames.site(site).frame,
            if is_implicit { Link::Implicit } else { Link::Escaped },
        );
        site
    }

    /// Like `uncertain_site`, for a value that is first met at `first`.
    pub(crate) fn uncertain_site_of(&mut self, value: Value, first: SiteId) -> SiteId {
        let value = self.values.id(value);
        self.junction(value, first)
    }

    /// The site that stands for what untracked code does with the value.
    pub(crate) fn uncertain_site(&mut self, value: ValueId) -> SiteId {
        self.junction(value, self.site_of(value))
    }

    fn record_escape_in_package(&mut self, value: ValueId, package: PackageId) {
        if self.has_own_members(value)
            && value != self.objects.builtin.global
            && self.escaped.in_package.insert((value, package))
        {
            self.escaped.by_package.entry(package).or_default().push(value);
            for selectable in [Selectable::Tables, Selectable::Everything] {
                if let Some(&site) = self.escaped.opened_packages.get(&(package, selectable)) {
                    self.select_in(value, selectable, site);
                }
            }
        }
    }

    /// Handles an unknown name on an unknown object, which may be any escaped object of the
    /// package.
    pub(crate) fn open_escaped_at(&mut self, site: SiteId, selectable: Selectable) {
        let package = self.package_at(site);
        if let Entry::Vacant(first) = self.escaped.opened_packages.entry((package, selectable)) {
            first.insert(site);
            let held = self.escaped.by_package.get(&package).cloned().unwrap_or_default();
            held.into_iter().for_each(|value| self.select_in(value, selectable, site));
        }
    }

    fn select_in(&mut self, object: ValueId, selectable: Selectable, site: SiteId) {
        let listing = match selectable {
            Selectable::Tables if self.is_plain_object(object) => Listing::Own,
            Selectable::Tables => return,
            Selectable::Everything
                if matches!(
                    self.values.get(object),
                    Value::Module(_) | Value::Class(_) | Value::Function { .. }
                ) =>
            {
                return;
            }
            Selectable::Everything => Listing::Inherited,
        };
        let (members, to) =
            (self.constant_of(Value::AnyMember { object, listing }), self.escaping(site));
        self.watch_in_second_phase(members, Constraint::Copy { to });
    }

    pub(crate) fn handle_next_escape(&mut self) -> bool {
        if !self.frames.in_second_phase() {
            return false;
        } else if let Some(id) = self.escaped.new.pop_front() {
            self.handle_escaped_object(id);
            return true;
        }
        let Some((id, site)) = self.escaped.strings.pop_front() else { return false };
        match self.values.get(id) {
            Value::Template(template) => {
                let (strings, to) = (self.expansion(template), self.escaping(site));
                self.copy(to, strings);
            }
            _ => self.use_escaped_string(self.symbol_of(id), self.package_at(site)),
        }
        true
    }

    fn handle_escaped_object(&mut self, id: ValueId) {
        let site = self.uncertain_site(id);
        let to = self.escaping(site);
        match self.values.get(id) {
            Value::Members(owner) => {
                self.escape_fields(owner, site);
                let any = self.slot(owner, Slot::AnyField);
                self.put(any, Value::Unknown);
            }
            Value::AnyMember { object, listing: Listing::Copied } => self.escape(object, site),
            Value::AnyMember { object, listing: Listing::None }
                if !self.is_plain_object(object) =>
            {
                let own = self.slot(object, Slot::AnyField);
                self.copy(to, own);
                self.escape(object, site);
                self.read_on_unknown(known::ANY, site);
            }
            Value::AnyMember { object, listing } => {
                let members = self.slot(object, Slot::AnyMember(listing));
                self.copy(to, members);
            }
            Value::Opaque { module, name } => self.use_opaque(module, name, site, Link::Escaped),
            Value::Accessor { function, .. } => self.escape(function, site),
            Value::Instance { .. } => {
                for (read, written) in [(Slot::AllItems, Slot::Unkeyed), (Slot::Keys, Slot::Keys)] {
                    let (read, written) = (self.slot(id, read), self.slot(id, written));
                    self.copy(to, read);
                    if !self.objects.tuples.contains(&self.site_of(id)) {
                        self.put(written, Value::Unknown);
                    }
                }
                if !self.has_prototypes() && self.has_own_members(id) {
                    let name = self.values.string("__class__");
                    self.note_escaped_field(id, name);
                }
            }
            Value::Class(_) if self.is_model(id) => {}
            Value::Function { frame, .. }
                if self.is_model(id) && self.frames.get(frame).function == ir::MODULE_BODY => {}
            Value::Method { function, receiver: Some(receiver) }
                if self.is_model(function) && self.collection_kind(receiver).is_some() =>
            {
                self.escape(receiver, site);
            }
            value @ (Value::Function { .. }
            | Value::Method { .. }
            | Value::Bound { .. }
            | Value::Class(_)) => {
                let call = self.unknown_call(site, Link::Escaped);
                self.call(call, id);
                if self.has_prototypes() && value.has_fields() {
                    let names = self.slot(id, Slot::FieldNames);
                    self.watch(names, Constraint::IfConstructor { call, function: id });
                }
            }
            // A helper that sets up inheritance may receive the prototype as an unknown value.
            Value::Prototype(function)
                if !self.is_model(id) && !self.is_declared(function, known::PROTOTYPE) =>
            {
                self.await_use(Use::Write, id, known::BASES);
            }
            Value::Module(_) if self.has_prototypes() => {
                let exports = self.exports(id);
                self.copy(to, exports);
            }
            _ => {}
        }
        if let Value::Class(_) = self.values.get(id) {
            let metaclass = self.slot(id, Slot::Metaclass);
            self.copy(to, metaclass);
            for relatives in [known::BASES, known::SUBCLASSES] {
                if self.has_own_members(id) {
                    let name = self.values.id(Value::String(relatives));
                    self.note_escaped_field(id, name);
                }
            }
        }
        if self.has_own_members(id) {
            let then = self.constraints.id(Constraint::EscapedField { object: id });
            match self.values.get(id) {
                Value::Module(_) => self.watch_inherited_names(id, then),
                // The class's instance escapes too, which covers the other members.
                Value::Class(_) => {
                    for name in ["__init_subclass__", "__name__", "__module__", "__annotations__"] {
                        let name = self.values.string(name);
                        self.note_escaped_field(id, name);
                    }
                }
                _ => self.watch_own_names(id, then),
            }
            self.join(id, Group::Escaped, site);
            if self.has_prototypes() {
                self.enqueue(Constraint::EscapeItems { site }, id);
            }
            let names = self.slot(id, Slot::UsedNames);
            self.watch(names, Constraint::UsedEscapedField { object: id });
        }
    }

    /// Lets the values that were stored under unknown names escape, since any read on an unknown
    /// value may select them.
    pub(crate) fn escape_inherited_items(&mut self, object: ValueId, site: SiteId) {
        if self.values.get(object).has_fields()
            && !self.is_model(object)
            && self.escaped.with_items.insert(object)
        {
            let (items, bases, to) =
                (self.slot(object, Slot::AnyField), self.bases(object), self.escaping(site));
            let sources = self.slot(object, Slot::Sources);
            self.copy(to, items);
            [bases, sources]
                .into_iter()
                .for_each(|it| self.watch(it, Constraint::EscapeItems { site }));
        } else if let Value::Accessor { function, .. } = self.values.get(object) {
            self.escape(function, site);
        }
    }

    fn escape_fields(&mut self, object: ValueId, site: SiteId) {
        let (members, to) = (self.slot(object, Slot::AnyMember(Listing::Own)), self.escaping(site));
        self.copy(to, members);
    }

    pub(crate) fn is_plain_object(&self, value: ValueId) -> bool {
        self.has_prototypes()
            && matches!(self.values.get(value), Value::Instance { class, .. } if class == self.objects.builtin.object)
    }

    /// Whether the value's members are matched by name once it escapes. A model's members are not:
    /// the unknown value already covers what they do.
    fn has_own_members(&self, value: ValueId) -> bool {
        match self.values.get(value) {
            Value::Module(module) => self.has_prototypes() || !self.is_model_module(module),
            Value::Class(_) | Value::Function { .. } | Value::Prototype(_) => !self.is_model(value),
            Value::Instance { .. } => {
                self.has_prototypes() || self.collection_kind(value).is_none()
            }
            _ => false,
        }
    }

    /// Opens a value: it escapes, and so does each of its members.
    pub(crate) fn open(&mut self, id: ValueId, site: SiteId) {
        let value = self.values.get(id);
        if let Value::Members(owner) = value {
            return self.escape_fields(owner, site);
        }
        if value.is_unknown() && !self.has_prototypes() {
            // The platform may be told a member's name, as `attrgetter` is.
            self.read_on_unknown(known::ANY, site);
        }
        self.escape(id, site);
        if value.category() != Category::Object
            || id == self.objects.builtin.global
            || !self.escaped.opened.insert(id)
        {
            return;
        }
        let site = self.uncertain_site(id);
        if self.collection_kind(id).is_some() {
            let items = self.slot(id, Slot::AllItems);
            self.watch_in_second_phase(items, Constraint::Open { site });
        } else if self.is_plain_object(id) {
            let members = self.slot(id, Slot::AnyMember(Listing::Inherited));
            self.watch_in_second_phase(members, Constraint::Open { site });
        } else if self.package_of(id) == ir::PROJECT
            && !self.is_model(id)
            && !matches!(value, Value::Module(_))
        {
            // Untracked code can do anything with an object that the project's code passes to it.
            let given = self.step(site, 0);
            self.watch_in_second_phase(given, Constraint::Open { site });
            let call = self.unknown_call(site, Link::Escaped);
            let call = self.calls.changed(call, |call| call.result = given);
            let object = self.constant(id);
            self.watch_in_second_phase(object, Constraint::Call(call));
            self.watch_in_second_phase(object, Constraint::OpenMembers);
            if value.has_fields() {
                let members = self.slot(id, Slot::AnyMember(Listing::Own));
                self.watch_in_second_phase(members, Constraint::Open { site });
            }
        } else if self.has_own_members(id) {
            if let Value::Class(defined_at) = value {
                let instance = self.instance(id, None, defined_at);
                self.open(instance, site);
            }
            let object = self.constant(id);
            self.watch_in_second_phase(object, Constraint::OpenMembers);
        }
    }

    pub(crate) fn open_members(&mut self, object: ValueId) {
        let then = self.constraints.id(Constraint::OpenedField { object });
        match self.values.get(object) {
            Value::Module(_) => self.watch_inherited_names(object, then),
            // The class's instance is opened too, which covers its members.
            Value::Class(_) => {}
            _ => self.watch_own_names(object, then),
        }
        let site = self.uncertain_site(object);
        self.join(object, Group::Opened, site);
    }

    /// Passes a value to a pure function, which may call a function and include a string in its
    /// result.
    pub(crate) fn pass_to_pure(&mut self, value: ValueId, site: SiteId) {
        match self.values.get(value) {
            Value::Function { .. } | Value::Method { .. } if !self.has_prototypes() => {
                self.escape(value, site)
            }
            Value::String(_) | Value::Template(_) => self.escape(value, site),
            _ if self.collection_kind(value).is_some() => {
                let items = self.slot(value, Slot::AllItems);
                self.watch(items, Constraint::PureItem { site });
            }
            _ => {}
        }
    }
}
