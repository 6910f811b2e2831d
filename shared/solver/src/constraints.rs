//! What can be asked of every value of a cell.

use ir::{Access, PackageId, Special, Test};

use crate::Solver;
use crate::calls::CallId;
use crate::cells::CellId;
use crate::frames::{BlockId, SiteId};
use crate::items::Key;
use crate::members::{Read, Write};
use crate::values::{Category, Symbol, Value, ValueId};

pub type ConstraintId = u32;

/// Each comment says what the value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Copy {
        to: CellId,
    },
    /// What decides whether `from` is copied.
    CopyIfScalar {
        to: CellId,
        from: CellId,
    },
    /// What a guard tests.
    Guard {
        test: Test,
        outcome: bool,
        block: BlockId,
    },
    /// The result of a look-up. If that is missing, `then` applies to `subject`.
    IfMissing {
        then: ConstraintId,
        subject: ValueId,
    },

    /// A callee.
    Call(CallId),
    /// The same, unless it is a model.
    CallOverride(CallId),
    /// The receiver of a special method.
    Special {
        call: CallId,
        name: Symbol,
        kind: Special,
    },
    /// A function that is bound to each receiver.
    Bind {
        receivers: CellId,
        to: CellId,
    },
    /// One of those receivers.
    BindTo {
        function: ValueId,
        to: CellId,
    },

    /// The object of a load.
    Load(Read),
    /// A class whose member is read for this receiver.
    LoadFromClass {
        read: Read,
        receiver: ValueId,
    },
    /// A member that was found in the receiver's class, or among the bases of a class.
    Found {
        read: Read,
        receiver: ValueId,
        is_instance: bool,
    },
    /// A module's member.
    FoundInModule {
        read: Read,
        module: ValueId,
    },
    /// The class in which `super()` stands.
    LoadSuper {
        read: Read,
        receivers: CellId,
    },
    /// One of those receivers.
    SuperReceiver {
        read: Read,
        class: ValueId,
    },
    /// The object of a store.
    Store(Write),
    /// A class's member of the name that is written on its instance.
    Setter {
        write: Write,
        receiver: ValueId,
    },
    /// A class's `__setattr__`.
    StoreHook {
        write: Write,
        receiver: ValueId,
    },
    /// The `__get__` of a descriptor's class.
    Getter {
        call: CallId,
        descriptor: ValueId,
    },
    /// An object whose members are wanted as a mapping.
    Members {
        to: CellId,
    },

    /// A base of this class.
    Base {
        class: ValueId,
    },
    /// A base whose member is looked up.
    Inherit {
        name: Symbol,
        to: CellId,
    },
    /// A base that these can follow.
    Precede {
        later: CellId,
    },
    /// A metaclass of this class.
    Metaclass {
        class: ValueId,
    },
    /// A metaclass of the class that is called.
    CallMetaclass(CallId),
    /// What a metaclass returns.
    UnlessClass {
        to: CellId,
    },
    /// The members of a class that is made at run time.
    ClassOf {
        bases: CellId,
        to: CellId,
        site: SiteId,
    },
    /// A class.
    Allocate {
        to: CellId,
        site: SiteId,
    },
    /// A metaclass of the instance's class. Through it the platform may use any member.
    OpenIfForeign {
        instance: ValueId,
    },
    /// A base, to whose field names `then` applies.
    InheritedNames {
        then: ConstraintId,
    },
    /// The name of a member that the language may call unasked.
    Implicit {
        receiver: ValueId,
        site: SiteId,
    },

    /// A collection.
    GetItem {
        key: Key,
        access: Access,
        to: CellId,
        site: SiteId,
    },
    SetItem {
        key: Key,
        access: Access,
        from: CellId,
        site: SiteId,
    },
    Iterate {
        to: CellId,
        site: SiteId,
    },
    /// A mapping that gets the items of these.
    MergeInto {
        from: CellId,
        site: SiteId,
    },
    /// A mapping whose items are copied.
    Merge {
        into: ValueId,
        site: SiteId,
    },
    /// The key of one of them.
    MergeItem {
        into: ValueId,
        from: ValueId,
    },
    /// The same, where `into` is no collection.
    SetMerged {
        into: ValueId,
        from: ValueId,
        site: SiteId,
    },
    /// An item with no known key that goes there.
    SetUnkeyed {
        into: ValueId,
        site: SiteId,
    },
    /// A key.
    GetByKey {
        collection: ValueId,
        to: CellId,
    },
    SetByKey {
        collection: ValueId,
        from: CellId,
    },

    /// What may be a name, which goes to `to` as a string or a pattern.
    AsName {
        to: CellId,
        is_part: bool,
    },
    /// The start of a template, up to the part with this number.
    Prefix {
        template: SiteId,
        part: u32,
    },
    /// That part.
    Append {
        template: SiteId,
        part: u32,
        prefix: Symbol,
    },
    /// An object that is accessed by each of these names.
    Computed {
        names: CellId,
        access: ConstraintId,
    },
    /// One of those names.
    ComputedName {
        object: ValueId,
        access: ConstraintId,
    },
    /// The name of a field, which is copied if it matches.
    MatchingField {
        pattern: Symbol,
        to: CellId,
    },
    /// The same, for a member of the receiver's class whose setter then runs.
    MatchingSetter {
        write: Write,
        receiver: ValueId,
        pattern: Symbol,
    },
    /// The name of a module.
    Import {
        to: CellId,
        site: SiteId,
    },

    /// An argument of a pure function.
    PureArgument {
        package: PackageId,
    },
    /// An item of such an argument.
    PureItem {
        package: PackageId,
    },
    /// The name of a field of an object whose every member may be used.
    OpenedField {
        object: ValueId,
    },
    /// An object whose every member may be used.
    Open {
        package: PackageId,
    },
    /// The name of a field of an escaped object.
    EscapedField {
        object: ValueId,
    },
    /// The name of a field, which escapes as it is stored.
    EscapeOwnField {
        object: ValueId,
        package: PackageId,
    },
    /// The name of a field that may hold anything, if it matches.
    UnknownField {
        object: ValueId,
        pattern: Symbol,
    },
    /// The name of a member that a library offers.
    Export {
        object: ValueId,
    },
    /// That member.
    Exported,
}

