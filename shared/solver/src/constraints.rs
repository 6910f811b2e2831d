//! The constraints: what is done with every value of a cell.

use ir::{Access, Accessor, Special, Test};

use crate::calls::{CallId, CallbackFilter};
use crate::cells::CellId;
use crate::frames::{BlockId, SiteId};
use crate::inheritors::{Group, Inheritors};
use crate::interner::Interner;
use crate::items::Key;
use crate::names::NameUse;
use crate::objects::{Read, Write};
use crate::values::{Symbol, ValueId};

pub type ConstraintId = u32;

/// Marks the id of a copy constraint. Most constraints are copies, so their id encodes the target
/// cell and needs no table entry.
const COPY: ConstraintId = 1 << 31;

#[derive(Default)]
pub struct Constraints(Interner<Constraint>);

impl Constraints {
    pub fn id(&mut self, constraint: Constraint) -> ConstraintId {
        match constraint {
            Constraint::Copy { to } => COPY | to,
            _ => self.0.id(constraint),
        }
    }

    /// Adds a constraint without interning it.
    pub fn push(&mut self, constraint: Constraint) -> ConstraintId {
        self.0.push(constraint)
    }

    pub fn get(&self, id: ConstraintId) -> Constraint {
        if id & COPY == 0 { self.0[id] } else { Constraint::Copy { to: id ^ COPY } }
    }
}

