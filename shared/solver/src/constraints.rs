//! What can be asked of every value of a cell.

use ir::{Access, Accessor, Special, Test};

use crate::calls::{CallId, Handed};
use crate::cells::CellId;
use crate::frames::{BlockId, SiteId};
use crate::heirs::{Group, Heirs};
use crate::items::Key;
use crate::names::NameUse;
use crate::objects::{Read, Write};
use crate::table::Table;
use crate::values::{Symbol, ValueId};

pub type ConstraintId = u32;

/// Most constraints are copies, so the id of one holds its target in place of a table's entry.
const COPY: ConstraintId = 1 << 31;

#[derive(Default)]
pub struct Constraints(Table<Constraint>);

impl Constraints {
    pub fn id(&mut self, constraint: Constraint) -> ConstraintId {
        match constraint {
            Constraint::Copy { to } => COPY | to,
            _ => self.0.id(constraint),
        }
    }

    /// Gives it an id by which it is not found.
    pub fn push(&mut self, constraint: Constraint) -> ConstraintId {
        self.0.push(constraint)
    }

    pub fn get(&self, id: ConstraintId) -> Constraint {
        if id & COPY == 0 { self.0[id] } else { Constraint::Copy { to: id ^ COPY } }
    }
}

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

    /// If it is unknown, `then` applies to the cell.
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
    Write(Write),
    /// A class's member of the name that is written on its instance.
    Setter {
        write: Write,
        receiver: ValueId,
    },
    /// A class's `__setattr__`.
    HasStoreHook {
        class: ValueId,
    },
    /// The same, once it is known to have one.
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
    /// The metaclass that a class names.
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

    /// A class or a prototype that the objects in `heirs` inherit from.
    Join {
        heirs: CellId,
        group: Group,
        site: SiteId,
    },
    /// One whose members an unknown name can select.
    MembersOfHolder {
        to: CellId,
    },
    /// The name of one of its fields.
    InheritedField(Heirs),
    /// What that field holds, which is read, called or written.
    InheritedMember {
        read: Read,
        heirs: Heirs,
    },
    InheritedMethod {
        call: CallId,
        heirs: Heirs,
    },
    InheritedSetter {
        heirs: Heirs,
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
        purpose: NameUse,
    },
    /// A string that is split.
    Part {
        to: CellId,
        separator: char,
        is_end: bool,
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
    /// An object that is written by an unknown name.
    AnySetter {
        site: SiteId,
    },
    /// Another package's unknown name can select what a base leaves unlisted.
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

    /// What is stored under a name from a listing.
    StoreListed {
        object: ValueId,
    },
    /// An object whose members this one has copies of.
    Source {
        object: ValueId,
    },
    /// Such an object, to whose field names `then` applies.
    SourceNames {
        then: ConstraintId,
    },
    /// Such an object, of one whose member an unknown name selects.
    MemberOfSource {
        object: ValueId,
        to: CellId,
    },
    /// The name of a field that is copied.
    CopiedField {
        object: ValueId,
        source: ValueId,
    },
    /// What is stored under an unknown name.
    UnderAnyName {
        object: ValueId,
    },
    /// The name of a field that may hold it.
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
    /// What a getter returns that was stored under every name of a listing.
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
    /// An accessor.
    Unwrap {
        to: CellId,
    },
    /// The receiver of a method.
    Method {
        call: CallId,
        name: Symbol,
    },
    /// The property that is called on it.
    FoundMethod {
        call: CallId,
        name: Symbol,
        receiver: ValueId,
    },
    /// A callee.
    Invoke {
        call: CallId,
        receiver: ValueId,
    },
    /// The same, if it is a function in the source.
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
    /// A function that is bound.
    BindFunction(CallId),
    /// An iterator.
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
    /// An item of such an argument.
    PureItem {
        site: SiteId,
    },
    /// An argument that is called back, if it is a function of that kind.
    Callback {
        site: SiteId,
        handed: Handed,
    },
    /// What escapes without being held by any package.
    UsedByName {
        site: SiteId,
    },
    /// What a framework calls.
    Handler {
        site: SiteId,
    },
    /// An object whose every member may be used.
    Open {
        site: SiteId,
    },
    /// The same, once it has escaped.
    OpenMembers,
    /// The name of one of those members.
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
    /// The name of one that is read on it.
    UsedEscapedField {
        object: ValueId,
    },

    /// What a library offers.
    Exported {
        site: SiteId,
        depth: u8,
    },
    /// The name of a member of that.
    Export {
        object: ValueId,
        site: SiteId,
        depth: u8,
    },
    /// That member.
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
    /// Whether it only moves its value or asks what kind it is, without using it.
    pub fn passes_on(self) -> bool {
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