impl Solver<'_> {
    pub(crate) fn apply(&mut self, constraint: Constraint, id: ValueId) {
        use Constraint as C;
        match constraint {
            C::Copy { to } => self.add(to, id),
            C::CopyIfScalar { to, from } => {
                if self.values.get(id).category() == Category::Simple {
                    self.copy(to, from);
                }
            }
            C::Guard { test, outcome, block } => self.guard(id, test, outcome, block),
            C::IfMissing { then, subject } => {
                if self.values.get(id) == Value::Missing {
                    self.apply(self.constraints[then], subject);
                }
            }

            C::Call(call) => self.call(call, id),
            C::CallOverride(call) => self.call_override(call, id),
            C::Special { call, name, kind } => self.special(call, name, kind, id),
            C::Bind { receivers, to } => self.watch(receivers, C::BindTo { function: id, to }),
            C::BindTo { function, to } => self.bind_to(function, id, to),

            C::Load(read) => self.load(read, id),
            C::LoadFromClass { read, receiver } => self.load_from_class(read, receiver, id),
            C::Found { read, receiver, is_instance } => self.found(read, receiver, is_instance, id),
            C::FoundInModule { read, module } => self.found_in_module(read, module, id),
            C::LoadSuper { read, receivers } => {
                self.watch(receivers, C::SuperReceiver { read, class: id });
            }
            C::SuperReceiver { read, class } => self.load_super(read, class, id),
            C::Store(write) => self.store(write, id),
            C::Setter { write, receiver } => self.call_setter(write, receiver, id),
            C::StoreHook { write, receiver } => self.call_store_hook(write, receiver, id),
            C::Getter { call, descriptor } => self.call_getter(call, descriptor, id),
            C::Members { to } => self.members(to, id),

            C::Base { class } => self.add_base(class, id),
            C::Inherit { name, to } => self.inherit(name, to, id),
            C::Precede { later } => self.precede(later, id),
            C::Metaclass { class } => self.run_metaclass(class, id),
            C::CallMetaclass(call) => self.call_metaclass(call, id),
            C::UnlessClass { to } => {
                if !matches!(self.values.get(id), Value::Class(_) | Value::Instance { .. }) {
                    self.add(to, id);
                }
            }
            C::ClassOf { bases, to, site } => self.class_of(bases, to, site, id),
            C::Allocate { to, site } => self.allocate(to, site, id),
            C::OpenIfForeign { instance } => {
                if self.values.get(id) == Value::Foreign {
                    self.open(instance, self.package_of(instance));
                }
            }
            C::InheritedNames { then } => self.watch_inherited_names(id, then),
            C::Implicit { receiver, site } => self.call_implicitly(receiver, site, id),

            C::GetItem { key, access, to, site } => self.get_item(key, access, to, site, id),
            C::SetItem { key, access, from, site } => self.set_item(key, access, from, site, id),
            C::Iterate { to, site } => self.iterate(to, site, id),
            C::MergeInto { from, site } => self.merge_into(from, site, id),
            C::Merge { into, site } => self.merge(into, site, id),
            C::MergeItem { into, from } => self.merge_item(into, from, id),
            C::SetMerged { into, from, site } => self.set_merged(into, from, site, id),
            C::SetUnkeyed { into, site } => {
                let item = self.constant(id);
                self.set_item(Key::Any, Access::Direct, item, site, into);
            }
            C::GetByKey { collection, to } => self.get_by_key(collection, to, id),
            C::SetByKey { collection, from } => self.set_by_key(collection, from, id),

            C::AsName { to, is_part } => self.add_as_name(to, is_part, id),
            C::Prefix { template, part } => self.extend_prefix(template, part, id),
            C::Append { template, part, prefix } => self.append(template, part, prefix, id),
            C::Computed { names, access } => {
                self.watch(names, C::ComputedName { object: id, access })
            }
            C::ComputedName { object, access } => self.access_computed(object, access, id),
            C::MatchingField { pattern, to } => {
                if self.is_match(pattern, id) {
                    self.add(to, id);
                }
            }
            C::MatchingSetter { write, receiver, pattern } => {
                self.call_matching_setter(write, receiver, pattern, id);
            }
            C::Import { to, site } => self.import_computed(to, site, id),

            C::PureArgument { package } => self.pass_to_pure(id, package),
            C::Open { package } => self.open(id, package),
            C::EscapedField { object } => self.note_escaped_field(object, id),
            C::EscapeOwnField { object, package } => {
                let (field, to) = (self.field(object, self.symbol_of(id)), self.escaping(package));
                self.copy(to, field);
            }
            C::PureItem { package } => {
                if self.values.get(id).is_text() {
                    self.escape(id, package);
                }
            }
            C::OpenedField { object } => self.read_escaped(object, self.symbol_of(id)),
            C::UnknownField { object, pattern } => {
                if self.is_match(pattern, id) {
                    let field = self.field(object, self.symbol_of(id));
                    self.put(field, Value::Unknown);
                }
            }
            C::Export { object } => self.export(object, id),
            C::Exported => self.call_exported(id),
        }
    }

    /// Applies `then` to the subject if the look-up can fail.
    pub(crate) fn if_missing(&mut self, lookup: CellId, then: Constraint, subject: ValueId) {
        let then = self.constraints.id(then);
        self.watch(lookup, Constraint::IfMissing { then, subject });
    }

    /// Of a value from a cell that holds only strings.
    pub(crate) fn symbol_of(&self, name: ValueId) -> Symbol {
        match self.values.get(name) {
            Value::String(symbol) => symbol,
            other => unreachable!("{other:?} is in a cell of names"),
        }
    }
}