/// An action on each value of a cell. A variant's comment says what the value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Copy {
        to: CellId,
    },
    /// The test value. If it is a simple value, `from` is copied.
    CopyIfScalar {
        to: CellId,
        from: CellId,
    },
    /// The value that a guard tests.
    Guard {
        test: Test,
        outcome: bool,
        block: BlockId,
    },
    /// The result of a look-up. If it is missing, `then` applies to `subject`.
    IfMissing {
        then: ConstraintId,
        subject: ValueId,
    },

    /// Any value. If it is unknown, `then` applies to `cell`.
    IfUnknown {
        cell: CellId,
        then: ConstraintId,
    },
    /// The declared class of a parameter.
    Hinted {
        to: CellId,
        site: SiteId,
    },

    /// A callee.
    Call(CallId),
    /// A callee, which is called unless it is a model.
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
    /// A receiver that `function` is bound to.
    BindTo {
        function: ValueId,
        to: CellId,
    },

    /// The object of a load.
    Read(Read),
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
    /// The `__getattr__` of a module that lacks a member.
    LazyMember {
        read: Read,
        module: ValueId,
    },
    /// The class that contains the `super()` call.
    LoadSuper {
        read: Read,
        receivers: CellId,
    },
    /// A receiver of that `super()` call.
    SuperReceiver {
        read: Read,
        class: ValueId,
    },
    /// The object of a store.
    Write(Write),
    /// A class member with the name that is written on an instance. It may be a setter.
    Setter {
        write: Write,
        receiver: ValueId,
    },
    /// A class's `__setattr__`, to learn whether the class has one.
    HasStoreHook {
        class: ValueId,
    },
    /// A class's `__setattr__`, which is called for the write.
    StoreHook {
        write: Write,
        receiver: ValueId,
    },
    /// The `__get__` of a descriptor's class.
    Getter {
        call: CallId,
        descriptor: ValueId,
    },
    /// An object whose members are read as a mapping.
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
    /// A base that the classes in `later` can follow in a method resolution order.
    PrecedeInMro {
        later: CellId,
    },
    /// A metaclass of this class.
    Metaclass {
        class: ValueId,
    },
    /// The metaclass that a class names. If it is foreign, the class is opened.
    ForeignMetaclass {
        class: ValueId,
    },
    /// A subclass of a class whose metaclass is foreign.
    OpenHierarchy,
    /// A metaclass of the class that is called.
    CallMetaclass(CallId),
    /// An argument that is spelled like a class, for a parameter that a guard tests.
    VaryUnlessClass {
        to: CellId,
    },
    /// The result of calling a metaclass.
    UnlessClass {
        to: CellId,
    },
    /// The members of a class that is created at run time.
    ClassOf {
        bases: CellId,
        to: CellId,
        site: SiteId,
    },
    /// A class that is instantiated without running its constructor.
    Allocate {
        to: CellId,
        site: SiteId,
    },
    /// A metaclass of the instance's class. If it is foreign, the platform may use any member.
    OpenIfForeign {
        instance: ValueId,
    },
    /// A base, to whose field names `then` applies.
    InheritedNames {
        then: ConstraintId,
    },
    /// The name of a member that the language may call implicitly.
    Implicit {
        receiver: ValueId,
        site: SiteId,
    },

    /// A class or a prototype that the objects in `inheritors` inherit from.
    Join {
        inheritors: CellId,
        group: Group,
        site: SiteId,
    },
    /// A class or a prototype whose members an unknown name can select.
    MembersOfHolder {
        to: CellId,
    },
    /// The name of a field of that class or prototype.
    InheritedField(Inheritors),
    /// A value of that field, which is read. The next two variants call it and write it.
    InheritedMember {
        read: Read,
        inheritors: Inheritors,
    },
    InheritedMethod {
        call: CallId,
        inheritors: Inheritors,
    },
    InheritedSetter {
        inheritors: Inheritors,
        site: SiteId,
    },

    /// A collection whose items are read. The next two variants write and iterate them.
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
    /// A mapping that receives the items of the mappings in `from`.
    MergeInto {
        from: CellId,
        site: SiteId,
    },
    /// A mapping whose items are copied.
    Merge {
        into: ValueId,
        site: SiteId,
    },
    /// The key of an item that is copied from `from`.
    MergeItem {
        into: ValueId,
        from: ValueId,
    },
    /// The key of a copied item, where `into` is not a collection.
    SetMerged {
        into: ValueId,
        from: ValueId,
        site: SiteId,
    },
    /// A copied item without a known key, where `into` is not a collection.
    SetUnkeyed {
        into: ValueId,
        site: SiteId,
    },
    /// The key by which the collection is accessed.
    GetByKey {
        collection: ValueId,
        to: CellId,
    },
    SetByKey {
        collection: ValueId,
        from: CellId,
    },

    /// A value that may be a name. It flows to `to` as a string or a pattern.
    AsName {
        to: CellId,
        purpose: NameUse,
    },
    /// A string that is split.
    Part {
        to: CellId,
        separator: char,
        is_end: bool,
    },
    /// The text of a template before the part with this number.
    Prefix {
        template: SiteId,
        part: u32,
    },
    /// The text of that part, which is appended to `prefix`.
    Append {
        template: SiteId,
        part: u32,
        prefix: Symbol,
    },
    /// An object that is accessed by each name in `names`.
    Computed {
        names: CellId,
        access: ConstraintId,
    },
    /// A name by which `object` is accessed.
    ComputedName {
        object: ValueId,
        access: ConstraintId,
    },
    /// The name of a field, which is copied if it matches.
    MatchingField {
        pattern: Symbol,
        to: CellId,
    },
    /// An object that is written by an unknown name.
    AnySetter {
        site: SiteId,
    },
    /// A base of `object`. If a model marks it as unlisted, another package's unknown name can
    /// still select its fields.
    IfUnlisted {
        object: ValueId,
        access: ConstraintId,
    },
    /// The name of a field, by which the object is accessed if it matches.
    IfMatching {
        pattern: Symbol,
        object: ValueId,
        access: ConstraintId,
    },
    /// The name of a field that an unknown name can select.
    ListedField {
        object: ValueId,
        to: CellId,
    },
    /// The pattern of a module's name.
    ImportMatching {
        to: CellId,
        site: SiteId,
    },
    /// The name of a module.
    Import {
        to: CellId,
        site: SiteId,
    },

    /// A value that is stored under a name from a listing.
    StoreListed {
        object: ValueId,
    },
    /// An object whose members have been copied to `object`.
    Source {
        object: ValueId,
    },
    /// The source of a copy, to whose field names `then` applies.
    SourceNames {
        then: ConstraintId,
    },
    /// The source of `object`, on which an unknown name selects a member.
    MemberOfSource {
        object: ValueId,
        to: CellId,
    },
    /// The name of a field that is copied.
    CopiedField {
        object: ValueId,
        source: ValueId,
    },
    /// A value that is stored under an unknown name.
    UnderAnyName {
        object: ValueId,
    },
    /// The name of a field that may hold `value`.
    MaybeField {
        object: ValueId,
        value: ValueId,
    },

    /// A property that was found for this receiver.
    Property {
        read: Read,
        receiver: ValueId,
    },
    /// The object of a store whose name has a setter somewhere.
    FindSetter(Write),
    /// The result of a getter that was stored under every name of a listing.
    Narrow(Read),
    /// An object whose item is read or written.
    GetIndex {
        index: Option<u32>,
        to: CellId,
    },
    SetIndex {
        index: u32,
        from: CellId,
        site: SiteId,
    },
    /// The function of an accessor.
    Accessor {
        to: CellId,
        kind: Accessor,
    },
    /// An accessor, whose function flows to `to`.
    Unwrap {
        to: CellId,
    },
    /// The receiver of a method call.
    Method {
        call: CallId,
        name: Symbol,
    },
    /// The property that is called on `receiver`.
    FoundMethod {
        call: CallId,
        name: Symbol,
        receiver: ValueId,
    },
    /// A callee that is invoked with `receiver` as `this`.
    Invoke {
        call: CallId,
        receiver: ValueId,
    },
    /// A callee that is invoked only if it is an object of the analysed source.
    InvokeIfFollowed {
        call: CallId,
        receiver: ValueId,
    },
    /// An object that has these getters.
    ImplicitGetter {
        call: CallId,
        getters: CellId,
    },
    /// The receiver of a model's method.
    KeepSubclass {
        call: CallId,
        method: ValueId,
    },
    /// A constructor.
    Instantiate(CallId),
    /// The name of a field of a function. One with a prototype is a constructor.
    IfConstructor {
        call: CallId,
        function: ValueId,
    },
    /// A function that `bind` is called on.
    BindFunction(CallId),
    /// An iterator, whose items flow to `to`.
    Advance {
        to: CellId,
        site: SiteId,
    },
    Await {
        to: CellId,
        site: SiteId,
    },
    /// The `then` of an object that is awaited.
    Then {
        to: CellId,
        site: SiteId,
        receiver: ValueId,
    },
    Operand {
        to: CellId,
        site: SiteId,
    },

    /// An argument of a pure function.
    PureArgument {
        site: SiteId,
    },
    /// An item of a pure function's argument.
    PureItem {
        site: SiteId,
    },
    /// An argument that is called back, if it is a function that passes the filter.
    Callback {
        site: SiteId,
        callbacks: CallbackFilter,
    },
    /// A value that escapes, but whose members no unknown name selects.
    UsedByName {
        site: SiteId,
    },
    /// A value that a framework calls.
    Handler {
        site: SiteId,
    },
    /// An object whose every member may be used.
    Open {
        site: SiteId,
    },
    /// An escaped object whose every member may be used.
    OpenMembers,
    /// The name of a field of an opened object.
    OpenedField {
        object: ValueId,
    },
    /// An escaped object, or one that it inherits from.
    EscapeItems {
        site: SiteId,
    },
    /// The name of a field of an escaped object.
    EscapedField {
        object: ValueId,
    },
    /// The name of a field that is read or written on an escaped object.
    UsedEscapedField {
        object: ValueId,
    },

    /// A value that a library exports.
    Exported {
        site: SiteId,
        depth: u8,
    },
    /// The name of a member of an exported object.
    Export {
        object: ValueId,
        site: SiteId,
        depth: u8,
    },
    /// A member of an exported object.
    ExportedMember {
        object: ValueId,
        site: SiteId,
        depth: u8,
    },
    /// A base, to whose field names `then` applies if it is the project's.
    InterfaceNames {
        site: SiteId,
        then: ConstraintId,
    },
}

impl Constraint {
    /// Whether the constraint only moves its value or tests its kind, without using it.
    pub fn only_forwards(self) -> bool {
        matches!(
            self,
            Self::Copy { .. }
                | Self::CopyIfScalar { .. }
                | Self::Guard { .. }
                | Self::IfMissing { .. }
                | Self::IfUnknown { .. }
                | Self::FoundInModule { .. }
                | Self::UnlessClass { .. }
                | Self::VaryUnlessClass { .. }
                | Self::StoreListed { .. }
                | Self::UnderAnyName { .. }
                | Self::Property { .. }
                | Self::Narrow(_)
                | Self::Accessor { .. }
                | Self::Unwrap { .. }
                | Self::Operand { .. }
                | Self::Callback { .. }
        )
    }
}
